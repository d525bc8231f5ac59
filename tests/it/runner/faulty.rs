//! A runner with planted faults: the reference, with some opcodes' meanings changed. It is served from the
//! test's own process, through two named pipes.

use std::fs::File;
use std::io::BufReader;
use std::sync::Arc;

use gtest_engine::internal::amd::Program;
use gtest_engine::internal::amd::isa::{Generation, Instruction, Opcode, Operand, Type, op};
use gtest_engine::internal::amd::launch::Launch;
use gtest_engine::internal::amd::lower::Wave;
use gtest_engine::internal::amd::ops::Meaning;
use gtest_engine::internal::backend::Backend;
use gtest_engine::internal::backend::reference::{Altered, Reference};
use gtest_engine::internal::backend::runner::serve;
use gtest_engine::internal::exec::Stop;
use gtest_engine::internal::work::Finished;

use crate::suite::{Run, Suite};

pub type Fault = fn(&Wave, &Instruction) -> Result<(), String>;

pub const FAULTS: [(&str, Fault); 6] = [
    // The count is not masked to five bits.
    ("v_lshlrev_b32", |w, instruction| {
        let count = w.read_word(instruction.sources[0].operand, Type::U32, 0)?;
        lower_as("v_lshlrev_b32", w, instruction)?;
        w.write_vgpr_where(
            w.both(w.active(), w.ult(31, count)),
            instruction.results[0].code() as u8,
            0.into(),
        );
        Ok(())
    }),
    // The carry does not come in.
    ("v_add_co_ci_u32", |w, instruction| {
        let mut without = instruction.clone();
        without.sources[2].operand = Operand::NULL;
        lower_as("v_add_co_ci_u32", w, &without)
    }),
    // A NaN in the third source wins.
    ("v_med3_f32", |w, instruction| {
        let third = w.read_word(instruction.sources[2].operand, Type::F32, 0)?;
        lower_as("v_med3_f32", w, instruction)?;
        let is_nan = w.ult(0x7f80_0000, w.and(third, 0x7fff_ffff));
        w.write_vgpr_where(w.both(w.active(), is_nan), instruction.results[0].code() as u8, third);
        Ok(())
    }),
    // `scc` is not written.
    ("s_sub_u32", |w, instruction| {
        let before = w.scc();
        lower_as("s_sub_u32", w, instruction).map(|()| w.set_scc(before))
    }),
    ("ds_read_i8", |w, instruction| lower_as("ds_read_u8", w, instruction)),
    ("global_atomic_smax", |w, instruction| lower_as("global_atomic_umax", w, instruction)),
];

/// In opcodes that the cases of many others rely on.
pub const BASIC_FAULTS: [(&str, Fault); 4] = [
    ("ds_read_b32", |w, instruction| lower_as("ds_read_u16", w, instruction)),
    // The wrapper needs it too.
    ("ds_write_b32", |w, instruction| lower_as("ds_write_b16", w, instruction)),
    ("global_store_dword", |w, instruction| lower_as("global_store_short", w, instruction)),
    // Only a case with an offset shows it.
    ("global_load_dword", |w, instruction| {
        let mut without = instruction.clone();
        without.memory.offset = 0;
        lower_as("global_load_dword", w, &without)
    }),
];

/// Its results are one step too large, which the instruction set allows.
const APPROXIMATION: (&str, Fault) = ("v_rcp_f32", |w, instruction| {
    let result = instruction.results[0].code() as u8;
    lower_as("v_rcp_f32", w, instruction).map(|()| w.write_vgpr(result, w.add(w.vgpr(result), 1)))
});

/// Runs gtest with `arguments` and a runner that has all the [`FAULTS`] and lacks `v_perm_b32`.
pub fn gtest(suite: &Suite, arguments: &str) -> Run {
    gtest_with(&[&FAULTS[..], &[APPROXIMATION]].concat(), Some("v_perm_b32"), suite, arguments)
}

/// Only one runner can run at a time.
pub fn gtest_with(
    faults: &[(&str, Fault)],
    lacking: Option<&'static str>,
    suite: &Suite,
    arguments: &str,
) -> Run {
    let wrong: &[Opcode] = Vec::from_iter(faults.iter().copied().map(wrong_opcode)).leak();
    let pipes = tempfile::tempdir_in(suite.path("")).unwrap();
    let [requests, replies] = ["requests", "replies"].map(|name| pipes.path().join(name));
    assert!(suite.program("mkfifo").args([&requests, &replies]).status().unwrap().success());
    // A worker that is replaced starts its runner anew.
    std::thread::spawn(move || {
        let mut faulty =
            Altered(|program: &Arc<Program>, launch: &Launch| run_wrongly(wrong, lacking, program, launch));
        while let Ok(input) = File::open(&requests) {
            _ = serve(&mut faulty, "faulty", BufReader::new(input), File::create(&replies).unwrap());
        }
    });
    let folder = pipes.path().file_name().unwrap().display();
    suite.gtest(&format!("{arguments} --runner 'cd {folder}; cat replies & cat > requests'"))
}

fn lower_as(mnemonic: &str, w: &Wave, instruction: &Instruction) -> Result<(), String> {
    let Meaning::Runs(lower) = &Generation::Rdna2.opcode(mnemonic).unwrap().meaning else {
        panic!("{mnemonic} runs")
    };
    lower(w, instruction)
}

fn wrong_opcode((mnemonic, fault): (&str, Fault)) -> Opcode {
    let right = Generation::Rdna2.opcode(mnemonic).unwrap();
    let operation = op(mnemonic, right.facts, right.signature.clone(), Meaning::runs(fault));
    let operation = Box::leak(Box::new(operation.with(right.traits)));
    Opcode { operation, aliases: Vec::new(), targets: right.targets.clone(), ..*right }
}

fn run_wrongly(
    wrong: &'static [Opcode],
    lacking: Option<&str>,
    program: &Arc<Program>,
    launch: &Launch,
) -> Result<Finished, Stop> {
    let mut program = Program::clone(program);
    for located in &mut program.instructions {
        let right = located.instruction.op;
        if Some(right.mnemonic) == lacking {
            return Err(Stop::Unsupported(format!("{} is not done yet", right.mnemonic)));
        }
        located.instruction.op = wrong.iter().find(|&wrong| wrong == right).unwrap_or(right);
    }
    Reference.launch(&Arc::new(program), launch)
}
