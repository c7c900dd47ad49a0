// SPDX-License-Identifier: GPL-2.0

//! The files in sysfs and debugfs, which docs/ABI specifies.

use core::ffi::CStr;
use core::fmt::{self, Write};

use kernel::error::Result;

use super::state;
use crate::detector::{self, profile};
use crate::settings::table::Knob;
use crate::sys::fs::debugfs;
use crate::sys::fs::sysfs;
use crate::sys::loader::this_module;
use crate::sys::report::counters::Counter;

const DIRECTORY: &CStr = c"firstfetch";

static KNOBS: [Knob; Knob::COUNT] = Knob::ALL;

static COUNTERS: &[(&CStr, Counter)] = &[
    (c"fetches", Counter::Fetches),
    (c"double_fetches", Counter::DoubleFetches),
    (c"changed", Counter::Changed),
    (c"read_backs", Counter::ReadBacks),
    (c"refused", Counter::Refused),
    (c"would_refuse", Counter::WouldRefuse),
    (c"monitor_failures", Counter::MonitorFailures),
    (c"extents", Counter::Extents),
    (c"digests", Counter::Digests),
    (c"pins", Counter::Pins),
    (c"tree_conversions", Counter::TreeConversions),
    (c"bytes_held", Counter::BytesHeld),
];

/// Dropping them removes the files, and waits for their readers and writers.
pub(super) type Files = (debugfs::Directory, [sysfs::Directory; 2]);

pub(super) fn create() -> Result<Files> {
    let mut tables = debugfs::Directory::new(DIRECTORY);
    tables.add(c"pairs", detector::show_pairs);
    tables.add(c"read_backs", detector::show_read_backs);
    tables.add(c"requests", detector::show_requests);
    tables.add(c"reads", detector::show_reads);
    #[cfg(mapped)]
    tables.add(c"mapped", detector::show_mapped);
    tables.add(c"gaps", detector::gaps::show);
    tables.add(c"profile", profile::show);
    tables.add_action(c"clear", detector::clear);

    let mut knobs = sysfs::Directory::new(None, DIRECTORY)?;
    for (name, knob) in Knob::C_NAMES.iter().zip(&KNOBS) {
        knobs.add(name, knob)?;
    }
    knobs.add(c"version", &this_module::VERSION)?;

    let mut stats = sysfs::Directory::new(Some(&knobs), c"stats")?;
    for (name, counter) in COUNTERS {
        stats.add(name, counter)?;
    }
    #[cfg(provoke)]
    super::provoke::add_files(&mut knobs, &mut stats)?;
    Ok((tables, [stats, knobs]))
}

impl sysfs::File for Knob {
    const MODE: u16 = 0o644;

    fn show(&self, out: &mut impl Write) -> fmt::Result {
        state::show(*self, out)?;
        writeln!(out)
    }

    fn store(&self, text: &[u8]) -> Result {
        state::change(*self, text)
    }
}

impl sysfs::File for Counter {
    fn show(&self, out: &mut impl Write) -> fmt::Result {
        writeln!(out, "{}", self.sum())
    }
}

impl sysfs::File for &'static str {
    fn show(&self, out: &mut impl Write) -> fmt::Result {
        writeln!(out, "{self}")
    }
}
