//! The directives that describe a kernel.

use super::lines::Word;
use super::reader::LineRun;
use super::{AsmResult, Assembler};
use crate::amd::kernel::{self, MESA_HEADER_BYTES, RawDescriptor};

/// The lines of a kernel's settings. They are read last, as they may use any symbol.
pub struct KernelText {
    pub name: String,
    settings: LineRun,
    is_for_mesa: bool,
}

impl Assembler<'_> {
    pub fn open_kernel(&mut self, word: &Word) -> AsmResult<()> {
        let settings = self.reader.take_block(word, &[], &[".end_amdhsa_kernel"])?;
        self.kernels.push(KernelText { name: word.rest().to_owned(), settings, is_for_mesa: false });
        Ok(())
    }

    /// The header takes its room before the code, and holds zeros.
    pub fn open_mesa_kernel(&mut self, word: &Word, line: &LineRun) -> AsmResult<()> {
        let name = self.next_mesa_kernel.take();
        let name = name.ok_or_else(|| word.error("no `.amdgpu_hsa_kernel` names this kernel"))?;
        let settings = self.reader.take_block(word, &[], &[".end_amd_kernel_code_t"])?;
        self.kernels.push(KernelText { name, settings, is_for_mesa: true });
        self.sections.emit(&[0], MESA_HEADER_BYTES as usize, line)
    }

    /// Its errors are located.
    pub fn descriptor(&self, kernel: &KernelText) -> AsmResult<RawDescriptor> {
        let mut descriptor = RawDescriptor::with_defaults(self.options.wave);
        descriptor.is_for_mesa = kernel.is_for_mesa;
        for line in kernel.settings.lines() {
            self.apply_setting(&mut descriptor, &line.word_at(0)).map_err(|error| line.locate(error))?;
        }
        Ok(if kernel.is_for_mesa { descriptor.with_counted_registers() } else { descriptor })
    }

    fn apply_setting(&self, descriptor: &mut RawDescriptor, word: &Word) -> AsmResult<()> {
        let (word, setting) = match word.with_mark('=').filter(|_| descriptor.is_for_mesa) {
            Some(field) => (field, kernel::mesa_setting(word.name)),
            None => (word.clone(), kernel::setting(word.name, &word.range)?),
        };
        let value = || self.symbols.number(word.one_operand()?);
        // A compiler may count them with functions that only it can compute.
        if word.name == ".amdhsa_next_free_vgpr" {
            descriptor.vector_registers = value().ok().and_then(|count| count.try_into().ok());
        }
        setting.map_or(Ok(()), |setting| {
            descriptor.set(setting, value()?).map_err(|message| word.error(message))
        })
    }

    pub fn read_metadata(&mut self, word: &Word) -> AsmResult<()> {
        let block = self.reader.take_block(word, &[], &[".end_amdgpu_metadata"])?;
        // YAML needs its indentation, which only the text that was handed in still has.
        let end = block.lines().last().map(|last| last.origin.end);
        let yaml = end.and_then(|end| self.text.get(word.line.origin.end..end));
        self.metadata =
            yaml.map(kernel::Metadata::from_yaml).transpose().map_err(|message| word.error(message))?;
        Ok(())
    }
}
