//! The fields of `draw` that set the stages between the shaders. Each list of names is in the order of Vulkan's numbers.

use super::fields::Fields;
use crate::base::diag::Diagnostic;
use crate::exec::{BlendState, FixedState, Framebuffer, StencilState};
use crate::formula::compile::{Compiled, Value};

const TOPOLOGIES: &str = "point_list line_list line_strip triangle_list triangle_strip triangle_fan \
    line_list_with_adjacency line_strip_with_adjacency triangle_list_with_adjacency triangle_strip_with_adjacency patch_list";
const COMPARISONS: &str = "never less equal less_or_equal greater not_equal greater_or_equal always";
const STENCIL_OPERATIONS: &str =
    "keep zero replace increment_and_clamp decrement_and_clamp invert increment_and_wrap decrement_and_wrap";
const FACTORS: &str = "zero one src_color one_minus_src_color dst_color one_minus_dst_color src_alpha one_minus_src_alpha \
    dst_alpha one_minus_dst_alpha constant_color one_minus_constant_color constant_alpha one_minus_constant_alpha \
    src_alpha_saturate src1_color one_minus_src1_color src1_alpha one_minus_src1_alpha";
const BLEND_OPERATIONS: &str = "add subtract reverse_subtract min max";
const LOGIC_OPERATIONS: &str = "clear and and_reverse copy and_inverted no_op xor or nor equivalent invert or_reverse copy_inverted or_inverted nand set";

pub fn read(fields: &mut Fields, framebuffer: &Framebuffer, default_topology: &str) -> Compiled<FixedState> {
    let [width, height] = framebuffer.size;
    let single = |values: [f64; 4]| values.map(|value| value as f32);
    let viewport = fields.reals("viewport")?.map_or([0.0, 0.0, width as f32, height as f32], single);
    if viewport[2] <= 0.0 {
        return Err(Diagnostic::new("a viewport's width is more than 0"));
    }
    if framebuffer.depth.is_none() {
        fields.refuse(&["depth", "depth_bounds"], "a depth target")?;
    }
    if framebuffer.stencil.is_none() {
        fields.refuse(&["stencil", "stencil_front", "stencil_back"], "a stencil target")?;
    }
    let (less, always) = (number(COMPARISONS, "less"), number(COMPARISONS, "always"));
    let depth = fields.record("depth", |own| {
        Ok((own.choice("compare", COMPARISONS)?.unwrap_or(less), own.flag("write")?.unwrap_or(true)))
    })?;
    let bias = |own: &mut Fields| {
        Ok([own.real("constant")?, own.real("clamp")?, own.real("slope")?]
            .map(|value| value.unwrap_or(0.0) as f32))
    };
    let bounds = |own: &mut Fields| {
        Ok([own.real("min")?.unwrap_or(0.0) as f32, own.real("max")?.unwrap_or(1.0) as f32])
    };
    Ok(FixedState {
        topology: fields.choice("topology", TOPOLOGIES)?.unwrap_or(number(TOPOLOGIES, default_topology)),
        restart: fields.flag("restart")?.unwrap_or(false),
        patch: fields.whole("patch", 1..=1 << 16)?.unwrap_or(3) as u32,
        viewport,
        scissor: fields.counts("scissor", 0)?.unwrap_or([0, 0, width, height]),
        depth_range: fields.reals("depth_range")?.unwrap_or([0.0, 1.0]).map(|depth| depth as f32),
        discard: fields.flag("discard")?.unwrap_or(false),
        polygon: fields.choice("polygon", "fill line point")?.unwrap_or(0),
        cull: fields.choice("cull", "none front back front_and_back")?.unwrap_or(0),
        front: fields.choice("front", "counter_clockwise clockwise")?.unwrap_or(0),
        line_width: fields.real("line_width")?.unwrap_or(1.0) as f32,
        depth_clamp: fields.flag("depth_clamp")?.unwrap_or(false),
        depth_bias: fields.record("depth_bias", bias)?,
        depth_bounds: fields.record("depth_bounds", bounds)?,
        // A test that passes everything and writes nothing is no test.
        depth: Some(depth.unwrap_or((less, true)))
            .filter(|&own| framebuffer.depth.is_some() && own != (always, false)),
        stencil: stencil(fields)?,
        sample_mask: fields.count("sample_mask")?.unwrap_or(u32::MAX),
        sample_shading: fields.flag("sample_shading")?.unwrap_or(false),
        alpha_to_coverage: fields.flag("alpha_to_coverage")?.unwrap_or(false),
        blend: fields.record("blend", blend)?,
        logic_op: fields.choice("logic_op", LOGIC_OPERATIONS)?,
        write_mask: write_mask(fields)?,
    })
}

