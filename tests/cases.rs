//! Each file under `cases/` is a test.

fn main() -> std::process::ExitCode {
    gtest_engine::harness::run("cases")
}
