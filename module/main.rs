// SPDX-License-Identifier: GPL-2.0

//! Double-fetch protection: binds the engine to a kernel with `CONFIG_FIRSTFETCH`.
//!
//! Imports point one way: `hooks` and `control`, then `scope`, `detector`, `sys`, `arch`, and
//! last `engine` and `settings`. docs/architecture.md follows a double fetch through them.

#![deny(
    clippy::arithmetic_side_effects,
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used
)]

#[allow(unreachable_pub, reason = "it is a crate of its own elsewhere")]
#[path = "../rust/src/engine/mod.rs"]
mod engine;
#[allow(unreachable_pub, reason = "it is a crate of its own elsewhere")]
#[path = "../rust/settings/src/lib.rs"]
mod settings;

mod arch;
mod sys;

#[forbid(unsafe_code)]
mod control;
#[forbid(unsafe_code)]
mod detector;
#[forbid(unsafe_code)]
mod hooks;
#[forbid(unsafe_code)]
mod scope;

use kernel::prelude::*;

use control::Controls;
use detector::Departures;
use sys::hook::provider::Provider;

module! {
    type: Firstfetch,
    name: "firstfetch",
    description: "Replays the first fetch of user memory within a system call",
    license: "GPL",
}

/// The fields are dropped in this order: nothing is protected any more, and then the hooks go.
struct Firstfetch {
    _controls: Controls,
    _provider: Provider,
    _departures: Departures,
}

impl kernel::Module for Firstfetch {
    fn init(_module: &'static ThisModule) -> Result<Self> {
        let departures = Departures::follow()?;
        let mut provider = Provider::new()?;
        Ok(Self {
            _controls: Controls::start(|| provider.attach::<hooks::Entry>())?,
            _provider: provider,
            _departures: departures,
        })
    }
}
