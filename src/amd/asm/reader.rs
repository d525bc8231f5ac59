//! Decides which line comes next: conditions, repetition and macros.
//!
//! Invariant: every line that is looked at counts against the limit, so no input runs for long.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use super::lines::{self, Line, Word};
use super::macros::{self, Macro};
use super::symbols::Symbols;
use super::{AsmResult, LINE_LIMIT, NESTING_LIMIT, SIZE_LIMIT};

pub const DIRECTIVES: [&str; 15] = [
    ".if", ".ifdef", ".ifndef", ".elseif", ".else", ".endif", ".rept", ".irp", ".irpc", ".endr", ".macro",
    ".endm", ".exitm", ".purgem", ".end",
];

/// Consecutive lines of the text or of an expansion.
#[derive(Clone)]
pub struct LineRun {
    lines: Rc<[Line]>,
    range: Range<usize>,
}

impl LineRun {
    fn whole(lines: Rc<[Line]>) -> LineRun {
        LineRun { range: 0..lines.len(), lines }
    }

    pub fn lines(&self) -> &[Line] {
        &self.lines[self.range.clone()]
    }

    pub fn first(&self) -> &Line {
        &self.lines[self.range.start]
    }
}

struct Expansion {
    block: LineRun,
    next: usize,
    rounds_left: u64,
    is_macro: bool,
    /// How many conditions were open when it began.
    conditions: usize,
}

struct Condition {
    opened_by: LineRun,
    is_active: bool,
    /// Whether no later branch can be taken.
    is_settled: bool,
    has_else: bool,
}

pub struct Reader {
    expansions: Vec<Expansion>,
    conditions: Vec<Condition>,
    macros: HashMap<String, Rc<Macro>>,
    macro_calls: usize,
    lines_left: u64,
    expansion_room: usize,
}

impl Reader {
    pub fn new(lines: Vec<Line>) -> Reader {
        let block = LineRun::whole(lines.into());
        Reader {
            expansions: vec![Expansion { block, next: 0, rounds_left: 0, is_macro: false, conditions: 0 }],
            conditions: Vec::new(),
            macros: HashMap::new(),
            macro_calls: 0,
            lines_left: LINE_LIMIT as u64,
            expansion_room: SIZE_LIMIT,
        }
    }

    /// The next line, as a block of one. Its errors are already located.
    pub fn next_line(&mut self) -> AsmResult<Option<LineRun>> {
        while let Some(expansion) = self.expansions.last_mut() {
            if expansion.next < expansion.block.range.end {
                expansion.next += 1;
                let line = LineRun {
                    lines: Rc::clone(&expansion.block.lines),
                    range: expansion.next - 1..expansion.next,
                };
                self.lines_left =
                    self.lines_left.checked_sub(1).ok_or_else(|| lines::too_many(&line.first().origin))?;
                return Ok(Some(line));
            }
            if let Some(open) = self.conditions.get(expansion.conditions) {
                let line = open.opened_by.first();
                return Err(line.locate(line.word_at(0).error("this condition has no `.endif`")));
            }
            match expansion.rounds_left.checked_sub(1) {
                Some(left) => (expansion.next, expansion.rounds_left) = (expansion.block.range.start, left),
                None => drop(self.expansions.pop()),
            }
        }
        Ok(None)
    }

    pub fn is_skipping(&self) -> bool {
        self.conditions.last().is_some_and(|condition| !condition.is_active)
    }

    pub fn macro_names(&self) -> impl Iterator<Item = &str> {
        self.macros.keys().map(String::as_str)
    }

    /// Acts on the statement if it steers the reading, and tells whether it did. `name` is in lower case.
    pub fn steer(&mut self, name: &str, word: &Word, line: &LineRun, symbols: &Symbols) -> AsmResult<bool> {
        match name {
            _ if name.starts_with(".if") => self.open_condition(name, word, line, symbols)?,
            ".elseif" | ".else" | ".endif" => self.continue_condition(name, word, symbols)?,
            _ if self.is_skipping() => {}
            ".rept" | ".rep" => self.repeat(word, symbols)?,
            ".irp" | ".irpc" => self.repeat_with_values(word, name == ".irpc")?,
            ".macro" => self.define_macro(word)?,
            ".purgem" => {
                drop(self.macros.remove(word.rest()).ok_or_else(|| word.error("there is no such macro"))?)
            }
            ".exitm" => {
                let index = self.expansions.iter().rposition(|expansion| expansion.is_macro);
                let index = index.ok_or_else(|| word.error("`.exitm` stands outside a macro"))?;
                self.conditions.truncate(self.expansions[index].conditions);
                self.expansions.truncate(index);
            }
            ".endr" | ".endm" | ".endmacro" => {
                return Err(word.error(format!("this `{name}` closes nothing")));
            }
            ".end" => self.expansions.clear(),
            _ => match self.macros.get(word.name) {
                Some(called) => self.call(&Rc::clone(called), word)?,
                None => return Ok(false),
            },
        }
        Ok(true)
    }

