//! Why instructions do not run. The tables say which reason each has.

use super::Meaning;
use crate::amd::isa::{Class, Facts, Flow, Operation, Traits, op, sig};

const TRAPS: &str = "it belongs to trap handling and debugging, and no trap handler or debugger is present";
const MESSAGES: &str = "it talks to hardware outside the compute unit";
const PROFILING: &str = "it serves the hardware's profiler, which is not modelled";
const CLOCKS: &str = "it reads a clock, so its result cannot be reproduced";
const PADDING: &str = "it is padding after a program's end, and must not be reached";

const REASONS: [(&str, &str); 10] = [
    ("refused_trap", TRAPS),
    ("refused_message", MESSAGES),
    ("refused_graphics", "it needs the graphics pipeline, and only compute dispatches are run"),
    (
        "refused_image",
        "of the image instructions, only RDNA2's are modelled, without multisampling and ray tracing",
    ),
    ("refused_gds", "it needs the global data share, which is not modelled"),
    ("refused_scalar_write", "RDNA2 dropped scalar stores, scratch and atomics, and they are not modelled"),
    ("refused_src2", "RDNA2 dropped the `src2` LDS instructions, and they are not modelled"),
    (
        "refused_barrier_state",
        "it needs named barriers or the order in which waves arrive, which are not modelled",
    ),
    ("refused_dynamic_registers", "it needs dynamic allocation of vector registers, which is not modelled"),
    ("refused_illegal", "it raises the illegal-instruction exception"),
];

pub fn rows() -> Vec<Operation> {
    let row = |name, flow, signature, reason| {
        op(name, Facts::instant(Class::Unmodelled, flow), signature, Meaning::Refused(reason))
    };
    // A compiler puts these on the paths of an `assert` or a `printf`, so text may hold them.
    let dead_end = |name, signature, reason| row(name, Flow::DeadEnd, signature, reason);
    let dead_ends = [
        dead_end("s_trap", sig!(<- U32@Imm), TRAPS),
        dead_end("s_sethalt", sig!(<- U32@Imm), TRAPS),
        dead_end("s_setkill", sig!(<- U32@Imm), TRAPS),
        dead_end("s_code_end", sig!(<-), PADDING),
        dead_end("s_sendmsg", sig!(<- Message), MESSAGES),
        dead_end("s_sendmsghalt", sig!(<- Message), MESSAGES),
        dead_end("s_sendmsg_rtn_b32", sig!(U32 <- Message), MESSAGES),
        dead_end("s_sendmsg_rtn_b64", sig!(U64 <- Message), MESSAGES),
        dead_end("s_memtime", sig!(U64 <-), CLOCKS).with(Traits::NO_ADDRESS),
        dead_end("s_memrealtime", sig!(U64 <-), CLOCKS).with(Traits::NO_ADDRESS),
        dead_end("s_incperflevel", sig!(<- U32@Imm), PROFILING),
        dead_end("s_decperflevel", sig!(<- U32@Imm), PROFILING),
        dead_end("s_ttracedata", sig!(<-), PROFILING),
        dead_end("s_ttracedata_imm", sig!(<- U32@Imm), PROFILING),
    ];
    REASONS
        .map(|(name, reason)| row(name, Flow::Next, sig!(<-), reason))
        .into_iter()
        .chain(dead_ends)
        .collect()
}
