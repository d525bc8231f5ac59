//! AMD RDNA2: the opcode table, the assembler and disassembler, and the lowering to `ir`.

pub mod launch;

pub mod isa;
pub mod ops;
pub mod program;

pub use isa::Target;
pub use program::{CODE_ADDRESS, Options, Program, assemble};
pub mod address;
pub mod lower;
