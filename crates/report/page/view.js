// The numbers of what is shown: the run, a phase of it, or a window of time. All are means per rank.

const LEAST_IMBALANCE_NS = 1e6;
const LEAST_IMBALANCE_SHARE = 0.01;

let view;
const ofWhole = (ns) => ratio(ns, view.wall);
const isKernel = (item) => !["region", "copy", "fence", "mpi", "gap"].includes(item.kind);
/** Each of these functions marks a figure if it is an estimate: one made from `time`, from `work`, or from the calls of some items. */
const ofTime = (item, text) => marked(item.device, text);
const ofWork = (item, text) => marked(item.own && item.kind !== "region", text);
const ofCalls = (items, text) => marked(items.some((item) => item.kind === "device"), text);
const matches = (item, query) => [item.name, item.short].some((name) => name.toLowerCase().includes(query));

function named(position) {
  const entry = data.names[position];
  const [name, short] = typeof entry === "string" ? [entry, entry] : entry;
  return { name, short };
}

/** The fraction of a slice that is done at this time. Its calls are taken to be equal and evenly spaced. */
function doneAt([from, to, calls, total], ns) {
  if (ns <= from || ns >= to) return Number(ns > from);
  const each = Math.min(to - from, total) / Math.max(1, calls);
  const stride = calls > 1 ? (to - from - each) / (calls - 1) : to - from;
  const whole = Math.floor((ns - from) / stride);
  return (whole + (each > 0 ? Math.min(1, (ns - from - whole * stride) / each) : 1)) / Math.max(1, calls);
}

/** The fractions of the calls and of the time of some slices that lie in a window. */
function inWindow(slices, window) {
  if (!window) return { calls: 1, time: 1 };
  const part = (field) => sum(slices, (it) => it[field] * (doneAt(it, window[1]) - doneAt(it, window[0])));
  return { calls: ratio(part(2), sum(slices, (it) => it[2])), time: ratio(part(3), sum(slices, (it) => it[3])) };
}

function frame([identity, calls, host, device, longest, bytes, spread, metrics, slices, deviceSlices, uncertainty], processes, window) {
  const [parent, kind, row, name, place, group] = identity;
  const [onHost, onDevice] = [inWindow(slices, window), inWindow(deviceSlices, window)];
  const [called, worked] = [kind === "device" ? onDevice : onHost, device && kind !== "region" ? onDevice : onHost];
  return {
    parent, kind, row, ...named(name), group, children: [],
    place: data.places[place],
    slices: device ? deviceSlices : slices,
    calls: Math.ceil(calls * called.calls - 1e-6) / processes,
    host: (host * onHost.time) / processes,
    own: (device * onDevice.time) / processes,
    bytes: (bytes * called.calls) / processes,
    longest: window ? null : longest,
    isUntimed: uncertainty === null,
    uncertainty: uncertainty * worked.time,
    metrics: window ? [] : metrics,
    ranks: spread && { min: spread[0] * worked.time, max: spread[1] * worked.time, slowest: spread[2], present: spread[3] },
  };
}

/** `time` is on the GPU where there is some, and `work` is what the spread over the ranks is of. */
function complete(item, wall) {
  item.device ||= null;
  item.time = item.device ?? item.host;
  item.work = item.kind === "region" ? item.host : item.own || item.host;
  if (item.ranks) {
    const excess = Math.max(0, item.ranks.max - item.work);
    const costs = excess >= Math.max(LEAST_IMBALANCE_NS, LEAST_IMBALANCE_SHARE * wall);
    Object.assign(item.ranks, { excess, imbalance: costs ? ratio(excess, item.work) : null });
  }
  return item;
}

