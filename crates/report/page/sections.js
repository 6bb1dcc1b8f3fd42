// The page, from top to bottom.

const kernels = rows.filter((row) => row.kind !== "region");

function overview() {
  const { run, host, device } = data;
  const tile = (title, value, note) => el("div.tile", el("span.faint", title), el("b", value), el("span.faint", note));
  const started = run.start_unix_ns > 0 && new Date(run.start_unix_ns / 1e6).toLocaleString();
  const facts = [run.host, started, `Timing method: ${data.timing}`, hasRanks && "times and counts are means per rank"];
  document.title = `${data.title} · Kokkoscope`;
  const main = document.querySelector("main");
  main.append(el("h1", data.title), ...data.warnings.map((warning) => el("p.warning", warning)));
  if (!data.hasTimes) return;
  main.querySelector("h1").after(el("p.faint", facts.filter(Boolean).join(" · ")));

  const calls = kernels.reduce((sum, row) => sum + row.calls, 0);
  const slowest = hasRanks && `slowest: rank ${data.wallSpread[2]}, ${time(data.wallSpread[1])}`;
  const spaces = data.spaces.toSorted((a, b) => b.peak.bytes - a.peak.bytes).slice(0, 2);
  const idle = device && percent(ratio(device.idle_ns, device.idle_ns + device.busy_ns));
  main.append(el("div.tiles",
    tile("Run time", time(host.wall), slowest || "since Kokkos started"),
    device
      ? [tile("GPU busy", time(perRank(device.busy_ns)), counted(device.dropped_records, "dropped record")),
         tile("GPU idle", time(perRank(device.idle_ns)), `${idle} of its time`)]
      : tile("In kernels", percent(Math.min(1, ofRun(host.kernels))), time(host.kernels)),
    tile("Kernel launches", count(calls), `of ${counted(kernels.length, "kernel")}`),
    spaces.map((space) => tile(`${space.name} memory`, size(space.peak.bytes), "at the peak")),
    data.processPeak.bytes > 0 && tile("Resident memory", size(data.processPeak.bytes), "peak of a process"),
  ));
  const parts = [
    ["for", data.hasDeviceTimes ? "launches and host kernels" : "kernels", host.kernels],
    ["copy", "copies", host.copies],
    ["fence", "fences", host.fences],
    ["outside", "outside Kokkos", host.outside],
  ].filter((part) => part[2] > 0);
  const key = legend(parts.map(([kind, what, ns]) => [colour(kind), `${what} ${percent(ofRun(ns))}`]));
  key.prepend(el("span", "Host time:"));
  main.append(el("div.split", parts.map(([kind, , ns]) => el("i", { style: `flex: ${ns}; ${colour(kind)}` }))), key);
}

function card(title, badge, finding, details, remedy) {
  const list = el("ul", details.map((detail) => el("li", detail)));
  return el("div.card", el("header", el("h3", title), badge), el("p", prose(finding)), list, el("p.remedy", prose(remedy)));
}

function adviceSection() {
  if (!data.advice.length) return section("advice", "Advice", "None: no known pattern costs this run much time.");
  section("advice", "Advice", "The most time at stake first.").append(el("div.cards", data.advice.map((advice) => {
    const ns = advice.at_stake_ns;
    const stake = ns ? `${time(ns)} · ${percent(ofRun(ns))}` : "not measured";
    const badge = el("span.badge", { title: "Time at stake" }, stake);
    return card(advice.title, badge, advice.evidence[0], advice.evidence.slice(1).map(prose), advice.remedy);
  })));
}

function dualViewSection() {
  const { findings, advice_left_out: leftOut } = data.dualview;
  const cards = el("div.cards");
  const where = (place) => [
    el("span.faint", `${place.role}: `),
    place.description,
    ...place.callers.filter((at) => at.line).map((at) => el("div.faint", `called at ${at.file}:${at.line}`)),
  ];
  const folded = (all) => el(
    "details",
    el("summary", `${count(all.length)} more, probably from the same cause`),
    el("ul", all.map((it) => el("li", `${it.rule}: `, el("code", it.label), ` ${it.places[0]?.description ?? ""}`))),
  );
  const draw = (it) => card(
    [`${it.rule}: `, el("code", it.label)],
    el(it.severity === "error" ? "span.badge.error" : "span.badge", `${it.severity} · ${count(it.count)}×`),
    it.message,
    [
      ...it.places.map(where),
      ...(it.consequences ? [folded(it.consequences)] : []),
      ...(hasRanks ? [`ranks ${it.ranks.map(([a, b]) => (a === b ? a : `${a}–${b}`)).join(", ")}`] : []),
    ],
    `Fix: ${it.fix}`,
  );
  const pages = pager(12, (shown) => cards.replaceChildren(...shown.map(draw)));
  const parent = section("dualview", "DualView", data.dualviewVerdict);
  if (findings.length) parent.append(cards, pages.element);
  if (leftOut) parent.append(el("p.faint", `Smaller items of advice that were left out: ${count(leftOut)}`));
  pages.show(findings);
}

