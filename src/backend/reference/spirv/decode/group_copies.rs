//! OpenCL's `async_work_group_copy`, as a loop in which the invocations share the elements.

use rspirv::spirv::{Op, StorageClass};

use super::super::decoded::{Exit, Fence, fixed, stream};
use super::types::U64;
use super::{Component, Decoder, Decoding, Statement};
use crate::audit::Scope;

impl Decoder<'_> {
    /// Gives its event, which nothing reads.
    pub fn group_copy(&mut self, statement: &Statement) -> Decoding<Vec<Component>> {
        let [scope, target, source, count, stride, event] = statement.first();
        self.expect_whole_group(scope)?;
        let (count, stride) = (self.scalar(count)?, self.scalar(stride)?);
        let (count, stride) = (self.resized(count, U64, false), self.resized(stride, U64, false));
        let size: u64 = self.setting.threads.iter().copied().map(u64::from).product();
        // An invocation copies the elements of one far from it, so that using its own too early is a race.
        let turned = self.with_constant(Op::IAdd, Component::word(fixed::LOCAL_INDEX), size / 2);
        let first = self.with_constant(Op::UMod, turned, size).cast(U64);
        self.write_variable(statement.id, 0, first);

        let header = self.draft.labels(3);
        let (body, after) = (header + 1, header + 2);
        self.draft.close(Exit::Jump, Vec::new(), &[header]);
        self.draft.open(header, true);
        let index = self.read_variable(statement.id, 0, U64);
        let is_left = self.integer(Op::ULessThan, index, count);
        self.draft.close(Exit::Branch, vec![is_left.rows[0]], &[body, after]);

        self.draft.open(body, false);
        let strided = self.integer(Op::IMul, index, stride);
        let [target, source] = [target, source].map(|id| -> Decoding<_> {
            let mut pointer = (*self.pointer(id)?).clone();
            let (is_local, bytes) = (pointer.class == Some(StorageClass::Workgroup), pointer.target.bytes);
            self.step(&mut pointer, if is_local { index } else { strided }, bytes, None);
            Ok(pointer)
        });
        let element = self.load(&source?, &[])?;
        self.store(&target?, &element, &[])?;
        let next = self.with_constant(Op::IAdd, index, size);
        self.write_variable(statement.id, 0, next);
        self.draft.close(Exit::Jump, Vec::new(), &[header]);

        self.draft.open(after, true);
        Ok(self.components(event)?.to_vec())
    }

    /// A barrier, which ends every copy.
    pub fn wait_for_copies(&mut self, statement: &Statement) -> Decoding<()> {
        self.expect_whole_group(statement.operands[0])?;
        let streams = 1 << stream::SHARED.0 | 1 << stream::BUFFERS.0;
        self.wait_at(Exit::Barrier(Fence { scope: Scope::Group, acquires: true, releases: true, streams }));
        Ok(())
    }

    fn expect_whole_group(&mut self, scope: u32) -> Decoding<()> {
        (self.scope(scope)? == Some(Scope::Group)).then_some(()).ok_or_else(|| "copies by a subgroup".into())
    }
}
