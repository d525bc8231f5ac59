//! AMDGPU code objects: a compiler's `.o`, which is linked here, and a linked `.hsaco`.

use std::collections::HashMap;

use object::read::elf::{ElfFile64, SectionHeader, Sym};
use object::{
    LittleEndian, Object, ObjectKind, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationFlags,
    RelocationTarget, SectionIndex, SectionKind, elf,
};

use super::{MESA_HEADER_BYTES, Metadata, RawDescriptor, bundle, names, target_for_chip};
use crate::amd::asm::{Relocation, StoredBits};
use crate::amd::image::{self, CodeImage, LdsVariable};
use crate::amd::{CODE_ADDRESS, Target};
use crate::base::diag::TextError;

type File<'a> = ElfFile64<'a, LittleEndian>;

pub fn read_code_object(bytes: &[u8], asked: Target) -> Result<(CodeImage, Target), String> {
    let file = File::parse(bytes).map_err(malformed)?;
    let header = file.elf_header();
    if header.e_machine.get(LittleEndian) != elf::EM_AMDGPU {
        return read_code_object_in_host_file(&file, asked);
    }
    let chip = match header.e_flags.get(LittleEndian).0 & 0xff {
        0x33..=0x35 | 0x42 | 0x52 => "gfx101x",
        0x36..=0x39 | 0x3d | 0x3e | 0x45 | 0x53 => "gfx103x",
        0x41 | 0x44 | 0x46 | 0x47 | 0x54 => "gfx110x",
        0x43 | 0x4a | 0x55 | 0x58 => "gfx115x",
        0x48 | 0x4e | 0x59 => "gfx120x",
        _ => "another generation of GPU",
    };
    let target = target_for_chip(chip, asked)?;
    let mut loader = Loader { file, image: CodeImage::default(), starts: HashMap::new() };
    loader.place_sections()?;
    loader.read_symbols()?;
    loader.place_lds_variables();
    loader.relocate()?;
    loader.read_metadata(bytes)?;
    Ok((loader.image, target))
}

/// HIP puts a bundle into the object, library or program that it makes for the host.
fn read_code_object_in_host_file(file: &File, asked: Target) -> Result<(CodeImage, Target), String> {
    // The bundle of each source file starts a page.
    const PAGE: usize = 4096;
    let section = file.section_by_name(".hip_fatbin");
    let section =
        section.ok_or("this is an ELF file, but not an AMDGPU code object, and it holds no HIP code")?;
    let bundles = section.data().map_err(malformed)?;
    if bundles.chunks(PAGE).skip(1).any(bundle::is_bundle) {
        return Err("this file holds the code of several HIP sources: name the object file of one".into());
    }
    let inner = bundle::code_object(bundles, asked)?;
    match File::parse(inner.as_slice()).map_err(malformed)?.elf_header().e_machine.get(LittleEndian) {
        elf::EM_AMDGPU => read_code_object(&inner, asked),
        _ => Err(malformed("its bundle holds code for another machine")),
    }
}

fn malformed(error: impl std::fmt::Display) -> String {
    format!("cannot read the code object: {error}")
}

struct Loader<'a> {
    file: File<'a>,
    image: CodeImage,
    /// What to add to an address in a section to get its offset in the image.
    starts: HashMap<SectionIndex, u64>,
}

