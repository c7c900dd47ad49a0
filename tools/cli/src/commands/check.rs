// SPDX-License-Identifier: GPL-2.0

//! `firstfetch check`.

use std::collections::BTreeMap;
use std::fmt;
use std::process::ExitCode;

use anyhow::Result;
use firstfetch_settings::table::Knob;
use firstfetch_settings::words;
use serde::Serialize;

use crate::knob::{self, Value};
use crate::output::{self, Output};
use crate::stored::findings::{Findings, Place};
use crate::stored::kernels;
use crate::stored::settings::{differences, Settings, Values};
use crate::system::{System, BOOTED_OFF};
use crate::text::{Align, Table};
use crate::version::Mismatch;
use crate::{args, cgroup};

const LIVE: &str = "/sys/kernel/firstfetch";

#[derive(Serialize)]
struct Verdict {
    ok: bool,
    #[serde(flatten)]
    findings: Findings,
    /// What the stored settings come to. `None` if they fail the load.
    knobs: Option<BTreeMap<&'static str, Value>>,
    /// The mode, and the knobs that something sets.
    #[serde(skip)]
    shown: Vec<Knob>,
}

pub fn run(system: &System, args: &args::Check, out: &mut Output) -> Result<ExitCode> {
    let mut findings = Findings::default();
    let settings = match &args.file {
        Some(path) => Settings::of_file(path, &mut findings)?,
        None => machine(system, &mut findings)?,
    };

    let decode = |(knob, value): (Knob, String)| (knob.name(), knob::decode(knob, &value));
    let is_shown = |&knob: &Knob| knob == Knob::Mode || settings.place(knob).is_some();
    let verdict = Verdict {
        ok: findings.problems.is_empty(),
        findings,
        knobs: (settings.values()).map(|values| values.into_iter().map(decode).collect()),
        shown: Knob::ALL.into_iter().filter(is_shown).collect(),
    };
    out.print_verdict(&verdict)?;
    Ok(output::answer(verdict.ok))
}

fn machine(system: &System, findings: &mut Findings) -> Result<Settings> {
    let loaded = system.absence()?.is_none();
    let settings = Settings::of_machine(system, findings)?;
    let stored = settings.values();
    kernels::check(system, &settings, findings)?;
    let knob = Knob::ExemptCgroups;
    if let (Some(place), Some(list)) = (settings.place(knob), settings.value(knob)) {
        let doubts = words::items(&list).flat_map(|path| cgroup::doubts(system, path));
        doubts.for_each(|doubt| findings.note(place, doubt));
    }

    let mismatch = Mismatch::of(system)?;
    if let Some(mismatch) = &mismatch {
        findings.note(&Place::file(LIVE), mismatch.to_string());
    }
    if system.booted_off() {
        findings.problem(&Place::file("/proc/cmdline"), BOOTED_OFF);
    } else if let (true, Some(stored)) = (loaded, &stored) {
        compare_with_live(system, stored, mismatch.is_some(), findings)?;
    }
    Ok(settings)
}

fn compare_with_live(
    system: &System,
    stored: &Values,
    is_other_version: bool,
    findings: &mut Findings,
) -> Result<()> {
    let place = Place::file(LIVE);
    let live = match knob::live(system) {
        // The verdict is about the next boot, and does not depend on the module of this one.
        Err(error) if is_other_version => {
            let message = format!("its settings were not compared with the stored ones: {error:#}");
            findings.note(&place, message);
            return Ok(());
        }
        live => live?,
    };
    let lost = differences(&live, stored);
    if !lost.is_empty() {
        let message = format!("in effect now, but not after a reboot: {lost}");
        findings.note(&place, message);
    }
    Ok(())
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.findings.fmt(f)?;
        if let Some(knobs) = &self.knobs {
            let mut table = Table::new([Align::Left; 3]);
            for knob in &self.shown {
                table.row([&"", &knob.name(), &knobs[knob.name()]]);
            }
            write!(f, "Stored settings\n{table}")?;
        } else {
            writeln!(
                f,
                "The module would not load, leaving the machine unprotected."
            )?;
        }
        match self.findings.problems.len() {
            0 => writeln!(f, "No problems."),
            1 => writeln!(f, "1 problem."),
            count => writeln!(f, "{count} problems."),
        }
    }
}
