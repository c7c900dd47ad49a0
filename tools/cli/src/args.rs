// SPDX-License-Identifier: GPL-2.0

//! The command line. Help, completions and the man page are generated from it.

use std::ffi::OsString;
use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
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
    /// Show by a real system call whether this process is protected
    ///
    /// One write fetches a byte, overwrites it and fetches it again. Only a protected process gets
    /// the first value both times. It needs no root, and counts no change. Exits with status 3, and
    /// says why, if the process is not protected.
    Selftest,
    /// Change settings; nothing changes unless every argument is valid
    ///
    /// Asking for the values that are in effect always succeeds, even when the settings are locked.
    #[command(after_help = knob::help())]
    Set(Set),
    /// Print double fetches and refusals as they happen
    ///
    /// Each comes with its task's uid, cgroup and executable. A change is told apart as a race, or
    /// as a read-back of the call's own output, for which a driver needs a mark. The stock kernel's
    /// benign pairs are left out, unless a byte has changed under them. With more than one of --pid,
    /// --uid and --cgroup, a task must match each.
    Watch(Watch),
    /// List the pairs of call sites that have fetched the same bytes
    ///
    /// Leaves out those that are suppressed or in the baseline, and the stock kernel's benign ones
    /// unless a byte has changed under them. For a gate in CI, save a baseline once, and then use
    /// --baseline FILE --check after the tests.
    Report(Report),
    /// Run a workload, list its new double fetches, and try whether they matter
    ///
    /// The whole machine is in detect mode meanwhile, and so is not protected. The knobs are put
    /// back afterwards. With --disposable, on a kernel with CONFIG_FIRSTFETCH_PROVOKE, the workload
    /// is run again for each pair, with a changed value for the second fetch. The workload gets no
    /// input, and the output of its first run goes to standard error.
    Hunt(Hunt),
    /// List the stock kernel's double fetches that are known to be benign, with the reasons
    Benign(Benign),
    /// Show what each system call fetches, with histograms
    Profile(Profile),
    /// Store the settings that are in effect, for the next boot
    ///
    /// Rewrites the options in /etc/modprobe.d/firstfetch.conf, and keeps its comments and other
    /// lines. It changes nothing if another file or the kernel's command line would override them.
    /// Afterwards, rebuild the initramfs with the command that it prints.
    Save,
    /// Give the running module the stored settings
    ///
    /// Each knob gets the value that it would have after a reboot, so one that is not stored goes
    /// back to its default. Nothing changes if check would find a problem in those settings.
    Apply(Apply),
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

    /// Include pairs that are known to be benign
    #[arg(short, long)]
    pub all: bool,

    /// Only this process, and the threads and processes that it starts from now on. May be repeated
    #[arg(short, long = "pid", value_name = "PID", value_parser = value::pids)]
    pub pids: Vec<value::List<NonZeroU32>>,

    /// Only tasks with this real user, given by number or name. May be repeated
    #[arg(short, long = "uid", value_name = "USER", value_parser = value::uids)]
    #[arg(value_hint = ValueHint::Username)]
    pub uids: Vec<value::List<u32>>,

    /// Only tasks in this cgroup or below it. A systemd unit stands for its cgroup. May be repeated
    #[arg(long = "cgroup", value_name = "PATH|UNIT")]
    pub cgroups: Vec<String>,
}

#[derive(clap::Args)]
pub struct Pairs {
    /// Include pairs that are suppressed, known to be benign or in the baseline
    #[arg(short, long)]
    pub all: bool,

    /// Leave out the pairs that 'report --save' stored in FILE, of at most 4M
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub baseline: Option<PathBuf>,

    /// Store the pairs in FILE as a baseline, known ones included. The reasons in FILE are kept
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub save: Option<PathBuf>,

    /// Exit with status 3 if there is a new pair, and with 1 if one may have been missed
    #[arg(long)]
    pub check: bool,

    /// The running kernel with debug information, if it is not in a standard place
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub vmlinux: Option<PathBuf>,

    /// NAME: only pairs with a site in this module. FILE: a module with debug information, which
    /// hunt takes as its NAME too. May be repeated
    #[arg(long = "module", value_name = "NAME|FILE", value_hint = ValueHint::FilePath)]
    pub modules: Vec<PathBuf>,

    /// Show the source files that were built under FROM as being under TO. May be repeated
    #[arg(long, num_args = 2, value_names = ["FROM", "TO"], value_hint = ValueHint::DirPath)]
    pub source_map: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct Report {
    /// Only pairs where a byte has changed
    #[arg(long)]
    pub changed: bool,

    #[command(flatten)]
    pub pairs: Pairs,

    /// Print SARIF 2.1.0
    #[arg(long)]
    pub sarif: bool,

    /// Empty the table, and print nothing
    #[arg(long, conflicts_with_all = ["changed", "Pairs", "sarif"])]
    pub clear: bool,
}

#[derive(clap::Args)]
pub struct Hunt {
    #[command(flatten)]
    pub pairs: Pairs,

    /// Also write the result to FILE, as SARIF 2.1.0
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub sarif: Option<PathBuf>,

    /// This machine may crash and lose its data: provoke each pair
    #[arg(long)]
    pub disposable: bool,

    /// Record the provoking in FILE until the hunt ends. After a crash, the same command goes on with the next pair
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, requires = "disposable")]
    pub journal: Option<PathBuf>,

    /// The first seed
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,

    /// The most runs for one pair. One that shares B bytes needs B + 1
    #[arg(long, value_name = "N", default_value = "17")]
    pub seeds: NonZeroU64,

    /// End a run after this long [default: no limit for the first; then ten times that, and 30s]
    #[arg(long, value_name = "TIME", value_parser = value::duration)]
    pub timeout: Option<Duration>,

    /// The workload
    #[arg(required = true, trailing_var_arg = true, value_hint = ValueHint::CommandWithArguments)]
    pub command: Vec<OsString>,
}

#[derive(clap::Args)]
pub struct Benign {
    /// Print them as a value for the suppress knob, which keeps them out of the kernel's log
    #[arg(long)]
    pub suppress: bool,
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
pub struct Apply {
    /// Take the settings from this file alone, of at most 256K
    #[arg(value_hint = ValueHint::FilePath)]
    pub file: Option<PathBuf>,

    /// Go on in spite of problems, unless they would keep the module from loading
    #[arg(long)]
    pub force: bool,
}

#[derive(clap::Args)]
pub struct Check {
    /// Check only this file, of at most 256K, and nothing else on the machine
    #[arg(value_hint = ValueHint::FilePath)]
    pub file: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Metrics {
    /// Replace FILE in one step, as mv does, in place of printing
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
