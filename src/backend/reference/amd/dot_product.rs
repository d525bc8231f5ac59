//! A fast path for the routine behind WMMA, which is most of the time of a matrix product.
//!
//! Like the host's floats, it takes only ordinary numbers, and a test holds it to the routine. Here those
//! are finite 16-bit factors, and f32 sums that are normal or zero. `amd::ops::dot` explains the rules.

use multiversion::multiversion;

use super::step::{Detail, File};
use crate::amd::isa::Generation;
use crate::amd::ops::{Accumulator, DotProduct};

const NO_GRID: i32 = -1024;

/// `±magnitude * 2^grid`. `sign` is all ones for a negative term.
#[derive(Clone, Copy)]
struct Term {
    sign: i32,
    magnitude: i32,
    grid: i32,
}

impl Term {
    #[inline(always)]
    fn signed(self) -> i32 {
        (self.magnitude ^ self.sign) - self.sign
    }
}

/// `units` of one grid in those of a coarser one, rounded down.
#[inline(always)]
fn coarsened(units: i32, from: i32, to: i32) -> i32 {
    units >> (to - from).min(31)
}

/// Tells whether it could give the call's result.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2+fma"))]
pub fn multiply_rows<const N: usize>(product: &DotProduct, call: &Detail, file: &mut File<N>) -> bool {
    let &DotProduct { generation, factors: [factor, other], accumulator, words_per_step, words } = product;
    if factor != other
        || factor.bits() != 16
        || accumulator != Accumulator::F32
        || words % words_per_step != 0
    {
        return false;
    }
    let (x, y) = call.sources[1..].split_at(words);
    let (mut sums, mut is_odd) = (*file.row(y[words]), false);
    for (x, y) in x.chunks(words_per_step).zip(y.chunks(words_per_step)) {
        let pair = |index: usize| [file.row(x[index]), file.row(y[index])];
        is_odd |= match (generation == Generation::Rdna3, words_per_step, factor.fraction_bits()) {
            (true, 1, 10) => step::<N, 1, 10>([pair(0)], &mut sums),
            (true, 1, 7) => step::<N, 1, 7>([pair(0)], &mut sums),
            (false, 2, 10) => step::<N, 2, 10>([pair(0), pair(1)], &mut sums),
            (false, 2, 7) => step::<N, 2, 7>([pair(0), pair(1)], &mut sums),
            _ => true,
        };
    }
    if !is_odd {
        file.set(call.results[0], sums);
    }
    !is_odd
}

/// Adds the products of one word as RDNA3 does, or of two as RDNA4 does. Tells whether some lane is not ordinary.
#[inline(always)]
fn step<const N: usize, const WORDS: usize, const FRACTION: u32>(
    rows: [[&[u32; N]; 2]; WORDS],
    sums: &mut [u32; N],
) -> bool {
    // A copy, which the compiler knows to overlap no source.
    let (mut own, mut is_odd) = (*sums, false);
    for (lane, sum) in own.iter_mut().enumerate() {
        let field = (*sum >> 23 & 0xff) as i32;
        is_odd |= (field == 0xff) | (field == 0) & (*sum << 1 != 0);
        let old = Term {
            sign: *sum as i32 >> 31,
            magnitude: if field == 0 { 0 } else { ((*sum & 0x7f_ffff | 1 << 23) << 3) as i32 },
            grid: if (field == 0) & (WORDS == 1) { NO_GRID } else { field.max(1) - 127 } - 26,
        };
        let (mut products, mut grid) = ([[old; 2]; WORDS], old.grid);
        for (terms, [x, y]) in products.iter_mut().zip(&rows) {
            let (x, y) = (x[lane], y[lane]);
            terms[0] = multiply::<FRACTION>(x, y, WORDS == 2, &mut is_odd);
            terms[1] = multiply::<FRACTION>(x >> 16, y >> 16, WORDS == 2, &mut is_odd);
            grid = grid.max(terms[0].grid).max(terms[1].grid);
        }
        let (mut total, mut sign) = (coarsened(old.magnitude, old.grid, grid), 0);
        if WORDS == 1 {
            for term in &products[0] {
                total += coarsened(term.magnitude, term.grid, grid) ^ term.sign ^ old.sign;
            }
            (total, sign) = (if grid == NO_GRID { 0 } else { total }, old.sign);
        } else {
            total = if (total == 0) & (grid > -126) { 0 } else { coarsened(old.signed(), old.grid, grid) };
            for [low, high] in &products {
                let own = low.grid.max(high.grid);
                total += coarsened(
                    coarsened(low.signed(), low.grid, own) + coarsened(high.signed(), high.grid, own),
                    own,
                    grid,
                );
            }
        }
        let rounded = (total as f32).to_bits();
        is_odd |= (total != 0) & !(1..0xff).contains(&((rounded >> 23 & 0xff) as i32 + grid));
        *sum = if total == 0 { 0 } else { rounded.wrapping_add((grid << 23) as u32) ^ (sign << 31) as u32 };
    }
    *sums = own;
    is_odd
}

