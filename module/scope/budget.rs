// SPDX-License-Identifier: GPL-2.0

//! Whether a call may have a buffer, and how hard to try for it.
//!
//! Every buffer is charged to the caller's cgroup. Each decision rests on that cgroup and on the
//! caller's own account, never on what others hold, unless the machine is
//! running out of memory.

use super::published;
use crate::engine::{Need, PAGE_SIZE};
use crate::sys::mem::account::Credit;
use crate::sys::mem::memcg;
use crate::sys::mem::memory::{self, Effort, Terms};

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

/// The terms for `size` more bytes, for a call that has `borrowed` so many and has `credit` for
/// its spare ones. `None` says that it is to do without.
pub(super) fn grant(
    need: Need,
    size: usize,
    borrowed: usize,
    credit: &mut Credit,
) -> Option<Terms> {
    let (effort, overdraft) = match need {
        Need::Casual if is_machine_low() || room() < SHORT_ROOM => return None,
        Need::Casual => (Effort::NoWait, OVERDRAFT),
        Need::Spare if !credit.spend(size, spare_allowance) => return None,
        // A smaller buffer will do, so this one is not worth compacting memory for.
        Need::Spare if size > published::buffer_size().max(PAGE_SIZE) => {
            (Effort::NoWait, OVERDRAFT)
        }
        Need::Modest if borrowed >= FEW_BYTES && room() < SHORT_ROOM => return None,
        Need::Spare | Need::Modest => (Effort::Reclaim, OVERDRAFT),
        Need::Essential if borrowed < RESERVES_BELOW => (Effort::Reserves, ESSENTIAL_OVERDRAFT),
        Need::Essential => (Effort::Reclaim, ESSENTIAL_OVERDRAFT),
    };
    Some(Terms { effort, overdraft })
}

/// The most that the caller's account may have.
fn spare_allowance() -> usize {
    if is_machine_low() {
        return 0;
    }
    (memcg::limits().least.min(memory::total()) / SHARE_OF_LIMIT).min(room() / SHARE_OF_ROOM)
}

/// What the task's cgroup has free, or could have by dropping its page cache.
fn room() -> usize {
    let limits = memcg::limits();
    // Counting the cache visits every NUMA node, and with this much free it would decide nothing.
    if limits.free >= (limits.least / 2).max(SHORT_ROOM) {
        return limits.free;
    }
    limits.free.saturating_add(memcg::page_cache())
}

fn is_machine_low() -> bool {
    memory::available() < (memory::total() / LOW_SHARE).min(LOW_MEMORY)
}
