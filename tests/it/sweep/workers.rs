//! Whatever happens to a worker costs one case, and no worker outlives its sweep.

use super::*;

/// The second case never ends, so a signal sent once the first has passed always meets it.
fn suite_with_endless_case() -> Suite {
    Suite::new(&[
        ("cases/a.gtest", &(passing("first", 1) + &endless("victim") + &passing("third", 3))),
        ("cases/b.gtest", &matrix("rest", 3)),
    ])
}

/// The victim waits for whatever the test does to it.
fn start_and_reach_victim(suite: &Suite, arguments: &str) -> (Running, Pid) {
    let mut running =
        Running::start(&mut suite.run_command(&format!("--jobs 1 --verbose --timeout 1000000 {arguments}")));
    running.wait_for("pass cases/a.gtest::first");
    let [worker] = running.workers()[..] else { panic!("expected one worker") };
    (running, worker)
}

#[test]
fn a_killed_worker_costs_one_case() {
    let suite = suite_with_endless_case();
    let (running, worker) = start_and_reach_victim(&suite, "");
    kill_process(worker, Signal::KILL).unwrap();
    let run = running.finish(&suite);
    run.ends(1, "5 passed, 1 failed, 0 skipped").says("SIGKILL");
    assert_eq!(run.statuses(), ["pass", "crash", "pass", "pass", "pass", "pass"]);
}

#[test]
fn a_stopped_worker_costs_one_case() {
    let suite = suite_with_endless_case();
    let run = with_one_timeout("running the case took longer", |seconds| {
        let mut running =
            Running::start(&mut suite.run_command(&format!("--jobs 1 --verbose --timeout {seconds}")));
        running.wait_for("cases/a.gtest");
        let workers = running.workers();
        workers.iter().for_each(|&worker| _ = kill_process(worker, Signal::STOP));
        let run = running.finish(&suite);
        assert!(workers.into_iter().all(|worker| parent_if_alive(worker).is_none()));
        run
    });
    assert_eq!(
        run.says("its worker was killed").statuses(),
        ["pass", "timeout", "pass", "pass", "pass", "pass"]
    );
}

#[test]
fn a_case_that_shared_a_pipeline_is_run_again_alone() {
    let suite = suite_with_endless_case();
    let (running, worker) = start_and_reach_victim(&suite, "--device llvmpipe");
    // The next worker reads the file anew, and so passes the case if it runs it again.
    suite.write("cases/a.gtest", &(passing("first", 1) + &passing("victim", 2) + &passing("third", 3)));
    kill_process(worker, Signal::KILL).unwrap();
    running.finish(&suite).ends(0, "6 passed, 0 failed, 0 skipped");
}

#[test]
fn ctrl_c_ends_the_workers_and_still_writes_the_reports() {
    let suite = suite_with_endless_case();
    let (running, worker) = start_and_reach_victim(&suite, "--report junit.xml --snapshots accept");
    running.signal(Signal::INT);
    let run = running.finish(&suite);
    run.ends(130, "1 passed, 0 failed, 0 skipped");
    assert_eq!(run.report["complete"], false);
    assert!(suite.read("junit.xml").contains("the sweep ended before every case had run"));
    assert_eq!(parent_if_alive(worker), None);
    assert!(suite.read("snapshots/a.snap").contains("first:"));
    assert_eq!(std::fs::read_dir(suite.path("snapshots")).unwrap().count(), 1);
}

#[test]
fn a_killed_sweep_leaves_no_worker() {
    let suite = suite_with_endless_case();
    let (running, worker) = start_and_reach_victim(&suite, "");
    running.signal(Signal::KILL);
    wait_until("the worker is still running", || parent_if_alive(worker).is_none());
}

#[test]
fn the_timeout_covers_reading_a_file() {
    let suite = Suite::new(&[("cases/b.gtest", &passing("after", 1))]);
    assert!(suite.program("mkfifo").arg("cases/a.gtest").status().unwrap().success());
    let run =
        with_one_timeout("reading the file", |seconds| suite.run(&format!("--timeout {seconds} --jobs 1")));
    assert_eq!(run.statuses(), ["timeout", "pass"]);
}

#[test]
fn the_timeout_covers_a_compiler_that_hangs() {
    let stuck = "test \"stuck\"\nbuffer out: u32[1]\nshader glsl from \"pipe\"\nexpect out = 1\n";
    let suite = Suite::new(&[("cases/a.gtest", &(passing("before", 1) + stuck + &passing("after", 1)))]);
    assert!(suite.program("mkfifo").arg("cases/pipe").status().unwrap().success());
    let run =
        with_one_timeout("compiling the case", |seconds| suite.run(&format!("--timeout {seconds} --jobs 1")));
    assert_eq!(run.statuses(), ["pass", "timeout", "pass"]);
}

