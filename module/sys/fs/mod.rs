// SPDX-License-Identifier: GPL-2.0

//! Parameters, and files in sysfs and debugfs.

pub(crate) mod debugfs;
pub(crate) mod parameters;
pub(crate) mod sysfs;
