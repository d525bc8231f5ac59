//! The names that drivers have. `skip if driver == "lavapipe"` would never hold, and say nothing.

use super::diag::{Diagnostic, suggest};

const NAMES: &[&str] = &[
    "amd",
    "amdvlk",
    "anv",
    "apple",
    "arm",
    "cpu",
    "intel",
    "llvmpipe",
    "moltenvk",
    "nvidia",
    "nvk",
    "pocl",
    "qualcomm",
    "radv",
    "runner",
    "rusticl",
    "swiftshader",
    "turnip",
];

/// `others` are the driver in use, and those that the suite declares.
pub fn check_name<'a>(name: &str, others: impl Iterator<Item = &'a str>) -> Result<(), Diagnostic> {
    let known: Vec<&str> = others.filter(|other| !other.is_empty()).chain(NAMES.iter().copied()).collect();
    if known.contains(&name) {
        return Ok(());
    }
    let guess = match name.to_lowercase().as_str() {
        "lavapipe" | "lvp" => Some("lavapipe calls itself `llvmpipe`".to_owned()),
        _ => suggest(name, &known),
    };
    Err(Diagnostic::new(format!("no driver is named `{name}`")).with_suggestion(guess).with_more_help(
        format!(
            "the names are {}; list any other that `gtest devices` shows under `drivers` in gtest.yaml",
            NAMES.join(", ")
        ),
    ))
}
