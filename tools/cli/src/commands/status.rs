// SPDX-License-Identifier: GPL-2.0

//! `firstfetch status`.

use std::collections::BTreeMap;
use std::fmt;
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;

use crate::args;
use crate::knob::{self, Value};
use crate::output::Output;
use crate::syntax::table::Knob;
use crate::system::{Absence, System, BOOTED_OFF};
use crate::text::{self, Align, Table};

/// What `systemctl status` returns for a unit that is not running.
const NOT_RUNNING: u8 = 3;

#[derive(Serialize)]
#[serde(untagged)]
enum State {
    Absent(Absence),
    /// The mode, or `booted_off`.
    Loaded(String),
}

#[derive(Serialize)]
struct Status {
    protected: bool,
    state: State,
    summary: String,
    #[serde(flatten)]
    module: Option<Module>,
}

#[derive(Serialize)]
struct Module {
    version: String,
    knobs: BTreeMap<&'static str, Value>,
    stats: BTreeMap<String, u64>,
}

pub fn run(system: &System, args: &args::Status, out: &mut Output) -> Result<ExitCode> {
    let status = match system.absence()? {
        Some(absence) => Status {
            protected: false,
            state: State::Absent(absence),
            summary: absence.advice().into(),
            module: None,
        },
        None => loaded(system)?,
    };
    // The exit status is the answer, whether or not anyone reads the text.
    match out.print(&status) {
        Err(error) if !error.is::<crate::output::Closed>() => return Err(error),
        _ => {}
    }

    if status.protected || (status.module.is_some() && !args.check) {
        Ok(ExitCode::SUCCESS)
    } else {
        Ok(NOT_RUNNING.into())
    }
}

fn loaded(system: &System) -> Result<Status> {
    let mut knobs = BTreeMap::new();
    for knob in Knob::ALL {
        knobs.insert(knob.name(), knob::decode(knob, &system.get(knob.name())?));
    }

    let mut state = knobs["mode"].to_string();
    let locked = knobs["lock"] == Value::Number(1);
    let protected = state == "enforce";
    let mut summary = format!("the mode is {state}");
    if protected {
        if knobs["exempt_syscalls"] != Value::List(Vec::new()) {
            summary += &format!(", except for {}", knobs["exempt_syscalls"]);
        }
        if locked {
            summary += "; locked until reboot";
        }
    } else if system.booted_off() {
        state = "booted_off".into();
        summary = BOOTED_OFF.into();
    } else if locked {
        summary += " and locked; reboot with mode=enforce among the module's options";
    } else {
        summary += "; run 'firstfetch set mode=enforce' as root";
    }

    Ok(Status {
        protected,
        state: State::Loaded(state),
        summary,
        module: Some(Module {
            version: system.get("version")?,
            knobs,
            stats: system.counters()?,
        }),
    })
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = if self.protected {
            "protected"
        } else {
            "NOT protected"
        };
        writeln!(
            f,
            "This machine is {verdict}: {}.",
            text::printable(&self.summary)
        )?;
        let Some(module) = &self.module else {
            return Ok(());
        };

        let mut settings = Table::new([Align::Left; 3]);
        settings.row([&"", &"version", &module.version]);
        for knob in Knob::ALL {
            settings.row([&"", &knob.name(), &module.knobs[knob.name()]]);
        }
        let mut counters = Table::new([Align::Left, Align::Left, Align::Right]);
        for (name, count) in &module.stats {
            counters.row([&"", name, count]);
        }
        write!(f, "\nSettings\n{settings}\nCounters\n{counters}")
    }
}
