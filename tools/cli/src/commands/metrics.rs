// SPDX-License-Identifier: GPL-2.0

//! `firstfetch metrics`.

use anyhow::{bail, Context, Result};
use prometheus::{IntCounter, IntGauge, IntGaugeVec, Opts, Registry, TextEncoder};

use crate::knob::{self, Value};
use crate::output::Output;
use crate::syntax::table::Knob;
use crate::system::{Absence, System};
use crate::{args, atomic};

/// The files in `stats/` whose numbers also fall. Every other file there is a counter.
const LEVELS: [&str; 1] = ["bytes_held"];

pub fn run(system: &System, args: &args::Metrics, out: &mut Output) -> Result<()> {
    let loaded = match system.absence()? {
        Some(hidden @ Absence::Hidden) => bail!(hidden.advice()),
        absence => absence.is_none(),
    };
    let metrics = Metrics(Registry::new_custom(Some("firstfetch".into()), None)?);
    metrics.gauge("loaded", "1 if the module is loaded.", loaded.into())?;
    if loaded {
        metrics.settings(system)?;
        for (name, count) in system.counters()? {
            let added = metrics.stat(&name, count);
            added.with_context(|| format!("cannot export stats/{name}"))?;
        }
    }

    let text = TextEncoder::new().encode_to_string(&metrics.0.gather())?;
    match &args.output {
        Some(path) => atomic::write(path, text.as_bytes()),
        None => out.write(text.as_bytes()),
    }
}

struct Metrics(Registry);

impl Metrics {
    fn settings(&self, system: &System) -> Result<()> {
        let info = self.gauges("info", "The version of the module.", "version")?;
        info.with_label_values(&[system.get("version")?]).set(1);

        let current = system.get(Knob::Mode.name())?;
        let modes = self.gauges("mode", "1 for the mode that is in effect.", "mode")?;
        for mode in Knob::Mode.entry().kind.words().unwrap_or_default() {
            modes.with_label_values(&[mode]).set(0);
        }
        modes.with_label_values(&[current]).set(1);

        let locked = system.get(Knob::Lock.name())? == "1";
        let help = "1 if the settings are locked until reboot.";
        self.gauge("locked", help, locked.into())?;

        let help = "Entries in each list of what runs unprotected.";
        let exemptions = self.gauges("exemptions", help, "knob")?;
        for knob in knob::exemptions().filter(|&knob| !knob::is_lacking(system, knob)) {
            if let Value::List(items) = knob::decode(knob, &system.get(knob.name())?) {
                let gauge = exemptions.with_label_values(&[knob.name()]);
                gauge.set(items.len().try_into()?);
            }
        }
        Ok(())
    }

    fn stat(&self, name: &str, count: u64) -> Result<()> {
        let help = format!("The value of /sys/kernel/firstfetch/stats/{name}.");
        if LEVELS.contains(&name) {
            return self.gauge(name, &help, count.try_into()?);
        }
        let counter = IntCounter::new(format!("{name}_total"), help)?;
        counter.inc_by(count);
        Ok(self.0.register(Box::new(counter))?)
    }

    fn gauge(&self, name: &str, help: &str, value: i64) -> Result<()> {
        let gauge = IntGauge::new(name, help)?;
        gauge.set(value);
        Ok(self.0.register(Box::new(gauge))?)
    }

    /// A gauge for each value of `label`.
    fn gauges(&self, name: &str, help: &str, label: &str) -> Result<IntGaugeVec> {
        let gauges = IntGaugeVec::new(Opts::new(name, help), &[label])?;
        self.0.register(Box::new(gauges.clone()))?;
        Ok(gauges)
    }
}
