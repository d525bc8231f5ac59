//! What clang, LLVM's other tools and Triton write, run as it comes.

use crate::llvm;
use crate::suite::Suite;

const CHIPS: [(&str, &str); 3] = [("gfx1030", "rdna2"), ("gfx1100", "rdna3"), ("gfx1200", "rdna4")];

const HIP: &str = r#"
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define thread __builtin_amdgcn_workitem_id_x()
namespace stats { __device__ unsigned total = 5; }
__device__ unsigned seen[32];
__device__ unsigned *chosen = &seen[3];
__attribute__((constant)) unsigned weights[2] = {1, 2};
template <typename T> __global__ void count(T *x) {
    __atomic_fetch_add(&stats::total, (unsigned)x[thread] * weights[thread & 1], __ATOMIC_RELAXED);
    seen[thread] = 2 * thread;
}
template __global__ void count<int>(int *);
template __global__ void count<float>(float *);
__global__ void read_back(unsigned *x) { x[thread] = *chosen + stats::total; }
"#;

const HIP_CASE: &str = r#"
buffer x: i32[32] = 1
push address(x)
shader LANGUAGE entry "count<int>" from "FILE"
buffer total: u32 at "stats::total"
expect total = 5 + 16 * 1 + 16 * 2
buffer weights: u32[2] at "weights" = [10, 0]
expect total = total + 160
total = 1000
shader LANGUAGE entry "read_back" from "FILE"
expect x = 1006
"#;

