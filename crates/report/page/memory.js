// Each memory space over time, and what was alive at its peak.

function memoryChart(space) {
  const steps = space.history.length ? space.history : [[space.peak_at_ns, space.peak.bytes]];
  const { element, x, top } = chart({
    label: `${space.name} memory over time`, series: [["for", steps]], most: space.peak.bytes, unitStep: 1024, show: size,
    width: 580, height: 210, tip: (ns) => [size(levelAt(steps, ns))],
  });
  element.append(svg("circle", { class: "peak", cx: x(space.peak_at_ns), cy: top, r: 5 }));
  return element;
}

function framePath(node) {
  const names = [];
  for (; node?.above && names.length < 6; node = node.above) names.unshift(node.short);
  return (node?.above ? "… > " : "") + names.join(" > ");
}

function memorySection(whole) {
  const ranks = hasRanks ? ", as it was on the rank with its highest peak" : "";
  const parent = section("memory", "Memory", `What Kokkos allocated in each space over the whole ${whole.id}${ranks}.`);
  for (const space of data.spaces) {
    const when = ` peak ${size(space.peak.bytes)}${data.isOfStack ? "" : ` after ${time(space.peak_at_ns)}`}${hasRanks ? ` on rank ${space.peak.rank}` : ""}`;
    const bytes = (alive) => alive.bytes * alive.count;
    const items = space.alive.map((it) => ({ ...it, name: it.label, short: it.label, place: data.places[it.place] }));
    const alive = table([
      nameColumn("Alive at the peak", (it) => it.label + (it.count > 1 ? ` × ${count(it.count)}` : "")),
      items.some((it) => it.node !== null) && nameColumn("Allocated in", (it) => framePath(whole.nodes[it.node]) || "–"),
      column("Size", bytes, size),
      column("Of peak", (it) => bytes(it) / space.peak.bytes, percent),
    ], items, "Size", 6);
    const heading = el("h3", space.name, el("span.faint", when));
    parent.append(el("div.space", el("div", heading, !data.isOfStack && memoryChart(space)), items.length > 0 && alive.element));
  }
}
