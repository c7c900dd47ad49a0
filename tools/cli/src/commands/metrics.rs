// SPDX-License-Identifier: GPL-2.0

//! `firstfetch metrics`.

use anyhow::{bail, Context, Result};
use firstfetch_settings::table::Knob;

use crate::exposition::Exposition;
use crate::knob::{self, Value};
use crate::output::Output;
use crate::system::{Absence, System};
use crate::{args, atomic, version};

/// The files in `stats/` whose numbers also fall. Every other file there is a counter.
const LEVELS: [&str; 1] = ["bytes_held"];

pub fn run(system: &System, args: &args::Metrics, out: &mut Output) -> Result<()> {
    let loaded = match system.absence()? {
        Some(hidden @ Absence::Hidden) => bail!(hidden.advice()),
        absence => absence.is_none(),
    };
    let mut metrics = Exposition::default();
    metrics.gauge("loaded", "1 if the module is loaded.", loaded.into())?;
    if loaded {
        version::tolerate(system, || {
            add_settings(&mut metrics, system)?;
            add_stats(&mut metrics, system)
        })?;
    }

    let text = metrics.to_string();
    match &args.output {
        Some(path) => atomic::write(path, text.as_bytes()),
        None => out.write(text.as_bytes()),
    }
}

fn add_settings(metrics: &mut Exposition, system: &System) -> Result<()> {
    knob::require_all_known(system)?;
    let (help, version) = ("The version of the module.", system.get("version")?);
    metrics.gauges("info", help, "version", [(&*version, 1)])?;

    let current = system.get(Knob::Mode.name())?;
    let modes = Knob::Mode.entry().kind.words().unwrap_or_default();
    let modes = modes.iter().map(|&mode| (mode, 0)).chain([(&*current, 1)]);
    metrics.gauges("mode", "1 for the mode that is in effect.", "mode", modes)?;

    let locked = system.get(Knob::Lock.name())? == "1";
    let help = "1 if the settings are locked until reboot.";
    metrics.gauge("locked", help, locked.into())?;

    let mut lengths = Vec::new();
    for knob in knob::exemptions() {
        if let Value::List(items) = knob::decode(knob, &system.get(knob.name())?) {
            lengths.push((knob.name(), items.len().try_into()?));
        }
    }
    let help = "Entries in each list of what runs unprotected.";
    metrics.gauges("exemptions", help, "knob", lengths)
}

fn add_stats(metrics: &mut Exposition, system: &System) -> Result<()> {
    for (name, count) in system.counters()? {
        let added = add_stat(metrics, &name, count);
        added.with_context(|| format!("cannot export stats/{name}"))?;
    }
    Ok(())
}

fn add_stat(metrics: &mut Exposition, name: &str, count: u64) -> Result<()> {
    let help = format!("The value of /sys/kernel/firstfetch/stats/{name}.");
    match LEVELS.contains(&name) {
        true => metrics.gauge(name, &help, count),
        false => metrics.counter(&format!("{name}_total"), &help, count),
    }
}
