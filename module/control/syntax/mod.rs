// SPDX-License-Identifier: GPL-2.0

//! The knobs, and what can be written to each.
//!
//! The `firstfetch` command, the host tests and the fuzzer compile this folder too, which is why a
//! parameter, a sysfs file and `firstfetch set` take the same spellings. So it uses nothing but
//! `core` and `arch::syscalls`.

pub(crate) mod calls;
pub(crate) mod cgroups;
pub(crate) mod error;
pub(crate) mod kind;
pub(crate) mod pairs;
pub(crate) mod table;
pub(crate) mod words;
