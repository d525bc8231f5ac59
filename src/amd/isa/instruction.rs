//! A decoded instruction. Every modifier defaults to "no effect", so a reader need not know the form.

use super::{Encoding, ImageFields, Opcode, Operand, OperandSlot, Place, Type};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub op: &'static Opcode,
    pub form: Form,
    /// One for each result of the signature.
    pub results: Vec<Operand>,
    /// One for each source of the signature.
    pub sources: Vec<Source>,
    pub output: Output,
    pub memory: Memory,
    pub image: ImageFields,
    /// An image's address may be a list of registers. These are the ones after `memory.address`, and any
    /// padding up to a whole word.
    pub more_addresses: Vec<u8>,
    /// `byte_sel`, or a sparse product's `index_key`.
    pub selector: u8,
    /// The other operation of a dual instruction. Both read their sources before either writes.
    pub second: Option<Box<Instruction>>,
    /// 32 or 64, which gives a lane mask its width.
    pub wave: u32,
}

impl Instruction {
    /// An instruction with its implicit operands in place, and `null` for the others.
    pub fn blank(op: &'static Opcode, form: Form, wave: u32) -> Instruction {
        let implicit = |slot: &OperandSlot| match (slot.place, slot.ty) {
            (Place::Exec, _) => Operand::EXEC,
            (Place::Scc, _) => Operand::SCC,
            (Place::Vcc, _) | (_, Type::Mask) => Operand::VCC,
            (Place::Imm, _) => Operand::Immediate(0),
            (Place::Literal, _) => Operand::Literal(0),
            _ => Operand::NULL,
        };
        let source =
            |slot: &OperandSlot| Source { op_sel_hi: slot.ty != Type::Mix, ..Source::plain(implicit(slot)) };
        let format = u8::from(op.encoding == Encoding::Mtbuf);
        Instruction {
            op,
            form,
            results: op.signature.results.iter().map(implicit).collect(),
            sources: op.signature.sources.iter().map(source).collect(),
            output: Output::default(),
            memory: Memory { format, ..Memory::default() },
            image: ImageFields::default(),
            more_addresses: Vec::new(),
            selector: 0,
            second: None,
            wave,
        }
    }

    /// Fills the slots that share another's register, once the others are known.
    pub fn tie_operands(&mut self) {
        self.second.iter_mut().for_each(|second| second.tie_operands());
        let signature = &self.op.signature;
        if self.op.returns_in_place() && self.memory.glc {
            self.results[0] = self.sources[0].operand;
        }
        for (source, slot) in self.sources.iter_mut().zip(&signature.sources) {
            if slot.place == Place::Dest {
                source.operand = self.results[0];
                source.op_sel |= self.output.op_sel && slot.ty.is_half();
            }
        }
        for (result, slot) in self.results.iter_mut().zip(&signature.results) {
            if slot.place == Place::Source {
                *result = self.sources[0].operand;
            }
        }
    }

    /// Itself, and the other operation of a dual instruction.
    pub fn operations(&self) -> impl Iterator<Item = &Instruction> {
        std::iter::once(self).chain(self.second.as_deref())
    }

    /// The word that follows the instruction, if a source reads one.
    pub fn literal(&self) -> Option<u32> {
        self.operations().flat_map(|own| &own.sources).find_map(|source| match source.operand {
            Operand::Literal(word) => Some(word),
            _ => None,
        })
    }
}

/// Which of an opcode's encodings an instruction uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// The row's own.
    Native,
    /// The VOP3 form of a VOP1, VOP2 or VOPC opcode.
    Vop3,
    Sdwa,
    /// The first source comes from another lane.
    Dpp16(Dpp),
    /// Lane `k` of every eight reads its first source from the lane in bits `3k..3k + 3` of `lanes`.
    Dpp8 {
        lanes: u32,
        fetch_inactive: bool,
        is_vop3: bool,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dpp {
    /// `quad_perm` to 0xff; `row_shl` 0x101, `row_shr` 0x111 and `row_ror` 0x121, each for a count
    /// of 1 and the next 14; `row_mirror` 0x140; `row_half_mirror` 0x141; `row_share` 0x150 and
    /// `row_xmask` 0x160, each for 0 and the next 15. The decoder gives no other value.
    pub control: u16,
    pub row_mask: u8,
    pub bank_mask: u8,
    /// The bit: a source lane that is missing gives zero, rather than turning the write off.
    pub bound_ctrl: bool,
    pub fetch_inactive: bool,
    /// It extends the VOP3 form of a VOP1, VOP2 or VOPC opcode.
    pub is_vop3: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source {
    pub operand: Operand,
    /// Also VOP3P's `neg_lo`.
    pub neg: bool,
    /// Also the `neg_hi` bit of a `Mix` source, which means this there.
    pub abs: bool,
    pub neg_hi: bool,
    /// The (low) value comes from the register's high half.
    pub op_sel: bool,
    /// VOP3P: the high value comes from the high half. It is set in every other form.
    pub op_sel_hi: bool,
    /// SDWA: the part that is read, and whether it is sign-extended.
    pub select: Select,
    pub sext: bool,
}

impl Source {
    pub fn plain(operand: Operand) -> Source {
        Source {
            operand,
            neg: false,
            abs: false,
            neg_hi: false,
            op_sel: false,
            op_sel_hi: true,
            select: Select::Dword,
            sext: false,
        }
    }
}

/// The modifiers of the first result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Output {
    pub clamp: bool,
    pub omod: Omod,
    /// A 16-bit result goes to the high half.
    pub op_sel: bool,
    /// SDWA: the part that is written, and what becomes of the rest.
    pub select: Select,
    pub unused: Unused,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Omod {
    #[default]
    None,
    Mul2,
    Mul4,
    Div2,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Select {
    Byte0,
    Byte1,
    Byte2,
    Byte3,
    Word0,
    Word1,
    #[default]
    Dword,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unused {
    Pad,
    Sext,
    #[default]
    Preserve,
}

/// The address and flags of a memory instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    /// The first vector register of the address. It starts a pair for FLAT, for GLOBAL with no
    /// `base`, and for a buffer with both `idxen` and `offen` (index, then offset).
    pub address: Option<u8>,
    /// The first scalar register of a descriptor (four), of the base of SMEM or GLOBAL (two), or of
    /// SCRATCH's offset (one).
    pub base: Option<u8>,
    /// The scalar offset of SMEM, MUBUF and MTBUF.
    pub scalar_offset: Option<Operand>,
    /// In bytes and sign-extended; or DS's `offset0`, unscaled; or a swizzle's pattern.
    pub offset: i32,
    pub offset1: u8,
    pub offen: bool,
    pub idxen: bool,
    /// MTBUF's format.
    pub format: u8,
    /// On RDNA4, the bit of an atomic's `th` that makes it return.
    pub glc: bool,
    /// RDNA4's `th`, without that bit, and its `scope`.
    pub hint: u8,
    pub scope: u8,
    pub slc: bool,
    pub dlc: bool,
    /// A load goes to LDS, and the result is [`Operand::NULL`].
    pub lds: bool,
    /// A status word goes to the register after the results.
    pub tfe: bool,
    pub gds: bool,
}

impl Memory {
    /// Of a load: whether it sees what other compute units have written.
    pub fn is_coherent(&self) -> bool {
        self.glc || self.scope > 0
    }
}
