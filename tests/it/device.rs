//! What the command makes of a driver, and of the validation layer.

use crate::suite::{Run, Suite};

#[test]
fn validation_fails_every_case_that_repeats_a_mistake() {
    let suite = Suite::new(&[("cases/a.gtest", include_str!("../data/invalid_layout.gtest"))]);
    assert_eq!(suite.run("-j1 --device vulkan --snapshots off").statuses(), ["pass"; 14]);
    assert_eq!(suite.run("-j1 --device vulkan --snapshots off --validate").statuses(), ["fail"; 14]);
}

/// Runs the case on lavapipe, with one of the oddities of `odd_driver.c`.
fn on_odd_driver(oddity: &str, case: &str) -> Run {
    let manifest =
        r#"{"file_format_version": "1.0.0", "ICD": {"library_path": "./odd.so", "api_version": "1.3.0"}}"#;
    let source = include_str!("../data/odd_driver.c");
    let suite = Suite::new(&[("cases/a.gtest", case), ("odd.c", source), ("odd.json", manifest)]);
    assert!(
        suite.program("gcc").args(["-shared", "-fPIC", "odd.c", "-o", "odd.so"]).status().unwrap().success()
    );
    suite.run_with(
        &[("ODDITY", oddity), ("VK_ICD_FILENAMES", "./odd.json")],
        "-j1 --device vulkan --snapshots off",
    )
}

const FLOAT_MODES: &str = r#"for single in ["DenormPreserve", "DenormFlushToZero"]
shader spirv
  OpCapability Shader
  OpCapability DenormPreserve
  OpCapability DenormFlushToZero
  OpMemoryModel Logical GLSL450
  OpEntryPoint GLCompute %main "main"
  OpExecutionMode %main LocalSize 1 1 1
  OpExecutionMode %main DenormPreserve 64
  OpExecutionMode %main ${single} 32
  %void = OpTypeVoid
  %signature = OpTypeFunction %void
  %main = OpFunction %void None %signature
  %entry = OpLabel
  OpReturn
  OpFunctionEnd
end
finish
"#;

#[test]
fn float_modes_that_differ_by_width_need_a_device_that_allows_it() {
    let run = on_odd_driver("one float mode", FLOAT_MODES);
    assert_eq!(run.says("the device lacks denormBehaviorIndependence for f32").statuses(), ["pass", "skip"]);
}

#[test]
fn a_device_that_is_too_old_is_named() {
    on_odd_driver("old", FLOAT_MODES).refuses("cannot be used: it has Vulkan 1.1, and gtest needs 1.2");
}

#[test]
fn an_error_of_the_driver_is_not_the_cases() {
    let run = on_odd_driver("no pipelines", "shader glsl\n#version 450\nvoid main() {}\nend\nfinish\n");
    assert_eq!(run.says("the driver failed on valid work, with VK_ERROR_UNKNOWN").statuses(), ["crash"]);
}

#[test]
fn wave_is_not_trusted_where_the_driver_may_choose() {
    let case = r#"for spirv in ["1.5", "1.6"]
buffer size: u32[1]
shader glsl version spirv
  #version 450
  #extension GL_KHR_shader_subgroup_basic : require
  layout(binding = 0) buffer Size { uint size; };
  void main() { size = gl_SubgroupSize; }
end
expect size = wave
"#;
    assert_eq!(on_odd_driver("none", case).statuses(), ["pass", "pass"]);
    assert_eq!(
        on_odd_driver("any subgroup size", case).says("subgroups varying").statuses(),
        ["pass", "skip"]
    );
}
