//! Validation by `spirv-val`, for Vulkan 1.2, or 1.3 if the module's version needs it.

use std::time::Instant;

use super::tool::{self, SPIRV_VAL};
use crate::base::diag::TextError;
use crate::spirv::{Module, VERSION_1_6};

const MAGIC: u32 = 0x0723_0203;
const HEADER_BYTES: usize = 20;

/// The block layouts that a module may need, from the strictest: flags, and the feature that allows it.
const LAYOUTS: [(&[&str], Option<&str>); 3] = [
    (&[], None),
    (&["--scalar-block-layout"], Some("scalarBlockLayout")),
    (
        &["--scalar-block-layout", "--workgroup-scalar-block-layout"],
        Some("workgroupMemoryExplicitLayoutScalarBlockLayout"),
    ),
];

pub struct Validated {
    words: Vec<u32>,
    /// In `LAYOUTS`.
    layout: u8,
}

/// What the validator said against a module.
pub struct Rejection {
    pub message: String,
    /// Counted from 1.
    pub instruction: Option<usize>,
    /// That instruction, disassembled.
    pub disassembly: String,
}

/// A file that the user named.
pub fn binary(bytes: &[u8], deadline: Instant) -> Result<Validated, TextError> {
    validate(bytes, deadline, |rejection| rejection.into_error("invalid SPIR-V"))
}

pub fn compiled(bytes: &[u8], compiler: &str, deadline: Instant) -> Result<Validated, TextError> {
    validate(bytes, deadline, |rejection| rejection.into_error(&format!("{compiler} made invalid SPIR-V")))
}

pub fn validate(
    bytes: &[u8],
    deadline: Instant,
    explain: impl FnOnce(Rejection) -> TextError,
) -> Result<Validated, TextError> {
    let words = words(bytes).ok_or_else(|| TextError::new("this is not a SPIR-V binary", None))?;
    let environment = if words[1] >= VERSION_1_6 { "vulkan1.3" } else { "vulkan1.2" };
    let mut complaint = String::new();
    for (layout, (flags, _)) in (0..).zip(LAYOUTS) {
        let mut command = SPIRV_VAL.command()?;
        command.args([
            "--target-env",
            environment,
            "--allow-localsizeid",
            "--uniform-buffer-standard-layout",
        ]);
        let finished = tool::run(command.args(flags).arg("-"), bytemuck::cast_slice(&words), deadline)?;
        if finished.status.success() {
            return Ok(Validated { words, layout });
        }
        complaint = finished.complaint();
        if !complaint.contains("layout rules") {
            break;
        }
    }
    Err(explain(Rejection::parse(&complaint)))
}

/// A file may be in either byte order.
fn words(bytes: &[u8]) -> Option<Vec<u32>> {
    let (chunks, []) = bytes.as_chunks::<4>() else { return None };
    let first = *chunks.first().filter(|_| bytes.len() >= HEADER_BYTES)?;
    let orders: [fn([u8; 4]) -> u32; 2] = [u32::from_le_bytes, u32::from_be_bytes];
    let read = orders.into_iter().find(|read| read(first) == MAGIC)?;
    Some(chunks.iter().copied().map(read).collect())
}

impl Rejection {
    /// Reads `error: line N: message`, where N counts instructions, and the indented lines after it.
    fn parse(complaint: &str) -> Rejection {
        let text = complaint.find("error: ").map_or(complaint, |at| &complaint[at + "error: ".len()..]);
        let numbered = text.strip_prefix("line ").and_then(|rest| rest.split_once(": "));
        let instruction = numbered.and_then(|(number, _)| number.parse().ok()).filter(|&number| number > 0);
        let text = numbered.map_or(text, |(_, rest)| rest);
        let (message, disassembly) = text.rsplit_once("\n  ").unwrap_or((text, ""));
        Rejection {
            message: message.trim().to_owned(),
            instruction,
            disassembly: disassembly.trim().to_owned(),
        }
    }

    fn into_error(self, heading: &str) -> TextError {
        let help =
            (!self.disassembly.is_empty()).then(|| format!("the instruction is `{}`", self.disassembly));
        TextError::new(format!("{heading}: {}", self.message), None).with_help(help)
    }
}

impl Validated {
    pub fn reflect(self, entry: Option<&str>) -> Result<Module, TextError> {
        let mut module = Module::from_validated(self.words.into(), entry)
            .map_err(|misfit| TextError::new(misfit.message, None).with_help(misfit.help))?;
        module.needs.features.extend(LAYOUTS[usize::from(self.layout)].1.map(str::to_owned));
        Ok(module)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        [&[self.layout], bytemuck::cast_slice(&self.words)].concat()
    }

    /// For a cache entry, whose checksum vouches that `to_bytes` made it.
    pub fn from_bytes(bytes: &[u8]) -> Option<Validated> {
        let (&layout, rest) =
            bytes.split_first().filter(|(layout, _)| usize::from(**layout) < LAYOUTS.len())?;
        Some(Validated { words: words(rest)?, layout })
    }
}
