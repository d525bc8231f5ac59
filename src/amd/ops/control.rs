//! Branches, calls, barriers, and the waits and hints that change no result.

use super::Meaning;
use crate::amd::isa::Encoding::{self, *};
use crate::amd::isa::{Instruction, Op, Signature, Type, op, sig};
use crate::amd::lower::Wave;
use crate::amd::lower::variables::{EXEC, VCC};
use crate::ir::{Bit, Value, Wide};

pub fn rows() -> Vec<Op> {
    let mut rows = vec![
        flow("s_endpgm", Sopp(1), sig!(<- U32@Imm), |w, _| w.end()),
        flow("s_barrier", Sopp(10), sig!(<-), |w, _| w.barrier()),
        branch("s_branch", 2, |_| Bit::TRUE),
        branch("s_cbranch_scc0", 4, |w| w.negate(w.scc())),
        branch("s_cbranch_scc1", 5, |w| w.scc()),
        branch("s_cbranch_vccz", 6, |w| w.is_empty(VCC)),
        branch("s_cbranch_vccnz", 7, |w| w.negate(w.is_empty(VCC))),
        branch("s_cbranch_execz", 8, |w| w.is_empty(EXEC)),
        branch("s_cbranch_execnz", 9, |w| w.negate(w.is_empty(EXEC))),
        flow("s_getpc_b64", Sop1(31), sig!(U64 <-), link),
        flow("s_call_b64", Sopk(22), sig!(U64 <- Label), |w, instruction| {
            link(w, instruction);
            w.branch_if(Bit::TRUE);
        }),
        op("s_setpc_b64", Sop1(32), sig!(<- U64@Sgpr), Meaning::runs(jump)),
        op("s_swappc_b64", Sop1(33), sig!(U64 <- U64), Meaning::runs(jump)),
        subvector("s_subvector_loop_begin", 27, begin_halves),
        subvector("s_subvector_loop_end", 28, end_half),
    ];
    rows.extend(
        without_effect().map(|(name, encoding, signature)| op(name, encoding, signature, Meaning::Nothing)),
    );
    rows
}

/// Every instruction completes before the next starts, so there is nothing to wait for.
fn without_effect() -> [(&'static str, Encoding, Signature); 20] {
    [
        ("s_nop", Sopp(0), sig!(<- U32@Imm)),
        ("s_wakeup", Sopp(3), sig!(<-)),
        ("s_waitcnt", Sopp(12), sig!(<- Counters)),
        ("s_sleep", Sopp(14), sig!(<- U32@Imm)),
        ("s_setprio", Sopp(15), sig!(<- U32@Imm)),
        ("s_icache_inv", Sopp(19), sig!(<-)),
        ("s_inst_prefetch", Sopp(32), sig!(<- U32@Imm)),
        ("s_clause", Sopp(33), sig!(<- U32@Imm)),
        ("s_wait_idle", Sopp(34), sig!(<-)),
        ("s_waitcnt_depctr", Sopp(35), sig!(<- Dependencies)),
        ("s_version", Sopk(1), sig!(<- U32@Imm)),
        ("s_waitcnt_vscnt", Sopk(23), sig!(<- U32, U32@Imm)),
        ("s_waitcnt_vmcnt", Sopk(24), sig!(<- U32, U32@Imm)),
        ("s_waitcnt_expcnt", Sopk(25), sig!(<- U32, U32@Imm)),
        ("s_waitcnt_lgkmcnt", Sopk(26), sig!(<- U32, U32@Imm)),
        ("s_gl1_inv", Smem(31), sig!(<-)),
        ("s_dcache_inv", Smem(32), sig!(<-)),
        ("buffer_gl0_inv", Mubuf(113), sig!(<-)),
        ("buffer_gl1_inv", Mubuf(114), sig!(<-)),
        ("ds_nop", Ds(20), sig!(<-)),
    ]
}

fn flow(
    mnemonic: &str,
    encoding: Encoding,
    signature: Signature,
    lower: impl Fn(&Wave, &Instruction) + Send + Sync + 'static,
) -> Op {
    let meaning = Meaning::runs(move |w, instruction| {
        lower(w, instruction);
        Ok(())
    });
    op(mnemonic, encoding, signature, meaning)
}

fn branch(mnemonic: &str, number: u16, taken: fn(&Wave) -> Bit) -> Op {
    flow(mnemonic, Sopp(number), sig!(<- Label), move |w, _| w.branch_if(taken(w)))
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
fn subvector(mnemonic: &str, number: u16, step: Halves) -> Op {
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
    op(mnemonic, Sopk(number), sig!(U32 <- Label, U32@Dest), meaning)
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
