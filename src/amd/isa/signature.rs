//! The typed operands of an opcode.

use std::fmt;

/// `sig!(U32, Scc <- U32, U32@Imm)`: the results, then the sources. The parent module has examples.
macro_rules! sig {
    ($($result:ident $(@ $result_place:ident)?),* <- $($source:ident $(@ $source_place:ident)?),*) => {
        $crate::amd::isa::Signature {
            results: vec![$($crate::amd::isa::OperandSlot::new($crate::amd::isa::Type::$result)
                $(.at($crate::amd::isa::Place::$result_place))?),*],
            sources: vec![$($crate::amd::isa::OperandSlot::new($crate::amd::isa::Type::$source)
                $(.at($crate::amd::isa::Place::$source_place))?),*],
        }
    };
}
pub(crate) use sig;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature {
    pub results: Vec<OperandSlot>,
    pub sources: Vec<OperandSlot>,
}

/// As in `u32, scc <- u32, u32@imm`.
impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |slot: &OperandSlot| match *slot {
            OperandSlot { ty: Type::Tile(element, [count, _]), .. } => format!("{element:?}[{count}]"),
            OperandSlot { ty, .. } if *slot == OperandSlot::new(ty) => format!("{ty:?}"),
            OperandSlot { ty, place } => format!("{ty:?}@{place:?}"),
        };
        let [results, sources] =
            [&self.results, &self.sources].map(|slots| slots.iter().map(text).collect::<Vec<_>>().join(", "));
        f.pad(format!("{results} <- {sources}").trim().to_lowercase().as_str())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OperandSlot {
    pub ty: Type,
    pub place: Place,
}

impl OperandSlot {
    /// A slot in the usual place for its type.
    pub const fn new(ty: Type) -> OperandSlot {
        let place = match ty {
            Type::Scc => Place::Scc,
            Type::Label | Type::Counters | Type::Dependencies | Type::Hwreg | Type::Delay | Type::Message => {
                Place::Imm
            }
            _ => Place::Field,
        };
        OperandSlot { ty, place }
    }

    pub const fn at(self, place: Place) -> OperandSlot {
        OperandSlot { ty: self.ty, place }
    }

    /// Whether assembly text has an operand for it.
    pub fn is_written(self) -> bool {
        self.has_field() || matches!(self.place, Place::Imm | Place::Literal)
    }

    /// Whether it takes one of the encoding's register fields.
    pub fn has_field(self) -> bool {
        matches!(self.place, Place::Field | Place::Sgpr | Place::Vgpr)
    }
}

/// How an operand's bits are read. Plain bits are `U16`, `U32` or `U64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    U16,
    I16,
    F16,
    Bf16,
    U24,
    I24,
    U32,
    I32,
    F32,
    U64,
    I64,
    F64,
    U16x2,
    I16x2,
    F16x2,
    Bf16x2,
    /// The elements of a `Tile` that are narrower than 16 bits.
    Bytes,
    Nibbles,
    /// A source of `v_fma_mix*`: f32, or with `op_sel_hi` the f16 that `op_sel` picks.
    Mix,
    /// A 16-bit integer whose constants are written as an f16's, such as the exponent of `v_ldexp_f16`.
    Exponent,
    /// The low half of a register, as the result of a `d16` load or the data of a store of one or two bytes.
    Low,
    /// The high half of a register, as the data of a `d16_hi` load or store, or the result of `v_fma_mixhi_f16`.
    High,
    B96,
    B128,
    B256,
    B512,
    /// A lane's share of a matrix: the type of its constants, and its registers in wave32 and in wave64.
    Tile(&'static Type, [u8; 2]),
    /// One bit per lane, in one scalar register in wave32 and a pair in wave64.
    Mask,
    Scc,
    /// A signed distance in words from the next instruction.
    Label,
    /// `vmcnt(0) lgkmcnt(0)`.
    Counters,
    /// `depctr_va_vdst(0)`.
    Dependencies,
    /// `hwreg(id, offset, size)`.
    Hwreg,
    /// `instid0(VALU_DEP_1) | instskip(NEXT)`.
    Delay,
    /// `sendmsg(MSG_DEALLOC_VGPRS)`.
    Message,
}

impl Type {
    /// How many registers a value takes.
    pub fn registers(self, wave: u32) -> u8 {
        match self {
            Type::U64 | Type::I64 | Type::F64 => 2,
            Type::B96 => 3,
            Type::B128 => 4,
            Type::B256 => 8,
            Type::B512 => 16,
            Type::Tile(_, counts) => counts[usize::from(wave == 64)],
            Type::Mask if wave == 64 => 2,
            _ => 1,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(
            self,
            Type::F16 | Type::F32 | Type::F64 | Type::F16x2 | Type::Mix | Type::Bf16 | Type::Bf16x2
        )
    }

    pub fn is_16_bit(self) -> bool {
        matches!(self, Type::U16 | Type::I16 | Type::F16 | Type::Bf16)
    }

    /// Whether it takes a half of a register, which from RDNA3 on is named as in `v1.h`.
    pub fn is_half(self) -> bool {
        self.is_16_bit() || self == Type::Exponent
    }

    /// The type that says how a constant is read.
    pub fn of_constants(self) -> Type {
        if let Type::Tile(&element, _) = self { element } else { self }
    }

    pub fn is_packed(self) -> bool {
        matches!(self, Type::U16x2 | Type::I16x2 | Type::F16x2 | Type::Bf16x2)
    }
}

/// Where an operand comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// The encoding's next field, with whatever that can hold.
    Field,
    /// The next field, held to scalars. In a scalar instruction: to registers.
    Sgpr,
    /// The next field, held to vector registers.
    Vgpr,
    /// The 16-bit immediate of SOPK or SOPP.
    Imm,
    /// The 32-bit word after the instruction, which is always there.
    Literal,
    /// A source that is the first result's register, as it was before.
    Dest,
    /// A result that goes to the first source's register.
    Source,
    Exec,
    Vcc,
    Scc,
}
