//! Finds the text that an instruction of a compiled module came from.
//!
//! The module that runs has no debug lines, since they could change what a driver does with it. So when a
//! message needs a line, the text is compiled once more with them, and the two modules are laid side by side.

use super::include::Expanded;
use super::{Code, Language, Options, Request, assembly, compile_text, line_range};
use crate::base::diag::TextError;
use crate::spirv::{InstructionAt, Module};

/// The message, placed at the instruction that starts at word `offset` of the module that `request` gave.
/// If the text is not to be had, the message names the instruction.
pub fn at_instruction(module: &Module, offset: u32, message: &str, request: &Request) -> TextError {
    let instruction = InstructionAt::word(&module.words, offset as usize);
    in_text(instruction, message, request)
        .unwrap_or_else(|| TextError::new(format!("{message}, at {}", instruction.describe()), None))
}

fn in_text(instruction: InstructionAt, message: &str, request: &Request) -> Option<TextError> {
    let (Code::Text(text), Ok(language)) = (request.code, Language::of(request)) else { return None };
    let expanded = Expanded::new(text, request, language.unresolved_includes()).ok()?;
    let text = &expanded.text;
    let range = match language {
        Language::Assembly if request.options.optimize.is_empty() => {
            assembly::instructions(text).into_iter().nth(instruction.index)?
        }
        Language::Assembly | Language::Configured(_) => return None,
        // `#line` makes a compiler count lines that are not the text's.
        _ if text.contains("#line") => return None,
        _ => {
            let options = &Options { debug_lines: true, ..request.options.clone() };
            let twin = compile_text(language, text, &Request { options, ..*request }).ok()?;
            line_range(text, instruction.in_twin(&twin.words)?.line()?.1, None)?
        }
    };
    Some(expanded.locate(TextError::new(message, range)))
}
