// SPDX-License-Identifier: GPL-2.0

//! The running kernel: where the module's files are, and what to do when they are not there.

use std::collections::BTreeMap;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail, Context, Result};
use serde::Serialize;

const SYSFS: &str = "sys/kernel/firstfetch";

/// A symbol that only a kernel with `core-hooks.patch` has.
pub const HOOK_SYMBOL: &[u8] = b"firstfetch_attach";

/// What to tell someone who booted with `firstfetch=off`.
pub const BOOTED_OFF: &str = "the kernel was booted with firstfetch=off; \
    remove that from its command line and reboot";

/// Why the module's files are missing.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Absence {
    NotLoaded,
    Unhooked,
    /// Not loaded, and the kernel's symbols cannot be read.
    Unknown,
    /// They cannot be seen from here, so the module may well be loaded.
    Hidden,
}

impl Absence {
    pub fn advice(self) -> &'static str {
        match self {
            Self::NotLoaded => "the module is not loaded; run 'modprobe firstfetch' as root",
            Self::Unhooked => {
                "this kernel has no firstfetch hooks; boot one built with core-hooks.patch \
                 (docs/install.md), then run 'modprobe firstfetch' as root"
            }
            Self::Unknown => {
                "the module is not loaded; run 'modprobe firstfetch' as root, on a kernel \
                 built with core-hooks.patch (docs/install.md)"
            }
            Self::Hidden => {
                "/sys/kernel/firstfetch cannot be seen from here; run this as root, with sysfs \
                 mounted, outside any container or sandbox that hides it"
            }
        }
    }
}

pub struct System {
    root: PathBuf,
}

impl System {
    pub fn new(root: PathBuf) -> Self {
        Self { root }
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.join(relative)
    }

    /// `None` if the module is loaded, and its files can be seen.
    pub fn absence(&self) -> Result<Option<Absence>> {
        if !self.root.is_dir() {
            bail!("{} is not a directory", self.root.display());
        }
        if has_entries(&self.path(SYSFS)) {
            return Ok(None);
        }
        // A missing directory proves something only if its neighbours are there.
        let missing = matches!(self.path(SYSFS).try_exists(), Ok(false))
            && has_entries(&self.path("sys/kernel"));
        Ok(Some(match self.is_hooked() {
            _ if self.is_listed() => Absence::Hidden,
            Ok(false) => Absence::Unhooked,
            _ if !missing => Absence::Hidden,
            Ok(true) => Absence::NotLoaded,
            Err(_) => Absence::Unknown,
        }))
    }

    fn is_listed(&self) -> bool {
        let modules = fs::read_to_string(self.path("proc/modules")).unwrap_or_default();
        modules.lines().any(|line| line.starts_with("firstfetch "))
    }

    pub fn require_module(&self) -> Result<()> {
        match self.absence()? {
            Some(absence) => bail!(absence.advice()),
            None => Ok(()),
        }
    }

