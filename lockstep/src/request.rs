// SPDX-License-Identifier: GPL-2.0

//! What a variant asks for, in a form that is equal in all variants of a correct program.

use std::fmt;

use nix::errno::Errno;
use nix::sys::signal::Signal;
use syscalls::x86_64::Sysno;

/// Something that all variants must come to at the same point.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Event {
    #[default]
    Start,
    Call(Sysno),
    /// A number that has no name here, or one of the 32-bit calls.
    Foreign(i64),
    Counter,
    Fault(i32),
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Start => f.write_str("its start"),
            Self::Call(call) => f.write_str(call.name()),
            Self::Foreign(number) => write!(f, "system call {number}"),
            Self::Counter => f.write_str("rdtsc"),
            Self::Fault(signal) => {
                f.write_str(Signal::try_from(signal).map_or("a fault", Signal::as_str))
            }
        }
    }
}

/// One piece of an argument.
#[derive(Debug, PartialEq)]
pub enum Value {
    Number(u64),
    Bytes(Vec<u8>),
    /// The argument cannot be fetched, and the call is to fail with this error.
    Invalid(Errno),
    TooLarge,
}

/// A value, with the index of the argument that it is part of.
pub type Piece = (usize, Value);

pub struct Request {
    pub event: Event,
    pub values: Vec<Piece>,
}

#[derive(Debug, PartialEq)]
pub enum Difference {
    /// The variant came to this instead.
    Call(Event),
    /// Arguments count from 1. `offset` is within the buffer or the string.
    Argument {
        number: usize,
        offset: Option<usize>,
    },
    /// The variant failed in a call that the leader did not, or has no room for its output.
    Result,
    Timeout,
    Killed,
}

impl Request {
    pub fn bare(event: Event) -> Self {
        Self {
            event,
            values: Vec::new(),
        }
    }

    /// The first thing in which `other` is not like this.
    pub fn compare(&self, other: &Self) -> Option<Difference> {
        if self.event != other.event {
            return Some(Difference::Call(other.event));
        }
        let (ours, theirs) = self.first_difference(other)?;
        let index = ours
            .into_iter()
            .chain(theirs)
            .map(|(index, _)| *index)
            .min()?;
        let offset = match (ours, theirs) {
            (Some((_, Value::Bytes(ours))), Some((_, Value::Bytes(theirs)))) => {
                Some(ours.iter().zip(theirs).take_while(|(a, b)| a == b).count())
            }
            _ => None,
        };
        Some(Difference::Argument {
            number: index + 1,
            offset,
        })
    }

    pub fn first_difference<'a>(
        &'a self,
        other: &'a Self,
    ) -> Option<(Option<&'a Piece>, Option<&'a Piece>)> {
        let pairs = self.values.iter().zip(&other.values);
        let same = pairs.take_while(|(ours, theirs)| ours == theirs).count();
        Some((self.values.get(same), other.values.get(same))).filter(|pair| *pair != (None, None))
    }

    /// Whether the two are alike but for some letters or digits in the last part of a path.
    pub fn differs_only_in_name(&self, other: &Self) -> bool {
        let is_alike = |((_, ours), (_, theirs)): (&Piece, &Piece)| match (ours, theirs) {
            (Value::Bytes(ours), Value::Bytes(theirs)) if ours.len() == theirs.len() => {
                let mut rest = ours.iter().zip(theirs).skip_while(|(a, b)| a == b);
                rest.all(|(a, b)| match a == b {
                    true => *a != b'/',
                    false => a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric(),
                })
            }
            _ => ours == theirs,
        };
        (self.event, self.values.len()) == (other.event, other.values.len())
            && self.values.iter().zip(&other.values).all(is_alike)
    }

    /// The first string or buffer, which for `open` and its kin is the path.
    pub fn first_bytes(&self) -> Option<&[u8]> {
        self.values.iter().find_map(|(_, value)| match value {
            Value::Bytes(bytes) => Some(&bytes[..]),
            _ => None,
        })
    }

    /// Fetching stops at the first value that is invalid or too large.
    pub fn last(&self) -> Option<&Value> {
        self.values.last().map(|(_, value)| value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn execve(strings: &[(usize, &str)]) -> Request {
        let values = strings
            .iter()
            .map(|&(index, text)| (index, Value::Bytes(text.into())));
        Request {
            event: Event::Call(Sysno::execve),
            values: values.collect(),
        }
    }

    #[test]
    fn the_first_difference_is_named() {
        let leader = execve(&[(0, "/bin/sh"), (1, "sh"), (2, "A=1")]);
        let argument = |number, offset| Some(Difference::Argument { number, offset });
        assert_eq!(leader.compare(&leader), None);
        assert_eq!(
            leader.compare(&execve(&[(0, "/bin/ls"), (1, "ls")])),
            argument(1, Some(5))
        );
        assert_eq!(
            leader.compare(&execve(&[(0, "/bin/sh"), (1, "sh")])),
            argument(3, None)
        );
        let fault = Event::Fault(libc::SIGSEGV);
        assert_eq!(
            leader.compare(&Request::bare(fault)),
            Some(Difference::Call(fault))
        );
    }

    #[test]
    fn only_a_name_may_clash() {
        let clashes =
            |ours, theirs| execve(&[(0, ours)]).differs_only_in_name(&execve(&[(0, theirs)]));
        assert!(clashes("/tmp/a.Xy1.txt", "/tmp/a.Qy2.txt"));
        assert!(!clashes("/tmp/a/name", "/tmp/b/name"));
        assert!(!clashes("/tmp/aa", "/tmp/a/"));
        assert!(!clashes("/tmp/a", "/tmp/ab"));
    }

    #[test]
    fn a_string_cannot_move_to_another_argument() {
        let leader = execve(&[(1, "sh"), (1, "A=1")]);
        let found = leader.compare(&execve(&[(1, "sh"), (2, "A=1")]));
        assert!(matches!(
            found,
            Some(Difference::Argument { number: 2, .. })
        ));
    }
}
