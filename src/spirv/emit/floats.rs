//! The device's own floats, for `DeviceOp::Float`.

use rspirv::dr::Operand;
use rspirv::spirv::Op;

use super::module::{Id, ModuleWriter};
use crate::ir::float::SingleOperation;

/// With these, Vulkan defines every bit of a sum or a product of numbers that are not denormal.
pub const FLOAT_FEATURES: [&str; 6] = [
    "shaderFloat64",
    "shaderRoundingModeRTEFloat16",
    "shaderRoundingModeRTEFloat32",
    "shaderRoundingModeRTEFloat64",
    "shaderSignedZeroInfNanPreserveFloat32",
    "shaderSignedZeroInfNanPreserveFloat64",
];

const LEAST_NORMAL: u32 = 0x80_0000;
const NAN: u32 = 0x7fc0_0000;

/// The bits that an f64 has beyond those of an f32.
const EXTRA_BITS: u32 = 29;

impl ModuleWriter {
    pub fn float_operation(&self, operation: SingleOperation, sources: &[Id]) -> Id {
        let single = self.float_type(32);
        let source = |index: usize| self.convert(Op::Bitcast, single, sources[index]);
        let (x, y) = (source(0), source(1));
        let (result, is_zero) = match operation {
            SingleOperation::Add => {
                let cancels = self.bit(Op::FOrdEqual, [x, self.convert(Op::FNegate, single, y)]);
                (self.rounded(Op::FAdd, single, [x, y]), cancels)
            }
            SingleOperation::Multiply => {
                let has_zero =
                    self.bit(Op::LogicalOr, [x, y].map(|x| self.against_zero(Op::FOrdEqual, 32, x)));
                (self.rounded(Op::FMul, single, [x, y]), has_zero)
            }
            SingleOperation::Fma => self.fused([x, y, source(2)]),
        };
        let word = self.word(Op::Bitcast, [result]);
        let magnitude = self.word(Op::BitwiseAnd, [word, self.constant(u32::MAX >> 1)]);
        let is_large = self.bit(Op::UGreaterThan, [magnitude, self.constant(LEAST_NORMAL)]);
        self.word(Op::Select, [self.bit(Op::LogicalOr, [is_zero, is_large]), word, self.constant(NAN)])
    }

    /// `x * y + z`, and whether it is exactly zero. A driver need not fuse its own `Fma`.
    ///
    /// The product is exact in f64, but the sum is rounded there and then again to f32. That goes wrong if
    /// the first rounding lands midway between two f32: `1 + 2^-24 + 2^-70` would become a tie, and then 1.
    /// So such a sum moves one step toward what it lost, which Knuth's TwoSum gives exactly.
    fn fused(&self, sources: [Id; 3]) -> (Id, Id) {
        let (double, pair) = (self.float_type(64), self.vector_type(2));
        let [x, y, z] = sources.map(|source| self.convert(Op::FConvert, double, source));
        let [plus, minus, times] =
            [Op::FAdd, Op::FSub, Op::FMul].map(|op| move |x, y| self.rounded(op, double, [x, y]));
        let product = times(x, y);
        let sum = plus(product, z);
        let from_z = minus(sum, product);
        let lost = plus(minus(product, minus(sum, from_z)), minus(z, from_z));

        let words = self.convert(Op::Bitcast, pair, sum);
        let low = self.part(words, 0);
        let extra = self.word(Op::BitwiseAnd, [low, self.constant((1 << EXTRA_BITS) - 1)]);
        let is_tie = self.bit(Op::IEqual, [extra, self.constant(1 << (EXTRA_BITS - 1))]);
        let outward = times(lost, sum);
        let steps = [(Op::FOrdGreaterThan, 1), (Op::FOrdLessThan, u32::MAX)];
        let low = steps.into_iter().fold(low, |low, (comparison, step)| {
            let moves = self.bit(Op::LogicalAnd, [is_tie, self.against_zero(comparison, 64, outward)]);
            self.word(Op::Select, [moves, self.word(Op::IAdd, [low, self.constant(step)]), low])
        });
        let words =
            self.compute(Op::CompositeConstruct, pair, [low, self.part(words, 1)].map(Operand::IdRef));
        let result =
            self.convert(Op::FConvert, self.float_type(32), self.convert(Op::Bitcast, double, words));
        (result, self.against_zero(Op::FOrdEqual, 64, sum))
    }

    fn against_zero(&self, comparison: Op, width: u32, x: Id) -> Id {
        self.bit(comparison, [x, self.float_zero(width)])
    }

    fn convert(&self, op: Op, ty: Id, x: Id) -> Id {
        self.compute(op, ty, [Operand::IdRef(x)])
    }
}
