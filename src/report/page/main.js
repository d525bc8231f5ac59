// The list of cases, and the view that the address names.

const ROW_HEIGHT = 42;
const cases = [...report.cases.filter(isFailure), ...report.cases.filter((result) => !isFailure(result))];
/** @type {(id: string) => HTMLInputElement} */
const field = (id) => /** @type {HTMLInputElement} */ (byId(id));

let listed = cases;
/** @type {Result | undefined} */
let chosen;
/** The route that the page shows. A view that it leaves as it is keeps its scrolling and its folds. @type {Route | undefined} */
let shown;

/** @returns {void} */
function start() {
  /** @type {(test: (result: Result) => boolean) => string} */
  const count = (test) => number(cases.filter(test).length);
  const passed = count((result) => result.status === "pass" || result.status === "xfail");
  const skipped = count((result) => result.status === "skip");
  byId("counts").textContent = `${passed} passed, ${count(isFailure)} failed, ${skipped} skipped`;
  const gaps = [...new Set(cases.flatMap(({ audit }) => (audit ? [describeGap(audit)] : [])))]
    .map((gap) => `${count(({ audit }) => audit !== undefined && describeGap(audit) === gap)} ${gap}`);
  byId("about").textContent = [...report.devices, `${report.seconds.toFixed(1)} s`, ...gaps].join(" · ");
  if (!report.complete) byId("counts").after(element("strong", "fail", "Incomplete: not every case has run"));

  for (const status of STATUSES.filter((status) => cases.some((result) => result.status === status))) {
    const toggle = button(status, `${status} ${count((result) => result.status === status)}`, () => {
      const wanted = wantedStatuses();
      if (!wanted.delete(status)) wanted.add(status);
      narrow({ status: [...wanted].join(",") });
    });
    byId("statuses").append(Object.assign(toggle, { name: status }));
  }
  if (report.scorecards.length > 0) {
    byId("statuses").append(button("", "scorecard", () => go({ view: "scorecard" }, "pushState")));
    if (location.hash === "") history.replaceState(null, "", addressWith({ view: "scorecard" }));
  }
  field("filter").oninput = () => narrow({ filter: field("filter").value });
  field("opcode").oninput = () => go({ opcode: field("opcode").value }, "replaceState");
  byId("list").onscroll = window.onresize = drawList;
  byId("list").onkeydown = moveChoice;
  window.onpopstate = show;
  show();
}

/** @returns {Set<string>} */
function wantedStatuses() {
  return new Set(currentRoute().status?.split(","));
}

// Changes what is listed, and so shows the first case that is.
/** @param {Route} changes @returns {void} */
function narrow(changes) {
  go({ ...changes, case: "", device: "", view: "" }, "replaceState");
}

/** @returns {void} */
function show() {
  const route = currentRoute();
  /** @type {(key: keyof Route) => boolean} */
  const hasChanged = (key) => !shown || shown[key] !== route[key];
  if (hasChanged("filter") || hasChanged("status")) applyFilter(route.filter ?? "");
  if (hasChanged("opcode")) {
    const search = field("opcode").value = route.opcode ?? "";
    byId("cards").replaceChildren(...report.scorecards.flatMap((scorecard) => drawScorecard(scorecard, search)));
  }
  const isScorecard = route.view === "scorecard" && report.scorecards.length > 0;
  byId("scorecard").inert = !isScorecard;
  byId("detail").inert = isScorecard;

  const before = chosen;
  chosen = route.case === undefined
    ? listed[0]
    : cases.find((result) => result.id === route.case && result.device === (route.device ?? result.device));
  if (chosen !== before || !chosen) {
    const missing = route.case === undefined ? "No case matches." : `This report has no case ${route.case}.`;
    byId("detail").replaceChildren(...(chosen ? drawCase(chosen) : [element("p", "faint", missing)]));
    byId("detail").scrollTop = 0;
    scrollSourcesToMarks(byId("detail"));
  }
  shown = route;
  scrollToChosen();
  drawList();
}

/** @param {string} filter @returns {void} */
function applyFilter(filter) {
  const [isWanted, statuses] = [hasWordsOf(filter), wantedStatuses()];
  field("filter").value = filter;
  for (const toggle of byId("statuses").querySelectorAll("button")) {
    if (toggle.name) toggle.ariaPressed = String(statuses.has(toggle.name));
  }
  listed = cases.filter((result) => {
    const { id, status, flaky, audit, device, message } = result;
    result.searchable ??= `${id} ${status} ${flaky ? "flaky" : ""} ${audit ? describeGap(audit) : ""} ${device} ${message}`.toLowerCase();
    return (statuses.size === 0 || statuses.has(status)) && isWanted(result.searchable);
  });
  byId("rows").style.height = `${listed.length * ROW_HEIGHT}px`;
  byId("list").scrollTop = 0;
}

/** @returns {void} */
function scrollToChosen() {
  const list = byId("list");
  const top = listed.findIndex((result) => result === chosen) * ROW_HEIGHT;
  if (top >= 0) list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + ROW_HEIGHT - list.clientHeight));
}

// Only the rows in view exist, so the length of the list does not matter.
/** @returns {void} */
function drawList() {
  const list = byId("list");
  const first = Math.floor(list.scrollTop / ROW_HEIGHT);
  const visible = listed.slice(first, first + Math.ceil(list.clientHeight / ROW_HEIGHT) + 1);
  const hadFocus = list.contains(document.activeElement);
  byId("rows").replaceChildren(...visible.map((result, offset) => {
    const name = result.id.slice(result.file.length + 2) || result.file;
    const where = report.devices.length > 1 ? `${result.file} · ${result.device}` : result.file;
    const status = element("b", result.status, result.status);
    const row = link("row", routeTo(result), status, element("div", "", name), element("div", "faint", where));
    row.style.top = `${(first + offset) * ROW_HEIGHT}px`;
    return Object.assign(row, { role: "option", tabIndex: -1, title: result.id, ariaSelected: result === chosen });
  }));
  if (hadFocus) list.focus({ preventScroll: true });
}

/** @param {KeyboardEvent} event @returns {void} */
function moveChoice(event) {
  const position = listed.findIndex((result) => result === chosen) + ({ ArrowDown: 1, ArrowUp: -1 }[event.key] ?? NaN);
  if (!listed[position]) return;
  event.preventDefault();
  go(routeTo(listed[position]), "replaceState");
}

start();
