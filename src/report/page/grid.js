// A failed check as a grid of cells, each a lane or an element or a run of them.

/**
 * Where a check's cells lie. `marks` has `x`, `o`, `.` or, where a row is short, a space for each.
 * @typedef {{columns: number, marks: string, label: (row: number) => string, scale: string,
 *   name: (cell: number) => string, holds: (cell: number, value: Difference) => boolean}} Layout
 */

const LARGEST_CELL = 18;
const TALLEST_GRID = 400;
const LABEL_HEIGHT = 14;
/** @type {Record<string, number[]>} */
const MARK_COLOURS = { x: [214, 31, 42, 255], o: [96, 190, 128, 110], ".": [128, 136, 148, 60], " ": [0, 0, 0, 0] };

/** @param {Mismatch} mismatch @returns {HTMLElement} */
function drawMismatch(mismatch) {
  const title = element("h3", "", element("code", "", mismatch.check));
  if (mismatch.map.cells === "") {
    const what = `Line ${mismatch.line}: no check covers ${number(mismatch.differing)} of these values, which changed.`;
    return element("section", "", title, element("p", "faint", what), drawValues(mismatch.differences, []));
  }
  const layout = mismatch.array ? arrayLayout(mismatch.array) : laneLayout(mismatch.map);
  const inspector = Object.assign(element("div", "inspector"), { ariaLive: "polite" });
  const grid = drawGrid(layout, mismatch.array, (cell) => inspector.replaceChildren(inspect(mismatch, layout, cell)));
  const summary = `Line ${mismatch.line}: ${number(mismatch.differing)} of ${number(mismatch.compared)} differ.`;
  return element(
    "section",
    "",
    title,
    element("p", "faint", `${summary} A cell is ${layout.scale}. Click one, or use the arrow keys, N and P.`),
    grid,
    inspector,
    fold(`The first ${mismatch.differences.length} that differ`, drawValues(mismatch.differences, []), false),
  );
}

/** @param {number} first @param {number} count @param {number} limit @param {string} unit @returns {string} */
function nameRun(first, count, limit, unit) {
  const last = Math.min(first + count, limit) - 1;
  return last > first ? `${unit}s ${number(first)} to ${number(last)}` : `${unit} ${number(first)}`;
}

// While there are few waves, each is a row, and a group starts a new one.
/** @param {LaneMap} map @returns {Layout} */
function laneLayout(map) {
  const unit = map.by_lane ? "lane" : "element";
  const wavesPerGroup = Math.ceil(map.threads / map.wave);
  const byWave = map.by_lane && map.per_cell === 1 && (map.positions / map.threads) * wavesPerGroup <= 32;
  const columns = byWave ? Math.min(map.wave, map.threads) : map.cells.length > 512 ? 64 : Math.min(32, map.cells.length);
  const run = byWave ? map.threads : map.cells.length;
  const paddedRun = Math.ceil(run / columns) * columns;
  let marks = "";
  for (let start = 0; start < map.cells.length; start += run) marks += map.cells.slice(start, start + run).padEnd(paddedRun);
  /** @type {(cell: number) => number} */
  const first = (cell) => (Math.floor(cell / paddedRun) * run + (cell % paddedRun)) * map.per_cell;
  /** @type {(row: number) => string} */
  const group = (row) => (map.positions > map.threads ? `group ${Math.floor(row / wavesPerGroup)} ` : "");
  return {
    columns,
    marks,
    label: (row) => (byWave ? `${group(row)}wave ${row % wavesPerGroup}` : number(first(row * columns))),
    scale: map.per_cell > 1 ? `${number(map.per_cell)} ${unit}s` : `one ${unit}`,
    name: (cell) => nameRun(first(cell), map.per_cell, map.positions, unit),
    holds: (cell, { position }) => position >= first(cell) && position < first(cell) + map.per_cell,
  };
}

/** @param {ArrayMap} array @returns {Layout} */
function arrayLayout(array) {
  const { rows_per_cell: height, columns_per_cell: width } = array;
  const columns = Math.ceil(array.columns / width);
  const cellOf = new Map(array.listed);
  return {
    columns,
    marks: array.cells,
    label: (row) => number(row * height),
    scale: height * width > 1 ? `${height} × ${width} elements` : "one element",
    name: (cell) => [
      nameRun(Math.floor(cell / columns) * height, height, array.rows, "row"),
      nameRun((cell % columns) * width, width, array.columns, "column"),
    ].join(", "),
    holds: (cell, value) => cellOf.get(value.position) === cell,
  };
}

