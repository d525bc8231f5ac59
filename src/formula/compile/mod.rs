//! Type-checks formulas and builds their graph. Whatever is constant is folded here, so types,
//! strings and lists exist only at this stage.

mod access;
mod coerce;
mod defined;
mod emit;
mod file;
mod functions;
mod lists;
mod memory;
mod names;
mod npy;
mod operators;
mod probe;
mod random;
mod ranges;
mod registers;
mod scope;
mod texture;
mod type_facts;
mod value;

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::time::Instant;

use super::eval::in_time;
use super::{Graph, Term, Ty, Type};
use crate::base::diag::{Diagnostic, Span};
use crate::base::stack;
use crate::num::Float;
use crate::syntax::ast::{Expr, ExprKind};
pub use defined::Names;
pub use functions::function_names;
pub use names::BUILT_IN_VALUES;
pub use probe::Probe;
pub use registers::{MODE_FIELDS, RegisterPart, RegisterRef, RegisterSource, RegisterTypes};
pub use scope::{Binding, BufferDeclaration, Scope, SizeSet, Sizes};
pub use texture::texels;
pub use type_facts::TYPE_FACTS;
pub use value::{Value, View};

pub type Compiled<T> = Result<T, Diagnostic>;

/// What the statement does with its formulas, which decides what they may mention.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Constant,
    /// Its draws follow from this key.
    Setup(u64),
    Check,
}

/// What the compiled formulas depend on, beyond the memory that the graph loads.
#[derive(Clone, Debug, Default)]
pub struct Reads {
    pub sizes: SizeSet,
    /// A size was read as a constant, which can choose a branch or a register.
    pub named_size: bool,
    /// `driver`, or a subgroup size that the case does not state.
    pub device: bool,
    pub mode: bool,
    pub file: bool,
    /// `poison` has met a type.
    pub poison: bool,
    /// A name that stands for another constant each time round, such as the index of a `repeat`.
    pub counter: bool,
}

impl Reads {
    pub fn is_nothing(&self) -> bool {
        self.sizes == SizeSet::NONE && !self.device && !self.mode && !self.file && !self.poison
    }
}

/// Compiles the formulas of one statement into one graph.
pub struct Compiler<'a> {
    pub graph: Graph,
    pub reads: Reads,
    /// The text and value of each buffer element and register read, to explain a mismatch.
    pub inputs: Vec<(String, Term)>,
    pub registers: Option<&'a dyn RegisterSource>,
    /// The names of the `repeat` round that the statement stood in, if that has ended.
    pub round: &'a [(String, Binding)],
    pub scope: &'a Scope,
    purpose: Purpose,
    deadline: Instant,
    context: Context,
    memo: HashMap<names::Use, Vec<names::Remembered>>,
    expanding: Vec<String>,
    counts: Counts,
    /// The last error was that something is not constant.
    wanted_constant: bool,
}

/// What changes on the way down a formula, and changes back on the way up.
#[derive(Clone)]
struct Context {
    locals: Vec<(String, Value)>,
    /// `i`, the one index that a `let` sees, and whether it is the flat index.
    i: Option<(Value, bool)>,
    /// True where the formula is evaluated, as far as `?:`, `&&`, `||` and `if` say. It only spares
    /// work and puts off errors. Unless it is constant, it is `Both` of the outer one and a condition.
    reached: Term,
    after: bool,
    /// Inside an index, a bound or a count.
    is_index: bool,
    /// The indices of the enclosing ranges.
    steps: Vec<Term>,
}

#[derive(Default)]
struct Counts {
    formulas: u64,
    draws: u64,
    /// Uses of `let`s whose values are kept.
    remembered: usize,
    /// Items of lists that have been made or gone through.
    items: u64,
    reductions: usize,
    uses_of_reached: u64,
}

