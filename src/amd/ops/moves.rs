//! Vector moves, moves between lanes, and moves to and from the register that `m0` picks.

use super::Meaning;
use super::bits::ones;
use super::compute::{compute, words};
use crate::amd::isa::{Facts, Instruction, Operand, Operation, Traits, Type, op, sig};
use crate::amd::lower::Wave;
use crate::amd::lower::alu::{Fetch, Frame};
use crate::amd::lower::variables::{M0, SCALAR_COUNT, VECTOR_COUNT};
use crate::ir::{Bit, Value, Wide};

#[rustfmt::skip]
pub fn rows() -> Vec<Operation> {
    use Relative::{Apart, Both, From, To};
    vec![
        op("v_mov_b32", Facts::VECTOR, sig!(U32 <- U32), words(|_, [x]| x)),
        op("v_swap_b32", Facts::VECTOR, sig!(U32, U32@Source <- U32@Vgpr, U32@Dest), words(|_, [x, old]| (x, old))),
        op("v_cndmask_b32", Facts::VECTOR, sig!(U32 <- F32, F32, Mask), compute(|b, [x, y, mask]| b.select(mask.bit, y.word(), x.word()))),

        op("v_readfirstlane_b32", Facts::VECTOR, sig!(U32@Sgpr <- U32@Vgpr), Meaning::runs(read_lane)),
        op("v_readlane_b32", Facts::VECTOR, sig!(U32@Sgpr <- U32@Vgpr, U32@Sgpr), Meaning::runs(read_lane)).with(Traits::WAS_SHORT),
        op("v_writelane_b32", Facts::VECTOR, sig!(U32 <- U32@Sgpr, U32@Sgpr, U32@Dest), Meaning::runs(write_lane)).with(Traits::WAS_SHORT),
        op("v_permlane16_b32", Facts::VECTOR, sig!(U32 <- U32@Vgpr, U32@Sgpr, U32@Sgpr), permute_row(0)).with(Traits::OP_SEL),
        op("v_permlanex16_b32", Facts::VECTOR, sig!(U32 <- U32@Vgpr, U32@Sgpr, U32@Sgpr), permute_row(16)).with(Traits::OP_SEL),
        op("v_permlane16_var_b32", Facts::VECTOR, sig!(U32 <- U32@Vgpr, U32@Vgpr), permute_row(0)).with(Traits::OP_SEL | Traits::NO_DPP),
        op("v_permlanex16_var_b32", Facts::VECTOR, sig!(U32 <- U32@Vgpr, U32@Vgpr), permute_row(16)).with(Traits::OP_SEL | Traits::NO_DPP),
        op("v_permlane64_b32", Facts::VECTOR, sig!(U32 <- U32@Vgpr), Meaning::runs(swap_wave_halves)).with(Traits::NO_VOP3 | Traits::NO_DPP),
        op("v_mbcnt_lo_u32_b32", Facts::VECTOR, sig!(U32 <- U32, U32), count_lanes_below(0)),
        op("v_mbcnt_hi_u32_b32", Facts::VECTOR, sig!(U32 <- U32, U32), count_lanes_below(1)),

        op("s_movrels_b32", Facts::SCALAR, sig!(U32 <- U32@Sgpr), move_scalar(From)).with(Traits::RELATIVE),
        op("s_movrels_b64", Facts::SCALAR, sig!(U64 <- U64@Sgpr), move_scalar(From)).with(Traits::RELATIVE),
        op("s_movreld_b32", Facts::SCALAR, sig!(U32 <- U32), move_scalar(To)).with(Traits::RELATIVE),
        op("s_movreld_b64", Facts::SCALAR, sig!(U64 <- U64), move_scalar(To)).with(Traits::RELATIVE),
        op("s_movrelsd_2_b32", Facts::SCALAR, sig!(U32 <- U32), move_scalar(Apart)).with(Traits::RELATIVE),
        op("v_movreld_b32", Facts::VECTOR, sig!(U32 <- U32), move_vector(To)).with(Traits::RELATIVE),
        op("v_movrels_b32", Facts::VECTOR, sig!(U32 <- U32@Vgpr), move_vector(From)).with(Traits::RELATIVE),
        op("v_movrelsd_b32", Facts::VECTOR, sig!(U32 <- U32@Vgpr), move_vector(Both)).with(Traits::RELATIVE),
        op("v_movrelsd_2_b32", Facts::VECTOR, sig!(U32 <- U32@Vgpr), move_vector(Apart)).with(Traits::RELATIVE),
        op("v_swaprel_b32", Facts::VECTOR, sig!(U32, U32@Source <- U32@Vgpr, U32@Dest), Meaning::runs(swap_relative)).with(Traits::RELATIVE),
    ]
}

fn source(w: &Wave, instruction: &Instruction, index: usize) -> Result<Value, String> {
    w.read_word(instruction.sources[index].operand, Type::U32, 0)
}

/// The number of a register operand within its own file.
fn number(operand: Operand) -> u8 {
    operand.code() as u8
}

fn read_lane(w: &Wave, instruction: &Instruction) -> Result<(), String> {
    let lane = match instruction.sources.len() {
        1 => w.first_active_lane(),
        _ => w.and(source(w, instruction, 1)?, w.size() - 1),
    };
    w.write_words(instruction.results[0], &[w.shuffle(source(w, instruction, 0)?, lane)]);
    Ok(())
}

