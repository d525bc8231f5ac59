//! Clang's offload bundles: a code object for each of several chips, perhaps compressed.

use std::borrow::Cow;
use std::io::Read;

use super::target_for_chip;
use crate::amd::Target;

const PLAIN: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED: &[u8] = b"CCOB";
/// Of all chips together, once they are unpacked.
const MOST_BYTES: u64 = 1 << 30;

pub fn is_bundle(bytes: &[u8]) -> bool {
    bytes.starts_with(PLAIN) || bytes.starts_with(COMPRESSED)
}

/// The code object of the first chip that the target takes.
pub fn code_object(bundle: &[u8], target: Target) -> Result<Vec<u8>, String> {
    let bundle = if bundle.starts_with(COMPRESSED) { unpack(bundle)?.into() } else { Cow::from(bundle) };
    let entries = entries(&bundle).ok_or("cannot read the offload bundle: it is cut short or damaged")?;
    let for_gpus = entries.iter().filter_map(|(id, bytes)| Some((super::chip_in(id)?, *bytes)));
    choose(for_gpus.collect(), target).map(<[u8]>::to_vec)
}

/// In assembly, comments mark each chip's part. The other parts become blanks, so that lines keep their places.
pub fn assembly(text: &str, target: Target) -> Result<Cow<'_, str>, String> {
    const START: &str = "__CLANG_OFFLOAD_BUNDLE____START__";
    let starts: Vec<usize> = text.match_indices(START).map(|(at, _)| at + START.len()).collect();
    let Some(ends) = starts.get(1..) else { return Ok(text.into()) };
    let part = |(&start, &end): (&usize, &usize)| {
        let (id, _) = text[start..end].split_once('\n')?;
        Some((super::chip_in(id.trim())?, start + id.len()..end))
    };
    let own = choose(starts.iter().zip(ends.iter().chain([&text.len()])).filter_map(part).collect(), target)?;
    Ok((" ".repeat(own.start) + &text[own]).into())
}

/// RDNA2's name also takes gfx101x, but only if nothing else is there.
fn choose<T>(mut parts: Vec<(&str, T)>, target: Target) -> Result<T, String> {
    let fit = |(index, (chip, _)): (usize, &(&str, T))| {
        Some((target_for_chip(chip, target).ok()? != target, index))
    };
    match parts.iter().enumerate().filter_map(fit).min() {
        Some((_, index)) => Ok(parts.swap_remove(index).1),
        None if parts.is_empty() => Err("the offload bundle has no code for an AMD GPU".into()),
        None => {
            let chips: Vec<&str> = parts.iter().map(|&(chip, _)| chip).collect();
            Err(format!("the offload bundle has code for {}, and none for {target}", chips.join(", ")))
        }
    }
}

/// Each entry's id, such as `hipv4-amdgcn-amd-amdhsa--gfx1100`, and its bytes.
fn entries(bundle: &[u8]) -> Option<Vec<(&str, &[u8])>> {
    fn number(rest: &mut &[u8]) -> Option<usize> {
        u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?).try_into().ok()
    }
    let rest = &mut bundle.strip_prefix(PLAIN)?;
    let count = number(rest)?;
    let entry = |_| {
        let (offset, size, id_size) = (number(rest)?, number(rest)?, number(rest)?);
        Some((std::str::from_utf8(rest.split_off(..id_size)?).ok()?, bundle.get(offset..)?.get(..size)?))
    };
    (0..count).map(entry).collect()
}

fn unpack(bundle: &[u8]) -> Result<Vec<u8>, String> {
    let failed = |why: &dyn std::fmt::Display| format!("cannot unpack the offload bundle: {why}");
    // After the version and the method come sizes and a hash, which grew with each version.
    let (method, header_bytes) = match bundle[COMPRESSED.len()..] {
        [version @ 1..=3, 0, method, 0, ..] => (method, [20, 24, 32][usize::from(version) - 1]),
        _ => return Err(failed(&"its format is not version 1, 2 or 3")),
    };
    let packed = bundle.get(header_bytes..).unwrap_or_default();
    let decoder: Box<dyn Read> = match method {
        0 => Box::new(flate2::read::ZlibDecoder::new(packed)),
        1 => Box::new(ruzstd::decoding::StreamingDecoder::new(packed).map_err(|error| failed(&error))?),
        _ => return Err(failed(&"it is packed with neither zlib nor zstd")),
    };
    let mut bytes = Vec::new();
    match decoder.take(MOST_BYTES + 1).read_to_end(&mut bytes) {
        Ok(size) if size as u64 > MOST_BYTES => Err(failed(&"it holds more than the limit of 1 GiB")),
        Ok(_) => Ok(bytes),
        Err(error) => Err(failed(&error)),
    }
}
