//! A draw, apart from its shaders and bindings. Each choice among names holds Vulkan's number for it.

use super::{Bound, Format};

#[derive(Clone, Debug)]
pub struct DrawSettings {
    pub framebuffer: Framebuffer,
    pub vertices: Vertices,
    pub state: FixedState,
}

#[derive(Clone, Debug)]
pub struct Framebuffer {
    /// Width and height.
    pub size: [u32; 2],
    /// With more than one, the draw has images of its own, and resolves them into the targets.
    pub samples: u32,
    /// By location.
    pub colours: Vec<RenderTarget>,
    pub depth: Option<RenderTarget>,
    pub stencil: Option<RenderTarget>,
}

#[derive(Clone, Debug)]
pub struct RenderTarget {
    pub bound: Bound,
    pub format: &'static Format,
    /// Replaces the buffer's contents. A depth or a stencil value is the first.
    pub clear: Option<[f64; 4]>,
}

#[derive(Clone, Debug)]
pub struct Vertices {
    pub attributes: Vec<VertexAttribute>,
    /// Positions that the draw brings itself, such as a rectangle's corners.
    pub generated: Vec<[f32; 2]>,
    /// With the bytes of one index.
    pub indices: Option<(Bound, usize)>,
    /// Of the vertices, or of the indices if there are any.
    pub first: u32,
    pub count: u32,
    /// Added to each index.
    pub vertex_offset: i32,
    pub first_instance: u32,
    pub instances: u32,
}

#[derive(Clone, Debug)]
pub struct VertexAttribute {
    /// From its first value on. `None` stands for the generated positions.
    pub source: Option<Bound>,
    pub location: u32,
    pub format: &'static Format,
    pub stride: u32,
    pub per_instance: bool,
}

/// What the stages between the shaders do.
#[derive(Clone, Debug)]
pub struct FixedState {
    pub topology: i32,
    pub restart: bool,
    pub patch: u32,
    /// Each is x, y, width and height.
    pub viewport: [f32; 4],
    pub scissor: [u32; 4],
    pub depth_range: [f32; 2],
    pub discard: bool,
    pub polygon: i32,
    pub cull: i32,
    pub front: i32,
    pub line_width: f32,
    pub depth_clamp: bool,
    /// The constant, the clamp and the slope.
    pub depth_bias: Option<[f32; 3]>,
    pub depth_bounds: Option<[f32; 2]>,
    /// The comparison, and whether a fragment that passes writes its depth.
    pub depth: Option<(i32, bool)>,
    /// For front and back faces.
    pub stencil: Option<[StencilState; 2]>,
    pub sample_mask: u32,
    pub sample_shading: bool,
    pub alpha_to_coverage: bool,
    pub blend: Option<BlendState>,
    pub logic_op: Option<i32>,
    pub write_mask: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct StencilState {
    pub compare: i32,
    /// When the stencil test fails, when both tests pass, and when the depth test fails.
    pub operations: [i32; 3],
    pub compare_mask: u32,
    pub write_mask: u32,
    pub reference: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct BlendState {
    /// Each is the source's factor, the destination's and the operation.
    pub colour: [i32; 3],
    pub alpha: [i32; 3],
    pub constant: [f32; 4],
}

impl Framebuffer {
    pub fn targets(&self) -> impl Iterator<Item = &RenderTarget> {
        self.colours.iter().chain(&self.depth).chain(&self.stencil)
    }
}

impl Vertices {
    /// How many vertices, or instances, the attributes have values for; `None` if none is of that kind.
    pub fn available(&self, per_instance: bool) -> Option<u64> {
        let values = |attribute: &VertexAttribute| {
            let bytes = attribute
                .source
                .as_ref()
                .map_or(size_of_val(&self.generated[..]), |source| source.range.len());
            let last = bytes.checked_sub(attribute.format.texel_bytes());
            last.map_or(0, |last| {
                last.checked_div(attribute.stride as usize).map_or(u64::MAX, |steps| steps as u64 + 1)
            })
        };
        self.attributes.iter().filter(|own| own.per_instance == per_instance).map(values).min()
    }

    pub fn buffers(&self) -> impl Iterator<Item = &Bound> {
        let indices = self.indices.iter().map(|(bound, _)| bound);
        self.attributes.iter().filter_map(|attribute| attribute.source.as_ref()).chain(indices)
    }
}
