//! The `ds_` instructions that read and write LDS.

use super::atomic::Atomic;
use super::pointer::Pointer;
use super::{Half, Transfer, Unit, data, deliver, registers, row};
use crate::amd::isa::{Class, Generation, Operation, Precision, Traits, Type};
use crate::amd::lower::variables::EXEC;
use crate::ir::AccessKind;

const TRANSFERS: [(&str, Transfer, Half); 22] = {
    use {Half::*, Transfer::*};
    [
        ("ds_write_b8", Store(1), Whole),
        ("ds_write_b16", Store(2), Whole),
        ("ds_write_b32", Store(4), Whole),
        ("ds_write_b64", Store(8), Whole),
        ("ds_write_b96", Store(12), Whole),
        ("ds_write_b128", Store(16), Whole),
        ("ds_write_b8_d16_hi", Store(1), High),
        ("ds_write_b16_d16_hi", Store(2), High),
        ("ds_read_i8", LoadSigned(1), Whole),
        ("ds_read_u8", Load(1), Whole),
        ("ds_read_i16", LoadSigned(2), Whole),
        ("ds_read_u16", Load(2), Whole),
        ("ds_read_b32", Load(4), Whole),
        ("ds_read_b64", Load(8), Whole),
        ("ds_read_b96", Load(12), Whole),
        ("ds_read_b128", Load(16), Whole),
        ("ds_read_u8_d16", Load(1), Low),
        ("ds_read_u8_d16_hi", Load(1), High),
        ("ds_read_i8_d16", LoadSigned(1), Low),
        ("ds_read_i8_d16_hi", LoadSigned(1), High),
        ("ds_read_u16_d16", Load(2), Low),
        ("ds_read_u16_d16_hi", Load(2), High),
    ]
};

/// Each has a form that returns the old value, and both come in 32 and 64 bits.
const ATOMICS: [(&str, char, Atomic); 19] = [
    ("add", 'u', Atomic::Add),
    ("sub", 'u', Atomic::Subtract),
    ("rsub", 'u', Atomic::ReverseSubtract),
    ("inc", 'u', Atomic::Increment),
    ("dec", 'u', Atomic::Decrement),
    ("min", 'i', Atomic::MinSigned),
    ("max", 'i', Atomic::MaxSigned),
    ("min", 'u', Atomic::MinUnsigned),
    ("max", 'u', Atomic::MaxUnsigned),
    ("and", 'b', Atomic::And),
    ("or", 'b', Atomic::Or),
    ("xor", 'b', Atomic::Xor),
    ("mskor", 'b', Atomic::MaskOr),
    ("cmpst", 'b', Atomic::CompareSwap),
    ("cmpst", 'f', Atomic::FloatCompareSwap),
    ("cmpstore", 'b', Atomic::CompareSwap),
    ("cmpstore", 'f', Atomic::FloatCompareSwap),
    ("min", 'f', Atomic::FloatMin),
    ("max", 'f', Atomic::FloatMax),
];

const RDNA4_ATOMICS: [(&str, &str, Atomic, u32); 8] = [
    ("cond_sub", "u32", Atomic::ConditionalSubtract, 4),
    ("sub_clamp", "u32", Atomic::ClampedSubtract, 4),
    ("pk_add", "f16", Atomic::AddF16x2, 4),
    ("pk_add", "bf16", Atomic::AddBf16x2, 4),
    ("min_num", "f32", Atomic::MinNumber, 4),
    ("max_num", "f32", Atomic::MaxNumber, 4),
    ("min_num", "f64", Atomic::MinNumber, 8),
    ("max_num", "f64", Atomic::MaxNumber, 8),
];

#[derive(Clone, Copy, PartialEq)]
enum Pair {
    Read,
    Write,
    Exchange,
}