/** Makes one item for each key. The location and the slowest rank are those of its heaviest member. */
function summed(items, keyOf, wall) {
  const groups = new Map();
  for (const item of items) groups.get(keyOf(item))?.push(item) ?? groups.set(keyOf(item), [item]);
  return [...groups.values()].map((members) => {
    if (members.length === 1) return members[0];
    const outer = members.filter((member) => !member.isInItself);
    const heaviest = members.reduce((best, member) => (member.time > best.time ? member : best));
    const most = (of) => members.reduce((best, member) => Math.max(best, of(member)), 0);
    const metric = (_, at) => (data.metrics[at].over_calls === "sum" ? sum(outer, (it) => it.metrics[at]) : most((it) => it.metrics[at]));
    const totals = ["host", "own", "device", "bytes", "uncertainty"].map((field) => [field, sum(outer, (member) => member[field] ?? 0)]);
    return complete({
      ...heaviest, ...Object.fromEntries(totals),
      calls: sum(members, (member) => member.calls),
      longest: members.some((member) => member.longest === null) ? null : most((member) => member.longest),
      metrics: heaviest.metrics.map(metric),
      ranks: heaviest.ranks && { ...heaviest.ranks, max: sum(outer, (member) => member.ranks.max) },
    }, wall);
  });
}

/** Marks the frames that are inside one of their own name, whose time must count once. */
function markRecursion(root) {
  const open = [];
  for (const pending = root.children.map((node) => [node, 1]); pending.length; ) {
    const [node, step] = pending.pop();
    if (step > 0) {
      node.isInItself = open[node.row] > 0;
      pending.push([node, -1]);
      for (const child of node.children) pending.push([child, 1]);
    }
    open[node.row] = (open[node.row] ?? 0) + step;
  }
}

function buildView({ id, steps, span, wall, processes, device, totals, parts, tables, ...raw }, window) {
  const nodes = raw.nodes.map((node, index) => Object.assign(frame(node, processes, window), { index }));
  const root = { kind: "run", name: data.title, short: data.title, children: [] };
  for (const node of nodes) {
    node.above = nodes[node.parent] ?? root;
    node.isEnclosed = node.above !== root && (node.above.isEnclosed || node.above.kind !== "region");
    // A .dat file does not say which kernels its regions hold.
    if (!(data.isFlat && node.kind === "region")) node.above.children.push(node);
  }
  const wholeWall = wall;
  if (window) wall = data.isRegion ? sum(root.children, (node) => node.host) : window[1] - window[0];
  for (const node of nodes.toReversed()) {
    node.device = node.own + (node.device ?? 0);
    node.above.device = (node.above.device ?? 0) + node.device;
    complete(node, wall);
  }
  complete(Object.assign(root, { host: wall }), wall);
  markRecursion(root);

  const called = nodes.filter((node) => node.calls > 0);
  const gaps = summed(raw.gaps.map(([row, name, place, calls, total, slices]) => {
    const share = inWindow(slices, window);
    const amounts = { calls: Math.ceil(calls * share.calls - 1e-6) / processes, host: (total * share.time) / processes };
    return complete({ kind: "gap", gapRow: row, ...named(name), place: data.places[place], ...amounts, longest: null, metrics: [] }, wall);
  }).filter((gap) => gap.calls > 0), (gap) => gap.gapRow, wall);
  const outermost = called.filter((node) => node.kind !== "region" && !node.isEnclosed);
  const costs = [...summed(outermost, (node) => node.row, wall), ...gaps];
  const allGpus = device && wall * Math.max(1, Math.round(ratio(device.busy_ns + device.idle_ns, processes * wholeWall)));
  const busy = device && Math.min(allGpus, ratio(device.busy_ns * root.device, sum(raw.nodes, (node) => node[3])));
  return {
    id: window ? "window" : id, span: window ?? span, steps: !window && steps, wall, nodes, root, gaps, costs, called,
    // Grouped metrics have no slices here, so a window has those of the whole.
    totals, parts, tables, cutFrom: window && id,
    rows: summed(called, (node) => node.row, wall),
    device: device && (window
      ? { busy, idle: allGpus - busy, dropped: device.dropped_records }
      : { busy: device.busy_ns / processes, idle: device.idle_ns / processes, dropped: device.dropped_records }),
  };
}
