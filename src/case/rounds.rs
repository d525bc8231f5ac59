//! The rounds of a `repeat`, and the limit on how many statements a case executes.

use std::ops::Range;
use std::sync::Arc;

use super::MAX_STATEMENTS;
use super::declarations::Declarations;
use crate::base::diag::Span;
use crate::base::stack;
use crate::formula::Term;
use crate::formula::compile::{Binding, Compiled};
use crate::syntax::ast::{Rounds, Statement, StatementKind};

/// The values of the index, and whether they depend on the device.
pub fn range(declarations: &mut Declarations, rounds: &Rounds, span: &Span) -> Compiled<(Range<i128>, bool)> {
    declarations.constants(span, |compiler| {
        let start = rounds
            .start
            .as_ref()
            .map_or(Ok(0), |start| compiler.number(start, "a bound", i128::MIN..=i128::MAX))?;
        let end = compiler.integer(&rounds.end)?;
        match compiler.constant(end, &rounds.end.span)? {
            end if end < start => {
                Err(rounds.end.span.error(format!("the rounds end at {end}, before they start at {start}")))
            }
            end => Ok(start..end),
        }
    })
}

/// How many statements a case has executed.
#[derive(Clone, Copy, Default)]
pub struct StatementCount(u64);

impl StatementCount {
    pub fn add(&mut self, statements: u64, span: &Span) -> Compiled<()> {
        self.0 = self.0.saturating_add(statements);
        if self.0 > MAX_STATEMENTS {
            return Err(span.error("this case exceeds the limit of a million executed statements"));
        }
        Ok(())
    }

    /// Refuses a long `repeat` at once, and not after a million statements were built. It builds none:
    /// it reads only bounds and the names that they may use.
    pub fn foresee(
        mut self,
        declarations: &Declarations,
        rounds: &Rounds,
        body: &[Arc<Statement>],
        span: &Span,
    ) -> Compiled<()> {
        let counted = self.add_rounds(&mut declarations.clone(), rounds, body, span);
        // Any other error is for the statement itself to report, if it is reached.
        if self.0 > MAX_STATEMENTS { counted } else { Ok(()) }
    }

    fn add_rounds(
        &mut self,
        declarations: &mut Declarations,
        rounds: &Rounds,
        body: &[Arc<Statement>],
        span: &Span,
    ) -> Compiled<()> {
        let (range, from_device) = range(declarations, rounds, span)?;
        let count = u64::try_from(range.end.abs_diff(range.start)).unwrap_or(u64::MAX);
        self.add(count.saturating_mul(body.len().max(1) as u64), span)?;
        if !body.iter().any(|statement| matches!(statement.kind, StatementKind::Repeat { .. })) {
            return Ok(());
        }
        for index in range {
            let mut named = Vec::from_iter(&rounds.name);
            if let Some(name) = &rounds.name {
                declarations.bind(name, Binding::Constant { value: Term::int(index).into(), from_device })?;
            }
            for statement in body {
                match &statement.kind {
                    StatementKind::Repeat { rounds, body } => {
                        stack::deeper(|| self.add_rounds(declarations, rounds, body, &statement.span))?;
                    }
                    StatementKind::Let(definition) => {
                        declarations.define(definition)?;
                        named.push(&definition.name);
                    }
                    _ => {}
                }
            }
            named.iter().for_each(|name| declarations.scope.names.remove(&name.text));
        }
        Ok(())
    }
}
