// SPDX-License-Identifier: GPL-2.0

//! The files that modprobe reads at boot.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use anyhow::{ensure, Result};
use bstr::ByteSlice;
use firstfetch_settings::words::Size;

use super::findings::{Findings, Place};
use crate::system::explain;

const MAX_BYTES: u64 = 256 << 10;

/// modprobe reads this after /etc's, but a reboot empties it.
const VOLATILE: &str = "run/modprobe.d";

/// kmod 33 and later read only the first kind.
const SUFFIXES: [&str; 2] = [".conf", ".alias"];

/// A name in one of these hides the same name in the later ones.
const DIRECTORIES: [&str; 4] = [
    "etc/modprobe.d",
    "usr/local/lib/modprobe.d",
    "usr/lib/modprobe.d",
    "lib/modprobe.d",
];

pub struct Source {
    pub name: String,
    pub bytes: Vec<u8>,
    /// Whether all of it is meant for firstfetch. Other modules' mistakes are not reported.
    pub ours: bool,
}

impl Source {
    /// A file of firstfetch's settings.
    pub fn read(path: &Path) -> Result<Self> {
        let (name, mut bytes) = (path.display().to_string(), Vec::new());
        File::open(path)
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| explain(error, path))?;
        let fits = bytes.len() as u64 <= MAX_BYTES;
        ensure!(fits, "{name} is larger than {}", Size(MAX_BYTES));
        let ours = true;
        Ok(Self { name, bytes, ours })
    }
}

/// The files under `root` by name, which is the order in which modprobe reads them.
pub fn all(root: &Path, findings: &mut Findings) -> Result<BTreeMap<OsString, Source>> {
    let mut sources = BTreeMap::new();
    for directory in DIRECTORIES {
        for (key, file) in listing(root, Path::new(directory))? {
            let (base, path) = (key.to_string_lossy(), root.join(&file));
            let (name, ours) = (format!("/{}", file.display()), base.contains("firstfetch"));
            if sources.contains_key(&key) {
                continue;
            }
            let is_read = SUFFIXES.iter().any(|suffix| base.ends_with(suffix));
            if !is_read && file != Path::new(directory) {
                if ours {
                    let message = "modprobe skips this file: its name does not end in .conf";
                    findings.note(&Place::file(name), message);
                }
                continue;
            }
            if ours && !path.exists() {
                let message = "this link leads nowhere, so modprobe gets no settings from it";
                findings.problem(&Place::file(&name), message);
            }
            let bytes = contents(&path)?;
            sources.insert(key, Source { name, bytes, ours });
        }
    }

    for (_, file) in listing(root, Path::new(VOLATILE)).unwrap_or_default() {
        let bytes = contents(&root.join(&file)).unwrap_or_default();
        if bytes.contains_str("firstfetch") || file.to_string_lossy().contains("firstfetch") {
            let message = "a reboot empties /run, so this file does not count here";
            findings.note(&Place::file(format!("/{}", file.display())), message);
        }
    }
    Ok(sources)
}

/// The name and the path from `root` of each file. If `directory` is a file, modprobe reads that.
fn listing(root: &Path, directory: &Path) -> Result<BTreeMap<OsString, PathBuf>> {
    let (path, mut files) = (root.join(directory), BTreeMap::new());
    if path.is_file() {
        return Ok([("modprobe.d".into(), directory.into())].into());
    }
    let entries = match fs::read_dir(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(files),
        entries => entries.map_err(|error| explain(error, &path))?,
    };
    for entry in entries {
        let name = entry?.file_name();
        if !name.as_encoded_bytes().starts_with(b".") && !path.join(&name).is_dir() {
            files.insert(name.clone(), directory.join(name));
        }
    }
    Ok(files)
}

/// A link to /dev/null is the way to hide a file.
fn contents(path: &Path) -> Result<Vec<u8>> {
    match path.is_file() {
        true => fs::read(path).map_err(|error| explain(error, path)),
        false => Ok(Vec::new()),
    }
}
