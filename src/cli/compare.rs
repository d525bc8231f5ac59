//! `gtest compare`: random programs on a runner or a device, against the CPU reference.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressFinish};

use super::UNUSABLE;
use super::asm::target_parser;
use super::console::{print, print_error};
use crate::amd::launch::Profile;
use crate::base::diag::Diagnostic;
use crate::compare::{self, Finding, Listener, SearchOptions};
use crate::settings::Timeout;
use crate::sweep::{RunnerTarget, SweepTarget};

/// Run random AMD programs on a runner or a device and on the CPU reference, and shrink what differs
#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("subject").required(true).multiple(true),
    after_help = "\
Examples:
  gtest compare --runner 'python3 adapter.py'    Your own translator
  gtest compare --device llvmpipe --seed 7       A Vulkan driver
  gtest compare --runner ./adapter --filter f16  Only some opcodes

Exit status: 0 if nothing differs; 1 if something does; 2 for a wrong call or nothing compared."
)]
pub struct Args {
    /// A shell command that speaks the runner protocol (docs/runners.md)
    #[arg(long, value_name = "COMMAND", group = "subject")]
    runner: Option<String>,
    /// A part of a Vulkan device's or driver's name, or its index; with --runner, where its SPIR-V runs
    #[arg(short, long, value_name = "NAME|INDEX", group = "subject")]
    device: Option<String>,
    /// The generation whose instructions are drawn
    #[arg(long, default_value = "rdna2", value_parser = target_parser())]
    target: crate::amd::Target,
    /// Keep to what one machine runs: `console` is gfx1013, MODE 0xc0 and full waves
    #[arg(long, value_name = "NAME", conflicts_with = "target")]
    profile: Option<Profile>,
    /// How many programs to run
    #[arg(short = 'n', long, value_name = "N", default_value = "2000")]
    programs: NonZeroU64,
    /// The same seed gives the same programs
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// Draw only the opcodes whose mnemonic contains TEXT; repeat it to draw more
    #[arg(short, long, value_name = "TEXT")]
    filter: Vec<String>,
    /// Where to write a .gtest file for each difference
    #[arg(short, long, value_name = "DIR", default_value = "differences")]
    out: PathBuf,
    /// Stop at N differences
    #[arg(long, value_name = "N", default_value = "50")]
    limit: NonZeroUsize,
    /// Copies of the runner or the device to use at once [default: the cores, within memory]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Time limit of each program [default: 60]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<Timeout>,
}

pub fn run(args: Args) -> Result<ExitCode, Diagnostic> {
    let timeout = args.timeout.map_or(crate::sweep::DEFAULT_TIMEOUT, |timeout| timeout.0);
    let target = match (&args.runner, SweepTarget::named(args.device.as_deref())) {
        (Some(command), _) => {
            let mut runner =
                RunnerTarget::new(command, Some(timeout), args.profile, Some(args.target.generation()));
            (runner.device_is_stated, runner.device) = (args.device.is_some(), args.device.clone());
            SweepTarget::Runner(runner)
        }
        (None, device @ SweepTarget::Named(_)) if device.is_vulkan() => device,
        (None, _) => {
            return Err(Diagnostic::new("--device must name a Vulkan device, to compare with the CPU"));
        }
    };
    let (mut backend, label) = target.open(false)?;
    print(format!("comparing {} with the CPU reference", label.name));
    let options = SearchOptions {
        generation: args.target.generation(),
        profile: args.profile,
        seed: args.seed,
        programs: args.programs.get(),
        filters: args.filter,
        timeout,
        limit: args.limit.get(),
        restarts: args.runner.is_some(),
        jobs: args.jobs.map_or_else(|| crate::sweep::default_jobs().get(), usize::from),
    };
    let bar = ProgressBar::new(options.programs).with_finish(ProgressFinish::AndClear);
    let open_another = || target.open(false).ok().map(|(backend, _)| backend);
    let tally = compare::run(&mut *backend, &open_another, &options, &mut Writer { folder: &args.out, bar })?;

    if let Some(why) = tally.stopped {
        print(format!("stopped: {why}"));
    }
    let (compared, unsupported) =
        (tally.compared.len(), tally.unsupported.difference(&tally.compared).count());
    print(format!("opcodes: {compared} compared, {unsupported} unsupported"));
    if compared == 0 {
        print_error(Diagnostic::new(format!("nothing was compared: {}", tally.refusal.unwrap_or_default())));
    }
    print(format!("programs: {}, differences: {}", tally.programs, tally.differences));
    Ok(ExitCode::from(if compared == 0 { UNUSABLE } else { u8::from(tally.differences > 0) }))
}

struct Writer<'a> {
    folder: &'a Path,
    bar: ProgressBar,
}

impl Listener for Writer<'_> {
    fn program_done(&mut self) {
        self.bar.inc(1);
    }

    /// The name has a hash of the text, so a file that is there is this one, perhaps edited since.
    fn found(&mut self, Finding { culprits, instructions, text }: Finding) -> Result<(), Diagnostic> {
        let hash = blake3::hash(text.as_bytes()).to_hex();
        let path = self.folder.join(format!("{}-{}.gtest", culprits[0], &hash[..8]));
        crate::base::files::create(&path, text.as_bytes())?;
        let size = if instructions == 1 {
            "1 instruction".to_owned()
        } else {
            format!("{instructions} instructions")
        };
        self.bar.suspend(|| print(format!("DIFFERS {} ({size}): {}", culprits.join(", "), path.display())));
        Ok(())
    }
}
