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
use crate::amd::image::SIZE_LIMIT;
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

/// Whether the line is an instruction with its address and words.
pub fn has_words(line: &str) -> bool {
    line.split_once("//")
        .and_then(|(_, comment)| encoding(comment))
        .is_some_and(|(_, words)| !words.is_empty())
}

pub fn read(paster: &mut Paster, lines: &[PastedLine]) -> Result<(), TextError> {
    let (mut code, mut rows, mut contents) = (Vec::<&PastedLine>::new(), Vec::new(), Vec::new());
    let lines = Vec::from_iter(lines.iter().filter(|line| !line.text.contains("file format elf")));
    let is_heading = |line: &str| line.starts_with(CODE) || line.starts_with(DATA);
    for part in lines.chunk_by(|_, next| !is_heading(next.text)) {
        match (part[0].text.strip_prefix(DATA), part[0].text.strip_prefix(CODE)) {
            (Some(section), _) => {
                // Pasted functions may follow without a heading.
                let (own, rest) =
                    part[1..].split_at(part[1..].iter().take_while(|line| !is_sign(line.text)).count());
                if let Some(is_writable) = is_writable(section) {
                    own.iter()
                        .try_for_each(|line| data_row(is_writable, line).map(|row| contents.push(row)))?;
                }
                code.extend(rest);
            }
            (_, Some(section)) if !section.starts_with(".text") => {
                rows.extend(
                    is_writable(section).into_iter().flat_map(|it| disassembled_rows(it, &part[1..])),
                );
            }
            _ => code.extend(part),
        }
    }
    if !contents.is_empty() {
        rows = contents;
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
        starts_section |= line.text.starts_with(CODE);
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
fn is_writable(section: &str) -> Option<bool> {
    let is_writable = [".data", ".bss"].iter().any(|name| section.starts_with(name));
    (is_writable || section.starts_with(".rodata")).then_some(is_writable)
}

/// Data that `-D` has listed as if it were code. `...` stands for zeros up to the next address.
fn disassembled_rows<'a>(is_writable: bool, lines: &[&'a PastedLine]) -> Vec<DataRow<'a>> {
    let (mut rows, mut end, mut has_zeros) = (Vec::new(), 0_usize, false);
    for &line in lines {
        has_zeros |= line.text == "...";
        let (address, units) = match line.text.split_once("//") {
            Some((_, comment)) => comment.split_once(':').unwrap_or_default(),
            None => (line.text.split_once(" <").unwrap_or_default().0, ""),
        };
        let Ok(address) = usize::from_str_radix(address.trim(), 16) else { continue };
        if std::mem::take(&mut has_zeros) && (end..end.saturating_add(SIZE_LIMIT)).contains(&address) {
            rows.push(DataRow { is_writable, address: end, bytes: vec![0; address - end], line });
        }
        let unit = |digits: &str| {
            Some(u32::from_str_radix(digits, 16).ok()?.to_le_bytes().get(..digits.len() / 2)?.to_vec())
        };
        let bytes: Vec<u8> = units.split_whitespace().map_while(unit).flatten().collect();
        end = address.saturating_add(bytes.len());
        rows.push(DataRow { is_writable, address, bytes, line });
    }
    rows
}

fn data_row<'a>(is_writable: bool, line: &'a PastedLine) -> Result<DataRow<'a>, TextError> {
    let number = |digits: &str| usize::from_str_radix(digits.trim(), 16).ok();
    let zeros = |range: &str| {
        let (start, end) = range.strip_suffix(")>")?.split_once(',')?;
        let size = number(end)?.checked_sub(number(start)?).filter(|&size| size <= SIZE_LIMIT)?;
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
    Ok(DataRow { is_writable, address, bytes, line })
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
