// SPDX-License-Identifier: GPL-2.0

//! Calls on files, and on descriptors of any kind.

use libc::{c_int, itimerspec, off_t, timespec, timeval};
use syscalls::x86_64::Sysno::{self, *};

use super::spec::Arg::{self, *};
use super::spec::Field::Number;
use super::spec::{
    both, buffer, bytes, discloses, each, input, leader, output, refused, Layout, Needs, Size,
    Spec, Written, EPOLL_EVENT, UNKNOWN_REQUEST,
};

/// The kernel's `struct termios`, which is shorter than the C library's.
type Termios = [u8; 36];

const FS_IOC_FIEMAP: libc::Ioctl = 0xc020_660b;
const EXCLUSIVE: i32 = libc::O_CREAT | libc::O_EXCL;

const STAT: Arg = output::<libc::stat>();
const OFFSET: Arg = both::<off_t>();
const EVENTS: Arg = Out(Size::Times(2, EPOLL_EVENT as u8), Written::Events);
/// Of `struct flock`: the type, the origin, the start and the length.
const LOCK: &Layout = &Layout {
    size: size_of::<libc::flock>(),
    fields: &[Number(0, 4), Number(8, 8), Number(16, 8)],
};
/// A lock on an open file must have a process ID of 0 too.
const OPEN_LOCK: &Layout = &Layout {
    fields: &[Number(0, 4), Number(8, 8), Number(16, 8), Number(24, 4)],
    ..*LOCK
};

pub fn look_up(call: Sysno, args: &[u64; 6]) -> Option<Spec> {
    transfers(call)
        .or_else(|| paths(call, args))
        .or_else(|| descriptors(call, args))
        .or_else(|| waits(call, args))
}

fn transfers(call: Sysno) -> Option<Spec> {
    Some(match call {
        getrandom => leader(&[buffer(1), Long, Int]),
        read => leader(&[Int, buffer(2), Long]),
        pread64 => leader(&[Int, buffer(2), Long, Long]),
        readv => leader(&[Int, Scatter(2), Int]),
        preadv => leader(&[Int, Scatter(2), Int, Long]),
        preadv2 => leader(&[Int, Scatter(2), Int, Long, Unused, Int]),
        getdents | getdents64 => leader(&[Int, buffer(2), Int]),
        write => discloses(&[Int, bytes(2), Long]),
        pwrite64 => discloses(&[Int, bytes(2), Long, Long]),
        writev => discloses(&[Int, Gather(2), Int]),
        pwritev => discloses(&[Int, Gather(2), Int, Long]),
        pwritev2 => discloses(&[Int, Gather(2), Int, Long, Unused, Int]),
        sendfile => discloses(&[Int, Int, OFFSET, Long]),
        splice | copy_file_range => discloses(&[Int, OFFSET, Int, OFFSET, Long, Int]),
        tee => discloses(&[Int, Int, Long, Int]),
        _ => return None,
    })
}

fn creates(flags: u64) -> bool {
    flags as i32 & (libc::O_CREAT | libc::O_TMPFILE & !libc::O_DIRECTORY) != 0
}

fn paths(call: Sysno, args: &[u64; 6]) -> Option<Spec> {
    let is_exclusive = |flags: u64| flags as i32 & EXCLUSIVE == EXCLUSIVE;
    let is_temporary = |mode: u64| mode as u16 == libc::S_IRWXU as u16;
    Some(match call {
        open if creates(args[1]) => {
            discloses(&[Text, Int, Int]).exclusive_if(is_exclusive(args[1]))
        }
        openat if creates(args[2]) => {
            discloses(&[Int, Text, Int, Int]).exclusive_if(is_exclusive(args[2]))
        }
        open | access | chmod => leader(&[Text, Int]),
        openat | faccessat | fchmodat | unlinkat | inotify_add_watch => leader(&[Int, Text, Int]),
        faccessat2 | fchmodat2 => leader(&[Int, Text, Int, Int]),
        creat | memfd_create => discloses(&[Text, Int]),
        mkdir => discloses(&[Text, Int]).exclusive_if(is_temporary(args[1])),
        mkdirat => discloses(&[Int, Text, Int]).exclusive_if(is_temporary(args[2])),
        mknod => discloses(&[Text, Int, Int]),
        mknodat => discloses(&[Int, Text, Int, Int]),
        link | symlink | rename => discloses(&[Text, Text]),
        symlinkat => discloses(&[Text, Int, Text]),
        renameat => discloses(&[Int, Text, Int, Text]),
        linkat | renameat2 => discloses(&[Int, Text, Int, Text, Int]),
        unlink | rmdir => leader(&[Text]),
        truncate => leader(&[Text, Long]),
        chown | lchown => leader(&[Text, Int, Int]),
        fchownat => leader(&[Int, Text, Int, Int, Int]),
        utime => leader(&[Text, input::<libc::utimbuf>()]),
        utimes => leader(&[Text, input::<[timeval; 2]>()]),
        utimensat => leader(&[Int, Text, Times, Int]),
        stat | lstat => leader(&[Text, STAT]),
        newfstatat => leader(&[Int, Text, STAT, Int]),
        statx => leader(&[Int, Text, Int, Int, output::<libc::statx>()]),
        statfs => leader(&[Text, output::<libc::statfs>()]),
        readlink => leader(&[Text, buffer(2), Int]),
        readlinkat => leader(&[Int, Text, buffer(3), Int]),
        getcwd => leader(&[buffer(1), Long]),
        getxattr | lgetxattr => leader(&[Text, Text, buffer(3), Long]),
        listxattr | llistxattr => leader(&[Text, buffer(2), Long]),
        setxattr | lsetxattr => discloses(&[Text, Text, bytes(3), Long, Int]),
        removexattr | lremovexattr => leader(&[Text, Text]),
        // A follower's exec resolves its path from these.
        chdir | chroot => each(&[Text]).barrier().needing(Needs::Path),
        fchdir => each(&[Int]).needing(Needs::Descriptor(0)),
        _ => return None,
    })
}

