// SPDX-License-Identifier: GPL-2.0

//! Arguments with parts: iovecs and messages.

use std::mem::{offset_of, size_of};

use libc::{cmsghdr, mmsghdr, msghdr};
use nix::errno::Errno;
use nix::sys::uio::RemoteIoVec;

use super::reader::{Cut, Step};
use super::state::Capture;
use crate::calls::Written;
use crate::memory::span;
use crate::outputs::{Output, Spans};
use crate::request::Value;
use crate::words::word;

const IOVEC: usize = size_of::<libc::iovec>();
const MOST_PARTS: u64 = libc::UIO_MAXIOV as u64;
const NAME_LEN: usize = offset_of!(msghdr, msg_namelen);
const CONTROL_LEN: usize = offset_of!(msghdr, msg_controllen);
const FLAGS: usize = offset_of!(msghdr, msg_flags);

/// A `struct msghdr`, but for its flags, which are an output only.
struct Header {
    name: RemoteIoVec,
    parts: u64,
    count: u64,
    control: RemoteIoVec,
}

/// Clears what the kernel skips: the padding after each control message, an end that is too short
/// for another, and the member of `IP_PKTINFO` that is only for receiving.
fn clear_padding(mut control: &mut [u8]) {
    while control.len() >= size_of::<cmsghdr>() {
        let len = word(&control[..8]) as usize;
        if len < size_of::<cmsghdr>() || len > control.len() {
            return;
        }
        let (message, rest) = control.split_at_mut(len.next_multiple_of(8).min(control.len()));
        let kind = (word(&message[8..12]) as i32, word(&message[12..16]) as i32);
        let used = match kind {
            (libc::SOL_IP, libc::IP_PKTINFO) => {
                len.min(size_of::<cmsghdr>() + offset_of!(libc::in_pktinfo, ipi_addr))
            }
            _ => len,
        };
        message[used..].fill(0);
        control = rest;
    }
    control.fill(0);
}

impl Capture<'_> {
    /// A buffer whose size is at `len_at`, where the kernel leaves the size of what it had.
    pub(super) fn sized_output(&mut self, at: u64, len_at: u64) -> Step {
        let len = word(&self.reader.bytes(len_at, 4)?);
        self.number(len);
        self.counted_output(span(at, len as usize), len_at, 1);
        self.output(len_at, 4, Written::Always);
        Ok(())
    }

    fn parts(&mut self, at: u64, count: u64) -> Step<Vec<RemoteIoVec>> {
        if count > MOST_PARTS {
            return Err(Cut::Invalid(Errno::EINVAL));
        }
        let array = self.reader.bytes(at, count as usize * IOVEC)?;
        let part = |entry: &[u8]| span(word(&entry[..8]), word(&entry[8..]) as usize);
        let parts: Vec<_> = array.chunks_exact(IOVEC).map(part).collect();
        if parts.iter().any(|part| isize::try_from(part.len).is_err()) {
            return Err(Cut::Invalid(Errno::EINVAL));
        }
        Ok(parts)
    }

    pub(super) fn gather(&mut self, at: u64, count: u64) -> Step {
        let mut bytes = Vec::new();
        let parts = self.parts(at, count)?;
        self.reader.gather(&parts, &mut bytes)?;
        self.push(Value::Bytes(bytes));
        Ok(())
    }

    pub(super) fn scatter(&mut self, at: u64, count: u64) -> Step {
        let spans = self.parts(at, count)?;
        spans.iter().for_each(|part| self.number(part.len as u64));
        self.outputs.push(Output {
            spans: Spans::Many(spans),
            written: Written::PerResult(1),
        });
        Ok(())
    }

    fn header(&mut self, at: u64) -> Step<Header> {
        let bytes = self.reader.bytes(at, size_of::<msghdr>())?;
        let field = |offset: usize, len: usize| word(&bytes[offset..offset + len]);
        let header = Header {
            name: span(
                field(offset_of!(msghdr, msg_name), 8),
                field(NAME_LEN, 4) as usize,
            ),
            parts: field(offset_of!(msghdr, msg_iov), 8),
            count: field(offset_of!(msghdr, msg_iovlen), 8),
            control: span(
                field(offset_of!(msghdr, msg_control), 8),
                field(CONTROL_LEN, 8) as usize,
            ),
        };
        if header.count > MOST_PARTS {
            return Err(Cut::Invalid(Errno::EMSGSIZE));
        }
        Ok(header)
    }

    pub(super) fn sent_message(&mut self, at: u64) -> Step {
        let Header {
            name,
            parts,
            count,
            control,
        } = self.header(at)?;
        if self.is_set(name.base as u64) {
            self.socket_address(name.base as u64, name.len as i32, false)?;
        }
        self.gather(parts, count)?;
        let mut control = self.reader.bytes(control.base as u64, control.len)?;
        clear_padding(&mut control);
        self.push(Value::Bytes(control));
        Ok(())
    }

    pub(super) fn sent_messages(&mut self, at: u64, count: u32) -> Step {
        for index in 0..MOST_PARTS.min(count.into()) {
            let entry = at.wrapping_add(index * size_of::<mmsghdr>() as u64);
            self.sent_message(entry)?;
            self.output(
                entry + offset_of!(mmsghdr, msg_len) as u64,
                4,
                Written::IfAbove(index as i16),
            );
        }
        Ok(())
    }

    pub(super) fn received_message(&mut self, at: u64) -> Step {
        let Header {
            name,
            parts,
            count,
            control,
        } = self.header(at)?;
        if self.is_set(name.base as u64) {
            self.sized_output(name.base as u64, at + NAME_LEN as u64)?;
        }
        self.scatter(parts, count)?;
        if self.is_set(control.base as u64) {
            self.number(control.len as u64);
            self.counted_output(control, at + CONTROL_LEN as u64, 1);
        }
        self.output(at + CONTROL_LEN as u64, 8, Written::OnSuccess);
        self.output(at + FLAGS as u64, 4, Written::OnSuccess);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_padding_is_cleared_in_control_messages() {
        let message = |len: u64, rest: &[u8]| [&len.to_ne_bytes(), b"leveltyp", rest].concat();
        let mut control = [message(20, b"datajunk"), message(17, b"dju")].concat();
        clear_padding(&mut control);
        assert_eq!(
            control,
            [message(20, b"data\0\0\0\0"), message(17, b"d\0\0")].concat()
        );

        for len in [0, 15, 99, u64::MAX] {
            let mut malformed = message(len, b"datadata");
            clear_padding(&mut malformed);
            assert_eq!(malformed, message(len, b"datadata"));
        }
    }
}
