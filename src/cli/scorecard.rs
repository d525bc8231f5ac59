//! A runner's scorecard in the terminal.

use super::console::print;
use crate::report::scorecard::{Family, Scorecard, Verdict};

const LONGEST_LIST: usize = 40;
const NAMES_PER_LINE: usize = 4;

pub fn print_scorecard(scorecard: &Scorecard, verbose: bool) {
    print(format!("scorecard of {}, in opcodes:", scorecard.device));
    print("  family     right   wrong  unsupported  untested");
    for Family { name, right, wrong, unsupported, untested } in &scorecard.families {
        print(format!("  {name:8}{right:8}{wrong:8}{unsupported:13}{untested:10}"));
    }
    let limit = if verbose { usize::MAX } else { LONGEST_LIST };
    for verdict in [Verdict::Right, Verdict::Unsupported, Verdict::Wrong] {
        let opcodes: Vec<_> = scorecard.opcodes.iter().filter(|opcode| opcode.verdict == verdict).collect();
        if opcodes.is_empty() || (verdict == Verdict::Right && !verbose) {
            continue;
        }
        print(format!("{verdict}:"));
        let shown = &opcodes[..opcodes.len().min(limit)];
        if verdict == Verdict::Wrong {
            for own in shown {
                let cases = own.failed + own.passed;
                print(format!(
                    "  {:27} fails {} of {cases}, such as {}",
                    own.mnemonic, own.failed, own.example
                ));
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
}
