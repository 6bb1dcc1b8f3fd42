// The call tree as a flame graph. Only frames wide enough to see become elements.

const ROW_HEIGHT = 25;
const PIXELS_PER_LETTER = 7;
const LEAST_PIXELS = 3;
const MOST_ROWS = 24;
const MOST_ROWS_ABOVE = 4;
const MOST_MATCHES_LISTED = 6;

function frameFacts(node) {
  const { ranks, calls } = node;
  const isLaunch = node.device && !["region", "run"].includes(node.kind);
  const withShare = (ns, isOfGpu) => `${marked(isOfGpu, time(ns))} (${marked(isOfGpu, percent(ofWhole(ns)))} of the ${view.id})`;
  const work = (ns) => ofWork(node, time(ns));
  return [
    calls === undefined ? `the whole ${view.id}` : `${node.kind}, ${ofCalls([node], counted(calls, "call"))} of ${ofTime(node, time(ratio(node.time, calls)))}`,
    node.place?.words,
    node.device && `GPU: ${withShare(node.device, true)}`,
    `${isLaunch ? "Host, to launch" : "Host"}: ${withShare(node.host, false)}`,
    ranks && `Ranks: min ${work(ranks.min)}, mean ${work(node.work)}, max ${work(ranks.max)} on rank ${ranks.slowest}`,
    ranks?.imbalance && `Imbalance ${ofWork(node, percent(ranks.imbalance))}, on ${ranks.present} of ${data.processes} ranks`,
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

/** Returns the function that shows the zoom and the clock of a link. */
function flameSection(go) {
  const { root, nodes } = view;
  // `skip` is how many of the focus's widest children are left out, to make room for the narrow ones.
  const state = { focus: root, skip: 0, clock: null, byImbalance: false, query: "" };
  const [graph, key, found, chosen] = [el("div.flame"), el("div"), el("div.found", { role: "status" }), el("div")];
  const reset = el("button.control", { onclick: () => zoom(root) }, "Reset zoom");
  const drawn = new WeakMap();
  const bottomUp = [root, ...nodes].reverse();
  const onClock = (text) => marked(state.clock === "device", text);
  const timeOf = (node) => (node[state.clock] === null ? time(null) : onClock(time(node[state.clock])));

  function zoom(node, skip = 0) {
    // A frame that the GPU knows nothing of has no width on its clock.
    const clock = node[state.clock] ? {} : { clock: "host" };
    go({ zoom: node.index, skip: skip || undefined, ...clock });
  }

  /** Threads can make children add up to more than their parent, which is then as wide as they are. */
  function weigh() {
    for (const node of bottomUp) {
      node.children.sort((a, b) => b.weight - a.weight);
      node.weight = Math.max(node[state.clock], sum(node.children, (child) => child.weight));
    }
  }

  /** A frame is lit if it matches or leads to a match, which may be too narrow to draw. */
  function search() {
    for (const node of bottomUp) {
      node.matches = state.query !== "" && node.calls > 0 && matches(node, state.query);
      node.isLit = state.query === "" || node.matches || node.children.some((child) => child.isLit);
      // A match inside another counts once.
      node.matched = node.matches ? node[state.clock] ?? 0 : sum(node.children, (child) => child.matched);
    }
    const all = nodes.filter((node) => node.matches).sort((a, b) => b[state.clock] - a[state.clock]);
    const total = `${counted(all.length, "frame")}: ${onClock(time(root.matched))}, ${onClock(percent(ofWhole(root.matched)))} of the ${view.id}`;
    const link = (node) => el("button.link", { onclick: () => zoom(node) }, `${node.short} · ${timeOf(node)}`);
    found.replaceChildren(el("b", all.length ? total : "Nothing matches."), ...all.slice(0, MOST_MATCHES_LISTED).map(link));
    found.hidden = state.query === "";
  }

  function draw() {
    const pixels = graph.clientWidth;
    const boxes = [];
    let rowCount = 0;
    function put(node, row, left, width, style) {
      const fill = state.byImbalance ? heat(node.ranks?.imbalance ?? 0) : colour(node.kind);
      const place = `top: ${row * ROW_HEIGHT}px; left: ${100 * left}%; width: ${100 * width}%`;
      const label = `${node.short} · ${timeOf(node)}`;
      const marks = `${style}${node.matches ? ".match" : ""}${node.isLit ? "" : ".unmatched"}`;
      const box = el(`button${marks}`, { ariaLabel: label, tabIndex: -1 }, !node.crowdOf && fitted(label, width * pixels));
      box.style = node.crowdOf ? place : `${place}; ${fill}`;
      drawn.set(box, node);
      boxes.push(box);
      rowCount = Math.max(rowCount, row + 1);
    }
    function descend(node, row, left, width, skip = 0) {
      put(node, row, left, width, "");
      if (row + 1 >= MOST_ROWS) return;
      const children = node.children.slice(skip).filter((child) => child.weight > 0);
      const scale = ratio(width, skip ? sum(children, (child) => child.weight) : node.weight);
      for (const [index, child] of children.entries()) {
        // At the top there is always one more frame to see, so that each zoom gets further.
        const isTooNarrow = child.weight * scale * pixels < LEAST_PIXELS && !(skip && index === 0);
        if (isTooNarrow) return putCrowd(node, skip + index, row + 1, left, scale);
        descend(child, row + 1, left, child.weight * scale);
        left += child.weight * scale;
      }
    }
    function putCrowd(crowdOf, skip, row, left, scale) {
      const members = crowdOf.children.slice(skip).filter((child) => child.weight > 0);
      const weight = sum(members, (member) => member.weight);
      const width = Math.max(weight * scale, LEAST_PIXELS / pixels);
      const name = counted(members.length, "narrow frame");
      const isLit = members.some((member) => member.isLit);
      const crowd = { crowdOf, skip, first: members[0], name, short: name, [state.clock]: weight, isLit };
      put(crowd, row, Math.min(left, 1 - width), width, ".crowd");
    }
    const above = [];
    for (let node = state.focus.above; node && above.length < MOST_ROWS_ABOVE; node = node.above) above.unshift(node);
    above.forEach((node, row) => put(node, row, 0, 1, ".above"));
    descend(state.focus, above.length, 0, 1, state.skip);
    const hadFocus = graph.contains(document.activeElement);
    graph.replaceChildren(...boxes);
    graph.style.height = `${rowCount * ROW_HEIGHT}px`;
    // The graph is one stop of the Tab key.
    boxes[above.length].tabIndex = 0;
    if (hadFocus) boxes[above.length].focus({ preventScroll: true });
    reset.disabled = state.focus === root && !state.skip;
    chosen.replaceChildren(state.focus === root ? "" : details(state.focus));
    key.replaceChildren(legend(state.byImbalance
      ? [[heat(0), "even, or too short to matter"], [heat(0.25), "slowest rank 25% above the mean"], [heat(0.5), "50% or more"]]
      : kinds.map((kind) => [colour(kind), kind === "device" ? "GPU work without a label" : kind])));
  }

  function update(change) {
    const hasNewClock = "clock" in change && change.clock !== state.clock;
    Object.assign(state, change);
    if (hasNewClock) weigh();
    if (hasNewClock || "query" in change) search();
    hideTip();
    draw();
  }

  graph.onclick = ({ target }) => {
    const node = drawn.get(target);
    if (node?.crowdOf) node.skip ? zoom(node.crowdOf, node.skip) : zoom(node.crowdOf === state.focus ? node.first : node.crowdOf);
    else if (node) zoom(node);
  };
  graph.onkeydown = (event) => {
    if (event.key === "Escape") return zoom(root);
    const side = { ArrowLeft: "previous", ArrowUp: "previous", ArrowRight: "next", ArrowDown: "next" }[event.key];
    const next = side && event.target[`${side}Sibling`];
    if (!next) return;
    event.preventDefault();
    [event.target.tabIndex, next.tabIndex] = [-1, 0];
    next.focus();
  };
  graph.onmouseleave = hideTip;
  graph.onmousemove = (event) => {
    const node = drawn.get(event.target);
    if (!node) return hideTip();
    showTip(event, node.short, node.crowdOf ? [`${timeOf(node)} together`] : frameFacts(node));
  };

  const kinds = [...new Set(view.called.map((node) => node.kind))].sort();
  const chooseClock = (choice) => go({ clock: choice === "GPU time" ? undefined : "host", zoom: undefined, skip: undefined });
  const clocks = root.device && chooser("Clock", ["GPU time", "Host time"], chooseClock);
  const chooseColour = (choice) => update({ byImbalance: choice !== "Colour by kind" });
  section("flame", "Flame graph", "Click a frame to zoom in. The arrow keys move between frames.",
    clocks,
    hasRanks && chooser("Colour", ["Colour by kind", "Colour by imbalance"], chooseColour),
    searchBox("Find a frame", (query) => update({ query })),
    reset,
  ).append(found, graph, key, chosen);
  return (link) => {
    const clock = root.device && link.clock !== "host" ? "device" : "host";
    if (clocks) clocks.selectedIndex = Number(clock === "host");
    update({ focus: nodes[Number(link.zoom)] ?? root, skip: Math.max(0, parseInt(link.skip) || 0), clock });
  };
}
