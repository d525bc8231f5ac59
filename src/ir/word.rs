//! Arithmetic on 32-bit words and on bits. A name that starts with `s` or `u` reads its operands as
//! signed or unsigned.

use super::{Binary, Bit, Builder, Op, Unary, Value};

impl Builder {
    pub fn add(&self, x: impl Into<Value>, y: impl Into<Value>) -> Value {
        self.binary(Binary::Add, x, y)
    }

    pub fn sub(&self, x: impl Into<Value>, y: impl Into<Value>) -> Value {
        self.binary(Binary::Subtract, x, y)
    }

    pub fn neg(&self, x: impl Into<Value>) -> Value {
        self.sub(0, x)
    }

    pub fn abs(&self, x: Value) -> Value {
        self.select(self.is_negative(x), self.neg(x), x)
    }

    pub fn mul(&self, x: impl Into<Value>, y: impl Into<Value>) -> Value {
        self.binary(Binary::Multiply, x, y)
    }

    pub fn umulhi(&self, x: impl Into<Value>, y: impl Into<Value>) -> Value {
        self.binary(Binary::MultiplyHigh, x, y)
    }

    pub fn smulhi(&self, x: impl Into<Value>, y: impl Into<Value>) -> Value {
        let (x, y) = (x.into(), y.into());
        let excess = self.add(self.and(self.sar(x, 31), y), self.and(self.sar(y, 31), x));
        self.sub(self.umulhi(x, y), excess)
    }

    /// A divisor of 0 counts as 1.
    pub fn udiv(&self, x: impl Into<Value>, y: impl Into<Value>) -> Value {
        self.binary(Binary::Divide, x, self.umax(y, 1))
    }

    pub fn and(&self, x: impl Into<Value>, y: impl Into<Value>) -> Value {
        self.binary(Binary::And, x, y)
    }

    pub fn or(&self, x: impl Into<Value>, y: impl Into<Value>) -> Value {
        self.binary(Binary::Or, x, y)
    }

    pub fn xor(&self, x: impl Into<Value>, y: impl Into<Value>) -> Value {
        self.binary(Binary::Xor, x, y)
    }

    /// Flips all 32 bits; see `negate` for a `Bit`.
    pub fn not(&self, x: Value) -> Value {
        self.xor(x, u32::MAX)
    }

    /// Like all shifts of a word, uses the low five bits of the count.
    pub fn shl(&self, x: impl Into<Value>, count: impl Into<Value>) -> Value {
        self.binary(Binary::ShiftLeft, x, self.and(count, 31))
    }

    pub fn shr(&self, x: impl Into<Value>, count: impl Into<Value>) -> Value {
        self.binary(Binary::ShiftRight, x, self.and(count, 31))
    }

    pub fn sar(&self, x: impl Into<Value>, count: impl Into<Value>) -> Value {
        self.binary(Binary::ShiftRightSigned, x, self.and(count, 31))
    }

    /// Leading zeros; 32 for zero.
    pub fn clz(&self, x: Value) -> Value {
        self.push(Op::Unary(Unary::LeadingZeros), &[x])
    }

    /// Trailing zeros; 32 for zero.
    pub fn ctz(&self, x: Value) -> Value {
        self.popcount(self.and(self.not(x), self.sub(x, 1)))
    }

    pub fn popcount(&self, x: Value) -> Value {
        self.push(Op::Unary(Unary::CountOnes), &[x])
    }

    pub fn reverse(&self, x: Value) -> Value {
        self.push(Op::Unary(Unary::Reverse), &[x])
    }

    /// `width` bits (1 to 32) from bit `offset`, zero-extended.
    pub fn field(&self, x: Value, offset: u32, width: u32) -> Value {
        self.and(self.shr(x, offset), u32::MAX >> (32 - width))
    }

    /// `width` bits (1 to 32) from bit `offset`, sign-extended.
    pub fn signed_field(&self, x: Value, offset: u32, width: u32) -> Value {
        self.sar(self.shl(x, 32 - offset - width), 32 - width)
    }

    /// `x` with `width` bits (1 to 32) from bit `offset` replaced by the low bits of `part`.
    pub fn insert(&self, x: impl Into<Value>, part: impl Into<Value>, offset: u32, width: u32) -> Value {
        self.blend(u32::MAX >> (32 - width) << offset, self.shl(part, offset), x)
    }

    /// The bits of `if_set` where `mask` is set, and those of `if_clear` elsewhere.
    pub fn blend(
        &self,
        mask: impl Into<Value>,
        if_set: impl Into<Value>,
        if_clear: impl Into<Value>,
    ) -> Value {
        let mask = mask.into();
        self.or(self.and(if_set, mask), self.and(if_clear, self.not(mask)))
    }

