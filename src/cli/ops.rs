//! `gtest ops`: the opcode table.

use std::process::ExitCode;

use super::asm::target_parser;
use super::console::print;
use crate::amd::isa::{Dpp, Form, Generation, Opcode, Target};
use crate::amd::ops::Meaning;
use crate::base::diag::{self, Diagnostic};

/// List a generation's instructions, their operands and whether they run
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gtest ops               Every instruction
  gtest ops fma           Those with fma in their name
  gtest ops 'v_cmp*f16'   * stands for any text
  gtest ops smem          Those of one format
  gtest ops --target rdna3")]
pub struct Args {
    /// A part of a mnemonic, or a format such as VOP2
    pattern: Option<String>,
    /// A generation, or one of its chips
    #[arg(long, default_value = "rdna2", value_parser = target_parser())]
    target: Target,
}

pub fn run(args: Args) -> Result<ExitCode, Diagnostic> {
    let pattern = args.pattern.unwrap_or_default().to_lowercase();
    let all = args.target.generation().opcodes();
    let rows: Vec<&Opcode> = all.iter().filter(|op| is_match(op, &pattern)).collect();
    if rows.is_empty() {
        let has_it = |other: &Generation| other.opcodes().iter().any(|op| is_match(op, &pattern));
        let elsewhere = Generation::ALL.into_iter().find(has_it);
        let help = elsewhere
            .map(|other| format!("another generation has one: try `--target {}`", other.target()))
            .or_else(|| diag::suggest(&pattern, all.iter().map(|op| op.mnemonic)));
        return Err(Diagnostic::new(format!("no instruction matches `{pattern}`")).with_suggestion(help));
    }
    let table: Vec<[String; 4]> = rows.iter().map(|op| columns(op)).collect();
    let width = |column: usize| table.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let (name_width, format_width, signature_width) = (width(0), width(1), width(2));
    for [name, format, signature, status] in &table {
        print(format!("{name:name_width$}  {format:format_width$}  {signature:signature_width$}  {status}"));
    }
    let refused = rows.iter().filter(|op| op.refusal().is_some()).count();
    print(format!("{} run, {refused} refused", rows.len() - refused));
    Ok(ExitCode::SUCCESS)
}

fn is_match(op: &Opcode, pattern: &str) -> bool {
    let fits = |name: &&str| {
        pattern.split('*').try_fold(*name, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
    };
    fits(&op.mnemonic) || op.aliases.iter().any(fits) || op.encoding.name().eq_ignore_ascii_case(pattern)
}

fn columns(op: &Opcode) -> [String; 4] {
    let (format, number) = (op.encoding.name(), op.number);
    let forms = [Form::Vop3, Form::Sdwa, Form::Dpp16(Dpp::default())];
    let forms = forms.into_iter().filter(|&form| op.refusal().is_none() && op.allows(form));
    let format = forms.fold(format!("{format} {number}"), |text, form| format!("{text} +{}", form.name()));
    let signature = if op.refusal().is_some() { String::new() } else { op.signature.to_string() };
    let targets: Vec<&str> = op.targets.iter().map(|target| target.name()).collect();
    let targets = if op.targets.len() == op.generation().targets().count() {
        String::new()
    } else {
        format!(" (only {})", targets.join(" and "))
    };
    let status = match op.meaning {
        Meaning::Runs(_) => format!("runs{targets}"),
        Meaning::Nothing => format!("runs, with no visible effect{targets}"),
        Meaning::Refused(reason) => format!("refused{targets}: {reason}"),
    };
    [op.mnemonic.to_owned(), format, signature, status]
}
