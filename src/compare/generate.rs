//! Deals programs from the opcode table, so that all opcodes come equally often.
//!
//! Left out is what the instruction set leaves open, what rests on our own assumption, and what would
//! leave the program: see [`is_settled`]. A NaN's payload is open too, so a float result goes to a register
//! that nothing reads or writes again.

use super::operands::TrialBuilder;
use super::random::Random;
use super::trial::Trial;
use super::{SearchOptions, accesses, images};
use crate::amd::isa::{
    Dpp, Encoding, Flow, Form, Generation, Instruction, Omod, Opcode, Place, Precision, Role, Select, Traits,
    Type, Unused,
};
use crate::amd::launch::Profile;
use crate::amd::ops::Meaning;
use crate::amd::{Target, machine_code};
use crate::base::diag::Diagnostic;

const OPCODES_PER_PROGRAM: usize = 8;
/// A draw of operands may break a rule, such as that of the constant bus.
const TRIES: usize = 16;

pub struct Deck {
    generation: Generation,
    profile: Option<Profile>,
    random: Random,
    /// Image opcodes have a pile of their own, and so share programs. A program with one of them takes a
    /// driver nearly as long to compile as a program with eight, and ten times as long as one with none.
    piles: Vec<Pile>,
}

struct Pile {
    all: Vec<&'static Opcode>,
    left: Vec<&'static Opcode>,
    dealt: usize,
}

impl Pile {
    fn next(&mut self, random: &mut Random) -> &'static Opcode {
        if self.left.is_empty() {
            self.left.clone_from(&self.all);
            random.shuffle(&mut self.left);
        }
        self.dealt += 1;
        self.left.pop().expect("a pile is not empty")
    }
}

impl Deck {
    pub fn new(options: &SearchOptions) -> Result<Deck, Diagnostic> {
        let &SearchOptions { generation, profile, seed, ref filters, .. } = options;
        let is_wanted = |op: &&Opcode| match profile {
            Some(profile) => {
                op.targets.contains(&profile.target())
                    && !op.has(Traits::SETS_ROUNDING | Traits::SETS_DENORMALS)
            }
            None => generation != Generation::Rdna2 || op.targets.contains(&Target::Gfx1030),
        };
        let mut all: Vec<&Opcode> =
            generation.opcodes().iter().filter(is_wanted).filter(|op| is_settled(op)).collect();
        let matches = |op: &Opcode, filter: &String| op.mnemonic.contains(&filter.to_ascii_lowercase());
        if let Some(filter) = filters.iter().find(|filter| !all.iter().any(|op| matches(op, filter))) {
            return Err(Diagnostic::new(format!(
                "no opcode that can be compared has `{filter}` in its name"
            ))
            .with_help("docs/runners.md says which are left out"));
        }
        all.retain(|op| filters.is_empty() || filters.iter().any(|filter| matches(op, filter)));
        let (images, others): (Vec<_>, _) = all.into_iter().partition(|op| op.encoding == Encoding::Mimg);
        let piles = [others, images].into_iter().filter(|all| !all.is_empty());
        let piles = piles.map(|all| Pile { all, left: Vec::new(), dealt: 0 }).collect();
        Ok(Deck { generation, profile, random: Random::new(seed), piles })
    }

    pub fn deal(&mut self) -> Trial {
        let by_progress =
            |a: &&mut Pile, b: &&mut Pile| (a.dealt * b.all.len()).cmp(&(b.dealt * a.all.len()));
        let pile = self.piles.iter_mut().min_by(by_progress).expect("a deck is not empty");
        let mut ops = Vec::from_iter((0..OPCODES_PER_PROGRAM).map(|_| pile.next(&mut self.random)));
        // After these, few lanes may be left to show a fault in the others.
        ops.sort_by_key(|op| op.signature.results.iter().any(|slot| slot.place == Place::Exec));
        let mut builder = TrialBuilder::new(self.generation, self.profile, &mut self.random);
        for op in ops {
            match op.encoding.is_scalar_alu() || op.encoding.is_vector_alu() {
                true => add_arithmetic(&mut builder, op),
                false if op.encoding == Encoding::Mimg => images::add(&mut builder, op),
                false => accesses::add(&mut builder, op),
            };
        }
        builder.trial
    }
}

