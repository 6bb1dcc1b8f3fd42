// Advice, and the findings of the sanitizer and the DualView checker.

/** Shows what is between backticks as code, or as `link` makes it. */
const prose = (text, link) => text.split("`").map((part, index) => (index % 2 ? link?.(part) || el("code", part) : part));

function card(title, badge, finding, details, remedy) {
  const list = el("ul", details.map((detail) => el("li", detail)));
  return el("div.card", el("header", el("h3", title), badge), el("p", prose(finding)), list, el("p.remedy", prose(remedy)));
}

/** `reveal` goes to a row of a view. */
function adviceSection(reveal) {
  if (!data.advice.length) return section("advice", "Advice", `None: no known pattern costs this run much ${data.traffic ? "traffic" : "time"}.`);
  section("advice", "Advice", data.traffic ? "The most wasted bytes first." : "Each with the most that a fix could save.").append(el("div.cards", data.advice.map((advice) => {
    // The cases name their rows in this order, and two rows can have one name.
    const pending = [...advice.links];
    const link = (name) => {
      const target = pending[0]?.name === name && pending.shift();
      return target && el("button.link", { onclick: () => reveal(advice.view, target) }, el("code", name));
    };
    const stake = advice.waste ?? (advice.at_stake_ns > 0 && `${gpuTime(advice.at_stake_ns)} · ${marked(true, percent(advice.share))} of the ${advice.share_of}`);
    const [finding, ...cases] = advice.evidence;
    return card(advice.title, stake && el("span.badge", stake), finding, cases.map((it) => prose(it, link)), advice.remedy);
  })));
}

function checkSection(check) {
  const { findings, advice_left_out: leftOut } = check.list;
  const cards = el("div.cards");
  const inProject = (file, { project }) => (project && file.startsWith(`${project}/`) ? file.slice(project.length + 1) : file);
  const where = (place) => [
    el("span.faint", `${place.role}: `),
    place.description,
    ...place.callers.map((at) => el("div.faint", `called at ${at.line ? `${inProject(at.file, place)}:${at.line}` : at.address ?? ""}`, at.function && `, in ${at.function}`)),
  ];
  const heading = (it) => [it.subject === "kernel" ? `${it.rule} in kernel ` : `${it.rule}: `, el("code", it.label, it.index)];
  const folded = (all) => el(
    "details",
    el("summary", `${count(all.length)} more, probably from the same cause`),
    el("ul", all.map((it) => el("li", heading(it), ` ${it.places[0]?.description ?? ""}`))),
  );
  const draw = (it) => card(
    heading(it),
    el(it.severity === "error" ? "span.badge.error" : "span.badge", `${it.severity} · ${count(it.count)}×`),
    it.message,
    [
      ...it.places.map(where),
      ...(it.consequences ? [folded(it.consequences)] : []),
      ...(it.origins ? [`made by: ${it.origins.join(", ")}`] : []),
      ...[it, ...(it.consequences ?? [])].flatMap((each) => each.suppressions ?? []).map((line) => [el("span.faint", "suppress with: "), el("code", line)]),
      ...(hasRanks || check.hasRanks ? [`ranks ${it.ranks.map(([a, b]) => (a === b ? a : `${a}–${b}`)).join(", ")}`] : []),
    ],
    `Fix: ${it.fix}`,
  );
  const pages = pager(12, (shown) => cards.replaceChildren(...shown.map(draw)));
  const parent = section(check.title.toLowerCase(), check.title, check.verdict);
  if (findings.length) parent.append(cards, pages.element);
  if (leftOut) parent.append(el("p.faint", `Smaller items of advice that were left out: ${count(leftOut)}`));
  pages.show(findings);
}
