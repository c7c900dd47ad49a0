// SPDX-License-Identifier: GPL-2.0

//! Runs a program as several variants with different address layouts, and stops them all when
//! their system calls differ. `docs/lockstep.md` is the manual.
//!
//! Variant 0, the *leader*, is the only one that acts on the world. The others are *followers*:
//! they make the same calls, and are given the leader's results. A leader and its followers are a
//! *group*, and a fork makes a new group. Each process is served by a task of its own
//! ([`leader`], [`follower`]), and one thread runs all tasks ([`monitor`]).

mod alarm;
mod alone;
mod backtrace;
mod calls;
mod capture;
mod cause;
mod clock;
mod descriptors;
mod filter;
mod follower;
mod front;
mod group;
mod halt;
mod held;
mod image;
mod launch;
mod leader;
mod mailbox;
mod memory;
mod monitor;
mod names;
mod options;
mod outputs;
mod proc;
mod progress;
mod report;
mod request;
mod review;
mod roster;
mod sources;
mod sys;
mod tasks;
mod tokens;
mod tracee;
mod words;

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitCode;

use clap::Parser;

use crate::options::Options;
use crate::report::{Stop, FAILED};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let options = match Options::try_parse() {
        Ok(options) => options,
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(if error.use_stderr() { FAILED } else { 0 });
        }
    };
    let format = options.format();
    match check_machine()
        .map_err(Stop::Failed)
        .and_then(|()| monitor::run(options, launch::start))
    {
        Ok(status) => {
            if let Some(signal) = status.signal() {
                firstfetch_inspect::die_of(signal);
            }
            ExitCode::from(status.code().map_or(FAILED, |code| code as u8))
        }
        Err(stop) => {
            format.stop(&stop);
            ExitCode::from(stop.status())
        }
    }
}

fn check_machine() -> io::Result<()> {
    let because =
        |need: &str, error| io::Error::other(format!("cannot start without {need}: {error}"));
    proc::mappings(nix::unistd::getpid()).map_err(|error| because("/proc", error))?;
    firstfetch_inspect::probe().map_err(|error| because("race-free arguments", error))
}
