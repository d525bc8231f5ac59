//! The vocabulary of the instruction sets: operations, each generation's opcodes, and a decoded instruction.
//!
//! An [`Operation`] has a signature, [`Facts`] and a meaning, and is written once, in `ops`. An [`Opcode`]
//! is a row of `tables/`, which gives an operation its mnemonic and number in one [`Generation`]. The
//! assembler, decoder, printer and lowering all read these, and never the text of a mnemonic.
//!
//! Invariant: an [`Instruction`] has exactly one operand for each slot of its operation's [`Signature`],
//! including the slots that assembly text does not show.
//!
//! # How operations are written
//!
//! `sig!(results <- sources)` lists slots in the order of the assembly text. A slot is a [`Type`],
//! with `@` and a [`Place`] if it is not simply the encoding's next field. The forms (VOP3, SDWA,
//! DPP) and modifiers that an opcode allows follow from its types; [`Traits`] lists the exceptions.
//!
//! | Instruction | Signature |
//! | --- | --- |
//! | `s_add_u32`, `s_addc_u32` | `U32, Scc <- U32, U32` and `U32, Scc <- U32, U32, Scc` |
//! | `s_cmp_lt_i32`, `s_cmpk_lt_i32` | `Scc <- I32, I32` and `Scc <- I32, I32@Imm` |
//! | `s_cmov_b32`, `s_bitset0_b64` | `U32 <- U32, Scc, U32@Dest` and `U64 <- U32, U64@Dest` |
//! | `s_addk_i32` | `I32, Scc <- I32@Dest, I32@Imm` |
//! | `s_and_saveexec_b64` | `U64, U64@Exec, Scc <- U64, U64@Exec` |
//! | `s_getpc_b64`, `s_setpc_b64` | `U64 <-` and `<- U64@Sgpr` |
//! | `s_movrels_b32` | `U32 <- U32@Sgpr` |
//! | `s_branch`, `s_call_b64` | `<- Label` and `U64 <- Label`; a condition needs no slot |
//! | `s_subvector_loop_begin` | `U32 <- Label, U32@Dest` |
//! | `s_nop`, `s_endpgm`, `s_version` | `<- U32@Imm` |
//! | `s_waitcnt`, `s_waitcnt_depctr` | `<- Counters` and `<- Dependencies` |
//! | `s_waitcnt_vscnt` | `<- U32, U32@Imm` |
//! | `s_getreg_b32`, `s_setreg_b32` | `U32 <- Hwreg` and `<- Hwreg, U32` |
//! | `s_setreg_imm32_b32` | `<- Hwreg, U32@Literal` |
//! | `v_cmp_lt_f32`, `v_cmpx_lt_f32` | `Mask <- F32, F32` and `Mask@Exec <- F32, F32` |
//! | `v_cndmask_b32` | `U32 <- F32, F32, Mask`: float sources, as it takes `neg` and `abs` |
//! | `v_add_co_ci_u32` | `U32, Mask <- U32, U32, Mask` |
//! | `v_fmac_f32`, `v_fmamk_f32` | `F32 <- F32, F32, F32@Dest` and `F32 <- F32, F32@Literal, F32` |
//! | `v_div_fmas_f32` | `F32 <- F32, F32, F32, Mask@Vcc` |
//! | `v_readlane_b32` | `U32@Sgpr <- U32@Vgpr, U32@Sgpr` |
//! | `v_writelane_b32` | `U32 <- U32@Sgpr, U32@Sgpr, U32@Dest` |
//! | `v_permlane16_b32` | `U32 <- U32@Vgpr, U32@Sgpr, U32@Sgpr`; `op_sel` of sources 0 and 1 is `fi` and `bound_ctrl` |
//! | `v_movrels_b32` | `U32 <- U32@Vgpr` |
//! | `v_swap_b32` | `U32, U32@Source <- U32@Vgpr, U32@Dest` |
//! | `v_fma_mix_f32` | `F32 <- Mix, Mix, Mix` |
//!
//! A memory instruction's signature lists its data alone; the address is in [`Memory`].
//!
//! | Instruction | Signature |
//! | --- | --- |
//! | `global_load_ubyte`, `s_load_dwordx4` | `U32 <-` and `B128 <-`: the registers' width, not the memory's |
//! | `global_load_short_d16`, `..._d16_hi` | `Low <-` and `High <-`: the other half is kept |
//! | `global_store_dwordx3` | `<- B96` |
//! | `global_atomic_add`, `buffer_atomic_cmpswap` | `U32 <- U32` and `U32 <- U64`; without `glc` the result is [`Operand::NULL`] |
//! | `ds_write2_b32`, `ds_read2_b32` | `<- U32, U32` and `U64 <-`, with [`Traits::TWO_OFFSETS`] |
//! | `ds_append`, `global_load_dword_addtid` | `U32 <-`, with [`Traits::NO_ADDRESS`] |
//! | `s_buffer_load_dword` | `U32 <-`, with [`Traits::DESCRIPTOR`] |
//! | `image_load`, `image_store` | `U32 <-` and `<- U32`, with [`ImageTraits`]: `dmask` and `d16` give the width |
//! | `buffer_gl0_inv`, `s_dcache_inv`, `ds_nop` | `<-` |

mod constants;
mod counters;
mod footprint;
mod forms;
mod instruction;
mod mimg;
pub mod names;
mod opcode;
mod operand;
mod operation;
mod signature;
mod table;
mod target;

pub use counters::{Counter, Waits};
pub use footprint::{Halves, RegisterHalves};
pub use forms::Role;
pub use instruction::{Dpp, Form, Instruction, Memory, Omod, Output, Select, Source, Unused};
pub use mimg::{AddressValue, Dimension, ImageFields, ImageTraits};
pub use opcode::{Encoding, Opcode};
pub use operand::{InlineFloat, Operand, Special};
pub use operation::{Class, Facts, Flow, Operation, Precision, Traits, op};
pub(crate) use signature::sig;
pub use signature::{OperandSlot, Place, Signature, Type};
pub use table::operations;
pub use target::{Generation, Target};
