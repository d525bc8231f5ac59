//! Reads a file, inserts what it uses and divides it into tests.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::plan::{CaseFile, Test};
use super::{Environment, MAX_STATEMENTS, matrix};
use crate::base::diag::{Diagnostic, Source, Span};
use crate::base::stack;
use crate::formula::compile::Names;
use crate::script;
use crate::syntax::ast::{Statement, StatementKind};
use crate::syntax::{self, MAX_NESTING};

type Statements = Vec<Arc<Statement>>;

pub fn load(path: &Path, environment: &Environment) -> Result<CaseFile, Diagnostic> {
    load_source(Source::read(path)?, environment)
}

pub fn load_source(source: Arc<Source>, environment: &Environment) -> Result<CaseFile, Diagnostic> {
    let source = if script::is_script(&source.path) { script::translate(&source)? } else { source };
    let identity = source.path.canonicalize().unwrap_or_else(|_| source.path.clone());
    let mut includes = Includes { open: vec![identity], ..Includes::default() };
    let statements = includes.insert(&syntax::parse(&source)?, 0)?;
    let mut cases = Vec::new();
    let mut tests = tests(statements, &source)?;
    tests.retain(|test| environment.generation.is_none_or(|asked| test.serves(environment, asked)));
    for test in tests {
        matrix::expand(&Arc::new(test), environment, &mut cases)?;
    }
    let mut names = HashSet::new();
    if let Some(twin) = cases.iter().find(|case| !names.insert(case.name())) {
        return Err(twin.test.span.error(format!("two cases have the id `{}`", twin.name())));
    }
    Ok(CaseFile { cases })
}

#[derive(Default)]
struct Includes {
    /// The files being inserted, outermost first.
    open: Vec<PathBuf>,
    parsed: HashMap<PathBuf, Arc<Statements>>,
    inserted: u64,
}

impl Includes {
    /// The statements with each `use` replaced. `repeats` is the number of `repeat`s around them.
    fn insert(&mut self, statements: &[Arc<Statement>], repeats: usize) -> Result<Statements, Diagnostic> {
        let mut result = Vec::new();
        for statement in statements {
            let span = &statement.span;
            self.inserted += u64::from(self.open.len() > 1);
            if self.inserted > MAX_STATEMENTS {
                return Err(
                    span.error(format!("`use` inserts more than the limit of {MAX_STATEMENTS} statements"))
                );
            }
            match &statement.kind {
                StatementKind::Use(name) => result.extend(self.used(name, span, repeats)?),
                StatementKind::Test(_) if repeats > 0 => {
                    return Err(span.error("a test cannot start inside `repeat`"));
                }
                StatementKind::For { .. } if repeats > 0 => {
                    let help = "`for` makes separate cases; `repeat k in a..b` repeats inside one";
                    return Err(span.error("`for` cannot stand inside `repeat`").with_help(help));
                }
                StatementKind::Omit(_) if repeats > 0 => {
                    return Err(span.error("`omit` cannot stand inside `repeat`"));
                }
                StatementKind::Repeat { .. } if repeats == MAX_NESTING => return Err(syntax::too_deep(span)),
                StatementKind::Repeat { rounds, body } => {
                    let kind = StatementKind::Repeat {
                        rounds: rounds.clone(),
                        body: stack::deeper(|| self.insert(body, repeats + 1))?,
                    };
                    result.push(Arc::new(Statement { kind, span: span.clone() }));
                }
                // A file that is used twice gives statements that can be told apart.
                _ if self.open.len() > 1 => result.push(Arc::new(Statement::clone(statement))),
                _ => result.push(Arc::clone(statement)),
            }
        }
        Ok(result)
    }

    fn used(&mut self, name: &str, span: &Span, repeats: usize) -> Result<Statements, Diagnostic> {
        let path = span.source.beside(name);
        let identity = path
            .canonicalize()
            .map_err(|error| span.error(format!("cannot read {}: {error}", path.display())))?;
        if self.open.contains(&identity) {
            return Err(span.error(format!("include cycle: {} ends up using itself", path.display())));
        }
        if self.open.len() > MAX_NESTING {
            return Err(syntax::too_deep(span));
        }
        if !self.parsed.contains_key(&identity) {
            let statements = syntax::parse(&Source::read(&path).map_err(|error| error.at(span))?)?;
            self.parsed.insert(identity.clone(), Arc::new(statements));
        }
        let statements = Arc::clone(&self.parsed[&identity]);
        self.open.push(identity);
        let inserted = stack::deeper(|| self.insert(&statements, repeats));
        self.open.pop();
        inserted
    }
}

fn tests(mut statements: Statements, source: &Arc<Source>) -> Result<Vec<Test>, Diagnostic> {
    let Some(first) =
        statements.iter().position(|statement| matches!(statement.kind, StatementKind::Test(_)))
    else {
        let name = source.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        return Ok(vec![Test {
            name,
            span: Span::new(source, 0..0),
            preamble: [].into(),
            shared_lets: Names::default(),
            body: statements,
        }]);
    };
    let (preamble, shared_lets) = share_lets(statements.drain(..first));
    let mut tests: Vec<Test> = Vec::new();
    let mut starts = HashMap::new();
    for statement in statements {
        match (&statement.kind, tests.last_mut()) {
            (StatementKind::Test(name), _) => {
                let span = statement.span.clone();
                if name.trim().is_empty() || name.contains(char::is_control) {
                    return Err(span.error("a test's name must be one line of text"));
                }
                if let Some(other) = starts.insert(name.clone(), span.clone()) {
                    return Err(span.error(format!("there is already a test named \"{name}\", at {other}")));
                }
                tests.push(Test {
                    name: name.clone(),
                    span,
                    preamble: Arc::clone(&preamble),
                    shared_lets: shared_lets.clone(),
                    body: Vec::new(),
                });
            }
            (_, test) => test.expect("the first statement left is a test").body.push(statement),
        }
    }
    Ok(tests)
}

/// Defines the `let`s once for all tests, up to one with an error. That stays for each case to report.
fn share_lets(preamble: impl Iterator<Item = Arc<Statement>>) -> (Arc<[Arc<Statement>]>, Names) {
    let (mut kept, mut names) = (Statements::new(), Names::default());
    let (mut is_sound, mut follows_shared) = (true, false);
    for statement in preamble {
        let is_shared = match &statement.kind {
            StatementKind::Let(definition) if is_sound => {
                is_sound = names.define(definition).is_ok();
                is_sound
            }
            _ => false,
        };
        if std::mem::replace(&mut follows_shared, is_shared) && is_shared {
            kept.pop();
        }
        kept.push(statement);
    }
    (kept.into(), names.into_shared())
}
