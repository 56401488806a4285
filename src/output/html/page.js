
const { report, warnings } = JSON.parse($("data").textContent);

function showSection(id, isShown) {
  $(id).hidden = document.querySelector(`nav [href="#${id}"]`).hidden = !isShown;
  return isShown;
}

function showProcess(process) {
  const tree = treeOf(process);
  const hasSteps = showSection("steps", process.steps.length > 0);
  document.title = `${process.command} · pybpftrace`;
  showFindings(report, process, tree);
  showFunctions(tree);
  if (showSection("kernels", process.gpu)) showKernels(process, tree);
  const drawFlame = showFlame(tree);
  if (hasSteps) showStepChart(process);
  window.onresize = () => {
    drawFlame();
    if (hasSteps) showStepChart(process);
  };
}

// The busiest first, as a launcher or a pool's parent only waits.
const busyTime = (process) => sum(process.split, (part) => (part.kind === "blocked" ? 0 : part.total_ns));
const processes = report.processes.slice().sort((a, b) => b.steps.length - a.steps.length || busyTime(b) - busyTime(a));

$("warnings").replaceChildren(...warnings.map((warning) => element("li", {}, `Warning: ${warning}`)));
$("process").hidden = processes.length < 2;
for (const process of processes) {
  $("process").append(element("option", {}, `${process.pid}: ${process.command.slice(0, 80)} (${duration(busyTime(process))} busy)`));
}
$("process").onchange = () => showProcess(processes[$("process").selectedIndex]);
if (processes.length) {
  showProcess(processes[0]);
} else {
  $("command").textContent = "No Python process was seen.";
  for (const id of ["flame", "functions", "steps", "kernels"]) showSection(id, false);
  document.querySelector(".cards").hidden = true;
}
