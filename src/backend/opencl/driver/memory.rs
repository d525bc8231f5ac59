//! A device's memory, as an ordinary buffer or as shared virtual memory.

use std::ops::Range;

use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, svm_alloc, svm_free};
use opencl3::types::CL_BLOCKING;

use super::{Session, failed};
use crate::exec::Stop;

pub struct Allocation<'a> {
    session: &'a Session,
    bytes: usize,
    pub(super) storage: Storage,
}

pub(super) enum Storage {
    /// A kernel gets `inner`, which lies within `whole`.
    Buffer {
        inner: Buffer<u8>,
        whole: Buffer<u8>,
    },
    Svm(*mut u8),
}

impl<'a> Allocation<'a> {
    /// The start of `inner` must be aligned as the device wants a buffer to be.
    pub fn buffer(session: &'a Session, bytes: usize, inner: Range<usize>) -> Result<Allocation<'a>, Stop> {
        // SAFETY: there is no host pointer, and the driver checks the range.
        let storage = unsafe {
            let whole = Buffer::create(&session.context, CL_MEM_READ_WRITE, bytes, std::ptr::null_mut())
                .map_err(failed("clCreateBuffer"))?;
            let inner = whole.create_sub_buffer(CL_MEM_READ_WRITE, inner.start, inner.len().max(1));
            Storage::Buffer { inner: inner.map_err(failed("clCreateSubBuffer"))?, whole }
        };
        Ok(Allocation { session, bytes, storage })
    }

    pub fn svm(session: &'a Session, bytes: usize) -> Result<Allocation<'a>, Stop> {
        // SAFETY: the context is open. An alignment of 0 is that of the largest type.
        let start = unsafe { svm_alloc(session.context.get(), CL_MEM_READ_WRITE, bytes, 0) };
        Ok(Allocation { session, bytes, storage: Storage::Svm(start.map_err(failed("clSVMAlloc"))?.cast()) })
    }

    /// Where a kernel sees it, if the host can know that.
    pub fn address(&self) -> Option<u64> {
        if let Storage::Svm(start) = self.storage { Some(start.addr() as u64) } else { None }
    }

    pub fn write(&mut self, offset: usize, data: &[u8]) -> Result<(), Stop> {
        assert!(offset + data.len() <= self.bytes);
        let queue = &self.session.queue;
        // SAFETY: the range was checked, and the copy has ended when the call returns.
        let written = unsafe {
            match &mut self.storage {
                _ if data.is_empty() => return Ok(()),
                Storage::Buffer { whole, .. } => {
                    queue.enqueue_write_buffer(whole, CL_BLOCKING, offset, data, &[])
                }
                Storage::Svm(start) => queue.enqueue_svm_mem_cpy(
                    CL_BLOCKING,
                    start.add(offset).cast(),
                    data.as_ptr().cast(),
                    data.len(),
                    &[],
                ),
            }
        };
        written.map(drop).map_err(failed("writing a buffer"))
    }

    pub fn read(&self, range: Range<usize>) -> Result<Vec<u8>, Stop> {
        assert!(range.end <= self.bytes);
        let (queue, mut data) = (&self.session.queue, vec![0; range.len()]);
        // SAFETY: as for `write`.
        let read = unsafe {
            match &self.storage {
                _ if data.is_empty() => return Ok(data),
                Storage::Buffer { whole, .. } => {
                    queue.enqueue_read_buffer(whole, CL_BLOCKING, range.start, &mut data, &[])
                }
                Storage::Svm(start) => queue.enqueue_svm_mem_cpy(
                    CL_BLOCKING,
                    data.as_mut_ptr().cast(),
                    start.add(range.start).cast(),
                    range.len(),
                    &[],
                ),
            }
        };
        read.map(|_| data).map_err(failed("reading a buffer"))
    }
}

impl Drop for Allocation<'_> {
    fn drop(&mut self) {
        if let Storage::Svm(start) = self.storage {
            // SAFETY: it came from this context, and whatever a running kernel uses is never dropped.
            unsafe { svm_free(self.session.context.get(), start.cast()) }.ok();
        }
    }
}
