//! Every rule and limit of the language, shown firing.
//!
//! A file in `tests/rules` is a series of cases, each under a line `=== STATUS: text of its message`.
//! `NOP` in one stands for a shader that does nothing.

use std::path::Path;
use std::time::{Duration, Instant};

use gtest_engine::internal::backend::Backend;
use gtest_engine::internal::backend::reference::Reference;
use gtest_engine::internal::backend::vulkan::Vulkan;
use gtest_engine::internal::backend::vulkan::driver::Device;
use gtest_engine::internal::base::diag::Source;
use gtest_engine::internal::case::{self, Environment};
use gtest_engine::internal::check::{self, Outcome, Status};

use crate::suite::PATIENCE;

const NOP: &str = "shader rdna2\ns_nop 0\nend";

fn run_on(backend: &mut dyn Backend, path: &Path, text: &str) -> Vec<(String, Outcome)> {
    let environment = Environment::of(backend.capabilities());
    let error = |error: gtest_engine::internal::base::diag::Diagnostic| {
        Outcome::new(check::Reason::Error, error.to_string())
    };
    let file = match case::load_source(Source::new(path, &text.replace("NOP", NOP)), &environment) {
        Ok(file) => file,
        Err(diagnostic) => return vec![(String::new(), error(diagnostic))],
    };
    let deadline = Instant::now() + PATIENCE;
    let run = |plan: &case::CasePlan| {
        let outcome = plan.build(&environment, deadline).map(|case| check::run(&case, backend, deadline));
        (plan.name().to_owned(), outcome.unwrap_or_else(error))
    };
    file.cases.iter().map(run).collect()
}

fn run(text: &str) -> Vec<(String, Outcome)> {
    run_on(&mut Reference, Path::new("case.gtest"), text)
}

fn only(text: &str) -> Outcome {
    let mut outcomes = run(text);
    assert_eq!(outcomes.len(), 1);
    outcomes.remove(0).1
}

fn holds_on(mut backend: impl Backend, name: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/rules").join(name);
    let text = std::fs::read_to_string(&path).unwrap();
    let mut wrong = Vec::new();
    for block in text.split("=== ").skip(1) {
        let (heading, case) = block.split_once('\n').unwrap();
        let (status, fragment) = heading.split_once(": ").unwrap_or((heading, ""));
        for (name, outcome) in run_on(&mut backend, &path, case) {
            let is_located = matches!(status, "pass" | "skip") || outcome.message.contains("--> ");
            if format!("{:?}", outcome.status).to_lowercase() != status
                || !outcome.message.contains(fragment)
                || !is_located
            {
                wrong.push(format!(
                    "=== {heading}\n{case}gave {:?} for {name}\n{}\n",
                    outcome.status, outcome.message
                ));
            }
        }
    }
    assert!(wrong.is_empty() && text.contains("=== "), "{}", wrong.join("\n"));
}

fn vulkan() -> Vulkan {
    Vulkan::new(Device::open(&Default::default()).unwrap())
}

#[test]
fn syntax() {
    holds_on(Reference, "syntax.txt");
}

#[test]
fn statements() {
    holds_on(Reference, "statements.txt");
}

#[test]
fn draws() {
    holds_on(vulkan(), "draws.txt");
}

#[test]
fn places() {
    holds_on(Reference, "places.txt");
}

#[test]
fn formulas() {
    holds_on(Reference, "formulas.txt");
}

#[test]
fn ranges_and_lists() {
    holds_on(Reference, "ranges.txt");
}

#[test]
fn unset_values() {
    holds_on(Reference, "unset.txt");
    holds_on(vulkan(), "unset.txt");
}

#[test]
fn checks() {
    holds_on(Reference, "checks.txt");
}

#[test]
fn rdna2_shaders() {
    holds_on(Reference, "rdna2.txt");
    holds_on(vulkan(), "rdna2.txt");
}

#[test]
fn compilers_output() {
    holds_on(Reference, "producers.txt");
    holds_on(vulkan(), "producers.txt");
}

#[test]
fn bindings_and_device_limits() {
    holds_on(vulkan(), "bindings.txt");
}

#[test]
fn images_and_samplers() {
    holds_on(vulkan(), "images.txt");
}

#[test]
fn other_shaders() {
    holds_on(vulkan(), "modules.txt");
}

#[test]
fn compiling_shaders() {
    holds_on(vulkan(), "compiling.txt");
}

