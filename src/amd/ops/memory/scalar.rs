//! Scalar loads.
//!
//! Lane `k` loads word `k`, whatever `exec` is, and hands it to the others. So all lanes get the same
//! value even while another wave writes there.

use super::buffer::Descriptor;
use super::pointer::{Location, Pointer};
use super::{Unit, deliver, registers, row};
use crate::amd::isa::{Class, Instruction, Operand, Operation, Precision, Traits, Type};
use crate::amd::lower::Wave;
use crate::ir::{AccessKind, Bit, Value, Wide};

pub fn rows() -> Vec<Operation> {
    let mut rows = Vec::new();
    for (count, suffix) in [(1, ""), (2, "x2"), (3, "x3"), (4, "x4"), (8, "x8"), (16, "x16")] {
        rows.push(load(format!("s_load_dword{suffix}"), count));
        rows.push(load(format!("s_buffer_load_dword{suffix}"), count).with(Traits::DESCRIPTOR));
    }
    for (suffix, bytes, is_signed) in [("u8", 1, false), ("i8", 1, true), ("u16", 2, false), ("i16", 2, true)]
    {
        rows.push(load_narrow(format!("s_load_{suffix}"), bytes, is_signed));
        rows.push(load_narrow(format!("s_buffer_load_{suffix}"), bytes, is_signed).with(Traits::DESCRIPTOR));
    }
    rows
}

fn load_narrow(name: String, bytes: u32, is_signed: bool) -> Operation {
    let facts = Unit::Scalar.facts(Class::Load, Precision::Exact);
    row(name, facts, (&[Type::U32], &[]), move |w, instruction, _| {
        let scalar_offset =
            w.read_word(instruction.memory.scalar_offset.unwrap_or(Operand::NULL), Type::U32, 0)?;
        let pointer = pointer(w, instruction, scalar_offset, bytes).only_if(w, w.eq(w.lane(), 0));
        let value = w.shuffle(pointer.load(w, AccessKind::Load, bytes)[0], Value::ZERO);
        deliver(w, instruction, &[if is_signed { w.signed_field(value, 0, 8 * bytes) } else { value }])
    })
}

fn load(name: String, count: u32) -> Operation {
    let facts = Unit::Scalar.facts(Class::Load, Precision::Exact);
    row(name, facts, (&[registers(4 * count)], &[]), move |w, instruction, pointer| {
        let own = pointer.only_if(w, w.ult(w.lane(), count)).load(w, AccessKind::Load, 4)[0];
        let words: Vec<Value> = (0..count).map(|lane| w.shuffle(own, lane.into())).collect();
        deliver(w, instruction, &words)
    })
}

/// The address of this lane's word. Each of its terms is rounded down to a multiple of `bytes`.
pub fn pointer(w: &Wave, instruction: &Instruction, scalar_offset: Value, bytes: u32) -> Pointer {
    let aligned = !(bytes - 1);
    let memory = &instruction.memory;
    let offset = w.add64(
        w.add64(w.and(scalar_offset, aligned), i64::from(memory.offset & aligned as i32) as u64),
        w.shl(w.lane(), 2),
    );
    let (base, enabled): (Wide, Bit) = if instruction.op.has(Traits::DESCRIPTOR) {
        let Descriptor { base, stride, records, .. } = Descriptor::of(w, instruction);
        let last_byte = w.or64(offset, u64::from(bytes - 1));
        (base, w.ult64(last_byte, w.umul_wide(w.umax(stride, 1), records)))
    } else {
        (memory.base.map_or(0.into(), |first| w.sgpr_pair(first)), Bit::TRUE)
    };
    Pointer { location: Location::Global(w.add64(w.and64(base, !u64::from(bytes - 1)), offset)), enabled }
}
