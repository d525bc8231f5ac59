//! Orders the nodes that some terms need into blocks of steps: one for the domain, and one inside
//! it for each reduction. A node that does not depend on a reduction's counter stays outside it.

use std::collections::{BTreeMap, HashMap};

use super::column::Width;
use super::scan::Checkpoints;
use super::sort::SortedLists;
use super::unset::Doubt;
use super::{Column, Coverage, Inputs};
use crate::base::stack;
use crate::formula::graph::Node;
use crate::formula::{Domain, Fold, Graph, Kind, Memory, Op, Run, Term, Ty};

pub struct Sequence<'a> {
    pub steps: Vec<ScheduledStep<'a>>,
    pub roots: Vec<usize>,
    /// Positions per chunk, few enough for the columns to stay in the cache.
    pub chunk: usize,
    /// The step that holds a reduction's index, if its body uses that.
    pub counter: Option<usize>,
}

/// The block of a reduction, whose roots are `keep, item`, and what all threads have learnt from it.
pub struct Body<'a> {
    pub fold: Fold,
    pub block: Sequence<'a>,
    /// How many terms it takes from the enclosing block.
    pub captures: usize,
    pub checkpoints: Checkpoints,
    pub sorted: SortedLists,
}

pub struct ScheduledStep<'a> {
    pub action: Action<'a>,
    /// Earlier steps of the block.
    pub operands: Vec<usize>,
    /// The operands that no later step reads, whose storage is then free.
    pub last_uses: Vec<usize>,
    pub ty: Ty,
    width: Width,
    pub node: usize,
    /// It has one value for the whole domain.
    pub uniform: bool,
    /// It depends on what the dispatch left.
    pub has_results: bool,
    /// Of the memory whose result it loads.
    pub coverage: Option<&'a Coverage>,
    pub doubt: Option<Doubt<'a>>,
}

