//! Buffer loads and stores that convert: by the descriptor's format, or in a `tbuffer_` by their own.
//!
//! An element is in range as a whole or not at all. A format that does not exist has no bytes.

mod component;

pub use component::{INTEGER, Shape, UNORM};

use super::buffer::Descriptor;
use super::pointer::Pointer;
use super::{Unit, data, deliver, registers, row};
use crate::amd::isa::names::rdna2_format;
use crate::amd::isa::{Class, Encoding, Instruction, Operation, Precision, Traits, Type};
use crate::amd::lower::Wave;
use crate::ir::float::Format;
use crate::ir::{AccessKind, Bit, Value};

/// The selectors that give each register its own component.
const IN_ORDER: u32 = 0o7654;

/// How the registers hold the components.
#[derive(Clone, Copy, PartialEq)]
enum Packing {
    Words,
    /// Two to a register.
    Halves,
    /// The only one is in the high half.
    High,
}

pub fn rows() -> Vec<Operation> {
    let mut rows = vec![
        load("buffer_load_format_d16_hi_x".into(), 1, Packing::High),
        store("buffer_store_format_d16_hi_x".into(), 1, Packing::High),
    ];
    for prefix in ["buffer", "tbuffer"] {
        for (infix, packing) in [("", Packing::Words), ("d16_", Packing::Halves)] {
            for (count, axes) in (1..).zip(["x", "xy", "xyz", "xyzw"]) {
                let load = load(format!("{prefix}_load_format_{infix}{axes}"), count, packing);
                let is_one_word = (prefix, packing, count) == ("buffer", Packing::Words, 1);
                rows.push(if is_one_word { load.with(Traits::TO_LDS) } else { load });
                rows.push(store(format!("{prefix}_store_format_{infix}{axes}"), count, packing));
            }
        }
    }
    rows
}

impl Packing {
    fn format(self) -> Format {
        if self == Packing::Words { Format::F32 } else { Format::F16 }
    }

    fn registers(self, count: u32) -> Type {
        match self {
            Packing::Words => registers(4 * count),
            Packing::Halves if count == 1 => Type::Low,
            Packing::Halves => registers(4 * count.div_ceil(2)),
            Packing::High => Type::High,
        }
    }
}

fn load(name: String, count: u32, packing: Packing) -> Operation {
    row(
        name,
        Unit::Vector.facts(Class::Load, Precision::Assumed),
        (&[packing.registers(count)], &[]),
        move |w, instruction, pointer| {
            let element = Element::of(w, instruction, pointer);
            let mut words = [Value::ZERO; 4];
            for (pointer, word, bytes) in element.parts(w) {
                words[word] = w.or(words[word], pointer.load(w, AccessKind::Load, bytes)[0]);
            }
            let component =
                |register| element.shape.load(w, words, element.load_selector(w, register), packing.format());
            let mut values: Vec<Value> = (0..count).map(component).collect();
            if packing == Packing::Halves {
                if count == 3 {
                    values.push(w.shr(w.read_word(instruction.results[0], Type::U32, 1)?, 16));
                }
                values =
                    values.chunks(2).map(|pair| w.insert(pair[0], pair[pair.len() - 1], 16, 16)).collect();
            }
            deliver(w, instruction, &values)
        },
    )
}

/// Writes every component of the format: one that no register supplies as 0.
fn store(name: String, count: u32, packing: Packing) -> Operation {
    let facts = Unit::Vector.facts(Class::Store, Precision::Assumed);
    row(name, facts, (&[], &[packing.registers(count)]), move |w, instruction, pointer| {
        let (element, data) = (Element::of(w, instruction, pointer), data(w, instruction)?);
        let value = |register: u32| match packing {
            Packing::Words => data[register as usize],
            Packing::Halves => w.field(data[register as usize / 2], register % 2 * 16, 16),
            Packing::High => w.shr(data[0], 16),
        };
        let mut words = [Value::ZERO; 4];
        for component in 0..4 {
            let supplied = (0..count).rev().fold(Value::ZERO, |others, register| {
                w.select(w.eq(element.selector(w, register), 4 + component), value(register), others)
            });
            element.shape.store(w, &mut words, component, supplied, packing.format());
        }
        element.parts(w).for_each(|(pointer, word, bytes)| pointer.store(w, bytes, &words[word..]));
        Ok(())
    })
}

struct Element {
    shape: Shape,
    selectors: Value,
    is_typed: bool,
    pointer: Pointer,
}

impl Element {
    fn of(w: &Wave, instruction: &Instruction, pointer: Pointer) -> Element {
        let descriptor = Descriptor::of(w, instruction);
        let is_typed = instruction.op.encoding == Encoding::Mtbuf;
        let (format, selectors) = if is_typed {
            let format = rdna2_format(instruction.op.generation(), instruction.memory.format);
            (u32::from(format).into(), IN_ORDER.into())
        } else {
            (descriptor.format(w), descriptor.selectors(w))
        };
        let shape = Shape::of(w, format);
        let pointer = pointer.only_if(w, pointer.is_in_range(w, shape.bytes(w)));
        Element { shape, selectors, is_typed, pointer }
    }

    fn selector(&self, w: &Wave, register: u32) -> Value {
        w.field(self.selectors, 3 * register, 3)
    }

    /// For a component that the format lacks, `tbuffer_` loads 0 and `buffer_` another component.
    fn load_selector(&self, w: &Wave, register: u32) -> Value {
        let selector = self.selector(w, register);
        if self.is_typed { selector } else { self.shape.wrapped(w, selector) }
    }

    /// Each access that some format needs, enabled for those: with its word of the element, and size.
    fn parts(&self, w: &Wave) -> impl Iterator<Item = (Pointer, usize, u32)> {
        [(0, 1), (0, 2), (0, 4), (1, 4), (2, 4), (3, 4)].into_iter().map(move |(word, bytes): (u32, u32)| {
            let size = self.shape.bytes(w);
            let is_needed: Bit = if bytes < 4 { w.eq(size, bytes) } else { w.uge(size, 4 * word + 4) };
            (self.pointer.plus(w, 4 * word).only_if(w, is_needed), word as usize, bytes)
        })
    }
}
