//! The `allow` statement: what a case means to do, though it is usually a mistake.

use crate::audit::{HazardKind, HazardKinds};
use crate::base::diag::suggest;
use crate::formula::compile::Compiled;
use crate::syntax::ast::Name;

#[derive(Clone, Copy, Default)]
pub struct Allowed {
    hazards: HazardKinds,
    /// A buffer or `push` that is shorter than the shader's block.
    pub short: bool,
    /// A `spec` that no shader has.
    pub unused: bool,
}

impl Allowed {
    /// Every word that can follow `allow`.
    pub fn kinds() -> impl Iterator<Item = &'static str> {
        HazardKind::ALL.map(HazardKind::name).into_iter().chain(["short", "unused"])
    }

    /// The hazards that are not allowed.
    pub(super) fn sought(self) -> HazardKinds {
        let allowed = HazardKind::ALL.into_iter().filter(|&kind| self.hazards.contains(kind));
        allowed.fold(HazardKinds::ALL, HazardKinds::without)
    }

    pub(super) fn with(self, kind: &Name) -> Compiled<Allowed> {
        let hazard = HazardKind::ALL.into_iter().find(|own| own.name() == kind.text);
        match (hazard, kind.text.as_str()) {
            (Some(hazard), _) => Ok(Allowed { hazards: self.hazards.with(hazard), ..self }),
            (_, "short") => Ok(Allowed { short: true, ..self }),
            (_, "unused") => Ok(Allowed { unused: true, ..self }),
            (_, other) => {
                let all = || format!("the kinds are {}", Vec::from_iter(Allowed::kinds()).join(", "));
                let help = suggest(other, Allowed::kinds()).unwrap_or_else(all);
                Err(kind.span.error(format!("`{other}` is nothing that can be allowed")).with_help(help))
            }
        }
    }
}
