//! `gtest run --runner`, `gtest runner` and `gtest compare`, as their users call them.

mod compare;
mod faulty;
mod profile;
mod protocol;
mod scorecard;
mod spirv;
mod wrapper;

const OWN_RUNNER: &str = "--runner 'gtest runner'";
