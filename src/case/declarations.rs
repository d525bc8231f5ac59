//! The statements that give names and sizes their meaning. Both the expansion of `for` lines and
//! the building of a case go through here.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use super::Environment;
use super::addresses::BufferAddresses;
use super::module::specs::Specs;
use super::plan::{Choice, Surroundings, Test};
use super::shader::{self, LoadedShader, ShaderKind, Toolchain};
use super::shader_text::{self, ShaderId};
use super::shape;
use crate::amd::Target;
use crate::amd::launch::Mode;
use crate::base::diag::Span;
use crate::exec::{Grid, MAX_LANES};
use crate::formula::Type;
use crate::formula::compile::{
    Binding, BufferDeclaration, Compiled, Compiler, Purpose, Scope, SizeSet, Sizes,
};
use crate::shader::CodeObjects;
use crate::syntax::ast::{self, Definition, Expr, Name, Setting, Statement, StatementKind};

#[derive(Clone)]
pub struct Declarations<'a> {
    pub scope: Scope,
    pub environment: &'a Environment,
    pub deadline: Instant,
    pub wave: Option<Stated>,
    pub threads: Option<Stated>,
    pub groups: Option<Stated>,
    /// The current shader's own size, unless `threads` came after it.
    declared_threads: Option<[u32; 3]>,
    /// The current kernel's.
    declared_wave: Option<u32>,
    /// The fields of `mode` that the case has set.
    pub stated_modes: BTreeSet<String>,
    /// Of the current shader, or before there is one, of the first.
    is_amd: bool,
    pub shader: Option<LoadedShader>,
    code_objects: CodeObjects,
    pub addresses: BufferAddresses,
    pub specs: Specs,
    /// The names in every `require` of the test, wherever it stands. They reach the validator.
    required: Arc<[String]>,
    /// The sizes that formulas have read since the last dispatch, and where.
    pub read_sizes: Vec<(SizeSet, Span)>,
    /// Some constant has followed from the device.
    pub read_device: bool,
}

#[derive(Clone)]
pub struct Stated {
    pub sizes: [u32; 3],
    pub dimensions: usize,
    pub span: Span,
    from_device: bool,
}

impl<'a> Declarations<'a> {
    pub fn new(test: &Test, environment: &'a Environment, deadline: Instant) -> Declarations<'a> {
        let grid = Grid { wave: 32, threads: [32, 1, 1], groups: [1; 3] };
        let is_amd = |shader| environment.is_amd(shader);
        let mut declarations = Declarations {
            scope: Scope {
                names: test.shared_lets.clone(),
                buffers: Vec::new(),
                sizes: Sizes { grid, from_device: SizeSet::NONE },
                mode: environment.default_mode(),
                generation: test.generation(environment, environment.generation),
                seed_from_device: false,
                driver: environment.driver.as_str().into(),
                declared_drivers: environment.declared_drivers.clone(),
                max_buffer_bytes: environment.max_buffer_bytes,
                probe: environment.probe.clone(),
            },
            environment,
            deadline,
            wave: None,
            threads: None,
            groups: None,
            declared_threads: None,
            declared_wave: None,
            stated_modes: BTreeSet::new(),
            is_amd: test.shaders().next().is_none_or(is_amd),
            shader: None,
            code_objects: CodeObjects::default(),
            addresses: BufferAddresses::new(test, test.shaders().all(is_amd)),
            specs: Specs::default(),
            required: test.statements().flat_map(|statement| required_names(statement)).collect(),
            read_sizes: Vec::new(),
            read_device: false,
        };
        declarations.scope.sizes = declarations.sizes();
        declarations
    }

    pub fn compiler(&self, purpose: Purpose) -> Compiler<'_> {
        Compiler::new(&self.scope, purpose, self.deadline)
    }

    /// Evaluates the constants of a statement. Also tells whether they depend on the device.
    pub fn constants<T>(
        &mut self,
        span: &Span,
        body: impl FnOnce(&mut Compiler) -> Compiled<T>,
    ) -> Compiled<(T, bool)> {
        let mut compiler = self.compiler(Purpose::Constant);
        let result = body(&mut compiler);
        let reads = compiler.reads;
        self.note_sizes(reads.sizes, span);
        self.read_device |= reads.device;
        Ok((result?, reads.device))
    }

