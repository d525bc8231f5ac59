//! Validation by `spirv-val`, for Vulkan 1.2, or 1.3 if the module's version needs it. An OpenCL kernel is
//! held to SPIR-V's own rules.

use super::tool::{self, SPIRV_OPT, SPIRV_VAL};
use super::{Options, Request};
use crate::base::diag::TextError;
use crate::spirv::{Module, Stage, VERSION_1_6, is_for_opencl};

const MAGIC: u32 = 0x0723_0203;
const HEADER_BYTES: usize = 20;

/// A rule that `spirv-val` drops for a device with a certain feature.
struct Relaxation {
    flag: &'static str,
    feature: &'static str,
    /// The case must require the feature or this extension. Without one, any module may have it.
    extension: Option<&'static str>,
}

const RELAXATIONS: [Relaxation; 4] = [
    Relaxation { flag: "--scalar-block-layout", feature: "scalarBlockLayout", extension: None },
    Relaxation {
        flag: "--workgroup-scalar-block-layout",
        feature: "workgroupMemoryExplicitLayoutScalarBlockLayout",
        extension: None,
    },
    Relaxation {
        flag: "--allow-offset-texture-operand",
        feature: "maintenance8",
        extension: Some("VK_KHR_maintenance8"),
    },
    Relaxation {
        flag: "--allow-vulkan-32-bit-bitwise",
        feature: "maintenance9",
        extension: Some("VK_KHR_maintenance9"),
    },
];

impl Relaxation {
    fn may_answer(&self, complaint: &str, options: &Options) -> bool {
        match self.extension {
            Some(extension) => options.required.iter().any(|name| name == extension || name == self.feature),
            None => {
                complaint.contains("layout rules")
                    && (!self.flag.contains("workgroup") || complaint.contains("Workgroup"))
            }
        }
    }
}

pub struct Validated {
    words: Vec<u32>,
    /// A bit for each of the `RELAXATIONS` that the module needs.
    relaxed: u8,
}

fn relaxations(bits: u8) -> impl Iterator<Item = &'static Relaxation> {
    RELAXATIONS.iter().enumerate().filter(move |(bit, _)| bits >> bit & 1 != 0).map(|(_, own)| own)
}

/// What the validator said against a module.
pub struct Rejection {
    pub message: String,
    /// Counted from 1.
    pub instruction: Option<usize>,
    /// That instruction, disassembled.
    pub disassembly: String,
}

/// `heading` starts the message for an invalid module.
pub fn binary(bytes: &[u8], heading: &str, request: &Request) -> Result<Validated, TextError> {
    validate(bytes, request, |rejection| rejection.into_error(heading))
}

pub fn compiled(bytes: &[u8], compiler: &str, request: &Request) -> Result<Validated, TextError> {
    binary(bytes, &format!("{compiler} made invalid SPIR-V"), request)
}

pub fn validate(
    bytes: &[u8],
    request: &Request,
    explain: impl FnOnce(Rejection) -> TextError,
) -> Result<Validated, TextError> {
    let words = words(bytes).ok_or_else(|| TextError::new("this is not a SPIR-V binary", None))?;
    let (options, minor) = (request.options, (words[1] >> 8) as u8);
    if let Some(wanted) = options.version.filter(|wanted| wanted.minor != minor) {
        return Err(TextError::new(format!("the module is SPIR-V 1.{minor}, and not {wanted}"), None));
    }
    let mut relaxed = 0;
    loop {
        let flags: Vec<&str> = relaxations(relaxed)
            .map(|own| own.flag)
            .chain(options.validator.iter().map(String::as_str))
            .collect();
        let Err(complaint) = run_validator(&words, &flags, request)? else {
            // The case may have asked for one by its flag.
            let asked = RELAXATIONS.iter().map(|own| options.validator.iter().any(|word| word == own.flag));
            relaxed |= asked.enumerate().fold(0, |bits, (bit, is_asked)| bits | u8::from(is_asked) << bit);
            return Ok(Validated { words, relaxed });
        };
        if complaint.contains("USAGE:") {
            let message = format!("this spirv-val does not take `{}`", flags.join(" "));
            return Err(
                TextError::new(message, None).with_help("newer versions have more options".to_owned())
            );
        }
        let helps =
            |&bit: &usize| relaxed >> bit & 1 == 0 && RELAXATIONS[bit].may_answer(&complaint, options);
        match (0..RELAXATIONS.len()).find(helps) {
            Some(bit) => relaxed |= 1 << bit,
            None => return Err(explain(Rejection::parse(&complaint))),
        }
    }
}

/// The validator's complaint, if it has one.
fn run_validator(words: &[u32], flags: &[&str], request: &Request) -> Result<Result<(), String>, TextError> {
    #[cfg(feature = "spirv-tools-bindings")]
    if let Some(answer) = (!is_for_opencl(words)).then(|| tool::built_in::validate(words, flags)).flatten() {
        return Ok(answer);
    }
    let environment = match words[1] {
        _ if is_for_opencl(words) => "spv1.6",
        VERSION_1_6.. => "vulkan1.3",
        _ => "vulkan1.2",
    };
    let mut command = SPIRV_VAL.command()?;
    command.args(["--target-env", environment, "--allow-localsizeid", "--uniform-buffer-standard-layout"]);
    let finished = tool::run(command.args(flags).arg("-"), bytemuck::cast_slice(words), request.deadline)?;
    Ok(if finished.status.success() { Ok(()) } else { Err(finished.complaint()) })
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
    /// After the passes of `spirv-opt` that the request names, if it names any.
    pub fn optimized(self, request: &Request) -> Result<Validated, TextError> {
        if request.options.optimize.is_empty() {
            return Ok(self);
        }
        let (mut command, directory) = (SPIRV_OPT.command()?, tool::scratch_directory()?);
        command.current_dir(&directory).args(&request.options.optimize).args([
            "--skip-validation",
            "-",
            "-o",
            "-",
        ]);
        let finished = tool::run(&mut command, bytemuck::cast_slice(&self.words), request.deadline)?;
        if !finished.status.success() {
            return Err(TextError::new(format!("spirv-opt failed: {}", finished.complaint()), None));
        }
        compiled(&finished.output, "spirv-opt", request)
    }

    pub fn reflect(self, stage: Stage, entry: Option<&str>) -> Result<Module, TextError> {
        let mut module = Module::from_validated(self.words.into(), stage, entry)
            .map_err(|misfit| TextError::new(misfit.message, None).with_help(misfit.help))?;
        module.needs.features.extend(relaxations(self.relaxed).map(|own| own.feature.to_owned()));
        Ok(module)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        [&[self.relaxed], bytemuck::cast_slice(&self.words)].concat()
    }

    /// For a cache entry, whose checksum vouches that `to_bytes` made it.
    pub fn from_bytes(bytes: &[u8]) -> Option<Validated> {
        let (&relaxed, rest) = bytes.split_first()?;
        Some(Validated { words: words(rest)?, relaxed })
    }
}
