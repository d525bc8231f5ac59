//! Amber's and VkRunner's scripts, translated to `.gtest` text.
//!
//! A script runs as its translation, which is also what `gtest import` writes. Each line of the
//! translation knows the line of the script that it came from, and errors point there.

mod amber;
mod element;
mod lines;
mod model;
mod vkrunner;
mod write;

use std::path::Path;
use std::sync::Arc;

use crate::base::diag::{Diagnostic, Source};
use model::Dialect;

type Parsed<T> = Result<T, Diagnostic>;

/// The endings of scripts' file names.
pub const ENDINGS: [&str; 4] = ["amber", "vkscript", "shader_test", "vk_shader_test"];

pub fn is_script(path: &Path) -> bool {
    path.extension().is_some_and(|own| ENDINGS.iter().any(|ending| own.eq_ignore_ascii_case(ending)))
}

pub fn translate(source: &Arc<Source>) -> Parsed<Arc<Source>> {
    // As in Amber, the first line decides: many of the CTS's `.amber` files have VkRunner's format.
    let script = if source.text.starts_with("#!amber") {
        amber::read(source)
    } else if source.path.to_string_lossy().to_lowercase().ends_with("shader_test") {
        vkrunner::read(source, Dialect::VkRunner)
    } else {
        vkrunner::read(source, Dialect::Amber)
    };
    write::translation(&script.map_err(Diagnostic::naming_lookalikes)?, source)
}
