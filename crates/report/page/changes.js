// The differential flame graph: the call trees of both sides as one, coloured by what changed.

const FRAME_HEIGHT = 25;
const LEAST_FRAME_PIXELS = 2;
const MOST_FRAME_ROWS = 24;
/** A frame that changes by this much has the full colour. */
const FULL_CHANGE = 0.5;

const changeColour = (change) =>
  `background: color-mix(in srgb, var(--${change > 0 ? "fence" : "for"}) ${Math.min(100, (100 * Math.abs(change)) / FULL_CHANGE)}%, var(--region))`;

function changeSection({ frames, onGpu, knowsNoise }) {
  for (const frame of frames) {
    const [old, now] = frame.times;
    frame.children = [];
    frame.above = frames[frame.parent];
    frame.above?.children.push(frame);
    frame.change = old > 0 ? now / old - 1 : Infinity;
  }
  // A frame is as wide as on its longer side, so that both what is new and what is gone can be seen.
  for (const frame of frames.toReversed()) {
    frame.children.sort((a, b) => b.width - a.width);
    frame.width = Math.max(...frame.times, sum(frame.children, (child) => child.width));
  }
  const graph = el("div.flame");
  const reset = el("button.control", { onclick: () => zoom(frames[0]) }, "Reset zoom");
  let focus = frames[0];

  function box(frame, row, left, width) {
    const label = `${frame.name} · ${frame.words}`;
    const facts = [...frame.facts, !frame.isSure && "Not shown to be a change"];
    const style = `top: ${row * FRAME_HEIGHT}px; left: ${100 * left}%; width: ${100 * width}%; ${changeColour(frame.isSure ? frame.change : 0)}`;
    const actions = { onclick: () => zoom(frame), onmousemove: (event) => showTip(event, frame.name, facts), onmouseleave: hideTip };
    return el("button", { ariaLabel: label, style, ...actions }, width * graph.clientWidth > 28 && label);
  }

  function zoom(frame) {
    const [boxes, hadFocus] = [[], graph.contains(document.activeElement)];
    let rows = 0;
    function descend(frame, row, left, width) {
      if (width * graph.clientWidth < LEAST_FRAME_PIXELS || row >= MOST_FRAME_ROWS) return;
      boxes.push(box(frame, row, left, width));
      rows = Math.max(rows, row + 1);
      for (const child of frame.children) {
        const share = width * ratio(child.width, frame.width);
        descend(child, row + 1, left, share);
        left += share;
      }
    }
    focus = frame;
    descend(focus, focus.above ? 1 : 0, 0, 1);
    graph.replaceChildren(...(focus.above ? [box(focus.above, 0, 0, 1)] : []), ...boxes);
    graph.style.height = `${rows * FRAME_HEIGHT}px`;
    if (hadFocus) boxes[0].focus({ preventScroll: true });
    reset.disabled = focus === frames[0];
    hideTip();
  }

  const key = [[changeColour(FULL_CHANGE), "50% slower, or new"], [changeColour(0), knowsNoise ? "no sure change" : "no change"],
    [changeColour(-FULL_CHANGE), "50% faster, or gone"]];
  const hint = `A frame is as wide as its longer time, old or new${onGpu ? ", on the GPU if it ran there" : ""}. \
“Here” marks a part of a table's row. Click to zoom in.`;
  section("flame", "Flame graph", hint, reset).append(graph, legend(key));
  onNewWidth(() => zoom(focus));
  zoom(focus);
}
