//! YAML in and out. The only user of serde_yaml, which is archived upstream and may need replacing.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::diag::TextError;

pub fn from_text<T: DeserializeOwned>(text: &str) -> Result<T, TextError> {
    serde_yaml::from_str(text).map_err(|error| {
        let message = error.to_string();
        // The range says where; the line number would count from the start of `text`, not of its file.
        let message = message.split_once(" at line ").map_or(message.as_str(), |(message, _)| message);
        TextError::new(message, error.location().map(|at| at.index()..at.index()))
    })
}

pub fn to_text(value: &impl Serialize) -> String {
    serde_yaml::to_string(value).expect("maps, lists and strings always serialize")
}
