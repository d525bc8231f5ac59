//! Orders the nodes that some terms need into blocks of steps: one for the domain, and one inside
//! it for each reduction. A node that does not depend on a reduction's counter stays outside it.

use std::collections::{BTreeMap, HashMap};

use super::{Column, Coverage, Inputs};
use crate::base::stack;
use crate::formula::graph::Node;
use crate::formula::{Domain, Fold, Graph, Kind, Memory, Op, Run, Term, Ty};

pub struct Block<'a> {
    pub steps: Vec<Step<'a>>,
    pub roots: Vec<usize>,
    /// Positions per chunk, few enough for the columns to stay in the cache.
    pub chunk: usize,
}

pub struct Step<'a> {
    pub action: Action<'a>,
    /// Earlier steps of the block.
    pub operands: Vec<usize>,
    pub empty: Column,
    pub node: usize,
    /// It has one value for the whole domain.
    pub uniform: bool,
    /// It depends on what the dispatch left.
    pub has_results: bool,
    /// Of the memory whose result it loads.
    pub coverage: Option<&'a Coverage>,
}

pub enum Action<'a> {
    Constant(i128),
    /// Filled by the reduction: from the enclosing block's step with this place among its operands.
    Captured(usize),
    /// Filled by the reduction.
    Counter,
    Axis {
        stride: u64,
        extent: u64,
    },
    Apply(Op),
    Table(Vec<i128>),
    Load(&'a [u8]),
    LoadRun(&'a [u8], Run),
    Cover(Option<&'a Coverage>, Ty),
    CoverRun(Option<&'a Coverage>, Ty, Run),
    /// Its operands are `start, end, reached` and what the block captures; the roots are `keep, item`.
    Reduce(Fold, Block<'a>),
}

impl Block<'_> {
    pub fn has_loop(&self) -> bool {
        self.steps.iter().any(|step| !step.uniform && matches!(step.action, Action::Reduce(..)))
    }
}

pub fn schedule<'a>(
    graph: &'a Graph,
    domain: &'a Domain,
    roots: &[Term],
    inputs: &'a dyn Inputs,
) -> Block<'a> {
    Scheduler { graph, domain, inputs }.block(roots, None, &mut Vec::new())
}

struct Scheduler<'a> {
    graph: &'a Graph,
    domain: &'a Domain,
    inputs: &'a dyn Inputs,
}

impl<'a> Scheduler<'a> {
    /// The block of the reduction with this counter. Terms from outside are added to `captures`.
    fn block(&self, roots: &[Term], counter: Option<usize>, captures: &mut Vec<Term>) -> Block<'a> {
        const COLUMN_BUDGET: usize = 1 << 21;
        let mut actions = BTreeMap::new();
        let mut pending = roots.to_vec();
        while let Some(term) = pending.pop() {
            let Some(index) = term.node().filter(|index| !actions.contains_key(index)) else { continue };
            let node = &self.graph.nodes[index];
            let (action, operands) = if counter.is_some_and(|own| !node.depends.counters.contains(&own)) {
                captures.push(term);
                (Action::Captured(captures.len() - 1), Vec::new())
            } else {
                self.action(node)
            };
            pending.extend(&operands);
            actions.insert(index, (term.with_hex(false), action, operands));
        }

        let mut steps = Vec::new();
        let mut slots: HashMap<Term, usize> = HashMap::new();
        for (node, (term, action, operands)) in actions {
            let operands =
                operands.iter().map(|&operand| self.slot(operand, &mut slots, &mut steps)).collect();
            let Node { kind, depends, .. } = &self.graph.nodes[node];
            let (uniform, has_results) = (counter.is_none() && !depends.position, depends.results);
            let coverage = match *kind {
                Kind::Load { memory, after: true } => self.inputs.coverage(memory),
                _ => None,
            };
            slots.insert(term, steps.len());
            steps.push(Step {
                action,
                operands,
                empty: self.column(term),
                node,
                uniform,
                has_results,
                coverage,
            });
        }
        let roots = roots.iter().map(|&root| self.slot(root, &mut slots, &mut steps)).collect();
        let varying = steps.iter().filter(|step| !step.uniform).count();
        Block { steps, roots, chunk: (COLUMN_BUDGET / (varying + 1)).clamp(2, 2048) }
    }

    /// The step that holds a term. A constant gets one on first use.
    fn slot(&self, term: Term, slots: &mut HashMap<Term, usize>, steps: &mut Vec<Step<'a>>) -> usize {
        *slots.entry(term.with_hex(false)).or_insert_with(|| {
            let action = Action::Constant(term.value().expect("a node comes after its operands"));
            steps.push(Step {
                action,
                operands: Vec::new(),
                empty: self.column(term),
                node: 0,
                uniform: true,
                has_results: false,
                coverage: None,
            });
            steps.len() - 1
        })
    }

    fn column(&self, term: Term) -> Column {
        Column::new(term.ty, self.graph.bounds(term))
    }

    fn action(&self, node: &Node) -> (Action<'a>, Vec<Term>) {
        let operands = &node.operands;
        let run = |ty: Ty| self.graph.run(operands[0], self.domain).filter(|_| ty != Ty::Bool);
        let action = match node.kind {
            Kind::Apply(Op::Pick) if operands.len() > 3 => {
                match operands[1..].iter().map(|item| item.value()).collect() {
                    Some(table) => return (Action::Table(table), vec![operands[0]]),
                    None => Action::Apply(Op::Pick),
                }
            }
            Kind::Apply(op) => Action::Apply(op),
            Kind::Axis(id) => {
                let (axis, stride) =
                    self.domain.strides().find(|(axis, _)| axis.id == id).expect("a domain has its axes");
                Action::Axis { stride, extent: axis.extent }
            }
            Kind::Position => Action::Axis { stride: 1, extent: u64::MAX },
            Kind::Counter(_) => Action::Counter,
            Kind::Load { memory, after } => {
                let bytes = match memory {
                    Memory::File(file) => &self.graph.files[file],
                    _ => self.inputs.bytes(memory, after),
                };
                match run(node.ty) {
                    Some(run) => return (Action::LoadRun(bytes, run), Vec::new()),
                    None => Action::Load(bytes),
                }
            }
            Kind::Cover { memory, ty } => match run(ty).filter(|_| operands[1] == Term::TRUE) {
                Some(run) => return (Action::CoverRun(self.inputs.coverage(memory), ty, run), Vec::new()),
                None => Action::Cover(self.inputs.coverage(memory), ty),
            },
            Kind::Reduce { fold, counter } => {
                let mut captures = Vec::new();
                let body = stack::deeper(|| self.block(&operands[3..], Some(counter), &mut captures));
                return (Action::Reduce(fold, body), [&operands[..3], &captures].concat());
            }
        };
        (action, operands.clone())
    }
}
