//! The values of `spec` statements, and which shader each belongs to.
//!
//! Ids are a shader's own: constant 0 of the next shader is another constant. So a value that a
//! dispatch has taken ends with that shader, and comes back if a `repeat` comes back to the shader.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::base::diag::Span;
use crate::case::shader_text::ShaderId;
use crate::formula::Term;

type Values = BTreeMap<u32, (Term, Span)>;

#[derive(Clone, Default)]
pub struct Specs {
    /// Those in force, by id.
    pub values: Values,
    /// The ids among them that a dispatch of the current shader has taken.
    taken: BTreeSet<u32>,
    shader: Option<ShaderId>,
    of_earlier_shaders: HashMap<ShaderId, Values>,
}

impl Specs {
    pub fn set(&mut self, id: u32, value: Term, span: &Span) {
        self.values.insert(id, (value, span.clone()));
        self.taken.remove(&id);
    }

    pub fn take(&mut self, ids: impl Iterator<Item = u32>) {
        self.taken.extend(ids);
    }

    pub fn switch_to(&mut self, shader: ShaderId) {
        let taken =
            std::mem::take(&mut self.taken).into_iter().filter_map(|id| self.values.remove_entry(&id));
        if let Some(earlier) = self.shader.replace(shader) {
            self.of_earlier_shaders.insert(earlier, taken.collect());
        }
        for (id, value) in self.of_earlier_shaders.remove(&shader).unwrap_or_default() {
            self.values.entry(id).or_insert_with(|| {
                self.taken.insert(id);
                value
            });
        }
    }
}