/// Runs a command in the suite's `cases`.
fn make(suite: &Suite, command: &str) -> String {
    let words = shlex::split(command).unwrap();
    let output =
        llvm::run(&suite.path("cases"), &words[0], &Vec::from_iter(words[1..].iter().map(|it| &**it)));
    assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn hip(options: &str) -> String {
    format!("clang-19 -x hip -nogpulib -nogpuinc -O2 {options}")
}

fn add_case(suite: &Suite, text: &str, language: &str, file: &str) {
    let case = text.replace("LANGUAGE", language).replace("FILE", file);
    suite.write(&format!("cases/{language}-{file}.gtest"), &case);
}

#[track_caller]
fn all_pass(suite: &Suite, options: &str, count: usize) {
    assert_eq!(suite.run(&format!("--snapshots off {options}")).statuses(), vec!["pass"; count]);
}

#[test]
fn hip_runs_from_every_kind_of_file_and_keeps_its_variables() {
    let suite = Suite::new(&[("cases/k.hip", HIP)]);
    let chips = CHIPS.map(|(chip, _)| format!("--offload-arch={chip}")).join(" ");
    for (file, options) in [
        ("plain.out", "--cuda-device-only -c"),
        ("packed.co", "--cuda-device-only --offload-compress -c"),
        ("all.s", "--cuda-device-only --gpu-bundle-output -S"),
        ("host.o", "-c -include launch.h"),
    ] {
        let launch = "struct dim3 { unsigned x, y, z; };
            extern \"C\" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);";
        suite.write("cases/launch.h", launch);
        make(&suite, &hip(&format!("{chips} {options} k.hip -o {file}")));
        CHIPS.iter().for_each(|(_, language)| add_case(&suite, HIP_CASE, language, file));
    }
    all_pass(&suite, "", 12);
    all_pass(&suite, "--device llvmpipe --filter packed", 3);
    all_pass(
        &suite,
        &format!("--runner '{} runner --device cpu' --filter plain", env!("CARGO_BIN_EXE_gtest")),
        3,
    );

    add_case(&suite, HIP_CASE, "gfx1150", "plain.out");
    suite.run("--filter gfx1150").says("has code for gfx1030, gfx1100, gfx1200, and none for gfx1150");
    add_case(&suite, &HIP_CASE.replace("count<int>", "count"), "gfx1100", "all.s");
    suite.run("--filter gfx1100").says("they are: count<float>(float*), count<int>(int*)");
}

#[test]
fn a_damaged_bundle_is_refused() {
    use gtest_engine::internal::amd::{Artefact, ProgramRequest, load};
    let suite = Suite::new(&[("cases/k.hip", HIP)]);
    for options in ["", "--offload-compress"] {
        make(&suite, &hip(&format!("--offload-arch=gfx1030 --cuda-device-only {options} -c k.hip -o k.co")));
        let bundle = std::fs::read(suite.path("cases/k.co")).unwrap();
        let open = |bytes: &[u8]| {
            load(
                Artefact::Binary(bytes),
                ProgramRequest { entry: Some("read_back"), ..ProgramRequest::default() },
            )
        };
        assert!(open(&bundle).is_ok());
        assert!((24..bundle.len() - 8).step_by(41).all(|length| open(&bundle[..length]).is_err()));
        let damaged = |at: usize| [&bundle[..at], &[0xff], &bundle[at + 1..]].concat();
        assert!((4..160).filter(|&at| open(&damaged(at)).is_err()).count() > 20);
    }
}

#[test]
fn a_configured_compiler_may_write_a_code_object() {
    let command = hip("--cuda-device-only --offload-arch=gfx1100 -c {input} -o {output}");
    let settings = format!("shaders:\n  compilers:\n    hip:\n      command: {command}\n");
    let wrong = "shader hip\n  void f() {\n    unknown();\n  }\nend\nfinish";
    let suite = Suite::new(&[("gtest.yaml", &settings), ("cases/k.hip", HIP), ("cases/wrong.gtest", wrong)]);
    add_case(&suite, HIP_CASE, "hip", "k.hip");
    let run = suite.run("--snapshots off");
    assert_eq!(run.says("wrong.gtest:3:5").statuses(), ["pass", "error"]);
    suite.write("cases/wrong.gtest", "shader hip optimize \"-O\" from \"k.hip\"\nfinish");
    suite.run("--filter wrong").says("belong to a shader that becomes SPIR-V");
    suite.write("gtest.yaml", &settings.replace("-c {input}", "-S {input}"));
    suite.run("--filter k.hip").says("neither a code object nor an offload bundle");

    // A command that does not name its chip needs a `target`.
    suite.write("chip.txt", "--offload-arch=gfx1100");
    let settings = settings.replace("--offload-arch=gfx1100", "@chip.txt");
    suite.write("gtest.yaml", &settings);
    suite.run("--filter k.hip").says("add `target: rdna3`");
    suite.write("gtest.yaml", &format!("{settings}      target: rdna3\n"));
    all_pass(&suite, "--filter k.hip", 1);
    suite.write("gtest.yaml", &format!("{settings}      target: rdna9\n"));
    suite.run("").refuses("`rdna9` is no AMD language");
}

#[test]
fn what_reaches_outside_fails_only_the_wave_that_gets_there() {
    let source = r#"
        void report(uint);
        kernel void quiet(global uint *x) { x[0] = 7; }
        kernel void loud(global uint *x, uint what) {
            if (what == 1) report(x[0]);
            if (what == 2) x[0] = __builtin_readcyclecounter();
            if (what == 3) x[0] = __builtin_readsteadycounter();
            if (what == 4) __builtin_amdgcn_s_sendmsg(1, x[0]);
            if (what == 5) printf("%d", x[0]);
            x[0] = 7;
        }"#;
    let case = "buffer x: u32 = 0
        test \"quiet\"\npush address(x)\nshader LANGUAGE entry \"quiet\" from \"FILE\"\nexpect x = 7
        test \"loud\"\nfor what in 0..6\npush address(x), what\nshader LANGUAGE entry \"loud\" from \"FILE\"\nexpect x = 7";
    for ((chip, language), (kind, file)) in
        CHIPS.into_iter().zip([("-S", "k.s"), ("-c", "k.o"), ("-S", "k.s")])
    {
        let suite = Suite::new(&[("cases/k.cl", source)]);
        make(
            &suite,
            &format!(
                "clang-19 -target amdgcn-amd-amdhsa -mcpu={chip} -cl-std=CL2.0 -nogpulib -O2 {kind} k.cl -o {file}"
            ),
        );
        add_case(&suite, case, language, file);
        let run = suite.run("--snapshots off");
        assert_eq!(run.statuses(), ["pass", "pass", "fail", "fail", "fail", "fail", "fail"]);
        let reasons =
            ["`report`, which is not defined", "leads to", "leads to", "`s_sendmsg`", "`__printf_alloc`"];
        assert!(
            run.column("message")[2..].iter().zip(reasons).all(|(message, reason)| message.contains(reason))
        );
    }
}

#[test]
fn kernels_for_mesas_triple_run() {
    let source = "constant uint powers[4] = {3, 9, 27, 81};
        kernel void k(global uint *x, uint n) {
            local uint shared[64];
            uint own[40], j = __builtin_amdgcn_workitem_id_x();
            for (uint k = 0; k < 40; k++) own[k] = k * n;
            shared[j] = powers[j & 3];
            __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, \"workgroup\");
            __builtin_amdgcn_s_barrier();
            uint dimensions = *(constant uint *)__builtin_amdgcn_implicitarg_ptr();
            x[__builtin_amdgcn_workgroup_id_y() * 64 + j] = shared[63 - j] + own[j % 40] + dimensions;
        }";
    let case =
        "threads 64\ngroups 1, 2\nbuffer x: u32[2][64]\npush address(x), 1000\nshader LANGUAGE from \"FILE\"
        expect x[row][j] = [3, 9, 27, 81][(63 - j) % 4] + j % 40 * 1000 + 2";
    let suite = Suite::new(&[("cases/k.cl", source)]);
    for (chip, language) in CHIPS {
        for (ending, options) in [("s", "-S -mwavefrontsize64"), ("o", "-c"), ("so", "-c")] {
            let file = format!("{chip}.{ending}");
            make(
                &suite,
                &format!(
                    "clang-19 -target amdgcn-mesa-mesa3d -mcpu={chip} -nogpulib -O2 {options} k.cl -o {file}"
                ),
            );
            add_case(&suite, case, language, &file);
        }
    }
    all_pass(&suite, "", 9);
}

#[test]
fn variables_that_are_left_to_mesa_get_room_in_lds() {
    let source = "@sized = addrspace(3) global [32 x i32] poison
        @unsized = external addrspace(3) global [0 x i32]
        @own = internal addrspace(3) global [32 x i32] poison
        define amdgpu_kernel void @k(ptr addrspace(1) %x) {
          store volatile i32 1, ptr addrspace(3) @unsized
          store volatile i32 20, ptr addrspace(3) @sized
          store volatile i32 300, ptr addrspace(3) @own
          %a = load volatile i32, ptr addrspace(3) @unsized
          %b = load volatile i32, ptr addrspace(3) @sized
          %both = insertelement <2 x i32> poison, i32 %a, i32 0
          %pair = insertelement <2 x i32> %both, i32 %b, i32 1
          store <2 x i32> %pair, ptr addrspace(1) %x
          ret void
        }";
    let case =
        "lds 260\nbuffer x: u32[2]\npush address(x)\nshader LANGUAGE from \"FILE\"\nexpect x = [1, 20]";
    let suite = Suite::new(&[("cases/k.ll", source)]);
    for (kind, file) in [("-S", "k.s"), ("-c", "k.o")] {
        make(
            &suite,
            &format!(
                "clang-19 -target amdgcn-mesa-mesa3d -mcpu=gfx1100 -nogpulib -O2 -mllvm -amdgpu-enable-lower-module-lds=0 {kind} k.ll -o {file}"
            ),
        );
        add_case(&suite, case, "rdna3", file);
    }
    all_pass(&suite, "", 2);
}

#[test]
fn a_listing_of_llvm_objdump_runs_with_its_data() {
    let source = "constant uint primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};
        global uint offsets[32] = {[31] = 1};
        __attribute__((noinline)) uint prime(uint j) { return primes[j & 7] + offsets[j]; }
        kernel void k(global uint *x) {
            uint j = __builtin_amdgcn_workitem_id_x();
            for (uint k = 0; k < j; k++) x[j] += prime(k);
        }";
    // A listing has no descriptor, so the case sets the registers. Each pair may be the one for the arguments.
    let case = "buffer x: u32[32] = 0\nbuffer arguments: u64 = address(x)
        s[0:1] = address(arguments)\ns[2:3] = address(arguments)\ns[4:5] = address(arguments)\nscratch 64
        shader LANGUAGE entry \"k\" from \"FILE\"
        expect x[j] = sum([2, 3, 5, 7, 11, 13, 17, 19][k % 8] for k in 0..j)";
    let suite = Suite::new(&[("cases/k.cl", source)]);
    let list = |options: &str, compile: &str, chip: &str, language: &str, file: &str| {
        make(
            &suite,
            &format!(
                "clang-19 -target amdgcn-amd-amdhsa -mcpu={chip} -cl-std=CL2.0 -nogpulib -O2 {compile} k.cl -o k.co"
            ),
        );
        suite.write(&format!("cases/{file}"), &make(&suite, &format!("llvm-objdump-19 {options} k.co")));
        add_case(&suite, case, language, file);
    };
    for ((chip, language), options) in
        CHIPS.into_iter().zip(["-d -s", "-d -s --symbolize-operands", "-d -s -l"])
    {
        list(options, "-g", chip, language, &format!("{chip}.txt"));
    }
    list("-d -s -j .text -j .rodata -j .data", "", "gfx1100", "rdna3", "chosen-sections.txt");
    list("-D -z", "", "gfx1030", "rdna2", "all-as-code.txt");
    all_pass(&suite, "", 5);
    list("-d", "", "gfx1030", "rdna2", "no-data.txt");
    assert_eq!(suite.run("--filter no-data").says("outside every buffer").statuses(), ["fail"]);
    list("-d -r -s", "-c", "gfx1030", "rdna2", "unlinked.txt");
    assert_eq!(suite.run("--filter unlinked").says("was not linked").statuses(), ["fail"]);
}

#[test]
fn tritons_kernels_run_with_their_metadata() {
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/triton-kernels");
    let suite = Suite::new(&[]);
    for target in ["rdna3", "rdna4"] {
        all_pass(&suite, &format!("--target {target} --audit full '{example}'"), 4);
    }

    let read = |ending: &str| std::fs::read_to_string(format!("{example}/gfx1100/softmax.{ending}")).unwrap();
    suite.write("cases/k.amdgcn", &read("amdgcn"));
    let status = |json: &str, statements: &str, says: &str| {
        suite.write("cases/k.json", json);
        let case = format!(
            "buffer x: f32[4] = 1.0\nbuffer y: f32[4]\n{statements}\nshader rdna3 from \"k.amdgcn\"\nexpect y = 0.25"
        );
        suite.write("cases/a.gtest", &case);
        suite.run("--snapshots off").says(says).statuses()[0].to_owned()
    };
    let (json, push) = (read("json"), "push address(x), address(y), 4");
    assert_eq!(status(&json, &format!("{push}, u64(0), u64(0)"), ""), "pass");
    assert_eq!(
        status("[\"another tool's\"]", &format!("threads 128\nlds 16\n{push}, u64(0), u64(0)"), ""),
        "pass"
    );
    assert_eq!(status(&json, &format!("lds 4\n{push}"), "needs `lds 16`"), "error");
    assert_eq!(status(&json, &format!("threads 64\n{push}"), "declares 128, 1, 1 threads"), "error");
    assert_eq!(
        status(&json, "push address(x)", "(pointer of 8 bytes, pointer of 8 bytes, value of 4 bytes)"),
        "error"
    );
    assert_eq!(status(&json[..json.len() - 9], push, "cannot read Triton's metadata"), "error");
    assert_eq!(status(&json.replace("softmax", "other"), push, "metadata is of `other`"), "error");
}

#[test]
fn unoptimised_atomics_and_calls_raise_no_alarm() {
    let source = "
        __attribute__((noinline)) float twice(float a) { return 2 * a; }
        __attribute__((noinline)) float peek(local float *p) { return *p; }
        kernel void add(global atomic_float *y) {
            __opencl_atomic_fetch_add(y, twice(0.5f), memory_order_relaxed, memory_scope_device);
        }
        kernel void other(global float *y) { local float s[64]; s[0] = y[0]; y[1] = peek(s); }";
    let case = "threads 128\nbuffer y: f32[1] = 0.0\npush address(y)
        shader LANGUAGE entry \"add\" from \"FILE\"\nexpect y[0] = 128.0";
    let suite = Suite::new(&[("cases/k.cl", source)]);
    for ((chip, language), level) in CHIPS.into_iter().flat_map(|chip| [(chip, 0), (chip, 2)]) {
        let (file, target) =
            (format!("{chip}-{level}.hsaco"), format!("-target amdgcn-amd-amdhsa -mcpu={chip}"));
        make(&suite, &format!("clang-19 {target} -cl-std=CL2.0 -nogpulib -O{level} k.cl -o {file}"));
        add_case(&suite, case, language, &file);
    }
    all_pass(&suite, "", 6);
}
