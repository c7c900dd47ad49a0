// SPDX-License-Identifier: GPL-2.0

//! A session whose "user memory" is a vector, and whose buffers come from the heap.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

use firstfetch_engine::{
    Buffer, Dest, Event, Fetch, Host, Intent, Key, Memory, Need, Origin, Rules, Session, Status,
    Until, UserAddr, PAGE_SIZE,
};

const MAX_BYTES: usize = 64 << 20;
const USER_SIZE: usize = 4 << 20;
const USER_BASE: usize = 0x1000_0000;

/// The time that a digest takes does not depend on its key.
static KEY: Key = Key::blank();

/// Freed buffers are used again, as a slab cache's are.
struct Heap(Vec<NonNull<u8>>);

// SAFETY: Every buffer has `PAGE_SIZE` aligned bytes and one owner. Nothing is pinned.
unsafe impl Memory for Heap {
    fn alloc(&mut self, buffer: Buffer, _: Need) -> Option<NonNull<u8>> {
        assert_eq!(buffer.size, PAGE_SIZE);
        let layout = Layout::new::<[u64; PAGE_SIZE / size_of::<u64>()]>();
        // SAFETY: The layout is not empty.
        (self.0.pop()).or_else(|| NonNull::new(unsafe { alloc::alloc(layout) }))
    }

    unsafe fn free(&mut self, _: Buffer, start: NonNull<u8>) {
        self.0.push(start);
    }

    fn pin(&mut self, _: &Dest<'_>) -> bool {
        false
    }

    unsafe fn unpin(&mut self, _: *const u8) {
        unreachable!("nothing is pinned");
    }

    fn is_atomic(&self) -> bool {
        false
    }
}

struct User(Vec<u8>);

// SAFETY: `read` fills the whole destination.
unsafe impl Host for User {
    fn read(&mut self, src: UserAddr, dest: Dest<'_>) -> usize {
        let bytes = &self.0[src.0 - USER_BASE..][..dest.room()];
        let start = dest.start().expect("a read into nowhere").as_ptr();
        // SAFETY: The destination has this room, and is not in the vector.
        unsafe { start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        bytes.len()
    }

    fn streamed_to(&self) -> UserAddr {
        UserAddr(USER_BASE)
    }

    fn notify(&mut self, _: Event) {}
}

/// One task's view. Its buffers last as long as the process.
pub struct Task {
    session: Session<Heap>,
    user: User,
    destination: Vec<u8>,
}

impl Task {
    pub fn new(tree_threshold: usize) -> Self {
        let rules = Rules {
            enforce: true,
            tree_threshold,
            max_bytes: MAX_BYTES,
            pin_limit: 0,
            bulk_size: 0,
        };
        let session = Session::new(Heap(Vec::new()), PAGE_SIZE, &KEY, rules, ());
        Self {
            session: session.expect("out of memory"),
            user: User(vec![1; USER_SIZE]),
            destination: vec![0; USER_SIZE],
        }
    }

    /// One system call, which fetches `len` bytes at each of `offsets`.
    pub fn call(&mut self, offsets: &[usize], len: usize, intent: Intent) {
        for &offset in offsets {
            let fetch = Fetch {
                addr: UserAddr(USER_BASE + offset),
                dest: Dest::from(&mut self.destination[..len]),
                until: Until::End,
                intent,
                origin: Origin::default(),
                sample: None,
            };
            let outcome = self.session.fetch(&mut self.user, fetch);
            assert_eq!((outcome.status, outcome.len), (Status::Done, len));
        }
        self.session.end(false);
    }
}
