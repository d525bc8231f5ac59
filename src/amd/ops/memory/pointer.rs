//! Where a memory instruction's bytes are, in each lane.

use super::buffer::BufferPointer;
use crate::amd::address::{LDS_APERTURE, NOT_FLAT, SCRATCH_APERTURE};
use crate::amd::isa::{Encoding, Instruction, Traits, Type};
use crate::amd::lower::Wave;
use crate::amd::lower::variables::M0;
use crate::ir::{Access, AccessKind, Bit, Value, Wide};

#[derive(Clone, Copy)]
pub struct Pointer {
    pub location: Location,
    pub enabled: Bit,
}

#[derive(Clone, Copy)]
pub enum Location {
    /// An offset into an aperture, which wraps at 32 bits.
    Local {
        aperture: u64,
        offset: Value,
    },
    /// An address that may lie in an aperture.
    Flat(Wide),
    Global(Wide),
    Buffer(BufferPointer),
}

impl Pointer {
    /// That of a DS instruction with two offsets has neither added.
    pub fn of(w: &Wave, instruction: &Instruction) -> Result<Pointer, String> {
        let memory = &instruction.memory;
        let vector = memory.address.map_or(Value::ZERO, |number| w.vgpr(number));
        let vector_pair = || memory.address.map_or(0.into(), |first| w.vgpr_pair(first));
        let by_lane = instruction.op.has(Traits::NO_ADDRESS);
        let offset =
            if instruction.op.has(Traits::TWO_OFFSETS) { 0 } else { i64::from(memory.offset) as u64 };
        let scalar_offset =
            memory.scalar_offset.map_or(Ok(Value::ZERO), |operand| w.read_word(operand, Type::U32, 0))?;
        let location = match instruction.op.encoding {
            Encoding::Ds if by_lane => return Ok(Pointer::by_lane_in_lds(w, instruction)),
            Encoding::Ds => Location::Local { aperture: LDS_APERTURE, offset: w.add(vector, offset as u32) },
            Encoding::Scratch => {
                let base = memory.base.map_or(vector, |number| w.add(vector, w.sgpr(number)));
                Location::Local { aperture: SCRATCH_APERTURE, offset: w.add(base, offset as u32) }
            }
            Encoding::Flat => Location::Flat(w.add64(vector_pair(), offset)),
            Encoding::Global => {
                let base = memory.base.map_or(0.into(), |first| w.sgpr_pair(first));
                let own = match memory.base {
                    _ if by_lane => w.shl(w.lane(), 2).into(),
                    Some(_) => vector.into(),
                    None => vector_pair(),
                };
                Location::Global(w.add64(w.add64(base, offset), own))
            }
            Encoding::Smem => return Ok(super::scalar::pointer(w, instruction, scalar_offset, 4)),

            Encoding::Mubuf | Encoding::Mtbuf => {
                Location::Buffer(BufferPointer::new(w, instruction, scalar_offset))
            }
            other => return Err(format!("{} instructions have no address", other.name())),
        };
        Ok(Pointer { location, enabled: w.active() })
    }

    /// A word per lane, from `m0` plus the instruction's offset.
    pub fn by_lane_in_lds(w: &Wave, instruction: &Instruction) -> Pointer {
        let first = w.add(w.field(w.sgpr(M0), 0, 16), instruction.memory.offset as u32);
        let location = Location::Local { aperture: LDS_APERTURE, offset: w.add(first, w.shl(w.lane(), 2)) };
        Pointer { location, enabled: w.active() }
    }

    pub fn plus(self, w: &Wave, bytes: u32) -> Pointer {
        let location = match self.location {
            Location::Local { aperture, offset } => {
                Location::Local { aperture, offset: w.add(offset, bytes) }
            }
            Location::Flat(address) => Location::Flat(w.add64(address, u64::from(bytes))),
            Location::Global(address) => Location::Global(w.add64(address, u64::from(bytes))),
            Location::Buffer(buffer) => Location::Buffer(buffer.plus(w, bytes)),
        };
        Pointer { location, ..self }
    }

