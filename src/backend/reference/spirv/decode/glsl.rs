//! GLSL.std.450. Its approximate functions are computed as f64 by `libm`, the same on every machine.

use rspirv::spirv::{FPRoundingMode, GlslStd450Op, Op};

use super::super::floats::value;
use super::super::lanewise::Spread;
use super::reals::Unary;
use super::types::{F32, U32, integer};
use super::{Component, Decoder, Decoding, Statement};
use crate::spirv::Scalar;

const F16: Scalar = Scalar::Float { bits: 16 };

impl Decoder<'_> {
    pub fn glsl(&mut self, op: GlslStd450Op, statement: &Statement) -> Decoding<Vec<Component>> {
        use GlslStd450Op::*;
        let (ids, result) = (statement.operands, self.ty(statement.ty)?);
        if let Some(function) = function(op) {
            return self.each_real(ids, function);
        }
        let mut unary = |op| self.each(ids, |own, it| own.unary(op, it[0]));
        match op {
            Round | RoundEven => unary(Unary::RoundEven),
            Trunc => unary(Unary::Trunc),
            Floor => unary(Unary::Floor),
            Ceil => unary(Unary::Ceil),
            Sqrt => unary(Unary::Sqrt),
            FAbs => self.each(ids, |own, it| own.magnitude(it[0])),
            Fract => self.each(ids, |own, it| {
                let whole = own.unary(Unary::Floor, it[0]);
                own.real(Op::FSub, it[0], whole)
            }),
            FMin | NMin | FMax | NMax => {
                self.each(ids, |own, it| own.real_extreme(it[0], it[1], matches!(op, FMax | NMax)))
            }
            UMin | SMin | UMax | SMax => self.each(ids, |own, it| {
                own.extreme(it[0], it[1], matches!(op, SMin | SMax), matches!(op, UMax | SMax))
            }),
            FClamp | NClamp => self.each(ids, Self::real_clamped),
            UClamp | SClamp => self.each(ids, |own, it| own.clamped(it, op == SClamp)),
            Fma => self.each(ids, Self::fused),
            FMix => self.each(ids, |own, it| {
                let one = own.real_constant(it[0].ty, 1.0);
                let rest = own.real(Op::FSub, one, it[2]);
                own.dot(&it[..2], &[rest, it[2]])
            }),
            SAbs => self.each(ids, |own, it| {
                let negated = own.negated(it[0]);
                own.extreme(it[0], negated, true, true)
            }),
            SSign => self.each(ids, |own, it| own.exact(it[0].ty, it, true, |[a, ..]| a.signum())),
            FindILsb | FindUMsb | FindSMsb => self.each(ids, |own, it| {
                own.exact(result.scalar(), it, op == FindSMsb, move |[a, ..]| {
                    match if a < 0 { !a } else { a } {
                        0 => -1,
                        a if op == FindILsb => a.trailing_zeros().into(),
                        a => a.ilog2().into(),
                    }
                })
            }),
            Modf | ModfStruct => {
                let fraction = self.each_real(&ids[..1], |a, _, _| libm::modf(a).0)?;
                let whole = self.each(&ids[..1], |own, it| own.unary(Unary::Trunc, it[0]))?;
                self.with_second_result(fraction, whole, ids.get(1))
            }
            Frexp | FrexpStruct => {
                let exponents = match ids.get(1) {
                    Some(&pointer) => self.pointer(pointer)?.target.scalar(),
                    None => result.leaves()?.last().map_or(U32, |&(_, scalar)| scalar),
                };
                let fraction = self.each_real(&ids[..1], |a, _, _| libm::frexp(a).0)?;
                let exponent = self.each_integer_of(&ids[..1], exponents, |a, _| libm::frexp(a).1)?;
                self.with_second_result(fraction, exponent, ids.get(1))
            }
            InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset | IMix => {
                Err(format!("{op:?}"))
            }
            _ => {
                let operands = self.all_components(ids)?;
                let operands: Vec<&[Component]> = operands.iter().map(|operand| &operand[..]).collect();
                Ok(self
                    .packing(op, operands[0], result.scalar())
                    .unwrap_or_else(|| self.geometry(op, &operands)))
            }
        }
    }

    /// A function from one or two floats to an integer.
    pub fn each_integer_of(
        &mut self,
        ids: &[u32],
        ty: Scalar,
        function: fn(f64, f64) -> i32,
    ) -> Decoding<Vec<Component>> {
        self.each(ids, |own, it| {
            let bits = it[0].bits();
            own.rare(ty, Spread::All, it, move |[a, b, _]| function(value(a, bits), value(b, bits)) as u64)
        })
    }

    /// The second result goes through the pointer, or else after the first in a structure.
    pub fn with_second_result(
        &mut self,
        first: Vec<Component>,
        second: Vec<Component>,
        pointer: Option<&u32>,
    ) -> Decoding<Vec<Component>> {
        let Some(&pointer) = pointer else { return Ok([first, second].concat()) };
        let pointer = self.pointer(pointer)?;
        self.store(&pointer, &second, &[])?;
        Ok(first)
    }

    fn packing(&mut self, op: GlslStd450Op, given: &[Component], ty: Scalar) -> Option<Vec<Component>> {
        use GlslStd450Op::*;
        let is_signed = matches!(op, PackSnorm4x8 | PackSnorm2x16 | UnpackSnorm4x8 | UnpackSnorm2x16);
        let bits =
            if matches!(op, PackSnorm4x8 | PackUnorm4x8 | UnpackSnorm4x8 | UnpackUnorm4x8) { 8 } else { 16 };
        let (field, mode) = (integer(bits), FPRoundingMode::RTE);
        let scale = f64::from((1u32 << (bits - u32::from(is_signed))) - 1);
        let [least, one, scale] =
            [-f64::from(is_signed), 1.0, scale].map(|real| self.real_constant(F32, real));
        Some(match op {
            PackDouble2x32 | UnpackDouble2x32 => self.reinterpret(given, ty),
            PackHalf2x16 => {
                let halves: Vec<_> =
                    given.iter().map(|&single| self.float_to_float(single, F16, mode)).collect();
                self.reinterpret(&halves, ty)
            }
            UnpackHalf2x16 => self
                .reinterpret(given, F16)
                .into_iter()
                .map(|half| self.float_to_float(half, F32, mode))
                .collect(),
            PackSnorm4x8 | PackUnorm4x8 | PackSnorm2x16 | PackUnorm2x16 => {
                let pack = |&real: &Component| {
                    let clamped = self.real_clamped(&[real, least, one]);
                    let scaled = self.real(Op::FMul, clamped, scale);
                    self.float_to_integer(scaled, field, is_signed, mode)
                };
                let fields: Vec<Component> = given.iter().map(pack).collect();
                self.reinterpret(&fields, ty)
            }
            UnpackSnorm4x8 | UnpackUnorm4x8 | UnpackSnorm2x16 | UnpackUnorm2x16 => {
                let fields = self.reinterpret(given, field);
                let unpack = |field: Component| {
                    let real = self.integer_to_float(field, is_signed, F32, mode);
                    let scaled = self.real(Op::FDiv, real, scale);
                    self.real_extreme(scaled, least, true)
                };
                fields.into_iter().map(unpack).collect()
            }
            _ => return None,
        })
    }

    /// The functions of whole vectors and matrices.
    pub fn geometry(&mut self, op: GlslStd450Op, operands: &[&[Component]]) -> Vec<Component> {
        use GlslStd450Op::*;
        let a = operands[0];
        let [zero, one] = [0.0, 1.0].map(|real| self.real_constant(a[0].ty, real));
        match op {
            Determinant => vec![self.determinant(a)],
            MatrixInverse => self.inverse(a),
            Cross => self.cross(a, operands[1]),
            Length if a.len() == 1 => vec![self.magnitude(a[0])],
            Length => {
                let square = self.dot(a, a);
                vec![self.unary(Unary::Sqrt, square)]
            }
            Distance => {
                let between = self.less_scaled(a, operands[1], one);
                self.geometry(Length, &[&between])
            }
            Normalize => {
                let length = self.geometry(Length, &[a])[0];
                a.iter().map(|&own| self.real(Op::FDiv, own, length)).collect()
            }
            FaceForward => {
                let facing = self.dot(operands[2], operands[1]);
                let is_against = self.compare(Op::FOrdLessThan, facing, zero);
                let turn = |&own: &Component| {
                    let opposite = self.opposite(own);
                    self.select(is_against, own, opposite)
                };
                a.iter().map(turn).collect()
            }
            Reflect => {
                let along = self.dot(operands[1], a);
                let twice = self.real(Op::FAdd, along, along);
                self.less_scaled(a, operands[1], twice)
            }
            _ => {
                let (eta, along) = (
                    self.float_to_float(operands[2][0], a[0].ty, FPRoundingMode::RTE),
                    self.dot(operands[1], a),
                );
                let k = self.function(&[eta, along], |eta, along, _| 1.0 - eta * eta * (1.0 - along * along));
                let factor = self.function(&[eta, along, k], |eta, along, k| eta * along + k.sqrt());
                let is_reflected = self.compare(Op::FOrdLessThan, k, zero);
                let scaled: Vec<Component> = a.iter().map(|&own| self.real(Op::FMul, eta, own)).collect();
                let refracted = self.less_scaled(&scaled, operands[1], factor);
                refracted.into_iter().map(|own| self.select(is_reflected, zero, own)).collect()
            }
        }
    }

    /// `a - factor * b`
    fn less_scaled(&mut self, a: &[Component], b: &[Component], factor: Component) -> Vec<Component> {
        let component = |(&a, &b): (&Component, &Component)| {
            let scaled = self.real(Op::FMul, factor, b);
            self.real(Op::FSub, a, scaled)
        };
        a.iter().zip(b).map(component).collect()
    }
}

