//! Compiling and reflecting shaders, with no device.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use gtest_engine::internal::base::diag::TextError;
use gtest_engine::internal::exec::{Bindings, Bound, Slot};
use gtest_engine::internal::shader::{self, Code, Compiler, Options, Request, Settings};
use gtest_engine::internal::spirv::{Culprit, Module, Scalar};

use crate::suite::PATIENCE;

const EMPTY_SPIRV: &str = r#"
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 2 3 4
%void = OpTypeVoid
%fn = OpTypeFunction %void
%f32 = OpTypeFloat 32
%one = OpConstant %f32 1
%main = OpFunction %void None %fn
%entry = OpLabel  ; OpNop
%sum = OpFAdd %f32 %one %one
OpReturn
OpFunctionEnd
"#;

fn request<'a>(language: &'a str, text: &'a str, settings: &'a Settings) -> Request<'a> {
    let deadline = Instant::now() + PATIENCE;
    static NONE: BTreeMap<u32, Vec<u8>> = BTreeMap::new();
    static USUAL: LazyLock<Options> = LazyLock::new(Options::default);
    Request {
        options: &USUAL,
        language,
        code: Code::Text(text),
        entry: None,
        overrides: &NONE,
        directory: Path::new("."),
        settings,
        deadline,
    }
}

fn compile(language: &str, text: &str) -> Result<Arc<Module>, TextError> {
    shader::compile(&request(language, text, &Settings::default()))
}

pub fn binary(bytes: &[u8]) -> Result<Arc<Module>, TextError> {
    shader::compile(&Request { code: Code::Binary(bytes), ..request("spirv", "", &Settings::default()) })
}

pub fn glsl(body: &str) -> Arc<Module> {
    compile("glsl", &format!("#version 450\n{body}")).unwrap()
}

fn compile_in(directory: &Path, language: &str, text: &str) -> Result<Arc<Module>, TextError> {
    shader::compile(&Request { directory, ..request(language, text, &Settings::default()) })
}

fn directory_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let directory = tempfile::Builder::new().prefix("with spaces é").tempdir().unwrap();
    for (name, text) in files {
        let path = directory.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    directory
}

#[track_caller]
fn assert_error(result: Result<Arc<Module>, TextError>, text: &str, marked: &str, says: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.range.clone().map_or("", |range| &text[range]), marked, "{error:?}");
    assert!(format!("{} {:?}", error.message, error.help).contains(says), "{error:?}");
}

#[test]
fn spirv_errors_point_into_the_text() {
    for (from, to, marked, says) in [
        ("OpFAdd", "OpFAd", "OpFAd", "did you mean `OpFAdd`"),
        ("OpFAdd", "OpIAdd", "%sum = OpIAdd %f32 %one %one", "Expected int scalar"),
        ("%one %one", "%one %two", "%sum = OpFAdd %f32 %one %two", "%two"),
        ("OpCapability", "; Version: 2.0\nOpCapability", "; Version: 2.0", "1.0 to 1.6"),
    ] {
        let text = EMPTY_SPIRV.replace(from, to);
        assert_error(compile("spirv", &text), &text, marked, says);
    }
    assert_error(compile("spirv", ""), "", "", "invalid SPIR-V");
}

#[test]
fn a_comment_sets_the_spirv_version() {
    assert_eq!(compile("spirv", EMPTY_SPIRV).unwrap().words[1], 0x1_0500);
    assert_eq!(compile("spirv", &format!("; Version: 1.0{EMPTY_SPIRV}")).unwrap().words[1], 0x1_0000);
    let newest = compile("spirv", &format!("  ;Version: 1.6{EMPTY_SPIRV}")).unwrap();
    assert!(newest.needs.features.contains("vulkan1.3"));
}

