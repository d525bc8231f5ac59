//! `gtest init`: the files of a new suite. It replaces nothing.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::console::print;
use crate::base::diag::Diagnostic;
use crate::base::files;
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
        if name == "Cargo.toml" && is_inside_a_package(&directory) {
            continue;
        }
        print(match files::create(&path, text.as_bytes())? {
            true => format!("made {}", path.display()),
            false if name == ".gitignore" => {
                format!("kept {}, which should list {}", path.display(), text.trim())
            }
            false => format!("kept {}, which exists", path.display()),
        });
    }
    let place =
        if directory == Path::new(".") { String::new() } else { format!(" in {}", directory.display()) };
    print(format!("Next{place}: `gtest run` runs the case, and `gtest review` accepts its snapshot."));
    Ok(ExitCode::SUCCESS)
}

/// There a second manifest would hide the suite's snapshots from the package's `cargo insta`.
fn is_inside_a_package(directory: &Path) -> bool {
    let manifest = |folder: &Path| std::fs::read_to_string(folder.join("Cargo.toml")).ok();
    let nearest = settings::absolute(directory).ancestors().skip(1).find_map(manifest);
    nearest.is_some_and(|text| text.lines().any(|line| line.trim() == "[package]"))
}
