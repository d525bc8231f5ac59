//! What each operation does to one value. Constant folding and the evaluator both come here;
//! `eval/kernels` only does the common ones faster.

use super::{Ty, data, tolerance};
use crate::base::mix::mix;
use crate::num::{Float, ScalarType};
use crate::syntax::ast::Unit;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    And,
    Or,
    Xor,
    Not,
    Negate,
    Eq,
    Ne,
    Lt,
    Le,
    Convert,
    Bitcast,
    /// An `int` that must be below this length.
    Index(u64),
    /// An `int` that must fit the type: its own range if `strict`, otherwise its width.
    Fit {
        ty: ScalarType,
        strict: bool,
    },
    /// `value, holds, shown`: the value, or this message with `{}` replaced by `shown`.
    Require(&'static str),
    /// `index, items...`: only the chosen item's fault counts.
    Pick,
    /// Of two conditions. If either is false, the other's fault does not count.
    Both,
    /// `n, flags...`: the position of the n-th true flag.
    Nth,
    /// `actual, expected`: equal bits, or with `any_nan` two NaNs.
    Same {
        any_nan: bool,
    },
    /// `actual, expected, tolerance`: both finite and that close.
    Near(Unit),
    /// `state, coordinate`: the next state of a random draw.
    Mix,
    /// `draw, low, high`
    Between,
    Function(Function),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    Abs,
    Min,
    Max,
    MulHi,
    Fma,
    Sqrt,
    Ldexp,
    CopySign,
    Floor,
    Ceil,
    Trunc,
    RoundEven,
    Exp,
    Exp2,
    Log,
    Log2,
    Pow,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Atan2,
    Sinh,
    Cosh,
    Tanh,
    Erf,
    Erfc,
    IsNan,
    IsSignalling,
    IsInf,
    IsFinite,
    SignBit,
    NextUp,
    NextDown,
    Ulp,
    Flush,
    PopCount,
    Clz,
    Ctz,
    Reverse,
    Field,
}

/// Why an operation has no value: a message in which `{}` stands for `value`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Problem {
    pub message: &'static str,
    pub value: i128,
}

const OVERFLOW: Problem = Problem { message: "an `int` goes beyond 128 bits", value: 0 };

type Answer = Result<i128, Problem>;

impl Problem {
    pub fn explain(self, op: Option<Op>) -> String {
        let message = self.message.replace("{}", &self.value.to_string());
        match op {
            Some(Op::Index(length)) => format!("{message} 0..{length}"),
            Some(Op::Fit { ty, strict: true }) => format!("{message} the range of {ty}"),
            Some(Op::Fit { ty, .. }) => format!("{message} {ty}"),
            _ => message,
        }
    }
}

impl Op {
    /// The values that an `Index` or a `Fit` lets through.
    pub fn allowed(self) -> Option<(i128, i128)> {
        match self {
            Op::Index(length) => Some((0, i128::from(length) - 1)),
            Op::Fit { ty, strict: true } => Some(ty.range()),
            Op::Fit { ty, .. } => Some((-1 << (ty.bits() - 1), ty.unsigned().range().1)),
            _ => None,
        }
    }
}

/// The result, of type `to`, of `op` on operands of which the first has type `from`.
pub fn apply(op: Op, to: Ty, from: Ty, operands: &[i128]) -> Answer {
    let a = operands[0];
    let b = operands.get(1).copied().unwrap_or(0);
    let c = operands.get(2).copied().unwrap_or(0);
    match op {
        Op::Index(_) | Op::Fit { .. } => {
            let message = if matches!(op, Op::Index(_)) { "index {} is outside" } else { "{} does not fit" };
            let inside = op.allowed().is_some_and(|(low, high)| (low..=high).contains(&a));
            if inside { Ok(a) } else { Err(Problem { message, value: a }) }
        }
        Op::Require(message) if b == 0 => Err(Problem { message, value: c }),
        Op::Require(_) => Ok(a),
        Op::Pick => nth(&operands[1..], a),
        Op::Both => Ok(a & b),
        Op::Nth => nth(&true_positions(operands[1..].iter().copied()), a),
        Op::Convert => convert(to, from, a),
        Op::Bitcast => wrapped(to, Some(a), a),
        Op::Same { any_nan } => {
            let both_nan = from.float().is_some_and(|f| f.is_nan(a as u64) && f.is_nan(b as u64));
            Ok((a == b || any_nan && both_nan).into())
        }
        Op::Near(unit) => Ok(tolerance::is_near(unit, from, a, b, f64::from_bits(c as u64)).into()),
        Op::Mix => Ok(mix(a as u64, b as u64).into()),
        Op::Between => Ok(data::between(to, a as u64, b, c)),
        Op::Not if to == Ty::Bool => Ok(a ^ 1),
        _ => match from.float() {
            Some(float) => Ok(on_floats(op, float, [a as u64, b as u64, c as u64], b).into()),
            None => on_integers(op, from, a, b, c),
        },
    }
}

