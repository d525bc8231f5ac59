//! Scalar loads.
//!
//! Lane `k` loads word `k`, whatever `exec` is, and hands it to the others. So all lanes get the same
//! value even while another wave writes there.

use super::buffer::Descriptor;
use super::pointer::{Location, Pointer};
use super::{Unit, deliver, registers, row};
use crate::amd::isa::{Class, Instruction, Operation, Precision, Traits};
use crate::amd::lower::Wave;
use crate::ir::{AccessKind, Bit, Value, Wide};

pub fn rows() -> Vec<Operation> {
    let mut rows = Vec::new();
    for (count, suffix) in [(1, ""), (2, "x2"), (4, "x4"), (8, "x8"), (16, "x16")] {
        rows.push(load(format!("s_load_dword{suffix}"), count));
        rows.push(load(format!("s_buffer_load_dword{suffix}"), count).with(Traits::DESCRIPTOR));
    }
    rows
}

fn load(name: String, count: u32) -> Operation {
    let facts = Unit::Scalar.facts(Class::Load, Precision::Exact);
    row(name, facts, (&[registers(4 * count)], &[]), move |w, instruction, pointer| {
        let own = pointer.only_if(w, w.ult(w.lane(), count)).load(w, AccessKind::Load, 4)[0];
        let words: Vec<Value> = (0..count).map(|lane| w.shuffle(own, lane.into())).collect();
        deliver(w, instruction, &words)
    })
}

/// The address of this lane's word. Each of its terms loses its low two bits.
pub fn pointer(w: &Wave, instruction: &Instruction, scalar_offset: Value) -> Pointer {
    let memory = &instruction.memory;
    let offset =
        w.add64(w.add64(w.and(scalar_offset, !3), i64::from(memory.offset & !3) as u64), w.shl(w.lane(), 2));
    let (base, enabled): (Wide, Bit) = if instruction.op.has(Traits::DESCRIPTOR) {
        let Descriptor { base, stride, records, .. } = Descriptor::of(w, instruction);
        (base, w.ult64(offset, w.umul_wide(w.umax(stride, 1), records)))
    } else {
        (memory.base.map_or(0.into(), |first| w.sgpr_pair(first)), Bit::TRUE)
    };
    Pointer { location: Location::Global(w.add64(w.and64(base, !3), offset)), enabled }
}
