//! What the command makes of a driver, and of the validation layer.

use crate::suite::Suite;

/// `spirv-val` is told to overlook that the members overlap, and the layer is not.
const INVALID: &str = r#"for k in 0..14
buffer out: u32[2] = 0
shader spirv validator "--skip-block-layout"
  OpCapability Shader
  OpMemoryModel Logical GLSL450
  OpEntryPoint GLCompute %main "main" %out
  OpExecutionMode %main LocalSize 1 1 1
  OpDecorate %block Block
  OpMemberDecorate %block 0 Offset 0
  OpMemberDecorate %block 1 Offset 0
  OpDecorate %out DescriptorSet 0
  OpDecorate %out Binding 0
  %void = OpTypeVoid
  %signature = OpTypeFunction %void
  %u32 = OpTypeInt 32 0
  %block = OpTypeStruct %u32 %u32
  %pointer = OpTypePointer StorageBuffer %block
  %out = OpVariable %pointer StorageBuffer
  %main = OpFunction %void None %signature
  %entry = OpLabel
  OpReturn
  OpFunctionEnd
end
expect out = 0
"#;

#[test]
fn validation_fails_every_case_that_repeats_a_mistake() {
    let suite = Suite::new(&[("cases/a.gtest", INVALID)]);
    assert_eq!(suite.run("-j1 --device vulkan --snapshots off").statuses(), ["pass"; 14]);
    assert_eq!(suite.run("-j1 --device vulkan --snapshots off --validate").statuses(), ["fail"; 14]);
}
