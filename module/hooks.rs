// SPDX-License-Identifier: GPL-2.0

//! The entry points. Each tries the quick ways to serve a fetch, cheapest first, and ends in the
//! one that serves any: [`scope::fetch`].
//!
//! Copies, strings and words take the same steps, and differ only in how they fill a slot.

use core::ffi::c_int;

use crate::engine::{Fetch, Miss, Origin, Payload, Purpose, Slot, Status, Until, UserAddr};
use crate::scope::{self, monitor, quick, quick::Declined, quick::Fills};
use crate::sys::provider::{Hooks, Notice};
use crate::sys::read::{Answer, How, Read, Transfer, Verdict, Word, REFUSAL};
use crate::sys::sessions::Sessions;
use crate::sys::written::Written;

pub(crate) struct Entry;

impl Hooks for Entry {
    #[inline(always)]
    fn copy<'hook>(copy: Transfer<'hook>, mut sessions: Sessions<'hook>) -> Answer {
        match sessions.task().payload_size() {
            None => first(Copied::<false>(copy), sessions),
            Some(size) if quick::is_bulk(&mut sessions, size) => copy.next(sessions, first_stream),
            Some(_) => first(Copied::<true>(copy), sessions),
        }
    }

    #[inline(always)]
    fn read<'hook>(read: Read<'hook>, sessions: Sessions<'hook>, how: How) -> Answer {
        match how {
            How::STRING => first(Text(read), sessions),
            _ => read.next(sessions, move |read, sessions| serve(read, sessions, how)),
        }
    }

    #[inline(always)]
    fn word(word: Word, sessions: Sessions<'_>) -> Verdict {
        first(word, sessions)
    }

    #[inline(always)]
    fn notice(notice: Notice, mut sessions: Sessions<'_>) -> c_int {
        match notice {
            Notice::Reserve if !scope::reserve(&mut sessions) => return REFUSAL,
            Notice::Reserve => {}
            Notice::Unstage(page) => scope::unstage(&mut sessions, page),
            Notice::End => scope::end(&mut sessions),
            Notice::Exit => scope::exit(&mut sessions),
            #[cfg(CONFIG_FIRSTFETCH_INSPECT)]
            Notice::Prepare => scope::prepare_for_tracers(&mut sessions),
            Notice::Secret => scope::mark_secret(sessions.task()),
            Notice::Message => scope::next_message(&mut sessions),
        }
        0
    }

    #[inline(always)]
    fn wrote(written: Written<'_>, mut sessions: Sessions<'_>) {
        scope::wrote(&mut sessions, written.addr, written.len());
        monitor::keep_result(&mut sessions, &written);
    }

    fn holds(addr: UserAddr, len: usize, mut sessions: Sessions<'_>) -> bool {
        monitor::holds(&mut sessions, addr, len)
    }
}

/// A kind of fetch that can be held in a slot.
trait Kind<'hook>: Fills {
    /// Goes on in `step`, without a stack frame.
    fn next(
        self,
        sessions: Sessions<'hook>,
        step: impl FnOnce(Self, Sessions<'hook>) -> Self::Answer,
    ) -> Self::Answer;

    /// Makes the fetch whatever it takes.
    fn serve(self, sessions: Sessions<'hook>) -> Self::Answer;

    /// Starts over, now that the scope's session is at hand.
    #[inline(always)]
    fn again(self, sessions: Sessions<'hook>) -> Self::Answer {
        first(self, sessions)
    }

    /// Makes the fetch once the notes are used up.
    #[inline(always)]
    fn indexed(self, mut sessions: Sessions<'hook>) -> Self::Answer {
        quick::indexed(&mut sessions, self).unwrap_or_else(|this| this.next(sessions, last))
    }
}

#[inline(always)]
fn first<'hook, K: Kind<'hook>>(fetch: K, mut sessions: Sessions<'hook>) -> K::Answer {
    match quick::noted(&mut sessions, fetch) {
        Ok(answer) => answer,
        Err((Declined::Elsewhere, fetch)) => fetch.next(sessions, elsewhere),
        Err((Declined::Overlap, fetch)) => fetch.next(sessions, last),
        Err((Declined::Full, fetch)) => fetch.next(sessions, K::indexed),
    }
}

#[inline(always)]
fn elsewhere<'hook, K: Kind<'hook>>(fetch: K, mut sessions: Sessions<'hook>) -> K::Answer {
    if quick::take_turn(&mut sessions) {
        return fetch.next(sessions, K::again);
    }
    fetch.next(sessions, |fetch, mut sessions| {
        match quick::pass_cgroup(&mut sessions) {
            true => fetch.next(sessions, K::again),
            false => fetch.next(sessions, afresh),
        }
    })
}

#[inline(always)]
fn afresh<'hook, K: Kind<'hook>>(fetch: K, mut sessions: Sessions<'hook>) -> K::Answer {
    match quick::take_up(&mut sessions) {
        true => fetch.next(sessions, K::again),
        false => fetch.serve(sessions),
    }
}

#[inline(always)]
fn last<'hook, K: Kind<'hook>>(fetch: K, mut sessions: Sessions<'hook>) -> K::Answer {
    quick::repeated(&mut sessions, fetch).unwrap_or_else(|fetch| fetch.next(sessions, K::serve))
}

/// A copy that is held as one: an argument, or else a little payload.
struct Copied<'hook, const PAYLOAD: bool>(Transfer<'hook>);

