//! The draw setup: `target`, a shader for each stage, and the work that a `draw` makes of them.

mod fields;
mod fit;
mod state;
mod targets;
mod vertices;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use fields::{DrawField, Fields};

use super::Case;
use super::draft::Draft;
use super::module::{Binder, ModuleSetup};
use super::shader::{LoadedShader, ShaderKind};
use super::shader_text::ShaderText;
use crate::base::diag::{Source, Span};
use crate::exec::{Bound, DrawSettings};
use crate::formula::Type;
use crate::formula::compile::{BufferDeclaration, Compiled, Compiler};
use crate::spirv::{Module, Stage};
use crate::syntax::ast::{self, Expr, StatementKind};
use crate::work::{DrawRun, Work};

static PASSTHROUGH: LazyLock<ast::Shader> = LazyLock::new(|| {
    let statements =
        crate::syntax::parse(&Source::new("the default vertex shader", include_str!("passthrough.gtinc")));
    match statements.as_deref().map(|statements| &statements[0].kind) {
        Ok(StatementKind::Shader(shader)) => shader.clone(),
        _ => unreachable!("the file holds one shader"),
    }
});

#[derive(Default)]
pub struct DrawSetup {
    /// The latest shader of each stage.
    shaders: BTreeMap<Stage, StageShader>,
    /// What `target` has declared.
    targets: Vec<Bound>,
    /// The first of those statements.
    first_target: Option<Span>,
}

#[derive(Clone)]
struct StageShader {
    module: Arc<Module>,
    text: Arc<ShaderText>,
    /// No draw has run it; and whether it stands in the preamble.
    unused: Option<bool>,
}

/// Finds the buffers that a draw's fields name.
struct Buffers<'a> {
    binder: &'a Binder,
    declared: &'a [BufferDeclaration],
}

impl Buffers<'_> {
    fn bound(&self, compiler: &mut Compiler, field: &DrawField) -> Compiled<(Bound, Type)> {
        self.binder.bound_of(compiler, &field.value, &field.span)
    }

    fn name(&self, bound: &Bound) -> &str {
        &self.declared[bound.buffer].name
    }
}

impl StageShader {
    /// `None` for a compute shader.
    fn of(shader: &LoadedShader, unused: Option<bool>) -> Option<StageShader> {
        let ShaderKind::Module(module) = &shader.kind else { return None };
        let (module, text) = (Arc::clone(module), Arc::clone(&shader.text));
        shader.draws().then_some(StageShader { module, text, unused })
    }
}

impl DrawSetup {
    pub fn add_target(&mut self, target: Bound, span: &Span) {
        self.targets.push(target);
        self.first_target.get_or_insert_with(|| span.clone());
    }

    /// Takes the current shader as its stage's, if it has one. Gives the header of the one that it replaces unused.
    pub fn add_shader(&mut self, draft: &Draft, in_preamble: bool) -> Option<Span> {
        let shader = StageShader::of(draft.declarations.shader.as_ref()?, Some(in_preamble))?;
        let earlier = self.shaders.insert(shader.module.stage, shader)?;
        (earlier.unused == Some(in_preamble)).then(|| earlier.text.header.clone())
    }

    /// Gives the current shader, if it has a stage, the constants that have been stated for it.
    pub fn settle_shader(&mut self, draft: &mut Draft) -> Compiled<()> {
        let Some(shader) = draft.declarations.shader.as_ref().and_then(|own| StageShader::of(own, None))
        else {
            return Ok(());
        };
        self.shaders.entry(shader.module.stage).and_modify(|own| own.module = shader.module);
        draft.declarations.run_shader()
    }

    /// A statement that has no effect is a mistake, and might hide one.
    pub fn check_everything_used(&self, case: &Case, draft: &Draft) -> Compiled<()> {
        if let Some(shader) = self.shaders.values().find(|shader| shader.unused == Some(false)) {
            return Err(shader.text.header.error("no draw runs this shader"));
        }
        let draws = case.works().filter_map(Work::draw).count();
        let sizes = draft.declarations.groups.as_ref().or(draft.declarations.threads.as_ref());
        match (&self.first_target, sizes) {
            (Some(target), _) if draws == 0 => Err(target
                .error("no draw renders into this target")
                .with_help("a shader for a draw names its stage: `shader glsl fragment`")),
            (_, Some(sizes)) if draws == case.works().count() => {
                Err(sizes.span.error("a draw has no `groups` or `threads`"))
            }
            _ => Ok(()),
        }
    }

    /// Also gives the text of the last stage, at which failures of the whole draw point.
    pub fn work(
        &mut self,
        draft: &mut Draft,
        module: &mut ModuleSetup,
        fields: Option<&Expr>,
        span: &Span,
    ) -> Compiled<(DrawRun, Arc<ShaderText>)> {
        self.settle_shader(draft)?;
        let declared = draft.declarations.scope.buffers.clone();
        let buffers = Buffers { binder: module.binder(), declared: &declared };
        let ((settings, stages), _) = draft.declarations.constants(span, |compiler| {
            let fields = DrawField::of_settings(compiler, fields)?;
            Fields::read(compiler, fields, |fields| self.read(fields, &buffers))
        })?;
        let mut shaders = Vec::new();
        if !stages.contains(&Stage::Vertex) {
            shaders.extend(StageShader::of(&draft.declarations.load_shader(&PASSTHROUGH)?, None));
        }
        for shader in self.shaders.values_mut().filter(|shader| stages.contains(&shader.module.stage)) {
            shader.unused = None;
            shaders.push(shader.clone());
        }
        fit::check_stages(&shaders, &settings)?;
        let runs = shaders.iter().map(|shader| module.work(draft, &shader.module, &shader.text.header));
        let stages = runs.collect::<Compiled<Vec<_>>>()?;
        let mut joined = Module::joined(stages.iter().map(|run| &*run.module));
        joined.needs.features.extend(fit::needs(&shaders, &settings).map(str::to_owned));
        module.binder().check(draft, &joined, span)?;
        fit::check_overlap(&joined, &stages[0].bindings, &settings, &declared)?;
        let last = shaders.pop().expect("every draw has a vertex shader");
        Ok((DrawRun { stages, joined, settings }, last.text))
    }

    fn read(&self, fields: &mut Fields, buffers: &Buffers) -> Compiled<(DrawSettings, Vec<Stage>)> {
        let stages = match fields.take("stages") {
            None => self.shaders.keys().copied().collect(),
            Some(field) => {
                let names = Vec::from_iter(self.shaders.keys().map(Stage::to_string)).join(" ");
                let positions =
                    field.items()?.iter().map(|item| item.choice(&names)).collect::<Compiled<Vec<_>>>()?;
                Vec::from_iter(
                    (0..)
                        .zip(self.shaders.keys())
                        .filter(|(at, _)| positions.contains(at))
                        .map(|(_, &stage)| stage),
                )
            }
        };
        let framebuffer = targets::read(fields, buffers, &self.targets)?;
        let (vertices, topology) = vertices::read(fields, buffers, framebuffer.size)?;
        let topology = if stages.contains(&Stage::TessellationControl) { "patch_list" } else { topology };
        let state = state::read(fields, &framebuffer, topology)?;
        Ok((DrawSettings { framebuffer, vertices, state }, stages))
    }
}
