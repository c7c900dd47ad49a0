// SPDX-License-Identifier: GPL-2.0

//! The parts of `firstfetch hunt`.

pub mod journal;
pub mod kernel_log;
pub mod knobs;
pub mod trial;
pub mod workload;
