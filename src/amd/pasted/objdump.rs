//! What `llvm-objdump -d` prints, and with `-s` the data too:
//!
//! ```text
//! Contents of section .rodata:
//!  08c0 02000000 03000000                    ........
//!
//! Disassembly of section .text:
//! 0000000000001900 <_Z4pickj>:
//!     s_getpc_b64 s[0:1]                      // 000000001900: BE804700
//! ```

use super::{PastedLine, Paster, leading_words};
use crate::amd::address::READ_GRANULE;
use crate::base::diag::TextError;

const CODE: &str = "Disassembly of section ";
const DATA: &str = "Contents of section ";

pub fn is_sign(line: &str) -> bool {
    line.starts_with(CODE) || label(line).is_some()
}

/// Of `0000000000001900 <name>:`, which may lack the address.
fn label(line: &str) -> Option<&str> {
    line.trim_start_matches(|own: char| own.is_ascii_hexdigit())
        .trim_start()
        .strip_prefix('<')?
        .strip_suffix(">:")
}

/// The address and the words in `// 000000001908: BE804700`.
fn encoding(comment: &str) -> Option<(usize, Vec<u32>)> {
    let (address, words) = comment.split_once(':')?;
    Some((usize::from_str_radix(address.trim(), 16).ok()?, leading_words(words)))
}

/// One line of a section's contents.
struct DataRow<'a> {
    is_writable: bool,
    address: usize,
    bytes: Vec<u8>,
    line: &'a PastedLine<'a>,
}

pub fn read(paster: &mut Paster, lines: &[PastedLine]) -> Result<(), TextError> {
    let (mut code, mut rows, mut contents_of) = (Vec::new(), Vec::new(), None);
    for line in lines.iter().filter(|line| !line.text.contains("file format elf")) {
        match (line.text.strip_prefix(DATA), contents_of) {
            (Some(section), _) => contents_of = Some(section),
            (None, Some(section)) if !is_sign(line.text) => rows.extend(data_row(section, line)?),
            _ => {
                contents_of = None;
                code.push(line);
            }
        }
    }
    let addresses = code.iter().filter_map(|line| Some(encoding(line.text.split_once("//")?.1)?.0));
    // A file that is not linked has every section at 0, and code that does not yet point to its data.
    let is_linked = rows.iter().all(|row| row.address > 0);
    rows.retain(|_| is_linked);
    let lowest = addresses.chain(rows.iter().map(|row| row.address)).min().unwrap_or(0);
    let base = lowest / READ_GRANULE * READ_GRANULE;
    read_code(paster, &code, base)?;
    rows.sort_by_key(|row| (row.is_writable, row.address));
    for DataRow { is_writable, address, bytes, line } in rows {
        if is_writable {
            paster.image.begin_variables(Some(address - base)).map_err(|message| line.error(message))?;
        }
        paster.place(&bytes, address - base, line)?;
    }
    mark_unlinked_addresses(paster);
    Ok(())
}

/// `base` is the address of the image's first byte.
fn read_code(paster: &mut Paster, lines: &[&PastedLine], mut base: usize) -> Result<(), TextError> {
    // Unless it is told otherwise, LLVM prints any code as if it were for wave32.
    let waves = [paster.options.wave, 32];
    let (mut labels, mut starts_section) = (Vec::new(), false);
    for &line in lines {
        if let Some(section) = line.text.strip_prefix(CODE) {
            if !section.starts_with(".text") {
                let help = "list the code with `-d` and the data with `-s`".to_owned();
                return Err(line.error("this section holds no code").with_help(help));
            }
            starts_section = true;
            continue;
        }
        labels.extend(label(line.text));
        let is_remark =
            line.text.starts_with([';', '#']) || line.text == "..." || line.text.contains(" R_AMDGPU_");
        let (text, comment) = line.text.split_once("//").unwrap_or((line.text, ""));
        if is_remark || is_sign(line.text) || text.is_empty() {
            continue;
        }
        let end = paster.image.text.end as usize;
        let (address, words) = encoding(comment).unwrap_or((end.wrapping_add(base), Vec::new()));
        if std::mem::take(&mut starts_section) && address == 0 {
            base = end.next_multiple_of(READ_GRANULE).wrapping_neg();
        }
        let offset = address.wrapping_sub(base);
        if offset < end || offset % 4 != 0 {
            return Err(line.error("the lines before this one do not end at its address"));
        }
        paster.place(&[], offset, line)?;
        let first = if paster.image.written.is_empty() { offset as u32 } else { paster.image.text.start };
        paster.image.text = first..offset as u32;
        labels.drain(..).for_each(|name| paster.label(name));
        paster.instruction(line, text.trim_end(), &words, &waves)?;
    }
    Ok(())
}

/// `None` for a section that a program does not read.
fn data_row<'a>(section: &str, line: &'a PastedLine) -> Result<Option<DataRow<'a>>, TextError> {
    let is_writable = [".data", ".bss"].iter().any(|name| section.starts_with(name));
    if !is_writable && !section.starts_with(".rodata") {
        return Ok(None);
    }
    let number = |digits: &str| usize::from_str_radix(digits.trim(), 16).ok();
    let zeros = |range: &str| {
        let (start, end) = range.strip_suffix(")>")?.split_once(',')?;
        let size =
            number(end)?.checked_sub(number(start)?).filter(|&size| size <= crate::amd::image::SIZE_LIMIT)?;
        Some((number(start)?, vec![0; size]))
    };
    let listed = || {
        let (address, groups) = line.text.split("  ").next()?.split_once(' ')?;
        let digits = groups.replace(' ', "");
        let bytes = (0..digits.len()).step_by(2).map(|at| Some(number(digits.get(at..at + 2)?)? as u8));
        Some((number(address)?, bytes.collect::<Option<_>>()?))
    };
    let row = line.text.strip_prefix("<skipping contents of bss section at [").map_or_else(listed, zeros);
    let (address, bytes) = row.ok_or_else(|| line.error("expected an address and the bytes there"))?;
    Ok(Some(DataRow { is_writable, address, bytes, line }))
}

/// Until it is linked, code that wants the address of a symbol adds 0 to its own.
fn mark_unlinked_addresses(paster: &mut Paster) {
    let unlinked = paster.relative_addresses().filter(|(_, sum)| sum.instruction.literal() == Some(0));
    for sum in Vec::from_iter(unlinked.map(|(_, sum)| sum.clone())) {
        paster.image.undefined_address(&sum.offset.to_string(), (sum.offset as usize, true), || {
            sum.error("this needs an address, and the listed file was not linked").with_help(
                "list what `ld.lld -shared` makes of it, or name the object file with `from`".to_owned(),
            )
        });
    }
}
