//! What can be told of a module's barriers before it runs.

use super::super::decoded::{Action, Decoded, Exit, Fence, Segment, stream};
use crate::audit::Scope;

/// What the fences acquire that can run after a segment.
#[derive(Clone, Copy, Default)]
pub struct LaterFences {
    pub streams: u8,
    pub reaches_device: bool,
}

/// A barrier is often written as three instructions, with a fence on each side. The detector takes it as
/// one, so it must know at the barrier what will be acquired afterwards.
pub fn later_fences(decoded: &Decoded) -> Vec<LaterFences> {
    let count = decoded.segments.len();
    let (mut from, mut earliest) = (vec![LaterFences::default(); count + 1], vec![count; count + 1]);
    for (at, segment) in decoded.segments.iter().enumerate().rev() {
        from[at] = from[at + 1];
        earliest[at] =
            segment.edges.iter().map(|edge| edge.target).fold(earliest[at + 1].min(at), usize::min);
        for operation in &segment.operations {
            if let Action::Fence(fence @ Fence { acquires: true, scope: Scope::Group | Scope::Device, .. }) =
                operation.action
            {
                from[at].streams |= fence.streams;
                from[at].reaches_device |= scope_of(&fence) == Scope::Device;
            }
        }
    }
    for at in 0..count {
        earliest[at] = earliest[earliest[at]];
    }
    (1..=count).map(|next| from[earliest[next]]).collect()
}

/// glslang gives `memoryBarrierShared()` the whole device, and yet it says nothing of buffers.
pub fn scope_of(fence: &Fence) -> Scope {
    if fence.streams & !(1 << stream::SHARED.0) == 0 { fence.scope.min(Scope::Group) } else { fence.scope }
}

/// For each segment, whether nothing writes shared memory between the barriers around it.
///
/// A tiled product fills its tile, waits, reads the tile many times, and waits again. Those reads are
/// most of its accesses, and none can race, so the detector need not see them.
pub fn settled_segments(decoded: &Decoded) -> Vec<bool> {
    let shared_write = |action: &Action| match action {
        Action::Store(path) | Action::Atomic(path, _) if path.may_be_shared => Some(path.reach),
        _ => None,
    };
    let orders_shared = |segment: &Segment| match segment.exit {
        Exit::Barrier(Fence { scope, acquires, releases, streams }) => {
            acquires && releases && scope >= Scope::Group && streams >> stream::SHARED.0 & 1 != 0
        }
        _ => false,
    };
    let mut neighbours = vec![Vec::new(); decoded.segments.len()];
    let (mut is_settled, mut unsettled) = (vec![true; neighbours.len()], Vec::new());
    for (at, segment) in decoded.segments.iter().enumerate() {
        for edge in segment.edges.iter().filter(|_| !orders_shared(segment)) {
            neighbours[at].push(edge.target);
            neighbours[edge.target].push(at);
        }
        for reach in segment.operations.iter().filter_map(|operation| shared_write(&operation.action)) {
            // No barrier orders a private write.
            if reach.is_none() {
                return vec![false; neighbours.len()];
            }
            unsettled.push(at);
        }
    }
    while let Some(at) = unsettled.pop() {
        if std::mem::take(&mut is_settled[at]) {
            unsettled.extend(&neighbours[at]);
        }
    }
    is_settled
}
