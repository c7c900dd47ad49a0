// SPDX-License-Identifier: GPL-2.0

//! `this_cpu_add()`, inline: every fetch is counted, so it cannot afford a call to C.

use core::arch::asm;
use core::ptr::addr_of;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use kernel::bindings::{__per_cpu_offset, thread_info};

/// Adds to this CPU's copy of `word`. A task that migrates meanwhile adds to that of its last CPU,
/// which does no harm, since the addition is atomic.
///
/// # Safety
///
/// `word` is the address of a per-CPU `u64`.
#[inline(always)]
pub(crate) unsafe fn add_to(word: *const u64, amount: usize) {
    let task: *const thread_info;
    // SAFETY: In the kernel, this register holds `current`, which begins with its `thread_info`.
    // Every CPU has an offset, and by the contract it leads to a live and aligned word.
    unsafe {
        asm!("mrs {}, sp_el0", out(reg) task, options(nomem, nostack, preserves_flags, pure));
        let cpu = addr_of!((*task).cpu).read_volatile();
        let offset = *addr_of!(__per_cpu_offset).cast::<usize>().add(cpu as usize);
        let own = (word as usize).wrapping_add(offset) as *const AtomicU64;
        (*own).fetch_add(amount as u64, Relaxed);
    }
}

/// Adds to a word of a per-CPU array.
///
/// It is unsafe: `$array` must be a per-CPU array of `u64` that has the index.
macro_rules! add {
    ($array:path[$index:expr], $amount:expr) => {
        $crate::arch::percpu::add_to(
            core::ptr::addr_of!($array)
                .cast::<u64>()
                .wrapping_add($index),
            $amount,
        )
    };
}

pub(crate) use add;
