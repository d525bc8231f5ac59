//! Tests the `cargo test` harness. With `AS_HARNESS` set, this executable is a user's test target.

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Failed, Trial};
use tempfile::TempDir;

const AS_HARNESS: &str = "GTEST_TEST_AS_HARNESS";
const UNDER_CARGO_INSTA: [(&str, &str); 2] = [("INSTA_CARGO_INSTA", "1"), ("INSTA_FORCE_PASS", "1")];
const MANIFEST: &str = include_str!("../src/cli/template/manifest.toml");

fn main() -> ExitCode {
    if let Some(directory) = std::env::var_os(AS_HARNESS) {
        return gtest_engine::harness::run(directory);
    }
    let tests = vec![
        Trial::test("each_file_is_a_test", each_file_is_a_test),
        Trial::test("no_cases_is_a_failure", no_cases_is_a_failure),
        Trial::test(
            "cargo_insta_test_gets_its_pending_snapshots",
            cargo_insta_test_gets_its_pending_snapshots,
        ),
        Trial::test(
            "a_snapshot_that_cargo_insta_overlooks_fails",
            a_snapshot_that_cargo_insta_overlooks_fails,
        ),
        Trial::test("nextest_is_told_of_wholly_skipped_files", nextest_is_told_of_wholly_skipped_files),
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
    let variables = [UNDER_CARGO_INSTA[0], UNDER_CARGO_INSTA[1], ("INSTA_SNAPSHOT_REFERENCES_FILE", "used")];
    assert!(!harness(suite.path(), &["a.gtest"], &[])?.0);
    assert!(harness(suite.path(), &["a.gtest"], &variables)?.0);
    assert!(!harness(suite.path(), &["b.gtest"], &variables)?.0, "only snapshots are excused");
    assert!(suite.path().join("snapshots/a.snap.new").exists());
    assert!(fs::read_to_string(suite.path().join("used"))?.contains("/snapshots/a.snap\n"));
    Ok(())
}

fn a_snapshot_that_cargo_insta_overlooks_fails() -> Result<(), Failed> {
    let suite = suite(&[("a", "snapshot v1")])?;
    let passes_with = |variable| {
        let (passed, _) =
            harness(suite.path(), &[], &[UNDER_CARGO_INSTA[0], UNDER_CARGO_INSTA[1], variable])?;
        Ok::<bool, Failed>(passed)
    };
    assert!(!passes_with(("INSTA_PENDING_DIR", "elsewhere"))?);
    fs::create_dir(suite.path().join("gpu"))?;
    fs::rename(suite.path().join("cases"), suite.path().join("gpu/cases"))?;
    assert!(passes_with((AS_HARNESS, "gpu/cases"))?);
    fs::write(suite.path().join("gpu/Cargo.toml"), MANIFEST)?;
    assert!(!passes_with((AS_HARNESS, "gpu/cases"))?);
    Ok(())
}

fn nextest_is_told_of_wholly_skipped_files() -> Result<(), Failed> {
    let suite = suite(&[
        ("lacks", "require rayQuery\nexpect v1 = 1"),
        ("partly", "for k in 0..2\nskip \"no\" if k == 0\nexpect v1 = 1"),
        ("runs", "snapshot v1"),
        ("skips", "skip \"no\" if driver == \"cpu\"\nexpect v1 = 1"),
        ("wrong", "expect"),
    ])?;
    let (_, list) = harness(suite.path(), &["--list", "--format", "terse", "--ignored"], &[])?;
    assert_eq!(list, "cases/lacks.gtest: test\ncases/skips.gtest: test\n");
    Ok(())
}

fn suite(files: &[(&str, &str)]) -> Result<TempDir, Failed> {
    let suite = TempDir::new()?;
    fs::create_dir(suite.path().join("cases"))?;
    fs::write(suite.path().join("Cargo.toml"), MANIFEST)?;
    for (name, check) in files {
        let text = format!("shader rdna2\n  v_mov_b32 v1, 1\nend\n{check}\n");
        fs::write(suite.path().join(format!("cases/{name}.gtest")), text)?;
    }
    Ok(suite)
}

fn harness(root: &Path, arguments: &[&str], variables: &[(&str, &str)]) -> Result<(bool, String), Failed> {
    let mut command = Command::new(std::env::current_exe()?);
    command.current_dir(root).args(arguments).env_clear().env(AS_HARNESS, "cases").env("GTEST_DEVICE", "cpu");
    let for_cargo =
        |name: &str| ["PATH", "HOME", "CARGO", "CARGO_HOME"].contains(&name) || name.starts_with("RUSTUP_");
    command.envs(std::env::vars().filter(|(name, _)| for_cargo(name)));
    let output = command.envs(variables.iter().copied()).output()?;
    Ok((output.status.success(), String::from_utf8(output.stdout)?))
}
