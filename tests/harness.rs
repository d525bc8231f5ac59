//! Tests the `cargo test` harness. With `AS_HARNESS` set, this executable is a user's test target.

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Failed, Trial};
use tempfile::TempDir;

const AS_HARNESS: &str = "GTEST_TEST_AS_HARNESS";

fn main() -> ExitCode {
    if std::env::var_os(AS_HARNESS).is_some() {
        return gtest_engine::harness::run("cases");
    }
    let tests = vec![
        Trial::test("each_file_is_a_test", each_file_is_a_test),
        Trial::test("no_cases_is_a_failure", no_cases_is_a_failure),
        Trial::test(
            "cargo_insta_test_gets_its_pending_snapshots",
            cargo_insta_test_gets_its_pending_snapshots,
        ),
    ];
    libtest_mimic::run(&Arguments::from_args(), tests).exit_code()
}

fn each_file_is_a_test() -> Result<(), Failed> {
    let suite =
        suite(&[("a", "expect v1 = 1"), ("b", "expect v1 = 2"), ("c", "skip \"no\"\nexpect v1 = 1")])?;
    let (_, list) = harness(suite.path(), &["--list", "--format", "terse"], &[])?;
    assert_eq!(list, "cases/a.gtest: test\ncases/b.gtest: test\ncases/c.gtest: test\n");
    let (passed, output) = harness(suite.path(), &[], &[])?;
    assert!(
        !passed && output.contains("1 passed; 1 failed; 1 ignored") && output.contains("expect v1 = 2"),
        "{output}"
    );
    assert!(harness(suite.path(), &["--exact", "cases/a.gtest"], &[])?.0);
    Ok(())
}

fn no_cases_is_a_failure() -> Result<(), Failed> {
    let (passed, output) = harness(suite(&[])?.path(), &[], &[])?;
    assert!(!passed && output.contains("no .gtest file"), "{output}");
    Ok(())
}

fn cargo_insta_test_gets_its_pending_snapshots() -> Result<(), Failed> {
    let suite = suite(&[("a", "snapshot v1"), ("b", "expect v1 = 2")])?;
    let variables =
        [("INSTA_CARGO_INSTA", "1"), ("INSTA_FORCE_PASS", "1"), ("INSTA_SNAPSHOT_REFERENCES_FILE", "used")];
    assert!(!harness(suite.path(), &["a.gtest"], &[])?.0);
    assert!(harness(suite.path(), &["a.gtest"], &variables)?.0);
    assert!(!harness(suite.path(), &["b.gtest"], &variables)?.0, "only snapshots are excused");
    assert!(suite.path().join("snapshots/a.snap.new").exists());
    assert!(fs::read_to_string(suite.path().join("used"))?.contains("/snapshots/a.snap\n"));
    Ok(())
}

fn suite(files: &[(&str, &str)]) -> Result<TempDir, Failed> {
    let suite = TempDir::new()?;
    fs::create_dir(suite.path().join("cases"))?;
    for (name, check) in files {
        let text = format!("shader rdna2\n  v_mov_b32 v1, 1\nend\n{check}\n");
        fs::write(suite.path().join(format!("cases/{name}.gtest")), text)?;
    }
    Ok(suite)
}

fn harness(root: &Path, arguments: &[&str], variables: &[(&str, &str)]) -> Result<(bool, String), Failed> {
    let mut command = Command::new(std::env::current_exe()?);
    command.current_dir(root).args(arguments).env_clear().env(AS_HARNESS, "1").env("GTEST_DEVICE", "cpu");
    let output = command.envs(variables.iter().copied()).output()?;
    Ok((output.status.success(), String::from_utf8(output.stdout)?))
}