impl<const PAYLOAD: bool> Fills for Copied<'_, PAYLOAD> {
    type Answer = Answer;

    #[inline(always)]
    fn miss(&self) -> Miss {
        let purpose = if PAYLOAD {
            Purpose::Payload
        } else {
            Purpose::Argument
        };
        let read = self.0.as_read();
        Miss::copy(read.addr(), read.len(), purpose)
    }

    #[inline(always)]
    fn fill(self, slot: Slot<'_>) -> Answer {
        self.0.copy_into(slot)
    }

    #[inline(always)]
    fn replay(mut self, first: &[u8]) -> Result<Answer, Self> {
        self.0.replay(first).ok_or(self)
    }
}

impl<'hook, const PAYLOAD: bool> Kind<'hook> for Copied<'hook, PAYLOAD> {
    #[inline(always)]
    fn next(
        self,
        sessions: Sessions<'hook>,
        step: impl FnOnce(Self, Sessions<'hook>) -> Answer,
    ) -> Answer {
        self.0
            .next(sessions, |copy, sessions| step(Self(copy), sessions))
    }

    fn serve(self, sessions: Sessions<'hook>) -> Answer {
        serve(self.0.into_read(), sessions, How::PLAIN)
    }

    /// That session may have another idea of what is bulk.
    #[inline(always)]
    fn again(self, sessions: Sessions<'hook>) -> Answer {
        Entry::copy(self.0, sessions)
    }
}

/// A string of the kernel's.
struct Text<'hook>(Read<'hook>);

/// A string, in a slot that it may outgrow. What is left of the read stays with its owner.
impl Fills for &mut Read<'_> {
    type Answer = Answer;

    #[inline(always)]
    fn miss(&self) -> Miss {
        Miss::string(self.addr(), self.len())
    }

    #[inline(always)]
    fn fill(self, slot: Slot<'_>) -> Answer {
        self.string_into(slot)
    }
}

impl Fills for Text<'_> {
    type Answer = Answer;

    #[inline(always)]
    fn miss(&self) -> Miss {
        Miss::string(self.0.addr(), self.0.len())
    }

    #[inline(always)]
    fn fill(mut self, slot: Slot<'_>) -> Answer {
        self.0.string_into(slot)
    }
}

impl<'hook> Kind<'hook> for Text<'hook> {
    #[inline(always)]
    fn next(
        self,
        sessions: Sessions<'hook>,
        step: impl FnOnce(Self, Sessions<'hook>) -> Answer,
    ) -> Answer {
        self.0
            .next(sessions, |read, sessions| step(Self(read), sessions))
    }

    fn serve(self, sessions: Sessions<'hook>) -> Answer {
        serve(self.0, sessions, How::STRING)
    }

    /// This slot ends with the gap or the buffer, and the string may go on.
    #[inline(always)]
    fn indexed(mut self, mut sessions: Sessions<'hook>) -> Answer {
        match quick::indexed(&mut sessions, &mut self.0) {
            Ok(start) if start.is_done() => self.serve(sessions).after(start),
            Ok(answer) => answer,
            Err(_) => self.next(sessions, last),
        }
    }
}

