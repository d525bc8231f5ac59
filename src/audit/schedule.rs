//! Runs groups on all cores, with the result that one core would get.
//!
//! Most dispatches are simple: their groups share no byte that is written, most buffers are only read,
//! and no atomic orders anything. A run starts by assuming all that. Batches of groups then run at the
//! same time, each on private copies of the pages that it touches, and are merged afterwards. When an
//! assumption turns out to be wrong, the run starts again without it. At worst all groups share one
//! workspace, and take turns in a fixed order. Counts of instructions decide everything, and no clock.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use rayon::prelude::*;

use super::deferred::DeferredReads;
use super::outcome::merge;
use super::pages::{Pages, Words};
use super::sample::sample_order;
use super::workspace::Workspace;
use super::{Actors, Extent, GroupMemory, Hazard, HazardKinds, InputRegion, Order, Race, Ran, RegionAfter};
use crate::exec::Stop;

/// The instructions in a batch: enough to pay for starting it, and few enough for its pages to stay in a cache.
const BATCH_INSTRUCTIONS: u64 = 1 << 15;

/// The pages of a batch. Scattered accesses touch one each, and every core has its own copies.
pub(super) const BATCH_PAGES: usize = 1 << 12;

/// The batches that are planned at once, from the cost of the groups so far.
const ROUND_BATCHES: usize = 256;

/// A group that runs longer than this may be waiting for another, which must then get its turn.
const PATIENCE: u64 = 1 << 23;

/// A turn with this many atomics that change nothing is taken for waiting too.
const POLLS: u32 = 32;

/// An interpreter of one dispatch.
pub trait Groups {
    /// All that a group has apart from its shared memory: registers, positions and private memory.
    type State;
    /// What is kept of a group that has ended.
    type Output;

    /// A group may be started more than once. `used` is another's state, whose allocations can serve again.
    fn start(&self, group: usize, used: Option<Self::State>) -> Self::State;

    /// Lets each wave or row of the group run a few thousand instructions, if it can.
    fn turn(&self, state: &mut Self::State, memory: &mut GroupMemory) -> Result<Turn, Stop>;

    fn output(&self, state: &mut Self::State) -> Option<Self::Output>;

    /// Adds the likely cure: see [`Race::hazard`].
    fn describe(&self, race: &Race) -> Hazard;
}

pub struct Turn {
    /// In the units of [`BUDGET`](super::BUDGET), and at least 1.
    pub instructions: u64,
    pub has_ended: bool,
}

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub groups: usize,
    pub actors: Actors,
    /// Of each group.
    pub shared_bytes: usize,
    /// Each is shorter than 4 GiB.
    pub regions: &'a [InputRegion<'a>],
    pub sought: HazardKinds,
    /// `None` runs every group to its end.
    pub budget: Option<u64>,
    pub wants_values: bool,
    pub deadline: Instant,
}

/// Which of the assumptions have been given up.
struct Caution {
    /// For each region, whether its reads are recorded.
    watched: Vec<bool>,
    shares_workspace: bool,
    /// A group that acquires may wait for any before it, so a sample must leave none of those out.
    keeps_group_order: bool,
    follows_releases: bool,
}

/// Why a run must start again.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Surprise {
    /// These regions are both read and written.
    Written(Vec<usize>),
    /// Groups may depend on each other.
    Sharing,
    Acquiring,
    /// A race that a release and an acquire may have ordered.
    DoubtfulRace,
}

