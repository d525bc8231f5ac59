//! What an OpenCL kernel asks of `push`.

use std::ops::RangeInclusive;

use rspirv::spirv::{Capability, Op, StorageClass};

use super::bindings::{Culprit, Misfit};
use super::declarations::Declarations;
use super::instruction::{Instruction, instructions};
use super::types::Kind;

#[derive(Clone, Debug)]
pub struct KernelEntry {
    parameters: Vec<Parameter>,
    /// It requires a size for its groups. Otherwise `threads` gives that.
    pub states_size: bool,
}

#[derive(Clone, Debug)]
struct Parameter {
    name: String,
    /// What to push for it.
    what: String,
    bytes: RangeInclusive<u64>,
}

/// Whether a module is for OpenCL. It need not have been validated.
pub fn is_for_opencl(words: &[u32]) -> bool {
    let mut capabilities = instructions(words).take_while(|own| own.op == Op::Capability);
    capabilities.any(|own| own.word(0) == Capability::Kernel as u32)
}

impl KernelEntry {
    /// `code` starts with the entry point's function.
    pub(super) fn new(code: &[&Instruction], declarations: &Declarations, states_size: bool) -> KernelEntry {
        let parameter = |(at, own): (usize, &&Instruction)| {
            let ty = declarations.ty(own.word(0));
            let (what, bytes) = match ty.kind {
                Kind::Pointer { class, .. } if class == StorageClass::Workgroup as u32 => {
                    ("the bytes of `local` memory to give it".to_owned(), 4..=8)
                }
                // A structure, whose padding only OpenCL C's rules tell.
                Kind::Pointer { class, target } if class == StorageClass::Function as u32 => {
                    let least = declarations.ty(target).packed;
                    (format!("a record of at least {least} bytes"), least..=u64::MAX)
                }
                Kind::Pointer { .. } => ("an `address(buffer)`".to_owned(), 8..=8),
                Kind::Scalar(scalar) => (format!("{} bytes", scalar.bytes()), ty.packed..=ty.packed),
                Kind::Vector { scalar, length } => {
                    (format!("a list of {length} {scalar}"), ty.packed..=ty.packed.next_power_of_two())
                }
                _ => (format!("at least {} bytes", ty.packed), ty.packed..=u64::MAX),
            };
            let name = declarations.name(own.word(1)).map_or(String::new(), |name| format!(" (`{name}`)"));
            Parameter { name: format!("argument {}{name}", at + 1), what, bytes }
        };
        let declared =
            code.iter().take_while(|own| own.op != Op::Label).filter(|own| own.op == Op::FunctionParameter);
        KernelEntry { parameters: declared.enumerate().map(parameter).collect(), states_size }
    }

    /// Checks the sizes of the pushed values, one for each parameter.
    pub fn check(&self, sizes: &[u64]) -> Result<(), Misfit> {
        let culprit = if sizes.is_empty() { Culprit::Shader } else { Culprit::Push };
        let misfit =
            self.parameters.iter().zip(sizes).find(|(parameter, size)| !parameter.bytes.contains(size));
        let message = match misfit {
            _ if sizes.len() != self.parameters.len() => {
                format!(
                    "the kernel has {} arguments, and `push` gives {}",
                    self.parameters.len(),
                    sizes.len()
                )
            }
            Some((Parameter { name, what, .. }, size)) => {
                format!("{name} needs {what}, and `push` gives {size} bytes")
            }
            None => return Ok(()),
        };
        let help = "a pointer is `address(buffer)`, and an untyped value has 4 bytes: write `u64(n)` or `u8(n)` for another size";
        Err(Misfit::new(culprit, message).with_help(help))
    }
}
