//! Kernels as clang leaves them, in assembly and in code objects, run from their descriptors alone.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gtest_engine::diag::TextError;
use gtest_engine::machine::{Cpu, Machine};
use gtest_engine::rdna2::launch::{FIRST_BUFFER_ADDRESS, Grid, Launch, Region, Register, Registers};
use gtest_engine::rdna2::{Artefact, Program, Request, Target, disassemble_file, load, machine_code};

use crate::llvm;

const SOURCE: &str = include_str!("../data/kernels/kernels.cl");
const OUT: [u8; 8] = FIRST_BUFFER_ADDRESS.to_le_bytes();

/// `-S` gives assembly, `-c` an object, and neither a linked code object.
fn compile(flags: &[&str]) -> Vec<u8> {
    let common = ["-target", "amdgcn-amd-amdhsa", "-mcpu=gfx1030", "-nogpulib", "-cl-std=CL2.0", "in.cl"];
    llvm::make(llvm::folder_with("in.cl", SOURCE).path(), "clang-19", &[&common, flags].concat())
}

fn open(file: &[u8], request: Request) -> Result<Program, TextError> {
    load(std::str::from_utf8(file).map_or(Artefact::Binary(file), Artefact::Text), request)
}

fn entry(name: &str) -> Request<'_> {
    Request { entry: Some(name), ..Request::default() }
}

/// Returns one word for each lane.
fn run(
    machine: &mut dyn Machine,
    program: Program,
    threads: [u32; 3],
    groups: [u32; 3],
    values: &[&[u8]],
) -> Vec<u32> {
    let kernel = program.kernel.clone().unwrap();
    let grid = Grid { wave: program.wave, threads, groups };
    let start = kernel.start(&grid, kernel.lds, values).unwrap();
    let launched = |wave: usize| {
        let before = wave % grid.waves_per_group() * grid.wave as usize;
        u64::MAX >> (64 - (grid.lanes_per_group() - before).min(grid.wave as usize))
    };
    let mut registers = Registers::from([
        (Register::Vector(0), (0..grid.lanes() as u32).map(|lane| lane % threads[0]).collect()),
        (Register::ExecLo, (0..grid.waves()).map(|wave| launched(wave) as u32).collect()),
        (Register::ExecHi, (0..grid.waves()).map(|wave| (launched(wave) >> 32) as u32).collect()),
    ]);
    registers.extend(
        [Register::VccLo, Register::VccHi, Register::Scc, Register::M0]
            .map(|register| (register, vec![0; grid.waves()])),
    );
    registers.extend(start.registers);
    let out = (FIRST_BUFFER_ADDRESS, vec![0; 4 * grid.lanes()]);
    let memory: Vec<Region> = start
        .regions
        .iter()
        .chain([&out])
        .map(|(address, bytes)| Region { address: *address, bytes })
        .collect();
    let launch = Launch {
        grid,
        lds: kernel.lds,
        scratch: kernel.scratch,
        mode: kernel.mode,
        registers: &registers,
        read_back: &BTreeSet::new(),
        memory: &memory,
        deadline: Instant::now() + Duration::from_secs(300),
    };
    let finished = machine.run(&Arc::new(program), &launch).unwrap();
    bytemuck::pod_collect_to_vec((**finished.memory.last().unwrap()).as_ref())
}

fn check_all(flags: &[&str]) {
    check_all_on(&mut Cpu, flags);
}

