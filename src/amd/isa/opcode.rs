//! One row of a generation's table: the name and number under which it has an operation.

use std::fmt;
use std::ops::Deref;

use super::{Generation, Operation, Target, Traits};

/// It dereferences to its [`Operation`].
pub struct Opcode {
    /// In lower case, without a suffix such as `_e32`.
    pub mnemonic: &'static str,
    /// Earlier names that the assembler still takes.
    pub aliases: Vec<&'static str>,
    pub encoding: Encoding,
    pub number: u16,
    /// All of one generation, and never none.
    pub targets: Vec<Target>,
    /// The operation's, with the changes that its row makes.
    pub traits: Traits,
    pub operation: &'static Operation,
}

impl Opcode {
    pub fn has(&self, traits: Traits) -> bool {
        self.traits.intersects(traits)
    }

    pub fn generation(&self) -> Generation {
        self.targets[0].generation()
    }
}

impl Deref for Opcode {
    type Target = Operation;

    fn deref(&self) -> &Operation {
        self.operation
    }
}

impl PartialEq for Opcode {
    fn eq(&self, other: &Opcode) -> bool {
        (self.mnemonic, self.generation()) == (other.mnemonic, other.generation())
    }
}

impl Eq for Opcode {}

impl fmt::Debug for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.mnemonic)
    }
}

/// An instruction format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Encoding {
    Sop1,
    Sop2,
    Sopk,
    Sopc,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    /// One of the two operations of a dual instruction.
    Vopd,
    Ds,
    Mubuf,
    Mtbuf,
    Flat,
    Global,
    Scratch,
    Vintrp,
    Vinterp,
    Ldsdir,
    Mimg,
    Vsample,
    Exp,
}

impl Encoding {
    /// In the order of the variants, with their names in AMD's guides.
    #[rustfmt::skip]
    const NAMED: [(Encoding, &str); 24] = {
        use Encoding::*;
        [
            (Sop1, "SOP1"), (Sop2, "SOP2"), (Sopk, "SOPK"), (Sopc, "SOPC"), (Sopp, "SOPP"), (Smem, "SMEM"),
            (Vop1, "VOP1"), (Vop2, "VOP2"), (Vopc, "VOPC"), (Vop3, "VOP3"), (Vop3p, "VOP3P"), (Vopd, "VOPD"),
            (Ds, "DS"), (Mubuf, "MUBUF"), (Mtbuf, "MTBUF"), (Flat, "FLAT"), (Global, "GLOBAL"), (Scratch, "SCRATCH"),
            (Vintrp, "VINTRP"), (Vinterp, "VINTERP"), (Ldsdir, "LDSDIR"), (Mimg, "MIMG"), (Vsample, "VSAMPLE"), (Exp, "EXP"),
        ]
    };

    pub fn name(self) -> &'static str {
        Encoding::NAMED[self as usize].1
    }

    pub fn from_name(name: &str) -> Option<Encoding> {
        Encoding::NAMED.iter().find(|(_, own)| *own == name).map(|&(encoding, _)| encoding)
    }

    pub fn is_scalar_alu(self) -> bool {
        use Encoding::*;
        matches!(self, Sop1 | Sop2 | Sopk | Sopc | Sopp)
    }

    pub fn is_vector_alu(self) -> bool {
        use Encoding::*;
        matches!(self, Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Vopd)
    }

    /// Whether it is a 32-bit vector encoding, which has a VOP3 form too.
    pub fn is_short_vector(self) -> bool {
        matches!(self, Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc)
    }
}