fn is_settled(op: &Opcode) -> bool {
    let (facts, sources) = (op.facts, &op.signature.sources);
    let stays_inside = matches!(facts.flow, Flow::Next | Flow::Barrier | Flow::Branch | Flow::Jump);
    let is_subvector_loop = facts.flow == Flow::Branch && !op.signature.results.is_empty();
    // A tile is larger than a lane's slot, or has to hold copies of other lanes' values.
    let has_tile = op.signature.results.iter().chain(sources).any(|slot| matches!(slot.ty, Type::Tile(..)));
    let is_half_of_barrier =
        op.has(Traits::SIGNALS_BARRIER) || (facts.flow == Flow::Barrier && !sources.is_empty());
    matches!(op.meaning, Meaning::Runs(_))
        && !has_tile
        && !is_half_of_barrier
        && facts.precision == Precision::Exact
        && stays_inside
        && !is_subvector_loop
        && !sources.iter().any(|slot| matches!(slot.ty, Type::Hwreg | Type::Message))
        // They tell where the program lies, or reach places that are not a lane's own.
        && !op.has(Traits::READS_PC | Traits::RELATIVE | Traits::NO_ADDRESS)
}

/// The type of its first result, if that holds floats whose NaNs may have any payload.
pub fn float_result(instruction: &Instruction) -> Option<Type> {
    let ty = instruction.op.signature.results.first()?.ty;
    let sources = &instruction.op.signature.sources;
    match ty {
        Type::High if instruction.is_mixed() => Some(Type::F16x2),
        // `v_pack_b32_f16`
        Type::U32 if sources.len() == 2 && sources.iter().all(|slot| slot.ty == Type::F16) => {
            Some(Type::F16x2)
        }
        Type::Bf16 => None,
        _ => ty.is_float().then_some(ty),
    }
}

fn add_arithmetic(builder: &mut TrialBuilder, op: &'static Opcode) -> Option<()> {
    let wave = builder.trial.grid.wave;
    let mut slots = op.signature.results.iter();
    if slots.any(|slot| slot.place == Place::Exec && u32::from(slot.ty.registers(wave)) != wave / 32) {
        return None;
    }
    let instruction = (0..TRIES).find_map(|_| {
        builder.attempt(|builder| {
            let mut instruction = Instruction::blank(op, draw_form(builder.random, op), wave);
            builder.draw_operands(&mut instruction)?;
            draw_source_modifiers(builder.random, &mut instruction);
            draw_output_modifiers(builder.random, &mut instruction);
            let instruction =
                if op.encoding == Encoding::Vopd { paired(builder, instruction)? } else { instruction };
            machine_code(&instruction.to_string(), builder.trial.options()).is_ok().then_some(instruction)
        })
    })?;
    builder.push(instruction);
    Some(())
}

/// A dual instruction of this operation and a move, in whichever order can be encoded.
fn paired(builder: &mut TrialBuilder, own: Instruction) -> Option<Instruction> {
    let mut other = Instruction::blank(own.op.generation().opcode("v_dual_mov_b32")?, Form::Native, own.wave);
    builder.draw_operands(&mut other)?;
    let (first, second) = if float_result(&own).is_some() { (own, other) } else { (other, own) };
    Some(Instruction { second: Some(Box::new(second)), ..first })
}

