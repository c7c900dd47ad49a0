// SPDX-License-Identifier: GPL-2.0

//! What the module does when the kernel calls it, other than append to a log.

use crate::engine::{UserAddr, Want};
use crate::scope::{self, monitor};
use crate::sys::hook::provider::{Hooks, Notice};
use crate::sys::hook::quick::log::Policy;
use crate::sys::hook::read::{Answer, Read, Unread};
use crate::sys::hook::sessions::Sessions;
use crate::sys::hook::task::Flags;
use crate::sys::hook::written::Written;

pub(crate) struct Entry;

impl Policy for Entry {
    /// A copy of fewer bytes costs less than taking and dropping a reference on their page.
    const LEAST_PIN: u64 = 768;

    fn is_quiet(nr: i32) -> bool {
        scope::is_quiet(nr)
    }

    fn is_off() -> bool {
        scope::is_off()
    }

    fn used_flags() -> Flags {
        scope::used_flags()
    }

    fn is_bulk(size: u64) -> bool {
        size >= scope::bulk_size()
    }

    fn pin_limit() -> usize {
        scope::pin_limit()
    }

    fn make_room(sessions: &mut Sessions<'_>, want: Want) -> bool {
        scope::make_room(sessions, want)
    }
}

impl Hooks for Entry {
    fn read(read: Read<'_>, sessions: &mut Sessions<'_>) -> Answer {
        if read.intent().is_monitor() {
            monitor::read(sessions, read)
        } else if read.addr().0 > isize::MAX as usize {
            // The unchecked accessors also read kernel addresses, which no user can race.
            Unread::Bypass.into()
        } else {
            scope::fetch(sessions, read)
        }
    }

    fn end(sessions: &mut Sessions<'_>) {
        scope::end(sessions);
    }

    fn notice(notice: Notice, sessions: &mut Sessions<'_>) -> bool {
        match notice {
            Notice::Reserve => return scope::reserve(sessions),
            Notice::Unstage(page) => scope::unstage(sessions, page),
            Notice::Exit => sessions.give_up(),
            #[cfg(CONFIG_FIRSTFETCH_INSPECT)]
            Notice::Prepare => scope::prepare_for_tracers(sessions),
            #[cfg(CONFIG_FIRSTFETCH_INSPECT)]
            Notice::Tracer => scope::meet_tracer(sessions),
            Notice::Secret => sessions.task().set(Flags::SECRET | Flags::CLEANUP),
            Notice::Message => scope::next_message(sessions),
        }
        true
    }

    fn wrote(written: Written<'_>, sessions: &mut Sessions<'_>) {
        scope::wrote(sessions, written.addr, written.len());
        monitor::keep_result(sessions, &written);
    }

    fn holds(addr: UserAddr, len: usize, sessions: &mut Sessions<'_>) -> bool {
        monitor::holds(sessions, addr, len)
    }
}
