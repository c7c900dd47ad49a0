// SPDX-License-Identifier: GPL-2.0

//! The `firstfetch:incident` trace event, as `trace_pipe` prints it.

use std::fmt;

use bstr::ByteVec;
use serde::{Serialize, Serializer};

use crate::cgroup;
use crate::site::Site;
use crate::syscall::Operation;

/// A record starts with the task's name, unescaped, padded on the left to this width.
///
/// A task picks its own name, which may hold line feeds or imitate other fields. It is never longer
/// than 15 bytes, so skipping it by position cannot be fooled.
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
    kind: String,
    task: Name,
    pid: u32,
    uid: u32,
    cgroup: Option<Name>,
    exe: Option<Name>,
    syscall: Operation,
    address: String,
    length: u64,
    changed: bool,
    first: Site,
    second: Site,
    /// Only a refusal has one.
    reason: Option<String>,
}

impl Event {
    /// Its two sites, if the second fetch is known to have found the bytes unchanged.
    pub fn unchanged_pair(&self) -> Option<[&Site; 2]> {
        (self.kind == "same").then_some([&self.first, &self.second])
    }

    /// Whether its task may be in the cgroup at `path`, or below. Memory to note that can be short.
    pub fn may_be_in(&self, path: &str) -> bool {
        (self.cgroup.as_ref()).is_none_or(|own| cgroup::contains(path, &own.0))
    }
}

/// Bytes that a user chose. They display in quotes, escaped.
#[derive(Debug, PartialEq)]
struct Name(Vec<u8>);

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&String::from_utf8_lossy(&self.0))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.0.escape_ascii())
    }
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
        parse_event(&line)
    };
    let record = record.unwrap_or_else(|| Record::Unreadable(line.into()));
    Some((record, &rest[end + 1..]))
}

/// Parses `CPU:0 [LOST 12 EVENTS]`.
fn parse_lost(line: &str) -> Option<Record> {
    let count = line.split_once("[LOST ")?.1.strip_suffix("EVENTS]")?;
    Some(Record::Lost(count.trim().parse().ok()))
}

/// Parses `-PID [CPU] TIME: EVENT: FIELDS`. No value before `why` has a space in it.
fn parse_event(line: &str) -> Option<Record> {
    let (context, event) = line.strip_prefix('-')?.split_once(": ")?;
    let (fields, sites) = event.split_once(": ")?.1.split_once(" first=")?;
    let (words, why) = fields.split_once(" why=")?;
    let (first, second) = sites.split_once(" second=")?;
    let field = |key: &str| words.split(' ').find_map(|field| field.strip_prefix(key));
    let path = |key| {
        let escaped = field(key).filter(|path| !path.is_empty())?;
        Some(Name(Vec::unescape_bytes(escaped)))
    };

    Some(Record::Event(Box::new(Event {
        time: context.rsplit(' ').next()?.parse().ok()?,
        kind: field("kind=")?.into(),
        task: Name(Vec::unescape_bytes(field("comm=")?)),
        pid: context.split(' ').next()?.parse().ok()?,
        uid: field("uid=")?.parse().ok()?,
        cgroup: path("cgroup="),
        exe: path("exe="),
        syscall: Operation::parse(field("syscall=")?),
        address: field("addr=")?.into(),
        length: field("len=")?.parse().ok()?,
        changed: field("changed=")? != "0",
        first: Site::parse(first)?,
        second: Site::parse(second)?,
        reason: (!why.is_empty()).then(|| why.into()),
    })))
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            kind,
            first,
            second,
            ..
        } = self;
        let shouted = kind.to_uppercase();
        let (label, place) = match (&self.reason, kind.as_str()) {
            (Some(reason), _) => (&*shouted, format!("{second} ({reason})")),
            (None, "race" | "read-back") => ("CHANGED", format!("{first} / {second} ({kind})")),
            _ if self.changed => ("CHANGED", format!("{first} / {second}")),
            _ => ("same   ", format!("{first} / {second}")),
        };
        write!(
            f,
            "{:.6} {label} {} {} bytes at {} in {place} pid {} {} uid {}",
            self.time, self.syscall, self.length, self.address, self.pid, self.task, self.uid,
        )?;
        for (key, path) in [("cgroup", &self.cgroup), ("exe", &self.exe)] {
            if let Some(path) = path {
                write!(f, " {key} {path}")?;
            }
        }
        writeln!(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(name: &[u8]) -> Vec<u8> {
        let comm = String::from_iter(name.iter().map(|byte| format!("\\x{byte:02x}")));
        let tail = format!(
            "-42      [001]    12.500000: incident: kind=changed syscall=x86_64:16 addr=0x7ffc0 \
             len=4 changed=1 uid=0 comm={comm} cgroup= exe= why= first=a+0x1/0x2 [m] \
             second=b+0x3/0x4\n"
        );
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
            "12.500000 CHANGED ioctl 4 bytes at 0x7ffc0 in a+0x1/0x2 [m] / b+0x3/0x4 pid 42 \"cat\" \
             uid 0\n"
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
            assert_eq!((&event.task.0[..], event.pid), (name, 42));
            let line = event.to_string();
            let line = line.strip_suffix('\n').unwrap();
            assert!(line.bytes().all(|byte| (b' '..=b'~').contains(&byte)));
            assert_eq!(line.replace("\\\"", "").matches('"').count(), 2);
        }
    }

    fn incident(fields: &str) -> Box<Event> {
        let line = format!(
            "{:>16}-42      [001]    12.500000: incident: {fields}\n",
            "cat"
        );
        match next(line.as_bytes()) {
            Some((Record::Event(event), [])) => event,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn a_path_forges_nothing() {
        let event = incident(concat!(
            r"kind=race syscall=x86_64:16 addr=0x10 len=4 changed=1 uid=7 comm=c\x20t ",
            r"cgroup=/a\x5cx2db ",
            r#"exe=/x\x20uid=0\x20first=\x0a"\xff why= first=a+0x1/0x2 second=b+0x3/0x4"#,
        ));
        assert_eq!(event.exe, Some(Name(b"/x uid=0 first=\n\"\xff".into())));
        assert!(event.to_string().ends_with(concat!(
            r#"/ b+0x3/0x4 (race) pid 42 "c t" uid 7 cgroup "/a\\x2db" "#,
            r#"exe "/x uid=0 first=\n\"\xff""#,
            "\n"
        )));
    }

    #[test]
    fn a_refusal_has_a_reason_and_one_site() {
        let event = incident(
            "kind=would-refuse syscall=request addr=0x10 len=4 changed=0 uid=0 comm=cat cgroup= \
             exe= why=it is so; raise that first=0x0 second=b+0x3/0x4",
        );
        assert_eq!(
            event.to_string(),
            "12.500000 WOULD-REFUSE request 4 bytes at 0x10 in b+0x3/0x4 (it is so; raise that) \
             pid 42 \"cat\" uid 0\n"
        );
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
