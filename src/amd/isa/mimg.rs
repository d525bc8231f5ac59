//! What an image instruction has beside its registers, and the order of the values in its address.

use super::{Class, Encoding, Instruction, Operand, Role};

bitflags::bitflags! {
    /// What an image operation takes. It is empty for any other operation.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct ImageTraits: u16 {
        const COORDINATES = 1;
        const SAMPLER = 1 << 1;
        /// Its data is converted by the format, so it takes `d16`.
        const CONVERTS = 1 << 2;
        /// `dmask` picks one component, and the result is that of four texels.
        const GATHER = 1 << 3;
        const OFFSETS = 1 << 4;
        const BIAS = 1 << 5;
        const COMPARE = 1 << 6;
        const GRADIENTS = 1 << 7;
        /// Each gradient is an f16.
        const HALF_GRADIENTS = 1 << 8;
        /// A mip level or a level of detail follows the coordinates.
        const LEVEL = 1 << 9;
        /// The least level of detail follows the coordinates.
        const CLAMP = 1 << 10;
    }
}

/// `dim`, which says how many coordinates the address has. What they mean is up to the descriptor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dimension {
    #[default]
    D1,
    D2,
    D3,
    Cube,
    D1Array,
    D2Array,
    Multisampled,
    MultisampledArray,
}

impl Dimension {
    /// Text may leave it out.
    pub const PREFIX: &str = "SQ_RSRC_IMG_";

    /// In the order of the variants and of their codes.
    #[rustfmt::skip]
    pub const NAMED: [(&str, Dimension); 8] = {
        use Dimension::*;
        [
            ("1D", D1), ("2D", D2), ("3D", D3), ("CUBE", Cube), ("1D_ARRAY", D1Array), ("2D_ARRAY", D2Array),
            ("2D_MSAA", Multisampled), ("2D_MSAA_ARRAY", MultisampledArray),
        ]
    };

    pub fn coordinates(self) -> usize {
        [1, 2, 3, 3, 2, 3, 3, 4][self as usize]
    }

    /// The coordinates that have gradients.
    pub fn axes(self) -> usize {
        [1, 2, 3, 2, 1, 2, 2, 2][self as usize]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ImageFields {
    pub dmask: u8,
    pub dimension: Dimension,
    /// The first of the sampler's four scalar registers.
    pub sampler: u8,
    /// The coordinates are in texels.
    pub unorm: bool,
    /// The descriptor has only four words.
    pub r128: bool,
    pub lwe: bool,
    pub a16: bool,
    pub d16: bool,
}

/// One value of an image address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressValue {
    Offsets,
    Bias,
    /// What the texels are compared with.
    Reference,
    /// Of an axis: across the screen (0) or down it (1).
    Gradient {
        direction: usize,
        axis: usize,
    },
    Coordinate(usize),
    /// Or the least level.
    Level,
}

/// Where a value is among the address registers.
#[derive(Clone, Copy, Debug)]
pub struct AddressSlot {
    pub value: AddressValue,
    /// An index into [`Instruction::address_registers`].
    pub register: usize,
    /// For a value of 16 bits: 0 for the low half, and 1 for the high.
    pub half: Option<u32>,
}

impl Instruction {
    /// Whether it is an image instruction that runs, and so has operands.
    pub fn is_image(&self) -> bool {
        self.op.encoding == Encoding::Mimg && !self.op.image.is_empty()
    }

    /// Halves are packed within a group of values, and each group starts a register.
    pub fn address_slots(&self) -> Vec<AddressSlot> {
        use {AddressValue::*, ImageTraits as Has};
        let (traits, ImageFields { dimension, a16, .. }) = (self.op.image, self.image);
        let count = |any: ImageTraits, count: usize| if traits.intersects(any) { count } else { 0 };
        let gradients = |direction| {
            let axes = 0..count(Has::GRADIENTS, dimension.axes());
            (axes.map(|axis| Gradient { direction, axis }).collect(), traits.contains(Has::HALF_GRADIENTS))
        };
        let coordinates = (0..count(Has::COORDINATES, dimension.coordinates())).map(Coordinate);
        let groups: [(Vec<AddressValue>, bool); 6] = [
            (vec![Offsets; count(Has::OFFSETS, 1)], false),
            (vec![Bias; count(Has::BIAS, 1)], a16),
            (vec![Reference; count(Has::COMPARE, 1)], false),
            gradients(0),
            gradients(1),
            (coordinates.chain(vec![Level; count(Has::LEVEL | Has::CLAMP, 1)]).collect(), a16),
        ];
        let mut slots: Vec<AddressSlot> = Vec::new();
        for (values, is_packed) in groups {
            let first = slots.last().map_or(0, |last| last.register + 1);
            slots.extend(values.into_iter().enumerate().map(|(index, value)| AddressSlot {
                value,
                register: first + (index >> u32::from(is_packed)),
                half: is_packed.then_some(index as u32 % 2),
            }));
        }
        slots
    }

    pub fn address_length(&self) -> usize {
        self.address_slots().last().map_or(0, |last| last.register + 1)
    }

    /// Of an image instruction: those of its list, or else those in a row from the first.
    pub fn address_registers(&self) -> Vec<u8> {
        let first = self.memory.address.unwrap_or(0);
        match self.more_addresses.as_slice() {
            [] => (first..=u8::MAX).take(self.address_length()).collect(),
            more => [first].iter().chain(more).copied().take(self.address_length()).collect(),
        }
    }

    /// The registers of an image instruction's list of addresses, after the first.
    pub fn listed_addresses(&self) -> impl Iterator<Item = Operand> + '_ {
        let count = if self.more_addresses.is_empty() { 0 } else { self.address_length().saturating_sub(1) };
        self.more_addresses.iter().take(count).copied().map(Operand::Vector)
    }

    /// How many values an image instruction loads or stores.
    pub fn components(&self) -> u8 {
        if self.op.image.contains(ImageTraits::GATHER) {
            4
        } else {
            self.image.dmask.count_ones().max(1) as u8
        }
    }

    pub(super) fn image_registers(&self, role: Role) -> u8 {
        let data = self.components().div_ceil(1 + u8::from(self.image.d16));
        match role {
            Role::Address if self.more_addresses.is_empty() => self.address_length() as u8,
            Role::Base => 8,
            Role::Sampler => 4,
            // A compare-and-swap has two operands, and returns one.
            Role::Result(_) if self.op.facts.class == Class::Atomic => {
                data.div_ceil(self.slot(Role::Source(0)).ty.registers(self.wave))
            }
            Role::Result(_) | Role::Source(_) => data + u8::from(self.memory.tfe),
            _ => 1,
        }
    }
}
