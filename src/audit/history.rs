//! The race detector: what has been done to each word, and whether a new access races with any of it.
//!
//! A list of accesses for every word would take many times the memory that it describes, and checking
//! it in every lane would be slow. But the words that one instruction touches mostly have the same
//! past. So lists are shared and never changed, and a word holds only the number of its list. An access
//! works out the next list once for each different list that it meets, which is usually once.
//!
//! Lanes would spoil the sharing, since each word of a row is touched by another. So a record holds its
//! lanes relative to the word: "lane `k` wrote word `k + 5`" is the same record for every `k`.

use super::order::{Event, Order};
use super::releases::{Link, Releases};
use super::{AccessKind, Party, Scope, lanes_in};

/// A list of records, newest first.
pub type History = u32;

pub const EMPTY: History = 0;

/// Of accesses that a write leaves standing, such as other writes of its value, a history keeps this
/// many of the newest and as many of the oldest.
const KEPT_AT_EACH_END: usize = 4;

#[derive(Clone, Copy)]
pub struct AccessRecord {
    pub event: Event,
    pub kind: AccessKind,
    pub scope: Scope,
    pub site: u32,
    /// A bit for each byte of the word.
    pub bytes: u8,
    /// A write whose value has since been replaced.
    pub is_replaced: bool,
    /// Rotated right by the word's index; or 1 where a row is one actor.
    pub lanes: u64,
}

#[derive(Clone, Copy)]
struct Node {
    record: AccessRecord,
    next: History,
    /// The next record of another kind or scope. A read skips any number of reads with it.
    next_unlike: History,
    /// What an atomic that reads the word now can acquire, and the group that wrote it.
    link: Link,
    writer: u32,
}

#[derive(Default)]
pub struct Histories {
    /// History `n` starts at `nodes[n - 1]`.
    nodes: Vec<Node>,
    /// Histories up to this one are forgotten, and count as empty.
    forgotten: History,
    /// Whether some write has been to a part of a word.
    pub has_partial_writes: bool,
    survivors: Vec<AccessRecord>,
}

/// What a new access is judged by.
pub struct Witness<'a> {
    pub order: &'a mut Order,
    pub releases: &'a mut Releases,
    /// The groups that have started and not ended, apart from the running one. Sorted.
    pub parked: &'a [u32],
    /// Set when an answer held for this word alone, as it depended on which lanes touch it.
    pub depends_on_word: bool,
}

/// The byte of the word, and the two accesses.
pub type Clash = (u32, Party, Party);

impl Histories {
    pub fn clear(&mut self) {
        self.nodes.clear();
        (self.forgotten, self.has_partial_writes) = (EMPTY, false);
    }

    pub fn forget_all(&mut self) {
        self.forgotten = self.nodes.len() as History;
    }

    #[inline(always)]
    pub fn remembered(&self, history: History) -> History {
        if history > self.forgotten { history } else { EMPTY }
    }

    #[inline(always)]
    fn node(&self, history: History) -> Option<&Node> {
        self.nodes.get((history as usize).wrapping_sub(1))
    }

    /// The history of `word` after `new`, which gives other values to the bytes in `changed`.
    pub fn after(
        &mut self,
        old: History,
        new: AccessRecord,
        changed: u8,
        word: usize,
        witness: &mut Witness,
    ) -> Result<History, Clash> {
        let (mut link, mut writer) = self.node(old).map_or((Link::NONE, 0), |node| (node.link, node.writer));
        let rest = match new.kind {
            AccessKind::Write | AccessKind::Publish => {
                self.surviving_write(old, &new, changed, word, witness)?
            }
            _ => {
                self.check(old, &new, word, witness)?;
                if self.node(old).is_some_and(|node| witness.stands_for(&node.record, &new)) {
                    return Ok(old);
                }
                self.without_superseded(old, &new, witness)
            }
        };
        if witness.order.follows_releases() {
            witness.pass_messages(&new, word, &mut link, &mut writer);
        }
        Ok(self.push(new, rest, link, writer))
    }

