//! The fixed parts of a program's address space. Buffers and code are regions in the rest.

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
