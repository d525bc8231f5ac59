//! Branches, calls, barriers, and the waits and hints that change no result.

use super::Meaning;
use crate::amd::isa::names::DEALLOC_VGPRS;
use crate::amd::isa::{
    Class, Counter, Facts, Flow, Instruction, Operand, Operation, Signature, Traits, Type, Waits, op, sig,
};
use crate::amd::lower::Wave;
use crate::amd::lower::variables::{EXEC, HAS_SIGNALLED, VCC};
use crate::ir::{Bit, Value, Wide};

#[rustfmt::skip]
pub fn rows() -> Vec<Operation> {
    let mut rows = vec![
        flow("s_endpgm", Flow::End, sig!(<- U32@Imm), |w, _| w.end()),
        flow("s_barrier", Flow::Barrier, sig!(<-), |w, _| w.barrier(Bit::TRUE)),
        op("s_barrier_signal", Facts::control(Flow::Next), sig!(<- I32), Meaning::runs(signal)).with(Traits::SIGNALS_BARRIER),
        op("s_barrier_wait", Facts::control(Flow::Barrier), sig!(<- I32@Imm), Meaning::runs(wait_at_barrier)),
        flow("s_branch", Flow::Jump, sig!(<- Label), |w, _| w.branch_if(Bit::TRUE)),
        branch("s_cbranch_scc0", |w| w.negate(w.scc())),
        branch("s_cbranch_scc1", |w| w.scc()),
        branch("s_cbranch_vccz", |w| w.is_empty(VCC)).with(Traits::TESTS_VCC),
        branch("s_cbranch_vccnz", |w| w.negate(w.is_empty(VCC))).with(Traits::TESTS_VCC),
        branch("s_cbranch_execz", |w| w.is_empty(EXEC)),
        branch("s_cbranch_execnz", |w| w.negate(w.is_empty(EXEC))),
        flow("s_getpc_b64", Flow::Next, sig!(U64 <-), link).with(Traits::READS_PC),
        flow("s_call_b64", Flow::Call, sig!(U64 <- Label), call).with(Traits::READS_PC),
        op("s_setpc_b64", Facts::control(Flow::ComputedJump), sig!(<- U64@Sgpr), Meaning::runs(jump)),
        op("s_swappc_b64", Facts::control(Flow::ComputedCall), sig!(U64 <- U64), Meaning::runs(jump)).with(Traits::READS_PC),
        op("s_sendmsg/rdna3", Facts::HINT, sig!(<- Message), Meaning::runs(send)),
        subvector("s_subvector_loop_begin", begin_halves),
        subvector("s_subvector_loop_end", end_half),
    ];
    rows.extend(waits());
    rows.extend(hints());
    rows
}

/// Every instruction completes before the next starts, so a wait only tells the checks what has finished.
fn waits() -> Vec<Operation> {
    let wait = |name, waits, signature| {
        op(name, Facts::instant(Class::Wait(waits), Flow::Next), signature, Meaning::Nothing)
    };
    let one = |name, counter| wait(name, Waits::One(counter), sig!(<- U32@Imm));
    vec![
        wait("s_waitcnt", Waits::Fields, sig!(<- Counters)),
        wait("s_waitcnt/rdna4", Waits::Idle, sig!(<- Counters)),
        one("s_wait_loadcnt", Counter::Load),
        one("s_wait_storecnt", Counter::Store),
        one("s_wait_samplecnt", Counter::Sample),
        one("s_wait_bvhcnt", Counter::Bvh),
        one("s_wait_expcnt", Counter::Export),
        one("s_wait_dscnt", Counter::Lds),
        one("s_wait_kmcnt", Counter::Scalar),
        wait("s_wait_loadcnt_dscnt", Waits::WithLds(Counter::Load), sig!(<- U32@Imm)),
        wait("s_wait_storecnt_dscnt", Waits::WithLds(Counter::Store), sig!(<- U32@Imm)),
        wait("s_wait_idle", Waits::Idle, sig!(<-)),
        wait("s_waitcnt_vscnt", Waits::One(Counter::Store), sig!(<- U32, U32@Imm)),
        wait("s_waitcnt_vmcnt", Waits::One(Counter::Load), sig!(<- U32, U32@Imm)),
        wait("s_waitcnt_expcnt", Waits::One(Counter::Export), sig!(<- U32, U32@Imm)),
        wait("s_waitcnt_lgkmcnt", Waits::One(Counter::Lds), sig!(<- U32, U32@Imm)),
    ]
}

