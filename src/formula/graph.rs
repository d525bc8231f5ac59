//! A statement's formulas as one graph of typed operations. Equal operations are one node, and a
//! node's operands always come before it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::bounds::{self, Bounds};
use super::{Op, Ty};
use crate::base::diag::Span;

/// A constant, or the result of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    pub ty: Ty,
    /// Written as a hex literal, which never becomes a float unasked.
    pub hex: bool,
    origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Origin {
    Constant(i128),
    Node(usize),
}

impl Term {
    pub const TRUE: Term = Term::constant(Ty::Bool, 1);
    pub const FALSE: Term = Term::constant(Ty::Bool, 0);

    pub const fn constant(ty: Ty, value: i128) -> Term {
        Term { ty, hex: false, origin: Origin::Constant(value) }
    }

    pub fn int(value: impl Into<i128>) -> Term {
        Term::constant(Ty::Int, value.into())
    }

    pub fn real(value: f64) -> Term {
        Term::constant(Ty::Real, value.to_bits().into())
    }

    pub fn bool(value: bool) -> Term {
        Term::constant(Ty::Bool, value.into())
    }

    pub fn with_hex(self, hex: bool) -> Term {
        Term { hex, ..self }
    }

    pub fn value(self) -> Option<i128> {
        match self.origin {
            Origin::Constant(value) => Some(value),
            Origin::Node(_) => None,
        }
    }

    pub(super) fn node(self) -> Option<usize> {
        match self.origin {
            Origin::Constant(_) => None,
            Origin::Node(node) => Some(node),
        }
    }
}

/// Bytes that a formula reads or a statement writes. A vector register has a word per lane; a lane
/// mask has 8 bytes per wave, and any other register a word per wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Memory {
    Buffer(usize),
    /// One of [`Graph::files`].
    File(usize),
    Push,
    Vector(u8),
    Scalar(u8),
    M0,
    Scc,
    Exec,
    Vcc,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Apply(Op),
    /// The index along an [`Axis`].
    Axis(usize),
    /// The flat position in the whole [`Domain`].
    Position,
    /// The index of the [`Kind::Reduce`] with this number.
    Counter(usize),
    /// `offset`: in bytes, or in bits for a `bool`.
    Load {
        memory: Memory,
        after: bool,
    },
    /// `offset, selected`: marks a value of `ty` there as checked. It has no value, only the offset's faults.
    Cover {
        memory: Memory,
        ty: Ty,
    },
    /// `start, end, reached, keep, item`
    Reduce {
        fold: Fold,
        counter: usize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fold {
    Sum,
    Min,
    Max,
    All,
    Some,
    /// The one value that every lane of a wave must have.
    Agree,
}

#[derive(Debug)]
pub struct Node {
    pub kind: Kind,
    pub ty: Ty,
    pub operands: Vec<Term>,
    pub span: Span,
    pub depends: Depends,
    bounds: Bounds,
}

#[derive(Clone, Debug, Default)]
pub struct Depends {
    pub lane: bool,
    /// Any axis, the lane included.
    pub position: bool,
    pub memory: bool,
    pub results: bool,
    /// The counters of the reductions around it.
    pub counters: Vec<usize>,
}

/// What a statement ranges over, outermost first.
#[derive(Clone, Debug, Default)]
pub struct Domain {
    pub axes: Vec<Axis>,
}

#[derive(Clone, Debug)]
pub struct Axis {
    pub id: usize,
    /// Empty for a dimension of a whole array.
    pub name: String,
    pub extent: u64,
}

impl Axis {
    pub const LANE: usize = 0;
}

impl Domain {
    pub fn size(&self) -> u64 {
        self.axes.iter().fold(1, |size, axis| size.saturating_mul(axis.extent))
    }

    /// Each axis, innermost first, with the distance between two of its steps.
    pub fn strides(&self) -> impl Iterator<Item = (&Axis, u64)> {
        self.axes.iter().rev().scan(1u64, |stride, axis| {
            Some((axis, std::mem::replace(stride, stride.saturating_mul(axis.extent.max(1)))))
        })
    }

    /// Such as `lane 3, k=2`. The dimensions of a whole array count together, as `i` does.
    pub fn describe(&self, position: u64) -> String {
        let mut parts = Vec::new();
        let mut flat = None;
        for (axis, stride) in self.strides() {
            let index = position / stride % axis.extent.max(1);
            match axis.name.as_str() {
                "" => flat = Some(flat.unwrap_or(0) + index * stride),
                "lane" | "wave" => parts.insert(0, format!("{} {index}", axis.name)),
                name => parts.insert(0, format!("{name}={index}")),
            }
        }
        parts.extend(flat.map(|index| format!("i={index}")));
        parts.join(", ")
    }
}

/// A value that is `start + position * stride` over a whole domain.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub start: usize,
    pub stride: usize,
}

