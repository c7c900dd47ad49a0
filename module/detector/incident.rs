// SPDX-License-Identifier: GPL-2.0

//! What the detector is told of a double fetch.

use crate::arch::syscalls::Caller;
use crate::engine::{Change, DoubleFetch, Origin, UserAddr};

/// Which double fetches are reported in the kernel log.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Report {
    Off,
    /// Those in which a byte differed.
    Changed,
    All,
}

/// One overlap of a fetch with an earlier one.
pub(crate) struct Incident {
    pub(crate) overlap: DoubleFetch,
    /// Who made the second fetch.
    pub(crate) second: Origin,
    /// Where the second fetch starts.
    pub(crate) second_addr: UserAddr,
    /// Whether the second fetch is held to the first value.
    pub(crate) enforced: bool,
    pub(crate) report: Report,
    pub(crate) caller: Caller,
}

impl Incident {
    pub(super) fn changed(&self) -> bool {
        self.overlap.change == Change::Changed
    }

    pub(super) fn wants_report(&self) -> bool {
        match self.report {
            Report::Off => false,
            Report::Changed => self.changed(),
            Report::All => true,
        }
    }
}
