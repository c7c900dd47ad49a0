// SPDX-License-Identifier: GPL-2.0

//! A task's fetches, offered to the engine as the module offers them.
//!
//! This follows module/sys/hook/quick/, down to which cases have a function of their own. Left
//! out are the counters, the test of the settings and the switch to user access, which exist only
//! in the kernel. `memcpy` stands in for the kernel's own copy.

use std::mem;

use firstfetch_engine::{
    Dest, Fetch, Intent, Key, Missed, Origin, Purpose, Rules, Searched, Session, Status, Until,
    UserAddr, Want, MIN_HEAD_SIZE, PAGE_SIZE,
};

use crate::call::{Access, Call, Read};
use crate::native::{Heap, Pages, User};
use crate::pointer::Pointer;
use crate::x86::{self, uaccess};

const MAX_BYTES: usize = 64 << 20;
const FIRST_VALUE: u8 = 1;

/// The time that a digest takes does not depend on its key.
static KEY: Key = Key::blank();

/// Makes one call, again and again.
///
/// # Invariants
///
/// `user` and `destination` each have room for all of the call's accesses, and a page more.
pub struct Task {
    session: Session<Heap>,
    /// The call has fetched.
    used: bool,
    /// The call has borrowed, so its end is not free.
    cleanup: bool,
    /// How many fetches the quick step has left to `Session::fetch`.
    pub slow_fetches: usize,
    call: Call,
    /// The kernel's copy of the array that a gather's parts come from.
    segments: Vec<(UserAddr, usize)>,
    user: Pages,
    destination: Pages,
    /// The session lives here, so this is dropped after it.
    heads: Pages,
}

impl Task {
    pub fn new(call: &Call) -> Self {
        let rules = Rules {
            enforce: true,
            quick: true,
            tree_threshold: call.tree_threshold,
            buffer_size: PAGE_SIZE,
            max_bytes: MAX_BYTES,
            pin_limit: 0,
            bulk_size: 0,
            monitored: false,
            hears_writes: false,
        };
        let mut heads = Pages::new(2 * MIN_HEAD_SIZE, 0);
        // SAFETY: Only the session uses the heads, and they outlive it.
        let heap = unsafe { Heap::new(heads.start()) };
        let size = call.extent() + PAGE_SIZE;
        let (mut user, mut segments) = (Pages::new(size, FIRST_VALUE), Vec::new());
        for access in &call.accesses {
            match access.read {
                Read::String => user.bytes()[access.offset + access.len - 1] = 0,
                Read::Gather(_) => {
                    segments.extend(access.parts().map(|at| (user.addr(at), access.len)))
                }
                _ => {}
            }
        }
        Self {
            session: Session::new(heap, MIN_HEAD_SIZE, &KEY, rules, ()).expect("out of memory"),
            used: false,
            cleanup: false,
            slow_fetches: 0,
            call: call.clone(),
            segments,
            user,
            destination: Pages::new(size, 0),
            heads,
        }
    }

    /// One system call.
    #[inline(never)]
    pub fn call(&mut self) {
        self.read_all();
        self.end();
    }

    /// Takes the task, its session and the bytes that it copies out of the caches.
    pub fn evict(&mut self) {
        // SAFETY: All of these are the task's own.
        unsafe {
            x86::evict(self.heads.start(), 2 * MIN_HEAD_SIZE);
            x86::evict(self.user.start(), self.call.extent());
            x86::evict(self.destination.start(), self.call.extent());
            x86::evict(self.segments.as_ptr(), size_of_val(&self.segments[..]));
            x86::evict(self, size_of::<Self>());
        }
    }

    /// Panics unless the call delivers its bytes, and keeps them from changing.
    pub fn check(&mut self) {
        let (first, accesses) = (self.user.bytes().to_vec(), self.call.accesses.clone());
        let arrived = |task: &mut Self, access: &Access, parts: usize| {
            let bytes = task.destination.bytes()[..parts * access.len].iter_mut();
            let wanted = access
                .parts()
                .take(parts)
                .flat_map(|at| &first[at..][..access.len]);
            bytes
                .map(|byte| mem::replace(byte, u8::MAX))
                .eq(wanted.copied())
        };
        self.destination.bytes().fill(u8::MAX);
        self.read_all();
        let last = accesses.last().expect("a call that reads nothing");
        assert!(
            arrived(self, last, last.parts().count()),
            "the bytes did not arrive"
        );
        if self.call.is_hooked {
            self.user.bytes().fill(!FIRST_VALUE);
            for access in &accesses {
                let is_payload = matches!(access.read, Read::Extent | Read::Gather(_));
                let addr = self.user.addr(access.offset);
                match self.fetch(0, addr, access.len, Intent::Argument) {
                    Status::Done => assert!(arrived(self, access, 1), "a second value was fetched"),
                    status => assert!(status == Status::Refused && is_payload),
                }
            }
            self.user.bytes().copy_from_slice(&first);
        }
        self.end();
    }

