// SPDX-License-Identifier: GPL-2.0

//! The engine's tests. They are one program because the engine is generic, and is compiled again
//! for each.

mod batches;
mod digests;
mod gathers;
mod hardware;
mod log;
mod properties;
mod quick;
mod session;
mod shared;
mod tracers;
