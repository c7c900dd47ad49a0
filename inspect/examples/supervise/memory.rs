// SPDX-License-Identifier: GPL-2.0

//! The two ways to read a target's memory.

use std::ffi::{CStr, OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::time::Duration;
use std::{io, thread};

use firstfetch_inspect::{FetchError, Notification};

const PATH_MAX: usize = libc::PATH_MAX as usize;

pub trait Memory {
    fn read(&self, addr: u64, buf: &mut [u8]) -> Result<(), FetchError>;
    fn path(&self, addr: u64) -> Result<OsString, FetchError>;
}

/// Stopping the supervisor, as Ctrl-Z does, interrupts its fetch. That should not deny the call.
fn retrying<T>(mut fetch: impl FnMut() -> Result<T, FetchError>) -> Result<T, FetchError> {
    loop {
        match fetch() {
            Err(FetchError::Interrupted | FetchError::Busy) => {
                thread::sleep(Duration::from_millis(1));
            }
            result => return result,
        }
    }
}

impl Memory for Notification<'_> {
    fn read(&self, addr: u64, buf: &mut [u8]) -> Result<(), FetchError> {
        retrying(|| self.fetch(addr, buf))
    }

    fn path(&self, addr: u64) -> Result<OsString, FetchError> {
        let path = retrying(|| self.fetch_string(addr, PATH_MAX))?;
        Ok(OsString::from_vec(path.into_bytes()))
    }
}

/// Reads as supervisors do without firstfetch. What it returns can change before the call runs.
pub struct Racy {
    pub pid: u32,
}

impl Racy {
    /// Returns as much of the range as is mapped.
    fn prefix<'a>(&self, addr: u64, buf: &'a mut [u8]) -> Result<&'a [u8], FetchError> {
        let local = libc::iovec {
            iov_base: buf.as_mut_ptr().cast(),
            iov_len: buf.len(),
        };
        let remote = libc::iovec {
            iov_base: addr as *mut _,
            iov_len: buf.len(),
        };
        // SAFETY: The call writes only to `local`, which describes `buf`.
        let len = unsafe { libc::process_vm_readv(self.pid as _, &local, 1, &remote, 1, 0) };
        match usize::try_from(len) {
            Ok(len) => Ok(&buf[..len]),
            Err(_) => Err(match io::Error::last_os_error().raw_os_error() {
                Some(libc::EFAULT) => FetchError::BadAddress,
                errno => FetchError::Other(errno.unwrap_or(libc::EIO)),
            }),
        }
    }
}

impl Memory for Racy {
    fn read(&self, addr: u64, buf: &mut [u8]) -> Result<(), FetchError> {
        if self.prefix(addr, buf)?.len() < buf.len() {
            return Err(FetchError::BadAddress);
        }
        Ok(())
    }

    fn path(&self, addr: u64) -> Result<OsString, FetchError> {
        match CStr::from_bytes_until_nul(self.prefix(addr, &mut [0; PATH_MAX])?) {
            Ok(path) => Ok(OsStr::from_bytes(path.to_bytes()).into()),
            Err(_) => Err(FetchError::Unterminated),
        }
    }
}