pub fn rows() -> Vec<Operation> {
    let mut rows = vec![
        atomic_row("ds_add_f32", Atomic::FloatAdd, 4, false),
        atomic_row("ds_add_rtn_f32", Atomic::FloatAdd, 4, true),
        atomic_row("ds_wrap_rtn_b32", Atomic::Wrap, 4, true),
        atomic_row("ds_condxchg32_rtn_b64", Atomic::ConditionalSwap, 8, true),
        Transfer::Store(4).row("ds_write_addtid_b32", Unit::Lds, Half::Whole).with(Traits::NO_ADDRESS),
        Transfer::Load(4).row("ds_read_addtid_b32", Unit::Lds, Half::Whole).with(Traits::NO_ADDRESS),
        counter_row("ds_consume", Atomic::Subtract),
        counter_row("ds_append", Atomic::Add),
    ];
    for (stem, suffix, atomic, bytes) in RDNA4_ATOMICS {
        rows.push(atomic_row(&format!("ds_{stem}_{suffix}"), atomic, bytes, false));
        rows.push(atomic_row(&format!("ds_{stem}_rtn_{suffix}"), atomic, bytes, true));
    }
    rows.extend(TRANSFERS.map(|(name, transfer, half)| transfer.row(name, Unit::Lds, half)));
    for (bytes, bits) in [(4, 32), (8, 64)] {
        for (name, kind, atomic) in ATOMICS {
            rows.push(atomic_row(&format!("ds_{name}_{kind}{bits}"), atomic, bytes, false));
            rows.push(atomic_row(&format!("ds_{name}_rtn_{kind}{bits}"), atomic, bytes, true));
        }
        rows.push(atomic_row(&format!("ds_wrxchg_rtn_b{bits}"), Atomic::Swap, bytes, true));
        for (name, traits) in [("2", Traits::empty()), ("2st64", Traits::STRIDE_64)] {
            rows.push(pair_row(format!("ds_write{name}_b{bits}"), Pair::Write, bytes).with(traits));
            rows.push(pair_row(format!("ds_wrxchg{name}_rtn_b{bits}"), Pair::Exchange, bytes).with(traits));
            rows.push(pair_row(format!("ds_read{name}_b{bits}"), Pair::Read, bytes).with(traits));
        }
    }
    rows
}

fn atomic_row(name: &str, atomic: Atomic, bytes: u32, returns: bool) -> Operation {
    let types = [registers(bytes); 2];
    let signature = (&types[..usize::from(returns)], &types[..atomic.operand_count()]);
    row(name, atomic.facts(Unit::Lds), signature, move |w, instruction, pointer| {
        let mut operands = data(w, instruction)?;
        // Unlike all others, RDNA2's DS has the value to compare with first.
        if atomic.compares() && instruction.op.generation() == Generation::Rdna2 {
            operands.rotate_left(bytes as usize / 4);
        }
        deliver(w, instruction, &atomic.apply(w, pointer, bytes, &operands))
    })
}

/// Two elements, each at its own offset, which counts in elements or in 64s of them.
fn pair_row(name: String, pair: Pair, bytes: u32) -> Operation {
    let class = match pair {
        Pair::Read => Class::Load,
        Pair::Write => Class::Store,
        Pair::Exchange => Class::Atomic,
    };
    let facts = Unit::Lds.facts(class, Precision::Exact);
    let results: &[Type] = if pair == Pair::Write { &[] } else { &[registers(2 * bytes)] };
    let sources: &[Type] = if pair == Pair::Read { &[] } else { &[registers(bytes); 2] };
    let row = row(name, facts, (results, sources), move |w, instruction, pointer| {
        let (data, words) = (data(w, instruction)?, bytes as usize / 4);
        let scale = if instruction.op.has(Traits::STRIDE_64) { 64 * bytes } else { bytes };
        let mut found = Vec::new();
        for (index, offset) in
            [instruction.memory.offset as u32, instruction.memory.offset1.into()].into_iter().enumerate()
        {
            let pointer = pointer.plus(w, offset * scale);
            match pair {
                Pair::Read => found.extend(pointer.load(w, AccessKind::Load, bytes)),
                // Equal offsets name one address, which gets the first element.
                Pair::Write if index == 1 && offset == instruction.memory.offset as u32 => {}
                Pair::Write => pointer.store(w, bytes, &data[index * words..]),
                Pair::Exchange => {
                    found.extend(Atomic::Swap.apply(w, pointer, bytes, &data[index * words..][..words]))
                }
            }
        }
        deliver(w, instruction, &found)
    });
    row.with(Traits::TWO_OFFSETS)
}

/// Changes one word by the number of active lanes, and gives them all its old value.
fn counter_row(name: &str, atomic: Atomic) -> Operation {
    let row = row(name, atomic.facts(Unit::Lds), (&[Type::U32], &[]), move |w, instruction, pointer| {
        let of_lane_zero = Pointer { enabled: w.eq(w.lane(), 0), ..pointer };
        let old = atomic.apply(w, of_lane_zero, 4, &[w.popcount64(w.mask(EXEC))]);
        deliver(w, instruction, &[w.or_of_lanes(old[0])])
    });
    row.with(Traits::NO_ADDRESS)
}