fn descriptors(call: Sysno, args: &[u64; 6]) -> Option<Spec> {
    Some(match call {
        sync | inotify_init => leader(&[]),
        close | dup | fsync | fdatasync | syncfs | inotify_init1 | eventfd => leader(&[Int]),
        umask => each(&[Int]),
        dup2 | flock | fchmod | inotify_rm_watch | eventfd2 | timerfd_create => leader(&[Int, Int]),
        dup3 | close_range | fchown => leader(&[Int, Int, Int]),
        pipe => leader(&[output::<[c_int; 2]>()]),
        pipe2 => leader(&[output::<[c_int; 2]>(), Int]),
        lseek => leader(&[Int, Long, Int]),
        ftruncate => leader(&[Int, Long]),
        readahead => leader(&[Int, Long, Long]),
        fallocate => leader(&[Int, Int, Long, Long]),
        fadvise64 | sync_file_range => leader(&[Int, Long, Long, Int]),
        fstat => leader(&[Int, STAT]),
        fstatfs => leader(&[Int, output::<libc::statfs>()]),
        fgetxattr => leader(&[Int, Text, buffer(3), Long]),
        flistxattr => leader(&[Int, buffer(2), Long]),
        fsetxattr => discloses(&[Int, Text, bytes(3), Long, Int]),
        fremovexattr => leader(&[Int, Text]),
        timerfd_settime => leader(&[Int, Int, input::<itimerspec>(), output::<itimerspec>()]),
        timerfd_gettime => leader(&[Int, output::<itimerspec>()]),
        fcntl => with_request(fcntl_argument(args[1] as i32)),
        ioctl => with_request(ioctl_argument(args[1] as u32)),
        _ => return None,
    })
}

fn with_request(argument: Option<Arg>) -> Spec {
    match argument {
        Some(argument @ In(_)) => discloses(&[Int, Int, argument]),
        Some(argument) => leader(&[Int, Int, argument]),
        None => refused(UNKNOWN_REQUEST),
    }
}

fn fcntl_argument(command: i32) -> Option<Arg> {
    use libc::*;
    Some(match command {
        F_GETFD | F_GETFL | F_GETOWN | F_GETLEASE | F_GETPIPE_SZ | F_GET_SEALS => Unused,
        F_DUPFD | F_DUPFD_CLOEXEC | F_SETFD | F_SETFL | F_SETOWN | F_SETLEASE | F_SETPIPE_SZ
        | F_ADD_SEALS => Int,
        F_SETLK | F_SETLKW => Struct(LOCK),
        F_GETLK => Query(LOCK),
        F_OFD_SETLK | F_OFD_SETLKW => Struct(OPEN_LOCK),
        F_OFD_GETLK => Query(OPEN_LOCK),
        _ => return None,
    })
}

fn ioctl_argument(request: u32) -> Option<Arg> {
    use libc::*;
    Some(match Ioctl::from(request) {
        FIOCLEX | FIONCLEX | TIOCNOTTY => Unused,
        FICLONE | TCFLSH | TCSBRK | TCXONC | TIOCSCTTY => Int,
        FIONBIO | FIOASYNC | TIOCSPGRP | TIOCSPTLCK => input::<c_int>(),
        FIONREAD | TIOCOUTQ | TIOCGPGRP | TIOCGSID | TIOCGPTN => output::<c_int>(),
        FS_IOC_GETFLAGS | BLKSSZGET => output::<c_int>(),
        FS_IOC_FIEMAP => Extents,
        SIOCGIFFLAGS => Interface(size_of::<c_short>()),
        SIOCGIFINDEX | SIOCGIFMTU => Interface(size_of::<c_int>()),
        SIOCGIFADDR | SIOCGIFNETMASK | SIOCGIFHWADDR => Interface(size_of::<sockaddr>()),
        TCGETS => output::<Termios>(),
        TCGETS2 => output::<termios2>(),
        TCSETS | TCSETSW | TCSETSF => input::<Termios>(),
        TCSETS2 | TCSETSW2 | TCSETSF2 => input::<termios2>(),
        TIOCGWINSZ => output::<winsize>(),
        TIOCSWINSZ => input::<winsize>(),
        _ => return None,
    })
}

fn waits(call: Sysno, args: &[u64; 6]) -> Option<Spec> {
    let selecting = |timeout, mask| {
        let spec = leader(&[Int, FdSet, FdSet, FdSet, timeout, mask]);
        // How much of a large set counts depends on the leader's descriptors at this very call.
        match args[0] as i32 > libc::FD_SETSIZE as i32 {
            true => spec.barrier(),
            false => spec,
        }
    };
    Some(match call {
        poll => leader(&[PollFds(1), Int, Int]),
        ppoll => leader(&[PollFds(1), Int, both::<timespec>(), Mask]),
        select => selecting(both::<timeval>(), Unused),
        pselect6 => selecting(both::<timespec>(), MaskAndSize),
        epoll_create | epoll_create1 => leader(&[Int]),
        epoll_ctl if args[1] as i32 == libc::EPOLL_CTL_DEL => leader(&[Int, Int, Int]),
        epoll_ctl => leader(&[Int, Int, Int, EpollEvent]),
        epoll_wait => leader(&[Int, EVENTS, Int, Int]),
        epoll_pwait => leader(&[Int, EVENTS, Int, Int, Mask]),
        epoll_pwait2 => leader(&[Int, EVENTS, Int, input::<timespec>(), Mask]),
        _ => return None,
    })
}
