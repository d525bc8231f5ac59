//! Arithmetic on 64-bit integers, held as two words.

use super::{Bit, Builder, Value};

/// A 64-bit integer in each lane. A `u64` converts into one, and a `Value` is zero-extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Wide {
    pub lo: Value,
    pub hi: Value,
}

impl Wide {
    pub fn new(lo: impl Into<Value>, hi: impl Into<Value>) -> Wide {
        Wide { lo: lo.into(), hi: hi.into() }
    }

    pub fn words(self) -> [Value; 2] {
        [self.lo, self.hi]
    }

    pub fn constant(self) -> Option<u64> {
        Some(u64::from(self.hi.constant()?) << 32 | u64::from(self.lo.constant()?))
    }
}

impl From<u64> for Wide {
    fn from(number: u64) -> Wide {
        Wide::new(number as u32, (number >> 32) as u32)
    }
}

impl From<Value> for Wide {
    fn from(lo: Value) -> Wide {
        Wide::new(lo, 0)
    }
}

impl From<Bit> for Wide {
    fn from(bit: Bit) -> Wide {
        Wide::new(bit, 0)
    }
}

impl Builder {
    pub fn sign_extend(&self, x: Value) -> Wide {
        Wide::new(x, self.sar(x, 31))
    }

    pub fn add64(&self, x: impl Into<Wide>, y: impl Into<Wide>) -> Wide {
        let (x, y) = (x.into(), y.into());
        let lo = self.add(x.lo, y.lo);
        Wide::new(lo, self.add(self.add(x.hi, y.hi), self.ult(lo, x.lo.max(y.lo))))
    }

    pub fn sub64(&self, x: impl Into<Wide>, y: impl Into<Wide>) -> Wide {
        let (x, y) = (x.into(), y.into());
        Wide::new(self.sub(x.lo, y.lo), self.sub(self.sub(x.hi, y.hi), self.ult(x.lo, y.lo)))
    }

    /// The whole product of two words.
    pub fn umul_wide(&self, x: impl Into<Value>, y: impl Into<Value>) -> Wide {
        let (x, y) = (x.into(), y.into());
        Wide::new(self.mul(x, y), self.umulhi(x, y))
    }

    pub fn and64(&self, x: impl Into<Wide>, y: impl Into<Wide>) -> Wide {
        each_word(x, y, |x, y| self.and(x, y))
    }

    pub fn or64(&self, x: impl Into<Wide>, y: impl Into<Wide>) -> Wide {
        each_word(x, y, |x, y| self.or(x, y))
    }

    pub fn xor64(&self, x: impl Into<Wide>, y: impl Into<Wide>) -> Wide {
        each_word(x, y, |x, y| self.xor(x, y))
    }

    pub fn not64(&self, x: Wide) -> Wide {
        self.xor64(x, u64::MAX)
    }

    pub fn select64(&self, bit: Bit, if_set: impl Into<Wide>, if_clear: impl Into<Wide>) -> Wide {
        each_word(if_set, if_clear, |x, y| self.select(bit, x, y))
    }

    /// Like all shifts of a pair, uses the low six bits of the count.
    pub fn shl64(&self, x: impl Into<Wide>, count: impl Into<Value>) -> Wide {
        let (x, count) = (x.into(), count.into());
        // In two steps, since a shift by 32 would be one by 0.
        let carried = self.shr(self.shr(x.lo, 1), self.not(count));
        let (lo, hi) = (self.shl(x.lo, count), self.or(self.shl(x.hi, count), carried));
        self.select64(self.bit(count, 5), Wide::new(0, lo), Wide::new(lo, hi))
    }

    pub fn shr64(&self, x: impl Into<Wide>, count: impl Into<Value>) -> Wide {
        let (x, count) = (x.into(), count.into());
        let hi = self.shr(x.hi, count);
        self.select64(self.bit(count, 5), hi, Wide::new(self.funnel(x, count), hi))
    }

    pub fn sar64(&self, x: Wide, count: impl Into<Value>) -> Wide {
        let count = count.into();
        let hi = self.sar(x.hi, count);
        self.select64(self.bit(count, 5), self.sign_extend(hi), Wide::new(self.funnel(x, count), hi))
    }

    /// The low word of `x` shifted right by the low five bits of `count`.
    pub fn funnel(&self, x: Wide, count: impl Into<Value>) -> Value {
        let count = count.into();
        self.or(self.shr(x.lo, count), self.shl(self.shl(x.hi, 1), self.not(count)))
    }

    /// Leading zeros; 64 for zero.
    pub fn clz64(&self, x: Wide) -> Value {
        self.select(self.eq(x.hi, 0), self.add(self.clz(x.lo), 32), self.clz(x.hi))
    }

    /// Trailing zeros; 64 for zero.
    pub fn ctz64(&self, x: Wide) -> Value {
        self.select(self.eq(x.lo, 0), self.add(self.ctz(x.hi), 32), self.ctz(x.lo))
    }

    pub fn popcount64(&self, x: Wide) -> Value {
        self.add(self.popcount(x.lo), self.popcount(x.hi))
    }

    pub fn eq64(&self, x: impl Into<Wide>, y: impl Into<Wide>) -> Bit {
        let difference = self.xor64(x, y);
        self.eq(self.or(difference.lo, difference.hi), 0)
    }

    pub fn ne64(&self, x: impl Into<Wide>, y: impl Into<Wide>) -> Bit {
        self.negate(self.eq64(x, y))
    }

    pub fn ult64(&self, x: impl Into<Wide>, y: impl Into<Wide>) -> Bit {
        let (x, y) = (x.into(), y.into());
        self.select_bit(self.eq(x.hi, y.hi), self.ult(x.lo, y.lo), self.ult(x.hi, y.hi))
    }

    pub fn slt64(&self, x: impl Into<Wide>, y: impl Into<Wide>) -> Bit {
        let (x, y) = (x.into(), y.into());
        self.select_bit(self.eq(x.hi, y.hi), self.ult(x.lo, y.lo), self.slt(x.hi, y.hi))
    }
}

fn each_word(x: impl Into<Wide>, y: impl Into<Wide>, combine: impl Fn(Value, Value) -> Value) -> Wide {
    let (x, y) = (x.into(), y.into());
    Wide::new(combine(x.lo, y.lo), combine(x.hi, y.hi))
}
