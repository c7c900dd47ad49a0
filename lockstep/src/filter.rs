// SPDX-License-Identifier: GPL-2.0

//! The seccomp filter. It lets a variant's private calls by, and sends all others to the monitor.

use std::mem::offset_of;

use firstfetch_inspect::Hint;
use libc::{seccomp_data, sock_filter, BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JMP, BPF_LD};
use syscalls::x86_64::Sysno;

use crate::calls::{self, Arg, Handling, Size, Spec, Test, AUDIT_ARCH_X86_64};
use crate::options::Policy;

/// A call, the tests that it must pass, and what the filter then returns.
type Rule = (Sysno, Vec<Test>, u32);

/// `leads` is the policy, for the leader's filter.
pub fn build(leads: Option<Policy>) -> Vec<sock_filter> {
    let private = calls::private().map(|(call, tests)| (call, tests, libc::SECCOMP_RET_ALLOW));
    let mut rules: Vec<Rule> = private.collect();
    if let Some(policy) = leads {
        for call in Sysno::iter() {
            if let Handling::Compared(spec) = calls::look_up(Some(call), &[0; 6]) {
                rules.extend(hints(call, &spec, policy));
            }
        }
    }
    rules.sort_by_key(|(call, ..)| call.id());

    let notify = finish(Hint::default().action());
    let mut program = vec![
        load(offset_of!(seccomp_data, arch)),
        jump(BPF_JEQ, AUDIT_ARCH_X86_64, 1, 0),
        notify,
        load(offset_of!(seccomp_data, nr)),
    ];
    for rules in rules.chunk_by(|one, other| one.0 == other.0) {
        let block: Vec<_> = rules.iter().flat_map(compile).chain([notify]).collect();
        program.push(jump(BPF_JEQ, rules[0].0.id() as u32, 0, block.len()));
        program.extend(block);
    }
    program.push(notify);
    program
}

/// The leader fetches a call's first input by itself. Under a policy that does not hold the call,
/// it runs it too, provided that the monitor would have nothing else to fetch.
fn hints(call: Sysno, spec: &Spec, policy: Policy) -> impl Iterator<Item = Rule> {
    let inputs = || (0..6).filter(|&index| spec.args[index].is_input());
    let fetched = inputs().find_map(|index| {
        let hint = match spec.args[index] {
            Arg::In(Size::Times(len, 1)) => Hint::bytes(index as u8, len),
            Arg::Gather(count) => Hint::iovec(index as u8, count as u8),
            Arg::In(Size::Fixed(size)) => Hint::structure(index as u8, size.into())?,
            Arg::Struct(layout) => Hint::structure(index as u8, layout.size)?,
            Arg::EpollEvent => Hint::structure(index as u8, calls::EPOLL_EVENT)?,
            Arg::Text => Hint::path(index as u8),
            _ => return None,
        };
        Some((index, hint))
    });
    let hint = fetched.map(|(_, hint)| hint);
    let ahead = (calls::ROUTINE.contains(&call) && !policy.holds(spec.risk)).then(|| {
        let others = inputs().filter(|&index| fetched.is_none_or(|(at, _)| at != index));
        let tests = others.flat_map(Test::is_null).collect();
        (call, tests, hint.unwrap_or_default().run().action())
    });
    let asks = hint.map(|hint| (call, Vec::new(), hint.action()));
    ahead.into_iter().chain(asks)
}

/// If a test fails, what follows the rule runs.
fn compile((_, tests, action): &Rule) -> Vec<sock_filter> {
    const STEPS: usize = 3;

    let steps = |(index, test): (usize, &Test)| -> [_; STEPS] {
        let rest = (tests.len() - index - 1) * STEPS + 1;
        [
            load(offset_of!(seccomp_data, args) + 4 * test.half),
            instruction(BPF_ALU | BPF_AND, test.mask),
            jump(BPF_JEQ, test.value, 0, rest),
        ]
    };
    let checks = tests.iter().enumerate().flat_map(steps);
    checks.chain([finish(*action)]).collect()
}

