"use strict";
// Every name comes from the traced program, so it only ever reaches the page as text.

const $ = (id) => document.getElementById(id);

function element(tag, attributes, ...children) {
  const isDrawn = ["svg", "rect", "line", "text"].includes(tag);
  const made = document.createElementNS(`http://www.w3.org/${isDrawn ? "2000/svg" : "1999/xhtml"}`, tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made[name] = value;
    else made.setAttribute(name, value);
  }
  made.append(...children);
  return made;
}

const count = (number) => number.toLocaleString("en-US");
const percent = (part, whole) => `${((100 * part) / (whole || 1)).toFixed(1)}%`;
const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
const faint = (text) => element("span", { class: "faint" }, text);
const swatch = (kind) => element("span", { class: "swatch", style: `background: var(--${kind})` });

function scaled(number, units) {
  const power = Math.min(Math.floor(Math.log10(Math.max(number, 1) * 1.0005) / 3), units.length - 1);
  const value = number / 1000 ** power;
  return `${power && value < 999 ? value.toPrecision(3) : Math.round(value)} ${units[power]}`;
}

const duration = (nanoseconds) => scaled(nanoseconds, ["ns", "µs", "ms", "s"]);
const bytes = (number) => scaled(number, ["B", "kB", "MB", "GB", "TB"]);

function placeOf(entry, line = entry.line) {
  if (entry.kind === "python") return `${entry.file.split("/").slice(-2).join("/")}:${line}`;
  return entry.file ?? "";
}

function named(entry, line) {
  return element("span", { title: `${entry.name}\n${entry.file ?? ""}` },
    swatch(entry.kind), entry.name, " ", faint(placeOf(entry, line)));
}

// Unpacks the rows that html.c writes. Nodes come parents first.
function treeOf(process) {
  const functions = process.functions.map((row) => {
    const [kind, name, file, line, calls, self, total, idle, p50, p99, max, failed, launch] = row;
    return { kind, name, file, line, calls, self: self - idle, total, p50, p99, max, failed, launch };
  });
  const root = { entry: { kind: "thread", name: "all threads" }, children: [], total: 0, self: 0, calls: 0 };
  const nodes = [];
  for (let at = 0; at < process.nodes.length; at += 4) {
    const [parent, entry, calls, self] = process.nodes.slice(at, at + 4);
    const node = { parent: nodes[parent] ?? root, entry: functions[entry], calls, self, total: self, children: [] };
    node.parent.children.push(node);
    nodes.push(node);
  }
  for (const [index, name, tid, isIdle] of process.threads) {
    nodes[index].entry = { kind: "thread", name, file: `thread ${tid}`, isIdle };
  }
  for (let index = nodes.length; index-- > 0; ) nodes[index].parent.total += nodes[index].total;
  return { root, nodes, functions };
}

// Visits what lies at and under `top`, but not under a node for which `visit` returns false.
function walk(top, visit) {
  for (const pending = [top]; pending.length; ) {
    const node = pending.pop();
    if (visit(node) !== false) for (const child of node.children) pending.push(child);
  }
}
