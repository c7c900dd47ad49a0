// SPDX-License-Identifier: GPL-2.0

//! The knobs, and what can be written to each.
//!
//! The module and the `firstfetch` command both use this crate, which is why a parameter, a sysfs
//! file and `firstfetch set` take the same spellings. Kbuild makes one crate of the whole module,
//! so these files are compiled into it, and name each other through `super`.

#![cfg_attr(not(MODULE), no_std)]
#![forbid(unsafe_code)]

mod abi;
pub mod calls;
pub mod cgroups;
pub mod error;
pub mod kind;
pub mod pairs;
pub mod syscalls;
pub mod table;
pub mod words;