#[test]
fn control_of_the_device() {
    holds_on(vulkan(), "control.txt");
}

fn assert_error(text: &str, fragment: &str) {
    let outcome = only(text);
    assert_eq!(outcome.status, Status::Error, "{}", outcome.message);
    assert!(outcome.message.contains(fragment), "{}", outcome.message);
}

#[test]
fn nesting_is_allowed_to_256_and_no_deeper() {
    let nestings: [fn(usize) -> String; 8] = [
        |n| format!("v1 = {}7{}", "(".repeat(n), ")".repeat(n)),
        |n| format!("v1 = {}7{}", "abs(".repeat(n), ")".repeat(n)),
        |n| format!("v1 = {}7{}", "[".repeat(n), "][0]".repeat(n)),
        |n| format!("v1 = {}7{}", "max(".repeat(n), " for j in 0..1)".repeat(n)),
        |n| format!("v1 = {}7", "-".repeat(n)),
        |n| format!("v1 = {}7{}", "lane < 99 ? ".repeat(n), " : 0".repeat(n)),
        |n| format!("{}v1 = 7\n{}", "repeat 1\n".repeat(n), "end\n".repeat(n)),
        |n| {
            (1..n).fold("let a0 = 7".to_owned(), |text, k| format!("{text}\nlet a{k} = a{}", k - 1))
                + &format!("\nv1 = a{}", n - 1)
        },
    ];
    for nesting in nestings {
        let case = |depth| format!("{}\nNOP\nexpect v1 = 7", nesting(depth));
        let outcome = only(&case(256));
        assert_eq!(outcome.status, Status::Pass, "{}", outcome.message);
        assert_error(&case(257), "limit of 256");
        assert_error(&case(5000), "limit of 256");
    }
    assert_error(
        &format!("shader rdna2\ns_nop ${{{}0{}}}\nend", "(".repeat(9999), ")".repeat(9999)),
        "limit of 256",
    );
}

#[test]
fn a_long_run_of_operators_is_not_nesting() {
    let sum = format!("v1 = lane{}\nNOP\nexpect v1 = lane + 20000", " + 1".repeat(20_000));
    assert_eq!(only(&sum).status, Status::Pass);
    let arms: String = (0..1000).map(|k| format!("lane == {k} ? {} : ", 2 * k)).collect();
    assert_eq!(only(&format!("v1 = lane * 2\nNOP\nexpect v1 = {arms}any")).status, Status::Pass);
}

#[test]
fn a_chain_of_lets_does_not_double_with_each() {
    let firsts = ["after(x[lane])", "sum(x[j] for j in lane..lane + 1)", "[u32(j) for j in 0..32][lane]"];
    let steps = ["A % 2 == 0 ? A + 1 : A + 1", "lane >> K & 1 == 0 ? A + 1 : 1 + A", "(A < 9 ? A : A) + 1"];
    for (first, step) in firsts.iter().flat_map(|first| steps.map(|step| (first, step))) {
        let next = |k: usize| step.replace('A', &format!("a{k}")).replace('K', &k.to_string());
        let chain: String = (0..40).map(|k| format!("let a{} = {}\n", k + 1, next(k))).collect();
        let text =
            format!("buffer x: u32[32] = i\nlet a0 = {first}\n{chain}NOP\nassert a40 == after(v0) + 40");
        let outcome = only(&text);
        assert_eq!(outcome.status, Status::Pass, "{first}; {step}: {}", outcome.message);
    }
}

#[test]
fn a_let_that_many_untaken_branches_use_is_no_error() {
    let arms: String = (0..50).map(|k| format!("lane == {} ? before : ", 100 + k)).collect();
    let text = format!("buffer x: u32[4] = 0\nlet before = x[0 - 1]\nNOP\nexpect v0 = {arms}lane");
    assert_eq!(only(&text).status, Status::Pass);
}

