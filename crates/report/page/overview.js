// The top of the page: which run, which part of it, and where the host's time went.

const launchCount = (rows) => ofCalls(rows, count(sum(rows, (row) => row.calls)));
const launches = (rows) => `${launchCount(rows)} launches of ${counted(rows.length, "kernel")}`;

const notOfWindow = () => el("span.warning-text", `For the whole ${view.cutFrom} only, not for this window.`);

function hostSplit(parts, wall) {
  const shown = parts.filter((part) => part[2] > 0.0005 * wall);
  return [
    el("div.split", shown.map(([kind, , ns]) => el("i", { style: `flex: ${ns}; ${colour(kind)}` }))),
    legend(shown.map(([kind, what, ns]) => [colour(kind), `${what} ${percent(ratio(ns, wall))}`])),
  ];
}

function viewButtons(go) {
  const button = ({ id, wall }, onclick) =>
    el("button.control", { ariaPressed: String(id === view.id), onclick }, `${capital(id)} · ${time(wall)}`);
  const [whole, ...parts] = data.views;
  const inOrder = parts.toSorted((a, b) => a.span[0] - b.span[0] || a.span[1] - b.span[1]);
  const phases = [...inOrder, whole].map((it) => button(it, () => go({ view: it.id }, true)));
  const window = view.id === "window" && view.span !== whole.span && el("span", `Window: ${view.span.map(time).join(" to ")}`);
  return el("div.views", phases, window, !data.loop && el("span.faint", `No loop: ${data.whyNoLoop}.`));
}

function overview(go) {
  const { run } = data;
  const tile = (title, value, note) => el("div.tile", el("span.faint", title), el("b", value), el("span.faint", note));
  const started = run.start_unix_ns > 0 && new Date(run.start_unix_ns / 1e6).toLocaleString();
  const facts = [run.host, started, `Timing method: ${data.timing}`, data.useOfCores, hasRanks && "times and counts are means per rank"];
  const main = document.querySelector("main");
  main.append(el("h1", data.title), ...[...data.placement, ...data.warnings].map((warning) => el("p.warning", warning)));
  if (data.traffic) main.append(el("p", data.traffic), ...data.notices.map((notice) => el("p.notice", notice)));
  if (!data.hasTimes) return;
  const marks = "~ marks an estimate, and ± is how far it may be off, with 95% confidence.";
  main.querySelector("h1").after(el("p.faint", facts.filter(Boolean).join(" · ")), data.isSampled ? el("p.faint", marks) : "");
  main.append(...data.notices.map((notice) => el("p.notice", notice)), data.hasHistory ? viewButtons(go) : "");

  const { device, wall } = view;
  const kernels = view.rows.filter(isKernel);
  const hostTime = (test) => sum(view.costs.filter(test), (cost) => cost.host);
  const parts = [
    ["for", data.hasDeviceTimes ? "launches and host kernels" : "kernels", hostTime(isKernel)],
    ...[["copy", "copies"], ["fence", "fences"], ["mpi", "MPI"], ["gap", "gaps"]].map(([kind, what]) =>
      [kind, what, hostTime((cost) => cost.kind === kind)]),
  ];
  const rest = data.isHeldBack ? "held-back kernels and all else" : view.gaps.length || data.isImported ? "other" : "outside Kokkos";
  const passed = data.isHeldBack ? " that passed" : "";
  parts[0][1] += passed;
  parts.push(["run", rest, wall - sum(parts, (part) => part[2])]);
  const slowest = hasRanks && view.id === "run" && `slowest: rank ${data.wallSpread[2]}, ${time(data.wallSpread[1])}`;
  const spaces = data.spaces.toSorted((a, b) => b.peak.bytes - a.peak.bytes).slice(0, 2);
  main.append(el("div.tiles",
    tile(`${capital(view.id)} time`, time(wall), slowest || (view.id === "run" ? "since Kokkos started" : view.span.map(time).join(" to "))),
    view.steps && tile("Time per step", time(wall / view.steps[0]), counted(view.steps[0], "step")),
    device
      ? [tile("GPU busy", gpuTime(device.busy), counted(device.dropped, "dropped record")),
         tile("GPU idle", gpuTime(device.idle), `${marked(true, percent(ratio(device.idle, device.idle + device.busy)))} of its time`)]
      : !data.hasKernels ? tile("In kernels", "unknown", "not in this file")
      : tile(`In kernels${passed}`, percent(Math.min(1, ofWhole(parts[0][2]))), time(parts[0][2])),
    data.hasKernels && tile(`Kernel launches${passed}`, launchCount(kernels), `of ${counted(kernels.length, data.isOfStack ? "listed kernel" : "kernel")}`),
    spaces.map((space) => tile(`${space.name} memory`, size(space.peak.bytes), "at the peak")),
    data.processPeak.bytes > 0 && tile("Resident memory", size(data.processPeak.bytes), "peak of a process"),
  ));
  if (view.steps) main.append(el("p.faint", prose(view.steps[1])));
  if (!data.hasKernels) return;
  const [split, key] = hostSplit(parts, wall);
  key.prepend(el("span", "Host time:"));
  main.append(split, key, ...view.totals.map((line) => el("p.totals", line, view.cutFrom && [" · ", notOfWindow()])));
}
