// The report's data, and what every part of the page draws with.
// Users' text goes into text nodes and plain attributes, never into markup.
"use strict";

/**
 * The JSON report's objects, as far as the page reads them.
 * @typedef {{position: number, at: string, inputs: string[][], expected: string, expected_hex: string,
 *   actual: string, actual_hex: string, ulp: ?number}} Difference
 * @typedef {{by_lane: boolean, positions: number, wave: number, threads: number, per_cell: number, cells: string}} LaneMap
 * @typedef {{rows: number, columns: number, rows_per_cell: number, columns_per_cell: number, cells: string,
 *   listed: [number, number][], expected?: string, actual?: string}} ArrayMap
 * @typedef {{check: string, file: string, line: number, compared: number, differing: number,
 *   differences: Difference[], matches: Difference[], map: LaneMap, array?: ArrayMap}} Mismatch
 * @typedef {{role: string, file: string, line: number, text: string}} HazardLine
 * @typedef {{kind: string, summary: string, element: ?string, lines: HazardLine[], cure: string}} Hazard
 * @typedef {{id: string, file: string, path: string, device: string, status: string, message: string, seconds: number,
 *   flaky?: boolean, rerun?: string, mismatches?: Mismatch[], hazard?: Hazard, audit?: {extent: string, reason: string},
 *   ran_on?: string, searchable?: string}} Result
 * @typedef {{complete: boolean, devices: string[], seconds: number, cases: Result[], scorecards: Scorecard[],
 *   sources: Record<string, string>}} Sweep
 */

/** @type {(id: string) => HTMLElement} */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @type {Sweep} */
const report = JSON.parse(byId("data").textContent);
const sources = new Map(Object.entries(report.sources));
const STATUSES = ["fail", "xpass", "error", "crash", "timeout", "pass", "xfail", "skip"];
/** @type {(result: Result) => boolean} */
const isFailure = (result) => STATUSES.indexOf(result.status) < STATUSES.indexOf("pass");
/** @type {(value: number) => string} */
const number = (value) => value.toLocaleString("en-US");

/** @param {string} tag @param {string} className @param {...(Node|string)} children @returns {HTMLElement} */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} title @param {Node} content @param {boolean} open @returns {HTMLElement} */
function fold(title, content, open) {
  return Object.assign(element("details", "", element("summary", "", title), content), { open });
}

/** @param {string} className @param {string} label @param {() => void} onclick @returns {HTMLElement} */
function button(className, label, onclick) {
  return Object.assign(element("button", className, label), { onclick });
}

/** @param {string} search @returns {(lowerCaseText: string) => boolean} */
function hasWordsOf(search) {
  const words = search.toLowerCase().split(/\s+/);
  return (text) => words.every((word) => text.includes(word));
}

// What the page shows stands in its address, as in `#case=a.gtest::add&filter=f32`. So every view has
// a link, Back returns to the one before, and a reload loses nothing.

/** @typedef {Partial<Record<"case" | "device" | "filter" | "status" | "view" | "opcode", string>>} Route */

/** @returns {Route} */
function currentRoute() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/** @param {Route} changes An empty value takes its key away. @returns {string} */
function addressWith(changes) {
  return `#${new URLSearchParams(Object.entries({ ...currentRoute(), ...changes }).filter(([, value]) => value))}`;
}

/** @param {Result} result @returns {Route} */
function routeTo(result) {
  return { case: result.id, device: report.devices.length > 1 ? result.device : "", view: "" };
}

// Typing and stepping through the list replace the view, so that Back does not undo them key by key.
/** @param {Route} changes @param {"pushState" | "replaceState"} how @returns {void} */
function go(changes, how) {
  history[how](null, "", addressWith(changes));
  show();
}

/** @param {string} className @param {Route} changes @param {...(Node|string)} children @returns {HTMLElement} */
function link(className, changes, ...children) {
  const made = Object.assign(element("a", className, ...children), { href: addressWith(changes) });
  made.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes, "pushState");
  };
  return made;
}
