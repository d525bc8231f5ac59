//! Completion: the words that can stand at the cursor. The editor narrows them down.

use std::collections::{BTreeSet, HashSet};

use lsp_types::{CompletionItem, CompletionItemKind as Kind};

use super::document::Document;
use super::{hover, outline};
use crate::amd::isa::Target;
use crate::case::Allowed;
use crate::exec::registry;
use crate::formula::compile::{BUILT_IN_VALUES, MODE_FIELDS, TYPE_FACTS, function_names};
use crate::num::ScalarType;
use crate::shader;
use crate::syntax::{CLAUSES, STATEMENTS};

pub fn complete(document: &Document, at: usize) -> Vec<CompletionItem> {
    let start = document.word(at).range.start;
    let before = document.line_before(start).trim_start();
    if let Some(language) = outline::shader_at(document, at) {
        let target =
            Target::from_name(language).filter(|_| before.is_empty() || before.trim_end().ends_with(':'));
        let runs = target.into_iter().flat_map(Target::opcodes).filter(|op| op.refusal().is_none());
        return runs.map(|op| item(op.mnemonic, Kind::OPERATOR, Some(hover::describe(op)))).collect();
    }
    if before.contains('#') || before.matches('"').count() % 2 == 1 {
        return Vec::new();
    }
    if let Some(owner) = before.strip_suffix('.').filter(|owner| !owner.ends_with('.')) {
        return plain(
            fields(document, at, document.word(start - 1).text(), owner.ends_with(']')),
            Kind::FIELD,
        );
    }
    let names = outline::names(document, at);
    let mut items: Vec<_> = names
        .iter()
        .map(|name| item(name.text(), Kind::VARIABLE, Some(name.line_text().trim().to_owned())))
        .collect();
    match before.split_whitespace().collect::<Vec<_>>()[..] {
        [] => items.extend(
            STATEMENTS.iter().map(|(keyword, form)| item(keyword, Kind::KEYWORD, Some((*form).to_owned()))),
        ),
        ["shader"] => {
            let settings = shader::Settings::default();
            return plain(
                Target::ALL.iter().map(|target| target.name()).chain(settings.languages()),
                Kind::MODULE,
            );
        }
        ["allow"] => return plain(Allowed::kinds(), Kind::CONSTANT),
        ["require", ..] if !before.contains(" if ") => return plain(registry::known_names(), Kind::CONSTANT),
        _ => {
            items.extend(plain(
                BUILT_IN_VALUES.iter().copied().chain(["any", "exec", "vcc", "scc", "m0"]),
                Kind::CONSTANT,
            ));
            items.extend(plain(ScalarType::ALL.map(ScalarType::name), Kind::CLASS));
            items.extend(plain(function_names(), Kind::FUNCTION));
            items.extend(plain(CLAUSES.iter().copied(), Kind::KEYWORD));
        }
    }
    let mut seen = HashSet::new();
    items.retain(|item| seen.insert(item.label.clone()));
    items
}

fn fields(document: &Document, at: usize, owner: &str, is_element: bool) -> Vec<String> {
    let fixed: &[&str] = match owner {
        "tid" | "group" | "threads" | "groups" => &["x", "y", "z"],
        "mode" => MODE_FIELDS,
        _ if owner.strip_prefix('v').is_some_and(|number| number.parse::<u8>().is_ok()) => &["lo", "hi"],
        _ => {
            let names = outline::names(document, at);
            let declarations =
                names.iter().filter(|name| is_element || name.text() == owner).map(|name| name.line_text());
            let records = declarations.filter_map(|line| line.split_once('{')).map(|(_, record)| record);
            let fields = records.flat_map(|record| {
                record.split([',', '{']).filter_map(|field| Some(field.split_once(':')?.0.trim()))
            });
            let fields: BTreeSet<&str> = fields.filter(|&field| field != "_").collect();
            if !fields.is_empty() {
                return fields.into_iter().map(String::from).collect();
            }
            TYPE_FACTS
        }
    };
    fixed.iter().map(|&field| field.to_owned()).collect()
}

fn plain(labels: impl IntoIterator<Item = impl AsRef<str>>, kind: Kind) -> Vec<CompletionItem> {
    labels.into_iter().map(|label| item(label.as_ref(), kind, None)).collect()
}

fn item(label: &str, kind: Kind, detail: Option<String>) -> CompletionItem {
    CompletionItem { label: label.to_owned(), kind: Some(kind), detail, ..Default::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Functions need no list there: any name before a `(` is coloured as one.
    #[test]
    fn the_editors_colour_every_word_that_is_offered() {
        for file in ["vim/syntax/gtest.vim", "vscode/syntaxes/gtest.tmLanguage.json"] {
            let text =
                std::fs::read_to_string(format!("{}/editors/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap();
            let listed: HashSet<&str> = text.split(['(', '|', ')']).collect();
            let words =
                STATEMENTS.iter().map(|(keyword, _)| keyword).chain(CLAUSES).chain(BUILT_IN_VALUES).copied();
            let missing =
                words.chain(ScalarType::ALL.map(ScalarType::name)).filter(|word| !listed.contains(word));
            assert_eq!(Vec::from_iter(missing), [""; 0], "{file}");
        }
    }
}
