//! The registers of an image instruction, read and written.

use super::descriptors::{Sampler, Texture};
use crate::amd::isa::{AddressValue, Dimension, Instruction, Role};
use crate::amd::launch::Mode;
use crate::amd::lower::Wave;
use crate::ir::Value;
use crate::ir::float::{Float, Floats, Format};

pub struct Operands<'a, 'wave> {
    pub w: &'a Wave<'wave>,
    pub instruction: &'a Instruction,
}

impl<'a> Operands<'a, '_> {
    pub fn descriptor_word(&self, index: u8) -> Value {
        let first = self.instruction.memory.base.filter(|_| index < 4 || !self.instruction.image.r128);
        first.map_or(Value::ZERO, |first| self.w.sgpr(first + index))
    }

    pub fn texture(&self) -> Texture<'a> {
        Texture::new(self.w, &[0, 1, 2, 3, 4, 5].map(|index| self.descriptor_word(index)))
    }

    pub fn sampler(&self) -> Sampler<'a> {
        Sampler::new(self.w, &[0, 1, 2, 3].map(|index| self.w.sgpr(self.instruction.image.sampler + index)))
    }

    /// Its bits, zero-extended, and the format that they have as a float.
    fn address_value(&self, value: AddressValue) -> Option<Float> {
        let slot = self.instruction.address_slots().into_iter().find(|slot| slot.value == value)?;
        let word = self.w.vgpr(self.instruction.address_registers()[slot.register]);
        Some(match slot.half {
            Some(half) => Float::from_top(Format::F16, self.w.field(word, 16 * half, 16)),
            None => Float::from_top(Format::F32, word),
        })
    }

    /// 0 if the address has no such value.
    pub fn integer(&self, value: AddressValue) -> Value {
        self.address_value(value).map_or(Value::ZERO, |found| found.top)
    }

    /// The bits of an f32; 0 if the address has no such value.
    pub fn float(&self, value: AddressValue) -> Value {
        let f = Floats::new(self.w, Mode::default().bits());
        let widened = |x: Float| if x.format == Format::F16 { f.convert(Format::F32, x) } else { x };
        self.address_value(value).map_or(Value::ZERO, |found| widened(found).top)
    }

    /// x, y, and z or the layer, which is third for a 1D array too.
    pub fn coordinates(&self, read: fn(&Self, AddressValue) -> Value) -> [Value; 3] {
        let is_line_array = self.instruction.image.dimension == Dimension::D1Array;
        let order = if is_line_array { [0, 2, 1] } else { [0, 1, 2] };
        order.map(|index| read(self, AddressValue::Coordinate(index)))
    }

    /// The components that `dmask` names.
    pub fn masked(&self) -> impl Iterator<Item = usize> + use<> {
        let dmask = self.instruction.image.dmask;
        (0..4).filter(move |component| dmask >> component & 1 == 1)
    }

    /// The data of a store or an atomic, with 0 for the components that `dmask` leaves out.
    pub fn data(&self) -> [Value; 4] {
        let (w, first) = (self.w, self.instruction.sources[0].operand.code() as u8);
        let mut components = [Value::ZERO; 4];
        for (index, component) in (0..).zip(self.masked()) {
            components[component] = match self.instruction.image.d16 {
                true => w.field(w.vgpr(first + index / 2), u32::from(index % 2 * 16), 16),
                false => w.vgpr(first + index),
            };
        }
        components
    }

    /// With `d16` the values are halves, and an odd one out leaves the high half of its register as it was.
    pub fn write(&self, values: &[Value]) {
        let (w, result) = (self.w, self.instruction.results[0]);
        if !self.instruction.image.d16 {
            return w.write_words(result, values);
        }
        let last = result.code() as u8 + (self.instruction.registers(Role::Result(0)) - 1);
        let packed = values.chunks(2).map(|pair| match *pair {
            [low, high] => w.insert(low, high, 16, 16),
            _ => w.insert(w.vgpr(last), pair[0], 0, 16),
        });
        w.write_words(result, &packed.collect::<Vec<_>>());
    }
}
