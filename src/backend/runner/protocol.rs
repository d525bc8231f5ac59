//! The messages, each one line of JSON. Others' programs read and write them: a change that an old
//! runner could misread needs a new [`VERSION`].

use serde::{Deserialize, Serialize};

pub const VERSION: u32 = 1;

pub const MOST_USER_SGPRS: usize = 16;

/// The first line in each direction.
#[derive(Debug, Serialize, Deserialize)]
pub struct Hello {
    pub protocol: u32,
    pub name: String,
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

/// It has exactly one of `memory`, `unsupported`, `fault` and `error`.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    pub id: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<Vec<MemoryBlock>>,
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
        decoded.map_err(|error| D::Error::custom(format!("`data` is not base64: {error}")))
    }
}
