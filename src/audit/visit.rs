//! One access on its way through the histories of its words.

use super::byte_set::{bits_of_bytes, bytes_of_bits};
use super::history::{AccessRecord, EMPTY, History, Witness};
use super::order::Event;
use super::pages::Words;
use super::pieces::{Piece, RUN, Shape, run, run_mut};
use super::workspace::Workspace;
use super::{Access, AccessKind, HazardKind, Order, Race, Scope, Space};

/// All that a word's next history depends on, beside the access.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Question {
    lanes: u64,
    old: History,
    bytes: u8,
    changed: u8,
}

pub struct Visit<'a, 'job> {
    order: &'a mut Order,
    shared: &'a mut Words,
    workspace: &'a mut Workspace<'job>,
    space: Space,
    record: AccessRecord,
    /// Not once a race is known.
    is_looking: bool,
    is_by_lane: bool,
    answers: [(Question, History); 4],
}

impl<'a, 'job> Visit<'a, 'job> {
    #[inline(always)]
    pub fn new(
        access: &Access,
        event: Event,
        order: &'a mut Order,
        shared: &'a mut Words,
        workspace: &'a mut Workspace<'job>,
    ) -> Visit<'a, 'job> {
        let Access { kind, space, site, scope, .. } = *access;
        // No other group can see shared memory.
        let scope = if (space, scope) == (Space::Shared, Scope::Group) { Scope::Device } else { scope };
        let mut visit = Visit {
            record: AccessRecord { event, kind, scope, site, bytes: 0, is_replaced: false, lanes: 0 },
            is_looking: workspace.race.is_none() && workspace.sought.contains(HazardKind::Race),
            is_by_lane: order.actors.per_row > 1,
            answers: Default::default(),
            order,
            shared,
            workspace,
            space,
        };
        visit.words().tidy();
        visit
    }

    #[inline(always)]
    pub fn set_kind(&mut self, kind: AccessKind) {
        if std::mem::replace(&mut self.record.kind, kind) != kind {
            self.answers = Default::default();
        }
    }

    #[inline(always)]
    pub fn words(&mut self) -> &mut Words {
        if self.space == Space::Shared { self.shared } else { &mut self.workspace.pages.words }
    }

    /// Where the piece is in `words`. It counts as touched from here on.
    #[inline(always)]
    pub fn locate(&mut self, piece: Piece, writes: bool) -> usize {
        let Space::Region(region) = self.space else { return piece.word };
        let pages = &mut self.workspace.pages;
        let index = pages.index(self.workspace.regions, region, piece.word);
        let touched = piece.bytes << if writes { 4 } else { 0 };
        pages.touched[index..index + piece.words()].iter_mut().for_each(|bytes| *bytes |= touched);
        index
    }

    /// Adds a piece to the histories of its words. A plain write gives its values, from the piece's first lane on.
    #[inline(always)]
    pub fn note(&mut self, piece: Piece, index: usize, values: Option<&[u32]>) {
        if !self.is_looking {
            return;
        }
        let own = if piece.shape == Shape::Shared { (1 << RUN) - 1 } else { 1u64 };
        let lanes = if self.is_by_lane { (own << piece.lane).rotate_right(index as u32) } else { 1 };
        if piece.shape == Shape::Run && self.note_run(piece, index, lanes, values) {
            return;
        }
        for step in 0..piece.words() {
            let words = self.words();
            let old = words.histories.remembered(words.pasts[index + step]);
            let difference = values
                .filter(|_| old != EMPTY)
                .map_or(0, |values| piece.to_word(values[step]) ^ words.values[index + step]);
            let changed = match difference & bits_of_bytes(piece.bytes) {
                0 => 0,
                bits if words.histories.has_partial_writes => bytes_of_bits(bits),
                _ => 15,
            };
            let (new, _) =
                self.answer(Question { lanes, old, bytes: piece.bytes, changed }, piece.word + step);
            self.words().pasts[index + step] = new;
        }
    }

    /// Tells whether one answer has served all words of the run.
    #[inline(always)]
    fn note_run(&mut self, piece: Piece, index: usize, lanes: u64, values: Option<&[u32]>) -> bool {
        let words = self.words();
        let pasts = run(&words.pasts, index).map(|past| words.histories.remembered(past));
        let old = pasts[0];
        let unchanged = values.filter(|_| old != EMPTY).map(|values| {
            run(values, 0)
                .iter()
                .zip(run(&words.values, index))
                .map(|(new, old)| u32::from(new == old))
                .sum::<u32>()
        });
        let changed = match unchanged {
            _ if pasts.iter().fold(0, |any, past| any | (past ^ old)) != 0 => return false,
            Some(0) if !words.histories.has_partial_writes => 15,
            Some(count) if count < RUN as u32 => return false,
            _ => 0,
        };
        // Following releases changes what lanes have seen, so no question may be asked twice then.
        if self.is_by_lane && self.order.follows_releases() {
            return false;
        }
        let (new, is_for_any_word) = self.answer(Question { lanes, old, bytes: 15, changed }, piece.word);
        if is_for_any_word {
            *run_mut(&mut self.words().pasts, index) = [new; RUN];
        }
        is_for_any_word
    }

    /// The word's next history, and whether other words that ask the same get the same.
    #[inline(always)]
    fn answer(&mut self, question: Question, word: usize) -> (History, bool) {
        let place = (question.old as usize ^ usize::from(question.changed ^ question.bytes >> 1))
            % self.answers.len();
        match self.answers[place] {
            (asked, new) if asked == question => (new, true),
            _ => self.judge(question, word, place),
        }
    }

    #[inline(never)]
    fn judge(&mut self, question: Question, word: usize, place: usize) -> (History, bool) {
        let Workspace { pages, releases, parked, race, .. } = &mut *self.workspace;
        let words = if self.space == Space::Shared { &mut *self.shared } else { &mut pages.words };
        let mut witness = Witness { order: self.order, releases, parked, depends_on_word: false };
        let record = AccessRecord { bytes: question.bytes, lanes: question.lanes, ..self.record };
        match words.histories.after(question.old, record, question.changed, word, &mut witness) {
            Ok(new) if witness.depends_on_word => (new, false),
            Ok(new) => {
                self.answers[place] = (question, new);
                (new, true)
            }
            Err((byte, earlier, later)) => {
                race.get_or_insert(Race {
                    space: self.space,
                    offset: 4 * word as u64 + u64::from(byte),
                    earlier,
                    later,
                });
                self.is_looking = false;
                (question.old, true)
            }
        }
    }
}
