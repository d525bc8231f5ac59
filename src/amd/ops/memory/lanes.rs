//! The `ds_` instructions that move values between lanes and touch no LDS.
//!
//! Each half of a wave64 is permuted on its own, and a lane that is switched off gives 0.

use super::{Unit, data, deliver, row};
use crate::amd::isa::{Class, Instruction, Operation, Precision, Traits, Type};
use crate::amd::lower::Wave;
use crate::ir::{Combine, Value};

pub fn rows() -> Vec<Operation> {
    let word = [Type::U32];
    let [exact, assumed] =
        [Precision::Exact, Precision::Assumed].map(|own| Unit::Lds.facts(Class::Shuffle, own));
    vec![
        row("ds_swizzle_b32", exact, (&word, &[]), |w, instruction, _| {
            let source = swizzled_lane(w, instruction.memory.offset as u32 & 0xffff);
            deliver(w, instruction, &[pull(w, address_register(w, instruction), source)])
        })
        .with(Traits::SWIZZLE),
        row("ds_permute_b32", assumed, (&word, &word), |w, instruction, _| {
            // Of several lanes that send to one, the highest wins.
            let target = in_own_half(w, addressed_lane(w, instruction));
            let senders = w.exchange(Combine::Or, target, w.shl(w.active(), w.lane()), w.lane());
            let value = pull(w, data(w, instruction)?[0], w.sub(31, w.clz(senders)));
            deliver(w, instruction, &[w.select(w.eq(senders, 0), 0, value)])
        }),
        row("ds_bpermute_b32", exact, (&word, &word), |w, instruction, _| {
            deliver(w, instruction, &[pull(w, data(w, instruction)?[0], addressed_lane(w, instruction))])
        }),
    ]
}

fn address_register(w: &Wave, instruction: &Instruction) -> Value {
    instruction.memory.address.map_or(Value::ZERO, |number| w.vgpr(number))
}

fn addressed_lane(w: &Wave, instruction: &Instruction) -> Value {
    w.shr(w.add(address_register(w, instruction), instruction.memory.offset as u32), 2)
}

fn in_own_half(w: &Wave, lane: Value) -> Value {
    w.blend(31, lane, w.lane())
}

fn pull(w: &Wave, value: Value, source: Value) -> Value {
    w.shuffle(w.select(w.active(), value, 0), in_own_half(w, source))
}

fn swizzled_lane(w: &Wave, pattern: u32) -> Value {
    let lane = w.and(w.lane(), 31);
    let [kept, middle, top] = [0, 5, 10].map(|offset| pattern >> offset & 31);
    match pattern {
        // The order of a fast Fourier transform.
        0xe000.. => w.or(w.shr(w.shr(w.reverse(lane), 27), kept.count_ones()), w.and(lane, kept)),
        // A rotation, left or right.
        0xc000.. => w.blend(kept, lane, if top & 1 == 0 { w.add(lane, middle) } else { w.sub(lane, middle) }),
        // Any order within each four lanes.
        0x8000.. => w.blend(3, w.shr(pattern, w.shl(w.and(lane, 3), 1)), lane),
        _ => w.xor(w.or(w.and(lane, kept), middle), top),
    }
}
