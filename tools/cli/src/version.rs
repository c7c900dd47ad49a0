// SPDX-License-Identifier: GPL-2.0

//! Meeting a module of another version, as happens between an upgrade and the next boot.
//!
//! Each subcommand says so and goes on. It makes no allowance for the other version, and fails on
//! any file or event that it cannot parse.

use std::fmt;

use anyhow::{Context, Result};

use crate::output;
use crate::system::System;

const OURS: &str = env!("CARGO_PKG_VERSION");

/// The module that is loaded is not of this command's version.
pub struct Mismatch {
    /// `None` if it shows no version.
    module: Option<String>,
}

impl Mismatch {
    pub fn of(system: &System) -> Result<Option<Self>> {
        if system.require_module().is_err() {
            return Ok(None);
        }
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

/// Says so at once if the module is of another version, for a subcommand that runs for long.
pub fn mention(system: &System) -> Result<()> {
    if let Some(mismatch) = Mismatch::of(system)? {
        output::note(&format!("{mismatch}; {REMEDY}"));
    }
    Ok(())
}

/// Does `work` with whichever module is loaded. If that is of another version, it says so in the
/// error, or else in a note.
pub fn tolerate<T>(system: &System, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let Some(mismatch) = Mismatch::of(system)? else {
        return work();
    };
    let result = work().with_context(|| format!("{mismatch} ({REMEDY})"))?;
    mention(system)?;
    Ok(result)
}
