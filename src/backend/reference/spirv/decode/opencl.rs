//! OpenCL.std. Its `half_` and `native_` functions are as exact as the plain ones, and `printf` prints nothing.

use std::f64::consts::PI;
use std::rc::Rc;

use rspirv::spirv::{FPRoundingMode, GlslStd450Op, Op, OpenclStd100Op};

use super::super::floats::{nearest, value};
use super::super::lanewise::{Spread, ones};
use super::integers::limits;
use super::pointers::Pointer;
use super::types::{DataType, U32, width};
use super::{Component, Decoder, Decoding, Statement};
use crate::spirv::Scalar;

impl Decoder<'_> {
    pub fn opencl(&mut self, op: OpenclStd100Op, statement: &Statement) -> Decoding<Vec<Component>> {
        use OpenclStd100Op::*;
        if let Some(same) = same_in_glsl(op) {
            return self.glsl(same, statement);
        }
        let (ids, result) = (statement.operands, self.ty(statement.ty)?);
        if let Some(function) = function(op) {
            return self.each_real(ids, function);
        }
        let (ty, is_signed) = (result.scalar(), format!("{op:?}").starts_with("s_"));
        if let Some(function) = integer_function(op) {
            let (bits, (least, most)) = (width(ty), limits(ty, is_signed));
            let saturates = format!("{op:?}").ends_with("_sat");
            return self.each(ids, |own, it| {
                own.exact(ty, it, is_signed, move |operands| {
                    let exact = function(operands, bits);
                    if saturates { exact.clamp(least, most) } else { exact }
                })
            });
        }
        match op {
            popcount => self.each(ids, |own, it| own.bit_count(it[0], ty)),
            u_abs => self.each(ids, |_, it| it[0]),
            bitselect => self.each(ids, |own, it| own.blend_bits(it[0], it[1], it[2])),
            select => self.each(ids, |own, it| {
                let test = if result.scalars > 1 { Op::SLessThan } else { Op::INotEqual };
                let takes_second = own.with_constant(test, it[2], 0);
                own.select(takes_second, it[1], it[0])
            }),
            shuffle | shuffle2 => {
                let (mask, vectors) = ids.split_last().ok_or_else(|| statement.refusal())?;
                let all = self.all_components(vectors)?.concat();
                self.each(&[*mask], |own, it| {
                    let index = own.with_constant(Op::BitwiseAnd, it[0], all.len() as u64 - 1);
                    own.pick(&all, index)
                })
            }
            cross => {
                let (a, b) = (self.components(ids[0])?, self.components(ids[1])?);
                let mut product = self.cross(&a, &b);
                product.resize(a.len(), self.constant(ty, 0));
                Ok(product)
            }
            length | distance => {
                let vector =
                    self.each(
                        ids,
                        |own, it| if op == length { it[0] } else { own.real(Op::FSub, it[0], it[1]) },
                    )?;
                let (scaled, scale) = self.scaled_to_one(&vector);
                let size = self.geometry(GlslStd450Op::Length, &[&scaled])[0];
                Ok(vec![self.real(Op::FMul, size, scale)])
            }
            normalize | fast_normalize => {
                let (given, zero) = (self.components(ids[0])?, self.constant(ty, 0));
                let (scaled, _) = self.scaled_to_one(&given);
                let size = self.geometry(GlslStd450Op::Length, &[&scaled])[0];
                let is_zero = self.compare(Op::FOrdEqual, size, zero);
                let unit = self.geometry(GlslStd450Op::Normalize, &[&scaled]);
                Ok(given.iter().zip(unit).map(|(&given, unit)| self.select(is_zero, given, unit)).collect())
            }
            ilogb => self.each_integer_of(ids, ty, |a, _| if a.is_nan() { i32::MAX } else { libm::ilogb(a) }),
            nan => self.each(ids, |own, _| own.real_constant(ty, f64::NAN)),
            nextafter => self.each(ids, |own, it| {
                own.rare(ty, Spread::All, it, move |[from, to, _]| next_after(from, to, width(ty)))
            }),
            fract | sincos | lgamma_r | remquo => self.opencl_with_pointer(op, ids, ty),
            vloadn | vload_half | vload_halfn | vloada_halfn => {
                let pointer = self.vector_at(ids[1], ids[0], result.scalars as u32, op == vloada_halfn)?;
                let loaded = self.load(&pointer, &[])?.into_iter();
                let widen =
                    |it| if op == vloadn { it } else { self.float_to_float(it, ty, FPRoundingMode::RTE) };
                Ok(loaded.map(widen).collect())
            }
            vstoren | vstore_half | vstore_half_r | vstore_halfn | vstore_halfn_r | vstorea_halfn
            | vstorea_halfn_r => {
                let mode = ids
                    .get(3)
                    .and_then(|&mode| FPRoundingMode::from_u32(mode))
                    .unwrap_or(FPRoundingMode::RTE);
                let half = Scalar::Float { bits: 16 };
                let stored = self.each(&ids[..1], |own, it| match op {
                    vstoren => it[0],
                    _ => own.float_to_float(it[0], half, mode),
                })?;
                let is_aligned = matches!(op, vstorea_halfn | vstorea_halfn_r);
                let pointer = self.vector_at(ids[2], ids[1], stored.len() as u32, is_aligned)?;
                self.store(&pointer, &stored, &[]).map(|()| Vec::new())
            }
            printf => Ok(vec![self.constant(U32, 0)]),
            prefetch => Ok(Vec::new()),
            _ => Err(format!("OpenCL's {op:?}")),
        }
    }

    /// The vector over a power of two near its largest component, and that power. Unlike GLSL's, OpenCL's
    /// `length` of `(1e30, 0)` may not overflow in the square. An infinite component becomes 1 or -1.
    fn scaled_to_one(&mut self, vector: &[Component]) -> (Vec<Component>, Component) {
        let zero = self.constant(vector[0].ty, 0);
        let largest = vector
            .iter()
            .fold(zero, |largest, &own| self.function(&[largest, own], |a, b, _| a.max(b.abs())));
        let scale = self.function(&[largest], |a, _, _| match a {
            0.0 => 1.0,
            f64::INFINITY => a,
            _ => libm::ldexp(1.0, libm::ilogb(a)),
        });
        let scaled = |&own| {
            self.function(&[own, scale], |a, scale, _| if a.is_infinite() { a.signum() } else { a / scale })
        };
        (vector.iter().map(scaled).collect(), scale)
    }

    /// The functions that store a second result through their last operand.
    fn opencl_with_pointer(
        &mut self,
        op: OpenclStd100Op,
        ids: &[u32],
        ty: Scalar,
    ) -> Decoding<Vec<Component>> {
        let (pointer, ids) = (ids.last(), &ids[..ids.len() - 1]);
        let (first, second) = match op {
            OpenclStd100Op::fract => {
                let below_one = value(nearest(1.0, width(ty)) - 1, width(ty));
                let below_one = self.real_constant(ty, below_one);
                let fraction = self.each(ids, |own, it| {
                    own.function(&[it[0], below_one], |a, most, _| match a {
                        _ if a.is_infinite() || a == 0.0 => 0f64.copysign(a),
                        _ => (a - a.floor()).clamp(0.0, most.max(0.0)),
                    })
                })?;
                (fraction, self.each_real(ids, |a, _, _| a.floor())?)
            }
            OpenclStd100Op::sincos => {
                (self.each_real(ids, |a, _, _| libm::sin(a))?, self.each_real(ids, |a, _, _| libm::cos(a))?)
            }
            OpenclStd100Op::lgamma_r => (
                self.each_real(ids, |a, _, _| libm::lgamma(a))?,
                self.each_integer_of(ids, U32, |a, _| libm::lgamma_r(a).1)?,
            ),
            _ => (
                self.each_real(ids, |a, b, _| libm::remainder(a, b))?,
                self.each_integer_of(ids, U32, |a, b| libm::remquo(a, b).1 % 128)?,
            ),
        };
        self.with_second_result(first, second, pointer)
    }

    /// The pointer to the vector at this index, from a pointer to scalars.
    fn vector_at(&mut self, scalars: u32, index: u32, length: u32, is_aligned: bool) -> Decoding<Pointer> {
        let (mut pointer, index) = ((*self.pointer(scalars)?).clone(), self.scalar(index)?);
        let (element, spacing) =
            (Rc::clone(&pointer.target), if is_aligned { length.next_power_of_two() } else { length });
        self.step(&mut pointer, index, element.bytes * u64::from(spacing), None);
        pointer.target = Rc::new(DataType::repeated(Rc::clone(&element), Some(length), element.bytes));
        Ok(pointer)
    }
}