    #[inline(always)]
    fn read_all(&mut self) {
        for at in 0..self.call.accesses.len() {
            let Access { read, offset, len } = self.call.accesses[at];
            let addr = self.user.addr(offset);
            match (read, self.call.is_hooked) {
                (Read::Copy, true) if len >= uaccess::BLOCK_MIN => self.copy_any(0, addr, len),
                (Read::Copy, true) if self.used => self.copy_later(addr, len),
                (Read::Copy, true) => self.copy_first(addr, len),
                (Read::Extent, true) => self.payload(addr, len),
                (Read::Copy | Read::Extent, false) => self.plain(0, addr, len),
                (Read::Word, is_hooked) => self.get_user(addr, is_hooked),
                (Read::String, true) => self.string(addr),
                (Read::String, false) => self.plain_string(addr),
                (Read::Gather(parts), is_hooked) => self.gather(parts * len, is_hooked),
            }
        }
    }

    #[inline(always)]
    fn end(&mut self) {
        self.used = false;
        if mem::take(&mut self.cleanup) {
            self.session.end(false);
        }
    }

    /// The source at `addr`, and `len` bytes of the destination from offset `at`.
    #[inline(always)]
    fn ends(&mut self, at: usize, addr: UserAddr, len: usize) -> (Pointer, Dest<'static>) {
        // SAFETY: By the invariant both have the room, and each is used for one step.
        unsafe {
            (
                Pointer::new(addr),
                Dest::new(self.destination.start().add(at), len, false),
            )
        }
    }

    /// Runs `append` on the session. It is inlined twice, since much is known of an empty log.
    #[inline(always)]
    fn with_log<R>(&mut self, append: impl FnOnce(&mut Session<Heap>) -> R) -> R {
        if self.used {
            return append(&mut self.session);
        }
        assert!(self.session.begin());
        self.used = true;
        append(&mut self.session)
    }

    #[inline(never)]
    fn plain(&mut self, at: usize, addr: UserAddr, len: usize) {
        // SAFETY: By the invariant.
        unsafe { (self.destination.start().add(at)).copy_from_nonoverlapping(addr.0 as _, len) };
    }

    #[inline(never)]
    fn plain_string(&mut self, addr: UserAddr) {
        // SAFETY: By the invariant there is room for a page, which is whole words.
        unsafe { uaccess::read_string(self.destination.start(), addr.0, PAGE_SIZE) };
    }

    #[inline(never)]
    fn copy_first(&mut self, addr: UserAddr, len: usize) {
        if len < uaccess::BLOCK_MIN && !self.used {
            return self.copy(0, addr, len);
        }
        unreachable!("the caller has tested both");
    }

    #[inline(never)]
    fn copy_later(&mut self, addr: UserAddr, len: usize) {
        if len < uaccess::BLOCK_MIN && self.used {
            return self.copy(0, addr, len);
        }
        unreachable!("the caller has tested both");
    }

    #[inline(never)]
    fn copy_any(&mut self, at: usize, addr: UserAddr, len: usize) {
        self.copy(at, addr, len);
    }

    #[inline(always)]
    fn copy(&mut self, at: usize, addr: UserAddr, len: usize) {
        let (mut source, dest) = self.ends(at, addr, len);
        match self.with_log(
            #[inline(always)]
            |log| log.copy(&mut source, dest, Purpose::Argument),
        ) {
            Ok(()) => {}
            Err(Missed::Crowded) => self.repeat(at, addr, len),
            Err(_) => self.serve(at, addr, len, Intent::Argument),
        }
    }

    /// Goes on with what follows the first `done` bytes of a copy.
    #[inline(always)]
    fn go_on(&mut self, at: usize, addr: UserAddr, len: usize, done: usize) {
        if done < len {
            self.copy_any(at + done, UserAddr(addr.0 + done), len - done);
        }
    }

    #[inline(never)]
    fn repeat(&mut self, at: usize, addr: UserAddr, len: usize) {
        let (mut source, dest) = self.ends(at, addr, len);
        match self.session.repeat(&mut source, dest, Purpose::Argument) {
            Ok(repeated) => self.go_on(at, addr, len, repeated.len),
            Err(Missed::Crowded) => self.append_free(at, addr, len),
            Err(_) => self.serve(at, addr, len, Intent::Argument),
        }
    }

