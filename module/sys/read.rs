// SPDX-License-Identifier: GPL-2.0

//! What the kernel asks of a hook, and how the hook answers.

use core::ffi::c_int;
use core::marker::PhantomData;

use kernel::bindings::{self, EAGAIN, EFAULT};

use super::c;
use super::sessions::Sessions;
use super::task::Task;
use crate::engine::{Dest, Intent, Slot, Status, Stream, Until, UserAddr, Width};

/// To its caller, a refused fetch looks like a fault.
pub(crate) const REFUSAL: c_int = -(EFAULT as c_int);

/// A read of `len` bytes at `src`.
///
/// # Invariants
///
/// Those that [`Read::new`] asks for.
pub(crate) struct Read<'hook> {
    dst: *mut u8,
    src: usize,
    len: usize,
    hook: PhantomData<&'hook mut [u8]>,
}

impl<'hook> Read<'hook> {
    /// # Safety
    ///
    /// These are the arguments of the hook that is running. So `src` is a user address, and `dst`
    /// is null or has room for `len` bytes.
    #[inline(always)]
    pub(super) unsafe fn new(dst: *mut u8, src: usize, len: usize) -> Self {
        let hook = PhantomData;
        Self {
            dst,
            src,
            len,
            hook,
        }
    }

    #[inline(always)]
    pub(crate) fn addr(&self) -> UserAddr {
        UserAddr(self.src)
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub(crate) fn dest(&mut self, task: Task<'hook>) -> Dest<'_> {
        // SAFETY: By the invariant there is room. It is stable only if its call site says so.
        unsafe { Dest::new(self.dst, self.len, task.payload_is_stable()) }
    }

    /// Reads up to a NUL into the destination and `slot`, and leaves in `self` what is still to read.
    #[inline(always)]
    pub(crate) fn string_into(&mut self, slot: Slot<'_>) -> Answer {
        let len = self.len.min(slot.room());
        let (bytes, end) = slot.into_raw();
        // A string that is only measured goes to its slot twice.
        let dst = if self.dst.is_null() { bytes } else { self.dst };
        // SAFETY: Both places have room for `len` bytes, and `end` moves past those that were read.
        let result =
            unsafe { c::ff_string_and_keep(dst.cast(), self.src, len, end.cast(), bytes.cast()) };
        // INVARIANT: No more than `len` bytes were read.
        self.src = self.src.wrapping_add(result.len);
        self.len = self.len.wrapping_sub(result.len);
        if !self.dst.is_null() {
            self.dst = self.dst.wrapping_add(result.len);
        }
        Answer(result)
    }

    /// Goes on in `step`, as a function of its own.
    ///
    /// The arguments stay in the registers that the hook got them in, and the call is a jump. So
    /// a cheap step saves no registers for the sake of a dearer one.
    #[inline(always)]
    pub(crate) fn next<F>(self, sessions: Sessions<'hook>, step: F) -> Answer
    where
        F: FnOnce(Self, Sessions<'hook>) -> Answer,
    {
        #[inline(never)]
        extern "C" fn jump<'hook, F: FnOnce(Read<'hook>, Sessions<'hook>) -> Answer>(
            dst: *mut u8,
            src: usize,
            len: usize,
            sessions: Sessions<'hook>,
            step: F,
        ) -> Answer {
            // INVARIANT: These are the fields of a `Read`, which was given up.
            let hook = PhantomData;
            step(
                Read {
                    dst,
                    src,
                    len,
                    hook,
                },
                sessions,
            )
        }
        jump(self.dst, self.src, self.len, sessions, step)
    }
}

/// A [`Read`] of every byte, into a destination.
///
/// # Invariants
///
/// Its `dst` is not null.
pub(crate) struct Transfer<'hook>(Read<'hook>);

impl<'hook> Transfer<'hook> {
    /// # Safety
    ///
    /// `read` is that of the copy hook, which always has a destination.
    #[inline(always)]
    pub(super) unsafe fn new(read: Read<'hook>) -> Self {
        Self(read)
    }

    #[inline(always)]
    pub(crate) fn as_read(&self) -> &Read<'hook> {
        &self.0
    }

    #[inline(always)]
    pub(crate) fn into_read(self) -> Read<'hook> {
        self.0
    }