    fn push(&mut self, record: AccessRecord, next: History, link: Link, writer: u32) -> History {
        let is_like = |other: &AccessRecord| {
            (other.kind, other.scope) == (record.kind, record.scope)
                && (record.kind == AccessKind::Read
                    || record.scope == Scope::Device
                    || record.scope == Scope::Group && other.event.group == record.event.group)
        };
        let next_unlike =
            self.node(next).filter(|node| is_like(&node.record)).map_or(next, |node| node.next_unlike);
        self.nodes.push(Node { record, next, next_unlike, link, writer });
        self.nodes.len() as History
    }

    /// Of a read or an atomic.
    fn check(
        &self,
        mut history: History,
        new: &AccessRecord,
        word: usize,
        witness: &mut Witness,
    ) -> Result<(), Clash> {
        while let Some(node) = self.node(history) {
            let old = &node.record;
            if !old.kind.writes() && !new.kind.writes() {
                history = node.next_unlike;
            } else if witness.are_atomic_together(old, new, word) {
                history = if old.scope <= new.scope { node.next_unlike } else { node.next };
            } else {
                witness.expect_order(old, new, word)?;
                history = node.next;
            }
        }
        Ok(())
    }

    /// Drops the newest records for as long as `new` races with all that they would.
    fn without_superseded(&self, mut history: History, new: &AccessRecord, witness: &Witness) -> History {
        while let Some(node) = self.node(history).filter(|node| witness.supersedes(new, &node.record)) {
            history = node.next;
        }
        history
    }

    /// Checks a write, and gives the records that still matter after it.
    fn surviving_write(
        &mut self,
        mut history: History,
        new: &AccessRecord,
        changed: u8,
        word: usize,
        witness: &mut Witness,
    ) -> Result<History, Clash> {
        self.has_partial_writes |= new.bytes != 15;
        let mut survivors = std::mem::take(&mut self.survivors);
        let (mut has_superseded, mut unordered) = (false, 0);
        while let Some(&Node { record: old, next, .. }) = self.node(history) {
            history = next;
            let (inside, outside) = (old.bytes & new.bytes, old.bytes & !new.bytes);
            let has_same_value = matches!(old.kind, AccessKind::Write | AccessKind::Publish)
                && !old.is_replaced
                && inside & changed == 0;
            if inside == 0 {
                survivors.push(old);
            } else if has_same_value || witness.are_atomic_together(&old, new, word) {
                if !witness.supersedes(new, &old) {
                    unordered += 1;
                    if unordered <= KEPT_AT_EACH_END || self.is_near_end(history) {
                        survivors.push(old);
                    }
                }
            } else {
                witness.expect_order(&old, new, word)?;
                // A write of the same value would not race with `new`, but would with `old`.
                if !has_superseded && !witness.order.is_before_barrier(old.event) {
                    has_superseded = true;
                    survivors.push(AccessRecord { is_replaced: true, ..old });
                } else if outside != 0 {
                    survivors.push(AccessRecord { bytes: outside, ..old });
                }
            }
        }
        let rest =
            survivors.drain(..).rev().fold(EMPTY, |rest, record| self.push(record, rest, Link::NONE, 0));
        self.survivors = survivors;
        Ok(rest)
    }

    fn is_near_end(&self, rest: History) -> bool {
        let nodes = std::iter::successors(self.node(rest), |node| self.node(node.next));
        nodes.take(KEPT_AT_EACH_END).count() < KEPT_AT_EACH_END
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Frees the records that no word has, and renumbers the rest.
    pub fn collect_garbage(&mut self, words: &mut [History]) {
        let mut numbers = vec![EMPTY; self.nodes.len() + 1];
        words.iter().for_each(|&history| numbers[self.remembered(history) as usize] = 1);
        for (index, node) in self.nodes.iter().enumerate().rev() {
            numbers[node.next as usize] |= numbers[index + 1];
        }
        numbers[0] = EMPTY;
        let mut count = 0;
        for index in 0..self.nodes.len() {
            if numbers[index + 1] != EMPTY {
                let node = self.nodes[index];
                let (next, next_unlike) = (numbers[node.next as usize], numbers[node.next_unlike as usize]);
                self.nodes[count] = Node { next, next_unlike, ..node };
                count += 1;
                numbers[index + 1] = count as History;
            }
        }
        self.nodes.truncate(count);
        self.forgotten = EMPTY;
        words.iter_mut().for_each(|history| *history = numbers[*history as usize]);
    }
}

impl Witness<'_> {
    /// The lanes that made a record on this word.
    fn lanes(&mut self, record: &AccessRecord, word: usize) -> impl Iterator<Item = usize> + use<> {
        let is_by_lane = self.order.actors.per_row > 1;
        self.depends_on_word |= is_by_lane;
        lanes_in(if is_by_lane { record.lanes.rotate_left(word as u32) } else { 1 })
    }