#[test]
fn ids_show_as_many_values_as_tell_the_rows_apart() {
    let ids = |lines: &str| -> Vec<String> {
        run(&format!("test \"t\"\n{lines}\nNOP\nexpect v0 = lane")).into_iter().map(|(id, _)| id).collect()
    };
    assert_eq!(ids("for T in [i32, f32]\nfor k in 3..4"), ["t[T=i32,k=3]", "t[T=f32,k=3]"]);
    assert_eq!(ids("for a, b in [(1, 5), (2, 5), (2, 6)]"), ["t[a=1]", "t[a=2,b=5]", "t[a=2,b=6]"]);
    assert_eq!(ids("for x in [lane  + 1, 2 * 3]"), ["t[x=lane + 1]", "t[x=6]"]);
    assert_eq!(ids("for op, want in [(\"or\", v1 | v2), (\"and\", v1 & v2)]"), ["t[op=or]", "t[op=and]"]);
    assert_eq!(ids("for n in 1..3\nfor k in 0..n"), ["t[n=1,k=0]", "t[n=2,k=0]", "t[n=2,k=1]"]);
    assert_eq!(ids("skip \"no\"\nfor k in 0..2"), ["t[k=0]", "t[k=1]"]);
    assert_eq!(run("NOP\nexpect v0 = lane")[0].0, "case");
}

#[test]
fn a_file_saved_any_way_gives_the_same_result() {
    let clean = "test \"é\"\nv1 = lane +\n  1 # ünï\nshader rdna2\n  v_mov_b32 v2, v1\nend\nexpect v2 = [j + 1 for j in 0..32]\n";
    let expected = only(clean).entry.unwrap();
    let variants = [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace(' ', "\t"),
        clean.replace('\n', " \t\n"),
        clean.replace('\n', "\n\n"),
        clean.replace("v_mov_b32", "V_MOV_B32"),
        clean.trim_end().to_owned(),
    ];
    for variant in variants {
        assert_eq!(only(&variant).entry.as_ref(), Some(&expected), "{variant:?}");
    }
}

fn recorded(text: &str) -> String {
    let outcome = only(text);
    assert_eq!(outcome.status, Status::Pass, "{}", outcome.message);
    serde_yaml::to_string(&outcome.entry).unwrap()
}

#[test]
fn draws_depend_on_the_seed_and_on_their_own_statements_alone() {
    let draws = |before: &str, after: &str| {
        recorded(&format!("{before}\nbuffer b: u32[4] = random(u32)\n{after}\nNOP\nsnapshot b"))
    };
    assert_eq!(draws("", ""), draws("test \"other\"\nbuffer a: u8[9] = random(u8)", "v1 = random(u32)"));
    assert_eq!(draws("", ""), draws("seed 0", ""));
    assert_ne!(draws("", ""), draws("seed 1", ""));
    assert_ne!(draws("", ""), draws("", "b = random(u32)"));

    let seeded = Environment { seed: Some(1), ..Environment::default() };
    let file = case::load_source(
        Source::new("a.gtest", &format!("buffer b: u32[4] = random(u32)\n{NOP}\nsnapshot b")),
        &seeded,
    )
    .unwrap();
    let deadline = Instant::now() + PATIENCE;
    let outcome = check::run(&file.cases[0].build(&seeded, deadline).unwrap(), &mut Reference, deadline);
    assert_eq!(serde_yaml::to_string(&outcome.entry).unwrap(), draws("seed 1", ""));
}

#[test]
fn what_a_check_leaves_open_is_recorded_as_open() {
    let with = |value: &str, check: &str| {
        recorded(&format!("buffer b: f32[2] = {value}\nbuffer c: u32[1] = 0\nNOP\nexpect c = 0\n{check}"))
    };
    for (one, other, check) in [
        ("1.0", "2.0", "expect b = any"),
        ("1.0", "2.0", "expect b = oneof(1.0, 2.0)"),
        ("1.0", "1.01", "expect b = 1.0 within 0.1"),
        ("nan(f32, 1)", "nan(f32, 2)", "expect b = nan"),
        ("[1.0, 2.0]", "[2.0, 1.0]", "expect b = [1.0, 2.0] unordered"),
        ("1.0", "-1.0", "expect b = 1.0 mask 0x7fffffff"),
        ("1.0", "2.0", "expect b[j] = after(b[1 - j])"),
        ("1.0", "2.0", "assert after(b[0]) > 0"),
        ("driver == \"cpu\" ? 1.0 : 2.0", "driver == \"cpu\" ? 3.0 : 4.0", "expect b[j] = b[j]"),
        ("1.0", "2.0", "expect b = any\ndispatch\nexpect b[j] = b[j]"),
    ] {
        assert_eq!(with(one, check), with(other, check), "{check}");
    }
    assert_ne!(with("1.0", "expect b[j] = b[j]"), with("2.0", "expect b[j] = b[j]"));
    assert_ne!(
        with("nan(f32, 1)", "expect b[j] = b[j] exact"),
        with("nan(f32, 2)", "expect b[j] = b[j] exact")
    );
    assert!(with("1.5", "expect b[j] = j == 0 ? any : 1.5").contains("open 1.5"));
    assert!(with("1.5", "expect b = any\nb = 2.5\nexpect b[j] = b[j]").contains("2.5 2.5"));
}

