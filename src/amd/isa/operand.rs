//! What an operand field can name, and the values of constants.

use super::Type;

/// A register operand names its first register; the slot's type gives the count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Vector(u8),
    /// RDNA2's number: `s0` to `s105`, `vcc` (106), `ttmp0` to `ttmp15` (108), `m0` (124),
    /// `null` (125) and `exec` (126). Later generations swap `m0` and `null`, which only `code` knows.
    Scalar(u8),
    /// An inline integer, from -16 to 64.
    Integer(i8),
    Float(InlineFloat),
    Literal(u32),
    /// The 16 bits of SOPK or SOPP.
    Immediate(u16),
    Special(Special),
}

impl Operand {
    pub const VCC: Operand = Operand::Scalar(106);
    pub const M0: Operand = Operand::Scalar(124);
    /// Reads as zero at any width, and drops what is written.
    pub const NULL: Operand = Operand::Scalar(125);
    pub const EXEC: Operand = Operand::Scalar(126);
    pub const SCC: Operand = Operand::Special(Special::Scc);

    /// The bits that a constant gives a source of this type: 64 for a 64-bit type, or else 32, of
    /// which `op_sel` or SDWA may pick a part.
    pub fn constant(self, ty: Type) -> Option<u64> {
        let wide = matches!(ty, Type::U64 | Type::I64 | Type::F64 | Type::Mask);
        let bits = match (self, ty) {
            (Operand::Integer(value), _) => i64::from(value) as u64,
            (Operand::Float(float), _) => float.bits(ty),
            (Operand::Literal(word), Type::F64) => u64::from(word) << 32,
            (Operand::Literal(word), Type::I64) => i64::from(word as i32) as u64,
            (Operand::Literal(word), _) => u64::from(word),
            (Operand::Immediate(half), Type::I32 | Type::Label) => i64::from(half as i16) as u64,
            (Operand::Immediate(half), _) => u64::from(half),
            (Operand::Vector(_) | Operand::Scalar(_) | Operand::Special(_), _) => return None,
        };
        Some(if wide { bits } else { bits & 0xffff_ffff })
    }

    /// The inline constant or literal that an integer in assembly text stands for, if it fits.
    pub fn for_integer(value: i64, ty: Type) -> Option<Operand> {
        let fits = |bits: u32| (-(1 << (bits - 1))..1 << bits).contains(&value);
        let word = value as u32;
        if ty.registers(32) > 1 {
            let literal = || Operand::Literal(word);
            let high_half = || Operand::inline(u64::from(word) << 32, ty).filter(|_| ty == Type::F64);
            return Operand::inline(value as u64, ty)
                .or(fits(32).then(|| high_half().unwrap_or_else(literal)));
        }
        match ty {
            Type::F16 | Type::Mix | Type::Exponent | Type::Bf16 if fits(16) => {
                let half = if ty == Type::Bf16 { ty } else { Type::F16 };
                let inline = Operand::inline(u64::from(value as i16 as u32), half)
                    .or(Operand::inline(u64::from(word & 0xffff), half));
                Some(inline.unwrap_or(Operand::Literal(word & 0xffff)))
            }
            Type::U16 | Type::I16 if fits(16) => {
                Some(Operand::inline(u64::from(word), ty).unwrap_or(Operand::Literal(word & 0xffff)))
            }
            Type::F16 | Type::Mix | Type::Exponent | Type::Bf16 | Type::U16 | Type::I16 => None,
            _ => fits(32).then(|| Operand::inline(u64::from(word), ty).unwrap_or(Operand::Literal(word))),
        }
    }

    /// The inline constant that gives a source of this type exactly these bits.
    pub fn inline(bits: u64, ty: Type) -> Option<Operand> {
        let integer = Some(bits as i8).filter(|value| (-16..=64).contains(value)).map(Operand::Integer);
        let mut candidates = integer.into_iter().chain(InlineFloat::all().map(Operand::Float));
        let ty = if ty.registers(32) > 1 { Type::F64 } else { ty };
        candidates.find(|candidate| candidate.constant(ty) == Some(bits))
    }

