// SPDX-License-Identifier: GPL-2.0

//! Whether a buffer can be spared, and who pays for it.
//!
//! A call must not fail, or have anything killed, over memory that a stock kernel would not have
//! used. So what calls can do without stays a small part of what is free. And a cgroup that has a
//! limit is not charged, because its owner chose that limit for a stock kernel.

use core::ffi::c_uint;

use super::c;
use crate::engine::{Buffer, Need};

/// All calls together borrow [spare](Need::Spare) buffers up to one part in this many of the
/// available memory, or of the asking task's cgroup limit.
const SPARE_SHARE: usize = 32;

/// They borrow [modest](Need::Modest) ones up to one part in this many of the available memory.
const MODEST_SHARE: usize = 16;

/// Once they have borrowed one part in this many of all memory, every cgroup pays for what more
/// its calls need. Otherwise a container could take memory that nobody is charged for.
const UNCHARGED_SHARE: usize = 8;

const PRESSING: c_uint = c::FF_ALLOC_RECLAIM | c::FF_ALLOC_RESERVES;

/// How to allocate for `need`, as `FF_ALLOC_` flags, or `None` if the call is to do without.
pub(super) fn grant(buffer: Buffer, need: Need) -> Option<c_uint> {
    // What a thread keeps is not charged: it is a fixed amount beside the stack, which is.
    if !buffer.borrowed {
        return Some(if need == Need::Essential { PRESSING } else { 0 });
    }
    // SAFETY: These only read counters, and work in any context.
    let (borrowed, limit, total) =
        unsafe { (c::ff_borrowed(), c::ff_cgroup_limit(), c::ff_total_memory()) };
    // SAFETY: It only reads counters too.
    let available = || unsafe { c::ff_available_memory() };
    let charge = if limit == usize::MAX {
        c::FF_ALLOC_CHARGE
    } else {
        0
    };
    match need {
        Need::Spare => (borrowed <= available().min(limit) / SPARE_SHARE).then_some(charge),
        Need::Modest => (borrowed == 0 || borrowed <= available() / MODEST_SHARE).then_some(charge),
        Need::Essential if borrowed > total / UNCHARGED_SHARE => {
            Some(c::FF_ALLOC_CHARGE | c::FF_ALLOC_RECLAIM)
        }
        Need::Essential => Some(charge | PRESSING),
    }
}
