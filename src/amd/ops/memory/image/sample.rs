//! The image instructions that have a sampler: every `image_sample` and `image_gather4`, and `image_get_lod`.
//!
//! They differ only in how they fill in a [`SampleRequest`]. One loop over the taps then serves them all.

use super::descriptors::{Sampler, Texture};
use super::detail::{self, Detail};
use super::filter::{self, Blend};
use super::footprint::{Footprint, HALF_BORDER, SMALLER_LEVEL};
use super::texel::{TexelFormat, decode};
use super::{Operands, layout, row};
use crate::amd::isa::{AddressValue, Class, ImageTraits, Operation, Precision, sig};
use crate::amd::launch::Mode;
use crate::amd::texture::{Unmodelled, fields, kind};
use crate::ir::float::{Float, Floats, Format};
use crate::ir::{Bit, Builder, Repeat, Value};

/// What the level of detail starts from.
#[derive(Clone, Copy, PartialEq)]
enum Gradients {
    /// Zero, to which an explicit level is added.
    None,
    /// The differences between the coordinates in a quad of lanes.
    OfQuad,
    Given,
    /// Those that the quad's first lane gives.
    GivenForQuad,
}

pub fn rows() -> Vec<Operation> {
    use ImageTraits as Has;
    let (none, common) = (Has::empty(), Has::COORDINATES | Has::SAMPLER | Has::CONVERTS);
    let levels = [
        ("", none, Gradients::OfQuad),
        ("_b", Has::BIAS, Gradients::OfQuad),
        ("_l", Has::LEVEL, Gradients::None),
        ("_lz", none, Gradients::None),
        ("_d", Has::GRADIENTS, Gradients::Given),
        ("_cd", Has::GRADIENTS, Gradients::GivenForQuad),
    ];
    let mut rows = Vec::new();
    for (level, traits, gradients) in levels {
        let or_not =
            |suffix, traits, exists: bool| [("", none)].into_iter().chain(exists.then_some((suffix, traits)));
        let is_given = traits == Has::GRADIENTS;
        let parts: [Vec<(&str, Has)>; 6] = [
            [("sample", common)]
                .into_iter()
                .chain((!is_given).then_some(("gather4", common | Has::GATHER)))
                .collect(),
            or_not("_c", Has::COMPARE, true).collect(),
            vec![(level, traits)],
            or_not("_cl", Has::CLAMP, gradients != Gradients::None).collect(),
            or_not("_o", Has::OFFSETS, true).collect(),
            or_not("_g16", Has::HALF_GRADIENTS, is_given).collect(),
        ];
        let forms = parts.iter().fold(vec![(String::new(), none)], |forms, choices| {
            let extended = |(name, traits): &(String, Has)| {
                choices
                    .iter()
                    .map(|(suffix, more)| (format!("{name}{suffix}"), *traits | *more))
                    .collect::<Vec<_>>()
            };
            forms.iter().flat_map(extended).collect()
        });
        rows.extend(forms.into_iter().map(|(name, traits)| {
            let facts = (Class::Load, Precision::Exact);
            row(&name, facts, sig!(U32 <-), traits, move |operands| sample(operands, gradients, 0))
        }));
    }
    let assumed = (Class::Load, Precision::Assumed);
    let in_a_row = |operands: &Operands| sample(operands, Gradients::OfQuad, HORIZONTAL);
    rows.push(row("gather4h", assumed, sig!(U32 <-), common | Has::GATHER, in_a_row));
    rows.push(row("get_lod", assumed, sig!(U32 <-), Has::COORDINATES | Has::SAMPLER, level_of_detail));
    rows
}

// The bits of `Request::form`. The lowest two are the channel that a gather takes.
const GATHER: u32 = 1 << 2;
const HORIZONTAL: u32 = 1 << 3;
const COMPARE: u32 = 1 << 4;
const IN_TEXELS: u32 = 1 << 5;
/// From here, a bit for each axis that the address has a coordinate for.
const AXES: u32 = 6;

/// All that a sample depends on. Floats are the bits of an f32.
#[derive(Clone, Copy)]
pub struct SampleRequest<'a> {
    pub b: &'a Builder,
    pub texture: Texture<'a>,
    pub sampler: Sampler<'a>,
    pub format: TexelFormat<'a>,
    /// What the opcode and its modifiers say.
    form: Value,
    pub coordinates: [Value; 3],
    /// In 256ths of a level. The bias and the least level are floats.
    pub detail: Value,
    pub bias: Value,
    pub least: Value,
    pub offsets: Value,
}

