//! Each file in `tests/verdicts` gives the status that starts its name.

use crate::suite::{STILL_RUNNING, Suite, with_one_timeout};

#[test]
fn each_guard_gives_its_verdict() {
    let directory = format!("{}/tests/verdicts", env!("CARGO_MANIFEST_DIR"));
    let directory = shlex::try_quote(&directory).unwrap();
    let run = with_one_timeout(STILL_RUNNING, |seconds| {
        Suite::new(&[])
            .gtest(&format!("run {directory} --snapshots off --timeout {seconds} --report report.json"))
    });
    run.ends(1, "2 passed, 12 failed, 0 skipped");
    for (file, status) in run.column("file").into_iter().zip(run.statuses()) {
        assert!(file.rsplit('/').next().unwrap().starts_with(&format!("{status}-")), "{file} gave {status}");
    }
}
