//! Which texels a sampler reads, and with what weights, by the chapter on image operations of Vulkan's
//! specification. Weights are exact here, where a device may keep only four bits of them.

use crate::exec::Sampler;
use crate::spirv::{Dimension, Extent};

const LINEAR: i32 = 1;

/// A texel as x, y, z and layer; or `None` for the border.
pub type Tap = Option<[usize; 4]>;

/// Where a shader samples.
pub struct Lookup<'a> {
    pub sampler: &'a Sampler,
    pub dimension: Dimension,
    /// Normalized, unless the sampler is not. For a cube, on its face.
    position: [f64; 3],
    /// A cube's face counts as a layer.
    layer: usize,
    /// How much faster `position` changes than the coordinates.
    scale: f64,
    offset: [i64; 3],
}

impl<'a> Lookup<'a> {
    pub fn new(
        sampler: &'a Sampler,
        (dimension, arrayed): (Dimension, bool),
        extent: Extent,
        coordinates: [f64; 4],
        offset: [i64; 3],
    ) -> Lookup<'a> {
        let [x, y, z, _] = coordinates;
        let layer = |at: usize, count: usize| match arrayed {
            true => (coordinates[at].round_ties_even() as usize).min(count - 1),
            false => 0,
        };
        let (position, layer, scale) = match dimension {
            Dimension::Cube => {
                let (face, s, t, major) = on_cube([x, y, z]);
                ([s, t, 0.0], 6 * layer(3, extent.layers / 6) + face, 0.5 / major)
            }
            _ => ([x, y, z], layer(axes(dimension), extent.layers), 1.0),
        };
        Lookup { sampler, dimension, position, layer, scale, offset }
    }

    pub fn level_of_gradients(&self, extent: Extent, gradients: [[f64; 3]; 2]) -> f64 {
        let size = |axis: usize| extent.size[if self.dimension == Dimension::Cube { 0 } else { axis }] as f64;
        let length =
            |gradient: [f64; 3]| (0..3).map(|axis| (gradient[axis] * size(axis)).powi(2)).sum::<f64>().sqrt();
        libm::log2(self.scale * length(gradients[0]).max(length(gradients[1])))
    }

    /// The levels to read with their weights, and whether to filter within each.
    pub fn levels(&self, lod: f64, count: usize) -> ([(usize, f64); 2], bool) {
        let sampler = self.sampler;
        let lod = lod.max(sampler.min_lod.into()).min(sampler.max_lod.map_or(f64::MAX, f64::from));
        let is_linear = (if lod <= 0.0 { sampler.mag_filter } else { sampler.min_filter }) == LINEAR;
        let level = lod.clamp(0.0, (count - 1) as f64);
        let (low, weight) = match sampler.mip_filter {
            LINEAR => (level.floor(), level.fract()),
            _ => ((level + 0.5).ceil() - 1.0, 0.0),
        };
        ([(low as usize, 1.0 - weight), ((low as usize + 1).min(count - 1), weight)], is_linear)
    }

    /// With a filter there are two for each axis, x changing fastest.
    pub fn taps(&self, extent: Extent, is_linear: bool) -> impl Iterator<Item = (Tap, f64)> {
        let axes = axes(self.dimension);
        let start = [0, 1, 2].map(|axis| {
            let size = if self.sampler.unnormalized { 1 } else { extent.size[axis] };
            self.position[axis] * size as f64 - if is_linear { 0.5 } else { 0.0 }
        });
        let unwrapped = move |corner: i64| {
            let (mut texel, mut weight) = ([0; 3], 1.0);
            for axis in 0..axes {
                let (step, fraction) = (corner >> axis & 1, start[axis] - start[axis].floor());
                texel[axis] = i64::from(start[axis].floor() as i32) + self.offset[axis] + step;
                weight *= if is_linear { [1.0 - fraction, fraction][step as usize] } else { 1.0 };
            }
            (texel, weight)
        };
        let taps = (0..if is_linear { 1 << axes } else { 1 }).map(unwrapped);
        // Only three texels meet at a cube's corner, so they share the weight of the fourth.
        let is_cube = is_linear && self.dimension == Dimension::Cube;
        let is_missing = move |texel: &[i64; 3]| {
            is_cube && texel[..2].iter().all(|at| !(0..extent.size[0] as i64).contains(at))
        };
        let missing = is_cube.then(|| taps.clone().find(|(texel, _)| is_missing(texel))).flatten();
        let share = missing.map_or(0.0, |(_, weight)| weight / 3.0);
        taps.map(move |(texel, weight)| {
            (self.wrapped(texel, extent, is_linear), if is_missing(&texel) { 0.0 } else { weight + share })
        })
    }

    fn wrapped(&self, texel: [i64; 3], extent: Extent, is_linear: bool) -> Tap {
        if self.dimension == Dimension::Cube {
            return Some(self.across_cube(texel, extent.size[0], is_linear));
        }
        let mut tap = [0, 0, 0, self.layer];
        for axis in 0..axes(self.dimension) {
            let (at, size) = (texel[axis], extent.size[axis] as i64);
            let mirror = |at: i64| if at < 0 { -1 - at } else { at };
            // In the order of `VkSamplerAddressMode`.
            tap[axis] = match self.sampler.address[axis] {
                0 => at.rem_euclid(size),
                1 => size - 1 - mirror(at.rem_euclid(2 * size) - size),
                2 => at.clamp(0, size - 1),
                3 => (0..size).contains(&at).then_some(at)?,
                _ => mirror(at).min(size - 1),
            } as usize;
        }
        Some(tap)
    }

    /// A filter that reaches over a face's edge reads the face beside it.
    fn across_cube(&self, [x, y, _]: [i64; 3], size: usize, is_linear: bool) -> [usize; 4] {
        let clamp = |at: i64| (at.max(0) as usize).min(size - 1);
        if !is_linear || [x, y].iter().all(|at| (0..size as i64).contains(at)) {
            return [clamp(x), clamp(y), 0, self.layer];
        }
        // Just beyond the edge, so that the other coordinate stays in its texel.
        let [s, t] = [x, y].map(|at| ((2 * at + 1) as f64 / size as f64 - 1.0).clamp(-1.000_001, 1.000_001));
        let directions =
            [[1.0, -t, -s], [-1.0, -t, s], [s, 1.0, t], [s, -1.0, -t], [s, -t, 1.0], [-s, -t, -1.0]];
        let (face, s, t, _) = on_cube(directions[self.layer % 6]);
        [clamp((s * size as f64) as i64), clamp((t * size as f64) as i64), 0, self.layer / 6 * 6 + face]
    }
}

pub fn axes(dimension: Dimension) -> usize {
    match dimension {
        Dimension::One | Dimension::Buffer => 1,
        Dimension::Two | Dimension::Cube => 2,
        Dimension::Three => 3,
    }
}

/// The face, the place on it from 0 to 1, and the size of the major axis.
fn on_cube([x, y, z]: [f64; 3]) -> (usize, f64, f64, f64) {
    let (face, s, t, major) = match (x.abs(), y.abs(), z.abs()) {
        (a, b, c) if c >= a && c >= b => (4 + usize::from(z < 0.0), x * z.signum(), -y, c),
        (a, b, _) if b >= a => (2 + usize::from(y < 0.0), x, z * y.signum(), b),
        (a, ..) => (usize::from(x < 0.0), -z * x.signum(), -y, a),
    };
    (face, 0.5 * s / major + 0.5, 0.5 * t / major + 0.5, major)
}

/// `operation` is a `VkCompareOp`, whose three bits stand for less, equal and greater.
pub fn passes(operation: i32, reference: f64, depth: f64) -> bool {
    match reference.partial_cmp(&depth) {
        Some(order) => operation >> (order as i32 + 1) & 1 != 0,
        None => operation & 5 == 5,
    }
}
