//! The untyped `buffer_`, `flat_`, `global_` and `scratch_` instructions. They share their numbers.

use super::atomic::Atomic;
use super::{Part, Transfer, data, deliver, registers, row};
use crate::amd::isa::{Encoding, Op, Target, Traits};

type Family = (&'static str, fn(u16) -> Encoding);

const BUFFER: Family = ("buffer", Encoding::Mubuf);
const FLAT: Family = ("flat", Encoding::Flat);
const GLOBAL: Family = ("global", Encoding::Global);
const SCRATCH: Family = ("scratch", Encoding::Scratch);

const TRANSFERS: [(&str, u16, Transfer, Part); 22] = {
    use {Part::*, Transfer::*};
    [
        ("load_ubyte", 8, Load(1), Whole),
        ("load_sbyte", 9, LoadSigned(1), Whole),
        ("load_ushort", 10, Load(2), Whole),
        ("load_sshort", 11, LoadSigned(2), Whole),
        ("load_dword", 12, Load(4), Whole),
        ("load_dwordx2", 13, Load(8), Whole),
        ("load_dwordx4", 14, Load(16), Whole),
        ("load_dwordx3", 15, Load(12), Whole),
        ("store_byte", 24, Store(1), Whole),
        ("store_byte_d16_hi", 25, Store(1), High),
        ("store_short", 26, Store(2), Whole),
        ("store_short_d16_hi", 27, Store(2), High),
        ("store_dword", 28, Store(4), Whole),
        ("store_dwordx2", 29, Store(8), Whole),
        ("store_dwordx4", 30, Store(16), Whole),
        ("store_dwordx3", 31, Store(12), Whole),
        ("load_ubyte_d16", 32, Load(1), Low),
        ("load_ubyte_d16_hi", 33, Load(1), High),
        ("load_sbyte_d16", 34, LoadSigned(1), Low),
        ("load_sbyte_d16_hi", 35, LoadSigned(1), High),
        ("load_short_d16", 36, Load(2), Low),
        ("load_short_d16_hi", 37, Load(2), High),
    ]
};

/// The 64-bit form of each ends in `_x2`, and its number is 32 higher.
const ATOMICS: [(&str, u16, Atomic); 16] = [
    ("swap", 48, Atomic::Swap),
    ("cmpswap", 49, Atomic::CompareSwap),
    ("add", 50, Atomic::Add),
    ("sub", 51, Atomic::Subtract),
    ("smin", 53, Atomic::MinSigned),
    ("umin", 54, Atomic::MinUnsigned),
    ("smax", 55, Atomic::MaxSigned),
    ("umax", 56, Atomic::MaxUnsigned),
    ("and", 57, Atomic::And),
    ("or", 58, Atomic::Or),
    ("xor", 59, Atomic::Xor),
    ("inc", 60, Atomic::Increment),
    ("dec", 61, Atomic::Decrement),
    ("fcmpswap", 62, Atomic::FloatCompareSwap),
    ("fmin", 63, Atomic::FloatMin),
    ("fmax", 64, Atomic::FloatMax),
];

pub fn rows() -> Vec<Op> {
    let mut rows = Vec::new();
    for (prefix, encoding) in [BUFFER, FLAT, GLOBAL, SCRATCH] {
        rows.extend(TRANSFERS.map(|(name, number, transfer, part)| {
            transfer.row(format!("{prefix}_{name}"), encoding(number), part)
        }));
    }
    for family in [BUFFER, FLAT, GLOBAL] {
        for (name, number, atomic) in ATOMICS {
            rows.push(atomic_row(family, name, number, atomic, 4));
            rows.push(atomic_row(family, &format!("{name}_x2"), number + 32, atomic, 8));
        }
    }
    let newer = [
        atomic_row(BUFFER, "csub", 52, Atomic::ClampedSubtract, 4),
        atomic_row(GLOBAL, "csub", 52, Atomic::ClampedSubtract, 4),
        Transfer::Load(4)
            .row("global_load_dword_addtid", Encoding::Global(22), Part::Whole)
            .with(Traits::NO_ADDRESS),
        Transfer::Store(4)
            .row("global_store_dword_addtid", Encoding::Global(23), Part::Whole)
            .with(Traits::NO_ADDRESS),
    ];
    rows.extend(newer.map(|row| row.only(Target::GFX1030)));
    rows
}

fn atomic_row((prefix, encoding): Family, name: &str, number: u16, atomic: Atomic, bytes: u32) -> Op {
    let (result, source) = (registers(bytes), registers(bytes * atomic.operand_count() as u32));
    row(
        format!("{prefix}_atomic_{name}"),
        encoding(number),
        (&[result], &[source]),
        move |w, instruction, pointer| {
            deliver(w, instruction, &atomic.apply(w, pointer, bytes, &data(w, instruction)?))
        },
    )
}