/// Of the low halves of two words. RDNA3 flushes the denormals of bf16 alone.
#[inline(always)]
fn multiply<const FRACTION: u32>(x: u32, y: u32, is_rdna4: bool, is_odd: &mut bool) -> Term {
    let top_field = (1 << (15 - FRACTION)) - 1;
    let (mut magnitude, mut grid) = (1 << (24 - 2 * FRACTION), -24);
    for &bits in &[x, y] {
        let (field, fraction) = ((bits >> FRACTION) as i32 & top_field, bits as i32 & ((1 << FRACTION) - 1));
        let denormal = if is_rdna4 || FRACTION == 10 { fraction } else { 0 };
        *is_odd |= field == top_field;
        magnitude *= if field == 0 { denormal } else { fraction | 1 << FRACTION };
        grid += field.max(1) - top_field / 2;
    }
    Term { sign: ((x ^ y) << 16) as i32 >> 31, magnitude, grid: if magnitude == 0 { NO_GRID } else { grid } }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::step::{Row, Slot, Task};
    use super::*;
    use crate::amd::ops::Factor;
    use crate::ir::{Routine, Variable};

    /// Two factors whose exponents are near zero, at either end, or anything.
    fn word() -> impl Strategy<Value = u32> {
        let half = || prop_oneof![4 => 0x3000..0x4800u32, 1 => Just(0), 1 => 0..0x800u32, 1 => 0..0x8000u32];
        (half(), half(), any::<u32>()).prop_map(|(low, high, signs)| high << 16 | low | signs & 0x8000_8000)
    }

    fn fast_and_exact(generation: Generation, factor: Factor, words: [u32; 9]) -> (Option<u32>, u32) {
        let words_per_step = if generation == Generation::Rdna3 { 1 } else { 2 };
        let product = DotProduct {
            generation,
            factors: [factor; 2],
            accumulator: Accumulator::F32,
            words_per_step,
            words: 4,
        };
        let exact = Routine::shared(("test", product), 9, |b, inputs| {
            vec![product.apply(b, 0.into(), [&inputs[..4], &inputs[4..8]], inputs[8])]
        });
        let mut file =
            File { rows: [0].iter().chain(&words).map(|&word| Row([word])).collect(), scalars: Vec::new() };
        let sources: Vec<Slot> = (0..10).map(|number| Slot::new(number, false)).collect();
        let call = Detail { task: Task::GetIndexed(Variable(0)), results: vec![sources[0]], sources };
        (multiply_rows(&product, &call, &mut file).then(|| file.rows[0].0[0]), exact.evaluate(&words)[0])
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_fast_path_gives_the_routines_bits(words in prop::array::uniform9(word())) {
            for generation in [Generation::Rdna3, Generation::Rdna4] {
                for factor in [Factor::F16, Factor::Bf16] {
                    let (fast, exact) = fast_and_exact(generation, factor, words);
                    prop_assert!(fast.is_none_or(|fast| fast == exact), "{generation:?} {factor:?}: {fast:x?}, not {exact:#x}");
                    let is_tame = words.iter().all(|word| (0x3000..0x4800).contains(&(word >> 16 & 0x7fff)) && word & 0x7fff < 0x4800);
                    prop_assert!(fast.is_some() || !is_tame);
                }
            }
        }
    }
}
