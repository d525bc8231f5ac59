//! A runner's scorecard in the terminal.

use indexmap::IndexMap;

use super::console::print;
use crate::report::scorecard::{CauseScore, Family, Grade, OpcodeScore, Score, Scorecard};

const LONGEST_LIST: usize = 40;
const NAMES_PER_LINE: usize = 4;

pub fn print_scorecard(scorecard: &Scorecard, verbose: bool) {
    print(format!("scorecard of {}, in {} opcodes:", scorecard.device, scorecard.generation));
    print("  family     right   wrong  suspect  blocked  unsupported  untested");
    for Family { name, right, wrong, suspect, blocked, unsupported, untested } in &scorecard.families {
        print(format!("  {name:8}{right:8}{wrong:8}{suspect:9}{blocked:9}{unsupported:13}{untested:10}"));
    }
    if !scorecard.causes.is_empty() {
        print("  cause      verdict       passed  failed  refused   (in cases)");
    }
    for CauseScore { cause, score: Score { verdict, passed, failed, refused, .. } } in &scorecard.causes {
        print(format!("  {cause:11}{verdict:12}{passed:8}{failed:8}{refused:9}"));
    }
    let mut lists: IndexMap<(Grade, String), Vec<&OpcodeScore>> = IndexMap::new();
    for grade in [Grade::Right, Grade::Unsupported, Grade::Blocked, Grade::Suspect, Grade::Wrong] {
        for opcode in scorecard.opcodes.iter().filter(|opcode| opcode.score.verdict == grade) {
            let detail = match (&opcode.score.blocked_by, grade) {
                (Some(culprit), _) => format!(" by {culprit}"),
                (None, Grade::Suspect) => format!(", since nothing explains {}", opcode.score.example),
                _ => String::new(),
            };
            lists.entry((grade, detail)).or_default().push(opcode);
        }
    }
    for ((grade, detail), opcodes) in lists.iter().filter(|((grade, _), _)| verbose || *grade != Grade::Right)
    {
        print(format!("{grade}{detail}:"));
        let shown = if verbose { opcodes } else { &opcodes[..opcodes.len().min(LONGEST_LIST)] };
        if *grade == Grade::Wrong {
            for OpcodeScore { mnemonic, score: Score { passed, failed, example, .. }, .. } in shown {
                print(format!("  {mnemonic:27} fails {failed} of {}, such as {example}", failed + passed));
            }
        } else {
            for line in shown.chunks(NAMES_PER_LINE) {
                print(line.iter().map(|own| format!("  {:26}", own.mnemonic)).collect::<String>().trim_end());
            }
        }
        if shown.len() < opcodes.len() {
            print(format!("  and {} more (--verbose and the reports list all)", opcodes.len() - shown.len()));
        }
    }
    if let [first, ..] = &scorecard.unexplained[..] {
        print(format!(
            "failures and refusals that nothing explains: {}, such as {first}",
            scorecard.unexplained.len()
        ));
    }
}
