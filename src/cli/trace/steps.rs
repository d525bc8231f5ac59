//! The text of one traced instruction: its source line, the masks after it, and its writes.

use std::collections::HashMap;

use crate::amd::address::{LDS_APERTURE, SCRATCH_APERTURE};
use crate::amd::isa::{Instruction, Operand, Select, Type};
use crate::amd::lower::variables;
use crate::amd::program::Located;
use crate::backend::reference::trace::{MemoryWrite, RegisterWrite, TracedStep};
use crate::case::{Case, ShaderText};
use crate::ir::Variable;
use crate::num::ScalarType;

const VALUES_PER_LINE: usize = 3;

pub struct Steps<'a> {
    case: &'a Case,
    shader: &'a ShaderText,
    /// In the dispatch.
    lane: Option<usize>,
    /// By offset.
    headings: HashMap<u32, String>,
    wave: Option<usize>,
}

impl<'a> Steps<'a> {
    pub fn new(case: &'a Case, shader: &'a ShaderText, lane: Option<usize>) -> Steps<'a> {
        Steps { case, shader, lane, headings: HashMap::new(), wave: None }
    }

    pub fn text(&mut self, step: &TracedStep) -> String {
        let mut text = String::new();
        if self.wave.replace(step.wave) != Some(step.wave) {
            text += &format!("wave {}, lanes {:?}\n", step.wave, step.lanes);
        }
        let heading =
            self.headings.entry(step.located.offset).or_insert_with(|| heading(self.shader, step.located));
        let TracedStep { exec, vcc, scc, .. } = *step;
        let digits = step.located.instruction.wave as usize / 4;
        text += &format!("{heading:<64}  exec={exec:0digits$x} vcc={vcc:0digits$x} scc={}\n", u8::from(scc));
        let mut writes = step.writes.registers.as_slice();
        while let [first, rest @ ..] = writes {
            let view = View::of(&step.located.instruction, first.variable);
            let second =
                rest.first().filter(|next| view.is_pair() && next.variable.0 == first.variable.0 + 1);
            text += &self.register(step, first, second, view);
            writes = &rest[second.iter().len()..];
        }
        let stores = step.writes.memory.iter().filter(|write| self.shows(step, write.lane));
        text.extend(stores.map(|write| self.store(step, write)));
        text.extend(
            step.writes
                .hazards
                .iter()
                .map(|hazard| format!("     !! {}: {}\n", hazard.kind.name(), hazard.summary)),
        );
        text
    }

    fn shows(&self, step: &TracedStep, lane: usize) -> bool {
        self.lane.is_none_or(|shown| shown == step.lanes.start + lane)
    }

    /// Neighbouring lanes with one value are shown together.
    fn register(
        &self,
        step: &TracedStep,
        low: &RegisterWrite,
        high: Option<&RegisterWrite>,
        view: View,
    ) -> String {
        let Some(name) = name(low.variable, 1 + u8::from(high.is_some())) else { return String::new() };
        let value = |lane: usize| {
            u64::from(low.after[lane]) | high.map_or(0, |high| u64::from(high.after[lane]) << 32)
        };
        let show = |lane: usize| view.text(value(lane), high.is_some());
        if variables::is_scalar(low.variable) {
            return format!("        {name} = {}\n", show(0));
        }
        let lanes: Vec<usize> =
            (0..64).filter(|&lane| low.lanes >> lane & 1 != 0 && self.shows(step, lane)).collect();
        let runs = lanes.chunk_by(|&lane, &next| lane + 1 == next && value(lane) == value(next)).map(|run| {
            let which = match (self.lane, run) {
                (Some(_), _) => String::new(),
                (_, [lane]) => format!("[{}]", lane_name(step, *lane)),
                _ => format!("[{}..{}]", lane_name(step, run[0]), step.lanes.start + run[0] + run.len()),
            };
            format!("{:<38}", format!("{name}{which} = {}", show(run[0])))
        });
        let runs: Vec<String> = runs.collect();
        runs.chunks(VALUES_PER_LINE).map(|line| format!("        {}\n", line.join("  ").trim_end())).collect()
    }

    fn store(&self, step: &TracedStep, write: &MemoryWrite) -> String {
        let (place, ty) = self.place(write);
        let [after, before] = [write.after, write.before]
            .map(|bits| format!("{} ({})", ty.unsigned().show_hex(bits.into()), typed(ty, bits)));
        let lane = if self.lane.is_some() {
            String::new()
        } else {
            format!(", by lane {}", lane_name(step, write.lane))
        };
        format!("        {place} = {after}, was {before}{lane}\n")
    }

    /// A write of exactly one element of a buffer has that element's name and type.
    fn place(&self, write: &MemoryWrite) -> (String, ScalarType) {
        let (bytes, plain) = (u64::from(write.bytes), ScalarType::unsigned_of(write.bytes.into()));
        for (name, aperture) in [("scratch", SCRATCH_APERTURE), ("lds", LDS_APERTURE)] {
            if let Some(offset) = write.address.checked_sub(aperture) {
                return (format!("{name}+{offset:#x}"), plain);
            }
        }
        let inside = self
            .case
            .buffers
            .iter()
            .find(|buffer| write.address.wrapping_sub(buffer.address) < buffer.ty.bytes());
        let Some(buffer) = inside else { return (format!("{:#x}", write.address), plain) };
        let offset = write.address - buffer.address;
        match buffer.ty.scalar_at(offset) {
            (ty, start) if start == offset && ty.bytes() as u64 == bytes => {
                (format!("{}{}", buffer.name, buffer.ty.path_to(offset)), ty)
            }
            _ => (format!("{}+{offset:#x}", buffer.name), plain),
        }
    }
}