pub fn function(op: GlslStd450Op) -> Option<fn(f64, f64, f64) -> f64> {
    use GlslStd450Op::*;
    Some(match op {
        FSign => |a, _, _| if a == 0.0 || a.is_nan() { a } else { a.signum() },
        Radians => |a, _, _| a.to_radians(),
        Degrees => |a, _, _| a.to_degrees(),
        Sin => |a, _, _| libm::sin(a),
        Cos => |a, _, _| libm::cos(a),
        Tan => |a, _, _| libm::tan(a),
        Asin => |a, _, _| libm::asin(a),
        Acos => |a, _, _| libm::acos(a),
        Atan => |a, _, _| libm::atan(a),
        Sinh => |a, _, _| libm::sinh(a),
        Cosh => |a, _, _| libm::cosh(a),
        Tanh => |a, _, _| libm::tanh(a),
        Asinh => |a, _, _| libm::asinh(a),
        Acosh => |a, _, _| libm::acosh(a),
        Atanh => |a, _, _| libm::atanh(a),
        Atan2 => |a, b, _| libm::atan2(a, b),
        Pow => |a, b, _| libm::pow(a, b),
        Exp => |a, _, _| libm::exp(a),
        Log => |a, _, _| libm::log(a),
        Exp2 => |a, _, _| libm::exp2(a),
        Log2 => |a, _, _| libm::log2(a),
        InverseSqrt => |a, _, _| a.sqrt().recip(),
        Ldexp => |a, exponent, _| libm::ldexp(a, exponent as i32),
        Step => |edge, a, _| if a < edge { 0.0 } else { 1.0 },
        SmoothStep => |from, to, a| {
            let t = ((a - from) / (to - from)).clamp(0.0, 1.0);
            t * t * (3.0 - 2.0 * t)
        },
        _ => return None,
    })
}
