//! The case that a runner must pass before any other, so that a broken adapter is not taken for a
//! thousand wrong instructions.

use std::time::Instant;

use crate::backend::waves::Machine;
use crate::base::diag::Source;
use crate::case;
use crate::check::{self, Executor, Status};

/// Gives the runner back if it passes in the first wave size that it supports.
pub fn run(runner: Box<dyn Machine>, deadline: Instant) -> Result<Box<dyn Machine>, String> {
    let mut executor = Executor::of_runner(runner);
    let environment = executor.environment();
    let source = Source::new("handshake.gtest", include_str!("handshake.gtest"));
    let mut why = String::new();
    for plan in case::load_source(source, &environment).map_err(|error| error.to_string())?.cases {
        let case = plan.build(&environment, deadline).map_err(|error| error.to_string())?;
        let outcome = check::run(&case, &mut executor, deadline);
        match outcome.status {
            Status::Pass => return Ok(executor.into_machine()),
            Status::Skip => why = outcome.message,
            _ => return Err(outcome.message),
        }
    }
    Err(why)
}
