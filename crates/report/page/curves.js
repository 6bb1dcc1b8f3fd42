// Speed-up and efficiency over the number of ranks or threads.

const CURVE_STROKES = ["ink", "for", "reduce", "scan", "copy"];

function curvePlot({ sizes, series }, label, key, ideal, show) {
  const [width, height, left, right, top, bottom] = [560, 280, 52, 530, 12, 250];
  const span = Math.log(sizes.at(-1).workers / sizes[0].workers);
  const x = (at) => left + (right - left) * (span ? Math.log(sizes[at].workers / sizes[0].workers) / span : at / (sizes.length - 1));
  const most = 1.05 * Math.max(...ideal, ...series.flatMap((it) => it[key]));
  const y = (value) => bottom - (bottom - top) * ratio(value, most);
  const known = (values) => [...values.entries()].filter(([, value]) => value !== null);
  const line = (values, style) =>
    svg("polyline", { points: known(values).map(([at, value]) => `${x(at)},${y(value)}`).join(" "), style: `fill: none; ${style}` });
  function dot(curve, stroke, [at, value]) {
    const mark = curve.isEstimate ? "~" : "";
    const element = svg("circle", { cx: x(at), cy: y(value), r: 4, style: `fill: var(--${stroke})` });
    element.onmousemove = (event) => showTip(event, curve.name, [sizes[at].name, `${label}: ${mark}${show(value)}`, mark + time(curve.ns[at])]);
    element.onmouseleave = hideTip;
    return element;
  }
  const plot = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
    ...ticks(most, 10, 6).flatMap((value) => [
      svg("path", { class: "grid", d: `M${left} ${y(value)}H${right}` }),
      svg("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, show(value)),
    ]),
    ...sizes.map(({ workers }, at) => svg("text", { x: x(at), y: bottom + 17, "text-anchor": "middle" }, count(workers))),
    line(ideal, "stroke: var(--faint); stroke-dasharray: 4 4"),
    ...series.map((curve, at) => [
      line(curve[key], `stroke: var(--${CURVE_STROKES[at]}); stroke-width: 2`),
      ...known(curve[key]).map((point) => dot(curve, CURVE_STROKES[at], point)),
    ]).reverse().flat(),
  );
  return el("div", el("h3", label), plot);
}

function curveSection(curves) {
  const growth = curves.sizes.map(({ workers }) => workers / curves.sizes[0].workers);
  section("curves", "Scaling", "Over ranks × threads. The dashed line is perfect scaling.").append(
    el("div.space",
      curvePlot(curves, "Speed-up", "speed_up", growth, (value) => value.toFixed(1)),
      curvePlot(curves, "Efficiency", "efficiency", growth.map(() => 1), (value) => `${Math.round(100 * value)}%`)),
    legend(curves.series.map((curve, at) => [colour(CURVE_STROKES[at]), curve.name])),
    curves.leftOut ? el("p.faint", curves.leftOut) : "",
  );
}
