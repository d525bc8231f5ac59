//! Puts a wave's hazards into words.

use super::compiled::CompiledBlock;
use super::machine::Machine;
use super::origins::{Origins, UnsetSource};
use super::transfer::Transfer;
use super::waits::{EarlyUse, streams};
use super::wave::Wave;
use crate::amd::isa::{Counter, Instruction, Operand, Traits};
use crate::amd::launch::Register;
use crate::amd::lower::variables;
use crate::audit::{GroupMemory, Hazard, HazardKind, Involved, Origin, Race, Space};
use crate::ir::Variable;

impl Machine<'_> {
    fn instruction_at(&self, site: u32) -> Option<&Instruction> {
        self.program.index_at(site).map(|index| &self.program.instructions[index].instruction)
    }

    /// `role` follows the instruction's mnemonic.
    fn involved(&self, site: u32, role: impl std::fmt::Display) -> Involved {
        let mnemonic = self.instruction_at(site).map_or("", |instruction| instruction.op.mnemonic);
        Involved { site, role: format!("`{mnemonic}` {role}") }
    }

    /// The wait that finishes an instruction.
    fn wait_for(instruction: &Instruction) -> String {
        let counters: Vec<Counter> = streams(instruction).collect();
        format!("`{}`", Counter::wait_text(&counters, instruction.op.generation()).replace('\n', "` and `"))
    }

    fn name_wave(&self, number: usize) -> String {
        let waves = self.launch.grid.waves_per_group();
        format!("wave {} of group {}", number % waves, number / waves)
    }

    fn name_lane(&self, wave: usize, lane: usize) -> String {
        match self.launch.grid.lanes_of(wave).nth(lane) {
            Some(lane) => format!("lane {lane}"),
            None => format!("lane {lane} of {}, which was not launched,", self.name_wave(wave)),
        }
    }

    pub fn describe_race(&self, race: &Race) -> Hazard {
        let wait = self.instruction_at(race.earlier.site).map_or(String::new(), Self::wait_for);
        let cure = if race.is_within_group() {
            format!(
                "put {wait} and then a barrier between them: a barrier orders only what its wave has waited for; a flag in LDS needs `ds_` atomics"
            )
        } else {
            format!(
                "give each group its own bytes or use atomics; to hand data over, wait with {wait} before setting a flag, and read the flag with an atomic or `glc`"
            )
        };
        let mut hazard = race.hazard(&self.actors(), cure);
        for involved in &mut hazard.involved {
            *involved = self.involved(involved.site, format!("in {}", involved.role));
        }
        hazard
    }

    /// An early use of a register, or one that the kernel does not have.
    #[cold]
    pub fn report_path<const N: usize>(
        &self,
        wave: &mut Wave<N>,
        memory: &mut GroupMemory,
        block: &CompiledBlock,
    ) {
        let (number, state) = (wave.number, wave.waits);
        if wave.passage.has_early_use {
            wave.report(memory, HazardKind::Unwaited, || {
                let EarlyUse { load, user, register, is_read } =
                    self.waits.after(state, block.instructions.clone()).1.expect("the passage has one");
                self.early_use(number, [load, user], &register.text(1), is_read)
            });
        }
        if let Some((index, register)) = block.beyond_registers {
            wave.report(memory, HazardKind::OutOfRange, || {
                self.beyond_registers(number, self.program.instructions[index].offset, register)
            });
        }
    }

    pub fn early_use_of_lds<const N: usize>(
        &self,
        wave: &Wave<N>,
        load: usize,
        user: &Transfer,
        offset: u32,
    ) -> Hazard {
        let hazard = self.early_use(
            wave.number,
            [load, user.instruction],
            "a byte of LDS",
            !user.access.kind.writes(),
        );
        Hazard { byte: Some((Space::Shared, offset.into())), ..hazard }
    }

    fn early_use(&self, wave: usize, instructions: [usize; 2], what: &str, is_read: bool) -> Hazard {
        let [load, user] = instructions.map(|index| &self.program.instructions[index]);
        let verb = if is_read { "reads" } else { "overwrites" };
        Hazard {
            kind: HazardKind::Unwaited,
            summary: format!("{} {verb} {what} while a load into it is unfinished", self.name_wave(wave)),
            byte: None,
            involved: vec![
                self.involved(load.offset, format!("starts to load {what}")),
                self.involved(user.offset, format!("{verb} it")),
            ],
            cure: format!("put {} between them, on every path", Self::wait_for(&load.instruction)),
        }
    }

    /// Of a register that a relative move has picked. Such a move starts its block.
    pub fn check_register<const N: usize>(
        &self,
        wave: &mut Wave<N>,
        memory: &mut GroupMemory,
        block: &CompiledBlock,
        variable: Variable,
        is_read: bool,
    ) {
        let register = match variables::register(variable) {
            Some(Register::Vector(number)) => Some(Operand::Vector(number)),
            Some(Register::Scalar(number)) => Some(Operand::Scalar(number)),
            _ => None,
        };
        if let Some(register) = register.filter(|_| wave.waits != 0)
            && let Some(load) = self.waits.load_into(wave.waits, register)
        {
            let (number, user) = (wave.number, block.instructions.start);
            wave.report(memory, HazardKind::Unwaited, || {
                self.early_use(number, [load, user], &register.text(1), is_read)
            });
        }
        if !variables::is_scalar(variable)
            && super::granted_registers(self.program).is_some_and(|granted| variable.0 >= granted)
        {
            let (number, site) = (wave.number, self.deciding_site(block, true));
            wave.report(memory, HazardKind::OutOfRange, || {
                self.beyond_registers(number, site, variable.0 as u8)
            });
        }
    }

    fn beyond_registers(&self, wave: usize, site: u32, register: u8) -> Hazard {
        let granted = super::granted_registers(self.program).unwrap_or_default();
        Hazard {
            kind: HazardKind::OutOfRange,
            summary: format!(
                "{} uses v{register}, and the kernel's descriptor grants {granted} vector registers",
                self.name_wave(wave)
            ),
            byte: None,
            involved: vec![self.involved(site, format!("uses v{register}"))],
            cure: format!("raise `.amdhsa_next_free_vgpr` to at least {}", u32::from(register) + 1),
        }
    }

    pub fn report_beyond_lds<const N: usize>(
        &self,
        wave: &mut Wave<N>,
        memory: &mut GroupMemory,
        transfer: &Transfer,
        lane: usize,
        offset: u64,
    ) {
        let (number, access) = (wave.number, &transfer.access);
        let verb = if access.kind.writes() { "writes" } else { "reads" };
        wave.report(memory, HazardKind::OutOfRange, || Hazard {
            kind: HazardKind::OutOfRange,
            summary: format!(
                "{} {verb} {} bytes at LDS offset {offset}, and the group has {} bytes",
                self.name_lane(number, lane),
                access.bytes,
                self.launch.lds
            ),
            byte: Some((Space::Shared, offset)),
            involved: vec![self.involved(access.site, format!("{verb} past the end"))],
            cure: "mend the address, or give the group more with `lds`".into(),
        });
    }

    /// The block's relative move, or else its last instruction.
    fn deciding_site(&self, block: &CompiledBlock, is_move: bool) -> u32 {
        let instructions = &self.program.instructions[block.instructions.clone()];
        let relative =
            instructions.iter().find(|located| is_move && located.instruction.op.has(Traits::RELATIVE));
        relative.or(instructions.last()).map_or(self.program.entry, |located| located.offset)
    }

    /// Unset bits decide which register a relative move picks, or else where the block leads.
    #[cold]
    pub fn report_unset_choice<const N: usize>(
        &self,
        wave: &mut Wave<N>,
        memory: &mut GroupMemory,
        origin: Origin,
        block: &CompiledBlock,
        is_move: bool,
    ) {
        let jump = self.compiled.layout.find(variables::JUMP_SITE).filter(|_| block.instructions.is_empty());
        let (number, site) = (
            wave.number,
            jump.map_or_else(|| self.deciding_site(block, is_move), |slot| wave.file.word(slot, 0)),
        );
        let what = if is_move { "which register is moved" } else { "a branch" };
        wave.report(memory, Origins::unpack(origin).0.kind(), || {
            self.unset_hazard(
                origin,
                &format!("decides {what} in {}", self.name_wave(number)),
                Some(self.involved(site, "depends on it")),
            )
        });
    }

    /// Unset bits decide a lane's address, or whether the lane takes part.
    #[cold]
    pub fn report_unset_address<const N: usize>(
        &self,
        wave: &mut Wave<N>,
        memory: &mut GroupMemory,
        origin: Origin,
        site: u32,
        lane: usize,
        is_switch: bool,
    ) {
        let number = wave.number;
        wave.report(memory, Origins::unpack(origin).0.kind(), || {
            let lane = self.name_lane(number, lane);
            let effect = if is_switch {
                format!("decides whether {lane} makes an access")
            } else {
                format!("decides an address in {lane}")
            };
            self.unset_hazard(origin, &effect, Some(self.involved(site, "depends on it")))
        });
    }

    /// For bits that were left in a buffer or a register.
    pub fn unset_result(&self, origin: Origin) -> Hazard {
        let (origin, store) = self.origins.without_store(origin);
        self.unset_hazard(
            origin,
            "reaches a checked result",
            store.map(|site| self.involved(site, "stores it")),
        )
    }

    fn unset_hazard(&self, origin: Origin, effect: &str, last: Option<Involved>) -> Hazard {
        let (source, site) = Origins::unpack(origin);
        let never_set = |what: &str, cure: &str| {
            (format!("a value in {what} that nothing set"), format!("reads it from {what}"), cure.to_owned())
        };
        let (subject, role, cure) = match source {
            UnsetSource::Register(variable) => {
                let name = variables::name(variable);
                let cure = format!(
                    "set {name} first, in the program or in the case, in every lane and every half that is used"
                );
                (
                    format!("a value in {name} that nothing set"),
                    format!("is the first to use {name}, and some of it stays unset"),
                    cure,
                )
            }
            UnsetSource::Scratch => never_set("scratch memory", "store to those bytes before loading them"),
            UnsetSource::Lds => {
                never_set("LDS", "write those bytes before reading them: LDS does not start as zero")
            }
            UnsetSource::Buffer => {
                never_set("a buffer", "give the buffer a value there, or do not use those bytes")
            }
            UnsetSource::PastEnd => (
                "a value from past the end of a buffer".into(),
                "reads past the end".into(),
                "keep the address in range, or drop that value with a select".into(),
            ),
        };
        let involved = site.map(|site| self.involved(site, role)).into_iter().chain(last).collect();
        Hazard { kind: source.kind(), summary: format!("{subject} {effect}"), byte: None, involved, cure }
    }
}
