//! AMD RDNA2: the opcode table, the assembler and disassembler, and the lowering to `ir`.

pub mod launch;

mod asm;
pub mod code;
mod flow;
mod image;
pub mod isa;
pub mod kernel;
pub mod ops;
mod print;
pub mod program;
pub mod rules;
pub mod texture;
mod waitcnt;

pub use isa::Target;
pub use print::{disassemble, disassemble_file};
pub use program::{Artefact, CODE_ADDRESS, Options, Program, Request, assemble, load, machine_code};
pub mod address;
pub mod lower;
pub use flow::refused_after;
