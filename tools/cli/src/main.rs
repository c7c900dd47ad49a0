// SPDX-License-Identifier: GPL-2.0

//! The `firstfetch` command: the module's sysfs, debugfs and tracefs files, made convenient.

mod arch;
mod args;
mod atomic;
mod cgroup;
mod commands;
mod debuginfo;
mod dwarf;
mod edit;
mod event;
mod exposition;
mod gate;
mod histogram;
mod hunt;
mod knob;
mod mounts;
mod output;
mod pairs;
mod replay;
mod signals;
mod site;
mod source;
mod stored;
mod syscall;
mod system;
mod text;
mod trace;
mod value;
mod version;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

use args::{Args, Command};
use output::Output;
use system::System;

fn run(args: Args) -> anyhow::Result<ExitCode> {
    let system = System::new(args.root);
    let out = &mut Output::new(args.json);

    match args.command {
        Command::Status(args) => return commands::status::run(&system, &args, out),
        Command::Selftest => return commands::selftest::run(&system, out),
        Command::Set(args) => commands::set::run(&system, &args, out)?,
        Command::Watch(args) => commands::watch::run(&system, &args, out)?,
        Command::Report(args) => {
            return version::tolerate(&system, || commands::report::run(&system, &args, out))
        }
        Command::Hunt(args) => {
            version::mention(&system)?;
            return commands::hunt::run(&system, &args, out);
        }
        Command::Benign(args) => commands::benign::run(&args, out)?,
        Command::Profile(args) => {
            version::tolerate(&system, || commands::profile::run(&system, &args, out))?
        }
        Command::Save => commands::save::run(&system, out)?,
        Command::Apply(args) => commands::apply::run(&system, &args, out)?,
        Command::Check(args) => return commands::check::run(&system, &args, out),
        Command::Metrics(args) => commands::metrics::run(&system, &args, out)?,
        Command::Completions { shell } => commands::manual::completions(shell, out)?,
        Command::Man => commands::manual::man(out)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    let args = Args::parse();
    let json = args.json;

    run(args).unwrap_or_else(|error| {
        // A reader such as `head` has seen all it wants.
        if error.is::<output::Closed>() {
            return ExitCode::SUCCESS;
        }
        let message = format!("{error:#}");
        let line = if json {
            text::ascii_json(&serde_json::json!({ "error": message }).to_string())
        } else {
            format!("firstfetch: {}", text::printable(&message))
        };
        // There is nowhere left to report a failure of standard error.
        let _ = writeln!(io::stderr(), "{line}");
        ExitCode::FAILURE
    })
}
