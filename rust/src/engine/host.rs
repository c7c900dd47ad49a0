// SPDX-License-Identifier: GPL-2.0

//! What the engine needs from its surroundings, and what it tells them.

use core::mem::MaybeUninit;
use core::ptr::NonNull;

use super::addr::UserAddr;
use super::dest::Dest;

/// What a buffer holds. User bytes never lie beside the pointers that describe them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegionKind {
    /// The session itself, its ranges and its digests.
    Metadata,
    /// Copies of user memory.
    Data,
}

/// Describes a buffer, in the same way when it is asked for and when it is given back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// What it holds.
    pub kind: RegionKind,
    /// The size of a head, the size in the rules or, for data, [`PAGE_SIZE`](super::PAGE_SIZE).
    pub size: usize,
    /// It goes when the operation ends, and does not stay with the session.
    pub borrowed: bool,
}

impl Buffer {
    pub(super) fn new(kind: RegionKind, size: usize, borrowed: bool) -> Self {
        Self {
            kind,
            size,
            borrowed,
        }
    }
}

/// How much a buffer is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// It is for a tracer or a report. Grant it without waiting, unless memory is short.
    Casual,
    /// The operation holds a lot already, and can do without. Grant it if memory is plentiful.
    Spare,
    /// The operation asks for little, and would replay less without it. Grant it if there is room.
    Modest,
    /// Without it the fetch fails.
    Essential,
}

/// Why bytes were read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Purpose {
    /// The kernel may interpret them.
    Argument,
    /// The kernel only moves them.
    Payload,
    /// A monitor judges them.
    Monitor,
}

impl Purpose {
    /// Whether reading bytes for this is a double fetch, if they were read for `first` before.
    pub(super) fn doubles(self, first: Self) -> bool {
        matches!(
            (first, self),
            (Self::Argument, Self::Argument | Self::Payload) | (Self::Payload, Self::Argument)
        )
    }
}

/// The host's name for the code that made a fetch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin(pub u32);

/// How bytes that were read again compare with their first value.
///
/// For a digest, what differs or was written may be any fetched byte of their page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// There is nothing to compare them with.
    Unknown,
    /// They are the same.
    Unchanged,
    /// Some differ, but only where the operation [wrote](super::Session::wrote) after it fetched.
    ReadBack,
    /// Their digest does not match, but it covers other bytes too, which the operation may have
    /// written without the session hearing of it.
    InPage,
    /// At least one differs that the operation is not known to have written.
    Changed,
}

impl Change {
    /// Whether a byte differs, whoever wrote it.
    pub fn differs(self) -> bool {
        self >= Self::ReadBack
    }
}

/// The overlap of a fetch with one range that was fetched before.
#[derive(Clone, Copy, Debug)]
pub struct DoubleFetch {
    /// Where the overlap starts.
    pub addr: UserAddr,
    /// Its length.
    pub len: usize,
    /// Who fetched it first. For a digest, who first fetched from its page.
    pub first: Origin,
    /// Why it was fetched first.
    #[cfg(not(MODULE))]
    pub first_purpose: Purpose,
    /// What has happened to the bytes since.
    pub change: Change,
    /// The first value is at hand, so it can be replayed.
    pub kept: bool,
}

/// A piece of a double fetch whose second value is about to be delivered.
#[cfg(any(provoke, not(MODULE)))]
#[derive(Clone, Copy, Debug)]
pub struct Reread {
    /// Who fetched the bytes first.
    pub first: Origin,
    /// Who fetches them now.
    pub second: Origin,
    /// How many bytes the two have in common.
    pub overlap: usize,
    /// Where among those the piece starts.
    pub offset: usize,
}

/// Why an operation may fetch no more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// It needs the first value of payload, of which only the extent was kept.
    Lost,
    /// It needs the first value of bytes that no longer match their digest.
    Changed,
    /// It would hold more than [`Rules::max_bytes`](super::Rules::max_bytes).
    OverBudget,
    /// An [essential](Need::Essential) buffer could not be had.
    NoMemory,
}

/// Something that a host may want to count or report.
#[derive(Clone, Copy, Debug)]
pub enum Event {
    /// The kernel fetched bytes again. That a monitor reads what the kernel reads is no bug, and
    /// nor is payload that is sent twice, so those are left out. A session that only detects does
    /// tell of payload that has changed, where one that enforces would send the first value.
    DoubleFetch(DoubleFetch),
    /// A range was added with only its extent.
    Extent,
    /// A page got a digest.
    Digest,
    /// The list of ranges became a tree.
    TreeConversion,
    /// The operation is refused from now on.
    Refused(Refusal),
    /// The operation would have been refused, had the session enforced. This comes at most once.
    Spared(Refusal),
}

