// Sortable tables that draw only their first rows, so that 100,000 stay quick.

/** A column: `value` sorts it, and `show` turns that value into what the cell holds. */
const column = (title, value, show, style = "") => ({ title, value, show, style });
const nameColumn = (title, value = (item) => item.name) =>
  column(title, value, (name, item) => item.short ?? name, ".name");
const kindColumn = column("Kind", (item) => item.kind, kindChip, ".left");
const shareColumn = (title, value) => column(title, value, (share) => [percent(share), bar(share)]);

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
  function show(newItems) {
    [items, limit] = [newItems, page];
    refresh();
  }
  return { element, show };
}

function cell({ value, show, style }, item) {
  const content = value(item);
  const element = el(`td${style}`, show(content, item));
  if (style === ".name") {
    element.title = content;
    element.onclick = () => {
      element.textContent = content;
      element.classList.toggle("whole");
    };
  }
  return element;
}

/** Columns that are false are left out. At first it is sorted by the column titled `sortedBy`. */
function table(allColumns, allItems, sortedBy, page = 10) {
  const columns = allColumns.flat().filter(Boolean);
  const body = el("tbody");
  const pages = pager(page, (items) =>
    body.replaceChildren(...items.map((item) => el("tr", columns.map((it) => cell(it, item))))));
  let [sorted, keep] = [allItems, () => true];
  const heads = columns.map((it, index) => el(`th${it.style}`, el("button", { onclick: () => sort(index) }, it.title)));

  function sort(index) {
    const { value, style } = columns[index];
    // Text starts from A, and numbers from the largest.
    const ascending = heads[index].ariaSort ? heads[index].ariaSort === "descending" : style !== "";
    heads.forEach((head) => (head.ariaSort = null));
    heads[index].ariaSort = ascending ? "ascending" : "descending";
    const keyed = allItems.map((item) => [style ? value(item).toLowerCase() : value(item), item]);
    keyed.sort(([a], [b]) => (ascending ? 1 : -1) * (a < b ? -1 : a > b ? 1 : 0));
    sorted = keyed.map((pair) => pair[1]);
    pages.show(sorted.filter(keep));
  }

  function filter(test) {
    keep = test;
    pages.show(sorted.filter(keep));
  }

  sort(columns.findIndex((it) => it.title === sortedBy));
  return { filter, element: el("div", el("div.scroll", el("table", el("thead", el("tr", heads)), body)), pages.element) };
}
