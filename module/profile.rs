// SPDX-License-Identifier: GPL-2.0

//! The fetch profile: what each system call holds by the time it ends.

use core::fmt::{self, Display, Formatter};
use core::mem::size_of;
use core::ptr;
use core::sync::atomic::{AtomicPtr, AtomicU64, Ordering};

use kernel::error::{code::ENOMEM, Result};

use crate::engine::Cache;
use crate::glue;
use crate::syntax::Syscall;
use crate::text::{Caller, SeqFile};

/// Enough for any length below 8 GiB.
const BUCKETS: usize = 34;

struct Sum(AtomicU64);

impl Sum {
    fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Ordering::Relaxed);
    }

    fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

/// Bucket `k` counts the values that take `k` bits.
struct Histogram {
    total: Sum,
    buckets: [Sum; BUCKETS],
}

impl Histogram {
    fn record(&self, value: usize) {
        let bits = usize::BITS.wrapping_sub(value.leading_zeros()) as usize;
        self.total.add(value as u64);
        if let Some(bucket) = self.buckets.get(bits.min(BUCKETS - 1)) {
            bucket.add(1);
        }
    }
}

impl Display for Histogram {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let last = self.buckets.iter().rposition(|bucket| bucket.get() != 0);
        for (index, bucket) in self.buckets.iter().enumerate() {
            if index <= last.unwrap_or(0) {
                write!(f, "{}{}", if index == 0 { "" } else { "," }, bucket.get())?;
            }
        }
        Ok(())
    }
}

struct Row {
    calls: Sum,
    double_fetches: Sum,
    peak_memory: Sum,
    ranges: Histogram,
    sizes: Histogram,
    memory: Histogram,
}

/// Nothing but atomic words, for which zero is the empty profile.
struct Table {
    syscalls: [Row; Syscall::COUNT],
    requests: Row,
}

/// Made when the profile is first switched on, and kept until unload.
static TABLE: AtomicPtr<Table> = AtomicPtr::new(ptr::null_mut());

fn row(syscall: Option<Syscall>) -> Option<&'static Row> {
    // SAFETY: A table is freed only once no hook or reader is left.
    let table = unsafe { TABLE.load(Ordering::Acquire).as_ref()? };
    syscall.map_or(Some(&table.requests), |syscall| {
        table.syscalls.get(syscall.index())
    })
}

/// Starts an empty profile. The caller holds the settings lock.
pub(crate) fn reset() -> Result {
    let table = TABLE.load(Ordering::Acquire);
    if table.is_null() {
        // SAFETY: We may sleep.
        let table = unsafe { glue::ff_vzalloc(size_of::<Table>()) };
        TABLE.store(table.cast(), Ordering::Release);
        return if table.is_null() { Err(ENOMEM) } else { Ok(()) };
    }
    // SAFETY: The table is live, and made of such words.
    let words = unsafe { &*table.cast::<[AtomicU64; size_of::<Table>() / size_of::<u64>()]>() };
    words
        .iter()
        .for_each(|word| word.store(0, Ordering::Relaxed));
    Ok(())
}

/// # Safety
///
/// No hook runs, and the debugfs file is gone.
pub(crate) unsafe fn free() {
    // SAFETY: The table is unused and came from `vmalloc`, or is null.
    unsafe { glue::vfree(TABLE.swap(ptr::null_mut(), Ordering::Relaxed).cast()) };
}

/// Adds a scope that is ending.
pub(crate) fn record(syscall: Option<Syscall>, cache: &Cache, double_fetches: u64) {
    let ranges = cache.ranges().count();
    let Some(row) = row(syscall).filter(|_| ranges != 0) else {
        return;
    };
    let memory = cache.bytes_used();
    row.calls.add(1);
    row.double_fetches.add(double_fetches);
    row.peak_memory
        .0
        .fetch_max(memory as u64, Ordering::Relaxed);
    row.ranges.record(ranges);
    row.memory.record(memory);
    cache.ranges().for_each(|len| row.sizes.record(len));
}

#[no_mangle]
extern "C" fn firstfetch_show_profile(file: SeqFile) {
    file.line(format_args!(
        "# syscall, sums over its calls that fetched, histograms by bit length"
    ));
    for syscall in Syscall::all().map(Some).chain([None]) {
        let Some(row) = row(syscall).filter(|row| row.calls.get() != 0) else {
            continue;
        };
        file.line(format_args!(
            "{} calls={} ranges={} bytes={} double_fetches={} memory={} peak_memory={} \
             ranges_hist={} size_hist={} memory_hist={}",
            Caller(syscall),
            row.calls.get(),
            row.ranges.total.get(),
            row.sizes.total.get(),
            row.double_fetches.get(),
            row.memory.total.get(),
            row.peak_memory.get(),
            row.ranges,
            row.sizes,
            row.memory,
        ));
    }
}
