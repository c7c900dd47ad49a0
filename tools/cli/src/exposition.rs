// SPDX-License-Identifier: GPL-2.0

//! Prometheus's text format, version 0.0.4.
//!
//! The node exporter's text file collector reads this format, and not OpenMetrics. The `prometheus`
//! crate writes it too, but is licensed under Apache-2.0 alone, so this program cannot link it.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{ensure, Result};

/// Metrics, which display in the order of their names.
#[derive(Default)]
pub struct Exposition(BTreeMap<String, Metric>);

struct Metric {
    kind: &'static str,
    help: String,
    /// By their labels, as those are written after the name.
    samples: BTreeMap<String, u64>,
}

impl Exposition {
    pub fn counter(&mut self, name: &str, help: &str, value: u64) -> Result<()> {
        self.add(name, "counter", help, [(String::new(), value)].into())
    }

    pub fn gauge(&mut self, name: &str, help: &str, value: u64) -> Result<()> {
        self.add(name, "gauge", help, [(String::new(), value)].into())
    }

    /// A gauge with one sample for each value of `label`. Of two for one value, the later counts.
    pub fn gauges<'a>(
        &mut self,
        name: &str,
        help: &str,
        label: &'static str,
        samples: impl IntoIterator<Item = (&'a str, u64)>,
    ) -> Result<()> {
        let labelled = |(text, value)| {
            let text = escape(text).replace('"', "\\\"");
            (format!("{{{label}=\"{text}\"}}"), value)
        };
        let samples = samples.into_iter().map(labelled).collect();
        self.add(name, "gauge", help, samples)
    }

    fn add(
        &mut self,
        name: &str,
        kind: &'static str,
        help: &str,
        samples: BTreeMap<String, u64>,
    ) -> Result<()> {
        let is_valid = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        ensure!(is_valid, "{name:?} is not a valid name for a metric");
        let metric = Metric {
            kind,
            help: escape(help),
            samples,
        };
        let earlier = self.0.insert(format!("firstfetch_{name}"), metric);
        ensure!(earlier.is_none(), "there are two metrics named {name}");
        Ok(())
    }
}

fn escape(text: &str) -> String {
    text.replace('\\', r"\\").replace('\n', r"\n")
}

impl fmt::Display for Exposition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, metric) in &self.0 {
            writeln!(f, "# HELP {name} {}", metric.help)?;
            writeln!(f, "# TYPE {name} {}", metric.kind)?;
            for (labels, value) in &metric.samples {
                writeln!(f, "{name}{labels} {value}")?;
            }
        }
        Ok(())
    }
}
