// SPDX-License-Identifier: GPL-2.0

//! The engine's one public type.

use core::marker::PhantomData;
use core::mem::{align_of, size_of};
use core::ptr::{self, NonNull};

use super::addr::UserAddr;
use super::cache::{Cache, Health, Rules, Want};
use super::dest::Dest;
use super::digest::Key;
use super::fetch::{Fetch, Outcome};
use super::host::{Buffer, Host, Memory, Missed, Purpose, RegionKind, Source};
use super::index::{Index, Node};
use super::log::Mode;
use super::pins::page_of;
use super::quick::Recorded;
use super::range::Range;
use super::search::{Repeated, Searched};
use super::show::{log_holds, Shown};
use super::store::{Room, Store, MIN_HEAD_SIZE};
use super::summary::Summary;

/// Serves the fetches of one operation after another, such that within an operation no byte is
/// seen with two values.
///
/// [`fetch`](Self::fetch) serves any read. The *quick step* is cheaper for one that gets what user
/// memory holds now: [`copy`](Self::copy), [`word`](Self::word), [`string`](Self::string),
/// [`payload`](Self::payload) and [`gather`](Self::gather) append it to a log, if need be after a
/// [`search`](Self::search). Those may decline. The methods can be called in any order, and a
/// caller can leave out any of the quick ones.
///
/// A session is one pointer. It lives at the start of its own first buffer, beside a `tag` of
/// its owner's.
///
/// # Examples
///
/// A second fetch gets the first value, although user memory has changed. The tests' model
/// supplies the [`Memory`] and the [`Host`].
///
/// ```
/// # use firstfetch_engine::*;
/// # use firstfetch_model::{memory::TestMemory, script::RULES, user::User};
/// # static KEY: Key = Key::blank();
/// let mut session = Session::new(TestMemory::default(), 4096, &KEY, RULES, ()).unwrap();
/// let mut user = User::new(PAGE_SIZE);
/// for value in [1, 2] {
///     user.bytes[64] = value;
///     let mut byte = [0];
///     let fetch = Fetch {
///         addr: UserAddr(64),
///         dest: Dest::from(&mut byte[..]),
///         until: Until::End,
///         intent: Intent::Argument,
///         origin: Origin::default(),
///         sample: None,
///     };
///     assert_eq!(session.fetch(&mut user, fetch).changed, value == 2);
///     assert_eq!(byte, [1]);
/// }
/// session.end(false);
/// ```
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

impl<M: Memory, T> Session<M, T> {
    /// How much of its first buffer a session takes itself.
    pub const SIZE: usize = size_of::<Head<M, T>>();

