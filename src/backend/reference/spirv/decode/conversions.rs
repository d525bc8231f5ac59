//! Conversions and bit casts. A float that is out of an integer's range saturates, and a NaN gives 0.

use rspirv::spirv::{Decoration, FPRoundingMode, Op};

use super::super::floats::{rounded, value};
use super::super::lanewise::{Spread::All, signed};
use super::integers::limits;
use super::types::{integer, width};
use super::{Component, Decoder, Decoding, Statement};
use crate::spirv::Scalar;

impl Decoder<'_> {
    pub fn conversion(&mut self, statement: &Statement) -> Decoding<Option<Vec<Component>>> {
        use Op::*;
        let op = statement.op;
        if !(ConvertFToU as u32..=Bitcast as u32).contains(&(op as u32)) {
            return Ok(None);
        }
        let (ids, ty) = (&statement.operands[..1], self.ty(statement.ty)?.scalar());
        let decoration = |decoration| self.declarations.decoration(statement.id, decoration);
        let stated = decoration(Decoration::FPRoundingMode).and_then(FPRoundingMode::from_u32);
        let saturates = decoration(Decoration::SaturatedConversion).is_some();
        let mode = stated.unwrap_or(self.rounding(ty));
        Ok(Some(match op {
            UConvert | SConvert if saturates => {
                self.each(ids, |own, it| own.saturated(it[0], op == SConvert, ty, op == SConvert))?
            }
            SatConvertSToU | SatConvertUToS => self
                .each(ids, |own, it| own.saturated(it[0], op == SatConvertSToU, ty, op == SatConvertUToS))?,
            UConvert | SConvert | ConvertPtrToU | ConvertUToPtr | PtrCastToGeneric | GenericCastToPtr => {
                self.each(ids, |own, it| own.resized(it[0], ty, op == SConvert))?
            }
            FConvert => self.each(ids, |own, it| own.float_to_float(it[0], ty, mode))?,
            ConvertSToF | ConvertUToF => {
                self.each(ids, |own, it| own.integer_to_float(it[0], op == ConvertSToF, ty, mode))?
            }
            ConvertFToS | ConvertFToU => {
                let mode = stated.unwrap_or(FPRoundingMode::RTZ);
                self.each(ids, |own, it| own.float_to_integer(it[0], ty, op == ConvertFToS, mode))?
            }
            Bitcast => {
                let components = self.components(ids[0])?;
                self.reinterpret(&components, ty)
            }
            _ => return Ok(None),
        }))
    }

    fn saturated(&mut self, a: Component, from_signed: bool, ty: Scalar, to_signed: bool) -> Component {
        let (least, most) = limits(ty, to_signed);
        self.exact(ty, &[a], from_signed, move |[a, ..]| a.clamp(least, most))
    }

    pub fn float_to_float(&mut self, a: Component, ty: Scalar, mode: FPRoundingMode) -> Component {
        let is_rounded_once = (a.bits(), width(ty)) != (64, 16);
        if width(ty) < a.bits() && !(mode == FPRoundingMode::RTE && is_rounded_once) {
            return self.with_rest(ty, &[a], mode, |[a, ..]| (a, 0.0));
        }
        let a = self.on_host(a);
        let result = match (a.bits(), width(ty)) {
            (32, 64) => self.lanewise(ty, All, &[a], |a: f32, (), ()| f64::from(a)),
            (64, 32) => self.lanewise(ty, All, &[a], |a: f64, (), ()| a as f32),
            _ => a,
        };
        self.off_host(result, ty)
    }

    pub fn integer_to_float(
        &mut self,
        a: Component,
        is_signed: bool,
        ty: Scalar,
        mode: FPRoundingMode,
    ) -> Component {
        let bits = a.bits();
        if bits <= 32 && width(ty) >= 32 && mode == FPRoundingMode::RTE {
            let a = self.resized(a, integer(32), is_signed);
            return match (is_signed, width(ty)) {
                (true, 32) => self.lanewise(ty, All, &[a], |a: i32, (), ()| a as f32),
                (false, 32) => self.lanewise(ty, All, &[a], |a: u32, (), ()| a as f32),
                (true, _) => self.lanewise(ty, All, &[a], |a: i32, (), ()| f64::from(a)),
                (false, _) => self.lanewise(ty, All, &[a], |a: u32, (), ()| f64::from(a)),
            };
        }
        self.rare(ty, All, &[a], move |[a, ..]| {
            let exact: i128 = if is_signed { signed(a, bits).into() } else { a.into() };
            let close = exact as f64;
            rounded(close, (exact - close as i128) as f64, width(ty), mode)
        })
    }

    pub fn float_to_integer(
        &mut self,
        a: Component,
        ty: Scalar,
        is_signed: bool,
        mode: FPRoundingMode,
    ) -> Component {
        let bits = a.bits();
        if (bits, width(ty), mode) == (32, 32, FPRoundingMode::RTZ) {
            return match is_signed {
                true => self.lanewise(ty, All, &[a], |a: f32, (), ()| a as i32),
                false => self.lanewise(ty, All, &[a], |a: f32, (), ()| a as u32),
            };
        }
        let (least, most) = limits(ty, is_signed);
        let round = match mode {
            FPRoundingMode::RTE => f64::round_ties_even,
            FPRoundingMode::RTZ => f64::trunc,
            FPRoundingMode::RTP => f64::ceil,
            FPRoundingMode::RTN => f64::floor,
        };
        self.rare(ty, All, &[a], move |[a, ..]| (round(value(a, bits)) as i128).clamp(least, most) as u64)
    }

    /// The same bits as scalars of another type. The first scalar has the lowest.
    pub fn reinterpret(&mut self, components: &[Component], ty: Scalar) -> Vec<Component> {
        let (from, to) = (components.first().map_or(32, |first| first.bits()), width(ty));
        if from == to {
            return components.iter().map(|component| component.cast(ty)).collect();
        }
        if from == 64 {
            let words: Vec<Component> =
                components.iter().flat_map(|it| it.rows.map(Component::word)).collect();
            return self.reinterpret(&words, ty);
        }
        if to == 64 {
            let words = self.reinterpret(components, integer(32));
            return words
                .chunks_exact(2)
                .map(|pair| Component { ty, rows: [pair[0].rows[0], pair[1].rows[0]] })
                .collect();
        }
        let mut result = Vec::new();
        if from > to {
            for (&whole, shift) in
                components.iter().flat_map(|it| (0..from / to).map(move |at| (it, at * to)))
            {
                let shifted = self.with_constant(Op::ShiftRightLogical, whole, shift.into());
                result.push(self.truncated(shifted.cast(ty)));
            }
            return result;
        }
        for pieces in components.chunks((to / from) as usize) {
            let mut whole = pieces[0].cast(ty);
            for (piece, at) in pieces[1..].iter().zip(1..) {
                let shifted = self.with_constant(Op::ShiftLeftLogical, piece.cast(ty), (at * from).into());
                whole = self.integer(Op::BitwiseOr, whole, shifted);
            }
            result.push(whole);
        }
        result
    }
}