fn hints() -> Vec<Operation> {
    let hint = |name, signature| op(name, Facts::HINT, signature, Meaning::Nothing);
    let counted = |name, counters| op(name, Facts { counters, ..Facts::HINT }, sig!(<-), Meaning::Nothing);
    let prefetch = |name, traits| hint(name, sig!(<- U32@Imm)).with(traits);
    vec![
        hint("s_nop", sig!(<- U32@Imm)).with(Traits::PADDING),
        hint("s_wakeup", sig!(<-)),
        hint("s_sleep", sig!(<- U32@Imm)),
        hint("s_setprio", sig!(<- U32@Imm)),
        hint("s_icache_inv", sig!(<-)),
        hint("s_inst_prefetch", sig!(<- U32@Imm)),
        hint("s_clause", sig!(<- U32@Imm)),
        hint("s_waitcnt_depctr", sig!(<- Dependencies)),
        hint("s_delay_alu", sig!(<- Delay)),
        hint("s_wait_event", sig!(<- U32@Imm)),
        hint("s_version", sig!(<- U32@Imm)),
        hint("s_gl1_inv", sig!(<-)),
        hint("s_dcache_inv", sig!(<-)),
        hint("buffer_gl0_inv", sig!(<-)),
        hint("buffer_gl1_inv", sig!(<-)),
        counted("global_inv", &[Counter::Load]),
        counted("global_wb", &[Counter::Store]),
        counted("global_wbinv", &[Counter::Store]),
        prefetch("s_prefetch_inst", Traits::empty()),
        prefetch("s_prefetch_data", Traits::empty()),
        prefetch("s_prefetch_inst_pc_rel", Traits::NO_ADDRESS),
        prefetch("s_prefetch_data_pc_rel", Traits::NO_ADDRESS),
        prefetch("s_buffer_prefetch_data", Traits::DESCRIPTOR),
        hint("s_sleep_var", sig!(<- U32)),
        hint("ds_nop", sig!(<-)),
        hint("v_nop", sig!(<-)),
        hint("v_pipeflush", sig!(<-)).with(Traits::NO_DPP),
    ]
}

fn flow(
    name: &str,
    flow: Flow,
    signature: Signature,
    lower: impl Fn(&Wave, &Instruction) + Send + Sync + 'static,
) -> Operation {
    let meaning = Meaning::runs(move |w, instruction| {
        lower(w, instruction);
        Ok(())
    });
    op(name, Facts::control(flow), signature, meaning)
}

fn branch(name: &str, taken: fn(&Wave) -> Bit) -> Operation {
    flow(name, Flow::Branch, sig!(<- Label), move |w, _| w.branch_if(taken(w)))
}

/// A compiler ends nearly every kernel with the one message that runs.
fn send(_: &Wave, instruction: &Instruction) -> Result<(), String> {
    match instruction.sources[0].operand {
        Operand::Immediate(DEALLOC_VGPRS) => Ok(()),
        _ => Err("this message does not run: it talks to hardware outside the compute unit".into()),
    }
}

/// The halves of RDNA4's barrier. A wave counts as arrived only at its wait, which is one legal order.
fn signal(w: &Wave, instruction: &Instruction) -> Result<(), String> {
    check_barrier_number(instruction)?;
    w.set_state(HAS_SIGNALLED, Bit::TRUE.into());
    Ok(())
}

fn wait_at_barrier(w: &Wave, instruction: &Instruction) -> Result<(), String> {
    check_barrier_number(instruction)?;
    w.barrier(w.eq(w.state(HAS_SIGNALLED), 1));
    w.set_state(HAS_SIGNALLED, Value::ZERO);
    Ok(())
}

fn check_barrier_number(instruction: &Instruction) -> Result<(), String> {
    match instruction.sources[0].operand.constant(Type::I32) {
        Some(0xffff_ffff) => Ok(()),
        _ => Err("only the group's barrier, -1, runs: named barriers are not modelled".into()),
    }
}

fn call(w: &Wave, instruction: &Instruction) {
    link(w, instruction);
    w.branch_if(Bit::TRUE);
}

/// Gives the result, if there is one, the address of the next instruction.
fn link(w: &Wave, instruction: &Instruction) {
    instruction.results.iter().for_each(|&result| w.write_words(result, &w.next_address().words()));
}

fn jump(w: &Wave, instruction: &Instruction) -> Result<(), String> {
    let target = w.read_words(instruction.sources[0].operand, Type::U64)?;
    link(w, instruction);
    w.jump(Wide::new(target[0], target[1]));
    Ok(())
}

/// From `exec` and the saved word: their new values, and whether the branch is taken.
type Halves = fn(&Wave, Wide, Value) -> (Wide, Value, Bit);

/// The pair runs the code between them for the low 32 lanes, and then for the high 32.
fn subvector(name: &str, step: Halves) -> Operation {
    let meaning = Meaning::runs(move |w, instruction| {
        if w.size() != 64 {
            return Err("a subvector loop runs a wave's two halves in turn, so it needs `wave 64`".into());
        }
        let saved = w.read_word(instruction.results[0], Type::U32, 0)?;
        let (exec, saved, taken) = step(w, w.mask(EXEC), saved);
        w.write_words(instruction.results[0], &[saved]);
        w.set_sgpr(EXEC, exec.lo);
        w.set_sgpr(EXEC + 1, exec.hi);
        w.branch_if(taken);
        Ok(())
    });
    op(name, Facts::control(Flow::Branch), sig!(U32 <- Label, U32@Dest), meaning)
}

fn begin_halves(w: &Wave, exec: Wide, saved: Value) -> (Wide, Value, Bit) {
    let (has_none, has_low) = (w.eq64(exec, 0), w.ne(exec.lo, 0));
    let saved = w.select(has_none, saved, w.select(has_low, exec.hi, 0));
    (w.select64(has_low, exec.lo, exec), saved, has_none)
}

fn end_half(w: &Wave, exec: Wide, saved: Value) -> (Wide, Value, Bit) {
    let was_high = w.ne(exec.hi, 0);
    let goes_on = w.both(w.negate(was_high), w.ne(saved, 0));
    let finished = Wide::new(w.select(was_high, saved, exec.lo), exec.hi);
    (w.select64(goes_on, Wide::new(0, saved), finished), w.select(goes_on, exec.lo, saved), goes_on)
}
