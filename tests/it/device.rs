//! What the command makes of a driver, and of the validation layer.

use crate::suite::Suite;

#[test]
fn validation_fails_every_case_that_repeats_a_mistake() {
    let suite = Suite::new(&[("cases/a.gtest", include_str!("../data/invalid_layout.gtest"))]);
    assert_eq!(suite.run("-j1 --device vulkan --snapshots off").statuses(), ["pass"; 14]);
    assert_eq!(suite.run("-j1 --device vulkan --snapshots off --validate").statuses(), ["fail"; 14]);
}
