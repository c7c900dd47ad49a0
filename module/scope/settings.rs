// SPDX-License-Identifier: GPL-2.0

//! The settings that a scope runs under. docs/knobs.md explains each.

use crate::detector::Report;
use crate::settings::syscalls::Syscall;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Off,
    Detect,
    Enforce,
}

/// The words of a set of system calls.
pub(super) const SYSCALL_WORDS: usize = Syscall::COUNT / u64::BITS as usize;

#[derive(Clone)]
pub(crate) struct Settings {
    pub(crate) mode: Mode,
    pub(crate) tree_threshold: usize,
    pub(crate) buffer_size: usize,
    pub(crate) zero_copy: bool,
    pub(crate) pin_threshold: usize,
    pub(crate) pin_limit: usize,
    pub(crate) max_bytes: usize,
    /// A bit for the index of each system call that runs unprotected.
    pub(crate) exempt: [u64; SYSCALL_WORDS],
    /// Whether any cgroup is [exempt](super::exempt_cgroups).
    pub(crate) exempts_cgroups: bool,
    pub(crate) report: Report,
    pub(crate) profile: bool,
    pub(crate) tracers: bool,
    /// Not a knob: the tracepoint is enabled, or double fetches are being provoked.
    pub(crate) tracepoint: bool,
}

impl Settings {
    /// Whether call sites are recorded, in some calls at least.
    pub(super) fn watches(&self) -> bool {
        self.mode == Mode::Detect || self.report != Report::Off || self.tracepoint
    }

    /// Whether only changes are of interest, so that most calls need not be watched.
    pub(super) fn watches_sparingly(&self) -> bool {
        self.report == Report::Changed && !self.tracepoint
    }

    /// Whether a call's own writes are heard of. That slows every call that has an output, so the
    /// settings that are meant for production go without.
    pub(super) fn tracks_outputs(&self) -> bool {
        let asked = self.mode == Mode::Detect || self.report == Report::All;
        cfg!(CONFIG_FIRSTFETCH_INSPECT) && (asked || self.tracepoint)
    }
}
