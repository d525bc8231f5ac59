//! The values of ids as scalars in rows, and the ways to compute new ones.

use std::rc::Rc;

use super::super::decoded::{Action, RowId, fixed};
use super::super::lanewise::{Compute, Spread, Word, ones};
use super::types::{DataType, U32, width};
use super::{Decoder, Decoding, IdValue};
use crate::spirv::Scalar;

/// One scalar of a value. Its second row is zero unless it has 64 bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Component {
    pub ty: Scalar,
    pub rows: [RowId; 2],
}

impl Component {
    pub fn word(row: RowId) -> Component {
        Component { ty: U32, rows: [row, fixed::ZERO] }
    }

    pub fn of_rows(ty: Scalar, mut next_row: impl FnMut() -> RowId) -> Component {
        Component { ty, rows: [next_row(), if width(ty) == 64 { next_row() } else { fixed::ZERO }] }
    }

    pub fn bits(self) -> u32 {
        width(self.ty)
    }

    pub fn is_wide(self) -> bool {
        self.bits() == 64
    }

    pub fn used_rows(&self) -> &[RowId] {
        &self.rows[..1 + usize::from(self.is_wide())]
    }

    /// The same bits as another type, which is no narrower.
    pub fn cast(self, ty: Scalar) -> Component {
        Component { ty, ..self }
    }
}

/// Computes with `$narrow` or `$wide` lanes, whichever the first operand needs.
macro_rules! by_width {
    ($decoder:expr, $ty:expr, $spread:expr, [$narrow:ty, $wide:ty], |$a:ident, $b:ident| $body:expr) => {
        match $a.is_wide() {
            true => $decoder.lanewise($ty, $spread, &[$a, $b], |$a: $wide, $b: $wide, ()| $body),
            false => $decoder.lanewise($ty, $spread, &[$a, $b], |$a: $narrow, $b: $narrow, ()| $body),
        }
    };
    ($decoder:expr, $ty:expr, $spread:expr, [$narrow:ty, $wide:ty], |$a:ident| $body:expr) => {
        match $a.is_wide() {
            true => $decoder.lanewise($ty, $spread, &[$a], |$a: $wide, (), ()| $body),
            false => $decoder.lanewise($ty, $spread, &[$a], |$a: $narrow, (), ()| $body),
        }
    };
}
pub(super) use by_width;

