//! The instructions that do not run, each with the reason. Only `s_trap` has its operand, since it assembles.

use super::Meaning;
use crate::amd::isa::Encoding::{self, *};
use crate::amd::isa::{Op, Target, op, sig};

const TRAPS: &str = "it belongs to trap handling and debugging, and no trap handler or debugger is present";
const MESSAGES: &str = "it talks to hardware outside the compute unit";
const PROFILING: &str = "it serves the hardware's profiler, which is not modelled";
const CLOCKS: &str = "it reads a clock, so its result cannot be reproduced";
const GRAPHICS: &str = "it needs the graphics pipeline, and only compute dispatches are run";
const IMAGES: &str = "it needs an image descriptor and the texture unit, which are not modelled";
const GDS: &str = "it needs the global data share, which is not modelled";
const SCALAR_WRITES: &str = "RDNA2 dropped scalar stores, scratch and atomics, and they are not modelled";
const SRC2: &str = "RDNA2 dropped the `src2` LDS instructions, and they are not modelled";

pub fn rows() -> Vec<Op> {
    let mut rows = system_rows();
    rows.extend(graphics_rows());
    rows.extend(image_rows());
    let dropped = scalar_write_rows().into_iter().chain(src2_rows());
    rows.extend(dropped.map(|row| row.only(Target::GFX1013)));
    rows
}

fn refused(mnemonic: impl Into<String>, encoding: Encoding, reason: &'static str) -> Op {
    op(mnemonic, encoding, sig!(<-), Meaning::Refused(reason))
}

fn system_rows() -> Vec<Op> {
    vec![
        refused("s_rfe_b64", Sop1(34), TRAPS),
        refused("s_setkill", Sopp(11), TRAPS),
        refused("s_sethalt", Sopp(13), TRAPS),
        refused("s_sendmsg", Sopp(16), MESSAGES),
        refused("s_sendmsghalt", Sopp(17), MESSAGES),
        op("s_trap", Sopp(18), sig!(<- U32@Imm), Meaning::Refused(TRAPS)),
        refused("s_incperflevel", Sopp(20), PROFILING),
        refused("s_decperflevel", Sopp(21), PROFILING),
        refused("s_ttracedata", Sopp(22), PROFILING),
        refused("s_cbranch_cdbgsys", Sopp(23), TRAPS),
        refused("s_cbranch_cdbguser", Sopp(24), TRAPS),
        refused("s_cbranch_cdbgsys_or_user", Sopp(25), TRAPS),
        refused("s_cbranch_cdbgsys_and_user", Sopp(26), TRAPS),
        refused("s_endpgm_saved", Sopp(27), TRAPS),
        refused("s_code_end", Sopp(31), "it is padding after a program's end, and must not be reached"),
        refused("s_ttracedata_imm", Sopp(40), PROFILING),
        refused("s_memtime", Smem(36), CLOCKS),
        refused("s_memrealtime", Smem(37), CLOCKS),
        refused("s_atc_probe", Smem(38), MESSAGES),
        refused("s_atc_probe_buffer", Smem(39), MESSAGES),
        refused("s_get_waveid_in_workgroup", Smem(42), MESSAGES).only(Target::GFX1013),
        refused("v_clrexcp", Vop1(65), TRAPS),
        refused("v_illegal", Vop2(0), "it raises the illegal-instruction exception"),
        refused("ds_gws_sema_release_all", Ds(24), GDS),
        refused("ds_gws_init", Ds(25), GDS),
        refused("ds_gws_sema_v", Ds(26), GDS),
        refused("ds_gws_sema_br", Ds(27), GDS),
        refused("ds_gws_sema_p", Ds(28), GDS),
        refused("ds_gws_barrier", Ds(29), GDS),
        refused("ds_ordered_count", Ds(63), GDS),
    ]
}

