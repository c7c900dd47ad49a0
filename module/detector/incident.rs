// SPDX-License-Identifier: GPL-2.0

//! What the detector is told of a double fetch.

use core::ffi::CStr;

use crate::engine::{Change, DoubleFetch, Origin, UserAddr};
use crate::settings::syscalls::Caller;

/// Which double fetches are reported in the kernel log.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Report {
    Off,
    /// Those in which a byte differed.
    Changed,
    All,
}

/// The fetch that something happens to.
#[derive(Clone, Copy)]
pub(crate) struct Second {
    pub(crate) origin: Origin,
    pub(crate) addr: UserAddr,
    pub(crate) len: usize,
}

impl Second {
    /// A fetch that is only being prepared for.
    pub(crate) const NONE: Self = Self {
        origin: Origin(0),
        addr: UserAddr(0),
        len: 0,
    };
}

/// One overlap of a fetch with an earlier one.
pub(crate) struct Incident {
    pub(crate) overlap: DoubleFetch,
    pub(crate) second: Second,
    /// The call's own writes were heard of, so a change that is no read-back is a race.
    pub(crate) outputs_known: bool,
    /// Whether the second fetch is held to the first value.
    pub(crate) enforced: bool,
    pub(crate) report: Report,
    pub(crate) caller: Caller,
}

impl Incident {
    pub(super) fn changed(&self) -> bool {
        self.overlap.change.differs()
    }

    /// As the `incident` tracepoint names it.
    pub(super) fn kind(&self) -> &'static CStr {
        match self.overlap.change {
            Change::Unknown => c"unknown",
            Change::Unchanged => c"same",
            Change::ReadBack => c"read-back",
            Change::Changed if self.outputs_known => c"race",
            Change::Changed | Change::InPage => c"changed",
        }
    }

    pub(super) fn wants_report(&self) -> bool {
        match self.report {
            Report::Off => false,
            Report::Changed => self.changed(),
            Report::All => true,
        }
    }
}
