//! The builder's arithmetic against the host's, its folding against not folding, the rules for unset
//! bits against other values of those bits, and the verifier against broken blocks.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::verify::Flaw;
use super::{
    Binary, Bits, Block, Builder, Node, Op, Position, Routine, Unary, Value, Variable, Wide, verify,
};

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

    #[test]
    fn no_set_bit_of_a_result_depends_on_an_unset_bit(words in [[hard_word(), hard_word(), hard_word()], [hard_word(), hard_word(), hard_word()], [hard_word(), hard_word(), hard_word()]]) {
        let [values, unset, flips] = words;
        let [x, y, z] = [0, 1, 2].map(|index| Bits { value: values[index], unset: unset[index] });
        let [other_x, other_y, other_z] = [0, 1, 2].map(|index| values[index] ^ unset[index] & flips[index]);
        for binary in OPERATIONS {
            let changed = binary.apply(x.value, y.value) ^ binary.apply(other_x, other_y);
            prop_assert_eq!(changed & !binary.unset(x, y), 0, "{:?}", binary);
            prop_assert_eq!(binary.unset(x.value.into(), y.value.into()), 0);
        }
        for unary in [Unary::LeadingZeros, Unary::CountOnes, Unary::Reverse] {
            prop_assert_eq!((unary.apply(x.value) ^ unary.apply(other_x)) & !unary.unset(x), 0, "{:?}", unary);
        }
        let changed = if z.value != 0 { x.value } else { y.value } ^ if other_z != 0 { other_x } else { other_y };
        prop_assert_eq!(changed & !z.unset_of_select(x, y), 0);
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

#[test]
fn the_verifier_names_each_kind_of_flaw() {
    let node = |op, arguments: &[Value]| Node { op, arguments: arguments.to_vec() };
    let (first, second, ended) = (Value::Node(0), Value::Node(1), Value::from(Position::Ended));
    let flaw = |second: Node, next: Value| {
        let block =
            Block { nodes: vec![node(Op::Get(Variable(0)), &[]), second], next, successors: Vec::new() };
        verify(&[block], |_| false).err().map(|malformed| malformed.flaw)
    };
    let add = |arguments: &[Value]| node(Op::Binary(Binary::Add), arguments);
    assert_eq!(flaw(add(&[first, first]), ended), None);
    assert_eq!(flaw(add(&[first, second]), ended), Some(Flaw::Argument));
    assert_eq!(flaw(add(&[first]), ended), Some(Flaw::ArgumentCount));
    assert_eq!(flaw(node(Op::Result(0), &[first]), ended), Some(Flaw::Result));
    assert_eq!(flaw(node(Op::Input(0), &[]), ended), Some(Flaw::Misplaced));
    assert_eq!(flaw(node(Op::Binary(Binary::ShiftLeft), &[first, first]), ended), Some(Flaw::Range));
    assert_eq!(
        flaw(node(Op::GetIndexed { first: Variable(0), count: 9 }, &[first]), ended),
        Some(Flaw::Range)
    );
    assert_eq!(flaw(add(&[first, first]), second), Some(Flaw::Divergent));
    assert_eq!(flaw(add(&[first, first]), Position::At(0).into()), Some(Flaw::Successor));
}
