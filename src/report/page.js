// Draws the report. Users' text goes into text nodes and plain attributes, never into markup.
"use strict";

/**
 * The JSON report's objects, as far as the page reads them.
 * @typedef {{position: number, at: string, inputs: string[][], expected: string, expected_hex: string,
 *   actual: string, actual_hex: string, ulp: ?number}} Difference
 * @typedef {{by_lane: boolean, positions: number, wave: number, threads: number, per_cell: number, cells: string}} LaneMap
 * @typedef {{check: string, file: string, line: number, compared: number, differing: number,
 *   differences: Difference[], matches: Difference[], map: LaneMap}} Mismatch
 * @typedef {{id: string, file: string, path: string, device: string, status: string, message: string,
 *   seconds: number, flaky?: boolean, mismatches?: Mismatch[], text?: string}} Result
 * @typedef {"right" | "wrong" | "unsupported" | "untested"} Verdict
 * @typedef {{mnemonic: string, verdict: Verdict, example: string}} Opcode
 * @typedef {{device: string, families: ({name: string} & Record<Verdict, number>)[], opcodes: Opcode[]}} Scorecard
 * @typedef {{complete: boolean, devices: string[], seconds: number, cases: Result[], scorecards: Scorecard[],
 *   sources: Record<string, string>}} Sweep
 */

/** @type {(id: string) => HTMLElement} */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @type {Sweep} */
const report = JSON.parse(byId("data").textContent);
const sources = new Map(Object.entries(report.sources));
const STATUSES = ["fail", "xpass", "error", "crash", "timeout", "pass", "xfail", "skip"];
const ROW_HEIGHT = 42;
/** @type {(result: Result) => boolean} */
const isFailure = (result) => STATUSES.indexOf(result.status) < STATUSES.indexOf("pass");
/** @type {(value: number) => string} */
const number = (value) => value.toLocaleString("en-US");

const cases = [...report.cases.filter(isFailure), ...report.cases.filter((result) => !isFailure(result))];
const wantedStatuses = new Set();
let listed = cases;
/** @type {Result | undefined} */
let chosen;

/** @returns {void} */
function start() {
  /** @type {(test: (result: Result) => boolean) => string} */
  const count = (test) => number(cases.filter(test).length);
  const passed = count((result) => result.status === "pass" || result.status === "xfail");
  const skipped = count((result) => result.status === "skip");
  byId("counts").textContent = `${passed} passed, ${count(isFailure)} failed, ${skipped} skipped`;
  byId("about").textContent = [...report.devices, `${report.seconds.toFixed(1)} s`].join(" · ");
  if (!report.complete) byId("counts").after(element("strong", "fail", "Incomplete: not every case has run"));

  for (const status of STATUSES.filter((status) => cases.some((result) => result.status === status))) {
    const button = element("button", status, `${status} ${count((result) => result.status === status)}`);
    button.onclick = () => {
      if (!wantedStatuses.delete(status)) wantedStatuses.add(status);
      button.ariaPressed = String(wantedStatuses.has(status));
      applyFilter();
    };
    byId("statuses").append(button);
  }
  byId("filter").oninput = applyFilter;
  byId("list").onscroll = window.onresize = drawList;
  byId("list").onkeydown = moveChoice;
  applyFilter();
  if (report.scorecards.length > 0) {
    const button = element("button", "", "scorecard");
    button.onclick = () => byId("detail").replaceChildren(...report.scorecards.flatMap(drawScorecard));
    byId("statuses").append(button);
    button.click();
  }
}

/** @param {string} tag @param {string} className @param {...(Node|string)} children @returns {HTMLElement} */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** @returns {void} */
function applyFilter() {
  const words = /** @type {HTMLInputElement} */ (byId("filter")).value.toLowerCase().split(/\s+/);
  listed = cases.filter((result) => {
    const text = result.text ??= `${result.id} ${result.device} ${result.message}`.toLowerCase();
    const hasStatus = wantedStatuses.size === 0 || wantedStatuses.has(result.status);
    return hasStatus && words.every((word) => text.includes(word));
  });
  byId("rows").style.height = `${listed.length * ROW_HEIGHT}px`;
  byId("list").scrollTop = 0;
  choose(chosen && listed.includes(chosen) ? chosen : listed[0]);
}