fn check_all_on(machine: &mut dyn Machine, flags: &[&str]) {
    let file = compile(flags);
    let program =
        |name| open(&file, entry(name)).unwrap_or_else(|error| panic!("{flags:?}, {name}: {error:?}"));

    let mix_bits = |x: u32, y: u32| {
        (x ^ y).wrapping_mul(0x9e37_79b9).wrapping_add([2, 3, 5, 7, 11, 13, 17, 19][x as usize & 7])
    };
    let triangle = |n: u32| (1..=n).fold(0, |below, n| mix_bits(n, below));
    let letter = |lane: u32| u32::from(b"a;b\"c//\\\n\xff"[lane as usize % 10]);
    let calls = (0..80)
        .map(|lane| mix_bits(lane, 9).wrapping_add(triangle(lane & 3)).wrapping_add(700 + 5 + letter(lane)));
    let values: [&[u8]; 4] = [&[9], &OUT, &700_u16.to_le_bytes(), &(5_u64 << 32).to_le_bytes()];
    assert_eq!(
        run(machine, program("calls"), [40, 1, 1], [2, 1, 1], &values),
        calls.collect::<Vec<_>>(),
        "{flags:?}"
    );

    let digits = |index: u32, [x, y]: [u32; 2]| (index % x) | (index / x % y) << 4 | (index / x / y) << 8;
    let places =
        (0..12 * 40).map(|lane| digits(lane % 40, [5, 4]) | digits(lane / 40, [3, 2]) << 12 | 15 << 24);
    assert_eq!(
        run(machine, program("places"), [5, 4, 2], [3, 2, 2], &[&OUT]),
        places.collect::<Vec<_>>(),
        "{flags:?}"
    );

    let steps = [6_u32, 1000, 0, 7].map(u32::to_le_bytes);
    let own = |tid: u32, k: u32| k * 1000 + tid;
    let memories =
        (0..96).map(|tid| if tid % 2 == 1 { own(95 - tid, (95 - tid) * 7 % 40) } else { own(tid, 6) });
    let values: [&[u8]; 5] = [&OUT, &steps[0], &steps[1], &steps[2], &steps[3]];
    assert_eq!(
        run(machine, program("memories"), [96, 1, 1], [1, 1, 1], &values),
        memories.collect::<Vec<_>>(),
        "{flags:?}"
    );
}

#[test]
fn assembly_output_runs_at_every_level_of_optimisation() {
    for level in ["-O0", "-O1", "-O2", "-O3"] {
        check_all(&["-S", level]);
    }
    check_all(&["-S", "-O2", "-g", "-mwavefrontsize64"]);
    check_all(&[
        "-S",
        "-O2",
        "-mcpu=gfx1013",
        "-mcode-object-version=4",
        "-ffunction-sections",
        "-fdata-sections",
    ]);
    check_all(&["-S", "-O2", "-fvisibility=default", "-mllvm", "-amdgpu-s-branch-bits=4"]);
    check_all(&["-S", "-O1", "-Xclang", "-target-feature", "-Xclang", "+enable-flat-scratch"]);
}

#[test]
fn kernels_run_on_vulkan() {
    crate::machine::on_vulkan(|vulkan| check_all_on(vulkan, &["-c", "-O2", "-mwavefrontsize64"]));
}

#[test]
fn unoptimised_kernels_run_on_vulkan() {
    crate::machine::on_vulkan(|vulkan| check_all_on(vulkan, &["-c", "-O0"]));
}

#[test]
fn objects_and_linked_code_objects_run() {
    check_all(&["-c", "-O2", "-g"]);
    check_all(&["-c", "-O0", "-mwavefrontsize64", "-fvisibility=default", "-ffunction-sections"]);
    check_all(&["-O2"]);
    check_all(&["-O1", "-mwavefrontsize64", "-mcode-object-version=4", "-fvisibility=default"]);
}

#[test]
fn the_descriptor_gives_the_sizes_and_the_float_mode() {
    for kind in ["-S", "-c"] {
        let file = compile(&[kind, "-O2", "-mwavefrontsize64", "-cl-denorms-are-zero"]);
        let kernel = open(&file, entry("memories")).unwrap().kernel.unwrap();
        assert_eq!((kernel.wave, kernel.lds, kernel.threads), (64, 96 * 4, Some([96, 1, 1])));
        assert_eq!((kernel.mode.denorm32, kernel.mode.denorm64, kernel.mode.ieee), (0, 3, true));
        assert!(kernel.scratch >= 40 * 4);
    }
}

#[test]
fn a_request_that_does_not_fit_the_file_is_refused() {
    for kind in ["-S", "-c"] {
        let file = compile(&[kind, "-O2"]);
        let refusal = |request| open(&file, request).map(drop).unwrap_err();
        let several = refusal(Request::default());
        assert!(several.message.contains("several kernels") && several.help.unwrap().contains("places"));
        assert_eq!(refusal(entry("call")).message, "there is no kernel `call`");
        assert_eq!(
            refusal(Request { wave: Some(64), ..entry("calls") }).message,
            "`calls` was compiled for wave 32, not 64"
        );
        assert!(
            refusal(Request { target: Target::Gfx1013, ..entry("calls") })
                .message
                .contains("not for gfx1013")
        );
        let other = open(&compile(&[kind, "-mcpu=gfx1100"]), entry("calls")).map(drop).unwrap_err();
        assert!(other.message.contains("-mcpu=gfx1030"), "{other:?}");
    }
}

