// The run over time. A drag selects a window, and so do two typed times.

const KERNEL_FILLS = ["for", "reduce", "scan", "copy", "single"];
const BINS = 160;
const LEAST_DRAG_PIXELS = 4;

function stepPlot() {
  const { curve, span } = data.loop;
  const steps = curve.map(([from, calls], at) => [from, ratio((curve[at + 1]?.[0] ?? span[1]) - from, calls)]);
  steps.push([span[1], 0]);
  const most = Math.max(...steps.map((step) => step[1]));
  const tip = (ns) => [levelAt(steps, ns) ? `${time(levelAt(steps, ns))} a step` : "Outside the loop"];
  return { label: "Time per step", series: [["for", steps]], most, unitStep: 1000, show: time, tip };
}

/** The start, end and time of each slice. A merged profile has the calls of all ranks in them. */
function slicesPerRank(node) {
  const scale = ratio(node.own || node.host, sum(node.slices, (slice) => slice[3]));
  return node.slices.map(([from, to, , total]) => [from, to, total * scale]);
}

/** The share of each moment that the longest kernels take, stacked. */
function kernelPlot(whole) {
  const kernels = whole.costs.filter(isKernel).sort((a, b) => b.time - a.time).slice(0, KERNEL_FILLS.length);
  const [start, end] = whole.span;
  const edge = (bin) => start + ((end - start) * bin) / BINS;
  const binOf = (ns) => Math.max(0, Math.min(BINS - 1, Math.floor(BINS * ratio(ns - start, end - start))));
  const shares = kernels.map((kernel) => {
    const bins = Array(BINS).fill(0);
    for (const [from, to, total] of whole.called.flatMap((node) => (node.row === kernel.row ? slicesPerRank(node) : []))) {
      for (let bin = binOf(from); bin <= binOf(to); bin++) {
        const part = to > from ? (Math.min(to, edge(bin + 1)) - Math.max(from, edge(bin))) / (to - from) : 1;
        bins[bin] += ratio(total * part, edge(1) - start);
      }
    }
    return bins;
  });
  const stacked = (at) => shares[at].map((_, bin) => [edge(bin), sum(shares.slice(0, at + 1), (bins) => bins[bin])]);
  const series = kernels.map((_, at) => [KERNEL_FILLS[at], stacked(at)]).reverse();
  const tip = (ns) => ["Share of the time", ...kernels.map((kernel, at) => `${ofTime(kernel, percent(shares[at][binOf(ns)]))} ${kernel.short}`)];
  const key = kernels.map((kernel, at) => [colour(KERNEL_FILLS[at]), kernel.short]);
  const most = Math.max(1, ...(series[0]?.[1] ?? []).map((step) => step[1]));
  return kernels.length > 0 && { label: "Top kernels", series, most, unitStep: 10, show: (it) => `${Math.round(100 * it)}%`, tip, key };
}

function memoryPlot() {
  const spaces = data.spaces.toSorted((a, b) => b.peak.bytes - a.peak.bytes).slice(0, KERNEL_FILLS.length);
  return spaces.length > 0 && {
    label: "Live memory", most: spaces[0].peak.bytes, unitStep: 1024, show: size,
    series: spaces.map((space, at) => [KERNEL_FILLS[at], space.history]),
    tip: (ns) => ["Live memory", ...spaces.map((space) => `${size(levelAt(space.history, ns))} ${space.name}`)],
    key: spaces.map((space, at) => [colour(KERNEL_FILLS[at]), space.name]),
  };
}

/** The fields are in no form element, since a notebook's frame may forbid those. */
function windowFields(whole, go) {
  const [from, to] = ["Start", "End"].map((edge, at) =>
    el("input.control", { type: "number", step: "any", ariaLabel: `${edge} of the window in seconds`, value: Number((view.span[at] / 1e9).toFixed(6)) }));
  function choose() {
    const [start, end] = whole.span.map((ns) => ns / 1e9);
    const isInside = Math.max(start, from.valueAsNumber) < Math.min(end, to.valueAsNumber);
    to.setCustomValidity(isInside ? "" : `Give a start and a later end, between ${start} and ${end} s.`);
    if (to.reportValidity()) go({ from: from.valueAsNumber, to: to.valueAsNumber }, true);
  }
  from.oninput = to.oninput = () => to.setCustomValidity("");
  from.onkeydown = to.onkeydown = ({ key }) => {
    if (key === "Enter") choose();
  };
  return el("div.span", from, "to", to, "s", el("button.control", { onclick: choose }, "Show window"));
}

/** Returns the function that draws the plots at the width that they have. */
function plotSection(whole, go) {
  const plots = [data.loop && stepPlot(), kernelPlot(whole), memoryPlot()].filter((plot) => plot?.most > 0);
  if (!plots.length) return () => {};
  const body = el("div.plots");
  section("plots", "Over time", "To see only a window, drag across a plot or type its times.", windowFields(whole, go)).append(body);
  return () => {
    const charts = plots.map((plot) => chart({ ...plot, width: body.clientWidth, height: 116 }));
    const marks = charts.map(({ element, top, bottom }) =>
      element.appendChild(svg("rect", { class: "window", y: top, height: bottom - top })));
    function mark([from, to]) {
      for (const it of marks) {
        it.setAttribute("x", charts[0].x(from));
        it.setAttribute("width", charts[0].x(to) - charts[0].x(from));
      }
    }
    const markView = () => mark(view === whole ? [0, 0] : view.span);
    for (const { element, timeAt } of charts) {
      element.onpointerdown = (down) => {
        const windowTo = (event) => [timeAt(down), timeAt(event)].sort((a, b) => a - b).map(Math.round);
        element.setPointerCapture(down.pointerId);
        element.onpointermove = (event) => mark(windowTo(event));
        element.onlostpointercapture = () => {
          element.onpointermove = element.onpointerup = null;
          markView();
        };
        element.onpointerup = (up) => {
          const [from, to] = windowTo(up);
          if (Math.abs(up.clientX - down.clientX) >= LEAST_DRAG_PIXELS && to > from) go({ from: from / 1e9, to: to / 1e9 }, true);
        };
      };
    }
    markView();
    body.replaceChildren(...plots.flatMap((plot, at) => [el("header", el("h3", plot.label), legend(plot.key ?? [])), charts[at].element]));
  };
}