#[test]
fn a_binary_is_validated_and_left_unaltered() {
    let words = compile("spirv", EMPTY_SPIRV).unwrap().words.clone();
    for order in [u32::to_le_bytes, u32::to_be_bytes] {
        let bytes: Vec<u8> = words.iter().copied().flat_map(order).collect();
        let module = binary(&bytes).unwrap();
        assert_eq!((&module.words, module.local_size), (&words, [2, 3, 4]));
        assert_error(binary(&bytes[..bytes.len() - 4]), "", "", "invalid SPIR-V");
        assert_error(binary(&bytes[..bytes.len() - 1]), "", "", "not a SPIR-V binary");
    }
    assert_error(binary(EMPTY_SPIRV.as_bytes()), "", "", "not a SPIR-V binary");
}

#[test]
fn compilers_errors_point_into_the_text() {
    for (language, text, marked, says) in [
        ("glsl", "#version 450\n\nvoid main() {\n  int a = oops;\n}", "oops", "undeclared"),
        ("glsl", "void main() {}", "", "#version"),
        ("hlsl", "[numthreads(1, 1, 1)]\nvoid main() {\n  int a = oops;\n}", "oops", "unknown variable"),
        ("hlsl", "[numthreads(1, 1, 1)]\nvoid other() {}", "", "no function `main`"),
        ("wgsl", "@compute @workgroup_size(1)\nfn main() {\n  let a = oops;\n}", "oops", "no definition"),
        ("wgsl", "fn helper() {}", "", "entry point"),
        ("glls", "", "", "did you mean `glsl`"),
    ] {
        assert_error(compile(language, text), text, marked, says);
    }
}

#[test]
fn the_entry_point_is_the_named_one_or_the_only_one() {
    let one = "@compute @workgroup_size(3) fn first() {}\n";
    let two = format!("{one}@compute @workgroup_size(5) fn second() {{}}");
    let settings = Settings::default();
    let named = |entry| shader::compile(&Request { entry: Some(entry), ..request("wgsl", &two, &settings) });
    assert_eq!(compile("wgsl", one).unwrap().entry, "first");
    assert_eq!(named("second").unwrap().local_size, [5, 1, 1]);
    assert_error(named("secnod"), "", "", "did you mean `second`");
    assert_error(compile("wgsl", &two), "", "", "first, second");
}

#[test]
fn a_changed_include_is_compiled_again() {
    let directory =
        directory_with(&[("lib/a.h", "#include \"b.h\"\n"), ("lib/b.h", "\u{feff}#define N 3\r\n")]);
    let text = "#version 450\n#include \"lib/a.h\"\nlayout(local_size_x = N) in;\nvoid main() {}";
    let module = compile_in(directory.path(), "glsl", text).unwrap();
    assert_eq!(module.local_size[0], 3);
    std::fs::write(directory.path().join("lib/b.h"), "#define N 4").unwrap();
    assert_eq!(compile_in(directory.path(), "glsl", text).unwrap().local_size[0], 4);
}

#[test]
fn guards_conditions_and_comments_hide_includes() {
    let directory = directory_with(&[
        ("guarded.h", "#ifndef G\n#define G\n#include \"guarded.h\"\nconst int g = 1;\n#endif\n"),
        ("once.h", "#pragma once\n#include \"once.h\"\nconst int o = 2;\n"),
    ]);
    let text = "#version 450\n#include \"guarded.h\"\n#include <once.h>\n#include \"once.h\"\n\
                #if 0\n#include \"absent.h\"\n#endif\n/*\n#include \"absent.h\"\n*/\n\
                layout(local_size_x = g + o) in;\nvoid main() {}";
    assert_eq!(compile_in(directory.path(), "glsl", text).unwrap().local_size[0], 3);
}

#[test]
fn pragma_once_counts_only_a_copy_that_no_condition_hides() {
    let directory = directory_with(&[("once.h", "#pragma once\nconst int o = 7;\n")]);
    for first in [0, 1] {
        let text = format!(
            "#version 450\n#if {first}\n#include \"once.h\"\n#endif\n#include \"once.h\"\n#include \"once.h\"\n\
             layout(local_size_x = o) in;\nvoid main() {{}}"
        );
        assert_eq!(compile_in(directory.path(), "glsl", &text).unwrap().local_size[0], 7);
    }
}

