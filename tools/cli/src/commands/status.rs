// SPDX-License-Identifier: GPL-2.0

//! `firstfetch status`.

use std::collections::BTreeMap;
use std::fmt;
use std::process::ExitCode;

use anyhow::Result;
use firstfetch_settings::table::Knob;
use serde::Serialize;

use crate::knob::{self, Value, PROVOKE};
use crate::output::{self, Output};
use crate::system::{Absence, System};
use crate::text::{self, Align, Table};
use crate::{args, version};

#[derive(Serialize)]
#[serde(untagged)]
enum State {
    Absent(Absence),
    /// The mode, or `booted_off`.
    Loaded(String),
}

#[derive(Serialize)]
struct Status {
    /// `None` if that cannot be seen.
    protected: Option<bool>,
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
            protected: (!matches!(absence, Absence::Hidden)).then_some(false),
            state: State::Absent(absence),
            summary: absence.advice().into(),
            module: None,
        },
        None => version::tolerate(system, || loaded(system))?,
    };
    out.print_verdict(&status)?;

    let passes = status.module.is_some_and(|module| {
        let exempt = !exempt(&module.knobs).is_empty();
        !(args.check && status.protected != Some(true) || args.strict && exempt)
    });
    Ok(output::answer(passes))
}

/// Each list of exemptions that is not empty.
fn exempt(knobs: &BTreeMap<&str, Value>) -> Vec<String> {
    let lists = knob::exemptions().filter_map(|knob| knobs.get(knob.name()));
    let used = lists.filter(|&list| !list.items().is_empty());
    used.map(Value::to_string).collect()
}

fn loaded(system: &System) -> Result<Status> {
    knob::require_all_known(system)?;
    let mut knobs = BTreeMap::new();
    for knob in Knob::ALL {
        knobs.insert(knob.name(), knob::decode(knob, &system.get(knob.name())?));
    }

    if system.has(PROVOKE) {
        knobs.insert(PROVOKE, Value::Word(system.get(PROVOKE)?));
    }

    let advice = system.why_not_enforcing()?;
    let protected = advice.is_none();
    let state = match !protected && system.booted_off() {
        true => "booted_off".into(),
        false => knobs["mode"].to_string(),
    };
    let summary = advice.unwrap_or_else(|| {
        let mut summary = String::from("the mode is enforce");
        let exempt = exempt(&knobs);
        if !exempt.is_empty() {
            summary += &format!(", except for {}", exempt.join(" and "));
        }
        if knobs["lock"] == Value::Number(1) {
            summary += "; locked until reboot";
        }
        summary
    });

    Ok(Status {
        protected: Some(protected),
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
        let verdict = match self.protected {
            Some(true) => "This machine is protected",
            Some(false) => "This machine is NOT protected",
            None => "Cannot tell whether this machine is protected",
        };
        writeln!(f, "{verdict}: {}.", text::printable(&self.summary))?;
        let Some(module) = &self.module else {
            return Ok(());
        };

        let mut settings = Table::new([Align::Left; 3]);
        settings.row([&"", &"version", &module.version]);
        for name in Knob::ALL.map(Knob::name).into_iter().chain([PROVOKE]) {
            if let Some(value) = module.knobs.get(name) {
                settings.row([&"", &name, value]);
            }
        }
        let mut counters = Table::new([Align::Left, Align::Left, Align::Right]);
        for (name, count) in &module.stats {
            counters.row([&"", name, count]);
        }
        write!(f, "\nSettings\n{settings}\nCounters\n{counters}")
    }
}
