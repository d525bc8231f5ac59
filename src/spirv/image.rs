//! How an array of texels becomes the kind of image that a shader declares.

use super::bindings::{Culprit, Misfit};
use super::types::{Dimension, ImageType};
use crate::exec::{Bindings, Numeric, Sampler, Slot, Texels};

const CUBE_FACES: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// Width, height and depth.
    pub size: [usize; 3],
    /// Each face of a cube counts as one.
    pub layers: usize,
    pub samples: usize,
}

impl ImageType {
    /// `None` if the shape is not that of this kind of image.
    pub fn extent(&self, texels: &Texels) -> Option<Extent> {
        match texels.shape.as_slice() {
            // A single channel may be written as a last dimension.
            all @ [shape @ .., 1] if texels.format.channels == 1 => {
                self.extent_of(all).or(self.extent_of(shape))
            }
            shape => self.extent_of(shape),
        }
    }

    fn extent_of(&self, shape: &[usize]) -> Option<Extent> {
        let (layers, shape) = match shape {
            [layers, shape @ ..] if self.arrayed => (*layers, shape),
            shape => (1, shape),
        };
        let (samples, shape) = match shape {
            [shape @ .., samples @ (2 | 4 | 8 | 16 | 32 | 64)] if self.multisampled => (*samples, shape),
            _ if self.multisampled => return None,
            shape => (1, shape),
        };
        let (size, layers) = match (self.dimension, shape) {
            (Dimension::Buffer, _) => ([shape.iter().product(), 1, 1], layers),
            (Dimension::One, &[width]) => ([width, 1, 1], layers),
            (Dimension::Two, &[height, width]) => ([width, height, 1], layers),
            (Dimension::Three, &[depth, height, width]) => ([width, height, depth], layers),
            (Dimension::Cube, &[CUBE_FACES, height, width]) if height == width => {
                ([width, height, 1], layers * CUBE_FACES)
            }
            _ => return None,
        };
        (layers > 0 && !size.contains(&0)).then_some(Extent { size, layers, samples })
    }

    pub(super) fn check(&self, slot: Slot, place: &str, bindings: &Bindings) -> Result<(), Misfit> {
        let mut above: Option<(Extent, &Texels)> = None;
        for (level, bound) in (0..).zip(bindings.levels(slot)) {
            let slot = Slot { level, ..slot };
            if !bindings.buffers.contains_key(&slot) {
                return Err(Misfit::new(Culprit::Shader, format!("no image fills level {level} of {place}")));
            }
            let refuse = |why: String| Misfit::new(Culprit::Slot(slot), format!("{place} {why}"));
            let texels = bound.texels.as_ref().ok_or_else(|| {
                refuse("needs an image, and this buffer has no format".to_owned())
                    .with_help("declare it as `image NAME: TYPE format FORMAT`")
            })?;
            self.check_format(texels).map_err(refuse)?;
            let extent = self.extent(texels).ok_or_else(|| {
                let shape: String = texels.shape.iter().map(|length| format!("[{length}]")).collect();
                refuse(format!("needs texels in the shape {}, and these are {shape}", self.shape()))
            })?;
            let is_plain =
                level == 0 && !self.arrayed && matches!(self.dimension, Dimension::One | Dimension::Two);
            let sampler = bindings.samplers.get(&Slot { level: 0, ..slot });
            if sampler.is_some_and(|sampler| sampler.unnormalized) && !is_plain {
                return Err(refuse(
                    "has an `unnormalized` sampler, which needs one 1D or 2D level".to_owned(),
                ));
            }
            if sampler.is_some_and(|sampler| sampler.compare.is_some()) && !texels.format.is_depth() {
                return Err(refuse("has a sampler with `compare`, which needs a depth format".to_owned()));
            }
            let border = sampler.and_then(Sampler::visible_border);
            if let Some(border) = border.filter(|name| name.starts_with("int") != texels.format.is_integer())
            {
                return Err(refuse(format!(
                    "has the border {border}, which is undefined for {}",
                    texels.format.name
                ))
                .with_help("an integer format takes an `int_` border, and any other a `float_` one"));
            }
            if let Some((above, first)) = above {
                self.check_level(level, (extent, texels), (above, first)).map_err(refuse)?;
            }
            above = Some((extent, texels));
        }
        Ok(())
    }

    fn check_format(&self, texels: &Texels) -> Result<(), String> {
        let format = texels.format;
        if let Some(stated) = self.format.filter(|&stated| self.storage && stated != format) {
            return Err(format!("has the format {} in the shader, and {} here", stated.name, format.name));
        }
        if self.numeric == if format.is_integer() { format.numeric } else { Numeric::Float } {
            return Ok(());
        }
        let values = match self.numeric {
            Numeric::Uint => "unsigned integers",
            Numeric::Sint => "signed integers",
            _ => "floats",
        };
        Err(format!("holds {values} in the shader, and {} does not", format.name))
    }

    fn check_level(
        &self,
        level: u32,
        this: (Extent, &Texels),
        above: (Extent, &Texels),
    ) -> Result<(), String> {
        let wanted = Extent { size: above.0.size.map(|length| (length / 2).max(1)), ..above.0 };
        if self.dimension == Dimension::Buffer || self.multisampled || wanted == above.0 {
            Err(format!("cannot have a level {level}"))
        } else if this.0 != wanted || this.1.format != above.1.format {
            let ([width, height, depth], layers, format) = (wanted.size, wanted.layers, above.1.format.name);
            Err(format!(
                "needs {layers} layer(s) of {width} x {height} x {depth} texels of {format} at level {level}"
            ))
        } else {
            Ok(())
        }
    }

    fn shape(&self) -> String {
        let layers = if self.arrayed { "[layers]" } else { "" };
        let layer = match self.dimension {
            Dimension::One | Dimension::Buffer => "[width]",
            Dimension::Two if self.multisampled => "[height][width][2, 4, ... or 64 samples]",
            Dimension::Two => "[height][width]",
            Dimension::Three => "[depth][height][width]",
            Dimension::Cube => "[6][size][size]",
        };
        format!("{layers}{layer}")
    }
}
