// SPDX-License-Identifier: GPL-2.0

//! The settings that say how a scope's fetches are judged and told of.

use core::ops::BitOr;

use crate::detector::Report;
use crate::sys::hook::task::Task;

/// They fit in a byte, so that a scope reads them all at once and keeps them with its session.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Policy(pub(super) u8);

impl Policy {
    pub(super) const NONE: Self = Self(0);
    pub(super) const OFF: Self = Self(1 << 0);
    pub(super) const DETECT: Self = Self(1 << 1);
    /// Call sites are recorded. A scope that [watches sparingly](Self::is_sparing) may gain this.
    pub(super) const WATCH: Self = Self(1 << 2);
    pub(super) const REPORT_CHANGED: Self = Self(1 << 3);
    pub(super) const REPORT_ALL: Self = Self(1 << 4);
    pub(super) const PROFILE: Self = Self(1 << 5);
    /// The scope's own writes are heard of.
    pub(super) const HEARS_WRITES: Self = Self(1 << 6);
    /// Probes' reads share the scope.
    pub(super) const TRACERS: Self = Self(1 << 7);

    /// Whether any of `flags` is set.
    pub(super) fn has(self, flags: Self) -> bool {
        self.0 & flags.0 != 0
    }

    pub(super) fn enforces(self) -> bool {
        !self.has(Self::OFF | Self::DETECT)
    }

    /// Whether nobody needs to hear of a fetch, as long as nothing has changed.
    pub(super) fn is_quiet(self) -> bool {
        !self.has(Self::OFF | Self::WATCH | Self::PROFILE)
    }

    /// Of the published policy: whether every call is watched, unless it is exempt.
    pub(super) fn watches_all(self) -> bool {
        self.has(Self::WATCH) && !self.has(Self::OFF)
    }

    /// Whether changes are reported, although call sites are not recorded.
    pub(super) fn is_sparing(self) -> bool {
        self.has(Self::REPORT_CHANGED) && !self.has(Self::WATCH)
    }

    pub(super) fn report(self) -> Report {
        if self.has(Self::REPORT_ALL) {
            Report::All
        } else if self.has(Self::REPORT_CHANGED) {
            Report::Changed
        } else {
            Report::Off
        }
    }
}

impl BitOr for Policy {
    type Output = Self;

    fn bitor(self, flags: Self) -> Self {
        Self(self.0 | flags.0)
    }
}

/// The scope that a hook runs in.
#[derive(Clone, Copy)]
pub(super) struct Scope<'hook> {
    pub(super) task: Task<'hook>,
    pub(super) policy: Policy,
}
