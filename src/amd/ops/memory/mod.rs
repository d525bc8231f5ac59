//! Loads, stores and atomics.
//!
//! An encoding only says where the bytes are, as a `Pointer`. What is done with them is written once,
//! for all encodings. An instruction becomes accesses of at most 8 bytes, by rising address.

mod atomic;
mod buffer;
mod format;
mod image;
mod lanes;
mod lds;
mod pointer;
mod scalar;
mod tiles;
mod vector;

use pointer::Pointer;

use super::Meaning;
use crate::amd::isa::{
    Class, Counter, Facts, Flow, Instruction, OperandSlot, Operation, Precision, Signature, Type, op,
};
use crate::amd::lower::Wave;
use crate::ir::{AccessKind, Value};

pub fn rows() -> Vec<Operation> {
    [vector::rows(), format::rows(), image::rows(), lds::rows(), lanes::rows(), scalar::rows(), tiles::rows()]
        .into_iter()
        .flatten()
        .collect()
}

/// The part of the chip that an access goes through.
#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Scalar,
    Vector,
    /// The vector unit or LDS, as the address decides.
    Flat,
    Lds,
}

impl Unit {
    fn facts(self, class: Class, precision: Precision) -> Facts {
        use Counter::{Lds, Load, Scalar, Store};
        let counters: &[Counter] = match (self, class) {
            (Unit::Scalar, _) => &[Scalar],
            (Unit::Lds, _) => &[Lds],
            (Unit::Vector, Class::Load) => &[Load],
            (Unit::Vector, Class::Store) => &[Store],
            (Unit::Vector, _) => &[Load, Store],
            (Unit::Flat, Class::Load) => &[Load, Lds],
            (Unit::Flat, Class::Store) => &[Store, Lds],
            (Unit::Flat, _) => &[Load, Store, Lds],
        };
        Facts { class, flow: Flow::Next, counters, precision }
    }
}

/// A row whose meaning is given the instruction's address.
fn row(
    name: impl Into<String>,
    facts: Facts,
    (results, sources): (&[Type], &[Type]),
    lower: impl Fn(&Wave, &Instruction, Pointer) -> Result<(), String> + Send + Sync + 'static,
) -> Operation {
    let slots = |types: &[Type]| types.iter().copied().map(OperandSlot::new).collect();
    let meaning = Meaning::runs(move |w, instruction| {
        if instruction.memory.gds {
            return Err("`gds` does not run: the global data share is not modelled".into());
        }
        if instruction.memory.tfe {
            return Err("`tfe` does not run: partly resident memory is not modelled".into());
        }
        lower(w, instruction, Pointer::of(w, instruction)?)
    });
    op(name, facts, Signature { results: slots(results), sources: slots(sources) }, meaning)
}

/// The type of the registers that hold this many bytes.
fn registers(bytes: u32) -> Type {
    match bytes {
        8 => Type::U64,
        12 => Type::B96,
        16 => Type::B128,
        32 => Type::B256,
        64 => Type::B512,
        _ => Type::U32,
    }
}

/// The words of all sources, in order.
fn data(w: &Wave, instruction: &Instruction) -> Result<Vec<Value>, String> {
    let sources = instruction.sources.iter().zip(&instruction.op.signature.sources);
    let words = sources.map(|(source, slot)| w.read_words(source.operand, slot.ty));
    Ok(words.collect::<Result<Vec<_>, _>>()?.concat())
}

/// Writes the result, if there is one: to its registers or a half of one, or with `lds` to LDS.
fn deliver(w: &Wave, instruction: &Instruction, words: &[Value]) -> Result<(), String> {
    let (Some(&result), Some(slot)) = (instruction.results.first(), instruction.op.signature.results.first())
    else {
        return Ok(());
    };
    match slot.ty {
        _ if instruction.memory.lds => Pointer::by_lane_in_lds(w, instruction).store(w, 4, words),
        Type::Low | Type::High => {
            let old = w.read_word(result, Type::U32, 0)?;
            w.write_words(result, &[w.insert(old, words[0], if slot.ty == Type::High { 16 } else { 0 }, 16)]);
        }
        ty => w.write_words(result, &words[..usize::from(ty.registers(w.size()))]),
    }
    Ok(())
}

/// A plain load or store.
#[derive(Clone, Copy)]
enum Transfer {
    /// This many bytes, zero-extended.
    Load(u32),
    LoadSigned(u32),
    Store(u32),
}

/// The part of its register that a transfer of one or two bytes uses.
#[derive(Clone, Copy, PartialEq)]
enum Half {
    Whole,
    Low,
    High,
}

impl Transfer {
    fn row(self, name: impl Into<String>, unit: Unit, half: Half) -> Operation {
        let (Transfer::Load(bytes) | Transfer::LoadSigned(bytes) | Transfer::Store(bytes)) = self;
        if let Transfer::Store(_) = self {
            let facts = unit.facts(Class::Store, Precision::Exact);
            let source = match half {
                Half::High => Type::High,
                _ if bytes <= 2 => Type::Low,
                _ => registers(bytes),
            };
            return row(name, facts, (&[], &[source]), move |w, instruction, pointer| {
                let mut words = data(w, instruction)?;
                words[0] = w.shr(words[0], if half == Half::High { 16 } else { 0 });
                pointer.store(w, bytes, &words);
                Ok(())
            });
        }
        let result = match half {
            Half::Whole => registers(bytes),
            Half::Low => Type::Low,
            Half::High => Type::High,
        };
        row(
            name,
            unit.facts(Class::Load, Precision::Exact),
            (&[result], &[]),
            move |w, instruction, pointer| {
                let is_coherent = instruction.memory.is_coherent() && bytes >= 8;
                let mut words = pointer.load(
                    w,
                    if is_coherent { AccessKind::CoherentLoad } else { AccessKind::Load },
                    bytes,
                );
                if let Transfer::LoadSigned(_) = self {
                    words[0] = w.signed_field(words[0], 0, 8 * bytes);
                }
                deliver(w, instruction, &words)
            },
        )
    }
}
