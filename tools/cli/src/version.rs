// SPDX-License-Identifier: GPL-2.0

//! Meeting a module of another version, as happens between an upgrade and the next boot.
//!
//! A subcommand that uses only the knobs and counters goes on, since each of those files holds one
//! plain value. One that parses the module's tables or events refuses.

use std::fmt;

use anyhow::{bail, Context, Result};

use crate::output;
use crate::system::System;

const OURS: &str = env!("CARGO_PKG_VERSION");

/// The module that is loaded is not of this command's version.
pub struct Mismatch {
    /// `None` if it shows no version.
    module: Option<String>,
}

impl Mismatch {
    /// The module must be loaded.
    pub fn of(system: &System) -> Result<Option<Self>> {
        let module = system.has("version").then(|| system.get("version"));
        let module = module.transpose()?.filter(|version| !version.is_empty());
        Ok((module.as_deref() != Some(OURS)).then_some(Self { module }))
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.module {
            Some(version) => write!(f, "the loaded module is version {version}")?,
            None => f.write_str("the loaded module shows no version")?,
        }
        write!(f, ", but this command is version {OURS}")
    }
}

const REMEDY: &str = "reboot to finish an upgrade, or use the command that came with the module";

/// Fails unless the module is loaded, and is of this version.
pub fn require_same(system: &System) -> Result<()> {
    system.require_module()?;
    match Mismatch::of(system)? {
        Some(mismatch) => bail!("{mismatch}; {REMEDY}"),
        None => Ok(()),
    }
}

/// Does `work` with whichever module is loaded. If that is of another version, it says so in the
/// error, or else in a note.
pub fn tolerate<T>(system: &System, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let Some(mismatch) = Mismatch::of(system)? else {
        return work();
    };
    let result = work().with_context(|| format!("{mismatch} ({REMEDY})"))?;
    output::note(&format!("{mismatch}; {REMEDY}"));
    Ok(result)
}
