//! Puts into words why a wave stopped.

use super::Program;
use super::address::{LDS_APERTURE, NOT_FLAT, SCRATCH_APERTURE};
use super::isa::{Encoding, Flow};
use super::launch::Launch;
use super::lower::variables::{JUMP_SITE, JUMP_TARGET};
use super::texture::Unmodelled;
use crate::exec::Stop;
use crate::ir::{Access, AccessKind, Variable};

pub enum Halt {
    Stop(Stop),
    /// A computed jump went to an instruction at which no block starts.
    JumpIntoBlock,
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Halt {
        Halt::Stop(stop)
    }
}

impl From<Halt> for Stop {
    fn from(halt: Halt) -> Stop {
        match halt {
            Halt::Stop(stop) => stop,
            Halt::JumpIntoBlock => Stop::Error("a jump went to an instruction that was not lowered".into()),
        }
    }
}

#[derive(Clone)]
pub enum Cause {
    /// By the lowest lane of the wave whose access is not allowed.
    Access { access: Access, lane: usize, address: u64 },
    /// The instruction at `site` led to no instruction: by a computed jump, if there is a target.
    Flow { site: u32, target: Option<u64> },
}

impl Cause {
    /// `word` gives the wave's value of a scalar variable, if the program has it.
    pub fn of_flow(site: u32, word: impl Fn(Variable) -> Option<u32>) -> Cause {
        let target = || Some(u64::from(word(JUMP_TARGET[1])?) << 32 | u64::from(word(JUMP_TARGET[0])?));
        Cause::Flow { site, target: target().filter(|_| word(JUMP_SITE) == Some(site)) }
    }
}

/// `wave` counts from the start of the dispatch.
pub fn explain(cause: Cause, program: &Program, launch: &Launch, wave: usize) -> Halt {
    let instruction_at = |offset: u32| program.index_at(offset).map(|index| &program.instructions[index]);
    let (Cause::Access { access: Access { site, .. }, .. } | Cause::Flow { site, .. }) = cause;
    let op = instruction_at(site).map(|located| located.instruction.op);
    let whole_wave = format!("wave {wave}");
    let what = match cause {
        Cause::Flow { target: Some(target), .. } => {
            let offset = target.checked_sub(program.address).and_then(|offset| u32::try_from(offset).ok());
            if offset.and_then(instruction_at).is_some() {
                return Halt::JumpIntoBlock;
            }
            match offset
                .and_then(|offset| program.dead_ends.get(&offset).cloned())
                .or(program.data.missing_at(target))
            {
                Some(what) => format!("in {whole_wave} jumps to {what}"),
                None => {
                    format!("in {whole_wave} jumps to {target:#x}, where no instruction that can run starts")
                }
            }
        }
        Cause::Flow { .. } => match instruction_at(site)
            .and_then(|own| own.successors().find_map(|next| program.dead_ends.get(&next)))
        {
            Some(what) => format!("in {whole_wave} leads to {what}"),
            None if op
                .is_some_and(|op| op.facts.flow == Flow::Barrier && !op.signature.sources.is_empty()) =>
            {
                format!("in {whole_wave} waits for a barrier that it has not signalled, and would hang")
            }
            None => format!("in {whole_wave} is followed by no instruction that can run"),
        },
        Cause::Access { address, .. } if let Some(reason) = Unmodelled::reason_at(address) => {
            format!("in {whole_wave} does not run: {reason}")
        }
        Cause::Access { address, .. } if let Some(what) = program.data.missing_at(address) => {
            format!("in {whole_wave} needs {what}")
        }
        Cause::Access { access, lane, address } => {
            let launched = launch.grid.lanes_of(wave);
            let who = match op.map(|op| op.encoding) {
                Some(Encoding::Smem) => whole_wave,
                _ if lane < launched.len() => format!("lane {}", launched.start + lane),
                _ => format!("lane {lane} of {whole_wave}, which was not launched,"),
            };
            format!("in {who} {}", describe(&access, address, program, launch))
        }
    };
    let mnemonic = op.map_or("the program", |op| op.mnemonic);
    Stop::Fault { offset: Some(site), message: format!("`{mnemonic}` {what}") }.into()
}

fn describe(access: &Access, address: u64, program: &Program, launch: &Launch) -> String {
    let verb = match access.kind {
        AccessKind::Load | AccessKind::CoherentLoad => "reads",
        AccessKind::Store => "writes",
        AccessKind::Atomic(_) => "updates",
    };
    let action = format!("{verb} {} byte{}", access.bytes, if access.bytes == 1 { "" } else { "s" });
    let is_in = |aperture: u64| address >> 32 == aperture >> 32;
    let offset = address as u32;
    let as_given = [LDS_APERTURE, SCRATCH_APERTURE].into_iter().find(|aperture| is_in(aperture | NOT_FLAT));
    if let Some(aperture) = as_given {
        format!("{action} at {:#x}, which only a flat instruction can reach", aperture + u64::from(offset))
    } else if is_in(LDS_APERTURE) && launch.lds == 0 {
        format!("{action} of LDS, and the case has no `lds` statement")
    } else if is_in(SCRATCH_APERTURE) && launch.scratch == 0 {
        format!("{action} of scratch memory, and the case has no `scratch` statement")
    } else if matches!(access.kind, AccessKind::Atomic(_)) && !offset.is_multiple_of(access.bytes) {
        let place =
            if is_in(LDS_APERTURE) { format!("LDS offset {offset:#x}") } else { format!("{address:#x}") };
        format!("{action} at {place}, and an atomic's address must be a multiple of its size")
    } else if is_in(SCRATCH_APERTURE) {
        format!("{action} at scratch offset {offset:#x}, and a lane has {} bytes", launch.scratch)
    } else if address.wrapping_sub(program.address) < program.code.len() as u64 && access.kind.writes() {
        format!("{action} at {address:#x}, in the program's code, which is read-only")
    } else {
        format!("{action} at {address:#x}, outside every buffer{}", nearest_buffer(address, launch))
    }
}

fn nearest_buffer(address: u64, launch: &Launch) -> String {
    let nearest = launch.memory.iter().min_by_key(|region| region.address.abs_diff(address));
    match nearest.filter(|region| region.address.abs_diff(address) >> 33 == 0) {
        Some(region) => format!(
            " (offset {} from the nearest, which has {} bytes and starts at {:#x})",
            address.wrapping_sub(region.address) as i64,
            region.bytes.len(),
            region.address
        ),
        None => String::new(),
    }
}
