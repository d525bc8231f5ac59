//! What a formula stands for while it is compiled.

use std::fmt;
use std::sync::Arc;

use super::RegisterRef;
use super::lists::LazyList;
use crate::formula::{Memory, Term, Ty, Type};
use crate::num::ScalarType;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Term(Term),
    Poison,
    Any,
    OneOf(Arc<[Value]>),
    Type(Type),
    Text(Arc<str>),
    List(Arc<[Value]>),
    Tuple(Arc<[Value]>),
    Record(Arc<[(String, Value)]>),
    /// A comprehension whose `if` is not constant: its items, and whether each is kept.
    Filtered(Arc<[Value]>, Arc<[Term]>),
    /// The item at an index that is not constant. It stays open until the items' type is known.
    Choice(Term, Arc<[Value]>),
    Lazy(Arc<LazyList>),
    Edges(ScalarType),
    View(Arc<View>),
    Register(Arc<RegisterRef>),
    /// One of the graph's files, which takes the type of the place that it meets.
    RawFile(usize),
}

/// A buffer or file, or part of one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct View {
    pub memory: Memory,
    pub after: bool,
    pub ty: Type,
    /// In bytes.
    pub offset: Term,
    /// The length of a slice whose bounds are not constant; `ty` then has the longest possible.
    pub length: Option<Term>,
}

impl View {
    pub fn whole(memory: Memory, ty: Type) -> View {
        View { memory, after: false, ty, offset: Term::int(0), length: None }
    }
}

impl Value {
    /// It belongs to no graph, so it can outlive its statement.
    pub fn is_constant(&self) -> bool {
        match self {
            Value::Term(term) => term.value().is_some(),
            Value::Type(_) | Value::Text(_) => true,
            Value::List(items) | Value::Tuple(items) => items.iter().all(Value::is_constant),
            Value::Record(fields) => fields.iter().all(|(_, value)| value.is_constant()),
            _ => false,
        }
    }

    /// One element or register that has not been read yet.
    pub(super) fn is_unread(&self) -> bool {
        match self {
            Value::View(view) => matches!(view.ty, Type::Scalar(_)),
            Value::Register(register) => register.cells.len() <= 2,
            _ => false,
        }
    }

    /// A constant as text. With `exact`, two constants have the same text only if they are equal.
    pub fn show(&self, exact: bool) -> String {
        let joined =
            |items: &[Value]| items.iter().map(|item| item.show(exact)).collect::<Vec<_>>().join(",");
        match self {
            Value::Term(term) => match (term.value(), term.ty) {
                (Some(value), Ty::Typed(ty)) if exact => format!("{ty}({})", ty.show(value)),
                (Some(value), _) if term.hex && !exact && value >= 0 => format!("{value:#x}"),
                (value, ty) => value.map_or_else(|| ty.to_string(), |value| ty.show(value)),
            },
            Value::Type(ty) => ty.to_string(),
            Value::Text(text) if exact => format!("{text:?}"),
            Value::Text(text) => text.to_string(),
            Value::List(items) => format!("[{}]", joined(items)),
            Value::Tuple(items) => format!("({})", joined(items)),
            Value::Record(fields) => {
                let fields: Vec<_> =
                    fields.iter().map(|(name, own)| format!("{name}:{}", own.show(exact))).collect();
                format!("{{{}}}", fields.join(","))
            }
            other => other.to_string(),
        }
    }
}

impl From<Term> for Value {
    fn from(term: Term) -> Value {
        Value::Term(term)
    }
}

impl From<View> for Value {
    fn from(view: View) -> Value {
        Value::View(Arc::new(view))
    }
}

/// What kind of value it is, for an error.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Term(term) => write!(f, "a value of type {}", term.ty),
            Value::Poison => f.write_str("`poison`"),
            Value::Any => f.write_str("`any`"),
            Value::OneOf(_) => f.write_str("`oneof`"),
            Value::Type(ty) => write!(f, "the type {ty}"),
            Value::Text(_) => f.write_str("a string"),
            Value::List(items) => write!(f, "a list of {}", items.len()),
            Value::Tuple(items) => write!(f, "a row of {}", items.len()),
            Value::Record(_) => f.write_str("a record"),
            Value::Filtered(..) | Value::Lazy(_) | Value::Edges(_) => f.write_str("a list"),
            Value::Choice(_, items) => items[0].fmt(f),
            Value::View(view) => write!(f, "a value of type {}", view.ty),
            Value::Register(register) if register.cells.len() > 2 => f.write_str("a range of registers"),
            Value::Register(_) => f.write_str("a register"),
            Value::RawFile(_) => f.write_str("the bytes of a file"),
        }
    }
}
