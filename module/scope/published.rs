// SPDX-License-Identifier: GPL-2.0

//! How a change of settings reaches the scopes that open after it.

use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{fence, AtomicBool, AtomicU32, AtomicU64, AtomicUsize};

use kernel::error::Result;

use super::screen::Screen;
use super::settings::{Mode, Settings, SYSCALL_WORDS};
use super::ticket::Ticket;
use crate::detector::{self, Report};
use crate::engine::{RegionKind, Rules, PAGE_SIZE};
use crate::settings::syscalls::{Abi, Syscall};
use crate::sys::{memory, provider, sessions, slabs};

/// The settings of one generation that do not fit its ticket.
///
/// A scope reads them at its first fetch, in any context and without a lock. One that sleeps
/// through a whole round of [`SNAPSHOTS`] before that finds newer values, each of them valid.
pub(super) struct Snapshot {
    tree_threshold: AtomicUsize,
    max_bytes: AtomicUsize,
    pin_limit: AtomicUsize,
    buffer_size: AtomicUsize,
    bulk_size: AtomicU64,
    exempts_calls: AtomicBool,
    exempts_cgroups: AtomicBool,
    exempt: [AtomicU64; SYSCALL_WORDS],
    pub(super) screen: Screen,
}

const KEPT: usize = 16;

static SNAPSHOTS: [Snapshot; KEPT] = [Snapshot::BLANK; KEPT];

/// The ticket that was published last.
static CURRENT: AtomicU32 = AtomicU32::new(Ticket::NEVER.0);

#[allow(clippy::declare_interior_mutable_const, reason = "they fill statics")]
impl Snapshot {
    const NO_CALLS: AtomicU64 = AtomicU64::new(0);
    const BLANK: Self = Self {
        tree_threshold: AtomicUsize::new(0),
        max_bytes: AtomicUsize::new(0),
        pin_limit: AtomicUsize::new(0),
        buffer_size: AtomicUsize::new(0),
        bulk_size: AtomicU64::new(0),
        exempts_calls: AtomicBool::new(false),
        exempts_cgroups: AtomicBool::new(false),
        exempt: [Self::NO_CALLS; SYSCALL_WORDS],
        screen: Screen::new(),
    };
}

impl Snapshot {
    #[inline(always)]
    pub(super) fn of(ticket: Ticket) -> &'static Self {
        let [first, ..] = &SNAPSHOTS;
        SNAPSHOTS
            .get(ticket.generation() as usize % KEPT)
            .unwrap_or(first)
    }

    fn store(&self, settings: &Settings) {
        let bulk_size = match settings.zero_copy {
            true => settings.pin_threshold as u64,
            false => u64::MAX,
        };
        self.tree_threshold.store(settings.tree_threshold, Relaxed);
        self.max_bytes.store(settings.max_bytes, Relaxed);
        self.pin_limit.store(settings.pin_limit, Relaxed);
        self.buffer_size.store(settings.buffer_size, Relaxed);
        self.bulk_size.store(bulk_size, Relaxed);
        self.exempts_cgroups
            .store(settings.exempts_cgroups, Relaxed);
        self.exempts_calls
            .store(settings.exempt != [0; SYSCALL_WORDS], Relaxed);
        for (word, &bits) in self.exempt.iter().zip(&settings.exempt) {
            word.store(bits, Relaxed);
        }
        self.screen.reset(settings.watches_sparingly(), |nr| {
            let mut calls = Abi::ALL.into_iter().filter_map(|abi| Syscall::new(abi, nr));
            calls.any(|call| self.exempts(call))
        });
    }

    pub(super) fn rules(&self, ticket: Ticket) -> Rules {
        Rules {
            enforce: !ticket.has(Ticket::DETECT),
            tree_threshold: self.tree_threshold.load(Relaxed),
            max_bytes: self.max_bytes.load(Relaxed),
            pin_limit: self.pin_limit.load(Relaxed),
            bulk_size: self.bulk_size.load(Relaxed),
            monitored: ticket.has(Ticket::MONITORED) && !ticket.has(Ticket::DETECT),
            hears_writes: ticket.hears_writes(),
        }
    }

    pub(super) fn buffer_size(&self) -> usize {
        self.buffer_size.load(Relaxed)
    }

    pub(super) fn exempts_calls(&self) -> bool {
        self.exempts_calls.load(Relaxed)
    }

    pub(super) fn exempts_cgroups(&self) -> bool {
        self.exempts_cgroups.load(Relaxed)
    }

    pub(super) fn exempts(&self, syscall: Syscall) -> bool {
        let (word, bit) = (syscall.index() / 64, syscall.index() % 64);
        (self.exempt.get(word))
            .is_some_and(|word| word.load(Relaxed).wrapping_shr(bit as u32) & 1 != 0)
    }
}