#[derive(Debug, Default)]
pub struct Graph {
    pub(super) nodes: Vec<Node>,
    pub files: Vec<Arc<[u8]>>,
    known: HashMap<(Kind, Ty, Vec<Term>), usize>,
}

impl Graph {
    pub fn add(&mut self, kind: Kind, ty: Ty, operands: &[Term], span: &Span) -> Term {
        let bounds = match kind {
            _ if ty != Ty::Int => bounds::UNBOUNDED,
            Kind::Apply(op) => bounds::of(op, &operands.iter().map(|&x| self.bounds(x)).collect::<Vec<_>>()),
            Kind::Reduce { fold: Fold::Sum, .. } => {
                let steps = self.bounds(operands[1]).1.saturating_sub(self.bounds(operands[0]).0);
                bounds::product((0, steps.max(0)), self.bounds(operands[4]))
            }
            Kind::Reduce { .. } => self.bounds(operands[4]),
            _ => (0, i64::MAX.into()),
        };
        self.add_bounded(kind, ty, operands, bounds, span)
    }

    /// An axis or a counter, which takes the values `low..=high`.
    pub fn add_index(&mut self, kind: Kind, (low, high): Bounds, span: &Span) -> Term {
        self.add_bounded(kind, Ty::Int, &[], (low, high.max(low)), span)
    }

    fn add_bounded(&mut self, kind: Kind, ty: Ty, operands: &[Term], bounds: Bounds, span: &Span) -> Term {
        let operands: Vec<Term> = operands.iter().map(|operand| operand.with_hex(false)).collect();
        // The fields of a record use one axis for arrays of different lengths.
        let identity = if operands.is_empty() { vec![Term::int(bounds.1)] } else { operands.clone() };
        let node = *self.known.entry((kind, ty, identity)).or_insert(self.nodes.len());
        if node == self.nodes.len() {
            let depends = self.dependencies(kind, &operands);
            self.nodes.push(Node { kind, ty, operands, span: span.clone(), depends, bounds });
        }
        Term { ty, hex: false, origin: Origin::Node(node) }
    }

    fn dependencies(&self, kind: Kind, operands: &[Term]) -> Depends {
        let mut own = Depends::default();
        for other in operands.iter().filter_map(|&operand| self.node(operand)).map(|node| &node.depends) {
            own.lane |= other.lane;
            own.position |= other.position;
            own.memory |= other.memory;
            own.results |= other.results;
            own.counters.extend(&other.counters);
        }
        own.counters.sort_unstable();
        own.counters.dedup();
        match kind {
            Kind::Axis(axis) => (own.lane, own.position) = (axis == Axis::LANE, true),
            Kind::Position => own.position = true,
            Kind::Counter(counter) => own.counters.push(counter),
            Kind::Load { memory, after } => {
                own.memory |= !matches!(memory, Memory::File(_));
                own.results |= after;
            }
            Kind::Cover { .. } => own.memory = true,
            Kind::Reduce { counter, .. } => own.counters.retain(|&other| other != counter),
            Kind::Apply(_) => {}
        }
        own
    }

    /// Frees what only adding needs.
    pub fn seal(&mut self) {
        self.known = HashMap::new();
        self.nodes.shrink_to_fit();
    }

    pub fn node(&self, term: Term) -> Option<&Node> {
        term.node().map(|node| &self.nodes[node])
    }

    pub fn depends_on_lane(&self, term: Term) -> bool {
        self.node(term).is_some_and(|node| node.depends.lane)
    }

    /// Every load that the terms need, as its memory and whether it reads a result.
    pub fn loads(&self, terms: &[Term]) -> impl Iterator<Item = (Memory, bool)> {
        self.needed(terms, |_| true).into_iter().filter_map(|node| match self.nodes[node].kind {
            Kind::Load { memory, after } => Some((memory, after)),
            _ => None,
        })
    }

    /// Whether the term has a value at each position of the domain.
    pub fn is_over(&self, term: Term, domain: &Domain) -> bool {
        self.needed(&[term], |node| node.depends.position).into_iter().all(|node| match &self.nodes[node] {
            Node { kind: Kind::Axis(id), bounds: (_, last), .. } => {
                domain.axes.iter().any(|axis| axis.id == *id && i128::from(axis.extent) == last + 1)
            }
            _ => true,
        })
    }

    /// Every memory whose result some node reads or covers.
    pub fn results_read(&self) -> impl Iterator<Item = Memory> {
        self.nodes.iter().filter_map(|node| match node.kind {
            Kind::Load { memory, after: true } | Kind::Cover { memory, .. } => Some(memory),
            _ => None,
        })
    }