// The grid is one Tab stop. Only a click or a key moves its cursor: a pointer that merely rests on it
// must not take the failing values away.
/** @param {Layout} layout @param {ArrayMap | undefined} array @param {(cell: number) => void} showCell @returns {HTMLElement} */
function drawGrid(layout, array, showCell) {
  const { columns, marks } = layout;
  const rows = marks.length / columns;
  /** @type {(base64: string) => number[]} */
  const decode = (base64) => [...atob(base64)].map((byte) => byte.charCodeAt(0));
  /** @type {[string, number[]][]} */
  const pictures = array?.expected && array.actual ? [["expected", decode(array.expected)], ["actual", decode(array.actual)]] : [];
  pictures.push([pictures.length > 0 ? "difference" : "", [...marks].flatMap((mark) => MARK_COLOURS[mark])]);

  const grid = Object.assign(element("div", "grid"), { tabIndex: 0, role: "application", ariaLabel: "Cells of the check" });
  /** @type {(name: string, value: number) => void} */
  const set = (name, value) => grid.style.setProperty(`--${name}`, String(value));
  let chosen = 0;
  /** @type {(cell: number) => void} */
  const choose = (cell) => {
    if ((marks[cell] ?? " ") === " ") return;
    chosen = cell;
    set("row", Math.floor(cell / columns));
    set("column", cell % columns);
    showCell(cell);
  };
  const next = () => choose(marks.indexOf("x", chosen + 1));
  const previous = () => choose(marks.slice(0, chosen).lastIndexOf("x"));
  grid.onkeydown = (event) => {
    const column = chosen % columns;
    const act = {
      ArrowLeft: () => choose(column > 0 ? chosen - 1 : chosen),
      ArrowRight: () => choose(column < columns - 1 ? chosen + 1 : chosen),
      ArrowUp: () => choose(chosen - columns),
      ArrowDown: () => choose(chosen + columns),
      n: next,
      p: previous,
    }[event.key];
    if (!act || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    act();
  };

  const cellSize = Math.min(LARGEST_CELL, Math.max(2, Math.floor(TALLEST_GRID / rows)));
  set("rows", rows);
  set("columns", columns);
  set("cell", cellSize);
  grid.append(...pictures.map(([caption, pixels]) => {
    const cells = drawCells(pixels, columns, choose);
    cells.classList.toggle("ruled", cellSize >= 6 && columns <= 64 && !["expected", "actual"].includes(caption));
    const labels = pictures.length > 1 ? [] : [drawLabels(layout, rows, Math.ceil(LABEL_HEIGHT / cellSize))];
    return element("figure", "", element("figcaption", "faint", caption), ...labels, cells);
  }));
  choose(Math.max(0, marks.indexOf("x")));
  const steps = [button("", "Previous difference", previous), button("", "Next difference", next)];
  steps.forEach((step) => (step.tabIndex = -1));
  return element("div", "", grid, ...(marks.indexOf("x") < marks.lastIndexOf("x") ? [element("p", "steps", ...steps)] : []));
}

// A pixel per cell, which the style stretches to the room that there is.
/** @param {number[]} pixels @param {number} columns @param {(cell: number) => void} choose @returns {HTMLElement} */
function drawCells(pixels, columns, choose) {
  const image = new ImageData(new Uint8ClampedArray(pixels), columns);
  const canvas = Object.assign(document.createElement("canvas"), { width: image.width, height: image.height });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  canvas.onclick = ({ clientX, clientY }) => {
    const box = canvas.getBoundingClientRect();
    /** @type {(share: number, count: number) => number} */
    const index = (share, count) => Math.max(0, Math.min(count - 1, Math.floor(share * count)));
    choose(index((clientY - box.top) / box.height, image.height) * columns + index((clientX - box.left) / box.width, columns));
  };
  return element("div", "cells", canvas, element("div", "cursor"));
}

/** @param {Layout} layout @param {number} rows @param {number} every @returns {HTMLElement} */
function drawLabels(layout, rows, every) {
  const labels = element("div", "labels faint");
  for (let row = 0; row < rows; row += every) {
    const hasRoom = row === 0 || row + every <= rows;
    const label = element("div", "", hasRoom ? layout.label(row) : "");
    label.style.flexGrow = String(Math.min(every, rows - row));
    labels.append(label);
  }
  return labels;
}

/** @param {Mismatch} mismatch @param {Layout} layout @param {number} cell @returns {HTMLElement} */
function inspect({ differences, matches }, layout, cell) {
  const [wrong, right] = [differences, matches].map((values) => values.filter((value) => layout.holds(cell, value)));
  const mark = layout.marks[cell];
  if (wrong.length > 0 || (right.length > 0 && mark !== "x")) return drawValues(wrong, right);
  const kept = "Values are kept for the first ones only.";
  const verdict = { x: `a difference. ${kept}`, o: `no difference. ${kept}` }[mark] ?? "not compared.";
  return element("p", "faint", `${layout.name(cell)}: ${verdict}`);
}

/** @param {Difference[]} differences @param {Difference[]} matches @returns {HTMLElement} */
function drawValues(differences, matches) {
  // One byte of 0xCD is too often a real value to be called poison.
  /** @type {(hex: string) => boolean} */
  const isPoison = (hex) => /^0x(cd){2,}$/.test(hex);
  /** @type {(text: string, hex: string) => HTMLElement} */
  const value = (text, hex) => element("td", "", isPoison(hex) ? "poison" : text, " ", element("span", "faint", hex));
  /** @type {(status: string) => (item: Difference) => HTMLElement} */
  const row = (status) => (item) => element(
    "tr",
    "",
    element("td", status, item.at),
    value(item.expected, item.expected_hex),
    value(item.actual, item.actual_hex),
    element("td", "", String(item.ulp ?? "")),
    element("td", "", item.inputs.map(([name, input]) => `${name} = ${isPoison(input) ? "poison" : input}`).join(", ")),
  );
  const head = element("tr", "", ...["at", "expected", "actual", "ulp", "inputs"].map((title) => element("th", "", title)));
  return element("div", "wide", element("table", "", head, ...differences.map(row("fail")), ...matches.map(row("pass"))));
}
