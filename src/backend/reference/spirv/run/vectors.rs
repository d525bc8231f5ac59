//! The loops over rows that are not arithmetic, each written so that the compiler vectorises it.
//!
//! Where one takes `masks`, that has the active lanes of each run.

use multiversion::multiversion;

use super::lanes::Lanes;
use crate::base::simd::{each_lane, has_stride, lanes_of, lanes_where, merge};

/// Work is done on whole runs of so many lanes, which fill a vector register.
pub const RUN: usize = 16;

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512cd+avx512dq+avx512vl", "x86_64+avx2"))]
pub fn repeat_first(words: &mut Vec<u32>, length: usize) {
    let first = words[0];
    words.resize(length, first);
    words.fill(first);
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512cd+avx512dq+avx512vl", "x86_64+avx2"))]
pub fn blend<M: Iterator<Item = u16>>(into: &mut [u32], from: &[u32], masks: M) {
    for ((old, new), mask) in
        into.as_chunks_mut::<RUN>().0.iter_mut().zip(from.as_chunks::<RUN>().0).zip(masks)
    {
        // If the compiler saw that some lanes stay, it would use AVX2's masked store, which AMD's CPUs do slowly.
        *old = merge(mask.into(), new, std::hint::black_box(&*old));
    }
}

/// The lanes whose flag is 1. Those before `start` may be left out.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512cd+avx512dq+avx512vl", "x86_64+avx2"))]
pub fn compress(flags: &[u32], start: usize) -> Lanes {
    let mut lanes = Lanes::default();
    let first = start / 64;
    for (bits, runs) in
        lanes.0[first..].iter_mut().zip(flags[64 * first..].as_chunks::<RUN>().0.chunks(64 / RUN))
    {
        for (at, run) in runs.iter().enumerate() {
            *bits |= lanes_where::<RUN>(
                #[inline(always)]
                |lane| run[lane] & 1 != 0,
            ) << (at * RUN);
        }
    }
    lanes
}

/// Gives the largest index. An inactive lane adds nothing, so its offset is as safe to read as any.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512cd+avx512dq+avx512vl", "x86_64+avx2"))]
pub fn accumulate<M: Iterator<Item = u16>>(
    offsets: &mut [u32],
    indices: &[u32],
    masks: M,
    zero: u32,
    stride: u32,
    adds: bool,
) -> u32 {
    let (kept, mut largest) = (if adds { u32::MAX } else { 0 }, [0; RUN]);
    for ((offsets, indices), mask) in
        offsets.as_chunks_mut::<RUN>().0.iter_mut().zip(indices.as_chunks::<RUN>().0).zip(masks)
    {
        let active = lanes_of::<RUN>(mask.into());
        let indices: [u32; RUN] = each_lane(
            #[inline(always)]
            |lane| indices[lane].wrapping_sub(zero) & active[lane],
        );
        largest = each_lane(
            #[inline(always)]
            |lane| largest[lane].max(indices[lane]),
        );
        *offsets = each_lane(
            #[inline(always)]
            |lane| (offsets[lane] & kept).wrapping_add(indices[lane].wrapping_mul(stride)),
        );
    }
    largest.into_iter().max().unwrap_or(0)
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512cd+avx512dq+avx512vl", "x86_64+avx2"))]
pub fn all_equal<M: Iterator<Item = u16>>(words: &[u32], masks: M, wanted: u32) -> bool {
    let mut differing = [0; RUN];
    for (words, mask) in words.as_chunks::<RUN>().0.iter().zip(masks) {
        let active = lanes_of::<RUN>(mask.into());
        differing = each_lane(
            #[inline(always)]
            |lane| differing[lane] | (words[lane] ^ wanted) & active[lane],
        );
    }
    differing == [0; RUN]
}

/// Runs of lanes that read consecutive words, or one word, are the usual case.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512cd+avx512dq+avx512vl", "x86_64+avx2"))]
pub fn gather(values: &mut [u32], memory: &[u8], offsets: &[u32], bytes: u32) {
    for (values, offsets) in values.as_chunks_mut::<RUN>().0.iter_mut().zip(offsets.as_chunks::<RUN>().0) {
        let first = offsets[0];
        if bytes == 4 && has_stride(offsets, 4) {
            *values = bytemuck::pod_read_unaligned(&memory[first as usize..][..4 * RUN]);
            values.iter_mut().for_each(|value| *value = u32::from_le(*value));
        } else if has_stride(offsets, 0) {
            *values = [little_endian(memory, first, bytes); RUN];
        } else if bytes == 4 {
            values
                .iter_mut()
                .zip(offsets)
                .for_each(|(value, &offset)| *value = little_endian(memory, offset, 4));
        } else {
            values
                .iter_mut()
                .zip(offsets)
                .for_each(|(value, &offset)| *value = little_endian(memory, offset, bytes));
        }
    }
}

#[inline(always)]
pub fn little_endian(memory: &[u8], offset: u32, bytes: u32) -> u32 {
    match &memory[offset as usize..][..bytes as usize] {
        &[a, b, c, d] => u32::from_le_bytes([a, b, c, d]),
        fewer => fewer.iter().rfold(0, |sum, &byte| sum << 8 | u32::from(byte)),
    }
}
