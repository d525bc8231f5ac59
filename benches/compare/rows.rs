//! The rows of the table.

use std::hint::black_box;
use std::process::Command;
use std::time::Instant;

use crate::measure::{Caches, Job, in_turn};
use crate::workloads::{self, Kernel, THREADS};
use crate::{Options, Result};

type Row = fn(&Options) -> Result<()>;

pub const ROWS: [(&str, Row); 6] = [
    ("files", files),
    ("dispatch", dispatch),
    ("formulas", formulas),
    ("steps", crate::steps::run),
    ("memory", memory),
    ("scaling", scaling),
];

/// Addends start here, so that no two programs are equal and none is simpler than the rest.
const FIRST_ADDEND: usize = 1000;
const SMALL_ELEMENTS: usize = 64;

pub fn run(options: &Options) -> Result<()> {
    let devices = Command::new(&options.gtest).arg("devices").output()?;
    println!("{}", String::from_utf8_lossy(&devices.stdout).trim_end());
    println!("{} cores, median of {} runs\n", std::thread::available_parallelism()?, options.rounds);
    println!("| Workload | gtest | Against | Ratio |\n| --- | --- | --- | --- |");
    let is_chosen = |name: &str| options.rows.is_empty() || options.rows.iter().any(|row| row == name);
    ROWS.iter().filter(|(name, _)| is_chosen(name)).try_for_each(|(_, row)| row(options))
}

fn files(options: &Options) -> Result<()> {
    let count = 200usize.div_ceil(options.shrink);
    let addends = || (FIRST_ADDEND..).take(count);
    let kernels: Vec<Kernel> = addends().map(|addend| Kernel { elements: SMALL_ELEMENTS, addend }).collect();
    let (spirv, amber) = both_sides(options, "files", &kernels)?;
    let rdna2 =
        Job::gtest(&options.gtest, "rdna2", &Vec::from_iter(addends().map(workloads::rdna2)), count, &[])?;
    let against =
        |name: String, ours: &Job, caches| against_amber(options, &name, ours, amber.as_ref(), caches);
    against(format!("{count} small SPIR-V files, cold"), &spirv, Caches::Cold)?;
    against(format!("{count} small SPIR-V files, warm"), &spirv, Caches::Warm)?;
    against(
        format!("{count} two-instruction `rdna2` files, cold (Amber: the SPIR-V files)"),
        &rdna2,
        Caches::Cold,
    )
}

fn dispatch(options: &Options) -> Result<()> {
    let elements = (4_000_000 / options.shrink).next_multiple_of(THREADS);
    let (ours, amber) = both_sides(options, "dispatch", &[Kernel { elements, addend: FIRST_ADDEND }])?;
    let name = format!("One dispatch of {elements} `u32`, each checked");
    against_amber(options, &name, &ours, amber.as_ref(), Caches::Warm)
}

fn both_sides(options: &Options, name: &str, kernels: &[Kernel]) -> Result<(Job, Option<Job>)> {
    let files = |language: fn(&Kernel) -> String| Vec::from_iter(kernels.iter().map(language));
    let ours = Job::gtest(&options.gtest, name, &files(Kernel::gtest), kernels.len(), &[])?;
    Ok((
        ours,
        options.amber.as_ref().map(|amber| Job::amber(amber, name, &files(Kernel::amber))).transpose()?,
    ))
}

fn against_amber(
    options: &Options,
    name: &str,
    ours: &Job,
    amber: Option<&Job>,
    caches: Caches,
) -> Result<()> {
    let mut theirs = || amber.map_or(Ok(f64::NAN), |amber| amber.seconds(caches));
    let seconds = in_turn(options.rounds, &mut [&mut || ours.seconds(caches), &mut theirs])?;
    let comparison = match amber {
        Some(_) => format!("Amber: {:.3} s | {:.2}x as fast", seconds[1], seconds[1] / seconds[0]),
        None => " | ".to_owned(),
    };
    println!("| {name} | {:.3} s | {comparison} |", seconds[0]);
    Ok(())
}

fn formulas(options: &Options) -> Result<()> {
    formula(options, "u32", |j| j as u32, |a, b| a.wrapping_mul(3).wrapping_add(b))?;
    formula(options, "f32", |j| j as f32, |a, b| a * 3.0 + b)
}

