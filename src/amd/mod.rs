//! AMD's RDNA2, RDNA3 and RDNA4: the opcode tables, the assembler and disassembler, and the lowering to `ir`.

pub mod address;
mod asm;
pub mod code;
pub mod data;
pub mod fault;
mod flow;
mod image;
pub mod isa;
pub mod kernel;
pub mod launch;
pub mod lower;
pub mod ops;
mod pasted;
mod print;
pub mod program;
pub mod rules;
pub mod texture;
mod waitcnt;

pub use isa::Target;
pub use print::{disassemble, disassemble_file};
pub use program::{
    Artefact, AssemblyOptions, CODE_ADDRESS, Program, ProgramRequest, assemble, load, machine_code,
};
