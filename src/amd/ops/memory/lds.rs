//! The `ds_` instructions that read and write LDS.

use super::atomic::Atomic;
use super::pointer::Pointer;
use super::{Part, Transfer, data, deliver, registers, row};
use crate::amd::isa::Encoding::Ds;
use crate::amd::isa::{Op, Traits, Type};
use crate::amd::lower::variables::EXEC;
use crate::ir::AccessKind;

const TRANSFERS: [(&str, u16, Transfer, Part); 22] = {
    use {Part::*, Transfer::*};
    [
        ("ds_write_b8", 30, Store(1), Whole),
        ("ds_write_b16", 31, Store(2), Whole),
        ("ds_write_b32", 13, Store(4), Whole),
        ("ds_write_b64", 77, Store(8), Whole),
        ("ds_write_b96", 222, Store(12), Whole),
        ("ds_write_b128", 223, Store(16), Whole),
        ("ds_write_b8_d16_hi", 160, Store(1), High),
        ("ds_write_b16_d16_hi", 161, Store(2), High),
        ("ds_read_i8", 57, LoadSigned(1), Whole),
        ("ds_read_u8", 58, Load(1), Whole),
        ("ds_read_i16", 59, LoadSigned(2), Whole),
        ("ds_read_u16", 60, Load(2), Whole),
        ("ds_read_b32", 54, Load(4), Whole),
        ("ds_read_b64", 118, Load(8), Whole),
        ("ds_read_b96", 254, Load(12), Whole),
        ("ds_read_b128", 255, Load(16), Whole),
        ("ds_read_u8_d16", 162, Load(1), Low),
        ("ds_read_u8_d16_hi", 163, Load(1), High),
        ("ds_read_i8_d16", 164, LoadSigned(1), Low),
        ("ds_read_i8_d16_hi", 165, LoadSigned(1), High),
        ("ds_read_u16_d16", 166, Load(2), Low),
        ("ds_read_u16_d16_hi", 167, Load(2), High),
    ]
};

/// Each has a form that returns the old value, 32 numbers higher, and both in 64 bits, 64 higher.
const ATOMICS: [(&str, char, u16, Atomic); 17] = [
    ("add", 'u', 0, Atomic::Add),
    ("sub", 'u', 1, Atomic::Subtract),
    ("rsub", 'u', 2, Atomic::ReverseSubtract),
    ("inc", 'u', 3, Atomic::Increment),
    ("dec", 'u', 4, Atomic::Decrement),
    ("min", 'i', 5, Atomic::MinSigned),
    ("max", 'i', 6, Atomic::MaxSigned),
    ("min", 'u', 7, Atomic::MinUnsigned),
    ("max", 'u', 8, Atomic::MaxUnsigned),
    ("and", 'b', 9, Atomic::And),
    ("or", 'b', 10, Atomic::Or),
    ("xor", 'b', 11, Atomic::Xor),
    ("mskor", 'b', 12, Atomic::MaskOr),
    ("cmpst", 'b', 16, Atomic::CompareSwap),
    ("cmpst", 'f', 17, Atomic::FloatCompareSwap),
    ("min", 'f', 18, Atomic::FloatMin),
    ("max", 'f', 19, Atomic::FloatMax),
];

#[derive(Clone, Copy, PartialEq)]
enum Pair {
    Read,
    Write,
    Exchange,
}

pub fn rows() -> Vec<Op> {
    let mut rows = vec![
        atomic_row("ds_add_f32", 21, Atomic::FloatAdd, 4, false),
        atomic_row("ds_add_rtn_f32", 85, Atomic::FloatAdd, 4, true),
        atomic_row("ds_wrap_rtn_b32", 52, Atomic::Wrap, 4, true),
        atomic_row("ds_condxchg32_rtn_b64", 126, Atomic::ConditionalSwap, 8, true),
        Transfer::Store(4).row("ds_write_addtid_b32", Ds(176), Part::Whole).with(Traits::NO_ADDRESS),
        Transfer::Load(4).row("ds_read_addtid_b32", Ds(177), Part::Whole).with(Traits::NO_ADDRESS),
        counter_row("ds_consume", 61, Atomic::Subtract),
        counter_row("ds_append", 62, Atomic::Add),
    ];
    rows.extend(TRANSFERS.map(|(mnemonic, number, transfer, part)| transfer.row(mnemonic, Ds(number), part)));
    for (bytes, bits, first) in [(4, 32, 0), (8, 64, 64)] {
        for (name, kind, number, atomic) in ATOMICS {
            rows.push(atomic_row(&format!("ds_{name}_{kind}{bits}"), first + number, atomic, bytes, false));
            rows.push(atomic_row(
                &format!("ds_{name}_rtn_{kind}{bits}"),
                first + number + 32,
                atomic,
                bytes,
                true,
            ));
        }
        rows.push(atomic_row(&format!("ds_wrxchg_rtn_b{bits}"), first + 45, Atomic::Swap, bytes, true));
        for (name, scale, first) in [("2", bytes, first), ("2st64", 64 * bytes, first + 1)] {
            rows.push(pair_row(format!("ds_write{name}_b{bits}"), first + 14, Pair::Write, bytes, scale));
            rows.push(pair_row(
                format!("ds_wrxchg{name}_rtn_b{bits}"),
                first + 46,
                Pair::Exchange,
                bytes,
                scale,
            ));
            rows.push(pair_row(format!("ds_read{name}_b{bits}"), first + 55, Pair::Read, bytes, scale));
        }
    }
    rows
}

fn atomic_row(mnemonic: &str, number: u16, atomic: Atomic, bytes: u32, returns: bool) -> Op {
    let types = [registers(bytes); 2];
    let signature = (&types[..usize::from(returns)], &types[..atomic.operand_count()]);
    row(mnemonic, Ds(number), signature, move |w, instruction, pointer| {
        let mut operands = data(w, instruction)?;
        // Unlike the other encodings, DS has the value to compare with first.
        if atomic.compares() {
            operands.rotate_left(bytes as usize / 4);
        }
        deliver(w, instruction, &atomic.apply(w, pointer, bytes, &operands))
    })
}

/// Two elements, each at its own offset, which counts in units of `scale` bytes.
fn pair_row(mnemonic: String, number: u16, pair: Pair, bytes: u32, scale: u32) -> Op {
    let results: &[Type] = if pair == Pair::Write { &[] } else { &[registers(2 * bytes)] };
    let sources: &[Type] = if pair == Pair::Read { &[] } else { &[registers(bytes); 2] };
    let row = row(mnemonic, Ds(number), (results, sources), move |w, instruction, pointer| {
        let (data, words) = (data(w, instruction)?, bytes as usize / 4);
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
fn counter_row(mnemonic: &str, number: u16, atomic: Atomic) -> Op {
    let row = row(mnemonic, Ds(number), (&[Type::U32], &[]), move |w, instruction, pointer| {
        let of_lane_zero = Pointer { enabled: w.eq(w.lane(), 0), ..pointer };
        let old = atomic.apply(w, of_lane_zero, 4, &[w.popcount64(w.mask(EXEC))]);
        deliver(w, instruction, &[w.or_of_lanes(old[0])])
    });
    row.with(Traits::NO_ADDRESS)
}
