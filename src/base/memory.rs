//! A buffer's bytes on their way to and from an executor.

use std::ops::DerefMut;

use memmap2::MmapMut;

/// What a buffer holds after a dispatch. It may be mapped device memory, which saves a copy.
pub type Contents = Box<dyn AsRef<[u8]> + Send + Sync>;

/// The byte that fills every register, buffer and LDS word that nothing has set.
pub const POISON: u8 = 0xCD;

pub const POISON_WORD: u32 = u32::from_ne_bytes([POISON; 4]);

/// Bytes that the host owns.
pub type Owned = Box<dyn DerefMut<Target = [u8]> + Send + Sync>;

/// From this size up, memory is asked for in huge pages: faulting in small ones costs more than filling them.
pub const HUGE_PAGE_BYTES: usize = 2 << 20;

/// Zeros, which cost nothing until they are written.
pub fn zeroed(bytes: usize) -> std::io::Result<Owned> {
    if bytes < HUGE_PAGE_BYTES {
        return Ok(Box::new(vec![0; bytes]));
    }
    let map = MmapMut::map_anon(bytes)?;
    #[cfg(target_os = "linux")]
    map.advise(memmap2::Advice::HugePage).ok();
    Ok(Box::new(map))
}

/// The value of at most eight little-endian bytes.
pub fn number_in(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |sum, &byte| sum << 8 | u64::from(byte))
}
