//! `gtest show`: what a case's shaders become on their way to a device.

use std::process::ExitCode;

use super::console;
use super::one_case::OneCase;
use crate::amd::{Program, lower};
use crate::backend::vulkan::amd::spirv_modules;
use crate::base::diag::Diagnostic;
use crate::case::{Dispatch, Environment};
use crate::spirv;
use crate::work::Work;

/// Print a case's expanded source, machine code and SPIR-V; needs no device
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gtest show cases/add.gtest                     Show the file's one case
  gtest show 'cases/add.gtest::wraps[k=3]'       Show one case of several
  gtest show cases/add.gtest --only spirv        Print text that spirv-as reads")]
pub struct Args {
    #[command(flatten)]
    case: OneCase,
    /// Print this part alone, with no headings
    #[arg(long, value_enum, value_name = "PART")]
    only: Option<ShaderForm>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum ShaderForm {
    /// The shader's text with each ${} replaced
    Source,
    /// An AMD program's offsets, words and instructions
    Code,
    /// What an AMD program is lowered to, which every device runs; shown only when asked for
    Ir,
    /// The module that a Vulkan driver is given
    Spirv,
}

pub fn run(Args { case, only }: Args) -> Result<ExitCode, Diagnostic> {
    let (case, _) = case.build(Environment::default())?;
    let mut shown = Vec::new();
    for dispatch in case.dispatches() {
        let header = &dispatch.shader.header;
        let place = format!("{}:{}", header.source.path.display(), header.line_column().0);
        for (part, title) in [
            (ShaderForm::Source, "source"),
            (ShaderForm::Code, "machine code"),
            (ShaderForm::Ir, "IR"),
            (ShaderForm::Spirv, "SPIR-V"),
        ] {
            if only.map_or(part == ShaderForm::Ir, |only| only != part) {
                continue;
            }
            let text = text_of(dispatch, part).map_err(|message| header.error(message))?;
            let text = text.trim_matches('\n').trim_end();
            let section = if only.is_some() {
                text.to_owned()
            } else {
                format!("== {title} of the shader at {place}\n{text}\n")
            };
            // A shader that runs many times is shown once.
            if !text.is_empty() && !shown.contains(&section) {
                console::print(&section);
                shown.push(section);
            }
        }
    }
    if shown.is_empty() {
        Err(case.span.error("no shader of this case has that part"))
    } else {
        Ok(ExitCode::SUCCESS)
    }
}

/// Empty if the shader has no such part.
fn text_of(dispatch: &Dispatch, part: ShaderForm) -> Result<String, String> {
    match (part, &dispatch.work) {
        (ShaderForm::Source, _) => Ok(dispatch.shader.text.clone()),
        (ShaderForm::Code, Work::Amd(run)) => Ok(listing(&run.program)),
        (ShaderForm::Ir, Work::Amd(run)) => lower::listing(&run.program, run.mode),
        (ShaderForm::Code | ShaderForm::Ir, _) => Ok(String::new()),
        (ShaderForm::Spirv, work) => {
            let modules = match work {
                Work::Amd(run) => spirv_modules(&run.program, run.mode).map_err(|error| error.message)?,
                _ => work.module_runs().iter().map(|run| run.module.words.to_vec()).collect(),
            };
            let texts = modules.iter().map(|words| spirv::disassemble(words));
            Ok(texts.collect::<Result<Vec<_>, _>>()?.join("\n\n"))
        }
    }
}

fn listing(program: &Program) -> String {
    let lines = program.instructions.iter().map(|located| {
        let (words, _) = program.code[located.offset as usize..located.next() as usize].as_chunks();
        let words: Vec<String> =
            words.iter().map(|&word| format!("{:08x}", u32::from_le_bytes(word))).collect();
        let target = located.branch_target().map_or(String::new(), |target| format!("  ; -> {target:04x}"));
        format!("{:04x}:  {:<26}  {}{target}\n", located.offset, words.join(" "), located.instruction)
    });
    lines.collect()
}
