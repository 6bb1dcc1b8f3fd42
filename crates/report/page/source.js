// The lines of source around a location. Unless they are embedded, they come from a script beside the page.

let excerpts = data.excerpts && Promise.resolve(data.excerpts);

/** Gives null if the script is not there. A page that is opened from a folder can load a script, but fetch nothing. */
function loadExcerpts() {
  return new Promise((resolve) => {
    window.receiveSource = (file) => resolve(file.excerpts);
    const giveUp = () => resolve(null);
    document.head.append(el("script", { src: data.sourceFile, onload: giveUp, onerror: giveUp }));
  });
}

/** `source` is the position of the excerpt, or else says why there is none. */
function sourceLines({ file, line, source }) {
  if (typeof source === "string") return el("p.faint", `${file}:${line} ${source}.`);
  const element = el("div", el("p.faint", `${file}:${line}`));
  (excerpts ??= loadExcerpts()).then((all) => {
    if (!all) {
      const remedy = el("code", "kokkoscope report --format html --embed-source");
      return element.append(el("p.faint", "This page holds no source code. For one that does, use ", remedy));
    }
    const { first, lines } = all[source];
    const draw = (code, at) => el(first + at === line ? "mark" : "span", el("i", String(first + at)), `${code}\n`);
    element.append(el("pre.source", lines.map(draw)));
  });
  return element;
}
