// SPDX-License-Identifier: GPL-2.0

//! `firstfetch set`.

use std::collections::{BTreeMap, BTreeSet};
use std::{fmt, io};

use anyhow::{anyhow, bail, ensure, Context, Result};
use firstfetch_settings::table::Knob;
use firstfetch_settings::words;
use serde::Serialize;

use crate::knob::{self, Value};
use crate::output::Output;
use crate::system::{self, System, BOOTED_OFF};
use crate::{args, text, value, version};

/// One argument, checked.
enum Edit {
    Replace(String),
    Add(Vec<String>),
    Remove(Vec<String>),
}

/// One write, and the write that undoes it.
struct Change {
    knob: Knob,
    old: String,
    new: String,
}

impl Change {
    /// Whether the knob has the value already. The order of a list means nothing.
    fn is_in_effect(&self) -> bool {
        let items = |value| words::items(value).collect::<BTreeSet<_>>();
        items(&self.old) == items(&self.new)
    }
}

/// The values of the knobs that were set, read back from the module.
#[derive(Serialize)]
struct Values(BTreeMap<&'static str, Value>);

pub fn run(system: &System, args: &args::Set, out: &mut Output) -> Result<()> {
    let mut edits = Vec::new();
    for argument in &args.assignments {
        edits.push(parse(argument).with_context(|| format!("bad setting {argument:?}"))?);
    }
    system.require_module()?;
    out.print(&version::tolerate(system, || change(system, edits))?)
}

fn change(system: &System, edits: Vec<(Knob, Edit)>) -> Result<Values> {
    let mut changes = plan(system, edits)?;
    let named: Vec<_> = changes.iter().map(|change| change.knob).collect();
    // What is in effect already is not written, so it takes neither root nor an open lock.
    changes.retain(|change| !change.is_in_effect());
    for change in &changes {
        ensure_possible(system, change)?;
    }
    apply(&changes, |name, value| system.set(name, value))?;

    let mut values = BTreeMap::new();
    for knob in named {
        let value = system.get(knob.name())?;
        values.insert(knob.name(), knob::decode(knob, &value));
    }
    Ok(Values(values))
}

fn parse(argument: &str) -> Result<(Knob, Edit)> {
    let Some((name, typed)) = value::trim(argument).split_once('=') else {
        return parse_bare(words::trim(argument));
    };
    let name = words::trim(name);
    let knob = knob::find(name.trim_end_matches(['+', '-']).trim())?;
    let edit = match name.chars().last() {
        Some('+') => Edit::Add(knob::items(knob, typed)?),
        Some('-') => Edit::Remove(knob::items(knob, typed)?),
        _ => Edit::Replace(knob::encode(knob, typed)?),
    };
    Ok((knob, edit))
}

/// A name alone switches a knob on, as it does a module parameter.
fn parse_bare(name: &str) -> Result<(Knob, Edit)> {
    const ADVICE: &str = "write KNOB=VALUE as one argument, such as mode=enforce";

    let knob = knob::find(name).context(ADVICE)?;
    let on = knob.entry().kind.bare().map_err(value::explain);
    Ok((knob, Edit::Replace(on.context(ADVICE)?.to_string())))
}

/// Turns the edits into one write for each knob, in the order to make them.
fn plan(system: &System, edits: Vec<(Knob, Edit)>) -> Result<Vec<Change>> {
    let mut changes: Vec<Change> = Vec::new();
    for (knob, edit) in edits {
        let earlier = changes.iter().position(|c| c.knob == knob);
        let earlier = earlier.map(|index| changes.remove(index).new);
        let old = system.get(knob.name())?;
        let mut items: Vec<_> = words::items(earlier.as_ref().unwrap_or(&old))
            .map(String::from)
            .collect();

        let new = match edit {
            Edit::Replace(new) if earlier.is_some_and(|earlier| earlier != new) => {
                bail!("{} is given twice, with different values", knob.name())
            }
            Edit::Replace(new) => new,
            Edit::Add(added) => {
                items.extend(added);
                knob::encode(knob, &items.join(","))?
            }
            Edit::Remove(removed) => {
                items.retain(|item| !removed.contains(item));
                knob::encode(knob, &items.join(","))?
            }
        };
        changes.push(Change { knob, old, new });
    }

    // A new mode starts with its settings in place. What cannot be undone comes last: switching
    // the profile on clears it, and nothing can follow the lock.
    let late = [Knob::Mode, Knob::Profile, Knob::Lock];
    changes.sort_by_key(|change| late.iter().position(|&knob| knob == change.knob));
    Ok(changes)
}

fn ensure_possible(system: &System, Change { knob, old, new }: &Change) -> Result<()> {
    let name = knob.name();
    ensure!(
        system.get(Knob::Lock.name())? == "0",
        "the settings are locked until reboot, with {name}={}",
        knob::decode(*knob, old)
    );
    ensure!(
        *knob != Knob::Mode || new == "off" || !system.booted_off(),
        BOOTED_OFF
    );
    Ok(())
}

/// Makes every change, or undoes those already made.
fn apply(changes: &[Change], mut write: impl FnMut(&str, &str) -> io::Result<()>) -> Result<()> {
    for (done, change) in changes.iter().enumerate() {
        let Err(error) = write(change.knob.name(), &change.new) else {
            continue;
        };
        let mut message = format!("cannot set {}: {error}", change.knob.name());
        match error.kind() {
            io::ErrorKind::PermissionDenied => message += &format!("; {}", system::denial()),
            io::ErrorKind::ReadOnlyFilesystem => message += "; run this outside the container",
            io::ErrorKind::InvalidInput => message += "; the kernel's log says why",
            _ => {}
        }
        for Change { knob, old, .. } in changes[..done].iter().rev() {
            if let Err(error) = write(knob.name(), old) {
                message += &format!("; {} keeps its new value: {error}", knob.name());
            }
        }
        return Err(anyhow!(message));
    }
    Ok(())
}

impl fmt::Display for Values {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, value) in &self.0 {
            writeln!(f, "{name} = {}", text::printable(&value.to_string()))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refused_write_undoes_the_earlier_ones() {
        let changes = ["report", "tracers", "mode", "lock"].map(|name| Change {
            knob: knob::find(name).unwrap(),
            old: "old".into(),
            new: "new".into(),
        });
        let mut writes = Vec::new();
        let error = apply(&changes, |name, value| {
            writes.push(format!("{name}={value}"));
            match (name, value) {
                ("mode", _) | ("tracers", "old") => Err(io::ErrorKind::PermissionDenied.into()),
                _ => Ok(()),
            }
        });

        let expected = "report=new tracers=new mode=new tracers=old report=old";
        assert_eq!(writes.join(" "), expected);
        let message = error.unwrap_err().to_string();
        assert!(message.contains("as root") && message.contains("tracers keeps its new value"));
    }
}
