// SPDX-License-Identifier: GPL-2.0

//! Replacing a file so that a reader, or a crash, finds all of the old one or all of the new.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{fchown, MetadataExt, PermissionsExt};
use std::path::{self, Path};

use anyhow::Result;
use tempfile::NamedTempFile;

use crate::system::explain;

/// An existing file keeps its owner and mode. A new one can be read by anyone.
pub fn write(path: &Path, contents: &[u8]) -> Result<()> {
    replace(path, contents).map_err(|error| explain(error, path))
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let path = path::absolute(path)?;
    let old = match fs::symlink_metadata(&path) {
        Ok(old) if old.is_file() => Some(old),
        Ok(_) => return Err(io::Error::other("not a regular file")),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let directory = path.parent().ok_or(ErrorKind::InvalidInput)?;

    // Its name starts with a dot and has no suffix, so modprobe and the node exporter skip it.
    let mut new = NamedTempFile::new_in(directory)?;
    new.write_all(contents)?;
    if let Some(old) = &old {
        fchown(&new, Some(old.uid()), Some(old.gid()))?;
    }
    let mode = old.map_or(Permissions::from_mode(0o644), |old| old.permissions());
    new.as_file().set_permissions(mode)?;
    new.as_file().sync_all()?;
    new.persist(&path)?;
    File::open(directory)?.sync_all()
}
