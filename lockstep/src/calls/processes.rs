// SPDX-License-Identifier: GPL-2.0

//! Calls on processes, their signals and their clocks.

use libc::{c_int, itimerspec, itimerval, rlimit, rusage, timespec, timeval};
use syscalls::x86_64::Sysno::{self, *};

use super::spec::Arg::{self, *};
use super::spec::Field::{Handler, Number};
use super::spec::{
    buffer, bytes, discloses, each, each_on, input, leader, output, refused, Kind, Layout, Needs,
    Risk, Size, Spec, Written, THREADS, UNKNOWN_REQUEST,
};
use crate::clock;
use crate::request::Event;

/// The kernel's, which is shorter than the C library's.
type SignalSet = u64;

/// The kernel's `struct sigaction`: the handler, the flags and the mask.
const ACTION: Arg = Struct(&Layout {
    size: 32,
    fields: &[Handler(0), Number(8, 4), Number(24, 8)],
});
const TIME_LEFT: Arg = Out(Size::of::<timespec>(), Written::IfInterrupted);
/// The part of a `siginfo_t` that `waitid` fills.
const CHILD_INFO: Arg = output::<[c_int; 7]>();

const ARCH_SET_GS: i32 = 0x1001;
const ARCH_GET_GS: i32 = 0x1004;
const IOPRIO_WHO_PROCESS: i32 = 1;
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
    Out(Size::of::<T>(), Written::IfAbove(0))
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
        execve => barrier(Kind::Exec, &[Text, Texts, Texts]).needing(Needs::Path),
        execveat => barrier(Kind::Exec, &[Int, Text, Texts, Texts, Int]).needing(Needs::Path),
        exit | exit_group => leader(&[Int]).barrier(),
        wait4 => leader(&[Int, of_child::<c_int>(), Int, of_child::<rusage>()]),
        waitid => leader(&[Int, Int, CHILD_INFO, Int, output::<rusage>()]),
        pidfd_open => leader(&[Int, Int]),
        set_tid_address => leader(&[Address]),
        set_robust_list => each(&[Address, Long]),
        _ => return None,
    })
}