fn same_in_glsl(op: OpenclStd100Op) -> Option<GlslStd450Op> {
    use GlslStd450Op::*;
    use OpenclStd100Op::*;
    Some(match op {
        acos => Acos,
        acosh => Acosh,
        asin => Asin,
        asinh => Asinh,
        atan => Atan,
        atan2 => Atan2,
        atanh => Atanh,
        ceil => Ceil,
        cos | half_cos | native_cos => Cos,
        cosh => Cosh,
        exp | half_exp | native_exp => Exp,
        exp2 | half_exp2 | native_exp2 => Exp2,
        fabs => FAbs,
        floor => Floor,
        fma | mad => Fma,
        fmax | fmax_common => NMax,
        fmin | fmin_common => NMin,
        frexp => Frexp,
        ldexp => Ldexp,
        log | half_log | native_log => Log,
        log2 | half_log2 | native_log2 => Log2,
        modf => Modf,
        pow | pown => Pow,
        rint => RoundEven,
        rsqrt | half_rsqrt | native_rsqrt => InverseSqrt,
        sin | half_sin | native_sin => Sin,
        sinh => Sinh,
        sqrt | half_sqrt | native_sqrt => Sqrt,
        tan | half_tan | native_tan => Tan,
        tanh => Tanh,
        trunc => Trunc,
        fclamp => NClamp,
        degrees => Degrees,
        radians => Radians,
        step => Step,
        smoothstep => SmoothStep,
        fast_distance => Distance,
        fast_length => Length,
        s_abs => SAbs,
        s_clamp => SClamp,
        u_clamp => UClamp,
        s_max => SMax,
        u_max => UMax,
        s_min => SMin,
        u_min => UMin,
        _ => return None,
    })
}

