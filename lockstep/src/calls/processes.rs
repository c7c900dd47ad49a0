// SPDX-License-Identifier: GPL-2.0

//! Calls on processes, their signals and their clocks.

use libc::{c_int, itimerspec, itimerval, rlimit, rusage, timespec, timeval};
use syscalls::x86_64::Sysno::{self, *};

use super::spec::Arg::{self, *};
use super::spec::Field::{Handler, Number};
use super::spec::{
    both, buffer, bytes, discloses, each, input, leader, output, refused, Kind, Risk, Size, Spec,
    Written, THREADS, UNKNOWN_REQUEST,
};
use crate::request::Event;

/// The kernel's, which is shorter than the C library's.
type SignalSet = u64;

/// The kernel's `struct sigaction`: the handler, the flags and the mask.
const ACTION: Arg = Struct(32, &[Handler(0), Number(8, 4), Number(24, 8)]);
/// `stack_t`: the flags and the size.
const SIGNAL_STACK: Arg = Struct(24, &[Number(8, 4), Number(16, 8)]);
/// `struct sigevent`: the signal, and how to notify.
const TIMER_EVENT: Arg = Struct(64, &[Number(8, 4), Number(12, 4)]);
const TIME_LEFT: Arg = Out(Size::Fixed(size_of::<timespec>()), Written::IfInterrupted);
/// The part of a `siginfo_t` that `waitid` fills.
const CHILD_INFO: Arg = output::<[c_int; 7]>();

const ARCH_SET_GS: i32 = 0x1001;
const ARCH_GET_GS: i32 = 0x1004;
const QUERY_PERSONALITY: u32 = u32::MAX;
const VFORK: i32 = libc::CLONE_VM | libc::CLONE_VFORK;

/// The flags and the stack with which `clone` does what this call does.
pub fn clone_arguments(event: Event, args: &[u64; 6]) -> (i32, u64) {
    match event {
        Event::Call(Sysno::fork) => (libc::SIGCHLD, 0),
        Event::Call(Sysno::vfork) => (libc::SIGCHLD | VFORK, 0),
        _ => (args[0] as i32, args[1]),
    }
}

pub fn look_up(call: Sysno, args: &[u64; 6]) -> Option<Spec> {
    lifetime(call, args)
        .or_else(|| attributes(call, args))
        .or_else(|| signals(call))
        .or_else(|| clocks(call, args))
}

const fn of_child<T>() -> Arg {
    Out(Size::Fixed(size_of::<T>()), Written::IfAbove(0))
}

fn lifetime(call: Sysno, args: &[u64; 6]) -> Option<Spec> {
    let barrier = |kind, args| Spec::new(kind, Risk::Barrier, args);
    Some(match call {
        fork | vfork => barrier(Kind::Fork, &[]),
        clone => match args[0] as i32
            & !(libc::CSIGNAL | libc::CLONE_CHILD_SETTID | libc::CLONE_CHILD_CLEARTID)
        {
            0 | VFORK => barrier(Kind::Fork, &[Int, Address]),
            flags if flags & VFORK == libc::CLONE_VM => refused(THREADS),
            _ => refused("these flags are not supported"),
        },
        execve => barrier(Kind::Exec, &[Text, Texts, Texts]),
        execveat => barrier(Kind::Exec, &[Int, Text, Texts, Texts, Int]).with_descriptor(0),
        exit | exit_group => leader(&[Int]).barrier(),
        wait4 => leader(&[Int, of_child::<c_int>(), Int, of_child::<rusage>()]),
        waitid => leader(&[Int, Int, CHILD_INFO, Int, output::<rusage>()]),
        pidfd_open => leader(&[Int, Int]),
        set_tid_address => leader(&[Address]),
        set_robust_list => leader(&[Address, Long]),
        _ => return None,
    })
}

