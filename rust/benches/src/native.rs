// SPDX-License-Identifier: GPL-2.0

//! The engine's surroundings on the host: buffers from the heap, and the process's own memory as
//! that of the user.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

use firstfetch_engine::{
    Buffer, Dest, Event, Host, Memory, Need, Page, RegionKind, UserAddr, LARGE_BUFFER_SIZE,
    MIN_HEAD_SIZE, PAGE_SIZE,
};

use crate::x86::nospec;

#[derive(Clone)]
#[repr(C, align(4096))]
struct Frame([u8; PAGE_SIZE]);

/// Bytes that start on a page, as the kernel's buffers do.
///
/// Their place must not be left to the allocator. On AMD's Zen 3, `rep movsb` is some 25 times
/// slower when its destination lies 1 to 31 bytes past its source, counted within a page. glibc
/// uses it to copy a page, and puts two large blocks just 16 bytes apart in that sense.
pub struct Pages(Vec<Frame>);

impl Pages {
    pub fn new(len: usize, byte: u8) -> Self {
        Self(vec![Frame([byte; PAGE_SIZE]); len.div_ceil(PAGE_SIZE)])
    }

    #[inline(always)]
    pub fn start(&mut self) -> *mut u8 {
        self.0.as_mut_ptr().cast()
    }

    /// The address of the byte at `offset`.
    #[inline(always)]
    pub fn addr(&mut self, offset: usize) -> UserAddr {
        UserAddr(self.start() as usize + offset)
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        let len = self.0.len() * PAGE_SIZE;
        // SAFETY: The pages are initialised bytes with no padding, and are borrowed.
        unsafe { std::slice::from_raw_parts_mut(self.start(), len) }
    }
}

/// How many sizes of buffer there are: the powers of two from a page on.
const ORDERS: usize = order(LARGE_BUFFER_SIZE) + 1;

const fn order(size: usize) -> usize {
    (size / PAGE_SIZE).ilog2() as usize
}

fn layout(order: usize) -> Layout {
    Layout::array::<Frame>(1 << order).expect("a huge buffer")
}

/// Freed buffers are used again, as a slab cache's are.
pub struct Heap {
    heads: *mut u8,
    free: [Vec<NonNull<u8>>; ORDERS],
}

impl Heap {
    /// # Safety
    ///
    /// `heads` is aligned room for two of [`MIN_HEAD_SIZE`], for one session alone.
    pub unsafe fn new(heads: *mut u8) -> Self {
        let free = Default::default();
        Self { heads, free }
    }
}

// SAFETY: Every buffer has the aligned bytes that were asked for, and one owner. Nothing is pinned.
unsafe impl Memory for Heap {
    fn alloc(&mut self, buffer: Buffer, _: Need) -> Option<NonNull<u8>> {
        if !buffer.borrowed {
            assert_eq!(buffer.size, MIN_HEAD_SIZE);
            let offset = usize::from(buffer.kind == RegionKind::Data) * MIN_HEAD_SIZE;
            return NonNull::new(self.heads.wrapping_add(offset));
        }
        let order = order(buffer.size);
        assert_eq!(buffer.size, PAGE_SIZE << order);
        // SAFETY: The layout is not empty.
        (self.free[order].pop()).or_else(|| NonNull::new(unsafe { alloc::alloc(layout(order)) }))
    }

    unsafe fn free(&mut self, buffer: Buffer, start: NonNull<u8>) {
        if buffer.borrowed {
            self.free[order(buffer.size)].push(start);
        }
    }

    fn pin(&mut self, _: &Dest<'_>) -> Option<Page> {
        None
    }

    unsafe fn unpin(&mut self, _: Page) {
        unreachable!("nothing is pinned");
    }

    fn is_atomic(&self) -> bool {
        false
    }

    fn is_reentrant(&self) -> bool {
        false
    }

    fn mask_below(index: usize, size: usize) -> usize {
        nospec::mask_below(index, size)
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        for (order, free) in self.free.iter().enumerate() {
            for start in free {
                // SAFETY: It came from `alloc` with this layout, and has been given back.
                unsafe { alloc::dealloc(start.as_ptr(), layout(order)) };
            }
        }
    }
}

/// Reads this process's memory, for `Session::fetch`.
pub struct User(());

impl User {
    /// # Safety
    ///
    /// It is asked only for memory that is mapped and initialised.
    pub unsafe fn new() -> Self {
        Self(())
    }
}

// SAFETY: `read` fills the whole destination.
unsafe impl Host for User {
    fn read(&mut self, src: UserAddr, dest: Dest<'_>) -> usize {
        let start = dest.start().expect("a read into nowhere").as_ptr();
        // SAFETY: The source can be read. The destination has this room, and is elsewhere.
        unsafe { start.copy_from_nonoverlapping(src.0 as *const u8, dest.room()) };
        dest.room()
    }

    fn notify(&mut self, _: Event) {}
}
