//! Matches a formula's value to the shape of its place. A list must have the same shape; a single
//! formula stands for every scalar.

use std::sync::Arc;

use crate::base::diag::{Span, suggest};
use crate::formula::compile::{Compiled, Compiler, Value, View};
use crate::formula::{Field, Memory, Op, Record, Term, Type};
use crate::syntax::ast::{Expr, ExprKind, Name};

/// One step from a place towards one of its scalars.
pub enum Descent {
    Index { index: Term, length: Term },
    Field(Arc<Record>, usize),
}

/// What the value gives the scalar at the end of `path`, and whether the lengths that are not
/// constant agree.
pub fn project(
    compiler: &mut Compiler,
    value: Value,
    ty: &Type,
    path: &[Descent],
    span: &Span,
) -> Compiled<(Value, Term)> {
    let mut value = typed_file(compiler, value, ty, span)?;
    let (mut in_list, mut fits) = (false, Term::TRUE);
    for step in path {
        value = match step {
            Descent::Index { index, length } => {
                let listed = is_list(compiler, &value, span)?;
                indexed(
                    compiler,
                    &value,
                    *index,
                    *length,
                    std::mem::replace(&mut in_list, listed),
                    &mut fits,
                    span,
                )?
            }
            Descent::Field(record, position) => {
                let member = member(compiler, &value, record, *position, in_list, span)?;
                in_list = false;
                member
            }
        };
    }
    if is_list(compiler, &value, span)? {
        return Err(span.error(format!("this list has more dimensions than its place, {ty}")));
    }
    Ok((value, fits))
}

/// An array type whose first lengths are open, as in `f32[][]`, with those of its initial value.
pub fn with_lengths_of(compiler: &mut Compiler, ty: &Type, initial: &Expr) -> Compiled<Type> {
    let Type::Array(element, 0) = ty else { return Ok(ty.clone()) };
    match &initial.kind {
        // Its items may mention registers and the buffer's own address, which are not known yet.
        ExprKind::List(items) if !items.is_empty() => {
            Ok(Type::array(with_lengths_of(compiler, element, &items[0])?, items.len() as u64))
        }
        _ => {
            let value = compiler.reference(initial)?;
            with_lengths_of_value(compiler, ty, &value, &initial.span)
        }
    }
}

fn with_lengths_of_value(compiler: &mut Compiler, ty: &Type, value: &Value, span: &Span) -> Compiled<Type> {
    let Type::Array(element, 0) = ty else { return Ok(ty.clone()) };
    let length = match value {
        Value::RawFile(file) => {
            (compiler.graph.files[*file].len() as u64).checked_div(element.bytes()).ok_or_else(|| {
                span.error("raw bytes have no shape, so only the first length can be left open")
            })?
        }
        _ => {
            let length = compiler.length(value, span)?;
            let length =
                length.ok_or_else(|| compiler.expected("a list, to give `[]` its length", value, span))?;
            compiler.constant(length, span)? as u64
        }
    };
    match length {
        0 => Err(span.error("a buffer needs at least one element")),
        _ if element.bytes() > 0 => Ok(Type::Array(Arc::clone(element), length)),
        _ => {
            let first = compiler.index(value, Term::int(0), span)?;
            Ok(Type::array(with_lengths_of_value(compiler, element, &first, span)?, length))
        }
    }
}

/// The item that a list gives one element of an array.
pub fn item(compiler: &mut Compiler, list: Value, array: &Type, index: Term, span: &Span) -> Compiled<Value> {
    let path = [Descent::Index { index, length: Term::int(array.dimensions()[0]) }];
    match project(compiler, list, array, &path, span)? {
        (item, Term::TRUE) => Ok(item),
        _ => Err(span.error("a list for a register needs a constant length")),
    }
}

pub fn is_list(compiler: &mut Compiler, value: &Value, span: &Span) -> Compiled<bool> {
    Ok(matches!(value, Value::Edges(_) | Value::RawFile(_)) || compiler.length(value, span)?.is_some())
}

