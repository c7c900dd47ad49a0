// SPDX-License-Identifier: GPL-2.0

//! The knobs' present values, and how a change to one takes effect: whole, or not at all.

use core::fmt::{self, Write};

use kernel::prelude::*;

use super::values::Values;
use super::{input, settings, trail};
use crate::detector;
use crate::scope::{self, Settings};
use crate::settings::kind::Value;
use crate::settings::table::Knob;
use crate::sys::hook::provider;
use crate::sys::report::tracepoint;
use crate::sys::sync::lock::MutexLocked;

struct State {
    values: Values,
    /// Whether the tracepoint is enabled.
    tracepoint: bool,
}

static STATE: MutexLocked<State> = MutexLocked::new(State {
    values: Values::EMPTY,
    tracepoint: false,
});

impl State {
    /// Takes the defaults and the parameters. Each bad one gets its line in the log.
    fn load(&mut self) -> Result<Settings> {
        let mut result = Ok(());
        for knob in Knob::ALL {
            match input::initial(knob) {
                Ok(value) => self.values.set(knob, &value),
                Err(error) => result = Err(error),
            }
        }
        result?;
        if provider::boot_off() {
            // The switch is for rescue, so a stored mode must not fail the load.
            pr_notice!("protection is off for this boot (firstfetch=off)\n");
            self.values.set(Knob::Mode, &Value::Word("off"));
        }
        settings::prepare(&self.values, &Knob::ALL, self.tracepoint)
    }

    fn publish(&self, settings: &Settings) {
        detector::suppress(self.values.text(Knob::Suppress));
        scope::exempt_cgroups(self.values.text(Knob::ExemptCgroups));
        scope::publish(settings);
    }
}

/// Scopes open with the knobs' settings for as long as this lives.
pub(super) struct Published(());

impl Published {
    /// Loads the knobs and, if they are good and `attach` succeeds, puts them into effect.
    pub(super) fn start(attach: impl FnOnce() -> Result) -> Result<Self> {
        let settings = STATE
            .with(State::load)
            .and_then(|settings| attach().map(|()| settings))
            .inspect_err(|_| detector::profile::discard())?;
        STATE.with(|state| state.publish(&settings));
        Ok(Self(()))
    }
}

impl Drop for Published {
    fn drop(&mut self) {
        scope::withdraw();
        detector::profile::discard();
    }
}

/// Writes the value of `knob` as its file shows it.
pub(super) fn show(knob: Knob, out: &mut impl Write) -> fmt::Result {
    STATE.with(|state| {
        let value = state.values.get(knob).ok_or(fmt::Error)?;
        knob.entry().kind.show(&value, out)
    })
}

/// Gives `knob` the value in `text`, for the scopes that open from here on.
pub(super) fn change(knob: Knob, text: &[u8]) -> Result {
    STATE.with(|state| {
        if state.values.is_on(Knob::Lock) {
            return Err(EPERM);
        }
        state.values.set(knob, &input::written(knob, text)?);
        let (old, new) = (state.values.replaced.as_str(), state.values.text(knob));
        let changed = (old != new).then_some(knob);
        let tracepoint = state.tracepoint || is_provoking();
        let prepared = settings::prepare(&state.values, changed.as_slice(), tracepoint);
        let Ok(settings) = prepared else {
            state.values.swap(knob);
            return prepared.map(drop);
        };
        trail::changed(knob, old, new);
        state.publish(&settings);
        Ok(())
    })
}

#[cfg(not(provoke))]
fn is_provoking() -> bool {
    false
}

#[cfg(provoke)]
use detector::provoke::is_on as is_provoking;

/// Calls `switch`, which turns provoking `on` or off. That takes every call's sites.
#[cfg(provoke)]
pub(super) fn switch_provoking(on: bool, switch: impl FnOnce()) -> Result {
    STATE.with(|state| {
        if state.values.is_on(Knob::Lock) {
            return Err(EPERM);
        }
        if on && state.values.text(Knob::Mode) != "detect" {
            pr_err!("provoke needs mode=detect\n");
            return Err(EINVAL);
        }
        let settings = settings::prepare(&state.values, &[], state.tracepoint || on)?;
        switch();
        state.publish(&settings);
        Ok(())
    })
}

pub(super) fn tell_of_unload() {
    STATE.with(|state| trail::unloaded(state.values.text(Knob::Mode)));
}

/// The tracepoint needs call sites to be recorded. It only observes, so `lock` does not stop it.
pub(super) struct Tracepoint;

impl tracepoint::Watcher for Tracepoint {
    fn switched(enabled: bool) -> Result {
        STATE.with(|state| {
            let settings = settings::prepare(&state.values, &[], enabled || is_provoking())?;
            state.tracepoint = enabled;
            state.publish(&settings);
            Ok(())
        })
    }
}