pub fn run<G: Groups<Output: Send> + Sync>(groups: &G, job: &Job) -> Ran<G::Output> {
    let watched = vec![false; job.regions.len()];
    let mut caution = Caution {
        watched,
        shares_workspace: job.groups == 1,
        keeps_group_order: false,
        follows_releases: false,
    };
    let mut restarts_to_watch = 0;
    loop {
        let attempt = Attempt::new(groups, job, &caution);
        match if caution.shares_workspace { attempt.together() } else { attempt.apart() } {
            Ok(ran) => return ran,
            Err(Surprise::Written(regions)) => {
                restarts_to_watch += 1;
                regions.into_iter().for_each(|region| caution.watched[region] = true);
                if restarts_to_watch > 2 {
                    caution.watched.fill(true);
                }
            }
            Err(Surprise::Sharing) => caution.shares_workspace = true,
            Err(Surprise::Acquiring) => (caution.shares_workspace, caution.keeps_group_order) = (true, true),
            Err(Surprise::DoubtfulRace) => caution.follows_releases = true,
        }
    }
}

/// Assumes nothing, so each group starts only once, and on this thread. This is for tracing.
pub fn run_in_order<G: Groups>(groups: &G, job: &Job) -> Ran<G::Output> {
    let watched = vec![true; job.regions.len()];
    let caution =
        Caution { watched, shares_workspace: true, keeps_group_order: true, follows_releases: true };
    Attempt::new(groups, job, &caution).together().unwrap_or_else(|_| unreachable!("nothing was assumed"))
}

struct Attempt<'a, G: Groups> {
    groups: &'a G,
    job: &'a Job<'a>,
    caution: &'a Caution,
    regions: Mutex<Vec<RegionAfter>>,
    spare_pages: Mutex<Vec<Pages>>,
}

/// What some groups came to.
struct Findings<Output> {
    race: Option<Race>,
    hazard: Option<Hazard>,
    stop: Option<Stop>,
    extent: Extent,
    /// That were copied, in all their batches.
    pages: usize,
    outputs: Vec<(usize, Output)>,
}

/// When a batch starts no more groups.
#[derive(Clone, Copy)]
struct Enough {
    instructions: u64,
    pages: usize,
}

impl Enough {
    const NEVER: Enough = Enough { instructions: u64::MAX, pages: usize::MAX };
}

struct Running<State> {
    group: usize,
    state: State,
    order: Order,
    shared: Words,
    deferred: DeferredReads,
}

