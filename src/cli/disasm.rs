//! `gtest disasm`: machine code to AMD assembly.

use std::path::PathBuf;
use std::process::ExitCode;

use super::asm::Chip;
use super::console::{print, print_error};
use crate::amd;
use crate::base::diag::Diagnostic;

/// Print AMD machine code as text that assembles to the same bytes
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gtest disasm add.bin --wave 64
  gtest disasm kernels.hsaco      A code object knows its wave size and chip")]
pub struct Args {
    /// Bare machine code, or an AMDGPU code object
    #[arg(value_name = "FILE.bin")]
    file: PathBuf,
    #[command(flatten)]
    chip: Chip,
}

pub fn run(args: Args) -> Result<ExitCode, Diagnostic> {
    let name = args.file.display();
    let bytes =
        std::fs::read(&args.file).map_err(|error| Diagnostic::new(format!("cannot read {name}: {error}")))?;
    match amd::disassemble_file(&bytes, args.chip.options()) {
        Ok(listing) => listing.lines().for_each(print),
        Err(error) => {
            print_error(Diagnostic::new(format!("{name}: {error}")));
            return Ok(ExitCode::FAILURE);
        }
    }
    Ok(ExitCode::SUCCESS)
}
