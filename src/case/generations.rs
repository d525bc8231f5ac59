//! Which generation of AMD chips a test is built for.
//!
//! By itself a shader runs in the language that it names. A run may ask for one generation instead. It then has only
//! the tests that serve it: those written for it, and those of an earlier one that say `onward`.

use super::plan::Test;
use crate::amd::Target;
use crate::amd::isa::Generation;
use crate::syntax::ast::{self, Statement, StatementKind};

/// What the shader is assembled for, if it is AMD's.
pub fn target(shader: &ast::Shader, asked: Option<Generation>) -> Option<Target> {
    let own = Target::from_name(&shader.language.text)?;
    let later = asked.filter(|&asked| shader.is_onward && asked > own.generation());
    Some(later.map_or(own, Generation::target))
}

impl Test {
    pub(super) fn serves(&self, asked: Generation) -> bool {
        let is_for_it = |shader| target(shader, Some(asked)).map(Target::generation) == Some(asked);
        self.shaders().next().is_some() && self.shaders().all(is_for_it)
    }

    /// That of its first AMD shader.
    pub(super) fn generation(&self, asked: Option<Generation>) -> Option<Generation> {
        self.shaders().find_map(|shader| target(shader, asked)).map(Target::generation)
    }

    pub(super) fn shaders(&self) -> impl Iterator<Item = &ast::Shader> {
        self.statements().flat_map(|statement| shaders_in(statement))
    }
}

fn shaders_in(statement: &Statement) -> Vec<&ast::Shader> {
    match &statement.kind {
        StatementKind::Shader(shader) => vec![shader],
        StatementKind::Repeat { body, .. } => body.iter().flat_map(|own| shaders_in(own)).collect(),
        _ => Vec::new(),
    }
}
