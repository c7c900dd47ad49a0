// SPDX-License-Identifier: GPL-2.0

//! Values that a program gives the kernel to hand back: with an epoll event, or with a signal from
//! a timer or from itself. Such a token is often a pointer, so each variant must get its own.

use std::collections::BTreeMap;
use std::mem::offset_of;

use libc::{siginfo_t, signalfd_siginfo};

use crate::calls::{Records, EPOLL_EVENT};
use crate::sys;
use crate::words::word;

/// Where the token lies in a `struct epoll_event`, and in a `siginfo_t`.
pub const IN_EVENT: usize = offset_of!(libc::epoll_event, u64);
pub const IN_SIGNAL: usize = 24;
pub const SIGNAL_RECORD: usize = size_of::<signalfd_siginfo>();
/// Where the code lies in a `siginfo_t`, and in a record from a signalfd.
const CODE: usize = offset_of!(siginfo_t, si_code);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Token {
    Event(u64),
    Signal(u64),
}

/// A follower's tokens, by the leader's.
#[derive(Clone, Default)]
pub struct Tokens(BTreeMap<Token, u64>);

impl Tokens {
    pub fn pair(&mut self, leaders: Token, own: Token) {
        let (Token::Event(value) | Token::Signal(value)) = own;
        if leaders == own {
            self.0.remove(&leaders);
        } else {
            self.0.insert(leaders, value);
        }
    }

    /// Turns what the kernel has written for the leader into what it would for the follower.
    pub fn translate(&self, records: Records, bytes: &mut [u8]) {
        match records {
            Records::Events => {
                for event in bytes.chunks_exact_mut(EPOLL_EVENT) {
                    self.replace(Token::Event, &mut event[IN_EVENT..]);
                }
            }
            Records::Signal if has_value(bytes) => {
                self.replace(Token::Signal, &mut bytes[IN_SIGNAL..][..8]);
            }
            Records::Signal => {}
            Records::Signalfd => {
                let pointer = offset_of!(signalfd_siginfo, ssi_ptr);
                for record in bytes.chunks_exact_mut(SIGNAL_RECORD) {
                    if has_value(record) {
                        self.replace(Token::Signal, &mut record[pointer..][..8]);
                        let integer = offset_of!(signalfd_siginfo, ssi_int);
                        record.copy_within(pointer..pointer + 4, integer);
                    }
                }
            }
        }
    }

    pub fn own_signal(&self, mut info: siginfo_t) -> siginfo_t {
        self.translate(Records::Signal, sys::bytes_of(&mut info));
        info
    }

    fn replace(&self, kind: fn(u64) -> Token, bytes: &mut [u8]) {
        if let Some(own) = self.0.get(&kind(word(bytes))) {
            bytes.copy_from_slice(&own.to_ne_bytes());
        }
    }
}

fn has_value(signal: &[u8]) -> bool {
    let code = signal.get(CODE..CODE + 4).map(|code| word(code) as i32);
    code.is_some_and(|code| code < 0 && code != libc::SI_TKILL)
}
