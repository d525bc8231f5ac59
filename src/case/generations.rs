//! Which generation of AMD chips a test is built for.
//!
//! By itself a shader runs in the language that it names. A run may ask for one generation instead. It then has only
//! the tests that serve it: those written for it, and those of an earlier one that say `onward`.

use super::Environment;
use super::plan::Test;
use crate::amd::Target;
use crate::amd::isa::Generation;
use crate::syntax::ast::{self, Statement, StatementKind};

impl Environment {
    /// What the shader is assembled for, if it is AMD's or its compiler writes AMD's code.
    pub(super) fn target(&self, shader: &ast::Shader, asked: Option<Generation>) -> Option<Target> {
        let language = &shader.language.text;
        let of_compiler = || Target::from_name(self.compilers.compilers.get(language)?.target.as_ref()?);
        let own = Target::from_name(language).or_else(of_compiler)?;
        let later = asked.filter(|&asked| shader.is_onward && asked > own.generation());
        Some(later.map_or(own, Generation::target))
    }

    pub(super) fn is_amd(&self, shader: &ast::Shader) -> bool {
        self.target(shader, None).is_some()
    }
}

impl Test {
    pub(super) fn serves(&self, environment: &Environment, asked: Generation) -> bool {
        let is_for_it =
            |shader| environment.target(shader, Some(asked)).map(Target::generation) == Some(asked);
        self.shaders().next().is_some() && self.shaders().all(is_for_it)
    }

    /// That of its first AMD shader.
    pub(super) fn generation(
        &self,
        environment: &Environment,
        asked: Option<Generation>,
    ) -> Option<Generation> {
        self.shaders().find_map(|shader| environment.target(shader, asked)).map(Target::generation)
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
