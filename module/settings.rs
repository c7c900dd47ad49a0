// SPDX-License-Identifier: GPL-2.0

//! The settings, and how a change reaches the calls that begin after it.

use core::ffi::c_int;
use core::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use kernel::error::to_result;
use kernel::prelude::*;

use crate::engine::Limits;
use crate::scope::Ticket;
use crate::sync::{Lock, Locked};
use crate::syntax::{Choice, Syscall, SyscallSet};
use crate::{glue, memory, profile};

pub(crate) const MIN_BUFFER_SIZE: usize = 1 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Off,
    Detect,
    Enforce,
}

impl Choice for Mode {
    const WORDS: &'static [(&'static str, Self)] = &[
        ("off", Self::Off),
        ("detect", Self::Detect),
        ("enforce", Self::Enforce),
    ];
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Report {
    Off,
    Changed,
    All,
}

impl Choice for Report {
    const WORDS: &'static [(&'static str, Self)] = &[
        ("off", Self::Off),
        ("changed", Self::Changed),
        ("all", Self::All),
    ];
}

/// The knobs, but for `suppress`, which the detector keeps.
#[derive(Clone)]
pub(crate) struct Settings {
    pub(crate) mode: Mode,
    pub(crate) tree_threshold: usize,
    pub(crate) buffer_size: usize,
    pub(crate) zero_copy: bool,
    pub(crate) pin_threshold: usize,
    pub(crate) pin_limit: usize,
    pub(crate) max_bytes: usize,
    pub(crate) exempt_syscalls: SyscallSet,
    pub(crate) report: Report,
    pub(crate) profile: bool,
    pub(crate) tracers: bool,
    pub(crate) lock: bool,
    /// Not a knob: the tracepoint is enabled.
    tracepoint: bool,
}

impl Settings {
    /// docs/performance.md has the measurements behind `tree_threshold` and `pin_limit`.
    const DEFAULT: Self = Self {
        mode: Mode::Enforce,
        tree_threshold: 256,
        buffer_size: 4 << 10,
        zero_copy: true,
        pin_threshold: 4 << 10,
        pin_limit: 4 << 10,
        max_bytes: 64 << 20,
        exempt_syscalls: SyscallSet::EMPTY,
        report: Report::Off,
        profile: false,
        tracers: false,
        lock: false,
        tracepoint: false,
    };

    fn watches(&self) -> bool {
        self.mode == Mode::Detect || self.report != Report::Off || self.tracepoint
    }

    fn ticket(&self, generation: u16) -> Ticket {
        let flags = [
            (self.mode == Mode::Detect, Ticket::DETECT),
            (self.watches(), Ticket::WATCH),
            (self.report == Report::Changed, Ticket::REPORT_CHANGED),
            (self.report == Report::All, Ticket::REPORT_ALL),
            (self.profile, Ticket::PROFILE),
            (self.tracers, Ticket::TRACED),
        ];
        let set = flags.iter().filter(|&&(set, _)| set);
        set.fold(Ticket::of_generation(generation), |ticket, &(_, flag)| {
            ticket | flag
        })
    }

    /// Gets all that these settings need and `old` did not. The lock comes
    /// last, as it cannot be undone.
    fn provide(&self, old: &Self) -> Result {
        memory::create_slabs(self.buffer_size)?;
        if self.watches() {
            // SAFETY: We may sleep. A second call does nothing.
            to_result(unsafe { glue::stack_depot_init() })?;
        }
        if self.profile && !old.profile {
            profile::reset()?;
        }
        // SAFETY: No precondition.
        if self.lock && !old.lock && !unsafe { glue::ff_hold_module() } {
            return Err(ENODEV);
        }
        Ok(())
    }
}

/// The settings of one scope that do not fit its ticket.
pub(crate) struct Sizes {
    pub(crate) limits: Limits,
    pub(crate) buffer_size: usize,
    /// Payload of this size or more is not copied.
    pub(crate) bulk_size: u64,
}

/// One generation of settings, for a scope to read at its first fetch, in any
/// context and without a lock. A scope that sleeps through a whole round of
/// [`SNAPSHOTS`] before it first fetches finds newer values, each of them valid.
pub(crate) struct Snapshot {
    tree_threshold: AtomicUsize,
    max_bytes: AtomicUsize,
    pin_limit: AtomicUsize,
    buffer_size: AtomicUsize,
    bulk_size: AtomicU64,
    has_exemptions: AtomicBool,
    exempt: [AtomicU64; SyscallSet::WORDS],
}

const GENERATIONS: usize = 16;

// SAFETY: Zero is a valid atomic. `init` fills them in before any is read.
static SNAPSHOTS: [Snapshot; GENERATIONS] = unsafe { core::mem::zeroed() };

