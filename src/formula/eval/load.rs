//! Reads memory into a column. An offset outside the memory comes only from an element with a fault.

use multiversion::multiversion;

use super::column::Width;
use super::{Column, kernels};
use crate::formula::Run;

/// Elements that lie side by side in memory, or are all the same one.
#[derive(Clone, Copy)]
pub struct Stretch {
    start: u64,
    stride: u64,
    len: usize,
}

/// Calls `$body` with `$values`, the column's vector, and `$read`, which makes a value of bytes.
macro_rules! by_width {
    ($out:ident, |$values:ident, $read:ident| $body:expr) => {{
        match $out.ty.bits() {
            8 => {
                let ($values, $read) = (&mut $out.narrow, |bytes: [u8; 1]| u32::from(bytes[0]));
                $body
            }
            16 => {
                let ($values, $read) = (&mut $out.narrow, |bytes| u32::from(u16::from_le_bytes(bytes)));
                $body
            }
            32 => {
                let ($values, $read) = (&mut $out.narrow, u32::from_le_bytes);
                $body
            }
            _ => {
                let ($values, $read) = (&mut $out.wide, u64::from_le_bytes);
                $body
            }
        }
        kernels::wrap($out);
    }};
}

#[inline(always)]
fn at<const N: usize>(bytes: &[u8], offset: u64) -> [u8; N] {
    bytes.get(offset as usize..).and_then(|rest| rest.first_chunk()).copied().unwrap_or([0; N])
}

/// Each element from the sum of its offset in one or two columns.
pub fn scattered(out: &mut Column, bytes: &[u8], offsets: &[&Column]) {
    match offsets {
        [only] if only.width == Width::Exact => {
            gather(out, bytes, (0..only.len()).map(|k| only.get(k) as u64))
        }
        [only] => shifted(out, bytes, &only.wide, 0),
        [many, one] | [one, many] if one.len() == 1 => shifted(out, bytes, &many.wide, one.wide[0]),
        _ => {
            gather(out, bytes, offsets[0].wide.iter().zip(&offsets[1].wide).map(|(a, b)| a.wrapping_add(*b)))
        }
    }
}

fn shifted(out: &mut Column, bytes: &[u8], offsets: &[u64], shift: u64) {
    gather(out, bytes, offsets.iter().map(move |offset| offset.wrapping_add(shift)));
}

#[inline]
fn gather(out: &mut Column, bytes: &[u8], offsets: impl Iterator<Item = u64>) {
    if out.ty.bits() == 1 {
        return out.narrow.extend(offsets.map(|bit| u32::from(at::<1>(bytes, bit / 8)[0] >> (bit % 8) & 1)));
    }
    by_width!(out, |values, read| values.extend(offsets.map(move |offset| read(at(bytes, offset)))));
}

pub fn run(out: &mut Column, bytes: &[u8], run: Run, start: u64, len: usize) {
    let stride = run.stride as u64;
    stretched(out, bytes, &[Stretch { start: run.start as u64, stride, len }], start * stride);
}

/// The offsets as stretches of values of `size` bytes; none if these would be too short to pay.
pub fn stretches(offsets: &[u64], size: u64) -> Vec<Stretch> {
    const LEAST_MEAN_LENGTH: usize = 8;
    let (mut found, mut rest) = (Vec::new(), offsets);
    while let Some(&start) = rest.first() {
        if found.len() * LEAST_MEAN_LENGTH >= offsets.len() {
            return Vec::new();
        }
        let stride = if rest.get(1) == Some(&start) { 0 } else { size };
        let len = 1 + rest.windows(2).take_while(|pair| pair[1].wrapping_sub(pair[0]) == stride).count();
        found.push(Stretch { start, stride, len });
        rest = &rest[len..];
    }
    found
}

/// The stretches, each moved by `shift` bytes.
pub fn stretched(out: &mut Column, bytes: &[u8], stretches: &[Stretch], shift: u64) {
    by_width!(out, |values, read| copy(values, bytes, stretches, shift, read));
}

#[multiversion(targets("x86_64+avx2"))]
fn copy<const N: usize, W: Copy + Default>(
    values: &mut Vec<W>,
    bytes: &[u8],
    stretches: &[Stretch],
    shift: u64,
    read: impl Fn([u8; N]) -> W + Copy,
) {
    for &Stretch { start, stride, len } in stretches {
        let start = start.wrapping_add(shift);
        match bytes.get(start as usize..).and_then(|rest| rest.get(..len * N)) {
            // One value stands for the whole column.
            _ if stride == 0 && stretches.len() == 1 => values.push(read(at(bytes, start))),
            _ if stride == 0 => values.extend(std::iter::repeat_n(read(at(bytes, start)), len)),
            Some(packed) if stride == N as u64 => {
                kernels::append(values, packed.as_chunks().0.iter().map(move |&bytes| read(bytes)));
            }
            _ => values.extend((0..len as u64).map(|k| read(at(bytes, start.wrapping_add(k * stride))))),
        }
    }
}