impl Fills for Word {
    type Answer = Verdict;

    #[inline(always)]
    fn miss(&self) -> Miss {
        Miss::word(self.addr, self.width)
    }

    #[inline(always)]
    fn fill(self, slot: Slot<'_>) -> Verdict {
        slot.fill_word(self.value);
        Verdict::value(self.value)
    }

    #[inline(always)]
    fn replay(self, first: &[u8]) -> Result<Verdict, Self> {
        self.is(first)
            .then(|| Verdict::value(self.value))
            .ok_or(self)
    }
}

impl<'hook> Kind<'hook> for Word {
    #[inline(always)]
    fn next(
        self,
        sessions: Sessions<'hook>,
        step: impl FnOnce(Self, Sessions<'hook>) -> Verdict,
    ) -> Verdict {
        Word::next(self, sessions, step)
    }

    fn serve(self, mut sessions: Sessions<'hook>) -> Verdict {
        let (sample, mut first) = (self.value.to_le_bytes(), [0; 8]);
        let fetch = Fetch {
            addr: self.addr,
            dest: first
                .get_mut(..self.width as usize)
                .unwrap_or_default()
                .into(),
            until: Until::End,
            intent: How::WORD.intent(sessions.task()),
            origin: Origin::default(),
            sample: Some(&sample),
        };
        match any(&mut sessions, fetch, How::WORD) {
            None => Verdict::value(self.value),
            Some((_, Status::Done)) => Verdict::value(u64::from_le_bytes(first)),
            Some((_, Status::Fault)) => self.ask_again(sessions.task()),
            Some(_) => Verdict::REFUSED,
        }
    }
}

#[inline(always)]
fn first_stream<'hook>(mut copy: Transfer<'hook>, mut sessions: Sessions<'hook>) -> Answer {
    let (task, addr) = (sessions.task(), copy.as_read().addr());
    match quick::first_stream(&mut sessions, addr, &copy.dest(task)) {
        Some(stream) => copy.stream(task, stream),
        None => copy.next(sessions, bulk),
    }
}

#[inline(always)]
fn bulk<'hook>(mut copy: Transfer<'hook>, mut sessions: Sessions<'hook>) -> Answer {
    let (task, addr) = (sessions.task(), copy.as_read().addr());
    match quick::payload(&mut sessions, addr, copy.dest(task)) {
        Some(Payload::Stream(stream)) => copy.stream(task, stream),
        Some(Payload::Pinned(len)) if len < copy.as_read().len() => Answer::new(len, Status::Fault),
        Some(Payload::Pinned(len)) => Answer::new(len, Status::Done),
        // The session that said that this is bulk was not the scope's, so ask again.
        None if quick::take_turn(&mut sessions)
            || quick::pass_cgroup(&mut sessions)
            || quick::take_up(&mut sessions) =>
        {
            copy.next(sessions, Entry::copy)
        }
        None => serve(copy.into_read(), sessions, How::PLAIN),
    }
}

#[inline(never)]
fn serve<'hook>(mut read: Read<'hook>, mut sessions: Sessions<'hook>, how: How) -> Answer {
    let task = sessions.task();
    let fetch = Fetch {
        addr: read.addr(),
        dest: read.dest(task),
        until: how.until(),
        intent: how.intent(task),
        origin: Origin::default(),
        sample: None,
    };
    any(&mut sessions, fetch, how).map_or(Answer::BYPASS, |(len, status)| Answer::new(len, status))
}

#[inline(always)]
fn any(sessions: &mut Sessions<'_>, fetch: Fetch<'_>, how: How) -> Option<(usize, Status)> {
    match fetch.intent.is_monitor() {
        true => monitor::read(sessions, fetch, how.is_bound()),
        // The unchecked accessors also read kernel addresses, which no user can race.
        false if fetch.addr.0 > isize::MAX as usize => None,
        false => scope::fetch(sessions, fetch),
    }
}
