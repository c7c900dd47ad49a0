// SPDX-License-Identifier: GPL-2.0

//! One system call that shows whether this process's fetches are replayed.
//!
//! The call writes four single bytes to a file that is also mapped twice. The second of them lands
//! on the byte that the first was fetched from:
//!
//! | Offset | Fetched from | Stock kernel | Protected |
//! |---|---|---|---|
//! | 0 | offset 1, through one mapping | `OLD` | `OLD` |
//! | 1 | elsewhere | `NEW` | `NEW` |
//! | 2 | the same address as the first | `NEW` | `OLD` |
//! | 3 | offset 1, through the other mapping | `NEW` | `NEW` |
//!
//! The last shows that memory did change within the call. All four are payload, and in `enforce`
//! the module replays payload that is sent twice without counting it. So no alert fires, and the
//! module needs no way to recognise this test, which a real race could then use too.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::ptr;

use anyhow::{bail, Context, Result};
use rustix::fs::{memfd_create, MemfdFlags};
use rustix::mm::{mmap, MapFlags, ProtFlags};

/// The call, which an exemption can name.
pub const CALL: &str = "pwritev";

/// The size of its payload. Only a smaller one than `pin_threshold` is held as a copy.
pub const SIZE: usize = 4;

const OLD: u8 = 1;
const NEW: u8 = 2;

/// Whether the second fetch of an address got the first value.
pub fn is_replayed() -> Result<bool> {
    match write_over_own_input().context("cannot make the test's system call")? {
        [OLD, NEW, OLD, NEW] => Ok(true),
        [OLD, NEW, NEW, NEW] => Ok(false),
        other => bail!("the test wrote {other:?}, which Linux would not, protected or otherwise"),
    }
}

fn write_over_own_input() -> io::Result<[u8; SIZE]> {
    let file = File::from(memfd_create("firstfetch-selftest", MemfdFlags::CLOEXEC)?);
    file.write_all_at(&[0, OLD, 0, 0], 0)?;
    let map = || {
        // SAFETY: The kernel chooses a free address, and no reference to the mapping is ever made.
        let start = unsafe {
            mmap(
                ptr::null_mut(),
                SIZE,
                ProtFlags::READ,
                MapFlags::SHARED,
                &file,
                0,
            )
        };
        start.map(|start| start.wrapping_byte_add(1))
    };
    let (byte, alias) = (map()?, map()?);
    let new = ptr::from_ref(&NEW).cast_mut().cast();
    let parts = [byte, new, byte, alias].map(|iov_base| libc::iovec {
        iov_base,
        iov_len: 1,
    });
    // SAFETY: The call reads `parts`, which has that many entries, and one readable byte for each.
    // It writes only to the file.
    if unsafe { libc::pwritev(file.as_raw_fd(), parts.as_ptr(), SIZE as i32, 0) } < 0 {
        return Err(io::Error::last_os_error());
    }
    let mut written = [0; SIZE];
    file.read_exact_at(&mut written, 0)?;
    Ok(written)
}
