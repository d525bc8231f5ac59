//! `gtest import`: writes the `.gtest` text that a script runs as.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::console;
use crate::audit::HazardKind;
use crate::base::diag::{Diagnostic, Source};
use crate::base::files;
use crate::script;

/// Write a .gtest file beside each Amber or VkRunner script
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gtest import add.amber          Write add.gtest
  gtest import --print add.amber  Print it instead")]
pub struct Args {
    /// The scripts
    #[arg(required = true, value_name = "SCRIPT")]
    paths: Vec<PathBuf>,
    /// Print the text, and write no file
    #[arg(long)]
    print: bool,
}

pub fn run(Args { paths, print }: Args) -> Result<ExitCode, Diagnostic> {
    let errors = paths
        .iter()
        .filter_map(|path| import(path, print).err())
        .inspect(|error| console::print_error(error));
    Ok(if errors.count() == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn import(path: &Path, print: bool) -> Result<(), Diagnostic> {
    if !script::is_script(path) {
        let help = format!("a script's name ends in .{}", script::ENDINGS.join(", ."));
        return Err(Diagnostic::new(format!("{} is not a script", path.display())).with_help(help));
    }
    // A case is audited and a script is not, so these keep the verdict.
    let hazards = HazardKind::ALL.into_iter().filter(|&kind| kind != HazardKind::Unwaited);
    let allowed: String =
        hazards.map(|kind| format!("allow {} \"the script was not audited\"\n", kind.name())).collect();
    let text = allowed + &script::translate(&Source::read(path)?)?.text;
    if print {
        console::print(text.trim_end());
        return Ok(());
    }
    // Beside the script, the files that it names keep their paths. One that is there may have been edited since.
    let target = path.with_extension("gtest");
    if !files::create(&target, text.as_bytes())? {
        return Err(Diagnostic::new(format!("cannot write {}: it is there already", target.display())));
    }
    console::print(format!("wrote {}", target.display()));
    Ok(())
}
