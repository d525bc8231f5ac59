//! Why instructions do not run. The tables say which reason each has.

use super::Meaning;
use crate::amd::isa::{Class, Facts, Flow, Operation, op, sig};

const TRAPS: &str = "it belongs to trap handling and debugging, and no trap handler or debugger is present";

const REASONS: [(&str, &str); 12] = [
    ("refused_trap", TRAPS),
    ("refused_message", "it talks to hardware outside the compute unit"),
    ("refused_profiling", "it serves the hardware's profiler, which is not modelled"),
    ("refused_clock", "it reads a clock, so its result cannot be reproduced"),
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
    let padding = "it is padding after a program's end, and must not be reached";
    let dead_ends = [
        row("s_trap", Flow::DeadEnd, sig!(<- U32@Imm), TRAPS),
        row("s_code_end", Flow::DeadEnd, sig!(<-), padding),
    ];
    REASONS
        .map(|(name, reason)| row(name, Flow::Next, sig!(<-), reason))
        .into_iter()
        .chain(dead_ends)
        .collect()
}
