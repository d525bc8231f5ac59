//! Builds a sample of a document's cases, quickly enough to do so after each keystroke.

use std::sync::Arc;
use std::time::{Duration, Instant};

use lsp_types::{DiagnosticRelatedInformation, DiagnosticSeverity};

use super::document::{self, Document};
use super::outline;
use crate::base::diag::{Diagnostic, Span};
use crate::case::{self, CasePlan, Environment};
use crate::formula::compile::Probe;
use crate::settings::Settings;
use crate::syntax;

const TIME_LIMIT: Duration = Duration::from_secs(3);
const CASES_PER_TEST: usize = 8;

pub fn errors(document: &Document, run_compilers: bool) -> Vec<lsp_types::Diagnostic> {
    let mut errors: Vec<lsp_types::Diagnostic> = Vec::new();
    for error in build(document, run_compilers, None).iter().map(|error| shown(document, error)) {
        if errors.iter().all(|other| other.range != error.range) {
            errors.push(error);
        }
    }
    errors
}

/// The smallest formula around the target, and what it is in the cases.
pub fn formula_at(document: &Document, target: Span, run_compilers: bool) -> Option<(Span, Vec<String>)> {
    let probe = Arc::new(Probe::new(target));
    build(document, run_compilers, Some(Arc::clone(&probe)));
    probe.take()
}

fn build(document: &Document, run_compilers: bool, probe: Option<Arc<Probe>>) -> Vec<Diagnostic> {
    let source = &document.source;
    let settings = match Settings::of_file(&source.path) {
        Ok(settings) => settings,
        Err(error) => return vec![error],
    };
    let mut environment =
        Environment { probe, expansion_time: TIME_LIMIT, ..settings.environment(Environment::default()) };
    // Opening a file must not run a command that its suite names.
    let refused =
        if run_compilers { Default::default() } else { std::mem::take(&mut environment.compilers.compilers) };
    let is_whole_case = source.path.extension().is_none_or(|extension| extension != "gtinc");
    if !is_whole_case || outline::languages(document).any(|language| refused.contains_key(language)) {
        return syntax::parse(source).err().into_iter().collect();
    }
    let file = match case::load_source(Arc::clone(source), &environment) {
        Ok(file) => file,
        Err(error) => return vec![error],
    };
    let deadline = Instant::now() + TIME_LIMIT;
    let tests = file.cases.chunk_by(|a, b| a.test_name() == b.test_name());
    // A steady step could meet the same value of the last `for` each time.
    let sample = tests.flat_map(|cases| {
        cases.chunks(cases.len().div_ceil(CASES_PER_TEST)).enumerate().map(|(k, run)| &run[k % run.len()])
    });
    let error =
        |plan: &CasePlan| plan.build(&environment, deadline).err().filter(|_| Instant::now() < deadline);
    let is_about_refused =
        |error: &Diagnostic| error.span.as_ref().is_some_and(|span| refused.contains_key(span.text()));
    sample.filter_map(error).filter(|error| !is_about_refused(error)).collect()
}

/// An error in another file shows on the first line, with a link to its place.
fn shown(document: &Document, error: &Diagnostic) -> lsp_types::Diagnostic {
    let (here, elsewhere) = match &error.span {
        Some(span) if Arc::ptr_eq(&span.source, &document.source) => (span.clone(), None),
        other => (document.span(0..0), other.as_ref()),
    };
    let place = elsewhere.map_or(String::new(), |span| format!("{span}: "));
    let help = error.help.as_ref().map_or(String::new(), |help| format!("\n{help}"));
    let link = |location| vec![DiagnosticRelatedInformation { location, message: error.message.clone() }];
    lsp_types::Diagnostic {
        range: document::range(&here),
        severity: Some(DiagnosticSeverity::ERROR),
        source: Some("gtest".into()),
        message: format!("{place}{}{help}", error.message),
        related_information: elsewhere.and_then(document::location).map(link),
        ..Default::default()
    }
}
