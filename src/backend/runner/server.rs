//! The other end of the protocol, on one of our own back ends. It knows nothing of the wrapper.

use std::collections::BTreeSet;
use std::io::{self, BufRead, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::protocol::{self, Hello, MOST_USER_SGPRS, MemoryBlock, Reply, Request, VERSION};
use crate::amd::address::READ_GRANULE;
use crate::amd::isa::Generation;
use crate::amd::kernel::{coordinates, group_ids, lane_ids};
use crate::amd::launch::{Launch, Mode, Register, Registers};
use crate::amd::program::CODE_STARTS;
use crate::amd::{AssemblyOptions, Program, Target};
use crate::backend::Backend;
use crate::exec::{Grid, Region, Stop};
use crate::exec::{MAX_AMD_THREADS, MAX_LANES};

const MOST_LDS: u32 = 1 << 16;
const MOST_SECONDS: f64 = 1e6;
const ADDRESS_LIMIT: u64 = 1 << 47;
/// Hardware promises nothing for `vcc`, `m0` and `scc`, so code that counts on zero should not work here.
const LEFTOVER: u32 = 0x1ef7_07e1;

/// Answers requests until the input ends or the device is lost.
pub fn serve(
    backend: &mut dyn Backend,
    name: &str,
    input: impl BufRead,
    mut output: impl Write,
) -> io::Result<()> {
    let mut send = |line: Vec<u8>| output.write_all(&line).and_then(|()| output.flush());
    let mut lines = input.lines();
    let Some(first) = lines.next().transpose()? else { return Ok(()) };
    let hello: Hello = serde_json::from_str(&first)?;
    send(protocol::line(&Hello::new(name)))?;
    if hello.protocol != VERSION {
        return Err(io::Error::other(format!(
            "this runner speaks protocol {VERSION}, not {}",
            hello.protocol
        )));
    }
    for line in lines {
        let request: Request = serde_json::from_str(&line?)?;
        let reply = Reply { id: request.id, ..Reply::default() };
        send(protocol::line(&match run(backend, &request) {
            Ok(memory) => Reply { memory: Some(memory), ..reply },
            Err(Stop::Unsupported(why)) => Reply { unsupported: Some(why), ..reply },
            Err(Stop::Fault { offset, message }) => Reply { fault: Some(message), offset, ..reply },
            Err(Stop::Error(why)) => Reply { error: Some(why), ..reply },
            Err(Stop::Mistake(_, error)) => Reply { error: Some(error.message), ..reply },
            Err(Stop::Timeout) => Reply { error: Some("a wave had not ended in time".into()), ..reply },
            Err(Stop::Crash(why)) => return Err(io::Error::other(why)),
        }))?;
    }
    Ok(())
}

fn run(backend: &mut dyn Backend, request: &Request) -> Result<Vec<MemoryBlock>, Stop> {
    check(request).map_err(|rule| Stop::Error(format!("the request is malformed: {rule}")))?;
    let deadline = Instant::now() + Duration::from_secs_f64(request.seconds.clamp(0.0, MOST_SECONDS));
    let grid = Grid { wave: request.wave, threads: request.threads, groups: request.groups };
    let memory: Vec<Region> =
        request.memory.iter().map(|block| Region { address: block.address, bytes: &block.data }).collect();
    let program = Arc::new(program(request)?);
    let launch = Launch {
        grid,
        lds: request.lds,
        scratch: request.scratch,
        mode: Mode { unaligned: !request.force_alignment, ..Mode::from_bits(request.mode) },
        registers: &first_registers(request, program.target.generation(), &grid),
        read_back: &BTreeSet::new(),
        memory: &memory,
        changed_code: None,
        deadline,
    };
    let finished = backend.launch(&program, &launch)?;
    let blocks = memory.iter().zip(finished.memory);
    Ok(blocks
        .map(|(region, bytes)| MemoryBlock { address: region.address, data: (*bytes).as_ref().to_vec() })
        .collect())
}

/// Names the first rule that the request breaks.
fn check(request: &Request) -> Result<(), &'static str> {
    let product = |sizes: &[u32]| sizes.iter().fold(1_u64, |all, &size| all.saturating_mul(size.into()));
    let (threads, lanes) = (product(&request.threads), product(&[request.threads, request.groups].concat()));
    let end = |block: &MemoryBlock| block.address.saturating_add(block.data.len().max(1) as u64);
    let is_aligned = |block: &MemoryBlock| block.address.is_multiple_of(READ_GRANULE as u64);
    let (code, memory) = (&request.code, &request.memory);
    let code_end = end(code).max(CODE_STARTS.end() + 1);
    let avoids_code = |block: &MemoryBlock| end(block) <= *CODE_STARTS.start() || block.address >= code_end;
    let rules = [
        (matches!(request.wave, 32 | 64), "`wave` is 32 or 64"),
        ((1..=MAX_AMD_THREADS as u64).contains(&threads), "a group has 1 to 1024 threads"),
        ((1..=MAX_LANES).contains(&lanes), "a dispatch has 1 to 2^26 lanes"),
        (request.user_sgprs.len() <= MOST_USER_SGPRS, "there are at most 16 user SGPRs"),
        (request.system_sgprs.len() <= 3, "there are at most 3 system SGPRs"),
        ((1..=3).contains(&request.thread_ids), "`thread_ids` is 1, 2 or 3"),
        (request.lds <= MOST_LDS, "`lds` is at most 65536"),
        (CODE_STARTS.contains(&code.address), "the code starts at 0x700000000 or up to 1 GiB below"),
        (memory.iter().chain([code]).all(is_aligned), "an address is a multiple of 256"),
        (
            memory.iter().all(|block| block.address > 0 && end(block) <= ADDRESS_LIMIT),
            "regions lie between 0 and 2^47",
        ),
        (memory.is_sorted_by(|low, high| end(low) <= high.address), "regions are sorted and apart"),
        (memory.iter().all(avoids_code), "no region lies where code may"),
    ];
    rules.into_iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, rule)| Err(rule))
}

