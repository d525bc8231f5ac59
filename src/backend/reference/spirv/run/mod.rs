//! Runs a decoded module: each operation for all invocations of a group at once.
//!
//! Small groups that have nothing to do with each other run several at a time, as a batch, which
//! spreads the cost of each operation. To the audit a batch is one group, and its lanes are the actors.

mod across;
mod control;
mod images;
mod lanes;
mod locating;
mod loops;
mod memory;
mod ordering;
mod phases;
mod resources;
mod rows;
mod sampling;
mod texels;
mod vectors;
mod watching;

use std::ops::Range;

use super::decode::Setting;
use super::decoded::{Action, Decoded, Exit, Fold, Preset, RowId, RowOp, Segment, Storage, Team, fixed};
use super::hazards::{Explainer, UnsetSource};
use super::trace::Observer;
use crate::audit::{Actors, GroupMemory, Groups, Hazard, Party, Race, Space, Turn};
use crate::exec::Stop;
use crate::work::{Input, ModuleRun};
use lanes::Lanes;
pub use lanes::MOST_LANES;
use loops::LoopWatch;
pub use resources::MOST_SHARED_BYTES;
use resources::Resources;
use rows::Rows;

/// The lanes of a batch: more would no longer keep a few dozen rows in the first cache.
const BATCH_LANES: usize = 512;

/// Auditing a word that is stored to a buffer takes about as long as so many operations.
const STORE_COST: usize = 64;

/// The accesses out of range that the device defines.
#[derive(Clone, Copy, Default)]
pub struct Robustness {
    pub buffers: bool,
    pub images: bool,
    pub null_descriptors: bool,
    /// The language defines every index.
    pub everything: bool,
}

pub struct Interpreter<'a> {
    pub explainer: Explainer<'a>,
    pub robustness: Robustness,
    /// Another device gives the values. Its loop rounds are counted, and its guards catch wild stores.
    pub audits_a_driver: bool,
    decoded: &'a Decoded,
    resources: Resources<'a>,
    threads: [u32; 3],
    groups: [u32; 3],
    group_size: usize,
    groups_per_batch: usize,
    subgroup_size: usize,
    /// The lanes of each subgroup of a batch.
    subgroups: Vec<Range<usize>>,
    has_atomics: bool,
    is_loop_header: Vec<bool>,
    /// What each segment counts toward the audit's budget.
    costs: Vec<usize>,
    later_fences: Vec<phases::LaterFences>,
    is_shared_settled: Vec<bool>,
}

/// A batch of groups between its turns.
pub struct Batch {
    index: usize,
    rows: Rows,
    launched: Lanes,
    live: Lanes,
    /// The lanes before each segment, with the earliest segment last.
    waiting: Vec<(usize, Lanes)>,
    /// The lanes at the end of each segment that ends in a barrier.
    at_barriers: Vec<(usize, Lanes)>,
    /// They let other lanes run first.
    paused: Lanes,
    /// Lanes have overtaken others, so those that a barrier misses may yet come.
    has_overtaken: bool,
    has_device_fence: bool,
    has_started: bool,
    loops: LoopWatch,
    instructions: u64,
    offsets: Vec<u32>,
    unset: Vec<u32>,
}

/// What a batch came to.
#[derive(Clone, Copy)]
pub struct Ending {
    /// The most that one of its subgroups ran.
    pub loop_rounds: u64,
    pub instructions: u64,
}

/// One turn of one batch.
struct Stepper<'a, 'b, 'job> {
    interpreter: &'a Interpreter<'a>,
    batch: &'a mut Batch,
    memory: &'a mut GroupMemory<'b, 'job>,
    observer: Option<&'a Observer<'a>>,
    /// No write can race with a read of shared memory in the running segment.
    is_shared_settled: bool,
}

