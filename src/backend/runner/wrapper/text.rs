//! The wrapper's assembly text. Every runner must implement what stands here, so it keeps to the list in
//! `docs/runners.md`, and a simple case needs only a few of those.

use super::plan::Plan;
use super::{FIRST_GROUP_ID, USER_DESCRIPTOR, descriptor, thread_ids};
use crate::amd::isa::{Counter, Generation};
use crate::amd::launch::{Launch, Register};
use crate::base::memory::POISON_WORD;

const EXEC: [Register; 2] = [Register::ExecLo, Register::ExecHi];

/// From what hardware gives a wave to what the case says that it starts with.
pub fn prologue(plan: &Plan, launch: &Launch) -> String {
    let mut text = Text { plan, launch, lines: String::new() };
    let has_idle_lanes = !launch.grid.lanes_per_group().is_multiple_of(launch.grid.wave as usize);
    if has_idle_lanes {
        text.give_idle_lanes_a_record();
    }
    text.find_record();
    text.poison_lds();
    if has_idle_lanes {
        text.enable_all_lanes();
    }
    text.poison_scratch();
    text.load_registers();
    text.set_constants();
    text.lines
}

/// Stores the registers that the checks read, in every lane.
pub fn epilogue(plan: &Plan, launch: &Launch) -> String {
    let mut text = Text { plan, launch, lines: String::new() };
    text.wait();
    for (half, spare) in EXEC.into_iter().zip(plan.spares).filter(|(half, _)| plan.stored.contains(half)) {
        text.add(format!("s_mov_b32 {spare}, {half}"));
    }
    text.enable_all_lanes();
    if plan.descriptor != USER_DESCRIPTOR
        || (0..4).any(|k| plan.is_seen(Register::Scalar(USER_DESCRIPTOR + k)))
    {
        text.set_descriptor();
    }
    text.store_registers();
    text.add("s_endpgm");
    text.lines
}

struct Text<'a> {
    plan: &'a Plan,
    launch: &'a Launch<'a>,
    lines: String,
}

