//! What an opcode does.

pub enum Meaning {
    /// It does not run, for this reason.
    Refused(&'static str),
}
