// SPDX-License-Identifier: GPL-2.0

//! The current task's memory cgroup.

use crate::sys::c;

/// The worst figures of the cgroup and its ancestors.
pub(crate) fn limits() -> c::ff_memcg_limits {
    // SAFETY: It only reads counters, and works in any context.
    unsafe { c::ff_memcg_limits() }
}

/// The bytes of page cache that are charged to the cgroup itself.
pub(crate) fn page_cache() -> usize {
    // SAFETY: It only reads counters, and works in any context.
    unsafe { c::ff_memcg_cache() }
}

/// Names the cgroup, and no other until the next boot.
pub(crate) fn serial() -> u64 {
    // SAFETY: It only reads the current task's state.
    unsafe { c::ff_memcg_serial() }
}