fn draw_form(random: &mut Random, op: &Opcode) -> Form {
    let fetch_inactive = random.one_in(4);
    let form = match random.below(10) {
        0..3 => Form::Native,
        3..7 => Form::Vop3,
        7 => Form::Sdwa,
        // What a lane that is turned off gives a carry mask is our assumption.
        _ if op.has_carry_out() => Form::Native,
        _ if random.one_in(3) => {
            Form::Dpp8 { lanes: random.bits() as u32 >> 8, fetch_inactive, is_vop3: false }
        }
        _ => {
            let (first, count) = random.pick(&[
                (0, 256),
                (0x101, 15),
                (0x111, 15),
                (0x121, 15),
                (0x140, 2),
                (0x150, 16),
                (0x160, 16),
            ]);
            let [row_mask, bank_mask] =
                [(); 2].map(|()| if random.one_in(3) { random.below(16) as u8 } else { 15 });
            let control = first + random.below(count) as u16;
            Form::Dpp16(Dpp {
                control,
                row_mask,
                bank_mask,
                bound_ctrl: random.one_in(2),
                fetch_inactive,
                is_vop3: false,
            })
        }
    };
    let is_long = form.is_dpp() && op.allows(form.in_vop3()) && random.one_in(2);
    let form = if is_long { form.in_vop3() } else { form };
    if op.allows(form) { form } else { Form::Native }
}

const SELECTS: [Select; 7] =
    [Select::Dword, Select::Word0, Select::Word1, Select::Byte0, Select::Byte1, Select::Byte2, Select::Byte3];

fn draw_source_modifiers(random: &mut Random, instruction: &mut Instruction) {
    for index in 0..instruction.op.signature.sources.len() {
        let (slot, mut source) = (instruction.slot(Role::Source(index)), instruction.sources[index]);
        let has_halves = instruction.is_packed() && (slot.ty.is_packed() || slot.ty == Type::Mix);
        let negates_halves = has_halves && slot.ty == Type::F16x2;
        let is_lane_flag = instruction.op.signature.sources[0].place == Place::Vgpr;
        let tells_sign = instruction.op.has(Traits::SIGNS_BY_NEG) && index < 2;
        source.neg = (instruction.allows_neg(index) || negates_halves || tells_sign) && random.one_in(4);
        source.neg_hi = negates_halves && random.one_in(4);
        source.abs = instruction.allows_abs(index) && random.one_in(4);
        let takes_op_sel =
            index < instruction.op_sel_entries() && (has_halves || slot.ty.is_16_bit() || is_lane_flag);
        source.op_sel = (takes_op_sel || (slot.has_field() && instruction.names_half(Role::Source(index))))
            && random.one_in(3);
        source.op_sel_hi ^= has_halves && random.one_in(3);
        if instruction.form == Form::Sdwa && slot.has_field() && slot.ty != Type::Mask {
            source.select = random.pick(&SELECTS);
            source.sext = instruction.allows_sext(index) && random.one_in(2);
        }
        instruction.sources[index] = source;
    }
}

fn draw_output_modifiers(random: &mut Random, instruction: &mut Instruction) {
    let (op, float, mut output) = (instruction.op, float_result(instruction), instruction.output);
    let saturates = float.is_some() || op.has(Traits::CLAMP) || instruction.is_packed();
    output.clamp = instruction.allows_clamp() && saturates && random.one_in(4);
    if instruction.allows_omod() && float.is_some() && random.one_in(4) {
        output.omod = random.pick(&[Omod::Mul2, Omod::Mul4, Omod::Div2]);
    }
    let is_half = op.signature.results.first().is_some_and(|slot| slot.ty.is_16_bit());
    output.op_sel = is_half
        && (instruction.op_sel_entries() > op.field_sources() || instruction.names_half(Role::Result(0)))
        && random.one_in(3);
    if instruction.form == Form::Sdwa && !op.is_comparison() {
        // A part of a NaN, or its sign alone, would no longer be known for one.
        let selects = float.map_or(SELECTS.len(), |ty| if ty == Type::F16 { 3 } else { 1 });
        output.select = random.pick(&SELECTS[..selects]);
        output.unused =
            random.pick(&[Unused::Pad, Unused::Preserve, Unused::Sext][..3 - usize::from(float.is_some())]);
    }
    instruction.output = output;
    if let Some((_, most)) = instruction.selector_modifier() {
        instruction.selector = random.below(usize::from(most) + 1) as u8;
    }
}
