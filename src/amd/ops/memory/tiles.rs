//! RDNA4's accesses of many registers: blocks that `m0` masks, and loads that transpose for WMMA.

use super::pointer::Pointer;
use super::{Unit, data, deliver, row};
use crate::amd::isa::{Class, Instruction, Operation, Precision, Type};
use crate::amd::lower::Wave;
use crate::amd::lower::variables::M0;
use crate::ir::{AccessKind, Bit, Value};

const BLOCK: Type = Type::Tile(&Type::U32, [32; 2]);

pub fn rows() -> Vec<Operation> {
    let [loads, stores] =
        [Class::Load, Class::Store].map(|class| Unit::Vector.facts(class, Precision::Exact));
    let mut rows = Vec::new();
    for space in ["global", "scratch"] {
        rows.push(row(format!("{space}_load_block"), loads, (&[BLOCK], &[]), load_block));
        rows.push(row(format!("{space}_store_block"), stores, (&[], &[BLOCK]), |w, instruction, pointer| {
            for ((_, pointer), word) in masked_words(w, pointer).zip(data(w, instruction)?) {
                pointer.store(w, 4, &[word]);
            }
            Ok(())
        }));
    }
    for (bits, result) in [(16, Type::Tile(&Type::U16, [4, 2])), (8, Type::Tile(&Type::Bytes, [2, 1]))] {
        rows.push(row(
            format!("global_load_tr_b{}", 8 * bits),
            loads,
            (&[result], &[]),
            move |w, instruction, pointer| deliver(w, instruction, &load_transposed(w, pointer, bits)),
        ));
    }
    rows
}

/// Whether `m0` has the bit of each word of a block, and where the word is.
fn masked_words(w: &Wave, pointer: Pointer) -> impl Iterator<Item = (Bit, Pointer)> {
    (0..32).map(move |index| {
        let is_wanted = w.bit(w.sgpr(M0), index);
        (is_wanted, pointer.plus(w, 4 * index).only_if(w, is_wanted))
    })
}

fn load_block(w: &Wave, instruction: &Instruction, pointer: Pointer) -> Result<(), String> {
    let old = w.read_words(instruction.results[0], BLOCK)?;
    let word = |((is_wanted, pointer), old): ((Bit, Pointer), Value)| {
        w.select(is_wanted, pointer.load(w, AccessKind::Load, 4)[0], old)
    };
    deliver(w, instruction, &masked_words(w, pointer).zip(old).map(word).collect::<Vec<_>>())
}

/// Each of the first 32 lanes loads 8 elements, and each 8 lanes transpose theirs. In wave64, a lane keeps the
/// first four of its results, and the lane 32 above gets the rest.
fn load_transposed(w: &Wave, pointer: Pointer, bits: u32) -> Vec<Value> {
    let loaded = pointer.only_if(w, w.ult(w.lane(), 32)).load(w, AccessKind::Load, bits);
    let first_holder = w.add(w.and(w.lane(), 24), w.shl(w.shr(w.lane(), 5), 2));
    let own_offset = w.mul(w.and(w.lane(), 7), bits);
    let element = |index: u32| {
        let words: Vec<Value> =
            loaded.iter().map(|&word| w.shuffle(word, w.add(first_holder, index))).collect();
        w.shr(w.lookup(&words, w.shr(own_offset, 5)), own_offset)
    };
    let word = |word: u32| {
        (0..32 / bits)
            .fold(Value::ZERO, |all, part| w.insert(all, element(word * 32 / bits + part), part * bits, bits))
    };
    (0..8 * bits / w.size()).map(word).collect()
}
