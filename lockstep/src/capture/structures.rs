// SPDX-License-Identifier: GPL-2.0

//! Structures of which the kernel uses only some members, or hands a member back.

use std::mem::offset_of;

use libc::{pollfd, sigevent, siginfo_t, stack_t};

use super::reader::Step;
use super::state::Capture;
use crate::calls::{Field, Layout, Size, Written, EPOLL_EVENT};
use crate::halt::Halt;
use crate::memory::span;
use crate::proc;
use crate::request::Value;
use crate::tokens::{Token, IN_EVENT, IN_SIGNAL};
use crate::words::word;

const SIGSET: usize = 8;
/// The kernel keeps no more of a `siginfo_t`.
const KERNEL_SIGINFO: usize = 48;
/// The first version of `capget` and `capset` has one word for each of three sets. Others have two.
const CAPABILITY_VERSIONS: [(u64, usize); 3] =
    [(0x1998_0330, 12), (0x2007_1026, 24), (0x2008_0522, 24)];

fn member(bytes: &[u8], offset: usize, len: usize) -> u64 {
    word(&bytes[offset..offset + len])
}

impl Capture<'_> {
    pub(super) fn structure(&mut self, at: u64, layout: &Layout) -> Step {
        let bytes = self.reader.bytes(at, layout.size)?;
        for field in layout.fields {
            self.number(match *field {
                Field::Number(offset, len) => member(&bytes, offset, len),
                // SIG_DFL, SIG_IGN or a function.
                Field::Handler(offset) => member(&bytes, offset, 8).min(2),
            });
        }
        Ok(())
    }

    pub(super) fn poll_fds(&mut self, at: u64, count: usize) -> Step {
        let len = self.size(Size::Times(count as u8, size_of::<pollfd>() as u8))?;
        let mut bytes = self.reader.bytes(at, len)?;
        for entry in bytes.chunks_exact_mut(size_of::<pollfd>()) {
            let used = match member(entry, 0, 4) as i32 {
                0.. => offset_of!(pollfd, revents),
                _ => offset_of!(pollfd, events),
            };
            entry[used..].fill(0);
        }
        self.push(Value::Bytes(bytes));
        self.output(at, len, Written::Always);
        Ok(())
    }

    /// The kernel stops at the size of the table of descriptors. Programs rely on that when they
    /// give their limit as the count.
    pub(super) fn fd_set(&mut self, at: u64) -> Step {
        let mut count = self.size(Size::Times(0, 1))?;
        if count > libc::FD_SETSIZE {
            count = count.min(proc::table_size(self.pid).map_err(Halt::from)?);
        }
        let len = count.div_ceil(64) * 8;
        let mut bytes = self.reader.bytes(at, len)?;
        bytes.truncate(count.div_ceil(8));
        if let (Some(last), used @ 1..) = (bytes.last_mut(), count % 8) {
            *last &= (1 << used) - 1;
        }
        self.push(Value::Bytes(bytes));
        self.output(at, len, Written::OnSuccess);
        Ok(())
    }

    pub(super) fn epoll_event(&mut self, at: u64) -> Step {
        let event = self.reader.bytes(at, EPOLL_EVENT)?;
        self.number(word(&event[..IN_EVENT]));
        self.token = Some(Token::Event(word(&event[IN_EVENT..])));
        Ok(())
    }

    /// The header has a start, a length, flags, how many extents were found, and room for how many.
    pub(super) fn extents(&mut self, at: u64) -> Step {
        const HEADER: usize = 32;
        const EXTENT: u8 = 56;
        const FOUND: usize = 20;

        let header = self.reader.bytes(at, HEADER)?;
        let room = member(&header, FOUND + 4, 4);
        self.push(Value::Bytes(header[..FOUND].to_vec()));
        self.number(room);
        self.output(at, HEADER, Written::Always);
        let extents = span(at + HEADER as u64, room as usize * usize::from(EXTENT));
        self.counted_output(extents, at + FOUND as u64, EXTENT);
        Ok(())
    }

    pub(super) fn times(&mut self, at: u64) -> Step {
        for time in self.reader.bytes(at, 32)?.chunks_exact(16) {
            let nanoseconds = word(&time[8..]);
            self.number(nanoseconds);
            if ![libc::UTIME_NOW, libc::UTIME_OMIT].contains(&(nanoseconds as i64)) {
                self.number(word(&time[..8]));
            }
        }
        Ok(())
    }

    pub(super) fn mask(&mut self, at: u64, size: u64) -> Step {
        self.number(size);
        self.mask_while_waiting = Some(at);
        self.input(at, SIGSET)
    }

    pub(super) fn mask_and_size(&mut self, at: u64) -> Step {
        let pair = self.reader.bytes(at, 16)?;
        if self.is_set(word(&pair[..8])) {
            self.mask(word(&pair[..8]), word(&pair[8..]))?;
        }
        Ok(())
    }

    pub(super) fn signal_stack(&mut self, at: u64) -> Step {
        let stack = self.reader.bytes(at, size_of::<stack_t>())?;
        let flags = member(&stack, offset_of!(stack_t, ss_flags), 4);
        self.number(flags);
        if flags as i32 & libc::SS_DISABLE == 0 {
            self.number(member(&stack, offset_of!(stack_t, ss_size), 8));
        }
        Ok(())
    }

    pub(super) fn timer_event(&mut self, at: u64) -> Step {
        let event = self.reader.bytes(at, size_of::<sigevent>())?;
        let way = member(&event, offset_of!(sigevent, sigev_notify), 4);
        self.number(way);
        if way as i32 != libc::SIGEV_NONE {
            self.number(member(&event, offset_of!(sigevent, sigev_signo), 4));
            self.token = Some(Token::Signal(member(
                &event,
                offset_of!(sigevent, sigev_value),
                8,
            )));
        }
        if way as i32 == libc::SIGEV_THREAD_ID {
            self.number(member(
                &event,
                offset_of!(sigevent, sigev_notify_thread_id),
                4,
            ));
        }
        Ok(())
    }

    /// A pointer means nothing to another process, and would tell it of the leader's layout. So
    /// that one's value is compared, as the integer that a program sets.
    pub(super) fn queued_signal(&mut self, at: u64) -> Step {
        let info = self.reader.bytes(at, KERNEL_SIGINFO)?;
        let (sender, end) = (IN_SIGNAL - 8, IN_SIGNAL + 8);
        self.number(member(&info, offset_of!(siginfo_t, si_errno), 8));
        self.number(member(&info, sender, 8));
        if self.args[0] as i32 == self.pid.as_raw() {
            self.token = Some(Token::Signal(member(&info, IN_SIGNAL, 8)));
        } else {
            self.number(member(&info, IN_SIGNAL, 4));
        }
        self.push(Value::Bytes(info[end..].to_vec()));
        Ok(())
    }

    /// To an unknown version, the kernel answers with its own, and reads no more.
    pub(super) fn capabilities(&mut self, at: u64, is_set: bool) -> Step {
        let (version, sets) = (word(&self.reader.bytes(at, 4)?), self.args[1]);
        self.number(version);
        let Some(&(_, len)) = CAPABILITY_VERSIONS.iter().find(|(it, _)| *it == version) else {
            self.output(at, 4, Written::Always);
            return Ok(());
        };
        if !self.is_set(sets) {
            return Ok(());
        }
        self.input(at.wrapping_add(4), 4)?;
        if is_set {
            return self.input(sets, len);
        }
        self.output(sets, len, Written::OnSuccess);
        Ok(())
    }
}
