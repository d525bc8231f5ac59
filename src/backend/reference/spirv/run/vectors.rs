//! The loops over rows that are not arithmetic, each written so that the compiler vectorises it.
//!
//! Where one takes `masks`, that is a byte of active lanes for each run.

use multiversion::multiversion;

use super::lanes::Lanes;

/// Work is done on whole runs of so many lanes, which fill a vector register.
pub const RUN: usize = 8;

/// For each byte, a word of ones or of zeros for each of its bits.
static MASKS: [[u32; RUN]; 256] = {
    let (mut masks, mut at) = ([[0; RUN]; 256], 0);
    while at < 256 * RUN {
        masks[at / RUN][at % RUN] = (((at / RUN) >> (at % RUN) & 1) as u32).wrapping_neg();
        at += 1;
    }
    masks
};

#[multiversion(targets("x86_64+avx2"))]
pub fn repeat_first(words: &mut Vec<u32>, length: usize) {
    let first = words[0];
    words.resize(length, first);
    words.fill(first);
}

#[multiversion(targets("x86_64+avx2"))]
pub fn blend<M: Iterator<Item = u8>>(into: &mut [u32], from: &[u32], masks: M) {
    for ((old, new), mask) in
        into.as_chunks_mut::<RUN>().0.iter_mut().zip(from.as_chunks::<RUN>().0).zip(masks)
    {
        let mask = &MASKS[usize::from(mask)];
        *old = std::array::from_fn(|lane| old[lane] & !mask[lane] | new[lane] & mask[lane]);
    }
}

/// The lanes whose flag is 1. Those before `start` may be left out.
#[multiversion(targets("x86_64+avx2"))]
pub fn compress(flags: &[u32], start: usize) -> Lanes {
    let pack =
        |flags: &[u32]| flags.iter().zip(0u32..32).fold(0, |bits, (flag, lane)| bits | (flag & 1) << lane);
    let ((halves, rest), mut lanes) = (flags.as_chunks::<32>(), Lanes::default());
    let mut add = |at: usize, bits: u32| lanes.0[at / 2 % 16] |= u64::from(bits) << (at % 2 * 32);
    for (at, half) in halves.iter().enumerate().skip(start / 32) {
        add(at, pack(half));
    }
    add(halves.len(), pack(rest));
    lanes
}

/// Gives the largest index. An inactive lane adds nothing, so its offset is as safe to read as any.
#[multiversion(targets("x86_64+avx2"))]
pub fn accumulate<M: Iterator<Item = u8>>(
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
        let indices: [u32; RUN] =
            std::array::from_fn(|lane| indices[lane].wrapping_sub(zero) & MASKS[usize::from(mask)][lane]);
        largest = std::array::from_fn(|lane| largest[lane].max(indices[lane]));
        *offsets = std::array::from_fn(|lane| {
            (offsets[lane] & kept).wrapping_add(indices[lane].wrapping_mul(stride))
        });
    }
    largest.into_iter().max().unwrap_or(0)
}

#[multiversion(targets("x86_64+avx2"))]
pub fn all_equal<M: Iterator<Item = u8>>(words: &[u32], masks: M, wanted: u32) -> bool {
    let mut differing = [0; RUN];
    for (words, mask) in words.as_chunks::<RUN>().0.iter().zip(masks) {
        differing = std::array::from_fn(|lane| {
            differing[lane] | (words[lane] ^ wanted) & MASKS[usize::from(mask)][lane]
        });
    }
    differing == [0; RUN]
}

/// Runs of lanes that read consecutive words, or one word, are the usual case.
#[multiversion(targets("x86_64+avx2"))]
pub fn gather(values: &mut [u32], memory: &[u8], offsets: &[u32], bytes: u32) {
    for (values, offsets) in values.as_chunks_mut::<RUN>().0.iter_mut().zip(offsets.as_chunks::<RUN>().0) {
        let first = offsets[0];
        let has_stride = |stride: u32| {
            (0..).zip(offsets).fold(0, |any, (step, offset)| any | offset ^ first.wrapping_add(step * stride))
                == 0
        };
        if bytes == 4 && has_stride(4) {
            *values = bytemuck::pod_read_unaligned(&memory[first as usize..][..32]);
            values.iter_mut().for_each(|value| *value = u32::from_le(*value));
        } else if has_stride(0) {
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
