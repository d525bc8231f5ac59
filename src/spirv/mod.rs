//! SPIR-V: what a module asks of a case and of a device. The only user of rspirv.

mod bindings;
mod constants;
mod declarations;
pub mod emit;
mod freeze;
mod image;
mod instruction;
mod interface;
mod kernel;
mod lines;
mod logical_layout;
mod module;
mod needs;
mod reflect;
mod sample_copy;
mod stage;
mod types;

pub use bindings::{Culprit, Misfit};
pub use declarations::Declarations;
pub use image::Extent;
pub use instruction::{HEADER_WORDS, Instruction, instructions, suggest_opcode};
pub use interface::Varying;
pub use kernel::{KernelEntry, is_for_opencl};
pub use lines::InstructionAt;
pub use logical_layout::with_logical_layouts;
pub use module::{Descriptor, DescriptorKind, InterfaceBlock, Module};
pub use needs::{
    CooperativeMatrix, DENORM_INDEPENDENCE, ImageUses, MatrixNeed, Needs, ROUNDING_INDEPENDENCE,
};
pub use sample_copy::sample_copy;
pub use stage::Stage;
pub use types::{Dimension, ImageType, Scalar};

/// As the second word of a module has it. From here on, a module needs Vulkan 1.3.
pub const VERSION_1_6: u32 = 0x0001_0600;

/// A module as text that `spirv-as` reads.
pub fn disassemble(words: &[u32]) -> Result<String, String> {
    use rspirv::binary::Disassemble;
    let module =
        rspirv::dr::load_words(words).map_err(|error| format!("cannot print the SPIR-V: {error}"))?;
    Ok(module.disassemble())
}
