
// The library is given only what is wide enough to see at this zoom, so any size of tree is quick.
const MOST_FRAMES = 2500;
const MOST_LEVELS = 120;
const LAYERS = { python: "Python", native: "native", cuda: "CUDA", gc: "GC", gil: "GIL wait" };

function showFlame(tree) {
  const working = tree.root.children.filter((thread) => !thread.entry.isIdle);
  let focus = working.length === 1 ? working[0] : tree.root;
  let found = new Set();

  function describe(node) {
    return `${node.entry.name} ${placeOf(node.entry)} · ${duration(node.total)} (${percent(node.total, tree.root.total)})` +
      ` · self ${duration(node.self)}${node.calls ? ` · ${count(node.calls)} calls` : ""}`;
  }

  function visibleFrames(width) {
    const frameFor = (node, value) => ({ node, name: node.entry.name || " ", value, children: [] });
    let top = frameFor(focus, focus.total || 1);
    let level = [top];
    for (let depth = 0, frames = 1; level.length && depth < MOST_LEVELS && frames < MOST_FRAMES; depth++) {
      for (const frame of level) {
        frame.children = frame.node.children.filter((child) => child.total * width > focus.total)
          .sort((a, b) => b.total - a.total).map((child) => frameFor(child, child.total));
      }
      level = level.flatMap((frame) => frame.children);
      frames += level.length;
    }
    for (let above = focus.parent, shown = 0; above && shown < MOST_LEVELS / 4; above = above.parent, shown++) {
      top = { ...frameFor(above, top.value), children: [top], isAbove: true };
    }
    return top;
  }

  function draw() {
    const width = $("graph").clientWidth;
    const chart = d3.flamegraph().width(width).inverted(true).transitionDuration(0)
      .label((frame) => describe(frame.data.node))
      .color((frame) => `var(--${found.has(frame.data.node.entry) ? "found" : frame.data.node.entry.kind})`)
      .onHover((frame) => { $("frame").textContent = describe(frame.data.node); })
      .onClick((frame) => zoom(frame.data.node));
    $("graph").replaceChildren();
    d3.select($("graph")).datum(visibleFrames(width)).call(chart);
    d3.select($("graph")).selectAll("g").classed("above", (frame) => frame.data.isAbove);
    // The library lets each frame grow from nothing, so a print or a screenshot would catch it halfway.
    for (const frame of $("graph").querySelectorAll("g")) {
      frame.querySelector("rect").setAttribute("width", frame.getAttribute("width"));
    }
  }

  function zoom(node) {
    focus = node;
    $("frame").textContent = describe(node);
    draw();
  }

  function search() {
    const text = $("search").value.toLowerCase();
    let time = 0;
    found = new Set(text ? tree.functions.filter((entry) => matches(entry, text)) : []);
    if (text) walk(tree.root, (node) => !found.has(node.entry) || ((time += node.total), false));
    $("matched").textContent = text ? `Matched: ${duration(time)} (${percent(time, tree.root.total)})` : "";
    draw();
  }

  $("legend").replaceChildren(...Object.entries(LAYERS).map(([kind, name]) => element("span", {}, swatch(kind), name)));
  $("frame").textContent = "Width is time. Click a frame to zoom in on it.";
  $("reset").onclick = () => zoom(tree.root);
  $("search").oninput = search;
  search();
  return draw;
}

function matches(entry, text) {
  return entry.name.toLowerCase().includes(text) || (entry.file ?? "").toLowerCase().includes(text);
}
