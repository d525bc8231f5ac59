//! Scalar loads.
//!
//! Lane `k` loads word `k`, whatever `exec` is, and hands it to the others. So all lanes get the same
//! value even while another wave writes there.

use super::buffer::Descriptor;
use super::pointer::{Pointer, Target};
use super::{deliver, registers, row};
use crate::amd::isa::{Encoding, Instruction, Op, Traits};
use crate::amd::lower::Wave;
use crate::ir::{AccessKind, Bit, Value, Wide};

pub fn rows() -> Vec<Op> {
    let mut rows = Vec::new();
    for (number, suffix) in (0..).zip(["", "x2", "x4", "x8", "x16"]) {
        rows.push(load(format!("s_load_dword{suffix}"), number, 1 << number));
        rows.push(
            load(format!("s_buffer_load_dword{suffix}"), 8 + number, 1 << number).with(Traits::DESCRIPTOR),
        );
    }
    rows
}

fn load(mnemonic: String, number: u16, count: u32) -> Op {
    row(mnemonic, Encoding::Smem(number), (&[registers(4 * count)], &[]), move |w, instruction, pointer| {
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
    Pointer { target: Target::Global(w.add64(w.and64(base, !3), offset)), enabled }
}