    /// The nodes under the terms, in order, not looking past those that `follow` refuses.
    fn needed(&self, terms: &[Term], follow: impl Fn(&Node) -> bool) -> BTreeSet<usize> {
        let mut needed = BTreeSet::new();
        let mut pending: Vec<usize> = terms.iter().filter_map(|term| term.node()).collect();
        while let Some(node) = pending.pop() {
            if follow(&self.nodes[node]) && needed.insert(node) {
                pending.extend(self.nodes[node].operands.iter().filter_map(|operand| operand.node()));
            }
        }
        needed
    }

    pub fn bounds(&self, term: Term) -> Bounds {
        match (term.ty, term.origin) {
            (ty, _) if ty.float().is_some() => bounds::UNBOUNDED,
            (_, Origin::Constant(value)) => (value, value),
            (Ty::Bool, _) => (0, 1),
            (Ty::Typed(scalar), _) => scalar.range(),
            (_, Origin::Node(node)) => self.nodes[node].bounds,
        }
    }

    /// The term as another lane computes it, were the `assumed` conditions true there. With `draws`,
    /// that lane's random draws too.
    pub fn in_lane(&mut self, term: Term, lane: Term, assumed: &[Term], draws: bool) -> Term {
        let mut replaced: HashMap<usize, Term> =
            assumed.iter().filter_map(|condition| Some((condition.node()?, Term::TRUE))).collect();
        let lookup = |replaced: &HashMap<usize, Term>, term: Term| {
            term.node().and_then(|node| replaced.get(&node).copied()).unwrap_or(term)
        };
        for index in self.needed(&[term], |node| node.depends.position) {
            let Node { kind, ty, ref operands, ref span, .. } = self.nodes[index];
            let changed: Vec<Term> = operands.iter().map(|&operand| lookup(&replaced, operand)).collect();
            if kind == Kind::Axis(Axis::LANE) || draws && kind == Kind::Position {
                replaced.insert(index, lane);
            } else if changed != *operands && !replaced.contains_key(&index) {
                replaced.insert(index, self.add(kind, ty, &changed, &span.clone()));
            }
        }
        lookup(&replaced, term)
    }

    /// The offset as a run, if it rises evenly with the position.
    pub fn run(&self, offset: Term, domain: &Domain) -> Option<Run> {
        let Linear { constant, factors } = self.linear(&[(offset, 1)])?;
        let mut by_axis = BTreeMap::new();
        // Even a node that cancels out may have a fault, or put the offset inside a reduction.
        for (node, factor) in factors {
            let Kind::Axis(axis) = self.nodes[node].kind else { return None };
            by_axis.insert(axis, factor);
        }
        let mut stride = None;
        for (axis, distance) in domain.strides().filter(|(axis, _)| axis.extent > 1) {
            let factor = *by_axis.get(&axis.id).filter(|&&factor| factor != 0)?;
            if stride.get_or_insert(factor).checked_mul(distance.into()) != Some(factor) {
                return None;
            }
        }
        Some(Run { start: constant.try_into().ok()?, stride: stride?.try_into().ok()? })
    }

    /// `end - start`, if it is the same everywhere.
    pub fn distance(&self, start: Term, end: Term) -> Option<i128> {
        let sum = self.linear(&[(end, 1), (start, -1)])?;
        sum.factors.values().all(|&factor| factor == 0).then_some(sum.constant)
    }

    fn linear(&self, terms: &[(Term, i128)]) -> Option<Linear> {
        const MOST_STEPS: usize = 256;
        let mut sum = Linear { constant: 0, factors: BTreeMap::new() };
        let mut pending = terms.to_vec();
        for _ in 0..MOST_STEPS {
            let Some((term, factor)) = pending.pop() else { return Some(sum) };
            let Some(index) = term.node() else {
                sum.constant = sum.constant.checked_add(term.value()?.checked_mul(factor)?)?;
                continue;
            };
            match (self.nodes[index].kind, &self.nodes[index].operands[..]) {
                (Kind::Apply(Op::Add), &[a, b]) => pending.extend([(a, factor), (b, factor)]),
                (Kind::Apply(Op::Sub), &[a, b]) => pending.extend([(a, factor), (b, factor.checked_neg()?)]),
                (Kind::Apply(Op::Mul), &[a, Term { origin: Origin::Constant(scale), .. }])
                | (Kind::Apply(Op::Mul), &[Term { origin: Origin::Constant(scale), .. }, a]) => {
                    pending.push((a, factor.checked_mul(scale)?));
                }
                _ => {
                    let total = sum.factors.entry(index).or_insert(0);
                    *total = total.checked_add(factor)?;
                }
            }
        }
        None
    }
}

/// A constant plus multiples of nodes.
struct Linear {
    constant: i128,
    factors: BTreeMap<usize, i128>,
}
