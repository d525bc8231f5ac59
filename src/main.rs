fn main() -> std::process::ExitCode {
    gtest_engine::cli::main()
}