impl Loader<'_> {
    /// A linked file keeps its addresses. Otherwise the code comes first, as from assembly text.
    fn place_sections(&mut self) -> Result<(), String> {
        use SectionKind::*;
        let is_writable = |kind| matches!(kind, Data | UninitializedData);
        let is_loaded = |kind| matches!(kind, Text | ReadOnlyData | ReadOnlyString) || is_writable(kind);
        let mut sections: Vec<_> = self.file.sections().filter(|section| is_loaded(section.kind())).collect();
        sections.retain(|section| section.name() != Ok(".relro_padding"));
        sections
            .sort_by_key(|section| (is_writable(section.kind()), section.kind() != Text, section.address()));
        let is_linked = self.file.kind() != ObjectKind::Relocatable;
        for section in sections {
            if is_writable(section.kind()) && section.size() > 0 {
                self.image.begin_variables(is_linked.then_some(section.address() as usize))?;
            }
            image::check_size(section.size() as usize)?;
            let mut bytes = section.data().map_err(malformed)?.to_vec();
            bytes.resize(section.size() as usize, 0);
            let start = match is_linked {
                false => self.image.append(&bytes, section.align() as usize)? as u64,
                true => self.image.place(&bytes, section.address() as usize).map(|()| section.address())?,
            };
            self.starts.insert(section.index(), start.wrapping_sub(section.address()));
            if section.kind() == Text {
                let (text, end) = (&self.image.text, (start + section.size()) as u32);
                let first = if text.is_empty() { start as u32 } else { text.start.min(start as u32) };
                self.image.text = first..end.max(text.end);
            }
        }
        Ok(())
    }

    fn offset_of<'a>(&self, symbol: &impl ObjectSymbol<'a>) -> Option<u64> {
        Some(self.starts.get(&symbol.section_index()?)?.wrapping_add(symbol.address()))
    }

    fn read_symbols(&mut self) -> Result<(), String> {
        const STT_AMDGPU_HSA_KERNEL: u8 = 10;
        for symbol in self.file.symbols().chain(self.file.dynamic_symbols()) {
            let (Ok(name), Some(offset)) = (symbol.name(), self.offset_of(&symbol)) else { continue };
            if self.image.labels.contains_key(name) {
                continue;
            }
            self.image.labels.insert(name.to_owned(), offset as u32);
            if let Ok(size @ 1..) = symbol.size().try_into() {
                self.image.sizes.insert(name.to_owned(), size);
            }
            let bytes = self.image.code.get(offset as usize..).unwrap_or_default();
            let (kernel, descriptor) = match name.strip_suffix(".kd") {
                Some(kernel) => (kernel, RawDescriptor::from_bytes(bytes)),
                None if symbol.elf_symbol().st_type().0 == STT_AMDGPU_HSA_KERNEL => {
                    self.image
                        .labels
                        .insert(name.to_owned(), (offset as u32).wrapping_add(MESA_HEADER_BYTES));
                    (name, RawDescriptor::from_mesa_header(bytes))
                }
                None => continue,
            };
            let descriptor = descriptor.ok_or_else(|| malformed("a kernel descriptor is cut short"))?;
            self.image.kernels.push((kernel.to_owned(), descriptor));
        }
        Ok(())
    }

    fn place_lds_variables(&mut self) {
        const SHN_AMDGPU_LDS: u16 = 0xff00;
        let in_lds = self
            .file
            .symbols()
            .filter(|symbol| symbol.elf_symbol().st_shndx(LittleEndian).0 == SHN_AMDGPU_LDS);
        let variables = in_lds.map(|symbol| LdsVariable {
            name: symbol.name().unwrap_or_default().to_owned(),
            size: symbol.size().try_into().unwrap_or(u32::MAX),
            alignment: symbol.address().try_into().unwrap_or(u32::MAX),
        });
        self.image.place_in_lds(variables.collect());
    }

    fn relocate(&mut self) -> Result<(), String> {
        let mut changes = Vec::new();
        if self.file.kind() == ObjectKind::Relocatable {
            for section in self.file.sections() {
                let Some(start) = self.starts.get(&section.index()) else { continue };
                changes.extend(section.relocations().map(|(at, change)| (start.wrapping_add(at), change)));
            }
        } else {
            changes.extend(self.file.dynamic_relocations().into_iter().flatten());
        }
        changes.iter().try_for_each(|(at, change)| self.apply(*at as usize, change))
    }

    fn apply(&mut self, at: usize, change: &object::Relocation) -> Result<(), String> {
        let RelocationFlags::Elf { r_type } = change.flags() else {
            return Err(malformed("a relocation is not ELF's"));
        };
        let (relocation, size) = relocation_of_type(r_type.0)?;
        let outside = || malformed("a relocation lies outside the sections");
        let place = at..at.saturating_add(size);
        let stored = self.image.code.get(place.clone()).ok_or_else(outside)?;
        // For Mesa, the place itself holds what to add.
        let addend = match *stored {
            [a, b, c, d] if change.has_implicit_addend() => i32::from_le_bytes([a, b, c, d]).into(),
            _ if change.has_implicit_addend() => i64::from_le_bytes(stored.try_into().map_err(malformed)?),
            _ => change.addend(),
        };
        let mut symbol = self.target_address(change, (at, relocation.is_relative))?;
        if relocation.is_indirect {
            symbol = self.image.address_slot(symbol)?;
        }
        let value =
            relocation.apply(symbol.wrapping_add(addend), CODE_ADDRESS.wrapping_add(at as u64) as i64);
        self.image.code[place].copy_from_slice(&value.to_le_bytes()[..size]);
        Ok(())
    }

    /// `user` is where the address is stored, and whether it counts from there.
    fn target_address(&mut self, change: &object::Relocation, user: (usize, bool)) -> Result<i64, String> {
        let RelocationTarget::Symbol(index) = change.target() else { return Ok(CODE_ADDRESS as i64) };
        let table = if self.file.kind() == ObjectKind::Relocatable {
            self.file.symbol_table()
        } else {
            self.file.dynamic_symbol_table()
        };
        let symbol =
            table.ok_or_else(|| malformed("it has no symbols"))?.symbol_by_index(index).map_err(malformed)?;
        let name = symbol.name().unwrap_or_default();
        Ok(match self.offset_of(&symbol) {
            Some(offset) => CODE_ADDRESS.wrapping_add(offset) as i64,
            None if let Some(&offset) = self.image.lds_offsets.get(name) => offset.into(),
            None if symbol.is_weak() && symbol.is_undefined() => 0,
            None => self.image.undefined_address(name, user, || {
                let help = "link the library that has it".to_owned();
                TextError::new(format!("`{}` is not defined", names::readable(name)), None).with_help(help)
            }),
        })
    }

    fn read_metadata(&mut self, bytes: &[u8]) -> Result<(), String> {
        const NT_AMDGPU_METADATA: u32 = 32;
        for section in self.file.elf_section_table().iter() {
            for note in section.notes(LittleEndian, bytes).map_err(malformed)?.into_iter().flatten() {
                let note = note.map_err(malformed)?;
                if note.name() == b"AMDGPU" && note.n_type(LittleEndian).0 == NT_AMDGPU_METADATA {
                    let metadata = Metadata::from_message_pack(note.desc())?;
                    self.image.metadata.get_or_insert_default().kernels.extend(metadata.kernels);
                }
            }
        }
        Ok(())
    }
}

/// What one of the `R_AMDGPU_` types stores, and in how many bytes.
fn relocation_of_type(number: u32) -> Result<(Relocation, usize), String> {
    let part = match number {
        1 | 8 | 10 => StoredBits::Low,
        2 | 9 | 11 => StoredBits::High,
        3 | 4 | 5 | 7 | 13 => StoredBits::Whole,
        _ => {
            return Err(format!(
                "the code object has a relocation of type {number}: link it with `ld.lld -shared`"
            ));
        }
    };
    let relocation = Relocation {
        is_relative: matches!(number, 4 | 5 | 7..=11),
        is_indirect: matches!(number, 7..=9),
        part,
    };
    Ok((relocation, if matches!(number, 3 | 5 | 13) { 8 } else { 4 }))
}
