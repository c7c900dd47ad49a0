// SPDX-License-Identifier: GPL-2.0

//! What an operator sets and reads: module parameters, and the files in sysfs and debugfs.

mod files;
mod input;
#[cfg(provoke)]
mod provoke;
mod settings;
mod state;
mod trail;
mod values;

use kernel::error::Result;

use crate::sys::report::tracepoint::Watch;
use files::Files;
use state::{Published, Tracepoint};

/// The settings in effect, and the ways to change them.
///
/// Dropping it undoes the fields in their order: once nothing can change the settings, no more
/// scopes are opened.
pub(crate) struct Controls {
    _files: Files,
    _tracepoint: Watch,
    _published: Published,
}

impl Controls {
    /// Takes the defaults and the module's parameters, calls `attach`, and begins to protect.
    /// The files come last, so that they never show a mode that is not yet in effect.
    pub(crate) fn start(attach: impl FnOnce() -> Result) -> Result<Self> {
        let published = Published::start(attach)?;
        let tracepoint = Watch::start::<Tracepoint>()?;
        Ok(Self {
            _files: files::create()?,
            _tracepoint: tracepoint,
            _published: published,
        })
    }
}

impl Drop for Controls {
    fn drop(&mut self) {
        state::tell_of_unload();
    }
}
