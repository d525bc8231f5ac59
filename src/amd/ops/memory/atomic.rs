//! What each atomic makes of the value in memory.

use super::{Pointer, Unit};
use crate::amd::isa::{Class, Facts, Generation, Precision};
use crate::amd::launch::Mode;
use crate::amd::lower::Wave;
use crate::ir::float::{Float, Floats, Format, Rounding};
use crate::ir::{AccessKind, Bit, Builder, Routine, Value, Wide};

/// `x` and `y` are the data operands, in the order of the instruction's registers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Atomic {
    Swap,
    Add,
    Subtract,
    /// `x - old`
    ReverseSubtract,
    /// Stops at 0.
    ClampedSubtract,
    /// Counts up to `x`, and then starts again at 0.
    Increment,
    /// Counts down to 0, and then starts again at `x`.
    Decrement,
    MinSigned,
    MaxSigned,
    MinUnsigned,
    MaxUnsigned,
    And,
    Or,
    Xor,
    /// Clears the bits of `x`, and sets those of `y`.
    MaskOr,
    /// Subtracts `x` if it can, and else adds `y`.
    Wrap,
    /// Stores each word of `x` whose top bit is set, without that bit.
    ConditionalSwap,
    /// Stores `x` if memory holds `y`.
    CompareSwap,
    FloatCompareSwap,
    FloatMin,
    FloatMax,
    FloatAdd,
    /// Subtracts `x` if it can.
    ConditionalSubtract,
    /// Any NaN loses, as in RDNA4's `v_min_num_f32`.
    MinNumber,
    MaxNumber,
    /// Adds each half, and keeps denormals.
    AddF16x2,
    AddBf16x2,
}

impl Atomic {
    pub fn operand_count(self) -> usize {
        use Atomic::*;
        if matches!(self, MaskOr | Wrap | CompareSwap | FloatCompareSwap) { 2 } else { 1 }
    }

    fn is_float(self) -> bool {
        use Atomic::*;
        matches!(
            self,
            FloatCompareSwap | FloatMin | FloatMax | FloatAdd | MinNumber | MaxNumber | AddF16x2 | AddBf16x2
        )
    }

    pub fn facts(self, unit: Unit) -> Facts {
        let is_assumed = self.is_float() || self == Atomic::ConditionalSwap;
        unit.facts(Class::Atomic, if is_assumed { Precision::Assumed } else { Precision::Exact })
    }

    pub fn compares(self) -> bool {
        matches!(self, Atomic::CompareSwap | Atomic::FloatCompareSwap)
    }

    /// Updates `bytes` bytes, and gives their old words.
    pub fn apply(self, w: &Wave, pointer: Pointer, bytes: u32, operands: &[Value]) -> Vec<Value> {
        let words = bytes as usize / 4;
        let is_float = self.is_float();
        let mode = if is_float { w.mode() } else { Value::ZERO };
        let data: Vec<Value> = operands.iter().copied().chain(mode.node().map(|_| mode)).collect();
        let generation = is_float.then(|| w.located().instruction.op.generation());
        let routine =
            Routine::shared((self, bytes, mode.constant(), generation), 2 + data.len(), |b, inputs| {
                let number = |first: usize| {
                    Wide::new(inputs[first], if words == 2 { inputs[first + 1] } else { Value::ZERO })
                };
                let (old, x, y) = (number(0), number(2), number(2 + operands.len() - words));
                let mode = mode.constant().map_or(inputs[inputs.len() - 1], Value::from);
                let new = match generation {
                    Some(generation) => self.of_floats(b, generation, mode, words, [old, x, y]),
                    None => self.of_integers(b, words, [old, x, y]),
                };
                vec![new.lo, if words == 2 { new.hi } else { Value::ZERO }]
            });
        pointer.access(w, AccessKind::Atomic(routine), bytes, &data).words()[..words].to_vec()
    }

