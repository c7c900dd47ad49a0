// SPDX-License-Identifier: GPL-2.0

//! The log, the audit trail, the tracepoints and the counters.

pub(crate) mod audit;
pub(crate) mod counters;
pub(crate) mod log;
pub(crate) mod ratelimit;
pub(crate) mod text;
pub(crate) mod tracepoint;
