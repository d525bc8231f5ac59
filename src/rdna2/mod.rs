//! AMD RDNA2: the opcode table, the assembler and disassembler, and the lowering to `ir`.

pub mod launch;
