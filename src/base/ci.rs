//! Recognises continuous integration, as insta does.

use std::env;

/// `CI` is set to something other than nothing, `0` or `false`. Azure Pipelines sets `TF_BUILD` instead.
pub fn is_running() -> bool {
    match env::var("CI") {
        Ok(value) => !["", "0", "false"].contains(&value.as_str()),
        Err(_) => env::var_os("TF_BUILD").is_some(),
    }
}
