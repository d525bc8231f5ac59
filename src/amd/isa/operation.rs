//! What an instruction is and does, whatever its name and number are in a generation.

use super::{Counter, ImageTraits, Signature, Waits};
use crate::amd::ops::Meaning;

/// An operation with the forms and modifiers that its signature implies.
pub fn op(name: impl Into<String>, facts: Facts, signature: Signature, meaning: Meaning) -> Operation {
    Operation {
        name: name.into(),
        facts,
        signature,
        traits: Traits::empty(),
        image: ImageTraits::empty(),
        meaning,
    }
}

pub struct Operation {
    /// Its mnemonic in the first generation that has it, or `mnemonic/rdna3` if that one changed its
    /// meaning. The tables refer to it by this.
    pub name: String,
    pub facts: Facts,
    pub signature: Signature,
    pub traits: Traits,
    pub image: ImageTraits,
    pub meaning: Meaning,
}

impl Operation {
    pub fn with(self, traits: Traits) -> Operation {
        Operation { traits: self.traits | traits, ..self }
    }

    /// Why it does not run, if it does not.
    pub fn refusal(&self) -> Option<&'static str> {
        match self.meaning {
            Meaning::Refused(reason) => Some(reason),
            Meaning::Nothing | Meaning::Runs(_) => None,
        }
    }

    /// Of the refused instructions, text may hold only those that a compiler's output has.
    pub fn assembles(&self) -> bool {
        self.refusal().is_none() || self.facts.flow == Flow::DeadEnd
    }
}

/// What the rest of the engine has to know of an operation without running it. There is no default,
/// so a new load cannot pass for one that is finished at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Facts {
    pub class: Class,
    pub flow: Flow,
    /// Where it is counted until it has finished. `Instruction::is_counted_on` narrows this.
    pub counters: &'static [Counter],
    pub precision: Precision,
}

impl Facts {
    /// Scalar arithmetic, whose every bit is known.
    pub const SCALAR: Facts = Facts::instant(Class::Scalar, Flow::Next);
    /// Vector arithmetic, whose every bit is known.
    pub const VECTOR: Facts = Facts::instant(Class::Vector, Flow::Next);
    pub const APPROXIMATE: Facts = Facts { precision: Precision::Approximate, ..Facts::VECTOR };
    pub const HINT: Facts = Facts::instant(Class::Hint, Flow::Next);

    pub const fn control(flow: Flow) -> Facts {
        Facts::instant(Class::Control, flow)
    }

    /// Of an exact operation that has finished when the next one starts.
    pub const fn instant(class: Class, flow: Flow) -> Facts {
        Facts { class, flow, counters: &[], precision: Precision::Exact }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Scalar,
    Vector,
    /// A product of matrices that are spread over the lanes.
    Matrix,
    Load,
    Store,
    Atomic,
    /// Moves values between lanes through the LDS unit, and touches no memory.
    Shuffle,
    /// Branches, barriers and hardware registers.
    Control,
    Wait(Waits),
    /// Speaks to caches or the scheduler, and changes no result.
    Hint,
    /// Needs hardware that is not modelled.
    Unmodelled,
}

/// Where a wave goes after the instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Next,
    /// To the next, once the group has arrived.
    Barrier,
    /// To its label or to the next.
    Branch,
    /// To its label.
    Jump,
    /// To its label, and later back to the next.
    Call,
    /// To an address in registers.
    ComputedJump,
    ComputedCall,
    End,
    /// Nowhere: a compiler leaves it where a check fails or a call does not return.
    DeadEnd,
}

impl Flow {
    /// Whether the next instruction can follow. A call is taken to return.
    pub fn goes_on(self) -> bool {
        match self {
            Flow::Next | Flow::Barrier | Flow::Branch | Flow::Call | Flow::ComputedCall => true,
            Flow::Jump | Flow::ComputedJump | Flow::End | Flow::DeadEnd => false,
        }
    }

    pub fn is_call(self) -> bool {
        matches!(self, Flow::Call | Flow::ComputedCall)
    }

    pub fn is_computed(self) -> bool {
        matches!(self, Flow::ComputedJump | Flow::ComputedCall)
    }
}

/// How far another implementation has to agree with this one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Exact,
    /// Any result that is close enough is right.
    Approximate,
    /// Its rounding, its NaNs or the order of its lanes is our assumption.
    Assumed,
}

bitflags::bitflags! {
    /// What an operation's signature does not tell about its assembly text, encodings and operands.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Traits: u32 {
        /// An integer instruction whose VOP3 form takes `clamp`.
        const CLAMP = 1;
        /// A VOP3 instruction that takes `op_sel`.
        const OP_SEL = 1 << 1;
        /// A DS instruction with `offset0` and `offset1`.
        const TWO_OFFSETS = 1 << 2;
        /// A DS or GLOBAL instruction with no address register.
        const NO_ADDRESS = 1 << 3;
        /// An SMEM instruction whose base is a buffer descriptor.
        const DESCRIPTOR = 1 << 4;
        /// A float instruction that takes no `mul` or `div`.
        const NO_OMOD = 1 << 5;
        /// A VOP2 instruction with no VOP3 form.
        const NO_VOP3 = 1 << 6;
        /// A 32-bit vector instruction with neither a DPP nor an SDWA form.
        const NO_DPP = 1 << 7;
        /// A vector instruction that may read one scalar value, not the usual two.
        const ONE_SCALAR = 1 << 8;
        /// `m0` picks a register that it reads or writes.
        const RELATIVE = 1 << 9;
        /// The hardware swaps its first two sources, as in `v_subrev_f32`.
        const REVERSED = 1 << 10;
        /// Its result is its own address.
        const READS_PC = 1 << 11;
        /// It reads `vcc`, which its signature does not show.
        const TESTS_VCC = 1 << 12;
        /// A load that can write LDS in place of a register.
        const TO_LDS = 1 << 13;
        /// A DS instruction whose offset is a pattern of lanes.
        const SWIZZLE = 1 << 14;
        /// A DS instruction whose offsets count in steps of 64 elements.
        const STRIDE_64 = 1 << 15;
        /// Assemblers fill the space between functions with it.
        const PADDING = 1 << 16;
        /// Its immediate becomes MODE's denormal bits.
        const SETS_DENORMALS = 1 << 17;
        /// Its immediate becomes MODE's rounding bits.
        const SETS_ROUNDING = 1 << 18;
        /// A VOP3 instruction that LLVM counts as a 32-bit form, which it was before RDNA.
        const WAS_SHORT = 1 << 19;
        /// An instruction on 16 plain bits whose sources take `neg` and `abs`, as an f16 does.
        const SIGN_MODIFIERS = 1 << 20;
        /// A product of integers, where `neg_lo` says which of the first two sources are signed.
        const SIGNS_BY_NEG = 1 << 21;
/// A float instruction that takes no `clamp`.
const NO_CLAMP = 1 << 22;
        /// `byte_sel` picks a byte of its source.
        const BYTE_SOURCE = 1 << 23;
        /// `byte_sel` picks a byte of its result.
        const BYTE_RESULT = 1 << 24;
        /// A matrix product whose last operand holds indices, of which `index_key` picks a set.
        const SPARSE = 1 << 25;
        /// It tells the group that the wave has arrived at the barrier, and does not wait.
        const SIGNALS_BARRIER = 1 << 26;
    }
}
