//! What the stages of a draw hand to each other, and what they ask of the case together.

use rspirv::spirv::Decoration;

use super::declarations::{Declarations, Variable};
use super::module::{Descriptor, DescriptorKind, Module};
use super::types::{Kind, Scalar};
use crate::exec::Numeric;

/// An input or output variable of a stage, by its first location.
#[derive(Clone, Copy, Debug)]
pub struct Varying {
    pub location: u32,
    /// `Float`, `Uint` or `Sint`; `None` for a struct.
    pub numeric: Option<Numeric>,
}

/// A block that has locations only on its members is left out.
pub(super) fn varyings<'a>(
    variables: impl Iterator<Item = &'a Variable>,
    declarations: &Declarations,
) -> Vec<Varying> {
    let of_variable = |variable: &Variable| {
        let first = declarations.decoration(variable.id, Decoration::Location)?;
        let mut kind = &declarations.ty(variable.pointee).kind;
        while let Kind::Array { element, .. } = kind {
            kind = &declarations.ty(*element).kind;
        }
        let numeric = match kind {
            Kind::Scalar(scalar) | Kind::Vector { scalar, .. } | Kind::Matrix { scalar, .. } => {
                Some(match scalar {
                    Scalar::Int { signed: true, .. } => Numeric::Sint,
                    Scalar::Int { .. } => Numeric::Uint,
                    _ => Numeric::Float,
                })
            }
            _ => None,
        };
        Some(Varying { location: first, numeric })
    };
    variables.filter_map(of_variable).collect()
}

impl Module {
    pub fn has_storage(&self) -> bool {
        let stores = |own: &Descriptor| {
            matches!(own.kind, DescriptorKind::Storage(_)) || own.image().is_some_and(|image| image.storage)
        };
        self.descriptors.iter().any(stores)
    }

    /// The first module, with the descriptors, push constants and needs of them all.
    pub fn joined<'a>(modules: impl IntoIterator<Item = &'a Module>) -> Module {
        let mut modules = modules.into_iter();
        let mut joined = modules.next().expect("a draw has a stage").clone();
        for module in modules {
            joined.descriptors.extend(module.descriptors.iter().cloned());
            joined.push = joined.push.into_iter().chain(module.push.clone()).max_by_key(|block| block.bytes);
            joined.needs.declared.extend(module.needs.declared.iter().cloned());
            joined.needs.features.extend(module.needs.features.iter().cloned());
        }
        joined.descriptors.sort_by_key(|descriptor| (descriptor.set, descriptor.binding));
        joined
    }
}
