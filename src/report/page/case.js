// One case: why it failed, how to run it again, and its source.

/** @param {Result} result @returns {Node[]} */
function drawCase(result) {
  const mismatches = result.mismatches ?? [];
  const hazards = result.hazard ? [result.hazard] : [];
  const facts = [result.ran_on ?? result.device, `${(result.seconds * 1000).toFixed(1)} ms`, result.flaky && "flaky: its runs disagreed"];
  const parts = [
    element("h2", "", element("span", result.status, result.status), " ", link("", routeTo(result), result.id)),
    element("p", "faint", facts.filter(Boolean).join(" · ")),
    ...(result.audit ? [element("p", "faint audit", `${describeGap(result.audit)}: ${result.audit.reason}`)] : []),
    ...drawOtherDevices(result),
    ...(result.rerun ? [drawCommand(result.rerun)] : []),
    ...hazards.map(drawHazard),
    ...mismatches.map(drawMismatch),
  ];
  // What the grids show stays folded. The notes, such as who wrote the wrong value, do not.
  const isDrawn = mismatches.length + hazards.length > 0;
  const notes = isDrawn ? result.message.match(/^note: .*(\n[ \d].*)*/gm) ?? [] : [];
  parts.push(...notes.map((note) => element("pre", "note", note)));
  if (result.message) parts.push(fold("Message", element("pre", "", result.message), !isDrawn));

  const blamed = [...mismatches, ...hazards.flatMap((hazard) => hazard.lines), ...placesIn(result.message)];
  for (const path of new Set([result.path, ...blamed.map(({ file }) => file)])) {
    const lines = blamed.filter(({ file }) => file === path).map(({ line }) => line);
    const source = sources.get(path);
    if (source !== undefined) parts.push(fold(path, drawSource(source, lines), true));
    else if (path === result.path) parts.push(element("p", "faint", `The report does not hold the text of ${path}.`));
  }
  return parts;
}

/** @type {(gap: {extent: string}) => string} */
const describeGap = ({ extent }) => (extent === "part" ? "audited in part" : "not audited");

/** @param {string} message @returns {{file: string, line: number}[]} The lines that its excerpts point at. */
function placesIn(message) {
  return [...message.matchAll(/^ *(?:-->|:::) (.+):(\d+):\d+$/gm)].map(([, file, line]) => ({ file, line: Number(line) }));
}

/** @param {Result} result @returns {Node[]} */
function drawOtherDevices(result) {
  const others = report.cases.filter((other) => other.id === result.id && other !== result);
  const links = others.map((other) => link(`chip ${other.status}`, routeTo(other), `${other.status} on ${other.device}`));
  return links.length > 0 ? [element("p", "others", ...links)] : [];
}

/** @param {string} command @returns {HTMLElement} */
function drawCommand(command) {
  const text = element("code", "", command);
  const copy = button("", "Copy", () => {
    getSelection()?.selectAllChildren(text);
    // A page that is served without HTTPS has no clipboard; the selection then has to do.
    navigator.clipboard?.writeText(command).catch(() => {});
  });
  return element("p", "rerun", text, copy);
}

/** @param {Hazard} hazard @returns {HTMLElement} */
function drawHazard({ kind, summary, element: place, lines, cure }) {
  const rows = lines.map(({ role, file, line, text }) =>
    element("tr", "", element("td", "fail", role), element("td", "", text.trim()), element("td", "faint", `${file}:${line}`)));
  const title = element("h3", "", element("span", "fail", kind), ` ${summary}`, place ? `, at ${place}` : "");
  return element("section", "hazard", title, element("div", "wide", element("table", "", ...rows)), element("p", "", cure));
}

/** @param {string} text @param {number[]} markedLines @returns {HTMLElement} */
function drawSource(text, markedLines) {
  const lines = text.trimEnd().split("\n");
  const code = element("span", "");
  lines.forEach((line, index) => code.append(markedLines.includes(index + 1) ? element("mark", "", line) : line, "\n"));
  code.normalize();
  return element("pre", "source", element("span", "", lines.map((_, index) => index + 1).join("\n")), code);
}

/** @param {HTMLElement} view @returns {void} */
function scrollSourcesToMarks(view) {
  for (const source of view.querySelectorAll(".source")) {
    source.scrollTop = (source.querySelector("mark")?.offsetTop ?? 0) - source.clientHeight / 2;
  }
}