impl Snapshot {
    pub(crate) fn of(ticket: Ticket) -> &'static Self {
        let [first, ..] = &SNAPSHOTS;
        SNAPSHOTS
            .get(usize::from(ticket.generation()) % GENERATIONS)
            .unwrap_or(first)
    }

    fn store(&self, settings: &Settings) {
        let bulk_size = if settings.zero_copy {
            settings.pin_threshold as u64
        } else {
            u64::MAX
        };
        self.tree_threshold.store(settings.tree_threshold, Relaxed);
        self.max_bytes.store(settings.max_bytes, Relaxed);
        self.pin_limit.store(settings.pin_limit, Relaxed);
        self.buffer_size.store(settings.buffer_size, Relaxed);
        self.bulk_size.store(bulk_size, Relaxed);
        self.has_exemptions
            .store(settings.exempt_syscalls != SyscallSet::EMPTY, Relaxed);
        for (word, &bits) in self.exempt.iter().zip(&settings.exempt_syscalls.0) {
            word.store(bits, Relaxed);
        }
    }

    pub(crate) fn sizes(&self) -> Sizes {
        Sizes {
            limits: Limits {
                tree_threshold: self.tree_threshold.load(Relaxed),
                max_bytes: self.max_bytes.load(Relaxed),
                pin_limit: self.pin_limit.load(Relaxed),
            },
            buffer_size: self.buffer_size.load(Relaxed),
            bulk_size: self.bulk_size.load(Relaxed),
        }
    }

    pub(crate) fn has_exemptions(&self) -> bool {
        self.has_exemptions.load(Relaxed)
    }

    pub(crate) fn exempts(&self, syscall: Syscall) -> bool {
        let (word, bit) = syscall.position();
        self.exempt
            .get(word)
            .is_some_and(|word| word.load(Relaxed) & bit != 0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Loading,
    Running,
    Stopped,
}

struct State {
    settings: Settings,
    generation: u16,
    phase: Phase,
}

static STATE: Locked<State> = Locked::new(
    Lock::Settings,
    State {
        settings: Settings::DEFAULT,
        generation: 0,
        phase: Phase::Loading,
    },
);

impl State {
    fn adopt(&mut self, settings: Settings) -> Result {
        if self.phase == Phase::Stopped {
            return Err(ENODEV);
        }
        settings.provide(&self.settings)?;
        self.settings = settings;
        self.generation = self.generation.wrapping_add(1);
        if self.phase == Phase::Running {
            self.publish();
        } else {
            // Scopes from before an earlier unload can have any generation.
            SNAPSHOTS
                .iter()
                .for_each(|snapshot| snapshot.store(&self.settings));
        }
        Ok(())
    }

    fn publish(&self) {
        let ticket = self.settings.ticket(self.generation);
        Snapshot::of(ticket).store(&self.settings);
        let open = self.phase == Phase::Running && self.settings.mode != Mode::Off;
        // SAFETY: We are the provider, and may sleep.
        unsafe { glue::ff_publish(ticket.0, open) };
    }
}

/// Whether the kernel command line keeps protection off.
pub(crate) fn boot_off() -> bool {
    // SAFETY: It does not change after boot.
    unsafe { glue::firstfetch_boot_off }
}

pub(crate) fn read<R>(f: impl FnOnce(&Settings) -> R) -> R {
    STATE.with(|state| f(&state.settings))
}

/// Applies `edit`, or changes nothing and says why.
pub(crate) fn change(edit: impl FnOnce(&mut Settings) -> Result) -> Result {
    STATE.with(|state| {
        if state.settings.lock {
            return Err(EPERM);
        }
        let mut settings = state.settings.clone();
        edit(&mut settings)?;
        if boot_off() && settings.mode != Mode::Off {
            // The switch is for rescue, so a stored setting must not fail the load.
            if state.phase != Phase::Loading {
                return Err(EPERM);
            }
            settings.mode = Mode::Off;
        }
        state.adopt(settings)
    })
}

/// Puts the defaults into effect, ready for the module parameters.
pub(crate) fn init() -> Result {
    if boot_off() {
        pr_notice!("protection is off for this boot (firstfetch=off)\n");
    }
    change(|_| Ok(()))
}

/// Begins to open scopes. The hooks are attached.
pub(crate) fn start() {
    STATE.with(|state| {
        state.phase = Phase::Running;
        state.publish();
    });
}

/// Opens no more scopes, and takes no more changes.
pub(crate) fn stop() {
    STATE.with(|state| {
        if core::mem::replace(&mut state.phase, Phase::Stopped) == Phase::Running {
            state.publish();
        }
    });
}

/// The tracepoint needs call sites. It only observes, so `lock` does not stop it.
#[no_mangle]
extern "C" fn firstfetch_on_tracepoint(enabled: bool) -> c_int {
    let result = STATE.with(|state| {
        state.adopt(Settings {
            tracepoint: enabled,
            ..state.settings.clone()
        })
    });
    result.map_or_else(Error::to_errno, |()| 0)
}
