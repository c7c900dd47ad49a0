// SPDX-License-Identifier: GPL-2.0

//! A read that the quick step has declined, and how it ends.

use kernel::bindings::{self, firstfetch_result};

use super::sessions::Session;
use super::task::Task;
use crate::engine::{Dest, Fetch, Host, Intent, Origin, Outcome, Shown, Status, Until, UserAddr};

/// What the kernel asks of its read hook.
pub(crate) struct Read<'hook> {
    addr: UserAddr,
    dest: Dest<'hook>,
    flags: u32,
    intent: Intent,
    /// For a word, the bytes that `get_user()` has read.
    sample: Option<[u8; 8]>,
}

/// How a [`Read`] ended. Only making that read gives an answer that has any bytes.
pub(crate) struct Answer(pub(super) firstfetch_result);

impl<'hook> Read<'hook> {
    /// # Safety
    ///
    /// These are the arguments of the read hook that is running. So `dst` is null or has room for
    /// `len` bytes, and it points to a whole `u64` if the read is sampled.
    pub(super) unsafe fn new(
        dst: *mut u8,
        src: usize,
        len: usize,
        flags: u32,
        task: Task<'hook>,
    ) -> Self {
        let (size, stable) = task.payload();
        let intent = match (size != 0).then_some(size) {
            #[cfg(CONFIG_FIRSTFETCH_INSPECT)]
            _ if flags & bindings::FIRSTFETCH_TRACER != 0 => Intent::Tracer,
            #[cfg(CONFIG_FIRSTFETCH_INSPECT)]
            _ if flags & bindings::FIRSTFETCH_SUPERVISOR != 0 => Intent::Supervisor,
            _ if task.is_probing() => Intent::Tracer,
            // Only a plain copy can be payload.
            Some(size) if flags == 0 => Intent::Payload(size),
            _ => Intent::Argument,
        };
        // SAFETY: By the contract. The destination is stable only if its call site says so.
        let (sample, dest) = unsafe {
            let sample =
                (flags & bindings::FIRSTFETCH_SAMPLED != 0).then(|| dst.cast::<[u8; 8]>().read());
            (sample, Dest::new(dst, len, stable))
        };
        Self {
            addr: UserAddr(src),
            dest,
            flags,
            intent,
            sample,
        }
    }

    pub(crate) fn addr(&self) -> UserAddr {
        self.addr
    }

    pub(crate) fn len(&self) -> usize {
        self.dest.room()
    }

    pub(crate) fn intent(&self) -> Intent {
        self.intent
    }

    /// Whether a monitor wants nothing but what the call is bound to use.
    pub(crate) fn is_bound(&self) -> bool {
        #[cfg(CONFIG_FIRSTFETCH_INSPECT)]
        return self.flags & bindings::FIRSTFETCH_SUPERVISOR != 0;
        #[cfg(not(CONFIG_FIRSTFETCH_INSPECT))]
        false
    }

    /// Has `session` serve the read. A monitor that is not bound sees the call's results too.
    #[inline]
    pub(crate) fn serve(
        self,
        session: &mut Session,
        host: &mut impl Host,
        origin: Origin,
    ) -> (Answer, Shown) {
        let sees_results = self.intent.is_monitor() && !self.is_bound();
        let until = if self.flags & bindings::FIRSTFETCH_STRING != 0 {
            Until::Zero
        } else if self.flags & bindings::FIRSTFETCH_ZEROES != 0 {
            Until::NonZero
        } else {
            Until::End
        };
        let fetch = Fetch {
            addr: self.addr,
            dest: self.dest,
            until,
            intent: self.intent,
            origin,
            sample: self.sample.as_ref().map(|bytes| bytes.as_slice()),
        };
        let shown = match sees_results {
            true => session.show(host, fetch),
            false => Shown {
                outcome: session.fetch(host, fetch),
                raw: false,
            },
        };
        let Outcome { len, status, .. } = shown.outcome;
        let status = match status {
            Status::Done => bindings::firstfetch_status_FIRSTFETCH_DONE,
            Status::Found => bindings::firstfetch_status_FIRSTFETCH_FOUND,
            Status::Fault => bindings::firstfetch_status_FIRSTFETCH_FAULT,
            Status::Refused => bindings::firstfetch_status_FIRSTFETCH_REFUSED,
        };
        (Answer(firstfetch_result { len, status }), shown)
    }
}

/// The ways to answer without having read.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub(crate) enum Unread {
    /// The read is not protected, and the kernel is to make it as usual.
    Bypass = bindings::firstfetch_status_FIRSTFETCH_BYPASS,
    /// It ends at once, as if a page were missing.
    Fault = bindings::firstfetch_status_FIRSTFETCH_FAULT,
    Refused = bindings::firstfetch_status_FIRSTFETCH_REFUSED,
}

impl From<Unread> for Answer {
    fn from(why: Unread) -> Self {
        let status = why as u32;
        Self(firstfetch_result { len: 0, status })
    }
}
