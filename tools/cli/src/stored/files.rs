// SPDX-License-Identifier: GPL-2.0

//! The files that modprobe reads at boot.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::Path;

use anyhow::{ensure, Result};

use super::findings::{Findings, Place};
use crate::syntax::words::Size;
use crate::system::explain;

const MAX_BYTES: u64 = 256 << 10;

/// A name in one of these hides the same name in the later ones. modprobe also reads
/// /run/modprobe.d, which a reboot empties.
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
        let entries = match fs::read_dir(root.join(directory)) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            entries => entries.map_err(|error| explain(error, &root.join(directory)))?,
        };
        for entry in entries {
            let entry = entry?;
            let (path, key) = (entry.path(), entry.file_name());
            let base = key.to_string_lossy();
            let (name, ours) = (format!("/{directory}/{base}"), base.contains("firstfetch"));
            if base.starts_with('.') || path.is_dir() || sources.contains_key(&key) {
                continue;
            }
            if !base.ends_with(".conf") {
                if ours {
                    let message = "modprobe skips this file: its name does not end in .conf";
                    findings.note(&Place::file(name), message);
                }
                continue;
            }
            // A link to /dev/null is the way to hide a file.
            let bytes = match path.is_file() {
                true => Source::read(&path)?.bytes,
                false => Vec::new(),
            };
            sources.insert(key, Source { name, bytes, ours });
        }
    }
    Ok(sources)
}