impl ScheduledStep<'_> {
    pub fn empty(&self) -> Column {
        Column::of_width(self.ty, self.width)
    }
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
    /// The offset is the sum of the first one or two operands. Of two, the first is captured.
    Load {
        bytes: &'a [u8],
        addends: usize,
    },
    LoadRun(&'a [u8], Run),
    Cover(Option<&'a Coverage>, Ty),
    CoverRun(Option<&'a Coverage>, Ty, Run),
    /// Its operands are those of a [`super::range::Reduction`].
    Reduce(Box<Body<'a>>),
}

impl Sequence<'_> {
    pub fn has_loop(&self) -> bool {
        self.steps.iter().any(|step| !step.uniform && matches!(step.action, Action::Reduce(..)))
    }
}

pub struct Scheduler<'a> {
    pub graph: &'a Graph,
    pub domain: &'a Domain,
    pub inputs: &'a dyn Inputs,
    /// Every column is still there after its chunk has run.
    pub keeps_columns: bool,
}

impl<'a> Scheduler<'a> {
    pub fn schedule(&self, roots: &[Term]) -> Sequence<'a> {
        self.block(roots, None, &mut Vec::new())
    }

    /// The block of the reduction with this counter. Terms from outside are added to `captures`.
    fn block(&self, roots: &[Term], counter: Option<usize>, captures: &mut Vec<Term>) -> Sequence<'a> {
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
                self.action(node, counter)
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
            let mut step = ScheduledStep { operands, node, uniform, has_results, ..self.step(term, action) };
            if let Kind::Load { memory, after } = *kind {
                step.coverage = self.inputs.coverage(memory).filter(|_| after);
                let unset = self.inputs.unset().filter(|unset| unset.may_be(memory, after));
                step.doubt = unset.map(|unset| Doubt { unset, memory, after });
            }
            slots.insert(term, steps.len());
            steps.push(step);
        }
        let roots: Vec<usize> = roots.iter().map(|&root| self.slot(root, &mut slots, &mut steps)).collect();
        if !self.keeps_columns {
            note_last_uses(&mut steps, &roots);
        }
        // In lockstep, a reduction's columns are as long as those around it.
        let inner_chunks = steps.iter().filter_map(|step| match &step.action {
            Action::Reduce(body) => Some(body.block.chunk),
            _ => None,
        });
        let chunk = inner_chunks.fold((COLUMN_BUDGET / (most_alive(&steps) + 1)).clamp(2, 2048), usize::min);
        let counter = steps.iter().position(|step| matches!(step.action, Action::Counter));
        Sequence { steps, roots, chunk, counter }
    }

    /// The step that holds a term. A constant gets one on first use.
    fn slot(
        &self,
        term: Term,
        slots: &mut HashMap<Term, usize>,
        steps: &mut Vec<ScheduledStep<'a>>,
    ) -> usize {
        *slots.entry(term.with_hex(false)).or_insert_with(|| {
            steps.push(
                self.step(term, Action::Constant(term.value().expect("a node comes after its operands"))),
            );
            steps.len() - 1
        })
    }

    /// A step that depends on nothing.
    fn step(&self, term: Term, action: Action<'a>) -> ScheduledStep<'a> {
        ScheduledStep {
            action,
            operands: Vec::new(),
            last_uses: Vec::new(),
            ty: term.ty,
            width: self.width(term),
            node: 0,
            uniform: true,
            has_results: false,
            coverage: None,
            doubt: None,
        }
    }

    fn width(&self, term: Term) -> Width {
        Width::of(term.ty, self.graph.bounds(term))
    }

    /// The two sides of an offset that [`Graph::split_offset`] has arranged for this counter.
    fn fixed_and_moving(&self, offset: Term, counter: Option<usize>) -> Option<&[Term]> {
        let sum = self.graph.node(offset).filter(|node| node.kind == Kind::Apply(Op::Add))?;
        let is_captured = !self.graph.node(sum.operands[0])?.depends.counters.contains(&counter?);
        (is_captured && sum.operands.iter().all(|&own| self.width(own) == Width::Wide))
            .then_some(&sum.operands)
    }

    fn action(&self, node: &Node, counter: Option<usize>) -> (Action<'a>, Vec<Term>) {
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
            Kind::Poison => {
                let scalar = node.ty.typed().expect("the poison has met a type");
                Action::Constant(scalar.read(&[self.inputs.poison(); 8]))
            }
            Kind::Load { memory, after } => {
                let bytes = match memory {
                    Memory::File(file) => &self.graph.files[file],
                    _ => self.inputs.bytes(memory, after),
                };
                if let Some(run) = run(node.ty).filter(|_| operands.len() == 1) {
                    return (Action::LoadRun(bytes, run), Vec::new());
                }
                let addends = self.fixed_and_moving(operands[0], counter).unwrap_or(&operands[..1]);
                return (Action::Load { bytes, addends: addends.len() }, [addends, &operands[1..]].concat());
            }
            Kind::Cover { memory, ty } => match run(ty).filter(|_| operands[1] == Term::TRUE) {
                Some(run) => return (Action::CoverRun(self.inputs.coverage(memory), ty, run), Vec::new()),
                None => Action::Cover(self.inputs.coverage(memory), ty),
            },
            Kind::Reduce { fold, counter } => {
                let mut captures = Vec::new();
                let block = stack::deeper(|| self.block(&operands[3..5], Some(counter), &mut captures));
                let (checkpoints, sorted) = Default::default();
                let body = Body { fold, block, captures: captures.len(), checkpoints, sorted };
                return (
                    Action::Reduce(Box::new(body)),
                    [&operands[..3], &captures, &operands[5..]].concat(),
                );
            }
        };
        (action, operands.to_vec())
    }
}

fn note_last_uses(steps: &mut [ScheduledStep], roots: &[usize]) {
    let is_kept =
        |step: &ScheduledStep| step.uniform || matches!(step.action, Action::Captured(_) | Action::Counter);
    let mut is_read_later: Vec<bool> = steps.iter().map(is_kept).collect();
    roots.iter().for_each(|&root| is_read_later[root] = true);
    for step in steps.iter_mut().rev() {
        let is_last = |operand: &usize| !std::mem::replace(&mut is_read_later[*operand], true);
        step.last_uses = step.operands.iter().copied().filter(is_last).collect();
    }
}

/// The most columns that hold a chunk's values at one time.
fn most_alive(steps: &[ScheduledStep]) -> usize {
    let (mut alive, mut most) = (0, 0);
    for step in steps.iter().filter(|step| !step.uniform) {
        most = most.max(alive + 1);
        alive = alive + 1 - step.last_uses.len();
    }
    most
}
