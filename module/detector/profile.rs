// SPDX-License-Identifier: GPL-2.0

//! The fetch profile: what each system call holds by the time it ends.

use core::fmt::{self, Display, Formatter};

use kernel::prelude::{Result, VBox, Zeroable};

use crate::settings::syscalls::{Caller, Syscall};
use crate::sys::fs::debugfs::Lines;
use crate::sys::sync::rcu::{self, Swapped};
use crate::sys::sync::zeroed::{self, Tally};

/// Enough for any length below 8 GiB.
const BUCKETS: usize = 34;

/// Bucket `k` counts the values that take `k` bits.
#[derive(Zeroable)]
struct Histogram {
    total: Tally,
    buckets: [Tally; BUCKETS],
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
        let [first, rest @ ..] = &self.buckets;
        write!(f, "{}", first.get())?;
        (rest.iter().take(last.unwrap_or(0))).try_for_each(|bucket| write!(f, ",{}", bucket.get()))
    }
}

#[derive(Zeroable)]
struct Row {
    calls: Tally,
    double_fetches: Tally,
    doubled_calls: Tally,
    peak_memory: Tally,
    ranges: Histogram,
    sizes: Histogram,
    memory: Histogram,
}

impl Display for Row {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "calls={} ranges={} bytes={} double_fetches={} doubled_calls={} memory={} \
             peak_memory={} ranges_hist={} size_hist={} memory_hist={}",
            self.calls.get(),
            self.ranges.total.get(),
            self.sizes.total.get(),
            self.double_fetches.get(),
            self.doubled_calls.get(),
            self.memory.total.get(),
            self.peak_memory.get(),
            self.ranges,
            self.sizes,
            self.memory,
        )
    }
}

#[derive(Zeroable)]
struct Table {
    syscalls: [Row; Syscall::COUNT],
    requests: Row,
}

/// Made when the profile is switched on. It can still be read once that is off.
static TABLE: Swapped<Option<VBox<Table>>> = Swapped::new(None, None);

fn with_row(caller: Caller, f: impl FnOnce(&Row)) {
    rcu::read(|lock| {
        let table = TABLE.get(lock).as_ref()?;
        let row = match caller.0 {
            Some(syscall) => table.syscalls.get(syscall.index()),
            None => Some(&table.requests),
        };
        row.map(f)
    });
}

/// Starts an empty profile. May sleep.
pub(crate) fn reset() -> Result {
    let new = zeroed::boxed()?;
    TABLE.replace(|table| *table = Some(new), |old| *old = None);
    Ok(())
}

/// Ends the profile, and frees its memory. May sleep.
pub(crate) fn discard() {
    if rcu::read(|lock| TABLE.get(lock).is_some()) {
        TABLE.replace(|table| *table = None, |old| *old = None);
    }
}

/// Adds a scope that is ending, with the lengths of the `ranges` that it holds.
pub(crate) fn record(
    caller: Caller,
    ranges: impl Iterator<Item = usize> + Clone,
    memory: usize,
    double_fetches: u64,
) {
    let count = ranges.clone().count();
    if count == 0 {
        return;
    }
    with_row(caller, |row| {
        row.calls.add(1);
        row.double_fetches.add(double_fetches);
        row.doubled_calls.add((double_fetches != 0).into());
        row.peak_memory.raise_to(memory as u64);
        row.ranges.record(count);
        row.memory.record(memory);
        ranges.for_each(|len| row.sizes.record(len));
    });
}

/// The `profile` file in debugfs.
pub(crate) fn show(out: &Lines) {
    out.line(format_args!(
        "# syscall, sums over its calls that fetched, histograms by bit length"
    ));
    for caller in Syscall::all().map(Some).chain([None]).map(Caller) {
        with_row(caller, |row| {
            if row.calls.get() != 0 {
                out.line(format_args!("{caller} {row}"));
            }
        });
    }
}
