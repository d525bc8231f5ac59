//! Finds out whether a driver silently cuts long loops short, as lavapipe 22.3 does.

use std::time::Instant;

use super::Status;
use crate::backend::Backend;
use crate::base::diag::Source;
use crate::case::{self, AuditMode, Environment};

/// The rounds that such a driver lets one subgroup run, of all its loops together.
pub const LOOP_LIMIT: u64 = 65_535;

/// The count comes from memory and the step has no closed form, so no compiler can remove the loop.
const PROBE: &str = "
buffer state: u32[2] = [70000, 1]
shader wgsl
  @group(0) @binding(0) var<storage, read_write> state: array<u32, 2>;
  @compute @workgroup_size(1) fn main() {
    var rounds = 0u;
    var x = state[1];
    for (; rounds < state[0] && x != 0u; rounds++) { x = (x * x + 7u) | 1u; }
    state[1] = rounds;
  }
end
expect state[1] = 70000
";

/// It asks the driver itself, since a version's number does not tell what a distribution has patched.
pub fn cuts_loops(backend: &mut dyn Backend, deadline: Instant) -> bool {
    let environment = Environment { audit: Some(AuditMode::Off), ..Environment::of(backend.capabilities()) };
    case::load_source(Source::new("loop probe", PROBE), &environment)
        .and_then(|file| file.cases[0].build(&environment, deadline))
        .is_ok_and(|probe| super::run(&probe, backend, deadline).status == Status::Fail)
}