// Only the rows in view exist, so the length of the list does not matter.
/** @returns {void} */
function drawList() {
  const list = byId("list");
  const first = Math.floor(list.scrollTop / ROW_HEIGHT);
  const visible = listed.slice(first, first + Math.ceil(list.clientHeight / ROW_HEIGHT) + 1);
  byId("rows").replaceChildren(...visible.map((result, offset) => {
    const name = result.id.slice(result.file.length + 2) || result.file;
    const where = report.devices.length > 1 ? `${result.file} · ${result.device}` : result.file;
    const status = element("b", result.status, result.status);
    const row = element("div", "row", status, element("div", "", name), element("div", "faint", where));
    row.style.top = `${(first + offset) * ROW_HEIGHT}px`;
    return Object.assign(row, { role: "option", title: result.id, ariaSelected: result === chosen, onclick: () => choose(result) });
  }));
}

/** @param {KeyboardEvent} event @returns {void} */
function moveChoice(event) {
  const position = listed.findIndex((result) => result === chosen) + ({ ArrowDown: 1, ArrowUp: -1 }[event.key] ?? NaN);
  if (!listed[position]) return;
  event.preventDefault();
  const list = byId("list");
  const top = position * ROW_HEIGHT;
  list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + ROW_HEIGHT - list.clientHeight));
  choose(listed[position]);
}

/** @param {Result=} result @returns {void} */
function choose(result) {
  chosen = result;
  drawList();
  const detail = byId("detail");
  detail.replaceChildren(...(result ? describe(result) : [element("p", "faint", "No case matches.")]));
  for (const cell of detail.querySelectorAll(".chosen")) cell.scrollIntoView({ block: "center" });
  detail.scrollTop = 0;
  for (const source of detail.querySelectorAll(".source")) {
    source.scrollTop = (source.querySelector("mark")?.offsetTop ?? 0) - source.clientHeight / 2;
  }
}

/** @param {Result} result @returns {Node[]} */
function describe(result) {
  const mismatches = result.mismatches ?? [];
  const facts = [result.device, `${(result.seconds * 1000).toFixed(1)} ms`, result.flaky && "flaky"];
  const parts = [
    element("h2", "", element("span", result.status, result.status), " ", result.id),
    element("p", "faint", facts.filter(Boolean).join(" · ")),
    ...mismatches.map(drawMismatch),
  ];
  if (result.message) parts.push(fold("Message", element("pre", "", result.message), mismatches.length === 0));
  for (const path of new Set([result.path, ...mismatches.map((mismatch) => mismatch.file)])) {
    const lines = mismatches.filter((mismatch) => mismatch.file === path).map((mismatch) => mismatch.line);
    const source = sources.get(path);
    if (source !== undefined) parts.push(fold(path, drawSource(source, lines), true));
  }
  return parts;
}

// An opcode leads to the case that decided its verdict.
/** @param {Scorecard} scorecard @returns {Node[]} */
function drawScorecard({ device, families, opcodes }) {
  /** @type {Verdict[]} */
  const verdicts = ["right", "wrong", "unsupported", "untested"];
  /** @type {(tag: string, cells: string[]) => HTMLElement} */
  const row = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
  const rows = families.map((family) => row("td", [family.name, ...verdicts.map((verdict) => number(family[verdict]))]));
  /** @type {(opcode: Opcode) => HTMLElement} */
  const link = ({ mnemonic, verdict, example }) => {
    const button = element("button", `opcode ${{ right: "pass", wrong: "fail", unsupported: "skip", untested: "skip" }[verdict]}`, mnemonic);
    button.onclick = () => choose(cases.find((result) => result.id === example && result.device === device));
    return button;
  };
  const lists = ["wrong", "unsupported", "right"].map((verdict) => {
    const own = opcodes.filter((opcode) => opcode.verdict === verdict);
    return fold(`${number(own.length)} ${verdict}`, element("div", "", ...own.map(link)), verdict === "wrong");
  });
  const table = element("table", "", row("th", ["family", ...verdicts]), ...rows);
  return [element("h2", "", `Scorecard of ${device}`), table, ...lists];
}

/** @param {string} title @param {Node} content @param {boolean} open @returns {HTMLElement} */
function fold(title, content, open) {
  return Object.assign(element("details", "", element("summary", "", title), content), { open });
}

/** @param {string} text @param {number[]} markedLines @returns {HTMLElement} */
function drawSource(text, markedLines) {
  const lines = text.trimEnd().split("\n");
  const code = element("span", "");
  lines.forEach((line, index) => code.append(markedLines.includes(index + 1) ? element("mark", "", line) : line, "\n"));
  code.normalize();
  return element("pre", "source", element("span", "", lines.map((_, index) => index + 1).join("\n")), code);
}

