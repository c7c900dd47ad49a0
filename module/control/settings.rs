// SPDX-License-Identifier: GPL-2.0

//! What each knob is used for.

use kernel::prelude::*;

use super::values::Values;
use crate::detector::{profile, Report};
use crate::engine;
use crate::scope::{self, Mode, Settings};
use crate::settings::table::Knob;
use crate::sys::hook::provider;
use crate::sys::loader::this_module;

/// The settings of new scopes, given the knobs and whether the tracepoint is enabled.
fn of(knobs: &Values, tracepoint: bool) -> Settings {
    Settings {
        mode: match knobs.text(Knob::Mode) {
            "off" => Mode::Off,
            "detect" => Mode::Detect,
            _ => Mode::Enforce,
        },
        report: match knobs.text(Knob::Report) {
            "changed" => Report::Changed,
            "all" => Report::All,
            _ => Report::Off,
        },
        profile: knobs.is_on(Knob::Profile),
        exempt: knobs.syscalls(Knob::ExemptSyscalls).0,
        exempts_cgroups: !knobs.text(Knob::ExemptCgroups).is_empty(),
        tracers: knobs.is_on(Knob::Tracers),
        zero_copy: knobs.is_on(Knob::ZeroCopy),
        pin_threshold: knobs.number(Knob::PinThreshold),
        // A limit of one page is that, also where pages are larger than the engine's.
        pin_limit: match knobs.number(Knob::PinLimit) {
            limit @ engine::PAGE_SIZE.. => limit.max(kernel::page::PAGE_SIZE),
            limit => limit,
        },
        max_bytes: knobs.number(Knob::MaxBytes),
        buffer_size: knobs.number(Knob::BufferSize),
        tree_threshold: knobs.number(Knob::TreeThreshold),
        tracepoint,
    }
}

/// Gets all that the `knobs` need, and returns their settings. Those in `new` have just got
/// another value. On failure nothing that a user can see has changed.
pub(super) fn prepare(knobs: &Values, new: &[Knob], tracepoint: bool) -> Result<Settings> {
    let settings = of(knobs, tracepoint);
    if settings.mode != Mode::Off && provider::boot_off() {
        return Err(EPERM);
    }
    if settings.tracers && cfg!(not(CONFIG_FIRSTFETCH_INSPECT)) {
        pr_err!("tracers=on needs a kernel with CONFIG_FIRSTFETCH_INSPECT\n");
        return Err(EINVAL);
    }
    if settings.exempts_cgroups && cfg!(not(CONFIG_CGROUPS)) {
        pr_err!("exempt_cgroups needs a kernel with CONFIG_CGROUPS\n");
        return Err(EINVAL);
    }
    scope::prepare(&settings)?;

    let switched_on = |knob| new.contains(&knob) && knobs.is_on(knob);
    if switched_on(Knob::Profile) {
        profile::reset()?;
    }
    // This cannot be undone, so it comes last.
    if switched_on(Knob::Lock) {
        this_module::hold_forever()?;
    }
    Ok(settings)
}
