//! The frame around every arithmetic row: it fetches the sources, lets the row compute, and writes
//! the results.
//!
//! Every form and modifier is handled here, once. A row sees plain values of its signature's types,
//! and a packed row sees one half at a time.

mod datum;
mod lanes;
mod results;
mod sources;

use std::ops::Deref;

pub use datum::{Datum, Results};
pub use lanes::Fetch;

use super::Wave;
use crate::amd::isa::{Instruction, Type};
use crate::ir::float::Floats;
use crate::ir::{Bit, Builder, Value};

/// What a row computes with. It is also the block's `Builder`.
pub struct Alu<'a> {
    pub floats: Floats<'a>,
    /// The type of the first result, or of a half of it.
    pub result: Type,
    /// Integer rows saturate by themselves. The frame clamps floats.
    pub clamp: bool,
    pub mode: Value,
    /// For the few rows to which a modifier means something of their own.
    pub instruction: &'a Instruction,
}

impl Deref for Alu<'_> {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        self.floats.b
    }
}

/// One instruction on its way through the frame.
pub struct Frame<'a, 'wave> {
    wave: &'a Wave<'wave>,
    instruction: &'a Instruction,
    /// What a relative move adds to the numbers of its vector registers.
    pub source_offset: Option<Value>,
    pub result_offset: Option<Value>,
    /// Whether `omod` acts even while MODE keeps denormals.
    pub scales_in_any_denormal_mode: bool,
}

impl<'a, 'wave> Frame<'a, 'wave> {
    pub fn new(wave: &'a Wave<'wave>, instruction: &'a Instruction) -> Frame<'a, 'wave> {
        Frame {
            wave,
            instruction,
            source_offset: None,
            result_offset: None,
            scales_in_any_denormal_mode: false,
        }
    }

    pub fn run(&self, compute: &dyn Fn(&Alu, &[Datum]) -> Results) -> Result<(), String> {
        let signature = &self.instruction.op.signature;
        let fetch = Fetch::of(self.wave, self.instruction.form);
        let sources = self.sources(fetch)?;
        let evaluate = |result: Type, sources: &[Datum]| {
            let instruction = self.instruction;
            let alu = Alu {
                floats: self.floats(),
                result,
                mode: self.wave.mode(),
                clamp: instruction.output.clamp,
                instruction,
            };
            let Results(mut results) = compute(&alu, sources);
            results[0] = self.modified(results[0]);
            results
        };
        let result = signature.results[0].ty;
        let results = if result.is_packed() && signature.sources.iter().all(|slot| slot.ty.is_packed()) {
            let [low, high] = [0, 1].map(|half| {
                let halves: Vec<Datum> = sources.iter().map(|source| source.half(self.wave, half)).collect();
                evaluate(datum::half_type(result), &halves)[0].word()
            });
            vec![self.wave.insert(low, high, 16, 16).into()]
        } else {
            evaluate(result, &sources)
        };
        self.write(&results, fetch.map_or(Bit::TRUE, |fetch| fetch.writes));
        Ok(())
    }

    fn floats(&self) -> Floats<'a> {
        Floats::new(self.wave, self.wave.mode())
    }
}
