//! The `ds_` instructions that move values between lanes and touch no LDS.
//!
//! Before RDNA4, each half of a wave64 is permuted on its own. A lane that is switched off gives 0.

use super::{Unit, data, deliver, row};
use crate::amd::isa::{Class, Instruction, Operation, Precision, Traits, Type};
use crate::amd::lower::Wave;
use crate::ir::{Combine, Value};

pub fn rows() -> Vec<Operation> {
    let word = [Type::U32];
    let [exact, assumed] =
        [Precision::Exact, Precision::Assumed].map(|own| Unit::Lds.facts(Class::Shuffle, own));
    let swizzle = row("ds_swizzle_b32", exact, (&word, &[]), |w, instruction, _| {
        let source = within(w, 32, swizzled_lane(w, instruction.memory.offset as u32 & 0xffff));
        deliver(w, instruction, &[pull(w, address_register(w, instruction), source)])
    });
    let from_any = row("ds_bpermute_fi_b32", exact, (&word, &word), |w, instruction, _| {
        deliver(w, instruction, &[w.shuffle(data(w, instruction)?[0], addressed_lane(w, 64, instruction))])
    });
    let mut rows = vec![swizzle.with(Traits::SWIZZLE), from_any];
    for (suffix, span) in [("", 32), ("/rdna4", 64)] {
        rows.push(row(
            format!("ds_permute_b32{suffix}"),
            assumed,
            (&word, &word),
            move |w, instruction, _| {
                // Of several lanes that send to one, the highest wins. Lanes count from 1 here, and 0 is none.
                let own = w.select(w.active(), w.add(w.lane(), 1), 0);
                let sender = w.exchange(Combine::Max, addressed_lane(w, span, instruction), own, w.lane());
                let value = w.shuffle(data(w, instruction)?[0], within(w, span, w.sub(sender, 1)));
                deliver(w, instruction, &[w.select(w.eq(sender, 0), 0, value)])
            },
        ));
        rows.push(row(
            format!("ds_bpermute_b32{suffix}"),
            exact,
            (&word, &word),
            move |w, instruction, _| {
                deliver(
                    w,
                    instruction,
                    &[pull(w, data(w, instruction)?[0], addressed_lane(w, span, instruction))],
                )
            },
        ));
    }
    rows
}

fn address_register(w: &Wave, instruction: &Instruction) -> Value {
    instruction.memory.address.map_or(Value::ZERO, |number| w.vgpr(number))
}

fn addressed_lane(w: &Wave, span: u32, instruction: &Instruction) -> Value {
    within(w, span, w.shr(w.add(address_register(w, instruction), instruction.memory.offset as u32), 2))
}

/// The lane of that number among the `span` lanes that this one is in.
fn within(w: &Wave, span: u32, lane: Value) -> Value {
    w.blend(span.min(w.size()) - 1, lane, w.lane())
}

fn pull(w: &Wave, value: Value, source: Value) -> Value {
    w.shuffle(w.select(w.active(), value, 0), source)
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
