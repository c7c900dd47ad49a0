// SPDX-License-Identifier: GPL-2.0

//! Scopes: which settings a system call or request runs under, and which session serves it.

mod budget;
mod cgroups;
mod change;
mod life;
pub(crate) mod monitor;
mod policy;
#[cfg(provoke)]
mod provoked;
mod published;
mod refusal;
mod screen;
mod serve;
mod settings;

pub(crate) use cgroups::exempt as exempt_cgroups;
pub(crate) use life::{end, next_message, unstage};
#[cfg(CONFIG_FIRSTFETCH_INSPECT)]
pub(crate) use life::{meet_tracer, prepare_for_tracers};
pub(crate) use published::{bulk_size, is_off, pin_limit, prepare, publish, used_flags, withdraw};
pub(crate) use screen::is_quiet;
pub(crate) use serve::{fetch, make_room, reserve, wrote};
pub(crate) use settings::{Mode, Settings};
