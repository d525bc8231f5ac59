//! The audit of AMD programs: each kind of hazard, its near misses, and compiled kernels with a piece taken out.

use std::fs;

use serde_json::Value;

use crate::suite::{Run, Suite};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn cases(run: &Run) -> &[Value] {
    run.report["cases"].as_array().unwrap()
}

/// A file in `tests/hazards` is named for its status and its kind.
#[test]
fn each_hazard_is_found_and_no_near_miss() {
    let folder = shlex::try_quote(&format!("{ROOT}/tests/hazards")).unwrap().into_owned();
    let on_cores = |cores| {
        Suite::new(&[]).run_with(&[("RAYON_NUM_THREADS", cores)], &format!("{folder} --snapshots off"))
    };
    let (run, other) = (on_cores("1"), on_cores("5"));
    assert_eq!(run.column("message"), other.column("message"));
    assert!(cases(&run).len() > 60);
    for case in cases(&run) {
        let name = case["file"].as_str().unwrap().rsplit('/').next().unwrap();
        let (status, kind) = name.trim_end_matches(".gtest").split_once('-').unwrap();
        let (id, hazard) = (&case["id"], &case["hazard"]);
        assert_eq!(case["status"], status, "{id}");
        assert_eq!(hazard["kind"].as_str(), (status == "fail").then_some(kind), "{id}");
        if status == "fail" && ["race", "unwaited"].contains(&kind) {
            assert_eq!(hazard["lines"].as_array().unwrap().len(), 2, "{id}");
        }
    }
}

#[test]
fn deleting_any_barrier_or_wait_from_a_compiled_kernel_is_caught() {
    let suite = Suite::new(&[]);
    let mut count = 0;
    for name in ["lds_matmul_w32", "lds_scan_w32", "lds_wave_roles_w64"] {
        let text = fs::read_to_string(format!("{ROOT}/cases/compiled/{name}.gtest")).unwrap();
        let lines: Vec<&str> = text.lines().collect();
        for index in (0..lines.len()).filter(|&index| {
            ["  s_barrier", "  s_waitcnt"].iter().any(|start| lines[index].starts_with(start))
        }) {
            let without = [&lines[..index], &[""], &lines[index + 1..]].concat();
            suite.write(&format!("cases/{name}_{}.gtest", index + 1), &without.join("\n"));
            count += 1;
        }
    }
    let run = suite.run("--snapshots off");
    assert_eq!(cases(&run).len(), count);
    let is_caught = |case: &&Value| {
        case["hazard"].is_object() || case["message"].as_str().unwrap().contains("has waited for")
    };
    let missed: Vec<&Value> =
        cases(&run).iter().filter(|case| !is_caught(case)).map(|case| &case["file"]).collect();
    assert!(missed.is_empty(), "{missed:?}");
}

#[test]
fn a_trace_shows_a_hazard_under_its_instruction() {
    let case = "threads 64\nlds 4\nv1 = 0\nshader rdna2
        ds_write_b32 v1, v0
        s_mov_b32 s4, 1
        end\nexpect s4 = 1";
    let run = Suite::new(&[("a.gtest", case)]).gtest("trace a.gtest --lane 63");
    let [store, hazard, next] = ["5: ds_write_b32", "race: wave 0 of group 0 writes", "6: s_mov_b32"]
        .map(|text| run.stdout.find(text).unwrap());
    assert!(store < hazard && hazard < next);
    assert_eq!(run.code, Some(1));
}

#[test]
fn the_ir_of_every_compiled_kernel_is_well_formed() {
    let files = fs::read_dir(format!("{ROOT}/cases/compiled")).unwrap().map(|entry| entry.unwrap().path());
    let suite = Suite::new(&[]);
    for file in files.filter(|file| file.extension().is_some_and(|extension| extension == "gtest")) {
        let output = suite.command("show --only ir").arg(&file).output().unwrap();
        assert!(
            output.stdout.starts_with(b"entry: go to block 0"),
            "{}: {}",
            file.display(),
            String::from_utf8_lossy(&output.stderr)
        );
    }
}
