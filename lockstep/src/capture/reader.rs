// SPDX-License-Identifier: GPL-2.0

//! Race-free reads of one call's memory, up to a limit.

use std::io;

use firstfetch_inspect::{FetchError, FETCH_MAX};
use nix::errno::Errno;

use crate::halt::Halt;
use crate::mailbox::Call;
use crate::words::words;

/// The module holds a copy of all that is fetched, and must have room for it.
const MOST_BYTES: usize = 8 << 20;
pub const TOO_LARGE: &str =
    "its input is more than 8 MiB, or than firstfetch's max_bytes lets a call hold";
const PAGE: usize = 4096;
const PATH_MAX: usize = libc::PATH_MAX as usize;

/// Why the rest of a call is not fetched.
pub enum Cut {
    Invalid(Errno),
    TooLarge,
    Halt(Halt),
}

pub type Step<T = ()> = Result<T, Cut>;

impl From<FetchError> for Cut {
    fn from(error: FetchError) -> Self {
        match error {
            FetchError::BadAddress => Self::Invalid(Errno::EFAULT),
            FetchError::Unterminated => Self::Invalid(Errno::ENAMETOOLONG),
            FetchError::NotHeld => Self::TooLarge,
            FetchError::Gone | FetchError::TargetSignalled => Self::Halt(Halt::Gone),
            _ => Self::Halt(io::Error::other(format!("cannot fetch an argument: {error}")).into()),
        }
    }
}

/// Repeats a fetch that was interrupted when job control stopped the monitor.
fn persist<T>(mut fetch: impl FnMut() -> Result<T, FetchError>) -> Result<T, FetchError> {
    loop {
        match fetch() {
            Err(FetchError::Interrupted | FetchError::Busy) => std::thread::yield_now(),
            result => return result,
        }
    }
}

pub struct Reader<'a> {
    call: &'a Call,
    left: usize,
}

impl<'a> Reader<'a> {
    pub fn new(call: &'a Call) -> Self {
        Self {
            call,
            left: MOST_BYTES,
        }
    }

    fn spend(&mut self, len: usize) -> Step {
        self.left = self.left.checked_sub(len).ok_or(Cut::TooLarge)?;
        Ok(())
    }

    pub fn bytes(&mut self, at: u64, len: usize) -> Step<Vec<u8>> {
        self.spend(len)?;
        let mut bytes = vec![0; len];
        for (index, chunk) in bytes.chunks_mut(FETCH_MAX).enumerate() {
            persist(|| {
                self.call
                    .fetch(at.wrapping_add((index * FETCH_MAX) as u64), chunk)
            })?;
        }
        Ok(bytes)
    }

    fn string(&mut self, at: u64, limit: usize) -> Step<Vec<u8>> {
        let text = persist(|| self.call.fetch_string(at, limit))?.into_bytes();
        self.spend(text.len())?;
        Ok(text)
    }

    pub fn path(&mut self, at: u64) -> Step<Vec<u8>> {
        self.string(at, PATH_MAX)
    }

    /// A string for `execve`. Most are short, and a fetch costs by its limit.
    pub fn argument(&mut self, at: u64) -> Step<Vec<u8>> {
        for limit in [PATH_MAX, FETCH_MAX] {
            match self.string(at, limit) {
                Err(Cut::Invalid(Errno::ENAMETOOLONG)) => {}
                result => return result,
            }
        }
        Err(Cut::Invalid(Errno::E2BIG))
    }

    /// The pointers before a NULL.
    pub fn pointers(&mut self, mut at: u64) -> Step<Vec<u64>> {
        let mut pointers = Vec::new();
        loop {
            // The next page need not exist.
            let len = ((PAGE - at as usize % PAGE) & !7).max(8);
            for pointer in words(&self.bytes(at, len)?) {
                if pointer == 0 {
                    return Ok(pointers);
                }
                pointers.push(pointer);
            }
            at += len as u64;
        }
    }
}
