// Draws a comparison or a study of scaling, block by block.

const main = document.querySelector("main");

function tableSection([title, { columns, lines }, hidden]) {
  const head = el("tr", el("th"), columns.map(([name]) => el("th.plain", name)));
  const row = ({ name, note, indent, tone, cells }) => el(`tr.${tone}-text`,
    el("td.name", { style: `padding-left: ${10 + 20 * indent}px` }, name, el("div.place", note)),
    cells.map((cell) => el("td", cell)));
  section(title.toLowerCase().replace(/\W+/g, "-"), title, "").append(
    el("div.scroll", el("table", el("thead", head), el("tbody", lines.map(row)))),
    hidden ? el("div.more", `... and ${count(hidden)} more`) : "");
}

function drawBlock({ type, content }, parent) {
  ({
    paragraph: ([tone, text]) => parent.append(el(`p.${tone}-text`, text)),
    remark: (text) => parent.append(el("p.faint", text)),
    item: ([label, text]) => parent.append(el("p.item", el("code", label), ` ${text}`)),
    code: ([title, text]) => parent.append(el("p.item", `${title}: `, el("code", text))),
    table: tableSection,
    flame: changeSection,
    curves: curveSection,
  })[type](content);
}

const answer = el("section", { id: "answer" });
document.title = data.title;
main.append(el("h1", data.title), answer);
data.answer.forEach((block) => drawBlock(block, answer));
data.body.forEach((block) => drawBlock(block, main));
