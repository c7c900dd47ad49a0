// SPDX-License-Identifier: GPL-2.0

//! Whether a call may have a buffer, and how hard to try for it.
//!
//! Every buffer is charged to the caller's cgroup. Each decision rests on that cgroup and on the
//! caller's own [account](super::account), never on what others hold, unless the machine is
//! running out of memory.

use core::ffi::c_uint;

use super::account::Credit;
use super::c;
use crate::engine::Need;

/// The calls of one user in one cgroup hold [spare](Need::Spare) buffers up to one part in this
/// many of its limit, or of the machine's memory.
const SHARE_OF_LIMIT: usize = 32;
/// They also keep within one part in this many of the room that is left in that cgroup.
const SHARE_OF_ROOM: usize = 16;

/// A cgroup with less room than this is short of memory.
const SHORT_ROOM: usize = 256 << 10;
/// A call that has borrowed this much leaves such a cgroup its room, for the program's own page
/// faults. It is enough for 64 KiB in a thousand ranges, and for the frames of digests.
const FEW_BYTES: usize = 160 << 10;

/// The machine is running out when one part in this many is available, or else [`LOW_MEMORY`].
const LOW_SHARE: usize = 16;
const LOW_MEMORY: usize = 128 << 20;

/// A cgroup at its limit may have pages that we cannot wait for, or that only I/O would free. So
/// a charge may take it this far over `memory.max`, and its next allocation reclaims the excess.
const OVERDRAFT: usize = 256 << 10;
/// The same, for a buffer without which a fetch fails.
const ESSENTIAL_OVERDRAFT: usize = 1 << 20;

/// Only a call that has borrowed less than this may take from the kernel's emergency reserves.
const RESERVES_BELOW: usize = 16 << 10;

/// How to get a buffer.
pub(super) struct Terms {
    /// `FF_ALLOC_` flags.
    pub(super) how: c_uint,
    /// How far over its limit the cgroup may be, for the buffer still to be charged.
    pub(super) overdraft: usize,
}

/// The terms for `size` more bytes, for a call that has `borrowed` so many and has `credit` for
/// its spare ones. `None` says that it is to do without.
pub(super) fn grant(
    need: Need,
    size: usize,
    borrowed: usize,
    credit: &mut Credit,
) -> Option<Terms> {
    let (how, overdraft) = match need {
        Need::Casual if is_machine_low() || room() < SHORT_ROOM => return None,
        Need::Casual => (0, OVERDRAFT),
        Need::Spare if !credit.spend(size, spare_allowance) => return None,
        Need::Modest if borrowed >= FEW_BYTES && room() < SHORT_ROOM => return None,
        Need::Spare | Need::Modest => (c::FF_ALLOC_RECLAIM, OVERDRAFT),
        Need::Essential if borrowed < RESERVES_BELOW => (
            c::FF_ALLOC_RECLAIM | c::FF_ALLOC_RESERVES,
            ESSENTIAL_OVERDRAFT,
        ),
        Need::Essential => (c::FF_ALLOC_RECLAIM, ESSENTIAL_OVERDRAFT),
    };
    Some(Terms { how, overdraft })
}

/// The most that the caller's account may have.
fn spare_allowance() -> usize {
    if is_machine_low() {
        return 0;
    }
    (limits().least.min(total_memory()) / SHARE_OF_LIMIT).min(room() / SHARE_OF_ROOM)
}

/// What the task's cgroup has free, or could have by dropping its page cache.
fn room() -> usize {
    let limits = limits();
    // Counting the cache visits every NUMA node, and with this much free it would decide nothing.
    if limits.free >= (limits.least / 2).max(SHORT_ROOM) {
        return limits.free;
    }
    // SAFETY: It only reads counters, and works in any context.
    limits.free.saturating_add(unsafe { c::ff_memcg_cache() })
}

pub(super) fn limits() -> c::ff_memcg_limits {
    // SAFETY: It only reads counters, and works in any context.
    unsafe { c::ff_memcg_limits() }
}

fn is_machine_low() -> bool {
    // SAFETY: It only reads counters, and works in any context.
    let available = unsafe { c::ff_available_memory() };
    available < (total_memory() / LOW_SHARE).min(LOW_MEMORY)
}

fn total_memory() -> usize {
    // SAFETY: It only reads a counter.
    unsafe { c::ff_total_memory() }
}