    fn is_in_same_row(old: &AccessRecord, new: &AccessRecord) -> bool {
        (old.event.group, old.event.row) == (new.event.group, new.event.row)
    }

    fn expect_order(&mut self, old: &AccessRecord, new: &AccessRecord, word: usize) -> Result<(), Clash> {
        let is_own = Self::is_in_same_row(old, new) && (old.lanes | new.lanes).is_power_of_two();
        if old.bytes & new.bytes == 0 || is_own || self.order.is_before_barrier(old.event) {
            return Ok(());
        }
        for lane in self.lanes(old, word) {
            for own_lane in self.lanes(new, word) {
                let own = (usize::from(new.event.row), own_lane);
                if !self.order.is_before((old.event, lane), own, old.scope.min(new.scope), self.releases) {
                    let byte = (old.bytes & new.bytes).trailing_zeros();
                    return Err((byte, self.party(old, lane), self.party(new, own_lane)));
                }
            }
        }
        Ok(())
    }

    fn party(&self, record: &AccessRecord, lane: usize) -> Party {
        let actor = usize::from(record.event.row) * self.order.actors.per_row + lane;
        Party { group: record.event.group as usize, actor, kind: record.kind, site: record.site }
    }

    fn are_atomic_together(&mut self, old: &AccessRecord, new: &AccessRecord, word: usize) -> bool {
        let counts = |own: &AccessRecord, other: &AccessRecord| {
            own.kind.is_atomic() || own.kind == AccessKind::Publish && other.kind.is_atomic()
        };
        counts(old, new)
            && counts(new, old)
            && match old.scope.min(new.scope) {
                Scope::Device => true,
                Scope::Group => old.event.group == new.event.group,
                Scope::Subgroup => {
                    let actors = self.order.actors;
                    let [theirs, own] = [old, new].map(|record| {
                        self.lanes(record, word)
                            .map(move |lane| actors.subgroup(record.event.row.into(), lane))
                    });
                    let mut subgroups = theirs.chain(own);
                    let first = subgroups.next();
                    old.event.group == new.event.group && subgroups.all(|subgroup| Some(subgroup) == first)
                }
            }
    }

    /// Whether everything that races with `old` also races with `new`.
    fn supersedes(&self, new: &AccessRecord, old: &AccessRecord) -> bool {
        let is_own = Self::is_in_same_row(old, new)
            && old.lanes & !new.lanes == 0
            && old.event.stream == new.event.stream;
        (old.kind, old.scope) == (new.kind, new.scope)
            && old.bytes & !new.bytes == 0
            && (is_own || self.order.is_before_barrier(old.event))
    }

    /// The reverse. It holds of the same instruction's record; and with no releases, of one from a group
    /// that has ended, as nothing is ever ordered after that.
    fn stands_for(&self, old: &AccessRecord, new: &AccessRecord) -> bool {
        (old.kind, old.scope) == (new.kind, new.scope)
            && new.bytes & !old.bytes == 0
            && !self.order.follows_releases()
            && match old.event.group == new.event.group {
                true => old.event == new.event && new.lanes & !old.lanes == 0,
                false => self.parked.binary_search(&old.event.group).is_err(),
            }
    }

    /// Lets an atomic see what the word carries, and a write change that.
    fn pass_messages(&mut self, new: &AccessRecord, word: usize, link: &mut Link, writer: &mut u32) {
        for lane in self.lanes(new, word) {
            if new.kind.is_atomic() {
                let actor = self.party(new, lane).actor;
                self.order.see(actor, *link, *writer == new.event.group, self.releases);
            }
            match new.kind {
                AccessKind::Read | AccessKind::AtomicRead => continue,
                AccessKind::Write => *link = Link::NONE,
                AccessKind::Publish => *link = self.order.message(new.event, lane, self.releases),
                AccessKind::Update => {
                    let message = self.order.message(new.event, lane, self.releases);
                    *link = self.releases.both(*link, message);
                }
            }
            *writer = new.event.group;
        }
    }
}
