//! Unsigned integers of one to four words, so that one algorithm serves every format.

use crate::ir::{Bit, Builder, Value, Wide};

const MAX_WORDS: usize = 4;

#[derive(Clone, Copy)]
pub struct Long<'a> {
    b: &'a Builder,
    /// Low word first, and zero from `len` on.
    words: [Value; MAX_WORDS],
    len: usize,
}

impl<'a> Long<'a> {
    pub fn new(b: &'a Builder, words: &[Value]) -> Long<'a> {
        let mut padded = [Value::ZERO; MAX_WORDS];
        padded[..words.len()].copy_from_slice(words);
        Long { b, words: padded, len: words.len() }
    }

    /// Another of the same length.
    fn with_words(self, word: impl FnMut(usize) -> Value) -> Long<'a> {
        Long::new(self.b, &(0..self.len).map(word).collect::<Vec<_>>())
    }

    /// `word` as the lowest of as many words.
    pub fn with_bottom(self, word: impl Into<Value>) -> Long<'a> {
        Long { len: self.len, ..Long::new(self.b, &[word.into()]) }
    }

    /// `word` as the highest of as many words.
    pub fn with_top(self, word: impl Into<Value>) -> Long<'a> {
        Long::new(self.b, &[word.into()]).highest(self.len)
    }

    pub fn words(&self) -> &[Value] {
        &self.words[..self.len]
    }

    pub fn bits(self) -> u32 {
        32 * self.len as u32
    }

    pub fn top(self) -> Value {
        self.words[self.len - 1]
    }

    /// Zero beyond either end.
    fn word(self, index: usize) -> Value {
        self.words.get(index).copied().unwrap_or(Value::ZERO)
    }

    /// The top `len` words, with zeros below if there are fewer.
    pub fn highest(self, len: usize) -> Long<'a> {
        Long { len, ..self }.with_words(|index| self.word((index + self.len).wrapping_sub(len)))
    }

    pub fn lowest(self, len: usize) -> Long<'a> {
        Long::new(self.b, &self.words[..len])
    }

    /// Like `highest`, but sets the lowest bit if anything is lost. Rounding at a higher bit cannot
    /// tell such a "sticky" bit from what it stands for.
    pub fn highest_sticky(self, len: usize) -> Long<'a> {
        let lost = self.lowest(self.len.saturating_sub(len));
        let kept = self.highest(len);
        kept.or(kept.with_bottom(self.b.negate(lost.is_zero())))
    }

    pub fn is_zero(self) -> Bit {
        self.b.eq(self.any_bits(), 0)
    }

    fn any_bits(self) -> Value {
        self.words().iter().fold(Value::ZERO, |bits, &word| self.b.or(bits, word))
    }

    pub fn leading_zeros(self) -> Value {
        let b = self.b;
        let (mut word, mut skipped) = (self.words[0], Value::from(self.bits() - 32));
        for index in 1..self.len {
            let empty = b.eq(self.words[index], 0);
            word = b.select(empty, word, self.words[index]);
            skipped = b.select(empty, skipped, self.bits() - 32 * (index as u32 + 1));
        }
        b.add(b.clz(word), skipped)
    }

    pub fn select(bit: Bit, if_set: Long<'a>, if_clear: Long<'a>) -> Long<'a> {
        if_set.with_words(|index| if_set.b.select(bit, if_set.words[index], if_clear.words[index]))
    }

    pub fn or(self, other: Long<'a>) -> Long<'a> {
        self.with_words(|index| self.b.or(self.words[index], other.words[index]))
    }

    /// Each bit of a shift count that moves whole words, with how many it moves.
    fn word_steps(self, count: Value) -> impl Iterator<Item = (Bit, usize)> {
        let steps = [1, 2].into_iter().filter(move |&step| step < self.len);
        steps.map(move |step| (self.b.bit(count, 4 + step as u32), step))
    }

    /// `count` must be less than the length in bits, unless the number is zero.
    pub fn shift_left(self, count: impl Into<Value>) -> Long<'a> {
        let (b, count) = (self.b, count.into());
        let moved = self.word_steps(count).fold(self, |long, (moves, step)| {
            Long::select(moves, long.with_words(|index| long.word(index.wrapping_sub(step))), long)
        });
        moved.with_words(|index| {
            let carried = b.shr(b.shr(moved.word(index.wrapping_sub(1)), 1), b.not(count));
            b.or(b.shl(moved.words[index], count), carried)
        })
    }

    /// `count` must be less than the length in bits.
    pub fn shift_right(self, count: impl Into<Value>) -> Long<'a> {
        self.shift_right_losing(count.into()).0
    }

    /// Sets the lowest bit if anything is lost. `count` may be any unsigned number.
    pub fn shift_right_sticky(self, count: Value) -> Long<'a> {
        let (shifted, lost) = self.shift_right_losing(self.b.umin(count, self.bits() - 1));
        shifted.or(shifted.with_bottom(self.b.ne(lost, 0)))
    }

    /// Also gives a word that is zero unless something was lost.
    fn shift_right_losing(self, count: Value) -> (Long<'a>, Value) {
        let b = self.b;
        let (mut moved, mut lost) = (self, Value::ZERO);
        for (moves, step) in self.word_steps(count) {
            lost = b.or(lost, b.select(moves, moved.lowest(step).any_bits(), 0));
            moved = Long::select(moves, moved.with_words(|index| moved.word(index + step)), moved);
        }
        let shifted =
            moved.with_words(|index| b.funnel(Wide::new(moved.word(index), moved.word(index + 1)), count));
        (shifted, b.or(lost, b.funnel(Wide::new(0, moved.words[0]), count)))
    }

    /// Like all arithmetic here but `times`, wraps.
    pub fn plus(self, other: Long<'a>) -> Long<'a> {
        self.plus_or_minus(Bit::FALSE, other)
    }

    pub fn negated_if(self, bit: Bit) -> Long<'a> {
        self.with_bottom(0).plus_or_minus(bit, self)
    }

    pub fn plus_or_minus(self, subtracts: Bit, other: Long<'a>) -> Long<'a> {
        let b = self.b;
        let flip = b.neg(subtracts);
        let mut carry = subtracts;
        self.with_words(|index| {
            let term = b.xor(other.words[index], flip);
            let partial = b.add(self.words[index], term);
            let sum = b.add(partial, carry);
            // Either term would do. Constants sort last, and a comparison with zero folds away.
            let either_term = term.max(self.words[index]);
            carry = b.either(b.ult(partial, either_term), b.ult(sum, partial));
            sum
        })
    }

    /// The whole product.
    pub fn times(self, other: Long<'a>) -> Long<'a> {
        let b = self.b;
        let mut product = Long::new(b, &[Value::ZERO; MAX_WORDS][..self.len + other.len]);
        for (row, &x) in self.words().iter().enumerate() {
            let mut carry = Value::ZERO;
            for (column, &y) in other.words().iter().enumerate() {
                let sum = b.add64(b.add64(b.umul_wide(x, y), product.words[row + column]), carry);
                (product.words[row + column], carry) = (sum.lo, sum.hi);
            }
            product.words[row + other.len] = carry;
        }
        product
    }
}
