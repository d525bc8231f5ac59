//! Buffer descriptors: the range check, and the address of an index and an offset.

use crate::amd::address::{PRIVATE_SEGMENT, SCRATCH_APERTURE};
use crate::amd::isa::names::KEPT_FORMATS;
use crate::amd::isa::{Encoding, Generation, Instruction};
use crate::amd::lower::Wave;
use crate::ir::{Bit, Value, Wide};

#[derive(Clone, Copy)]
pub struct Descriptor {
    pub base: Wide,
    pub stride: Value,
    pub records: Value,
    /// 0 for no swizzle. Otherwise records are interleaved in elements of `2 << swizzle` bytes.
    pub swizzle: Value,
    generation: Generation,
    /// The fourth word.
    pub flags: Value,
}

impl Descriptor {
    pub fn of(w: &Wave, instruction: &Instruction) -> Descriptor {
        let [lo, hi, records, flags] = [0, 1, 2, 3]
            .map(|index| instruction.memory.base.map_or(Value::ZERO, |first| w.sgpr(first + index)));
        let base = Wide::new(lo, w.signed_field(hi, 0, 16));
        let generation = instruction.op.generation();
        let swizzle = w.shr(hi, if generation == Generation::Rdna2 { 31 } else { 30 });
        // RDNA4 can multiply the stride by 4, 8 or 32.
        let scale = if generation == Generation::Rdna4 {
            w.lookup(&[0_u32, 2, 3, 5], w.field(flags, 18, 2))
        } else {
            Value::ZERO
        };
        Descriptor { base, stride: w.shl(w.field(hi, 16, 14), scale), records, swizzle, generation, flags }
    }

    /// Three bits for each register: 0, 1, or from 4 the component that it gets.
    pub fn selectors(self, w: &Wave) -> Value {
        w.field(self.flags, 0, 12)
    }

    /// By RDNA2's number.
    pub fn format(self, w: &Wave) -> Value {
        if self.generation == Generation::Rdna2 {
            return w.field(self.flags, 12, 7);
        }
        let number = w.field(self.flags, 12, 6);
        let gap = |below, &(first, gap): &(u8, u8)| {
            w.select(w.ult(number, u32::from(first)), below, u32::from(gap))
        };
        w.add(number, KEPT_FORMATS.iter().fold(Value::ZERO, gap))
    }

    fn adds_lane(self, w: &Wave) -> Bit {
        w.bit(self.flags, 23)
    }
}

#[derive(Clone, Copy)]
pub struct BufferPointer {
    descriptor: Descriptor,
    is_bound: Bit,
    index: Value,
    offset: Value,
    /// It is not swizzled, and only a raw buffer's range check counts it.
    scalar_offset: Value,
}

impl BufferPointer {
    pub fn new(w: &Wave, instruction: &Instruction, scalar_offset: Value) -> BufferPointer {
        let (memory, descriptor) = (&instruction.memory, Descriptor::of(w, instruction));
        let register = |is_used: bool, skip: bool| {
            memory
                .address
                .filter(|_| is_used)
                .map_or(Value::ZERO, |first| w.vgpr(first.wrapping_add(skip.into())))
        };
        let index = w.add(register(memory.idxen, false), w.select(descriptor.adds_lane(w), w.lane(), 0));
        let offset = w.add(register(memory.offen, memory.idxen), memory.offset as u32);
        let is_typed = instruction.op.encoding == Encoding::Mtbuf;
        let is_bound = w.any([is_typed.into(), w.ne(descriptor.format(w), 0), descriptor.adds_lane(w)]);
        BufferPointer { descriptor, is_bound, index, offset, scalar_offset }
    }

    pub fn plus(self, w: &Wave, bytes: u32) -> BufferPointer {
        BufferPointer { offset: w.add(self.offset, bytes), ..self }
    }

    /// Whether all of the `bytes` bytes from here on are.
    pub fn is_in_range(self, w: &Wave, bytes: Value) -> Bit {
        let Descriptor { stride, records, swizzle, flags, .. } = self.descriptor;
        let mode = w.field(flags, 28, 2);
        let is_swizzled = w.both(w.ne(swizzle, 0), w.ne(stride, 0));
        let is_raw = w.both(w.eq(mode, 3), w.negate(is_swizzled));
        // Differences that stop at 0, since the sum of the offsets could wrap.
        let less = |x: Value, y: Value| w.sub(x, w.umin(x, y));
        let size = w.select(is_raw, less(records, self.scalar_offset), stride);
        let (fits, has_index) = (w.uge(less(size, self.offset), bytes), w.ult(self.index, records));
        let by_mode =
            [w.both(has_index, fits), has_index, w.ne(records, 0), w.both(w.either(is_raw, has_index), fits)];
        w.both(self.is_bound, w.ne(w.lookup(&by_mode, mode), 0))
    }

    pub fn address(self, w: &Wave) -> Wide {
        let Descriptor { base, stride, swizzle, flags, .. } = self.descriptor;
        let arguments =
            [base.lo, base.hi, stride, swizzle, flags, self.index, self.offset, self.scalar_offset];
        let wave = w.size();
        let [lo, hi] = w.routine(("buffer address", wave), [], arguments, |b, [], arguments| {
            let [base_lo, base_hi, stride, swizzle, flags, index, offset, scalar_offset] = arguments;
            // A swizzle interleaves the elements of 8, 16, 32 or 64 records. None is as for one record.
            let shift = b.select(b.ne(swizzle, 0), b.add(b.field(flags, 21, 2), 3), 0);
            let block = b.shr(index, shift);
            let element = b.shl(2, b.umax(swizzle, 1));
            let inside = b.and(offset, b.sub(element, 1));
            let word = b.shl(b.add(b.mul(block, stride), b.sub(offset, inside)), shift);
            let within = b.add(b.mul(b.sub(index, b.shl(block, shift)), element), inside);
            let address = b.add64(b.add64(Wide::new(base_lo, base_hi), scalar_offset), b.add(word, within));

            // The private segment interleaves the lanes' scratch memory, which is kept lane by lane.
            let private = b.or(b.shl(b.shr(address.lo, wave.ilog2() + 2), 2), b.and(address.lo, 3));
            let is_private = b.eq(address.hi, Wide::from(PRIVATE_SEGMENT).hi);
            let global = Wide::new(address.lo, b.signed_field(address.hi, 0, 16));
            b.select64(is_private, Wide::new(private, Wide::from(SCRATCH_APERTURE).hi), global).words()
        });
        Wide::new(lo, hi)
    }
}
