// SPDX-License-Identifier: GPL-2.0

//! Fetching a call's arguments as its row of the table describes them.
//!
//! Everything that the kernel will read is fetched here first, the pointers that lead to it
//! included, so the leader's call uses the very bytes that were compared.

mod addresses;
mod messages;
mod reader;
mod state;
mod structures;

use nix::errno::Errno;
use nix::unistd::Pid;
use syscalls::x86_64::Sysno;

pub use self::reader::TOO_LARGE;
use self::reader::{Cut, Reader, Source, Step};
use self::state::Capture;
use crate::calls::{self, Arg, Handling, Kind, Risk, Size, Spec, Written, AUDIT_ARCH_X86_64};
use crate::halt::Result;
use crate::outputs::Output;
use crate::progress::Progress;
use crate::request::{Event, Request, Value};
use crate::tokens::Token;
use crate::tracee::Tracee;

/// Few calls have more.
const USUAL_VALUES: usize = 8;

/// What there is to one variant's call, besides its request.
pub struct Captured {
    pub spec: Spec,
    pub args: [u64; 6],
    pub outputs: Vec<Output>,
    /// The address of the signal mask under which the call waits.
    pub mask_while_waiting: Option<u64>,
    pub token: Option<Token>,
}

/// Answers the waiting call if it concerns no other variant, and captures it otherwise.
pub fn admit(tracee: &Tracee, progress: &Progress) -> Result<Option<(Request, Box<Captured>)>> {
    let call = tracee.call()?;
    let known = Sysno::new(call.syscall() as usize).filter(|_| call.arch() == AUDIT_ARCH_X86_64);
    let event = known.map_or(Event::Foreign(call.syscall()), Event::Call);
    let handling = calls::look_up(known, &call.args());
    if let Handling::Compared(spec) = handling {
        let source = match spec.kind == Kind::Leader && progress.variant > 0 {
            true => Source::Seen(tracee.memory),
            false => Source::Fetched(&call),
        };
        return capture(source, progress.group.pid(), event, call.args(), spec).map(Some);
    }
    drop(call);
    match handling {
        Handling::Private => tracee.release()?,
        _ => tracee.answer(-i64::from(libc::ENOSYS))?,
    }
    Ok(None)
}

fn capture(
    source: Source<'_>,
    pid: Pid,
    event: Event,
    mut args: [u64; 6],
    mut spec: Spec,
) -> Result<(Request, Box<Captured>)> {
    for (value, arg) in args.iter_mut().zip(&spec.args) {
        if matches!(arg, Arg::Int) {
            *value = *value as i32 as u64;
        }
    }
    let mut capture = Capture {
        reader: Reader::new(source),
        pid,
        args,
        index: 0,
        values: Vec::with_capacity(USUAL_VALUES),
        outputs: Vec::new(),
        mask_while_waiting: None,
        token: None,
    };
    for (index, &arg) in spec.args.iter().enumerate() {
        capture.index = index;
        let last = match capture.argument(arg, args[index]) {
            Ok(()) if spec.is_exclusive && matches!(arg, Arg::Text) => {
                capture.output(args[index], libc::PATH_MAX as usize, Written::Never);
                continue;
            }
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
    let captured = Captured {
        spec,
        args,
        outputs,
        mask_while_waiting,
        token,
    };
    Ok((Request { event, values }, Box::new(captured)))
}

impl Capture<'_> {
    fn size(&self, size: Size) -> Step<usize> {
        let count = |index: usize| {
            isize::try_from(self.args[index]).map_err(|_| Cut::Invalid(Errno::EINVAL))
        };
        Ok(match size {
            Size::Fixed(len) => len.into(),
            Size::Times(index, each) => (count(index.into())? as usize).saturating_mul(each.into()),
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
            Arg::Name(size) => {
                let text = self.reader.name(value, self.size(size)?)?;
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
            Arg::Struct(layout) => self.structure(value, layout)?,
            Arg::Query(layout) => {
                self.structure(value, layout)?;
                self.output(value, layout.size, Written::OnSuccess);
            }
            Arg::PollFds(count) => self.poll_fds(value, count)?,
            Arg::FdSet => self.fd_set(value)?,
            Arg::EpollEvent => self.epoll_event(value)?,
            Arg::Times => self.times(value)?,
            Arg::Mask => self.mask(value, self.args[self.index + 1])?,
            Arg::MaskAndSize => self.mask_and_size(value)?,
            Arg::SignalStack => self.signal_stack(value)?,
            Arg::TimerEvent => self.timer_event(value)?,
            Arg::QueuedSignal => self.queued_signal(value)?,
            Arg::Capabilities(is_set) => self.capabilities(value, is_set)?,
            Arg::SocketAddress(len) => self.socket_address(value, self.args[len] as i32, false)?,
            Arg::Peer(len) => self.socket_address(value, self.args[len] as i32, true)?,
            Arg::Interface(len) => self.interface(value, len)?,
            Arg::Extents => self.extents(value)?,
            Arg::Group => self.group(value)?,
            Arg::OutSized(len) => self.sized_output(value, self.args[len])?,
            Arg::Gather(count) => self.gather(value, self.args[count])?,
            Arg::Scatter(count) => self.scatter(value, self.args[count])?,
            Arg::SentMessage => self.sent_message(value)?,
            Arg::SentMessages(count) => self.sent_messages(value, self.args[count] as u32)?,
            Arg::ReceivedMessage => self.received_message(value)?,
        }
        Ok(())
    }
}
