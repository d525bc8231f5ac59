//! The fixed parts of a program's address space. Buffers and code are regions in the rest.

use std::ops::Range;

/// No buffer may lie here. It holds the code, the addresses below, and a runner's records.
pub const RESERVED: Range<u64> = PRIVATE_SEGMENT..0x10_0000_0000;

/// What a runtime prepares for a compiler's kernel.
pub const ARGUMENTS: u64 = 0x8_0000_0000;
pub const PACKET: u64 = 0x9_0000_0000;
pub const QUEUE: u64 = 0xa_0000_0000;
/// Triton's global and profiling scratch memory.
pub const WORK_AREAS: [u64; 2] = [0xd_0000_0000, 0xe_0000_0000];

/// A kernel is told that the host takes calls here. Nothing does, so the first access faults.
pub const HOST_CALLS: u64 = 0xf_0000_0000;

/// Each undefined symbol gets [`UNDEFINED_SPACING`] bytes from here on, so that a fault can name it.
pub const UNDEFINED: Range<u64> = 0xb_0000_0000..0xc_0000_0000;
pub const UNDEFINED_SPACING: u64 = 1 << 20;

/// An address has 48 bits, and the highest is repeated above them. So there is a low half and a high one.
pub const LOW_HALF_END: u64 = 1 << 47;
pub const HIGH_HALF: u64 = LOW_HALF_END.wrapping_neg();

/// Flat addresses from here are offsets into the group's LDS: `src_shared_base`.
pub const LDS_APERTURE: u64 = 0x1_0000_0000_0000;

/// Flat addresses from here are offsets into the lane's scratch memory: `src_private_base`.
pub const SCRATCH_APERTURE: u64 = 0x2_0000_0000_0000;

/// The last offset in an aperture.
pub const APERTURE_LIMIT: u64 = u32::MAX as u64;

/// The base of a swizzled descriptor that reaches the wave's own scratch memory, so that buffer,
/// flat and scratch instructions see the same private bytes.
pub const PRIVATE_SEGMENT: u64 = 0x6_0000_0000;

/// The descriptor that a kernel expects as its private segment buffer. The wave's offset is 0.
pub fn private_segment_descriptor(wave: u32) -> [u32; 4] {
    let (swizzle, add_tid) = (1 << 31, 1 << 23);
    let index_stride = (wave.ilog2() - 3) << 21;
    [0, (PRIVATE_SEGMENT >> 32) as u32 | swizzle, u32::MAX, 0x3101_6fac | add_tid | index_stride]
}

/// A read past the end of a buffer gives poison up to the next multiple of this many bytes.
pub const READ_GRANULE: usize = 256;

/// Only flat instructions reach the apertures. Any other sets this bit in such an address, which
/// makes it a fault.
pub const NOT_FLAT: u64 = 1 << 63;
