//! The JSON file that Triton writes beside a kernel. It has what Triton's launcher knows and the code does not.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Kernel;

#[derive(Clone, Debug, Deserialize)]
pub struct TritonMetadata {
    name: String,
    num_warps: u32,
    /// Bytes of LDS.
    shared: u32,
    triton_version: Option<IgnoredAny>,
    /// Bytes per group.
    #[serde(default)]
    global_scratch_size: u32,
    profile_scratch_size: Option<u32>,
}

impl TritonMetadata {
    /// `None` if the text is something else.
    pub fn from_json(text: &str) -> Result<Option<TritonMetadata>, String> {
        let metadata = text.contains("\"num_warps\"").then(|| serde_json::from_str(text));
        metadata.transpose().map_err(|error| format!("cannot read Triton's metadata: {error}"))
    }

    /// The launcher adds a pointer to each work area after the kernel's own arguments. An older Triton has fewer.
    fn work_areas(&self) -> Vec<u32> {
        let global = self.triton_version.map(|_| self.global_scratch_size);
        global.into_iter().chain(self.profile_scratch_size).collect()
    }
}

impl Kernel {
    pub fn add_triton_metadata(&mut self, triton: &TritonMetadata) -> Result<(), String> {
        if triton.name != self.name {
            return Err(format!(
                "Triton's metadata is of `{}`, and the kernel is `{}`",
                triton.name, self.name
            ));
        }
        self.threads = Some([triton.num_warps.saturating_mul(self.wave), 1, 1]);
        self.lds = self.lds.saturating_add(triton.shared);
        self.work_areas = triton.work_areas();
        self.check_group()
    }
}
