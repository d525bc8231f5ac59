//! The case that a runner must pass before any other, so that a broken adapter is not taken for a
//! thousand wrong instructions.

use std::time::{Duration, Instant};

use crate::amd::isa::Generation;
use crate::amd::launch::Profile;
use crate::backend::Backend;
use crate::backend::runner::Runner;
use crate::base::diag::{Diagnostic, Source};
use crate::case::{self, Environment};
use crate::check::{self, Status};
use crate::exec::Stop;

/// Starts the command and holds it to the handshake case.
pub fn start_runner(
    command: &str,
    limit: Duration,
    profile: Option<Profile>,
    generation: Option<Generation>,
) -> Result<Runner, Diagnostic> {
    let broken = |why: String| {
        Diagnostic::new(format!(
            "the runner `{command}` failed the handshake, so the fault lies in its adapter or in one of \
             the wrapper's instructions (see docs/runners.md):\n{why}"
        ))
    };
    let deadline = Instant::now() + limit;
    let mut runner = Runner::new(command, "", profile);
    runner.connect(deadline).map_err(|stop| match stop {
        Stop::Crash(why) => broken(why),
        _ => broken(format!(
            "it did not answer the first line in {} s; does it flush its output?",
            limit.as_secs_f64()
        )),
    })?;
    let asked = generation.or(profile.map(|profile| profile.target().generation()));
    let generations = asked.as_ref().map_or(&Generation::ALL[..], std::slice::from_ref);
    run_case(&mut runner, profile, generations, deadline).map_err(broken)?;
    Ok(runner)
}

/// It must pass in the first generation and wave size that the runner supports.
fn run_case(
    runner: &mut Runner,
    profile: Option<Profile>,
    generations: &[Generation],
    deadline: Instant,
) -> Result<(), String> {
    let mut why = String::new();
    for &generation in generations {
        let environment =
            Environment { profile, generation: Some(generation), ..Environment::of(runner.capabilities()) };
        let source = Source::new("handshake.gtest", include_str!("handshake.gtest"));
        for plan in case::load_source(source, &environment).map_err(|error| error.to_string())?.cases {
            let case = plan.build(&environment, deadline).map_err(|error| error.to_string())?;
            let outcome = check::run(&case, runner, deadline);
            match outcome.status {
                Status::Pass => return Ok(()),
                Status::Skip => why = outcome.message,
                _ => return Err(outcome.message),
            }
        }
    }
    Err(why)
}
