//! Which lanes run which segment: always the earliest segment at which some wait, and all of those.

use super::super::decoded::{Action, Edge, Exit, RowOp, Segment};
use super::super::hazards::Absence;
use super::Stepper;
use super::lanes::Lanes;
use super::loops::Pause;
use crate::audit::{HazardKind, Turn};
use crate::exec::Stop;

const OPERATIONS_PER_TURN: usize = 4096;

/// A turn also ends once every lane has waited so often, so that other groups get theirs.
const WAITS_PER_TURN: usize = 40;

impl Stepper<'_, '_, '_> {
    pub fn turn(mut self) -> Result<Turn, Stop> {
        if !std::mem::replace(&mut self.batch.has_started, true) {
            self.zero_shared_variables();
        }
        let (mut operations, mut waits, mut instructions, mut next) = (0, 0, 1, None);
        while operations < OPERATIONS_PER_TURN && waits < WAITS_PER_TURN {
            let Some(at) = next.or_else(|| self.take_earliest()) else {
                if !std::mem::take(&mut self.batch.paused).is_empty() {
                    waits += 1;
                } else if !self.open_barrier() {
                    break;
                }
                continue;
            };
            let segment = &self.interpreter.decoded.segments[at];
            self.is_shared_settled =
                self.interpreter.is_shared_settled[at] && self.memory.seeks(HazardKind::Barrier);
            operations += segment.operations.len() + 1;
            instructions += self.interpreter.costs[at] * self.batch.rows.span.len().div_ceil(32);
            for operation in &segment.operations {
                self.operation(operation)?;
            }
            segment.keeps.iter().for_each(|&keep| self.batch.rows.move_row(keep));
            next = self.leave(at, segment)?;
        }
        if let Some(at) = next {
            add(&mut self.batch.waiting, at, self.batch.rows.active);
        }
        self.batch.instructions += instructions as u64;
        Ok(Turn { instructions: instructions as u64, has_ended: self.batch.live.is_empty() })
    }

    #[inline(always)]
    fn operation(&mut self, operation: &RowOp) -> Result<(), Stop> {
        match &operation.action {
            Action::Compute(compute) => self.batch.rows.compute(operation, compute),
            Action::Load(path) => self.load(operation, path),
            Action::Store(path) => self.store(operation, path)?,
            Action::Atomic(path, atomic) => self.atomic(operation, path, atomic)?,
            Action::Forget(object) => self.forget(*object),
            Action::Size => self.size(operation),
            Action::Fence(fence) => self.fence(self.batch.rows.active, fence),
            Action::SubgroupBarrier(fence) => self.subgroup_barrier(fence),
            Action::Shuffle(team) => self.shuffle(operation, *team),
            Action::Fold(fold) => self.fold(operation, fold),
            Action::Image(image) => self.image(operation, image),
            Action::Show(path, types) => self.show(operation, path, types)?,
        }
        Ok(())
    }

    fn take_earliest(&mut self) -> Option<usize> {
        let batch = &mut *self.batch;
        let place = batch.waiting.iter().rposition(|&(_, lanes)| !(lanes - batch.paused).is_empty())?;
        let (at, lanes) = batch.waiting[place];
        let left = lanes & batch.paused;
        batch.has_overtaken |= place + 1 < batch.waiting.len() || !left.is_empty();
        match left.is_empty() {
            true => _ = batch.waiting.remove(place),
            false => batch.waiting[place].1 = left,
        }
        batch.rows.activate(lanes - left, &batch.live);
        Some(at)
    }

    /// Sends the active lanes on. Gives the segment that they run next, if they all do and it is the earliest.
    #[inline(always)]
    fn leave(&mut self, at: usize, segment: &Segment) -> Result<Option<usize>, Stop> {
        self.expect_set(&segment.tested, segment.exit_site, "branches on it");
        let rows = &self.batch.rows;
        let is_uniform = segment.tested.iter().all(|&row| rows[row].is_uniform());
        let edge = match &segment.exit {
            Exit::Jump => 0,
            Exit::Branch if is_uniform => usize::from(rows[segment.tested[0]].value(0) == 0),
            Exit::Branch => match rows.holding(segment.tested[0]) {
                taken if taken == rows.active => 0,
                taken if taken.is_empty() => 1,
                taken => return Ok(self.part(at, segment, &[taken, rows.active - taken])),
            },
            Exit::Switch(cases) => {
                let edge_of = |lane: usize| {
                    let selector = rows.wide(&segment.tested, lane);
                    cases.binary_search_by_key(&selector, |&(value, _)| value).map_or(0, |at| cases[at].1)
                };
                if !is_uniform {
                    let mut by_edge = vec![Lanes::default(); segment.edges.len()];
                    rows.active.iter().for_each(|lane| by_edge[edge_of(lane)].insert(lane));
                    return Ok(self.part(at, segment, &by_edge));
                }
                edge_of(0)
            }
            Exit::Barrier(fence) => {
                self.fence(self.batch.rows.active, fence);
                self.arrive(at);
                return Ok(None);
            }
            Exit::End => {
                self.batch.loops.before_ending(&self.batch.live, &self.interpreter.subgroups);
                self.batch.live = self.batch.live - self.batch.rows.active;
                return Ok(None);
            }
            Exit::Unreachable => {
                let message = format!("{} reaches `OpUnreachable`", self.who(rows.first_active));
                return Err(Stop::Fault { offset: Some(segment.exit_site), message });
            }
        };
        let edge = &segment.edges[edge];
        let goes_on = self.follow(at, edge);
        if goes_on && self.batch.waiting.last().is_none_or(|&(earliest, _)| edge.target < earliest) {
            return Ok(Some(edge.target));
        }
        add(&mut self.batch.waiting, edge.target, self.batch.rows.active);
        Ok(None)
    }

    fn part(&mut self, at: usize, segment: &Segment, by_edge: &[Lanes]) -> Option<usize> {
        for (edge, &lanes) in segment.edges.iter().zip(by_edge).filter(|(_, lanes)| !lanes.is_empty()) {
            if !edge.moves.is_empty() || self.interpreter.is_loop_header[edge.target] {
                self.batch.rows.activate(lanes, &self.batch.live);
                self.follow(at, edge);
            }
            add(&mut self.batch.waiting, edge.target, lanes);
        }
        None
    }

    /// Takes the active lanes along an edge. False if they should now let others run.
    #[inline(always)]
    fn follow(&mut self, from: usize, edge: &Edge) -> bool {
        let (batch, subgroups) = (&mut *self.batch, &self.interpreter.subgroups);
        edge.moves.iter().for_each(|&own| batch.rows.move_row(own));
        let active = &batch.rows.active;
        if self.interpreter.audits_a_driver && self.interpreter.is_loop_header[edge.target] {
            batch.loops.count((!batch.rows.is_full).then_some(active), subgroups);
        }
        let pause = if edge.target <= from { batch.loops.back_edge() } else { Pause::Nobody };
        match pause {
            Pause::Nobody => return true,
            Pause::Lanes => batch.paused = batch.paused | *active,
            // The rest of a subgroup must stay where it is, or it would not meet these lanes again.
            Pause::Subgroups => {
                for subgroup in subgroups.iter().filter(|&subgroup| active.meets(subgroup.clone())) {
                    batch.paused = batch.paused | Lanes::of_range(subgroup.clone());
                }
            }
        }
        false
    }

    fn arrive(&mut self, at: usize) {
        let (active, batch) = (self.batch.rows.active, &mut *self.batch);
        add(&mut batch.at_barriers, at, active);
        // Structured control flow has brought all lanes together that ever will be.
        if !self.interpreter.decoded.is_kernel && !batch.has_overtaken && batch.paused.is_empty() {
            self.expect_all(at, active);
        }
    }

    /// Lets the lanes at barriers go on, once no others can run. False if there are none.
    fn open_barrier(&mut self) -> bool {
        let Some(&(first, lanes)) = self.batch.at_barriers.last() else { return false };
        self.expect_all(first, lanes);
        self.pass_barrier(first);
        while let Some((at, lanes)) = self.batch.at_barriers.pop() {
            add(&mut self.batch.waiting, self.interpreter.decoded.segments[at].edges[0].target, lanes);
        }
        self.batch.has_overtaken = false;
        true
    }

    fn expect_all(&mut self, at: usize, present: Lanes) {
        if present == self.batch.launched {
            return;
        }
        let (segments, absent) =
            (&self.interpreter.decoded.segments, (self.batch.launched - present).bounds().start);
        let other = self.batch.at_barriers.iter().find(|(_, lanes)| lanes.contains(absent));
        let absence = match other {
            Some(&(other, _)) => Absence::AtBarrier(segments[other].exit_site),
            None if self.batch.live.contains(absent) => Absence::Elsewhere,
            None => Absence::Ended,
        };
        let (here, there) = (self.who(present.bounds().start), self.who(absent));
        let explainer = &self.interpreter.explainer;
        self.memory.report(HazardKind::Barrier, || {
            explainer.barrier(segments[at].exit_site, &here, &there, absence)
        });
    }
}

/// To a list whose earliest segment is last.
fn add(list: &mut Vec<(usize, Lanes)>, segment: usize, lanes: Lanes) {
    match list.binary_search_by(|(other, _)| segment.cmp(other)) {
        Ok(place) => list[place].1 = list[place].1 | lanes,
        Err(place) => list.insert(place, (segment, lanes)),
    }
}
