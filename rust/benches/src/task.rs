// SPDX-License-Identifier: GPL-2.0

//! A task's fetches, offered to the engine in the order that the module offers them.
//!
//! This follows module/hooks.rs and module/scope/quick.rs. Left out are the ticket, the counters
//! and the switch to user access, which exist only in the kernel. `memcpy` stands in for the
//! copying in module/arch/.

use std::mem;

use firstfetch_engine::{
    Dest, Fetch, Intent, Key, Miss, Origin, Payload, Purpose, Rules, Session, Slot, Status, Until,
    UserAddr, Width, PAGE_SIZE,
};

use crate::native::{Heap, Pages, User, USER_BASE};

const MAX_BYTES: usize = 64 << 20;
const FIRST_VALUE: u8 = 1;

/// The time that a digest takes does not depend on its key.
static KEY: Key = Key::blank();

/// How the kernel reads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Read {
    /// A copy with no engine behind it.
    Plain,
    /// `copy_from_user`.
    Copy,
    /// `get_user` of eight bytes.
    Word,
    /// Bulk payload, of which only the extent is held.
    Extent,
}

pub struct Task {
    session: Session<Heap>,
    user: User,
    destination: Pages,
    /// The call has fetched.
    started: bool,
    /// The call has borrowed, so its end is not free.
    cleanup: bool,
}

impl Task {
    /// A task with `size` bytes of user memory.
    pub fn new(size: usize, tree_threshold: usize) -> Self {
        let rules = Rules {
            enforce: true,
            tree_threshold,
            max_bytes: MAX_BYTES,
            pin_limit: 0,
            bulk_size: 0,
            monitored: false,
            hears_writes: false,
        };
        let session = Session::new(Heap::default(), PAGE_SIZE, &KEY, rules, ());
        Self {
            session: session.expect("out of memory"),
            user: User {
                memory: Pages::new(size, FIRST_VALUE),
                streamed_to: USER_BASE,
            },
            destination: Pages::new(size, 0),
            started: false,
            cleanup: false,
        }
    }

    /// One system call, which reads `len` bytes at each of `offsets`.
    #[inline(never)]
    pub fn call(&mut self, read: Read, offsets: &[usize], len: usize) {
        self.read_all(read, offsets, len);
        self.end();
    }

    /// Panics unless such a call delivers its bytes, and keeps them from changing.
    pub fn check(&mut self, read: Read, offsets: &[usize], len: usize) {
        let delivered = |task: &mut Self| {
            let bytes = &mut task.destination.bytes()[..len];
            bytes.iter_mut().all(|byte| mem::take(byte) == FIRST_VALUE)
        };
        self.read_all(read, offsets, len);
        assert!(delivered(self), "the bytes did not arrive");
        if read != Read::Plain {
            self.user.memory.bytes().fill(!FIRST_VALUE);
            for offset in offsets {
                match self.serve(UserAddr(USER_BASE.0 + offset), len, Intent::Argument) {
                    Status::Done => assert!(delivered(self), "a second value was fetched"),
                    status => assert!(status == Status::Refused && read == Read::Extent),
                }
            }
            self.user.memory.bytes().fill(FIRST_VALUE);
        }
        self.end();
    }

    #[inline(always)]
    fn read_all(&mut self, read: Read, offsets: &[usize], len: usize) {
        for offset in offsets {
            let addr = UserAddr(USER_BASE.0 + offset);
            match read {
                Read::Plain => self.plain(addr, len),
                Read::Copy => self.copy(addr, len),
                Read::Word => self.word(addr),
                Read::Extent => self.payload(addr, len),
            }
        }
    }

    #[inline(always)]
    fn end(&mut self) {
        self.started = false;
        if mem::take(&mut self.cleanup) {
            self.session.end(false);
        }
    }

    #[inline(always)]
    fn plain(&mut self, addr: UserAddr, len: usize) {
        self.destination.bytes()[..len].copy_from_slice(self.user.at(addr, len));
    }

    #[inline(always)]
    fn copy(&mut self, addr: UserAddr, len: usize) {
        let miss = Miss::copy(addr, len, Purpose::Argument);
        self.hold(miss, addr, len, |slot, source, destination| {
            let (bytes, end) = slot.into_raw();
            // SAFETY: A copy's slot has room for all of it, and its end moves past just that.
            unsafe {
                bytes.copy_from_nonoverlapping(source.as_ptr(), len);
                end.write(UserAddr(addr.0 + len));
                bytes.copy_to_nonoverlapping(destination.as_mut_ptr(), len);
            }
        });
    }

    #[inline(always)]
    fn word(&mut self, addr: UserAddr) {
        let miss = Miss::word(addr, Width::Eight);
        self.hold(miss, addr, 8, |slot, source, destination| {
            let word = source.try_into().expect("eight bytes");
            slot.fill_word(u64::from_le_bytes(word));
            destination.copy_from_slice(&word);
        });
    }

    /// Tries the quick ways, cheapest first, and then the one that serves any fetch.
    #[inline(always)]
    fn hold(
        &mut self,
        miss: Miss,
        addr: UserAddr,
        len: usize,
        fill: impl FnOnce(Slot<'_>, &[u8], &mut [u8]),
    ) {
        let destination = &mut self.destination.bytes()[..len];
        if !mem::replace(&mut self.started, true) {
            if let Some(slot) = self.session.begin_with(miss) {
                return fill(slot, self.user.at(addr, len), destination);
            }
            self.session.begin();
        }
        if let Ok(slot) = self.session.note(miss) {
            return fill(slot, self.user.at(addr, len), destination);
        }
        if let Some(slot) = self.session.slot(&self.user, miss) {
            return fill(slot, self.user.at(addr, len), destination);
        }
        assert_eq!(self.serve(addr, len, Intent::Argument), Status::Done);
    }

    #[inline(always)]
    fn payload(&mut self, addr: UserAddr, len: usize) {
        let dest = Dest::from(&mut self.destination.bytes()[..len]);
        let first = !mem::replace(&mut self.started, true);
        let streams = first && self.session.begin_stream(addr, &dest).is_some()
            || matches!(
                self.session.payload(&mut self.user, addr, dest),
                Some(Payload::Stream(_))
            );
        if streams {
            self.plain(addr, len);
            self.user.streamed_to = UserAddr(addr.0 + len);
        } else {
            let intent = Intent::Payload(len as u64);
            assert_eq!(self.serve(addr, len, intent), Status::Done);
        }
    }

    #[inline(never)]
    fn serve(&mut self, addr: UserAddr, len: usize, intent: Intent) -> Status {
        let fetch = Fetch {
            addr,
            dest: Dest::from(&mut self.destination.bytes()[..len]),
            until: Until::End,
            intent,
            origin: Origin::default(),
            sample: None,
        };
        let status = self.session.fetch(&mut self.user, fetch).status;
        self.cleanup |= self.session.is_borrowing();
        status
    }
}
