//! The messages, each one line of JSON. Others' programs read and write them: a change that an old
//! runner could misread needs a new [`VERSION`].

use serde::{Deserialize, Serialize};

use crate::exec::ComputeLimits;

pub const VERSION: u32 = 1;

pub const MOST_USER_SGPRS: usize = 16;

/// The first line in each direction.
#[derive(Debug, Serialize, Deserialize)]
pub struct Hello {
    pub protocol: u32,
    pub name: String,
    /// From gtest: where a module would run.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub device: Option<DeviceOffer>,
    /// From a runner.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub answers_with_spirv: bool,
}

#[derive(Debug, Serialize)]
pub struct DeviceOffer {
    pub name: String,
    pub driver: String,
    #[serde(flatten)]
    pub limits: ComputeLimits,
    pub features: Vec<&'static str>,
}

impl Hello {
    pub fn new(name: &str) -> Hello {
        Hello { protocol: VERSION, name: name.to_owned(), device: None, answers_with_spirv: false }
    }
}

/// One compute dispatch.
#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    pub id: u64,
    pub target: String,
    /// Waves start at its first byte.
    pub code: MemoryBlock,
    pub wave: u32,
    pub threads: [u32; 3],
    pub groups: [u32; 3],
    pub user_sgprs: Vec<u32>,
    /// They follow the user ones.
    pub system_sgprs: Vec<SystemSgpr>,
    /// How many of `v0`, `v1` and `v2` start with the thread's coordinates.
    pub thread_ids: usize,
    pub vgprs: u32,
    pub mode: u32,
    /// Addresses lose their low bits, as in the alignment mode `DWORD`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub force_alignment: bool,
    pub lds: u32,
    pub scratch: u32,
    pub memory: Vec<MemoryBlock>,
    /// Until the reply is too late.
    pub seconds: f64,
    /// The offset of every instruction, if there is a computed jump among them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instructions: Option<Vec<u32>>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SystemSgpr {
    WorkgroupIdX,
    WorkgroupIdY,
    WorkgroupIdZ,
}

/// Bytes at an address.
#[derive(Debug, Serialize, Deserialize)]
pub struct MemoryBlock {
    pub address: u64,
    #[serde(with = "base64_text")]
    pub data: Vec<u8>,
}

/// It has exactly one of `memory`, `spirv`, `unsupported`, `fault` and `error`.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    pub id: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<Vec<MemoryBlock>>,
    /// It is read only if the runner has said that it answers so: an older one may use the name for its own ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spirv: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unsupported: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Of the instruction that is unsupported or at fault, in the request's code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<u32>,
}

/// A dispatch for gtest to run in the runner's place.
#[derive(Debug, Deserialize)]
pub struct ModuleReply {
    pub module: Base64,
    pub entry: Option<String>,
    pub groups: [u32; 3],
    pub subgroup_size: Option<u32>,
    #[serde(default)]
    pub spec: Vec<SpecValue>,
    #[serde(default)]
    pub push: Base64,
    /// In `push`.
    #[serde(default)]
    pub relocations: Vec<Relocation>,
    #[serde(default)]
    pub bindings: Vec<Binding>,
}

#[derive(Debug, Deserialize)]
pub struct SpecValue {
    pub id: u32,
    pub data: Base64,
}

#[derive(Debug, Deserialize)]
pub struct Binding {
    #[serde(default)]
    pub set: u32,
    pub binding: u32,
    pub elements: Vec<Element>,
}

/// A buffer: a range of the guest's memory, some data, or zeros.
#[derive(Debug, Deserialize)]
pub struct Element {
    pub address: Option<u64>,
    pub bytes: Option<u64>,
    pub data: Option<Base64>,
    pub zeros: Option<usize>,
    #[serde(default)]
    pub relocations: Vec<Relocation>,
}

/// The 64-bit word at this offset becomes the device address of the target.
#[derive(Debug, Deserialize)]
pub struct Relocation {
    pub offset: usize,
    #[serde(flatten)]
    pub target: Element,
}

#[derive(Debug, Default, Deserialize)]
pub struct Base64(#[serde(with = "base64_text")] pub Vec<u8>);

pub fn line(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("a message has only string keys");
    line.push(b'\n');
    line
}

mod base64_text {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        let decoded = BASE64_STANDARD.decode(String::deserialize(deserializer)?);
        decoded.map_err(|error| D::Error::custom(format!("bytes are not base64: {error}")))
    }
}
