// SPDX-License-Identifier: GPL-2.0

//! Double-fetch protection: binds the engine to a kernel with `CONFIG_FIRSTFETCH`.
//!
//! A fetch enters through `hooks`, and takes a `shortcut` or is left to
//! `serve`. docs/architecture.md has the whole picture.

#![deny(
    clippy::arithmetic_side_effects,
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used
)]

// Some of the engine's interface is for its tests.
#[allow(dead_code, unreachable_pub, unused_imports)]
#[path = "../rust/src/engine/mod.rs"]
mod engine;

mod abi;
mod admit;
mod context;
mod detector;
mod glue;
mod hooks;
mod knobs;
mod memory;
mod profile;
mod scope;
mod serve;
mod settings;
mod shortcut;
mod stats;
mod sync;
mod syntax;
mod text;

use kernel::error::to_result;
use kernel::prelude::*;

module! {
    type: Firstfetch,
    name: "firstfetch",
    author: "The firstfetch authors",
    description: "Replays the first fetch of user memory within a system call",
    license: "GPL",
}

/// Dropping it undoes as much of `init` as has been done.
struct Firstfetch {
    attached: bool,
}

impl kernel::Module for Firstfetch {
    fn init(_module: &'static ThisModule) -> Result<Self> {
        let mut this = Self { attached: false };
        settings::init()?;
        // SAFETY: No precondition.
        to_result(unsafe { glue::ff_apply_parameters() })?;
        // SAFETY: `drop` detaches before the hooks go away.
        to_result(unsafe { glue::ff_attach() })?;
        this.attached = true;
        // SAFETY: Called once, and `drop` removes the files.
        to_result(unsafe { glue::ff_create_files() })?;
        settings::start();
        Ok(this)
    }
}

impl Drop for Firstfetch {
    fn drop(&mut self) {
        // SAFETY: Called once. It copes with files that were never made.
        unsafe { glue::ff_remove_files() };
        settings::stop();
        // SAFETY: We are the provider. Once we have detached no hook runs, and
        // the files are gone, so nothing uses what is freed.
        unsafe {
            if self.attached {
                glue::firstfetch_detach();
            }
            context::free_all();
            memory::destroy_slabs();
            profile::free();
        }
    }
}
