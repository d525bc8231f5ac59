//! One row of the opcode table.

use std::fmt;

use super::Signature;
use crate::amd::ops::Meaning;

/// A row that every target has, with the forms and modifiers that its signature implies.
pub fn op(mnemonic: impl Into<String>, encoding: Encoding, signature: Signature, meaning: Meaning) -> Op {
    Op { mnemonic: mnemonic.into(), encoding, targets: Target::ALL, signature, traits: Traits::NONE, meaning }
}

pub struct Op {
    /// In lower case, without a suffix such as `_e32`.
    pub mnemonic: String,
    pub encoding: Encoding,
    pub targets: &'static [Target],
    pub signature: Signature,
    pub traits: Traits,
    pub meaning: Meaning,
}

impl Op {
    /// Holds the row to [`Target::GFX1030`], [`Target::GFX1013`] or [`Target::MAD`].
    pub fn only(self, targets: &'static [Target]) -> Op {
        Op { targets, ..self }
    }

    pub fn with(self, traits: Traits) -> Op {
        Op { traits: Traits(self.traits.0 | traits.0), ..self }
    }

    pub fn has(&self, traits: Traits) -> bool {
        self.traits.0 & traits.0 != 0
    }
}

impl PartialEq for Op {
    fn eq(&self, other: &Op) -> bool {
        self.mnemonic == other.mnemonic
    }
}

impl Eq for Op {}

impl fmt::Debug for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.mnemonic)
    }
}

/// An instruction format with the opcode's number in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Encoding {
    Sop1(u16),
    Sop2(u16),
    Sopk(u16),
    Sopc(u16),
    Sopp(u16),
    Smem(u16),
    Vop1(u16),
    Vop2(u16),
    Vopc(u16),
    Vop3(u16),
    Vop3p(u16),
    Ds(u16),
    Mubuf(u16),
    Mtbuf(u16),
    Flat(u16),
    Global(u16),
    Scratch(u16),
    Vintrp(u16),
    Mimg(u16),
    Exp(u16),
}

impl Encoding {
    /// The format's name in AMD's guide, and the opcode's number.
    pub fn parts(self) -> (&'static str, u16) {
        match self {
            Encoding::Sop1(number) => ("SOP1", number),
            Encoding::Sop2(number) => ("SOP2", number),
            Encoding::Sopk(number) => ("SOPK", number),
            Encoding::Sopc(number) => ("SOPC", number),
            Encoding::Sopp(number) => ("SOPP", number),
            Encoding::Smem(number) => ("SMEM", number),
            Encoding::Vop1(number) => ("VOP1", number),
            Encoding::Vop2(number) => ("VOP2", number),
            Encoding::Vopc(number) => ("VOPC", number),
            Encoding::Vop3(number) => ("VOP3", number),
            Encoding::Vop3p(number) => ("VOP3P", number),
            Encoding::Ds(number) => ("DS", number),
            Encoding::Mubuf(number) => ("MUBUF", number),
            Encoding::Mtbuf(number) => ("MTBUF", number),
            Encoding::Flat(number) => ("FLAT", number),
            Encoding::Global(number) => ("GLOBAL", number),
            Encoding::Scratch(number) => ("SCRATCH", number),
            Encoding::Vintrp(number) => ("VINTRP", number),
            Encoding::Mimg(number) => ("MIMG", number),
            Encoding::Exp(number) => ("EXP", number),
        }
    }

    pub fn is_scalar_alu(self) -> bool {
        use Encoding::*;
        matches!(self, Sop1(_) | Sop2(_) | Sopk(_) | Sopc(_) | Sopp(_))
    }

    pub fn is_vector_alu(self) -> bool {
        use Encoding::*;
        matches!(self, Vop1(_) | Vop2(_) | Vopc(_) | Vop3(_) | Vop3p(_))
    }
}

/// The set of instructions that a program may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Target {
    /// gfx1030, plus gfx1013's `v_mad_f32`, `v_mac_f32`, `v_madak_f32` and `v_madmk_f32`.
    #[default]
    Rdna2,
    Gfx1030,
    Gfx1013,
}

impl Target {
    pub const ALL: &[Target] = &[Target::Rdna2, Target::Gfx1030, Target::Gfx1013];
    /// What gfx1030 has and gfx1013 lacks.
    pub const GFX1030: &[Target] = &[Target::Rdna2, Target::Gfx1030];
    /// What gfx1013 alone has.
    pub const GFX1013: &[Target] = &[Target::Gfx1013];
    /// The four unfused multiply-adds that `rdna2` borrows from gfx1013.
    pub const MAD: &[Target] = &[Target::Rdna2, Target::Gfx1013];

    pub fn name(self) -> &'static str {
        match self {
            Target::Rdna2 => "rdna2",
            Target::Gfx1030 => "gfx1030",
            Target::Gfx1013 => "gfx1013",
        }
    }

    pub fn from_name(name: &str) -> Option<Target> {
        Target::ALL.iter().copied().find(|target| target.name() == name)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// What a row's signature does not tell about its assembly text and encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Traits(u32);

impl Traits {
    pub const NONE: Traits = Traits(0);
    /// An integer instruction whose VOP3 form takes `clamp`.
    pub const CLAMP: Traits = Traits(1);
    /// A VOP3 instruction that takes `op_sel`.
    pub const OP_SEL: Traits = Traits(1 << 1);
    /// A DS instruction with `offset0` and `offset1`.
    pub const TWO_OFFSETS: Traits = Traits(1 << 2);
    /// A DS or GLOBAL instruction with no address register.
    pub const NO_ADDRESS: Traits = Traits(1 << 3);
    /// An SMEM instruction whose base is a buffer descriptor.
    pub const DESCRIPTOR: Traits = Traits(1 << 4);
    /// A float instruction that takes no `mul` or `div`.
    pub const NO_OMOD: Traits = Traits(1 << 5);
    /// A VOP2 instruction with no VOP3 form.
    pub const NO_VOP3: Traits = Traits(1 << 6);
    /// A 32-bit VOP1 or VOP2 instruction with neither a DPP nor an SDWA form.
    pub const NO_DPP: Traits = Traits(1 << 7);
    /// A vector instruction that may read one scalar value, not the usual two.
    pub const ONE_SCALAR: Traits = Traits(1 << 8);
}
