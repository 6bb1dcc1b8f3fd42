// A quantity over the time of the run.

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
  element.append(...children);
  return element;
}

/** Makes the ticks of an axis from zero to `most`, in at most `count` steps of 1, 2 or 5 times a power of ten of the unit. */
function ticks(most, unitStep, count) {
  const unit = unitStep ** Math.floor(Math.log(most) / Math.log(unitStep));
  const power = 10 ** Math.floor(Math.log10(most / unit / count));
  const step = unit * power * [1, 2, 5, 10].find((factor) => most / (unit * power * factor) <= count);
  return Array.from({ length: Math.floor(most / step) + 1 }, (_, index) => index * step);
}

const levelAt = (steps, ns) => steps.findLast((step) => step[0] <= ns)?.[1] ?? 0;

/** Each series is a fill and steps of [time, value from then on]. Later ones are drawn in front. */
function chart({ label, series, most, unitStep, show, width, height, tip }) {
  const [start, end] = data.views[0].span;
  const [left, right, top, bottom] = [66, width - 24, 12, height - 24];
  const x = (ns) => left + (right - left) * Math.min(1, Math.max(0, ratio(ns - start, end - start)));
  const y = (value) => bottom - (bottom - top) * ratio(value, most);
  const outline = (steps) => steps.map(([ns, value]) => `H${x(ns).toFixed(1)}V${y(value).toFixed(1)}`).join("");
  const element = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
    ...ticks(most, unitStep, height / 40).flatMap((value) => [
      svg("path", { class: "grid", d: `M${left} ${y(value)}H${right}` }),
      svg("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, show(value)),
    ]),
    ...ticks(end, 1000, Math.max(2, width / 110)).filter((ns) => ns >= start).map((ns) =>
      svg("text", { x: x(ns), y: bottom + 17, "text-anchor": "middle" }, ns ? time(ns) : "0")),
    ...series.map(([fill, steps]) =>
      svg("path", { style: `fill: var(--${fill})`, d: `M${left} ${bottom}${outline(steps)}H${right}V${bottom}` })),
  );
  function timeAt({ clientX }) {
    const box = element.getBoundingClientRect();
    const fraction = (((clientX - box.left) * width) / box.width - left) / (right - left);
    return start + (end - start) * Math.min(1, Math.max(0, fraction));
  }
  element.onmouseleave = hideTip;
  element.onmousemove = (event) => {
    const [title, ...lines] = tip(timeAt(event));
    showTip(event, title, [...lines, `after ${time(timeAt(event))}`]);
  };
  return { element, timeAt, x, top, bottom };
}
