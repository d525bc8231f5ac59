//! Calls: `let`s with parameters, conversions and the built-in functions.

use super::ranges::REDUCTIONS;
use super::{Binding, Compiled, Compiler, Value};
use crate::base::diag::{Diagnostic, Span, suggest};
use crate::formula::{Function, Op, Term, Ty, Type, data};
use crate::num::ScalarType;
use crate::syntax::ast::Expr;

/// What a function's operands, which share one type, must be. A `Float` one takes an `int` as `real`.
#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Number,
    Float,
    /// A float, of which it tells a fact.
    Test,
    Integer,
    TypedInteger,
}

use Takes::*;

const UNIFORM: &[(&str, Function, usize, Takes)] = &[
    ("abs", Function::Abs, 1, Number),
    ("mulhi", Function::MulHi, 2, TypedInteger),
    ("fma", Function::Fma, 3, Float),
    ("sqrt", Function::Sqrt, 1, Float),
    ("copysign", Function::CopySign, 2, Float),
    ("floor", Function::Floor, 1, Float),
    ("ceil", Function::Ceil, 1, Float),
    ("trunc", Function::Trunc, 1, Float),
    ("round_even", Function::RoundEven, 1, Float),
    ("exp", Function::Exp, 1, Float),
    ("exp2", Function::Exp2, 1, Float),
    ("log", Function::Log, 1, Float),
    ("log2", Function::Log2, 1, Float),
    ("pow", Function::Pow, 2, Float),
    ("sin", Function::Sin, 1, Float),
    ("cos", Function::Cos, 1, Float),
    ("tan", Function::Tan, 1, Float),
    ("asin", Function::Asin, 1, Float),
    ("acos", Function::Acos, 1, Float),
    ("atan", Function::Atan, 1, Float),
    ("atan2", Function::Atan2, 2, Float),
    ("sinh", Function::Sinh, 1, Float),
    ("cosh", Function::Cosh, 1, Float),
    ("tanh", Function::Tanh, 1, Float),
    ("erf", Function::Erf, 1, Float),
    ("erfc", Function::Erfc, 1, Float),
    ("isnan", Function::IsNan, 1, Test),
    ("issnan", Function::IsSignalling, 1, Test),
    ("isinf", Function::IsInf, 1, Test),
    ("isfinite", Function::IsFinite, 1, Test),
    ("signbit", Function::SignBit, 1, Test),
    ("next_up", Function::NextUp, 1, Float),
    ("next_down", Function::NextDown, 1, Float),
    ("ulp", Function::Ulp, 1, Float),
    ("flush", Function::Flush, 1, Float),
    ("popcount", Function::PopCount, 1, Integer),
    ("clz", Function::Clz, 1, TypedInteger),
    ("ctz", Function::Ctz, 1, Integer),
    ("reverse", Function::Reverse, 1, TypedInteger),
];

/// The functions with rules of their own, and how each is called.
const SPECIAL: &[&str] = &[
    "min(a, b, ...)",
    "max(a, b, ...)",
    "clamp(x, lo, hi)",
    "ldexp(x, exponent)",
    "field(x, offset, width)",
    "bits(x)",
    "bitcast(T, x)",
    "int(x)",
    "real(x)",
    "nan(T, payload)",
    "snan(T, payload)",
    "len(x)",
    "shape(array)",
    "ballot(cond)",
    "address(buffer)",
    "descriptor(buffer[, fields])",
    "sampler([settings])",
    "random(T[, lo, hi])",
    "normal(T[, mean, deviation])",
    "corners(T)",
    "edges(T)",
    "file(path[, array])",
    "raw_file(path)",
    "after(x)",
    "oneof(a, b, ...)",
];

pub fn function_names() -> impl Iterator<Item = &'static str> {
    let special = SPECIAL.iter().filter_map(|form| form.split('(').next());
    UNIFORM.iter().map(|&(name, ..)| name).chain(special).chain(REDUCTIONS)
}

