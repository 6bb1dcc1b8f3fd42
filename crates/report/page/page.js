// Puts the sections together. What is shown follows the address, so a view has a link and Back works.

const builtViews = data.views.map(() => null);
const viewAt = (at) => (builtViews[at] ??= buildView(data.views[at]));
/** The page starts with the loop if there is one. */
const LEADING = data.views.length > 1 ? 1 : 0;
const currentLink = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

let shownKey = null;
let shown = {};

/** Changes some parts of the link, or all. */
function go(change, replacesAll = false) {
  const parts = Object.entries({ ...(replacesAll ? {} : currentLink()), ...change }).filter((part) => part[1] !== undefined);
  const hash = String(new URLSearchParams(parts));
  if (hash !== location.hash.slice(1)) history.pushState(null, "", `${location.href.split("#")[0]}#${hash}`);
  follow();
}

function viewOf(link) {
  const [start, end] = data.views[0].span;
  const window = [Math.max(start, link.from * 1e9), Math.min(end, link.to * 1e9)];
  if (data.hasHistory && window[0] < window[1]) return buildView(data.views[0], window);
  const at = data.views.findIndex((it) => it.id === link.view);
  return viewAt(at < 0 ? LEADING : at);
}

function reveal(id, { row, gapRow }) {
  if (view.id !== id) go({ view: id }, true);
  const isMeant = (item) => (gapRow === undefined ? item.row === row : item.gapRow === gapRow);
  shown.revealers.some((goTo) => goTo(isMeant));
}

function draw() {
  const main = document.querySelector("main");
  // A fixed height holds the scroll position while the page is empty.
  main.style.minHeight = `${scrollY + innerHeight}px`;
  main.replaceChildren();
  document.querySelector("nav .links").replaceChildren();
  const [whole, mpi, revealers] = [viewAt(0), view.rows.filter((row) => row.kind === "mpi"), []];
  overview(go);
  const plots = data.hasHistory && plotSection(whole, go);
  const inCosts = data.hasHistory && view.costs.length > 0 && costSection();
  view.parts.forEach(metricSection);
  if (data.traffic || (data.hasTimes && data.hasKernels && !data.isHeldBack)) adviceSection(reveal);
  data.checks.forEach(checkSection);
  const flame = data.hasTimes && view.called.length > 0 && flameSection(go);
  if (data.hasTimes && view.rows.some((row) => isKernel(row) || row.kind === "region")) revealers.push(kernelSection());
  view.tables.forEach(metricSection);
  if (mpi.length) revealers.push(mpiSection(mpi));
  if (data.ranks.length > 1) rankSection();
  if (data.hasTimes && hasRanks && view.called.length) imbalanceSection();
  if (data.spaces.length) memorySection(whole);
  revealers.push(...groupSection("copies", "Copies", "By direction: source → destination.", "copy"));
  revealers.push(...groupSection("fences", "Fences", "By reason, with those inside kernels and copies.", "fence"));
  if (inCosts) revealers.push(inCosts);
  if (data.sections.length) profileSectionsSection(whole);
  if (Object.keys(data.metadata).length) metadataSection();
  main.append(el("footer", `Written by Kokkoscope ${data.version}`));
  return { plots, flame, revealers };
}

function follow() {
  const link = currentLink();
  const key = String([link.view, link.from, link.to]);
  if (key !== shownKey) {
    const hadFocus = document.activeElement.matches(".views button");
    const fields = () => [...document.querySelectorAll(".span .control")];
    const focusedField = fields().indexOf(document.activeElement);
    [shownKey, view] = [key, viewOf(link)];
    shown = draw();
    if (hadFocus) document.querySelector('.views [aria-pressed="true"]')?.focus();
    fields()[focusedField]?.focus({ preventScroll: true });
  }
  hideTip();
  if (shown.plots) shown.plots();
  if (shown.flame) shown.flame(link);
}

document.title = `${data.title} · Kokkoscope`;
addEventListener("popstate", follow);
onNewWidth(follow);
follow();
