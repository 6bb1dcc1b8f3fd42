// Each memory space over time, and what was alive at its peak.

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
  element.append(...children);
  return element;
}

/** From zero to `most`, in steps of 1, 2 or 5 times a power of ten of the unit. */
function ticks(most, unitStep) {
  const unit = unitStep ** Math.floor(Math.log(most) / Math.log(unitStep));
  const power = 10 ** Math.floor(Math.log10(most / unit / 4));
  const step = unit * power * [1, 2, 5, 10].find((factor) => most / (unit * power * factor) <= 5);
  return Array.from({ length: Math.floor(most / step) + 1 }, (_, index) => index * step);
}

function memoryChart(space) {
  const [width, height, left, right, top, bottom] = [580, 210, 62, 556, 12, 186];
  const steps = space.history.length ? space.history : [[space.peak_at_ns, space.peak.bytes]];
  const end = Math.max(1, steps.at(-1)[0], space.peak_at_ns, data.wallSpread?.[1] ?? data.host.wall);
  const x = (ns) => left + ((right - left) * ns) / end;
  const y = (bytes) => bottom - ((bottom - top) * bytes) / space.peak.bytes;
  const outline = steps.map(([ns, bytes]) => `H${x(ns).toFixed(1)}V${y(bytes).toFixed(1)}`).join("");
  const chart = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${space.name} memory over time` },
    ...ticks(space.peak.bytes, 1024).flatMap((bytes) => [
      svg("path", { class: "grid", d: `M${left} ${y(bytes)}H${right}` }),
      svg("text", { x: left - 6, y: y(bytes) + 4, "text-anchor": "end" }, size(bytes)),
    ]),
    ...ticks(end, 1000).map((ns) => svg("text", { x: x(ns), y: bottom + 17, "text-anchor": "middle" }, ns ? time(ns) : "0")),
    svg("path", { class: "area", d: `M${left} ${bottom}${outline}H${right}V${bottom}` }),
    svg("circle", { class: "peak", cx: x(space.peak_at_ns), cy: top, r: 5 }),
  );
  chart.onmouseleave = hideTip;
  chart.onmousemove = (event) => {
    const box = chart.getBoundingClientRect();
    const ns = (end * (((event.clientX - box.left) * width) / box.width - left)) / (right - left);
    if (ns < 0 || ns > end) return hideTip();
    showTip(event, size(steps.findLast((step) => step[0] <= ns)?.[1] ?? 0), [`after ${time(ns)}`]);
  };
  return chart;
}

function framePath(index) {
  const names = [];
  for (; index !== null && names.length < 6; index = nodes[index].parent) names.unshift(nodes[index].short);
  return (index === null ? "" : "… > ") + names.join(" > ");
}

function memorySection() {
  const hint = hasRanks ? "Each space as it was on the rank with its highest peak." : "What Kokkos allocated in each space.";
  const parent = section("memory", "Memory", hint);
  for (const space of data.spaces) {
    const when = ` peak ${size(space.peak.bytes)} after ${time(space.peak_at_ns)}${hasRanks ? ` on rank ${space.peak.rank}` : ""}`;
    const bytes = (alive) => alive.bytes * alive.count;
    const alive = table([
      nameColumn("Alive at the peak", (it) => it.label + (it.count > 1 ? ` × ${count(it.count)}` : "")),
      nameColumn("Allocated in", (it) => framePath(it.node) || "–"),
      column("Size", bytes, size),
      column("Of peak", (it) => bytes(it) / space.peak.bytes, percent),
    ], space.alive, "Size", 6);
    parent.append(el("div.space", el("div", el("h3", space.name, el("span.faint", when)), memoryChart(space)), alive.element));
  }
}
