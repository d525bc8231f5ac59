//! How programs run: progress, ordering, faults and sizes. Each runs on the CPU and on Vulkan, under
//! the validation layer, and its shader passes `spirv-val`.

mod speculation;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gtest_engine::internal::amd::launch::{Launch, Mode, Register, Registers};
use gtest_engine::internal::amd::{AssemblyOptions, Program, Target, assemble, lower};
use gtest_engine::internal::backend::Backend;
use gtest_engine::internal::backend::reference::Reference;
use gtest_engine::internal::backend::vulkan::Vulkan;
use gtest_engine::internal::backend::vulkan::amd::spirv_modules;
use gtest_engine::internal::backend::vulkan::driver::{self, Device};
use gtest_engine::internal::case;
use gtest_engine::internal::exec::{FIRST_BUFFER_ADDRESS, Grid, Region, Stop};
use gtest_engine::internal::work::{AmdRun, Finished, Work};

use crate::suite::PATIENCE;

/// `v0` is `tid`, `v1` is `lane`, `s2` is `group`, and `s[0:1]` points to `memory`.
#[derive(Clone)]
struct Setup {
    wave: u32,
    threads: u32,
    groups: u32,
    lds: u32,
    scratch: u32,
    memory: Vec<u32>,
    seconds: f64,
}

const ONE_WAVE: Setup = Setup {
    wave: 32,
    threads: 32,
    groups: 1,
    lds: 0,
    scratch: 0,
    memory: Vec::new(),
    seconds: PATIENCE.as_secs_f64(),
};

#[derive(Debug, PartialEq)]
struct Outcome {
    v2: Vec<u32>,
    vcc: Vec<u32>,
    memory: Vec<u32>,
}

impl Outcome {
    fn of(finished: Finished) -> Outcome {
        let words = (*finished.memory[0]).as_ref().chunks(4).map(bytemuck::pod_read_unaligned::<u32>);
        let [v2, vcc] =
            [Register::Vector(2), Register::VccLo].map(|register| finished.registers[&register].clone());
        Outcome { v2, vcc, memory: words.collect() }
    }
}

impl Setup {
    fn program(&self, text: &str) -> Arc<Program> {
        Arc::new(assemble(text, AssemblyOptions { target: Target::Rdna2, wave: self.wave }).unwrap())
    }

    fn grid(&self) -> Grid {
        Grid { wave: self.wave, threads: [self.threads, 1, 1], groups: [self.groups, 1, 1] }
    }

    fn registers(&self) -> Registers {
        let grid = self.grid();
        let per_group = grid.waves_per_group() as u32;
        let per_wave = |word: &dyn Fn(u32) -> u32| (0..grid.waves() as u32).map(word).collect();
        let launched =
            |wave: u32| u64::MAX >> (64 - (self.threads - wave % per_group * self.wave).min(self.wave));
        let mut registers = Registers::from([
            (Register::Vector(0), (0..grid.lanes() as u32).map(|lane| lane % self.threads).collect()),
            (Register::Vector(1), (0..grid.lanes() as u32).collect()),
            (Register::Scalar(1), per_wave(&|_| (FIRST_BUFFER_ADDRESS >> 32) as u32)),
            (Register::Scalar(2), per_wave(&|wave| wave / per_group)),
            (Register::ExecLo, per_wave(&|wave| launched(wave) as u32)),
            (Register::ExecHi, per_wave(&|wave| (launched(wave) >> 32) as u32)),
        ]);
        let zeros = [Register::Scalar(0), Register::VccLo, Register::VccHi, Register::Scc, Register::M0];
        registers.extend(zeros.map(|register| (register, per_wave(&|_| 0))));
        registers
    }

    fn with_launch<T>(&self, run: impl FnOnce(&Launch) -> T) -> T {
        run(&Launch {
            changed_code: None,
            grid: self.grid(),
            lds: self.lds,
            scratch: self.scratch,
            mode: Mode::default(),
            registers: &self.registers(),
            read_back: &BTreeSet::from([Register::Vector(2), Register::VccLo]),
            memory: &[Region { address: FIRST_BUFFER_ADDRESS, bytes: bytemuck::cast_slice(&self.memory) }],
            deadline: Instant::now() + Duration::from_secs_f64(self.seconds),
        })
    }