#[test]
fn headers_that_include_each_other_under_a_condition_are_each_pasted_once() {
    let directory = directory_with(&[]);
    for n in 0..20 {
        let earlier: String = (0..n).map(|k| format!("#include \"{k}.h\"\n")).collect();
        let text =
            format!("#pragma once\n#ifndef H{n}\n#define H{n}\n{earlier}const int h{n} = {n};\n#endif\n");
        std::fs::write(directory.path().join(format!("{n}.h")), text).unwrap();
    }
    let text = "#version 450\n#if 0\n#include \"19.h\"\n#else\n#include \"19.h\"\n#endif\nlayout(local_size_x = h3) in;\nvoid main() {}";
    assert_eq!(compile_in(directory.path(), "glsl", text).unwrap().local_size[0], 3);
}

#[test]
fn errors_in_and_after_an_include_name_their_lines() {
    let directory = directory_with(&[
        ("bad.h", "\nint a = oops;\n"),
        ("good.h", "\n\n\n"),
        ("cycle.h", "#include \"cycle.h\"\n"),
    ]);
    for (language, text, marked, says) in [
        ("glsl", "#version 450\n#include \"bad.h\"\n", "#include \"bad.h\"", "bad.h:2: 'oops'"),
        ("glsl", "#version 450\n#include \"good.h\"\nint b = later;", "later", "undeclared"),
        ("glsl", "#version 450\n#include \"absent.h\"\n", "#include \"absent.h\"", "cannot find"),
        ("glsl", "#version 450\n#include \"cycle.h\"\n", "#include \"cycle.h\"", "include cycle"),
        ("hlsl", "#include \"absent.h\"\n", "#include \"absent.h\"", "cannot find"),
        ("wgsl", "#include \"cycle.h\"\n", "#include \"cycle.h\"", "include cycle"),
        ("spirv", "#include \"absent.h\"\n", "#include \"absent.h\"", "cannot find"),
    ] {
        assert_error(compile_in(directory.path(), language, text), text, marked, says);
    }
}

#[test]
fn includes_that_double_at_each_step_are_refused() {
    let directory = directory_with(&[("40.h", "")]);
    for n in 0..40 {
        std::fs::write(
            directory.path().join(format!("{n}.h")),
            format!("#include \"{}.h\"\n", n + 1).repeat(2),
        )
        .unwrap();
    }
    let text = "#include \"0.h\"";
    assert_error(compile_in(directory.path(), "glsl", text), text, text, "limited to");
}

fn with_compiler(command: &str, text: &str, time: Duration) -> Result<Arc<Module>, TextError> {
    let compiler = Compiler { command: command.to_owned(), extension: Some("comp".to_owned()), target: None };
    let settings =
        Settings { compilers: BTreeMap::from([("mine".to_owned(), compiler)]), ..Settings::default() };
    shader::compile(&Request { deadline: Instant::now() + time, ..request("mine", text, &settings) })
}

#[test]
fn a_configured_compiler_runs_and_its_faults_are_explained() {
    let command = "glslangValidator -V '-DN=2 + 5' {input} -o {output}";
    let text = "#version 450\nlayout(local_size_x = N) in;\nvoid main() {}";
    assert_eq!(with_compiler(command, text, PATIENCE).unwrap().local_size[0], 7);
    let wrong = text.replace("{}", "{ oops; }");
    assert_error(with_compiler(command, &wrong, PATIENCE), &wrong, "oops", "undeclared");
    for (command, says) in [
        ("no-such-compiler {output}", "cannot run `no-such-compiler`"),
        ("true {output}", "wrote no output"),
        ("false {output}", "exit status: 1"),
        ("cp {input} {output}", "not a SPIR-V binary"),
        ("compiler {input}", "{output}"),
    ] {
        assert_error(with_compiler(command, text, PATIENCE), text, "", says);
    }
    let hanging = with_compiler("sh -c 'exec sleep 100' {output}", text, Duration::from_millis(50));
    assert_error(hanging, text, "", "had not finished");
}