/// Writes the lane whether or not it is active.
fn write_lane(w: &Wave, instruction: &Instruction) -> Result<(), String> {
    let lane = w.and(source(w, instruction, 1)?, w.size() - 1);
    w.write_vgpr_where(w.eq(w.lane(), lane), number(instruction.results[0]), source(w, instruction, 0)?);
    Ok(())
}

/// Two scalar sources hold four bits for each lane of a row, or a vector source holds each lane's own.
/// `other_row` is 16 to read the next row.
fn permute_row(other_row: u32) -> Meaning {
    Meaning::runs(move |w, instruction| {
        let chosen = match instruction.sources.len() {
            2 => source(w, instruction, 1)?,
            _ => {
                w.shr64(Wide::new(source(w, instruction, 1)?, source(w, instruction, 2)?), w.shl(w.lane(), 2))
                    .lo
            }
        };
        let lane = w.blend(15, chosen, w.xor(w.lane(), other_row));
        let [fetch_inactive, bound_ctrl] = [0, 1].map(|index| instruction.sources[index].op_sel);
        let fetch = Fetch::new(w, lane, Bit::TRUE, fetch_inactive, bound_ctrl);
        let value = fetch.read(w, source(w, instruction, 0)?);
        w.write_vgpr_where(w.both(w.active(), fetch.writes), number(instruction.results[0]), value);
        Ok(())
    })
}

/// Reads the lane 32 away, whether or not it is active. In wave32 it does nothing.
fn swap_wave_halves(w: &Wave, instruction: &Instruction) -> Result<(), String> {
    if w.size() == 64 {
        w.write_words(instruction.results[0], &[w.shuffle(source(w, instruction, 0)?, w.xor(w.lane(), 32))]);
    }
    Ok(())
}

/// Counts the bits of one half of a mask that belong to lower lanes.
fn count_lanes_below(half: u32) -> Meaning {
    words(move |b, [mask, sum]| {
        let own_half = b.shr(b.lane(), 5);
        let below = b.select(b.eq(own_half, half), ones(b, b.lane(), 0), b.neg(own_half));
        b.add(b.popcount(b.and(mask, below)), sum)
    })
}

/// The register numbers that `m0` is added to.
#[derive(Clone, Copy)]
enum Relative {
    From,
    To,
    Both,
    /// Bits 9:0 are added to the source's, and bits 25:16 to the result's.
    Apart,
}

impl Relative {
    /// Of the source and of the result.
    fn offsets(self, w: &Wave) -> [Option<Value>; 2] {
        let m0 = w.sgpr(M0);
        // `m0` has no sign, so adding it must not wrap round to a lower register.
        let whole = Some(w.umin(m0, VECTOR_COUNT));
        match self {
            Relative::From => [whole, None],
            Relative::To => [None, whole],
            Relative::Both => [whole; 2],
            Relative::Apart => [0, 16].map(|offset| Some(w.field(m0, offset, 10))),
        }
    }
}

fn indexed(w: &Wave, operand: Operand, offset: Value, word: usize) -> Value {
    w.add(offset, u32::from(number(operand)) + word as u32)
}

fn move_scalar(relative: Relative) -> Meaning {
    Meaning::runs(move |w, instruction| {
        let [source_offset, result_offset] = relative.offsets(w);
        let (source, result) = (instruction.sources[0].operand, instruction.results[0]);
        let ty = instruction.op.signature.sources[0].ty;
        let is_numbered =
            |operand: Operand| matches!(operand, Operand::Scalar(number) if u32::from(number) < SCALAR_COUNT);
        if source_offset.is_some() && !is_numbered(source) || result_offset.is_some() && !is_numbered(result)
        {
            return Err("`m0` can only be added to the number of one of s0 to s105".into());
        }
        let words = match source_offset {
            None => w.read_words(source, ty)?,
            Some(offset) => (0..ty.registers(w.size()).into())
                .map(|word| w.sgpr_indexed(indexed(w, source, offset, word)))
                .collect(),
        };
        match result_offset {
            None => w.write_words(result, &words),
            Some(offset) => {
                for (index, word) in words.into_iter().enumerate() {
                    w.set_sgpr_indexed(indexed(w, result, offset, index), word);
                }
            }
        }
        Ok(())
    })
}

fn move_vector(relative: Relative) -> Meaning {
    Meaning::runs(move |w, instruction| {
        let mut frame = Frame::new(w, instruction);
        [frame.source_offset, frame.result_offset] = relative.offsets(w);
        frame.run(&|_, sources| sources[0].into())
    })
}

fn swap_relative(w: &Wave, instruction: &Instruction) -> Result<(), String> {
    let [source_offset, result_offset] =
        Relative::Apart.offsets(w).map(|offset| offset.unwrap_or(Value::ZERO));
    let source = indexed(w, instruction.sources[0].operand, source_offset, 0);
    let result = indexed(w, instruction.results[0], result_offset, 0);
    // If either is past the last register, neither is written.
    let both_exist = w.ult(w.umax(source, result), VECTOR_COUNT);
    let [source, result] = [source, result].map(|number| w.select(both_exist, number, VECTOR_COUNT));
    let (from_source, from_result) = (w.vgpr_indexed(source), w.vgpr_indexed(result));
    w.write_vgpr_indexed(result, from_source);
    w.write_vgpr_indexed(source, from_result);
    Ok(())
}
