//! The integration tests, in one binary so that they link once.

mod assembler;
mod assembler_against_llvm;
mod conformance;
mod device;
mod environment;
mod kernels;
mod llvm;
mod machine;
mod opcode_list;
mod opencl;
mod producers;
mod reference_spirv;
mod rules;
mod runner;
mod scripts;
mod shaders;
mod tools;
mod vulkan;
mod waitcnt;

mod suite;

mod assembler_commands;
mod audit;
mod audit_amd;
mod code_map;
mod debugging;
mod documents;
mod editors;
mod mutated_cases;
mod sweep;
mod verdicts;
