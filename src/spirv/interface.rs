//! What the stages of a draw hand to each other, and what they ask of the case together.

use rspirv::spirv::{Decoration, ExecutionMode};

use super::declarations::{Declarations, Variable};
use super::module::{Descriptor, DescriptorKind, Module};
use super::stage::Stage;
use super::types::{Kind, Length, Scalar};
use crate::exec::Numeric;

/// An input or output variable of a stage, by its first location.
#[derive(Clone, Copy, Debug)]
pub struct Varying {
    pub location: u32,
    /// How many it takes, if each element of an array takes one.
    locations: u32,
    /// A bit for each component that it has there.
    components: u32,
    /// `Float`, `Uint` or `Sint`; `None` for a struct.
    pub numeric: Option<Numeric>,
}

/// The vertices of the primitives that a geometry shader with this mode takes.
pub(super) fn primitive_vertices(mode: u32) -> Option<u32> {
    use ExecutionMode::*;
    let inputs = [
        (InputPoints, 1),
        (InputLines, 2),
        (Triangles, 3),
        (InputLinesAdjacency, 4),
        (InputTrianglesAdjacency, 6),
    ];
    inputs.into_iter().find(|&(own, _)| own as u32 == mode).map(|(_, vertices)| vertices)
}

/// A block that has locations only on its members is left out.
pub(super) fn varyings<'a>(
    variables: impl Iterator<Item = &'a Variable>,
    declarations: &Declarations,
) -> Vec<Varying> {
    let of_variable = |variable: &Variable| {
        let first = declarations.decoration(variable.id, Decoration::Location)?;
        let (mut kind, mut locations) = (&declarations.ty(variable.pointee).kind, 1u32);
        while let Kind::Array { element, length, .. } = kind {
            locations = if let Length::Fixed(length) = *length {
                locations.saturating_mul(length as u32)
            } else {
                u32::MAX
            };
            kind = &declarations.ty(*element).kind;
        }
        let (locations, count) = match kind {
            Kind::Scalar(_) => (locations, 1),
            Kind::Vector { length, .. } => (locations, (*length).min(4)),
            _ => (u32::MAX, 4),
        };
        let components = ((1 << count) - 1)
            << declarations.decoration(variable.id, Decoration::Component).map_or(0, |first| first % 4);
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
        Some(Varying { location: first, locations, components, numeric })
    };
    variables.filter_map(of_variable).collect()
}

impl Module {
    /// A bit for each channel of a colour target for which a fragment shader has an output.
    pub fn colour_channels(&self, location: u32) -> u32 {
        let covers = |own: &&Varying| location.checked_sub(own.location).is_some_and(|at| at < own.locations);
        let outputs = self.outputs.iter().filter(|_| self.stage == Stage::Fragment);
        outputs.filter(covers).fold(0, |all, own| all | own.components)
    }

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
