//! Subscripts, slices and fields of lists, records, buffers and types.

use std::sync::Arc;

use super::ranges::LONGEST_LIST;
use super::{Compiled, Compiler, Value, View};
use crate::base::diag::{Diagnostic, Span, suggest};
use crate::base::stack;
use crate::formula::{Function, Op, Term, Ty, Type, data};
use crate::num::ScalarType;
use crate::syntax::ast::{Expr, ExprKind, Name, Subscript};
use crate::syntax::{MAX_NESTING, too_deep};

/// No type is larger, so sums of sizes cannot overflow.
const LARGEST_TYPE: u64 = 1 << 46;
const MOST_FIELDS: usize = 1 << 16;

impl Compiler<'_> {
    pub(super) fn subscript(&mut self, base: &Expr, subscript: &Subscript, span: &Span) -> Compiled<Value> {
        if let Some(file @ ("v" | "s")) = base.as_name() {
            return self.numbered_registers(file == "v", subscript, span);
        }
        self.dimensioned(base, subscript, span).map(|(value, _)| value)
    }

    /// The value, and how many of the subscripts that it ends in are dimensions of a type.
    fn dimensioned(&mut self, base: &Expr, subscript: &Subscript, span: &Span) -> Compiled<(Value, usize)> {
        let (value, written) = match &base.kind {
            ExprKind::Index(inner, own) if !matches!(inner.as_name(), Some("v" | "s")) => {
                stack::deeper(|| self.dimensioned(inner, own, &base.span))?
            }
            _ => (self.reference(base)?, 0),
        };
        match value {
            Value::Type(ty) => {
                Ok((Value::Type(self.array_type(&ty, written, subscript, span)?), written + 1))
            }
            _ => Ok((self.subscripted(&value, subscript, span)?, 0)),
        }
    }

    pub fn subscripted(&mut self, value: &Value, subscript: &Subscript, span: &Span) -> Compiled<Value> {
        match subscript {
            Subscript::At(index) => {
                let index = self.integer(index)?;
                self.index(value, index, span)
            }
            Subscript::Slice(start, end) => {
                let (start, end) = (self.integer(start)?, self.integer(end)?);
                self.slice(value, start, end, span)
            }
            Subscript::Empty => Err(span.error("an index is missing")),
            Subscript::Registers(..) => {
                Err(span.error("`a:b` is for registers").with_help("a slice is `a..b`, which excludes `b`"))
            }
        }
    }

    /// `T[n][m]` is `n` rows of `m`, so a further subscript goes under those written before it.
    fn array_type(
        &mut self,
        ty: &Type,
        written: usize,
        subscript: &Subscript,
        span: &Span,
    ) -> Compiled<Type> {
        fn insert(ty: &Type, depth: usize, length: u64) -> Type {
            match ty {
                Type::Array(element, own) if depth > 0 => {
                    Type::array(insert(element, depth - 1, length), *own)
                }
                _ => Type::array(ty.clone(), length),
            }
        }
        let length = match subscript {
            Subscript::Empty => 0,
            Subscript::At(length) => self.number(length, "an array's length", 1..=u64::MAX)?,
            _ => return Err(span.error("an array type takes a length, as in `u32[4]`")),
        };
        checked_type(insert(ty, written, length), span)
    }

    pub(super) fn record(&mut self, fields: &[(Name, Expr)], span: &Span) -> Compiled<Value> {
        let mut values: Vec<(String, Value)> = Vec::new();
        for (name, formula) in fields {
            if name.text != "_" && values.iter().any(|(own, _)| *own == name.text) {
                return Err(name.span.error(format!("the field `{}` is named twice", name.text)));
            }
            values.push((name.text.clone(), self.reference(formula)?));
        }
        if !matches!(values[0].1, Value::Type(_)) {
            return Ok(Value::Record(values.into()));
        }
        let members = values.into_iter().zip(fields).map(|((name, value), (_, formula))| match value {
            Value::Type(ty) if ty.bytes() == 0 => Err(formula.span.error("a field's array needs its length")),
            Value::Type(ty) => Ok((name, ty)),
            other => Err(self.expected("a type", &other, &formula.span)),
        });
        checked_type(Type::record(members.collect::<Compiled<_>>()?), span).map(Value::Type)
    }

    /// How many items a list or array has.
    pub fn length(&mut self, value: &Value, span: &Span) -> Compiled<Option<Term>> {
        Ok(Some(match value {
            Value::List(items) | Value::Tuple(items) => Term::int(items.len() as u64),
            Value::Register(register) if register.cells.len() > 2 => Term::int(register.cells.len() as u64),
            Value::View(view) => match view.ty {
                Type::Array(_, length) => view.length.unwrap_or(Term::int(length)),
                _ => return Ok(None),
            },
            Value::Lazy(list) => list.length,
            Value::Filtered(_, kept) => kept.iter().try_fold(Term::int(0), |count, &kept| {
                let one = self.apply(Op::Convert, Ty::Int, &[kept], span)?;
                self.int(Op::Add, count, one, span)
            })?,
            Value::Choice(index, items) => {
                let lengths = self.for_choice(*index, items, span, |this, item| this.length(item, span))?;
                let Some(lengths) = lengths.into_iter().collect::<Option<Vec<_>>>() else { return Ok(None) };
                let alike = lengths.iter().all(|&length| length == lengths[0]);
                if alike { lengths[0] } else { self.pick(*index, &lengths, span) }
            }
            _ => return Ok(None),
        }))
    }

    /// `value[index]`, for an `int` index.
    pub fn index(&mut self, value: &Value, index: Term, span: &Span) -> Compiled<Value> {
        match value {
            Value::List(items) | Value::Tuple(items) => {
                let index = self.apply(Op::Index(items.len() as u64), Ty::Int, &[index], span)?;
                Ok(chosen(index, items))
            }
            Value::Filtered(items, kept) => {
                let position = self.apply(Op::Nth, Ty::Int, &[&[index], &kept[..]].concat(), span)?;
                Ok(chosen(position, items))
            }
            Value::Choice(row, rows) => match flattened(rows).filter(|_| index.value().is_none()) {
                Some((items, width)) => {
                    self.spend(items.len() as u64, span)?;
                    let column = self.apply(Op::Index(width), Ty::Int, &[index], span)?;
                    let start = self.int(Op::Mul, *row, width, span)?;
                    Ok(Value::Choice(self.int(Op::Add, start, column, span)?, items))
                }
                None => self.map_choice(*row, rows, span, |this, row| this.index(row, index, span)),
            },
            Value::Lazy(list) => self.lazy_item(list, index, span),
            Value::View(view) => self.element(view, index, span).map(Value::from),
            Value::Register(register) => self.register_index(register, index, span),
            Value::Edges(ty) => self.edge(*ty, index, span).map(Value::from),
            other => Err(span.error(format!("{other} cannot be indexed"))),
        }
    }

    pub fn element(&mut self, view: &View, index: Term, span: &Span) -> Compiled<View> {
        let Type::Array(element, longest) = &view.ty else {
            return Err(span.error(format!("a value of type {} cannot be indexed", view.ty)));
        };
        let mut index = self.apply(Op::Index(*longest), Ty::Int, &[index], span)?;
        if let Some(length) = view.length {
            let inside = self.int(Op::Lt, index, length, span)?;
            index = self.apply(
                Op::Require("index {} is outside the slice"),
                Ty::Int,
                &[index, inside, index],
                span,
            )?;
        }
        let distance = self.int(Op::Mul, index, element.bytes(), span)?;
        let offset = self.int(Op::Add, view.offset, distance, span)?;
        Ok(View { ty: (**element).clone(), offset, length: None, ..*view })
    }

    fn edge(&mut self, scalar: ScalarType, index: Term, span: &Span) -> Compiled<Term> {
        let ty = Ty::Typed(scalar);
        let natural = self.int(Op::Le, Term::int(0), index, span)?;
        let index =
            self.apply(Op::Require("index {} is negative"), Ty::Int, &[index, natural, index], span)?;
        let mut beyond = index;
        if scalar.is_float() {
            let real = self.apply(Op::Convert, Ty::Real, &[index], span)?;
            beyond = self.apply(Op::Add, Ty::Real, &[real, Term::real(0.75)], span)?;
        }
        let mut items: Vec<_> =
            data::first_edges(scalar).into_iter().map(|edge| Term::constant(ty, edge)).collect();
        let listed = Term::int(items.len() as u64);
        items.push(self.apply(Op::Convert, ty, &[beyond], span)?);
        let position = self.int(Op::Function(Function::Min), index, listed, span)?;
        Ok(self.pick(position, &items, span))
    }

    fn slice(&mut self, value: &Value, start: Term, end: Term, span: &Span) -> Compiled<Value> {
        let length = match value {
            Value::Edges(_) => end,
            _ => self.length(value, span)?.ok_or_else(|| span.error(format!("{value} cannot be sliced")))?,
        };
        let mut checked = start;
        for (low, high, message, shown) in [
            (Term::int(0), start, "the slice starts at {}, before its array", start),
            (start, end, "the slice ends at {}, before its start", end),
            (end, length, "the slice ends at {}, beyond its array", end),
        ] {
            let ordered = self.int(Op::Le, low, high, span)?;
            checked = self.apply(Op::Require(message), Ty::Int, &[checked, ordered, shown], span)?;
        }
        let count = self.graph.distance(start, end).and_then(|count| u64::try_from(count).ok());
        if let Value::View(view) = value
            && let Type::Array(element, longest) = &view.ty
        {
            let distance = self.int(Op::Mul, checked, element.bytes(), span)?;
            let offset = self.int(Op::Add, view.offset, distance, span)?;
            let length = if count.is_some() { None } else { Some(self.int(Op::Sub, end, checked, span)?) };
            let ty = Type::Array(Arc::clone(element), count.unwrap_or(*longest).min(*longest));
            return Ok(View { ty, offset, length, ..**view }.into());
        }
        let item = |this: &mut Self, k: Term| {
            let index = this.int(Op::Add, checked, k, span)?;
            this.index(value, index, span)
        };
        match count.filter(|_| !matches!(value, Value::Lazy(_))) {
            Some(count) => {
                let steps = 0..self.list_length(count.into(), span)?;
                steps.map(|k| item(self, Term::int(k))).collect::<Compiled<_>>().map(Value::List)
            }
            None => {
                let length = count
                    .map_or_else(|| self.int(Op::Sub, end, checked, span), |count| Ok(Term::int(count)))?;
                self.lazy_list(length, span, item)
            }
        }
    }

    pub(super) fn dotted(&mut self, base: &Expr, field: &Name) -> Compiled<Value> {
        match base.as_name() {
            Some(name @ ("tid" | "group" | "threads" | "groups")) => {
                let axes = ["x", "y", "z"];
                let axis = axes.iter().position(|own| *own == field.text);
                let axis = axis.ok_or_else(|| no_field(&format!("`{name}`"), field, &axes))?;
                self.component(name, axis, &field.span).map(Value::from)
            }
            Some("mode") if !self.is_defined("mode") => self.mode_field(field),
            _ => {
                let value = self.reference(base)?;
                self.field(&value, field)
            }
        }
    }

    pub fn field(&mut self, value: &Value, field: &Name) -> Compiled<Value> {
        let missing = |known: Vec<&str>| no_field(&value.to_string(), field, &known);
        match value {
            Value::Record(fields) => match fields.iter().find(|(own, _)| *own == field.text) {
                Some((_, own)) => Ok(own.clone()),
                None => Err(missing(fields.iter().map(|(own, _)| own.as_str()).collect())),
            },
            Value::View(view) => {
                let Type::Record(record) = &view.ty else { return Err(missing(Vec::new())) };
                let Some(own) = record.fields.iter().find(|own| own.name == field.text) else {
                    return Err(missing(record.fields.iter().map(|own| own.name.as_str()).collect()));
                };
                let offset = self.int(Op::Add, view.offset, own.offset, &field.span)?;
                Ok(View { ty: own.ty.clone(), offset, ..**view }.into())
            }
            Value::Choice(index, items) => {
                self.map_choice(*index, items, &field.span, |this, own| this.field(own, field))
            }
            Value::Register(register) => register.half(field).map(|half| Value::Register(Arc::new(half))),
            Value::Type(ty) => super::type_facts::fact(ty, field),
            _ => Err(missing(Vec::new())),
        }
    }
}