impl<'a> Interpreter<'a> {
    pub fn new(
        decoded: &'a Decoded,
        setting: Setting,
        run: &'a ModuleRun,
        input: &Input<'a>,
    ) -> Result<Self, Stop> {
        let (group_size, subgroup_size) = (input.grid.lanes_per_group(), setting.subgroup_size as usize);
        let resources = Resources::new(decoded, run, input)?;
        let involves_group = |action: &Action| match action {
            Action::Load(path) => path.is_polled,
            Action::Shuffle(team) | Action::Fold(Fold { team, .. }) => *team == Team::Group,
            Action::Atomic(..) | Action::Fence(_) | Action::SubgroupBarrier(_) | Action::Show(..) => true,
            _ => false,
        };
        let is_alone = resources.shared_bytes > 0
            || decoded.actions().any(involves_group)
            || decoded.segments.iter().any(|segment| matches!(segment.exit, Exit::Barrier(_)));
        let groups_per_batch =
            if is_alone { 1 } else { (BATCH_LANES / group_size).min(input.grid.group_count()).max(1) };
        let subgroups = (0..groups_per_batch).flat_map(|group| {
            let end = (group + 1) * group_size;
            (group * group_size..end)
                .step_by(subgroup_size)
                .map(move |start| start..end.min(start + subgroup_size))
        });
        let mut is_loop_header = vec![false; decoded.segments.len()];
        for (at, segment) in decoded.segments.iter().enumerate() {
            segment.edges.iter().for_each(|edge| is_loop_header[edge.target] |= edge.target <= at);
        }
        Ok(Interpreter {
            explainer: Explainer::new(decoded),
            robustness: Robustness::default(),
            audits_a_driver: false,
            decoded,
            resources,
            threads: input.grid.threads,
            groups: input.grid.groups,
            group_size,
            groups_per_batch,
            subgroup_size,
            subgroups: subgroups.collect(),
            has_atomics: decoded.actions().any(|action| matches!(action, Action::Atomic(..))),
            is_loop_header,
            costs: decoded.segments.iter().map(cost).collect(),
            later_fences: phases::later_fences(decoded),
            is_shared_settled: phases::settled_segments(decoded),
        })
    }

    fn group_count(&self) -> usize {
        self.groups.iter().map(|&count| count as usize).product()
    }

    pub fn batches(&self) -> usize {
        self.group_count().div_ceil(self.groups_per_batch)
    }

    pub fn groups_in(&self, batches: usize) -> usize {
        self.group_count().min(batches * self.groups_per_batch)
    }

    pub fn shared_bytes(&self) -> usize {
        self.resources.shared_bytes
    }

    pub fn actors(&self) -> Actors {
        let per_group = self.groups_per_batch * self.group_size;
        Actors { per_group, per_row: 64, per_subgroup: self.subgroup_size, noun: "invocation" }
    }

    /// The group that a lane of a batch is in, and its index there.
    fn invocation(&self, batch: usize, lane: usize) -> (usize, usize) {
        (batch * self.groups_per_batch + lane / self.group_size, lane % self.group_size)
    }

    fn who(&self, batch: usize, lane: usize) -> String {
        let (group, index) = self.invocation(batch, lane);
        format!("invocation {index} of group {group}")
    }

    fn new_batch(&self) -> Batch {
        let (decoded, lanes) = (self.decoded, self.actors().per_group);
        // An unaligned access to private memory looks one word further.
        let mut rows = Rows::new(decoded.rows + decoded.private_words + 1, lanes);
        for &(row, preset) in &decoded.presets {
            match preset {
                Preset::Constant(value) => rows.set_uniform(row, value),
                Preset::Unset(source) => rows.set_unset(row, source.origin()),
            }
        }
        fill(&mut rows, fixed::LOCAL_INDEX, lanes, |lane| (lane % self.group_size) as u32);
        for axis in 0..3 {
            let id = |lane: usize| coordinate(lane % self.group_size, self.threads, axis);
            fill(&mut rows, fixed::LOCAL_ID + axis as RowId, lanes, id);
            rows.set_uniform(fixed::GROUP_COUNT + axis as RowId, self.groups[axis]);
        }
        let none = Lanes::default();
        Batch {
            index: 0,
            launched: none,
            live: none,
            waiting: Vec::new(),
            at_barriers: Vec::new(),
            paused: none,
            has_overtaken: false,
            has_device_fence: false,
            has_started: false,
            loops: LoopWatch::default(),
            instructions: 0,
            offsets: vec![0; rows.length],
            unset: vec![0; rows.length],
            rows,
        }
    }

    /// A turn in which the observer is told what happens.
    pub fn watched_turn(
        &self,
        batch: &mut Batch,
        memory: &mut GroupMemory,
        observer: Option<&Observer>,
    ) -> Result<Turn, Stop> {
        Stepper { interpreter: self, batch, memory, observer, is_shared_settled: false }.turn()
    }

    /// The element of a shared variable that holds a byte.
    fn shared_element(&self, byte: u64) -> Option<String> {
        self.decoded.objects.iter().enumerate().find_map(|(at, object)| {
            let is_shared = matches!(object.storage, Storage::Shared { .. } | Storage::SharedArgument(_));
            let view = self.resources.of_object(at).filter(|_| is_shared)?.view?;
            let mut rest = byte.checked_sub(view.start.into()).filter(|&rest| rest < view.bytes.into())?;
            let mut name = object.name.clone();
            for &stride in object.strides.iter().filter(|&&stride| stride > 0) {
                name += &format!("[{}]", rest / stride);
                rest %= stride;
            }
            Some(name)
        })
    }
}