fn typed_file(compiler: &Compiler, value: Value, ty: &Type, span: &Span) -> Compiled<Value> {
    match &value {
        Value::RawFile(file) => match compiler.graph.files[*file].len() as u64 {
            bytes if bytes == ty.bytes() => Ok(View::whole(Memory::File(*file), ty.clone()).into()),
            bytes => Err(span.error(format!("the file has {bytes} bytes, and {ty} takes {}", ty.bytes()))),
        },
        Value::View(view)
            if matches!(view.memory, Memory::File(_))
                && view.ty.dimensions() != ty.dimensions()
                && view.ty.scalars() > 1 =>
        {
            Err(span.error(format!("the file holds {}, and its place is {ty}", view.ty)))
        }
        Value::View(view) if matches!(view.memory, Memory::File(_)) => {
            Ok(View { ty: with_floats_of(ty, &view.ty), ..(**view).clone() }.into())
        }
        _ => Ok(value),
    }
}

/// A file's type, with the place's floats where NumPy lacks those and the file has their bits.
fn with_floats_of(place: &Type, file: &Type) -> Type {
    match (place, file) {
        (Type::Scalar(wanted), Type::Scalar(stored)) if wanted.in_numpy() == *stored => place.clone(),
        (Type::Array(wanted, _), Type::Array(stored, length)) => {
            Type::array(with_floats_of(wanted, stored), *length)
        }
        (Type::Record(wanted), Type::Record(stored)) => {
            let field = |own: &Field| {
                let twin = wanted.fields.iter().find(|field| field.name == own.name);
                (
                    own.name.clone(),
                    twin.map_or_else(|| own.ty.clone(), |twin| with_floats_of(&twin.ty, &own.ty)),
                )
            };
            Type::record(stored.fields.iter().map(field).collect())
        }
        _ => file.clone(),
    }
}

fn indexed(
    compiler: &mut Compiler,
    value: &Value,
    index: Term,
    length: Term,
    must_be_list: bool,
    fits: &mut Term,
    span: &Span,
) -> Compiled<Value> {
    match (compiler.length(value, span)?, value) {
        (Some(own), Value::Choice(_, items))
            if own.value().is_none() && items.iter().all(|item| matches!(item, Value::List(_))) =>
        {
            Err(span.error("these lists differ in length"))
        }
        (Some(own), _) => {
            if let (Some(own), Some(length)) = (own.value(), length.value())
                && own != length
            {
                return Err(span.error(format!("this has {own} items, and its place has {length}")));
            }
            let same = compiler.int(Op::Eq, own, length, span)?;
            *fits = compiler.and(*fits, same, span);
            compiler.index(value, index, span)
        }
        (None, Value::Edges(_)) => compiler.index(value, index, span),
        (None, Value::Choice(choice, items)) => {
            compiler.map_choice(*choice, items, span, |compiler, item| {
                indexed(compiler, item, index, length, must_be_list, fits, span)
            })
        }
        (None, Value::Any | Value::Poison) => Ok(value.clone()),
        (None, _) if must_be_list => Err(span.error("this list has fewer dimensions than its place")),
        (None, _) => Ok(value.clone()),
    }
}

fn member(
    compiler: &mut Compiler,
    value: &Value,
    record: &Record,
    position: usize,
    in_list: bool,
    span: &Span,
) -> Compiled<Value> {
    let name = Name { text: record.fields[position].name.clone(), span: span.clone() };
    let known = || record.fields.iter().map(|field| field.name.as_str());
    match value {
        Value::Record(fields) => {
            if let Some((extra, _)) = fields.iter().find(|(own, _)| known().all(|known| known != own)) {
                return Err(span
                    .error(format!("the place has no field `{extra}`"))
                    .with_suggestion(suggest(extra, known())));
            }
            let help = "give every field a value; `poison` leaves one unset, and `any` unchecked";
            let given = fields.iter().find(|(own, _)| *own == name.text).map(|(_, value)| value.clone());
            given.ok_or_else(|| {
                span.error(format!("the field `{}` has no value here", name.text)).with_help(help)
            })
        }
        Value::View(view) if matches!(view.ty, Type::Record(_)) => compiler.field(value, &name),
        Value::Choice(choice, items) => compiler.map_choice(*choice, items, span, |compiler, item| {
            member(compiler, item, record, position, in_list, span)
        }),
        Value::Any | Value::Poison => Ok(value.clone()),
        _ if in_list || is_list(compiler, value, span)? => {
            Err(compiler.expected(&format!("a record, as in `{{{}: ...}}`", name.text), value, span))
        }
        _ => Ok(value.clone()),
    }
}
