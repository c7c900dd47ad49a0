// SPDX-License-Identifier: GPL-2.0

//! The files in sysfs and debugfs, which docs/ABI specifies.

use core::ffi::CStr;
use core::fmt::{self, Write};

use kernel::error::Result;

use super::state;
use crate::detector::{self, profile::Profile};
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

/// Dropping it removes the files, and waits for their readers and writers.
pub(super) struct Files {
    _tables: debugfs::Directory,
    _stats: sysfs::Directory,
    _knobs: sysfs::Directory,
}

impl Files {
    pub(super) fn create() -> Result<Self> {
        let mut tables = debugfs::Directory::new(DIRECTORY);
        tables.add::<detector::Pairs>();
        tables.add::<detector::ReadBacks>();
        tables.add::<Profile>();
        tables.add_action::<detector::Clear>();

        let mut knobs = sysfs::Directory::new(None, DIRECTORY)?;
        for (name, knob) in Knob::C_NAMES.iter().zip(&KNOBS) {
            knobs.add_writable(name, knob)?;
        }
        knobs.add_read_only(c"version", &Version)?;

        let mut stats = sysfs::Directory::new(Some(&knobs), c"stats")?;
        for (name, counter) in COUNTERS {
            stats.add_read_only(name, counter)?;
        }
        #[cfg(provoke)]
        super::provoke::add_files(&mut knobs, &mut stats)?;
        Ok(Self {
            _tables: tables,
            _stats: stats,
            _knobs: knobs,
        })
    }
}

impl sysfs::Show for Knob {
    fn show(&self, out: &mut impl Write) -> fmt::Result {
        state::show(*self, out)?;
        writeln!(out)
    }
}

impl sysfs::Store for Knob {
    fn store(&self, text: &[u8]) -> Result {
        state::change(*self, text)
    }
}

impl sysfs::Show for Counter {
    fn show(&self, out: &mut impl Write) -> fmt::Result {
        writeln!(out, "{}", self.sum())
    }
}

struct Version;

impl sysfs::Show for Version {
    fn show(&self, out: &mut impl Write) -> fmt::Result {
        writeln!(out, "{}", this_module::VERSION)
    }
}
