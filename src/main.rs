fn main() -> std::process::ExitCode {
    gtest_engine::internal::cli::main()
}
