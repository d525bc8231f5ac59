//! Replaces files in one step, so that no reader and no interrupted run sees half of one.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace(path, |draft| fs::write(draft, bytes))
}

/// Lets `fill` write a draft beside `path`, then renames it. Missing folders are made.
pub fn replace(path: &Path, fill: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    // A link stays, and its target is replaced.
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder)?;
    // The umask applies, as to any new file.
    let permissions = Permissions::from_mode(0o666);
    let draft = tempfile::Builder::new().suffix(".draft").permissions(permissions).tempfile_in(folder)?;
    fill(draft.path())?;
    draft.persist(&path)?;
    Ok(())
}
