// SPDX-License-Identifier: GPL-2.0

//! Starting the first group.

use std::convert::Infallible;
use std::ffi::CString;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use firstfetch_inspect::{Listener, Signals};
use nix::errno::Errno;
use nix::sys::personality::{self, Persona};
use nix::sys::ptrace::{self, Options};
use nix::sys::resource::{getrlimit, setrlimit, Resource};
use nix::unistd::{execvp, fork, pipe, setpgid, ForkResult, Pid};

use crate::follower::Follower;
use crate::group::Group;
use crate::halt::{Halt, Result};
use crate::image::{self, Seed};
use crate::leader::Leader;
use crate::monitor::Monitor;
use crate::options::Policy;
use crate::report::{Stop, CANNOT_RUN, FAILED, NOT_FOUND};
use crate::review::review;
use crate::tracee::{Arrival, Stopped, Tracee};
use crate::{descriptors, filter, sys};

const OLD_KERNEL: &str =
    "this kernel's inspect-hooks.patch is older than lockstep; upgrade the kernel";

const TRACING: Options = Options::PTRACE_O_EXITKILL
    .union(Options::PTRACE_O_TRACESYSGOOD)
    .union(Options::PTRACE_O_TRACECLONE)
    .union(Options::PTRACE_O_TRACEFORK)
    .union(Options::PTRACE_O_TRACEVFORK);

/// Takes each variant as far as the command's first instruction, and then hands it to its task.
pub async fn start(monitor: Rc<Monitor>, signals: Signals) -> Result<()> {
    // If the command cannot be run, the leader says so and ends with the status for it.
    let leader = launch(&monitor, &signals, 0).await?;
    let seed = Seed::of(&leader)?;
    image::prepare(&leader, &seed, 0)?;
    let (group, places) = Group::new(&monitor, leader.pid, PathBuf::new());
    let mut followers = Vec::new();
    for place in places {
        let follower =
            launch(&monitor, &signals, place.variant)
                .await
                .map_err(|halt| match halt {
                    Halt::Gone => {
                        io::Error::other("a follower ended before the command began").into()
                    }
                    other => other,
                })?;
        image::prepare(&follower, &seed, place.variant)?;
        group.roster.join(place.variant, follower.pid);
        sys::wake_gently(follower.pid);
        followers.push((follower, place));
    }
    // Keeps the command out of the monitor's memory. A child would have inherited both.
    nix::sys::prctl::set_dumpable(false)?;
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most, most)?;

    sys::wake_gently(Pid::this());
    sys::leave_rseq();

    review(&group, &seed)?;
    monitor.spawn(Leader::new(leader, group).run(false));
    for (tracee, place) in followers {
        monitor.spawn(Follower::new(tracee, place).run(None));
    }
    Ok(())
}

async fn launch(monitor: &Monitor, signals: &Signals, variant: usize) -> Result<Tracee> {
    let (gate, opener) = pipe()?;
    // SAFETY: The monitor has one thread, so the child may do all that its parent can.
    let ForkResult::Parent { child } = (unsafe { fork() })? else {
        drop(opener);
        let _ = File::from(gate).read(&mut [0]);
        become_command(monitor, signals, variant);
    };
    if variant == 0 {
        monitor.command.set(Some(child));
    }
    let tracee = Tracee::new(child, &monitor.mailboxes);
    ptrace::seize(child, TRACING)
        .and_then(|()| ptrace::interrupt(child))
        .map_err(|errno| io::Error::other(format!("cannot trace the command: {}", errno.desc())))?;
    tracee.first_stop().await?;
    drop(opener);
    tracee.step(true);
    tracee.resume()?;
    run_to_exec(monitor, &tracee).await?;
    Ok(tracee)
}

/// Until the exec, the child runs the monitor's own code, so its calls are let through.
async fn run_to_exec(monitor: &Monitor, tracee: &Tracee) -> Result<()> {
    loop {
        match tracee.next().await? {
            Stopped::Step => {
                // At an entry stop the result is -ENOSYS.
                let registers = tracee.registers()?;
                match (registers.orig_rax as i64, registers.rax as i32) {
                    (libc::SYS_execve, 0) => {
                        tracee.step(false);
                        return Ok(());
                    }
                    (libc::SYS_seccomp, fd @ 0..) => {
                        let copy = descriptors::copy(&sys::pidfd_open(tracee.pid)?, fd)?;
                        monitor.sources.add(copy.ok_or(Halt::Gone)?.into())?;
                    }
                    _ => {}
                }
                tracee.resume()?;
            }
            Stopped::Notified | Stopped::Trap => tracee.release()?,
            // Our allocator reads the clock.
            Stopped::Signal(info) => match tracee.fault(&info)? {
                Arrival::Counter(length) => {
                    tracee.give_counter(length, sys::time_stamp_counter())?
                }
                _ => tracee.deliver(&info)?,
            },
            Stopped::Forked(_) | Stopped::Tick => {}
        }
    }
}

fn become_command(monitor: &Monitor, signals: &Signals, variant: usize) -> ! {
    let command = &monitor.options.command;
    let (status, error) = match confine(variant, monitor.options.policy) {
        Ok(_listener) => {
            signals.hand_down();
            let Err(errno) = exec(command);
            let status = if errno == Errno::ENOENT {
                NOT_FOUND
            } else {
                CANNOT_RUN
            };
            (
                status,
                format!("cannot run {:?}: {}", Path::new(&command[0]), errno.desc()),
            )
        }
        Err(error) => (FAILED, format!("cannot confine the command: {error}")),
    };
    monitor
        .options
        .format()
        .stop(&Stop::Failed(io::Error::other(error)));
    std::process::exit(status.into())
}

fn confine(variant: usize, policy: Policy) -> io::Result<Listener> {
    let mut persona =
        personality::get()? - Persona::ADDR_NO_RANDOMIZE - Persona::ADDR_COMPAT_LAYOUT;
    if variant > 0 {
        // Its mappings then rise from a low base, while the leader's fall from a high one.
        persona |= Persona::ADDR_COMPAT_LAYOUT;
        // Only the leader has descriptors, and only the leader hears from the terminal.
        sys::close_all_on_exec()?;
        setpgid(Pid::this(), Pid::this())?;
    }
    personality::set(persona)?;
    sys::trap_time_stamp_counter()?;
    let listener = Listener::install(&filter::build((variant == 0).then_some(policy)))?;
    listener
        .take_hints()
        .map_err(|_| io::Error::other(OLD_KERNEL))?;
    Ok(listener)
}

/// Not `Command::exec`, which would reset the signals that were handed down.
fn exec(command: &[std::ffi::OsString]) -> nix::Result<Infallible> {
    let words: std::result::Result<Vec<_>, _> = command
        .iter()
        .map(|word| CString::new(word.as_bytes()))
        .collect();
    let words = words.map_err(|_| Errno::EINVAL)?;
    execvp(&words[0], &words)
}
