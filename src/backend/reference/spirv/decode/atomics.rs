//! Atomics, fences and barriers.

use rspirv::spirv::{self, MemorySemantics, Op};

use super::super::combine::Combine;
use super::super::decoded::{Action, AtomicOp, Change, Exit, Fence, fixed, stream};
use super::types::width;
use super::{Component, Decoder, Decoding, Statement};
use crate::audit::Scope;

impl Decoder<'_> {
    /// `None` for a single invocation.
    pub fn scope(&mut self, id: u32) -> Decoding<Option<Scope>> {
        Ok(match spirv::Scope::from_u32(self.literal(id)? as u32) {
            Some(spirv::Scope::Invocation) => None,
            Some(spirv::Scope::Subgroup) => Some(Scope::Subgroup),
            Some(spirv::Scope::Workgroup) => Some(Scope::Group),
            _ => Some(Scope::Device),
        })
    }

    fn semantics(&mut self, id: u32) -> Decoding<MemorySemantics> {
        Ok(MemorySemantics::from_bits_truncate(self.literal(id)? as u32))
    }

    fn fence(&mut self, scope: u32, semantics: u32) -> Decoding<Fence> {
        let (scope, semantics) = (self.scope(scope)?, self.semantics(semantics)?);
        let both = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::SEQUENTIALLY_CONSISTENT;
        let has = |bits: MemorySemantics| scope.is_some() && semantics.intersects(bits);
        let classes = [
            (MemorySemantics::WORKGROUP_MEMORY, stream::SHARED),
            (MemorySemantics::UNIFORM_MEMORY | MemorySemantics::CROSS_WORKGROUP_MEMORY, stream::BUFFERS),
            (MemorySemantics::IMAGE_MEMORY, stream::IMAGES),
        ];
        Ok(Fence {
            scope: scope.unwrap_or(Scope::Subgroup),
            acquires: has(both | MemorySemantics::ACQUIRE),
            releases: has(both | MemorySemantics::RELEASE),
            streams: classes.iter().map(|&(bits, stream)| u8::from(has(bits)) << stream.0).sum(),
        })
    }

    /// Whether its semantics make other accesses available or visible.
    pub fn flushes(&mut self, statement: &Statement) -> bool {
        let at = match statement.op {
            Op::MemoryBarrier => 1,
            Op::ControlBarrier => 2,
            op if change(op).is_some() => 2,
            _ => return false,
        };
        let flushing = MemorySemantics::MAKE_AVAILABLE | MemorySemantics::MAKE_VISIBLE;
        self.semantics(statement.operands[at]).is_ok_and(|semantics| semantics.intersects(flushing))
    }

    pub fn barrier(&mut self, statement: &Statement) -> Decoding<()> {
        let is_control = statement.op == Op::ControlBarrier;
        let [scope, semantics] = statement.skipping(is_control.into()).first();
        let mut fence = self.fence(scope, semantics)?;
        // Compilers that are older than Vulkan's memory model name the memory and no order.
        if !self.has_vulkan_model && fence.streams != 0 && !fence.acquires && !fence.releases {
            (fence.acquires, fence.releases) = (true, true);
        }
        match if is_control { self.scope(statement.operands[0])? } else { None } {
            None => _ = self.draft.emit(Action::Fence(fence), Vec::new(), 0),
            Some(Scope::Subgroup) => _ = self.draft.emit(Action::SubgroupBarrier(fence), Vec::new(), 0),
            Some(_) => self.wait_at(Exit::Barrier(fence)),
        }
        Ok(())
    }

    pub fn atomic(&mut self, statement: &Statement) -> Decoding<Option<Vec<Component>>> {
        let Some(change) = change(statement.op) else { return Ok(None) };
        let [pointer, scope, semantics, fourth, fifth, sixth] = statement.first();
        let pointer = self.pointer(pointer)?;
        self.keep_in_memory(&pointer);
        let (ty, none) = (pointer.target.scalar(), Component::word(fixed::ZERO));
        let (value, compared) = match statement.op {
            Op::AtomicLoad | Op::AtomicFlagClear => (none, none),
            Op::AtomicIIncrement | Op::AtomicFlagTestAndSet => (self.constant(ty, 1), none),
            Op::AtomicIDecrement => (self.constant(ty, u64::MAX), none),
            Op::AtomicISub => {
                let subtracted = self.scalar(fourth)?;
                (self.negated(subtracted), none)
            }
            _ if change == Change::CompareExchange => (self.scalar(fifth)?, self.scalar(sixth)?),
            _ => (self.scalar(fourth)?, none),
        };
        let mut fence = self.fence(scope, semantics)?;
        // Compilers give these the scope of a group, though the language makes them atomic on the whole device.
        if self.is_opencl_1 {
            fence.scope = Scope::Device;
        }
        if self.is_kernel && fence.streams == 0 {
            fence.streams = 1 << stream::SHARED.0 | 1 << stream::BUFFERS.0;
        }
        let failure_acquires = change == Change::CompareExchange && self.fence(scope, fourth)?.acquires;
        let (path, mut inputs) = self.path(&pointer, &[])?;
        inputs.extend(value.rows.into_iter().chain(compared.rows));
        let atomic = AtomicOp { change, bits: width(ty), fence, failure_acquires, is_read: true };
        let mut rows = self.draft.emit(Action::Atomic(path, atomic), inputs, 2).into_iter();
        let old = Component::of_rows(ty, || rows.next().unwrap_or(fixed::ZERO));
        Ok(Some(vec![match statement.op {
            Op::AtomicFlagTestAndSet => self.with_constant(Op::INotEqual, old, 0),
            _ => old,
        }]))
    }
}

fn change(op: Op) -> Option<Change> {
    use Op::*;
    Some(Change::Combine(match op {
        AtomicLoad => return Some(Change::Load),
        AtomicStore | AtomicFlagClear => return Some(Change::Store),
        AtomicCompareExchange | AtomicCompareExchangeWeak => return Some(Change::CompareExchange),
        AtomicExchange | AtomicFlagTestAndSet => Combine::Replace,
        AtomicIIncrement | AtomicIDecrement | AtomicIAdd | AtomicISub => Combine::Add,
        AtomicSMin => Combine::SignedMin,
        AtomicUMin => Combine::UnsignedMin,
        AtomicSMax => Combine::SignedMax,
        AtomicUMax => Combine::UnsignedMax,
        AtomicAnd => Combine::And,
        AtomicOr => Combine::Or,
        AtomicXor => Combine::Xor,
        AtomicFAddEXT => Combine::FloatAdd,
        AtomicFMinEXT => Combine::FloatMin,
        AtomicFMaxEXT => Combine::FloatMax,
        _ => return None,
    }))
}
