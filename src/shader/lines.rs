//! A text's lines as a C preprocessor sees them: a `\` at a line's end joins it to the next, and a
//! comment is one space, however many lines it covers.

/// Each line as it was written, and its code without comments.
pub fn logical_lines(mut text: &str) -> impl Iterator<Item = (&str, String)> {
    std::iter::from_fn(move || {
        let (length, code) = (!text.is_empty()).then(|| first_line(text))?;
        let line;
        (line, text) = text.split_at(length);
        Some((line, code))
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Code,
    Quotes,
    LineComment,
    BlockComment,
}

fn first_line(text: &str) -> (usize, String) {
    // Most lines hold nothing that needs a closer look.
    let special = text.bytes().position(|byte| b"\n\r\\/;".contains(&byte));
    if let Some(end) = special.filter(|&at| text.as_bytes()[at] == b'\n') {
        return (end + 1, text[..end].to_owned());
    }
    let mut rest = text.char_indices();
    let joined = std::iter::from_fn(|| {
        while let Some(ending) = ["\\\n", "\\\r\n"].iter().find(|ending| rest.as_str().starts_with(**ending))
        {
            rest.nth(ending.len() - 1);
        }
        rest.next()
    });
    let (mut characters, mut code, mut within) = (joined.peekable(), String::new(), Within::Code);
    while let Some((at, character)) = characters.next() {
        let mut is_before = |wanted: char| characters.next_if(|&(_, next)| next == wanted).is_some();
        within = match (within, character) {
            (Within::BlockComment, '*') if is_before('/') => Within::Code,
            (Within::BlockComment, _) => within,
            (_, '\n' | '\r') => {
                let is_pair = character == '\r' && text[at + 1..].starts_with('\n');
                return (at + 1 + usize::from(is_pair), code);
            }
            (Within::LineComment, _) => within,
            (Within::Code, '/') if is_before('/') => Within::LineComment,
            // That is a comment of SPIR-V assembly.
            (Within::Code, ';') if code.trim_start().is_empty() => Within::LineComment,
            (Within::Code, '/') if is_before('*') => {
                code.push(' ');
                Within::BlockComment
            }
            _ => {
                code.push(character);
                if (within == Within::Quotes) == (character == '"') { Within::Code } else { Within::Quotes }
            }
        };
    }
    (text.len(), code)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_joints_do_not_hide_code() {
        let text = "/* a\nb */ #in\\\nclude /**/\"x//y\" // c \\\nd\r\nnext";
        let code: Vec<String> = logical_lines(text).map(|(_, code)| code).collect();
        assert_eq!(code, ["  #include  \"x//y\" ", "next"]);
        assert_eq!(logical_lines(text).map(|(line, _)| line).collect::<String>(), text);
    }
}
