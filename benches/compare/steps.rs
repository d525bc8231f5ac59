//! What one step of a formula costs on one thread, in multiply-adds of a scalar loop.

use std::hint::black_box;
use std::time::Instant;

use crate::measure::{Caches, Job, in_turn};
use crate::{Options, Result};

/// A check, and the buffers that make it hold.
struct Workload {
    name: &'static str,
    setup: String,
    check: String,
    /// The steps that the job needs.
    steps: usize,
    /// The most that one may cost.
    target: f64,
}

fn workloads(shrink: usize) -> Vec<Workload> {
    let (n, long) = (512usize.div_ceil(shrink), (1usize << 22).div_ceil(shrink).next_power_of_two());
    let rows = 16.min(n);
    let product = |ty: &str| {
        format!(
            "buffer a: {ty}[{n}][{n}] = 1\nbuffer b: {ty}[{n}][{n}] = 2\nbuffer c: {ty}[{n}][{n}] = {}",
            2 * n
        )
    };
    let sum = format!("expect c[r][q] = sum(a[r][k] * b[k][q] for k in 0..{n})");
    let workload = |name, setup, check: &str, steps, target| Workload {
        name,
        setup,
        check: check.into(),
        steps,
        target,
    };
    vec![
        workload("A matrix product", product("f32"), &sum, n * n * n, 1.5),
        workload(
            "16 rows of it",
            product("f32"),
            &format!("{sum} where r < {rows}\nexpect c = any"),
            rows * n * n,
            10.0,
        ),
        workload("The product in f16", product("f16"), &sum, n * n * n, 5.0),
        workload(
            "A prefix sum",
            format!("buffer a: f32[{long}] = 1\nbuffer c: f32[{long}] = i"),
            "expect c[j] = sum(a[k] for k in 0..j)",
            long,
            25.0,
        ),
        workload(
            "`a[j] * b[j] + a[j]` in f16",
            format!(
                "buffer a: f16[{long}] = random(f16, -9, 9)\nbuffer b: f16[{long}] = 0.3\nbuffer c: f16[{long}] = a[i] * 0.3 + a[i]"
            ),
            "expect c[j] = a[j] * b[j] + a[j]",
            long,
            5.0,
        ),
        workload(
            "`unordered`",
            format!("buffer a: u32[{long}] = random(u32)\nbuffer c: u32[{long}] = a[{long} - 1 - i]"),
            "expect c = a unordered",
            long,
            50.0,
        ),
    ]
}

/// A check's time is what copies of it add to a run.
pub fn run(options: &Options) -> Result<()> {
    const COPIES: usize = 4;
    for Workload { name, setup, check, steps, target } in workloads(options.shrink) {
        let job = |label: &str, copies: usize| {
            let checks = format!("{check}\n").repeat(copies);
            let file = format!("{setup}\nshader rdna2\n  s_nop 0\nend\nexpect v0 = lane\n{checks}");
            Job::gtest(&options.gtest, label, &[file], 1, &["--snapshots", "off", "--device", "cpu"])
                .map(Job::on_one_thread)
        };
        let (base, checked) = (job("unchecked", 0)?, job("checked", COPIES)?);
        let [mut unchecked, mut all] = [&base, &checked].map(|job| move || job.seconds(Caches::Warm));
        let seconds = in_turn(options.rounds, &mut [&mut unchecked, &mut all, &mut || Ok(multiply_add())])?;
        let (ours, plain) = ((seconds[1] - seconds[0]) / (COPIES * steps) as f64, seconds[2]);
        let ratio = format!("{:.2}x the time; the target is {target}", ours / plain);
        println!(
            "| {name}, per step | {:.2} ns | A scalar multiply-add: {:.2} ns | {ratio} |",
            ours * 1e9,
            plain * 1e9
        );
        if check.ends_with("unordered") {
            let bytes = (checked.peaks()?.total - base.peaks()?.total) * f64::from(1 << 20) / steps as f64;
            println!(
                "| Its memory, per element | {bytes:.1} bytes | The buffer: 4 bytes | {:.2}x; the target is 3 |",
                bytes / 4.0
            );
        }
    }
    Ok(())
}

/// The seconds of one step of the naive product, on matrices that fit the cache. A float sum has an
/// order, so the compiler leaves the loop scalar.
fn multiply_add() -> f64 {
    const N: usize = 200;
    let (a, b) = black_box((vec![1.0f32; N * N], vec![2.0f32; N * N]));
    let start = Instant::now();
    for (row, column) in (0..N).flat_map(|row| (0..N).map(move |column| (row, column))) {
        black_box((0..N).fold(0.0, |sum, k| sum + a[row * N + k] * b[k * N + column]));
    }
    start.elapsed().as_secs_f64() / (N * N * N) as f64
}
