// SPDX-License-Identifier: GPL-2.0

//! The engine's one public type.

use core::marker::PhantomData;
use core::mem::{align_of, size_of};
use core::ptr::{self, NonNull};

use super::addr::UserAddr;
use super::cache::{Cache, Rules};
use super::dest::Dest;
use super::digest::{Digests, Key};
use super::fetch::{Fetch, Outcome};
use super::host::{Buffer, Host, Memory, RegionKind};
use super::index::{Index, Node, Unnoted};
use super::pins::Pins;
use super::quick::{Payload, Repeat, Stream};
use super::range::Range;
use super::show::Shown;
use super::slot::{Miss, Slot};
use super::store::{Room, Store, MIN_BUFFER_SIZE};
use super::summary::Summary;

/// Serves the fetches of one operation after another, such that within an operation no byte is
/// seen with two values.
///
/// [`fetch`](Self::fetch) serves any read. [`note`](Self::note), [`slot`](Self::slot) and
/// [`payload`](Self::payload) are quicker for a read that overlaps nothing, and
/// [`repeat`](Self::repeat) for one that has been made before. Those may decline. The methods can
/// be called in any order, and a caller can leave out any of the quick ones.
///
/// A session is one pointer. It lives at the start of its own first buffer, beside a `tag` of
/// its owner's.
///
/// # Invariants
///
/// It owns the metadata head that it points to, and the data head of the store in there. Both
/// came from that store's memory.
pub struct Session<M: Memory, T = ()> {
    head: NonNull<Head<M, T>>,
    owns: PhantomData<Head<M, T>>,
}

/// The start of the metadata head.
#[repr(C)]
struct Head<M, T> {
    tag: T,
    cache: Cache<M>,
    sentinels: [Node<Range>; 2],
}

fn head_buffer(kind: RegionKind, size: usize) -> Buffer {
    Buffer {
        kind,
        size,
        borrowed: false,
    }
}

impl<M: Memory, T> Session<M, T> {
    /// How much of its first buffer a session takes itself.
    pub const SIZE: usize = size_of::<Head<M, T>>();

    /// Makes a session with two head buffers of `buffer_size` bytes, and begins an operation.
    ///
    /// It fails if `memory` has no buffers, or the size is below [`MIN_BUFFER_SIZE`] or too small
    /// for `tag`.
    pub fn new(
        mut memory: M,
        buffer_size: usize,
        key: &'static Key,
        rules: Rules,
        tag: T,
    ) -> Option<Self> {
        let spare = buffer_size.checked_sub(Self::SIZE)?;
        if buffer_size < MIN_BUFFER_SIZE || align_of::<Head<M, T>>() > align_of::<u64>() {
            return None;
        }
        let [metadata, data] =
            [RegionKind::Metadata, RegionKind::Data].map(|kind| head_buffer(kind, buffer_size));
        let need = rules.greatest_need();
        let start = memory.alloc(metadata, need)?;
        let Some(copies) = memory.alloc(data, need) else {
            // SAFETY: It has just been allocated, and was never used.
            unsafe { memory.free(metadata, start) };
            return None;
        };
        let head = start.cast::<Head<M, T>>();
        // SAFETY: The metadata head is aligned for a `Head`, and has `spare` bytes after one. The
        // tag, the cache, the sentinels and the store each get a part of their own.
        unsafe {
            let head = head.as_ptr();
            let rest =
                NonNull::slice_from_raw_parts(NonNull::new_unchecked(head.add(1).cast()), spare);
            let copies = NonNull::slice_from_raw_parts(copies, buffer_size);
            let store = Store::new(memory, rest, copies, buffer_size);
            let sentinel = ptr::addr_of_mut!((*head).sentinels).cast::<Node<Range>>();
            let sentinels = [Room::at(sentinel), Room::at(sentinel.add(1))];
            let ranges = Index::new(sentinels, Range::sentinel, rules.tree_threshold);
            let cache = Cache::new(store, ranges, Digests::new(key), rules);
            ptr::addr_of_mut!((*head).cache).write(cache);
            ptr::addr_of_mut!((*head).tag).write(tag);
        }
        // INVARIANT: Both heads are now the session's.
        Some(Self {
            head,
            owns: PhantomData,
        })
    }

