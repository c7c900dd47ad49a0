// SPDX-License-Identifier: GPL-2.0

//! Plays the kernel: gives a read its destination, has the session serve it, and says what it got.

use std::cell::{RefCell, RefMut};
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::LazyLock;

use firstfetch_engine::*;

use super::memory::{Books, TestMemory, POISON};
use super::user::User;

static KEY: LazyLock<Key> = LazyLock::new(|| {
    let (key, mut state) = (Key::blank(), 2016_6516u64);
    key.draw(|| {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        state ^ state >> 29
    });
    key
});

/// The most that is delivered to a stable destination.
pub const MAX_STABLE: usize = 2 * PAGE_SIZE;

/// The accessor that makes a read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Copy,
    /// A copy to this offset in a page that can be pinned.
    Stable(usize),
    /// A copy to just after the last stable one, if those pages have room.
    StableAfter,
    /// A word of this many bytes.
    Word(usize),
    String,
    /// A string that is only measured.
    Length,
    Zeroes,
}

#[derive(Clone, Copy, Debug)]
pub struct Read {
    pub addr: usize,
    pub len: usize,
    pub shape: Shape,
    pub intent: Intent,
    pub origin: u32,
}

impl Read {
    pub fn copy(addr: usize, len: usize) -> Self {
        Self {
            addr,
            len,
            shape: Shape::Copy,
            intent: Intent::Argument,
            origin: 0,
        }
    }

    /// A copy of payload that is a transfer of its own.
    pub fn payload(addr: usize, len: usize, shape: Shape) -> Self {
        Self {
            shape,
            intent: Intent::Payload(len as u64),
            ..Self::copy(addr, len)
        }
    }

    /// What is left after the first `len` bytes.
    pub fn after(self, len: usize) -> Self {
        Self {
            addr: self.addr + len,
            len: self.len - len,
            shape: match self.shape {
                Shape::Stable(_) => Shape::StableAfter,
                shape => shape,
            },
            ..self
        }
    }

    pub fn until(&self) -> Until {
        match self.shape {
            Shape::String | Shape::Length => Until::Zero,
            Shape::Zeroes => Until::NonZero,
            _ => Until::End,
        }
    }

    pub fn purpose(&self) -> Purpose {
        match self.intent {
            Intent::Argument => Purpose::Argument,
            Intent::Payload(_) => Purpose::Payload,
            Intent::Supervisor | Intent::Tracer => Purpose::Monitor,
        }
    }
}

/// How a read was served. One that came in pieces counts as the latest of their routes in this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Route {
    /// It was appended at the first try.
    Append,
    /// It was appended once a search had found its gap.
    Gap,
    /// A copy was held, and user memory still agreed with it.
    Repeat,
    Gather,
    Fetch,
}

/// What a read came to. If the quick step made only the start of it, the status is a fault.
#[derive(Debug)]
pub struct Got {
    pub route: Route,
    pub outcome: Outcome,
    /// What was delivered, unless the read has no destination.
    pub bytes: Option<Vec<u8>>,
}

impl Got {
    /// Whether it is a piece of `read`, after which the quick step goes on with the rest.
    pub fn goes_on(&self, read: Read) -> bool {
        self.outcome.status == Status::Done && self.outcome.len < read.len
    }

    /// Adds the piece that follows.
    pub(crate) fn join(self, next: Self) -> Self {
        Self {
            route: self.route.max(next.route),
            outcome: Outcome {
                len: self.outcome.len + next.outcome.len,
                doubled: self.outcome.doubled || next.outcome.doubled,
                ..next.outcome
            },
            bytes: (self.bytes.zip(next.bytes)).map(|(start, rest)| [start, rest].concat()),
        }
    }
}

/// A destination that can be offered more than once. It lasts for one [`Caller::with_dest`].
#[derive(Clone, Copy)]
pub(crate) struct Room {
    start: *mut u8,
    len: usize,
    stable: bool,
}

