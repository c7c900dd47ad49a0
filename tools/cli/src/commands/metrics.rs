// SPDX-License-Identifier: GPL-2.0

//! `firstfetch metrics`.

use anyhow::{bail, Context, Result};
use firstfetch_settings::table::Knob;

use crate::exposition::Exposition;
use crate::output::Output;
use crate::system::{Absence, System};
use crate::{args, atomic, knob, version};

/// The files in `stats/` whose numbers also fall. Every other file there is a counter.
const LEVELS: [&str; 1] = ["bytes_held"];

/// What a file in `stats/` means. A module of a later version may have others.
fn meaning(name: &str) -> Option<&'static str> {
    Some(match name {
        "fetches" => "Reads of user memory that the module has seen.",
        "double_fetches" => "Fetches of bytes that the same system call had already fetched. Benign ones are common.",
        "changed" => "Double fetches that found user memory changed, as a race does. The kernel log names the task.",
        "read_backs" => "Double fetches that found only the call's own output changed. The driver needs a mark.",
        "refused" => "Fetches that were made to fail with EFAULT. The kernel log gives the cause.",
        "would_refuse" => "In detect mode, the fetches that enforce would have made to fail.",
        "monitor_failures" => "Reads by supervisors and tracers that failed, or that do not bind the call.",
        "extents" => "Ranges held without their bytes: payload of which only the addresses were kept, and digested pages.",
        "digests" => "Pages held as a keyed checksum, because their call was large or short of memory.",
        "pins" => "Pages of pipe payload that were pinned in place of being copied.",
        "tree_conversions" => "System calls that fetched so many ranges that their list became a tree.",
        "bytes_held" => "Bytes now held in cache buffers and pinned pages.",
        _ => return None,
    })
}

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
    let (help, version) = (
        "Always 1. The label has the version of the module.",
        system.get("version")?,
    );
    metrics.gauges("info", help, "version", [(&*version, 1)])?;

    let current = system.get(Knob::Mode.name())?;
    let modes = Knob::Mode.entry().kind.words().unwrap_or_default();
    let modes = modes.iter().map(|&mode| (mode, 0)).chain([(&*current, 1)]);
    let help = "1 for the mode that is in effect. Only enforce protects.";
    metrics.gauges("mode", help, "mode", modes)?;

    let locked = system.get(Knob::Lock.name())? == "1";
    let help = "1 if the settings are locked until reboot.";
    metrics.gauge("locked", help, locked.into())?;

    let mut lengths = Vec::new();
    for knob in knob::exemptions() {
        let list = knob::decode(knob, &system.get(knob.name())?);
        lengths.push((knob.name(), list.items().len().try_into()?));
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
    let help = meaning(name).unwrap_or("A counter of a later module than this command knows.");
    match LEVELS.contains(&name) {
        true => metrics.gauge(name, help, count),
        false => metrics.counter(&format!("{name}_total"), help, count),
    }
}
