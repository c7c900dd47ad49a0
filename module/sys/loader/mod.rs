// SPDX-License-Identifier: GPL-2.0

//! This module and others, as the loader sees them.

pub(crate) mod modules;
pub(crate) mod this_module;