    /// The session as a pointer, which is also one to its tag.
    pub fn as_raw(&self) -> NonNull<T> {
        self.head.cast()
    }

    /// # Safety
    ///
    /// `raw` came from [`as_raw`](Self::as_raw) of a session of this type that has not been
    /// dropped. No other handle on it is used while this one lives, or at all once it is dropped.
    #[inline(always)]
    pub unsafe fn from_raw(raw: NonNull<T>) -> Self {
        Self {
            head: raw.cast(),
            owns: PhantomData,
        }
    }

    /// What the owner keeps with the session. The engine never touches it.
    #[inline(always)]
    pub fn tag(&self) -> &T {
        // SAFETY: By the invariant the head is live, and no `&mut` to the tag is ever made.
        unsafe { &(*self.head.as_ptr()).tag }
    }

    #[inline(always)]
    fn cache(&self) -> &Cache<M> {
        // SAFETY: By the invariant the head is live, and `self` is borrowed.
        unsafe { &(*self.head.as_ptr()).cache }
    }

    #[inline(always)]
    fn cache_mut(&mut self) -> &mut Cache<M> {
        // SAFETY: By the invariant the head is live, and `self` is borrowed exclusively.
        unsafe { &mut (*self.head.as_ptr()).cache }
    }

    /// The size of each of its buffers.
    pub fn buffer_size(&self) -> usize {
        self.cache().store.buffer_size()
    }

    /// Whether payload of `size` bytes is for [`payload`](Self::payload), and not to be copied.
    #[inline(always)]
    pub fn is_bulk(&self, size: u64) -> bool {
        size >= self.cache().rules.bulk_size
    }

    /// Begins an operation under new rules, which hold for those that follow too.
    pub fn set_rules(&mut self, rules: Rules) {
        self.cache_mut().set_rules(rules);
    }

    /// Begins an operation. The last one need not have been [ended](Self::end).
    #[inline(always)]
    pub fn begin(&mut self) {
        self.cache_mut().begin();
    }

