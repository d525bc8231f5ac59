//! Statements. The grammar reads `repeat` and `end` as plain lines; they are paired here.

use std::sync::Arc;

use pest::iterators::{Pair, Pairs};

use super::ast::{
    Assignment, Buffer, Definition, Expectation, Expr, Name, Rounds, Sequence, Setting, Shader, ShaderBody,
    SlotClauses, Statement, StatementKind, Unit,
};
use super::{Children, MAX_NESTING, Reader, Rule, template, too_deep};
use crate::base::diag::{Diagnostic, Span};

impl Reader<'_> {
    pub(super) fn statements(&self, pairs: Pairs<Rule>) -> Result<Vec<Arc<Statement>>, Diagnostic> {
        let mut block = Vec::new();
        let mut outer: Vec<(Span, Rounds, Vec<Arc<Statement>>)> = Vec::new();
        for pair in pairs {
            let span = self.span(&pair);
            match pair.as_rule() {
                Rule::line_end | Rule::EOI => {}
                Rule::repeat if outer.len() == MAX_NESTING => return Err(too_deep(&span)),
                Rule::repeat => outer.push((span, self.rounds(pair)?, std::mem::take(&mut block))),
                Rule::end => {
                    let (span, rounds, before) =
                        outer.pop().ok_or_else(|| span.error("this `end` closes no `repeat` or `shader`"))?;
                    let body = std::mem::replace(&mut block, before);
                    block.push(Arc::new(Statement { kind: StatementKind::Repeat { rounds, body }, span }));
                }
                _ => block.push(Arc::new(Statement { kind: self.statement(pair)?, span })),
            }
        }
        match outer.pop() {
            Some((span, ..)) => Err(span.error("this `repeat` has no `end`")),
            None => Ok(block),
        }
    }

    fn statement(&self, pair: Pair<Rule>) -> Result<StatementKind, Diagnostic> {
        let rule = pair.as_rule();
        let parts = &mut Children::of(pair);
        Ok(match rule {
            Rule::test => StatementKind::Test(self.string(&parts.required(Rule::string))?),
            Rule::include => StatementKind::Use(self.string(&parts.required(Rule::string))?),
            Rule::for_each => StatementKind::For {
                names: self.names(parts),
                over: self.sequence(parts.required(Rule::source), 0)?,
            },
            Rule::definition => StatementKind::Let(Arc::new(Definition {
                name: self.name(&parts.required(Rule::name)),
                parameters: self.names(parts),
                formula: self.next_formula(parts)?,
            })),
            Rule::require => StatementKind::Require {
                names: self.names(parts),
                condition: self.clause(parts, Rule::condition)?,
            },
            Rule::skip | Rule::xfail => {
                let (reason, condition) = (self.next_formula(parts)?, self.clause(parts, Rule::condition)?);
                match rule {
                    Rule::skip => StatementKind::Skip { reason, condition },
                    _ => StatementKind::Xfail { reason, condition },
                }
            }
            Rule::omit => {
                StatementKind::Omit(self.next_formula(&mut Children::of(parts.required(Rule::condition)))?)
            }
            Rule::allow => StatementKind::Allow {
                kind: self.name(&parts.required(Rule::name)),
                reason: self.next_formula(parts)?,
                condition: self.clause(parts, Rule::condition)?,
            },
            Rule::setting => {
                let setting = match parts.required(Rule::kw_setting).as_str() {
                    "seed" => Setting::Seed,
                    "wave" => Setting::Wave,
                    "threads" => Setting::Threads,
                    "groups" => Setting::Groups,
                    "lds" => Setting::Lds,
                    _ => Setting::Scratch,
                };
                StatementKind::Setting(setting, self.formulas(parts)?)
            }
            Rule::buffer | Rule::image | Rule::target => StatementKind::Buffer(Box::new(Buffer {
                name: self.name(&parts.required(Rule::name)),
                ty: self.next_formula(parts)?,
                format: self.clause(parts, Rule::format)?,
                is_target: rule == Rule::target,
                at: self.clause(parts, Rule::at)?,
                slot: self.slot(parts)?,
                initial: self.items(parts, 0)?.pop(),
            })),
            Rule::bind => StatementKind::Bind { buffer: self.next_formula(parts)?, slot: self.slot(parts)? },
            Rule::sampler => {
                StatementKind::Sampler { settings: self.items(parts, 0)?.pop(), slot: self.slot(parts)? }
            }
            Rule::subgroups => StatementKind::Subgroups(self.names(parts)),
            Rule::assignment => StatementKind::Assign(Arc::new(Assignment {
                place: self.place(parts.required(Rule::place))?,
                formula: self.next_formula(parts)?,
                selection: self.clause(parts, Rule::selection)?,
            })),
            Rule::push => StatementKind::Push(self.formulas(parts)?),
            Rule::spec => {
                StatementKind::Spec { id: self.next_formula(parts)?, value: self.next_formula(parts)? }
            }
            Rule::shader => StatementKind::Shader(self.shader(parts)?),
            Rule::robustness => {
                StatementKind::RobustnessOff { condition: self.clause(parts, Rule::condition)? }
            }
            Rule::dispatch => StatementKind::Dispatch {
                from: self.clause(parts, Rule::from)?,
                is_queued: parts.optional(Rule::queued).is_some(),
            },
            Rule::draw => StatementKind::Draw(self.items(parts, 0)?.pop()),
            Rule::unbind => StatementKind::Unbind,
            Rule::finish => StatementKind::Finish,
            Rule::expect => StatementKind::Expect(self.expectation(parts)?),
            Rule::assert => StatementKind::Assert(self.next_formula(parts)?),
            Rule::snapshot => StatementKind::Snapshot {
                place: self.place(parts.required(Rule::place))?,
                selection: self.clause(parts, Rule::selection)?,
            },
            _ => unreachable!("{rule:?} is not a statement"),
        })
    }

    fn rounds(&self, pair: Pair<Rule>) -> Result<Rounds, Diagnostic> {
        let mut parts = Children::of(pair);
        let name = parts.optional(Rule::name).map(|name| self.name(&name));
        match self.sequence(parts.required(Rule::source), 0)? {
            Sequence::Range(start, end) => Ok(Rounds { name, start: Some(start), end }),
            Sequence::Items(end) if name.is_none() => Ok(Rounds { name, start: None, end }),
            Sequence::Items(items) => Err(items.span.error("a named `repeat` needs a range, such as `0..4`")),
        }
    }

    fn shader(&self, parts: &mut Children) -> Result<Shader, Diagnostic> {
        let body = match self.clause(parts, Rule::from)? {
            Some(path) => ShaderBody::File(path),
            None => {
                let text =
                    Children::of(parts.required(Rule::shader_block)).required(Rule::shader_text).as_span();
                ShaderBody::Inline(template(self.at(text.start()..text.end()))?)
            }
        };
        Ok(Shader {
            language: self.name(&parts.required(Rule::name)),
            is_onward: parts.optional(Rule::onward).is_some(),
            stage: parts.optional(Rule::stage).map(|stage| self.name(&stage)),
            entry: self.clause(parts, Rule::entry)?,
            version: self.clause(parts, Rule::version)?,
            flags: self.clause(parts, Rule::flags)?,
            validator: self.clause(parts, Rule::validator)?,
            optimize: self.clause(parts, Rule::optimize)?,
            body,
        })
    }

    fn expectation(&self, parts: &mut Children) -> Result<Expectation, Diagnostic> {
        let mut tolerances = Vec::new();
        for tolerance in self.once(parts, Rule::within)?.iter().flat_map(|within| within.clone().into_inner())
        {
            if tolerance.as_rule() == Rule::tolerance {
                let mut tolerance = Children::of(tolerance);
                let unit = match tolerance.optional(Rule::kw_unit).map(|unit| unit.as_str()) {
                    None => Unit::Absolute,
                    Some("ulp") => Unit::Ulp,
                    Some(_) => Unit::Percent,
                };
                tolerances.push((self.next_formula(&mut tolerance)?, unit));
            }
        }
        Ok(Expectation {
            place: self.place(parts.required(Rule::place))?,
            formula: self.next_formula(parts)?,
            tolerances,
            mask: self.clause(parts, Rule::mask)?,
            exact: self.once(parts, Rule::exact)?.is_some(),
            unordered: self.once(parts, Rule::unordered)?.is_some(),
            selection: self.clause(parts, Rule::selection)?,
        })
    }

    fn slot(&self, parts: &mut Children) -> Result<SlotClauses, Diagnostic> {
        let mut slot =
            SlotClauses { dynamic: parts.optional(Rule::dynamic).is_some(), ..SlotClauses::default() };
        for pair in parts.all(Rule::slot) {
            let mut part = Children::of(pair);
            let keyword = part.required(Rule::kw_slot);
            let number = match keyword.as_str() {
                "binding" => &mut slot.binding,
                "set" => &mut slot.set,
                "level" => &mut slot.level,
                _ => &mut slot.index,
            };
            if number.replace(self.next_formula(&mut part)?).is_some() {
                return Err(self.said_twice(&keyword));
            }
        }
        Ok(slot)
    }

    fn names(&self, parts: &mut Children) -> Vec<Name> {
        let Some(names) = parts.optional(Rule::names) else { return Vec::new() };
        Children::of(names).all(Rule::name).iter().map(|name| self.name(name)).collect()
    }

    fn next_formula(&self, parts: &mut Children) -> Result<Expr, Diagnostic> {
        self.formula(parts.required(Rule::formula))
    }

    fn formulas(&self, parts: &mut Children) -> Result<Vec<Expr>, Diagnostic> {
        self.items(&mut Children::of(parts.required(Rule::formulas)), 0)
    }

    /// The formula after an optional keyword, such as `where`.
    fn clause(&self, parts: &mut Children, rule: Rule) -> Result<Option<Expr>, Diagnostic> {
        self.once(parts, rule)?.map(|clause| self.next_formula(&mut Children::of(clause))).transpose()
    }

    fn once<'i>(&self, parts: &mut Children<'i>, rule: Rule) -> Result<Option<Pair<'i, Rule>>, Diagnostic> {
        let first = parts.optional(rule);
        parts.optional(rule).map_or(Ok(first), |second| Err(self.said_twice(&second)))
    }

    fn said_twice(&self, clause: &Pair<Rule>) -> Diagnostic {
        let keyword = clause.as_str().split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        self.span(clause).error(format!("`{keyword}` is said twice in this statement"))
    }
}
