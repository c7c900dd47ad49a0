// SPDX-License-Identifier: GPL-2.0

//! The command line. Help, completions and the man page are generated from it.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, Subcommand, ValueEnum, ValueHint};

use crate::{knob, value};

/// Control and observe double-fetch protection
///
/// The firstfetch kernel module makes every read of a user address within one system call return
/// the value that was read first. This command shows and changes its settings, and lists the
/// double fetches that it sees.
#[derive(Parser)]
#[command(name = "firstfetch", version)]
pub struct Args {
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,

    /// Look for sys, proc, stored settings, kernels and debug information under DIR
    #[arg(long, global = true, value_name = "DIR", default_value = "/")]
    #[arg(value_hint = ValueHint::DirPath)]
    pub root: PathBuf,

    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show whether this machine is protected, with settings and counters
    Status(Status),
    /// Change settings; nothing changes unless every argument is valid
    #[command(after_help = knob::help())]
    Set(Set),
    /// Print double fetches and refusals as they happen
    ///
    /// Each comes with its task's uid, cgroup and executable. A change is told apart as a race, or
    /// as a read-back of the call's own output, for which a driver needs a mark.
    Watch(Watch),
    /// List the pairs of call sites that have fetched the same bytes
    Report(Report),
    /// Show what each system call fetches, with histograms
    Profile(Profile),
    /// Store the settings that are in effect, for the next boot
    ///
    /// Rewrites the options in /etc/modprobe.d/firstfetch.conf, and keeps its comments and other
    /// lines. It changes nothing if another file or the kernel's command line would override them.
    /// Afterwards, rebuild the initramfs with the command that it prints.
    Save,
    /// Say what in the stored settings would fail or surprise at the next boot
    ///
    /// Reads modprobe.d and the kernel's command line as modprobe, the kernel and the module do.
    /// Then looks at each kernel in /boot: whether it has the module, and whether its initramfs
    /// holds the same settings. Exits with status 3 if it finds a problem.
    Check(Check),
    /// Print counters and settings in Prometheus's text format
    ///
    /// Each counter NAME becomes firstfetch_NAME_total. The mode, the lock and the number of
    /// exemptions are gauges. Without the module, the only sample is firstfetch_loaded 0.
    Metrics(Metrics),
    /// Print a shell completion script
    Completions {
        /// The shell to complete in
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man,
}

#[derive(clap::Args)]
pub struct Status {
    /// Exit with status 3 unless the mode is enforce
    #[arg(long)]
    pub check: bool,

    /// With --check, also exit with status 3 if anything is exempt
    #[arg(long, requires = "check")]
    pub strict: bool,
}

#[derive(clap::Args)]
pub struct Set {
    /// New values. KNOB+=ITEM and KNOB-=ITEM edit a list
    #[arg(
        required = true,
        value_name = "KNOB=VALUE",
        hide_possible_values = true
    )]
    #[arg(value_parser = Assignments)]
    pub assignments: Vec<String>,
}

/// Accepts any text, since `set` explains mistakes better, but offers the knobs for completion.
#[derive(Clone)]
struct Assignments;

impl clap::builder::TypedValueParser for Assignments {
    type Value = String;

    fn parse_ref(
        &self,
        _: &clap::Command,
        _: Option<&clap::Arg>,
        value: &std::ffi::OsStr,
    ) -> Result<String, clap::Error> {
        Ok(value.to_string_lossy().into_owned())
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = clap::builder::PossibleValue>>> {
        Some(Box::new(knob::completions().map(Into::into)))
    }
}

#[derive(clap::Args)]
pub struct Watch {
    /// Stop after N events
    #[arg(short = 'n', long, value_name = "N")]
    pub count: Option<NonZeroU64>,

    /// Stop after this long, such as 30, 500ms or 2min
    #[arg(short, long, value_name = "TIME", value_parser = value::duration)]
    pub duration: Option<Duration>,

    /// Only those where a byte changed between the fetches
    #[arg(long)]
    pub changed: bool,

    /// Only fetches that were made to fail, or that enforce would fail; with --changed, both
    #[arg(long)]
    pub refused: bool,
}

#[derive(clap::Args)]
pub struct Report {
    /// Only pairs where a byte has changed
    #[arg(long)]
    pub changed: bool,

    /// Include suppressed pairs
    #[arg(short, long)]
    pub all: bool,

    /// The running kernel with debug information, if it is not in a standard place
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub vmlinux: Option<PathBuf>,

    /// A loaded module with debug information; may be repeated
    #[arg(long = "module", value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub modules: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct Profile {
    /// Only these system calls, such as write, i386:write or request
    #[arg(value_name = "SYSCALL")]
    pub syscalls: Vec<String>,

    /// The column that orders the table
    #[arg(long, value_enum, ignore_case = true, default_value_t = Column::Calls)]
    pub sort: Column,

    /// List the first N system calls; totals and histograms still cover all
    #[arg(long, value_name = "N")]
    pub top: Option<NonZeroUsize>,
}

#[derive(clap::Args)]
pub struct Check {
    /// Check only this file, of at most 256K, and nothing else on the machine
    #[arg(value_hint = ValueHint::FilePath)]
    pub file: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Metrics {
    /// Replace FILE in one step, in place of printing
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub output: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Column {
    Calls,
    Ranges,
    Bytes,
    DoubleFetches,
    PeakMemory,
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn definition_is_consistent() {
        super::Args::command().debug_assert();
    }
}
