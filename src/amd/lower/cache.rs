//! Keeps a program's blocks, so that the case, the audit and the back end share one lowering.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use super::{Grain, Lowered, lower};
use crate::amd::Program;
use crate::amd::launch::Mode;
use crate::base::diag::TextError;

/// A clone is empty, since a program is cloned in order to be changed.
#[derive(Default)]
pub struct Lowerings(Mutex<HashMap<(Mode, Grain), Arc<Lowered>>>);

impl Clone for Lowerings {
    fn clone(&self) -> Lowerings {
        Lowerings::default()
    }
}

impl fmt::Debug for Lowerings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Lowerings").finish_non_exhaustive()
    }
}

impl Program {
    /// Its blocks for a wave that starts in this mode, or its first instruction that cannot run.
    pub fn lowered(&self, mode: Mode, grain: Grain) -> Result<Arc<Lowered>, TextError> {
        let mut known = self.lowerings.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(lowered) = known.get(&(mode, grain)) {
            return Ok(Arc::clone(lowered));
        }
        let lowered = Arc::new(lower(self, mode, grain)?);
        known.insert((mode, grain), Arc::clone(&lowered));
        Ok(lowered)
    }
}