    /// [Begins](Self::begin) an operation and [notes](Self::note) its first fetch, or does neither.
    #[inline(always)]
    pub fn begin_with(&mut self, miss: Miss) -> Option<Slot<'_>> {
        self.cache_mut().begin_with(miss)
    }

    /// A slot for one of an operation's first few fetches, if it overlaps none of the others.
    #[inline(always)]
    pub fn note(&mut self, miss: Miss) -> Result<Slot<'_>, Unnoted> {
        self.cache_mut().note(miss)
    }

    /// A slot for a fetch that overlaps nothing, and needs no new buffer.
    #[inline(always)]
    pub fn slot(&mut self, host: &impl Host, miss: Miss) -> Option<Slot<'_>> {
        self.cache_mut().slot(host, miss)
    }

    /// The first value of all the bytes of `miss`, if it is at hand. It is most likely to be
    /// straight after [`note`](Self::note) or [`slot`](Self::slot) has declined them.
    #[inline(always)]
    pub fn repeat(&self, miss: Miss) -> Option<Repeat<'_>> {
        self.cache().repeat(miss)
    }

    /// [Begins](Self::begin) an operation, and tries to stream its first fetch.
    #[inline(always)]
    pub fn begin_stream(&mut self, addr: UserAddr, dest: &Dest<'_>) -> Option<Stream> {
        self.cache_mut().begin_stream(addr, dest)
    }

    /// Pins bulk payload that goes from `addr` to `dest`, or gives leave to stream it, if it
    /// overlaps nothing and needs no new buffer.
    #[inline(always)]
    pub fn payload(
        &mut self,
        host: &mut impl Host,
        addr: UserAddr,
        dest: Dest<'_>,
    ) -> Option<Payload> {
        self.cache_mut().payload(host, addr, dest)
    }

    /// Serves any read.
    #[inline(always)]
    pub fn fetch<'a>(&mut self, host: &'a mut impl Host, fetch: Fetch<'a>) -> Outcome {
        self.cache_mut().fetch(host, fetch)
    }

    /// Hears that the operation has written `len` bytes at `addr`, so that a change in those can
    /// be told from a race. What is replayed stays as it is. It never waits for memory.
    #[inline(always)]
    pub fn wrote(&mut self, host: &impl Host, addr: UserAddr, len: usize) {
        self.cache_mut().wrote(host, addr, len);
    }

    /// Keeps a write of the operation's for [`show`](Self::show). `source` fills a buffer with
    /// the bytes from a given offset in it, unless they are not known. It never waits for memory.
    pub fn keep_result(
        &mut self,
        host: &impl Host,
        (addr, len): (UserAddr, usize),
        source: Option<impl FnMut(usize, &mut [u8])>,
    ) {
        self.cache_mut().keep_result(host, addr.span(len), source);
    }

    /// Serves a tracer's read. Where the operation has written, it gets the last
    /// [result](Self::keep_result). Elsewhere it is a [`fetch`](Self::fetch).
    pub fn show(&mut self, host: &mut impl Host, fetch: Fetch<'_>) -> Shown {
        self.cache_mut().show(host, fetch)
    }

    /// Whether a fetch of these bytes would be held to the first value of any.
    pub fn holds(&mut self, host: &impl Host, addr: UserAddr, len: usize) -> bool {
        self.cache_mut().holds(host, addr.span(len))
    }

    /// Whether [`reserve`](Self::reserve) has nothing to do, and would agree.
    #[inline(always)]
    pub fn is_well(&self) -> bool {
        self.cache().is_well()
    }

    /// Gets the memory that an atomic fetch went without. Returns false if the operation has been
    /// refused, so that trying the fetch again is pointless.
    pub fn reserve(&mut self, host: &mut impl Host) -> bool {
        self.cache_mut().reserve(host)
    }

    /// Stops replaying from the pinned page around `byte`, which may now change.
    pub fn unstage(&mut self, byte: *const u8) {
        Pins::distrust::<M>(&self.cache().ranges, byte);
    }

    /// Whether it holds buffers or pins that [`end`](Self::end) would give back.
    #[inline(always)]
    pub fn is_borrowing(&self) -> bool {
        self.cache().is_borrowing()
    }

    /// Forgets the operation, and gives back what it borrowed. If it was `secret`, all the bytes
    /// that it held are wiped.
    pub fn end(&mut self, secret: bool) {
        self.cache_mut().end(secret);
    }

    /// Goes on to the next message of a batch, which is held only to what a monitor has read.
    ///
    /// It returns false, and does nothing, if no monitor needs what the session holds. The caller
    /// can then [end](Self::end) the operation instead.
    pub fn next_message(&mut self, host: &impl Host) -> bool {
        self.cache_mut().next_message(host)
    }

    /// What the operation holds.
    pub fn summary(&mut self, host: &impl Host) -> Summary<'_, M> {
        self.cache_mut().settle(|| host.streamed_to());
        Summary(self.cache())
    }
}

impl<M: Memory, T> Drop for Session<M, T> {
    fn drop(&mut self) {
        if self.is_borrowing() {
            self.end(false);
        }
        let (head, size) = (self.head.as_ptr(), self.buffer_size());
        let copies = self.cache().store.data.head().cast();
        // SAFETY: Nothing uses the session again. The tag and the memory are all that needs
        // dropping, and `new` got both heads from that memory with these descriptions.
        unsafe {
            ptr::drop_in_place(ptr::addr_of_mut!((*head).tag));
            let mut memory = ptr::addr_of!((*head).cache.store.memory).read();
            memory.free(head_buffer(RegionKind::Data, size), copies);
            memory.free(head_buffer(RegionKind::Metadata, size), self.head.cast());
        }
    }
}
