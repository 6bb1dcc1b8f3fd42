// The sections that are tables. A section that advice can link to returns a function that goes to a row.

const lacksGpuTime = (row) => row.isUntimed && row.device === null;
const workTime = (ns, row) => ofWork(row, time(ns));
const timeColumns = () => [
  ...(data.hasDeviceTimes
    ? [column("GPU time", (row) => row.device, (ns, row) => (lacksGpuTime(row) ? "not timed" : gpuTime(ns))),
       data.isSampled && column("±", (row) => ratio(row.uncertainty, row.device), (it, row) => (row.device ? percent(it) : "–")),
       column("Host time", (row) => row.host, time)]
    : [column("Time", (row) => row.time, time)]),
  shareColumn(`Of ${view.id}`, (row) => ofWhole(row.time)),
];
const callColumns = [
  column("Calls", (row) => row.calls, (calls, row) => ofCalls([row], count(calls))),
  column("Per call", (row) => ratio(row.time, row.calls), (ns, row) => (lacksGpuTime(row) ? "–" : ofTime(row, time(ns)))),
];
const imbalanceColumn = column("Imbalance", (row) => row.ranks.imbalance, (it, row) => (it === null ? "–" : ofWork(row, percent(it))));
const metricColumns = (rows) => data.metrics.map((it, at) => rows.some((row) => row.metrics[at] > 0) &&
  column(capital(it.title), (row) => row.metrics[at], (value) => metricText(it, value)));
const frameTable = (columns, rows, page) => table([nameColumn("Name"), ...columns], rows, `Of ${view.id}`, page);

function costSection() {
  const list = frameTable([kindColumn, timeColumns(), callColumns], view.costs, 8);
  const hint = "A gap is host time between two Kokkos or MPI calls. Click a name for its source.";
  section("costs", "Top costs", hint).append(list.element);
  return list.reveal;
}

/** Metrics that the profile wants shown together. */
function metricSection({ title, summary, columns, lines }) {
  const items = lines.map(([name, place, cells]) => ({ ...named(name), place: data.places[place], cells }));
  const cells = columns.map((it, at) => column(capital(it), (item) => item.cells[at][0], (_, item) => item.cells[at][1]));
  const list = table([nameColumn("Name"), cells], items, cells[0].title, 8);
  section(title.toLowerCase().replace(/\W+/g, "-"), title, summary).append(view.cutFrom ? el("p", notOfWindow()) : "", list.element);
}

function kernelSection() {
  const rows = view.rows.filter((row) => isKernel(row) || row.kind === "region");
  const list = frameTable([
    kindColumn,
    timeColumns(),
    callColumns,
    !data.isImported && rows.some((row) => row.longest !== null) &&
      column("Longest", (row) => ((row.kind === "region" && row.device) || lacksGpuTime(row) ? null : row.longest),
        (ns, row) => (ns === null ? "–" : workTime(ns, row))),
    metricColumns(rows),
    hasRanks && imbalanceColumn,
  ], rows, 15);
  const total = el("p.faint.total");
  const leftOut = view.cutFrom ? el("p.faint", `The longest call and the columns of metrics are known only for the ${view.cutFrom} and its phases.`) : "";
  const kinds = chooser("Rows", data.hasKernels ? ["Kernels", "Regions"] : ["Regions"], update);
  const search = searchBox("Search by name", update);
  function update() {
    const [query, wantsRegions] = [search.value.trim().toLowerCase(), kinds.value === "Regions"];
    const keep = (row) => (row.kind === "region") === wantsRegions && matches(row, query);
    const kept = rows.filter(keep);
    const ns = sum(kept, (row) => row.time);
    const [summedTime, share] = [time(ns), percent(ofWhole(ns))].map((text) => marked(kept.some((row) => row.device), text));
    // Regions overlap, so they have no sum.
    total.textContent = wantsRegions ? "" : `${launches(kept)}: ${summedTime}, ${share} of the ${view.id}`;
    list.filter(keep);
  }
  section("kernels", data.hasKernels ? "Kernels" : "Regions", "Click a heading to sort, and a name to see all of it.", kinds, search).append(list.element, total, leftOut);
  update();
  return (isMeant) => {
    if (!rows.some(isMeant)) return false;
    [search.value, kinds.value] = ["", rows.find(isMeant).kind === "region" ? "Regions" : "Kernels"];
    update();
    return list.reveal(isMeant);
  };
}

function mpiSection(rows) {
  const list = frameTable([timeColumns().slice(-2), callColumns, metricColumns(rows)], rows);
  section("mpi", "MPI", "By the line that calls. The time includes waiting for other ranks.").append(list.element);
  return list.reveal;
}

