// SPDX-License-Identifier: GPL-2.0

//! What the module does when the kernel calls it, other than append to a log.

use crate::engine::UserAddr;
use crate::scope::{self, monitor};
use crate::sys::hook::provider::{Hooks, Notice};
use crate::sys::hook::quick::Policy;
use crate::sys::hook::read::{Answer, Read, Unread};
use crate::sys::hook::sessions::Sessions;
use crate::sys::hook::task::Flags;
use crate::sys::hook::written::Written;

pub(crate) struct Entry;

impl Policy for Entry {
    #[inline]
    fn is_quiet(nr: i32) -> bool {
        scope::is_quiet(nr)
    }

    #[inline]
    fn used_flags() -> Flags {
        scope::used_flags()
    }

    #[inline]
    fn is_bulk(size: u64) -> bool {
        size >= scope::bulk_size()
    }

    #[inline]
    fn pin_limit() -> usize {
        scope::pin_limit()
    }

    fn grow_log(sessions: &mut Sessions<'_>) -> bool {
        scope::grow_log(sessions)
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

    #[inline]
    fn notice(notice: Notice, sessions: &mut Sessions<'_>) -> bool {
        match notice {
            Notice::Reserve => return scope::reserve(sessions),
            Notice::Unstage(page) => scope::unstage(sessions, page),
            Notice::End => scope::end(sessions),
            Notice::Exit => sessions.give_up(),
            #[cfg(CONFIG_FIRSTFETCH_INSPECT)]
            Notice::Prepare => scope::prepare_for_tracers(sessions),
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
