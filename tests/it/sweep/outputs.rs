//! No output replaces an input or a file of another kind, and none is lost without a word.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};

use super::*;

fn one_case() -> Suite {
    Suite::new(&[("cases/a.gtest", &passing("t", 1)), ("a.s", "s_endpgm\n")])
}

#[test]
fn a_report_replaces_only_a_report() {
    let suite = one_case();
    for (name, text) in
        [("package.json", "{\"version\": 1}"), ("pom.xml", "<project/>"), ("index.html", "<p>")]
    {
        suite.write(name, text);
        for command in ["run --device cpu", "check", "run missing.gtest", "merge missing"] {
            suite.gtest(&format!("{command} --report {name}")).refuses("no report of gtest");
            assert_eq!(suite.read(name), text);
        }
        suite.write(name, "");
        for _ in 0..2 {
            suite.run(&format!("--report {name}")).ends(0, "1 passed, 0 failed, 0 skipped");
        }
    }
}

#[test]
fn a_forgotten_name_after_report_loses_no_report() {
    let suite = Suite::new(&[("cases/a.gtest", &failing("t")), ("cases/b.gtest", &passing("t", 1))]);
    for name in ["a", "b"] {
        suite.run(&format!("cases/{name}.gtest --report {name}.json --report {name}.xml"));
    }
    let before = ["a.json", "a.xml"].map(|name| suite.read(name));
    suite.gtest("merge --report a.json b.json").refuses("a run's own report");
    suite.gtest("merge --report a.xml b.xml").refuses("the first of a list");
    suite.gtest("run --report a.json b.json").refuses("the first of a list");
    assert_eq!(["a.json", "a.xml"].map(|name| suite.read(name)), before);
    for _ in 0..2 {
        suite.gtest("merge a.json b.json --report all.json").ends(1, "1 passed, 1 failed, 0 skipped");
    }
    suite.gtest("merge ./all.json --report all.json").refuses("also an input");
}

#[test]
fn links_pipes_and_modes_are_respected() {
    let suite = one_case();
    let mode = |name| suite.path(name).metadata().unwrap().permissions().mode() & 0o777;
    symlink("real/out.json", suite.path("link.json")).unwrap();
    suite.run("--report link.json");
    fs::set_permissions(suite.path("real/out.json"), Permissions::from_mode(0o600)).unwrap();
    suite.run("--report link.json");
    assert!(suite.path("link.json").is_symlink() && suite.read("real/out.json").contains("\"pass\""));
    assert_eq!(mode("real/out.json"), 0o600);
    fs::set_permissions(suite.path("real/out.json"), Permissions::from_mode(0o444)).unwrap();
    suite.run("--report link.json").refuses("read-only");

    assert!(suite.program("mkfifo").arg("pipe.json").status().unwrap().success());
    let pipe = suite.path("pipe.json");
    let reader = std::thread::spawn(move || fs::read_to_string(pipe).unwrap());
    suite.run("--report pipe.json");
    assert!(suite.path("pipe.json").metadata().unwrap().file_type().is_fifo());
    assert!(reader.join().unwrap().contains("\"pass\""));
}

#[test]
fn asm_replaces_only_machine_code() {
    let suite = one_case();
    suite.gtest("asm a.s -o cases/a.gtest").refuses("not machine code");
    suite.write("kernel.o", "\x7fELF\0\0\0\0");
    suite.gtest("asm a.s -o kernel.o").refuses("not machine code");
    suite.gtest("asm a.s -o a.bin");
    suite.write("a.s", "s_nop 0\ns_endpgm\n");
    assert_eq!(suite.gtest("asm a.s -o a.bin").code, Some(0));
    assert_eq!(fs::read(suite.path("a.bin")).unwrap().len(), 8);
}

#[test]
fn a_dump_replaces_no_input_and_no_other_file() {
    let case = |start: &str| format!("{start}\nshader rdna2\nend\nexpect x = i\n");
    let suite = Suite::new(&[("cases/a.gtest", &case("buffer x: u32[4] = i"))]);
    for _ in 0..2 {
        suite.run("--dump .").ends(0, "1 passed, 0 failed, 0 skipped");
    }
    suite.write("cases/b.gtest", &case("buffer x: u32[4] = file(\"a/a/x.npy\")"));
    suite.run("--dump . --filter a.gtest").refuses("which a case reads");
    fs::remove_file(suite.path("cases/b.gtest")).unwrap();
    suite.write("cases/a.gtest", &case("buffer x: u32[4]\nskip \"later\"\nx = file(\"a/a/x.npy\")"));
    suite.run("--dump .");
    assert!(suite.has("cases/a/a/x.npy"));

    suite.write("cases/a.gtest", &case("buffer x: u32[4] = i"));
    suite.write("cases/a/a/x.npy", "my notes");
    assert_eq!(suite.run("--dump .").says("no NumPy array").statuses(), ["error"]);
    assert_eq!(suite.read("cases/a/a/x.npy"), "my notes");
}

#[test]
fn output_to_a_full_disk_is_status_2() {
    let suite = one_case();
    suite.gtest("asm a.s -o a.bin");
    let of_a_case = ["show cases", "trace cases", "run --list", "run --device cpu", "check"];
    for command in of_a_case.into_iter().chain(["disasm a.bin", "ops", "completions bash", "--help"]) {
        let full = File::options().write(true).open("/dev/full").unwrap();
        suite
            .finish(suite.command(command).stdout(full).output().unwrap())
            .refuses("cannot write the output");
    }
}

#[test]
fn init_leaves_no_file_that_it_could_not_fill() {
    let suite = Suite::new(&[]);
    let mut limited = suite.program("sh");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 0; exec \"$0\" init", env!("CARGO_BIN_EXE_gtest")]);
    suite.finish(limited.output().unwrap()).refuses("cannot write");
    assert_eq!(fs::read_dir(suite.path("cases")).unwrap().count(), 0);
}

#[test]
fn after_a_kill_the_report_is_not_the_last_runs() {
    let suite = one_case();
    suite.run("--report out.json --report out.xml");
    suite.write("cases/b.gtest", &endless("t"));
    let mut running =
        Running::start(&mut suite.run_command("--report out.json --report out.xml --timeout 1000000"));
    running.wait_for("cases/a.gtest: 1 pass");
    running.signal(Signal::KILL);
    assert!(suite.read("out.json").contains("\"complete\": false"));
    assert!(suite.read("out.xml").contains("the sweep ended before every case had run"));
}
