//! `gtest init`: the files of a new suite. It replaces nothing.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::console::print;
use crate::base::diag::Diagnostic;
use crate::settings;

/// Make a suite with a passing case
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gtest init            In this directory; files that exist are kept
  gtest init my-suite   In a new one")]
pub struct Args {
    #[arg(default_value = ".")]
    directory: PathBuf,
}

const FILES: [(&str, &str); 4] = [
    ("cases/first.gtest", include_str!("template/first.gtest")),
    (settings::FILE_NAME, include_str!("template/gtest.yaml")),
    ("Cargo.toml", include_str!("template/manifest.toml")),
    (".gitignore", "*.snap.new\n"),
];

pub fn run(Args { directory }: Args) -> Result<ExitCode, Diagnostic> {
    for (name, text) in FILES {
        let path = directory.join(name);
        match create(&path, text) {
            Ok(true) => print(format!("made {}", path.display())),
            Ok(false) if name == ".gitignore" => {
                print(format!("kept {}, which should list {}", path.display(), text.trim()))
            }
            Ok(false) => print(format!("kept {}, which exists", path.display())),
            Err(error) => return Err(Diagnostic::new(format!("cannot write {}: {error}", path.display()))),
        }
    }
    let place =
        if directory == Path::new(".") { String::new() } else { format!(" in {}", directory.display()) };
    print(format!("Next{place}: `gtest run` runs the case, and `gtest review` accepts its snapshot."));
    Ok(ExitCode::SUCCESS)
}

/// False if the file exists.
fn create(path: &Path, text: &str) -> io::Result<bool> {
    path.parent().map(fs::create_dir_all).transpose()?;
    match File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        file => file?.write_all(text.as_bytes()).map(|()| true),
    }
}
