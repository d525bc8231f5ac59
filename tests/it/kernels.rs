//! Kernels as clang leaves them, in assembly and in code objects, run from their descriptors alone.

use std::time::Instant;

use gtest_engine::internal::amd::launch::{Register, Registers};
use gtest_engine::internal::amd::{
    Artefact, AssemblyOptions, Program, ProgramRequest, Target, disassemble_file, load, machine_code,
};
use gtest_engine::internal::backend::Backend;
use gtest_engine::internal::backend::reference::Reference;
use gtest_engine::internal::backend::vulkan::{Vulkan, driver};
use gtest_engine::internal::base::diag::TextError;
use gtest_engine::internal::case;
use gtest_engine::internal::check::{self, Outcome, Status};
use gtest_engine::internal::exec::Grid;

use crate::llvm;
use crate::suite::PATIENCE;

const CASES: &str = include_str!("../../cases/kernels/kernels.gtest");
const SOURCE: &str = include_str!("../../cases/kernels/kernels.cl");

/// `-S` gives assembly, `-c` an object, and neither a linked code object.
fn compile(flags: &[&str]) -> Vec<u8> {
    let common = ["-target", "amdgcn-amd-amdhsa", "-mcpu=gfx1030", "-nogpulib", "-cl-std=CL2.0", "in.cl"];
    llvm::make(llvm::folder_with("in.cl", SOURCE).path(), "clang-19", &[&common, flags].concat())
}

fn open(file: &[u8], request: ProgramRequest) -> Result<Program, TextError> {
    load(std::str::from_utf8(file).map_or(Artefact::Binary(file), Artefact::Text), request)
}

fn entry(name: &str) -> ProgramRequest<'_> {
    ProgramRequest { entry: Some(name), ..ProgramRequest::default() }
}

/// The outcome of each case of a text, in which `kernels.s` stands for the compiler's output.
fn run_cases(backend: &mut dyn Backend, text: &str, flags: &[&str]) -> Vec<Outcome> {
    let name = if flags.contains(&"-S") { "kernels.s" } else { "kernels.o" };
    let folder = llvm::folder_with(name, compile(flags));
    let path = folder.path().join("a.gtest");
    std::fs::write(&path, text.replace("kernels.s", name)).unwrap();
    let deadline = Instant::now() + PATIENCE;
    let environment = case::Environment::of(backend.capabilities());
    let outcome = |plan: &case::CasePlan| match plan.build(&environment, deadline) {
        Ok(case) => check::run(&case, backend, deadline),
        Err(error) => Outcome::new(check::Reason::Error, error.to_string()),
    };
    case::load(&path, &environment).unwrap().cases.iter().map(outcome).collect()
}

fn assert_passes(backend: &mut dyn Backend, text: &str, cases: usize, flags: &[&str]) {
    let outcomes = run_cases(backend, text, flags);
    assert_eq!(outcomes.len(), cases);
    for outcome in outcomes {
        assert_eq!(outcome.status, Status::Pass, "{flags:?}: {}", outcome.message);
    }
}

fn check_all(flags: &[&str]) {
    assert_passes(&mut Reference, CASES, 5, flags);
}

fn check_all_on_vulkan(flags: &[&str]) {
    let options = driver::DeviceOptions { validate: true, stage: true, ..driver::DeviceOptions::default() };
    let mut backend = Vulkan::new(driver::Device::open(&options).unwrap());
    assert_passes(&mut backend, CASES, 5, flags);
    assert_eq!(backend.take_validation_messages(), [""; 0]);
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
    check_all_on_vulkan(&["-c", "-O2", "-mwavefrontsize64"]);
}

#[test]
fn unoptimised_kernels_run_on_vulkan() {
    check_all_on_vulkan(&["-c", "-O0"]);
}

#[test]
fn objects_and_linked_code_objects_run() {
    check_all(&["-c", "-O2", "-g"]);
    check_all(&["-c", "-O0", "-mwavefrontsize64", "-fvisibility=default", "-ffunction-sections"]);
    check_all(&["-O2"]);
    check_all(&["-O1", "-mwavefrontsize64", "-mcode-object-version=4", "-fvisibility=default"]);
}

