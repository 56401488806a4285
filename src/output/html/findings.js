
function showSplit(process) {
  const mainTime = sum(process.split, (part) => part.main_thread_ns);
  const allTime = sum(process.split, (part) => part.total_ns);
  const timeOf = (part) => (mainTime ? part.main_thread_ns : part.total_ns);
  const whole = mainTime || allTime;
  const parts = process.split.filter((part) => timeOf(part) >= whole / 500).slice(0, 8);
  const cell = (text) => element("td", { class: "number" }, text);
  $("split").replaceChildren(
    element("h3", {}, mainTime && mainTime !== allTime ? "Where the main thread's time went" : "Where the time went"),
    element("div", { class: "stack" }, ...parts.map((part) =>
      element("span", { style: `width: ${percent(timeOf(part), whole)}; background: var(--${part.kind})` }))),
    parts.length
      ? element("table", {}, ...parts.map((part) => element("tr", {},
        element("td", {}, swatch(part.kind), part.name), cell(duration(timeOf(part))), cell(percent(timeOf(part), whole)))))
      : faint("It ran no Python code while it was traced."));
}

function showSlowSteps(process) {
  const summary = process.step_summary;
  $("slow-steps").hidden = !summary;
  if (!summary) return;
  const slow = process.steps.map((step, index) => ({ ...step, number: index + 1 }))
    .filter((step) => step.cause).sort((a, b) => b.duration_ns - a.duration_ns).slice(0, 4);
  $("slow-steps").replaceChildren(
    element("h3", {}, `${count(summary.count)} steps`),
    element("p", {}, `Median ${duration(summary.p50_ns)}, p90 ${duration(summary.p90_ns)}, ` +
      `p99 ${duration(summary.p99_ns)}, longest ${duration(summary.max_ns)}.`),
    ...slow.map((step) => element("p", {},
      element("b", { class: "alarm" }, `Step ${step.number} took ${duration(step.duration_ns)}. `), step.cause)),
    slow.length ? "" : element("p", {}, faint("No step took half as long again as the median.")));
}

function showStalls(process) {
  $("stalls").hidden = !process.stalls.length;
  $("stalls").replaceChildren(element("h3", {}, "Stalls of the event loop"),
    ...process.stalls.slice(0, 5).map((stall) => element("p", {},
      element("b", { class: "alarm" }, stall.callback),
      ` blocked the loop ${count(stall.count)} times, for up to ${duration(stall.max_ns)}, in ${stall.inside ?? stall.function}.`)));
}

function showFindings(report, process, tree) {
  const container = process.container;
  $("command").textContent = process.command;
  $("summary").textContent = [
    `Process ${process.pid}`,
    container && `container ${container.name ?? container.id}${container.pod ? ` of pod ${container.pod}` : ""}`,
    process.python && `CPython ${process.python}`,
    `${count(sum(tree.functions, (entry) => entry.calls))} calls in ${duration(report.duration_ns)}`,
    process.backend === "sample"
      ? `sampled functions have CPU time, from ${report.rate_hz} samples a second, and no counts`
      : `times leave out the tracer's overhead of about ${Math.round((report.slowdown - 1) * 100)}%`,
  ].filter(Boolean).join(" · ");
  showSplit(process);
  showSlowSteps(process);
  showStalls(process);
}

// Where there are more steps than room, a bar is the slowest of its neighbours.
function showStepChart(process) {
  const steps = process.steps;
  const [width, height, left] = [$("step-chart").clientWidth, 150, 56];
  const end = steps.at(-1).start_ns + steps.at(-1).duration_ns + steps.at(-1).overhead_ns;
  const x = (time) => left + ((width - left - 2) * (time - steps[0].start_ns)) / (end - steps[0].start_ns || 1);
  const y = (time) => 8 + (height - 8) * (1 - time / (process.step_summary.max_ns || 1));
  const bars = new Map();
  steps.forEach((step, index) => {
    const slot = Math.floor(x(step.start_ns) / 2);
    if (!bars.has(slot) || steps[bars.get(slot)].duration_ns < step.duration_ns) bars.set(slot, index);
  });
  const bar = (index) => {
    const step = steps[index];
    const room = x(step.start_ns + step.duration_ns + step.overhead_ns) - x(step.start_ns);
    return element("rect", {
      x: x(step.start_ns), width: Math.max(room - 1, 1), y: y(step.duration_ns), height: height - y(step.duration_ns),
      fill: step.cause ? "var(--alarm)" : "var(--python)",
      onmouseover: () => {
        $("step").textContent = `Step ${index + 1} took ${duration(step.duration_ns)}` +
          `${step.launches ? `, with ${count(step.launches)} launches` : ""}. ${step.cause ?? ""}`;
      },
    });
  };
  const levels = [0, 0.5, 1].map((part) => part * process.step_summary.max_ns);
  $("step").textContent = `Each ends as ${process.step_summary.function} returns.`;
  $("step-chart").replaceChildren(element("svg", { width, height: height + 18 },
    ...levels.flatMap((time) => [
      element("line", { x1: left, x2: width, y1: y(time), y2: y(time) }),
      element("text", { x: left - 6, y: y(time) + 4, "text-anchor": "end" }, time ? duration(time) : "0")]),
    ...[...bars.values()].map(bar),
    element("text", { x: left, y: height + 14 }, duration(steps[0].start_ns)),
    element("text", { x: width, y: height + 14, "text-anchor": "end" }, duration(end))));
}
