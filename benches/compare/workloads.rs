//! The same tests as `.gtest` and as AmberScript files.

pub const THREADS: usize = 256;

/// `output[j] = input[j] * 3 + addend`, in as many groups as the elements fill.
pub struct Kernel {
    pub elements: usize,
    pub addend: usize,
}

impl Kernel {
    pub fn gtest(&self) -> String {
        self.gtest_with("", "i")
    }

    /// One shader, and a case for each of many inputs.
    pub fn gtest_matrix(&self, cases: usize) -> String {
        self.gtest_with(&format!("for k in 0..{cases}\n"), "i + k")
    }

    pub fn amber(&self) -> String {
        let (Kernel { elements, addend }, groups, shader) = (self, self.groups(), self.spirv());
        format!(
            "#!amber
SHADER compute kernel SPIRV-ASM
{shader}END
BUFFER input DATA_TYPE uint32 SIZE {elements} SERIES_FROM 0 INC_BY 1
BUFFER output DATA_TYPE uint32 SIZE {elements} FILL 0
BUFFER wanted DATA_TYPE uint32 SIZE {elements} SERIES_FROM {addend} INC_BY 3
PIPELINE compute pipeline
  ATTACH kernel
  BIND BUFFER input AS storage DESCRIPTOR_SET 0 BINDING 0
  BIND BUFFER output AS storage DESCRIPTOR_SET 0 BINDING 1
END
RUN pipeline {groups} 1 1
EXPECT output EQ_BUFFER wanted
"
        )
    }

    fn gtest_with(&self, matrix: &str, input: &str) -> String {
        let (Kernel { elements, addend }, groups, shader) = (self, self.groups(), self.spirv());
        format!(
            "{matrix}groups {groups}
buffer input: u32[{elements}] = {input}
buffer output: u32[{elements}] = 0
shader spirv
{shader}end
expect output[j] = input[j] * 3 + {addend}
"
        )
    }

    fn groups(&self) -> usize {
        self.elements.div_ceil(THREADS)
    }

    fn spirv(&self) -> String {
        let (threads, addend) = (self.elements.min(THREADS), self.addend);
        include_str!("kernel.spvasm")
            .replace("THREADS", &threads.to_string())
            .replace("ADDEND", &addend.to_string())
    }
}

/// Two instructions that compute what a kernel does, in one wave.
pub fn rdna2(addend: usize) -> String {
    format!(
        "v1 = lane
shader rdna2
  v_mul_u32_u24 v2, 3, v1
  v_add_nc_u32 v2, {addend}, v2
end
expect v2 = v1 * 3 + {addend}
"
    )
}

/// Evaluates `a[j] * 3 + b[j]` once to set a buffer and once to check it, and then so many times more.
pub fn formulas(scalar: &str, elements: usize, more_sets: usize, more_checks: usize) -> String {
    let statement = "out[j] = a[j] * 3 + b[j]\n";
    let sets = statement.repeat(1 + more_sets);
    let checks = format!("expect {statement}").repeat(1 + more_checks);
    format!(
        "buffer a: {scalar}[{elements}] = i
buffer b: {scalar}[{elements}] = 7
buffer out: {scalar}[{elements}] = 0
{sets}shader wgsl
  @compute @workgroup_size(1) fn main() {{}}
end
{checks}"
    )
}
