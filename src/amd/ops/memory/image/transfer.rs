//! The image instructions that have no sampler: loads, stores, atomics and `image_get_resinfo`.

use super::super::atomic::Atomic;
use super::super::pointer::{Location, Pointer};
use super::super::vector::ATOMICS;
use super::texel::{TexelFormat, decode};
use super::{Operands, layout, row};
use crate::amd::isa::{AddressValue, Class, Dimension, ImageTraits, Operation, Precision, sig};
use crate::amd::texture::{Unmodelled, fields, kind};
use crate::ir::float::Format;
use crate::ir::{Bit, Value, Wide};

pub fn rows() -> Vec<Operation> {
    use Class::{Load, Store};
    use Precision::{Assumed, Exact};
    let mut rows = vec![row("get_resinfo", (Load, Exact), sig!(U32 <-), ImageTraits::LEVEL, resource_info)];
    for (mip, level) in [("", ImageTraits::empty()), ("_mip", ImageTraits::LEVEL)] {
        let raw = ImageTraits::COORDINATES | level;
        let converts = raw | ImageTraits::CONVERTS;
        rows.extend([
            row(&format!("load{mip}"), (Load, Exact), sig!(U32 <-), converts, load),
            row(&format!("store{mip}"), (Store, Exact), sig!(<- U32), converts, store),
            row(&format!("load{mip}_pck"), (Load, Assumed), sig!(U32 <-), raw, |own| load_raw(own, false)),
            row(&format!("load{mip}_pck_sgn"), (Load, Assumed), sig!(U32 <-), raw, |own| load_raw(own, true)),
            row(&format!("store{mip}_pck"), (Store, Assumed), sig!(<- U32), raw, store_raw),
        ]);
    }
    rows.extend(ATOMICS.map(|(name, atomic)| {
        let facts = (Class::Atomic, atomic.facts(super::Unit::Vector).precision);
        let signature = if atomic.operand_count() == 2 { sig!(U32 <- U64) } else { sig!(U32 <- U32) };
        row(&format!("atomic_{name}"), facts, signature, ImageTraits::COORDINATES, move |own| {
            update(own, atomic)
        })
    }));
    rows
}

/// The texel's address, and whether the lane is on and the image has that texel.
fn locate(operands: &Operands, format: TexelFormat) -> (Wide, Bit) {
    let (w, texture) = (operands.w, operands.texture());
    let [x, y, z] = operands.coordinates(Operands::integer);
    let (position, in_view) =
        ([x, w.select(texture.is_line(), 0, y), z], operands.integer(AddressValue::Level));
    let level = w.add(texture.get(fields::BASE_LEVEL), in_view);
    let is_inside = position.into_iter().zip(texture.sizes(level)).map(|(at, size)| w.ult(at, size));
    let exists = w.all(is_inside.chain([w.ult(in_view, texture.levels()), texture.is_bound()]));
    (layout::texel_address(texture, format.bytes(), position, level), w.both(w.active(), exists))
}

fn read(operands: &Operands, format: TexelFormat) -> [Value; 4] {
    let (address, enabled) = locate(operands, format);
    format.read(address, enabled, operands.w.located().offset)
}

fn write(operands: &Operands, format: TexelFormat, words: [Value; 4]) {
    let (address, enabled) = locate(operands, format);
    format.write(address, enabled, operands.w.located().offset, words);
}

/// A texel that does not exist has bytes of zero, so a selector of 1 still gives 1.
fn load(operands: &Operands) {
    let (w, texture, format) = (operands.w, operands.texture(), operands.checked_format(|_| []));
    let words = read(operands, format);
    let value = |channel: usize| {
        let selector = w.select(texture.is_bound(), texture.selector(channel as u32), 0);
        let value = decode(w, format.pick(words, selector, format.is_srgb()));
        if operands.instruction.image.d16 { format.narrowed(value) } else { value }
    };
    operands.write(&operands.masked().map(value).collect::<Vec<_>>());
}

/// `dmask` picks among the texel's words.
fn load_raw(operands: &Operands, is_signed: bool) {
    let (w, format) = (operands.w, operands.checked_format(|_| []));
    let mut words = read(operands, format);
    if is_signed {
        let spare = w.neg(w.shl(w.umin(format.bytes(), 4), 3));
        words[0] = w.sar(w.shl(words[0], spare), spare);
    }
    operands.write(&operands.masked().map(|index| words[index]).collect::<Vec<_>>());
}

/// Each component of the texel comes from the first channel that selects it.
fn store(operands: &Operands) {
    let (w, texture, data) = (operands.w, operands.texture(), operands.data());
    let format = operands.checked_format(|format| {
        [(w.either(format.is_srgb(), format.has_shared_exponent()), Unmodelled::StoredFormat)]
    });
    let register = if operands.instruction.image.d16 { Format::F16 } else { Format::F32 };
    let mut words = [Value::ZERO; 4];
    for component in 0..4 {
        let supplied = (0..4).rfold(Value::ZERO, |later, channel: u32| {
            w.select(w.eq(texture.selector(channel), 4 + component), data[channel as usize], later)
        });
        format.shape.store(w, &mut words, component, supplied, register);
    }
    write(operands, format, words);
}

fn store_raw(operands: &Operands) {
    write(operands, operands.checked_format(|_| []), operands.data());
}

/// It acts on the texel's bits, whatever kind of number the format has.
fn update(operands: &Operands, atomic: Atomic) {
    let (w, count) = (operands.w, operands.masked().count());
    let bytes = 4 * (count / atomic.operand_count()) as u32;
    let format = operands.checked_format(|format| [(w.ne(format.bytes(), bytes), Unmodelled::AtomicSize)]);
    let (address, enabled) = locate(operands, format);
    let pointer = Pointer { location: Location::Global(address), enabled };
    operands.write(&atomic.apply(w, pointer, bytes, &operands.data()[..count]));
}

/// The width, the height, the depth or the layers, and the levels. A level that the view lacks has no size.
fn resource_info(operands: &Operands) {
    let (w, texture, in_view) = (operands.w, operands.texture(), operands.integer(AddressValue::Level));
    let is_multisampled = w.uge(texture.get(fields::KIND), kind::MULTISAMPLED);
    let levels = w.select(is_multisampled, 1, texture.levels());
    let [width, height, depth] = texture.sizes(w.add(texture.get(fields::BASE_LEVEL), in_view));
    let depth = w.select(texture.is(fields::KIND, kind::MULTISAMPLED), 1, depth);
    let sizes = match operands.instruction.image.dimension {
        Dimension::D1Array => [width, depth, Value::ZERO],
        dimension => {
            let has_third = w.either((dimension.coordinates() == 3).into(), texture.is_volume());
            [width, w.select(texture.is_line(), 0, height), w.select(has_third, depth, 0)]
        }
    };
    let [x, y, z] = sizes.map(|size| w.select(w.ult(in_view, levels), size, 0));
    let value = |channel: usize| w.select(texture.is_bound(), [x, y, z, levels][channel], 0);
    operands.write(&operands.masked().map(value).collect::<Vec<_>>());
}
