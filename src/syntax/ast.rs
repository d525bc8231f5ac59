//! The syntax tree. Runs of one operator level are flat, so a long sum is not a deep tree.

use std::iter::once;
use std::sync::Arc;

use crate::base::diag::Span;

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Int {
        value: i128,
        hex: bool,
    },
    Real(f64),
    Text(String),
    Name(String),
    Unary(UnaryOp, Box<Expr>),
    /// Operators of one precedence, applied from the left.
    Binary(Box<Expr>, Vec<(BinaryOp, Expr)>),
    /// `c1 ? x1 : c2 ? x2 : otherwise`
    Conditional {
        arms: Vec<(Expr, Expr)>,
        otherwise: Box<Expr>,
    },
    Call(Box<Expr>, Vec<Expr>),
    /// `sum(f for j in a..b)`
    Reduction(Box<Expr>, Box<Generator>),
    /// `[f for j in a..b]`
    Comprehension(Box<Generator>),
    Index(Box<Expr>, Box<Subscript>),
    Field(Box<Expr>, Name),
    List(Vec<Expr>),
    Tuple(Vec<Expr>),
    Record(Vec<(Name, Expr)>),
}

#[derive(Clone, Debug)]
pub enum Subscript {
    /// `T[]`
    Empty,
    At(Expr),
    /// `out[4..8]`
    Slice(Expr, Expr),
    /// `v[4:5]`
    Registers(Expr, Expr),
}

#[derive(Clone, Debug)]
pub struct Generator {
    pub item: Expr,
    pub name: Name,
    pub over: Sequence,
    pub filter: Option<Expr>,
    /// What `min` or `max` gives where there is no item.
    pub otherwise: Option<Expr>,
}

/// What follows `in`.
#[derive(Clone, Debug)]
pub enum Sequence {
    Range(Expr, Expr),
    Items(Expr),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Negate,
    Not,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Mul,
    Div,
    Rem,
    Add,
    Sub,
    Shl,
    Shr,
    BitAnd,
    BitXor,
    BitOr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    And,
    Or,
}

impl BinaryOp {
    pub fn symbol(self) -> &'static str {
        super::formula::OPERATORS[self as usize].0
    }
}

impl Expr {
    /// The formulas directly inside this one.
    pub fn children(&self) -> Vec<&Expr> {
        match &self.kind {
            ExprKind::Int { .. } | ExprKind::Real(_) | ExprKind::Text(_) | ExprKind::Name(_) => Vec::new(),
            ExprKind::Unary(_, inner) | ExprKind::Field(inner, _) => vec![inner],
            ExprKind::Binary(first, rest) => once(&**first).chain(rest.iter().map(|(_, x)| x)).collect(),
            ExprKind::Conditional { arms, otherwise } => {
                arms.iter().flat_map(|(condition, x)| [condition, x]).chain([&**otherwise]).collect()
            }
            ExprKind::Call(callee, arguments) => once(&**callee).chain(arguments).collect(),
            ExprKind::List(items) | ExprKind::Tuple(items) => items.iter().collect(),
            ExprKind::Reduction(_, generator) | ExprKind::Comprehension(generator) => {
                let over = match &generator.over {
                    Sequence::Range(start, end) => vec![start, end],
                    Sequence::Items(items) => vec![items],
                };
                once(&generator.item)
                    .chain(over)
                    .chain(&generator.filter)
                    .chain(&generator.otherwise)
                    .collect()
            }
            ExprKind::Index(base, subscript) => match &**subscript {
                Subscript::Empty => vec![base],
                Subscript::At(index) => vec![base, index],
                Subscript::Slice(first, last) | Subscript::Registers(first, last) => vec![base, first, last],
            },
            ExprKind::Record(fields) => fields.iter().map(|(_, value)| value).collect(),
        }
    }

    pub fn as_name(&self) -> Option<&str> {
        match &self.kind {
            ExprKind::Name(name) => Some(name),
            _ => None,
        }
    }
}