    fn of_integers(self, b: &Builder, words: usize, [old, x, y]: [Wide; 3]) -> Wide {
        let signed_less = |x: Wide, y: Wide| if words == 2 { b.slt64(x, y) } else { b.slt(x.lo, y.lo) };
        let store_if = |bit: Bit| b.select64(bit, x, old);
        let marked = |x: Value, old: Value| b.select(b.is_negative(x), b.field(x, 0, 31), old);
        match self {
            Atomic::Add => b.add64(old, x),
            Atomic::Subtract => b.sub64(old, x),
            Atomic::ReverseSubtract => b.sub64(x, old),
            Atomic::ClampedSubtract => b.select64(b.ult64(old, x), 0, b.sub64(old, x)),
            Atomic::ConditionalSubtract => b.select64(b.ult64(old, x), old, b.sub64(old, x)),
            Atomic::Increment => b.select64(b.ult64(old, x), b.add64(old, 1), 0),
            Atomic::Decrement => b.select64(b.either(b.eq64(old, 0), b.ult64(x, old)), x, b.sub64(old, 1)),
            Atomic::MinSigned => store_if(signed_less(x, old)),
            Atomic::MaxSigned => store_if(signed_less(old, x)),
            Atomic::MinUnsigned => store_if(b.ult64(x, old)),
            Atomic::MaxUnsigned => store_if(b.ult64(old, x)),
            Atomic::And => b.and64(old, x),
            Atomic::Or => b.or64(old, x),
            Atomic::Xor => b.xor64(old, x),
            Atomic::MaskOr => b.or64(b.and64(old, b.not64(x)), y),
            Atomic::Wrap => b.select64(b.ult64(old, x), b.add64(old, y), b.sub64(old, x)),
            Atomic::ConditionalSwap => Wide::new(marked(x.lo, old.lo), marked(x.hi, old.hi)),
            Atomic::CompareSwap => store_if(b.eq64(old, y)),
            _ => x,
        }
    }

    /// MODE decides about denormals alone: NaNs are treated as in IEEE mode, and sums round to nearest.
    /// Of two NaNs the operand's is stored, so it comes first.
    fn of_floats(
        self,
        b: &Builder,
        generation: Generation,
        mode: Value,
        words: usize,
        numbers: [Wide; 3],
    ) -> Wide {
        let ieee = Mode::default().bits() ^ Mode { ieee: false, ..Mode::default() }.bits();
        let f = Floats::new(b, b.or(mode, ieee)).with_rounding(Rounding::NEAREST_EVEN);
        let format = if words == 2 { Format::F64 } else { Format::F32 };
        let [old, x, y] = numbers.map(|number| Float::from_words(b, format, &number.words()));
        let bits = |number: Float| Wide::new(number.words()[0], number.top);
        // RDNA2 was measured to store a flushed winner of `min` and `max`, and an unflushed operand of a
        // swap. AMD's guides to the later generations have both the other way round.
        let is_rdna2 = generation == Generation::Rdna2;
        let winner = |chosen: Float| {
            let is = |operand: Float| b.eq64(bits(chosen), bits(f.source(operand)));
            if is_rdna2 { chosen } else { f.select(is(old), old, f.select(is(x), x, chosen)) }
        };
        bits(match self {
            Atomic::FloatMin => winner(f.min(x, old)),
            Atomic::FloatMax => winner(f.max(x, old)),
            Atomic::MinNumber | Atomic::MaxNumber => {
                let old = f.select(f.is_nan(old), x, old);
                let x = f.select(f.is_nan(x), old, x);
                winner(if self == Atomic::MinNumber { f.min(old, x) } else { f.max(old, x) })
            }
            Atomic::AddF16x2 | Atomic::AddBf16x2 => {
                let [low, high] = [0, 16].map(|at| {
                    add_halves(f, self == Atomic::AddBf16x2, [x, old].map(|own| b.field(own.top, at, 16)))
                });
                Float::from_top(format, b.insert(low, high, 16, 16))
            }
            Atomic::FloatAdd => f.add(x, old),
            _ => f.select(f.compare(old, y).equal, if is_rdna2 { x } else { f.source(x) }, old),
        })
    }
}

/// An f32 has more than twice the precision of a bf16, so rounding to it first changes nothing.
fn add_halves(f: Floats, is_bf16: bool, halves: [Value; 2]) -> Value {
    let (b, f) = (f.b, f.with_denormals(Format::F16, 3).with_denormals(Format::F32, 3));
    if !is_bf16 {
        let [x, y] = halves.map(|bits| Float::from_top(Format::F16, bits));
        return f.add(x, y).top;
    }
    let [x, y] = halves.map(|bits| Float::from_top(Format::F32, b.shl(bits, 16)));
    let sum = f.add(x, y).top;
    b.shr(b.add(b.add(sum, 0x7fff), b.bit(sum, 16)), 16)
}