fn instruction(code: u32, k: u32) -> sock_filter {
    sock_filter {
        code: code as u16,
        jt: 0,
        jf: 0,
        k,
    }
}

fn load(offset: usize) -> sock_filter {
    instruction(BPF_LD | libc::BPF_W | BPF_ABS, offset as u32)
}

fn jump(test: u32, k: u32, if_true: usize, if_false: usize) -> sock_filter {
    let skip = |count| u8::try_from(count).expect("no call has that many rules");
    sock_filter {
        jt: skip(if_true),
        jf: skip(if_false),
        ..instruction(BPF_JMP | test, k)
    }
}

fn finish(action: u32) -> sock_filter {
    instruction(libc::BPF_RET, action)
}

#[cfg(test)]
mod tests {
    use super::*;
    use libc::{MAP_ANONYMOUS, MAP_FIXED, MAP_PRIVATE, MAP_SHARED, PROT_EXEC, PROT_WRITE};

    const NOTIFY: u32 = libc::SECCOMP_RET_USER_NOTIF;
    const ALLOW: u32 = libc::SECCOMP_RET_ALLOW;

    /// Runs a filter as the kernel would.
    fn decide(leads: Option<Policy>, arch: u32, call: Sysno, args: [i64; 6]) -> u32 {
        let halves = args
            .iter()
            .flat_map(|arg| [*arg as u32, (arg >> 32) as u32]);
        let data: Vec<_> = [call.id() as u32, arch, 0, 0]
            .into_iter()
            .chain(halves)
            .collect();
        let (program, mut at, mut value) = (build(leads), 0, 0);
        loop {
            let step = program[at];
            at += 1;
            match u32::from(step.code) & 7 {
                BPF_LD => value = data[step.k as usize / 4],
                BPF_ALU => value &= step.k,
                BPF_JMP => at += usize::from(if value == step.k { step.jt } else { step.jf }),
                _ => return step.k,
            }
        }
    }

    #[test]
    fn only_plain_anonymous_memory_is_private() {
        let mmap = |arch, protection: i32, flags: i32| {
            let args = [0, 4096, protection.into(), flags.into(), -1, 0];
            decide(None, arch, Sysno::mmap, args)
        };
        let (native, plain) = (AUDIT_ARCH_X86_64, MAP_PRIVATE | MAP_ANONYMOUS);
        assert_eq!(mmap(native, PROT_WRITE, plain), ALLOW);
        assert_eq!(mmap(native + 1, PROT_WRITE, plain), NOTIFY);
        assert_eq!(mmap(native, PROT_EXEC, plain), NOTIFY);
        for flags in [MAP_PRIVATE, MAP_SHARED | MAP_ANONYMOUS, plain | MAP_FIXED] {
            assert_eq!(mmap(native, PROT_WRITE, flags), NOTIFY);
        }
        let advise =
            |advice: i32| decide(None, native, Sysno::madvise, [0, 0, advice.into(), 0, 0, 0]);
        assert_eq!(advise(libc::MADV_DONTNEED), ALLOW);
        assert_eq!(advise(libc::MADV_REMOVE), NOTIFY);
    }

    #[test]
    fn no_call_runs_ahead_that_the_policy_holds() {
        let runs = |leads, call, args| {
            let run = Hint::default().run().action();
            decide(leads, AUDIT_ARCH_X86_64, call, args) & run == run
        };
        for call in Sysno::iter() {
            assert!(!runs(Some(Policy::Comprehensive), call, [0; 6]), "{call}");
            assert!(!runs(None, call, [0; 6]), "{call}");
        }
        let (fast, middle) = (
            Some(Policy::CodeExecution),
            Some(Policy::InformationDisclosure),
        );
        assert!(runs(fast, Sysno::write, [0; 6]) && !runs(middle, Sysno::write, [0; 6]));
        assert!(runs(middle, Sysno::read, [0; 6]));
        assert!(runs(fast, Sysno::sendto, [3, 9, 9, 0, 0, 0]));
        assert!(!runs(fast, Sysno::sendto, [3, 9, 9, 0, 1 << 32, 16]));
        assert!(!runs(fast, Sysno::execve, [0; 6]));
    }
}
