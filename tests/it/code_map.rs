//! Holds the imports of `src/` to the code map in `docs/architecture.md`.

use std::fs;
use std::path::Path;

use walkdir::WalkDir;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A row of the map: its modules, and the modules and crates that they must never use.
struct Layer {
    modules: Vec<String>,
    forbidden: Vec<String>,
}

/// The names in backticks, as Rust paths.
fn names(cell: &str) -> Vec<String> {
    cell.split('`').skip(1).step_by(2).map(|name| name.replace('/', "::")).collect()
}

/// The cells of each row of the table under a heading.
fn table(heading: &str) -> Vec<Vec<String>> {
    let page = fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let lines = page.split_once(heading).unwrap().1.lines().skip_while(|line| !line.starts_with('|'));
    let rows = lines.take_while(|line| line.starts_with('|')).skip(2);
    rows.map(|row| row.split('|').skip(1).map(str::to_owned).collect()).collect()
}

fn layers() -> Vec<Layer> {
    table("## Code map")
        .iter()
        .map(|row| Layer { modules: names(&row[0]), forbidden: names(&row[2]) })
        .collect()
}

fn is_within(path: &str, module: &str) -> bool {
    path.strip_prefix(module).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
}

/// Each module of the library with its code, less comments and tests.
fn modules() -> Vec<(String, String)> {
    let source = Path::new(ROOT).join("src");
    let files = WalkDir::new(&source).into_iter().map(|entry| entry.unwrap().into_path());
    let module = |file: std::path::PathBuf| {
        let name = file.strip_prefix(&source).ok()?.to_str()?.strip_suffix(".rs")?;
        let name = name.trim_end_matches("/mod").replace('/', "::");
        let text = fs::read_to_string(&file).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next()?.lines();
        let code: Vec<&str> = code.filter(|line| !line.trim_start().starts_with("//")).collect();
        let is_left_out = name.split("::").any(|part| part == "tests") || name == "lib" || name == "main";
        (!is_left_out).then(|| (name, code.join("\n")))
    };
    files.filter_map(module).collect()
}

/// The paths that the code of `module` names after `crate::` or `super::`, from the crate's root.
fn paths_used(module: &str, code: &str) -> Vec<String> {
    let mut paths = Vec::new();
    for start in ["crate::", "super::"] {
        for (at, _) in code.match_indices(start).filter(|&(at, _)| !code[..at].ends_with("::")) {
            let mut base: Vec<&str> =
                if start == "super::" { module.split("::").collect() } else { Vec::new() };
            let mut rest = code[at..].trim_start_matches("crate::");
            while let Some(after) = rest.strip_prefix("super::") {
                base.pop();
                rest = after;
            }
            expand(&base.iter().map(|part| format!("{part}::")).collect::<String>(), rest, &mut paths);
        }
    }
    paths
}

/// Reads `a::b` or `a::{b, c::{d}}` from the start of the text, and returns what follows it.
fn expand<'a>(prefix: &str, text: &'a str, paths: &mut Vec<String>) -> &'a str {
    let end = text.find(|c: char| !c.is_alphanumeric() && !"_:*".contains(c)).unwrap_or(text.len());
    let (path, mut rest) = (format!("{prefix}{}", &text[..end]), &text[end..]);
    if !path.ends_with("::") && !path.is_empty() || !rest.starts_with('{') {
        paths.push(path);
        return rest;
    }
    while !rest.starts_with('}') {
        let item = rest[1..].trim_start();
        rest = if item.starts_with('}') { item } else { expand(&path, item, paths) };
        rest = &rest[rest.find([',', '}']).unwrap()..];
    }
    &rest[1..]
}

/// What the code of `module` does that the map forbids.
fn breaches(layers: &[Layer], module: &str, code: &str) -> Vec<String> {
    let row_of =
        |path: &str| layers.iter().position(|layer| layer.modules.iter().any(|own| is_within(path, own)));
    let Some(row) = row_of(module) else { return vec![format!("{module} is not on the map")] };
    let is_wrong = |path: &String| {
        row_of(path).is_some_and(|other| other > row)
            || layers[row].forbidden.iter().any(|own| is_within(path, own))
    };
    paths_used(module, code)
        .into_iter()
        .filter(is_wrong)
        .map(|path| format!("{module} uses {path}"))
        .collect()
}

#[test]
fn each_module_uses_only_the_rows_above_it_and_nothing_that_its_row_forbids() {
    let (layers, modules) = (layers(), modules());
    let all: Vec<String> =
        modules.iter().flat_map(|(module, code)| breaches(&layers, module, code)).collect();
    assert!(all.is_empty(), "against the code map in docs/architecture.md:\n{}", all.join("\n"));
    for named in layers.iter().flat_map(|layer| layer.modules.iter().chain(&layer.forbidden)) {
        assert!(modules.iter().any(|(module, _)| module == named), "the map has {named}, and src/ does not");
    }
}

#[test]
fn a_confined_crate_is_used_only_where_the_map_says() {
    let modules = modules();
    for row in table("### Confined crates") {
        let (name, homes) = (format!("{}::", names(&row[0])[0]), names(&row[1]));
        let uses = |code: &str| {
            code.match_indices(&name)
                .any(|(at, _)| !code[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_'))
        };
        let users = modules.iter().filter(|(_, code)| uses(code)).map(|(module, _)| module);
        let (inside, outside): (Vec<_>, Vec<_>) =
            users.partition(|user| homes.iter().any(|home| is_within(user, home)));
        assert!(!inside.is_empty() && outside.is_empty(), "{name} is used in {outside:?}");
    }
}

#[test]
fn a_breach_is_found_however_it_is_spelt() {
    let found = |module: &str, code: &str| breaches(&layers(), module, code);
    assert_eq!(found("case::build", "use crate::backend::Backend;"), ["case::build uses backend::Backend"]);
    assert_eq!(
        found("ir::node", "use crate::{base::diag, amd::{self as a},\n};"),
        ["ir::node uses amd::self"]
    );
    assert_eq!(found("ir::node", "let x = super::super::check::run();"), ["ir::node uses check::run"]);
    assert_eq!(found("check", "use crate::backend::{Backend, vulkan};"), ["check uses backend::vulkan"]);
    assert_eq!(found("elsewhere", ""), ["elsewhere is not on the map"]);
    assert_eq!(found("check::judge", "use super::state::State; use crate::case::Case;"), [""; 0]);
}