/// Whether a scope that opened now could have `ticket`.
///
/// Generations wrap, so a session must not remember a ticket for ever. If this holds *after* it
/// has stored one, [`publish`] makes it forget before that ticket comes round again.
pub(super) fn is_current(ticket: Ticket) -> bool {
    fence(SeqCst);
    ticket.without(Ticket::DEPTH | Ticket::MONITORED).0 == CURRENT.load(Relaxed)
}

fn ticket_for(settings: &Settings, generation: u32) -> Ticket {
    let flags = [
        (settings.mode == Mode::Detect, Ticket::DETECT),
        (
            settings.watches() && !settings.watches_sparingly(),
            Ticket::WATCH,
        ),
        (settings.report == Report::Changed, Ticket::REPORT_CHANGED),
        (settings.report == Report::All, Ticket::REPORT_ALL),
        (settings.profile, Ticket::PROFILE),
        (settings.tracks_outputs(), Ticket::OUTPUTS),
        (settings.tracers, Ticket::TRACED),
        (memory::wipes_on_free(), Ticket::SECRET | Ticket::CLEANUP),
    ];
    flags
        .into_iter()
        .fold(Ticket::of_generation(generation), |ticket, (set, flag)| {
            ticket | if set { flag } else { Ticket::NONE }
        })
}

/// Gets all that scopes with these settings will need. Like the next two, it may sleep, and is
/// called under the lock of the settings.
pub(crate) fn prepare(settings: &Settings) -> Result {
    slabs::create(RegionKind::Metadata, settings.buffer_size)?;
    slabs::create(RegionKind::Data, settings.buffer_size)?;
    slabs::create(RegionKind::Data, PAGE_SIZE)?;
    if settings.watches() {
        detector::prepare()?;
    }
    if Ticket(CURRENT.load(Relaxed)) == Ticket::NEVER {
        // A scope that opened before an earlier unload can have any generation, and calls in as
        // soon as the hooks are attached.
        SNAPSHOTS
            .iter()
            .for_each(|snapshot| snapshot.store(settings));
    }
    Ok(())
}

/// Gives [prepared](prepare) settings to the scopes that open from now on.
pub(crate) fn publish(settings: &Settings) {
    let ticket = ticket_for(
        settings,
        Ticket(CURRENT.load(Relaxed)).generation().wrapping_add(1),
    );
    Snapshot::of(ticket).store(settings);
    CURRENT.store(ticket.0, Relaxed);
    if ticket.generation() % (Ticket::GENERATIONS / 2) == 0 {
        fence(SeqCst);
        sessions::set_all_begins(Ticket::NEVER.0);
    }
    let open = settings.mode != Mode::Off;
    provider::publish(
        open.then_some(ticket.0),
        ticket.has(Ticket::TRACED),
        ticket.has(Ticket::OUTPUTS),
    );
}

/// Opens no more scopes.
pub(crate) fn withdraw() {
    provider::publish(None, false, false);
}
