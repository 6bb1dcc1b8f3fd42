// Sortable tables that draw only their first rows, so that 100,000 stay quick.

/** A column: `value` sorts it, and `show` turns that value into what the cell holds. */
const column = (title, value, show, style = "") => ({ title, value, show, style });
const nameColumn = (title, value = (item) => item.short) => column(title, value, String, ".name");
const kindColumn = column("Kind", (item) => item.kind, kindChip, ".left");
const shareColumn = (title, value) => column(title, value, (share, item) => [ofTime(item, percent(share)), bar(share)]);

/** A list of which the first `page` items are drawn, and more on request. */
function pager(page, draw) {
  let items = [];
  let limit = page;
  const status = el("span");
  const button = el("button.control", "Show more");
  const element = el("div.more", button, status);
  function refresh() {
    draw(items.slice(0, limit));
    status.textContent = items.length ? `${count(limit)} of ${count(items.length)}` : "Nothing matches.";
    button.hidden = items.length <= limit;
    element.hidden = items.length > 0 && button.hidden;
  }
  button.onclick = () => {
    limit += Math.min(4 * limit, 1000);
    refresh();
  };
  function show(newItems, least = 0) {
    [items, limit] = [newItems, Math.max(page, least)];
    refresh();
  }
  return { element, show };
}

/** The full name, and the source around each location. */
const details = (item) =>
  el("div.details", el("p.full", item.name), item.place?.sources.map(sourceLines));

function tableRow(columns, item) {
  const row = el("tr", columns.map(({ value, show, style }) => {
    const content = show(value(item), item);
    return el(`td${style}`, style === ".name" ? el("span.label", content) : content);
  }));
  const first = row.firstChild;
  if (item.short !== item.name || item.place) {
    const more = el("tr.opened", el("td", { colSpan: columns.length }));
    const toggle = el("button.toggle", { ariaLabel: "Full name and source", ariaExpanded: "false" });
    first.prepend(toggle);
    first.append(el("div.place", item.place?.words));
    first.onclick = (event) => {
      // A click that ends a selection is for copying.
      if (event.target !== toggle && !getSelection().isCollapsed) return;
      toggle.ariaExpanded = String(!more.isConnected);
      more.firstChild.replaceChildren(details(item));
      more.isConnected ? more.remove() : row.after(more);
    };
  }
  return row;
}

/** Columns that are false are left out. At first the table is sorted by the column titled `sortedBy`. */
function table(allColumns, allItems, sortedBy, page = 10) {
  const columns = allColumns.flat().filter(Boolean);
  const body = el("tbody");
  const pages = pager(page, (items) => body.replaceChildren(...items.map((item) => tableRow(columns, item))));
  let [sorted, keep] = [allItems, () => true];
  const heads = columns.map((it, index) => el(`th${it.style}`, el("button", { onclick: () => sort(index) }, it.title)));

  function sort(index) {
    const { value, style } = columns[index];
    // Text starts from A, and numbers from the largest.
    const ascending = heads[index].ariaSort ? heads[index].ariaSort === "descending" : style !== "";
    heads.forEach((head) => (head.ariaSort = null));
    heads[index].ariaSort = ascending ? "ascending" : "descending";
    const keyOf = (content) => (style && content.toLowerCase?.()) || content;
    const keyed = allItems.map((item) => [keyOf(value(item)), item]);
    keyed.sort(([a], [b]) => (ascending ? 1 : -1) * (a < b ? -1 : a > b ? 1 : 0));
    sorted = keyed.map((pair) => pair[1]);
    pages.show(sorted.filter(keep));
  }

  function filter(test) {
    keep = test;
    pages.show(sorted.filter(keep));
  }

  /** Goes to the first row that passes a test, and opens it. Returns false if there is none. */
  function reveal(isMeant) {
    const items = sorted.filter(keep);
    const index = items.findIndex(isMeant);
    if (index < 0) return false;
    pages.show(items, index + 1);
    const row = Object.assign(body.children[index], { className: "revealed", tabIndex: -1 });
    row.closest("details")?.toggleAttribute("open", true);
    row.querySelector(".toggle")?.click();
    row.scrollIntoView({ block: "center" });
    row.focus({ preventScroll: true });
    return true;
  }

  sort(columns.findIndex((it) => it.title === sortedBy));
  const element = el("div", el("div.scroll", el("table", el("thead", el("tr", heads)), body)), pages.element);
  return { filter, reveal, element };
}
