// SPDX-License-Identifier: GPL-2.0

//! A fetch in progress: how far it has got, and the ways to take it further.

use super::addr::UserAddr;
use super::batch::Message;
use super::dest::{Dest, ReadBuffer};
use super::fetch::{Fetch, Until};
use super::host::{Change, DoubleFetch, Event, Host, Origin, Purpose, Refusal};
use super::scratch::{Scratch, SCRATCH_SIZE};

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

/// What is left of a fetch.
pub(super) struct Cursor<'a, H> {
    pub(super) host: &'a mut H,
    pub(super) addr: UserAddr,
    pub(super) dest: Dest<'a>,
    pub(super) until: Until,
    pub(super) reader: Reader,
    pub(super) enforce: bool,
    pub(super) doubled: bool,
    pub(super) changed: bool,
    pub(super) read_back: bool,
    /// Why it would have been refused, if it does not `enforce`.
    pub(super) spared: Option<Refusal>,
    sample: Option<&'a [u8]>,
}

impl<'a, H: Host> Cursor<'a, H> {
    #[inline]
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
            doubled: false,
            changed: false,
            read_back: false,
            spared: None,
            sample: fetch.sample,
        }
    }

    /// How many of the next `len` bytes are worth reading before it is known where they stop.
    pub(super) fn read_ahead(&self, len: usize) -> usize {
        match self.until {
            Until::End => len,
            _ => len.min(SCRATCH_SIZE).min(self.addr.left_in_page()),
        }
    }

    /// Reads the next bytes, as they are now, into `buffer`.
    pub(super) fn read<'r>(&mut self, buffer: ReadBuffer<'r>) -> &'r mut [u8] {
        buffer.fill(self.host, self.addr, self.sample)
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

    /// [Reads](Self::read) into `buffer`, and [cuts](Self::cut) what came.
    #[inline]
    pub(super) fn stage<'r>(&mut self, buffer: ReadBuffer<'r>) -> Ready<'r> {
        let wanted = buffer.room();
        let bytes = self.read(buffer);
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

    /// Takes note of a refusal that is not carried out. That goes for a want of memory too, since
    /// nothing can be foretold of bytes that were not held.
    pub(super) fn spare(&mut self, why: Refusal) {
        if self.reader.purpose != Purpose::Monitor {
            self.spared.get_or_insert(why);
        }
    }

    /// Only an earlier message is held to what `first` read.
    pub(super) fn outdates(&self, first: Reader) -> bool {
        first.message < self.reader.message && self.reader.purpose != Purpose::Monitor
    }

    /// Nothing was decided on the bytes that `first` read, and nothing will be by this fetch.
    pub(super) fn is_payload_after(&self, first: Reader) -> bool {
        self.reader.purpose == Purpose::Payload && first.purpose == Purpose::Payload
    }

    /// Tells of `len` bytes at `addr` that this fetch has in common with `first`.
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
        self.changed |= change == Change::Changed;
        self.read_back |= change == Change::ReadBack && self.reader.purpose != Purpose::Monitor;
        if first.purpose == Purpose::Monitor || self.reader.purpose == Purpose::Monitor {
            return;
        }
        self.doubled = true;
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