/// The source line, with the decoded instruction where the line does not spell it out.
fn heading(shader: &ShaderText, located: &Located) -> String {
    let decoded = located.instruction.to_string();
    if located.range.is_none() {
        return format!("  {:04x}: {decoded}", located.offset);
    }
    let span = shader.span_of(located.range.clone());
    let line = span.line_text().split_whitespace().collect::<Vec<_>>().join(" ");
    let is_computed = line.contains(['$', '\\', '+', '*'])
        || !line.to_lowercase().contains(located.instruction.op.mnemonic);
    format!(
        "{:>6}: {line}{}",
        span.line_column().0,
        if is_computed { format!("  => {decoded}") } else { String::new() }
    )
}

/// A lane past the end of its group has no number in the dispatch.
fn lane_name(step: &TracedStep, lane: usize) -> String {
    let mark = if lane < step.lanes.len() { "" } else { "unlaunched " };
    format!("{mark}{}", step.lanes.start + lane)
}

/// None for what every step shows anyway, and for the machine's own variables.
fn name(variable: Variable, count: u8) -> Option<String> {
    let number = variable.0 as u8;
    match variable {
        variables::MODE => Some("mode".into()),
        _ if variable >= variables::SCC => None,
        _ if variables::is_scalar(variable) => Some(Operand::Scalar(number).text(count)),
        _ => Some(Operand::Vector(number).text(count)),
    }
}

/// How an instruction means the bits of a register that it writes.
#[derive(Clone, Copy)]
enum View {
    Bits {
        is_pair: bool,
    },
    /// One value, from this bit up.
    One(ScalarType, u32),
    Packed(ScalarType),
}

impl View {
    fn of(instruction: &Instruction, variable: Variable) -> View {
        if variable == variables::MODE {
            return View::Bits { is_pair: false };
        }
        let is_it = |operand: &Operand| match *operand {
            Operand::Vector(number) => variables::vector(number) == variable,
            Operand::Scalar(number) => variables::scalar(number) == variable,
            _ => false,
        };
        let holds_it = |own: &Instruction| own.writes().iter().any(|written| is_it(&written.register));
        let instruction = instruction.operations().find(|own| holds_it(own)).unwrap_or(instruction);
        if let Some(Type::Tile(Type::F32, _)) = instruction.op.signature.results.first().map(|slot| slot.ty) {
            return View::One(ScalarType::F32, 0);
        }
        let Some(index) = instruction.results.iter().position(is_it) else {
            return View::One(ScalarType::U32, 0);
        };
        let is_high = instruction.output.op_sel || instruction.output.select == Select::Word1;
        let half = |ty| View::One(ty, if is_high { 16 } else { 0 });
        let of_halves =
            if instruction.op.encoding.is_vector_alu() { ScalarType::F16 } else { ScalarType::U16 };
        match instruction.op.signature.results[index].ty {
            Type::Mask => View::Bits { is_pair: instruction.wave == 64 },
            Type::U16 => half(ScalarType::U16),
            Type::I16 => half(ScalarType::I16),
            Type::F16 => half(ScalarType::F16),
            Type::Bf16 => half(ScalarType::Bf16),
            Type::Low => View::One(of_halves, 0),
            Type::High => View::One(of_halves, 16),
            Type::U16x2 => View::Packed(ScalarType::U16),
            Type::I16x2 => View::Packed(ScalarType::I16),
            Type::F16x2 => View::Packed(ScalarType::F16),
            Type::I32 => View::One(ScalarType::I32, 0),
            Type::F32 => View::One(ScalarType::F32, 0),
            Type::U64 => View::One(ScalarType::U64, 0),
            Type::I64 => View::One(ScalarType::I64, 0),
            Type::F64 => View::One(ScalarType::F64, 0),
            _ => View::One(ScalarType::U32, 0),
        }
    }

    fn is_pair(self) -> bool {
        matches!(self, View::Bits { is_pair: true }) || matches!(self, View::One(ty, _) if ty.bytes() == 8)
    }

    fn text(self, bits: u64, is_pair: bool) -> String {
        let hex = if is_pair { ScalarType::U64 } else { ScalarType::U32 }.show_hex(bits.into());
        match self {
            View::Bits { .. } => hex,
            View::One(ty, start) => format!("{hex} ({})", typed(ty, bits >> start)),
            View::Packed(ty) => format!("{hex} ({}, {})", typed(ty, bits), typed(ty, bits >> 16)),
        }
    }
}

fn typed(ty: ScalarType, bits: u64) -> String {
    ty.show(ty.read(&bits.to_le_bytes()))
}