#[test]
fn arguments_that_do_not_fit_the_kernel_are_refused() {
    let kernel = open(&compile(&["-c", "-O2"]), entry("places")).unwrap().kernel.unwrap();
    let grid = |threads| Grid { wave: 32, threads: [threads, 1, 1], groups: [1; 3] };
    let refusal = |threads, values: &[&[u8]]| kernel.start(&grid(threads), 0, values).map(drop).unwrap_err();
    assert_eq!(
        refusal(32, &[&[0; 4]]),
        "`places` takes the arguments (uint* of 8 bytes), and `push` gives (4 bytes)"
    );
    for values in [&[][..], &[&[0; 4][..], &[0; 4]], &[&OUT[..], &[0; 4]]] {
        assert!(refusal(32, values).contains("takes the arguments"));
    }
    assert!(refusal(257, &[&OUT]).contains("at most 256 threads"));
}

#[test]
fn a_code_object_disassembles_to_text_with_the_same_instructions() {
    let options = gtest_engine::rdna2::Options { target: Target::Rdna2, wave: 32 };
    let file = compile(&["-O2", "-mwavefrontsize64"]);
    let listing = disassemble_file(&file, options).unwrap();
    let code = machine_code(&listing, gtest_engine::rdna2::Options { wave: 64, ..options }).unwrap();
    assert!(listing.contains("s_swappc_b64") && file.windows(code.len()).any(|window| window == code));
}

#[test]
fn a_damaged_code_object_never_panics() {
    for file in [compile(&["-c", "-O2"]), compile(&["-O2"])] {
        let mut refused = 0;
        for at in (0..file.len()).step_by(29) {
            let mut damaged = file.clone();
            damaged[at] ^= [0xff, 0x01, 0x80][at % 3];
            refused += [&damaged[..], &file[..at]]
                .iter()
                .filter(|bytes| load(Artefact::Binary(bytes), entry("places")).is_err())
                .count();
        }
        assert!(refused > file.len() / 29);
    }
}

fn written_by_hand(settings: &str) -> Result<Program, TextError> {
    open(
        format!("k: s_endpgm\n.amdhsa_kernel k\n{settings}\n.end_amdhsa_kernel\nstack = 16").as_bytes(),
        Request::default(),
    )
}

#[test]
fn a_descriptor_may_be_written_by_hand_and_needs_no_metadata() {
    let settings = ".amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_user_sgpr_count 5\n.amdhsa_system_sgpr_workgroup_info 1
        .amdhsa_private_segment_fixed_size max(stack, 8)\n.amdhsa_uses_dynamic_stack 1\n.amdhsa_next_free_vgpr unknown";
    let kernel = written_by_hand(settings).unwrap().kernel.unwrap();
    assert_eq!(
        (kernel.wave, kernel.scratch, kernel.mode.denorm32, kernel.mode.denorm64),
        (32, 16 + 1024, 0, 3)
    );
    let start = kernel
        .start(&Grid { wave: 32, threads: [40, 1, 1], groups: [2, 1, 1] }, 0, &[&[1], &[2; 4]])
        .unwrap();
    let (address, arguments) = &start.regions[0];
    assert_eq!(arguments[..9], [1, 0xcd, 0xcd, 0xcd, 2, 2, 2, 2, 0xcd]);
    let expected = [
        (0, [*address as u32; 4]),
        (1, [(address >> 32) as u32; 4]),
        (5, [0, 0, 1, 1]),
        (6, [0x8000_0002, 0x10_0002, 0x8000_0002, 0x10_0002]),
    ];
    assert_eq!(
        start.registers,
        Registers::from(expected.map(|(number, words)| (Register::Scalar(number), words.to_vec())))
    );
}

#[test]
fn a_wrong_setting_is_refused() {
    assert_eq!(
        written_by_hand(".amdhsa_iee_mode 0").unwrap_err().help.unwrap(),
        "did you mean `.amdhsa_ieee_mode`?"
    );
    assert_eq!(written_by_hand(".amdhsa_ieee_mode 2").unwrap_err().message, "the value must be from 0 to 1");
    assert!(written_by_hand(".amdhsa_fp16_overflow 1").unwrap_err().message.contains("not modelled"));
}