#[test]
fn a_kernel_may_have_a_trap_a_common_variable_and_names_with_accents() {
    let source = "global uint zeros[8];
        __attribute__((noinline)) uint größe(uint x) { return x + 1; }
        kernel void k(global uint *o, uint limit) {
            uint j = __builtin_amdgcn_workitem_id_x();
            if (j >= limit) __builtin_trap();
            o[j] = größe(o[j]) + zeros[j % 8];
        }";
    let flags = "-target amdgcn-amd-amdhsa -mcpu=gfx1030 -nogpulib -cl-std=CL2.0 -O2 -S -fcommon in.cl";
    let text =
        llvm::make(llvm::folder_with("in.cl", source).path(), "clang-19", &Vec::from_iter(flags.split(' ')));
    let text = String::from_utf8(text).unwrap();
    assert!(["s_trap", ".comm", "\"größe\""].iter().all(|part| text.contains(part)), "{text}");
    let case = "for limit in [32, 31]\nbuffer o: u32[32] = i\npush address(o), limit\nshader rdna2 from \"k.s\"\nexpect o[j] = j + 1";
    let suite = crate::suite::Suite::new(&[("cases/k.s", &text), ("cases/a.gtest", case)]);
    for device in ["cpu", "llvmpipe"] {
        assert_eq!(
            suite.run(&format!("--device {device}")).says("leads to `s_trap`").statuses(),
            ["pass", "fail"]
        );
    }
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
        let several = refusal(ProgramRequest::default());
        assert!(several.message.contains("several kernels") && several.help.unwrap().contains("places"));
        assert_eq!(refusal(entry("call")).message, "there is no kernel `call`");
        assert_eq!(
            refusal(ProgramRequest { wave: Some(64), ..entry("calls") }).message,
            "`calls` was compiled for wave 32, not 64"
        );
        assert!(
            refusal(ProgramRequest { target: Target::Gfx1013, ..entry("calls") })
                .message
                .contains("not for gfx1013")
        );
        let other = open(&compile(&[kind, "-mcpu=gfx1100"]), entry("calls")).map(drop).unwrap_err();
        assert!(other.message.contains("its language is `rdna3`"), "{other:?}");
    }
}

#[test]
fn a_case_that_does_not_fit_its_kernel_is_an_error() {
    let cases = [
        ("places", "push 5", "takes the arguments (uint* of 8 bytes), and `push` gives (4 bytes)"),
        ("places", "", "`push` gives ()"),
        ("places", "push 1, 2", "`push` gives (4 bytes, 4 bytes)"),
        ("places", "push address(out), 2", "`push` gives (8 bytes, 4 bytes)"),
        ("places", "push address(out)\nthreads 257", "at most 256 threads"),
        ("places", "push address(out)\nwave 64", "compiled for wave 32, not 64"),
        ("memories", "push address(out), 1, 2, 3, 4\nthreads 64", "declares 96, 1, 1 threads"),
        ("memories", "push address(out), 1, 2, 3, 4\nlds 16", "needs `lds 384`, and the case states 16"),
        ("rotate", "push address(out), 0", "uses lds memory, and the case states none"),
    ];
    let test = |(number, (kernel, setup, _)): (usize, &(&str, &str, &str))| {
        format!(
            "test \"{number}\"\nbuffer out: u32[999]\n{setup}\nshader rdna2 entry \"{kernel}\" from \"kernels.s\"\nexpect out = 0\n"
        )
    };
    let outcomes =
        run_cases(&mut Reference, &cases.iter().enumerate().map(test).collect::<String>(), &["-S", "-O2"]);
    assert_eq!(outcomes.len(), cases.len());
    for (outcome, (.., reason)) in outcomes.iter().zip(cases) {
        assert!(outcome.status == Status::Error && outcome.message.contains(reason), "{}", outcome.message);
    }
}

#[test]
fn the_kernel_sets_the_wave_and_the_modes_that_the_case_leaves_unstated() {
    let text = r#"
        for keeps in [false, true]
        mode.ieee = false
        shader rdna2 entry "saxpy" from "kernels.s"
        for last in [wave - 1]
        buffer x: f32[lanes] = f32.denorm_min
        buffer y: f32[lanes] = 0.0
        push 1.0, address(x), address(y)
        repeat keeps ? 1 : 0
          mode.denorm32 = true
        end
        expect y = keeps ? f32.denorm_min : 0.0
        assert len(y) == 64 && last == 63 && !mode.ieee && isfinite(after(y[last]))
    "#;
    assert_passes(&mut Reference, text, 2, &["-S", "-O2", "-mwavefrontsize64", "-cl-denorms-are-zero"]);
}

#[test]
fn a_code_object_disassembles_to_text_with_the_same_instructions() {
    let options = AssemblyOptions { target: Target::Rdna2, wave: 32 };
    let file = compile(&["-O2", "-mwavefrontsize64"]);
    let listing = disassemble_file(&file, options).unwrap();
    let code = machine_code(&listing, AssemblyOptions { wave: 64, ..options }).unwrap();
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
        ProgramRequest::default(),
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
        .start(&Grid { wave: 32, threads: [40, 1, 1], groups: [2, 1, 1] }, 0, &[(0, &[1]), (4, &[2; 4])])
        .unwrap();
    let (address, arguments) = &start.regions[0];
    assert_eq!(arguments[..9], [1, 0xcd, 0xcd, 0xcd, 2, 2, 2, 2, 0xcd]);
    let expected = [
        (0, [*address as u32; 4]),
        (1, [(address >> 32) as u32; 4]),
        (5, [0, 0, 1, 1]),
        (6, [0x8000_0002, 0x10_0002, 0x8000_0002, 0x10_0002]),
    ];
    let mut expected =
        Registers::from(expected.map(|(number, words)| (Register::Scalar(number), words.to_vec())));
    expected.insert(Register::Vector(0), (0..40).chain(0..40).collect());
    assert_eq!(start.registers, expected);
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
