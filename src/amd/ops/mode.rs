//! The instructions that read and write MODE and the other hardware registers.

use super::Meaning;
use crate::amd::address::{LDS_APERTURE, SCRATCH_APERTURE};
use crate::amd::isa::{Facts, Flow, Generation, Instruction, Operation, Traits, Type, op, sig};
use crate::amd::launch::Mode;
use crate::amd::lower::Wave;
use crate::amd::lower::variables::FLAT_SCRATCH;
use crate::ir::Value;

const MODE: u32 = 1;
const SH_MEM_BASES: u32 = 15;
const FLAT_SCR_LO: u32 = 20;
const FLAT_SCR_HI: u32 = 21;

pub fn rows() -> Vec<Operation> {
    let control = Facts::control(Flow::Next);
    vec![
        op("s_getreg_b32", control, sig!(U32 <- Hwreg), Meaning::runs(get)),
        op("s_setreg_b32", control, sig!(<- Hwreg, U32), Meaning::runs(set)),
        op("s_setreg_imm32_b32", control, sig!(<- Hwreg, U32@Literal), Meaning::runs(set)),
        op("s_round_mode", control, sig!(<- U32@Imm), set_four_bits(0)).with(Traits::SETS_ROUNDING),
        op("s_denorm_mode", control, sig!(<- U32@Imm), set_four_bits(4)).with(Traits::SETS_DENORMALS),
    ]
}

/// What `hwreg(id, offset, width)` names.
struct HardwareField {
    id: u32,
    offset: u32,
    width: u32,
}

impl HardwareField {
    fn of(instruction: &Instruction) -> HardwareField {
        let bits = instruction.sources[0].operand.code();
        let offset = bits >> 6 & 31;
        HardwareField { id: bits & 63, offset, width: ((bits >> 11) + 1).min(32 - offset) }
    }

    fn register(&self, w: &Wave) -> Result<Value, String> {
        let is_rdna4 = w.located().instruction.op.generation() == Generation::Rdna4;
        match self.id {
            MODE if is_rdna4 => Ok(w.and(w.mode(), !Mode::GONE_IN_RDNA4)),
            MODE => Ok(w.mode()),
            SH_MEM_BASES if !is_rdna4 => {
                Ok((((LDS_APERTURE >> 48) << 16 | SCRATCH_APERTURE >> 48) as u32).into())
            }
            FLAT_SCR_LO | FLAT_SCR_HI => Ok(w.state(FLAT_SCRATCH[(self.id - FLAT_SCR_LO) as usize])),
            id => Err(format!(
                "hardware register {id} is not modelled: it tells of traps, timing or the wave's place on the \
                 chip. HW_REG_MODE, HW_REG_FLAT_SCR_LO, HW_REG_FLAT_SCR_HI and HW_REG_SH_MEM_BASES are"
            )),
        }
    }
}

fn get(w: &Wave, instruction: &Instruction) -> Result<(), String> {
    let field = HardwareField::of(instruction);
    w.write_words(instruction.results[0], &[w.field(field.register(w)?, field.offset, field.width)]);
    Ok(())
}

fn set(w: &Wave, instruction: &Instruction) -> Result<(), String> {
    let field = HardwareField::of(instruction);
    let part = w.read_word(instruction.sources[1].operand, Type::U32, 0)?;
    let value = w.insert(field.register(w)?, part, field.offset, field.width);
    match field.id {
        MODE => w.set_mode(value),
        SH_MEM_BASES => return Err("HW_REG_SH_MEM_BASES can only be read".to_string()),
        id => w.set_state(FLAT_SCRATCH[(id - FLAT_SCR_LO) as usize], value),
    }
    Ok(())
}

fn set_four_bits(offset: u32) -> Meaning {
    Meaning::runs(move |w, instruction| {
        w.set_mode(w.insert(w.mode(), instruction.sources[0].operand.code(), offset, 4));
        Ok(())
    })
}
