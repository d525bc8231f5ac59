//! Names: indices, `let` and `for` names, buffers and the built-in values.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Binding, Compiled, Compiler, Purpose, RegisterRef, SizeSet, Value, View, function_names};
use crate::base::diag::{Diagnostic, Span, suggest};
use crate::exec::Grid;
use crate::formula::{Kind, Memory, Op, Term, Ty, Type};
use crate::num::ScalarType;
use crate::syntax::ast::{Expr, Name};
use crate::syntax::{MAX_NESTING, too_deep};

/// The reserved names that are neither registers nor types.
pub const BUILT_IN_VALUES: &[&str] = &[
    "lane", "tid", "group", "lanes", "threads", "groups", "wave", "driver", "true", "false", "poison", "inf",
    "nan", "pi", "rdna",
];

/// Of a `let` that spares work where it is not reached, each for one condition.
const MOST_COPIES: usize = 32;

/// All that the value of a `let` depends on, unless it draws.
#[derive(PartialEq, Eq, Hash)]
pub struct Use {
    name: String,
    arguments: Vec<Value>,
    i: Option<(Value, bool)>,
    after: bool,
    is_index: bool,
}

pub struct Remembered {
    value: Value,
    /// The condition that it was compiled under, if it depends on that.
    reached: Option<Term>,
}

impl<'a> Compiler<'a> {
    pub(super) fn name(&mut self, name: &str, span: &Span) -> Compiled<Value> {
        self.reads.counter |=
            self.local(name).is_some_and(|value| matches!(value, Value::Term(_)) && value.is_constant());
        if let Some(value) = self.local(name) {
            // An index may well come from before the dispatch, but an operand would pass for a result.
            let is_operand = self.context.after && !self.context.is_index;
            return if is_operand { self.as_result(value, span) } else { Ok(value.clone()) };
        }
        match (self.binding(name), &self.context.i) {
            (Some(_), Some((_, true))) if name == "i" => Err(span
                .error("`i` is both a name of this case and the flat index of this array")
                .with_help("give the other one a different name")),
            (None, Some((i, _))) if name == "i" => Ok(i.clone()),
            (Some(binding), _) => self.bound(name, binding, Vec::new(), span),
            (None, _) => self.built_in(name, span),
        }
    }

    fn local(&self, name: &str) -> Option<&Value> {
        self.context.locals.iter().rfind(|(own, _)| own == name).map(|(_, value)| value)
    }

