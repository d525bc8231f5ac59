//! Runs a program over a generated suite, for its time or its memory. A run counts only if every
//! case in it passed.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use crate::Result;

/// The variables that move gtest's, Mesa's and NVIDIA's caches.
const CACHE_VARIABLES: [&str; 4] =
    ["XDG_CACHE_HOME", "GTEST_CACHE_DIR", "MESA_SHADER_CACHE_DIR", "__GL_SHADER_DISK_CACHE_PATH"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caches {
    Cold,
    Warm,
}

/// A program with its files, in a temporary directory.
pub struct Job {
    program: PathBuf,
    arguments: Vec<String>,
    directory: PathBuf,
    /// What the program prints when every case has passed.
    success: String,
    has_one_thread: bool,
}

/// The most that each process has held, in MiB.
pub struct Peaks {
    pub total: f64,
    pub largest_child: f64,
}

impl Job {
    /// Stores the suite's snapshots, so that later runs compare with them as a user's would.
    pub fn gtest(
        program: &Path,
        name: &str,
        files: &[String],
        cases: usize,
        options: &[&str],
    ) -> Result<Job> {
        let mut job = Job::new(program, name, format!("{cases} passed, 0 failed, 0 skipped"))?;
        job.write_files(files, "gtest")?;
        job.arguments = ["run", "--snapshots", "accept"].map(String::from).into();
        job.seconds(Caches::Cold)?;
        job.arguments = ["run"].iter().chain(options).map(ToString::to_string).collect();
        Ok(job)
    }

    pub fn amber(program: &Path, name: &str, files: &[String]) -> Result<Job> {
        let mut job = Job::new(program, &format!("{name}-amber"), format!("{} pass, 0 fail", files.len()))?;
        job.arguments = [vec!["-d".to_owned()], job.write_files(files, "amber")?].concat();
        job.seconds(Caches::Cold)?;
        Ok(job)
    }

    pub fn on_one_thread(mut self) -> Job {
        self.has_one_thread = true;
        self
    }

    pub fn seconds(&self, caches: Caches) -> Result<f64> {
        if caches == Caches::Cold {
            fs::remove_dir_all(self.directory.join("cache"))?;
            fs::create_dir(self.directory.join("cache"))?;
        }
        let start = Instant::now();
        let status = self.spawn()?.wait()?;
        let seconds = start.elapsed().as_secs_f64();
        self.check(status).map(|()| seconds)
    }

    /// Polls Linux's `/proc`, which takes time, so it is a run of its own.
    pub fn peaks(&self) -> Result<Peaks> {
        let mut child = self.spawn()?;
        let mut peaks: HashMap<u32, f64> = HashMap::new();
        let status = loop {
            for (process, mebibytes) in family_memory(child.id())? {
                peaks.entry(process).and_modify(|peak| *peak = peak.max(mebibytes)).or_insert(mebibytes);
            }
            match child.try_wait()? {
                Some(status) => break status,
                None => std::thread::sleep(Duration::from_millis(2)),
            }
        };
        self.check(status)?;
        let total = peaks.values().sum();
        peaks.remove(&child.id());
        Ok(Peaks { total, largest_child: peaks.into_values().fold(0.0, f64::max) })
    }

    fn new(program: &Path, name: &str, success: String) -> Result<Job> {
        let directory = std::env::temp_dir().join(format!("gtest-bench-{}-{name}", std::process::id()));
        fs::create_dir(&directory)?;
        let job = Job {
            program: program.to_owned(),
            arguments: Vec::new(),
            directory,
            success,
            has_one_thread: false,
        };
        fs::create_dir(job.directory.join("cases"))?;
        fs::create_dir(job.directory.join("cache"))?;
        Ok(job)
    }

    fn write_files(&self, files: &[String], extension: &str) -> Result<Vec<String>> {
        let write = |(number, text)| {
            let name = format!("cases/{number:03}.{extension}");
            fs::write(self.directory.join(&name), text)?;
            Ok(name)
        };
        files.iter().enumerate().map(write).collect()
    }

    fn spawn(&self) -> Result<Child> {
        let log = File::create(self.directory.join("log"))?;
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).current_dir(&self.directory).stdout(log.try_clone()?).stderr(log);
        command.envs(self.has_one_thread.then_some(("RAYON_NUM_THREADS", "1")));
        command.envs(CACHE_VARIABLES.map(|variable| (variable, self.directory.join("cache"))));
        Ok(command.spawn().map_err(|error| format!("cannot run {}: {error}", self.program.display()))?)
    }

    fn check(&self, status: ExitStatus) -> Result<()> {
        let log = fs::read_to_string(self.directory.join("log"))?;
        if status.success() && log.contains(&self.success) {
            return Ok(());
        }
        Err(format!("{} did not report `{}` ({status}):\n{log:.3000}", self.program.display(), self.success)
            .into())
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.directory);
    }
}

/// The peak resident MiB of a process and of each of its children.
fn family_memory(parent: u32) -> Result<Vec<(u32, f64)>> {
    let member = |entry: fs::DirEntry| {
        let process: u32 = entry.file_name().to_str()?.parse().ok()?;
        let status = fs::read_to_string(entry.path().join("status")).ok()?;
        let field = |name: &str| -> Option<u32> {
            status.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
        };
        let kibibytes = field("VmHWM:").or(field("VmRSS:"))?;
        (process == parent || field("PPid:")? == parent).then_some((process, f64::from(kibibytes) / 1024.0))
    };
    Ok(fs::read_dir("/proc")?.flatten().filter_map(member).collect())
}

/// Each side's median, with the sides taking turns so that a change in load meets them all.
pub fn in_turn(rounds: usize, sides: &mut [&mut dyn FnMut() -> Result<f64>]) -> Result<Vec<f64>> {
    let mut samples = vec![Vec::new(); sides.len()];
    for _ in 0..rounds {
        for (side, samples) in sides.iter_mut().zip(&mut samples) {
            samples.push(side()?);
        }
    }
    let median = |mut samples: Vec<f64>| {
        samples.sort_by(f64::total_cmp);
        samples[samples.len() / 2]
    };
    Ok(samples.into_iter().map(median).collect())
}
