//! `#include`, for every language.
//!
//! Files are pasted in before a compiler sees the text, so the text alone keys the cache, and any
//! line of it leads back to the line that it came from.

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::Request;
use super::lines::logical_lines;
use crate::base::diag::{Source, TextError};

const DEEPEST: usize = 256;
const MOST_BYTES: usize = 16 << 20;
const MOST_INCLUDES: usize = 10_000;

/// What becomes of an `#include` that names no file, or one that is being included already.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unresolved {
    /// The language has no preprocessor. Each file is included once.
    Refuse,
    /// An `#error`, which counts only if no `#if` or include guard hides it.
    ErrorDirective,
    /// The compiler may find it in its own directories.
    Keep,
}

pub struct Expanded {
    pub text: String,
    files: Vec<PathBuf>,
    /// One for each line of the text.
    origins: Vec<Origin>,
}

#[derive(Clone)]
struct Origin {
    /// Where the line starts in the expanded text.
    start: usize,
    /// The line in the shader's own text that is, or that led to, this one.
    own_line: Range<usize>,
    /// The index in `files`, and the line there.
    included: Option<(usize, usize)>,
    /// The line is not as it was written.
    replaced: bool,
}

impl Expanded {
    pub fn new(text: &str, request: &Request, unresolved: Unresolved) -> Result<Expanded, TextError> {
        let expanded = Expanded { text: String::new(), files: Vec::new(), origins: Vec::new() };
        let mut expander = Expander {
            expanded,
            request,
            unresolved,
            open: Vec::new(),
            includes: 0,
            certain: vec![HashSet::new()],
        };
        expander.paste(text, None)?;
        Ok(expander.expanded)
    }

    /// An error in the expanded text, as one in the shader's own.
    pub fn locate(&self, error: TextError) -> TextError {
        let Some(range) = error.range.clone() else { return error };
        let after = self.origins.partition_point(|origin| origin.start <= range.start);
        let Some(origin) = self.origins[..after].last() else { return TextError { range: None, ..error } };
        if origin.included.is_none() && !origin.replaced {
            let own = |at: usize| (at - origin.start + origin.own_line.start).min(origin.own_line.end);
            return TextError { range: Some(own(range.start)..own(range.end)), ..error };
        }
        let line = self.text[origin.start..].lines().next().filter(|_| !origin.replaced);
        let quoted = line.map(|line| format!("the line is `{}`", line.trim()));
        let help: Vec<String> = quoted.into_iter().chain(error.help).collect();
        self.error(origin, &error.message).with_help((!help.is_empty()).then(|| help.join("\n")))
    }

    fn error(&self, origin: &Origin, message: &str) -> TextError {
        let place = origin.included.map(|(file, line)| format!("{}:{line}: ", self.files[file].display()));
        TextError::new(place.unwrap_or_default() + message, origin.own_line.clone())
    }

    fn push(&mut self, line: &str, origin: Origin) {
        self.origins.push(Origin { start: self.text.len(), ..origin });
        self.text.extend([line.trim_end_matches('\n'), "\n"]);
    }
}

struct Expander<'a> {
    expanded: Expanded,
    request: &'a Request<'a>,
    unresolved: Unresolved,
    /// The files that are being included, outermost first.
    open: Vec<usize>,
    includes: usize,
    /// The files that were included outside every `#if`, and in each branch that is open.
    certain: Vec<HashSet<usize>>,
}

