//! Which cases `--profile` leaves out.

use std::time::Instant;

use crate::amd::launch::Profile;
use crate::backend::reference::Reference;
use crate::case::{Case, CasePlan, Environment};
use crate::check::{self, Outcome, Reason};

/// The outcome of a case that is outside the environment's profile.
///
/// Most formulas are written for the default MODE. `expect v3 = v1 + v2` holds under another only while no
/// value is a denormal, and the reference tells whether that is so. A case that fails on it in the default
/// MODE too is simply wrong, and is left in so that it fails.
pub fn exclude(
    case: &Case,
    plan: &CasePlan,
    environment: &Environment,
    deadline: Instant,
) -> Option<Outcome> {
    let profile = environment.profile.filter(|_| case.skip.is_none())?;
    let fails = |case: &Case| check::run(case, &mut Reference, deadline).status.is_failure();
    let needs_default_mode = || {
        let usual = Environment { profile: None, ..environment.clone() };
        fails(case) && plan.build(&usual, deadline).is_ok_and(|case| !fails(&case))
    };
    let why = objection(profile, case)
        .or_else(|| needs_default_mode().then(|| "its checks hold only in another mode".to_owned()))?;
    Some(Outcome::new(Reason::Unsupported, format!("outside the {} profile: {why}", profile.name())))
}

fn objection(profile: Profile, case: &Case) -> Option<String> {
    case.works().find_map(|work| match work.amd() {
        Some(run) => profile.objection(&run.program, run.mode),
        None => Some("its shader is not AMD's machine code".to_owned()),
    })
}
