//! What `RADV_DEBUG=shaders` prints:
//!
//! ```text
//! disasm:
//! BB0:
//!     s_getpc_b64 s[8:9]                      ; be881f00
//!     s_add_u32 s8, s8, 0x12c                 ; 8008ff08 0000012c
//!     s_nop 0                                 ; bf800000
//!     (then repeated 2 times)
//!
//! /* constant data */
//! [000000] 00000002 00000003
//! ```

use super::{PastedLine, Paster, bytes_of, leading_words};
use crate::base::diag::TextError;

const START: &str = "disasm:";
const REPEATED: &str = "(then repeated ";

/// Whether the line shows that this is such a listing. Without any of these, one is plain assembly.
pub fn is_sign(line: &str) -> bool {
    line == START
        || ["[000000] ", REPEATED, "(invalid instruction)"].iter().any(|sign| line.starts_with(sign))
}

pub fn read(paster: &mut Paster, lines: &[PastedLine]) -> Result<(), TextError> {
    // The compiler's earlier stages come before, and its statistics after.
    let mut parts = lines.split(|line| line.text == START);
    let (before, after) = (parts.next().unwrap_or_default(), parts.next());
    if parts.next().is_some() {
        return Err(TextError::new("the listing has several shaders: paste one", None));
    }
    let (mut last, mut data) = (None, Vec::new());
    for line in after.unwrap_or(before).iter().take_while(|line| !line.text.starts_with("*** ")) {
        let (text, comment) = line.text.split_once(';').unwrap_or((line.text, ""));
        let (text, waves) = (text.trim_end(), [paster.options.wave]);
        if let Some(rest) = text.strip_prefix(REPEATED) {
            let count = rest.split(' ').next().and_then(|count| count.parse::<u16>().ok());
            let (count, (text, words)): (_, &(&str, Vec<u32>)) = count
                .zip(last.as_ref())
                .ok_or_else(|| line.error("expected a count, and an instruction before it"))?;
            (0..count).try_for_each(|_| paster.instruction(line, text, words, &waves))?;
        } else if let Some((offset, words)) = text.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            if offset.parse() != Ok(data.len()) {
                return Err(
                    line.error(format!("the constant data before this line has {} bytes", data.len()))
                );
            }
            data.extend(bytes_of(&leading_words(words)));
        } else if let Some(label) = text.strip_suffix(':') {
            paster.label(label);
        } else if !text.is_empty() && !text.starts_with("/*") {
            let (text, words) = last.insert((text, leading_words(comment)));
            paster.instruction(line, text, words, &waves)?;
        }
    }
    place_constants(paster, &data)
}

/// Padding that is not listed lies between the code and its constants, so only the code tells where they start.
fn place_constants(paster: &mut Paster, data: &[u8]) -> Result<(), TextError> {
    let targets = paster
        .relative_addresses()
        .filter_map(|(start, sum)| Some((start.next().wrapping_add(sum.instruction.literal()?), sum)));
    let Some((offset, user)) = targets.min_by_key(|&(offset, _)| offset) else { return Ok(()) };
    if data.is_empty() || offset < paster.image.text.end {
        return Err(user.error("this points to constant data, and the listing has none there"));
    }
    let line = PastedLine { text: "", range: user.range.clone().unwrap_or_default() };
    paster.place(data, offset as usize, &line)
}
