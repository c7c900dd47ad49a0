// SPDX-License-Identifier: GPL-2.0

//! The terms in which the table is written. An index names another argument of the call, from 0.

pub const EPOLL_EVENT: usize = size_of::<libc::epoll_event>();

// The reasons for a refusal that are given in several places.
pub const SHARED_MEMORY: &str = "writable shared mappings are not supported";
pub const THREADS: &str = "threads are not supported";
pub const UNKNOWN_REQUEST: &str = "this request or option is not supported";

#[expect(
    clippy::large_enum_variant,
    reason = "it is only ever returned, and most calls are compared"
)]
pub enum Handling {
    /// It concerns only the variant's own memory, and allocators make it at different times.
    Private,
    /// It fails with `ENOSYS`.
    Absent,
    Compared(Spec),
}

#[derive(Clone, Copy)]
pub struct Spec {
    pub kind: Kind,
    pub risk: Risk,
    pub args: [Arg; 6],
    /// The argument with a descriptor that followers need, to make the call themselves.
    pub descriptor: Option<usize>,
    /// It can send its caller a signal, or unblock one.
    pub raises: bool,
}

/// Who runs a call. Followers never run one that has failed in the leader.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Followers get its result and its outputs.
    Leader,
    /// It changes the process, so each variant runs it.
    Each,
    /// The same, and it makes a mapping.
    Map,
    Exec,
    Fork,
    /// Each variant runs it, and what it returns is no result.
    SignalReturn,
    Refused(&'static str),
}

/// What decides, with the policy, whether a call waits for every variant.
#[derive(Clone, Copy, PartialEq)]
pub enum Risk {
    Low,
    /// It lets bytes of memory out, as data or as a name.
    Discloses,
    /// It runs or maps code, or the variants cannot make it apart.
    Barrier,
}

#[derive(Clone, Copy)]
pub enum Size {
    Fixed(usize),
    /// A count at this index, of items of this size.
    Times(usize, usize),
    /// A count of bits at this index, in whole words.
    Bits(usize),
}

/// When, and how far, the kernel fills a buffer.
#[derive(Clone, Copy, PartialEq)]
pub enum Written {
    OnSuccess,
    /// Perhaps on failure too. What the buffer held has been compared.
    Always,
    IfInterrupted,
    /// If the result is above this.
    IfAbove(i64),
    /// This many bytes for each that the result counts.
    PerResult(usize),
    /// As many epoll events as the result counts.
    Events,
    /// As many bytes as the call leaves in the `u32` at this address.
    LengthAt(u64),
}

/// A member of a structure, by its offset. Those that are not listed are pointers or padding.
pub enum Field {
    /// With its size.
    Number(usize, usize),
    Handler(usize),
}

#[derive(Clone, Copy)]
pub enum Arg {
    Unused,
    /// A number of which the kernel takes 32 bits.
    Int,
    Long,
    /// A pointer to nothing that could be compared.
    Address,
    Text,
    /// The strings for `execve`.
    Texts,
    In(Size),
    Out(Size, Written),
    InOut(Size),
    /// An input of this size, compared by member.
    Struct(usize, &'static [Field]),
    /// The same, which the call overwrites.
    Query(usize, &'static [Field]),
    /// An output, with the index of a pointer to its size.
    OutSized(usize),
    /// With the index of its length.
    SocketAddress(usize),
    /// Iovecs to send, with the index of their count.
    Gather(usize),
    /// Iovecs to fill.
    Scatter(usize),
    SentMessage,
    SentMessages(usize),
    ReceivedMessage,
    PollFds(usize),
    EpollEvent,
    /// The two for `utimensat`.
    Times,
    /// The signal mask under which the call waits.
    Mask,
    /// A pointer to one, and its size.
    MaskAndSize,
}

pub const fn input<T>() -> Arg {
    Arg::In(Size::Fixed(size_of::<T>()))
}

pub const fn output<T>() -> Arg {
    Arg::Out(Size::Fixed(size_of::<T>()), Written::OnSuccess)
}

pub const fn both<T>() -> Arg {
    Arg::InOut(Size::Fixed(size_of::<T>()))
}

/// An input whose length is at `index`.
pub const fn bytes(index: usize) -> Arg {
    Arg::In(Size::Times(index, 1))
}

/// A buffer whose size is at `index`, and of which the result says how much was filled.
pub const fn buffer(index: usize) -> Arg {
    Arg::Out(Size::Times(index, 1), Written::PerResult(1))
}

impl Spec {
    pub fn new(kind: Kind, risk: Risk, given: &[Arg]) -> Self {
        let mut args = [Arg::Unused; 6];
        args[..given.len()].copy_from_slice(given);
        Self {
            kind,
            risk,
            args,
            descriptor: None,
            raises: false,
        }
    }

    pub fn barrier(self) -> Self {
        Self {
            risk: Risk::Barrier,
            ..self
        }
    }

    pub fn raising(self) -> Self {
        Self {
            raises: true,
            ..self
        }
    }

    pub fn with_descriptor(self, index: usize) -> Self {
        Self {
            descriptor: Some(index),
            ..self
        }
    }
}

pub fn leader(args: &[Arg]) -> Spec {
    Spec::new(Kind::Leader, Risk::Low, args)
}

pub fn discloses(args: &[Arg]) -> Spec {
    Spec::new(Kind::Leader, Risk::Discloses, args)
}

pub fn each(args: &[Arg]) -> Spec {
    Spec::new(Kind::Each, Risk::Low, args)
}

pub fn refused(reason: &'static str) -> Spec {
    Spec::new(Kind::Refused(reason), Risk::Barrier, &[])
}