    /// Appends as much of a copy as a search finds free.
    #[inline(never)]
    fn append_free(&mut self, at: usize, addr: UserAddr, len: usize) {
        match self.search(addr, len) {
            Searched::Free(free) => {
                let (mut source, dest) = self.ends(at, addr, free.min(len));
                assert!((self.session.copy(&mut source, dest, Purpose::Argument)).is_ok());
                self.go_on(at, addr, len, free.min(len));
            }
            Searched::Held => self.repeat(at, addr, len),
            Searched::Declined => self.serve(at, addr, len, Intent::Argument),
        }
    }

    /// Makes room for a copy of `len` bytes, and searches for `addr`. What it finds free is no more
    /// than there is room for.
    #[inline(never)]
    fn search(&mut self, addr: UserAddr, len: usize) -> Searched {
        let want = Want::Bytes(len);
        if self.session.lacks_room(want) {
            // SAFETY: Making room reads no user memory.
            let has_room = self.session.make_room(&mut unsafe { User::new() }, want);
            self.cleanup |= self.session.is_borrowing();
            if !has_room {
                return Searched::Declined;
            }
        }
        match self.session.search(addr) {
            Searched::Free(free) => Searched::Free(free.min(self.session.room())),
            other => other,
        }
    }

    #[inline(never)]
    fn get_user(&mut self, addr: UserAddr, is_hooked: bool) {
        // SAFETY: By the invariant both places have room for a word.
        let value = unsafe {
            let value = (addr.0 as *const u64).read_unaligned();
            self.destination.start().cast::<u64>().write(value);
            value
        };
        if is_hooked {
            self.word(addr, value);
        }
    }

    #[inline(never)]
    fn word(&mut self, addr: UserAddr, value: u64) {
        let appended = self.with_log(
            #[inline(always)]
            |log| log.word(addr, value, size_of::<u64>()),
        );
        if appended.is_err() {
            self.search_word(addr, value);
        }
    }

    /// No benchmark repeats a word, so this leaves out the module's try at that.
    #[inline(never)]
    fn search_word(&mut self, addr: UserAddr, value: u64) {
        match self.search(addr, size_of::<u64>()) {
            Searched::Free(free) if free >= size_of::<u64>() => self.word(addr, value),
            _ => self.serve(0, addr, size_of::<u64>(), Intent::Argument),
        }
    }

    #[inline(never)]
    fn string(&mut self, addr: UserAddr) {
        let (mut source, dest) = self.ends(0, addr, PAGE_SIZE);
        let appended = self.with_log(
            #[inline(always)]
            |log| log.string(&mut source, dest),
        );
        assert!(appended.is_ok());
    }

    #[inline(never)]
    fn payload(&mut self, addr: UserAddr, len: usize) {
        let (_, dest) = self.ends(0, addr, len);
        // SAFETY: All the bytes are copied next.
        match self.with_log(|log| unsafe { log.payload(addr, &dest, 0) }) {
            Ok(_) => self.plain(0, addr, len),
            Err(_) => self.serve(0, addr, len, Intent::Payload(len as u64)),
        }
    }

    #[inline(never)]
    fn gather(&mut self, len: usize, is_hooked: bool) {
        if is_hooked {
            self.with_log(|_| ());
            let recorded = self.session.gather(self.segments.iter().copied(), len);
            assert!(recorded.is_ok_and(|recorded| recorded.len == len));
        }
        (0..self.segments.len()).fold(0, |done, at| {
            let (addr, len) = self.segments[at];
            self.plain(done, addr, len);
            done + len
        });
    }

    #[inline(never)]
    fn serve(&mut self, at: usize, addr: UserAddr, len: usize, intent: Intent) {
        self.slow_fetches += 1;
        assert_eq!(self.fetch(at, addr, len, intent), Status::Done);
    }

    fn fetch(&mut self, at: usize, addr: UserAddr, len: usize, intent: Intent) -> Status {
        let fetch = Fetch {
            addr,
            dest: self.ends(at, addr, len).1,
            until: Until::End,
            intent,
            origin: Origin::default(),
            sample: None,
        };
        // SAFETY: By the invariant.
        let status = self
            .session
            .fetch(&mut unsafe { User::new() }, fetch)
            .status;
        self.cleanup |= self.session.is_borrowing();
        status
    }
}