/// Three cases of one shader. Only the second has `n` set to `harmful`.
fn glsl_suite(harmful: u32, body: &str) -> Suite {
    let text = format!(
        "for n in [1, {harmful}, 2]
buffer data: u32[2] = [n, 0]
shader glsl
  #version 450
  layout(local_size_x = 1) in;
  layout(binding = 0) volatile buffer Data {{ uint n; uint result; }};
  shared uint cells[4];
  void main() {{ {body} }}
end
expect data[1] = 7
"
    );
    Suite::new(&[("cases/a.gtest", &text)])
}

/// A segfault itself cannot be had for sure: a wild store may land on mapped memory, or be caught.
#[test]
fn a_fatal_signal_in_a_driver_costs_one_case() {
    let suite = glsl_suite(0, "while (n == 0) { result += 1; } result = 7;");
    let mut command = suite.run_command("--device swiftshader --jobs 1 --verbose --timeout 1000000");
    let mut running = Running::start(command.env("VK_ICD_FILENAMES", SWIFTSHADER));
    running.wait_for("pass cases/a.gtest::a[n=1]");
    running.workers().into_iter().for_each(|worker| kill_process(worker, Signal::ILL).unwrap());
    assert_eq!(running.finish(&suite).says("SIGILL").statuses(), ["pass", "crash", "pass"]);
}

#[test]
fn a_drivers_hang_costs_one_case() {
    let suite = glsl_suite(0, "while (n == 0) { result += 1; } result = 7;");
    let run = with_one_timeout(STILL_RUNNING, |seconds| {
        suite.run_with(
            &[("VK_ICD_FILENAMES", SWIFTSHADER)],
            &format!("--device swiftshader --jobs 1 --timeout {seconds}"),
        )
    });
    assert_eq!(run.statuses(), ["pass", "timeout", "pass"]);
}

#[test]
fn a_compiler_that_ends_its_worker_ahead_of_its_turn_costs_only_its_own_case() {
    let settings = "shaders:\n  compilers:\n    fatal:\n      command: sh -c 'kill -KILL $PPID' {output}\n";
    let suite = Suite::new(&[("gtest.yaml", settings)]);
    let fatal = 40;
    for n in 0..70 {
        let text = if n == fatal { "shader fatal\nend\nexpect v0 = 0\n".to_owned() } else { passing("t", n) };
        suite.write(&format!("cases/{n:02}.gtest"), &text);
    }
    let run = suite.run("--device llvmpipe --jobs 4 --worker-spacing 1000000");
    run.ends(1, "69 passed, 1 failed, 0 skipped");
    assert_eq!(run.statuses()[fatal as usize], "crash");
}

#[test]
fn pipelines_that_were_compiled_ahead_serve_their_own_cases() {
    let case = |n: u32| {
        let shader =
            "@group(0) @binding(0) var<storage, read_write> b: u32;\n@compute @workgroup_size(1) fn main()";
        format!("buffer b: u32[1]\nshader wgsl\n{shader} {{ b = {n}; }}\nend\nexpect b[0] = {}\n", n.max(1))
    };
    let suite = Suite::new(&[]);
    (0..70).for_each(|n| suite.write(&format!("cases/{n:02}.gtest"), &case(n)));
    suite
        .run("--device llvmpipe --jobs 4 --worker-spacing 1000000")
        .ends(1, "69 passed, 1 failed, 0 skipped");
}

#[test]
fn what_a_driver_prints_does_not_disturb_the_run() {
    let suite = Suite::new(&[("cases/a.gtest", &matrix("m", 2))]);
    let chatty = [("VK_LOADER_DEBUG", "all"), ("LP_DEBUG", "cs"), ("NIR_DEBUG", "print")];
    let run = suite.run_with(&chatty, "--device llvmpipe");
    run.ends(0, "2 passed, 0 failed, 0 skipped");
    assert_eq!(run.stderr, "");
    assert_ne!(suite.run_with(&chatty, "--device llvmpipe --verbose").stderr, "");
}

#[test]
fn results_come_in_one_order_for_any_number_of_jobs() {
    let suite = Suite::new(&[
        ("cases/big.gtest", &(matrix("m", 150) + &failing("wrong"))),
        ("cases/bad.gtest", "expect"),
    ]);
    (0..40).for_each(|n| suite.write(&format!("cases/small/{n}.gtest"), &passing("one", n)));
    let [one, many] = [1, 5].map(|jobs| suite.run(&format!("--snapshots off --slowest 0 --jobs {jobs}")));
    one.ends(1, "190 passed, 2 failed, 0 skipped");
    assert_eq!(one.column("id"), many.column("id"));
    assert_eq!(one.stdout, many.stdout);
}

#[test]
fn one_files_cases_spread_over_the_workers() {
    let suite = Suite::new(&[("cases/a.gtest", &(endless("a") + &endless("b") + &endless("c")))]);
    let running = Running::start(&mut suite.run_command("--jobs 3 --timeout 1000000"));
    wait_until("the cases run in one worker", || running.workers().len() == 3);
}
