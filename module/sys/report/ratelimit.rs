// SPDX-License-Identifier: GPL-2.0

//! Limits on how fast lines are logged, for each user apart.

use super::log::pr_notice;
use crate::sys::sync::lock::SpinLocked;
use crate::sys::{c, clock};

/// Each user gets this many lines in a period.
const BURST: u32 = 10;
const PERIOD_NS: u64 = 5_000_000_000;

/// This many users can log in one period. A user takes one place, however much they log.
const USERS: usize = 64;

#[derive(Clone, Copy)]
struct Period {
    user: u64,
    end: u64,
    asked: u32,
}

/// The limit for one kind of message.
pub(crate) struct RateLimit {
    what: &'static str,
    periods: SpinLocked<[Period; USERS]>,
}

/// For the lines that tell of a refused fetch.
pub(crate) static REFUSALS: RateLimit = RateLimit::new("refusals");
/// For those that tell of memory that changed between two fetches.
pub(crate) static CHANGES: RateLimit = RateLimit::new("changes");
/// For the detector's reports.
pub(crate) static REPORTS: RateLimit = RateLimit::new("reports");

impl RateLimit {
    const fn new(what: &'static str) -> Self {
        let over = Period {
            user: u64::MAX,
            end: 0,
            asked: 0,
        };
        let periods = SpinLocked::new([over; USERS]);
        Self { what, periods }
    }

    /// Whether the current task may have another message printed. Never sleeps.
    pub(crate) fn allows(&'static self) -> bool {
        // SAFETY: It only reads the task's credentials, in any context.
        let (user, now) = (unsafe { c::ff_current_user() }, clock::now());
        let Some((asked, missed)) = self.periods.with(|periods| ask(periods, user, now)) else {
            return false;
        };
        if missed != 0 {
            pr_notice!("{missed} {} of this user were not logged\n", self.what);
        }
        asked <= BURST
    }
}

/// Counts a message. Returns how many `user` has asked for in this period and, if that has just
/// begun, how many were dropped in their last.
fn ask(periods: &mut [Period; USERS], user: u64, now: u64) -> Option<(u32, u32)> {
    let own_or_oldest = |period: &&mut Period| (period.user != user, period.end);
    let period = periods.iter_mut().min_by_key(own_or_oldest)?;
    let (is_own, mut missed) = (period.user == user, 0);
    if period.end <= now {
        if is_own {
            missed = period.asked.saturating_sub(BURST);
        }
        (period.user, period.end, period.asked) = (user, now.saturating_add(PERIOD_NS), 0);
    } else if !is_own {
        return None;
    }
    period.asked = period.asked.saturating_add(1);
    Some((period.asked, missed))
}