    #[inline(always)]
    pub(crate) fn dest(&mut self, task: Task<'hook>) -> Dest<'_> {
        self.0.dest(task)
    }

    /// Reads each byte once, into the destination and `slot`.
    #[inline(always)]
    pub(crate) fn copy_into(self, slot: Slot<'_>) -> Answer {
        let Read { dst, src, len, .. } = self.0;
        if slot.room() < len {
            return Answer::new(0, Status::Refused);
        }
        let (bytes, end) = slot.into_raw();
        let (dst, end, bytes) = (dst.cast(), end.cast(), bytes.cast());
        // SAFETY: Both places have room for `len` bytes, and `end` moves past those that were read.
        Answer(unsafe {
            if len < c::FF_BLOCK_MIN as usize {
                c::ff_words_and_keep(dst, src, len, end, bytes)
            } else {
                c::ff_block_and_keep(dst, src, len, end, bytes)
            }
        })
    }

    /// Delivers `first`, if that is what user memory holds. Otherwise it may deliver some of it.
    #[inline(always)]
    pub(crate) fn replay(&mut self, first: &[u8]) -> Option<Answer> {
        let Read { dst, src, len, .. } = self.0;
        let first = first.get(..len)?.as_ptr();
        // SAFETY: The destination has room for `len` bytes, and `first` has as many.
        unsafe { c::ff_replay(dst.cast(), src, len, first.cast()) }
            .then(|| Answer::new(len, Status::Done))
    }

    /// Leaves the copy to the kernel, along with any payload that follows on within `stream`.
    #[inline(always)]
    pub(crate) fn stream(self, task: Task<'hook>, stream: Stream) -> Answer {
        task.set_stream(self.0.addr(), stream.limit);
        Answer::of(0, bindings::firstfetch_status_FIRSTFETCH_STREAM)
    }

    /// As [`Read::next`].
    #[inline(always)]
    pub(crate) fn next<F>(self, sessions: Sessions<'hook>, step: F) -> Answer
    where
        F: FnOnce(Self, Sessions<'hook>) -> Answer,
    {
        self.0
            .next(sessions, |read, sessions| step(Self(read), sessions))
    }
}

/// The flags that the kernel gives with a [`Read`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct How(pub(super) u32);

impl How {
    pub(crate) const PLAIN: Self = Self(0);
    /// A word, which is never payload.
    pub(crate) const WORD: Self = Self(1 << 31);
    pub(crate) const STRING: Self = Self(bindings::FIRSTFETCH_STRING);

    pub(crate) fn until(self) -> Until {
        if self.0 & bindings::FIRSTFETCH_STRING != 0 {
            Until::Zero
        } else if self.0 & bindings::FIRSTFETCH_ZEROES != 0 {
            Until::NonZero
        } else {
            Until::End
        }
    }

    /// Who reads. Only a plain read can be payload.
    pub(crate) fn intent(self, task: Task<'_>) -> Intent {
        match task.payload_size() {
            #[cfg(CONFIG_FIRSTFETCH_INSPECT)]
            _ if self.0 & bindings::FIRSTFETCH_TRACER != 0 => Intent::Tracer,
            #[cfg(CONFIG_FIRSTFETCH_INSPECT)]
            _ if self.0 & bindings::FIRSTFETCH_SUPERVISOR != 0 => Intent::Supervisor,
            _ if task.is_probing() => Intent::Tracer,
            Some(size) if self == Self::PLAIN => Intent::Payload(size),
            _ => Intent::Argument,
        }
    }

    /// Whether a monitor wants nothing but what the call is bound to use.
    pub(crate) fn is_bound(self) -> bool {
        #[cfg(CONFIG_FIRSTFETCH_INSPECT)]
        return self.0 & bindings::FIRSTFETCH_SUPERVISOR != 0;
        #[cfg(not(CONFIG_FIRSTFETCH_INSPECT))]
        false
    }
}

/// How a [`Read`] ended.
#[repr(transparent)]
pub(crate) struct Answer(pub(super) c::ff_result);

impl Answer {
    /// The read is not protected, and the kernel is to make it as usual.
    pub(crate) const BYPASS: Self = Self::of(0, bindings::firstfetch_status_FIRSTFETCH_BYPASS);

    const fn of(len: usize, status: bindings::firstfetch_status) -> Self {
        let status = status as u64;
        Self(c::ff_result { len, status })
    }

    #[inline(always)]
    pub(crate) fn new(len: usize, status: Status) -> Self {
        let status = match status {
            Status::Done => bindings::firstfetch_status_FIRSTFETCH_DONE,
            Status::Found => bindings::firstfetch_status_FIRSTFETCH_FOUND,
            Status::Fault => bindings::firstfetch_status_FIRSTFETCH_FAULT,
            Status::Refused => bindings::firstfetch_status_FIRSTFETCH_REFUSED,
        };
        Self::of(len, status)
    }

    pub(crate) fn is_done(&self) -> bool {
        self.0.status == bindings::firstfetch_status_FIRSTFETCH_DONE.into()
    }

    /// This answer, for a read that `earlier` began.
    pub(crate) fn after(mut self, earlier: Self) -> Self {
        self.0.len = self.0.len.wrapping_add(earlier.0.len);
        self
    }
}

/// A value that `get_user()` has read already.
#[derive(Clone, Copy)]
pub(crate) struct Word {
    pub(crate) addr: UserAddr,
    pub(crate) value: u64,
    pub(crate) width: Width,
}

/// What `get_user()` is to make of a [`Word`].
#[repr(transparent)]
pub(crate) struct Verdict(pub(super) c::ff_word);

impl Verdict {
    pub(crate) const REFUSED: Self = Self(c::ff_word {
        val: 0,
        err: REFUSAL as i64,
    });

    #[inline(always)]
    pub(crate) fn value(val: u64) -> Self {
        Self(c::ff_word { val, err: 0 })
    }
}

impl Word {
    /// Whether these are its bytes.
    #[inline(always)]
    pub(crate) fn is(self, bytes: &[u8]) -> bool {
        match self.width {
            Width::One => bytes == (self.value as u8).to_ne_bytes(),
            Width::Two => bytes == (self.value as u16).to_ne_bytes(),
            Width::Four => bytes == (self.value as u32).to_ne_bytes(),
            Width::Eight => bytes == self.value.to_ne_bytes(),
        }
    }

    /// Has the kernel ask again by a [`Read`], for which it can take a page fault.
    pub(crate) fn ask_again(self, task: Task<'_>) -> Verdict {
        task.set_stream(
            self.addr,
            UserAddr(self.addr.0.wrapping_add(self.width as usize)),
        );
        Verdict(c::ff_word {
            val: 0,
            err: i64::from(EAGAIN).wrapping_neg(),
        })
    }

    /// As [`Read::next`].
    #[inline(always)]
    pub(crate) fn next<'hook, F>(self, sessions: Sessions<'hook>, step: F) -> Verdict
    where
        F: FnOnce(Self, Sessions<'hook>) -> Verdict,
    {
        #[inline(never)]
        extern "C" fn jump<'hook, F: FnOnce(Word, Sessions<'hook>) -> Verdict>(
            addr: UserAddr,
            value: u64,
            width: Width,
            sessions: Sessions<'hook>,
            step: F,
        ) -> Verdict {
            step(Word { addr, value, width }, sessions)
        }
        jump(self.addr, self.value, self.width, sessions, step)
    }
}