    /// The value of a statement such as `lds 256`, and whether it depends on the device.
    pub fn one_number(
        &mut self,
        what: &str,
        most: u64,
        values: &[Expr],
        span: &Span,
    ) -> Compiled<(u64, bool)> {
        let [value] = values else { return Err(span.error(format!("{what} takes one number"))) };
        self.constants(span, |compiler| compiler.number(value, what, 0..=most))
    }

    /// Whether a statement with this `if` takes effect.
    pub fn applies(&mut self, condition: Option<&Expr>) -> Compiled<bool> {
        let Some(condition) = condition else { return Ok(true) };
        Ok(self.constants(&condition.span, |compiler| compiler.flag(condition))?.0)
    }

    /// The condition of an `omit`. It decides which cases there are, before anything is set up.
    pub fn omits(&self, condition: &Expr) -> Compiled<bool> {
        let mut compiler = self.compiler(Purpose::Constant);
        let holds = compiler.flag(condition)?;
        if compiler.reads.device || compiler.reads.mode || compiler.reads.sizes != SizeSet::NONE {
            let message = "`omit` cannot depend on the device, a size or a mode";
            return Err(condition.span.error(message).with_help("use `skip`, or a name from a `for`"));
        }
        Ok(holds)
    }

    pub fn note_sizes(&mut self, sizes: SizeSet, span: &Span) {
        if sizes != SizeSet::NONE && self.read_sizes.iter().all(|(own, _)| *own != sizes) {
            self.read_sizes.push((sizes, span.clone()));
        }
    }

    pub fn declare_for_matrix(&mut self, statement: &Statement, compiles: bool) -> Compiled<()> {
        self.read_sizes.clear();
        match &statement.kind {
            StatementKind::Let(definition) => self.define(definition),
            StatementKind::Setting(
                setting @ (Setting::Wave | Setting::Threads | Setting::Groups),
                values,
            ) => self.set_size(*setting, values, &statement.span),
            StatementKind::Buffer(buffer) => self.declare_buffer(buffer).map(drop),
            // A shader matters here only for the sizes that it may declare, and for its variables.
            StatementKind::Shader(shader) => {
                let matters = match self.environment.is_amd(shader) {
                    true => shader::may_be_kernel(shader) || self.addresses.has_choice,
                    false => compiles && self.threads.is_none(),
                };
                if matters { self.set_shader(shader) } else { Ok(()) }
            }
            StatementKind::Spec { id, value } => self.set_spec(id, value),
            _ => Ok(()),
        }
    }

    pub fn bind(&mut self, name: &Name, binding: Binding) -> Compiled<()> {
        self.scope.names.bind(name, binding)
    }

    pub fn choose(&mut self, names: &[Name], choice: &Choice) -> Compiled<()> {
        if choice.read != Surroundings::of(&self.scope, choice.read.sizes, choice.read.mode.is_some()) {
            return Err(names[0]
                .span
                .error("this `for` reads a mode, or a size that a `repeat` sets, and cases are listed before those are set")
                .with_help("name the value with `let`, and use that name in both places"));
        }
        self.note_sizes(choice.read.sizes, &names[0].span);
        names.iter().zip(&choice.bindings).try_for_each(|(name, binding)| self.bind(name, binding.clone()))
    }

    pub fn define(&mut self, definition: &Arc<Definition>) -> Compiled<()> {
        self.scope.names.define(definition)
    }

    pub fn set_size(&mut self, setting: Setting, values: &[Expr], span: &Span) -> Compiled<()> {
        let (most, limit) = if setting == Setting::Wave { (1, 128) } else { (3, u32::MAX) };
        if let Some(extra) = values.get(most) {
            return Err(extra.span.error(format!("this statement takes at most {most}")));
        }
        let (sizes, from_device) = self.constants(span, |compiler| {
            let mut sizes = [1; 3];
            for (size, value) in sizes.iter_mut().zip(values) {
                *size =
                    compiler.number(value, "a size", i128::from(setting != Setting::Groups)..=i128::MAX)?;
            }
            check_lanes(sizes.iter().fold(1, |lanes: i128, &size| lanes.saturating_mul(size)), span)?;
            Ok(sizes.map(|size| size as u32))
        })?;
        let stated = Some(Stated { sizes, dimensions: values.len(), span: span.clone(), from_device });
        match setting {
            Setting::Wave if !sizes[0].is_power_of_two() || sizes[0] > limit => {
                return Err(values[0]
                    .span
                    .error(format!("a wave's size is a power of two up to {limit}, not {}", sizes[0])));
            }
            Setting::Wave => self.wave = stated,
            Setting::Threads => {
                (self.threads, self.declared_threads) = (stated, None);
                self.specialize_shader()?;
            }
            _ => self.groups = stated,
        }
        self.resize(span)
    }

