//! Compilers that write an AMD code object in the place of SPIR-V.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::include::{Expanded, Unresolved};
use super::{Code, Options, Request, compilers};
use crate::base::cache::Key;
use crate::base::diag::TextError;
use crate::spirv::Stage;

/// What one case has compiled. Two kernels of a source must come from one code object to share its variables,
/// and a compiler need not write the same bytes twice.
#[derive(Clone, Default)]
pub struct CodeObjects(Rc<RefCell<HashMap<Key, Vec<u8>>>>);

impl CodeObjects {
    /// `None` unless the request has text for a compiler that the settings name.
    pub fn compile(&self, request: &Request) -> Result<Option<Vec<u8>>, TextError> {
        let compiler = request.settings.compilers.get(request.language).filter(|own| own.target.is_some());
        let (Code::Text(text), Some(compiler)) = (request.code, compiler) else { return Ok(None) };
        let Options { stage, version, validator, optimize, .. } = request.options;
        if *stage != Stage::Compute || version.is_some() || !validator.is_empty() || !optimize.is_empty() {
            let message =
                "a stage, `version`, `validator` and `optimize` belong to a shader that becomes SPIR-V";
            return Err(TextError::new(message, None));
        }
        let entry = request.entry.filter(|_| compiler.command.contains("{entry}"));
        let choices = format!("{:?}", (request.language, entry, &request.options.flags, request.directory));
        let key = Key::of(&[text.as_bytes(), choices.as_bytes()]);
        if let Some(bytes) = self.0.borrow().get(&key) {
            return Ok(Some(bytes.clone()));
        }
        let expanded = Expanded::new(text, request, Unresolved::Keep)?;
        let bytes = compilers::configured(compiler, &expanded.text, request)
            .map_err(|error| expanded.locate(error))?;
        self.0.borrow_mut().insert(key, bytes.clone());
        Ok(Some(bytes))
    }
}
