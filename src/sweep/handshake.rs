//! The case that a runner must pass before any other, so that a broken adapter is not taken for a
//! thousand wrong instructions.

use std::time::Instant;

use super::RunnerTarget;
use crate::amd::isa::Generation;
use crate::amd::launch::Profile;
use crate::backend::Backend;
use crate::backend::runner::Runner;
use crate::base::diag::{Diagnostic, Source};
use crate::case::{self, Environment};
use crate::check::{self, Reason, Status};
use crate::exec::Stop;

const OWN_DEVICE: &str = "A translator that takes a subgroup for a wave fails on lavapipe, whose subgroups have 8 lanes; \
                          if it answers with its SPIR-V, gtest runs that with 32 or 64.";

/// Starts the command and holds it to the handshake case.
pub fn start(runner: &mut Runner, target: &RunnerTarget, validate: bool) -> Result<(), Diagnostic> {
    let &RunnerTarget { ref command, limit, profile, generation, .. } = target;
    let broken = |why: String| {
        Diagnostic::new(format!(
            "the runner `{command}` failed the handshake, so the fault lies in its adapter or in one of \
             the wrapper's instructions (see docs/runners.md):\n{why}"
        ))
    };
    let deadline = Instant::now() + limit;
    runner.connect(deadline).map_err(|stop| match stop {
        Stop::Crash(why) => broken(why),
        _ => broken(format!(
            "it did not answer the first line in {} s; does it flush its output?",
            limit.as_secs_f64()
        )),
    })?;
    let narrow_subgroups = match runner.module_device() {
        Some(Err(unopened)) => return Err(Diagnostic::new(unopened.to_string())),
        Some(Ok(_)) => runner.narrow_subgroups(),
        None if validate || target.device_is_stated => {
            return Err(Diagnostic::new(
                "--runner takes the place of --device and --validate, unless the runner answers with SPIR-V; \
                 give the device to the runner, as in --runner 'gtest runner --device cpu'",
            ));
        }
        None => None,
    };
    let asked = generation.or(profile.map(|profile| profile.target().generation()));
    let generations = asked.as_ref().map_or(&Generation::ALL[..], std::slice::from_ref);
    run_case(runner, profile, generations, deadline).map_err(|why| match narrow_subgroups {
        Some(cause) => {
            Diagnostic::new(format!("the runner `{command}` failed the handshake:\n{why}\n{cause}"))
        }
        None if runner.module_device().is_some() => broken(why),
        None => broken(format!("{why}\n{OWN_DEVICE}")),
    })
}

/// It must pass in the first generation and wave size that the runner supports.
fn run_case(
    runner: &mut Runner,
    profile: Option<Profile>,
    generations: &[Generation],
    deadline: Instant,
) -> Result<(), String> {
    let (mut why, mut device_is_unfit) = (String::new(), false);
    for &generation in generations {
        let environment =
            Environment { profile, generation: Some(generation), ..Environment::of(runner.capabilities()) };
        let source = Source::new("handshake.gtest", include_str!("handshake.gtest"));
        for plan in case::load_source(source, &environment).map_err(|error| error.to_string())?.cases {
            let case = plan.build(&environment, deadline).map_err(|error| error.to_string())?;
            let outcome = check::run(&case, runner, deadline);
            match outcome.status {
                Status::Pass => return Ok(()),
                Status::Skip if outcome.facts.ending == Reason::Refused && device_is_unfit => {}
                Status::Skip => {
                    (why, device_is_unfit) = (outcome.message, outcome.facts.ending != Reason::Refused)
                }
                _ => return Err(outcome.message),
            }
        }
        // The runner knows this generation. It was the device that could not run its module.
        if device_is_unfit {
            break;
        }
    }
    Err(why)
}
