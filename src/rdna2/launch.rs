//! What one dispatch of an RDNA2 program starts from and ends with, on any executor.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use super::isa::Operand;
use super::lower::variables;
use crate::memory::Contents;

/// One 32-bit word of a wave's state that a case can set or read back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Register {
    Vector(u8),
    /// `s0` to `s105`.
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
            Register::Scalar(number) => write!(f, "s{number}"),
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

/// The float fields of the MODE register. The 64-bit ones also govern f16.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mode {
    pub round32: Rounding,
    pub round64: Rounding,
    /// The hardware's two bits: bit 0 keeps denormal sources, bit 1 denormal results.
    pub denorm32: u8,
    pub denorm64: u8,
    pub ieee: bool,
    pub dx10_clamp: bool,
}

impl Default for Mode {
    fn default() -> Mode {
        let nearest = Rounding::NearestEven;
        Mode { round32: nearest, round64: nearest, denorm32: 3, denorm64: 3, ieee: true, dx10_clamp: true }
    }
}

impl Mode {
    /// The fields of a value of the MODE register.
    pub fn from_bits(bits: u32) -> Mode {
        use Rounding::*;
        let pair = |shift: u32| (bits >> shift & 3) as u8;
        let [round32, round64] =
            [0, 2].map(|shift| [NearestEven, Up, Down, TowardZero][usize::from(pair(shift))]);
        let (dx10_clamp, ieee) = (pair(8) & 1 != 0, pair(8) & 2 != 0);
        Mode { round32, round64, denorm32: pair(4), denorm64: pair(6), ieee, dx10_clamp }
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

/// The sizes of a dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Grid {
    pub wave: u32,
    pub threads: [u32; 3],
    pub groups: [u32; 3],
}

impl Grid {
    pub fn lanes_per_group(&self) -> usize {
        self.threads.iter().map(|&size| size as usize).product()
    }

    pub fn group_count(&self) -> usize {
        self.groups.iter().map(|&size| size as usize).product()
    }

    pub fn lanes(&self) -> usize {
        self.lanes_per_group() * self.group_count()
    }

    pub fn waves_per_group(&self) -> usize {
        self.lanes_per_group().div_ceil(self.wave as usize)
    }

    pub fn waves(&self) -> usize {
        self.waves_per_group() * self.group_count()
    }

    /// The wave of the dispatch that holds `lane`, and the lane's position in it.
    pub fn locate(&self, lane: usize) -> (usize, usize) {
        let (group, tid) = (lane / self.lanes_per_group(), lane % self.lanes_per_group());
        let wave = self.wave as usize;
        (group * self.waves_per_group() + tid / wave, tid % wave)
    }
}

/// Buffers lie at or above this address and below 2^47. Lower addresses are free for the code and
/// for a runner's own regions.
pub const FIRST_BUFFER_ADDRESS: u64 = 0x1000_0000_0000;

/// A buffer in the program's address space. Regions are sorted, far apart and 256-byte aligned.
#[derive(Clone, Copy, Debug)]
pub struct Region<'a> {
    pub address: u64,
    pub bytes: &'a [u8],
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
    pub deadline: Instant,
}

/// The state after every wave has ended.
pub struct Finished {
    pub registers: Registers,
    /// One per region of the launch, of the same length.
    pub memory: Vec<Contents>,
}

/// Why a launch gave no result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The program did something wrong, such as a store outside every buffer: the case fails.
    /// `offset` is the instruction's, in bytes; `message` names the lane and the address.
    Fault { offset: Option<u32>, message: String },
    /// A wave had not ended at the deadline.
    Timeout,
    /// The executor cannot run this, for the reason given: the case is skipped.
    Unsupported(String),
    /// The executor reported an error of its own.
    Error(String),
    /// The device was lost or the runner died.
    Crash(String),
}
