
const numberColumn = (title, key, format) =>
  ({ title, of: (row) => row[key], show: (row) => (row[key] ? format(row[key]) : "–"), isNumber: true });
const nameColumn = (title) => ({ title, of: (row) => row.entry.name, show: (row) => named(row.entry, row.line) });

// `details` gives what opens under a row that is clicked.
function sortableTable(columns, rows, { details, shown = 25 } = {}) {
  const holder = element("div", {});
  let [sorted, direction] = [columns[0], -1];

  function toggle(line, row) {
    const isOpen = line.getAttribute("aria-expanded") === "true";
    line.setAttribute("aria-expanded", !isOpen);
    if (isOpen) line.nextSibling.remove();
    else line.after(element("tr", { class: "details" }, element("td", { colspan: columns.length }, details(row))));
  }

  function heading(column) {
    const sort = () => {
      direction = column === sorted ? -direction : column.isNumber ? -1 : 1;
      sorted = column;
      draw();
    };
    return element("th", {
      class: column.isNumber ? "number" : "", tabindex: 0, onclick: sort,
      onkeydown: (event) => event.key === "Enter" && sort(),
      "aria-sort": column !== sorted ? "none" : direction > 0 ? "ascending" : "descending",
    }, column.title);
  }

  function lineOf(row) {
    const line = element("tr", {}, ...columns.map((column) =>
      element("td", { class: column.isNumber ? "number" : "" }, column.show(row))));
    if (details) {
      Object.assign(line, { className: "opens", tabIndex: 0, onclick: () => toggle(line, row) });
      line.onkeydown = (event) => event.key === "Enter" && toggle(line, row);
    }
    return line;
  }

  function draw() {
    rows.sort((a, b) => direction * ((sorted.of(a) > sorted.of(b)) - (sorted.of(a) < sorted.of(b))));
    holder.replaceChildren(
      element("table", {}, element("thead", {}, element("tr", {}, ...columns.map(heading))),
        element("tbody", {}, ...rows.slice(0, shown).map(lineOf))),
      rows.length > shown
        ? element("button", { onclick: () => { shown *= 4; draw(); } }, `Show more of ${count(rows.length)}`) : "");
  }

  draw();
  return holder;
}

function addTo(rows, key, blank, figures) {
  const row = rows.get(key) ?? rows.set(key, blank).get(key);
  for (const [name, value] of Object.entries(figures)) row[name] = (row[name] ?? 0) + value;
  return row;
}

// Under recursion, a caller's or a callee's time counts once.
function relativesOf(tree, entry) {
  const [callers, callees] = [new Map(), new Map()];
  const counted = new Map();
  for (const node of tree.nodes) {
    let above = counted.get(node.parent);
    for (const [rows, other, applies] of [
      [callers, node.parent.entry, node.entry === entry], [callees, node.entry, node.parent.entry === entry]]) {
      if (!applies) continue;
      const row = addTo(rows, other, { entry: other }, { calls: node.calls });
      if (above?.has(row)) continue;
      addTo(rows, other, row, { total: node.total });
      above = new Set(above).add(row);
    }
    if (above) counted.set(node, above);
  }
  const card = (title, rows) => element("div", { class: `card ${title.toLowerCase()}s` },
    rows.size
      ? sortableTable([numberColumn("Total", "total", duration), numberColumn("Calls", "calls", count), nameColumn(title)],
        [...rows.values()], { shown: 8 })
      : faint("It calls nothing that was traced."));
  return element("div", { class: "cards" }, card("Caller", callers), card("Callee", callees));
}

function showFunctions(tree) {
  const rows = tree.functions.filter((entry) => entry.kind !== "kernel").map((entry) => ({ ...entry, entry }));
  const columns = [
    numberColumn("Self", "self", duration), numberColumn("Total", "total", duration), numberColumn("Calls", "calls", count),
    numberColumn("p50", "p50", duration), numberColumn("p99", "p99", duration), numberColumn("Max", "max", duration),
    nameColumn("Function")];
  $("filter").oninput = () => {
    const text = $("filter").value.toLowerCase();
    $("function-table").replaceChildren(sortableTable(columns, rows.filter((row) => !text || matches(row, text)),
      { details: (row) => relativesOf(tree, row.entry) }));
  };
  $("filter").oninput();
}

// Adds a node's calls to the Python lines that made them, or to its thread if none did.
function addLines(rows, node, lines, times, subject = "") {
  let caller = node;
  while (!["python", "thread"].includes(caller.entry.kind)) caller = caller.parent;
  const add = (line, calls, time) => addTo(rows, [subject, caller.entry.name, caller.entry.file, line].join("\n"),
    { entry: caller.entry, line: line || undefined, subject }, { calls, time });
  for (const [line, calls] of Object.entries(lines)) add(line, calls, times[line] ?? 0);
  const rest = node.calls - sum(Object.values(lines), Number);
  if (rest) add(0, rest, Math.max(node.total - sum(Object.values(times), Number), 0));
}

function describeGpu(gpu) {
  const volume = (what, { calls, bytes: size }) => calls && `${what} ${bytes(size)} in ${count(calls)} calls`;
  return [
    `${count(gpu.launches)} launches`,
    gpu.graph_replays && `${count(gpu.graph_replays)} graph replays, whose kernels are not counted`,
    gpu.failed_calls && `${count(gpu.failed_calls)} failed calls`,
    `${duration(gpu.wait_ns)} waiting for the GPU`,
    ...Object.entries(gpu.copies).map(([direction, copies]) => volume(`copied ${direction.replaceAll("_", " ")}`, copies)),
    volume("allocated", gpu.allocations), volume("passed to collectives", gpu.collectives),
    "all times are the host's, not the GPU's",
  ].filter(Boolean).join(" · ");
}

function showKernels(process, tree) {
  const [kernels, waits] = [new Map(), new Map()];
  for (const [index, lines] of process.launches) {
    const node = tree.nodes[index];
    const [grid, block, isCaptured] = node.entry.launch;
    const kernel = addTo(kernels, node.entry.name, { entry: node.entry, shapes: new Set(), lines: new Map() },
      { [isCaptured ? "captured" : "calls"]: node.calls, [isCaptured ? "calls" : "captured"]: 0 });
    kernel.shapes.add(`grid ${grid.join("×")}, block ${block.join("×")}`);
    addLines(kernel.lines, node, lines, {});
  }
  for (const [index, lines, times] of process.waits) {
    let called = tree.nodes[index];
    while (!["python", "thread"].includes(called.parent.entry.kind)) called = called.parent;
    addLines(waits, tree.nodes[index], lines, times, called.entry.name);
  }
  const details = (kernel) => element("div", { class: "card" },
    element("p", {}, kernel.entry.name), element("p", {}, faint([...kernel.shapes].slice(0, 8).join(" · "))),
    sortableTable([numberColumn("Launches", "calls", count), nameColumn("From")], [...kernel.lines.values()], { shown: 8 }));
  $("gpu").textContent = describeGpu(process.gpu);
  $("kernel-table").replaceChildren(kernels.size ? sortableTable(
    [numberColumn("Launches", "calls", count), ...(process.gpu.captured_launches ? [numberColumn("Captured", "captured", count)] : []),
      nameColumn("Kernel")], [...kernels.values()], { details, shown: 15 }) : "");
  $("wait-table").replaceChildren(waits.size ? sortableTable(
    [numberColumn("Waiting", "time", duration), numberColumn("Calls", "calls", count),
      { title: "In", of: (row) => row.subject, show: (row) => row.subject }, nameColumn("From")], [...waits.values()], { shown: 8 }) : "");
}
