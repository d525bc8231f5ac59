//! A register as a place: its formula decides its type, and whether it is taken by lane or by wave.

use super::place::{Place, Portion, WAVE_AXIS};
use super::shape;
use crate::base::diag::{Diagnostic, Span};
use crate::formula::compile::{Compiled, Compiler, RegisterRef, SizeSet, Value};
use crate::formula::{Axis, Memory, Op, Term, Ty, Type};
use crate::num::ScalarType;

impl Place<'_> {
    pub(super) fn register_parts(
        &self,
        compiler: &mut Compiler,
        register: &RegisterRef,
        selected: Term,
        mut value: Value,
        span: &Span,
    ) -> Compiled<Vec<Portion>> {
        let words = register.cells.len();
        let is_list = shape::is_list(compiler, &value, span)?;
        if register.is_vector() && words > 2 {
            return Err(self.span.error("a vector place is one register, a pair or a half"));
        }
        if is_list && (register.is_vector() || register.is_mask()) {
            let (lane, lanes) = (compiler.lane(span), compiler.lane_axis().extent);
            let ty = Type::array(Type::Scalar(register.unsigned(32)), lanes);
            value = shape::item(compiler, value, &ty, lane, span)?;
        } else if is_list || words > 2 {
            if !is_list && !matches!(value, Value::Any | Value::Poison) {
                return Err(
                    span.error(format!("a range of {words} registers takes a list of its {words} words"))
                );
            }
            let ty = Type::array(Type::Scalar(ScalarType::U32), words as u64);
            let word = |k: usize| {
                let value = shape::item(compiler, value.clone(), &ty, Term::int(k as u64), span)?;
                let part = self.register_part(compiler, &register.word(k), selected, value, span)?;
                Ok(Portion { label: format!("{}[{k}]", part.label), ..part })
            };
            return (0..words).map(word).collect();
        }
        Ok(vec![self.register_part(compiler, register, selected, value, span)?])
    }

    fn register_part(
        &self,
        compiler: &mut Compiler,
        register: &RegisterRef,
        selected: Term,
        value: Value,
        span: &Span,
    ) -> Compiled<Portion> {
        let mut value = compiler.read(value, span)?;
        let grid = compiler.read_sizes(SizeSet::WAVE | SizeSet::THREADS | SizeSet::GROUPS);
        let unsigned = register.unsigned(grid.wave);
        let mut ty = match compiler.type_of(&value, span)? {
            _ if register.cells == [Memory::Scc] => {
                value = as_flag(compiler, &value, span)?;
                Ty::Bool
            }
            Some(Ty::Bool) if register.is_mask() => Ty::Bool,
            None if register.is_mask() && compiler.graph.depends_on_lane(selected) => Ty::Bool,
            None | Some(Ty::Int) => Ty::Typed(unsigned),
            Some(own) if register.is_mask() && own.float().is_some() => {
                return Err(misfit(own, unsigned, self.span, span));
            }
            Some(Ty::Real) => Ty::Typed(match unsigned.bits() {
                16 => ScalarType::F16,
                32 => ScalarType::F32,
                _ => ScalarType::F64,
            }),
            Some(own) if own.bits() == u64::from(unsigned.bits()) => own,
            Some(own) => return Err(misfit(own, unsigned, self.span, span)),
        };
        if register.is_mask()
            && ty != Ty::Bool
            && compiler.is_setup()
            && compiler.graph.depends_on_lane(selected)
        {
            (value, ty) = (own_bit(compiler, &value, ty, span)?.into(), Ty::Bool);
        }
        let by_lane = register.is_vector() || register.is_mask() && ty == Ty::Bool;
        let axis = if by_lane {
            compiler.lane_axis()
        } else {
            Axis { id: WAVE_AXIS, name: "wave".into(), extent: grid.waves() as u64 }
        };
        let index = compiler.axis(&axis, span);
        let pieces = match by_lane {
            true => compiler.pieces_in_lane(register, ty, index, span)?,
            false => compiler.register_pieces(register, ty, index, span)?,
        };
        Ok(Portion {
            label: self.label(),
            axes: vec![axis],
            selected,
            ty,
            pieces,
            value,
            wave: (!by_lane).then_some(index),
        })
    }
}

/// Each lane's bit of a mask, so that a `where` leaves the other lanes' bits alone.
fn own_bit(compiler: &mut Compiler, mask: &Value, ty: Ty, span: &Span) -> Compiled<Term> {
    let (mask, lane) = (compiler.meet(mask, ty, false, span)?, compiler.lane(span));
    let (_, position) = compiler.wave_of(lane, span)?;
    let shifted = compiler.apply(Op::Shr, ty, &[mask, position], span)?;
    let bit = compiler.apply(Op::And, ty, &[shifted, Term::constant(ty, 1)], span)?;
    compiler.apply(Op::Ne, Ty::Bool, &[bit, Term::constant(ty, 0)], span)
}

/// `scc` takes 0 and 1 for `false` and `true`.
fn as_flag(compiler: &mut Compiler, value: &Value, span: &Span) -> Compiled<Value> {
    let mut all =
        |items: &[Value]| items.iter().map(|item| as_flag(compiler, item, span)).collect::<Compiled<_>>();
    match value {
        Value::Choice(index, items) => Ok(Value::Choice(*index, all(items)?)),
        Value::OneOf(items) => Ok(Value::OneOf(all(items)?)),
        Value::Term(term) if term.ty.is_integer() => {
            let number = compiler.as_int(*term, span)?;
            let bit = compiler.int(Op::And, number, 1, span)?;
            let valid = compiler.int(Op::Eq, number, bit, span)?;
            let bit = compiler.apply(
                Op::Require("`scc` takes a bool, 0 or 1, not {}"),
                Ty::Int,
                &[bit, valid, number],
                span,
            )?;
            compiler.int(Op::Eq, bit, 1, span).map(Value::from)
        }
        other => Ok(other.clone()),
    }
}

fn misfit(own: Ty, unsigned: ScalarType, place: &Span, span: &Span) -> Diagnostic {
    span.error(format!("`{}` takes {} bits, not a value of type {own}", place.text(), unsigned.bits()))
        .with_help(format!("`{unsigned}(x)` converts it; `v1.lo` is a half and `v[4:5]` a pair"))
}
