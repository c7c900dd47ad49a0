// SPDX-License-Identifier: GPL-2.0

//! The firstfetch engine as a crate, for tests and benchmarks.
//!
//! The kernel module compiles the `engine` directory itself, so everything
//! lives there and names its siblings through `super`. What only tests use is
//! behind `cfg(not(MODULE))`, so that the module's build finds any dead code.

#![no_std]

mod engine;

pub use engine::*;
