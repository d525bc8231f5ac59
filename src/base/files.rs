//! Writes files in one step, so that no reader and no killed run sees half of one.
//!
//! What is at the path is respected: a link stays and its target is written, a file keeps its mode, a
//! read-only file is refused, and a pipe or a device is written to and not replaced.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::diag::Diagnostic;

/// Missing folders are made.
pub fn write(path: &Path, bytes: &[u8]) -> Result<(), Diagnostic> {
    let write = || match fs::metadata(path) {
        Ok(old) if !old.is_file() => fs::write(path, bytes),
        Ok(old) if old.permissions().readonly() => Err(io::Error::other("it is read-only")),
        Ok(old) => replace(&path.canonicalize()?, bytes, Some(old.permissions())),
        Err(error) if error.kind() == ErrorKind::NotFound => replace(&end_of_links(path)?, bytes, None),
        Err(error) => Err(error),
    };
    write().map_err(|error| cannot("write", path, &error))
}

/// Writes a file unless there is one, and tells whether it did.
pub fn create(path: &Path, bytes: &[u8]) -> Result<bool, Diagnostic> {
    if path.symlink_metadata().is_ok() { Ok(false) } else { write(path, bytes).map(|()| true) }
}

/// What [`write`] would replace, for the caller to see that it is of the same kind. `None` if nothing
/// would be lost.
pub fn at_stake(path: &Path) -> Result<Option<Vec<u8>>, Diagnostic> {
    let holds_data = path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0);
    holds_data.then(|| fs::read(path)).transpose().map_err(|error| cannot("read", path, &error))
}

/// Whether both paths lead to one file that exists.
pub fn is_same(path: &Path, other: &Path) -> bool {
    path.canonicalize().is_ok_and(|path| other.canonicalize().is_ok_and(|other| path == other))
}

pub fn cannot(verb: &str, path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot {verb} {}: {error}", path.display()))
}

/// Where a file that does not exist yet belongs, since `path` may be a link to it.
fn end_of_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    while let Ok(target) = path.read_link() {
        path.pop();
        path.push(target);
    }
    Ok(path)
}

fn replace(path: &Path, bytes: &[u8], mode: Option<Permissions>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let fill = |mut draft: &File| {
        mode.clone().map_or(Ok(()), |mode| draft.set_permissions(mode))?;
        draft.write_all(bytes)
    };
    #[cfg(target_os = "linux")]
    if replace_with_unnamed(path, folder, fill).is_ok() {
        return Ok(());
    }
    // The umask applies, as to any new file.
    let permissions = Permissions::from_mode(0o666);
    let draft = tempfile::Builder::new().suffix(".draft").permissions(permissions).tempfile_in(folder)?;
    fill(draft.as_file())?;
    draft.persist(path)?;
    Ok(())
}

/// A kill must leave no draft behind, so this one has no name until it is whole. Not every file system
/// can do that. No call both names a file and replaces another, so the draft does have a name between two
/// calls. That name follows from the file's, so that the next write removes what a kill left there.
#[cfg(target_os = "linux")]
fn replace_with_unnamed(
    path: &Path,
    folder: &Path,
    fill: impl Fn(&File) -> io::Result<()>,
) -> io::Result<()> {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};

    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    let draft = File::from(open(folder, flags, Mode::from(0o666))?);
    fill(&draft)?;
    let unnamed = format!("/proc/self/fd/{}", draft.as_raw_fd());
    let name_it = |name: &Path| linkat(CWD, &unnamed, CWD, name, AtFlags::SYMLINK_FOLLOW);
    if name_it(path).is_ok() {
        return Ok(());
    }
    let named =
        folder.join(format!(".{:.16}.draft", blake3::hash(path.as_os_str().as_encoded_bytes()).to_hex()));
    _ = fs::remove_file(&named);
    name_it(&named)?;
    fs::rename(&named, path).inspect_err(|_| _ = fs::remove_file(&named))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_draft_has_no_name_while_it_is_written() {
        let folder = tempfile::tempdir().unwrap();
        let (folder, path) = (folder.path(), folder.path().join("file"));
        let count = || fs::read_dir(folder).unwrap().count();
        for (files_before, text) in [(0, "first"), (1, "second")] {
            let fill = |mut draft: &File| {
                draft.write_all(text.as_bytes()).inspect(|()| assert_eq!(count(), files_before))
            };
            replace_with_unnamed(&path, folder, fill).unwrap();
            assert_eq!((fs::read_to_string(&path).unwrap().as_str(), count()), (text, 1));
        }
        assert!(replace_with_unnamed(&path, folder, |_| Err(ErrorKind::StorageFull.into())).is_err());
        assert_eq!((fs::read_to_string(&path).unwrap().as_str(), count()), ("second", 1));
    }
}