    pub fn select(&self, bit: Bit, if_set: impl Into<Value>, if_clear: impl Into<Value>) -> Value {
        self.push(Op::Select, &[bit.into(), if_set.into(), if_clear.into()])
    }

    /// `table[index]`, for a short table: each entry costs a select. An index past the end gives
    /// some entry.
    pub fn lookup<T: Copy + Into<Value>>(&self, table: &[T], index: Value) -> Value {
        if let [only] = table {
            return (*only).into();
        }
        let half = table.len().next_power_of_two() / 2;
        let (low, high) = table.split_at(half);
        self.select(self.bit(index, half.ilog2()), self.lookup(high, index), self.lookup(low, index))
    }

    pub fn umin(&self, x: impl Into<Value>, y: impl Into<Value>) -> Value {
        let (x, y) = (x.into(), y.into());
        self.select(self.ult(x, y), x, y)
    }

    pub fn umax(&self, x: impl Into<Value>, y: impl Into<Value>) -> Value {
        let (x, y) = (x.into(), y.into());
        self.select(self.ult(x, y), y, x)
    }

    pub fn smin(&self, x: impl Into<Value>, y: impl Into<Value>) -> Value {
        let (x, y) = (x.into(), y.into());
        self.select(self.slt(x, y), x, y)
    }

    pub fn smax(&self, x: impl Into<Value>, y: impl Into<Value>) -> Value {
        let (x, y) = (x.into(), y.into());
        self.select(self.slt(x, y), y, x)
    }

    pub fn eq(&self, x: impl Into<Value>, y: impl Into<Value>) -> Bit {
        Bit(self.binary(Binary::Equal, x, y))
    }

    pub fn ne(&self, x: impl Into<Value>, y: impl Into<Value>) -> Bit {
        self.negate(self.eq(x, y))
    }

    pub fn ult(&self, x: impl Into<Value>, y: impl Into<Value>) -> Bit {
        Bit(self.binary(Binary::Less, x, y))
    }

    pub fn ule(&self, x: impl Into<Value>, y: impl Into<Value>) -> Bit {
        self.negate(self.ult(y, x))
    }

    pub fn ugt(&self, x: impl Into<Value>, y: impl Into<Value>) -> Bit {
        self.ult(y, x)
    }

    pub fn uge(&self, x: impl Into<Value>, y: impl Into<Value>) -> Bit {
        self.ule(y, x)
    }

    pub fn slt(&self, x: impl Into<Value>, y: impl Into<Value>) -> Bit {
        Bit(self.binary(Binary::LessSigned, x, y))
    }

    pub fn sle(&self, x: impl Into<Value>, y: impl Into<Value>) -> Bit {
        self.negate(self.slt(y, x))
    }

    pub fn sgt(&self, x: impl Into<Value>, y: impl Into<Value>) -> Bit {
        self.slt(y, x)
    }

    pub fn sge(&self, x: impl Into<Value>, y: impl Into<Value>) -> Bit {
        self.sle(y, x)
    }

    pub fn is_negative(&self, x: Value) -> Bit {
        self.slt(x, 0)
    }

    /// Whether bit `index` of `x` is set. Uses the low five bits of the index.
    pub fn bit(&self, x: impl Into<Value>, index: impl Into<Value>) -> Bit {
        self.ne(self.and(x, self.shl(1, index)), 0)
    }

    pub fn both(&self, x: Bit, y: Bit) -> Bit {
        Bit(self.and(x, y))
    }

    pub fn either(&self, x: Bit, y: Bit) -> Bit {
        Bit(self.or(x, y))
    }

    pub fn differ(&self, x: Bit, y: Bit) -> Bit {
        Bit(self.xor(x, y))
    }

    pub fn negate(&self, x: Bit) -> Bit {
        Bit(self.xor(x, 1))
    }

    pub fn all(&self, bits: impl IntoIterator<Item = Bit>) -> Bit {
        bits.into_iter().fold(Bit::TRUE, |all, bit| self.both(all, bit))
    }

    pub fn any(&self, bits: impl IntoIterator<Item = Bit>) -> Bit {
        bits.into_iter().fold(Bit::FALSE, |any, bit| self.either(any, bit))
    }

    pub fn select_bit(&self, bit: Bit, if_set: Bit, if_clear: Bit) -> Bit {
        Bit(self.select(bit, if_set, if_clear))
    }
}
