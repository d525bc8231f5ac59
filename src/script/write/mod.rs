//! Writes a script as `.gtest` statements.
//!
//! The two differ in what a check looks at. A script's probe reads a buffer as it is now, and
//! gtest's check reads what the latest dispatch left, and wants the rest unchanged. So a probe that
//! follows a store gets an idle dispatch, and each run of probes frees what its dispatch may write.

mod arrays;
mod draws;
mod pixels;
mod probes;
mod shaders;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Parsed;
use super::model::{ClearValues, Command, Pipeline, Script};
use crate::base::diag::{Source, Span};
use crate::spirv::Stage;
use arrays::Array;
pub use arrays::real;

const IDLE_SHADER: &str = "\
# The checks below need a dispatch, and this one does nothing.
shader glsl
  #version 450
  void main() {}
end
groups 1
dispatch";

pub fn translation(script: &Script, source: &Arc<Source>) -> Parsed<Arc<Source>> {
    let start = Span::new(source, 0..0);
    let mut writer = Writer {
        script,
        arrays: Vec::new(),
        text: String::new(),
        origins: Vec::new(),
        stages: BTreeMap::new(),
        bindings: None,
        unchecked: None,
        has_checks: false,
        last_check: None,
    };
    match &script.skip {
        Some((reason, span)) => writer.line(span, format!("skip {reason:?}")),
        None => writer.whole_script(&start)?,
    }
    Ok(Source::translated(source, writer.text, writer.origins))
}

struct Writer<'a> {
    script: &'a Script,
    /// For each of the script's buffers.
    arrays: Vec<arrays::Arrays>,
    text: String,
    /// For each line of the text.
    origins: Vec<Span>,
    /// The shaders in force, as they were written.
    stages: BTreeMap<Stage, Vec<String>>,
    /// The same for the bindings.
    bindings: Option<Vec<String>>,
    /// What the latest dispatch may have changed and no check covers whole, or `None` if a check here would run it again.
    unchecked: Option<BTreeSet<String>>,
    has_checks: bool,
    /// Since the latest dispatch.
    last_check: Option<Span>,
}

/// Statements, each with the line of the script that it comes from.
type Statements = Vec<(String, Span)>;

