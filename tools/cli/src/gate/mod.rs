// SPDX-License-Identifier: GPL-2.0

//! What `--check` must know besides the pairs, since a run that saw nothing has no new pair either.

mod call;
pub mod coverage;
pub mod gaps;
mod places;
