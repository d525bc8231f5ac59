//! `gtest asm`: AMD assembly to machine code.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::console::print_error;
use crate::amd::{self, AssemblyOptions, Target};
use crate::base::diag::{Diagnostic, Source};
use crate::base::files;

/// Assemble AMD text into machine code
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gtest asm add.s -o add.bin
  gtest asm add.s -o add.bin --wave 64 --target gfx1013")]
pub struct Args {
    /// Assembly in LLVM's syntax
    #[arg(value_name = "FILE.s")]
    file: PathBuf,
    /// Where to write the instructions, and any constant data after them
    #[arg(short, long, value_name = "FILE.bin")]
    output: PathBuf,
    #[command(flatten)]
    chip: Chip,
}

#[derive(clap::Args)]
pub struct Chip {
    /// Lanes per wave, which decides how wide a lane mask is
    #[arg(long, default_value = "32", value_parser = PossibleValuesParser::new(["32", "64"]).try_map(|wave| wave.parse::<u32>()))]
    wave: u32,
    /// A generation or a chip. rdna2 is gfx1030 with four multiply-adds of gfx1013
    #[arg(long, default_value = "rdna2", value_parser = target_parser())]
    target: Target,
}

pub fn target_parser() -> impl TypedValueParser<Value = Target> {
    let names = PossibleValuesParser::new(Target::ALL.iter().map(|target| target.name()));
    names.try_map(|name| Target::from_name(&name).ok_or("no such target"))
}

impl Chip {
    pub fn options(&self) -> AssemblyOptions {
        AssemblyOptions { target: self.target, wave: self.wave }
    }
}

pub fn run(args: Args) -> Result<ExitCode, Diagnostic> {
    let source = Source::read(&args.file)?;
    if files::is_same(&args.output, &args.file) {
        return Err(Diagnostic::new(format!("the output would overwrite {}", args.file.display())));
    }
    match amd::machine_code(&source.text, args.chip.options()) {
        Ok(code) if files::at_stake(&args.output)?.is_some_and(|old| old != code && !may_be_code(&old)) => {
            let message =
                format!("the output would overwrite {}, which is not machine code", args.output.display());
            Err(Diagnostic::new(message).with_help("name another file, or delete this one"))
        }
        Ok(code) => files::write(&args.output, &code).map(|()| ExitCode::SUCCESS),
        Err(error) => {
            print_error(error.in_source(&source));
            Ok(ExitCode::FAILURE)
        }
    }
}

/// Bare code has no mark, so this rules out text and the binary formats that lie around in a suite.
fn may_be_code(bytes: &[u8]) -> bool {
    const MARKS: [&[u8]; 6] =
        [b"\x7fELF", b"\x03\x02\x23\x07", b"\x93NUMPY", b"PK\x03\x04", b"\x89PNG", b"__CLANG"];
    let is_text = str::from_utf8(bytes).is_ok_and(|text| !text.contains('\0'));
    !is_text && !MARKS.iter().any(|mark| bytes.starts_with(mark))
}
