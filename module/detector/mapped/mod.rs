// SPDX-License-Identifier: GPL-2.0

//! Double fetches from pages that the kernel shares with user space, and reads with plain loads.

mod operations;
mod report;

use core::ops::Range;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::field::Field;
use super::gaps;
use super::seen::{self, Sighting};
use crate::engine::{Change, Reader};
use crate::sys::hook::mapped::{self, Context, Read};
use crate::sys::process::stack::Frame;
#[cfg(provoke)]
use crate::sys::report::counters::Counter;

static REPORTS: AtomicBool = AtomicBool::new(false);

/// Starts or stops watching. With `reports`, each new field is told of in the log. May sleep.
pub(crate) fn watch(on: bool, reports: bool) {
    REPORTS.store(reports, Relaxed);
    match on {
        true => mapped::watch::<Detector>(operations::forget_all),
        false => mapped::unwatch(),
    }
}

struct Detector;

impl mapped::Watcher for Detector {
    #[cfg_attr(not(provoke), allow(unused_mut, reason = "only provoking changes it"))]
    fn read(mut read: Read<'_>) {
        let (context, second) = (Context::current(), read.reader);
        if context.exiting {
            return;
        }
        if mapped::is_in_module(site(second).0) {
            seen::count_read(site(second), context.caller());
        }
        let is_logged = operations::with_current(&context, |operation| {
            (operation.log).add(read.bytes.clone(), second, |first, common| {
                count(&context, [first, second], &common);
                #[cfg(provoke)]
                if provoke(&context, first, &mut read, &common) && !operation.provoked {
                    operation.provoked = true;
                    Counter::Provoked.add_one();
                }
            });
        });
        if !is_logged {
            gaps::missed_fetch();
        }
    }

    fn end() {
        let _provoked = operations::end(&Context::current());
        #[cfg(provoke)]
        if _provoked && mapped::call_failed() {
            Counter::ProvokedFailed.add_one();
        }
    }
}

/// As for an accessor, a read that the kernel makes for a driver is the driver's.
fn site(reader: Reader) -> Frame {
    let is_for_driver = !mapped::is_in_module(reader.ip) && mapped::is_in_module(reader.caller);
    Frame(match is_for_driver {
        true => reader.caller,
        false => reader.ip,
    })
}

/// Where one helper has made both reads, its two callers say more.
fn sites(readers: [Reader; 2]) -> [Frame; 2] {
    let [first, second] = readers;
    match first.place == second.place {
        true => readers.map(|reader| Frame(reader.caller)),
        false => readers.map(site),
    }
}

fn count(context: &Context, readers: [Reader; 2], common: &Range<u64>) {
    let sighting = Sighting {
        sites: sites(readers),
        caller: context.caller(),
        change: Change::Unknown,
        wants_report: REPORTS.load(Relaxed),
    };
    let field = || Field::of(readers);
    let report = || report::print(context, &sighting, readers, &field(), common);
    seen::count_pair(&sighting, || Some(field()), report);
}

/// Changes the second reader's copy of the `common` bytes, if its pair is chosen. The shared page
/// itself is left alone.
#[cfg(provoke)]
fn provoke(context: &Context, first: Reader, read: &mut Read<'_>, common: &Range<u64>) -> bool {
    let offset = |address: u64| address.wrapping_sub(read.bytes.start) as usize;
    let within = offset(common.start)..offset(common.end);
    let sites = sites([first, read.reader]);
    (read.value.get_mut(within))
        .is_some_and(|bytes| super::provoke::change_shared(sites, context.in_process, bytes))
}
