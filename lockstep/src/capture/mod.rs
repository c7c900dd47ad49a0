// SPDX-License-Identifier: GPL-2.0

//! Fetching a call's arguments as its row of the table describes them.
//!
//! Everything that the kernel will read is fetched here first, the pointers that lead to it
//! included, so the leader's call uses the very bytes that were compared.

mod messages;
mod reader;
mod state;

use std::os::fd::RawFd;
use std::rc::Rc;

use nix::errno::Errno;
use syscalls::x86_64::Sysno;

pub use self::reader::TOO_LARGE;
use self::reader::{Cut, Reader, Step};
use self::state::Capture;
use crate::calls::{self, Arg, Field, Handling, Risk, Size, Spec, Written, EPOLL_EVENT};
use crate::halt::Result;
use crate::mailbox::Call;
use crate::outputs::{Output, TOKEN_OFFSET};
use crate::request::{Event, Request, Value};
use crate::words::word;

const AUDIT_ARCH_X86_64: u32 = 0xc000_003e;
const POLLFD: usize = 8;
/// Where `revents` lies in a `struct pollfd`.
const POLLFD_RESULT: usize = 6;
const SIGSET: usize = 8;

/// One variant's call, with all that it will read.
pub struct Captured {
    pub spec: Spec,
    pub args: [u64; 6],
    pub request: Rc<Request>,
    pub outputs: Vec<Output>,
    /// The address of the signal mask under which the call waits.
    pub mask_while_waiting: Option<u64>,
    /// The value that the call registers with epoll.
    pub token: Option<u64>,
}

impl Captured {
    /// The descriptor that a follower must borrow to make the call itself.
    pub fn needed_descriptor(&self) -> Option<RawFd> {
        self.spec
            .descriptor
            .map(|index| self.args[index] as RawFd)
            .filter(|fd| *fd >= 0)
    }
}

/// Answers a call that concerns no other variant, and captures any other.
pub fn admit(call: Call) -> Result<Option<(Call, Captured)>> {
    let known = Sysno::new(call.syscall() as usize).filter(|_| call.arch() == AUDIT_ARCH_X86_64);
    let event = known.map_or(Event::Foreign(call.syscall()), Event::Call);
    match calls::look_up(known, &call.args()) {
        Handling::Private => call.allow()?,
        Handling::Absent => call.deny(libc::ENOSYS)?,
        Handling::Compared(spec) => {
            let captured = capture(&call, event, spec)?;
            return Ok(Some((call, captured)));
        }
    }
    Ok(None)
}

fn capture(call: &Call, event: Event, mut spec: Spec) -> Result<Captured> {
    let mut args = call.args();
    for (value, _) in args
        .iter_mut()
        .zip(spec.args)
        .filter(|(_, arg)| matches!(arg, Arg::Int))
    {
        *value = *value as i32 as u64;
    }
    let mut capture = Capture {
        reader: Reader::new(call),
        args,
        index: 0,
        values: Vec::new(),
        outputs: Vec::new(),
        mask_while_waiting: None,
        token: None,
    };
    for (index, arg) in spec.args.into_iter().enumerate() {
        capture.index = index;
        let last = match capture.argument(arg, args[index]) {
            Ok(()) => continue,
            Err(Cut::Invalid(errno)) => Value::Invalid(errno),
            Err(Cut::TooLarge) => {
                spec.risk = Risk::Barrier;
                Value::TooLarge
            }
            Err(Cut::Halt(halt)) => return Err(halt),
        };
        capture.push(last);
        capture.outputs.clear();
        break;
    }
    let Capture {
        values,
        outputs,
        mask_while_waiting,
        token,
        ..
    } = capture;
    Ok(Captured {
        spec,
        args,
        request: Rc::new(Request { event, values }),
        outputs,
        mask_while_waiting,
        token,
    })
}

