//! Runs through a case's statements from top to bottom and collects its steps.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use super::bindings::Slots;
use super::declarations::Declarations;
use super::dispatch::Running;
use super::registers::RegisterStatements;
use super::{Case, CasePlan, Check, Environment, MAX_STATEMENTS, Step, expectation};
use crate::base::diag::{Span, suggest};
use crate::base::stack;
use crate::exec::registry;
use crate::formula::compile::{Binding, Compiled, Compiler, Purpose};
use crate::formula::eval::in_time;
use crate::formula::{Memory, Term};
use crate::syntax::ast::{Expr, Name, Rounds, Statement, StatementKind};

pub struct Builder<'a> {
    plan: &'a CasePlan,
    pub declarations: Declarations<'a>,
    pub case: Case,
    pub slots: Slots,
    pub running: Running,
    pub registers: RegisterStatements,
    pub seed: u64,
    /// How many statements have set each buffer or register, which their draws follow from.
    pub times_set: HashMap<Memory, u64>,
    /// The names that last as long as the current `repeat` rounds.
    pub round: Vec<(String, Binding)>,
    pub in_preamble: bool,
    repeats: usize,
    choices_made: usize,
    executed: u64,
    /// The setup since the last dispatch, and all that one has followed.
    undispatched: Vec<Arc<Statement>>,
    dispatched: HashSet<*const Statement>,
    /// No dispatch has run since the current round began.
    round_is_new: bool,
}

pub fn build(plan: &CasePlan, environment: &Environment, deadline: Instant) -> Compiled<Case> {
    let test = &plan.test;
    let mut builder = Builder {
        plan,
        declarations: Declarations::new(test, environment, deadline),
        case: Case {
            span: test.span.clone(),
            skip: None,
            xfail: None,
            rounds_from_device: false,
            requirements: Vec::new(),
            buffers: Vec::new(),
            steps: Vec::new(),
        },
        slots: Slots::default(),
        running: Running::default(),
        registers: RegisterStatements::default(),
        seed: 0,
        times_set: HashMap::new(),
        round: Vec::new(),
        in_preamble: true,
        repeats: 0,
        choices_made: 0,
        executed: 0,
        undispatched: Vec::new(),
        dispatched: HashSet::new(),
        round_is_new: true,
    };
    builder.block(&test.preamble)?;
    builder.in_preamble = false;
    builder.block(&test.body)?;
    builder.finish()
}