impl<'a, G: Groups> Attempt<'a, G> {
    fn new(groups: &'a G, job: &'a Job<'a>, caution: &'a Caution) -> Attempt<'a, G> {
        let regions = Mutex::new(job.regions.iter().map(|_| RegionAfter::default()).collect());
        Attempt { groups, job, caution, regions, spare_pages: Mutex::default() }
    }

    fn group_order(&self) -> Box<dyn Iterator<Item = usize>> {
        match self.job.budget.filter(|_| !self.caution.keeps_group_order) {
            Some(_) => Box::new(sample_order(self.job.groups)),
            None => Box::new(0..self.job.groups),
        }
    }

    fn together(self) -> Result<Ran<G::Output>, Surprise> {
        let enough = Enough { instructions: self.job.budget.unwrap_or(u64::MAX), ..Enough::NEVER };
        let findings = self.batch(&mut self.group_order(), enough)?;
        Ok(self.conclude(findings))
    }

    fn apart(self) -> Result<Ran<G::Output>, Surprise>
    where
        G: Groups<Output: Send> + Sync,
    {
        let (mut order, budget) = (self.group_order(), self.job.budget.unwrap_or(u64::MAX));
        // A small dispatch ends within this batch, and starts no thread.
        let mut all =
            self.batch(&mut order, Enough { instructions: BATCH_INSTRUCTIONS, pages: BATCH_PAGES })?;
        let mut started = all.extent.groups;
        while started < self.job.groups && all.stop.is_none() {
            let cost = all.extent.instructions / started.max(1) as u64 + 1;
            let pages = all.pages / started.max(1) + 1;
            let per_batch = (BATCH_INSTRUCTIONS.div_ceil(cost) as usize).min(BATCH_PAGES.div_ceil(pages));
            let affordable =
                (budget.saturating_sub(all.extent.instructions) / cost).min(self.job.groups as u64) as usize;
            // The last group is among the first three, and is taken at any cost.
            let count = affordable
                .min(ROUND_BATCHES * per_batch)
                .min(16 * started)
                .max(3usize.saturating_sub(started));
            let round: Vec<usize> = order.by_ref().take(count).collect();
            if round.is_empty() {
                break;
            }
            started += round.len();
            let batches = round
                .par_chunks(per_batch)
                .map(|batch| self.batch(&mut batch.iter().copied(), Enough::NEVER));
            let (mut surprises, batches): (Vec<_>, Vec<_>) = batches.partition_map(|batch| {
                batch.map_or_else(rayon::iter::Either::Left, rayon::iter::Either::Right)
            });
            surprises.sort();
            if let Some(surprise) = surprises.into_iter().next() {
                return Err(surprise);
            }
            batches.into_iter().for_each(|batch: Findings<G::Output>| all.add(batch));
        }
        Ok(self.conclude(all))
    }

    /// Runs groups in one workspace.
    fn batch(
        &self,
        order: &mut dyn Iterator<Item = usize>,
        enough: Enough,
    ) -> Result<Findings<G::Output>, Surprise> {
        let pages = locked(&self.spare_pages).pop().unwrap_or_else(|| Pages::new(self.job.regions));
        let mut workspace = Workspace::new(self.job, &self.caution.watched, pages);
        let mut findings = Findings {
            race: None,
            hazard: None,
            stop: None,
            extent: Extent::default(),
            pages: 0,
            outputs: Vec::new(),
        };
        let (mut parked, mut spare, mut is_cut) = (VecDeque::new(), None, false);
        while findings.stop.is_none() && !is_cut {
            let has_room = findings.extent.instructions < enough.instructions
                && workspace.pages.places.len() < enough.pages;
            let next = if has_room { order.next() } else { None };
            let mut running = match next {
                Some(group) => self.start(group, spare.take()),
                None => match parked.pop_front() {
                    Some(running) => running,
                    None => break,
                },
            };
            workspace.parked.retain(|&group| group as usize != running.group);
            match self.take_turns(&mut running, &mut workspace, &mut findings.extent)? {
                Pause::Ended => {
                    findings.extent.groups += 1;
                    findings
                        .outputs
                        .extend(self.groups.output(&mut running.state).map(|output| (running.group, output)));
                    spare = Some(running);
                }
                Pause::Waiting => {
                    let place = workspace.parked.partition_point(|&group| (group as usize) < running.group);
                    workspace.parked.insert(place, running.group as u32);
                    parked.push_back(running);
                }
                Pause::OverBudget => is_cut = true,
                Pause::Stopped(stop) => findings.stop = Some(stop),
            }
        }
        let mut regions = locked(&self.regions);
        let overlaps = merge(&workspace, self.job.wants_values, !is_cut, &mut regions);
        let unwatched: Vec<usize> =
            (0..regions.len()).filter(|&region| regions[region].needs_watching()).collect();
        drop(regions);
        match overlaps {
            _ if !unwatched.is_empty() => return Err(Surprise::Written(unwatched)),
            Ok(true) => return Err(Surprise::Sharing),
            Ok(false) => {}
            Err(stop) => findings.stop = Some(stop),
        }
        findings.pages = workspace.pages.places.len();
        workspace.pages.clear();
        locked(&self.spare_pages).push(workspace.pages);
        Ok(Findings { race: workspace.race, hazard: workspace.hazard, ..findings })
    }

    fn start(&self, group: usize, spare: Option<Running<G::State>>) -> Running<G::State> {
        let (state, mut shared, mut deferred) =
            spare.map(|spare| (Some(spare.state), spare.shared, spare.deferred)).unwrap_or_default();
        deferred.reset(self.job.shared_bytes);
        shared.reset_as_shared(self.job.shared_bytes);
        let order = Order::new(self.job.actors, group, self.caution.follows_releases);
        Running { group, state: self.groups.start(group, state), order, shared, deferred }
    }

    fn take_turns(
        &self,
        running: &mut Running<G::State>,
        workspace: &mut Workspace,
        extent: &mut Extent,
    ) -> Result<Pause, Surprise> {
        let (is_apart, before) = (!self.caution.shares_workspace, extent.instructions);
        // Each parked group holds memory, and makes the next wait longer, so that slow ones do not pile up.
        let (others, mut polling_turns) = (workspace.parked.len() as u64, 0);
        loop {
            workspace.polls = 0;
            let Running { state, order, shared, deferred, .. } = running;
            let turn = self.groups.turn(state, &mut GroupMemory { order, shared, deferred, workspace });
            self.check_assumptions(workspace)?;
            let turn = match turn {
                Ok(turn) => turn,
                // It may have missed another group's write.
                Err(Stop::Fault { .. }) if is_apart => return Err(Surprise::Sharing),
                Err(stop) => return Ok(Pause::Stopped(stop)),
            };
            extent.instructions += turn.instructions;
            polling_turns += u64::from(workspace.polls >= POLLS);
            let spent = extent.instructions - before;
            if Instant::now() >= self.job.deadline {
                return Ok(Pause::Stopped(Stop::Timeout));
            } else if turn.has_ended {
                return Ok(Pause::Ended);
            } else if self.job.budget.is_some_and(|budget| {
                if is_apart { spent > budget } else { extent.instructions > 2 * budget }
            }) {
                return if is_apart { Err(Surprise::Sharing) } else { Ok(Pause::OverBudget) };
            } else if spent > PATIENCE * (1 + others) || polling_turns > others / 64 {
                return if is_apart { Err(Surprise::Sharing) } else { Ok(Pause::Waiting) };
            }
        }
    }

    fn check_assumptions(&self, workspace: &Workspace) -> Result<(), Surprise> {
        let is_written = |&region: &usize| {
            workspace.usage[region].was_read_unwatched && workspace.usage[region].was_written
        };
        let written: Vec<usize> = (0..workspace.usage.len()).filter(is_written).collect();
        let is_sampled = self.job.budget.is_some() && self.job.groups > 1 && !self.caution.keeps_group_order;
        if !written.is_empty() {
            Err(Surprise::Written(written))
        } else if workspace.has_atomics && workspace.has_acquired && is_sampled {
            Err(Surprise::Acquiring)
        } else if workspace.has_atomics && !self.caution.shares_workspace {
            Err(Surprise::Sharing)
        } else if workspace.race.is_some() && workspace.has_acquired && !self.caution.follows_releases {
            Err(Surprise::DoubtfulRace)
        } else {
            Ok(())
        }
    }

    fn conclude(self, findings: Findings<G::Output>) -> Ran<G::Output> {
        let Findings { race, hazard, stop, extent, mut outputs, .. } = findings;
        let mut regions = self.regions.into_inner().unwrap_or_else(PoisonError::into_inner);
        regions.iter_mut().for_each(|region| region.unset.sort_by_key(|bytes| bytes.range.start));
        outputs.sort_by_key(|&(group, _)| group);
        Ran {
            hazard: race.map(|race| self.groups.describe(&race)).or(hazard),
            stop,
            extent,
            regions,
            outputs,
        }
    }
}

/// Why a group has stopped taking turns.
enum Pause {
    Ended,
    Waiting,
    OverBudget,
    Stopped(Stop),
}

impl<Output> Findings<Output> {
    fn add(&mut self, later: Findings<Output>) {
        self.race = self.race.or(later.race);
        self.hazard = self.hazard.take().or(later.hazard);
        self.stop = self.stop.take().or(later.stop);
        self.extent.groups += later.extent.groups;
        self.extent.instructions += later.extent.instructions;
        self.pages += later.pages;
        self.outputs.extend(later.outputs);
    }
}

fn locked<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