fn function(op: OpenclStd100Op) -> Option<fn(f64, f64, f64) -> f64> {
    use OpenclStd100Op::*;
    Some(match op {
        acospi => |a, _, _| libm::acos(a) / PI,
        asinpi => |a, _, _| libm::asin(a) / PI,
        atanpi => |a, _, _| libm::atan(a) / PI,
        atan2pi => |a, b, _| libm::atan2(a, b) / PI,
        cbrt => |a, _, _| libm::cbrt(a),
        copysign => |a, b, _| a.copysign(b),
        cospi => |a, _, _| cos_pi(a),
        sinpi => |a, _, _| sin_pi(a),
        tanpi => |a, _, _| sin_pi(a) / cos_pi(a),
        erfc => |a, _, _| libm::erfc(a),
        erf => |a, _, _| libm::erf(a),
        exp10 | half_exp10 | native_exp10 => |a, _, _| libm::exp10(a),
        expm1 => |a, _, _| libm::expm1(a),
        fdim => |a, b, _| libm::fdim(a, b),
        fmod => |a, b, _| a % b,
        hypot => |a, b, _| libm::hypot(a, b),
        lgamma => |a, _, _| libm::lgamma(a),
        tgamma => |a, _, _| libm::tgamma(a),
        log10 | half_log10 | native_log10 => |a, _, _| libm::log10(a),
        log1p => |a, _, _| libm::log1p(a),
        logb => |a, _, _| if a.is_finite() && a != 0.0 { libm::ilogb(a).into() } else { libm::log2(a.abs()) },
        maxmag => |a, b, _| {
            if a.abs() > b.abs() {
                a
            } else if b.abs() > a.abs() {
                b
            } else {
                a.max(b)
            }
        },
        minmag => |a, b, _| {
            if a.abs() < b.abs() {
                a
            } else if b.abs() < a.abs() {
                b
            } else {
                a.min(b)
            }
        },
        powr | half_powr | native_powr => |a, b, _| {
            if (b * libm::log(a)).is_nan() { f64::NAN } else { libm::pow(a.abs(), b) }
        },
        remainder => |a, b, _| libm::remainder(a, b),
        rootn => |a, n, _| match libm::pow(a.abs(), n.recip()) {
            root if n % 2.0 != 0.0 => root.copysign(a),
            _ if n == 0.0 || a < 0.0 => f64::NAN,
            root => root,
        },
        round => |a, _, _| a.round(),
        half_divide | native_divide => |a, b, _| a / b,
        half_recip | native_recip => |a, _, _| a.recip(),
        mix => |a, b, t| a + (b - a) * t,
        sign => |a, _, _| {
            if a.is_nan() {
                0.0
            } else if a == 0.0 {
                a
            } else {
                a.signum()
            }
        },
        _ => return None,
    })
}