/// A statement's time is what more copies of it add to a run.
fn formula<T: Copy>(
    options: &Options,
    scalar: &str,
    convert: fn(usize) -> T,
    compute: impl Fn(T, T) -> T,
) -> Result<()> {
    const COPIES: usize = 32;
    let elements = (1 << 24) / options.shrink;
    let job = |name: &str, sets: usize, checks: usize| {
        let file = workloads::formulas(scalar, elements, sets, checks);
        Job::gtest(&options.gtest, name, &[file], 1, &["--snapshots", "off"])
    };
    let (base, sets, checks) = (job("base", 0, 0)?, job("sets", COPIES, 0)?, job("checks", 0, COPIES)?);
    let (a, b) = (Vec::from_iter((0..elements).map(convert)), vec![convert(7); elements]);
    let mut out = a.clone();
    let mut plain_loop = || {
        let start = Instant::now();
        for _ in 0..COPIES {
            for (out, (&a, &b)) in black_box(&mut out).iter_mut().zip(a.iter().zip(&b)) {
                *out = compute(a, b);
            }
        }
        Ok(start.elapsed().as_secs_f64())
    };
    let [mut base, mut sets, mut checks] =
        [&base, &sets, &checks].map(|job| move || job.seconds(Caches::Warm));
    let seconds = in_turn(options.rounds, &mut [&mut base, &mut sets, &mut checks, &mut plain_loop])?;
    let milliseconds = |seconds: f64| seconds * 1000.0 / COPIES as f64;
    for (verb, total) in [("Setting", seconds[1]), ("Checking", seconds[2])] {
        let (ours, plain) = (milliseconds(total - seconds[0]), milliseconds(seconds[3]));
        let name = format!("{verb} `a[j] * 3 + b[j]` over {elements} `{scalar}`");
        println!("| {name} | {ours:.1} ms | A plain loop: {plain:.1} ms | {:.2}x the time |", ours / plain);
    }
    Ok(())
}

fn memory(options: &Options) -> Result<()> {
    const MOST_GROUPS: usize = 65_535;
    let elements = MOST_GROUPS.div_ceil(options.shrink) * THREADS;
    let job =
        Job::gtest(&options.gtest, "memory", &[Kernel { elements, addend: FIRST_ADDEND }.gtest()], 1, &[])?;
    let (peak, buffers) = (job.peaks()?.total, (2 * elements * size_of::<u32>()) as f64 / f64::from(1 << 20));
    let ratio = format!("{:.2}x its buffers, plus 100 MiB", (peak - 100.0) / buffers);
    println!(
        "| Peak memory of a large case, all processes | {peak:.0} MiB | Its buffers: {buffers:.0} MiB | {ratio} |"
    );
    Ok(())
}

fn scaling(options: &Options) -> Result<()> {
    let per_file = 100usize.div_ceil(options.shrink);
    let job = |name: &str, files: usize| {
        let file = |addend| Kernel { elements: SMALL_ELEMENTS, addend }.gtest_matrix(per_file);
        Job::gtest(
            &options.gtest,
            name,
            &Vec::from_iter((FIRST_ADDEND..).take(files).map(file)),
            files * per_file,
            &[],
        )
    };
    let (few, many) = (job("few", 20)?, job("many", 200)?);
    let seconds = in_turn(
        options.rounds,
        &mut [&mut || many.seconds(Caches::Warm), &mut || few.seconds(Caches::Warm)],
    )?;
    let peaks = [many.peaks()?.largest_child, few.peaks()?.largest_child];
    let (more, fewer) = (200 * per_file, 20 * per_file);
    let [time, memory] = [seconds[0] / seconds[1], peaks[0] / peaks[1]];
    println!(
        "| {more} cases | {:.2} s | {fewer} cases: {:.2} s | {time:.2}x the time |",
        seconds[0], seconds[1]
    );
    println!(
        "| Their largest worker | {:.0} MiB | {:.0} MiB | {memory:.2}x the memory |",
        peaks[0], peaks[1]
    );
    Ok(())
}
