// SPDX-License-Identifier: GPL-2.0

//! A cache whose "user memory" is a vector, and whose buffers come from the heap.

use std::alloc::{self, Layout};
use std::ptr::{self, NonNull};

use firstfetch_engine::{
    Cache, Event, Fetch, Host, Limits, Memory, Origin, Purpose, RegionKind, Staging, Status, Until,
    UserAddr,
};

const BUFFER_SIZE: usize = 4096;
const MAX_BYTES: usize = 64 << 20;
const USER_SIZE: usize = 4 << 20;
const USER_BASE: usize = 0x1000_0000;

struct Heap {
    user: Vec<u8>,
    /// Freed buffers are used again, as a slab cache's are.
    spare: Vec<NonNull<u8>>,
}

fn new_buffer() -> NonNull<u8> {
    let layout = Layout::new::<[usize; BUFFER_SIZE / size_of::<usize>()]>();
    // SAFETY: The layout is not empty.
    NonNull::new(unsafe { alloc::alloc(layout) }).expect("out of memory")
}

// SAFETY: Every buffer has `BUFFER_SIZE` aligned bytes and one owner. Nothing is pinned.
unsafe impl Memory for Heap {
    fn alloc(&mut self, _: RegionKind, size: usize) -> Option<NonNull<u8>> {
        assert_eq!(size, BUFFER_SIZE);
        Some(self.spare.pop().unwrap_or_else(new_buffer))
    }

    unsafe fn free(&mut self, _: RegionKind, buffer: NonNull<u8>, _: usize) {
        self.spare.push(buffer);
    }

    unsafe fn pin(&mut self, _: *const u8) {
        unreachable!("no fetch is stable");
    }

    unsafe fn unpin(&mut self, _: *const u8) {
        unreachable!("no fetch is stable");
    }
}

// SAFETY: `read` fills all `len` bytes.
unsafe impl Host for Heap {
    unsafe fn read(&mut self, dst: *mut u8, src: UserAddr, len: usize) -> usize {
        let bytes = &self.user[src.0 - USER_BASE..][..len];
        // SAFETY: The caller's `dst` has room, and is not in `self.user`.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), dst, len) };
        len
    }

    fn notify(&mut self, _: Event) {}
}

/// One task's view. Its buffers last as long as the process.
pub struct Task {
    cache: Cache,
    heap: Heap,
    destination: Vec<u8>,
}

impl Task {
    pub fn new(tree_threshold: usize) -> Self {
        let limits = Limits {
            tree_threshold,
            max_bytes: MAX_BYTES,
            pin_limit: 0,
        };
        let head = || NonNull::slice_from_raw_parts(new_buffer(), BUFFER_SIZE);
        Self {
            // SAFETY: The heads are new, aligned and large enough, and `heap` is the only `Memory`.
            cache: unsafe { Cache::new(head(), head(), BUFFER_SIZE, limits) },
            heap: Heap {
                user: vec![1; USER_SIZE],
                spare: Vec::new(),
            },
            destination: vec![0; USER_SIZE],
        }
    }

    /// One system call, which fetches `len` bytes at each of `offsets`.
    pub fn call(&mut self, offsets: &[usize], len: usize, purpose: Purpose) {
        let staging = match purpose {
            Purpose::Payload => Staging::Direct,
            _ => Staging::Private,
        };
        for &offset in offsets {
            let fetch = Fetch {
                addr: UserAddr(USER_BASE + offset),
                len,
                dst: NonNull::new(self.destination[..len].as_mut_ptr()),
                until: Until::End,
                purpose,
                staging,
                origin: Origin::default(),
                enforce: true,
            };
            // SAFETY: The destination has `len` bytes, and is no memory of the cache's.
            let outcome = unsafe { self.cache.fetch(&mut self.heap, fetch) };
            assert_eq!((outcome.status, outcome.len), (Status::Done, len));
        }
        self.cache.clear(&mut self.heap);
    }
}
