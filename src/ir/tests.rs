//! The builder's arithmetic against the host's, and its folding against not folding.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Binary, Builder, Routine, Value, Wide};

const OPERATIONS: [Binary; 14] = {
    use Binary::*;
    [
        Add,
        Subtract,
        Multiply,
        MultiplyHigh,
        Divide,
        And,
        Or,
        Xor,
        ShiftLeft,
        ShiftRight,
        ShiftRightSigned,
        Equal,
        Less,
        LessSigned,
    ]
};

fn hard_word() -> impl Strategy<Value = u32> {
    prop_oneof![
        any::<u32>(),
        0..4u32,
        (0..32u32, 0..2u32).prop_map(|(bit, less)| (1 << bit) - less),
        Just(u32::MAX)
    ]
}

fn hard_pair() -> impl Strategy<Value = u64> {
    (hard_word(), hard_word()).prop_map(|(hi, lo)| u64::from(hi) << 32 | u64::from(lo))
}

fn on_pairs(x: u64, y: u64, body: fn(&Builder, Wide, Wide) -> Wide) -> u64 {
    let routine = Routine::build(4, |b, words| {
        body(b, Wide::new(words[0], words[1]), Wide::new(words[2], words[3])).words().to_vec()
    });
    let words = routine.evaluate(&[x as u32, (x >> 32) as u32, y as u32, (y >> 32) as u32]);
    u64::from(words[1]) << 32 | u64::from(words[0])
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn pairs_compute_as_u64(x in hard_pair(), y in hard_pair()) {
        prop_assert_eq!(on_pairs(x, y, |b, x, y| b.add64(x, y)), x.wrapping_add(y));
        prop_assert_eq!(on_pairs(x, y, |b, x, y| b.sub64(x, y)), x.wrapping_sub(y));
        prop_assert_eq!(on_pairs(x, y, |b, x, y| b.shl64(x, y.lo)), x.wrapping_shl(y as u32));
        prop_assert_eq!(on_pairs(x, y, |b, x, y| b.shr64(x, y.lo)), x.wrapping_shr(y as u32));
        prop_assert_eq!(on_pairs(x, y, |b, x, y| b.sar64(x, y.lo)), (x as i64).wrapping_shr(y as u32) as u64);
        prop_assert_eq!(on_pairs(x, y, |b, x, y| b.ult64(x, y).into()), u64::from(x < y));
        prop_assert_eq!(on_pairs(x, y, |b, x, y| b.slt64(x, y).into()), u64::from((x as i64) < y as i64));
        prop_assert_eq!(on_pairs(x, y, |b, x, _| b.clz64(x).into()), u64::from(x.leading_zeros()));
        prop_assert_eq!(on_pairs(x, y, |b, x, _| b.ctz64(x).into()), u64::from(x.trailing_zeros()));
        let product = i64::from(x as i32) * i64::from(y as i32);
        prop_assert_eq!(on_pairs(x, y, |b, x, y| b.smulhi(x.lo, y.lo).into()), product as u64 >> 32);
    }

    /// Each step picks an operation, or past the last a select, and its operands among what came before.
    #[test]
    fn folding_changes_no_result(
        words in [hard_word(), hard_word(), hard_word(), hard_word(), hard_word()],
        steps in prop::collection::vec((0..OPERATIONS.len() + 2, any::<[usize; 3]>()), 1..24),
    ) {
        let mut expected = words.to_vec();
        let routine = Routine::build(2, |b, inputs| {
            let mut values: Vec<Value> = inputs.iter().copied().chain(words[2..].iter().map(|&word| word.into())).collect();
            for &(choice, picks) in &steps {
                let [x, y, z] = picks.map(|pick| pick % values.len());
                let (value, word) = match OPERATIONS.get(choice) {
                    Some(&binary) => (b.binary(binary, values[x], values[y]), binary.apply(expected[x], expected[y])),
                    None => (b.select(b.ne(values[z], 0), values[x], values[y]), expected[if expected[z] != 0 { x } else { y }]),
                };
                values.push(value);
                expected.push(word);
            }
            values
        });
        prop_assert_eq!(routine.evaluate(&words[..2]), expected);
    }
}
