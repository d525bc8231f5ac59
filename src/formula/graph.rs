//! A statement's formulas as one graph of typed operations. Equal operations are one node, and a
//! node's operands always come before it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::bounds::{self, Bounds};
use super::{Axis, Domain, Function, Op, Term, Ty};
use crate::base::diag::Span;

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
    /// `poison` in a type. It is no constant, since a case may be run again with another poison.
    Poison,
    /// `offset`: in bytes, or in bits for a `bool`. Any further operand counts only for its faults.
    Load {
        memory: Memory,
        after: bool,
    },
    /// `offset, selected`: marks a value of `ty` there as checked. It has no value, only the offset's faults.
    Cover {
        memory: Memory,
        ty: Ty,
    },
    /// `start, end, reached, keep, item`, and for [`Fold::Ranked`] the rank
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
    /// The item that has this many before it in rising order.
    Ranked,
}

#[derive(Debug)]
pub struct Node {
    pub kind: Kind,
    pub ty: Ty,
    pub operands: Box<[Term]>,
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
    pub poison: bool,
    pub draws: bool,
    /// The counters of the reductions around it.
    pub counters: Vec<usize>,
}

#[derive(Debug, Default)]
pub struct Graph {
    pub(super) nodes: Vec<Node>,
    pub files: Vec<Arc<[u8]>>,
    known: HashMap<(Kind, Ty, Box<[Term]>), usize>,
    operands: usize,
}

impl Graph {
    pub fn add(&mut self, kind: Kind, ty: Ty, operands: &[Term], span: &Span) -> Term {
        let never_wraps = matches!(kind, Kind::Apply(Op::Function(Function::Min | Function::Max)));
        let bounds = match kind {
            _ if ty != Ty::Int && !never_wraps => bounds::UNBOUNDED,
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
        let operands: Box<[Term]> = operands.iter().map(|operand| operand.with_hex(false)).collect();
        // The fields of a record use one axis for arrays of different lengths.
        let identity = if operands.is_empty() { [Term::int(bounds.1)].into() } else { operands.clone() };
        let node = *self.known.entry((kind, ty, identity)).or_insert(self.nodes.len());
        if node == self.nodes.len() {
            let depends = self.dependencies(kind, &operands);
            self.operands += operands.len();
            self.nodes.push(Node { kind, ty, operands, span: span.clone(), depends, bounds });
        }
        Term::of_node(ty, node)
    }

    pub(super) fn dependencies(&self, kind: Kind, operands: &[Term]) -> Depends {
        let mut own = Depends::default();
        for other in operands.iter().filter_map(|&operand| self.node(operand)).map(|node| &node.depends) {
            own.lane |= other.lane;
            own.position |= other.position;
            own.memory |= other.memory;
            own.results |= other.results;
            own.poison |= other.poison;
            own.draws |= other.draws;
            own.counters.extend(&other.counters);
        }
        own.counters.sort_unstable();
        own.counters.dedup();
        match kind {
            Kind::Axis(axis) => (own.lane, own.position) = (axis == Axis::LANE, true),
            Kind::Position => (own.position, own.draws) = (true, true),
            Kind::Poison => own.poison = true,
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

    /// How many operations it holds. A long list of operands counts as several.
    pub fn size(&self) -> usize {
        self.nodes.len().max(self.operands / 8)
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

    pub fn mentions_poison(&self, term: Term) -> bool {
        self.node(term).is_some_and(|node| node.depends.poison)
    }

    /// Whether the term, or an operand under it, is a constant that passes the test.
    pub fn has_constant(&self, term: Term, test: impl Fn(i128) -> bool) -> bool {
        let operands = self.needed(&[term], |_| true).into_iter().flat_map(|node| &self.nodes[node].operands);
        operands.chain([&term]).any(|operand| operand.value().is_some_and(&test))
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
        let own = self.node(term).map_or(bounds::UNBOUNDED, |node| node.bounds);
        match (term.ty, term.value()) {
            (ty, _) if ty.float().is_some() => bounds::UNBOUNDED,
            (_, Some(value)) => (value, value),
            (Ty::Bool, _) => (0, 1),
            (Ty::Typed(scalar), _) => (scalar.range().0.max(own.0), scalar.range().1.min(own.1)),
            _ => own,
        }
    }

    /// The term as another lane computes it, were the `assumed` conditions true there. With `draws`,
    /// that lane's random draws too.
    pub fn in_lane(&mut self, term: Term, lane: Term, assumed: &[Term], draws: bool) -> Term {
        let nodes = self.needed(&[term], |node| node.depends.position);
        let is_lane = |kind| kind == Kind::Axis(Axis::LANE) || draws && kind == Kind::Position;
        let lanes = nodes.iter().filter(|&&node| is_lane(self.nodes[node].kind)).map(|&node| (node, lane));
        let conditions = assumed.iter().filter_map(|condition| Some((condition.node()?, Term::TRUE)));
        let replaced = lanes.chain(conditions).collect();
        self.rebuilt(term, nodes, replaced)
    }

    /// The term where a counter has a value.
    pub fn at_step(&mut self, term: Term, counter: Term, value: Term) -> Term {
        let index = counter.node().expect("a counter is a node");
        let number = self.nodes[index].depends.counters[0];
        let nodes = self.needed(&[term], |node| node.depends.counters.contains(&number));
        self.rebuilt(term, nodes, HashMap::from([(index, value)]))
    }

    /// The term with some of its `nodes` replaced.
    fn rebuilt(&mut self, term: Term, nodes: BTreeSet<usize>, mut replaced: HashMap<usize, Term>) -> Term {
        let lookup = |replaced: &HashMap<usize, Term>, term: Term| {
            term.node().and_then(|node| replaced.get(&node).copied()).unwrap_or(term)
        };
        for index in nodes {
            let Node { kind, ty, ref operands, ref span, .. } = self.nodes[index];
            let changed: Vec<Term> = operands.iter().map(|&operand| lookup(&replaced, operand)).collect();
            if changed != **operands && !replaced.contains_key(&index) {
                replaced.insert(index, self.add(kind, ty, &changed, &span.clone()));
            }
        }
        lookup(&replaced, term).with_hex(term.hex)
    }
}