    /// The operand that a 9-bit source field names. The literal's code, 255, gives `Literal(0)`.
    pub fn from_code(code: u32) -> Option<Operand> {
        Some(match code {
            0..=127 => Operand::Scalar(code as u8),
            128..=192 => Operand::Integer((code - 128) as i8),
            193..=208 => Operand::Integer((192 - code as i32) as i8),
            240..=248 => Operand::Float(InlineFloat(code as u8 - 240)),
            255 => Operand::Literal(0),
            256..=511 => Operand::Vector(code as u8),
            _ => Operand::Special(*Special::ALL.iter().find(|&&special| special as u32 == code)?),
        })
    }

    /// The value of the field that holds this operand.
    pub fn code(self) -> u32 {
        match self {
            Operand::Vector(number) => 256 + u32::from(number),
            Operand::Scalar(number) => u32::from(number),
            Operand::Integer(value @ 0..) => 128 + value as u32,
            Operand::Integer(value) => (192 - i32::from(value)) as u32,
            Operand::Float(InlineFloat(index)) => 240 + u32::from(index),
            Operand::Literal(_) => 255,
            Operand::Immediate(half) => u32::from(half),
            Operand::Special(special) => special as u32,
        }
    }
}

/// One of the nine floats that need no literal: ±0.5, ±1, ±2, ±4 and 1/(2π).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct InlineFloat(u8);

impl InlineFloat {
    const VALUES: [(&str, u16, u32, u64); 9] = [
        ("0.5", 0x3800, 0x3f00_0000, 0x3fe0 << 48),
        ("-0.5", 0xb800, 0xbf00_0000, 0xbfe0 << 48),
        ("1.0", 0x3c00, 0x3f80_0000, 0x3ff0 << 48),
        ("-1.0", 0xbc00, 0xbf80_0000, 0xbff0 << 48),
        ("2.0", 0x4000, 0x4000_0000, 0x4000 << 48),
        ("-2.0", 0xc000, 0xc000_0000, 0xc000 << 48),
        ("4.0", 0x4400, 0x4080_0000, 0x4010 << 48),
        ("-4.0", 0xc400, 0xc080_0000, 0xc010 << 48),
        ("0.15915494", 0x3118, 0x3e22_f983, 0x3fc4_5f30_6dc9_c882),
    ];

    pub fn all() -> impl Iterator<Item = InlineFloat> {
        (0..Self::VALUES.len() as u8).map(InlineFloat)
    }

    /// An f16 source gets f16 bits in its low half, but a 16-bit integer source gets f32 bits.
    pub fn bits(self, ty: Type) -> u64 {
        let (_, half, single, double) = Self::VALUES[usize::from(self.0)];
        match ty {
            Type::F16 | Type::F16x2 | Type::Exponent => u64::from(half),
            Type::Bf16 | Type::Bf16x2 => u64::from(single >> 16),
            Type::U64 | Type::I64 | Type::F64 => double,
            _ => u64::from(single),
        }
    }

    /// The shortest text that reads back as this constant.
    pub fn text(self, wide: bool) -> &'static str {
        match Self::VALUES[usize::from(self.0)].0 {
            "0.15915494" if wide => "0.15915494309189532",
            text => text,
        }
    }
}

/// A source that is neither a register nor a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Special {
    SharedBase = 235,
    SharedLimit = 236,
    PrivateBase = 237,
    PrivateLimit = 238,
    PopsExitingWaveId = 239,
    Vccz = 251,
    Execz = 252,
    Scc = 253,
    LdsDirect = 254,
}

impl Special {
    pub const ALL: [Special; 9] = {
        use Special::*;
        [SharedBase, SharedLimit, PrivateBase, PrivateLimit, PopsExitingWaveId, Vccz, Execz, Scc, LdsDirect]
    };

    /// The name in assembly text, which may have `src_` before it.
    pub fn name(self) -> &'static str {
        match self {
            Special::SharedBase => "shared_base",
            Special::SharedLimit => "shared_limit",
            Special::PrivateBase => "private_base",
            Special::PrivateLimit => "private_limit",
            Special::PopsExitingWaveId => "pops_exiting_wave_id",
            Special::Vccz => "vccz",
            Special::Execz => "execz",
            Special::Scc => "scc",
            Special::LdsDirect => "lds_direct",
        }
    }
}
