/// A small case is mostly short-lived allocations, which this makes faster than the C library does.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    gtest_engine::internal::cli::main()
}
