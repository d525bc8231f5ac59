//! A state as a case sees it: places, each with a type and its values.

use std::collections::BTreeMap;

use super::generate::float_result;
use super::trial::{Trial, TrialState};
use crate::amd::isa::Type;
use crate::amd::launch::Register;
use crate::num::ScalarType::{self, F16, F32, F64, U32, U64};

pub struct Observation {
    pub place: String,
    pub ty: ScalarType,
    /// The name that counts its values in a formula: `lane`, `group` or `i`.
    pub index: &'static str,
    pub values: Vec<u64>,
}

impl Observation {
    /// As in a check, a NaN matches any other.
    pub fn first_difference(&self, other: &Observation) -> Option<usize> {
        let is_nan = |bits: u64| self.ty.float().is_some_and(|float| float.is_nan(bits));
        self.values.iter().zip(&other.values).position(|(&a, &b)| a != b && !(is_nan(a) && is_nan(b)))
    }
}

/// With each float result in its own type.
pub fn results(trial: &Trial, state: &TrialState) -> Vec<Observation> {
    let floats = trial.instructions.iter().filter_map(|instruction| {
        Some((Register::of(*instruction.results.first()?)?, float_result(instruction)?))
    });
    observe(state, trial.grid.wave, &floats.collect())
}

/// As plain words.
pub fn inputs(trial: &Trial) -> Vec<Observation> {
    observe(&trial.state, trial.grid.wave, &BTreeMap::new())
}

fn observe(state: &TrialState, wave: u32, floats: &BTreeMap<Register, Type>) -> Vec<Observation> {
    let widened = |words: &[u32]| words.iter().map(|&word| u64::from(word)).collect::<Vec<_>>();
    let mut found = Vec::new();
    for (number, words) in &state.buffers {
        found.push(Observation {
            place: format!("data{number}"),
            ty: U32,
            index: "i",
            values: widened(words),
        });
    }
    let mut registers = state.registers.iter();
    while let Some((&register, words)) = registers.next() {
        let index = if register.is_vector() { "lane" } else { "group" };
        let mut add = |place: String, ty, values| found.push(Observation { place, ty, index, values });
        let mut with_next = || {
            let highs = registers.next().map_or(&[][..], |(_, highs)| highs);
            words.iter().zip(highs).map(|(&low, &high)| u64::from(high) << 32 | u64::from(low)).collect()
        };
        let half = |shift: u32| words.iter().map(|word| u64::from(word >> shift & 0xffff)).collect();
        let mask = if wave == 64 { U64 } else { U32 };
        match register {
            Register::ExecLo => add("exec".into(), mask, with_next()),
            Register::VccLo => add("vcc".into(), mask, with_next()),
            Register::Vector(first) | Register::Scalar(first) if floats.contains_key(&register) => {
                match floats[&register] {
                    Type::F64 => add(format!("v[{first}:{}]", first + 1), F64, with_next()),
                    Type::F32 => add(register.to_string(), F32, widened(words)),
                    _ => [("lo", 0), ("hi", 16)]
                        .into_iter()
                        .for_each(|(name, at)| add(format!("{register}.{name}"), F16, half(at))),
                }
            }
            _ => add(register.to_string(), U32, widened(words)),
        }
    }
    found
}
