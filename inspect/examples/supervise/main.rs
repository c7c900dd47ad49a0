// SPDX-License-Identifier: GPL-2.0

//! Runs a command under rules on the pointer arguments of its system calls.

mod address;
mod clone_flags;
mod filter;
mod launch;
mod memory;
mod policy;
mod report;
mod rules;
mod slips;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use firstfetch_inspect::{Listener, RunError};

use launch::{Program, SUPERVISOR_FAILED};
use memory::{Memory, Racy};
use report::report;
use rules::Rules;

const HELP: &str = "\
Rules (whatever they do not allow is denied; quote as in a shell):
  open PATH...        open exactly these absolute paths
  exec PATH...        execute exactly these absolute paths; COMMAND is always allowed
  connect ADDRESS...  connect or send to 127.0.0.1:80, [::1]:80, /unix/socket or @abstract
  clone FLAG...       use CLONE_NEWUSER and the like; plain threads and processes need no rule
  KIND *              leave this kind of call unchecked

This is an example, not a complete sandbox. Rules compare strings, not the files that they
resolve to. Other calls (rename, symlink, unlink, bind, ...) and inherited descriptors are not
checked, an allowed program can load any code that it can read, and root can get round it all.

Exit status: that of COMMAND, or 128 + its fatal signal; 125 if the supervisor fails, 126 if
COMMAND cannot be run, 127 if it is not found.";

/// Run a command under rules on the paths, addresses and clone flags that it passes to the kernel.
#[derive(Parser)]
#[command(name = "supervise", after_help = HELP)]
struct Options {
    /// Add a rule, such as 'open /etc/hosts'
    #[arg(short, long, value_name = "RULE")]
    allow: Vec<String>,
    /// Read rules from a file, one on each line; # starts a comment
    #[arg(short, long, value_name = "FILE")]
    rules: Vec<PathBuf>,
    /// Print the rules as they were understood, and run nothing
    #[arg(long)]
    check: bool,
    /// Do not report denied calls
    #[arg(short, long)]
    quiet: bool,
    /// Read arguments with process_vm_readv, to show how a second thread defeats the rules
    #[arg(long)]
    racy: bool,
    /// The command and its arguments
    #[arg(required_unless_present = "check", trailing_var_arg = true)]
    command: Vec<OsString>,
}

fn read_rules(options: &Options) -> Result<Rules, String> {
    let mut rules = Rules::default();
    for path in &options.rules {
        rules.add_file(path)?;
    }
    for rule in &options.allow {
        rules.add(&format_args!("--allow {rule:?}"), rule)?;
    }
    for warning in &rules.warnings {
        report(format_args!("warning: {warning}"));
    }
    Ok(rules)
}

/// Answers calls until the command and all its descendants have exited.
fn serve(listener: &Listener, rules: &Rules, options: &Options) -> io::Result<()> {
    while let Some(call) = listener.receive()? {
        let racy = Racy { pid: call.pid() };
        let memory: &dyn Memory = if options.racy { &racy } else { &call };
        match policy::check(rules, call.syscall(), call.args(), memory) {
            Ok(()) => call.allow()?,
            Err(denial) => {
                if !options.quiet && !denial.is_moot() {
                    report(format_args!("pid {}: denied {denial}", call.pid()));
                }
                call.deny(denial.errno())?;
            }
        }
    }
    Ok(())
}

fn run(options: Options) -> Result<u8, String> {
    let mut rules = read_rules(&options)?;
    if options.check {
        write!(io::stdout(), "{rules}").map_err(|error| format!("cannot print: {error}"))?;
        return Ok(0);
    }
    let Some(program) = Program::find(&options.command) else {
        report(format_args!("{:?}: command not found", options.command[0]));
        return Ok(launch::NOT_FOUND);
    };
    rules.exec.insert(program.path().into());

    if !options.racy {
        firstfetch_inspect::probe()
            .map_err(|error| format!("cannot inspect calls: {}", RunError::Filter(error)))?;
    }
    let filter =
        filter::build(&rules).map_err(|error| format!("cannot build the filter: {error}"))?;
    let answer = move |listener: &Listener| serve(listener, &rules, &options);
    match firstfetch_inspect::run(program.command(), filter, answer) {
        Ok(status) => Ok(launch::exit_code(status)),
        Err(RunError::Command(error)) => {
            report(format_args!("cannot run {:?}: {error}", program.path()));
            Ok(match error.kind() {
                io::ErrorKind::NotFound => launch::NOT_FOUND,
                _ => launch::CANNOT_RUN,
            })
        }
        Err(error @ RunError::Filter(_)) => Err(format!("cannot install the filter: {error}")),
        Err(error) => Err(format!("the listener failed: {error}")),
    }
}

fn main() -> ExitCode {
    let status = match Options::try_parse() {
        Ok(options) => run(options).unwrap_or_else(|error| {
            report(error);
            SUPERVISOR_FAILED
        }),
        Err(help) if !help.use_stderr() => help.exit(),
        // Not clap's usual 2, which could be the command's own status.
        Err(usage) => {
            let _ = usage.print();
            SUPERVISOR_FAILED
        }
    };
    status.into()
}
