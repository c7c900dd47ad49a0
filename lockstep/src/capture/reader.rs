// SPDX-License-Identifier: GPL-2.0

//! Reads of one call's memory, up to a limit.

use std::io;

use firstfetch_inspect::{FetchError, FETCH_MAX};
use nix::errno::Errno;
use nix::sys::uio::RemoteIoVec;

use crate::halt::Halt;
use crate::mailbox::Call;
use crate::memory::{span, Memory, PAGE};
use crate::words::words;

/// The module holds a copy of all that is fetched, and must have room for it.
const MOST_BYTES: usize = 8 << 20;
pub const TOO_LARGE: &str =
    "its input is more than 8 MiB, or than firstfetch's max_bytes lets a call hold";
/// Few strings are longer.
const SHORT: usize = 256;
const PATH_MAX: usize = libc::PATH_MAX as usize;

/// Why the rest of a call is not fetched.
pub enum Cut {
    Invalid(Errno),
    TooLarge,
    Halt(Halt),
}

pub type Step<T = ()> = Result<T, Cut>;

impl From<Halt> for Cut {
    fn from(halt: Halt) -> Self {
        Self::Halt(halt)
    }
}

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

#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// The call may run, and must then use the very bytes that were compared.
    Fetched(&'a Call),
    /// It never will, so the variant need not be woken to fetch them.
    Seen(Memory),
}

pub struct Reader<'a> {
    source: Source<'a>,
    left: usize,
}

impl<'a> Reader<'a> {
    pub fn new(source: Source<'a>) -> Self {
        Self {
            source,
            left: MOST_BYTES,
        }
    }

    fn spend(&mut self, len: usize) -> Step {
        self.left = self.left.checked_sub(len).ok_or(Cut::TooLarge)?;
        Ok(())
    }

    /// Appends the bytes of `spans`.
    pub fn gather(&mut self, spans: &[RemoteIoVec], bytes: &mut Vec<u8>) -> Step {
        spans.iter().try_for_each(|span| self.spend(span.len))?;
        self.read(spans, bytes)
    }

    fn read(&self, spans: &[RemoteIoVec], bytes: &mut Vec<u8>) -> Step {
        match self.source {
            Source::Seen(memory) if memory.read_onto(spans, bytes)? => {}
            Source::Seen(_) => return Err(Cut::Invalid(Errno::EFAULT)),
            Source::Fetched(call) => {
                for span in spans {
                    for done in (0..span.len).step_by(FETCH_MAX) {
                        let (at, len) = (span.base.wrapping_add(done), span.len - done);
                        persist(|| call.fetch_onto(at as u64, len.min(FETCH_MAX), bytes))?;
                    }
                }
            }
        }
        Ok(())
    }

    pub fn bytes(&mut self, at: u64, len: usize) -> Step<Vec<u8>> {
        let mut bytes = Vec::new();
        self.gather(&[span(at, len)], &mut bytes)?;
        Ok(bytes)
    }

    /// The bytes before a NUL, or the first `limit`.
    pub fn name(&mut self, at: u64, limit: usize) -> Step<Vec<u8>> {
        let mut text = Vec::new();
        while text.len() < limit {
            let (done, next) = (text.len(), at.wrapping_add(text.len() as u64));
            // The next page need not exist.
            let len = (PAGE - next as usize % PAGE)
                .min(done + SHORT)
                .min(limit - done);
            self.read(&[span(next, len)], &mut text)?;
            if let Some(end) = text[done..].iter().position(|&byte| byte == 0) {
                text.truncate(done + end);
                break;
            }
        }
        self.spend(text.len())?;
        Ok(text)
    }

    fn string(&mut self, at: u64, limit: usize) -> Step<Vec<u8>> {
        let Source::Fetched(call) = self.source else {
            let text = Some(self.name(at, limit)?).filter(|it| it.len() < limit);
            return text.ok_or(Cut::Invalid(Errno::ENAMETOOLONG));
        };
        let text = persist(|| call.fetch_string(at, limit))?.into_bytes();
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
