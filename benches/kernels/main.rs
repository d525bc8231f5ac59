//! Times compiled AMD kernels, and their GLSL twins, against the same C as a scalar loop on the host, and prints a table.
//!
//! Both sides are CPU time, so more cores do not flatter gtest. Its side is the whole command: reading
//! the files, running, auditing, and checking every result.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::Command;

use Form::{Glsl, Wave32, Wave64};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const USAGE: &str = "\
usage: cargo bench --bench kernels -- [--gtest PATH] [--device NAME] [--rounds N] [--keep FOLDER] [KERNEL...]

  --gtest PATH    default: the one that cargo built
  --device NAME   default: cpu
  --rounds N      runs of each side, in turn; the fastest counts (default 3)
  --keep FOLDER   leaves each kernel's case there, to profile

It needs clang-19, glslang and Linux.";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Wave32,
    Wave64,
    Glsl,
}

struct Row {
    kernel: &'static str,
    form: Form,
    lanes: usize,
    /// The most times the C loop that `--device cpu` may take.
    limit: Option<f64>,
}

const fn row(kernel: &'static str, form: Form, lanes: usize, limit: Option<f64>) -> Row {
    Row { kernel, form, lanes, limit }
}

const ROWS: [Row; 19] = [
    row("product", Wave32, 1 << 18, Some(5.0)),
    row("hash", Wave32, 1 << 18, Some(0.8)),
    row("polynomial", Wave32, 1 << 18, Some(0.5)),
    row("stencil", Wave32, 1 << 20, Some(8.0)),
    row("divergent", Wave32, 1 << 20, Some(3.0)),
    row("product", Wave64, 1 << 18, Some(5.0)),
    row("polynomial", Wave64, 1 << 18, Some(0.5)),
    row("tiled", Wave32, 1 << 18, None),
    row("mandelbrot", Wave32, 1 << 18, None),
    row("doubles", Wave32, 1 << 17, None),
    row("halves", Wave32, 1 << 18, None),
    row("dots", Wave32, 1 << 18, None),
    row("histogram", Wave32, 1 << 18, None),
    row("streaming", Wave32, 1 << 22, None),
    row("product", Glsl, 1 << 18, Some(10.0)),
    row("hash", Glsl, 1 << 18, Some(1.6)),
    row("polynomial", Glsl, 1 << 18, Some(1.0)),
    row("stencil", Glsl, 1 << 20, Some(16.0)),
    row("divergent", Glsl, 1 << 20, Some(6.0)),
];

/// The stencil reads this far past its last lane.
const MARGIN: usize = 1 << 14;

fn main() -> Result<()> {
    let (mut gtest, mut device, mut rounds) = (env!("CARGO_BIN_EXE_gtest").into(), "cpu".to_owned(), 3);
    let (scratch, mut kept, mut chosen) = (tempfile::tempdir()?, None, Vec::new());
    let mut arguments = std::env::args().skip(1).peekable();
    // `cargo test --all-targets` runs a benchmark with no arguments.
    if arguments.peek().is_none() {
        println!("{USAGE}");
        return Ok(());
    }
    while let Some(argument) = arguments.next() {
        let mut value = || arguments.next().ok_or(USAGE);
        match argument.as_str() {
            "--bench" => {}
            "--gtest" => gtest = fs::canonicalize(value()?)?,
            "--device" => device = value()?,
            "--rounds" => rounds = value()?.parse()?,
            "--keep" => kept = Some(std::path::absolute(value()?)?),
            kernel if ROWS.iter().any(|row| row.kernel == kernel) => chosen.push(argument),
            _ => return Err(USAGE.into()),
        }
    }
    println!("| Kernel | gtest | C loop | Ratio | Limit on `cpu` |\n| --- | --- | --- | --- | --- |");
    // A driver need not fuse GLSL's `fma`, and would then give other results than the C loop.
    let rows = ROWS.iter().filter(|row| row.form != Glsl || device == "cpu");
    for row in rows.filter(|row| chosen.is_empty() || chosen.iter().any(|name| name == row.kernel)) {
        let folder = kept.as_deref().unwrap_or(scratch.path()).join(format!("{}-{:?}", row.kernel, row.form));
        prepare(row, &folder)?;
        let (mut ours, mut theirs) = (f64::MAX, f64::MAX);
        for _ in 0..rounds {
            theirs = theirs.min(output(&folder, folder.join("host"), "")?.trim().parse()?);
            let before = seconds_of_children()?;
            output(
                &folder,
                &gtest,
                &format!("run case.gtest --snapshots off --timeout 3600 --device {device}"),
            )?;
            ours = ours.min(seconds_of_children()? - before);
        }
        let (Row { kernel, form, .. }, limit) =
            (row, row.limit.map_or(String::new(), |limit| limit.to_string()));
        println!("| `{kernel}`, {form:?} | {ours:.2} s | {theirs:.3} s | {:.2} | {limit} |", ours / theirs);
    }
    Ok(())
}

