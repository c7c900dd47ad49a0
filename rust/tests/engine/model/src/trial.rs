// SPDX-License-Identifier: GPL-2.0

//! Runs a script in a session that detects and in one that enforces, side by side. Until the first
//! has counted something, the kernel gets the same from both.

use firstfetch_engine::*;

use super::caller::Caller;
use super::script::{Script, Step, SPACE};

pub fn run(script: &Script) {
    let mut callers = [false, true].map(|enforce| {
        let rules = Rules {
            enforce,
            monitored: false,
            ..script.rules
        };
        let caller = Caller::new(rules, script.head_size, SPACE + 2 * PAGE_SIZE);
        caller.books().least_need = script.least_need;
        caller
    });
    for step in &script.steps {
        let [detected, enforced] = callers.each_mut().map(|caller| take(caller, step));
        let is_spared = |event: &Event| matches!(event, Event::Spared(_));
        let counted = callers[0].user.events.drain(..).any(|it| is_spared(&it))
            || (detected.as_ref()).is_some_and(|(outcome, _)| outcome.changed || outcome.read_back);
        if counted {
            callers.iter_mut().for_each(|it| it.session.end(false));
        } else {
            assert_eq!(detected, enforced, "{step:?}");
        }
    }
}

fn take(caller: &mut Caller, step: &Step) -> Option<(Outcome, Option<Vec<u8>>)> {
    match *step {
        Step::Read(ref attempt) if !attempt.intent.is_monitor() => {
            caller.books().atomic = attempt.atomic;
            caller.user.patience = attempt.patience;
            let got = match attempt.quick {
                true => caller.serve(attempt.read(0)),
                false => caller.fetch(attempt.read(0)),
            };
            return Some((got.outcome, got.bytes));
        }
        Step::Write(start, len) => caller.user.change(start..start + len),
        Step::Output(start, len) => caller.output(start, len),
        Step::End { .. } => caller.session.end(false),
        _ => {}
    }
    None
}
