//! Sums and products of f32 on the device's own floats. Rounding to nearest gives the same bits on every
//! device, except for NaNs and denormals, so those are doubted.

use crate::ir::{Bit, Block, Builder, DeviceOp, Op, Routine, Value};

const MAGNITUDE: u32 = 0x7fff_ffff;
const LARGEST_DENORMAL: u32 = 0x7f_ffff;
const INFINITY: u32 = 0x7f80_0000;

const ALL_LANES: Value = Value::Constant(1);

/// The result of a call, and whether it may be wrong; or nothing if the device has no such operation.
pub fn on_device(b: &Builder, routine: &Routine, inputs: &[Value]) -> Option<(Value, Bit)> {
    let host_float = routine.host_float()?;
    let (operation, _) = host_float.as_single(inputs[0].constant()?)?;
    // MODE comes first, and last an integer that these operations do not use.
    let sources = &inputs[1..inputs.len() - 1];
    let result = b.push(Op::Device(DeviceOp::Float(operation)), sources);
    let is_denormal = |&source: &Value| b.ult(b.sub(b.and(source, MAGNITUDE), 1), LARGEST_DENORMAL);
    let is_nan = b.ugt(b.and(result, MAGNITUDE), INFINITY);
    Some((result, b.either(is_nan, b.any(sources.iter().map(is_denormal)))))
}

/// For each node, a bit of the block that is set in every lane where the node's value matters.
///
/// A lane that `exec` has switched off computes on whatever its registers hold, and a select then drops
/// the result. A NaN there is no reason to start over.
pub fn lanes_needed(block: &Block) -> Vec<Value> {
    let mut needed: Vec<Option<Value>> = vec![None; block.nodes.len()];
    if let Some(next) = block.next.node() {
        needed[next] = Some(ALL_LANES);
    }
    for (index, node) in block.nodes.iter().enumerate().rev() {
        let own = needed[index].unwrap_or(ALL_LANES);
        for (position, argument) in node.arguments.iter().enumerate() {
            let lanes = match node.op {
                Op::Select if position == 1 && own == ALL_LANES => node.arguments[0],
                Op::Unary(_) | Op::Binary(_) | Op::Select | Op::Call(_) | Op::Result(_) => own,
                _ => ALL_LANES,
            };
            if let Some(used) = argument.node() {
                let agrees = needed[used].is_none_or(|other| other == lanes);
                needed[used] = Some(if agrees { lanes } else { ALL_LANES });
            }
        }
    }
    needed.into_iter().map(|lanes| lanes.unwrap_or(ALL_LANES)).collect()
}
