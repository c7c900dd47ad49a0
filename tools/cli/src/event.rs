// SPDX-License-Identifier: GPL-2.0

//! The `firstfetch:double_fetch` trace event, as `trace_pipe` prints it.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::site::Site;
use crate::syscall::Operation;

/// A record starts with the task's name, unescaped, padded on the left to this width.
///
/// A task picks its own name, which may hold line feeds or imitate other fields. It is never longer
/// than 15 bytes, so taking it by position cannot be fooled.
const NAME_WIDTH: usize = 16;

#[derive(Debug, PartialEq)]
pub enum Record {
    Event(Box<Event>),
    /// The ring buffer overflowed, by this many events if the kernel knows.
    Lost(Option<u64>),
    Unreadable(String),
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Event {
    /// Seconds since boot.
    time: f64,
    #[serde(serialize_with = "lossy")]
    task: Vec<u8>,
    pid: u32,
    syscall: Operation,
    address: String,
    length: u64,
    changed: bool,
    first: Site,
    second: Site,
}

fn lossy<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&String::from_utf8_lossy(bytes))
}

/// Splits the first record off `input`. `None` if it is not complete yet.
pub fn next(input: &[u8]) -> Option<(Record, &[u8])> {
    let name_width = if input.first()? == &b' ' {
        NAME_WIDTH
    } else {
        0
    };
    let (name, rest) = input.split_at_checked(name_width)?;
    let end = rest.iter().position(|&byte| byte == b'\n')?;
    let line = String::from_utf8_lossy(&rest[..end]);

    let record = if name.is_empty() {
        parse_lost(&line)
    } else {
        parse_event(name, &line)
    };
    let record = record.unwrap_or_else(|| Record::Unreadable(line.into()));
    Some((record, &rest[end + 1..]))
}

/// Parses `CPU:0 [LOST 12 EVENTS]`.
fn parse_lost(line: &str) -> Option<Record> {
    let count = line.split_once("[LOST ")?.1.strip_suffix("EVENTS]")?;
    Some(Record::Lost(count.trim().parse().ok()))
}

/// Parses `-PID [CPU] TIME: double_fetch: FIELDS`.
fn parse_event(padded_name: &[u8], line: &str) -> Option<Record> {
    let (context, fields) = line.strip_prefix('-')?.split_once(": double_fetch: ")?;
    let (numbers, sites) = fields.split_once(" first=")?;
    let (first, second) = sites.split_once(" second=")?;
    let field = |key: &str| numbers.split(' ').find_map(|field| field.strip_prefix(key));
    let name = padded_name.iter().copied().skip_while(|&byte| byte == b' ');

    Some(Record::Event(Box::new(Event {
        time: context.rsplit(' ').next()?.parse().ok()?,
        task: name.collect(),
        pid: context.split(' ').next()?.parse().ok()?,
        syscall: Operation::parse(field("syscall=")?),
        address: field("addr=")?.into(),
        length: field("len=")?.parse().ok()?,
        changed: field("changed=")? != "0",
        first: Site::parse(first)?,
        second: Site::parse(second)?,
    })))
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{:.6} {} {} {} bytes at {} in {} / {} pid {} \"{}\"",
            self.time,
            if self.changed { "CHANGED" } else { "same   " },
            self.syscall,
            self.length,
            self.address,
            self.first,
            self.second,
            self.pid,
            self.task.escape_ascii(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(name: &[u8]) -> Vec<u8> {
        let tail = "-42      [001]    12.500000: double_fetch: syscall=x86_64:16 addr=0x7ffc0 \
                    len=4 changed=1 first=a+0x1/0x2 [m] second=b+0x3/0x4\n";
        [&b" ".repeat(NAME_WIDTH - name.len()), name, tail.as_bytes()].concat()
    }

    fn event(name: &[u8]) -> Box<Event> {
        match next(&record(name)) {
            Some((Record::Event(event), [])) => event,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn fields() {
        assert_eq!(
            event(b"cat").to_string(),
            "12.500000 CHANGED ioctl 4 bytes at 0x7ffc0 in a+0x1/0x2 [m] / b+0x3/0x4 pid 42 \"cat\"\n"
        );
    }

    #[test]
    fn a_task_name_forges_nothing() {
        for name in [
            &b"\n[LOST EVENTS]\n"[..],
            b"x-1 [000] 1.0: ",
            b"\x1b[2J\r\xff\x9b",
            b"\" pid 1 \"",
            b"",
        ] {
            let event = event(name);
            assert_eq!((&event.task[..], event.pid), (name, 42));
            let line = event.to_string();
            let line = line.strip_suffix('\n').unwrap();
            assert!(line.bytes().all(|byte| (b' '..=b'~').contains(&byte)));
            assert_eq!(line.replace("\\\"", "").matches('"').count(), 2);
        }
    }

    #[test]
    fn a_partial_record_waits() {
        let record = record(b"a\nb");
        for length in 0..record.len() {
            assert_eq!(next(&record[..length]), None);
        }
    }

    #[test]
    fn lost_events() {
        let (first, rest) = next(b"CPU:1 [LOST 12 EVENTS]\nCPU:0 [LOST EVENTS]\n").unwrap();
        assert_eq!(first, Record::Lost(Some(12)));
        assert_eq!(next(rest).unwrap().0, Record::Lost(None));
    }
}