#[test]
fn specialization_reaches_sizes_and_is_checked() {
    let module = glsl(
        "layout(local_size_x = 2, local_size_x_id = 0) in;
         layout(constant_id = 1) const int n = 3;
         shared float tile[n * 2 + gl_WorkGroupSize.x];
         void main() { tile[0] = 1; }",
    );
    assert_eq!((module.local_size, module.shared_bytes), ([2, 1, 1], 32));
    assert_eq!(module.spec_constants[&1], Scalar::Int { bits: 32, signed: true });
    let specialize = |values: &[(u32, &[u8])]| {
        module.specialize(&values.iter().map(|&(id, it)| (id, it.to_vec())).collect())
    };
    let special = specialize(&[(0, &[16, 0, 0, 0]), (1, &[10, 0, 0, 0])]).unwrap();
    assert_eq!((special.local_size, special.shared_bytes, &special.words), ([16, 1, 1], 144, &module.words));
    assert_eq!(specialize(&[(7, &[0; 4])]).unwrap_err().help.unwrap(), "it has 0 (u32), 1 (i32)");
    assert!(specialize(&[(1, &[0; 8])]).unwrap_err().message.contains("is i32, but the value has 64 bits"));
    assert!(specialize(&[(0, &[0; 4])]).unwrap_err().message.contains("is empty"));
}

#[test]
fn blocks_are_measured_by_their_offsets_and_strides() {
    for (qualifiers, members, bytes) in [
        ("std430", "float a; vec3 b;", 28),
        ("std140", "float a[3];", 36),
        ("std430", "mat3 a[2];", 92),
        ("std430, row_major", "mat2x4 a;", 32),
        ("std140, row_major", "mat2x4 a;", 56),
        ("std430", "uint a; vec4 rest[];", 16),
        ("scalar", "float a; vec3 b; vec3 c[2];", 40),
    ] {
        let module = glsl(&format!(
            "#extension GL_EXT_scalar_block_layout : require
             layout(binding = 0) buffer Unused {{ int unused; }};
             layout(binding = 1, {qualifiers}) buffer Used {{ {members} }};
             void main() {{ a = a; }}"
        ));
        let check = |bytes| {
            let buffers = BTreeMap::from([(Slot::new(0, 1, 0), Bound::new(0, 0..bytes))]);
            module.check(&Bindings { buffers, ..Bindings::default() }, 0)
        };
        assert_eq!(check(bytes), Ok(()), "{members}");
        assert_eq!(check(bytes - 1).unwrap_err().culprit, Culprit::Slot(Slot::new(0, 1, 0)), "{members}");
        assert_eq!(module.needs.features.contains("scalarBlockLayout"), qualifiers == "scalar");
    }
}

#[test]
fn instructions_name_the_exact_feature_that_they_need() {
    let module = glsl(
        "#extension GL_EXT_shader_atomic_float : require
         #extension GL_EXT_shader_atomic_int64 : require
         #extension GL_ARB_gpu_shader_int64 : require
         layout(binding = 0) buffer B { uint64_t wide; };
         shared float total;
         void main() { atomicAdd(total, 1.0); atomicMax(wide, 1ul); }",
    );
    assert_eq!(
        Vec::from_iter(&module.needs.features),
        ["shaderBufferInt64Atomics", "shaderSharedFloat32AtomicAdd"]
    );
    let clock = glsl(
        "#extension GL_EXT_shader_realtime_clock : require
         layout(binding = 0) buffer B { uvec2 time; };
         void main() { time = clockRealtime2x32EXT(); }",
    );
    assert_eq!(Vec::from_iter(&clock.needs.features), ["shaderDeviceClock"]);
    assert!(!module.has_loop);
    assert!(glsl("void spin() { for (int k = 0; k < 9; k++); } void main() { spin(); }").has_loop);
}