    fn run_on(&self, machine: &mut dyn Backend, program: &Arc<Program>) -> Result<Outcome, Stop> {
        self.with_launch(|launch| machine.launch(program, launch)).map(Outcome::of)
    }

    /// The outcome that both machines agree on.
    fn run(&self, text: &str) -> Result<Outcome, Stop> {
        let program = self.program(text);
        assert_valid(&program);
        let outcome = self.run_on(&mut Reference, &program);
        on_vulkan(|vulkan| assert_eq!(self.run_on(vulkan, &program), outcome, "Vulkan and the CPU differ"));
        outcome
    }

    fn fault(&self, text: &str) -> (u32, String) {
        match self.run(text) {
            Err(Stop::Fault { offset: Some(offset), message }) => (offset, message),
            other => panic!("no fault: {other:?}"),
        }
    }
}

pub fn on_vulkan(test: impl FnOnce(&mut Vulkan)) {
    let options = driver::DeviceOptions { validate: true, stage: true, ..driver::DeviceOptions::default() };
    let mut vulkan = Vulkan::new(Device::open(&options).unwrap());
    test(&mut vulkan);
    assert_eq!(vulkan.take_validation_messages(), [""; 0]);
}

pub fn assert_valid(program: &Program) {
    for module in spirv_modules(program, Mode::default()).unwrap() {
        crate::shaders::binary(bytemuck::cast_slice(&module)).unwrap();
    }
}

fn by_lane(lanes: u32, value: impl Fn(u32) -> u32) -> Vec<u32> {
    (0..lanes).map(value).collect()
}

#[test]
fn a_mask_is_read_back_and_survives_a_branch() {
    for wave in [32, 64] {
        let (bits, vcc) = if wave == 64 { (64, "vcc") } else { (32, "vcc_lo") };
        let outcome = Setup { wave, threads: 70, groups: 2, ..ONE_WAVE }.run(&format!(
            "v_and_b32 v3, 3, v0
             v_cmp_eq_u32 {vcc}, 0, v3
             s_branch next
             next: s_bcnt1_i32_b{bits} s4, {vcc}
             v_mov_b32 v2, s4
             v_cmp_gt_u32 {vcc}, 3, v0"
        ));
        let outcome = outcome.unwrap();
        assert_eq!(outcome.v2, by_lane(140, |lane| if lane % 70 < 64 { wave / 4 } else { 2 }));
        assert_eq!(outcome.vcc, if wave == 64 { vec![7, 0, 7, 0] } else { vec![7, 0, 0, 7, 0, 0] });
    }
}

#[test]
fn a_loop_runs_past_the_limit_of_any_driver() {
    let outcome = ONE_WAVE.run(
        "v_mov_b32 v2, 0
         s_mov_b32 s4, 150000
         again: v_add_nc_u32 v2, v2, v0
         s_sub_u32 s4, s4, 1
         s_cmp_lg_u32 s4, 0
         s_cbranch_scc1 again",
    );
    assert_eq!(outcome.unwrap().v2, by_lane(32, |lane| lane * 150_000));
}

#[test]
fn a_loop_of_atomics_runs_past_the_limit_of_any_driver() {
    let outcome = Setup { memory: vec![0; 2], ..ONE_WAVE }.run(
        "v_mov_b32 v3, 0
         v_mov_b32 v4, 0x80000000
         v_mov_b32 v5, 0
         s_mov_b32 s4, 600
         again: global_atomic_add_x2 v3, v[4:5], s[0:1]
         s_sub_u32 s4, s4, 1
         s_cmp_lg_u32 s4, 0
         s_cbranch_scc1 again",
    );
    assert_eq!(outcome.unwrap().memory, [0, 600 * 16]);
}

#[test]
fn an_endless_loop_is_a_timeout() {
    assert_eq!(Setup { seconds: 0.5, ..ONE_WAVE }.run("again: s_branch again"), Err(Stop::Timeout));
}

