//! What a person sees during a sweep: each failure in full, and a progress bar on a terminal or else a
//! line per file. Control characters in users' text are shown as escapes, never sent to the terminal.

use std::collections::HashMap;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::{LazyLock, OnceLock};

use clap::builder::styling::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::check::Status;
use crate::report::{CaseResult, Counts};
use crate::sweep::{DeviceLabel, Listener};

pub struct Console {
    bar: Option<ProgressBar>,
    verbose: bool,
    /// The options of the command that runs a failed case again, if one is to be shown.
    rerun_options: Option<Vec<String>>,
    /// The messages printed for the current file, and their cases. A matrix often repeats one error.
    printed: HashMap<String, String>,
}

impl Console {
    pub fn new(verbose: bool, rerun_options: Option<Vec<String>>) -> Console {
        let bar = (!verbose && io::stdout().is_terminal() && io::stderr().is_terminal()).then(|| {
            let style = ProgressStyle::with_template("{bar:40} {pos}/{len} cases, {elapsed}")
                .expect("the template is valid");
            let bar = ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::AndClear);
            bar.enable_steady_tick(std::time::Duration::from_millis(250));
            bar
        });
        Console { bar, verbose, rerun_options, printed: HashMap::new() }
    }

    fn write(&self, lines: &str) {
        match &self.bar {
            Some(bar) => bar.suspend(|| print_styled(lines)),
            None => print_styled(lines),
        }
    }

    fn describe_in_full(&mut self, case: &CaseResult) -> String {
        let message = match self.printed.get(&case.message) {
            Some(first) if case.message.contains('\n') => format!("the same message as {first}"),
            _ => {
                self.printed.insert(case.message.clone(), case.id.clone());
                case.message.clone()
            }
        };
        let rerun =
            self.rerun_options.as_ref().map(|options| format!("\nrerun: {}", case.rerun_command(options)));
        let body = format!("{}{}", message.trim_end(), rerun.unwrap_or_default());
        format!("{}\n{}\n", headline(case), plain(&body))
    }
}

impl Listener for Console {
    fn device(&mut self, device: &DeviceLabel) {
        let note = device.note.as_ref().map(|note| format!("{note}\n")).unwrap_or_default();
        self.write(&plain(&format!("{note}device: {} (driver {})", device.name, device.driver)));
    }

    fn progress(&mut self, done: usize, total: usize) {
        if let Some(bar) = &self.bar {
            bar.update(|state| {
                state.set_len(total as u64);
                state.set_pos(done as u64);
            });
        }
    }

    fn case(&mut self, case: &CaseResult) {
        let has_note = case.status == Status::Pass && case.message.starts_with("note: ");
        if case.status.is_failure() || has_note {
            let description = self.describe_in_full(case);
            self.write(&description);
        } else if self.verbose {
            let reason = case.message.lines().next().map(|reason| format!(": {reason}")).unwrap_or_default();
            self.write(&format!("{}{}", headline(case), plain(&reason)));
        }
    }

    fn file(&mut self, cases: &[CaseResult]) {
        self.printed.clear();
        if let Some(first) = cases.first().filter(|_| self.bar.is_none() && !self.verbose) {
            self.write(&plain(&format!("{}: {}", first.path, Counts::of(cases).brief())));
        }
    }
}

fn headline(case: &CaseResult) -> String {
    let word = if case.status.is_failure() {
        case.status.to_string().to_uppercase()
    } else {
        case.status.to_string()
    };
    format!("{} {}", paint(color_of(case.status).on_default().bold(), &word), plain(&case.id))
}

fn color_of(status: Status) -> AnsiColor {
    match status {
        Status::Pass | Status::Xfail => AnsiColor::Green,
        Status::Skip => AnsiColor::Yellow,
        _ => AnsiColor::Red,
    }
}

pub fn paint(style: Style, text: &str) -> String {
    static HAS_COLOR: LazyLock<bool> = LazyLock::new(|| {
        io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
    });
    if *HAS_COLOR { format!("{style}{}{style:#}", plain(text)) } else { plain(text) }
}

/// Prints a line to standard output. A reader that has gone, such as `head`, is no error.
pub fn print(text: impl Display) {
    print_styled(&plain(&text.to_string()));
}

/// For text that has been through [`paint`].
pub fn print_styled(text: &str) {
    note_output(io::stdout().write_all(format!("{text}\n").as_bytes()));
}

/// The first error on standard output. A sweep goes on after it, so that its reports are still written.
static OUTPUT_ERROR: OnceLock<io::Error> = OnceLock::new();

pub fn note_output(written: io::Result<()>) {
    if let Some(error) = written.err().filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
        _ = OUTPUT_ERROR.set(error);
    }
}

/// Why some of the output is missing, if it is.
pub fn finish_output() -> Option<&'static io::Error> {
    note_output(io::stdout().flush());
    OUTPUT_ERROR.get()
}

pub fn print_error(error: impl Display) {
    writeln!(io::stderr(), "{}", plain(&error.to_string())).ok();
}

pub fn plain(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() && !matches!(character, '\n' | '\t') {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}