    /// Takes the lines up to the directive that closes `opener`, and that one.
    pub fn take_block(&mut self, opener: &Word, openers: &[&str], closers: &[&str]) -> AsmResult<LineRun> {
        let unclosed = || opener.error(format!("this `{}` has no `{}`", opener.name, closers[0]));
        let expansion = self.expansions.last_mut().ok_or_else(unclosed)?;
        let mut depth = 1;
        let closes = |line: &Line| {
            let is_in =
                |names: &[&str]| names.iter().any(|name| line.word_at(0).name.eq_ignore_ascii_case(name));
            depth += i32::from(is_in(openers)) - i32::from(is_in(closers));
            depth == 0
        };
        let start = expansion.next;
        let length = expansion.block.lines[start..expansion.block.range.end]
            .iter()
            .position(closes)
            .ok_or_else(unclosed)?;
        expansion.next += length + 1;
        Ok(LineRun { lines: Rc::clone(&expansion.block.lines), range: start..start + length })
    }

    fn open_condition(
        &mut self,
        name: &str,
        word: &Word,
        line: &LineRun,
        symbols: &Symbols,
    ) -> AsmResult<()> {
        check_depth(self.conditions.len(), word)?;
        let is_active = !self.is_skipping() && holds(name, word, symbols)?;
        let is_settled = is_active || self.is_skipping();
        self.conditions.push(Condition { opened_by: line.clone(), is_active, is_settled, has_else: false });
        Ok(())
    }

    fn continue_condition(&mut self, name: &str, word: &Word, symbols: &Symbols) -> AsmResult<()> {
        let outer = self.expansions.last().map_or(0, |expansion| expansion.conditions);
        let condition = self.conditions[outer..].last_mut();
        let condition = condition.ok_or_else(|| word.error(format!("this `{name}` has no `.if`")))?;
        if name == ".endif" {
            self.conditions.pop();
        } else if condition.has_else {
            return Err(word.error(format!("this `{name}` comes after an `.else`")));
        } else {
            condition.has_else = name == ".else";
            if condition.has_else && !word.rest().is_empty() {
                return Err(word.error("`.else` takes no condition").with_help("write `.elseif`".to_owned()));
            }
            condition.is_active =
                !condition.is_settled && (condition.has_else || holds(".if", word, symbols)?);
            condition.is_settled |= condition.is_active;
        }
        Ok(())
    }

    fn take_repeated(&mut self, word: &Word, rounds: u64) -> AsmResult<LineRun> {
        let body = self.take_block(word, &[".rept", ".rep", ".irp", ".irpc"], &[".endr"])?;
        if rounds.saturating_mul(least_lines(&body)) > self.lines_left {
            return Err(lines::too_many(&word.range));
        }
        if rounds == 0 {
            self.skip(&body);
        }
        Ok(body)
    }

    /// Counts lines that were scanned and will not be read.
    fn skip(&mut self, block: &LineRun) {
        self.lines_left = self.lines_left.saturating_sub(block.range.len() as u64);
    }

    fn repeat(&mut self, word: &Word, symbols: &Symbols) -> AsmResult<()> {
        let count = word.one_operand()?;
        let negative = || super::error("the count of a `.rept` cannot be negative", &count.range);
        let rounds = u64::try_from(symbols.number(count)?).map_err(|_| negative())?;
        let body = self.take_repeated(word, rounds)?;
        if rounds == 0 || body.range.is_empty() { Ok(()) } else { self.enter(body, rounds, false, word) }
    }