impl<'a> SampleRequest<'a> {
    const VALUES: usize = 19;

    fn values(&self) -> Vec<Value> {
        let own = [self.format.shape.0, self.form, self.detail, self.bias, self.least, self.offsets];
        [&self.texture.words[..], &self.sampler.words, &self.coordinates, &own].concat()
    }

    fn from_values(b: &'a Builder, values: &[Value]) -> SampleRequest<'a> {
        let (texture, sampler) = (Texture::new(b, values), Sampler::new(b, &values[6..]));
        let [x, y, z, shape, form, detail, bias, least, offsets] =
            std::array::from_fn(|index| values[10 + index]);
        let format = TexelFormat::with_shape(texture, shape);
        SampleRequest {
            b,
            texture,
            sampler,
            format,
            form,
            coordinates: [x, y, z],
            detail,
            bias,
            least,
            offsets,
        }
    }

    /// Calls a shared routine of the request and some arguments.
    pub fn routine<const A: usize, const R: usize>(
        &self,
        name: &'static str,
        arguments: [Value; A],
        body: impl FnOnce(&SampleRequest, [Value; A]) -> [Value; R],
    ) -> [Value; R] {
        let results = self.b.call(name, &[], &[&arguments[..], &self.values()].concat(), |b, _, inputs| {
            body(&SampleRequest::from_values(b, &inputs[A..]), std::array::from_fn(|index| inputs[index]))
                .to_vec()
        });
        std::array::from_fn(|index| results[index])
    }

    fn has(&self, flag: u32) -> Bit {
        self.b.ne(self.b.and(self.form, flag), 0)
    }

    pub fn is_gather(&self) -> Bit {
        self.has(GATHER)
    }

    pub fn is_horizontal(&self) -> Bit {
        self.has(HORIZONTAL)
    }

    pub fn is_normalized(&self) -> Bit {
        self.b.negate(self.b.either(self.has(IN_TEXELS), self.sampler.has(fields::UNNORMALIZED)))
    }

    /// Whether a filter reaches from one face of a cube into the next.
    pub fn is_seamless(&self) -> Bit {
        self.b.both(
            self.texture.is(fields::KIND, kind::CUBE),
            self.b.negate(self.sampler.has(fields::NO_CUBE_WRAP)),
        )
    }

    /// Whether both the image and the address have this axis.
    pub fn filters(&self, axis: usize) -> Bit {
        let of_image = [Bit::TRUE, self.b.negate(self.texture.is_line()), self.texture.is_volume()];
        self.b.both(of_image[axis], self.has(1 << (AXES + axis as u32)))
    }

    /// A bit for each tap that some lane may need.
    fn needed_taps(&self) -> Value {
        let (b, sampler) = (self.b, self.sampler);
        let filters = b.or(sampler.get(fields::MIN_FILTER), sampler.get(fields::MAG_FILTER));
        let is_linear = b.either(b.bit(filters, 0), b.bit(sampler.get(fields::Z_FILTER), 1));
        let is_between = b.both(b.bit(sampler.get(fields::MIP_FILTER), 1), b.ugt(self.texture.levels(), 1));
        let doubles = [0, 1, 2].map(|axis| b.both(is_linear, self.filters(axis)));
        b.select(self.is_gather(), 0b1111, taps(b, [doubles[0], doubles[1], doubles[2], is_between]))
    }
}

/// The set of the taps whose numbers have only these bits.
fn taps(b: &Builder, bits: [Bit; 4]) -> Value {
    (0..)
        .zip(bits)
        .fold(1.into(), |taps, (index, bit)| b.select(bit, b.or(taps, b.shl(taps, 1 << index)), taps))
}

fn sample(operands: &Operands, gradients: Gradients, variant: u32) {
    let (w, instruction) = (operands.w, operands.instruction);
    let (texture, sampler, traits) = (operands.texture(), operands.sampler(), instruction.op.image);
    let has = |own: ImageTraits| traits.contains(own);
    let format = operands.checked_format(|_| limits(sampler, gradients));
    let dimension = instruction.image.dimension;
    let axes = [true, dimension.axes() > 1, dimension.coordinates() > 2];
    let flags = [
        (has(ImageTraits::GATHER), GATHER | instruction.image.dmask.trailing_zeros()),
        (has(ImageTraits::COMPARE), COMPARE),
        (instruction.image.unorm, IN_TEXELS),
    ];
    let flags = flags.into_iter().chain((AXES..).zip(axes).map(|(bit, is_given)| (is_given, 1 << bit)));
    let form = flags.fold(variant, |form, (is_set, flag)| if is_set { form | flag } else { form });
    let level = operands.float(AddressValue::Level);
    let mut request = SampleRequest {
        b: w,
        texture,
        sampler,
        format,
        form: form.into(),
        coordinates: operands.coordinates(Operands::float),
        detail: Value::ZERO,
        bias: if has(ImageTraits::LEVEL) { level } else { operands.float(AddressValue::Bias) },
        least: if has(ImageTraits::CLAMP) { level } else { Value::ZERO },
        offsets: operands.integer(AddressValue::Offsets),
    };
    // Where the level makes no difference, nor do the registers of the quad's other lanes, which may be unset.
    let has_levels = w.both(sampler.has(fields::MIP_FILTER), w.ugt(texture.levels(), 1));
    let matters =
        w.either(has_levels, w.ne(sampler.get(fields::MIN_FILTER), sampler.get(fields::MAG_FILTER)));
    request.detail = w.select(matters, detail_of(operands, gradients), 0);

    let possible = match has(ImageTraits::GATHER) {
        true => 0b1111,
        false => taps(w, [axes[0], axes[1], axes[2], true].map(Bit::from)).constant().unwrap_or(u32::MAX),
    };
    let fixed = [request.values(), vec![operands.float(AddressValue::Reference), w.active().into()]].concat();
    let body = Repeat::shared_body("sample", [fixed.len(), 12], |b, number, fixed, blends| {
        let [reference, is_active] = [0, 1].map(|index| fixed[SampleRequest::VALUES + index]);
        add_tap(&SampleRequest::from_values(b, fixed), number, reference, b.bit(is_active, 0), blends)
    });
    let blends = w.repeat(Repeat { body, possible, site: w.located().offset }, request.needed_taps(), &fixed);
    let value = |slot: usize| {
        let value = filter::result(w, blends.as_chunks().0[slot]);
        if instruction.image.d16 { format.narrowed(value) } else { value }
    };
    let slots = if has(ImageTraits::GATHER) { vec![0, 1, 2, 3] } else { operands.masked().collect() };
    operands.write(&slots.into_iter().map(value).collect::<Vec<_>>());
}

fn limits(sampler: Sampler, gradients: Gradients) -> [(Bit, Unmodelled); 2] {
    let b = sampler.b;
    let filters = b.or(sampler.get(fields::MIN_FILTER), sampler.get(fields::MAG_FILTER));
    let has_gradients = Bit::from(gradients != Gradients::None);
    let has_border = b.any(fields::ADDRESS_MODES.map(|mode| b.uge(sampler.get(mode), HALF_BORDER)));
    [
        (b.all([has_gradients, b.bit(filters, 1), sampler.has(fields::ANISOTROPY)]), Unmodelled::Anisotropy),
        (b.both(has_border, sampler.is(fields::BORDER, 3)), Unmodelled::BorderTable),
    ]
}

/// Lanes 0, 1 and 2 of a quad are its top left, top right and bottom left, whether or not they are switched on.
fn detail_of(operands: &Operands, gradients: Gradients) -> Value {
    let (w, image) = (operands.w, &operands.instruction.image);
    let from_lane = |value: Value, lane: u32| w.shuffle(value, w.or(w.and(w.lane(), !3), lane));
    let of_axis = |axis: usize| match gradients {
        Gradients::OfQuad if axis < image.dimension.axes() => {
            let own = operands.float(AddressValue::Coordinate(axis));
            let [own, first] = [own, from_lane(own, 0)].map(|bits| Float::from_top(Format::F32, bits));
            let f = Floats::new(w, Mode::default().bits());
            [1, 2].map(|lane| from_lane(f.add(own, f.neg(first)).top, lane))
        }
        _ => [0, 1].map(|direction| operands.float(AddressValue::Gradient { direction, axis })),
    };
    if gradients == Gradients::None {
        return Value::ZERO;
    }
    let is_normalized = w.negate(w.either(image.unorm.into(), operands.sampler().has(fields::UNNORMALIZED)));
    let [[a, b], [c, d], [e, f]] = [0, 1, 2].map(of_axis);
    let detail = detail::of_gradients(operands.texture(), is_normalized, [a, b, c, d, e, f]);
    if gradients == Gradients::GivenForQuad { from_lane(detail, 0) } else { detail }
}

/// Reads one texel, and adds it to the blend of each of the four results.
fn add_tap(
    request: &SampleRequest,
    number: Value,
    reference: Value,
    is_active: Bit,
    blends: &[Value],
) -> Vec<Value> {
    /// For each of a gather's results, its tap.
    const GATHERED: [u32; 4] = [2, 3, 1, 0];
    /// By the T#'s border swizzle, the component that is opaque black's alpha.
    const ALPHAS: [u32; 6] = [3, 1, 0, 0, 3, 2];
    let SampleRequest { b, texture, sampler, format, .. } = *request;
    let footprint = Footprint::of(request, b.shr(number, SMALLER_LEVEL));
    let tap = footprint.tap(request, b.field(number, 0, SMALLER_LEVEL));
    let counts = b.all([is_active, texture.is_bound(), b.either(tap.has_weight, request.is_gather())]);
    let address = layout::texel_address(texture, format.bytes(), tap.position, footprint.level);
    let words = format.read(address, b.both(counts, b.negate(tap.is_border)), Repeat::BODY_SITE);

    let is_forced = b.both(sampler.has(fields::FORCE_DEGAMMA), format.is_unit());
    let is_srgb = b.both(b.either(format.is_srgb(), is_forced), b.negate(sampler.has(fields::SKIP_DEGAMMA)));
    let alpha = b.add(b.lookup(&ALPHAS, texture.get(fields::BORDER_SWIZZLE)), 4);
    let add_to = |(slot, &[lo, hi, exponent]): (u32, &Blend)| {
        let selector = texture.selector(b.select(request.is_gather(), b.and(request.form, 3), slot));
        let is_stored = b.uge(selector, 4);
        let compares = b.both(is_stored, request.has(COMPARE));
        let selector = b.select(compares, 4, selector);
        let is_opaque = b.both(sampler.is(fields::BORDER, 1), b.eq(selector, alpha));
        let of_border = b.either(sampler.is(fields::BORDER, 2), is_opaque);
        let selector = b.select(b.both(is_stored, tap.is_border), of_border, selector);

        let own_tap = b.select(request.is_horizontal(), slot, GATHERED[slot as usize]);
        let counts = b.both(counts, b.either(b.negate(request.is_gather()), b.eq(number, own_tap)));
        let weight = b.select(request.is_gather(), 0, tap.weight);
        let own =
            [lo, hi, exponent, weight, sampler.words[0], compares.into(), reference, format.is_unit().into()];
        let inputs = [&own[..], &format.pick(words, selector, is_srgb)].concat();
        let added = b.call("add a texel", &[], &inputs, |b, _, inputs| {
            let [lo, hi, exponent, weight, settings, compares, reference, is_unit, encoded @ ..]: [Value;
                14] = std::array::from_fn(|index| inputs[index]);
            let (sampler, texel) = (Sampler::new(b, &[settings; 4]), decode(b, encoded));
            let passed =
                filter::compared(b, reference, texel, sampler.get(fields::COMPARISON), b.ne(is_unit, 0));
            let texel = b.select(b.ne(compares, 0), passed, texel);
            filter::add(b, [lo, hi, exponent], texel, weight, sampler.get(fields::REDUCTION)).to_vec()
        });
        [0, 1, 2].map(|index| b.select(counts, added[index], [lo, hi, exponent][index]))
    };
    (0..).zip(blends.as_chunks().0).flat_map(add_to).collect()
}

/// The level that a sample would read, and the one before any clamping.
fn level_of_detail(operands: &Operands) {
    let (w, texture, sampler) = (operands.w, operands.texture(), operands.sampler());
    operands.checked_format(|_| limits(sampler, Gradients::OfQuad));
    let detail = Detail::new(texture, sampler, detail_of(operands, Gradients::OfQuad), Value::ZERO);
    let f = Floats::new(w, Mode::default().bits());
    let value = |channel: usize| {
        let fixed = [detail.clamped, detail.biased, Value::ZERO, Value::ZERO][channel];
        let float = f.ldexp(f.convert_signed(Format::F32, fixed), -8i32 as u32);
        w.select(texture.is_bound(), float.top, 0)
    };
    operands.write(&operands.masked().map(value).collect::<Vec<_>>());
}