/** @param {Mismatch} mismatch @returns {HTMLElement} */
function drawMismatch(mismatch) {
  const { map } = mismatch;
  const title = element("h3", "", element("code", "", mismatch.check));
  if (map.cells === "") {
    const what = `Line ${mismatch.line}: no check covers ${number(mismatch.differing)} of these values, which changed.`;
    return element("section", "", title, element("p", "faint", what), drawTable(mismatch.differences, []));
  }
  const unit = map.by_lane ? "lane" : "element";
  const scale = map.per_cell > 1 ? `${number(map.per_cell)} ${unit}s` : `one ${unit}`;
  const summary = `${number(mismatch.differing)} of ${number(mismatch.compared)} differ`;
  const inspector = element("div", "inspector");
  const grid = drawGrid(map, (index) => inspector.replaceChildren(inspect(mismatch, index, unit)));
  /** @type {?HTMLElement} */ (grid.querySelector(".differs") ?? grid.querySelector(".cell"))?.click();
  return element(
    "section",
    "",
    title,
    element("p", "faint", `Line ${mismatch.line}: ${summary}. A cell is ${scale}; point at it for its values.`),
    element("div", "picture", grid, inspector),
    fold(`The first ${mismatch.differences.length} that differ`, drawTable(mismatch.differences, []), false),
  );
}

// A row is a wave while a cell is one lane; a group starts a new wave.
/** @param {LaneMap} map @returns {{label: string, start: number, end: number}[]} */
function gridRows(map) {
  const rows = [];
  const byWave = map.by_lane && map.per_cell === 1 && map.wave > 0 && map.threads > 0;
  for (let start = 0; start < map.cells.length; start = rows[rows.length - 1].end) {
    const tid = start % map.threads;
    const width = byWave ? Math.min(map.wave, map.threads - tid) : map.cells.length > 512 ? 64 : 32;
    const group = map.positions > map.threads ? `group ${Math.floor(start / map.threads)} ` : "";
    const label = byWave ? `${group}wave ${tid / map.wave}` : number(start * map.per_cell);
    rows.push({ label, start, end: Math.min(start + width, map.cells.length) });
  }
  return rows;
}

/** @param {LaneMap} map @param {(cell: number) => void} show @returns {HTMLElement} */
function drawGrid(map, show) {
  const rows = gridRows(map);
  const grid = element("div", "grid");
  grid.style.setProperty("--label", String(Math.max(...rows.map((row) => row.label.length))));
  grid.style.setProperty("--cell", rows[0]?.end > 32 ? "9px" : "16px");
  for (const { label, start, end } of rows) {
    const cells = [...map.cells.slice(start, end)].map((mark, offset) => {
      const verdict = { x: "differs", o: "same" }[mark] ?? "unchecked";
      const cell = element("button", `cell ${verdict}`);
      cell.ariaLabel = `${(start + offset) * map.per_cell}: ${verdict}`;
      cell.onclick = cell.onfocus = cell.onmouseenter = () => {
        grid.querySelector(".chosen")?.classList.remove("chosen");
        cell.classList.add("chosen");
        show(start + offset);
      };
      return cell;
    });
    grid.append(element("div", "wave", element("span", "", label), ...cells));
  }
  return grid;
}

/** @param {Mismatch} mismatch @param {number} index @param {string} unit @returns {HTMLElement} */
function inspect({ map, differences, matches }, index, unit) {
  const start = index * map.per_cell;
  const end = Math.min(start + map.per_cell, map.positions);
  /** @type {(values: Difference[]) => Difference[]} */
  const inCell = (values) => values.filter(({ position }) => position >= start && position < end);
  if (inCell(differences).length + inCell(matches).length > 0) return drawTable(inCell(differences), inCell(matches));
  const which = end - start > 1 ? `${unit}s ${number(start)} to ${number(end - 1)}` : `${unit} ${number(start)}`;
  const kept = "Values are kept for the first ones only.";
  const verdict = { x: `a difference. ${kept}`, o: `no difference. ${kept}` }[map.cells[index]] ?? "not compared.";
  return element("p", "faint", `${which}: ${verdict}`);
}

/** @param {Difference[]} differences @param {Difference[]} matches @returns {HTMLElement} */
function drawTable(differences, matches) {
  /** @type {(text: string, hex: string) => HTMLElement} */
  const value = (text, hex) => element("td", "", text, " ", element("span", "faint", hex));
  /** @type {(status: string) => (item: Difference) => HTMLElement} */
  const row = (status) => (item) => element(
    "tr",
    "",
    element("td", status, item.at),
    element("td", "", item.inputs.map(([name, input]) => `${name} = ${input}`).join(", ")),
    value(item.expected, item.expected_hex),
    value(item.actual, item.actual_hex),
    element("td", "", String(item.ulp ?? "")),
  );
  const head = element("tr", "", ...["at", "inputs", "expected", "actual", "ulp"].map((title) => element("th", "", title)));
  return element("table", "", head, ...differences.map(row("fail")), ...matches.map(row("pass")));
}

start();
