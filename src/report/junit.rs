//! JUnit XML: a suite for each file and device, and a test case for each case.

use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::scorecard::Scorecard;
use super::{CaseResult, Report};
use crate::check::Status;

pub fn render(report: &Report) -> String {
    let mut junit = quick_junit::Report::new("gtest");
    junit.set_time(duration(report.seconds));
    for cases in report.cases.chunk_by(|a, b| a.path == b.path && a.device == b.device) {
        let CaseResult { file, device, .. } = &cases[0];
        let name = if report.devices.len() > 1 { format!("{file} on {device}") } else { file.clone() };
        let mut suite = TestSuite::new(&name);
        suite.set_time(duration(cases.iter().map(|case| case.seconds).sum()));
        suite.add_property(("device", device.as_str()));
        suite.add_test_cases(cases.iter().map(|case| test_case(case, &name)));
        junit.add_test_suite(suite);
    }
    junit.add_test_suites(report.scorecards.iter().map(scorecard_suite));
    if !report.complete && report.counts().failed == 0 {
        junit.add_test_suite(unfinished());
    }
    // XML has no way to write these two.
    junit.to_string().expect("XML can be written to a string").replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

fn test_case(case: &CaseResult, suite: &str) -> TestCase {
    let mut status = match case.status {
        Status::Pass | Status::Xfail => TestCaseStatus::success(),
        Status::Skip => TestCaseStatus::skipped(),
        Status::Fail | Status::Xpass => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Status::Error | Status::Crash | Status::Timeout => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    status.set_type(case.status.to_string());
    status.set_message(case.message.lines().next().unwrap_or_default()).set_description(&case.message);
    let mut test = TestCase::new(case.name().unwrap_or(&case.file), status);
    if let Some(gap) = &case.audit {
        test.add_property(("audit".to_owned(), format!("{}: {}", gap.extent.words(), gap.reason)));
    }
    if let Some(device) = &case.ran_on {
        test.add_property(("ran_on", device.as_str()));
    }
    test.set_classname(suite).set_time(duration(case.seconds));
    test
}

/// Properties and no test cases, since the cases have been counted.
fn scorecard_suite(scorecard: &Scorecard) -> TestSuite {
    let mut suite = TestSuite::new(format!("scorecard of {} in {}", scorecard.device, scorecard.generation));
    suite.add_properties(scorecard.families.iter().map(|family| (family.name.clone(), family.to_string())));
    suite.add_properties(
        scorecard.opcodes.iter().map(|own| (own.mnemonic.clone(), own.score.verdict.to_string())),
    );
    suite.add_properties(
        scorecard.causes.iter().map(|own| (own.cause.to_string(), own.score.verdict.to_string())),
    );
    suite
}

/// The format has no other way to say that its passes are not the whole story.
fn unfinished() -> TestSuite {
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
    status.set_message("the sweep ended before every case had run");
    let mut suite = TestSuite::new("gtest");
    suite.add_test_case(TestCase::new("the sweep is complete", status));
    suite
}

fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}
