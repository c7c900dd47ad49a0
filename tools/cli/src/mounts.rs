// SPDX-License-Identifier: GPL-2.0

//! Getting at debugfs and tracefs, or saying what stands in the way.

use std::fs;
use std::path::PathBuf;

use anyhow::{anyhow, bail, Context, Error, Result};

use crate::system::{self, explain, System};

struct Mount {
    kind: &'static str,
    path: &'static str,
    /// What to do about a kernel that does not offer it.
    remedy: &'static str,
}

const DEBUGFS: Mount = Mount {
    kind: "debugfs",
    path: "sys/kernel/debug",
    remedy: "it needs CONFIG_DEBUG_FS, and debugfs=on in place of debugfs=off or debugfs=no-mount \
        on its command line; 'firstfetch watch' works without",
};

const TRACEFS: Mount = Mount {
    kind: "tracefs",
    path: "sys/kernel/tracing",
    remedy: "it needs CONFIG_EVENT_TRACING",
};

impl Mount {
    /// The error for a file that should be in this file system, and is not.
    fn lacks(&self, system: &System, name: &str) -> Error {
        let Self { kind, path, remedy } = self;
        let offered = fs::read_to_string(system.path("proc/filesystems")).unwrap_or_default();
        if !offered.is_empty() && !offered.split_whitespace().any(|word| word == *kind) {
            anyhow!("this kernel does not offer {kind}; {remedy}")
        } else if self.is_mounted(system) {
            anyhow!("/{path} has no {name}; a container or sandbox may be hiding it")
        } else {
            anyhow!("{kind} is not mounted; run 'mount -t {kind} none /{path}' as root")
        }
    }

    fn is_mounted(&self, system: &System) -> bool {
        let mounts = fs::read(system.path("proc/mounts")).unwrap_or_default();
        String::from_utf8_lossy(&mounts).contains(&format!(" /{} ", self.path))
    }
}

/// The path of one of the module's files in debugfs.
pub fn debug_file(system: &System, name: &str) -> Result<PathBuf> {
    system.require_module()?;
    let name = format!("firstfetch/{name}");
    let path = system.path(DEBUGFS.path).join(&name);
    match path.try_exists() {
        Ok(false) => Err(DEBUGFS.lacks(system, &name)),
        _ => Ok(path),
    }
}

/// Parses each row of one of the module's debugfs tables. Also returns how much it has lost for
/// want of room.
pub fn table<T>(
    system: &System,
    name: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<(Vec<T>, u64)> {
    let path = debug_file(system, name)?;
    let text = system::read(&path)?;
    let rows = (text
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#')))
    .map(|line| parse(line).with_context(|| system::unexpected(&path, line)));
    let lost = (text.lines()).find_map(|line| line.strip_prefix("# lost ")?.parse().ok());
    Ok((rows.collect::<Result<_>>()?, lost.unwrap_or(0)))
}

/// The same for a table that only adds to the pairs. A copy of a machine's files may lack it.
pub fn extra_table<T>(
    system: &System,
    name: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<(Vec<T>, u64)> {
    match debug_file(system, name) {
        Ok(_) => table(system, name, parse),
        Err(_) => Ok((Vec::new(), 0)),
    }
}

/// The directory of tracefs's instances.
pub fn instances(system: &System) -> Result<PathBuf> {
    require_tracing(system)?;
    for tracefs in [TRACEFS.path, "sys/kernel/debug/tracing"] {
        let path = system.path(tracefs).join("instances");
        if path.try_exists().map_err(|error| explain(error, &path))? {
            return Ok(path);
        }
    }
    Err(TRACEFS.lacks(system, "instances"))
}

/// Fails under the level of lockdown that closes tracefs. No level closes the module's tables.
fn require_tracing(system: &System) -> Result<()> {
    let level = fs::read_to_string(system.path("sys/kernel/security/lockdown"));
    if level.is_ok_and(|level| level.contains("[confidentiality]")) {
        bail!(
            "the kernel's lockdown is at 'confidentiality', which forbids tracing until reboot; \
             'firstfetch report' still works"
        );
    }
    Ok(())
}
