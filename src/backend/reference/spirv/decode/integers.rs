//! Integer and logical instructions. Narrow integers are computed with 32 bits and cut back.
//!
//! Where SPIR-V leaves a result undefined, a division by zero gives all ones and a shift wraps its count.

use rspirv::spirv::Op;

use super::super::lanewise::{Spread, Word, ones, signed};
use super::types::{U32, U64, integer, width};
use super::values::by_width;
use super::{Component, Decoder, Decoding, Statement};
use crate::spirv::Scalar;

impl Decoder<'_> {
    pub fn integer_statement(&mut self, statement: &Statement) -> Decoding<Option<Vec<Component>>> {
        use Op::*;
        let (op, ids) = (statement.op, statement.operands);
        Ok(Some(match op {
            IAdd | ISub | IMul | UDiv | SDiv | UMod | SRem | SMod | BitwiseAnd | BitwiseOr | BitwiseXor
            | LogicalAnd | LogicalOr | LogicalEqual | LogicalNotEqual | ShiftLeftLogical
            | ShiftRightLogical | ShiftRightArithmetic | IEqual | INotEqual | ULessThan | ULessThanEqual
            | UGreaterThan | UGreaterThanEqual | SLessThan | SLessThanEqual | SGreaterThan
            | SGreaterThanEqual => self.each(ids, |own, it| own.integer(op, it[0], it[1]))?,
            Not | LogicalNot => self.each(ids, |own, it| own.with_constant(BitwiseXor, it[0], u64::MAX))?,
            SNegate => self.each(ids, |own, it| own.negated(it[0]))?,
            Any | All => {
                let (op, flags) = (if op == Any { LogicalOr } else { LogicalAnd }, self.components(ids[0])?);
                flags.iter().copied().reduce(|a, b| self.integer(op, a, b)).into_iter().collect()
            }
            IAddCarry | ISubBorrow | UMulExtended | SMulExtended => self.two_halves(op, ids)?,
            BitCount => {
                let ty = self.ty(statement.ty)?.scalar();
                self.each(ids, |own, it| own.bit_count(it[0], ty))?
            }
            BitReverse => self.each(ids, |own, it| {
                let bits = it[0].bits();
                own.rare(it[0].ty, Spread::Moved, it, move |[a, ..]| a.reverse_bits() >> (64 - bits))
            })?,
            BitFieldInsert => self.each(ids, |own, it| own.insert_field(it))?,
            BitFieldSExtract | BitFieldUExtract => self.each(ids, |own, it| {
                own.rare(it[0].ty, Spread::Moved, it, move |[base, offset, count]| {
                    let (field, count) = (base.wrapping_shr(offset as u32), count.min(64) as u32);
                    match count {
                        0 => 0,
                        _ if op == BitFieldSExtract => signed(field, count) as u64,
                        _ => field & ones(count),
                    }
                })
            })?,
            SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat => vec![self.integer_dot(statement)?],
            _ => return Ok(None),
        }))
    }

    /// One of the instructions with two integer or logical operands.
    pub fn integer(&mut self, op: Op, a: Component, b: Component) -> Component {
        use Op::*;
        use Spread::{All, And, Equality, InPlace, Moved, Or, Upward};
        let (ty, flag) = (a.ty, Scalar::Bool);
        let is_signed = matches!(op, SDiv | SRem | SMod | SLessThan | SLessThanEqual | ShiftRightArithmetic);
        let b = match op {
            ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic => Component::word(b.rows[0]),
            _ if is_signed => self.sign_extended(b),
            _ => b,
        };
        let a = if is_signed { self.sign_extended(a) } else { a };
        let power_of_two = self.known(b).filter(|known| known.is_power_of_two());
        let result = match (op, power_of_two) {
            (UDiv, Some(power)) => return self.with_constant(ShiftRightLogical, a, power.ilog2().into()),
            (UMod, Some(power)) => return self.with_constant(BitwiseAnd, a, power - 1),
            (UGreaterThan, _) => return self.integer(ULessThan, b, a),
            (UGreaterThanEqual, _) => return self.integer(ULessThanEqual, b, a),
            (SGreaterThan, _) => return self.integer(SLessThan, b, a),
            (SGreaterThanEqual, _) => return self.integer(SLessThanEqual, b, a),
            (BitwiseAnd | LogicalAnd, _) => return by_width!(self, ty, And, [u32, u64], |a, b| a & b),
            (BitwiseOr | LogicalOr, _) => return by_width!(self, ty, Or, [u32, u64], |a, b| a | b),
            (BitwiseXor, _) => return by_width!(self, ty, InPlace, [u32, u64], |a, b| a ^ b),
            (IEqual | LogicalEqual, _) => by_width!(self, flag, Equality, [u32, u64], |a, b| a == b),
            (INotEqual | LogicalNotEqual, _) => by_width!(self, flag, Equality, [u32, u64], |a, b| a != b),
            (ULessThan, _) => by_width!(self, flag, All, [u32, u64], |a, b| a < b),
            (ULessThanEqual, _) => by_width!(self, flag, All, [u32, u64], |a, b| a <= b),
            (SLessThan, _) => by_width!(self, flag, All, [i32, i64], |a, b| a < b),
            (SLessThanEqual, _) => by_width!(self, flag, All, [i32, i64], |a, b| a <= b),
            (IAdd, _) => by_width!(self, ty, Upward, [u32, u64], |a, b| a.wrapping_add(b)),
            (ISub, _) => by_width!(self, ty, Upward, [u32, u64], |a, b| a.wrapping_sub(b)),
            (IMul, _) => by_width!(self, ty, Upward, [u32, u64], |a, b| a.wrapping_mul(b)),
            (UDiv, _) => by_width!(self, ty, All, [u32, u64], |a, b| a.checked_div(b).unwrap_or(!0)),
            (UMod, _) => by_width!(self, ty, All, [u32, u64], |a, b| a.checked_rem(b).unwrap_or(!0)),
            (SDiv, _) => {
                by_width!(self, ty, All, [i32, i64], |a, b| if b == 0 { -1 } else { a.wrapping_div(b) })
            }
            (SRem, _) => {
                by_width!(self, ty, All, [i32, i64], |a, b| if b == 0 { -1 } else { a.wrapping_rem(b) })
            }
            (SMod, _) => by_width!(self, ty, All, [i32, i64], |a, b| {
                let rest = if b == 0 { -1 } else { a.wrapping_rem(b) };
                if rest != 0 && (rest ^ b) < 0 { rest + b } else { rest }
            }),
            (ShiftLeftLogical, _) => by_width!(self, ty, Moved, [i32, i64], |a, b| a.wrapping_shl(b as u32)),
            (ShiftRightLogical, _) => {
                by_width!(self, ty, Moved, [u32, u64], |a, b| a.wrapping_shr(Word::bits(b) as u32))
            }
            (ShiftRightArithmetic, _) => {
                by_width!(self, ty, Moved, [i32, i64], |a, b| a.wrapping_shr(b as u32))
            }
            _ => unreachable!("{op:?} has no two integer operands"),
        };
        if result.ty == flag { result } else { self.truncated(result) }
    }

    pub fn with_constant(&mut self, op: Op, a: Component, b: u64) -> Component {
        let b = self.constant(a.ty, b);
        self.integer(op, a, b)
    }

    pub fn negated(&mut self, a: Component) -> Component {
        let zero = self.constant(a.ty, 0);
        self.integer(Op::ISub, zero, a)
    }

    /// Clears the bits of its row that its type lacks.
    pub fn truncated(&mut self, a: Component) -> Component {
        let mask = ones(a.bits()) as u32;
        if a.bits() < 32 {
            self.lanewise(a.ty, Spread::Moved, &[a], move |a: u32, (), ()| a & mask)
        } else {
            a
        }
    }

    /// To at least 32 bits.
    fn sign_extended(&mut self, a: Component) -> Component {
        match 32u32.saturating_sub(a.bits()) {
            0 => a,
            spare => self.lanewise(U32, Spread::Moved, &[a], move |a: i32, (), ()| a << spare >> spare),
        }
    }

    pub fn resized(&mut self, a: Component, ty: Scalar, is_signed: bool) -> Component {
        let grows = width(ty) > a.bits();
        if width(ty) == a.bits() || (grows && !is_signed) {
            return a.cast(ty);
        }
        let low = Component::word(if grows { self.sign_extended(a) } else { a }.rows[0]);
        if width(ty) < 64 {
            return self.truncated(low.cast(ty));
        }
        Component { ty, rows: [low.rows[0], self.with_constant(Op::ShiftRightArithmetic, low, 31).rows[0]] }
    }

    pub fn extreme(&mut self, a: Component, b: Component, is_signed: bool, is_max: bool) -> Component {
        let (ty, all) = (a.ty, Spread::All);
        let [a, b] = [a, b].map(|it| if is_signed { self.sign_extended(it) } else { it });
        let result = match (is_signed, is_max) {
            (false, false) => by_width!(self, ty, all, [u32, u64], |a, b| a.min(b)),
            (false, true) => by_width!(self, ty, all, [u32, u64], |a, b| a.max(b)),
            (true, false) => by_width!(self, ty, all, [i32, i64], |a, b| a.min(b)),
            (true, true) => by_width!(self, ty, all, [i32, i64], |a, b| a.max(b)),
        };
        self.truncated(result)
    }

    pub fn clamped(&mut self, operands: &[Component], is_signed: bool) -> Component {
        let raised = self.extreme(operands[0], operands[1], is_signed, true);
        self.extreme(raised, operands[2], is_signed, false)
    }

    pub fn bit_count(&mut self, a: Component, ty: Scalar) -> Component {
        by_width!(self, ty, Spread::All, [u32, u64], |a| a.count_ones())
    }

    /// A rare operation on the operands' true values. Its result wraps.
    pub fn exact(
        &mut self,
        ty: Scalar,
        operands: &[Component],
        is_signed: bool,
        lane: impl Fn([i128; 3]) -> i128 + Send + Sync + 'static,
    ) -> Component {
        let widths: [u32; 3] = std::array::from_fn(|at| operands.get(at).map_or(64, |it| it.bits()));
        self.rare(ty, Spread::All, operands, move |values| {
            let value =
                |at: usize| if is_signed { signed(values[at], widths[at]).into() } else { values[at].into() };
            lane(std::array::from_fn(value)) as u64
        })
    }

    pub fn high_product(&mut self, operands: &[Component], is_signed: bool) -> Component {
        let bits = operands[0].bits();
        self.exact(operands[0].ty, &operands[..2], is_signed, move |[a, b, _]| a.wrapping_mul(b) >> bits)
    }

    /// The instructions that give a structure of a low and a high part.
    fn two_halves(&mut self, op: Op, ids: &[u32]) -> Decoding<Vec<Component>> {
        let plain = match op {
            Op::IAddCarry => Op::IAdd,
            Op::ISubBorrow => Op::ISub,
            _ => Op::IMul,
        };
        let low = self.each(ids, |own, it| own.integer(plain, it[0], it[1]))?;
        let high = self.each(ids, |own, it| match op {
            Op::IAddCarry => {
                let room = own.with_constant(Op::BitwiseXor, it[0], u64::MAX);
                own.integer(Op::ULessThan, room, it[1]).cast(it[0].ty)
            }
            Op::ISubBorrow => own.integer(Op::ULessThan, it[0], it[1]).cast(it[0].ty),
            _ => own.high_product(it, op == Op::SMulExtended),
        })?;
        Ok([low, high].concat())
    }

    /// The operands are the base, the new bits, their offset and their count.
    fn insert_field(&mut self, operands: &[Component]) -> Component {
        let mask = self.rare(operands[0].ty, Spread::All, &operands[2..], |[offset, count, _]| match count {
            0 => 0,
            _ => ones(count.min(64) as u32).wrapping_shl(offset as u32),
        });
        let shifted = self.integer(Op::ShiftLeftLogical, operands[1], operands[2]);
        self.blend_bits(operands[0], shifted, mask)
    }

    /// The bits of `b` where the mask has a one, and elsewhere those of `a`.
    pub fn blend_bits(&mut self, a: Component, b: Component, mask: Component) -> Component {
        let inverse = self.with_constant(Op::BitwiseXor, mask, u64::MAX);
        let (kept, taken) = (self.integer(Op::BitwiseAnd, a, inverse), self.integer(Op::BitwiseAnd, b, mask));
        self.integer(Op::BitwiseOr, kept, taken)
    }

    fn integer_dot(&mut self, statement: &Statement) -> Decoding<Component> {
        let (op, ty) = (statement.op, self.ty(statement.ty)?.scalar());
        let signs = [!matches!(op, Op::UDot | Op::UDotAccSat), matches!(op, Op::SDot | Op::SDotAccSat)];
        let saturates = matches!(op, Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat);
        let work = if saturates { U64 } else { ty };
        let mut vectors = Vec::new();
        for (&id, is_signed) in statement.operands.iter().zip(signs) {
            let given = self.components(id)?;
            let vector = if given.len() == 1 { self.reinterpret(&given, integer(8)) } else { given.to_vec() };
            vectors.push(vector.into_iter().map(|it| self.resized(it, work, is_signed)).collect::<Vec<_>>());
        }
        let mut sum = self.constant(work, 0);
        for (&a, &b) in vectors[0].iter().zip(&vectors[1]) {
            let product = self.integer(Op::IMul, a, b);
            sum = self.integer(Op::IAdd, sum, product);
        }
        if !saturates {
            return Ok(sum);
        }
        let ((least, most), start) = (limits(ty, signs[0]), self.scalar(statement.operands[2])?);
        Ok(self.exact(ty, &[sum, start], signs[0], move |[sum, start, _]| (sum + start).clamp(least, most)))
    }
}

pub fn limits(ty: Scalar, is_signed: bool) -> (i128, i128) {
    let count = 1i128 << width(ty);
    if is_signed { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
}
