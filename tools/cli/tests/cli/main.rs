// SPDX-License-Identifier: GPL-2.0

//! Runs the command against a mock of the kernel's files.

mod apply;
mod cgroups;
mod check;
mod check_boot;
mod gate;
mod hunt;
mod kmod;
mod machine;
mod manual;
mod mapped;
mod metrics;
mod profile;
mod report;
mod save;
mod selftest;
mod set;
mod status;
mod version;
mod watch;