pub fn topology_name(state: &FixedState) -> &'static str {
    name(TOPOLOGIES, state.topology)
}

/// The features and extensions that a device needs for it.
pub fn needs(state: &FixedState) -> impl Iterator<Item = &'static str> {
    let topology = topology_name(state);
    let factors =
        state.blend.iter().flat_map(|blend| [blend.colour, blend.alpha]).flat_map(|own| [own[0], own[1]]);
    let mut depths = state.depth_range.into_iter().chain(state.depth_bounds.into_iter().flatten());
    let needs = [
        (state.polygon != 0, "fillModeNonSolid"),
        (state.line_width != 1.0, "wideLines"),
        (state.depth_clamp, "depthClamp"),
        (state.depth_bias.is_some_and(|[_, clamp, _]| clamp != 0.0), "depthBiasClamp"),
        (state.depth_bounds.is_some(), "depthBounds"),
        (state.sample_shading, "sampleRateShading"),
        (state.logic_op.is_some(), "logicOp"),
        (factors.into_iter().any(|factor| name(FACTORS, factor).contains("src1")), "dualSrcBlend"),
        (topology.contains("adjacency"), "geometryShader"),
        (state.restart && topology == "patch_list", "primitiveTopologyPatchListRestart"),
        (
            state.restart && topology != "patch_list" && topology.contains("list"),
            "primitiveTopologyListRestart",
        ),
        (depths.any(|depth| !(0.0..=1.0).contains(&depth)), "VK_EXT_depth_range_unrestricted"),
    ];
    needs.into_iter().filter_map(|(is_needed, name)| is_needed.then_some(name))
}

fn stencil(fields: &mut Fields) -> Compiled<Option<[StencilState; 2]>> {
    let compare = number(COMPARISONS, "always");
    let idle = StencilState {
        compare,
        operations: [0; 3],
        compare_mask: u32::MAX,
        write_mask: u32::MAX,
        reference: 0,
    };
    let face = |own: &mut Fields, base: StencilState| {
        let mut operations = base.operations;
        for (operation, name) in operations.iter_mut().zip(["fail", "pass", "depth_fail"]) {
            *operation = own.choice(name, STENCIL_OPERATIONS)?.unwrap_or(*operation);
        }
        Ok(StencilState {
            compare: own.choice("compare", COMPARISONS)?.unwrap_or(base.compare),
            operations,
            compare_mask: own.count("compare_mask")?.unwrap_or(base.compare_mask),
            write_mask: own.count("write_mask")?.unwrap_or(base.write_mask),
            reference: own.count("reference")?.unwrap_or(base.reference),
        })
    };
    let both = fields.record("stencil", |own| face(own, idle))?;
    let base = both.unwrap_or(idle);
    let faces = [
        fields.record("stencil_front", |own| face(own, base))?,
        fields.record("stencil_back", |own| face(own, base))?,
    ];
    Ok(both.or(faces[0]).or(faces[1]).map(|_| faces.map(|own| own.unwrap_or(base))))
}

fn blend(fields: &mut Fields) -> Compiled<BlendState> {
    let mut equation = |[src, dst, op]: [&'static str; 3], base: [i32; 3]| -> Compiled<[i32; 3]> {
        let stated = [
            fields.choice(src, FACTORS)?,
            fields.choice(dst, FACTORS)?,
            fields.choice(op, BLEND_OPERATIONS)?,
        ];
        Ok([0, 1, 2].map(|k| stated[k].unwrap_or(base[k])))
    };
    let both = equation(["src", "dst", "op"], [number(FACTORS, "one"), 0, 0])?;
    Ok(BlendState {
        colour: equation(["src_color", "dst_color", "color_op"], both)?,
        alpha: equation(["src_alpha", "dst_alpha", "alpha_op"], both)?,
        constant: fields.reals("constant")?.unwrap_or([0.0; 4]).map(|channel| channel as f32),
    })
}

fn write_mask(fields: &mut Fields) -> Compiled<u32> {
    let Some(field) = fields.take("write_mask") else { return Ok(0b1111) };
    let mask = match &field.value {
        Value::Text(channels) => channels
            .chars()
            .map(|channel| "rgba".find(channel))
            .try_fold(0, |mask, bit| Some(mask | 1 << bit?)),
        _ => None,
    };
    mask.ok_or_else(|| field.takes("some of the letters of \"rgba\""))
}

fn number(names: &str, name: &str) -> i32 {
    names.split_whitespace().position(|own| own == name).expect("a default is one of the names") as i32
}

fn name(names: &'static str, number: i32) -> &'static str {
    names.split_whitespace().nth(number as usize).expect("the number is that of a name")
}