impl Expander<'_> {
    fn paste(&mut self, text: &str, own_line: Option<&Range<usize>>) -> Result<(), TextError> {
        let (mut start, mut number) = (0, 0);
        // A text with no directive needs no closer look.
        let logical = if text.contains('#') {
            Vec::from_iter(logical_lines(text))
        } else {
            vec![(text, String::new())]
        };
        for (written, code) in logical {
            self.follow_branches(&code);
            let lines = written.split_inclusive('\n').map(|line| {
                let range = start..start + line.trim_end().len();
                (start, number) = (start + line.len(), number + 1);
                let included = self.open.last().map(|&file| (file, number));
                (
                    line,
                    Origin {
                        start: 0,
                        own_line: own_line.cloned().unwrap_or(range),
                        included,
                        replaced: false,
                    },
                )
            });
            let lines: Vec<(&str, Origin)> = lines.collect();
            match directive(&code, "include") {
                Some(operand) => {
                    let with_directive =
                        lines.iter().find(|(line, _)| line.contains('#')).unwrap_or(&lines[0]);
                    self.include(operand, &code, with_directive.1.clone())?;
                }
                None if is_pragma_once(&code) => {}
                None => lines.into_iter().for_each(|(line, origin)| self.expanded.push(line, origin)),
            }
        }
        Ok(())
    }

    fn follow_branches(&mut self, line: &str) {
        let is = |name: &str| directive(line, name).is_some();
        if (is("el") || is("endif")) && self.certain.len() > 1 {
            self.certain.pop();
        }
        if is("if") || is("el") {
            self.certain.push(HashSet::new());
        }
    }

    fn include(&mut self, operand: &str, line: &str, origin: Origin) -> Result<(), TextError> {
        self.includes += 1;
        if self.open.len() >= DEEPEST
            || self.includes > MOST_INCLUDES
            || self.expanded.text.len() > MOST_BYTES
        {
            let limits = format!(
                "includes are limited to {MOST_INCLUDES}, {DEEPEST} deep, and {} MiB",
                MOST_BYTES >> 20
            );
            return Err(self.expanded.error(&origin, &limits));
        }
        // A compiler must never be left an `#include` to follow, since the cache would not know the file.
        let Some((name, _)) = operand.strip_prefix(['"', '<']).and_then(|rest| rest.split_once(['"', '>']))
        else {
            return self.unresolved("an included file's name must be written out, in quotes", line, origin);
        };
        let Some(path) = self.find(name) else {
            return self.unresolved(&format!("cannot find the included file {name}"), line, origin);
        };
        let source = Source::read(&path)
            .map_err(|error| self.expanded.error(&origin, &format!("{name}: {}", error.message)))?;
        let known = self.expanded.files.iter().position(|file| *file == path);
        let once = logical_lines(&source.text).any(|(_, code)| is_pragma_once(&code));
        match known {
            Some(file) if self.open.contains(&file) && !once => {
                // A guarded file's second copy is all hidden, but the compiler must see the guard.
                let copies = self.open.iter().filter(|&&open| open == file).count();
                if self.unresolved == Unresolved::Refuse || copies > 1 {
                    return self.unresolved(&format!("include cycle through {name}"), line, origin);
                }
            }
            Some(file)
                if once
                    && (self.open.contains(&file)
                        || self.certain.iter().any(|files| files.contains(&file))) =>
            {
                return Ok(());
            }
            Some(_) if self.unresolved == Unresolved::Refuse => return Ok(()),
            Some(_) => {}
            None => self.expanded.files.push(path),
        }
        let file = known.unwrap_or(self.expanded.files.len() - 1);
        // Only the compiler knows whether an `#if` hid a copy, so it gets a guard to tell by.
        let is_guarded =
            once && self.unresolved != Unresolved::Refuse && (self.certain.len() > 1 || known.is_some());
        let added = Origin { replaced: true, ..origin.clone() };
        if is_guarded {
            self.expanded.push(&format!("#ifndef GTEST_ONCE_{file}"), added.clone());
            self.expanded.push(&format!("#define GTEST_ONCE_{file}"), added.clone());
        }
        self.certain.last_mut().map(|files| files.insert(file));
        self.open.push(file);
        self.paste(&source.text, Some(&origin.own_line))?;
        self.open.pop();
        if is_guarded {
            self.expanded.push("#endif", added);
        }
        Ok(())
    }

    fn find(&self, name: &str) -> Option<PathBuf> {
        let including = self.open.last().and_then(|&file| self.expanded.files[file].parent());
        let settings = self.request.settings;
        let configured = settings.include.iter().map(|directory| settings.root.join(directory));
        let directories =
            [including.unwrap_or(self.request.directory)].map(Path::to_owned).into_iter().chain(configured);
        directories
            .map(|directory| directory.join(name))
            .inspect(|path| crate::base::inputs::note(path))
            .find(|path| path.is_file())?
            .canonicalize()
            .ok()
    }

    fn unresolved(&mut self, why: &str, line: &str, origin: Origin) -> Result<(), TextError> {
        match self.unresolved {
            Unresolved::Refuse => return Err(self.expanded.error(&origin, why)),
            Unresolved::ErrorDirective => {
                self.expanded.push(&format!("#error \"{why}\""), Origin { replaced: true, ..origin });
            }
            Unresolved::Keep => self.expanded.push(line, origin),
        }
        Ok(())
    }
}

fn directive<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    Some(line.trim_start().strip_prefix('#')?.trim_start().strip_prefix(name)?.trim())
}

fn is_pragma_once(line: &str) -> bool {
    directive(line, "pragma").is_some_and(|rest| rest.split_whitespace().next() == Some("once"))
}
