// SPDX-License-Identifier: GPL-2.0

//! The terms in which the table is written. An index names another argument of the call, from 0.

pub const AUDIT_ARCH_X86_64: u32 = 0xc000_003e;
pub const EPOLL_EVENT: usize = size_of::<libc::epoll_event>();

// The reasons for a refusal that are given in several places.
pub const SHARED_MEMORY: &str = "writable shared mappings are not supported";
pub const THREADS: &str = "threads are not supported";
pub const UNKNOWN_REQUEST: &str = "this request or option is not supported";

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
    pub needs: Needs,
    /// It creates a file or a directory, and fails if the name is taken.
    pub is_exclusive: bool,
}

/// Which of the leader's descriptors followers must borrow, to make a call themselves.
#[derive(Clone, Copy)]
pub enum Needs {
    Nothing,
    Descriptor(usize),
    /// Any that a path could lead through.
    Path,
}

/// A test that a seccomp filter can make, of 32 bits of an argument.
#[derive(Clone, Copy)]
pub struct Test {
    /// The arguments' halves count from 0, and the lower comes first.
    pub half: usize,
    pub mask: u32,
    pub value: u32,
}

impl Test {
    pub const fn masked(index: usize, mask: i32, value: i32) -> Self {
        Self {
            half: 2 * index,
            mask: mask as u32,
            value: value as u32,
        }
    }

    pub const fn equal(index: usize, value: i32) -> Self {
        Self::masked(index, -1, value)
    }

    pub const fn is_null(index: usize) -> [Self; 2] {
        let lower = Self::equal(index, 0);
        let half = lower.half + 1;
        [lower, Self { half, ..lower }]
    }
}

/// Who runs a call. Followers never run one that has failed in the leader.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Followers get its result and its outputs.
    Leader,
    /// It changes the process, so each variant runs it.
    Each,
    /// The same, for the process whose ID is at this index. That is 0 for the caller.
    EachOn(usize),
    /// The same for `capset`, whose header may hold the caller's ID.
    Capabilities,
    /// Each variant makes a mapping.
    Map,
    /// It is shared and writable, which only the variants' clock may be.
    SharedMap,
    /// Each variant changes a mapping's protection.
    Protect,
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
    Fixed(u16),
    /// A count at this index, of items of this size.
    Times(u8, u8),
}

impl Size {
    pub const fn of<T>() -> Self {
        Self::Fixed(size_of::<T>() as u16)
    }
}

/// When, and how far, the kernel fills a buffer.
#[derive(Clone, Copy, PartialEq)]
pub enum Written {
    OnSuccess,
    /// Perhaps on failure too. What the buffer held has been compared.
    Always,
    IfInterrupted,
    /// Not by the kernel, but the monitor may rename a new file.
    Never,
    /// If the result is above this.
    IfAbove(i16),
    /// This many bytes for each that the result counts.
    PerResult(u8),
    /// As many epoll events as the result counts.
    Events,
    /// A `siginfo_t`, on success.
    Signal,
    /// This many bytes for each that the call counts in a `u32` of the caller's.
    PerCount(u8),
}

/// Outputs that hold tokens.
#[derive(Clone, Copy)]
pub enum Records {
    Events,
    Signal,
    Signalfd,
}

/// An input that is compared by member.
pub struct Layout {
    pub size: usize,
    pub fields: &'static [Field],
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
    /// A string of which the kernel takes at most this many bytes, with or without a NUL.
    Name(Size),
    /// The strings for `execve`.
    Texts,
    In(Size),
    Out(Size, Written),
    InOut(Size),
    Struct(&'static Layout),
    /// The same, which the call overwrites.
    Query(&'static Layout),
    /// An output, with the index of a pointer to its size.
    OutSized(usize),
    /// With the index of its length, which is compared with it.
    SocketAddress(usize),
    /// The same for `connect`, to which `AF_UNSPEC` means no peer.
    Peer(usize),
    /// A `struct ifreq`: a name, after which the call stores this many bytes.
    Interface(usize),
    /// A `struct fiemap`, with room for the extents that it asks for.
    Extents,
    /// A `struct group_req`.
    Group,
    /// Iovecs to send, with the index of their count.
    Gather(usize),
    /// Iovecs to fill.
    Scatter(usize),
    SentMessage,
    SentMessages(usize),
    ReceivedMessage,
    PollFds(usize),
    /// One of `select`'s. The first argument is its count of bits.
    FdSet,
    EpollEvent,
    /// The two for `utimensat`.
    Times,
    /// The signal mask under which the call waits. Its size is the next argument.
    Mask,
    /// A pointer to one, and its size.
    MaskAndSize,
    SignalStack,
    TimerEvent,
    /// The `siginfo_t` for the process that the first argument names.
    QueuedSignal,
    /// The header for `capget`, or if true for `capset`. The sets are the next argument.
    Capabilities(bool),
}

impl Arg {
    /// Whether the monitor reads memory for it.
    pub fn is_input(self) -> bool {
        !matches!(
            self,
            Self::Unused | Self::Int | Self::Long | Self::Address | Self::Out(..)
        )
    }
}

pub const fn input<T>() -> Arg {
    Arg::In(Size::of::<T>())
}

pub const fn output<T>() -> Arg {
    Arg::Out(Size::of::<T>(), Written::OnSuccess)
}

pub const fn both<T>() -> Arg {
    Arg::InOut(Size::of::<T>())
}

/// An input whose length is at `index`.
pub const fn bytes(index: u8) -> Arg {
    Arg::In(Size::Times(index, 1))
}

/// A buffer whose size is at `index`, and of which the result says how much was filled.
pub const fn buffer(index: u8) -> Arg {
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
            needs: Needs::Nothing,
            is_exclusive: false,
        }
    }

    pub fn barrier(self) -> Self {
        Self {
            risk: Risk::Barrier,
            ..self
        }
    }

    /// The variants must agree on the name first, under any policy.
    pub fn exclusive_if(self, is_exclusive: bool) -> Self {
        match is_exclusive {
            true => Self {
                is_exclusive,
                ..self.barrier()
            },
            false => self,
        }
    }

    pub fn needing(self, needs: Needs) -> Self {
        Self { needs, ..self }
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

/// The other process must have changed in every variant before the leader tells it to go on.
pub fn each_on(index: usize, args: &[Arg]) -> Spec {
    Spec::new(Kind::EachOn(index), Risk::Barrier, args)
}

pub fn refused(reason: &'static str) -> Spec {
    Spec::new(Kind::Refused(reason), Risk::Barrier, &[])
}
