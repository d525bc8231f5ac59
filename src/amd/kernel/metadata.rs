//! What a compiler records about its kernels: YAML in assembly, MessagePack in a code object.

use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Metadata {
    #[serde(rename = "amdhsa.kernels", default)]
    pub(super) kernels: Vec<KernelMetadata>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct KernelMetadata {
    #[serde(rename = ".symbol")]
    symbol: String,
    #[serde(rename = ".args", default)]
    pub arguments: Vec<Argument>,
    #[serde(rename = ".kernarg_segment_size", default)]
    pub arguments_size: u32,
    #[serde(rename = ".reqd_workgroup_size")]
    pub threads: Option<[u32; 3]>,
    #[serde(rename = ".max_flat_workgroup_size")]
    pub most_threads: Option<u32>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Argument {
    #[serde(rename = ".offset")]
    pub offset: u32,
    #[serde(rename = ".size")]
    pub size: u32,
    /// `by_value`, `global_buffer`, or for one that the runtime supplies, `hidden_` and its name.
    #[serde(rename = ".value_kind")]
    pub kind: String,
    #[serde(rename = ".type_name")]
    pub type_name: Option<String>,
}

impl Metadata {
    pub fn from_yaml(text: &str) -> Result<Metadata, String> {
        crate::base::yaml::from_text(text).map_err(unreadable)
    }

    pub fn from_message_pack(bytes: &[u8]) -> Result<Metadata, String> {
        rmp_serde::from_slice(bytes).map_err(unreadable)
    }

    pub fn kernel(&self, name: &str) -> Option<&KernelMetadata> {
        self.kernels.iter().find(|kernel| kernel.symbol.strip_suffix(".kd") == Some(name))
    }
}

fn unreadable(error: impl std::fmt::Display) -> String {
    format!("cannot read the kernels' metadata: {error}")
}

impl Argument {
    /// False for what is known to be a pointer or a 64-bit number, so that two 32-bit values do not pass for one.
    pub fn may_have_members(&self) -> bool {
        self.kind == "by_value"
            && !matches!(self.type_name.as_deref(), Some("long" | "ulong" | "double" | "size_t"))
    }
}