impl<'a> Compiler<'a> {
    pub fn new(scope: &'a Scope, purpose: Purpose, deadline: Instant) -> Compiler<'a> {
        Compiler {
            graph: Graph::default(),
            reads: Reads::default(),
            inputs: Vec::new(),
            registers: None,
            round: &[],
            scope,
            purpose,
            deadline,
            context: Context {
                locals: Vec::new(),
                i: None,
                reached: Term::TRUE,
                after: false,
                is_index: false,
                steps: Vec::new(),
            },
            memo: HashMap::new(),
            expanding: Vec::new(),
            counts: Counts::default(),
            wanted_constant: false,
        }
    }

    pub fn is_setup(&self) -> bool {
        matches!(self.purpose, Purpose::Setup(_))
    }

    /// The formula's value, with a buffer element or register still unread.
    pub fn reference(&mut self, expr: &Expr) -> Compiled<Value> {
        self.counts.formulas += 1;
        if self.counts.formulas.is_multiple_of(1024) {
            in_time(self.deadline)?;
        }
        self.spend(0, &expr.span)?;
        stack::deeper(|| self.dispatch(expr)).inspect(|value| self.tell_probe(value, &expr.span))
    }

    /// Counts items of lists, and refuses a statement that has outgrown its memory.
    fn spend(&mut self, items: u64, span: &Span) -> Compiled<()> {
        const MOST_OPERATIONS: usize = 1 << 20;
        const ITEMS_PER_OPERATION: u64 = 8;
        self.counts.items += items;
        let for_items = (self.counts.items / ITEMS_PER_OPERATION) as usize;
        if (self.graph.size() + self.counts.remembered).max(for_items) > MOST_OPERATIONS {
            return Err(
                span.error(format!("this statement exceeds the limit of {MOST_OPERATIONS} operations"))
            );
        }
        Ok(())
    }

    fn dispatch(&mut self, expr: &Expr) -> Compiled<Value> {
        let span = &expr.span;
        match &expr.kind {
            ExprKind::Int { value, hex } => {
                let fits_every_float = *value as f64 <= Float::E4m3.value(Float::E4m3.max());
                Ok(Term::int(*value).with_hex(*hex).with_risk(!fits_every_float).into())
            }
            ExprKind::Real(value) => Ok(Term::real(*value).with_risk(*value != 0.0).into()),
            ExprKind::Text(text) => Ok(Value::Text(text.as_str().into())),
            ExprKind::Name(name) => self.name(name, span),
            ExprKind::Unary(operator, operand) => self.unary(*operator, operand, span).map(Value::from),
            ExprKind::Binary(first, rest) => self.chain(first, rest, span),
            ExprKind::Conditional { arms, otherwise } => self.conditional(arms, otherwise, span),
            ExprKind::Call(callee, arguments) => self.call(callee, arguments, span),
            ExprKind::Reduction(callee, generator) => self.reduction(callee, generator, span),
            ExprKind::Comprehension(generator) => self.comprehension(generator, span),
            ExprKind::Index(base, subscript) => self.subscript(base, subscript, span),
            ExprKind::Field(base, field) => self.dotted(base, field),
            ExprKind::List(items) => {
                let items = items.iter().map(|item| Ok((self.reference(item)?, &item.span)));
                let items = items.collect::<Compiled<_>>()?;
                self.share_type(items).map(|items| Value::List(items.into()))
            }
            ExprKind::Tuple(items) => {
                items.iter().map(|item| self.reference(item)).collect::<Compiled<_>>().map(Value::Tuple)
            }
            ExprKind::Record(fields) => self.record(fields, span),
        }
    }

    /// A single number or `bool`.
    pub fn scalar(&mut self, expr: &Expr) -> Compiled<Term> {
        let value = self.reference(expr)?;
        self.term(value, &expr.span)
    }

    pub fn condition(&mut self, expr: &Expr) -> Compiled<Term> {
        match self.scalar(expr)? {
            term if term.ty == Ty::Bool => Ok(term),
            term => Err(expr
                .span
                .error(format!("expected a condition, found {}", Value::from(term)))
                .with_help("compare it, as in `x != 0`")),
        }
    }

    /// An integer of any type, as an `int`.
    pub fn integer(&mut self, expr: &Expr) -> Compiled<Term> {
        let was_index = std::mem::replace(&mut self.context.is_index, true);
        let term = self.scalar(expr);
        self.context.is_index = was_index;
        self.as_int(term?, &expr.span)
    }

    pub fn constant(&mut self, term: Term, span: &Span) -> Compiled<i128> {
        term.value().ok_or_else(|| self.not_constant(span))
    }

    fn not_constant(&mut self, span: &Span) -> Diagnostic {
        self.wanted_constant = true;
        span.error("this must be a constant")
            .with_help("it cannot depend on a lane, an index, a register or a buffer")
    }

    /// A constant integer within `range`. `what` names it in the error.
    pub fn number<T: TryFrom<i128> + Into<i128> + Copy>(
        &mut self,
        expr: &Expr,
        what: &str,
        range: RangeInclusive<T>,
    ) -> Compiled<T> {
        let term = self.integer(expr)?;
        let value = self.constant(term, &expr.span)?;
        let (low, high) = ((*range.start()).into(), (*range.end()).into());
        T::try_from(value).ok().filter(|_| (low..=high).contains(&value)).ok_or_else(|| {
            // So wide a range has no upper end that a case would care about.
            let is_open = value < low && high >= u64::MAX.into();
            let range = if is_open { format!("at least {low}") } else { format!("from {low} to {high}") };
            expr.span.error(format!("{what} must be {range}, not {value}"))
        })
    }

    pub fn flag(&mut self, expr: &Expr) -> Compiled<bool> {
        let condition = self.condition(expr)?;
        Ok(self.constant(condition, &expr.span)? != 0)
    }

    pub fn text(&mut self, expr: &Expr) -> Compiled<String> {
        match self.reference(expr)? {
            Value::Text(text) => Ok(text.to_string()),
            other => Err(self.expected("a string", &other, &expr.span)),
        }
    }

    pub fn ty(&mut self, expr: &Expr) -> Compiled<Type> {
        match self.reference(expr)? {
            Value::Type(ty) => Ok(ty),
            other => Err(self.expected("a type", &other, &expr.span)),
        }
    }

    pub fn expected(&mut self, wanted: &str, found: &Value, span: &Span) -> Diagnostic {
        match found {
            Value::Any | Value::OneOf(_) => span.error(format!(
                "{found} stands only as the whole formula of an `expect`, or a branch of its `?:`"
            )),
            Value::Choice(..) => self.not_constant(span),
            _ => span.error(format!("expected {wanted}, found {found}")),
        }
    }
}
