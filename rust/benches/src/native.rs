// SPDX-License-Identifier: GPL-2.0

//! The engine's surroundings on the host: buffers from the heap, and a vector as "user memory".

use std::alloc::{self, Layout};
use std::ptr::NonNull;

use firstfetch_engine::{Buffer, Dest, Event, Host, Memory, Need, UserAddr, PAGE_SIZE};

/// The address of the first byte of [`User`].
pub const USER_BASE: UserAddr = UserAddr(0x1000_0000);

#[derive(Clone)]
#[repr(C, align(4096))]
struct Page([u8; PAGE_SIZE]);

/// Bytes that start on a page, as the kernel's buffers do.
///
/// Their place must not be left to the allocator. On AMD's Zen 3, `rep movsb` is some 25 times
/// slower when its destination lies 1 to 31 bytes past its source, counted within a page. glibc
/// uses it to copy a page, and puts two large blocks just 16 bytes apart in that sense.
pub struct Pages(Vec<Page>);

impl Pages {
    pub fn new(len: usize, byte: u8) -> Self {
        Self(vec![Page([byte; PAGE_SIZE]); len.div_ceil(PAGE_SIZE)])
    }

    #[inline(always)]
    pub fn bytes(&mut self) -> &mut [u8] {
        let len = self.0.len() * PAGE_SIZE;
        // SAFETY: The pages are initialised bytes with no padding, and are borrowed.
        unsafe { std::slice::from_raw_parts_mut(self.0.as_mut_ptr().cast(), len) }
    }
}

/// Freed buffers are used again, as a slab cache's are.
#[derive(Default)]
pub struct Heap(Vec<NonNull<u8>>);

// SAFETY: Every buffer has `PAGE_SIZE` aligned bytes and one owner. Nothing is pinned.
unsafe impl Memory for Heap {
    fn alloc(&mut self, buffer: Buffer, _: Need) -> Option<NonNull<u8>> {
        assert_eq!(buffer.size, PAGE_SIZE);
        // SAFETY: The layout is not empty.
        (self.0.pop()).or_else(|| NonNull::new(unsafe { alloc::alloc(Layout::new::<Page>()) }))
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

    fn is_reentrant(&self) -> bool {
        false
    }

    fn mask_below(index: usize, size: usize) -> usize {
        usize::from(index < size).wrapping_neg()
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        for start in self.0.drain(..) {
            // SAFETY: It came from `alloc` with this layout, and has been given back.
            unsafe { alloc::dealloc(start.as_ptr(), Layout::new::<Page>()) };
        }
    }
}

pub struct User {
    pub memory: Pages,
    /// How far the last stream has been copied.
    pub streamed_to: UserAddr,
}

impl User {
    #[inline(always)]
    pub fn at(&mut self, addr: UserAddr, len: usize) -> &[u8] {
        &self.memory.bytes()[addr.0 - USER_BASE.0..][..len]
    }
}

// SAFETY: `read` fills the whole destination.
unsafe impl Host for User {
    fn read(&mut self, src: UserAddr, dest: Dest<'_>) -> usize {
        let bytes = self.at(src, dest.room());
        let start = dest.start().expect("a read into nowhere").as_ptr();
        // SAFETY: The destination has this room, and is not in the vector.
        unsafe { start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        bytes.len()
    }

    fn streamed_to(&self) -> UserAddr {
        self.streamed_to
    }

    fn notify(&mut self, _: Event) {}
}
