//! Labels and `.set` names, and the values of expressions that use them.
//!
//! Invariant: a name means the definition that it has where it is used or, if it has none yet, its last.

use std::collections::{HashMap, HashSet};
use std::ops::{Range, RangeInclusive};
use std::rc::Rc;

use super::expression::{Evaluated, Expression, Term};
use super::parse::{Item, ItemKind};
use super::sections::SectionOffset;
use super::{AsmResult, NESTING_LIMIT, error};
use crate::amd::isa::Generation;
use crate::amd::isa::names::NAMED_REGISTERS;
use crate::base::diag::{self, TextError};

/// Definitions can double an expression that waits for a label, line after line.
const MOST_TERMS: usize = 4096;

const PREDEFINED: [(&str, i64); 7] = [
    ("UC_VERSION_GFX7", 0),
    ("UC_VERSION_GFX10", 4),
    ("UC_VERSION_GFX11", 6),
    ("UC_VERSION_GFX12", 9),
    ("UC_VERSION_W64_BIT", 0x2000),
    ("UC_VERSION_W32_BIT", 0x4000),
    ("UC_VERSION_MDP_BIT", 0x8000),
];

const GENERATION_SYMBOLS: [&str; 2] = [".amdgcn.gfx_generation_number", ".option.machine_version_major"];

pub struct Symbols {
    labels: HashMap<Rc<str>, SectionOffset>,
    variables: HashMap<Rc<str>, Expression>,
    /// How often each numeric label has been defined.
    local_labels: HashMap<String, usize>,
    /// What `.size` has said.
    pub sizes: HashMap<String, u32>,
    /// Each of these is 0 unless it is defined.
    pub weak: HashSet<String>,
    /// The value of `.`.
    pub here: SectionOffset,
    generation: Generation,
}

impl Symbols {
    pub fn new(generation: Generation) -> Symbols {
        let (labels, variables, local_labels, sizes, weak, here) = Default::default();
        Symbols { labels, variables, local_labels, sizes, weak, here, generation }
    }

    pub fn define_label(&mut self, name: &str, range: &Range<usize>) -> AsmResult<()> {
        if name.bytes().all(|byte| byte.is_ascii_digit()) {
            let count = self.local_labels.entry(name.to_owned()).or_default();
            self.labels.insert(format!("{name}:{count}").into(), self.here);
            *count += 1;
        } else if self.variables.contains_key(name) || self.labels.insert(name.into(), self.here).is_some() {
            let help = "a numeric label may repeat: write `1:`, and refer to it as `1b` or `1f`".to_owned();
            return Err(error(format!("`{name}` is already defined"), range).with_help(help));
        }
        Ok(())
    }

    pub fn assign(&mut self, name: &str, value: &Item) -> AsmResult<()> {
        if self.labels.contains_key(name) || name == "." {
            return Err(error(format!("`{name}` is a label, and cannot be given a value"), &value.range));
        }
        let bound = self.bind(value)?;
        let constant = bound.evaluate(SectionOffset::value).ok().filter(|_| !bound.is_deferred());
        self.variables
            .insert(name.into(), constant.map_or(bound, |value| Expression::of(Term::Number(value.number))));
        Ok(())
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.labels.contains_key(name) || self.variables.contains_key(name)
    }

    pub fn labels(&self) -> impl Iterator<Item = (&str, SectionOffset)> {
        self.labels.iter().map(|(name, &position)| (&**name, position))
    }

    /// The item's expression, with the names that are defined by now replaced.
    pub fn bind(&self, item: &Item) -> AsmResult<Expression> {
        let ItemKind::Expression(expression) = &item.kind else {
            return Err(error("expected a number", &item.range));
        };
        self.substitute(expression, &item.range)
    }

    /// The expression with no name left in it.
    pub fn complete(&self, expression: &Expression, range: &Range<usize>) -> AsmResult<Expression> {
        let mut expression = self.substitute(expression, range)?;
        for _ in 0..NESTING_LIMIT {
            match expression.first_symbol() {
                None => return Ok(expression),
                Some(name) if !self.is_defined(name) => return Err(self.unknown(name, range)),
                Some(_) => expression = self.substitute(&expression, range)?,
            }
        }
        Err(error(
            format!("definitions form a circle, or nest deeper than the limit of {NESTING_LIMIT}"),
            range,
        ))
    }

    /// The value of an item that has to be known where it stands.
    pub fn number(&self, item: &Item) -> AsmResult<i64> {
        let expression = self.complete(&self.bind(item)?, &item.range)?;
        match expression.evaluate(SectionOffset::value).map_err(|message| error(message, &item.range))? {
            Evaluated { number, section: None } if expression.relocation.is_none() => Ok(number),
            _ => Err(error("expected a number, not an address", &item.range)),
        }
    }

    pub fn number_in(&self, item: &Item, bounds: RangeInclusive<i64>, what: &str) -> AsmResult<i64> {
        let number = self.number(item)?;
        if !bounds.contains(&number) {
            let (least, most) = bounds.into_inner();
            return Err(error(format!("{what} must be from {least} to {most}, not {number}"), &item.range));
        }
        Ok(number)
    }

    fn substitute(&self, expression: &Expression, range: &Range<usize>) -> AsmResult<Expression> {
        let mut result = Expression { terms: Vec::new(), relocation: expression.relocation };
        for term in &expression.terms {
            match term {
                Term::Symbol(name) if self.variables.contains_key(name) => {
                    result.terms.extend_from_slice(&self.variables[name].terms);
                    result.relocation = result.relocation.or(self.variables[name].relocation);
                }
                Term::Symbol(name) => result.terms.push(self.look_up(name)),
                _ => result.terms.push(term.clone()),
            }
            if result.terms.len() > MOST_TERMS {
                return Err(error(
                    format!("the expression has more than the limit of {MOST_TERMS} terms"),
                    range,
                ));
            }
        }
        Ok(result)
    }

    fn look_up(&self, name: &Rc<str>) -> Term {
        let name = self.local_label(name).unwrap_or_else(|| Rc::clone(name));
        let predefined = || PREDEFINED.iter().find(|(known, _)| *known == &*name);
        match self.labels.get(&name) {
            Some(&position) => Term::Address(position),
            None if &*name == "." => Term::Address(self.here),
            None if GENERATION_SYMBOLS.contains(&&*name) => Term::Number(self.generation.major().into()),
            None => predefined().map_or(Term::Symbol(Rc::clone(&name)), |&(_, number)| Term::Number(number)),
        }
    }

    /// The unique name of the label that `1b` or `1f` means here.
    fn local_label(&self, name: &str) -> Option<Rc<str>> {
        let number = name.strip_suffix(['b', 'f']).filter(|_| name.as_bytes()[0].is_ascii_digit())?;
        let defined = self.local_labels.get(number).copied().unwrap_or(0) as i64;
        Some(format!("{number}:{}", defined - i64::from(name.ends_with('b'))).into())
    }

    pub fn unknown(&self, name: &str, range: &Range<usize>) -> TextError {
        if let Some((number, _)) = name.split_once(':') {
            return error(format!("there is no label `{number}:` in that direction"), range);
        }
        let defined = self.labels.keys().chain(self.variables.keys()).map(|name| &**name);
        let known = defined.chain(NAMED_REGISTERS.map(|(name, ..)| name));
        let is_register = name.starts_with(['V', 'S']) && name[1..].parse::<u8>().is_ok();
        let help = is_register.then(|| "register names are in lower case".to_owned());
        error(format!("`{name}` is not defined"), range)
            .with_help(help.or_else(|| diag::suggest(name, known)))
    }
}
