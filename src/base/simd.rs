//! Loops over lanes, in the forms that the compiler turns into a few vector instructions.
//!
//! All are inlined, so that they take on the CPU features of their caller. Forms that look the same
//! can be ten times slower: `benches/kernels` shows it.

/// Unlike `array::from_fn`, it is sure to be inlined.
#[inline(always)]
pub fn each_lane<const N: usize>(compute: impl Fn(usize) -> u32) -> [u32; N] {
    let mut words = [0; N];
    for (lane, word) in words.iter_mut().enumerate() {
        *word = compute(lane);
    }
    words
}

/// A bit for each of the first `N` lanes, up to 64, for which `holds`.
#[inline(always)]
pub fn lanes_where<const N: usize>(holds: impl Fn(usize) -> bool) -> u64 {
    if N == 8 {
        let words = each_lane(
            #[inline(always)]
            |lane| all_if(holds(lane)),
        );
        return wide::i32x8::new(bytemuck::cast::<[u32; 8], _>(words)).to_bitmask().into();
    }
    let mut bytes = [0; 64];
    for (lane, byte) in bytes.iter_mut().enumerate().take(N) {
        *byte = -i8::from(holds(lane));
    }
    let mut bits = 0;
    for (index, &run) in bytes.as_chunks().0.iter().enumerate().take(N.div_ceil(16)) {
        bits |= u64::from(wide::i8x16::new(run).to_bitmask()) << (16 * index);
    }
    bits
}

#[inline(always)]
pub fn all_if(holds: bool) -> u32 {
    u32::from(holds).wrapping_neg()
}

/// With `if`, the compiler would choose between the two addresses, and load lane by lane.
#[inline(always)]
pub fn choose(holds: bool, if_so: u32, if_not: u32) -> u32 {
    if_so & all_if(holds) | if_not & !all_if(holds)
}

/// All ones in each lane whose bit is set in `mask`.
#[inline(always)]
pub fn lanes_of<const N: usize>(mask: u32) -> [u32; N] {
    const BITS: [u32; 16] = [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768];
    // If the compiler saw these, it would test the first and the last lane apart from the others.
    let bits = std::hint::black_box(&BITS);
    each_lane(
        #[inline(always)]
        |lane| all_if(mask & bits[lane] != 0),
    )
}

/// `new` in each lane whose bit is set in `mask`, and `old` in the others.
#[inline(always)]
pub fn merge<const N: usize>(mask: u32, new: &[u32; N], old: &[u32; N]) -> [u32; N] {
    let taken = lanes_of::<N>(mask);
    each_lane(
        #[inline(always)]
        |lane| new[lane] & taken[lane] | old[lane] & !taken[lane],
    )
}

#[inline(always)]
pub fn or_of_lanes<const N: usize>(words: &[u32; N]) -> u32 {
    let mut all = 0;
    for word in words {
        all |= word;
    }
    all
}

/// Whether each word is `stride` more than the one before, wrapping.
#[inline(always)]
pub fn has_stride<const N: usize>(words: &[u32; N], stride: u32) -> bool {
    // If the compiler saw that the first lane must match, it would split the vectors to skip that one.
    let first = words[std::hint::black_box(0) % N];
    let matching = lanes_where::<N>(
        #[inline(always)]
        |lane| words[lane].wrapping_sub(stride * lane as u32) == first,
    );
    matching == u64::MAX >> (64 - N)
}