/// Compiles both sides, and writes the case. The host's program writes its files.
fn prepare(&Row { kernel, form, lanes, .. }: &Row, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    fs::write(folder.join("kernels.c"), include_str!("kernels.c"))?;
    let (common, inputs) = ("kernels.c -O2 -ffp-contract=off", lanes + MARGIN);
    let scalar = "-fno-vectorize -fno-slp-vectorize -march=native -lm -o host";
    output(
        folder,
        "clang-19",
        &format!("{common} {scalar} -DCHOSEN={kernel} -DLANES={lanes} -DINPUTS={inputs}"),
    )?;
    let shader = if form == Glsl {
        let text = format!("#version 450\n#define CHOSEN {kernel}\n{}", include_str!("kernels.comp"));
        fs::write(folder.join("kernels.comp"), text)?;
        "bind a binding 0\nbind b binding 1\nbind out binding 2\nshader glsl from \"kernels.comp\"".to_owned()
    } else {
        let size = if form == Wave64 { "-mwavefrontsize64" } else { "" };
        let gpu = "-x cl -cl-std=CL2.0 -cl-no-stdinc -target amdgcn-amd-amdhsa -mcpu=gfx1030 -nogpulib";
        output(folder, "clang-19", &format!("{gpu} {size} {common} -S -o kernels.s"))?;
        format!(
            "push address(a), address(b), address(out)\nshader rdna2 entry \"{kernel}\" from \"kernels.s\""
        )
    };
    let case = format!(
        "groups {groups}
buffer a: f32[{inputs}] = file(\"a.bin\")
buffer b: f32[{inputs}] = file(\"b.bin\")
buffer out: u32[{lanes}] = 0
{shader}
expect out = file(\"out.bin\")
",
        groups = lanes / 256
    );
    Ok(fs::write(folder.join("case.gtest"), case)?)
}

fn output(folder: &Path, program: impl AsRef<Path>, arguments: &str) -> Result<String> {
    let program = program.as_ref();
    let output = Command::new(program).args(arguments.split_whitespace()).current_dir(folder).output();
    let output = output.map_err(|error| format!("cannot run {}: {error}", program.display()))?;
    let [printed, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    if !output.status.success() {
        return Err(format!("{} {arguments} failed:\n{printed}{errors}", program.display()).into());
    }
    Ok(printed.into_owned())
}

/// The user and system time of all children that have ended, and of theirs, in Linux's ticks of 10 ms.
fn seconds_of_children() -> Result<f64> {
    let status = fs::read_to_string("/proc/self/stat")?;
    let fields = status.rsplit(')').next().unwrap_or_default().split_whitespace();
    Ok(fields.skip(13).take(2).map(str::parse::<f64>).sum::<std::result::Result<f64, _>>()? / 100.0)
}
