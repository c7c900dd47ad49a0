// SPDX-License-Identifier: GPL-2.0

//! A directory that looks like the root of a machine.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

const SYSFS: [(&str, &str); 17] = [
    ("buffer_size", "4096"),
    ("exempt_cgroups", ""),
    ("exempt_syscalls", ""),
    ("lock", "0"),
    ("max_bytes", "67108864"),
    ("mode", "off detect [enforce]"),
    ("pin_limit", "1048576"),
    ("pin_threshold", "256"),
    ("profile", "[off] on"),
    ("report", "[off] changed all"),
    ("stats/double_fetches", "7"),
    ("stats/fetches", "12345"),
    ("suppress", ""),
    ("tracers", "[off] on"),
    ("tree_threshold", "63"),
    ("version", env!("CARGO_PKG_VERSION")),
    ("zero_copy", "1"),
];

pub struct Machine(TempDir);

pub struct Outcome {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Machine {
    pub fn unhooked() -> Self {
        let machine = Self(TempDir::new().unwrap());
        machine.write("proc/kallsyms", "0 T _text\n0 t not_firstfetch_attach\n");
        machine.write("proc/sys/kernel/osrelease", "6.12.0\n");
        machine.write("sys/kernel/uevent_seqnum", "1\n");
        machine
    }

    pub fn hooked() -> Self {
        let machine = Self::unhooked();
        machine.write("proc/kallsyms", "0 T _text\n0 T firstfetch_attach\n");
        machine
    }

    pub fn loaded() -> Self {
        Self::hooked().with_module()
    }

    pub fn with_module(self) -> Self {
        for (name, value) in SYSFS {
            self.set(name, value);
        }
        self
    }

    pub fn booted_off() -> Self {
        let machine = Self::loaded();
        machine.write("proc/cmdline", "ro firstfetch=off\n");
        machine.set("mode", "[off] detect enforce");
        machine
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn set(&self, knob: &str, value: &str) {
        self.write(
            &format!("sys/kernel/firstfetch/{knob}"),
            format!("{value}\n"),
        );
    }

    pub fn get(&self, knob: &str) -> String {
        fs::read_to_string(self.path("sys/kernel/firstfetch").join(knob)).unwrap()
    }

    pub fn snapshot(&self) -> [String; SYSFS.len()] {
        SYSFS.map(|(name, _)| self.get(name))
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_firstfetch"));
        command.arg("--root").arg(self.0.path()).args(args);
        let tools = self.path("usr/bin");
        command.env("PATH", format!("{}:/usr/bin:/bin", tools.display()));
        command
    }

    pub fn run(&self, args: &[&str]) -> Outcome {
        let output = self.command(args).output().unwrap();
        Outcome {
            code: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// The standard output of a run that must succeed.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        let outcome = self.run(args);
        assert_eq!(outcome.code, 0, "{args:?}: {}", outcome.stderr);
        outcome.stdout
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[args, &["--json"]].concat())).unwrap()
    }

    /// Checks that a run fails, prints no result, and has `advice` in its message.
    #[track_caller]
    pub fn fails(&self, args: &[&str], advice: &str) {
        let outcome = self.run(args);
        assert_eq!((outcome.code, &*outcome.stdout), (1, ""), "{args:?}");
        assert!(
            outcome.stderr.contains(advice),
            "{args:?}: {}",
            outcome.stderr
        );
    }
}
