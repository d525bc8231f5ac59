//! Float instructions, on the host's floats. A half is computed as an f32, which rounds the same.
//!
//! Denormals are kept and `Fma` is fused, unless the module's float controls say otherwise.

use rspirv::spirv::{ExecutionMode, FPRoundingMode, Op};

use super::super::floats::{exact_sum, flushed, nearest, rounded, smallest_normal, value};
use super::super::lanewise::{Spread, Spread::All, ones, signed};
use super::types::{F32, width};
use super::values::by_width;
use super::{Component, Decoder, Decoding, Statement};
use crate::spirv::Scalar;

/// The operations with one operand that are common enough to be vectorised.
#[derive(Clone, Copy)]
pub enum Unary {
    Floor,
    Ceil,
    Trunc,
    RoundEven,
    Sqrt,
}

impl Decoder<'_> {
    pub fn real_statement(&mut self, statement: &Statement) -> Decoding<Option<Vec<Component>>> {
        use Op::*;
        use Spread::All;
        let (op, ids) = (statement.op, statement.operands);
        Ok(Some(match op {
            FAdd | FSub | FMul | FDiv => self.each(ids, |own, it| own.real(op, it[0], it[1]))?,
            VectorTimesScalar | MatrixTimesScalar => {
                self.each(ids, |own, it| own.real(FMul, it[0], it[1]))?
            }
            FmaKHR => self.each(ids, Self::fused)?,
            FNegate => self.each(ids, |own, it| own.opposite(it[0]))?,
            FRem => self.each_real(ids, |a, b, _| a % b)?,
            FMod => self.each_real(ids, |a, b, _| {
                let rest = a % b;
                (if rest != 0.0 && (rest < 0.0) != (b < 0.0) { rest + b } else { rest }).copysign(b)
            })?,
            FOrdEqual
            | FUnordEqual
            | FOrdNotEqual
            | FUnordNotEqual
            | FOrdLessThan
            | FUnordLessThan
            | FOrdGreaterThan
            | FUnordGreaterThan
            | FOrdLessThanEqual
            | FUnordLessThanEqual
            | FOrdGreaterThanEqual
            | FUnordGreaterThanEqual
            | LessOrGreater
            | Ordered
            | Unordered => self.each(ids, |own, it| own.compare(op, it[0], it[1]))?,
            IsNan => self.each(ids, |own, it| own.compare(Unordered, it[0], it[0]))?,
            IsInf | IsFinite | IsNormal | SignBitSet => self.each(ids, |own, it| {
                let bits = it[0].bits();
                own.rare(Scalar::Bool, All, it, move |[float, ..]| {
                    let real = value(float, bits);
                    u64::from(match op {
                        IsInf => real.is_infinite(),
                        IsFinite => real.is_finite(),
                        IsNormal => real.is_finite() && real.abs() >= smallest_normal(bits),
                        _ => float >> (bits - 1) != 0,
                    })
                })
            })?,
            QuantizeToF16 => self.each_real(ids, |a, _, _| value(flushed(nearest(a, 16), 16), 16))?,
            _ => return Ok(None),
        }))
    }

    pub fn real_constant(&mut self, ty: Scalar, real: f64) -> Component {
        self.constant(ty, nearest(real, width(ty)))
    }

    pub fn rounding(&self, ty: Scalar) -> FPRoundingMode {
        let truncates = self.float_controls.contains(&(ExecutionMode::RoundingModeRTZ, width(ty)));
        if truncates { FPRoundingMode::RTZ } else { FPRoundingMode::RTE }
    }

    pub fn flush(&mut self, a: Component) -> Component {
        let bits = a.bits();
        match self.float_controls.contains(&(ExecutionMode::DenormFlushToZero, bits)) {
            true => self.rare(a.ty, All, &[a], move |[a, ..]| flushed(a, bits)),
            false => a,
        }
    }

    /// An operand as a float of the host.
    pub fn on_host(&mut self, a: Component) -> Component {
        let a = self.flush(a);
        let widen = |half: u32, (), ()| half::f16::from_bits(half as u16).to_f32_const();
        if a.bits() == 16 { self.lanewise(F32, All, &[a], widen) } else { a }
    }

    /// A result on the host as the type that it should have.
    pub fn off_host(&mut self, result: Component, ty: Scalar) -> Component {
        let narrow = |single: f32, (), ()| u32::from(half::f16::from_f32_const(single).to_bits());
        let result = if width(ty) == 16 { self.lanewise(ty, All, &[result], narrow) } else { result };
        self.flush(result)
    }

    /// `FAdd`, `FSub`, `FMul` or `FDiv`.
    pub fn real(&mut self, op: Op, a: Component, b: Component) -> Component {
        let ty = a.ty;
        if self.rounding(ty) != FPRoundingMode::RTE {
            return self.with_rest(ty, &[a, b], self.rounding(ty), move |[a, b, _]| match op {
                Op::FAdd => exact_sum(a, b),
                Op::FSub => exact_sum(a, -b),
                Op::FMul => (a * b, 0.0),
                _ => (a / b, (a / b).mul_add(-b, a) / b),
            });
        }
        let [a, b] = [a, b].map(|operand| self.on_host(operand));
        let result = match op {
            Op::FAdd => by_width!(self, a.ty, All, [f32, f64], |a, b| a + b),
            Op::FSub => by_width!(self, a.ty, All, [f32, f64], |a, b| a - b),
            Op::FMul => by_width!(self, a.ty, All, [f32, f64], |a, b| a * b),
            _ => by_width!(self, a.ty, All, [f32, f64], |a, b| a / b),
        };
        self.off_host(result, ty)
    }

    pub fn fused(&mut self, operands: &[Component]) -> Component {
        let ty = operands[0].ty;
        if width(ty) == 16 || self.rounding(ty) != FPRoundingMode::RTE {
            return self.with_rest(ty, operands, self.rounding(ty), |[a, b, c]| exact_sum(a * b, c));
        }
        let operands: Vec<Component> = operands.iter().map(|&operand| self.flush(operand)).collect();
        let result = match width(ty) {
            64 => self.lanewise(ty, All, &operands, f64::mul_add),
            _ => self.lanewise(ty, All, &operands, f32::mul_add),
        };
        self.flush(result)
    }

    pub fn unary(&mut self, op: Unary, given: Component) -> Component {
        let a = self.on_host(given);
        let result = match op {
            Unary::Floor => by_width!(self, a.ty, All, [f32, f64], |a| a.floor()),
            Unary::Ceil => by_width!(self, a.ty, All, [f32, f64], |a| a.ceil()),
            Unary::Trunc => by_width!(self, a.ty, All, [f32, f64], |a| a.trunc()),
            Unary::RoundEven => by_width!(self, a.ty, All, [f32, f64], |a| a.round_ties_even()),
            Unary::Sqrt => by_width!(self, a.ty, All, [f32, f64], |a| a.sqrt()),
        };
        self.off_host(result, given.ty)
    }

    /// If one operand is a NaN, it gives the other.
    pub fn real_extreme(&mut self, a: Component, b: Component, is_max: bool) -> Component {
        let (ty, [a, b]) = (a.ty, [a, b].map(|operand| self.on_host(operand)));
        let result = match is_max {
            true => by_width!(self, a.ty, All, [f32, f64], |a, b| if b > a || a.is_nan() { b } else { a }),
            false => by_width!(self, a.ty, All, [f32, f64], |a, b| if b < a || a.is_nan() { b } else { a }),
        };
        self.off_host(result, ty)
    }

    pub fn real_clamped(&mut self, operands: &[Component]) -> Component {
        let raised = self.real_extreme(operands[0], operands[1], true);
        self.real_extreme(raised, operands[2], false)
    }

    pub fn opposite(&mut self, a: Component) -> Component {
        let a = self.flush(a);
        self.with_constant(Op::BitwiseXor, a, 1 << (a.bits() - 1))
    }

    pub fn magnitude(&mut self, a: Component) -> Component {
        let a = self.flush(a);
        self.with_constant(Op::BitwiseAnd, a, ones(a.bits() - 1))
    }

    pub fn compare(&mut self, op: Op, a: Component, b: Component) -> Component {
        use Op::*;
        use Spread::All;
        // Each unordered comparison is the opposite of an ordered one.
        let (ordered, is_opposite) = match op {
            FUnordEqual => (FOrdNotEqual, true),
            FUnordNotEqual => (FOrdEqual, true),
            FUnordLessThan => (FOrdGreaterThanEqual, true),
            FUnordLessThanEqual => (FOrdGreaterThan, true),
            FUnordGreaterThan => (FOrdLessThanEqual, true),
            FUnordGreaterThanEqual => (FOrdLessThan, true),
            Ordered => (Unordered, true),
            _ => (op, false),
        };
        let operands =
            if matches!(ordered, FOrdGreaterThan | FOrdGreaterThanEqual) { [b, a] } else { [a, b] };
        let (flag, [a, b]) = (Scalar::Bool, operands.map(|operand| self.on_host(operand)));
        let holds = match ordered {
            FOrdEqual => by_width!(self, flag, All, [f32, f64], |a, b| a == b),
            FOrdLessThan | FOrdGreaterThan => by_width!(self, flag, All, [f32, f64], |a, b| a < b),
            FOrdLessThanEqual | FOrdGreaterThanEqual => by_width!(self, flag, All, [f32, f64], |a, b| a <= b),
            Unordered => by_width!(self, flag, All, [f32, f64], |a, b| a.is_nan() || b.is_nan()),
            _ => by_width!(self, flag, All, [f32, f64], |a, b| a != b && !a.is_nan() && !b.is_nan()),
        };
        if is_opposite { self.with_constant(BitwiseXor, holds, 1) } else { holds }
    }

    /// A rare function of floats, or of signed integers, that is computed as an f64.
    pub fn function(&mut self, operands: &[Component], function: fn(f64, f64, f64) -> f64) -> Component {
        let ty = operands[0].ty;
        self.with_rest(ty, operands, self.rounding(ty), move |[a, b, c]| (function(a, b, c), 0.0))
    }

    pub fn each_real(&mut self, ids: &[u32], function: fn(f64, f64, f64) -> f64) -> Decoding<Vec<Component>> {
        self.each(ids, |own, operands| own.function(operands, function))
    }

    /// `lane` gives the nearest f64 to its result, and what that leaves out.
    pub fn with_rest(
        &mut self,
        ty: Scalar,
        operands: &[Component],
        mode: FPRoundingMode,
        lane: impl Fn([f64; 3]) -> (f64, f64) + Send + Sync + 'static,
    ) -> Component {
        let is_float = |operand: Component| matches!(operand.ty, Scalar::Float { .. });
        let operands: Vec<_> =
            operands.iter().map(|&it| if is_float(it) { self.flush(it) } else { it }).collect();
        let types: [Scalar; 3] = std::array::from_fn(|at| operands.get(at).map_or(F32, |operand| operand.ty));
        let result = self.rare(ty, All, &operands, move |operands| {
            let (close, rest) = lane(std::array::from_fn(|at| match types[at] {
                Scalar::Float { bits } => value(operands[at], bits),
                integer => signed(operands[at], width(integer)) as f64,
            }));
            rounded(close, rest, width(ty), mode)
        });
        self.flush(result)
    }
}