fn chosen(index: Term, items: &Arc<[Value]>) -> Value {
    match index.value() {
        // The index is out of range wherever it is evaluated, which may be nowhere.
        _ if items.is_empty() => index.into(),
        Some(index) => items[index as usize].clone(),
        None => Value::Choice(index, Arc::clone(items)),
    }
}

/// Lists of one length as a single list, and that length.
fn flattened(rows: &[Value]) -> Option<(Arc<[Value]>, u64)> {
    let rows: Vec<&[Value]> = rows
        .iter()
        .map(|row| if let Value::List(items) = row { Some(&items[..]) } else { None })
        .collect::<Option<_>>()?;
    let width = rows[0].len();
    let fits = width > 0 && (width * rows.len()) as u64 <= LONGEST_LIST;
    (fits && rows.iter().all(|row| row.len() == width)).then(|| (rows.concat().into(), width as u64))
}

fn checked_type(ty: Type, span: &Span) -> Compiled<Type> {
    let dimensions = ty.dimensions();
    match ty.innermost() {
        _ if dimensions.len() > MAX_NESTING => Err(too_deep(span)),
        _ if dimensions.windows(2).any(|pair| pair[0] != 0 && pair[1] == 0) => {
            Err(span.error("only the first dimensions can be left open"))
        }
        _ if ty.bytes() > LARGEST_TYPE => {
            Err(span.error("this type is far beyond the limit on buffers, 4 GiB by default"))
        }
        Type::Record(record) if record.size_of_declaration > MOST_FIELDS => {
            Err(span.error(format!("this record exceeds the limit of {MOST_FIELDS} fields")))
        }
        _ => Ok(ty),
    }
}

pub(super) fn no_field(owner: &str, field: &Name, known: &[&str]) -> Diagnostic {
    let help = suggest(&field.text, known)
        .or_else(|| (!known.is_empty()).then(|| format!("it has {}", known.join(", "))));
    field.span.error(format!("{owner} has no field `{}`", field.text)).with_suggestion(help)
}