impl Sequence {
    pub fn span(&self) -> Span {
        match self {
            Sequence::Range(start, end) => start.span.to(&end.span),
            Sequence::Items(items) => items.span.clone(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StatementKind {
    Test(String),
    For { names: Vec<Name>, over: Sequence },
    Let(Arc<Definition>),
    Use(String),
    Require { names: Vec<Name>, condition: Option<Expr> },
    Skip { reason: Expr, condition: Option<Expr> },
    Omit(Expr),
    Xfail { reason: Expr, condition: Option<Expr> },
    Allow { kind: Name, reason: Expr, condition: Option<Expr> },
    Setting(Setting, Vec<Expr>),
    Buffer(Box<Buffer>),
    Bind { buffer: Expr, slot: SlotClauses },
    Sampler { settings: Option<Expr>, slot: SlotClauses },
    Subgroups(Vec<Name>),
    Assign(Arc<Assignment>),
    Push(Vec<Expr>),
    Spec { id: Expr, value: Expr },
    Shader(Shader),
    RobustnessOff { condition: Option<Expr> },
    Dispatch { from: Option<Expr>, is_queued: bool },
    Finish,
    Draw(Option<Expr>),
    Unbind,
    Expect(Expectation),
    Assert(Expr),
    Snapshot { place: Expr, selection: Option<Expr> },
    Repeat { rounds: Rounds, body: Vec<Arc<Statement>> },
}

#[derive(Debug)]
pub struct Definition {
    pub name: Name,
    pub parameters: Vec<Name>,
    pub formula: Expr,
}

impl Definition {
    /// The names that the formula takes from outside, and whether each is called.
    pub fn free_names(&self) -> Vec<(Name, bool)> {
        let mut names = Vec::new();
        let parameters: Vec<&str> = self.parameters.iter().map(|own| own.text.as_str()).collect();
        let mut pending = vec![(&self.formula, false, parameters)];
        while let Some((expr, is_called, mut bound)) = pending.pop() {
            match &expr.kind {
                ExprKind::Name(name) if !bound.contains(&name.as_str()) => {
                    names.push((Name { text: name.clone(), span: expr.span.clone() }, is_called));
                }
                ExprKind::Reduction(_, generator) | ExprKind::Comprehension(generator) => {
                    bound.push(&generator.name.text)
                }
                _ => {}
            }
            let calls = matches!(expr.kind, ExprKind::Call(..));
            pending.extend(
                expr.children()
                    .into_iter()
                    .enumerate()
                    .map(|(k, child)| (child, calls && k == 0, bound.clone())),
            );
        }
        names
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    Seed,
    Wave,
    Threads,
    Groups,
    Lds,
    Scratch,
}

#[derive(Clone, Debug)]
pub struct Buffer {
    pub name: Name,
    pub ty: Expr,
    /// Present for an `image` or a `target`.
    pub format: Option<Expr>,
    pub is_target: bool,
    /// An address, or the name of a variable of the shader.
    pub at: Option<Expr>,
    pub slot: SlotClauses,
    pub initial: Option<Expr>,
}

/// `binding N set N index N level N dynamic`
#[derive(Clone, Debug, Default)]
pub struct SlotClauses {
    pub binding: Option<Expr>,
    pub set: Option<Expr>,
    pub index: Option<Expr>,
    pub level: Option<Expr>,
    pub dynamic: bool,
}

#[derive(Debug)]
pub struct Assignment {
    pub place: Expr,
    pub formula: Expr,
    pub selection: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Shader {
    pub language: Name,
    /// It serves later generations too.
    pub is_onward: bool,
    pub stage: Option<Name>,
    pub entry: Option<Expr>,
    pub version: Option<Expr>,
    pub flags: Option<Expr>,
    pub validator: Option<Expr>,
    pub optimize: Option<Expr>,
    pub body: ShaderBody,
}

#[derive(Clone, Debug)]
pub enum ShaderBody {
    Inline(Template),
    File(Expr),
}

/// A shader's text, and the `${}` in it, in order.
#[derive(Clone, Debug)]
pub struct Template {
    pub text: Span,
    pub holes: Vec<(Span, Expr)>,
}

#[derive(Clone, Debug)]
pub struct Expectation {
    pub place: Expr,
    pub formula: Expr,
    pub tolerances: Vec<(Expr, Unit)>,
    pub mask: Option<Expr>,
    pub exact: bool,
    pub unordered: bool,
    pub selection: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    Absolute,
    Ulp,
    Percent,
}

/// `repeat n` has no name and no start.
#[derive(Clone, Debug)]
pub struct Rounds {
    pub name: Option<Name>,
    pub start: Option<Expr>,
    pub end: Expr,
}
