//! The arguments that name a single case, for the commands that look into one.

use std::path::PathBuf;
use std::time::Instant;

use super::selection::generation_parser;
use crate::amd::isa::Generation;
use crate::base::diag::Diagnostic;
use crate::case::{self, Case, CasePlan, Environment};
use crate::settings::{Settings, Timeout, is_within};
use crate::sweep;

const MOST_LISTED: usize = 20;

#[derive(clap::Args)]
pub struct OneCase {
    /// FILE::NAME, as a failure's `rerun` line has it, or a FILE with one case
    #[arg(value_name = "CASE")]
    case: PathBuf,
    /// Replace the case's seed
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Build a shader that says `onward` for this generation
    #[arg(long, value_parser = generation_parser())]
    target: Option<Generation>,
    /// Time limit [default: 60, or gtest.yaml's]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<Timeout>,
}

impl OneCase {
    /// The case as `device` sees it, and its deadline.
    pub fn build(&self, device: Environment) -> Result<(Case, Instant), Diagnostic> {
        let files = sweep::discover(std::slice::from_ref(&self.case))?;
        let [file] = files.as_slice() else {
            let message = format!("{} has {} .gtest files", self.case.display(), files.len());
            return Err(Diagnostic::new(message).with_help("name one case: FILE.gtest::NAME"));
        };
        let settings = Settings::load(&file.root)?;
        let environment =
            settings.environment(Environment { seed: self.seed, generation: self.target, ..device });
        let plans = case::load(&file.path, &environment)?.cases;
        if let (Some(generation), []) = (self.target, &plans[..]) {
            return Err(Diagnostic::new(format!("{} has no case for {generation}", file.path.display())));
        }
        let plan = choose(&plans, file.only.iter().flatten().next()).map_err(|(problem, candidates)| {
            let listed = candidates
                .iter()
                .take(MOST_LISTED)
                .map(|plan| format!("\n  {}::{}", file.path.display(), plan.name()));
            let more =
                if candidates.len() > MOST_LISTED { "\n  ... (`gtest run --list` has them all)" } else { "" };
            let help = format!("name one of these:{}{more}", listed.collect::<String>());
            Diagnostic::new(format!("{} {problem}", self.case.display())).with_help(help)
        })?;
        let limit = self.timeout.or(settings.timeout).map_or(sweep::DEFAULT_TIMEOUT, |timeout| timeout.0);
        let deadline = Instant::now() + limit;
        let case = plan.build(&environment, deadline)?;
        match &case.skip {
            Some(reason) => Err(case.span.error(format!("the case is skipped: {reason}"))),
            None => Ok((case, deadline)),
        }
    }
}

/// The error says what is wrong with the name, and has the cases that may be meant.
fn choose<'a>(
    plans: &'a [CasePlan],
    name: Option<&String>,
) -> Result<&'a CasePlan, (String, Vec<&'a CasePlan>)> {
    let named: Vec<&CasePlan> =
        plans.iter().filter(|plan| name.is_none_or(|name| is_within(plan.name(), name))).collect();
    match (named.as_slice(), named.iter().find(|plan| name.is_some_and(|name| plan.name() == name))) {
        ([only], _) | (_, Some(only)) => Ok(only),
        ([], _) => Err(("names no case".into(), plans.iter().collect())),
        _ => Err((format!("names {} cases", named.len()), named)),
    }
}
