// SPDX-License-Identifier: GPL-2.0

//! A tracefs instance of our own, so that watching disturbs nobody else's tracing.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::num::NonZeroU32;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{ensure, Context, Result};
use rustix::fs::{flock, FlockOperation};

use crate::system::{self, explain, System};
use crate::{mounts, output};

const EVENT: &str = "events/firstfetch/incident";
const PREFIX: &str = "firstfetch-watch-";

/// An instance inherits the global options. These are the ones that shape a record.
const OPTIONS: [&str; 13] = [
    "context-info",
    "record-cmd",
    "nobin",
    "nofields",
    "nohex",
    "noirq-info",
    "nolatency-format",
    "noraw",
    "norecord-tgid",
    "nostacktrace",
    "nosym-addr",
    "nouserstacktrace",
    "noverbose",
];

/// The instance's directory, removed on drop.
struct Instance(PathBuf);

impl Instance {
    fn write(&self, file: &str, value: &str) -> Result<()> {
        let path = self.0.join(file);
        system::write(&path, value).map_err(|error| explain(error, &path))
    }

    /// Records only the threads of these processes, and all that they start from now on.
    fn follow(&self, system: &System, pids: &[NonZeroU32]) -> Result<()> {
        self.write("trace_options", "event-fork")?;
        let path = self.0.join("set_event_pid");
        let mut list = (File::options().append(true).open(&path)).map_err(|e| explain(e, &path))?;
        // The second round adds the threads that began before their parents were on the list.
        for pid in pids.iter().chain(pids) {
            let threads = threads(system, *pid)?.join(" ") + "\n";
            (list.write_all(threads.as_bytes())).map_err(|error| explain(error, &path))?;
        }
        Ok(())
    }
}

/// The numbers of a process's threads, as tracefs knows them.
fn threads(system: &System, pid: NonZeroU32) -> Result<Vec<String>> {
    /// The inode number of the initial pid namespace, which is fixed.
    const INITIAL: u64 = 0xEFFF_FFFC;

    let namespace = fs::metadata(system.path("proc/self/ns/pid"));
    ensure!(
        namespace.ok().is_none_or(|it| it.ino() == INITIAL),
        "tracing does not know the pids of this namespace; use --cgroup, or run this outside it"
    );
    let tasks = fs::read_dir(system.path(format!("proc/{pid}/task")));
    let tasks = tasks.with_context(|| format!("there is no process {pid}"))?;
    let number = |task: fs::DirEntry| task.file_name().to_string_lossy().into_owned();
    Ok(tasks.flatten().map(number).collect())
}

impl Drop for Instance {
    fn drop(&mut self) {
        if let Some(error) = fs::remove_dir(&self.0).err().filter(|it| !is_gone(it)) {
            output::note(&format!("cannot remove {}: {error}", self.0.display()));
        }
    }
}

/// A stream of records.
pub struct Trace {
    // Dropped first: an instance cannot be removed while one of its files is open.
    pipe: File,
    instance: Instance,
}

impl Trace {
    /// `filter` is in the language of tracefs. An empty one lets everything through, and so does an
    /// empty list of `pids`.
    pub fn start(system: &System, filter: &str, pids: &[NonZeroU32]) -> Result<Self> {
        let instances = mounts::instances(system)?;
        let turn = wait_for_turn(&instances).map_err(|error| explain(error, &instances))?;
        remove_abandoned(&instances);
        let trace = claim(&instances)?;
        drop(turn);

        ensure!(
            trace.instance.0.join(EVENT).is_dir(),
            "the module has no tracepoint; build the kernel with CONFIG_EVENT_TRACING"
        );
        for option in OPTIONS {
            trace.instance.write("trace_options", option)?;
        }
        if !filter.is_empty() {
            trace.instance.write(&format!("{EVENT}/filter"), filter)?;
        }
        if !pids.is_empty() {
            trace.instance.follow(system, pids)?;
        }
        trace.instance.write(&format!("{EVENT}/enable"), "1")?;
        Ok(trace)
    }

    /// Records no more events, so that reading those that wait comes to an end.
    pub fn finish(&self) -> Result<()> {
        self.instance.write("tracing_on", "0")
    }

    /// False once the module is unloaded, even if it has been loaded again.
    pub fn is_enabled(&self) -> bool {
        fs::read(self.instance.0.join(EVENT).join("enable")).is_ok_and(|s| s.starts_with(b"1"))
    }

    /// Appends what is ready to `buffer`, without waiting. Returns whether there was anything.
    pub fn read(&mut self, buffer: &mut Vec<u8>) -> Result<bool> {
        let mut chunk = [0; 8192];
        let length = match self.pipe.read(&mut chunk) {
            Ok(length) => length,
            Err(e) if matches!(e.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => 0,
            Err(error) => return Err(explain(error, &self.instance.0)),
        };
        buffer.extend_from_slice(&chunk[..length]);
        Ok(length > 0)
    }
}

/// Keeps other watchers from starting, in any namespace, until the result is dropped.
///
/// They would take an instance that is not open yet for abandoned. Trying again is not enough: the
/// kernel can give the memory of a removed instance to a new one, whose pipe `open` then returns.
fn wait_for_turn(instances: &Path) -> io::Result<File> {
    let directory = File::open(instances)?;
    rustix::io::retry_on_intr(|| flock(&directory, FlockOperation::LockExclusive))?;
    Ok(directory)
}

/// Makes an instance and opens its pipe, after which the kernel lets nobody remove it.
fn claim(instances: &Path) -> Result<Trace> {
    // Watchers in different pid namespaces can have the same pid.
    let prefix = format!("{PREFIX}{}-", std::process::id());
    let made = tempfile::Builder::new()
        .prefix(&prefix)
        .tempdir_in(instances);
    let instance = Instance(made.map_err(|error| explain(error, instances))?.keep());
    let path = instance.0.join("trace_pipe");
    let opened = OpenOptions::new()
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(&path);
    let pipe = opened.map_err(|error| explain(error, &path))?;
    Ok(Trace { pipe, instance })
}

fn is_gone(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::ENOENT | libc::ENODEV))
}

/// Removes the instances of watchers that were killed, which would trace forever.
///
/// The kernel refuses to remove one that is being read.
fn remove_abandoned(instances: &Path) {
    for entry in fs::read_dir(instances).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(PREFIX) {
            let _ = fs::remove_dir(entry.path());
        }
    }
}