    pub(super) fn binding(&self, name: &str) -> Option<&'a Binding> {
        let (round, scope) = (self.round, self.scope);
        round
            .iter()
            .rfind(|(own, _)| own == name)
            .map(|(_, binding)| binding)
            .or_else(|| scope.names.get(name))
    }

    /// Whether the case, or the statement so far, has given the name a meaning.
    pub fn is_defined(&self, name: &str) -> bool {
        self.local(name).is_some() || self.binding(name).is_some()
    }

    pub fn is_reserved(name: &str) -> bool {
        BUILT_IN_VALUES.contains(&name)
            || ScalarType::from_name(name).is_some()
            || RegisterRef::is_reserved(name)
    }

    pub fn check_unreserved(name: &Name) -> Compiled<()> {
        match Self::is_reserved(&name.text) {
            true => Err(name.span.error(format!("`{}` is reserved; choose another name", name.text))),
            false => Ok(()),
        }
    }

    /// Names an index for the rest of the statement, or of the enclosing [`Compiler::scoped`].
    pub fn bind_index(&mut self, name: &Name, value: Value) -> Compiled<()> {
        Self::check_unreserved(name)?;
        if name.text == "i" {
            self.context.i = Some((value.clone(), false));
        }
        self.context.locals.push((name.text.clone(), value));
        Ok(())
    }

    /// Makes `i` the flat index, unless the statement has an index of that name.
    pub fn bind_flat_index(&mut self, index: Term) {
        if self.local("i").is_none() {
            self.context.i = Some((index.into(), true));
        }
    }

    pub fn scoped<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.context.clone();
        let result = body(self);
        self.context = outer;
        result
    }

    pub(super) fn bound(
        &mut self,
        name: &str,
        binding: &Binding,
        arguments: Vec<Value>,
        span: &Span,
    ) -> Compiled<Value> {
        match binding {
            Binding::Constant { value, from_device } => {
                self.reads.device |= from_device;
                self.reads.counter |= matches!(value, Value::Term(_));
                Ok(value.clone())
            }
            Binding::Buffer(index) => {
                let buffer = &self.scope.buffers[*index];
                self.reads.device |= buffer.from_device;
                let whole = View::whole(Memory::Buffer(*index), buffer.ty.clone());
                Ok(View { after: self.context.after, ..whole }.into())
            }
            Binding::Item { formula, path, from_device } => {
                self.reads.device |= from_device;
                self.reads.counter = true;
                let whole = self.expand(name, formula, &[], arguments, span)?;
                path.iter().try_fold(whole, |value, &k| self.index(&value, Term::int(k as u64), span))
            }
            Binding::Formula(definition) if definition.parameters.len() != arguments.len() => {
                let parameters: Vec<_> = definition.parameters.iter().map(|own| own.text.as_str()).collect();
                let message = format!("`{name}` takes {} values, not {}", parameters.len(), arguments.len());
                Err(span
                    .error(message)
                    .with_help(format!("it is defined as `{name}({})`", parameters.join(", "))))
            }
            Binding::Formula(definition) => {
                self.expand(name, &definition.formula, &definition.parameters, arguments, span)
            }
        }
    }

    fn expand(
        &mut self,
        name: &str,
        formula: &Expr,
        parameters: &[Name],
        arguments: Vec<Value>,
        span: &Span,
    ) -> Compiled<Value> {
        let key = Use {
            name: name.to_owned(),
            arguments,
            i: self.context.i.clone(),
            after: self.context.after,
            is_index: self.context.after && self.context.is_index,
        };
        let (mut reached, mut is_shared) = (self.context.reached, false);
        let earlier = self.memo.get(&key).map_or(&[][..], Vec::as_slice);
        let holds_here = |known: &&Remembered| {
            known.reached.is_none_or(|own| self.guards(reached).any(|guard| guard == own))
        };
        if let Some(known) = earlier.iter().find(holds_here) {
            self.counts.uses_of_reached += u64::from(known.reached.is_some());
            return Ok(known.value.clone());
        }
        // A copy for every condition would double with each `let` of a chain, so the next serves several.
        if let Some(Remembered { reached: Some(last), .. }) =
            earlier.last().filter(|_| earlier.len() >= MOST_COPIES)
        {
            let outer: HashSet<Term> = self.guards(*last).collect();
            reached = self.guards(reached).find(|guard| outer.contains(guard)).unwrap_or(Term::TRUE);
            is_shared = true;
        }
        if self.expanding.iter().any(|own| own == name) {
            return Err(super::defined::recursion(name, span));
        }
        if self.expanding.len() == MAX_NESTING {
            return Err(too_deep(span));
        }
        let (draws, uses_of_reached) = (self.counts.draws, self.counts.uses_of_reached);
        self.expanding.push(name.to_owned());
        let value = self.scoped(|this| {
            this.context.locals =
                parameters.iter().map(|own| own.text.clone()).zip(key.arguments.clone()).collect();
            this.context.reached = reached;
            if is_shared {
                // No constant, so that errors still wait: it may be that no use is reached.
                this.context.reached =
                    this.graph.add(Kind::Apply(Op::Both), Ty::Bool, &[reached, Term::TRUE], span);
            }
            this.reference(formula)
        });
        self.expanding.pop();
        let value = value.map_err(|error| match self.expanding.is_empty() {
            true => error.with_more_help(format!("`{name}` is used at {span}")),
            false => error,
        })?;
        if draws == self.counts.draws {
            self.counts.remembered += 1;
            let reached = (uses_of_reached != self.counts.uses_of_reached).then_some(reached);
            self.memo.entry(key).or_default().push(Remembered { value: value.clone(), reached });
        }
        Ok(value)
    }

    fn built_in(&mut self, name: &str, span: &Span) -> Compiled<Value> {
        self.reads.named_size |= matches!(name, "lanes" | "threads" | "groups" | "wave");
        let term = match name {
            "lane" => self.lane(span),
            "tid" | "group" => {
                let (lane, threads) = (self.lane(span), self.scope.sizes.grid.lanes_per_group() as u64);
                self.int(if name == "tid" { Op::Rem } else { Op::Div }, lane, threads, span)?
            }
            "lanes" => Term::int(self.lane_axis().extent),
            "threads" => Term::int(self.read_sizes(SizeSet::THREADS).lanes_per_group() as u64),
            "groups" => Term::int(self.read_sizes(SizeSet::GROUPS).group_count() as u64),
            "wave" => Term::int(self.read_sizes(SizeSet::WAVE).wave),
            "rdna" => {
                let unknown =
                    || span.error("`rdna` is the generation of an AMD shader, and this test has none");
                Term::int(self.scope.generation.ok_or_else(unknown)?.number())
            }
            "true" => Term::TRUE,
            "false" => Term::FALSE,
            "inf" => Term::real(f64::INFINITY),
            "nan" => Term::real(f64::from_bits(crate::num::Float::F64.nan())),
            "pi" => Term::real(std::f64::consts::PI),
            "poison" => return Ok(Value::Poison),
            "any" => return Ok(Value::Any),
            "driver" => {
                self.reads.device = true;
                return Ok(Value::Text(Arc::clone(&self.scope.driver)));
            }
            _ => {
                if let Some(ty) = ScalarType::from_name(name) {
                    return Ok(Value::Type(Type::Scalar(ty)));
                }
                let register = RegisterRef::named(name, span)?.ok_or_else(|| self.unknown(name, span))?;
                return Ok(Value::Register(Arc::new(RegisterRef { after: self.context.after, ..register })));
            }
        };
        Ok(term.into())
    }

    /// `tid.x`, `groups.y` and the like.
    pub(super) fn component(&mut self, name: &str, axis: usize, span: &Span) -> Compiled<Term> {
        let sizes = match name {
            "tid" | "threads" => self.read_sizes(SizeSet::THREADS).threads,
            _ => self.read_sizes(SizeSet::GROUPS).groups,
        };
        if matches!(name, "threads" | "groups") {
            self.reads.named_size = true;
            return Ok(Term::int(sizes[axis]));
        }
        let flat = self.built_in(name, span)?;
        let flat = self.term(flat, span)?;
        let row = self.int(
            Op::Div,
            flat,
            sizes[..axis].iter().map(|&size| u64::from(size)).product::<u64>(),
            span,
        )?;
        self.int(Op::Rem, row, u64::from(sizes[axis]), span)
    }

    pub fn read_sizes(&mut self, sizes: SizeSet) -> Grid {
        self.reads.sizes |= sizes;
        self.reads.device |= self.scope.sizes.from_device.overlaps(sizes);
        self.scope.sizes.grid
    }

    fn unknown(&self, name: &str, span: &Span) -> Diagnostic {
        let locals = self.context.locals.iter().map(|(own, _)| own.as_str());
        let known = locals
            .chain(self.scope.names.latest().map(String::as_str))
            .chain(BUILT_IN_VALUES.iter().copied());
        let known = known.chain(ScalarType::ALL.map(ScalarType::name)).chain(["exec", "vcc", "scc", "any"]);
        let help = match name {
            "i" => Some("`i` is the flat index when a statement sets or checks a whole array".to_owned()),
            "float" | "double" | "half" | "int" | "uint" => {
                Some(format!("the types are {}", ScalarType::ALL.map(ScalarType::name).join(", ")))
            }
            _ if Self::is_reserved(&name.to_lowercase()) => {
                Some(format!("did you mean `{}`?", name.to_lowercase()))
            }
            _ if function_names().any(|own| own == name) => {
                Some(format!("`{name}` is a function: `{name}(...)`"))
            }
            _ if name.len() == 1 && !self.expanding.is_empty() && self.purpose != Purpose::Constant => Some(
                "a `let` or `for` name sees what is defined before its use, and no index but `i`; pass one in: `let f(j) = ...`".to_owned(),
            ),
            _ => suggest(name, known),
        };
        span.error(format!("`{name}` is not defined")).with_suggestion(help)
    }
}