pub fn true_positions(flags: impl Iterator<Item = i128>) -> Vec<i128> {
    (0..).zip(flags).filter(|&(_, flag)| flag != 0).map(|(position, _)| position).collect()
}

pub fn nth(items: &[i128], index: i128) -> Answer {
    let item = usize::try_from(index).ok().and_then(|k| items.get(k));
    item.copied().ok_or(Problem { message: "index {} is outside the list", value: index })
}

/// An `int` must be exact; a typed integer wraps.
fn wrapped(ty: Ty, exact: Option<i128>, wrapping: i128) -> Answer {
    ty.typed().map_or(exact.ok_or(OVERFLOW), |scalar| Ok(scalar.wrap(wrapping)))
}

fn convert(to: Ty, from: Ty, value: i128) -> Answer {
    match (to.float(), from.float()) {
        (None, None) => wrapped(to, Some(value), value),
        (Some(to), None) => Ok(to.round_integer(value).into()),
        (Some(to), Some(from)) => Ok(to.convert(from, value as u64).into()),
        (None, Some(from)) => {
            let real = from.value(value as u64);
            match to.typed().map(ScalarType::range) {
                Some((low, high)) => Ok((real as i128).clamp(low, high)),
                None if real.abs() < i128::MAX as f64 => Ok(real as i128),
                None => {
                    Err(Problem { message: "`int` of a float that is not finite, or beyond 128 bits", value })
                }
            }
        }
    }
}

fn on_integers(op: Op, ty: Ty, a: i128, b: i128, c: i128) -> Answer {
    let exact = |value: i128| wrapped(ty, Some(value), value);
    match op {
        Op::Add => wrapped(ty, a.checked_add(b), a.wrapping_add(b)),
        Op::Sub => wrapped(ty, a.checked_sub(b), a.wrapping_sub(b)),
        Op::Mul => wrapped(ty, a.checked_mul(b), a.wrapping_mul(b)),
        Op::Div | Op::Rem if b == 0 => Err(Problem { message: "an integer is divided by zero", value: 0 }),
        Op::Div => wrapped(ty, a.checked_div(b), a.wrapping_div(b)),
        Op::Rem => Ok(a.wrapping_rem(b)),
        Op::Shl | Op::Shr if b < 0 => Err(Problem { message: "the shift count {} is negative", value: b }),
        Op::Shl => {
            let shifted = if b < 128 { a << b } else { 0 };
            wrapped(ty, (shifted >> b.min(127) == a).then_some(shifted), shifted)
        }
        Op::Shr => Ok(a >> b.min(127)),
        Op::And => Ok(a & b),
        Op::Or => Ok(a | b),
        Op::Xor => Ok(a ^ b),
        Op::Not => exact(!a),
        Op::Negate => wrapped(ty, a.checked_neg(), a.wrapping_neg()),
        Op::Eq => Ok((a == b).into()),
        Op::Ne => Ok((a != b).into()),
        Op::Lt => Ok((a < b).into()),
        Op::Le => Ok((a <= b).into()),
        Op::Function(Function::Abs) => wrapped(ty, a.checked_abs(), a.wrapping_abs()),
        Op::Function(Function::Min) => Ok(a.min(b)),
        Op::Function(Function::Max) => Ok(a.max(b)),
        Op::Function(Function::Field) => field(ty, a, b, c),
        Op::Function(function) => match ty.typed() {
            Some(scalar) => exact(on_bits(function, scalar, a, b)),
            None if function == Function::PopCount && a >= 0 => Ok(a.count_ones().into()),
            None if function == Function::Ctz && a != 0 => Ok(a.trailing_zeros().into()),
            None => Err(Problem {
                message: "the bits of the `int` {} cannot be counted; give it a type",
                value: a,
            }),
        },
        _ => unreachable!("{op:?} is not an integer operation"),
    }
}

fn on_bits(function: Function, ty: ScalarType, a: i128, b: i128) -> i128 {
    let (bits, width) = (ty.to_bits(a), ty.bits());
    match function {
        Function::MulHi => a.wrapping_mul(b) >> width,
        Function::PopCount => bits.count_ones().into(),
        Function::Clz => (bits.leading_zeros() - (64 - width)).into(),
        Function::Ctz => bits.trailing_zeros().min(width).into(),
        Function::Reverse => (bits.reverse_bits() >> (64 - width)).into(),
        _ => unreachable!("{function:?} is not an integer function"),
    }
}