#[test]
fn a_long_result_is_cut_and_its_hash_sees_every_value() {
    let with = |formula: &str| recorded(&format!("buffer b: u32[200000] = {formula}\nNOP\nsnapshot b"));
    let plain = with("i");
    assert!(
        plain.len() < 3000 && plain.contains("i=8: 8 9 10 11 12 13 14 15") && plain.contains("200000 values"),
        "{plain}"
    );
    assert_ne!(plain, with("i == 199999 ? 0 : i"));
    assert_ne!(plain, with("i == 1000 ? 1001 : i == 1001 ? 1000 : i"));
    assert_eq!(plain, with("sum(i for j in 0..1)"));
}

#[test]
fn a_snapshot_tells_one_nan_from_another_unless_the_stored_entry_left_it_open() {
    for (length, at) in [(2, 1), (3000, 2999)] {
        let entry = |payload: u32, check: &str| {
            only(&format!("buffer b: f32[{length}] = i == {at} ? nan(f32, {payload}) : 1.0\nNOP\n{check}"))
                .entry
                .unwrap()
        };
        assert!(entry(1, "snapshot b").matches(&entry(1, "snapshot b")));
        assert!(!entry(1, "snapshot b").matches(&entry(2, "snapshot b")));
    }
    let stored = serde_yaml::from_str("- place: b as f32\n  values:\n    i=0: 1.0 nan(open)").unwrap();
    let matches = |values: &str| {
        only(&format!("buffer b: f32[] = {values}\nNOP\nsnapshot b")).entry.unwrap().matches(&stored)
    };
    assert!(matches("[1.0, -snan(f32, 5)]") && !matches("[1.0, inf]") && !matches("[2.0, nan]"));
}

#[test]
fn only_a_tolerance_that_hides_an_idle_shader_gets_a_note() {
    let note = |check: &str| {
        only(&format!("buffer b: f32[2] = [0.0, 1.0]\nshader rdna2\ns_nop 0\nend\n{check}")).message
    };
    assert!(note("expect b = i + 0.01 within 0.1").starts_with("note: "));
    assert_eq!(note("expect b = i within 0.1"), "");
}

#[test]
fn a_statement_that_doubles_is_refused() {
    let lets: String = (0..40).map(|k| format!("let g{}(x) = g{k}(x + 1) + g{k}(x * 3)\n", k + 1)).collect();
    assert_error(
        &format!("let g0(x) = x\n{lets}NOP\nexpect v0 = g40(u32(lane))"),
        "limit of 1048576 operations",
    );
}

#[test]
fn a_mismatch_shows_the_check_the_count_and_a_table() {
    let outcome = only(
        "v1 = f32(lane)\nshader rdna2\nv_add_f32 v2, v1, v1\nend\nexpect v2 = lane == 3 ? next_up(v1 * 2) : v1 * 2",
    );
    let words = outcome.message.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in [
        "1 of 32 lanes of `v2` differs",
        "case.gtest:5:1",
        "expect v2 = lane == 3",
        "at v1 expected hex actual hex ulp lane 3 3.0 6.0000005 0x40c00001 6.0 0x40c00000 1",
    ] {
        assert!(words.contains(part), "{part} is not in\n{}", outcome.message);
    }
    assert_eq!(outcome.mismatches[0].map.cells, format!("ooox{}", "o".repeat(28)));
}

#[test]
fn evaluation_stops_at_the_deadline() {
    let source = Source::new(
        "a.gtest",
        &format!("v1 = sum((j + lane) & 1 for j in 0..1 << 60)\n{NOP}\nexpect v1 = 0"),
    );
    let (environment, deadline) = (Environment::default(), Instant::now() + Duration::from_secs(2));
    let case =
        case::load_source(source, &environment).unwrap().cases[0].build(&environment, deadline + PATIENCE);
    assert_eq!(check::run(&case.unwrap(), &mut Reference, deadline).status, Status::Timeout);
}