#[test]
fn a_group_may_wait_for_a_later_one() {
    // The counter starts at the last group, and each passes it to the one before.
    let outcome = Setup { groups: 6, memory: vec![5], ..ONE_WAVE }.run(
        "v_mov_b32 v3, 0
         spin: s_load_dword s4, s[0:1], 0 glc
         s_waitcnt lgkmcnt(0)
         s_cmp_lg_u32 s4, s2
         s_cbranch_scc1 spin
         v_add_nc_u32 v2, s4, -1
         global_store_dword v3, v2, s[0:1]",
    );
    assert_eq!(outcome.unwrap().memory, [u32::MAX]);
}

#[test]
fn batches_have_their_own_lds_and_wait_for_each_other() {
    // One lane per group, so more groups than a batch holds. The first waits for the last.
    let outcome = Setup { wave: 64, threads: 1, groups: 2100, lds: 8, memory: vec![0], ..ONE_WAVE }.run(
        "ds_write_b32 v0, v1 offset:4
         s_cmp_eq_u32 s2, 2099
         s_cbranch_scc0 others
         global_store_dword v0, v1, s[0:1]
         others: s_cmp_eq_u32 s2, 0
         s_cbranch_scc0 done
         spin: global_load_dword v3, v0, s[0:1] glc
         s_waitcnt vmcnt(0)
         v_cmp_eq_u32 vcc, 0, v3
         s_cbranch_vccnz spin
         done: ds_read_b32 v2, v0 offset:4",
    );
    assert_eq!(outcome.unwrap().v2, by_lane(2100, |lane| lane));
}

#[test]
fn a_barrier_waits_for_the_waves_that_have_not_ended() {
    let outcome = Setup { threads: 96, groups: 2, lds: 256, ..ONE_WAVE }.run(
        "v_mov_b32 v2, 7
         v_cmpx_gt_u32 64, v0
         s_cbranch_execz done
         v_lshlrev_b32 v3, 2, v0
         ds_write_b32 v3, v1
         s_waitcnt lgkmcnt(0)
         s_barrier
         v_xor_b32 v3, 128, v3
         ds_read_b32 v2, v3
         done:",
    );
    assert_eq!(
        outcome.unwrap().v2,
        by_lane(192, |lane| if lane % 96 < 64 { lane / 96 * 96 + ((lane % 96) ^ 32) } else { 7 })
    );
}

#[test]
fn lanes_write_in_rising_order() {
    let setup = Setup { wave: 64, threads: 64, memory: vec![0; 18], ..ONE_WAVE };
    let outcome = setup.run(
        "v_mov_b32 v3, 68
         global_atomic_swap v2, v3, v0, s[0:1] glc
         v_mul_lo_u32 v4, v0, 0x01010101
         v_sub_nc_u32 v3, 63, v0
         global_store_dword v3, v4, s[0:1]",
    );
    let outcome = outcome.unwrap();
    assert_eq!(outcome.v2, by_lane(64, |lane| lane.saturating_sub(1)));
    // Byte n is written by lanes 63 - n to 66 - n, where they exist.
    let bytes: Vec<u8> = (0..67).map(|byte| (66 - byte).min(63)).chain([0, 63, 0, 0, 0]).collect();
    assert_eq!(bytemuck::cast_slice::<u32, u8>(&outcome.memory), bytes);
}

#[test]
fn waves_lose_no_neighbouring_byte() {
    let outcome = Setup { groups: 64, memory: vec![0; 512], ..ONE_WAVE }.run(
        "v_mad_u32_u24 v3, v0, 64, s2
         v_add_nc_u32 v2, s2, 1
         global_store_byte v3, v2, s[0:1]",
    );
    let bytes: Vec<u8> = (0..2048).map(|byte| (byte % 64 + 1) as u8).collect();
    assert_eq!(bytemuck::cast_slice::<u32, u8>(&outcome.unwrap().memory), bytes);
}

#[test]
fn lds_ends_and_wraps_byte_by_byte() {
    let outcome = Setup { threads: 8, lds: 6, ..ONE_WAVE }.run(
        "v_add_nc_u32 v3, 1, v0
         ds_write_b8 v0, v3
         v_add_nc_u32 v3, -2, v0
         ds_read_b32 v2, v3",
    );
    let expected = [0x0201_0000, 0x0302_0100, 0x0403_0201, 0x0504_0302, 0x0605_0403, 0x06_0504, 0x0605, 0x06];
    assert_eq!(outcome.unwrap().v2, expected);
}

