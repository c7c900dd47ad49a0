// SPDX-License-Identifier: GPL-2.0

//! Changing several knobs, or none.

use std::collections::{BTreeMap, BTreeSet};
use std::{fmt, io};

use anyhow::{anyhow, bail, ensure, Result};
use firstfetch_settings::table::Knob;
use firstfetch_settings::words;
use serde::Serialize;

use crate::knob::{self, Value};
use crate::system::{self, System, BOOTED_OFF};
use crate::{cgroup, output, text};

/// What is asked of one knob, checked and in the standard spelling.
pub enum Edit {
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

/// The values of some knobs, read back from the module.
#[derive(Serialize)]
pub struct Values(BTreeMap<&'static str, Value>);

impl Values {
    pub fn read(system: &System, knobs: &[Knob]) -> Result<Self> {
        let read = |&knob: &Knob| Ok((knob.name(), knob::decode(knob, &system.get(knob.name())?)));
        knobs.iter().map(read).collect::<Result<_>>().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Makes all the edits or none, and returns the knobs that have changed.
pub fn make(system: &System, edits: Vec<(Knob, Edit)>) -> Result<Vec<Knob>> {
    let mut changes = plan(system, edits)?;
    // What is in effect already is not written, so it takes neither root nor an open lock.
    changes.retain(|change| !change.is_in_effect());
    for change in &changes {
        ensure_possible(system, change)?;
    }
    apply(&changes, |name, value| system.set(name, value))?;

    if let Some(Change { old, new, .. }) = changes.iter().find(|it| it.knob == Knob::ExemptCgroups)
    {
        let added = words::items(new).filter(|path| words::items(old).all(|old| old != *path));
        (added.flat_map(|path| cgroup::doubts(system, path))).for_each(|it| output::note(&it));
    }
    Ok(changes.iter().map(|change| change.knob).collect())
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
