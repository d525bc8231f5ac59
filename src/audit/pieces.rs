//! Cuts an access into pieces that lie within words. Neighbouring lanes mostly touch one word, or one
//! word after another, and then make a single piece.

use super::byte_set::bits_of_bytes;
use super::pages::PAGE_WORDS;
use super::{Access, Space, lanes_in};
use crate::base::simd::has_stride;

/// The lanes that are looked at together.
pub const RUN: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    One,
    /// `RUN` lanes with a whole word each, one after another.
    Run,
    /// `RUN` lanes that read the same bytes.
    Shared,
}

#[derive(Clone, Copy)]
pub struct Piece {
    pub shape: Shape,
    /// The first.
    pub lane: usize,
    /// In its space.
    pub word: usize,
    /// A bit for each byte of the word.
    pub bytes: u8,
    /// How many bits further left the word has them than the lane's value.
    pub shift: i32,
}

impl Piece {
    /// As many of a lane's bytes as lie in their first word.
    #[inline(always)]
    pub fn one(lane: usize, offset: u32, bytes: u32) -> Piece {
        let bytes = (((1 << bytes) - 1) << (offset % 4) & 15) as u8;
        Piece { shape: Shape::One, lane, word: offset as usize / 4, bytes, shift: 8 * (offset % 4) as i32 }
    }

    #[inline(always)]
    pub fn words(self) -> usize {
        if self.shape == Shape::Run { RUN } else { 1 }
    }

    #[inline(always)]
    pub fn to_word(self, value: u32) -> u32 {
        (u64::from(value) << 32 >> (32 - self.shift)) as u32 & bits_of_bytes(self.bytes)
    }

    #[inline(always)]
    pub fn to_value(self, word: u32) -> u32 {
        (u64::from(word & bits_of_bytes(self.bytes)) << 32 >> (32 + self.shift)) as u32
    }
}

/// `visit` is inlined once for each kind of piece, so that what is constant in that kind costs nothing.
#[inline(always)]
pub fn for_each_piece(access: &Access, offsets: &[u32], mut visit: impl FnMut(Piece)) {
    let bytes = access.bytes;
    for first in (0..offsets.len()).step_by(RUN) {
        let lanes = (access.lanes >> first) as u16;
        if lanes == u16::MAX {
            let (offsets, piece) = (run(offsets, first), Piece::one(first, offsets[first], bytes));
            let is_in_page = access.space == Space::Shared || piece.word % PAGE_WORDS + RUN <= PAGE_WORDS;
            if piece.bytes == 15 && is_in_page && has_stride(offsets, 4) {
                visit(Piece { shape: Shape::Run, bytes: 15, shift: 0, ..piece });
                continue;
            } else if !access.kind.writes() && offsets[0] % 4 + bytes <= 4 && has_stride(offsets, 0) {
                visit(Piece { shape: Shape::Shared, ..piece });
                continue;
            }
        }
        for lane in lanes_in(u64::from(lanes) << first) {
            let mut piece = Piece::one(lane, offsets[lane], bytes);
            if piece.bytes == 15 {
                visit(Piece { bytes: 15, shift: 0, ..piece });
                continue;
            }
            let mut rest = (offsets[lane] % 4 + bytes).saturating_sub(4);
            while piece.bytes != 0 {
                visit(piece);
                piece = Piece {
                    word: piece.word + 1,
                    bytes: (1 << std::mem::take(&mut rest)) - 1,
                    shift: piece.shift - 32,
                    ..piece
                };
            }
        }
    }
}

#[inline(always)]
pub fn run<T>(all: &[T], first: usize) -> &[T; RUN] {
    all[first..].first_chunk().expect("a run lies within its list")
}

#[inline(always)]
pub fn run_mut<T>(all: &mut [T], first: usize) -> &mut [T; RUN] {
    all[first..].first_chunk_mut().expect("a run lies within its list")
}
