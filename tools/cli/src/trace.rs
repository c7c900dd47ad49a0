// SPDX-License-Identifier: GPL-2.0

//! A tracefs instance of our own, so that watching disturbs nobody else's tracing.

use std::fs::{self, File, OpenOptions};
use std::io::{ErrorKind, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{bail, Result};

use crate::output;
use crate::system::{self, explain, System};

const EVENT: &str = "events/firstfetch/double_fetch";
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
}

impl Drop for Instance {
    fn drop(&mut self) {
        if let Err(error) = fs::remove_dir(&self.0) {
            output::note(&format!("cannot remove {}: {error}", self.0.display()));
        }
    }
}

/// A stream of double-fetch records.
pub struct Trace {
    // Dropped first: an instance cannot be removed while one of its files is open.
    pipe: File,
    instance: Instance,
}

impl Trace {
    pub fn start(system: &System, only_changed: bool) -> Result<Self> {
        let instances = instances(system)?;
        remove_abandoned(system, &instances);

        let path = instances.join(format!("{PREFIX}{}", std::process::id()));
        fs::create_dir(&path).map_err(|error| explain(error, &path))?;
        let instance = Instance(path);

        let path = instance.0.join("trace_pipe");
        let mut options = OpenOptions::new();
        let pipe = options
            .read(true)
            .custom_flags(libc::O_NONBLOCK)
            .open(&path);
        let pipe = pipe.map_err(|error| explain(error, &path))?;
        let trace = Self { pipe, instance };

        if !trace.has_event() {
            bail!("the module has no tracepoint; build the kernel with CONFIG_EVENT_TRACING");
        }
        for option in OPTIONS {
            trace.instance.write("trace_options", option)?;
        }
        if only_changed {
            trace
                .instance
                .write(&format!("{EVENT}/filter"), "changed != 0")?;
        }
        trace.instance.write(&format!("{EVENT}/enable"), "1")?;
        Ok(trace)
    }

    /// False once the module is unloaded, even if it has been loaded again.
    pub fn is_enabled(&self) -> bool {
        fs::read(self.instance.0.join(EVENT).join("enable")).is_ok_and(|s| s.starts_with(b"1"))
    }

    fn has_event(&self) -> bool {
        self.instance.0.join(EVENT).is_dir()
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

fn instances(system: &System) -> Result<PathBuf> {
    for tracefs in ["sys/kernel/tracing", "sys/kernel/debug/tracing"] {
        let path = system.path(tracefs).join("instances");
        if path.try_exists().map_err(|error| explain(error, &path))? {
            return Ok(path);
        }
    }
    bail!("tracefs is not mounted; run 'mount -t tracefs none /sys/kernel/tracing' as root")
}

/// Removes the instances of watchers that were killed, which would trace forever.
///
/// The kernel refuses to remove one that is being read, which covers other pid namespaces.
fn remove_abandoned(system: &System, instances: &Path) {
    let own_pid = std::process::id().to_string();
    for entry in fs::read_dir(instances).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let Some(pid) = name.to_str().and_then(|name| name.strip_prefix(PREFIX)) else {
            continue;
        };
        if pid == own_pid || !system.path("proc").join(pid).exists() {
            let _ = fs::remove_dir(entry.path());
        }
    }
}
