//! Scalar float arithmetic, which gfx1150 added. Each row computes what its vector twin does.
//!
//! A 16-bit result clears the high half of its register.

use super::compute::words;
use crate::amd::isa::{Facts, Operation, op, sig};
use crate::ir::float::{Float, Format};

/// Each has `s_` in place of the `v_` of a vector row.
#[rustfmt::skip]
const TWINS: [&str; 36] = [
    "min_num_f32", "max_num_f32", "minimum_f32", "maximum_f32", "min_num_f16", "max_num_f16", "minimum_f16", "maximum_f16",
    "add_f32", "sub_f32", "mul_f32", "min_f32", "max_f32", "fmac_f32", "fmaak_f32", "fmamk_f32",
    "add_f16", "sub_f16", "mul_f16", "min_f16", "max_f16", "fmac_f16",
    "ceil_f32", "floor_f32", "trunc_f32", "rndne_f32", "ceil_f16", "floor_f16", "trunc_f16", "rndne_f16",
    "cvt_f32_i32", "cvt_f32_u32", "cvt_i32_f32", "cvt_u32_f32", "cvt_f16_f32", "cvt_f32_f16",
];

pub fn rows(vector_rows: &[Operation]) -> Vec<Operation> {
    let twin = |name: String, stem: &str| {
        let vector = vector_rows.iter().find(|row| row.name.strip_prefix("v_") == Some(stem));
        let vector = vector.expect("each twin has a vector row");
        op(name, Facts::SCALAR, vector.signature.clone(), vector.meaning.clone())
    };
    let from_high_half =
        words(|b, [x]| b.floats.convert(Format::F32, Float::from_top(Format::F16, b.shr(x, 16))));
    let mut rows = vec![
        twin("s_cvt_pk_rtz_f16_f32".into(), "cvt_pkrtz_f16_f32"),
        op("s_cvt_hi_f32_f16", Facts::SCALAR, sig!(F32 <- U32), from_high_half),
    ];
    rows.extend(TWINS.map(|stem| twin(format!("s_{stem}"), stem)));
    // RDNA4's `v_s_` rows run in the vector unit, on scalar registers.
    for function in ["exp", "log", "rcp", "rsq", "sqrt"] {
        for (suffix, signature) in [("f32", sig!(F32@Sgpr <- F32@Sgpr)), ("f16", sig!(F16@Sgpr <- F16@Sgpr))]
        {
            let row = twin(format!("v_s_{function}_{suffix}"), &format!("{function}_{suffix}"));
            rows.push(Operation { facts: Facts::APPROXIMATE, signature, ..row });
        }
    }
    rows
}