    /// Makes a session with two head buffers of `head_size` bytes, and begins an operation.
    ///
    /// It fails if `memory` has no buffers, or the size is below [`MIN_HEAD_SIZE`] or too small
    /// for `tag`.
    pub fn new(
        mut memory: M,
        head_size: usize,
        key: &'static Key,
        rules: Rules,
        tag: T,
    ) -> Option<Self> {
        let rest_size = head_size.checked_sub(Self::SIZE)?;
        if head_size < MIN_HEAD_SIZE || align_of::<Head<M, T>>() > align_of::<u64>() {
            return None;
        }
        let [metadata, data] = [RegionKind::Metadata, RegionKind::Data]
            .map(|kind| Buffer::new(kind, head_size, false));
        let need = rules.greatest_need();
        let start = memory.alloc(metadata, need)?;
        let Some(copies) = memory.alloc(data, need) else {
            // SAFETY: It has just been allocated, and was never used.
            unsafe { memory.free(metadata, start) };
            return None;
        };
        let head = start.cast::<Head<M, T>>();
        // SAFETY: The metadata head is aligned for a `Head`, and has `rest_size` bytes after one.
        // The tag, the cache, the sentinels and the store each get a part of their own.
        unsafe {
            let head = head.as_ptr();
            let rest = NonNull::new_unchecked(head.add(1).cast());
            let rest = NonNull::slice_from_raw_parts(rest, rest_size);
            let copies = NonNull::slice_from_raw_parts(copies, head_size);
            let store = Store::new(memory, rest, copies);
            let first = ptr::addr_of_mut!((*head).sentinels).cast::<Node<Range>>();
            let sentinels = [first, first.add(1)].map(|at| Room::at(NonNull::new_unchecked(at)));
            let ranges = Index::new(sentinels, Range::sentinel, rules.tree_threshold);
            ptr::addr_of_mut!((*head).cache).write(Cache::new(store, ranges, key, rules));
            (*head).cache.set_rules(rules);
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
    pub unsafe fn from_raw(raw: NonNull<T>) -> Self {
        Self {
            head: raw.cast(),
            owns: PhantomData,
        }
    }

    /// What the owner keeps with the session. The engine never touches it.
    pub fn tag(&self) -> &T {
        // SAFETY: By the invariant the head is live, and no `&mut` to the tag is ever made.
        unsafe { &(*self.head.as_ptr()).tag }
    }

    fn cache(&self) -> &Cache<M> {
        // SAFETY: By the invariant the head is live, and `self` is borrowed.
        unsafe { &(*self.head.as_ptr()).cache }
    }

    fn cache_mut(&mut self) -> &mut Cache<M> {
        // SAFETY: By the invariant the head is live, and `self` is borrowed exclusively.
        unsafe { &mut (*self.head.as_ptr()).cache }
    }

    /// The size of each of the two buffers that it keeps.
    pub fn head_size(&self) -> usize {
        self.cache().store.data.head().len()
    }

    /// Sets the rules. It is best done before an operation's first [`fetch`](Self::fetch), since
    /// its limits are fixed from then on.
    pub fn set_rules(&mut self, rules: Rules) {
        self.cache_mut().set_rules(rules);
    }

    /// Begins an operation, and lets the quick step serve it whatever the rules say. It returns
    /// false, and does nothing, if the last operation must be [ended](Self::end) first.
    #[inline(always)]
    pub fn begin(&mut self) -> bool {
        self.cache_mut().begin()
    }

    /// Keeps the quick step from serving any more of this operation.
    pub fn close_log(&mut self) {
        self.cache_mut().log.turn(Mode::Closed);
    }

    /// Whether the log is brief. Appending then needs few registers, if the caller has asked first.
    #[inline(always)]
    pub fn is_brief(&self) -> bool {
        self.cache().log.is_brief()
    }

    /// Fills `dest` from `source`, and appends that to the log.
    #[inline(always)]
    pub fn copy(
        &mut self,
        source: &mut impl Source,
        dest: Dest<'_>,
        purpose: Purpose,
    ) -> Result<(), Missed> {
        self.cache_mut().copy(source, dest, purpose)
    }

    /// Appends the low `len` bytes of `value`, which the caller has read at `addr`.
    #[inline(always)]
    pub fn word(&mut self, addr: UserAddr, value: u64, len: usize) -> Result<(), Missed> {
        self.cache_mut().word(addr, value, len)
    }

    /// Delivers and appends a string that fits in `dest`. Returns its length with the zero byte.
    #[inline(always)]
    pub fn string(&mut self, source: &mut impl Source, dest: Dest<'_>) -> Result<usize, Missed> {
        self.cache_mut().string(source, dest)
    }

    /// Appends bulk payload that is about to go from `addr` to `dest`. That is pinned if it is
    /// stable and within `pin_limit`.
    ///
    /// # Safety
    ///
    /// If it succeeds, the caller copies the bytes before it uses the session in any other way,
    /// and [shortens](Self::shorten) the record by those that did not arrive.
    #[inline(always)]
    pub unsafe fn payload(
        &mut self,
        addr: UserAddr,
        dest: &Dest<'_>,
        pin_limit: usize,
    ) -> Result<Recorded, Missed> {
        // SAFETY: The caller keeps the same contract.
        unsafe { self.cache_mut().payload(addr, dest, pin_limit) }
    }

    /// Appends up to `len` bytes of bulk payload that are about to come from `spans` in turn, as
    /// extents. It makes its own search. The caller [shortens](Self::shorten) the record by any
    /// bytes that do not arrive.
    #[inline]
    pub fn gather(
        &mut self,
        spans: impl Iterator<Item = (UserAddr, usize)>,
        len: usize,
    ) -> Result<Recorded, Missed> {
        self.cache_mut().gather(spans, len)
    }

    /// Whether the log has just been given parts, so that it takes nothing else without spilling.
    pub fn is_gathering(&self) -> bool {
        self.cache().log.is(Mode::Gathering)
    }

    /// Whether [`make_room`](Self::make_room) has anything to do.
    #[inline]
    pub fn lacks_room(&self, want: Want) -> bool {
        self.cache().lacks(want) != (false, false)
    }

    /// Spills the log or borrows a buffer, as far as `want` needs. Returns whether it could.
    pub fn make_room(&mut self, host: &mut impl Host, want: Want) -> bool {
        self.cache_mut().make_room(host, want).is_ok()
    }

    /// The most bytes that the quick step can copy without another buffer.
    pub fn room(&self) -> usize {
        self.cache().store.data.room()
    }

    /// Records that the last `left` bytes of the payload that was just recorded did not arrive.
    pub fn shorten(&mut self, left: usize) {
        self.cache_mut().shorten(left);
    }

    /// Serves the start of a [crowded](Missed::Crowded) fetch, if it finds a copy of that at once
    /// and user memory still agrees with it.
    #[inline(always)]
    pub fn repeat(
        &self,
        source: &mut impl Source,
        dest: Dest<'_>,
        purpose: Purpose,
    ) -> Result<Repeated, Missed> {
        self.cache().repeat(source, dest, purpose)
    }

    /// Looks for `addr` in all that has been fetched, and leaves the log ready for a fetch of it.
    pub fn search(&mut self, addr: UserAddr) -> Searched {
        self.cache_mut().search(addr)
    }

    /// Serves any read.
    #[inline]
    pub fn fetch<'a>(&mut self, host: &'a mut impl Host, fetch: Fetch<'a>) -> Outcome {
        self.cache_mut().operation().fetch(host, fetch)
    }

    /// The quick step of [`wrote`](Self::wrote). Returns whether that has nothing left to do.
    #[inline]
    pub fn log_write(&mut self, addr: UserAddr, len: usize) -> bool {
        let log = &mut self.cache_mut().log;
        !log.is_spilled && log.overwrite(&addr.span(len))
    }

    /// Records that the operation has written `len` bytes at `addr`, so that a change in those can
    /// be told from a race. What is replayed stays as it is. It never waits for memory.
    #[inline]
    pub fn wrote(&mut self, host: &mut impl Host, addr: UserAddr, len: usize) {
        self.cache_mut().operation().wrote(host, addr.span(len));
    }

    /// Keeps a write of the operation's for [`show`](Self::show). `source` fills a buffer with
    /// the bytes from a given offset in it, unless they are not known. It never waits for memory.
    pub fn keep_result(
        &mut self,
        (addr, len): (UserAddr, usize),
        source: Option<impl FnMut(usize, &mut [u8])>,
    ) {
        self.cache_mut()
            .operation()
            .keep_result(addr.span(len), source);
    }

    /// Serves a tracer's read. Where the operation has written, it gets the last
    /// [result](Self::keep_result). Elsewhere it is a [`fetch`](Self::fetch).
    pub fn show(&mut self, host: &mut impl Host, fetch: Fetch<'_>) -> Shown {
        self.cache_mut().operation().show(host, fetch)
    }

    /// Whether a fetch of these bytes would be held to the first value of any.
    pub fn holds(&mut self, addr: UserAddr, len: usize) -> bool {
        match self.cache().log.is_spilled {
            true => self.cache_mut().operation().holds(addr.span(len)),
            false => log_holds(&self.cache().log, &addr.span(len)),
        }
    }

    /// Whether [`reserve`](Self::reserve) has nothing to do, and would agree.
    pub fn is_well(&self) -> bool {
        let cache = self.cache();
        matches!(cache.state.health, Health::Well | Health::Waived) || !cache.log.is_spilled
    }

    /// Gets the memory that an atomic fetch went without. Returns false if the operation has been
    /// refused, so that trying the fetch again is pointless.
    pub fn reserve(&mut self, host: &mut impl Host) -> bool {
        self.is_well() || self.cache_mut().operation().reserve(host)
    }

    /// Stops replaying from the pinned page around `byte`, which may now change.
    pub fn unstage(&mut self, byte: *const u8) {
        let cache = self.cache_mut();
        let is_stale = |bytes| page_of::<M>(bytes) == page_of::<M>(byte);
        cache.log.drop_pins(is_stale);
        if cache.log.is_spilled {
            cache
                .ranges
                .iter()
                .for_each(|range| range.drop_pin(is_stale));
        }
    }

    /// Whether it holds buffers or pins that [`end`](Self::end) would give back.
    pub fn is_borrowing(&self) -> bool {
        self.cache().is_borrowing()
    }

    /// Forgets the operation, gives back what it borrowed, and begins another. If it was `secret`,
    /// all the bytes that it held are wiped.
    #[inline]
    pub fn end(&mut self, secret: bool) {
        self.cache_mut().end(secret);
    }

    /// Goes on to the next message of a batch, which is held only to what a monitor has read.
    ///
    /// It returns false, and does nothing, if no monitor needs what the session holds. The caller
    /// can then [end](Self::end) the operation instead.
    pub fn next_message(&mut self) -> bool {
        let cache = self.cache_mut();
        (cache.rules.monitored || cache.log.is_spilled) && cache.operation().next_message()
    }

    /// What the operation holds, less any of its log that there is no memory to sort.
    pub fn summary(&mut self, host: &mut impl Host) -> Summary<'_, M> {
        let mut operation = self.cache_mut().operation();
        operation.store.allowed = None;
        let _ = operation.spill(host);
        Summary(self.cache())
    }
}

impl<M: Memory, T> Drop for Session<M, T> {
    fn drop(&mut self) {
        if self.is_borrowing() {
            self.end(false);
        }
        let (head, size) = (self.head.as_ptr(), self.head_size());
        let buffer = |kind| Buffer::new(kind, size, false);
        let copies = self.cache().store.data.head().cast();
        // SAFETY: Nothing uses the session again. The tag and the memory are all that needs
        // dropping, and `new` got both heads from that memory with these descriptions.
        unsafe {
            ptr::drop_in_place(ptr::addr_of_mut!((*head).tag));
            let mut memory = ptr::addr_of!((*head).cache.store.memory).read();
            memory.free(buffer(RegionKind::Data), copies);
            memory.free(buffer(RegionKind::Metadata), self.head.cast());
        }
    }
}
