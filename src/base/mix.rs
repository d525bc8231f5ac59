//! The one random generator. Stored snapshots depend on every bit of it, so it never changes.

/// Output number `coordinate` of SplitMix64 (Steele, Lea and Flood) started at `state`.
#[inline]
pub fn mix(state: u64, coordinate: u64) -> u64 {
    let z = state.wrapping_add(coordinate.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ z >> 31
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_generator_is_splitmix64() {
        // The published test vector for the seed 1234567.
        let expected = [6457827717110365317, 3203168211198807973, 9817491932198370423];
        assert_eq!([0, 1, 2].map(|n| mix(1234567, n)), expected);
    }
}