fn npy(header: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{header:<117}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

#[test]
fn files_fill_buffers_and_a_wrong_one_is_named() {
    let directory = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| std::fs::write(directory.path().join(name), bytes).unwrap();
    write("raw data.bin", &[1, 0, 2, 0, 3, 0]);
    write(
        "c.npy",
        &npy(
            "{'descr': '<u2', 'fortran_order': False, 'shape': (2, 3), }",
            &[0, 0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 0],
        ),
    );
    write(
        "f.npy",
        &npy(
            "{'descr': '>u2', 'fortran_order': True, 'shape': (2, 3), }",
            &[0, 0, 0, 3, 0, 1, 0, 4, 0, 2, 0, 5],
        ),
    );
    write("short.npy", &npy("{'descr': '<f4', 'fortran_order': False, 'shape': (2,), }", &[0; 7]));
    write("complex.npy", &npy("{'descr': '<c8', 'fortran_order': False, 'shape': (1,), }", &[0; 8]));
    let header =
        "{'descr': [('a', '>u2'), ('', '|V1'), ('x', '=u4', (2,))], 'fortran_order': False, 'shape': (1,), }";
    write("records.npy", &npy(header, &[0, 7, 9, 1, 0, 0, 0, 2, 0, 0, 0]));
    write("bits.npy", &npy("{'descr': '<V2', 'fortran_order': False, 'shape': (1,), }", &[0x80, 0x3f]));
    write("array.bin", &npy("{'descr': '<u2', 'fortran_order': False, 'shape': (1,), }", &[5, 0]));
    write("pointer.npy", b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 4\n");
    let mut archive = zip::ZipWriter::new(std::fs::File::create(directory.path().join("all.npz")).unwrap());
    archive.start_file("w.npy", zip::write::SimpleFileOptions::default()).unwrap();
    std::io::Write::write_all(&mut archive, &std::fs::read(directory.path().join("c.npy")).unwrap()).unwrap();
    archive.finish().unwrap();
    for (buffer, check, fragment) in [
        ("{a: u16, x: u32[2]}[] = file(\"records.npy\")", "[{a: 7, x: [1, 2]}]", ""),
        ("bf16[] = file(\"bits.npy\")", "1.0", ""),
        ("f32[][] = f32(file(\"c.npy\"))", "[[0, 1, 2], [3, 4, 5]]", ""),
        ("u16[][] = file(\"all.npz\", \"w\")", "i", ""),
        ("u8[] = raw_file(\"array.bin\")", "i == 0 ? 0x93 : any", ""),
        ("u16[] = file(\"all.npz\", \"x\")", "0", "it has no array \"x\", but [\"w\"]"),
        ("u8[] = file(\"all.npz\")", "0", "it is a zip archive"),
        ("u8[] = file(\"array.bin\")", "0", "it is a NumPy array"),
        ("u8[] = file(\"pointer.npy\")", "0", "Git LFS pointer"),
        ("u8[][] = file(\"raw data.bin\")", "0", "raw bytes have no shape"),
        ("u16[] = file(\"raw data.bin\")", "[1, 2, 3]", ""),
        ("u16[3] = i + 1", "file(\"raw data.bin\")", ""),
        ("u16[][3] = file(\"c.npy\")", "i", ""),
        ("u16[2][3] = file(\"f.npy\")", "i", ""),
        ("f32[2][3] = f32(file(\"c.npy\")[i / 3][i % 3])", "i", ""),
        ("u32[] = file(\"raw data.bin\")", "0", "the file has 6 bytes, and u32[1] takes 4"),
        ("u16[3][2] = file(\"c.npy\")", "0", "the file holds u16[2][3], and its place is u16[3][2]"),
        ("f32[2][3] = file(\"c.npy\")", "0", "expected f32, found a value of type u16"),
        ("f32[] = file(\"short.npy\")", "0", "its header says f32[2], and 7 bytes follow"),
        ("f32[] = file(\"complex.npy\")", "0", "<c8"),
        ("f32[] = file(\"absent.npy\")", "0", "cannot read"),
    ] {
        let text = format!("buffer b: {buffer}\nNOP\nexpect b = {check}");
        let outcome = run_on(&mut Reference, &directory.path().join("a.gtest"), &text).remove(0).1;
        let status = if fragment.is_empty() { Status::Pass } else { Status::Error };
        assert!(
            outcome.status == status && outcome.message.contains(fragment),
            "{buffer}: {}",
            outcome.message
        );
    }
}
