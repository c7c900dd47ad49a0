// SPDX-License-Identifier: GPL-2.0

//! Scopes: which settings a system call or request runs under, and which session serves it.

mod cgroups;
mod change;
mod life;
pub(crate) mod monitor;
#[cfg(provoke)]
pub(crate) mod provoked;
mod published;
pub(crate) mod quick;
mod refusal;
mod screen;
mod serve;
mod settings;
mod ticket;

pub(crate) use cgroups::exempt as exempt_cgroups;
#[cfg(CONFIG_FIRSTFETCH_INSPECT)]
pub(crate) use life::prepare_for_tracers;
pub(crate) use life::{end, exit, mark_secret, next_message, unstage};
pub(crate) use published::{prepare, publish, withdraw};
pub(crate) use serve::{fetch, reserve, wrote};
pub(crate) use settings::{Mode, Settings};