#[test]
fn flat_buffer_and_scratch_instructions_share_private_memory() {
    let descriptor = gtest_engine::internal::amd::address::private_segment_descriptor(32);
    let moves: String =
        (8..).zip(descriptor).map(|(number, word)| format!("s_mov_b32 s{number}, {word}\n")).collect();
    let outcome = Setup { threads: 64, groups: 2, scratch: 12, ..ONE_WAVE }.run(&format!(
        "{moves} s_mov_b32 s4, 4 * 32
         buffer_store_dword v1, off, s[8:11], s4 offset:4
         s_mov_b64 s[6:7], src_private_base
         v_mov_b32 v4, 8
         v_mov_b32 v5, s7
         flat_load_dword v3, v[4:5]
         scratch_load_dword v2, off, off offset:8
         s_waitcnt vmcnt(0) lgkmcnt(0)
         v_add_nc_u32 v2, v2, v3"
    ));
    assert_eq!(outcome.unwrap().v2, by_lane(128, |lane| 2 * lane));
}

#[test]
fn a_read_gives_poison_up_to_the_next_boundary() {
    let setup = Setup { wave: 64, threads: 64, memory: vec![1, 2], ..ONE_WAVE };
    let text =
        |offset: u32| format!("v_lshlrev_b32 v3, 2, v0\n global_load_dword v2, v3, s[0:1] offset:{offset}");
    assert_eq!(
        setup.run(&text(0)).unwrap().v2,
        by_lane(64, |lane| if lane < 2 { lane + 1 } else { 0xcdcd_cdcd })
    );
    assert!(
        setup.fault(&text(1)).1.contains("in lane 63 reads 4 bytes at 0x1000000000fd, outside every buffer")
    );
}

#[test]
fn a_fault_names_the_instruction_and_the_lowest_lane() {
    let setup = Setup { threads: 64, groups: 3, scratch: 8, memory: vec![0; 100], ..ONE_WAVE };
    for (text, offset, expected) in [
        (
            "v_lshlrev_b32 v3, 2, v1\n global_store_dword v3, v0, s[0:1]",
            4,
            "`global_store_dword` in lane 100 writes 4 bytes at 0x100000000190",
        ),
        (
            "global_atomic_add v0, v0, s[0:1]",
            0,
            "in lane 1 updates 4 bytes at 0x100000000001, and an atomic's address",
        ),
        (
            "scratch_load_ushort v2, v0, off",
            0,
            "in lane 7 reads 2 bytes at scratch offset 0x7, and a lane has 8 bytes",
        ),
        ("s_load_dword s4, s[0:1], 0x200", 0, "`s_load_dword` in wave 0 reads 4 bytes"),
        (
            "s_getpc_b64 s[4:5]\n global_store_byte v0, v0, s[4:5]",
            4,
            "in the program's code, which is read-only",
        ),
        (
            "s_mov_b64 s[4:5], src_private_base\n global_load_ubyte v2, v0, s[4:5]",
            4,
            "only a flat instruction can reach",
        ),
        (
            "s_mov_b64 s[4:5], src_shared_base\n v_mov_b32 v1, s5\n flat_load_ubyte v2, v[0:1]",
            8,
            "has no `lds` statement",
        ),
        ("s_nop 0\n s_setpc_b64 s[0:1]", 4, "`s_setpc_b64` in wave 0 jumps to 0x100000000000"),
    ] {
        let (site, message) = setup.fault(text);
        assert!(site == offset && message.contains(expected), "{text}: at {site}: {message}");
    }
}

#[test]
fn a_computed_jump_may_land_on_any_instruction() {
    // Group n skips n of the additions.
    let outcome = Setup { threads: 1, groups: 4, ..ONE_WAVE }.run(
        "v_mov_b32 v2, 0
         s_getpc_b64 s[4:5]
         s_lshl2_add_u32 s4, s2, s4
         s_add_u32 s4, s4, 12
         s_setpc_b64 s[4:5]
         v_add_nc_u32 v2, 1, v2
         v_add_nc_u32 v2, 2, v2
         v_add_nc_u32 v2, 4, v2",
    );
    assert_eq!(outcome.unwrap().v2, [7, 6, 4, 0]);
}