impl Groups for Interpreter<'_> {
    type State = Batch;
    type Output = Ending;

    fn start(&self, index: usize, used: Option<Batch>) -> Batch {
        let mut batch = used.unwrap_or_else(|| self.new_batch());
        let groups = self.groups_in(index)..self.groups_in(index + 1);
        for (axis, row) in (fixed::GROUP_ID..).take(3).enumerate() {
            let ids = groups.clone().map(|group| coordinate(group, self.groups, axis));
            match coordinate(groups.start, self.groups, axis) {
                first if ids.clone().all(|id| id == first) => batch.rows.set_uniform(row, first),
                _ => batch
                    .rows
                    .cleared(row)
                    .values
                    .chunks_mut(self.group_size)
                    .zip(ids)
                    .for_each(|(it, id)| it.fill(id)),
            }
        }
        let launched = Lanes::of_range(0..groups.len() * self.group_size);
        batch.waiting.push((0, launched));
        batch.loops.reset(if self.audits_a_driver { self.subgroups.len() } else { 0 });
        let (has_overtaken, has_device_fence, has_started) = (false, false, false);
        Batch {
            index,
            launched,
            live: launched,
            has_overtaken,
            has_device_fence,
            has_started,
            instructions: 0,
            ..batch
        }
    }

    fn turn(&self, batch: &mut Batch, memory: &mut GroupMemory) -> Result<Turn, Stop> {
        self.watched_turn(batch, memory, None)
    }

    fn output(&self, batch: &mut Batch) -> Option<Ending> {
        self.audits_a_driver
            .then(|| Ending { loop_rounds: batch.loops.rounds(), instructions: batch.instructions })
    }

    fn describe(&self, race: &Race) -> Hazard {
        let [earlier, later] = [race.earlier, race.later].map(|party| {
            let (group, actor) = self.invocation(party.group, party.actor);
            Party { group, actor, ..party }
        });
        let element = (race.space == Space::Shared).then(|| self.shared_element(race.offset)).flatten();
        self.explainer.race(&Race { earlier, later, ..*race }, &self.actors(), element)
    }
}

fn cost(segment: &Segment) -> usize {
    let cost = |operation: &RowOp| match &operation.action {
        Action::Store(path) if path.may_be_buffer => STORE_COST * path.words.len(),
        Action::Image(_) => STORE_COST,
        _ => 1,
    };
    1 + segment.operations.iter().map(cost).sum::<usize>()
}

fn coordinate(index: usize, sizes: [u32; 3], axis: usize) -> u32 {
    let below: usize = sizes[..axis].iter().map(|&size| size as usize).product();
    (index / below % sizes[axis] as usize) as u32
}

fn fill(rows: &mut Rows, id: RowId, lanes: usize, value: impl Fn(usize) -> u32) {
    if (0..lanes).any(|lane| value(lane) != 0) {
        rows.cleared(id).values.iter_mut().enumerate().for_each(|(lane, word)| *word = value(lane));
    }
}

impl Stepper<'_, '_, '_> {
    fn who(&self, lane: usize) -> String {
        self.interpreter.who(self.batch.index, lane)
    }

    /// Reports an unset bit in any active lane of rows that are about to decide something.
    #[inline(always)]
    fn expect_set(&mut self, rows: &[RowId], site: u32, what: &str) {
        if let Some((lane, origin)) = self.batch.rows.first_unset(rows) {
            let (explainer, who) = (&self.interpreter.explainer, self.who(lane));
            let kind = explainer.source(origin).kind();
            self.memory.report(kind, || explainer.unset(origin, Some((site, format!("{who} {what}")))));
        }
    }

    fn forget(&mut self, object: u32) {
        let decoded = self.interpreter.decoded;
        let Storage::Private { first_word, bytes } = decoded.objects[object as usize].storage else { return };
        let (rows, spare) = (&mut self.batch.rows, (decoded.rows + decoded.private_words) as RowId);
        let origin = UnsetSource::Variable(object).origin();
        rows.set_unset(spare, origin);
        for row in ((decoded.rows + first_word) as RowId..).take(bytes.div_ceil(4) as usize) {
            match rows.is_full {
                true => rows.set_unset(row, origin),
                false => rows.move_row(super::decoded::Move { from: spare, to: row, is_last_use: false }),
            }
        }
    }
}
