//! A buffer's bytes on their way to and from an executor.

/// What a buffer holds after a dispatch. It may be mapped device memory, which saves a copy.
pub type Contents = Box<dyn AsRef<[u8]> + Send + Sync>;

/// The byte that fills every register, buffer and LDS word that nothing has set.
pub const POISON: u8 = 0xCD;

pub const POISON_WORD: u32 = u32::from_ne_bytes([POISON; 4]);