impl Compiler<'_> {
    pub(super) fn call(&mut self, callee: &Expr, arguments: &[Expr], span: &Span) -> Compiled<Value> {
        if let Some(name) = callee.as_name() {
            if let Some(binding @ Binding::Formula(definition)) = self.binding(name)
                && !definition.parameters.is_empty()
            {
                let arguments =
                    arguments.iter().map(|argument| self.reference(argument)).collect::<Compiled<_>>()?;
                return self.bound(name, binding, arguments, span);
            }
            if function_names().any(|own| own == name) {
                return self.built_in_call(name, arguments, span);
            }
            if !self.is_defined(name) && !Self::is_reserved(name) {
                let known = function_names().chain(ScalarType::ALL.map(ScalarType::name));
                let known = known.map(String::from).chain(self.scope.names.latest().cloned());
                return Err(callee
                    .span
                    .error(format!("there is no function `{name}`"))
                    .with_suggestion(suggest(name, known)));
            }
        }
        match (self.reference(callee)?, arguments) {
            (Value::Type(Type::Scalar(ty)), [value]) => self.converted(Ty::Typed(ty), value),
            (Value::Type(Type::Scalar(ty)), _) => Err(span.error(format!("`{ty}(x)` converts one value"))),
            (other, _) => Err(self.expected("a function or a scalar type", &other, &callee.span)),
        }
    }

    fn built_in_call(&mut self, name: &str, arguments: &[Expr], span: &Span) -> Compiled<Value> {
        Ok(match (name, arguments) {
            ("after", [formula]) => self.after(formula, span)?,
            ("descriptor", [buffer, options @ ..]) if options.len() < 2 => {
                self.descriptor(buffer, options.first(), span)?
            }
            ("sampler", [] | [_]) => self.sampler_descriptor(arguments.first(), span)?,
            ("file", [path]) => self.file(path)?,
            ("file", [path, array]) => self.archived_array(path, array)?,
            ("raw_file", [path]) => self.raw_file(path)?,
            ("int", [value]) => self.converted(Ty::Int, value)?,
            ("real", [value]) => self.converted(Ty::Real, value)?,
            ("bitcast", [ty, formula]) => {
                let (ty, value) = (self.scalar_type(ty)?, self.reference(formula)?);
                self.each_scalar(value, span, &|this, value| this.bitcast(ty, &value, span))?
            }
            ("shape", [array]) => match self.reference(array)? {
                Value::View(view) if view.length.is_none() => Value::List(
                    view.ty.dimensions().into_iter().map(|length| Term::int(length).into()).collect(),
                ),
                other => return Err(self.expected("an array", &other, &array.span)),
            },
            (_, [list]) if REDUCTIONS.contains(&name) => {
                let items = self.reference(list)?;
                self.reduce_list(name, &items, None, &list.span)?
            }
            ("edges", [ty]) => Value::Edges(self.scalar_type(ty)?),
            ("corners", [ty]) => {
                let ty = self.scalar_type(ty)?;
                Value::List(
                    data::corners(ty)
                        .into_iter()
                        .map(|value| Term::constant(Ty::Typed(ty), value).into())
                        .collect(),
                )
            }
            ("oneof", [_, ..]) => {
                let items = self.references(arguments)?;
                Value::OneOf(self.share_type(items)?.into())
            }
            _ => self.scalar_call(name, arguments, span)?.into(),
        })
    }

    fn scalar_call(&mut self, name: &str, arguments: &[Expr], span: &Span) -> Compiled<Term> {
        match (name, arguments) {
            ("min" | "max", [_, _, ..]) | ("clamp", [_, _, _]) => {
                let terms = self.operands(name, arguments, Number, true)?;
                terms[1..].iter().enumerate().try_fold(terms[0], |result, (k, &next)| {
                    let function = if name == "max" || name == "clamp" && k == 0 {
                        Function::Max
                    } else {
                        Function::Min
                    };
                    self.apply(Op::Function(function), result.ty, &[result, next], span)
                })
            }
            ("ldexp", [_, _]) => self.with_counts(name, Function::Ldexp, Float, arguments, span),
            ("field", [_, _, _]) => self.with_counts(name, Function::Field, Integer, arguments, span),
            ("bits", [value]) => {
                let term = self.scalar(value)?;
                let ty = term.ty.typed().ok_or_else(|| needs_type(name, term.ty, &value.span))?;
                self.apply(Op::Bitcast, Ty::Typed(ty.unsigned()), &[term], span)
            }
            ("nan" | "snan", [ty, payload]) => self.nan(name == "nan", ty, payload, span),
            ("len", [list]) => match self.reference(list)? {
                Value::Type(Type::Array(_, length)) => Ok(Term::int(length)),
                other => self
                    .length(&other, span)?
                    .ok_or_else(|| self.expected("a list or an array", &other, &list.span)),
            },
            ("ballot", [condition]) => self.ballot(condition, span),
            ("address", [buffer]) => self.address(buffer),
            ("random", [ty, range @ ..]) if matches!(range.len(), 0 | 2) => {
                let ty = self.scalar_type(ty)?;
                self.random(ty, range, span)
            }
            ("normal", [ty, shape @ ..]) if matches!(shape.len(), 0 | 2) => {
                let ty = self.scalar_type(ty)?;
                self.normal(ty, shape, span)
            }
            _ => match UNIFORM.iter().find(|(own, ..)| *own == name) {
                Some(&(_, function, count, takes)) if count == arguments.len() => {
                    let terms = self.operands(name, arguments, takes, false)?;
                    self.apply(
                        Op::Function(function),
                        if takes == Test { Ty::Bool } else { terms[0].ty },
                        &terms,
                        span,
                    )
                }
                Some((_, _, count, _)) => {
                    Err(span.error(format!("`{name}` takes {count} values, not {}", arguments.len())))
                }
                None => {
                    let form = SPECIAL.iter().find(|form| form.split('(').next() == Some(name));
                    let form = form.map_or(format!("{name}(f for j in a..b)"), |form| (*form).to_owned());
                    Err(span.error(format!("`{name}` is called as `{form}`")))
                }
            },
        }
    }

    fn references<'e>(&mut self, arguments: &'e [Expr]) -> Compiled<Vec<(Value, &'e Span)>> {
        arguments.iter().map(|argument| Ok((self.reference(argument)?, &argument.span))).collect()
    }

    fn operands(
        &mut self,
        name: &str,
        arguments: &[Expr],
        takes: Takes,
        strict: bool,
    ) -> Compiled<Vec<Term>> {
        let values = self.references(arguments)?;
        let terms = self.unify(values, strict)?;
        let (ty, span) = (terms[0].ty, &arguments[0].span);
        let wanted = match takes {
            Float | Test if ty == Ty::Int => {
                return terms
                    .into_iter()
                    .map(|term| self.meet(&term.into(), Ty::Real, false, span))
                    .collect();
            }
            TypedInteger if ty == Ty::Int => return Err(needs_type(name, ty, span)),
            Float | Test if ty.float().is_none() => "floats",
            Integer | TypedInteger if !ty.is_integer() => "integers",
            Number if ty == Ty::Bool => "numbers",
            _ => return Ok(terms),
        };
        Err(span.error(format!("`{name}` takes {wanted}, not {ty}")))
    }

    /// A function of one value and of integers of any type.
    fn with_counts(
        &mut self,
        name: &str,
        function: Function,
        takes: Takes,
        arguments: &[Expr],
        span: &Span,
    ) -> Compiled<Term> {
        let mut terms = self.operands(name, &arguments[..1], takes, false)?;
        for count in &arguments[1..] {
            terms.push(self.integer(count)?);
        }
        self.apply(Op::Function(function), terms[0].ty, &terms, span)
    }

    fn converted(&mut self, ty: Ty, formula: &Expr) -> Compiled<Value> {
        let (value, span) = (self.reference(formula)?, &formula.span);
        self.each_scalar(value, span, &|this, value| this.convert(&value, ty, span))
    }

    fn convert(&mut self, value: &Value, ty: Ty, span: &Span) -> Compiled<Term> {
        match value {
            Value::Poison => self.meet(value, ty, false, span),
            Value::Choice(index, items) if items.contains(&Value::Poison) => {
                let items =
                    self.for_choice(*index, items, span, |this, item| this.convert(item, ty, span))?;
                Ok(self.pick(*index, &items, span))
            }
            _ => {
                let term = self.term(value.clone(), span)?;
                self.apply(Op::Convert, ty, &[term], span)
            }
        }
    }

    fn bitcast(&mut self, ty: ScalarType, value: &Value, span: &Span) -> Compiled<Term> {
        let source = match self.type_of(value, span)? {
            Some(Ty::Typed(own)) if own.bits() == ty.bits() => own,
            Some(Ty::Int) | None => ty.unsigned(),
            Some(own) => {
                return Err(span.error(format!(
                    "`bitcast` to {ty} needs {} bits, not a value of type {own}",
                    ty.bits()
                )));
            }
        };
        let bits = self.meet(value, Ty::Typed(source), false, span)?;
        self.apply(Op::Bitcast, Ty::Typed(ty), &[bits], span)
    }

    fn nan(&mut self, quiet: bool, ty: &Expr, payload: &Expr, span: &Span) -> Compiled<Term> {
        let scalar = self.scalar_type(ty)?;
        let float = scalar.float().ok_or_else(|| ty.span.error(format!("{scalar} has no NaN")))?;
        if !float.has_infinity() {
            return Err(ty
                .span
                .error(format!("{scalar} has one NaN, `{scalar}.nan`, and it has no payload")));
        }
        let payload = self.integer(payload)?;
        // A signalling NaN without a payload would be an infinity.
        let above = self.int(Op::Le, Term::int(u8::from(!quiet)), payload, span)?;
        let below = self.int(Op::Lt, payload, float.quiet_bit(), span)?;
        let fits = self.and(above, below, span);
        let payload = self.apply(
            Op::Require("{} is not a payload of this NaN"),
            Ty::Int,
            &[payload, fits, payload],
            span,
        )?;
        let bits = self.int(Op::Or, payload, if quiet { float.nan() } else { float.infinity() }, span)?;
        let bits = self.apply(Op::Convert, Ty::Typed(scalar.unsigned()), &[bits], span)?;
        self.apply(Op::Bitcast, Ty::Typed(scalar), &[bits], span)
    }

    fn scalar_type(&mut self, expr: &Expr) -> Compiled<ScalarType> {
        match self.ty(expr)? {
            Type::Scalar(scalar) => Ok(scalar),
            other => Err(expr.span.error(format!("expected a scalar type, found {other}"))),
        }
    }
}

fn needs_type(name: &str, ty: Ty, span: &Span) -> Diagnostic {
    let example = if ty == Ty::Real { "f32" } else { "u32" };
    span.error(format!("`{name}` needs a value with a width, and {ty} has none"))
        .with_help(format!("convert it first, as in `{example}(x)`"))
}