    fn repeat_with_values(&mut self, word: &Word, by_character: bool) -> AsmResult<()> {
        let name = word.next();
        let list =
            name.with_mark(',').ok_or_else(|| word.error("expected a name, a comma and the values"))?.rest();
        let values = match by_character {
            true => macros::unquoted(list).split_inclusive(|_| true).collect(),
            false => macros::split_arguments(list),
        };
        let body = self.take_repeated(word, values.len() as u64)?;
        let mut rounds = Vec::new();
        for value in values {
            rounds.extend(self.expand(&body, &[(name.name, macros::unquoted(value))], word)?);
        }
        self.enter(LineRun::whole(rounds.into()), 1, false, word)
    }

    fn define_macro(&mut self, word: &Word) -> AsmResult<()> {
        let name = word.next();
        if name.name.is_empty() {
            return Err(word.error("expected the macro's name"));
        }
        let body = self.take_block(word, &[".macro"], &[".endm", ".endmacro"])?;
        self.skip(&body);
        let earlier = self.macros.insert(name.name.to_owned(), Rc::new(Macro::define(&name, body)?));
        earlier.map_or(Ok(()), |_| Err(name.error(format!("the macro `{}` is already defined", name.name))))
    }

    fn call(&mut self, called: &Macro, word: &Word) -> AsmResult<()> {
        let number = self.macro_calls.to_string();
        self.macro_calls += 1;
        let mut values = called.bind(word)?;
        values.push(("@", &number));
        let lines = self.expand(&called.body, &values, word)?;
        self.enter(LineRun::whole(lines.into()), 1, true, word)
    }

    fn expand(&mut self, body: &LineRun, values: &[(&str, &str)], word: &Word) -> AsmResult<Vec<Line>> {
        let too_large =
            || word.error(format!("macros expand to more than the limit of {} MiB", SIZE_LIMIT >> 20));
        macros::expand(body.lines(), values, &mut self.expansion_room).ok_or_else(too_large)
    }

    fn enter(&mut self, block: LineRun, rounds: u64, is_macro: bool, word: &Word) -> AsmResult<()> {
        check_depth(self.expansions.len() - 1, word)?;
        let (next, conditions) = (block.range.start, self.conditions.len());
        self.expansions.push(Expansion { block, next, rounds_left: rounds - 1, is_macro, conditions });
        Ok(())
    }
}

/// How many lines one round of the body is sure to read, so that nested repeats are refused at once.
fn least_lines(body: &LineRun) -> u64 {
    let (mut total, mut rounds) = (0_u64, vec![1_u64]);
    for line in body.lines() {
        let (word, current) = (line.word_at(0), rounds.last().copied().unwrap_or(0));
        match word.name.to_ascii_lowercase().as_str() {
            // What follows may be skipped.
            name if name.starts_with(".if") || matches!(name, ".macro" | ".exitm") => break,
            ".endr" => {
                rounds.pop();
                continue;
            }
            ".rept" | ".rep" | ".irp" | ".irpc" => {
                let is_decimal = !word.rest().starts_with('0');
                let count = word.rest().parse().ok().filter(|_| is_decimal).unwrap_or(0);
                rounds.push(current.saturating_mul(count));
            }
            _ => {}
        }
        total = total.saturating_add(current);
    }
    total.max((!body.range.is_empty()).into())
}

fn check_depth(depth: usize, word: &Word) -> AsmResult<()> {
    if depth >= NESTING_LIMIT {
        return Err(word.error(format!("`{}` nests deeper than the limit of {NESTING_LIMIT}", word.name)));
    }
    Ok(())
}

fn holds(directive: &str, word: &Word, symbols: &Symbols) -> AsmResult<bool> {
    let number = || symbols.number(word.one_operand()?);
    let are_equal = || {
        let (left, right) =
            word.rest().split_once(',').ok_or_else(|| word.error("expected two texts and a comma"))?;
        AsmResult::Ok(left.trim() == right.trim())
    };
    Ok(match directive {
        ".if" | ".ifne" => number()? != 0,
        ".ifeq" => number()? == 0,
        ".iflt" => number()? < 0,
        ".ifle" => number()? <= 0,
        ".ifgt" => number()? > 0,
        ".ifge" => number()? >= 0,
        ".ifdef" => symbols.is_defined(word.rest()),
        ".ifndef" | ".ifnotdef" => !symbols.is_defined(word.rest()),
        ".ifb" => word.rest().is_empty(),
        ".ifnb" => !word.rest().is_empty(),
        ".ifc" | ".ifeqs" => are_equal()?,
        ".ifnc" | ".ifnes" => !are_equal()?,
        _ => return Err(word.error(format!("unknown directive `{directive}`"))),
    })
}