    pub fn only_if(self, w: &Wave, bit: Bit) -> Pointer {
        Pointer { enabled: w.both(self.enabled, bit), ..self }
    }

    /// Whether a descriptor's range check lets `bytes` bytes from here through.
    pub fn is_in_range(self, w: &Wave, bytes: Value) -> Bit {
        let Location::Buffer(buffer) = self.location else { return Bit::TRUE };
        // An access whose address is rounded down ends that much earlier.
        buffer.is_in_range(w, w.sub(bytes, dropped_bits(w, || buffer.address(w).lo, bytes)))
    }

    /// Where unaligned accesses are off, LDS rounds an address down to a multiple of the whole size.
    fn aligned_in_lds(self, w: &Wave, bytes: u32) -> Pointer {
        match self.location {
            Location::Local { aperture: LDS_APERTURE, offset } if !w.allows_unaligned() => {
                let offset = w.and(offset, !(bytes.next_power_of_two() - 1));
                Pointer { location: Location::Local { aperture: LDS_APERTURE, offset }, ..self }
            }
            _ => self,
        }
    }

    pub fn load(self, w: &Wave, kind: AccessKind, bytes: u32) -> Vec<Value> {
        let first = self.aligned_in_lds(w, bytes);
        let part = |(start, size): (u32, u32)| {
            let found = first.plus(w, start).access(w, kind.clone(), size, &[]);
            found.words().into_iter().take(size.div_ceil(4) as usize)
        };
        self.parts(bytes).flat_map(part).collect()
    }

    pub fn store(self, w: &Wave, bytes: u32, words: &[Value]) {
        for (start, size) in self.parts(bytes) {
            let first = start as usize / 4;
            let data = [words[first], if size > 4 { words[first + 1] } else { Value::ZERO }];
            self.aligned_in_lds(w, bytes).plus(w, start).access(w, AccessKind::Store, size, &data);
        }
    }

    /// The start and size of each access. A buffer's words are checked and swizzled one by one.
    fn parts(self, bytes: u32) -> impl Iterator<Item = (u32, u32)> {
        let most = if let Location::Buffer(_) = self.location { 4 } else { 8 };
        (0..bytes).step_by(most as usize).map(move |start| (start, (bytes - start).min(most)))
    }

    /// Gives what memory held, and 0 in a lane that is switched off or out of range.
    pub fn access(self, w: &Wave, kind: AccessKind, bytes: u32, data: &[Value]) -> Wide {
        let enabled = w.both(self.enabled, self.is_in_range(w, bytes.into()));
        if enabled == Bit::FALSE {
            return 0.into();
        }
        let address = match self.location {
            Location::Local { aperture, offset } => Wide::new(offset, Wide::from(aperture).hi),
            Location::Flat(address) => address,
            Location::Global(Wide { lo, hi }) => {
                let in_aperture =
                    w.any([LDS_APERTURE, SCRATCH_APERTURE].map(|base| w.eq(hi, Wide::from(base).hi)));
                Wide::new(lo, w.select(in_aperture, w.or(hi, Wide::from(NOT_FLAT).hi), hi))
            }
            Location::Buffer(buffer) => buffer.address(w),
        };
        let address = Wide::new(w.sub(address.lo, dropped_bits(w, || address.lo, bytes.into())), address.hi);
        w.access(Access { kind, bytes, site: w.located().offset }, enabled, address, data)
    }
}

/// What an access takes off its address where unaligned accesses are off: it rounds it down to a
/// multiple of its size, or of a word if that is less.
fn dropped_bits(w: &Wave, address: impl FnOnce() -> Value, bytes: Value) -> Value {
    if w.allows_unaligned() { Value::ZERO } else { w.and(address(), w.sub(w.umin(bytes, 4), 1)) }
}
