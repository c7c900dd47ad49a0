// SPDX-License-Identifier: GPL-2.0

//! Replacing a file so that a reader, or a crash, finds all of the old one or all of the new.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{fchown, FileTypeExt, MetadataExt, PermissionsExt};
use std::path::{self, Path};

use anyhow::Result;
use tempfile::NamedTempFile;

use crate::system::explain;

/// Like `mv`, this needs no more than the right to rename in the directory, and it replaces a
/// symbolic link without touching the link's target.
///
/// A regular file keeps its owner and mode, if the caller may give a file to that owner. Otherwise
/// the result belongs to the caller, and anyone can read it.
pub fn write(path: &Path, contents: &[u8]) -> Result<()> {
    replace(path, contents).map_err(|error| explain(error, path))
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let path = path::absolute(path)?;
    let old = match fs::symlink_metadata(&path) {
        Ok(old) if is_replaceable(&path, &old) => Some(old).filter(Metadata::is_file),
        Ok(_) => return Err(io::Error::other("not a regular file")),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let directory = path.parent().ok_or(ErrorKind::InvalidInput)?;

    // Its name starts with a dot and has no suffix, so modprobe and the node exporter skip it.
    let mut new = NamedTempFile::new_in(directory)?;
    new.as_file_mut().write_all(contents)?;
    if old.is_none_or(|old| inherit(new.as_file(), &old).is_err()) {
        // A file system without modes, such as FAT, refuses this.
        where_possible(new.as_file().set_permissions(Permissions::from_mode(0o644)))?;
    }
    new.as_file().sync_all()?;
    new.persist(&path)?;
    // Syncing a directory takes the right to read it, which renaming does not.
    where_possible(File::open(directory).and_then(|directory| directory.sync_all()))
}

/// Root could rename over /dev/null or the link /dev/stdout, but every other program needs them.
fn is_replaceable(path: &Path, entry: &Metadata) -> bool {
    let kind = entry.file_type();
    let names_open_file = fs::read_link(path).is_ok_and(|target| target.starts_with("/proc/self"));
    !(path.is_dir() || kind.is_char_device() || kind.is_block_device() || names_open_file)
}

/// The mode comes first, because only a file's owner can change it.
fn inherit(new: &File, old: &Metadata) -> io::Result<()> {
    new.set_permissions(Permissions::from_mode(old.mode() & 0o777))?;
    fchown(new, Some(old.uid()), Some(old.gid()))
}

/// Passes over a step that is not permitted or not supported. An I/O error still counts.
fn where_possible(step: io::Result<()>) -> io::Result<()> {
    step.or_else(|error| match error.raw_os_error() {
        Some(libc::EACCES | libc::EPERM | libc::EINVAL | libc::EOPNOTSUPP | libc::ENOSYS) => Ok(()),
        _ => Err(error),
    })
}
