//! Lets an editor ask what the formula under its cursor turned out to be.

use std::sync::{Arc, Mutex, PoisonError};

use super::{Compiler, Value};
use crate::base::diag::Span;

#[derive(Debug)]
pub struct Probe {
    target: Span,
    /// The smallest formula around the target, and its distinct types or values so far.
    found: Mutex<Option<(Span, Vec<String>)>>,
}

impl Probe {
    pub fn new(target: Span) -> Probe {
        Probe { target, found: Mutex::new(None) }
    }

    pub fn take(&self) -> Option<(Span, Vec<String>)> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    fn is_in(&self, span: &Span) -> bool {
        let target = &self.target;
        Arc::ptr_eq(&span.source, &target.source)
            && span.range.start <= target.range.start
            && target.range.end <= span.range.end
    }

    fn record(&self, span: &Span, description: String) {
        const MOST_DESCRIPTIONS: usize = 6;
        match &mut *self.found.lock().unwrap_or_else(PoisonError::into_inner) {
            Some((own, descriptions)) if own.range.len() <= span.range.len() => {
                if own.range == span.range
                    && descriptions.len() < MOST_DESCRIPTIONS
                    && !descriptions.contains(&description)
                {
                    descriptions.push(description);
                }
            }
            found => *found = Some((span.clone(), vec![description])),
        }
    }
}

impl Compiler<'_> {
    pub(super) fn tell_probe(&mut self, value: &Value, span: &Span) {
        const LONGEST_VALUE: usize = 60;
        let Some(probe) = self.scope.probe.as_ref().filter(|probe| probe.is_in(span)) else { return };
        let reads = self.reads.clone();
        let value = self.read(value.clone(), span).unwrap_or_else(|_| value.clone());
        self.reads = reads;
        let kind = value.to_string();
        let kind = kind.trim_start_matches("a value of type ");
        let shown =
            value.is_constant().then(|| value.show(false)).filter(|shown| shown.len() <= LONGEST_VALUE);
        probe.record(
            span,
            match shown {
                Some(shown) if !matches!(value, Value::Type(_)) => format!("{kind} = {shown}"),
                _ => kind.to_owned(),
            },
        );
    }
}
