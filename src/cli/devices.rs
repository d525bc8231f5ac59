//! `gtest devices`: what `--device` can name.

use std::process::ExitCode;

use super::console::print;
use crate::backend::{self, Listed};
use crate::base::diag::Diagnostic;

/// List the devices that cases can run on
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gtest devices
  VK_ICD_FILENAMES=my_driver.json gtest devices   With a driver that is not installed")]
pub struct Args {}

pub fn run(_: Args) -> Result<ExitCode, Diagnostic> {
    let (devices, trouble) = backend::list();
    for Listed { selector, name, details, is_default, .. } in devices {
        let mark = if is_default { " (default)" } else { "" };
        print(format!("{selector:<3} {name}{mark}\n    {details}"));
    }
    trouble.map_or(Ok(ExitCode::SUCCESS), |error| Err(Diagnostic::new(error.to_string())))
}
