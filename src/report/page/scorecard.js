// A runner's scorecard. An opcode leads to the case that decided its verdict.

/**
 * @typedef {{verdict: string, example?: string, blocked_by?: string}} Score
 * @typedef {{device: string, generation: string, families: Record<string, string | number>[], untested: string[],
 *   opcodes: (Score & {mnemonic: string})[], causes: (Score & {cause: string})[], unexplained: string[]}} Scorecard
 */

/** The class of each verdict, the worst first. @type {Record<string, string>} */
const VERDICTS = { wrong: "fail", suspect: "fail", blocked: "skip", unsupported: "skip", untested: "skip", right: "pass" };

/** @param {Scorecard} scorecard @param {string} search @returns {Node[]} */
function drawScorecard({ device, generation, families, opcodes, untested, causes, unexplained }, search) {
  const verdicts = Object.keys(VERDICTS);
  /** @type {(tag: string, cells: string[]) => HTMLElement} */
  const row = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
  const rows = families.map((family) => row("td", [String(family.name), ...verdicts.map((verdict) => number(Number(family[verdict])))]));
  const table = element("div", "wide", element("table", "", row("th", ["family", ...verdicts]), ...rows));

  const examples = new Map(report.cases.filter((result) => result.device === device).map((result) => [result.id, result]));
  /** @type {(kind: string, name: string, score: Score) => HTMLElement} */
  const chip = (kind, name, { verdict, example, blocked_by }) => {
    const [className, result] = [`chip ${kind} ${VERDICTS[verdict]}`, examples.get(example ?? "")];
    const label = blocked_by ? `${name}, by ${blocked_by}` : name;
    return result ? link(className, routeTo(result), label) : element("span", className, label);
  };
  /** @type {(title: string, chips: HTMLElement[], open: boolean) => HTMLElement[]} */
  const group = (title, chips, open) => (chips.length > 0 ? [fold(`${number(chips.length)} ${title}`, element("div", "", ...chips), open)] : []);

  const isWanted = hasWordsOf(search);
  const found = [...opcodes, ...untested.map((mnemonic) => ({ mnemonic, verdict: "untested" }))]
    .filter(({ mnemonic, verdict }) => isWanted(`${mnemonic} ${verdict}`));
  const lists = verdicts.flatMap((verdict) => {
    const chips = found.filter((opcode) => opcode.verdict === verdict).map((opcode) => chip("opcode", opcode.mnemonic, opcode));
    return group(verdict, chips, VERDICTS[verdict] === "fail" || search !== "");
  });
  const title = element("h2", "", `Scorecard of ${device}, for ${generation}`);
  if (search !== "") return [title, ...(lists.length > 0 ? lists : [element("p", "faint", "No opcode matches.")])];
  return [
    title,
    table,
    ...group("shared causes", causes.map((score) => chip("cause", `${score.cause}: ${score.verdict}`, score)), true),
    ...lists,
    ...group("unexplained", unexplained.map((id) => chip("case", id, { verdict: "suspect", example: id })), false),
  ];
}