impl Capture<'_> {
    fn size(&self, size: Size) -> Step<usize> {
        let count = |index: usize| {
            isize::try_from(self.args[index]).map_err(|_| Cut::Invalid(Errno::EINVAL))
        };
        Ok(match size {
            Size::Fixed(len) => len,
            Size::Times(index, each) => (count(index)? as usize).saturating_mul(each),
            Size::Bits(index) => (count(index)? as usize).div_ceil(64) * 8,
        })
    }

    fn argument(&mut self, arg: Arg, value: u64) -> Step {
        match arg {
            Arg::Unused => {}
            Arg::Int | Arg::Long => self.number(value),
            // The kernel takes NULL for no argument, or fails: nothing can be mapped there.
            _ if !self.is_set(value) => {}
            Arg::Address => {}
            Arg::Text => {
                let text = self.reader.path(value)?;
                self.push(Value::Bytes(text));
            }
            Arg::Texts => {
                for pointer in self.reader.pointers(value)? {
                    let text = self.reader.argument(pointer)?;
                    self.push(Value::Bytes(text));
                }
            }
            Arg::In(size) => self.input(value, self.size(size)?)?,
            Arg::Out(size, written) => self.output(value, self.size(size)?, written),
            Arg::InOut(size) => {
                self.input(value, self.size(size)?)?;
                self.output(value, self.size(size)?, Written::Always);
            }
            Arg::Struct(len, fields) => self.structure(value, len, fields)?,
            Arg::Query(len, fields) => {
                self.structure(value, len, fields)?;
                self.output(value, len, Written::OnSuccess);
            }
            Arg::PollFds(count) => {
                let len = self.size(Size::Times(count, POLLFD))?;
                let mut bytes = self.reader.bytes(value, len)?;
                bytes
                    .chunks_exact_mut(POLLFD)
                    .for_each(|entry| entry[POLLFD_RESULT..].fill(0));
                self.push(Value::Bytes(bytes));
                self.output(value, len, Written::Always);
            }
            Arg::EpollEvent => {
                let event = self.reader.bytes(value, EPOLL_EVENT)?;
                self.number(word(&event[..TOKEN_OFFSET]));
                self.token = Some(word(&event[TOKEN_OFFSET..]));
            }
            Arg::Times => {
                for time in self.reader.bytes(value, 32)?.chunks_exact(16) {
                    let nanoseconds = word(&time[8..]);
                    self.number(nanoseconds);
                    if ![libc::UTIME_NOW, libc::UTIME_OMIT].contains(&(nanoseconds as i64)) {
                        self.number(word(&time[..8]));
                    }
                }
            }
            Arg::Mask => {
                self.input(value, SIGSET)?;
                self.mask_while_waiting = Some(value);
            }
            Arg::MaskAndSize => {
                let pair = self.reader.bytes(value, 16)?;
                self.number(word(&pair[8..]));
                self.argument(Arg::Mask, word(&pair[..8]))?;
            }
            Arg::SocketAddress(len) => {
                self.socket_address(value, self.size(Size::Times(len, 1))?)?
            }
            Arg::OutSized(len) => self.sized_output(value, self.args[len])?,
            Arg::Gather(count) => self.gather(value, self.args[count])?,
            Arg::Scatter(count) => self.scatter(value, self.args[count])?,
            Arg::SentMessage => self.sent_message(value)?,
            Arg::SentMessages(count) => self.sent_messages(value, self.args[count] as u32)?,
            Arg::ReceivedMessage => self.received_message(value)?,
        }
        Ok(())
    }

    fn structure(&mut self, at: u64, len: usize, fields: &[Field]) -> Step {
        let bytes = self.reader.bytes(at, len)?;
        for field in fields {
            self.number(match *field {
                Field::Number(offset, len) => word(&bytes[offset..offset + len]),
                // SIG_DFL, SIG_IGN or a function.
                Field::Handler(offset) => word(&bytes[offset..offset + 8]).min(2),
            });
        }
        Ok(())
    }
}