/// A [`Memory`]'s own name for a page that it has pinned.
#[derive(Clone, Copy, Debug)]
pub struct Page(pub NonNull<u8>);

/// Where a session gets buffers and pins.
///
/// # Safety
///
/// `alloc` returns `buffer.size` bytes, aligned for a `u64`, that nothing else uses until they
/// are freed. A page stays allocated from a `pin` that succeeds to its `unpin`.
pub unsafe trait Memory {
    /// The size of the pages that are pinned and unstaged, a power of two.
    const PAGE_SIZE: usize = super::addr::PAGE_SIZE;

    /// Supplies a buffer, or says that none can be had for this `need`.
    fn alloc(&mut self, buffer: Buffer, need: Need) -> Option<NonNull<u8>>;

    /// Takes a buffer back.
    ///
    /// # Safety
    ///
    /// `start` came from `alloc` with this `buffer`, and is no longer used.
    unsafe fn free(&mut self, buffer: Buffer, start: NonNull<u8>);

    /// Takes a reference on the page of [`Dest::stable_start`], if it can.
    fn pin(&mut self, dest: &Dest<'_>) -> Option<Page>;

    /// Drops that reference.
    ///
    /// # Safety
    ///
    /// `page` came from `pin`, and is not used again.
    unsafe fn unpin(&mut self, page: Page);

    /// Whether the fetch in progress cannot wait for memory, and its caller is ready for it to
    /// end short, to [reserve](super::Session::reserve) and to try again.
    fn is_atomic(&self) -> bool;

    /// Whether `alloc` can be called here, even if the caller has interrupted an allocation.
    fn is_reentrant(&self) -> bool;

    /// All ones if `index` is below `size`, and otherwise zero, without a branch that could be
    /// mispredicted.
    fn mask_below(index: usize, size: usize) -> usize;
}

/// Why the quick step has not served a fetch, or not all of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missed {
    /// It may yet, after a [search](super::Session::search) or with more room.
    Crowded,
    /// This many bytes were delivered and recorded, and then a read or a store faulted.
    Fault(usize),
    /// It is for [`Session::fetch`](super::Session::fetch).
    Declined,
}

/// The user memory that one quick step reads. A step may give up short of a fault.
///
/// # Safety
///
/// Each method has initialised the bytes that its result says it has read, which are no more
/// than it had room for.
pub unsafe trait Source {
    /// Where it starts.
    fn addr(&self) -> UserAddr;

    /// Reads each byte once, and stores it in both `keep` and `dest`, which has as much room.
    /// Returns how many bytes reached both.
    fn copy(&mut self, keep: &mut [MaybeUninit<u8>], dest: Dest<'_>) -> usize;

    /// Reads each byte of `held` once more, and stores those that are unchanged in `dest`, which
    /// has as much room or is nowhere. Returns whether that was all of them.
    fn confirm(&mut self, held: &[u8], dest: Dest<'_>) -> bool;

    /// Reads up to a zero byte or `most` bytes, and up to seven more. Returns how many bytes the
    /// string has with that zero, `Fault(0)`, or `Declined` if it finds no zero.
    fn read_string(&mut self, keep: &mut [MaybeUninit<u8>], most: usize) -> Result<usize, Missed>;

    /// Stores `bytes` at the start of `dest`, which has room. Returns whether all of them arrived.
    fn deliver(&mut self, bytes: &[u8], dest: Dest<'_>) -> bool;
}

/// The surroundings of one fetch.
///
/// # Safety
///
/// `read` and `deliver` return at most `dest.room()`, and have initialised that many bytes.
pub unsafe trait Host {
    /// Copies user memory as it is now, and returns how many bytes it could.
    fn read(&mut self, src: UserAddr, dest: Dest<'_>) -> usize;

    /// Stores `bytes` at the start of `dest`, which has room for just them. Returns how many it
    /// could, which is fewer only on a host where a destination can fault.
    fn deliver(&mut self, bytes: &[u8], mut dest: Dest<'_>) -> usize {
        dest.write(bytes);
        bytes.len()
    }

    /// May change the `bytes` that a double fetch has just read, as a racing writer could have.
    /// A session that enforces never calls this.
    #[cfg(any(provoke, not(MODULE)))]
    fn reread(&mut self, _: Reread, _bytes: &mut [u8]) {}

    /// Tells the host of `event`.
    fn notify(&mut self, event: Event);
}