impl Room {
    pub(crate) fn nowhere(len: usize) -> Self {
        Self {
            start: std::ptr::null_mut(),
            len,
            stable: false,
        }
    }

    pub(crate) fn first(self, len: usize) -> Self {
        assert!(len <= self.len);
        Self { len, ..self }
    }

    pub(crate) fn dest(&self) -> Dest<'_> {
        // SAFETY: There is room. Stable pages are left alone until `unstage` or `drop`.
        unsafe { Dest::new(self.start, self.len, self.stable) }
    }

    pub(crate) fn store(&self, at: usize, bytes: &[u8]) {
        assert!(!self.start.is_null() && at + bytes.len() <= self.len);
        // SAFETY: The bytes lie within the room.
        unsafe { (self.start.add(at)).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }
}

#[repr(align(4096))]
struct Pages {
    _bytes: [u8; MAX_STABLE + 2 * PAGE_SIZE],
}

pub struct Caller {
    pub session: Session<TestMemory>,
    pub user: User,
    pub rules: Rules,
    /// The session has other rules until it next fetches or makes room.
    has_stale_rules: bool,
    /// How often the quick step was not enough.
    pub fetches: usize,
    /// How often the quick step has searched.
    pub searches: usize,
    /// How many allocations it has asked for in making room.
    pub asked_for_room: usize,
    /// How many extents the quick step has said that it started.
    pub new_extents: usize,
    books: Rc<RefCell<Books>>,
    /// The stable destinations so far.
    staged: Vec<NonNull<Pages>>,
    /// How much of the last of those is used.
    staged_to: usize,
}

impl Caller {
    pub fn new(rules: Rules, head_size: usize, user_size: usize) -> Self {
        let memory = TestMemory::default();
        let books = memory.0.clone();
        let session = Session::new(memory, head_size, &KEY, rules, ()).unwrap();
        books.borrow_mut().asked.clear();
        Self {
            session,
            user: User::new(user_size),
            rules,
            has_stale_rules: false,
            fetches: 0,
            searches: 0,
            asked_for_room: 0,
            new_extents: 0,
            books,
            staged: Vec::new(),
            staged_to: 0,
        }
    }

    /// Begins an operation.
    pub fn begin(&mut self) {
        if !self.session.begin() {
            self.session.end(false);
        }
    }

    /// Gives the session `stale` rules, as if they were left over. The next fetch brings the caller's.
    pub fn leave_rules(&mut self, stale: Rules) {
        self.session.set_rules(stale);
        self.has_stale_rules = true;
    }

    pub(crate) fn refresh_rules(&mut self) {
        if std::mem::take(&mut self.has_stale_rules) {
            self.session.set_rules(self.rules);
        }
    }

