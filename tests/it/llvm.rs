//! LLVM's tools, from Debian's `llvm-19`, `clang-19` and `lld-19`, and `llvm-22` for RDNA3 and RDNA4,
//! as oracles and as makers of input.

use std::collections::HashMap;
use std::path::Path;
use std::process::{Command, Output};

use gtest_engine::internal::amd::AssemblyOptions;
use gtest_engine::internal::amd::isa::Generation;

/// Runs a tool in `folder`, whatever its exit status.
pub fn run(folder: &Path, tool: &str, arguments: &[&str]) -> Output {
    let output = Command::new(tool).current_dir(folder).args(arguments).output();
    output.unwrap_or_else(|error| panic!("cannot run {tool}: {error}"))
}

/// Runs a tool that has to succeed, and returns the file `out` that it makes.
pub fn make(folder: &Path, tool: &str, arguments: &[&str]) -> Vec<u8> {
    let output = run(folder, tool, &[arguments, &["-o", "out"]].concat());
    assert!(output.status.success(), "{tool} {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    std::fs::read(folder.join("out")).unwrap()
}

pub fn folder_with(name: &str, contents: impl AsRef<[u8]>) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), contents).unwrap();
    folder
}

/// Its output and its complaints, unless it crashes.
fn machine_code_tool(input: &str, options: AssemblyOptions, mode: &str) -> Option<(String, String)> {
    let (tool, halves) = match options.target.generation() {
        Generation::Rdna2 => ("llvm-mc-19", ""),
        _ => ("llvm-mc-22", ",+real-true16"),
    };
    let (chip, features) =
        (format!("-mcpu={}", options.target), format!("-mattr=+wavefrontsize{}{halves}", options.wave));
    let output = run(
        folder_with("in", input).path(),
        tool,
        &["-triple=amdgcn-amd-amdhsa", &chip, &features, mode, "in"],
    );
    output.status.code()?;
    Some((String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap()))
}

/// The bytes of each line, which holds one instruction, or why LLVM refuses it.
pub fn assemble_each(lines: &[String], options: AssemblyOptions) -> Vec<Result<Vec<u8>, String>> {
    // Labels keep the answers in step, since LLVM both refuses and encodes some lines.
    let text: String =
        lines.iter().enumerate().map(|(index, line)| format!("line{index}: {line}\n")).collect();
    let (listing, complaints) = machine_code_tool(&text, options, "-show-encoding").expect("llvm-mc crashed");
    let complaint = |line: &str| {
        let (place, message) = line.strip_prefix("in:")?.split_once(" error: ")?;
        Some((place.split(':').next()?.parse::<usize>().ok()? - 1, message.to_owned()))
    };
    let mut refused: HashMap<usize, String> = complaints.lines().filter_map(complaint).collect();
    let encoding = |part: &str| {
        let bytes = part.split_once("encoding: [")?.1.split(']').next()?.split(',');
        let index: usize = part.split_once(':')?.0.parse().ok()?;
        Some((index, bytes.map(|byte| u8::from_str_radix(&byte[2..], 16).unwrap()).collect()))
    };
    let mut encoded: HashMap<usize, Vec<u8>> = listing.split("line").filter_map(encoding).collect();
    let result = |index| match refused.remove(&index) {
        Some(why) => Err(why),
        None => Ok(encoded.remove(&index).unwrap_or_else(|| panic!("LLVM skipped `{}`", lines[index]))),
    };
    (0..lines.len()).map(result).collect()
}

/// The instructions that LLVM finds in the samples. It leaves out what it cannot read, or crashes on.
pub fn disassemble_each(samples: &[Vec<u8>], options: AssemblyOptions) -> Vec<String> {
    // LLVM 22 crashes where the code ends before a literal.
    let padding: &[u8] = if options.target.generation() == Generation::Rdna2 { &[] } else { &[0xff; 4] };
    let groups: Vec<String> =
        samples.iter().map(|bytes| format!("{:?}\n", [bytes, padding].concat())).collect();
    let Some((listing, _)) = machine_code_tool(&groups.concat(), options, "-disassemble") else {
        let parts = samples.chunks(samples.len().div_ceil(8)).filter(|_| samples.len() > 1);
        return parts.flat_map(|part| disassemble_each(part, options)).collect();
    };
    listing.lines().map(|line| line.trim().to_owned()).filter(|line| !line.starts_with('.')).collect()
}

/// The `.text` section of a whole file for gfx1030.
pub fn text_section(text: &str, wave: u32) -> Vec<u8> {
    use object::{Object, ObjectSection};
    let wave = format!("-mattr=+wavefrontsize{wave}");
    let arguments = ["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx1030", &wave, "-filetype=obj", "in"];
    let bytes = make(folder_with("in", text).path(), "llvm-mc-19", &arguments);
    object::File::parse(&*bytes).unwrap().section_by_name(".text").unwrap().data().unwrap().to_vec()
}
