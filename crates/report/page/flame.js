// The call tree as a flame graph. Only frames wide enough to see become elements.

const ROW_HEIGHT = 25;
const PIXELS_PER_LETTER = 7;
const LEAST_PIXELS = 3;
const MOST_ROWS = 24;
const MOST_ROWS_ABOVE = 4;

function buildTree() {
  const root = { kind: "run", name: data.title, short: data.title, host: data.host.wall, device: 0, children: [] };
  for (const node of nodes) {
    node.children = [];
    node.above = node.parent === null ? root : nodes[node.parent];
    // A .dat file does not say which kernels its regions hold.
    if (!(data.isFlat && node.kind === "region")) node.above.children.push(node);
    if (node.above === root) root.device += node.device;
  }
  return root;
}

function frameFacts(node) {
  const { ranks, calls } = node;
  const isLaunch = node.device && !["region", "run"].includes(node.kind);
  return [
    calls === undefined ? "the whole run" : `${node.kind}, ${counted(calls, "call")} of ${time(ratio(node.time, calls))}`,
    node.device && `GPU: ${time(node.device)} (${percent(ofRun(node.device))} of the run)`,
    `${isLaunch ? "Host, to launch" : "Host"}: ${time(node.host)} (${percent(ofRun(node.host))} of the run)`,
    ranks && `Ranks: min ${time(ranks.min)}, mean ${time(node.time)}, max ${time(ranks.max)} on rank ${ranks.slowest}`,
    ranks && `Imbalance ${percent(ranks.imbalance)}, on ${ranks.present} of ${data.processes} ranks`,
    ...data.metrics.map((it, at) => node.metrics?.[at] > 0 && `${metricText(it, node.metrics[at])} ${it.title}`),
  ];
}

/** In a narrow box, the end of `a::b::name` says more than its start. */
function fitted(label, pixels) {
  const namespace = /^\w+::/;
  while (label.indexOf(" · ") * PIXELS_PER_LETTER > pixels && namespace.test(label)) label = label.replace(namespace, "");
  return pixels > 4 * PIXELS_PER_LETTER && label;
}

const heat = (imbalance) =>
  `background: color-mix(in srgb, var(--fence) ${Math.min(100, 200 * imbalance)}%, var(--region))`;

function flameSection() {
  const root = buildTree();
  const state = { focus: root, clock: root.device ? "device" : "host", byImbalance: false, query: "" };
  const graph = el("div.flame");
  const key = el("div");
  const reset = el("button.control", { onclick: () => update({ focus: root }) }, "Reset zoom");
  const drawn = new WeakMap();

  /** Threads can make children add up to more than their parent, which is then as wide as they are. */
  function weigh() {
    for (let index = nodes.length - 1; index >= -1; index--) {
      const node = nodes[index] ?? root;
      node.children.sort((a, b) => b.weight - a.weight);
      node.weight = Math.max(node[state.clock], node.children.reduce((sum, child) => sum + child.weight, 0));
    }
  }

  /** A frame is lit if it matches or leads to a match, which may be too narrow to draw. */
  function search() {
    for (let index = nodes.length - 1; index >= -1; index--) {
      const node = nodes[index] ?? root;
      node.matches = state.query !== "" && node.name.toLowerCase().includes(state.query);
      node.isLit = state.query === "" || node.matches || node.children.some((child) => child.isLit);
    }
  }

  function draw() {
    const pixels = graph.clientWidth;
    const boxes = [];
    let rowCount = 0;
    function put(node, row, left, width, style) {
      const fill = state.byImbalance ? heat(node.ranks?.imbalance ?? 0) : colour(node.kind);
      const place = `top: ${row * ROW_HEIGHT}px; left: ${100 * left}%; width: ${100 * width}%`;
      const label = `${node.short} · ${time(node[state.clock])}`;
      const marks = `${style}${node.matches ? ".match" : ""}${node.isLit ? "" : ".unmatched"}`;
      const box = el(`button${marks}`, { ariaLabel: label }, fitted(label, width * pixels));
      box.style = node.isCrowd ? place : `${place}; ${fill}`;
      drawn.set(box, node);
      boxes.push(box);
      rowCount = Math.max(rowCount, row + 1);
    }
    function descend(node, row, left, width) {
      put(node, row, left, width, "");
      if (row + 1 >= MOST_ROWS) return;
      for (const [index, child] of node.children.entries()) {
        const share = width * ratio(child.weight, node.weight);
        if (share * pixels < LEAST_PIXELS) return putCrowd(node.children.slice(index), row + 1, left, ratio(width, node.weight));
        descend(child, row + 1, left, share);
        left += share;
      }
    }
    function putCrowd(members, row, left, scale) {
      const weight = members.reduce((sum, member) => sum + member.weight, 0);
      if (weight * scale * pixels < 1) return;
      const name = counted(members.length, "narrow frame");
      const isLit = members.some((member) => member.isLit);
      put({ isCrowd: true, name, short: name, [state.clock]: weight, isLit }, row, left, weight * scale, ".crowd");
      boxes.at(-1).textContent = "";
    }
    const above = [];
    for (let node = state.focus.above; node && above.length < MOST_ROWS_ABOVE; node = node.above) above.unshift(node);
    above.forEach((node, row) => put(node, row, 0, 1, ".above"));
    descend(state.focus, above.length, 0, 1);
    graph.replaceChildren(...boxes);
    graph.style.height = `${rowCount * ROW_HEIGHT}px`;
    reset.disabled = state.focus === root;
    key.replaceChildren(legend(state.byImbalance
      ? [[heat(0), "even"], [heat(0.25), "slowest rank 25% above the mean"], [heat(0.5), "50% or more"]]
      : kinds.map((kind) => [colour(kind), kind === "device" ? "GPU work without a label" : kind])));
    return boxes[above.length];
  }

  function update(change) {
    Object.assign(state, change);
    if ("clock" in change) weigh();
    if ("query" in change) search();
    hideTip();
    return draw();
  }

  graph.onclick = (event) => {
    const node = drawn.get(event.target);
    if (node && !node.isCrowd) update({ focus: node }).focus({ preventScroll: true });
  };
  graph.onkeydown = (event) => event.key === "Escape" && update({ focus: root }).focus();
  graph.onmouseleave = hideTip;
  graph.onmousemove = (event) => {
    const node = drawn.get(event.target);
    if (!node) return hideTip();
    showTip(event, node.name, node.isCrowd ? [`${time(node[state.clock])} together`] : frameFacts(node));
  };

  const kinds = [...new Set(nodes.map((node) => node.kind))].sort();
  const chooseClock = (choice) => update({ clock: choice === "GPU time" ? "device" : "host", focus: root });
  const chooseColour = (choice) => update({ byImbalance: choice !== "Colour by kind" });
  section("flame", "Flame graph", "Click a frame to zoom in.",
    root.device > 0 && chooser("Clock", ["GPU time", "Host time"], chooseClock),
    hasRanks && chooser("Colour", ["Colour by kind", "Colour by imbalance"], chooseColour),
    searchBox("Find a frame", (query) => update({ query })),
    reset,
  ).append(graph, key);
  update({ clock: state.clock, query: "" });
  addEventListener("resize", draw);
}
