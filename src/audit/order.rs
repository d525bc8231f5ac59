//! What orders the accesses of one group: barriers, fences and what its atomics have read.
//!
//! Each row counts its accesses, and that count is their time. A wait or a fence raises an actor's
//! mark for a stream: "my accesses before this time are done". A barrier shows the marks to the whole
//! group. So an access is ordered for the others once its time is below the mark that they were shown.

use std::rc::Rc;

use super::releases::{Actor, Knowledge, Link, Release, Releases};
use super::{Actors, Scope, Stream, lanes_in};

/// For each stream, the time before which accesses are done.
pub(super) type Marks = [u32; Stream::COUNT];

/// The marks of a row's actors. Most programs only ever raise them for all at once.
#[derive(Clone, Default)]
pub(super) struct RowMarks {
    of_all: Marks,
    /// Empty until some lanes get ahead of the others.
    of_lane: Vec<Marks>,
}

impl RowMarks {
    pub fn get(&self, lane: usize, stream: usize) -> u32 {
        self.of_all[stream].max(self.of_lane.get(lane).map_or(0, |marks| marks[stream]))
    }

    /// `lanes` is `None` for the whole row.
    fn raise(&mut self, lanes: Option<u64>, stream: usize, time: u32) {
        match lanes {
            None => self.of_all[stream] = self.of_all[stream].max(time),
            Some(lanes) => {
                self.of_lane.resize(64, Marks::default());
                lanes_in(lanes).for_each(|lane| {
                    self.of_lane[lane][stream] = self.of_lane[lane][stream].max(time);
                });
            }
        }
    }

    fn raise_to(&mut self, other: &RowMarks, lanes: Option<u64>, stream: usize) {
        self.raise(lanes, stream, other.of_all[stream]);
        for lane in lanes_in(if other.of_lane.is_empty() { 0 } else { lanes.unwrap_or(u64::MAX) }) {
            self.raise(Some(1 << lane), stream, other.of_lane[lane][stream]);
        }
    }
}

#[derive(Clone, Default)]
struct Row {
    now: u32,
    /// The time after its last access to shared memory, by stream.
    shared_until: Marks,
    /// What it has released, to each `Scope`.
    released: [RowMarks; 3],
    shown_to_subgroup: RowMarks,
    shown_to_group: RowMarks,
}

/// What an actor has to do with releases through atomics. Kept only while those are followed.
#[derive(Default)]
struct Messages {
    /// Its latest release to the group and to the device.
    released: [Link; 2],
    /// What its atomics have read and it has yet to acquire, from its own group and from others.
    seen: [Link; 2],
    knowledge: Knowledge,
}

pub struct Order {
    pub(super) actors: Actors,
    pub(super) group: u32,
    rows: Vec<Row>,
    /// One per actor, or none.
    messages: Vec<Messages>,
    /// Every row's `shown_to_group`, for the releases since the last barrier to share.
    shown: Option<Rc<[RowMarks]>>,
}

/// An access that has happened, as far as order is concerned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Event {
    pub group: u32,
    pub row: u16,
    pub stream: Stream,
    pub time: u32,
}

impl Order {
    pub(super) fn new(actors: Actors, group: usize, follows_releases: bool) -> Order {
        let messages = (0..if follows_releases { actors.per_group } else { 0 }).map(|_| Messages::default());
        let rows = vec![Row::default(); actors.rows()];
        Order { actors, group: group as u32, rows, messages: messages.collect(), shown: None }
    }

    /// The time of the row's next access.
    #[inline]
    pub fn now(&self, row: usize) -> u32 {
        self.rows[row].now
    }

    /// For an interpreter that keeps its own time, which may be a different count for each stream.
    #[inline]
    pub fn set_now(&mut self, row: usize, time: u32) {
        self.rows[row].now = time;
    }

    #[inline]
    pub(super) fn tick(&mut self, row: usize, stream: Stream, is_shared: bool) -> Event {
        let own = &mut self.rows[row];
        let time = own.now;
        own.now = time.saturating_add(1);
        if is_shared {
            own.shared_until[usize::from(stream.0)] = own.now;
        }
        Event { group: self.group, row: row as u16, stream, time }
    }

    /// Notes that the stream's accesses before `time` are done, as far as `scope` can tell. The next
    /// barrier or release of these lanes orders them.
    pub fn finish(&mut self, row: usize, lanes: u64, stream: Stream, scope: Scope, time: u32) {
        let lanes = self.unless_all(row, lanes);
        for marks in &mut self.rows[row].released[..=scope as usize] {
            marks.raise(lanes, stream.0.into(), time);
        }
    }

    fn unless_all(&self, row: usize, lanes: u64) -> Option<u64> {
        let all = self.actors.of_row(row);
        (self.actors.per_row > 1 && lanes & all != all).then_some(lanes & all)
    }

    fn actors_in(&self, row: usize, lanes: u64) -> impl Iterator<Item = usize> + use<> {
        let first = row * self.actors.per_row;
        let lanes = if self.messages.is_empty() {
            0
        } else {
            self.unless_all(row, lanes).unwrap_or(self.actors.of_row(row))
        };
        lanes_in(lanes).map(move |lane| first + lane)
    }

    /// Whether every access to shared memory so far is ordered before all that are to come.
    pub(super) fn has_settled_shared_memory(&self) -> bool {
        self.rows.iter().all(|row| {
            row.shared_until.iter().zip(row.shown_to_group.of_all).all(|(&until, shown)| until <= shown)
        })
    }

