//! Lines that set a member of one of Vulkan's pipeline structures, such as `cullMode VK_CULL_MODE_BACK_BIT`.

use crate::script::Parsed;
use crate::script::lines::LineWords;
use crate::script::model::DrawFields;
use Value::*;

#[derive(Clone, Copy)]
enum Value {
    /// It turns a record of fields on or off.
    Switch,
    Flag,
    Real,
    Count,
    /// A constant that starts so. The rest, in lower case, is gtest's name for it.
    Constant(&'static str),
    /// Such as `VK_COLOR_COMPONENT_R_BIT | VK_COLOR_COMPONENT_A_BIT`.
    Channels,
    Faces,
}

const FACTOR: Value = Constant("VK_BLEND_FACTOR_");
const COMPARISON: Value = Constant("VK_COMPARE_OP_");
const STENCIL_OPERATION: Value = Constant("VK_STENCIL_OP_");

/// Each with the field of `draw` that it sets.
const PROPERTIES: [(&str, &str, Value); 30] = [
    ("primitiveRestartEnable", "restart", Flag),
    ("patchControlPoints", "patch", Count),
    ("topology", "topology", Constant("VK_PRIMITIVE_TOPOLOGY_")),
    ("depthClampEnable", "depth_clamp", Flag),
    ("rasterizerDiscardEnable", "discard", Flag),
    ("polygonMode", "polygon", Constant("VK_POLYGON_MODE_")),
    ("cullMode", "cull", Faces),
    ("frontFace", "front", Constant("VK_FRONT_FACE_")),
    ("lineWidth", "line_width", Real),
    ("depthBiasEnable", "depth_bias", Switch),
    ("depthBiasConstantFactor", "depth_bias.constant", Real),
    ("depthBiasClamp", "depth_bias.clamp", Real),
    ("depthBiasSlopeFactor", "depth_bias.slope", Real),
    ("logicOpEnable", "logic_op", Switch),
    ("logicOp", "logic_op", Constant("VK_LOGIC_OP_")),
    ("blendEnable", "blend", Switch),
    ("srcColorBlendFactor", "blend.src_color", FACTOR),
    ("dstColorBlendFactor", "blend.dst_color", FACTOR),
    ("colorBlendOp", "blend.color_op", Constant("VK_BLEND_OP_")),
    ("srcAlphaBlendFactor", "blend.src_alpha", FACTOR),
    ("dstAlphaBlendFactor", "blend.dst_alpha", FACTOR),
    ("alphaBlendOp", "blend.alpha_op", Constant("VK_BLEND_OP_")),
    ("colorWriteMask", "write_mask", Channels),
    ("depthTestEnable", "depth", Switch),
    ("depthWriteEnable", "depth.write", Flag),
    ("depthCompareOp", "depth.compare", COMPARISON),
    ("depthBoundsTestEnable", "depth_bounds", Switch),
    ("minDepthBounds", "depth_bounds.min", Real),
    ("maxDepthBounds", "depth_bounds.max", Real),
    ("stencilTestEnable", "stencil", Switch),
];

/// These follow `front.` or `back.`.
const STENCIL_PROPERTIES: [(&str, &str, Value); 7] = [
    ("failOp", "fail", STENCIL_OPERATION),
    ("passOp", "pass", STENCIL_OPERATION),
    ("depthFailOp", "depth_fail", STENCIL_OPERATION),
    ("compareOp", "compare", COMPARISON),
    ("compareMask", "compare_mask", Count),
    ("writeMask", "write_mask", Count),
    ("reference", "reference", Count),
];

/// False if the line sets no property.
pub fn read(state: &mut DrawFields, words: &mut LineWords) -> Parsed<bool> {
    let word = words.peek().unwrap_or_default();
    let (table, name, record) = match word.split_once('.') {
        Some((face @ ("front" | "back"), name)) => {
            (&STENCIL_PROPERTIES[..], name, format!("stencil_{face}."))
        }
        _ => (&PROPERTIES[..], word, String::new()),
    };
    let Some(&(_, own_field, value)) = table.iter().find(|(own, ..)| *own == name) else { return Ok(false) };
    words.take(word);
    let field = &(record + own_field);
    match value {
        Switch => state.enable(own_field, flag(words)?),
        Flag => state.set(field, flag(words)?),
        Real => state.set(field, words.real()?),
        Count => state.set(field, words.count()?),
        Constant(prefix) => state.set(
            field,
            words.parsed(&format!("`{prefix}...`"), |word| word.strip_prefix(prefix))?.to_lowercase(),
        ),
        Channels => state.set(field, bits(words, "VK_COLOR_COMPONENT_")?.concat()),
        Faces => {
            let faces = bits(words, "VK_CULL_MODE_")?;
            let [front, back] = ["front", "back"].map(|face| faces.iter().any(|own| own.contains(face)));
            state.set(
                field,
                ["none", "front", "back", "front_and_back"][usize::from(front) + 2 * usize::from(back)],
            );
        }
    }
    Ok(true)
}

fn flag(words: &mut LineWords) -> Parsed<bool> {
    words.parsed("`true` or `false`", |word| match word {
        "0" | "1" => Some(word == "1"),
        _ => word.to_lowercase().parse().ok(),
    })
}

fn bits(words: &mut LineWords, prefix: &str) -> Parsed<Vec<String>> {
    let text = words.rest().concat();
    let names = text.split('|').filter(|name| *name != "0");
    let names = names.map(|name| Some(name.strip_prefix(prefix)?.trim_end_matches("_BIT").to_lowercase()));
    names
        .collect::<Option<_>>()
        .ok_or_else(|| words.line.span.error(format!("expected `{prefix}...`, joined by `|`")))
}

/// Vulkan's name for it, or OpenGL's.
pub fn topology(word: &str) -> String {
    let Some(name) = word.strip_prefix("GL_") else { return word.to_lowercase() };
    let name =
        name.replace("POINTS", "POINT_LIST").replace("LINES", "LINE_LIST").replace("PATCHES", "PATCH_LIST");
    name.replace("TRIANGLES", "TRIANGLE_LIST").replace("_ADJACENCY", "_WITH_ADJACENCY").to_lowercase()
}
