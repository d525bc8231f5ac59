//! SPIRV-Tools as a library, in the builds that `scripts/release` makes.
//!
//! It stands in for `spirv-as` and `spirv-val`, and words its complaints as they do. The library's
//! bindings have few of their options, so a shader that needs another still goes to the programs.

use spirv_tools::TargetEnv;
use spirv_tools::assembler::{self, Assembler};
use spirv_tools::error::Error;
use spirv_tools::val::{self, Validator, ValidatorOptions};

use crate::shader::Version;

/// What a tool made, or its complaint. `None` leaves the work to the program.
pub type Answer<T> = Option<Result<T, String>>;

/// Whether the library serves at all. Someone who needs a newer version can turn it off.
fn is_on() -> bool {
    std::env::var_os(super::CHOICE_VARIABLE).is_none_or(|choice| choice != "installed")
}

pub fn stands_in_for(program: &str) -> bool {
    is_on() && ["spirv-as", "spirv-val"].contains(&program)
}

pub fn assemble(text: &str, version: Version, flags: &[String]) -> Answer<Vec<u8>> {
    let environment = format!("spv{version}").parse().ok().filter(|_| is_on() && flags.is_empty())?;
    let module = assembler::create(Some(environment)).assemble(text, Default::default());
    Some(module.map(|module| module.as_bytes().to_vec()).map_err(complaint))
}

/// Vulkan 1.3's rules are 1.2's with `--allow-localsizeid`, and with SPIR-V 1.6.
pub fn validate(words: &[u32], flags: &[&str]) -> Answer<()> {
    let scalar_block_layout = match flags {
        _ if !is_on() => return None,
        [] => false,
        ["--scalar-block-layout"] => true,
        _ => return None,
    };
    let options =
        ValidatorOptions { uniform_buffer_standard_layout: true, scalar_block_layout, ..Default::default() };
    Some(val::create(Some(TargetEnv::Vulkan_1_3)).validate(words, Some(options)).map_err(complaint))
}

fn complaint(error: Error) -> String {
    let Some(own) = &error.diagnostic else { return format!("error: {}", error.inner) };
    let place = if own.is_text {
        format!("{}: {}", own.line + 1, own.column + 1)
    } else {
        format!("line {}", own.index)
    };
    format!("error: {place}: {}\n{}", own.message, own.notes).trim_end().to_owned()
}
