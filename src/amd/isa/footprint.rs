//! The registers that an instruction reads and writes, half by half. A relative move's are as it names them.

use super::{Instruction, Operand, Role, Select, Special, Traits, Type, Unused};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub struct Halves: u8 {
        const LOW = 1;
        const HIGH = 2;
        const WHOLE = 3;
    }
}

/// One register, or a half of one.
#[derive(Clone, Copy, Debug)]
pub struct RegisterHalves {
    pub register: Operand,
    pub halves: Halves,
}

impl Instruction {
    pub fn reads(&self) -> Vec<RegisterHalves> {
        self.operations().flat_map(Instruction::own_reads).collect()
    }

    /// Only the halves that it replaces entirely.
    pub fn writes(&self) -> Vec<RegisterHalves> {
        self.operations().flat_map(Instruction::own_writes).collect()
    }

    fn own_reads(&self) -> Vec<RegisterHalves> {
        let mut read = Vec::new();
        for (index, source) in self.sources.iter().enumerate() {
            let ty = self.slot(Role::Source(index)).ty;

            let halves = match ty {
                _ if source.select != Select::Dword => selected(source.select),
                Type::High => Halves::HIGH,
                Type::Mix if source.op_sel_hi => half(source.op_sel),
                _ if ty == Type::Low || ty.is_half() => half(source.op_sel),
                _ if ty.is_packed() => half(source.op_sel) | half(source.op_sel_hi),
                _ => Halves::WHOLE,
            };
            read.extend(parts(self, Role::Source(index), halves));
        }
        for role in [Role::Address, Role::Base, Role::Sampler, Role::ScalarOffset] {
            read.extend(parts(self, role, Halves::WHOLE));
        }
        read.extend(
            self.listed_addresses().map(|register| RegisterHalves { register, halves: Halves::WHOLE }),
        );
        let tests_vcc = self.op.has(Traits::TESTS_VCC)
            || self.sources.iter().any(|source| source.operand == Operand::Special(Special::Vccz));
        if tests_vcc {
            read.extend(run(Operand::VCC, Type::Mask.registers(self.wave), Halves::WHOLE));
        }
        read
    }

    fn own_writes(&self) -> Vec<RegisterHalves> {
        let output = &self.output;
        let written = |index| {
            let halves = match self.slot(Role::Result(index)).ty {
                ty if index > 0 && ty.is_half() => half(self.sources[0].op_sel),
                _ if index > 0 || output.unused != Unused::Preserve => Halves::WHOLE,
                // A byte leaves the rest of its half as it was.
                _ if !matches!(output.select, Select::Dword | Select::Word0 | Select::Word1) => {
                    Halves::empty()
                }
                _ if output.select != Select::Dword => selected(output.select),
                ty if ty == Type::High || output.op_sel => Halves::HIGH,
                ty if ty == Type::Low || ty.is_16_bit() => Halves::LOW,
                _ => Halves::WHOLE,
            };
            parts(self, Role::Result(index), halves)
        };
        (0..self.results.len()).flat_map(written).collect()
    }
}

fn half(is_high: bool) -> Halves {
    if is_high { Halves::HIGH } else { Halves::LOW }
}

fn selected(select: Select) -> Halves {
    if matches!(select, Select::Byte0 | Select::Byte1 | Select::Word0) { Halves::LOW } else { Halves::HIGH }
}

fn parts(
    instruction: &Instruction,
    role: Role,
    halves: Halves,
) -> impl Iterator<Item = RegisterHalves> + use<> {
    let first = instruction.operand(role).unwrap_or(Operand::NULL);
    let is_short_descriptor = role == Role::Base && instruction.image.r128;
    run(first, instruction.registers(role) >> u8::from(is_short_descriptor), halves)
}

fn run(first: Operand, count: u8, halves: Halves) -> impl Iterator<Item = RegisterHalves> {
    let is_register = matches!(first, Operand::Vector(_) | Operand::Scalar(_)) && first != Operand::NULL;
    let codes = first.code()..first.code() + if is_register { count.into() } else { 0 };
    codes.filter_map(Operand::from_code).map(move |register| RegisterHalves { register, halves })
}
