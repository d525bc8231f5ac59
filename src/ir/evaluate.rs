//! Computes operations on the CPU, and follows the bits that nothing has set through them.

use super::{Binary, Op, Routine, Unary, Value};

/// A word, of which some bits may be unset: they hold something, but nothing has chosen what.
///
/// A result's bit is unset if it could depend on one. The rules may say so of more bits than do, and
/// never of fewer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bits {
    pub value: u32,
    pub unset: u32,
}

impl From<u32> for Bits {
    fn from(value: u32) -> Bits {
        Bits { value, unset: 0 }
    }
}

impl Bits {
    #[inline(always)]
    fn least(self) -> u32 {
        self.value & !self.unset
    }

    #[inline(always)]
    fn greatest(self) -> u32 {
        self.value | self.unset
    }

    /// The unset bits of a select on this. If the choice itself is open, those are all in which the sides may differ.
    #[inline(always)]
    pub fn unset_of_select(self, if_set: Bits, if_clear: Bits) -> u32 {
        match (self.least() != 0, self.unset != 0) {
            (true, _) => if_set.unset,
            (false, false) => if_clear.unset,
            (false, true) => if_set.unset | if_clear.unset | (if_set.value ^ if_clear.value),
        }
    }
}

#[inline(always)]
fn all_if(is_open: bool) -> u32 {
    u32::from(is_open).wrapping_neg()
}

impl Unary {
    #[inline(always)]
    pub fn unset(self, x: Bits) -> u32 {
        match self {
            Unary::LeadingZeros => 63 & all_if(x.unset > x.least()),
            Unary::CountOnes => 63 & all_if(x.unset != 0),
            Unary::Reverse => x.unset.reverse_bits(),
        }
    }
}

impl Binary {
    #[inline(always)]
    pub fn unset(self, x: Bits, y: Bits) -> u32 {
        let any = x.unset | y.unset;
        let is_less_open = |x: Bits, y: Bits| (x.least() < y.greatest()) != (x.greatest() < y.least());
        let biased = |bits: Bits| Bits { value: bits.value ^ 1 << 31, ..bits };
        // From its lowest unset bit up, moved by the other factor's trailing zeros. A zero hides nothing.
        let in_product = |own: Bits, other: Bits| {
            let lowest = (other.greatest() & other.greatest().wrapping_neg()).max(1);
            (own.unset | own.unset.wrapping_neg()).wrapping_mul(lowest)
        };
        match self {
            // A carry is open where the least and the greatest sum differ.
            Binary::Add => {
                any | (x.least().wrapping_add(y.least()) ^ x.greatest().wrapping_add(y.greatest()))
            }
            Binary::Subtract => {
                any | (x.least().wrapping_sub(y.greatest()) ^ x.greatest().wrapping_sub(y.least()))
            }
            Binary::Multiply => in_product(x, y) | in_product(y, x),
            Binary::MultiplyHigh | Binary::Divide => all_if(any != 0),
            Binary::And => any & x.greatest() & y.greatest(),
            Binary::Or => any & !x.least() & !y.least(),
            Binary::Xor => any,
            Binary::ShiftLeft | Binary::ShiftRight | Binary::ShiftRightSigned => {
                self.apply(x.unset, y.value) | all_if((y.unset != 0) & (x.greatest() != 0))
            }
            Binary::Equal => ((any != 0) & ((x.value ^ y.value) & !any == 0)).into(),
            Binary::Less => is_less_open(x, y).into(),
            Binary::LessSigned => is_less_open(biased(x), biased(y)).into(),
        }
    }

    /// Has a loop for each operation, so that the compiler can vectorise each.
    #[inline(always)]
    pub fn in_each_lane<const N: usize>(self, compute: impl Fn(Binary, usize) -> u32) -> [u32; N] {
        let mut words = [0; N];
        macro_rules! loops {
            ($($name:ident)*) => {
                match self {
                    $(Binary::$name => for (lane, word) in words.iter_mut().enumerate() {
                        *word = compute(Binary::$name, lane);
                    })*
                }
            };
        }
        loops!(Add Subtract Multiply MultiplyHigh Divide And Or Xor ShiftLeft ShiftRight ShiftRightSigned
            Equal Less LessSigned);
        words
    }
}

impl Routine {
    /// The results for one set of inputs.
    pub fn evaluate(&self, inputs: &[u32]) -> Vec<u32> {
        let inputs: Vec<Bits> = inputs.iter().map(|&word| word.into()).collect();
        self.evaluate_bits(&inputs).iter().map(|bits| bits.value).collect()
    }

    /// The same with unset bits.
    pub fn evaluate_bits(&self, inputs: &[Bits]) -> Vec<Bits> {
        let read = |values: &[Bits], value: Value| match value {
            Value::Constant(word) => word.into(),
            Value::Node(index) => values[index as usize],
        };
        let mut values = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            let argument = |index: usize| read(&values, node.arguments[index]);
            values.push(match node.op {
                Op::Input(index) => inputs[index],
                Op::Unary(unary) => {
                    Bits { value: unary.apply(argument(0).value), unset: unary.unset(argument(0)) }
                }
                Op::Binary(binary) => {
                    let (x, y) = (argument(0), argument(1));
                    Bits { value: binary.apply(x.value, y.value), unset: binary.unset(x, y) }
                }
                _ => {
                    let [bit, if_set, if_clear] = [0, 1, 2].map(argument);
                    let value = if bit.value != 0 { if_set.value } else { if_clear.value };
                    Bits { value, unset: bit.unset_of_select(if_set, if_clear) }
                }
            });
        }
        self.results.iter().map(|&value| read(&values, value)).collect()
    }
}