function kernelSection() {
  const byTime = data.hasDeviceTimes ? "Of run" : "Time";
  const list = table([
    nameColumn("Name"),
    kindColumn,
    data.hasDeviceTimes
      ? [column("GPU time", (row) => row.device, time), column("Host time", (row) => row.host, time)]
      : column("Time", (row) => row.time, time),
    shareColumn("Of run", (row) => ofRun(row.time)),
    column("Calls", (row) => row.calls, count),
    column("Per call", (row) => ratio(row.time, row.calls), time),
    !data.isFlat && column("Longest", (row) => row.longest, time),
    data.metrics.map((it, at) => rows.some((row) => row.metrics[at] > 0) &&
      column(it.title.replace(/^./, (first) => first.toUpperCase()), (row) => row.metrics[at], (value) => metricText(it, value))),
    hasRanks && column("Imbalance", (row) => row.ranks.imbalance, percent),
  ], rows, byTime, 15);
  const state = { query: "", wantsRegions: false };
  function update(change) {
    const { query, wantsRegions } = Object.assign(state, change);
    list.filter((row) => (row.kind === "region") === wantsRegions && row.name.toLowerCase().includes(query));
  }
  section("kernels", "Kernels", "Click a heading to sort, and a name to see all of it.",
    chooser("Rows", ["Kernels", "Regions"], (choice) => update({ wantsRegions: choice === "Regions" })),
    searchBox("Search by name", (query) => update({ query })),
  ).append(list.element);
  update({});
}

function imbalanceSection() {
  const longest = nodes.reduce((most, node) => Math.max(most, node.ranks.max), 0);
  const at = (ns) => `${100 * ratio(ns, longest)}%`;
  const range = (_, { ranks, time: mean }) => el("span.bar.range",
    el("i", { style: `left: ${at(ranks.min)}; width: ${at(ranks.max - ranks.min)}` }),
    el("i", { style: `left: ${at(mean)}` }));
  const path = (node) => (node.parent === null ? "" : `${framePath(node.parent)} > `) + node.name;
  section("imbalance", "Imbalance", "Each frame's total on the fastest, the mean and the slowest rank.").append(table([
    column("Frame", path, (_, node) => [node.short, node.parent !== null && el("span.faint", ` in ${nodes[node.parent].short}`)], ".name"),
    column("Min", (node) => node.ranks.min, time),
    column("Mean", (node) => node.time, time),
    column("Max", (node) => node.ranks.max, time),
    column("Range", (node) => node.ranks.max - node.ranks.min, range),
    column("Max − mean", (node) => Math.max(0, node.ranks.max - node.time), time),
    column("Imbalance", (node) => node.ranks.imbalance, percent),
    column("Slowest rank", (node) => node.ranks.slowest, String),
    column("Ranks", (node) => node.ranks.present, count),
  ], nodes, "Max − mean").element);
}

function groupSection(id, title, hint, groups) {
  const areCopies = id === "copies";
  const columns = [
    nameColumn("Name"),
    column("Time", (it) => it.time, time),
    areCopies && data.hasDeviceTimes && column("Host time", (it) => it.host, time),
    shareColumn("Of run", (it) => ofRun(it.time)),
    column("Calls", (it) => it.calls, count),
    areCopies && [
      column("Size", (it) => it.bytes, size),
      column("Rate", (it) => ratio(it.bytes, it.time / 1e9), (rate) => `${size(rate)}/s`),
    ],
  ];
  section(id, title, hint).append(...groups.slice(0, 100).map((group, index) => {
    const sum = [time(group.time), counted(group.calls, "call"), areCopies && size(group.bytes)];
    const members = group.members.map(([name, amount]) => ({ name, ...amount }));
    const summary = el("summary", el("b", group.title), el("span.faint", sum.filter(Boolean).join(" · ")));
    return el("details", { open: index < 2 }, summary, table(columns, members, "Time", 5).element);
  }));
}

function profileSectionsSection() {
  section("sections", "Sections", "Started and stopped by the program.").append(table([
    nameColumn("Name"),
    column("Time", (it) => perRank(it.host.total_ns), time),
    shareColumn("Of run", (it) => ofRun(perRank(it.host.total_ns))),
    column("Calls", (it) => perRank(it.host.calls), count),
  ], data.sections, "Time").element);
}

function metadataSection() {
  const list = table([nameColumn("Key", (it) => it[0]), nameColumn("Value", (it) => it[1])], Object.entries(data.metadata), "Key", 5);
  section("metadata", "Metadata", "As Kokkos and the program declared it.").append(list.element);
}

overview();
if (data.hasTimes) adviceSection();
if (data.dualview) dualViewSection();
if (nodes.length) flameSection();
if (rows.length) kernelSection();
if (hasRanks && nodes.length) imbalanceSection();
if (data.spaces.length) memorySection();
if (data.copies.length) groupSection("copies", "Copies", "By direction: source → destination.", data.copies);
if (data.fences.length) groupSection("fences", "Fences", "By reason, with those inside kernels and copies.", data.fences);
if (data.sections.length) profileSectionsSection();
if (Object.keys(data.metadata).length) metadataSection();
document.querySelector("main").append(el("footer", `Written by Kokkoscope ${data.version}`));
