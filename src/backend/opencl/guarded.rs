//! A case's buffer on the device, between guards that show a stray store.
//!
//! One filler byte would not do. In `out[i] = in[i]` with too many threads, the value that strays is
//! read from the other buffer's guard, and would look untouched. So no two words of any guards are alike.

use super::driver::{Allocation, Session};
use crate::exec::{Region, Stop};
use crate::formula::mix;

/// On each side. It is a multiple of every device's alignment.
pub const GUARD_BYTES: usize = 64 << 10;

pub struct Guarded<'a> {
    pub allocation: Allocation<'a>,
    region: Region<'a>,
    /// The one before the buffer, and the one after it.
    guards: [Vec<u8>; 2],
}

impl<'a> Guarded<'a> {
    /// The buffer itself is left unset.
    pub fn new(session: &'a Session, region: Region<'a>, in_svm: bool) -> Result<Guarded<'a>, Stop> {
        let end = GUARD_BYTES + region.bytes.len();
        let mut allocation = match in_svm {
            true => Allocation::svm(session, end + GUARD_BYTES)?,
            false => Allocation::buffer(session, end + GUARD_BYTES, GUARD_BYTES..end)?,
        };
        let guards = [0, end].map(|start| {
            let words = (start..start + GUARD_BYTES)
                .step_by(8)
                .map(|at| mix(region.address, at as u64).to_le_bytes());
            Vec::from_iter(words).into_flattened()
        });
        allocation.write(0, &guards[0])?;
        allocation.write(end, &guards[1])?;
        Ok(Guarded { allocation, region, guards })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        self.allocation.write(GUARD_BYTES, bytes)
    }

    /// What the buffer holds, if both guards are whole.
    pub fn read(&self) -> Result<Vec<u8>, Stop> {
        let (length, address) = (self.region.bytes.len(), self.region.address);
        for (start, guard) in [0, GUARD_BYTES + length].into_iter().zip(&self.guards) {
            let found = self.allocation.read(start..start + GUARD_BYTES)?;
            if found != *guard {
                let same = found.iter().zip(guard).take_while(|(found, kept)| found == kept).count();
                let byte = (start + same) as isize - GUARD_BYTES as isize;
                return Err(Stop::stray_store(byte, length, address));
            }
        }
        self.allocation.read(GUARD_BYTES..GUARD_BYTES + length)
    }
}
