//! The names that a case has defined so far.
//!
//! A file may have thousands of `let`s before its first `test`, and thousands of tests. So those
//! `let`s are checked and indexed once, and a case only notes how many of them it has passed.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;

use super::{Binding, Compiled, Compiler};
use crate::base::diag::{Diagnostic, Span};
use crate::syntax::ast::{Definition, Name};

#[derive(Clone, Default)]
pub struct Names {
    shared: Arc<IndexMap<String, Binding>>,
    /// How many of the shared ones are defined by now.
    passed: usize,
    own: IndexMap<String, Binding>,
}

impl Names {
    /// Names that start empty, and to which the present ones can then be added at no cost.
    pub fn into_shared(self) -> Names {
        Names { shared: Arc::new(self.own), ..Names::default() }
    }

    pub fn get(&self, name: &str) -> Option<&Binding> {
        let shared = || self.shared.get_full(name).filter(|&(position, ..)| position < self.passed);
        self.own.get(name).or_else(|| shared().map(|(.., binding)| binding))
    }

    pub fn contains_key(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// Those defined last, among which to look for one that was misspelt.
    pub fn latest(&self) -> impl Iterator<Item = &String> {
        const MOST: usize = 256;
        self.own.keys().rev().chain(self.shared[..self.passed].keys().rev()).take(MOST)
    }

    pub fn bind(&mut self, name: &Name, binding: Binding) -> Compiled<()> {
        Compiler::check_unreserved(name)?;
        if self.contains_key(&name.text) {
            return Err(already_defined(name));
        }
        self.own.insert(name.text.clone(), binding);
        Ok(())
    }

    pub fn remove(&mut self, name: &str) {
        self.own.swap_remove(name);
    }

    /// Defines a `let`. A shared one brings all those before it.
    pub fn define(&mut self, definition: &Arc<Definition>) -> Compiled<()> {
        if let Some((position, _, Binding::Formula(shared))) = self.shared.get_full(&definition.name.text)
            && Arc::ptr_eq(shared, definition)
        {
            return self.pass(position + 1);
        }
        for (position, parameter) in definition.parameters.iter().enumerate() {
            Compiler::check_unreserved(parameter)?;
            if definition.parameters[..position].iter().any(|other| other.text == parameter.text) {
                return Err(parameter
                    .span
                    .error(format!("the parameter `{}` is named twice", parameter.text)));
            }
        }
        self.bind(&definition.name, Binding::Formula(Arc::clone(definition)))?;
        self.check_not_recursive(definition).inspect_err(|_| self.remove(&definition.name.text))
    }

    fn pass(&mut self, end: usize) -> Compiled<()> {
        let mut new = std::mem::replace(&mut self.passed, end)..end;
        let taken = match new.len() < self.own.len() {
            true => new.find(|&position| {
                self.shared.get_index(position).is_some_and(|(name, _)| self.own.contains_key(name))
            }),
            false => self
                .own
                .keys()
                .filter_map(|name| self.shared.get_index_of(name))
                .filter(|at| new.contains(at))
                .min(),
        };
        match taken.map(|position| &self.shared[position]) {
            Some(Binding::Formula(definition)) => Err(already_defined(&definition.name)),
            _ => Ok(()),
        }
    }

    /// Refuses a `let` that leads back to itself, whether or not anything uses it.
    fn check_not_recursive(&self, definition: &Definition) -> Compiled<()> {
        /// Further than this, using the `let` finds the cycle.
        const MOST_VISITED: usize = 64;
        let name = &definition.name.text;
        let (mut pending, mut visited) = (vec![definition], HashSet::new());
        while let Some(next) = pending.pop().filter(|_| visited.len() < MOST_VISITED) {
            for (used, is_called) in next.free_names() {
                let Some(Binding::Formula(other)) = self.get(&used.text) else { continue };
                // `let count = count(...)` calls the built-in function.
                if is_called && other.parameters.is_empty() {
                    continue;
                }
                if used.text == *name {
                    return Err(recursion(name, &used.span));
                }
                if visited.insert(used.text) {
                    pending.push(other);
                }
            }
        }
        Ok(())
    }
}

fn already_defined(name: &Name) -> Diagnostic {
    name.span.error(format!("`{}` is already defined", name.text))
}

pub(super) fn recursion(name: &str, span: &Span) -> Diagnostic {
    span.error(format!("`{name}` is defined in terms of itself, and formulas have no recursion"))
}
