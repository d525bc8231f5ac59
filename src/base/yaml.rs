//! YAML in and out. The only user of serde_yaml, which is archived upstream and may need replacing.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::base::diag::TextError;

pub fn from_text<T: DeserializeOwned>(text: &str) -> Result<T, TextError> {
    serde_yaml::from_str(text).map_err(|error| {
        let message = error.to_string();
        // The range says where; the line number would count from the start of `text`, not of its file.
        let message = message.split_once(" at line ").map_or(message.as_str(), |(message, _)| message);
        TextError::new(message, error.location().map(|at| at.index()..at.index()))
    })
}

/// For what a person wrote. A map would otherwise keep the last of two equal keys, silently.
pub fn from_typed_text<T: DeserializeOwned>(text: &str) -> Result<T, TextError> {
    from_text::<serde_yaml::Value>(text).and_then(|_| from_text(text))
}

pub fn to_text(value: &impl Serialize) -> String {
    serde_yaml::to_string(value).expect("maps, lists and strings always serialize")
}