fn graphics_rows() -> [Op; 8] {
    [
        ("s_endpgm_ordered_ps_done", Sopp(30)),
        ("v_interp_p1_f32", Vintrp(0)),
        ("v_interp_p2_f32", Vintrp(1)),
        ("v_interp_mov_f32", Vintrp(2)),
        ("v_interp_p1ll_f16", Vop3(834)),
        ("v_interp_p1lv_f16", Vop3(835)),
        ("v_interp_p2_f16", Vop3(858)),
        ("exp", Exp(0)),
    ]
    .map(|(mnemonic, encoding)| refused(mnemonic, encoding, GRAPHICS))
}

/// Names for consecutive opcodes from `first`; a `-` leaves one out.
fn numbered(first: u16, names: &'static str) -> impl Iterator<Item = (u16, &'static str)> {
    (first..).zip(names.split(' ')).filter(|&(_, name)| name != "-")
}

fn image_rows() -> Vec<Op> {
    let row = |name: String, number| refused(format!("image_{name}"), Mimg(number), IMAGES);
    let plain = numbered(0, "load load_mip load_pck load_pck_sgn load_mip_pck load_mip_pck_sgn")
        .chain(numbered(8, "store store_mip store_pck store_mip_pck - - get_resinfo"))
        .chain(numbered(96, "get_lod gather4h"))
        .chain(numbered(128, "msaa_load"))
        .chain(numbered(230, "bvh_intersect_ray bvh64_intersect_ray"));
    let mut rows: Vec<Op> = plain.map(|(number, name)| row(name.to_owned(), number)).collect();
    let atomics =
        numbered(15, "swap cmpswap add sub - smin umin smax umax and or xor inc dec fcmpswap fmin fmax");
    rows.extend(atomics.map(|(number, name)| row(format!("atomic_{name}"), number)));
    for (variant, (compare, offset)) in (0..).zip([("", ""), ("_c", ""), ("", "_o"), ("_c", "_o")]) {
        let name = |base: &str, lod: &str| format!("{base}{compare}{lod}{offset}");
        for (number, lod) in (8 * variant..).zip(["", "_cl", "_d", "_d_cl", "_l", "_b", "_b_cl", "_lz"]) {
            rows.push(row(name("sample", lod), 32 + number));
            rows.push(match lod {
                "_d" | "_d_cl" => row(name("sample", lod) + "_g16", 160 + number),
                _ => row(name("gather4", lod), 64 + number),
            });
        }
        for (number, lod) in (2 * variant..).zip(["_cd", "_cd_cl"]) {
            rows.push(row(name("sample", lod), 104 + number));
            rows.push(row(name("sample", lod) + "_g16", 232 + number));
        }
    }
    rows
}

fn scalar_write_rows() -> Vec<Op> {
    let row = |name: String, number| refused(format!("s_{name}"), Smem(number), SCALAR_WRITES);
    let caches = numbered(33, "dcache_wb").chain(numbered(40, "dcache_discard dcache_discard_x2"));
    let mut rows: Vec<Op> = caches.map(|(number, name)| row(name.to_owned(), number)).collect();
    for (first, access) in [(5, "scratch_load"), (16, "store"), (21, "scratch_store"), (24, "buffer_store")] {
        let widths = numbered(first, "dword dwordx2 dwordx4");
        rows.extend(widths.map(|(number, width)| row(format!("{access}_{width}"), number)));
    }
    for (first, space, width) in
        [(64, "buffer_", ""), (96, "buffer_", "_x2"), (128, "", ""), (160, "", "_x2")]
    {
        let atomics = numbered(first, "swap cmpswap add sub smin umin smax umax and or xor inc dec");
        rows.extend(atomics.map(|(number, name)| row(format!("{space}atomic_{name}{width}"), number)));
    }
    rows
}

fn src2_rows() -> Vec<Op> {
    const NAMES: &str = "add_u sub_u rsub_u inc_u dec_u min_i max_i min_u max_u and_b or_b xor_b - write_b - - - - min_f max_f";
    let mut rows = vec![refused("ds_add_src2_f32", Ds(149), SRC2)];
    for (first, bits) in [(128, 32), (192, 64)] {
        let name = |name: &str| format!("ds_{}{bits}", name.replace('_', "_src2_"));
        rows.extend(numbered(first, NAMES).map(|(number, typed)| refused(name(typed), Ds(number), SRC2)));
    }
    rows
}
