// SPDX-License-Identifier: GPL-2.0

//! Plays the kernel: makes one read by one of a session's methods, and says what it got.
//!
//! It knows nothing of the order in which those may be called. There is none to know.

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
    Word(Width),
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

/// One of the session's methods.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    BeginWith,
    BeginStream,
    Note,
    Slot,
    Repeat,
    Payload,
    /// Not a method: more of the last stream.
    StreamOn,
    Fetch,
}

/// What a read came to.
#[derive(Debug)]
pub struct Got {
    pub outcome: Outcome,
    /// What was delivered, unless the read has no destination.
    pub bytes: Option<Vec<u8>>,
    /// The read was for this many bytes, which is fewer than asked if a string's slot was short.
    pub wanted: usize,
}

#[repr(align(4096))]
struct Pages {
    _bytes: [u8; MAX_STABLE + 2 * PAGE_SIZE],
}

pub struct Caller {
    pub session: Session<TestMemory>,
    pub user: User,
    books: Rc<RefCell<Books>>,
    /// The limit of the stream that is open, if there is one.
    pub stream: Option<UserAddr>,
    /// The stable destinations of this operation.
    staged: Vec<NonNull<Pages>>,
}

impl Caller {
    pub fn new(rules: Rules, buffer_size: usize, user_size: usize) -> Self {
        let memory = TestMemory::default();
        let books = memory.0.clone();
        let session = Session::new(memory, buffer_size, &KEY, rules, ()).unwrap();
        books.borrow_mut().asked.clear();
        Self {
            session,
            user: User::new(user_size),
            books,
            stream: None,
            staged: Vec::new(),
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
        self.stream = None;
        self.session.summary(&self.user)
    }

    /// Writes other values over `len` bytes, as the operation's own output.
    pub fn output(&mut self, addr: usize, len: usize) {
        self.stream = None;
        self.user.change(addr..addr + len);
        self.session.wrote(&self.user, UserAddr(addr), len);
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

    /// Makes a read by `route`, unless that declines or is not for such reads.
    pub fn read(&mut self, route: Route, read: Read) -> Option<Got> {
        let open = self.stream.take();
        match route {
            Route::Fetch => self.fetch(read),
            _ if read.origin != 0 || read.purpose() == Purpose::Monitor => None,
            Route::BeginWith | Route::Note | Route::Slot => self.fill_slot(route, read),
            Route::Repeat => self.repeat(read),
            _ => self.send(route, read, open),
        }
    }

    /// Has `deliver` read into a destination for `read`, and returns what arrived there.
    fn with_dest(
        &mut self,
        read: Read,
        deliver: impl FnOnce(&mut Self, Dest<'_>) -> Outcome,
    ) -> Got {
        let mut room = vec![POISON; read.len + 1];
        let (start, stable) = match read.shape {
            Shape::Length | Shape::Zeroes => (std::ptr::null_mut(), false),
            Shape::Stable(offset) => {
                assert!(offset < PAGE_SIZE && read.len <= MAX_STABLE);
                let _bytes = [POISON; size_of::<Pages>()];
                let pages = NonNull::from(Box::leak(Box::new(Pages { _bytes })));
                self.staged.push(pages);
                (pages.as_ptr().cast::<u8>().wrapping_add(offset), true)
            }
            _ => (room.as_mut_ptr(), false),
        };
        // SAFETY: There is room. Stable pages are left alone until `unstage` or `drop`.
        let outcome = deliver(self, unsafe { Dest::new(start, read.len, stable) });
        let bytes = (!start.is_null()).then(|| {
            // SAFETY: Either destination has one byte more than was asked for, all initialised.
            let (bytes, rest) =
                unsafe { std::slice::from_raw_parts(start, read.len + 1) }.split_at(outcome.len);
            assert!(rest == vec![POISON; rest.len()], "delivered too much");
            bytes.to_vec()
        });
        Got {
            outcome,
            bytes,
            wanted: read.len,
        }
    }

    fn fetch(&mut self, read: Read) -> Option<Got> {
        let sample =
            matches!(read.shape, Shape::Word(_)).then(|| self.user.load(read.addr, read.len));
        if sample
            .as_ref()
            .is_some_and(|sample| sample.len() < read.len)
        {
            return None;
        }
        Some(self.with_dest(read, |this, dest| {
            let fetch = Fetch {
                addr: UserAddr(read.addr),
                dest,
                until: read.until(),
                intent: read.intent,
                origin: Origin(read.origin),
                sample: sample.as_deref(),
            };
            this.session.fetch(&mut this.user, fetch)
        }))
    }

    fn fill_slot(&mut self, route: Route, read: Read) -> Option<Got> {
        let addr = UserAddr(read.addr);
        let miss = match read.shape {
            Shape::Copy | Shape::Stable(_) => Miss::copy(addr, read.len, read.purpose()),
            Shape::String | Shape::Length => Miss::string(addr, read.len),
            Shape::Word(width) if (0..read.len).all(|at| self.user.is_readable(read.addr + at)) => {
                Miss::word(addr, width)
            }
            _ => return None,
        };
        let slot = match route {
            Route::BeginWith => self.session.begin_with(miss),
            Route::Note => self.session.note(miss).ok(),
            _ => self.session.slot(&self.user, miss),
        }?;
        let wanted = slot.room();
        let mut bytes = self.user.load(read.addr, wanted);
        let mut outcome = reached(bytes.len(), wanted);
        if let Some(nul) = bytes
            .iter()
            .position(|&byte| byte == 0 && read.until() == Until::Zero)
        {
            bytes.truncate(nul + 1);
            (outcome.len, outcome.status) = (nul + 1, Status::Found);
        }
        match read.shape {
            Shape::Word(_) => slot.fill_word(
                bytes
                    .iter()
                    .rfold(0, |word, &byte| word << 8 | u64::from(byte)),
            ),
            _ if bytes.len().is_multiple_of(2) => slot.fill(&bytes),
            // As the module's C does it.
            _ => {
                let (start, end) = slot.into_raw();
                // SAFETY: The slot has room for these bytes, and the end moves past just them.
                unsafe {
                    start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
                    (*end).0 += bytes.len();
                }
            }
        }
        Some(Got {
            outcome,
            bytes: Some(bytes),
            wanted,
        })
    }

    fn repeat(&mut self, read: Read) -> Option<Got> {
        let miss = Miss::copy(UserAddr(read.addr), read.len, read.purpose());
        let held = (self.session.repeat(miss)).filter(|_| read.until() == Until::End)?;
        if self.user.load(read.addr, read.len) != held.bytes {
            // The fetch that follows is the one that counts.
            self.user.reads.clear();
            return None;
        }
        Some(Got {
            outcome: Outcome {
                doubled: held.doubled,
                ..reached(read.len, read.len)
            },
            bytes: Some(held.bytes.to_vec()),
            wanted: read.len,
        })
    }

    fn send(&mut self, route: Route, read: Read, open: Option<UserAddr>) -> Option<Got> {
        let addr = UserAddr(read.addr);
        if !matches!(read.intent, Intent::Payload(size) if self.session.is_bulk(size)) {
            return None;
        }
        let mut taken = false;
        let got = self.with_dest(read, |this, dest| {
            let start = dest.start().expect("payload has a destination").as_ptr();
            let follows_on = read.addr == this.user.streamed_to;
            this.stream = match route {
                Route::BeginStream => this
                    .session
                    .begin_stream(addr, &dest)
                    .map(|stream| stream.limit),
                Route::StreamOn => {
                    open.filter(|limit| follows_on && read.addr + read.len <= limit.0)
                }
                _ => match this.session.payload(&mut this.user, addr, dest) {
                    Some(Payload::Pinned(len)) => {
                        taken = true;
                        return reached(len, read.len);
                    }
                    Some(Payload::Stream(stream)) => Some(stream.limit),
                    None => None,
                },
            };
            if this.stream.is_none() {
                return reached(0, 0);
            }
            taken = true;
            // SAFETY: It is the destination that was offered, which the session has let go of.
            let len = this
                .user
                .read(addr, unsafe { Dest::new(start, read.len, false) });
            this.user.streamed_to = read.addr + len;
            reached(len, read.len)
        });
        taken.then_some(got)
    }
}

fn reached(len: usize, wanted: usize) -> Outcome {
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
