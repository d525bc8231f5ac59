//! The words of a T# and of an S#, and what follows from their fields.

use crate::amd::texture::fields::{self, BitField};
use crate::amd::texture::kind;
use crate::ir::{Bit, Builder, Value, Wide};

#[derive(Clone, Copy)]
pub struct DescriptorWords<'a, const N: usize> {
    pub b: &'a Builder,
    pub words: [Value; N],
}

/// The last two words of a T# are about compression.
pub type Texture<'a> = DescriptorWords<'a, 6>;
pub type Sampler<'a> = DescriptorWords<'a, 4>;

impl<'a, const N: usize> DescriptorWords<'a, N> {
    /// Of the first `N` values.
    pub fn new(b: &'a Builder, values: &[Value]) -> Self {
        DescriptorWords { b, words: std::array::from_fn(|index| values[index]) }
    }

    pub fn get(self, field: BitField) -> Value {
        self.b.field(self.words[field.word], field.shift, field.width)
    }

    pub fn has(self, field: BitField) -> Bit {
        self.b.ne(self.get(field), 0)
    }

    pub fn is(self, field: BitField, value: u32) -> Bit {
        self.b.eq(self.get(field), value)
    }

    /// Calls a shared routine of these words and some arguments.
    pub fn routine<const A: usize, const R: usize>(
        self,
        name: &'static str,
        arguments: [Value; A],
        body: impl FnOnce(DescriptorWords<N>, [Value; A]) -> [Value; R],
    ) -> [Value; R] {
        let results = self.b.call(name, &[], &[&self.words[..], &arguments].concat(), |b, _, inputs| {
            body(DescriptorWords::new(b, inputs), std::array::from_fn(|index| inputs[N + index])).to_vec()
        });
        std::array::from_fn(|index| results[index])
    }
}

impl Texture<'_> {
    pub fn is_bound(self) -> Bit {
        self.b.uge(self.get(fields::KIND), kind::D1)
    }

    pub fn is_any_of<const K: usize>(self, kinds: [u32; K]) -> Bit {
        self.b.any(kinds.map(|kind| self.is(fields::KIND, kind)))
    }

    pub fn is_line(self) -> Bit {
        self.is_any_of([kind::D1, kind::D1_ARRAY])
    }

    pub fn is_volume(self) -> Bit {
        self.is(fields::KIND, kind::D3)
    }

    /// Whether its depth is halved from level to level, and it has no first layer.
    pub fn is_whole_volume(self) -> Bit {
        self.b.both(self.is_volume(), self.b.negate(self.has(fields::IS_SLICED)))
    }

    pub fn address(self) -> Wide {
        self.b.shl64(Wide::new(self.words[0], self.get(fields::ADDRESS_HIGH)), 8)
    }

    pub fn selector(self, channel: impl Into<Value>) -> Value {
        self.b.field(self.b.shr(self.get(fields::SELECTORS), self.b.mul(channel, 3)), 0, 3)
    }

    /// The width and the height of level 0, each less one.
    pub fn last_texel(self) -> [Value; 2] {
        let b = self.b;
        let x = b.or(self.get(fields::WIDTH_LOW), b.shl(self.get(fields::WIDTH_HIGH), 2));
        [x, b.select(self.is_line(), 0, self.get(fields::HEIGHT))]
    }

    /// The width, the height, and the depth or the view's layers. The level is the image's, not the view's.
    pub fn sizes(self, level: Value) -> [Value; 3] {
        let (b, [x, y], depth) = (self.b, self.last_texel(), self.get(fields::DEPTH));
        let halved = |last: Value| b.umax(b.shr(b.add(last, 1), level), 1);
        let layers = b.smax(b.sub(b.add(depth, 1), self.get(fields::BASE_LAYER)), 0);
        let layers = b.select(self.is_any_of([kind::D1, kind::D2]), 1, layers);
        [halved(x), halved(y), b.select(self.is_whole_volume(), halved(depth), layers)]
    }

    /// How many the view has.
    pub fn levels(self) -> Value {
        let b = self.b;
        b.smax(b.sub(b.add(self.get(fields::LAST_LEVEL), 1), self.get(fields::BASE_LEVEL)), 0)
    }
}
