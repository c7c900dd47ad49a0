// SPDX-License-Identifier: GPL-2.0

//! One module for each subcommand.

pub mod apply;
pub mod benign;
pub mod check;
pub mod hunt;
pub mod manual;
pub mod metrics;
pub mod profile;
pub mod report;
pub mod save;
pub mod selftest;
pub mod set;
pub mod status;
pub mod watch;