    pub fn books(&self) -> RefMut<'_, Books> {
        self.books.borrow_mut()
    }

    /// The books, to look at once the session has gone.
    pub fn into_books(self) -> Rc<RefCell<Books>> {
        self.books.clone()
    }

    pub fn summary(&mut self) -> Summary<'_, TestMemory> {
        self.session.summary(&mut self.user)
    }

    /// Writes other values over `len` bytes, as the operation's own output.
    pub fn output(&mut self, addr: usize, len: usize) {
        self.user.change(addr..addr + len);
        if !self.session.log_write(UserAddr(addr), len) {
            self.session.wrote(&mut self.user, UserAddr(addr), len);
        }
    }

    /// How many stable destinations there have been.
    pub fn stagings(&self) -> usize {
        self.staged.len()
    }

    /// Gives up stable destination number `which`, and overwrites it.
    pub fn unstage(&mut self, which: usize) {
        let start = self.staged[which].as_ptr().cast::<u8>();
        for offset in (7..size_of::<Pages>()).step_by(PAGE_SIZE) {
            self.session.unstage(start.wrapping_add(offset));
        }
        // SAFETY: The pages are ours, and the session no longer relies on them.
        unsafe { start.write_bytes(POISON, size_of::<Pages>()) };
    }

    /// Where the next `len` bytes go, if they are for a page that can be pinned.
    fn stage(&mut self, shape: Shape, len: usize) -> Option<*mut u8> {
        let fits = !self.staged.is_empty() && self.staged_to + len < size_of::<Pages>();
        let (offset, is_new) = match shape {
            Shape::Stable(offset) => (offset, true),
            Shape::StableAfter if fits => (self.staged_to, false),
            Shape::StableAfter => (0, true),
            _ => return None,
        };
        assert!(offset + len < size_of::<Pages>());
        if is_new {
            let _bytes = [POISON; size_of::<Pages>()];
            (self.staged).push(NonNull::from(Box::leak(Box::new(Pages { _bytes }))));
        }
        self.staged_to = offset;
        Some(
            self.staged
                .last()?
                .as_ptr()
                .cast::<u8>()
                .wrapping_add(offset),
        )
    }

    /// Has `deliver` read into a destination of `len` bytes, and returns what arrived there.
    pub(crate) fn with_dest(
        &mut self,
        shape: Shape,
        len: usize,
        deliver: impl FnOnce(&mut Self, Room) -> Option<(Route, Outcome)>,
    ) -> Option<Got> {
        let mut plain = vec![POISON; len + 1];
        let staged = self.stage(shape, len);
        let room = match shape {
            Shape::Length | Shape::Zeroes => Room::nowhere(len),
            _ => Room {
                start: staged.unwrap_or(plain.as_mut_ptr()),
                len,
                stable: staged.is_some(),
            },
        };
        let served = deliver(self, room);
        let done = served.map_or(0, |(_, outcome)| outcome.len);
        self.staged_to += if room.stable { done } else { 0 };
        if served.is_none() && self.user.deliverable == 0 {
            // A step that declines because its destination has faulted may have written to it.
            return None;
        }
        let bytes = (!room.start.is_null()).then(|| {
            // SAFETY: Either destination has one byte more than was asked for, all initialised.
            let (bytes, rest) =
                unsafe { std::slice::from_raw_parts(room.start, len + 1) }.split_at(done);
            assert!(rest == vec![POISON; rest.len()], "delivered too much");
            bytes.to_vec()
        });
        served.map(|(route, outcome)| Got {
            route,
            outcome,
            bytes,
        })
    }

    /// The accessor of a word reads it first, and calls the session only if that worked.
    pub(crate) fn sample(&mut self, read: Read) -> Option<Vec<u8>> {
        let is_word = matches!(read.shape, Shape::Word(_));
        let sample = is_word.then(|| self.user.load(read.addr, read.len))?;
        assert_eq!(sample.len(), read.len);
        Some(sample)
    }

    /// Makes a read without the quick step.
    pub fn fetch(&mut self, read: Read) -> Got {
        self.refresh_rules();
        self.fetches += 1;
        let sample = self.sample(read);
        let got = self.with_dest(read.shape, read.len, |this, room| {
            let fetch = Fetch {
                addr: UserAddr(read.addr),
                dest: room.dest(),
                until: read.until(),
                intent: read.intent,
                origin: Origin(read.origin),
                sample: sample.as_deref(),
            };
            Some((Route::Fetch, this.session.fetch(&mut this.user, fetch)))
        });
        got.unwrap()
    }
}

pub(crate) fn reached(len: usize, wanted: usize) -> Outcome {
    Outcome {
        len,
        status: if len < wanted {
            Status::Fault
        } else {
            Status::Done
        },
        doubled: false,
        changed: false,
        read_back: false,
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        for pages in self.staged.drain(..) {
            // SAFETY: It came from a box. The session only unpins it, and reads it no more.
            drop(unsafe { Box::from_raw(pages.as_ptr()) });
        }
    }
}