fn attributes(call: Sysno, args: &[u64; 6]) -> Option<Spec> {
    const ID: Arg = output::<u32>();
    const LIMIT: Arg = input::<rlimit>();
    // A follower forks only where its leader has, so this one could only make it fail alone.
    let is_process_limit = |resource: u64| resource as u32 == libc::RLIMIT_NPROC;
    Some(match call {
        getpid | gettid | getppid | getpgrp | setsid | getuid | geteuid | getgid | getegid => {
            leader(&[])
        }
        getpgid | getsid | sched_getscheduler | sched_get_priority_max | sched_get_priority_min => {
            leader(&[Int])
        }
        setpgid | getpriority | ioprio_get => leader(&[Int, Int]),
        setpriority if args[0] as u32 == libc::PRIO_PROCESS => each_on(1, &[Int, Int, Int]),
        ioprio_set if args[0] as i32 == IOPRIO_WHO_PROCESS => each_on(1, &[Int, Int, Int]),
        setpriority | ioprio_set => leader(&[Int, Int, Int]),
        getresuid | getresgid => leader(&[ID, ID, ID]),
        getgroups => leader(&[Int, Out(Size::Times(0, 4), Written::PerResult(4))]),
        setuid | setgid | setfsuid | setfsgid => each(&[Int]),
        setreuid | setregid => each(&[Int, Int]),
        setresuid | setresgid => each(&[Int, Int, Int]),
        setgroups => each(&[Int, In(Size::Times(0, 4))]),
        capget => leader(&[Capabilities(false)]),
        capset => Spec::new(Kind::Capabilities, Risk::Low, &[Capabilities(true)]),
        getrlimit => leader(&[Int, output::<rlimit>()]),
        setrlimit if is_process_limit(args[0]) => leader(&[Int, LIMIT]),
        setrlimit => each(&[Int, LIMIT]),
        prlimit64 if args[2] == 0 || is_process_limit(args[1]) => {
            leader(&[Int, Int, LIMIT, output::<rlimit>()])
        }
        prlimit64 => each_on(0, &[Int, Int, LIMIT, output::<rlimit>()]),
        getrusage => leader(&[Int, output::<rusage>()]),
        sched_getaffinity => leader(&[Int, Int, buffer(1)]),
        sched_setaffinity => each_on(0, &[Int, Int, bytes(1)]),
        sched_setscheduler => each_on(0, &[Int, Int, input::<c_int>()]),
        sched_setparam => each_on(0, &[Int, input::<c_int>()]),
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
        PR_GET_DUMPABLE | PR_GET_KEEPCAPS | PR_GET_NO_NEW_PRIVS | PR_GET_SECUREBITS
        | PR_GET_TIMERSLACK | PR_GET_THP_DISABLE => leader(&[Int]),
        // A follower's parent and children are not the leader's.
        PR_CAPBSET_READ | PR_SET_PDEATHSIG | PR_SET_CHILD_SUBREAPER => leader(&[Int, Int]),
        PR_SET_DUMPABLE | PR_SET_NO_NEW_PRIVS | PR_SET_KEEPCAPS | PR_SET_SECUREBITS
        | PR_CAPBSET_DROP | PR_SET_TIMERSLACK | PR_SET_THP_DISABLE => each(&[Int, Int]),
        PR_CAP_AMBIENT => each(&[Int, Int, Int]),
        PR_GET_PDEATHSIG | PR_GET_CHILD_SUBREAPER => leader(&[Int, output::<c_int>()]),
        PR_SET_NAME => Spec::new(Kind::Each, Risk::Discloses, &[Int, Name(Size::Fixed(15))]),
        PR_GET_NAME => leader(&[Int, output::<[u8; 16]>()]),
        _ => refused(UNKNOWN_REQUEST),
    }
}

fn signals(call: Sysno) -> Option<Spec> {
    const SET: Arg = input::<SignalSet>();
    const SIGNAL: Arg = Out(Size::of::<libc::siginfo_t>(), Written::Signal);
    Some(match call {
        rt_sigaction => each(&[Int, ACTION, Address, Long]),
        rt_sigprocmask => each(&[Int, SET, Address, Long]),
        sigaltstack => each(&[SignalStack, Address]),
        rt_sigreturn => Spec::new(Kind::SignalReturn, Risk::Low, &[]),
        kill | tkill => leader(&[Int, Int]),
        tgkill => leader(&[Int, Int, Int]),
        pause | restart_syscall => leader(&[]),
        rt_sigsuspend => leader(&[Mask]),
        rt_sigpending => leader(&[Out(Size::Times(1, 1), Written::OnSuccess), Long]),
        rt_sigtimedwait => leader(&[SET, SIGNAL, input::<timespec>(), Long]),
        rt_sigqueueinfo => discloses(&[Int, Int, QueuedSignal]),
        rt_tgsigqueueinfo => discloses(&[Int, Int, Int, QueuedSignal]),
        signalfd => leader(&[Int, SET, Long]),
        signalfd4 => leader(&[Int, SET, Long, Int]),
        _ => return None,
    })
}

fn clocks(call: Sysno, args: &[u64; 6]) -> Option<Spec> {
    Some(match call {
        time => leader(&[output::<libc::time_t>()]),
        times => leader(&[output::<libc::tms>()]),
        gettimeofday => leader(&[output::<timeval>(), output::<[c_int; 2]>()]),
        clock_gettime if args[2] as u32 == clock::TOGETHER => {
            leader(&[Int, output::<timespec>()]).barrier()
        }
        clock_gettime | clock_getres => leader(&[Int, output::<timespec>()]),
        nanosleep => leader(&[input::<timespec>(), TIME_LEFT]),
        clock_nanosleep if args[1] as i32 & libc::TIMER_ABSTIME != 0 => {
            leader(&[Int, Int, input::<timespec>()])
        }
        clock_nanosleep => leader(&[Int, Int, input::<timespec>(), TIME_LEFT]),
        alarm | timer_delete | timer_getoverrun => leader(&[Int]),
        getitimer => leader(&[Int, output::<itimerval>()]),
        setitimer => leader(&[Int, input::<itimerval>(), output::<itimerval>()]),
        timer_create => leader(&[Int, TimerEvent, output::<c_int>()]),
        timer_gettime => leader(&[Int, output::<itimerspec>()]),
        timer_settime => leader(&[Int, Int, input::<itimerspec>(), output::<itimerspec>()]),
        _ => return None,
    })
}