fn attributes(call: Sysno, args: &[u64; 6]) -> Option<Spec> {
    const ID: Arg = output::<u32>();
    const LIMIT: Arg = input::<rlimit>();
    // A follower needs these to have the leader's stack, and to borrow its descriptors.
    let is_shared =
        |resource: u64| [libc::RLIMIT_STACK, libc::RLIMIT_NOFILE].contains(&(resource as u32));
    Some(match call {
        getpid | gettid | getppid | getpgrp | setsid | getuid | geteuid | getgid | getegid => {
            leader(&[])
        }
        getpgid | getsid | sched_getscheduler | sched_get_priority_max | sched_get_priority_min => {
            leader(&[Int])
        }
        setpgid | getpriority | ioprio_get => leader(&[Int, Int]),
        setpriority | ioprio_set => leader(&[Int, Int, Int]),
        getresuid | getresgid => leader(&[ID, ID, ID]),
        getgroups => leader(&[Int, Out(Size::Times(0, 4), Written::PerResult(4))]),
        setuid | setgid | setfsuid | setfsgid => each(&[Int]),
        setreuid | setregid => each(&[Int, Int]),
        setresuid | setresgid => each(&[Int, Int, Int]),
        setgroups => each(&[Int, In(Size::Times(0, 4))]),
        capget => leader(&[both::<[u32; 2]>(), output::<[u32; 6]>()]),
        getrlimit => leader(&[Int, output::<rlimit>()]),
        setrlimit if is_shared(args[0]) => each(&[Int, LIMIT]),
        setrlimit => leader(&[Int, LIMIT]),
        prlimit64 if args[0] as i32 == 0 && is_shared(args[1]) => each(&[Int, Int, LIMIT, Address]),
        prlimit64 => leader(&[Int, Int, LIMIT, output::<rlimit>()]),
        getrusage => leader(&[Int, output::<rusage>()]),
        sched_getaffinity => leader(&[Int, Int, buffer(1)]),
        sched_setaffinity => leader(&[Int, Int, bytes(1)]),
        sched_getparam => leader(&[Int, output::<c_int>()]),
        getcpu => leader(&[ID, ID]),
        uname => leader(&[output::<libc::utsname>()]),
        sysinfo => leader(&[output::<libc::sysinfo>()]),
        personality if args[0] as u32 == QUERY_PERSONALITY => leader(&[Int]),
        arch_prctl if (ARCH_SET_GS..=ARCH_GET_GS).contains(&(args[0] as i32)) => {
            each(&[Int, Address])
        }
        personality | arch_prctl => refused(UNKNOWN_REQUEST),
        prctl => option(args[0] as i32),
        _ => return None,
    })
}

fn option(option: i32) -> Spec {
    use libc::*;
    match option {
        PR_GET_DUMPABLE | PR_GET_KEEPCAPS | PR_GET_NO_NEW_PRIVS | PR_GET_SECUREBITS => {
            leader(&[Int])
        }
        PR_CAPBSET_READ
        | PR_SET_PDEATHSIG
        | PR_SET_DUMPABLE
        | PR_SET_NO_NEW_PRIVS
        | PR_SET_CHILD_SUBREAPER => leader(&[Int, Int]),
        PR_SET_KEEPCAPS => each(&[Int, Int]),
        PR_GET_PDEATHSIG | PR_GET_CHILD_SUBREAPER => leader(&[Int, output::<c_int>()]),
        PR_SET_NAME => discloses(&[Int, Text]),
        PR_GET_NAME => leader(&[Int, output::<[u8; 16]>()]),
        _ => refused(UNKNOWN_REQUEST),
    }
}

fn signals(call: Sysno) -> Option<Spec> {
    const SET: Arg = input::<SignalSet>();
    Some(match call {
        rt_sigaction => each(&[Int, ACTION, Address, Long]),
        rt_sigprocmask => each(&[Int, SET, Address, Long]).raising(),
        sigaltstack => each(&[SIGNAL_STACK, Address]),
        rt_sigreturn => Spec::new(Kind::SignalReturn, Risk::Low, &[]).raising(),
        kill | tkill => leader(&[Int, Int]).raising(),
        tgkill => leader(&[Int, Int, Int]).raising(),
        pause | restart_syscall => leader(&[]),
        rt_sigsuspend => leader(&[Mask, Long]),
        rt_sigpending => leader(&[output::<SignalSet>(), Long]),
        rt_sigtimedwait => leader(&[SET, output::<libc::siginfo_t>(), input::<timespec>(), Long]),
        signalfd4 => leader(&[Int, SET, Long, Int]),
        _ => return None,
    })
}

fn clocks(call: Sysno, args: &[u64; 6]) -> Option<Spec> {
    Some(match call {
        time => leader(&[output::<libc::time_t>()]),
        times => leader(&[output::<libc::tms>()]),
        gettimeofday => leader(&[output::<timeval>(), output::<[c_int; 2]>()]),
        clock_gettime | clock_getres => leader(&[Int, output::<timespec>()]),
        nanosleep => leader(&[input::<timespec>(), TIME_LEFT]),
        clock_nanosleep if args[1] as i32 & libc::TIMER_ABSTIME != 0 => {
            leader(&[Int, Int, input::<timespec>()])
        }
        clock_nanosleep => leader(&[Int, Int, input::<timespec>(), TIME_LEFT]),
        alarm | timer_delete | timer_getoverrun => leader(&[Int]),
        getitimer => leader(&[Int, output::<itimerval>()]),
        setitimer => leader(&[Int, input::<itimerval>(), output::<itimerval>()]),
        timer_create => leader(&[Int, TIMER_EVENT, output::<c_int>()]),
        timer_gettime => leader(&[Int, output::<itimerspec>()]),
        timer_settime => leader(&[Int, Int, input::<itimerspec>(), output::<itimerspec>()]),
        _ => return None,
    })
}