fn field(ty: Ty, value: i128, offset: i128, width: i128) -> Answer {
    if offset < 0 || width < 0 {
        return Err(Problem {
            message: "`field` has the negative offset or width {}",
            value: offset.min(width),
        });
    }
    if width == 0 {
        return Ok(0);
    }
    let unused = 128 - width.min(127) as u32;
    let top = value >> offset.min(127) << unused;
    let signed = ty.typed().is_some_and(ScalarType::is_signed_integer);
    Ok(if signed { top >> unused } else { (top as u128 >> unused) as i128 })
}

fn on_floats(op: Op, float: Float, [a, b, c]: [u64; 3], exponent: i128) -> u64 {
    let (x, y) = (float.value(a), float.value(b));
    // f64 has over twice the digits of the narrower formats, so rounding its result again is exact.
    let result = match op {
        Op::Add => x + y,
        Op::Sub => x - y,
        Op::Mul => x * y,
        Op::Div => x / y,
        Op::Rem => x % y,
        Op::Negate => return a ^ float.sign(),
        Op::Eq => return (x == y).into(),
        Op::Ne => return (x != y).into(),
        Op::Lt => return (x < y).into(),
        Op::Le => return (x <= y).into(),
        Op::Function(Function::Fma) => return float.fused(a, b, c),
        Op::Function(Function::Ldexp) => scaled(x, exponent),
        Op::Function(function) => match float_fact(function, float, a, b) {
            Some(bits) => return bits,
            None => real_function(function).expect("it is a float function")(x, y),
        },
        _ => unreachable!("{op:?} is not a float operation"),
    };
    float.round(result)
}

#[inline]
pub fn scaled(x: f64, exponent: i128) -> f64 {
    libm::scalbn(x, exponent.clamp(-10_000, 10_000) as i32)
}

/// The functions that work on the bits, and so keep a NaN's payload.
fn float_fact(function: Function, float: Float, a: u64, b: u64) -> Option<u64> {
    let magnitude = float.magnitude(a);
    Some(match function {
        Function::Abs => magnitude,
        Function::Min | Function::Max if float.is_nan(b) => a,
        Function::Min | Function::Max if float.is_nan(a) => b,
        Function::Min => std::cmp::min_by_key(a, b, |&bits| float.rank(bits)),
        Function::Max => std::cmp::max_by_key(a, b, |&bits| float.rank(bits)),
        Function::CopySign => magnitude | b & float.sign(),
        Function::IsNan => float.is_nan(a).into(),
        Function::IsSignalling => (float.is_nan(a) && a & float.quiet_bit() == 0).into(),
        Function::IsInf => (magnitude == float.infinity() && float.has_infinity()).into(),
        Function::IsFinite => float.is_finite(a).into(),
        Function::SignBit => (a != magnitude).into(),
        Function::NextUp => float.next_up(a),
        Function::NextDown => float.next_down(a),
        Function::Ulp => float.ulp(a),
        Function::Flush if magnitude < float.min_normal() => a & float.sign(),
        Function::Flush => a,
        _ => return None,
    })
}

/// `libm`, not the host's library, so that every machine computes the same expectation.
pub fn real_function(function: Function) -> Option<fn(f64, f64) -> f64> {
    Some(match function {
        Function::Sqrt => |x, _| x.sqrt(),
        Function::Floor => |x, _| x.floor(),
        Function::Ceil => |x, _| x.ceil(),
        Function::Trunc => |x, _| x.trunc(),
        Function::RoundEven => |x, _| x.round_ties_even(),
        Function::Exp => |x, _| libm::exp(x),
        Function::Exp2 => |x, _| libm::exp2(x),
        Function::Log => |x, _| libm::log(x),
        Function::Log2 => |x, _| libm::log2(x),
        Function::Sin => |x, _| libm::sin(x),
        Function::Cos => |x, _| libm::cos(x),
        Function::Tan => |x, _| libm::tan(x),
        Function::Asin => |x, _| libm::asin(x),
        Function::Acos => |x, _| libm::acos(x),
        Function::Atan => |x, _| libm::atan(x),
        Function::Sinh => |x, _| libm::sinh(x),
        Function::Cosh => |x, _| libm::cosh(x),
        Function::Tanh => |x, _| libm::tanh(x),
        Function::Erf => |x, _| libm::erf(x),
        Function::Erfc => |x, _| libm::erfc(x),
        Function::Pow => libm::pow,
        Function::Atan2 => libm::atan2,
        _ => return None,
    })
}
