// SPDX-License-Identifier: GPL-2.0

//! Pairs of call sites: the module's table, which of them are news, and the forms they take.

pub mod baseline;
pub mod benign;
pub mod mapped;
mod matching;
mod request;
pub mod sarif;
pub mod selection;
mod shared_read;
pub mod table;

use std::collections::BTreeMap;
use std::{fmt, iter};

use serde::{Serialize, Serializer};

use crate::site::Site;
use crate::source::Location;
use crate::syscall::Operation;
use crate::text::{self, Align, Table};
use request::Request;
use shared_read::Access;

/// The most requests that the title of a pair lists.
const SHOWN_REQUESTS: usize = 4;

#[derive(Clone, Serialize)]
pub struct Fetch {
    #[serde(flatten)]
    pub site: Site,
    pub source: Option<Location>,
    /// Only a read of a shared page has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub access: Option<Access>,
    /// The build ID of the code that the site is in.
    #[serde(skip)]
    pub build: Option<String>,
}

impl Fetch {
    /// The function that has the read. Only debug information shows one that was inlined.
    pub fn function(&self) -> &str {
        let inlined = self.source.as_ref().and_then(|it| it.function.as_deref());
        inlined.unwrap_or(self.site.stem())
    }
}

/// Why a pair is benign.
#[derive(Clone, Copy, Serialize)]
pub struct Label {
    pub label: &'static str,
    pub reason: &'static str,
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.label, self.reason)
    }
}

#[derive(Serialize)]
pub struct Pair {
    /// What was read, if that was in a shared page and not at a user address.
    #[serde(flatten, serialize_with = "kind_and_field")]
    pub field: Option<String>,
    pub count: u64,
    pub changed: u64,
    /// Those of `changed` in which the call had written the bytes itself.
    pub read_backs: u64,
    pub suppressed: bool,
    pub in_baseline: bool,
    /// Why it is in the baseline, if that says.
    pub reason: Option<String>,
    /// If the pair is in the shipped list.
    pub benign: Option<Label>,
    pub syscall: Operation,
    /// The ioctls that have made it, and how often.
    #[serde(serialize_with = "keys")]
    pub requests: BTreeMap<Request, u64>,
    pub first: Fetch,
    pub second: Fetch,
    /// The field's other reads, once its pairs have been [merged](mapped::by_field).
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<Fetch>,
}

fn kind_and_field<S: Serializer>(field: &Option<String>, serializer: S) -> Result<S::Ok, S::Error> {
    match field {
        Some(field) => serializer.collect_map([("kind", "mapped"), ("field", field)]),
        None => serializer.collect_map([("kind", "user")]),
    }
}

fn keys<S: Serializer>(map: &BTreeMap<Request, u64>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(map.keys())
}

impl Pair {
    /// The system call, and for an ioctl its requests.
    pub fn call(&self) -> String {
        let shown = self.requests.keys().take(SHOWN_REQUESTS);
        let requests = Vec::from_iter(shown.map(Request::to_string)).join(", ");
        let call = format!("{} {requests}", self.syscall);
        match self.requests.len().saturating_sub(SHOWN_REQUESTS) {
            0 => call.trim_end().into(),
            more => format!("{call} and {more} more"),
        }
    }

    pub fn fetches(&self) -> [&Fetch; 2] {
        [&self.first, &self.second]
    }

    pub fn sites(&self) -> [&Site; 2] {
        self.fetches().map(|fetch| &fetch.site)
    }

    /// As the `suppress` and `provoke` files take it.
    pub fn places(&self) -> String {
        self.sites().map(Site::place).join("/")
    }

    /// Whether nobody has said that they know of it.
    pub fn is_new(&self) -> bool {
        !self.suppressed && !self.in_baseline && self.benign.is_none()
    }
}

impl fmt::Display for Pair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let read_backs = match self.read_backs {
            0 => String::new(),
            count => format!(", {count} of them by the call itself (read-back)"),
        };
        let what = match self.field.as_deref() {
            None => format!("{} changed{read_backs}", self.changed),
            Some(shared_read::UNNAMED) => "in mapped memory".into(),
            Some(field) => format!("of {field} in mapped memory"),
        };
        let title = format!(
            "{} / {} in {}: {} seen, {what}{}{}",
            self.first.function(),
            self.second.function(),
            self.call(),
            self.count,
            if self.suppressed { " (suppressed)" } else { "" },
            if self.in_baseline {
                " (in the baseline)"
            } else {
                ""
            },
        );
        let mut table = Table::new([Align::Left; 5]);
        let labels = ["first", "second"].into_iter().chain(iter::repeat("also"));
        for (label, fetch) in labels.zip(self.fetches().into_iter().chain(&self.also)) {
            let source = (fetch.source.as_ref()).map(|at| format!("{}:{}", at.file, at.line));
            let access = fetch.access.map(|it| it.to_string()).unwrap_or_default();
            table.row([
                &"",
                &label,
                &fetch.site,
                &source.unwrap_or_default(),
                &access,
            ]);
        }
        write!(f, "{}\n{table}", text::printable(&title))?;
        if let Some(reason) = &self.reason {
            writeln!(f, "  reason  {}", text::printable(reason))?;
        }
        (self.benign.iter()).try_for_each(|label| writeln!(f, "  benign  {label}"))
    }
}