impl Builder<'_> {
    fn block(&mut self, statements: &[Arc<Statement>]) -> Compiled<()> {
        for statement in statements {
            if self.case.skip.is_some() {
                break;
            }
            self.count(1, &statement.span)?;
            in_time(self.declarations.deadline)?;
            self.statement(statement).map_err(|error| error.at(&statement.span))?;
        }
        Ok(())
    }

    fn count(&mut self, statements: u64, span: &Span) -> Compiled<()> {
        self.executed = self.executed.saturating_add(statements);
        if self.executed > MAX_STATEMENTS {
            return Err(span.error("this case exceeds the limit of a million executed statements"));
        }
        Ok(())
    }

    fn statement(&mut self, statement: &Arc<Statement>) -> Compiled<()> {
        let span = &statement.span;
        match &statement.kind {
            StatementKind::Test(_) | StatementKind::Use(_) => unreachable!("loading takes these out"),
            StatementKind::For { names, .. } => {
                let Some(choice) = self.plan.choices.get(self.choices_made) else {
                    return Err(self.plan.stopped.clone().expect("a `for` has a value or an error"));
                };
                self.choices_made += 1;
                self.declarations.choose(names, choice)?;
            }
            StatementKind::Let(definition) => {
                self.declarations.define(definition)?;
                if self.repeats > 0 {
                    self.round.push((definition.name.text.clone(), Binding::Formula(Arc::clone(definition))));
                }
            }
            StatementKind::Require { names, condition } => self.require(names, condition.as_ref())?,
            StatementKind::Skip { reason, condition } => {
                self.case.skip = self.reason(reason, condition.as_ref())?
            }
            StatementKind::Xfail { reason, condition } => {
                let reason = self.reason(reason, condition.as_ref())?;
                self.case.xfail = self.case.xfail.take().or(reason);
            }
            StatementKind::Repeat { rounds, body } => self.repeat(rounds, body, span)?,
            StatementKind::Dispatch => self.dispatch_now(span)?,
            StatementKind::Expect(own) => {
                self.check(span, |compiler| expectation::expect(compiler, own, span))?
            }
            StatementKind::Assert(own) => {
                self.check(span, |compiler| expectation::assert(compiler, own, span))?
            }
            StatementKind::Snapshot { place, selection } => {
                self.check(span, |compiler| {
                    expectation::snapshot(compiler, place, selection.as_ref(), span)
                })?;
            }
            _ => {
                self.set_up(statement)?;
                self.undispatched.push(Arc::clone(statement));
            }
        }
        Ok(())
    }

    fn applies(&mut self, condition: Option<&Expr>) -> Compiled<bool> {
        let Some(condition) = condition else { return Ok(true) };
        Ok(self.declarations.constants(&condition.span, |compiler| compiler.flag(condition))?.0)
    }

    fn reason(&mut self, reason: &Expr, condition: Option<&Expr>) -> Compiled<Option<String>> {
        let (reason, _) = self.declarations.constants(&reason.span, |compiler| compiler.text(reason))?;
        Ok(self.applies(condition)?.then_some(reason))
    }

    fn require(&mut self, names: &[Name], condition: Option<&Expr>) -> Compiled<()> {
        if let Some(unknown) =
            names.iter().find(|name| registry::known_names().all(|known| known != name.text))
        {
            let message = format!("`{}` is not a Vulkan feature or extension", unknown.text);
            return Err(unknown
                .span
                .error(message)
                .with_suggestion(suggest(&unknown.text, registry::known_names())));
        }
        if self.applies(condition)? {
            self.case.requirements.extend(names.iter().map(|name| name.text.clone()));
        }
        Ok(())
    }

    fn repeat(&mut self, rounds: &Rounds, body: &[Arc<Statement>], span: &Span) -> Compiled<()> {
        if self.repeats == 0 {
            // Counting ahead refuses a long loop at once, not after a million statements were built.
            let (executed, declarations) = (self.executed, self.declarations.clone());
            let counted = self.count_ahead(rounds, body, span);
            let is_over = self.executed > MAX_STATEMENTS;
            (self.executed, self.declarations) = (executed, declarations);
            if is_over {
                return counted;
            }
        }
        self.each_round(rounds, span, |this| {
            let was_new = std::mem::replace(&mut this.round_is_new, true);
            this.count(body.is_empty().into(), span)?;
            this.block(body)?;
            this.round_is_new &= was_new;
            Ok(())
        })
    }

    fn count_ahead(&mut self, rounds: &Rounds, body: &[Arc<Statement>], span: &Span) -> Compiled<()> {
        let each = body.len().max(1) as u64;
        let (range, _) = self.range_of(rounds, span)?;
        self.count(
            each.saturating_mul(u64::try_from(range.end.abs_diff(range.start)).unwrap_or(u64::MAX)),
            span,
        )?;
        if !body.iter().any(|statement| matches!(statement.kind, StatementKind::Repeat { .. })) {
            return Ok(());
        }
        self.each_round(rounds, span, |this| {
            body.iter().try_for_each(|statement| match &statement.kind {
                StatementKind::Repeat { rounds, body } => this.count_ahead(rounds, body, &statement.span),
                StatementKind::Let(_) => this.statement(statement),
                _ => Ok(()),
            })
        })
    }

    fn range_of(&mut self, rounds: &Rounds, span: &Span) -> Compiled<(std::ops::Range<i128>, bool)> {
        self.declarations.constants(span, |compiler| {
            let start = rounds
                .start
                .as_ref()
                .map_or(Ok(0), |start| compiler.number(start, "a bound", i128::MIN..=i128::MAX))?;
            let end = compiler.integer(&rounds.end)?;
            match compiler.constant(end, &rounds.end.span)? {
                end if end < start => Err(rounds
                    .end
                    .span
                    .error(format!("the rounds end at {end}, before they start at {start}"))),
                end => Ok(start..end),
            }
        })
    }

    /// Runs `round` with the index named, and forgets what each round named.
    fn each_round(
        &mut self,
        rounds: &Rounds,
        span: &Span,
        mut round: impl FnMut(&mut Self) -> Compiled<()>,
    ) -> Compiled<()> {
        let (range, from_device) = self.range_of(rounds, span)?;
        self.case.rounds_from_device |= from_device;
        for index in range {
            let outer = self.round.len();
            if let Some(name) = &rounds.name {
                let binding = Binding::Constant { value: Term::int(index).into(), from_device };
                self.declarations.bind(name, binding.clone())?;
                self.round.push((name.text.clone(), binding));
            }
            self.repeats += 1;
            let result = stack::deeper(|| round(self));
            self.repeats -= 1;
            for (name, _) in self.round.drain(outer..) {
                self.declarations.scope.names.remove(&name);
            }
            result?;
            if self.case.skip.is_some() {
                break;
            }
        }
        Ok(())
    }

    fn dispatch_now(&mut self, span: &Span) -> Compiled<()> {
        self.dispatch(span)?;
        self.dispatched.extend(self.undispatched.drain(..).map(|statement| Arc::as_ptr(&statement)));
        self.round_is_new = false;
        self.declarations.read_sizes.clear();
        Ok(())
    }

    fn check(&mut self, span: &Span, compile: impl FnOnce(&mut Compiler) -> Compiled<Check>) -> Compiled<()> {
        if self.round_is_new || !self.undispatched.is_empty() {
            self.dispatch_now(span)?;
        }
        let mut compiler = self.declarations.compiler(Purpose::Check);
        compiler.registers = self.running.register_types.as_ref();
        let check = compile(&mut compiler)?;
        let is_register = |(memory, _): (Memory, Term)| !matches!(memory, Memory::Buffer(_));
        if compiler.registers.is_none()
            && check.comparisons.iter().filter_map(|own| own.location).any(is_register)
        {
            return Err(span.error("registers belong to `shader rdna2`"));
        }
        let Some(Step::Dispatch(dispatch)) = self.case.steps.last_mut() else {
            unreachable!("a check follows its dispatch")
        };
        dispatch.checks.push(check);
        Ok(())
    }

    fn finish(mut self) -> Compiled<Case> {
        if self.case.skip.is_some() {
            self.case.steps.clear();
        } else {
            if self.case.comparing_checks().next().is_none() {
                return Err(self.case.compares_nothing());
            }
            // In the last round of a `repeat`, setup may trail that earlier rounds dispatched.
            if let Some(idle) =
                self.undispatched.iter().find(|own| !self.dispatched.contains(&Arc::as_ptr(own)))
            {
                let help = "statements run from top to bottom: move it up, or add a check after it";
                return Err(idle.span.error("no dispatch follows this statement").with_help(help));
            }
            self.check_everything_used()?;
        }
        Ok(Case { buffers: self.declarations.scope.buffers, ..self.case })
    }
}
