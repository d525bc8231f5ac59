// A runner's scorecard. An opcode leads to the case that decided its verdict.

/**
 * @typedef {{mnemonic: string, verdict: string, example: string}} Opcode
 * @typedef {{device: string, families: Record<string, string | number>[], opcodes: Opcode[]}} Scorecard
 */

/** The class of each verdict, the worst first. @type {Record<string, string>} */
const VERDICTS = { wrong: "fail", unsupported: "skip", untested: "skip", right: "pass" };

/** @param {Scorecard} scorecard @param {string} search @returns {Node[]} */
function drawScorecard({ device, families, opcodes }, search) {
  const verdicts = Object.keys(VERDICTS);
  /** @type {(tag: string, cells: string[]) => HTMLElement} */
  const row = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
  const rows = families.map((family) => row("td", [String(family.name), ...verdicts.map((verdict) => number(Number(family[verdict] ?? 0)))]));
  const table = element("div", "wide", element("table", "", row("th", ["family", ...verdicts]), ...rows));

  const examples = new Map(report.cases.filter((result) => result.device === device).map((result) => [result.id, result]));
  /** @type {(opcode: Opcode) => HTMLElement} */
  const chip = ({ mnemonic, verdict, example }) => {
    const [className, result] = [`chip opcode ${VERDICTS[verdict]}`, examples.get(example)];
    return result ? link(className, routeTo(result), mnemonic) : element("span", className, mnemonic);
  };
  const isWanted = hasWordsOf(search);
  const found = opcodes.filter(({ mnemonic, verdict }) => isWanted(`${mnemonic} ${verdict}`));
  const lists = verdicts.flatMap((verdict) => {
    const own = found.filter((opcode) => opcode.verdict === verdict);
    const isOpen = verdict === "wrong" || search !== "";
    return own.length > 0 ? [fold(`${number(own.length)} ${verdict}`, element("div", "", ...own.map(chip)), isOpen)] : [];
  });
  const nothing = found.length === 0 ? [element("p", "faint", "No opcode matches.")] : [];
  return [element("h2", "", `Scorecard of ${device}`), ...(search === "" ? [table] : []), ...lists, ...nothing];
}