    fn sizes(&self) -> Sizes {
        let default_wave = if self.is_amd {
            (self.declared_wave.unwrap_or(32), false)
        } else {
            (self.environment.subgroup_size, true)
        };
        let wave = self.wave.as_ref().map_or(default_wave, |wave| (wave.sizes[0], wave.from_device));
        let stated = |size: &Option<Stated>| size.as_ref().map(|size| (size.sizes, size.from_device));
        let declared = self
            .declared_threads
            .map(|sizes| (sizes, self.shader.as_ref().is_some_and(|own| own.from_device)));
        let threads = declared.or(stated(&self.threads)).unwrap_or(([wave.0, 1, 1], wave.1));
        let groups = stated(&self.groups).unwrap_or(([1; 3], false));
        Sizes {
            grid: Grid { wave: wave.0, threads: threads.0, groups: groups.0 },
            from_device: SizeSet::WAVE.when(wave.1)
                | SizeSet::THREADS.when(threads.1)
                | SizeSet::GROUPS.when(groups.1),
        }
    }

    fn resize(&mut self, span: &Span) -> Compiled<()> {
        let (old, sizes) = (self.scope.sizes.grid, self.sizes());
        let new = sizes.grid;
        for (size, name, changed) in [
            (SizeSet::WAVE, "wave", old.wave != new.wave),
            (SizeSet::THREADS, "threads", old.threads != new.threads),
            (SizeSet::GROUPS, "groups", old.groups != new.groups),
        ] {
            if let Some((_, reader)) = self.read_sizes.iter().find(|(read, _)| changed && read.overlaps(size))
            {
                return Err(span
                    .error(format!("this changes `{name}`, which the formula at {reader} has already read"))
                    .with_help(format!("state `{name}` before that line")));
            }
        }
        self.scope.sizes = sizes;
        Ok(())
    }

    pub fn set_shader(&mut self, shader: &ast::Shader) -> Compiled<()> {
        // `${wave}` in its text is already the new language's.
        (self.is_amd, self.shader) = (self.environment.is_amd(shader), None);
        if self.is_amd && !shader::may_be_kernel(shader) {
            (self.declared_threads, self.declared_wave) = (None, None);
        }
        self.resize(&shader.language.span)?;
        shader::check_language(&shader.language, &self.environment.compilers)?;
        self.specs.switch_to(ShaderId::of(&shader.language.span));
        let read = self.load_shader(shader)?;
        self.declared_threads = None;
        if let ShaderKind::Amd { kernel, .. } = &read.kind {
            let kernel = kernel.as_ref().and_then(|program| program.kernel.as_ref());
            self.declared_threads = kernel.and_then(|kernel| kernel.threads);
            self.declared_wave = kernel.map(|kernel| kernel.wave);
            self.rebase_mode(kernel.map_or(self.environment.default_mode(), |kernel| kernel.mode));
        }
        self.shader = Some(read);
        self.specialize(&shader.language.span)
    }

    /// Compiles a shader without making it the current one.
    pub fn load_shader(&mut self, shader: &ast::Shader) -> Compiled<LoadedShader> {
        let required = Arc::clone(&self.required);
        let (text, from_device) = self
            .constants(&shader.language.span, |compiler| shader_text::expand(compiler, shader, &required))?;
        let target = self.environment.target(shader, self.environment.generation);
        if shader.is_onward && (Target::from_name(&shader.language.text).is_none() || text.binary.is_some()) {
            return Err(text.header.error("`onward` belongs to AMD assembly"));
        }
        LoadedShader::new(text, target, from_device, &self.toolchain())
    }

    /// Notes that the current shader runs, with the constants that it has now.
    pub fn run_shader(&mut self) -> Compiled<()> {
        let Some(shader) = &self.shader else { return Ok(()) };
        if let ShaderKind::Module(module) = &shader.kind {
            self.specs.take(module.specialization.keys().copied());
        }
        shader.check_specialized(&self.toolchain())
    }

