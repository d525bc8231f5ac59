//! Turns pest's list of expected rules into a message about what the author wrote.

use pest::error::{Error, ErrorVariant, InputLocation};

use super::{Reader, Rule};
use crate::base::diag::{Diagnostic, suggest};

/// Each statement's keyword and form.
pub const STATEMENTS: &[(&str, &str)] = &[
    ("test", "test \"name\""),
    ("for", "for name[, name...] in LIST or a..b"),
    ("omit", "omit if cond"),
    ("let", "let name[(a, b)] = formula"),
    ("use", "use \"file\""),
    ("require", "require feature[, feature...] [if cond]"),
    ("skip", "skip \"why\" [if cond]"),
    ("xfail", "xfail \"why\" [if cond]"),
    ("allow", "allow KIND \"why\" [if cond]"),
    ("seed", "seed N"),
    ("wave", "wave N"),
    ("threads", "threads X[, Y[, Z]]"),
    ("groups", "groups X[, Y[, Z]]"),
    ("lds", "lds BYTES"),
    ("scratch", "scratch BYTES"),
    ("buffer", "buffer name: type [at ADDRESS|\"variable\"] [binding N] [set N] [= formula]"),
    ("image", "image name: type format FORMAT [binding N] [set N] [level N] [= formula]"),
    ("target", "target name: type format F [= formula]"),
    ("draw", "draw [{field: value, ...}]"),
    ("unbind", "unbind"),
    ("sampler", "sampler [{filter: \"linear\", ...}] binding N [set N] [index N]"),
    ("subgroups", "subgroups full, varying (either or both)"),
    ("bind", "bind buffer binding N [set N] [index N] [level N] [dynamic]"),
    ("push", "push a, b, ..."),
    ("spec", "spec ID = formula"),
    (
        "shader",
        "shader LANG [onward] [entry \"name\"] [version \"1.N\"] [flags|validator|optimize \"...\"], then `from \"file\"` or lines of text and `end`",
    ),
    ("robustness", "robustness off [if cond]"),
    ("dispatch", "dispatch [from counts] [queued]"),
    ("finish", "finish"),
    ("expect", "expect place = formula [within N [ulp|percent]] [mask M] [exact] [unordered] [where cond]"),
    ("assert", "assert cond"),
    ("snapshot", "snapshot place [where cond]"),
    ("repeat", "repeat [name in a..]b, then statements and `end`"),
];

/// The keywords inside statements.
pub const CLAUSES: &[&str] = &[
    "where",
    "within",
    "mask",
    "exact",
    "unordered",
    "ulp",
    "percent",
    "binding",
    "set",
    "index",
    "level",
    "dynamic",
    "format",
    "entry",
    "version",
    "flags",
    "validator",
    "optimize",
    "from",
    "onward",
    "queued",
    "if",
    "in",
    "else",
    "or",
    "off",
    "at",
];

impl Reader<'_> {
    /// The error for a statement that does not parse. `text` has one statement to a line.
    pub(super) fn explain(&self, error: &Error<Rule>, text: &str) -> Diagnostic {
        let position = position(error);
        let line_start = text[..position].rfind('\n').map_or(0, |at| at + 1);
        let start = text.len() - text[line_start..].trim_start_matches([' ', '\t']).len();
        let keyword = word_at(text, start);
        let unexpected = self.unexpected(error, text);
        if let Some((_, form)) = STATEMENTS.iter().find(|(own, _)| *own == keyword) {
            // Right after the keyword pest also expects `=`, as if the keyword were a buffer.
            if text[start..position].trim_end() == keyword {
                return Diagnostic {
                    message: format!("the form of this statement is: {form}"),
                    help: None,
                    ..unexpected
                };
            }
            let help =
                suggest(word_at(text, position), CLAUSES).unwrap_or_else(|| format!("the form is: {form}"));
            return unexpected.with_help(help);
        }
        let after_keyword = text[start + keyword.len()..].trim_start_matches([' ', '\t']);
        if keyword.is_empty() || after_keyword.starts_with(['=', '[', '.']) || position < start {
            return unexpected;
        }
        let help = suggest(keyword, STATEMENTS.iter().map(|(keyword, _)| keyword)).or_else(|| {
            keyword.contains('_').then(|| "instructions go between `shader rdna2` and `end`".to_owned())
        });
        self.at(start..start + keyword.len())
            .error(format!("`{keyword}` is not a statement"))
            .with_suggestion(help)
    }

    pub(super) fn unexpected(&self, error: &Error<Rule>, text: &str) -> Diagnostic {
        let position = position(error);
        let word = word_at(text, position);
        let found = match text[position..].chars().next() {
            None | Some('\n') => "the end of the line".to_owned(),
            Some(_) if !word.is_empty() => format!("`{word}`"),
            Some(character) if character.is_ascii_graphic() => format!("`{character}`"),
            Some(character) => format!("the character U+{:04X}", u32::from(character)),
        };
        let rules = match &error.variant {
            ErrorVariant::ParsingError { positives, .. } => positives.as_slice(),
            ErrorVariant::CustomError { .. } => &[],
        };
        let message = match EXPECTED.iter().find(|(rule, _)| rules.contains(rule)) {
            Some((_, expected)) => format!("expected {expected}, found {found}"),
            None => format!("did not expect {found}"),
        };
        let help = match &text[position..] {
            rest if rest.starts_with("==") => Some("a place is followed by a single `=`"),
            rest if rest.starts_with('\r') => Some("save the file with LF or CRLF line ends"),
            rest if rest.starts_with('=') => Some("`==` compares"),
            rest if rest.starts_with(['/', ';']) => Some("outside a shader, `#` starts a comment"),
            rest if rest.starts_with(['\'', '“', '‘']) => {
                Some("a string stands in straight double quotes")
            }
            _ => None,
        };
        self.at(position..position + word.len().max(1)).error(message).with_suggestion(help.map(String::from))
    }
}

/// What to call the rules that pest expected. The first that applies is the most telling.
const EXPECTED: &[(Rule, &str)] = &[
    (Rule::line_end, "the end of the statement"),
    (Rule::assignment, "a statement"),
    (Rule::file, "a statement"),
    (Rule::formula, "a formula"),
    (Rule::formulas, "a formula"),
    (Rule::operation, "a formula"),
    (Rule::source, "a list or a range"),
    (Rule::number, "a formula"),
    (Rule::equals, "`=`"),
    (Rule::close_round, "`,` or `)`"),
    (Rule::close_square, "`]`"),
    (Rule::close_curly, "`,` or `}`"),
    (Rule::colon, "`:`"),
    (Rule::kw_in, "`in`"),
    (Rule::kw_format, "`format`"),
    (Rule::kw_slot, "`binding`"),
    (Rule::string, "a string in double quotes"),
    (Rule::place, "a register or a buffer"),
    (Rule::name, "a name"),
    (Rule::names, "a name"),
    (Rule::shader_block, "`entry`, `from` or the end of the line"),
];

fn position(error: &Error<Rule>) -> usize {
    match error.location {
        InputLocation::Pos(position) | InputLocation::Span((position, _)) => position,
    }
}

fn word_at(text: &str, position: usize) -> &str {
    text[position..].split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default()
}