#[test]
fn merged_programs_keep_their_own_results_and_faults() {
    let setup = Setup { memory: vec![0; 32], ..ONE_WAVE };
    let texts = [
        "v_add_nc_u32 v2, 5, v0",
        "v_cvt_f32_u32 v7, v0\n v_add_f32 v7, v7, v7\n v_add_f32 v7, v7, v7\n v_add_f32 v2, v7, v7",
        "v_lshlrev_b32 v9, 2, v0\n s_barrier\n global_store_dword v9, v0, s[0:1]\n v_readlane_b32 s9, v9, 3\n v_mov_b32 v2, s9",
        "s_nop 0\n global_store_dword v0, v0, s[0:1] offset:120",
        "v_cvt_f32_u32 v3, v0\n v_add_f32 v3, 1.0, v3\n v_add_f32 v2, v3, v3\n v_cmp_lt_f32 vcc_lo, 4.0, v2",
    ];
    let programs = texts.map(|text| (setup.program(text), Mode::default()));
    let expected = programs.each_ref().map(|(program, _)| setup.run_on(&mut Reference, program));
    assert_eq!(expected[1].as_ref().unwrap().v2, by_lane(32, |lane| (8.0 * lane as f32).to_bits()));
    on_vulkan(|vulkan| {
        let works = programs.clone().map(|(program, mode)| {
            Work::Amd(AmdRun { program, mode, lds: 0, scratch: 0, arguments: Vec::new() })
        });
        vulkan.prepare(&works.each_ref());
        assert_eq!(programs.each_ref().map(|(program, _)| setup.run_on(vulkan, program)), expected);
    });
}

#[test]
fn a_loop_may_span_several_shaders() {
    let setup = Setup { threads: 64, lds: 256, ..ONE_WAVE };
    let text = "v_lshlrev_b32 v3, 2, v0
         v_mov_b32 v2, v0
         s_mov_b32 s4, 2
         again: ds_write_b32 v3, v2
         .rept 3400
         v_mad_u32_u24 v2, v2, 3, v0
         .endr
         ds_read_b32 v4, v3
         s_waitcnt lgkmcnt(0)
         v_xor_b32 v2, v2, v4
         s_sub_u32 s4, s4, 1
         s_cbranch_scc0 again";
    assert!(spirv_modules(&setup.program(text), Mode::default()).unwrap().len() > 1);
    let round =
        |tid: u32, start: u32| (0..3400).fold(start, |value, _| (value & 0xff_ffff) * 3 + tid) ^ start;
    assert_eq!(
        setup.run(text).unwrap().v2,
        by_lane(64, |tid| (0..3).fold(tid, |value, _| round(tid, value)))
    );
}

#[test]
fn a_check_finds_what_a_program_needs_or_cannot_do() {
    let program =
        ONE_WAVE.program("ds_swizzle_b32 v2, v0\n scratch_load_dword v3, v0, off\n ds_write_b32 v0, v0");
    let needs = lower::check(&program, Mode::default()).unwrap();
    assert_eq!([needs.scratch, needs.lds].map(|located| located.unwrap().offset), [8, 16]);
    let error = lower::check(&ONE_WAVE.program("ds_add_u32 v0, v1 gds"), Mode::default()).unwrap_err();
    assert!(error.message.contains("`gds` does not run") && error.range.is_some(), "{error:?}");
}

#[test]
fn every_shader_generated_for_the_scenarios_is_valid() {
    let (environment, mut seen) = (case::Environment::default(), BTreeSet::new());
    for name in ["edge_values", "float_semantics", "lds_gather", "lds_rgba"] {
        let path = format!("{}/cases/scenarios/{name}.gtest", env!("CARGO_MANIFEST_DIR"));
        for plan in case::load(path.as_ref(), &environment).unwrap().cases {
            let case = plan.build(&environment, Instant::now() + PATIENCE).unwrap();
            let new = case.amd_runs().filter(|run| seen.insert((run.program.wave, run.program.code.clone())));
            new.for_each(|run| assert_valid(&run.program));
        }
    }
    assert!(seen.len() > 20, "only {} programs", seen.len());
}