    fn toolchain(&self) -> Toolchain<'_> {
        let settings = &self.environment.compilers;
        let threads = self.threads.as_ref().map(|threads| (threads.sizes, &threads.span));
        Toolchain {
            settings,
            code_objects: &self.code_objects,
            scope: &self.scope,
            specs: &self.specs.values,
            threads,
            deadline: self.deadline,
        }
    }

    /// Gives each mode that the case has not set its value in `base`.
    fn rebase_mode(&mut self, base: Mode) {
        let own = self.scope.mode;
        let source = |field: &str| if self.stated_modes.contains(field) { own } else { base };
        self.scope.mode = Mode {
            round32: source("round32").round32,
            round64: source("round64").round64,
            denorm32: source("denorm32").denorm32,
            denorm64: source("denorm64").denorm64,
            ieee: source("ieee").ieee,
            dx10_clamp: source("dx10_clamp").dx10_clamp,
            unaligned: source("unaligned").unaligned,
        };
    }

    pub fn set_spec(&mut self, id: &Expr, formula: &Expr) -> Compiled<()> {
        let (id, _) = self.constants(&id.span, |compiler| {
            compiler.number(id, "a specialization constant's id", 0..=u32::MAX)
        })?;
        let (value, from_device) = self.constants(&formula.span, |compiler| {
            let value = compiler.scalar(formula)?;
            compiler.constant(value, &formula.span).map(|_| value)
        })?;
        self.specs.set(id, value, &formula.span);
        if let Some(shader) = &mut self.shader {
            shader.from_device |= from_device;
        }
        self.specialize(&formula.span)
    }

    /// Gives the size of a module, with its constants as they are now.
    fn specialize_shader(&mut self) -> Compiled<Option<[u32; 3]>> {
        let Some(mut shader) = self.shader.take() else { return Ok(None) };
        let sized = shader.specialize(&self.toolchain());
        self.shader = Some(shader);
        sized
    }

    /// A specialization constant can be the shader's size.
    fn specialize(&mut self, span: &Span) -> Compiled<()> {
        if let Some(size) = self.specialize_shader()? {
            check_lanes(size.iter().map(|&size| i128::from(size)).product(), span)?;
            self.declared_threads = Some(size);
        }
        self.resize(span)
    }

    pub fn declare_buffer(&mut self, buffer: &ast::Buffer) -> Compiled<usize> {
        let (span, name) = (&buffer.ty.span, &buffer.name);
        let (mut ty, mut from_device) = self.constants(span, |compiler| compiler.ty(&buffer.ty))?;
        if let Type::Array(_, 0) = &ty {
            let Some(initial) = &buffer.initial else {
                return Err(span.error("`[]` takes its length from an initial list, and there is none"));
            };
            let mut compiler = self.compiler(Purpose::Setup(0));
            ty = shape::with_lengths_of(&mut compiler, &ty, initial)?;
            from_device |= compiler.reads.device;
        }
        let total =
            self.scope.buffers.iter().fold(ty.bytes(), |total, other| total.saturating_add(other.ty.bytes()));
        let limit = self.environment.max_buffer_bytes;
        if total > limit {
            let message =
                format!("the buffers take {total} bytes, beyond the limit of {} GiB in a case", limit >> 30);
            return Err(span.error(message).with_help("`max_buffer_gib` in gtest.yaml raises it"));
        }
        let address = self.place_buffer(buffer, ty.bytes())?;
        let index = self.scope.buffers.len();
        self.bind(name, Binding::Buffer(index))?;
        self.scope.buffers.push(BufferDeclaration {
            name: name.text.clone(),
            ty,
            address,
            format: None,
            span: name.span.clone(),
            from_device,
        });
        Ok(index)
    }
}

pub fn check_lanes(lanes: i128, span: &Span) -> Compiled<()> {
    if lanes > MAX_LANES.into() {
        return Err(span.error(format!("{lanes} lanes exceed the limit of 2^26 lanes")));
    }
    Ok(())
}

fn required_names(statement: &Statement) -> Vec<String> {
    match &statement.kind {
        StatementKind::Require { names, .. } => names.iter().map(|name| name.text.clone()).collect(),
        StatementKind::Repeat { body, .. } => {
            body.iter().flat_map(|statement| required_names(statement)).collect()
        }
        _ => Vec::new(),
    }
}
