//! Folds the runs of a repeated case into one outcome. A case whose runs disagree is flaky and fails.

use std::time::Duration;

use crate::check::{Outcome, RunFacts, Status};

pub struct Rounds {
    /// The first failure, or else the first run.
    outcome: Outcome,
    statuses: Vec<(Status, u32)>,
    results_differ: bool,
    pub longest: Duration,
}

impl Rounds {
    pub fn new(outcome: Outcome, time: Duration) -> Rounds {
        Rounds { statuses: vec![(outcome.status, 1)], outcome, results_differ: false, longest: time }
    }

    pub fn add(&mut self, outcome: Outcome, time: Duration) {
        self.longest = self.longest.max(time);
        match self.statuses.iter_mut().find(|(status, _)| *status == outcome.status) {
            Some((_, count)) => *count += 1,
            None => self.statuses.push((outcome.status, 1)),
        }
        if let (Some(first), Some(latest)) = (&self.outcome.entry, &outcome.entry) {
            self.results_differ |= first != latest;
        }
        if outcome.status.is_failure() && !self.outcome.status.is_failure() {
            self.outcome = outcome;
        }
    }

    pub fn count(&self) -> u32 {
        self.statuses.iter().map(|(_, count)| count).sum()
    }

    fn is_flaky(&self) -> bool {
        self.statuses.len() > 1 || self.results_differ
    }

    pub fn into_outcome(self) -> Outcome {
        if !self.is_flaky() {
            return self.outcome;
        }
        let how = if self.statuses.len() > 1 {
            let counts = self.statuses.iter().map(|(status, count)| format!("{count} {status}"));
            counts.collect::<Vec<_>>().join(", ")
        } else {
            "results that differ".to_owned()
        };
        let message = format!("flaky: {} runs gave {how}\n{}", self.count(), self.outcome.message);
        let facts = RunFacts { flaky: true, ..self.outcome.facts };
        Outcome { message: message.trim_end().to_owned(), entry: None, ..self.outcome }.with(facts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::{Entry, Reason, Record};

    fn fold(outcomes: impl IntoIterator<Item = Outcome>) -> Outcome {
        let mut outcomes = outcomes.into_iter();
        let mut rounds = Rounds::new(outcomes.next().unwrap(), Duration::ZERO);
        outcomes.for_each(|outcome| rounds.add(outcome, Duration::ZERO));
        rounds.into_outcome()
    }

    fn pass_with(hash: &str) -> Outcome {
        let record =
            Record { place: "out: u32".into(), values: Default::default(), whole: Some(hash.into()) };
        Outcome { entry: Some(Entry(vec![record])), ..Outcome::new(Reason::Held, "") }
    }

    #[test]
    fn one_failure_among_passes_fails_the_case() {
        let outcome = fold([pass_with("a"), Outcome::new(Reason::Mismatch, "lane 3"), pass_with("a")]);
        assert_eq!(outcome.status, Status::Fail);
        assert_eq!(outcome.message, "flaky: 3 runs gave 2 pass, 1 fail\nlane 3");
    }

    #[test]
    fn passes_with_different_results_fail_and_store_nothing() {
        let outcome = fold([pass_with("a"), pass_with("b")]);
        assert_eq!((outcome.status, outcome.entry), (Status::Fail, None));
    }

    #[test]
    fn equal_runs_keep_their_outcome() {
        let outcome = fold([pass_with("a"), pass_with("a")]);
        assert_eq!((outcome.status, outcome.entry), (Status::Pass, pass_with("a").entry));
    }
}
