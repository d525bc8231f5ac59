//! Recursion whose depth the input decides. The limits on nesting multiply, so the stack grows as
//! needed rather than being sized for the worst file.

/// Wraps one level of a recursion.
pub fn deeper<T>(level: impl FnOnce() -> T) -> T {
    const MARGIN: usize = 512 << 10;
    const STEP: usize = 8 << 20;
    stacker::maybe_grow(MARGIN, STEP, level)
}