impl Writer<'_> {
    fn line(&mut self, origin: &Span, text: impl AsRef<str>) {
        for line in text.as_ref().split('\n') {
            self.text.extend([line, "\n"]);
            self.origins.push(origin.clone());
        }
    }

    fn lines(&mut self, statements: &Statements) {
        statements.iter().for_each(|(text, origin)| self.line(origin, text));
    }

    fn whole_script(&mut self, start: &Span) -> Parsed<()> {
        let script = self.script;
        if script.pipelines.is_empty() && script.commands.is_empty() {
            return Err(start.error("this script neither runs nor probes anything"));
        }
        for (name, span) in &script.requirements {
            self.line(span, format!("require {name}"));
        }
        if !script.requires("robustBufferAccess") && !script.requires("robustBufferAccess2") {
            self.line(start, "robustness off");
        }
        self.line(start, "allow short \"a script may bind less than a shader declares\"");
        if script.pipelines.iter().flat_map(|own| own.shaders.values()).any(|own| !own.constants.is_empty()) {
            self.line(start, "allow unused \"a script may specialize a constant that its shader lacks\"");
        }
        self.line(start, "");
        self.declare_buffers()?;
        self.compile_idle_pipelines()?;
        self.commands(&script.commands)?;
        if !self.has_checks || self.unchecked.is_none() {
            self.check(start, "finish");
        }
        self.end_checks();
        Ok(())
    }

    /// Amber compiles the shaders of a pipeline that never runs, and fails if one is invalid.
    fn compile_idle_pipelines(&mut self) -> Parsed<()> {
        fn note_used(commands: &[(Command, Span)], used: &mut BTreeSet<usize>) {
            for (command, _) in commands {
                match command {
                    Command::Dispatch { pipeline, .. }
                    | Command::Draw { pipeline, .. }
                    | Command::Clear { pipeline, .. } => {
                        used.insert(*pipeline);
                    }
                    Command::Repeat { body, .. } => note_used(body, used),
                    _ => {}
                }
            }
        }
        let mut used = BTreeSet::new();
        note_used(&self.script.commands, &mut used);
        for (_, pipeline) in
            self.script.pipelines.iter().enumerate().filter(|(index, _)| !used.contains(index))
        {
            if pipeline.is_graphics {
                self.draw(pipeline, None, None, &pipeline.span)?;
            } else {
                self.dispatch(pipeline, [0; 3], &pipeline.span)?;
            }
        }
        Ok(())
    }

    fn commands(&mut self, commands: &[(Command, Span)]) -> Parsed<()> {
        let pipelines = &self.script.pipelines;
        // A clear becomes part of the draw that follows it.
        let mut waiting_clear: Option<ClearValues> = None;
        for (position, (command, span)) in commands.iter().enumerate() {
            match command {
                Command::Dispatch { pipeline, groups } => {
                    self.dispatch(&pipelines[*pipeline], *groups, span)?
                }
                Command::Draw { pipeline, shape } => {
                    self.draw(&pipelines[*pipeline], Some(shape), waiting_clear.take(), span)?
                }
                Command::Clear { pipeline, values } => match commands.get(position + 1) {
                    Some((Command::Draw { pipeline: next, .. }, _))
                        if draws::same_targets(&pipelines[*pipeline], &pipelines[*next]) =>
                    {
                        waiting_clear = Some(*values);
                    }
                    _ => self.draw(&pipelines[*pipeline], None, Some(*values), span)?,
                },
                Command::Store { buffer, data } => {
                    let stores = self.array(*buffer, span)?.stores(data, self.script.dialect);
                    stores.iter().for_each(|store| self.set_up(span, store));
                }
                Command::Copy { from, to } => {
                    for (to, from) in self.alike([*to, *from], span)? {
                        self.set_up(span, &format!("{} = {}", to.name, from.in_shape_of(&to)));
                    }
                }
                Command::Probe(probe) => self.probe(probe, span)?,
                Command::Repeat { rounds, body } => {
                    self.set_up(span, &format!("repeat {rounds}"));
                    // A round starts with whatever the one before it left in force.
                    self.stages.values_mut().for_each(Vec::clear);
                    self.bindings = None;
                    self.commands(body)?;
                    // A check after the loop looks at the last round's dispatch.
                    let unchecked = self.unchecked.clone();
                    self.set_up(span, "end");
                    self.unchecked = unchecked;
                }
            }
        }
        Ok(())
    }

    fn dispatch(&mut self, pipeline: &Pipeline, groups: [usize; 3], span: &Span) -> Parsed<()> {
        let written = self.use_pipeline(pipeline, span)?;
        let stated = groups.iter().rposition(|&count| count != 1).unwrap_or(0);
        self.line(span, format!("groups {}\ndispatch", list(&groups[..=stated])));
        self.unchecked = Some(written);
        Ok(())
    }

    fn set_up(&mut self, span: &Span, statement: &str) {
        self.end_checks();
        self.line(span, statement);
    }

    fn check(&mut self, span: &Span, statement: &str) {
        if self.unchecked.is_none() {
            self.line(span, IDLE_SHADER);
            self.stages.insert(Stage::Compute, Vec::new());
            self.stages.values_mut().for_each(Vec::clear);
            self.unchecked = Some(BTreeSet::new());
        }
        self.line(span, statement);
        (self.has_checks, self.last_check) = (true, Some(span.clone()));
    }

    fn note_covered(&mut self, array: &Array) {
        self.unchecked.iter_mut().for_each(|names| _ = names.remove(&array.name));
    }

    fn end_checks(&mut self) {
        if let (Some(names), Some(span)) = (self.unchecked.take(), self.last_check.take()) {
            names.iter().for_each(|name| self.line(&span, format!("expect {name} = any")));
        }
    }
}

fn list(items: impl IntoIterator<Item: ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
