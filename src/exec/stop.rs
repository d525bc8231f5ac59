//! Why a dispatch gave no result.

use crate::base::diag::TextError;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The program did something wrong, such as a store outside every buffer: the case fails.
    /// `offset` is the instruction's, in bytes; `message` names the lane and the address.
    Fault { offset: Option<u32>, message: String },
    /// A wave had not ended at the deadline.
    Timeout,
    /// The back end cannot run this, for the reason given: the case is skipped.
    Unsupported(String),
    /// The case has an error that only a driver could find, as in OpenCL C.
    Mistake(MistakeIn, Box<TextError>),
    /// The back end reported an error of its own.
    Error(String),
    /// The device was lost or the runner died.
    Crash(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MistakeIn {
    Shader,
    Push,
}

impl Stop {
    pub fn in_shader(error: TextError) -> Stop {
        Stop::Mistake(MistakeIn::Shader, Box::new(error))
    }

    pub fn in_push(error: TextError) -> Stop {
        Stop::Mistake(MistakeIn::Push, Box::new(error))
    }

    /// For a changed guard. `byte` counts from the buffer's start.
    pub fn stray_store(byte: isize, length: usize, address: u64) -> Stop {
        let message =
            format!("the shader wrote byte {byte} of the {length}-byte buffer at address {address:#x}");
        Stop::Fault { offset: None, message }
    }
}

/// Skips a case that exceeds the device's limit of this name.
pub fn at_most(name: &str, needed: u64, limit: impl Into<u64>) -> Result<(), Stop> {
    let limit = limit.into();
    if needed <= limit {
        return Ok(());
    }
    Err(Stop::Unsupported(format!("the case needs {needed}, and the device's {name} is {limit}")))
}