/// Each takes the operands' true values and the result's width.
fn integer_function(op: OpenclStd100Op) -> Option<fn([i128; 3], u32) -> i128> {
    use OpenclStd100Op::*;
    Some(match op {
        s_abs_diff | u_abs_diff => |[a, b, _], _| (a - b).abs(),
        s_add_sat | u_add_sat => |[a, b, _], _| a + b,
        s_sub_sat | u_sub_sat => |[a, b, _], _| a - b,
        s_hadd | u_hadd => |[a, b, _], _| (a + b) >> 1,
        s_rhadd | u_rhadd => |[a, b, _], _| (a + b + 1) >> 1,
        s_mul_hi | u_mul_hi | s_mad_hi | u_mad_hi => |[a, b, c], bits| (a.wrapping_mul(b) >> bits) + c,
        s_mad_sat | u_mad_sat | s_mad24 | u_mad24 | s_mul24 | u_mul24 => {
            |[a, b, c], _| a.saturating_mul(b).saturating_add(c)
        }
        clz => |[a, ..], bits| (a.leading_zeros() - (128 - bits)).into(),
        ctz => |[a, ..], bits| a.trailing_zeros().min(bits).into(),
        rotate => |[a, by, _], bits| {
            let by = by as u32 % bits;
            a << by | a >> (bits - by)
        },
        s_upsample | u_upsample => {
            |[high, low, _], bits| high << (bits / 2) | low & i128::from(ones(bits / 2))
        }
        _ => return None,
    })
}

/// The angle is reduced first, which is exact, so that whole numbers give zero.
fn sin_pi(a: f64) -> f64 {
    let turn = libm::remainder(a, 2.0);
    let folded = if turn.abs() > 0.5 { turn.signum() - turn } else { turn };
    if folded == 0.0 { 0f64.copysign(a) } else { libm::sin(PI * folded) }
}

fn cos_pi(a: f64) -> f64 {
    sin_pi(0.5 - libm::remainder(a, 2.0).abs())
}

fn next_after(from: u64, to: u64, bits: u32) -> u64 {
    match (value(from, bits), value(to, bits)) {
        (a, _) if a.is_nan() => from,
        (a, b) if b.is_nan() || a == b => to,
        (0.0, _) => to & 1 << (bits - 1) | 1,
        (a, b) if (b > a) == (a > 0.0) => from + 1,
        _ => from - 1,
    }
}