    fn is_hooked(&self) -> io::Result<bool> {
        let mut symbols = BufReader::new(File::open(self.path("proc/kallsyms"))?);
        // A sandbox masks the file with an empty one.
        if symbols.fill_buf()?.is_empty() {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        for line in symbols.split(b'\n') {
            if line?.rsplit(|&byte| byte == b' ').next() == Some(HOOK_SYMBOL) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn cmdline(&self) -> Vec<u8> {
        fs::read(self.path("proc/cmdline")).unwrap_or_default()
    }

    pub fn booted_off(&self) -> bool {
        switches_off(&String::from_utf8_lossy(&self.cmdline()))
    }

    /// The value of a sysfs file; of a choice, the active one.
    pub fn get(&self, name: &str) -> Result<String> {
        let contents = read(&self.path(SYSFS).join(name))?;
        let active = contents
            .split_once('[')
            .and_then(|(_, rest)| rest.split_once(']'));
        Ok(active.map_or(contents.trim(), |(choice, _)| choice).into())
    }

    pub fn has(&self, name: &str) -> bool {
        self.path(SYSFS).join(name).exists()
    }

    /// The names of the module's sysfs files, apart from the counters.
    pub fn files(&self) -> Result<Vec<String>> {
        let directory = self.path(SYSFS);
        let mut names = Vec::new();
        for entry in fs::read_dir(&directory).map_err(|e| explain(e, &directory))? {
            let entry = entry?;
            if !entry.file_type()?.is_dir() {
                names.push(entry.file_name().to_string_lossy().into_owned());
            }
        }
        Ok(names)
    }

    pub fn set(&self, name: &str, value: &str) -> io::Result<()> {
        write(&self.path(SYSFS).join(name), value)
    }

    pub fn counters(&self) -> Result<BTreeMap<String, u64>> {
        let directory = self.path(SYSFS).join("stats");
        let mut counters = BTreeMap::new();
        for entry in fs::read_dir(&directory).map_err(|e| explain(e, &directory))? {
            let entry = entry?;
            let count = read(&entry.path())?.trim().parse();
            let name = entry.file_name().to_string_lossy().into_owned();
            let count = count.with_context(|| format!("stats/{name} is not a number"))?;
            counters.insert(name, count);
        }
        Ok(counters)
    }

    /// Unless the mode is `enforce`: what it is, and how to change that.
    pub fn why_not_enforcing(&self) -> Result<Option<String>> {
        let mode = self.get("mode")?;
        Ok(Some(if mode == "enforce" {
            return Ok(None);
        } else if self.booted_off() {
            BOOTED_OFF.into()
        } else if self.get("lock")? == "1" {
            format!("the mode is {mode} and locked; reboot with mode=enforce among the module's options")
        } else {
            format!("the mode is {mode}; run 'firstfetch set mode=enforce' as root")
        }))
    }

    /// Fails with advice if the module sees no fetches.
    pub fn require_active(&self) -> Result<()> {
        self.require_module()?;
        if self.get("mode")? != "off" {
            Ok(())
        } else if self.booted_off() {
            bail!(BOOTED_OFF)
        } else {
            bail!("the mode is off, so no fetch is seen; run 'firstfetch set mode=detect'")
        }
    }
}

fn has_entries(directory: &Path) -> bool {
    fs::read_dir(directory).is_ok_and(|mut entries| entries.next().is_some())
}

/// The last valid `firstfetch=` wins, and the kernel judges it by its first letters.
fn switches_off(cmdline: &str) -> bool {
    let cmdline = cmdline.to_ascii_lowercase().replace('"', "");
    cmdline
        .split_whitespace()
        .take_while(|&word| word != "--")
        .filter_map(|word| word.strip_prefix("firstfetch="))
        .fold(false, |off, value| match value.as_bytes() {
            [b'0' | b'n' | b'f', ..] | [b'o', b'f', ..] => true,
            [b'1' | b'y' | b't', ..] | [b'o', b'n', ..] => false,
            _ => off,
        })
}

pub fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).map_err(|error| explain(error, path))
}

/// Writes a value to a file of the kernel's. The line feed makes an empty value a real write.
pub fn write(path: &Path, value: &str) -> io::Result<()> {
    let mut file = OpenOptions::new().write(true).truncate(true).open(path)?;
    file.write_all(format!("{value}\n").as_bytes())
}

/// Names the file in `error`, and the remedy if there is one.
pub fn explain(error: io::Error, path: &Path) -> anyhow::Error {
    match error.kind() {
        ErrorKind::PermissionDenied => anyhow!("{}: {error}; {}", path.display(), denial()),
        _ => anyhow!("{}: {error}", path.display()),
    }
}

/// What to make of being denied access.
pub fn denial() -> &'static str {
    // SAFETY: `geteuid` takes nothing, and cannot fail.
    match unsafe { libc::geteuid() } {
        0 => "even as root, so a sandbox, a security module or the kernel's lockdown forbids it",
        _ => "run this as root",
    }
}

/// The message for a line that the module should not have written.
pub fn unexpected(path: &Path, line: &str) -> String {
    format!(
        "{}: cannot read {line:?}; were the module and this command built from the same source?",
        path.display()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_kernels_own_argument_switches_off() {
        assert!(switches_off("ro firstfetch=off quiet\n"));
        assert!(switches_off("firstfetch=\"off\""));
        assert!(switches_off("firstfetch=0 firstfetch=bogus"));
        assert!(!switches_off("firstfetch=off firstfetch=on"));
        assert!(!switches_off("ro -- firstfetch=off"));
        assert!(!switches_off("nofirstfetch=off firstfetch.mode=off"));
    }
}