fn program(request: &Request) -> Result<Program, Stop> {
    let unknown = || Stop::Unsupported(format!("the target `{}`", request.target));
    let options = AssemblyOptions {
        target: Target::from_name(&request.target).ok_or_else(unknown)?,
        wave: request.wave,
    };
    let program = match &request.instructions {
        Some(offsets) => Program::from_code_at(&request.code.data, offsets, options),
        None => Program::from_code(&request.code.data, options),
    };
    Ok(Program { address: request.code.address, ..program? })
}

fn first_registers(request: &Request, generation: Generation, grid: &Grid) -> Registers {
    let per_wave = |word: &dyn Fn(usize) -> u32| (0..grid.waves()).map(word).collect::<Vec<u32>>();
    let launched = |wave: usize| {
        let left = grid.lanes_per_group() - wave % grid.waves_per_group() * grid.wave as usize;
        u64::MAX >> (64 - left.min(grid.wave as usize))
    };
    let user = request.user_sgprs.iter().map(|&word| vec![word; grid.waves()]);
    let system = request.system_sgprs.iter().map(|&axis| {
        per_wave(&|wave| coordinates(wave / grid.waves_per_group(), grid.groups)[axis as usize])
    });

    let mut registers: Registers = (0..=u8::MAX).map(Register::Scalar).zip(user.chain(system)).collect();
    registers.extend(lane_ids(generation, grid, request.thread_ids));
    if generation == Generation::Rdna4 {
        registers.extend(group_ids(grid, true));
    }
    registers
        .extend([Register::VccLo, Register::VccHi, Register::M0].map(|own| (own, per_wave(&|_| LEFTOVER))));
    registers.insert(Register::Scc, per_wave(&|_| LEFTOVER & 1));
    registers.insert(Register::ExecLo, per_wave(&|wave| launched(wave) as u32));
    registers.insert(Register::ExecHi, per_wave(&|wave| (launched(wave) >> 32) as u32));
    registers
}