impl Text<'_> {
    fn add(&mut self, line: impl AsRef<str>) {
        self.lines.extend([line.as_ref(), "\n"]);
    }

    /// Each half of `exec` that the wave has, with the spare register that can hold it.
    fn exec_halves(&self) -> Vec<(Register, Register)> {
        EXEC.into_iter().zip(self.plan.spares).take(self.launch.grid.wave as usize / 32).collect()
    }

    fn wait(&mut self) {
        self.add(Counter::wait_text(&[Counter::Load, Counter::Lds, Counter::Scalar], self.plan.generation));
    }

    fn enable_all_lanes(&mut self) {
        self.exec_halves().iter().for_each(|(half, _)| self.add(format!("s_mov_b32 {half}, -1")));
    }

    fn give_idle_lanes_a_record(&mut self) {
        let last_record = self.plan.record_offset(self.launch.grid.lanes());
        self.exec_halves().iter().for_each(|(half, spare)| self.add(format!("s_mov_b32 {spare}, {half}")));
        self.enable_all_lanes();
        self.add(format!("v_mov_b32 v{}, {last_record}", self.plan.kept));
        self.exec_halves().iter().for_each(|(half, spare)| self.add(format!("s_mov_b32 {half}, {spare}")));
    }

    /// Leaves `tid` in `v0`.
    fn find_record(&mut self) {
        let (grid, kept) = (self.launch.grid, self.plan.kept);
        // From RDNA3 on, the three coordinates arrive in `v0`.
        if self.plan.generation != Generation::Rdna2 && thread_ids(self.launch) > 1 {
            for axis in (0..thread_ids(self.launch)).rev() {
                self.add(format!("v_bfe_u32 v{axis}, v0, {}, 10", 10 * axis));
            }
        }
        for axis in (1..thread_ids(self.launch)).rev() {
            self.add(format!("v_mul_lo_u32 v{axis}, v{axis}, {}", grid.threads[axis - 1]));
            self.add(format!("v_add_nc_u32 v{0}, v{0}, v{axis}", axis - 1));
        }
        let mut stride = grid.lanes_per_group();
        self.add(format!("v_mul_lo_u32 v{kept}, v0, {}", self.plan.record_offset(1)));
        for (group_id, size) in (FIRST_GROUP_ID..).zip(grid.groups).filter(|&(_, size)| size > 1) {
            // RDNA4 has no system SGPRs.
            if self.plan.generation == Generation::Rdna4 {
                let from = ["ttmp9, 0x200000", "ttmp7, 0x100000", "ttmp7, 0x100010"]
                    [usize::from(group_id - FIRST_GROUP_ID)];
                self.add(format!("s_bfe_u32 s{group_id}, {from}"));
            }
            self.add(format!("v_mul_lo_u32 v1, s{group_id}, {}", self.plan.record_offset(stride)));
            self.add(format!("v_add_nc_u32 v{kept}, v{kept}, v1"));
            stride *= size as usize;
        }
    }

    /// The lanes of a group share the words out among themselves.
    fn poison_lds(&mut self) {
        let (words, lanes) = (self.launch.lds.div_ceil(4), self.launch.grid.lanes_per_group() as u32);
        if words > 0 {
            self.add("v_mul_lo_u32 v0, v0, 4");
            self.fill("lds", "ds_write_b32 v0, v1", 4 * lanes, 4 * (words - 1), words.div_ceil(lanes));
            self.wait();
        }
        if words > 0 && self.launch.grid.waves_per_group() > 1 {
            let is_split = self.plan.generation == Generation::Rdna4;
            self.add(if is_split { "s_barrier_signal -1\ns_barrier_wait -1" } else { "s_barrier" });
        }
    }

    fn poison_scratch(&mut self) {
        if let Some(last) = self.launch.scratch.checked_sub(4) {
            self.add("v_mov_b32 v0, 0");
            self.fill("scratch", "scratch_store_dword v0, v1, off", 4, last, self.launch.scratch.div_ceil(4));
        }
    }

    /// Repeats a store of `v1` at `v0`, which goes up in steps but not beyond `last`.
    fn fill(&mut self, label: &str, store: &str, step: u32, last: u32, rounds: u32) {
        let counter = self.plan.spares[0];
        self.add(format!(
            "v_mov_b32 v1, {POISON_WORD:#x}
             s_mov_b32 {counter}, 0
             fill_{label}:
             v_min_u32 v0, {last}, v0
             {store}
             v_add_nc_u32 v0, {step}, v0
             s_add_u32 {counter}, {counter}, 1
             s_cmp_lg_u32 {counter}, {rounds}
             s_cbranch_scc1 fill_{label}"
        ));
    }

    fn set_descriptor(&mut self) {
        for (number, word) in (self.plan.descriptor..).zip(descriptor(self.plan, self.launch)) {
            self.add(format!("s_mov_b32 s{number}, {word:#x}"));
        }
    }

    /// `verb` is `load` or `store`.
    fn transfer(&mut self, verb: &str, register: Register, position: usize) {
        let Plan { kept, descriptor, .. } = *self.plan;
        let zero = if self.plan.generation == Generation::Rdna4 { "null" } else { "0" };
        let place = format!("s[{descriptor}:{}], {zero} offen offset:{}", descriptor + 3, 4 * position);
        self.add(format!("buffer_{verb}_dword {register}, v{kept}, {place}"));
    }

    /// Scalars pass through `v0`, so they come first. `exec` waits in the spares, after `scc` has used one.
    fn load_registers(&mut self) {
        let plan = self.plan;
        if plan.descriptor != USER_DESCRIPTOR {
            self.set_descriptor();
        }
        let (vectors, scalars): (Vec<_>, Vec<_>) =
            plan.loaded.iter().copied().enumerate().partition(|(_, register)| register.is_vector());
        for (position, register) in scalars {
            self.transfer("load", Register::Vector(0), position);
            self.wait();
            self.add(format!("v_readfirstlane_b32 {}, v0", self.stand_in(register)));
            if register == Register::Scc {
                self.add(format!("s_cmp_lg_u32 {}, 0", self.stand_in(register)));
            }
        }
        vectors.into_iter().for_each(|(position, register)| self.transfer("load", register, position));
        self.wait();
    }

    /// Vectors come first, while every lane is on, and the spares last.
    fn set_constants(&mut self) {
        let plan = self.plan;
        let (vectors, scalars): (Vec<_>, Vec<_>) =
            plan.constants.iter().copied().partition(|(register, _)| register.is_vector());
        vectors.iter().for_each(|(register, word)| self.add(format!("v_mov_b32 {register}, {word:#x}")));
        for half in EXEC.into_iter().filter(|half| plan.loaded.contains(half)) {
            self.add(format!("s_mov_b32 {half}, {}", self.stand_in(half)));
        }
        for (register, word) in scalars {
            match register {
                Register::Scalar(..USER_DESCRIPTOR) => {}
                Register::Scc => self.add(format!("s_cmp_lg_u32 {word}, 0")),
                _ => self.add(format!("s_mov_b32 {register}, {word:#x}")),
            }
        }
    }

    /// Scalars pass through `v0`, so they come last. In falling order, `exec` frees its spares before `scc`.
    fn store_registers(&mut self) {
        let plan = self.plan;
        let (vectors, scalars): (Vec<_>, Vec<_>) = (plan.loaded.len()..)
            .zip(plan.stored.iter().copied())
            .partition(|(_, register)| register.is_vector());
        vectors.into_iter().for_each(|(position, register)| self.transfer("store", register, position));
        for (position, register) in scalars.into_iter().rev() {
            if register == Register::Scc {
                self.add(format!("s_cselect_b32 {}, 1, 0", self.stand_in(register)));
            }
            self.add(format!("v_mov_b32 v0, {}", self.stand_in(register)));
            self.transfer("store", Register::Vector(0), position);
        }
        self.transfer("store", Register::Vector(plan.kept), plan.record_words() - 1);
    }

    /// Where a scalar's value is on its way in or out.
    fn stand_in(&self, register: Register) -> Register {
        match register {
            Register::ExecLo | Register::Scc => self.plan.spares[0],
            Register::ExecHi => self.plan.spares[1],
            _ => register,
        }
    }
}
