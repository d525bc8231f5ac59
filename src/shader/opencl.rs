//! OpenCL C, which only a driver compiles: the text that it gets, and the way back from its log.

use super::include::{Expanded, Unresolved};
use super::lines::logical_lines;
use super::{Code, Request, Settings, line_range};
use crate::base::diag::TextError;
use crate::spirv::Stage;

pub const LANGUAGE: &str = "opencl";

/// More lines of a build log than this are dropped.
const LOG_LINES: usize = 20;

pub struct OpenclSource {
    expanded: Expanded,
    pub entry: Option<String>,
    /// The shader's `flags`, as `clBuildProgram` takes them.
    pub build_options: String,
}

/// Whether text in this language goes to a driver. A suite may name a compiler of its own for it.
fn is_for_opencl_driver(language: &str, settings: &Settings) -> bool {
    language == LANGUAGE && !settings.compilers.contains_key(language)
}

impl OpenclSource {
    /// `None` if the shader is something else.
    pub fn of(request: &Request) -> Result<Option<OpenclSource>, TextError> {
        let (Code::Text(text), true) =
            (request.code, is_for_opencl_driver(request.language, request.settings))
        else {
            return Ok(None);
        };
        let options = request.options;
        if options.stage != Stage::Compute
            || options.version.is_some()
            || !(options.validator.is_empty() && options.optimize.is_empty())
        {
            return Err(TextError::new(
                "a driver compiles OpenCL C, so it takes only `entry` and `flags`",
                None,
            ));
        }
        if text.contains('\0') || options.flags.iter().any(|flag| flag.contains(['\0', '"'])) {
            return Err(TextError::new("a driver takes no NUL character, and no `\"` within a flag", None));
        }
        let quoted = |flag: &String| if flag.contains(' ') { format!("\"{flag}\"") } else { flag.clone() };
        Ok(Some(OpenclSource {
            expanded: Expanded::new(text, request, Unresolved::ErrorDirective)?,
            entry: request.entry.map(str::to_owned),
            build_options: Vec::from_iter(options.flags.iter().map(quoted)).join(" "),
        }))
    }

    /// With its includes.
    pub fn text(&self) -> &str {
        &self.expanded.text
    }

    /// The kernel's `reqd_work_group_size`, if that is written as three numbers. A case needs it before
    /// any driver has seen the text. One that a macro hides is found, and checked, when the kernel runs.
    pub fn required_threads(&self) -> Option<[u32; 3]> {
        let lines = logical_lines(self.text()).map(|(_, code)| code);
        let code = Vec::from_iter(lines.filter(|code| !code.trim_start().starts_with('#'))).join(" ");
        let has_word = |text: &str, wanted: &str| {
            text.split(|own: char| !own.is_alphanumeric() && own != '_').any(|word| word == wanted)
        };
        let headers =
            code.split(['{', '}', ';']).filter(|own| has_word(own, "kernel") || has_word(own, "__kernel"));
        let is_of_entry = |header: &&str| {
            let mut before_brackets =
                header.split('(').filter_map(|part| part.split_whitespace().next_back());
            self.entry.as_ref().is_none_or(|entry| before_brackets.any(|name| name == entry))
        };
        let [header] = Vec::from_iter(headers.filter(is_of_entry))[..] else { return None };
        let (sizes, _) =
            header.split_once("reqd_work_group_size")?.1.trim_start().strip_prefix('(')?.split_once(')')?;
        // A leading 0 means octal.
        let number = |size: &str| Some(size.trim()).filter(|size| !size.starts_with('0'))?.parse().ok();
        sizes.split(',').map(number).collect::<Option<Vec<u32>>>()?.try_into().ok()
    }

    /// The first error of a driver's build log, at its place in the shader's own text.
    pub fn first_error(&self, log: &str) -> TextError {
        let first = log.lines().find(|line| line.to_lowercase().contains("error"));
        // `#line` makes a compiler count lines that are not the text's.
        let placed = first.filter(|_| !self.text().contains("#line")).and_then(position).and_then(
            |(line, column, message)| {
                Some(TextError::new(message, line_range(self.text(), line, Some(column))?))
            },
        );
        self.expanded.locate(placed.unwrap_or_else(|| unplaced_error(log)))
    }
}

/// For a log that names no line of the case.
pub fn unplaced_error(log: &str) -> TextError {
    let said = Vec::from_iter(log.trim().lines().take(LOG_LINES)).join("\n");
    TextError::new(format!("the driver cannot build the kernel: {said}"), None)
}

/// Reads `FILE:LINE:COLUMN: message`, where each driver has its own name for the file and place for `error:`.
fn position(said: &str) -> Option<(usize, usize, &str)> {
    said.match_indices(':').find_map(|(at, _)| {
        let (line, rest) = said[at + 1..].split_once(':')?;
        let column = rest.split([':', ' ']).next()?;
        let message = rest.split_once(": ")?.1.trim_start_matches("error: ");
        let is_in_drivers_header = said[..at].ends_with(".h");
        Some((line.parse().ok()?, column.parse().ok()?, message)).filter(|_| !is_in_drivers_header)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_position_wherever_the_word_error_stands() {
        for said in [
            "error: /cache/tempfile_a1.cl:3:5: no `x`",
            "error: /cache/tempfile_a1.cl:3:5 <Spelling=/cache/tempfile_a1.cl:1:9>: no `x`",
            "<kernel>:3:5: error: no `x`",
            "1:3:5: error: no `x`",
        ] {
            assert_eq!(position(said), Some((3, 5, "no `x`")), "{said}");
        }
        assert_eq!(position("error: /usr/include/opencl-c.h:3:5: no `x`"), None);
    }
}
