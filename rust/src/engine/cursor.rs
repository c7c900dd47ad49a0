// SPDX-License-Identifier: GPL-2.0

//! A fetch in progress: how far it has got, and the ways to take it further.

#![forbid(unsafe_code)]

use super::addr::UserAddr;
use super::batch::Message;
use super::buffer::ReadBuffer;
use super::dest::Dest;
use super::fetch::{Fetch, Outcome, Status, Until};
use super::host::{Change, DoubleFetch, Event, Host, Origin, Purpose, Refusal};
use super::scratch::{Scratch, READ_AHEAD};

/// Why a fetch goes no further.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stop {
    Found,
    Fault,
    Refused(Refusal),
}

impl From<Refusal> for Stop {
    fn from(why: Refusal) -> Self {
        Self::Refused(why)
    }
}

/// The result of serving a part of a fetch.
pub(super) type Step = Result<(), Stop>;

/// Private bytes that are ready to be delivered, and what follows them.
#[derive(Clone, Copy)]
pub(super) struct Ready<'a> {
    pub(super) bytes: &'a [u8],
    then: Step,
}

/// The fetch that first read some bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Reader {
    pub(super) origin: Origin,
    pub(super) purpose: Purpose,
    /// The last message that is held to what it read.
    pub(super) message: Message,
}

/// The part of a fetch that is still to be served, and what has been found so far.
pub(super) struct Cursor<'a, H> {
    pub(super) host: &'a mut H,
    pub(super) addr: UserAddr,
    pub(super) dest: Dest<'a>,
    pub(super) until: Until,
    pub(super) reader: Reader,
    pub(super) enforce: bool,
    /// What it has noticed so far. The length and the status are filled in at the end.
    pub(super) outcome: Outcome,
    /// Why it would have been refused, if it does not `enforce`.
    pub(super) waived: Option<Refusal>,
    pub(super) sample: Option<&'a [u8]>,
}

impl<'a, H: Host> Cursor<'a, H> {
    pub(super) fn new(host: &'a mut H, fetch: Fetch<'a>, enforce: bool, message: Message) -> Self {
        Self {
            host,
            addr: fetch.addr,
            dest: fetch.dest,
            until: fetch.until,
            reader: Reader {
                origin: fetch.origin,
                purpose: fetch.intent.purpose(),
                message,
            },
            enforce,
            outcome: Outcome::plain(0, Status::Done),
            waived: None,
            sample: fetch.sample,
        }
    }

    /// How many of the next `len` bytes are worth reading before it is known where they stop.
    pub(super) fn read_ahead(&self, len: usize) -> usize {
        match self.until {
            Until::End => len,
            _ => len.min(READ_AHEAD).min(self.addr.left_in_page()),
        }
    }

    pub(super) fn is_monitor(&self) -> bool {
        self.reader.purpose == Purpose::Monitor
    }

    /// Cuts `bytes` after the one to stop at. If they are fewer than `wanted`, the next faulted.
    #[inline]
    pub(super) fn cut<'r>(&self, bytes: &'r [u8], wanted: usize) -> Ready<'r> {
        let last = match self.until {
            Until::End => None,
            Until::Zero => bytes.iter().position(|&byte| byte == 0),
            Until::NonZero => bytes.iter().position(|&byte| byte != 0),
        };
        let (bytes, then) = match last.and_then(|last| bytes.get(..=last)) {
            Some(found) => (found, Err(Stop::Found)),
            None if bytes.len() < wanted => (bytes, Err(Stop::Fault)),
            None => (bytes, Ok(())),
        };
        Ready { bytes, then }
    }

    /// Reads the next bytes as they are now into `buffer`, and [cuts](Self::cut) what came.
    #[inline]
    pub(super) fn stage<'r>(&mut self, buffer: ReadBuffer<'r>) -> Ready<'r> {
        let wanted = buffer.room();
        let bytes = buffer.fill(self.host, self.addr, self.sample);
        self.cut(bytes, wanted)
    }

    #[inline]
    pub(super) fn deliver(&mut self, ready: Ready<'_>) -> Step {
        let len = ready.bytes.len();
        let done = self.host.deliver(ready.bytes, self.dest.first(len));
        self.dest.skip(done);
        self.advance(done, len).and(ready.then)
    }

    /// Moves on by the `done` bytes that were delivered. If more were `wanted`, the next faulted.
    pub(super) fn advance(&mut self, done: usize, wanted: usize) -> Step {
        self.addr = self.addr.plus(done);
        self.sample = self.sample.map(|rest| rest.get(done..).unwrap_or_default());
        (done >= wanted).then_some(()).ok_or(Stop::Fault)
    }

    /// Whether user memory can be read straight into the destination.
    pub(super) fn is_direct(&self) -> bool {
        self.until == Until::End && self.sample.is_none() && self.dest.start().is_some()
    }

    /// Delivers the next `len` bytes as they are now.
    pub(super) fn pass_through(&mut self, len: usize) -> Step {
        if self.is_direct() {
            let done = self.host.read(self.addr, self.dest.first(len));
            self.dest.skip(done);
            return self.advance(done, len);
        }
        let end = self.addr.plus(len);
        Scratch::with(|scratch| {
            while self.addr < end {
                let room = scratch.room(self.read_ahead(self.addr.distance_to(end)));
                let ready = self.stage(ReadBuffer::uninit(room));
                self.deliver(ready)?;
            }
            Ok(())
        })
    }

    /// Records a refusal that is not carried out, because the session only detects. A lack of
    /// memory counts too, since nobody can tell what enforcing would do with bytes not held.
    pub(super) fn waive(&mut self, why: Refusal) {
        if !self.is_monitor() {
            self.waived.get_or_insert(why);
        }
    }

    /// Whether this fetch is in a later message than `first`, and so is not held to what that read.
    pub(super) fn is_later_than(&self, first: Reader) -> bool {
        first.message < self.reader.message && !self.is_monitor()
    }

    /// Whether both fetches are payload, so that no decision of the kernel's rests on either.
    pub(super) fn is_payload_after(&self, first: Reader) -> bool {
        self.reader.purpose == Purpose::Payload && first.purpose == Purpose::Payload
    }

    /// Reports the `len` bytes at `addr` that this fetch has in common with `first`.
    #[inline]
    pub(super) fn report(
        &mut self,
        first: Reader,
        (addr, len): (UserAddr, usize),
        change: Change,
        kept: bool,
    ) {
        // Payload that is sent twice is of interest only if it has changed: then a fetch is going
        // to fail, or a trial must show that enforcing would send other bytes.
        if len == 0 || self.is_payload_after(first) && (kept && self.enforce || !change.differs()) {
            return;
        }
        self.outcome.changed |= change == Change::Changed;
        self.outcome.read_back |= change == Change::ReadBack && !self.is_monitor();
        if first.purpose == Purpose::Monitor || self.is_monitor() {
            return;
        }
        self.outcome.doubled = true;
        self.host.notify(Event::DoubleFetch(DoubleFetch {
            addr,
            len,
            first: first.origin,
            #[cfg(not(MODULE))]
            first_purpose: first.purpose,
            change,
            kept,
        }));
    }
}