function rankSection() {
  const parts = [["for", "Kernels", "kernels"], ["copy", "Copies", "copies"], ["fence", "Fences", "fences"], ["mpi", "MPI", "mpi"], ["gap", "Outside", "outside"]];
  const split = (_, rank) => hostSplit(parts.map(([kind, what, key]) => [kind, what, rank[key]]), rank.wall)[0];
  section("ranks", "Ranks", `The host time of each in the ${data.loop ? "loop" : data.views[0].id}.`).append(table([
    column("Rank", (it) => it.rank, String, ".left"),
    column("Time", (it) => it.wall, time),
    parts.map(([, title, key]) => column(title, (it) => it[key], time)),
    column("Split", (it) => ratio(it.mpi, it.wall), split),
  ], data.ranks, "Rank", 8).element);
}

function imbalanceSection() {
  const nodes = view.called.filter((node) => node.ranks?.imbalance && !["fence", "mpi"].includes(node.kind));
  if (!nodes.length) return section("imbalance", "Imbalance", `None: no frame's slowest rank loses 1% of the ${view.id}.`);
  const longest = nodes.reduce((most, node) => Math.max(most, node.ranks.max), 0);
  const at = (ns) => `${100 * ratio(ns, longest)}%`;
  const range = (_, { ranks, work }) => el("span.bar.range",
    el("i", { style: `left: ${at(ranks.min)}; width: ${at(ranks.max - ranks.min)}` }),
    el("i", { style: `left: ${at(work)}` }));
  section("imbalance", "Imbalance", `Work whose slowest rank is 1% of the ${view.id} or more above the mean.`).append(table([
    column("Frame", (node) => node.short, (short, node) => [short, node.parent !== null && el("span.faint", ` in ${node.above.short}`)], ".name"),
    column("Min", (node) => node.ranks.min, workTime),
    column("Mean", (node) => node.work, workTime),
    column("Max", (node) => node.ranks.max, workTime),
    column("Range", (node) => node.ranks.max - node.ranks.min, range),
    column("Max − mean", (node) => node.ranks.excess, workTime),
    imbalanceColumn,
    column("Slowest rank", (node) => node.ranks.slowest, String),
    column("Ranks", (node) => node.ranks.present, count),
  ], nodes, "Max − mean").element);
}

function groupSection(id, title, hint, kind) {
  const areCopies = kind === "copy";
  const hasSizes = areCopies && !data.isOfStack;
  const nodes = view.called.filter((node) => node.kind === kind && node.group !== null);
  if (!nodes.length) return [];
  const members = summed(nodes, (node) => `${node.group} ${node.name}`, view.wall);
  const groups = summed(members, (member) => member.group, view.wall).sort((a, b) => b.time - a.time);
  const columns = [
    timeColumns().slice(areCopies ? 0 : -2),
    callColumns[0],
    hasSizes && [
      column("Size", (it) => it.bytes, size),
      column("Rate", (it) => ratio(it.bytes, it.time / 1e9), (rate, it) => (lacksGpuTime(it) ? "–" : ofTime(it, `${size(rate)}/s`))),
    ],
  ];
  const parent = section(id, title, hint);
  return groups.slice(0, 100).map((group, index) => {
    const facts = [ofTime(group, time(group.time)), counted(group.calls, "call"), hasSizes && size(group.bytes)];
    const summary = el("summary", el("b", named(group.group).name), el("span.faint", facts.filter(Boolean).join(" · ")));
    const list = frameTable(columns, members.filter((member) => member.group === group.group), 5);
    parent.append(el("details", { open: index < 2 }, summary, list.element));
    return list.reveal;
  });
}

function profileSectionsSection(whole) {
  const ns = (it) => it.host.total_ns / data.processes;
  section("sections", "Sections", `Started and stopped by the program, over the whole ${whole.id}.`).append(table([
    nameColumn("Name"),
    column("Time", ns, time),
    shareColumn(`Of ${whole.id}`, (it) => ratio(ns(it), whole.wall)),
    column("Calls", (it) => it.host.calls / data.processes, count),
  ], data.sections.map((it) => ({ ...it, short: it.name })), "Time").element);
}

function metadataSection() {
  const list = table([nameColumn("Key", (it) => it[0]), nameColumn("Value", (it) => it[1])], Object.entries(data.metadata), "Key", 5);
  section("metadata", "Metadata", "As Kokkos and the program declared it.").append(list.element);
}
