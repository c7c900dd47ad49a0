// SPDX-License-Identifier: GPL-2.0

//! Sets the knobs for a hunt, and sees that they are put back however it ends.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;

use anyhow::{ensure, Context, Result};
use rustix::fs::{flock, FlockOperation};

use crate::output;
use crate::system::{self, System, BOOTED_OFF};

/// In this order nothing is provoked that was meant for another time. `report=off` watches every
/// call, and keeps the module's own reports out of the log.
const WANTED: [(&str, &str); 3] = [("provoke", "off"), ("report", "off"), ("mode", "detect")];

/// Dropping it puts the knobs back. If this process is killed, a guardian process does.
pub struct Borrowed<'a> {
    system: &'a System,
    old: Vec<(&'static str, String)>,
    guardian: UnixStream,
    _only_hunt: File,
}

impl<'a> Borrowed<'a> {
    /// The process must have no other thread.
    pub fn for_detecting(system: &'a System) -> Result<Self> {
        ensure!(!system.booted_off(), BOOTED_OFF);
        ensure!(
            system.get("lock")? == "0",
            "the settings are locked until reboot"
        );
        let only_hunt = exclude_others(system)?;
        let wanted = WANTED.into_iter().filter(|(name, _)| system.has(name));
        let old = (wanted
            .clone()
            .map(|(name, _)| Ok((name, system.get(name)?))))
        .collect::<Result<Vec<_>>>()?;
        let this = Self {
            guardian: guard(system, &old).context("cannot start a process to restore the knobs")?,
            system,
            old,
            _only_hunt: only_hunt,
        };
        for (name, value) in wanted {
            set(system, name, value)?;
        }
        Ok(this)
    }

    pub fn give_back(mut self) -> Result<()> {
        restore(self.system, &std::mem::take(&mut self.old))
    }
}

impl Drop for Borrowed<'_> {
    fn drop(&mut self) {
        if let Err(error) = restore(self.system, &self.old) {
            output::note(&format!("{error:#}"));
        }
        // The guardian has the lock too, so the next hunt must find it gone.
        let _ = self.guardian.write_all(b"!");
        let _ = self.guardian.read(&mut [0]);
    }
}

pub fn set(system: &System, name: &str, value: &str) -> Result<()> {
    let path = system.path("sys/kernel/firstfetch").join(name);
    (system.set(name, value)).map_err(|error| system::explain(error, &path))
}

/// Tries every knob, and returns the first failure.
fn restore(system: &System, old: &[(&str, String)]) -> Result<()> {
    let stop = (old.iter().filter(|(name, _)| *name == "provoke")).map(|(name, _)| (*name, "off"));
    let back = old.iter().rev().map(|(name, value)| (*name, &**value));
    let results: Vec<_> = (stop.chain(back))
        .filter(|&(name, value)| system.get(name).ok().as_deref() != Some(value))
        .map(|(name, value)| {
            set(system, name, value).with_context(|| format!("cannot restore {name}={value}"))
        })
        .collect();
    results.into_iter().collect()
}

/// A second hunt would take the first one's settings for the machine's, and restore those.
fn exclude_others(system: &System) -> Result<File> {
    let directory = File::open(system.path("sys/kernel/firstfetch"))?;
    let locked = flock(&directory, FlockOperation::NonBlockingLockExclusive).is_ok();
    ensure!(locked, "another hunt is running");
    Ok(directory)
}

/// Starts a process that restores the knobs if the returned socket closes without a word.
fn guard(system: &System, old: &[(&str, String)]) -> io::Result<UnixStream> {
    let (ours, mut theirs) = UnixStream::pair()?;
    // SAFETY: There is no other thread, so the child may do all that the parent could.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => {
            drop(ours);
            // SAFETY: These change only this process's session and signals, and take no pointer.
            unsafe {
                libc::setsid();
                for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM] {
                    libc::signal(signal, libc::SIG_IGN);
                }
            }
            if theirs.read_exact(&mut [0]).is_err() {
                if let Err(error) = restore(system, old) {
                    output::note(&format!("{error:#}"));
                }
            }
            // SAFETY: It ends the process, and leaves the parent's buffers and destructors alone.
            unsafe { libc::_exit(0) }
        }
        _ => Ok(ours),
    }
}