    pub(super) fn barrier(&mut self, streams: &[Stream], releases: &mut Releases) {
        for row in &mut self.rows {
            for stream in streams {
                row.shown_to_group.raise_to(&row.released[Scope::Group as usize], None, stream.0.into());
            }
        }
        self.shown = None;
        self.share_knowledge((0..self.messages.len()).collect(), releases);
    }

    pub(super) fn subgroup_barrier(
        &mut self,
        row: usize,
        lanes: u64,
        streams: &[Stream],
        releases: &mut Releases,
    ) {
        let (some, own) = (self.unless_all(row, lanes), &mut self.rows[row]);
        for stream in streams {
            own.shown_to_subgroup.raise_to(&own.released[Scope::Subgroup as usize], some, stream.0.into());
        }
        let (actors, size): (Vec<usize>, _) =
            (self.actors_in(row, lanes).collect(), self.actors.per_subgroup);
        for subgroup in actors.chunk_by(|a, b| a / size == b / size) {
            self.share_knowledge(subgroup.to_vec(), releases);
        }
    }

    fn share_knowledge(&mut self, actors: Vec<usize>, releases: &mut Releases) {
        let mut links: Vec<Link> =
            actors.iter().map(|&actor| self.messages[actor].knowledge.link()).collect();
        links.sort_unstable();
        links.dedup();
        let all = links.into_iter().fold(Link::NONE, |all, link| releases.both(all, link));
        actors.into_iter().for_each(|actor| self.messages[actor].knowledge.widen_to(all));
    }

    pub(super) fn release(&mut self, row: usize, lanes: u64, scope: Scope, releases: &mut Releases) {
        for actor in self.actors_in(row, lanes) {
            let rows = &self.rows;
            let shown =
                self.shown.get_or_insert_with(|| rows.iter().map(|row| row.shown_to_group.clone()).collect());
            let (lane, own) = (actor % self.actors.per_row, &mut self.messages[actor]);
            for (index, to) in
                [Scope::Group, Scope::Device].into_iter().enumerate().filter(|&(_, to)| to <= scope)
            {
                own.released[index] = releases.release(Release {
                    by: Actor { group: self.group, row: row as u16, lane: lane as u8 },
                    scope: to,
                    marks: std::array::from_fn(|stream| rows[row].released[to as usize].get(lane, stream)),
                    shown: shown.clone(),
                    known: own.knowledge.link(),
                });
            }
        }
    }

    pub(super) fn acquire(&mut self, row: usize, lanes: u64, scope: Scope, releases: &mut Releases) {
        for actor in self.actors_in(row, lanes) {
            let own = &mut self.messages[actor];
            for seen in &mut own.seen[..scope as usize] {
                let all = releases.both(own.knowledge.link(), std::mem::take(seen));
                own.knowledge.widen_to(all);
            }
        }
    }

    /// If not, `release` does nothing, and what it would pass on need not be worked out.
    #[inline]
    pub fn follows_releases(&self) -> bool {
        !self.messages.is_empty()
    }

    /// Notes that an atomic of `actor` has read a value that carries `link`.
    pub(super) fn see(&mut self, actor: usize, link: Link, is_from_own_group: bool, releases: &mut Releases) {
        let seen = &mut self.messages[actor].seen[usize::from(!is_from_own_group)];
        *seen = releases.both(*seen, link);
    }

    /// What an atomic write of the row's lane passes on: itself, and the lane's latest releases.
    pub(super) fn message(&self, event: Event, lane: usize, releases: &mut Releases) -> Link {
        let [to_group, to_device] =
            self.messages[usize::from(event.row) * self.actors.per_row + lane].released;
        let by = Actor { group: event.group, row: event.row, lane: lane as u8 };
        releases.write(by, (event.stream, event.time), [to_group, to_device])
    }

    /// Whether a barrier has ordered the event for the whole group, whichever lanes made it.
    #[inline]
    pub(super) fn is_before_barrier(&self, event: Event) -> bool {
        event.group == self.group
            && event.time
                < self.rows[usize::from(event.row)].shown_to_group.of_all[usize::from(event.stream.0)]
    }

    /// Whether what `lane` did in `event` is ordered before what `own_lane` of `row` does now. `reach`
    /// is how far a release can order the two.
    pub(super) fn is_before(
        &mut self,
        (event, lane): (Event, usize),
        (row, own_lane): (usize, usize),
        reach: Scope,
        releases: &Releases,
    ) -> bool {
        let stream = usize::from(event.stream.0);
        if event.group == self.group {
            let (their_row, theirs) = (usize::from(event.row), &self.rows[usize::from(event.row)]);
            let is_in_subgroup = self.actors.subgroup(their_row, lane) == self.actors.subgroup(row, own_lane);
            if (their_row, lane) == (row, own_lane)
                || event.time < theirs.shown_to_group.get(lane, stream)
                || is_in_subgroup && event.time < theirs.shown_to_subgroup.get(lane, stream)
            {
                return true;
            }
        } else if reach < Scope::Device {
            return false;
        }
        let group = self.group;
        let own = self.messages.get_mut(row * self.actors.per_row + own_lane);
        own.is_some_and(|own| own.knowledge.covers(event, lane, group, releases))
    }
}