impl Decoder<'_> {
    pub fn value(&self, id: u32) -> Decoding<&IdValue> {
        self.values.get(&id).ok_or_else(|| self.refusal(id))
    }

    pub fn type_of(&self, id: u32) -> Decoding<Rc<DataType>> {
        match self.value(id)? {
            IdValue::Components(ty, _) => Ok(Rc::clone(ty)),
            IdValue::Pointer(pointer) => self.ty(pointer.ty),
        }
    }

    pub fn components(&mut self, id: u32) -> Decoding<Rc<[Component]>> {
        Ok(match self.value(id)?.clone() {
            IdValue::Components(_, components) => components,
            IdValue::Pointer(pointer) => Rc::new([self.address(&pointer)]),
        })
    }

    pub fn all_components(&mut self, ids: &[u32]) -> Decoding<Vec<Rc<[Component]>>> {
        ids.iter().map(|&id| self.components(id)).collect()
    }

    pub fn scalar(&mut self, id: u32) -> Decoding<Component> {
        self.components(id)?.first().copied().ok_or_else(|| self.refusal(id))
    }

    /// The value of an id that must be a constant.
    pub fn literal(&mut self, id: u32) -> Decoding<u64> {
        let scalar = self.scalar(id)?;
        self.known(scalar).ok_or_else(|| format!("a variable in place of the constant {}", self.name(id)))
    }

    pub fn known(&self, component: Component) -> Option<u64> {
        Some(u64::join(self.draft.known(component.rows[0])?, self.draft.known(component.rows[1])?))
    }

    pub fn constant(&mut self, ty: Scalar, value: u64) -> Component {
        let value = value & ones(width(ty));
        Component { ty, rows: [value as u32, (value >> 32) as u32].map(|word| self.draft.constant(word)) }
    }

    /// A value with this row for each of its words.
    pub fn filled(&mut self, ty: &DataType, row: RowId) -> Decoding<Vec<Component>> {
        let fill = |(_, scalar): (u64, Scalar)| {
            let whole = Component::of_rows(scalar, || row);
            self.truncated(whole)
        };
        Ok(ty.leaves()?.into_iter().map(fill).collect())
    }

    /// Applies `compute` to the first components of the operands, then the second, and so on. A scalar
    /// operand goes with each.
    pub fn each(
        &mut self,
        ids: &[u32],
        mut compute: impl FnMut(&mut Self, &[Component]) -> Component,
    ) -> Decoding<Vec<Component>> {
        self.each_dynamic(ids, &mut compute)
    }

    fn each_dynamic(
        &mut self,
        ids: &[u32],
        compute: &mut dyn FnMut(&mut Self, &[Component]) -> Component,
    ) -> Decoding<Vec<Component>> {
        let operands = self.all_components(ids)?;
        let count = operands.iter().map(|operand| operand.len()).max().unwrap_or(0);
        let nth = |at: usize| operands.iter().map(|operand| operand[at % operand.len()]).collect::<Vec<_>>();
        Ok((0..count).map(|at| compute(self, &nth(at))).collect())
    }

    /// An operation that the compiler vectorises. `lane` must not panic, since inactive lanes hold anything.
    pub fn lanewise<A: Word, B: Word, C: Word, R: Word>(
        &mut self,
        ty: Scalar,
        spread: Spread,
        operands: &[Component],
        lane: impl Fn(A, B, C) -> R + Send + Sync + 'static,
    ) -> Component {
        self.compute(ty, Compute::new(width(ty), spread, lane), R::WORDS, operands)
    }

    /// A rare operation on up to three operands of any width. All of these share one loop.
    pub fn rare(
        &mut self,
        ty: Scalar,
        spread: Spread,
        operands: &[Component],
        lane: impl Fn([u64; 3]) -> u64 + Send + Sync + 'static,
    ) -> Component {
        self.rare_boxed(ty, spread, operands, Box::new(lane))
    }

    fn rare_boxed(
        &mut self,
        ty: Scalar,
        spread: Spread,
        operands: &[Component],
        lane: Box<dyn Fn([u64; 3]) -> u64 + Send + Sync>,
    ) -> Component {
        let mask = ones(width(ty));
        self.lanewise(ty, spread, operands, move |a: u64, b: u64, c: u64| lane([a, b, c]) & mask)
    }

    fn compute(&mut self, ty: Scalar, compute: Compute, outputs: usize, operands: &[Component]) -> Component {
        let operands: [Component; 3] =
            std::array::from_fn(|at| operands.get(at).copied().unwrap_or(Component::word(fixed::ZERO)));
        if let [Some(a), Some(b), Some(c)] = operands.map(|operand| self.known(operand)) {
            return self.constant(ty, compute.of([a, b, c]));
        }
        let inputs = operands.iter().zip(compute.words).flat_map(|(operand, words)| &operand.rows[..words]);
        let inputs = inputs.copied().collect();
        let mut rows = self.draft.emit(Action::Compute(compute), inputs, outputs).into_iter();
        Component::of_rows(ty, || rows.next().unwrap_or(fixed::ZERO))
    }

    pub fn select(&mut self, condition: Component, yes: Component, no: Component) -> Component {
        if let Some(known) = self.known(condition) {
            return if known != 0 { yes } else { no };
        }
        let mut word = |at: usize| {
            let operands = [condition, Component::word(yes.rows[at]), Component::word(no.rows[at])];
            let pick = |condition: bool, yes: u32, no: u32| if condition { yes } else { no };
            match yes.rows[at] == no.rows[at] {
                true => yes.rows[at],
                false => self.lanewise(U32, Spread::Select, &operands, pick).rows[0],
            }
        };
        Component { ty: yes.ty, rows: [word(0), word(1)] }
    }
}
