//! The texel beyond the edge of a cube's face.
//!
//! A direction is numbered as the face that it points at: +x, -x, +y, -y, +z, -z. So its low bit is its sign.

use crate::ir::{Bit, Builder, Value};

/// For each face, the direction in which its x rises, and its y.
const AXES: [[u32; 6]; 2] = [[5, 4, 0, 0, 0, 1], [3, 3, 4, 5, 3, 3]];

/// The x, y and face of the texel that lies one past an edge: a side edge if `is_beside`, else the top or bottom.
pub fn neighbour(b: &Builder, [x, y, face]: [Value; 3], is_beside: Bit, last: Value) -> [Value; 3] {
    let axes_of = |face| AXES.map(|directions| b.lookup(&directions, face));
    let ordered = |[x, y]: [Value; 2]| [b.select(is_beside, x, y), b.select(is_beside, y, x)];
    let ([leaving, along], [beyond, on_edge]) = (ordered(axes_of(face)), ordered([x, y]));
    let next = b.xor(leaving, b.is_negative(beyond));
    // One axis of the next face runs toward the old face or away from it, and the other along the shared edge.
    let [x, y] = axes_of(next).map(|axis| {
        let is_across = b.ult(b.xor(axis, face), 2);
        let (direction, at) = (b.select(is_across, face, along), b.select(is_across, last, on_edge));
        b.select(b.eq(axis, direction), at, b.sub(last, at))
    });
    [x, y, next]
}
