// The data, numbers as people read them, and elements. Text only ever enters the page as text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const hasRanks = data.processes > 1;
const ratio = (part, whole) => (whole > 0 ? part / whole : 0);
const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);

function scaled(value, step, units) {
  let unit = 0;
  for (; value >= 999.5 && unit + 1 < units.length; unit++) value /= step;
  return `${value.toFixed(unit === 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2)} ${units[unit]}`;
}
const time = (ns) => (ns === null ? "–" : scaled(ns, 1000, ["ns", "µs", "ms", "s"]));
const size = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);
const count = (number) => number.toLocaleString("en-US", { maximumFractionDigits: number < 10 ? 1 : 0 });
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (fraction) => `${(100 * fraction).toFixed(1)}%`;
const metricText = (metric, value) => (({ bytes: size, nanoseconds: time })[metric.unit] ?? count)(value);
/** Sampled timing makes an estimate of each figure that comes from the GPU's records. */
const marked = (isOfGpu, text) => (data.isSampled && isOfGpu ? `~${text}` : text);
const gpuTime = (ns) => marked(ns !== null, time(ns));
const capital = (text) => text.replace(/^./, (first) => first.toUpperCase());

/** `el("td.name", {title}, ...children)`. The properties are optional, and false or null children are dropped. */
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

const colour = (kind) => `background: var(--${kind})`;
const kindChip = (kind) => el("span.kind", { style: colour(kind) }, kind);
const legend = (entries) =>
  el("div.legend", entries.map(([style, text]) => el("span", el("i", { style }), text)));

function bar(fraction) {
  return el("span.bar", el("i", { style: `width: ${100 * Math.min(1, fraction)}%` }));
}

function searchBox(label, onChange) {
  const box = el("input.control", { type: "search", placeholder: label, ariaLabel: label });
  box.oninput = () => onChange(box.value.trim().toLowerCase());
  return box;
}

function chooser(label, choices, onChange) {
  const select = el("select.control", { ariaLabel: label }, choices.map((choice) => el("option", choice)));
  select.onchange = () => onChange(select.value);
  return select;
}

/** Unlike the resize event, this also serves a notebook's frame, which can start without a width. */
function onNewWidth(redraw) {
  let width = document.body.clientWidth;
  new ResizeObserver(() => width !== (width = document.body.clientWidth) && requestAnimationFrame(redraw)).observe(document.body);
}

const tip = document.getElementById("tip");

function showTip(event, title, lines) {
  tip.replaceChildren(el("b", title), ...lines.filter(Boolean).map((line) => el("div", line)));
  tip.hidden = false;
  tip.style.left = "0";
  const [x, y] = [event.clientX + 14, event.clientY + 16];
  tip.style.left = `${Math.max(4, Math.min(x, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${y + tip.offsetHeight > innerHeight ? y - tip.offsetHeight - 24 : y}px`;
}

function hideTip() {
  tip.hidden = true;
}

// The bar grows as its links wrap, and must not cover what the page scrolls to.
const nav = document.querySelector("nav");
new ResizeObserver(() => (document.documentElement.style.scrollPaddingTop = `${nav.offsetHeight + 14}px`)).observe(nav);

/** Adds a section to the page and to the navigation bar. */
function section(id, title, hint, ...controls) {
  const heading = el("h2", { tabIndex: -1 }, title);
  const element = el("section", { id }, el("header", heading, el("span.faint", hint), controls));
  function jump() {
    element.scrollIntoView();
    heading.focus({ preventScroll: true });
  }
  document.querySelector("main").append(element);
  nav.querySelector(".links").append(el("button.link", { onclick: jump }, title));
  return element;
}
