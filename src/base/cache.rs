//! A content-addressed cache of tools' outputs, in the user's cache directory.
//!
//! It can only save time: an entry that is missing, damaged or unwritable is a miss. Entries
//! appear whole, by a rename, so any number of processes may share the directory.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

/// Entries spread over 256 folders by their key's first byte, and each folder is bounded by itself,
/// so that no process ever lists the whole cache.
const FOLDER_BYTES: u64 = 1 << 20;

/// A file takes at least a block of the disk.
const BLOCK_BYTES: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(blake3::Hash);

impl Key {
    /// The key of an output that depends on these parts, and on this release, alone.
    pub fn of(parts: &[&[u8]]) -> Key {
        let mut hasher = blake3::Hasher::new();
        hasher.update(env!("CARGO_PKG_VERSION").as_bytes());
        for part in parts {
            hasher.update(&part.len().to_le_bytes()).update(part);
        }
        Key(hasher.finalize())
    }

    fn checksum(&self, value: &[u8]) -> blake3::Hash {
        blake3::keyed_hash(self.0.as_bytes(), value)
    }
}

pub struct Cache {
    directory: Option<PathBuf>,
}

impl Cache {
    /// In `GTEST_CACHE_DIR` (empty turns it off), or else under the user's cache directory.
    pub fn user() -> &'static Cache {
        static USER: LazyLock<Cache> = LazyLock::new(|| Cache {
            directory: match std::env::var_os("GTEST_CACHE_DIR") {
                Some(directory) => (!directory.is_empty()).then(|| directory.into()),
                None => dirs::cache_dir().map(|directory| directory.join("gtest")),
            },
        });
        &USER
    }

    pub fn directory(&self) -> Option<&Path> {
        self.directory.as_deref()
    }

    pub fn get(&self, key: Key) -> Option<Vec<u8>> {
        let mut value = fs::read(self.path(key)?).ok()?;
        let checksum = value.split_off(value.len().checked_sub(blake3::OUT_LEN)?);
        (key.checksum(&value) == *checksum).then_some(value)
    }

    pub fn put(&self, key: Key, value: &[u8]) {
        if let Some(path) = self.path(key).filter(|_| value.len() as u64 <= FOLDER_BYTES - BLOCK_BYTES) {
            _ = store(&path, &[value, key.checksum(value).as_bytes()].concat());
        }
    }

    fn path(&self, key: Key) -> Option<PathBuf> {
        let name = key.0.to_hex();
        Some(self.directory.as_ref()?.join("v1").join(&name[..2]).join(&name[2..]))
    }
}

fn store(path: &Path, contents: &[u8]) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::NotFound)?;
    // A folder that cannot be listed is yet to be made.
    _ = evict_oldest(folder, FOLDER_BYTES.saturating_sub(contents.len() as u64));
    crate::base::files::write(path, contents).map_err(|error| io::Error::other(error.message))
}

fn evict_oldest(folder: &Path, room: u64) -> io::Result<()> {
    let describe = |entry: io::Result<fs::DirEntry>| -> io::Result<(SystemTime, u64, PathBuf)> {
        let entry = entry?;
        let metadata = entry.metadata()?;
        Ok((metadata.modified()?, metadata.len().max(BLOCK_BYTES), entry.path()))
    };
    let mut entries: Vec<_> = fs::read_dir(folder)?.flat_map(describe).collect();
    entries.sort();
    let mut kept = 0;
    for (_, bytes, path) in entries.iter().rev() {
        kept += bytes;
        if kept > room {
            // Another process may have removed it first.
            _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn temporary() -> (tempfile::TempDir, Cache) {
        let directory = tempfile::tempdir().unwrap();
        let cache = Cache { directory: Some(directory.path().to_owned()) };
        (directory, cache)
    }

    #[test]
    fn parts_do_not_run_together() {
        assert_ne!(Key::of(&[b"ab", b"c"]), Key::of(&[b"a", b"bc"]));
    }

    #[test]
    fn a_damaged_or_misplaced_entry_is_a_miss() {
        let (_directory, cache) = temporary();
        let (key, other) = (Key::of(&[b"key"]), Key::of(&[b"other"]));
        cache.put(key, b"value");
        cache.put(other, b"other value");
        assert_eq!(cache.get(key).unwrap(), b"value");

        let path = cache.path(key).unwrap();
        let whole = fs::read(&path).unwrap();
        let misplaced = fs::read(cache.path(other).unwrap()).unwrap();
        for damaged in [&whole[..0], &whole[1..], &whole[..whole.len() - 1], &misplaced] {
            fs::write(&path, damaged).unwrap();
            assert_eq!(cache.get(key), None);
        }
        cache.put(key, b"value");
        assert_eq!(cache.get(key).unwrap(), b"value");
    }

    #[test]
    fn an_unwritable_directory_only_misses() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let cache = Cache { directory: Some(file.path().to_owned()) };
        cache.put(Key::of(&[]), b"value");
        assert_eq!(cache.get(Key::of(&[])), None);
    }

    #[test]
    fn a_folder_stays_within_its_bound() {
        let (directory, cache) = temporary();
        let keys = (0u32..).map(|n| Key::of(&[&n.to_le_bytes()])).filter(|key| key.0.as_bytes()[0] == 0);
        let value = vec![7; 300_000];
        for key in keys.take(8) {
            cache.put(key, &value);
            assert_eq!(cache.get(key).as_ref(), Some(&value));
        }
        assert_eq!(fs::read_dir(directory.path().join("v1/00")).unwrap().count(), 3);
    }
}
