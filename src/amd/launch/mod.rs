//! What one dispatch of an RDNA2 program starts from and ends with, on any executor.

mod profile;

use std::collections::{BTreeMap, BTreeSet};
use std::iter::repeat;
use std::time::Instant;

pub use profile::Profile;

use super::isa::{Generation, Operand};
use super::lower::variables;

use crate::base::memory::POISON_WORD;
use crate::exec::{Grid, Region};

/// One 32-bit word of a wave's state that a case can set or read back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Register {
    Vector(u8),
    /// `s0` to `s105`, and from 108 on the `ttmp` registers.
    Scalar(u8),
    M0,
    Scc,
    ExecLo,
    ExecHi,
    VccLo,
    VccHi,
}

impl Register {
    /// The one that an operand names, if a case can name it too.
    pub fn of(operand: Operand) -> Option<Register> {
        match operand {
            Operand::Vector(number) => Some(Register::Vector(number)),
            Operand::Scalar(number) => variables::register(variables::scalar(number)),
            _ => None,
        }
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Register::Vector(_))
    }
}

/// Its name in assembly text.
impl std::fmt::Display for Register {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Register::Vector(number) => write!(f, "v{number}"),
            Register::Scalar(number) => f.write_str(&Operand::Scalar(*number).text(1)),
            Register::M0 => f.write_str("m0"),
            Register::Scc => f.write_str("scc"),
            Register::ExecLo => f.write_str("exec_lo"),
            Register::ExecHi => f.write_str("exec_hi"),
            Register::VccLo => f.write_str("vcc_lo"),
            Register::VccHi => f.write_str("vcc_hi"),
        }
    }
}

/// A vector register has one word per lane of the dispatch, in `lane` order, with no padding for
/// partial waves. Any other has one word per wave, group after group.
pub type Registers = BTreeMap<Register, Vec<u32>>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Rounding {
    #[default]
    NearestEven,
    Up,
    Down,
    TowardZero,
}

/// The float fields of the MODE register, of which the 64-bit ones also govern f16, and the alignment mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mode {
    pub round32: Rounding,
    pub round64: Rounding,
    /// The hardware's two bits: bit 0 keeps denormal sources, bit 1 denormal results.
    pub denorm32: u8,
    pub denorm64: u8,
    pub ieee: bool,
    pub dx10_clamp: bool,
    /// Not in MODE: a driver sets it in `SH_MEM_CONFIG`. Without it, addresses lose their low bits.
    pub unaligned: bool,
}

impl Default for Mode {
    fn default() -> Mode {
        let nearest = Rounding::NearestEven;
        Mode {
            round32: nearest,
            round64: nearest,
            denorm32: 3,
            denorm64: 3,
            ieee: true,
            dx10_clamp: true,
            unaligned: true,
        }
    }
}

impl Mode {
    /// RDNA4's MODE lacks these bits, and it acts as if they were set.
    pub const GONE_IN_RDNA4: u32 = 0x300;

    /// As it acts in a generation.
    pub fn within(self, generation: Generation) -> Mode {
        if generation == Generation::Rdna4 { Mode { ieee: true, dx10_clamp: true, ..self } } else { self }
    }

    /// The fields of a value of the MODE register.
    pub fn from_bits(bits: u32) -> Mode {
        use Rounding::*;
        let pair = |shift: u32| (bits >> shift & 3) as u8;
        let [round32, round64] =
            [0, 2].map(|shift| [NearestEven, Up, Down, TowardZero][usize::from(pair(shift))]);
        let (dx10_clamp, ieee) = (pair(8) & 1 != 0, pair(8) & 2 != 0);
        Mode { round32, round64, denorm32: pair(4), denorm64: pair(6), ieee, dx10_clamp, ..Mode::default() }
    }

    /// The value of the MODE register.
    pub fn bits(self) -> u32 {
        self.round32 as u32
            | (self.round64 as u32) << 2
            | u32::from(self.denorm32) << 4
            | u32::from(self.denorm64) << 6
            | u32::from(self.dx10_clamp) << 8
            | u32::from(self.ieee) << 9
    }
}

#[derive(Clone, Debug)]
pub struct Launch<'a> {
    pub grid: Grid,
    /// Bytes per group.
    pub lds: u32,
    /// Bytes per lane.
    pub scratch: u32,
    pub mode: Mode,
    /// Always has `v0`, `exec`, `vcc`, `scc` and `m0`. A register that it lacks holds the poison.
    pub registers: &'a Registers,
    /// The registers to return, whether or not the program touches them.
    pub read_back: &'a BTreeSet<Register>,
    pub memory: &'a [Region<'a>],
    /// What memory holds in the place of the program's `code`, if a case has set some of its constants.
    pub changed_code: Option<&'a [u8]>,
    pub deadline: Instant,
}

impl Launch<'_> {
    /// The grid and the registers of the same launch with full waves. `exec` leaves the added lanes off.
    pub fn with_full_waves(&self) -> (Grid, Registers) {
        let (launched, all) =
            (self.grid.lanes_per_group(), self.grid.waves_per_group() * self.grid.wave as usize);
        let mut registers = self.registers.clone();
        for (_, words) in registers.iter_mut().filter(|(register, _)| register.is_vector()) {
            let padded = words
                .chunks(launched)
                .flat_map(|group| group.iter().copied().chain(repeat(POISON_WORD)).take(all));
            *words = padded.collect();
        }
        (Grid { threads: [all as u32, 1, 1], ..self.grid }, registers)
    }
}
