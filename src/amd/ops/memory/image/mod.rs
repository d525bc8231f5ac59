//! RDNA2's image instructions. `docs/amd-images.md` has the rules, and what each rests on.
//!
//! Descriptors are data, so one routine serves every format, size and tiling. `descriptors` reads their fields,
//! `layout` finds a texel and `texel` converts it. A sample picks its levels in `detail` and its texels in
//! `footprint`, and blends them in `filter`.

mod cube;
mod descriptors;
mod detail;
mod filter;
mod footprint;
mod layout;
mod limits;
mod operands;
mod sample;
mod texel;
mod transfer;

use operands::Operands;

use super::Unit;
use crate::amd::isa::{Class, Dimension, ImageTraits, Operation, Precision, Signature, op};
use crate::amd::ops::Meaning;

pub fn rows() -> Vec<Operation> {
    transfer::rows().into_iter().chain(sample::rows()).collect()
}

/// The signature only tells results from sources: `dmask` and `d16` say how many registers they have.
fn row(
    name: &str,
    (class, precision): (Class, Precision),
    signature: Signature,
    image: ImageTraits,
    lower: impl Fn(&Operands) + Send + Sync + 'static,
) -> Operation {
    let meaning = Meaning::runs(move |w, instruction| {
        let fields = &instruction.image;
        if instruction.memory.tfe || fields.lwe {
            return Err("`tfe` and `lwe` do not run: partly resident memory is not modelled".into());
        }
        if matches!(fields.dimension, Dimension::Multisampled | Dimension::MultisampledArray) {
            return Err("this `dim` does not run: multisampled images are not modelled".into());
        }
        if fields.dmask == 0 {
            return Err("it needs a `dmask` that names a component, such as `dmask:1`".into());
        }
        lower(&Operands { w, instruction });
        Ok(())
    });
    Operation {
        image,
        ..op(format!("image_{name}"), Unit::Vector.facts(class, precision), signature, meaning)
    }
}
