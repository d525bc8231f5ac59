//! The untyped `buffer_`, `flat_`, `global_` and `scratch_` instructions.

use super::atomic::Atomic;
use super::{Half, Transfer, Unit, data, deliver, registers, row};
use crate::amd::isa::{Operation, Traits};

/// A prefix of names, and the unit that its instructions use.
type Space = (&'static str, Unit);

const BUFFER: Space = ("buffer", Unit::Vector);
const FLAT: Space = ("flat", Unit::Flat);
const GLOBAL: Space = ("global", Unit::Vector);
const SCRATCH: Space = ("scratch", Unit::Vector);

const TRANSFERS: [(&str, Transfer, Half); 22] = {
    use {Half::*, Transfer::*};
    [
        ("load_ubyte", Load(1), Whole),
        ("load_sbyte", LoadSigned(1), Whole),
        ("load_ushort", Load(2), Whole),
        ("load_sshort", LoadSigned(2), Whole),
        ("load_dword", Load(4), Whole),
        ("load_dwordx2", Load(8), Whole),
        ("load_dwordx4", Load(16), Whole),
        ("load_dwordx3", Load(12), Whole),
        ("store_byte", Store(1), Whole),
        ("store_byte_d16_hi", Store(1), High),
        ("store_short", Store(2), Whole),
        ("store_short_d16_hi", Store(2), High),
        ("store_dword", Store(4), Whole),
        ("store_dwordx2", Store(8), Whole),
        ("store_dwordx4", Store(16), Whole),
        ("store_dwordx3", Store(12), Whole),
        ("load_ubyte_d16", Load(1), Low),
        ("load_ubyte_d16_hi", Load(1), High),
        ("load_sbyte_d16", LoadSigned(1), Low),
        ("load_sbyte_d16_hi", LoadSigned(1), High),
        ("load_short_d16", Load(2), Low),
        ("load_short_d16_hi", Load(2), High),
    ]
};

/// The 64-bit form of each ends in `_x2`.
pub const ATOMICS: [(&str, Atomic); 16] = [
    ("swap", Atomic::Swap),
    ("cmpswap", Atomic::CompareSwap),
    ("add", Atomic::Add),
    ("sub", Atomic::Subtract),
    ("smin", Atomic::MinSigned),
    ("umin", Atomic::MinUnsigned),
    ("smax", Atomic::MaxSigned),
    ("umax", Atomic::MaxUnsigned),
    ("and", Atomic::And),
    ("or", Atomic::Or),
    ("xor", Atomic::Xor),
    ("inc", Atomic::Increment),
    ("dec", Atomic::Decrement),
    ("fcmpswap", Atomic::FloatCompareSwap),
    ("fmin", Atomic::FloatMin),
    ("fmax", Atomic::FloatMax),
];

/// RDNA3 added the first, and RDNA4 the rest. They have no 64-bit form.
const LATER_ATOMICS: [(&str, Atomic); 6] = [
    ("add_f32", Atomic::FloatAdd),
    ("cond_sub_u32", Atomic::ConditionalSubtract),
    ("min_num_f32", Atomic::MinNumber),
    ("max_num_f32", Atomic::MaxNumber),
    ("pk_add_f16", Atomic::AddF16x2),
    ("pk_add_bf16", Atomic::AddBf16x2),
];

pub fn rows() -> Vec<Operation> {
    let mut rows = Vec::new();
    for (prefix, unit) in [BUFFER, FLAT, GLOBAL, SCRATCH] {
        rows.extend(TRANSFERS.map(|(name, transfer, half)| {
            let is_small_load = matches!(transfer, Transfer::Load(..=4) | Transfer::LoadSigned(_));
            let row = transfer.row(format!("{prefix}_{name}"), unit, half);
            if is_small_load && half == Half::Whole && unit != Unit::Flat {
                row.with(Traits::TO_LDS)
            } else {
                row
            }
        }));
    }
    for space in [BUFFER, FLAT, GLOBAL] {
        for (name, atomic) in ATOMICS {
            rows.push(atomic_row(space, name, atomic, 4));
            rows.push(atomic_row(space, &format!("{name}_x2"), atomic, 8));
        }
    }
    rows.extend([BUFFER, GLOBAL].map(|space| atomic_row(space, "csub", Atomic::ClampedSubtract, 4)));
    rows.push(atomic_row(FLAT, "sub_clamp_u32", Atomic::ClampedSubtract, 4));
    for (name, atomic) in LATER_ATOMICS {
        rows.extend([BUFFER, FLAT, GLOBAL].map(|space| atomic_row(space, name, atomic, 4)));
    }
    for (name, transfer) in [("load", Transfer::Load(4)), ("store", Transfer::Store(4))] {
        let row = transfer.row(format!("global_{name}_dword_addtid"), Unit::Vector, Half::Whole);
        rows.push(row.with(Traits::NO_ADDRESS));
    }
    rows
}

fn atomic_row((prefix, unit): Space, name: &str, atomic: Atomic, bytes: u32) -> Operation {
    let (result, source) = (registers(bytes), registers(bytes * atomic.operand_count() as u32));
    row(
        format!("{prefix}_atomic_{name}"),
        atomic.facts(unit),
        (&[result], &[source]),
        move |w, instruction, pointer| {
            deliver(w, instruction, &atomic.apply(w, pointer, bytes, &data(w, instruction)?))
        },
    )
}
