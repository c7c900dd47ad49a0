// SPDX-License-Identifier: GPL-2.0

//! The command line.

use std::ffi::OsString;

use clap::{value_parser, Parser, ValueEnum};

use crate::calls::Risk;
use crate::report::Format;

const STATUSES: &str = "\
Exit status: that of the command; 123 if the variants diverged; 124 if the command made a call that
is not supported; 125 if lockstep failed; 126 or 127 if the command could not be run or found.";

/// Run a program as variants in lockstep, and stop it when their system calls differ
#[derive(Parser)]
#[command(name = "lockstep", version, after_help = STATUSES)]
pub struct Options {
    /// How many copies run, the leader included
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = value_parser!(u8).range(2..=16))]
    pub variants: u8,

    /// Which calls wait until every variant has made them
    #[arg(
        long,
        value_name = "P",
        default_value = "comprehensive",
        ignore_case = true
    )]
    pub policy: Policy,

    /// The processor time that a variant may spend on reaching a call that another has made
    ///
    /// Four times the longest run between two calls so far is added to it.
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = value_parser!(u32).range(1..))]
    pub timeout: u32,

    /// What follows the report of a divergence
    #[arg(
        long,
        value_name = "ACTION",
        default_value = "stop",
        ignore_case = true
    )]
    pub on_divergence: OnDivergence,

    /// Write reports as lines of JSON. They go to standard error either way
    #[arg(long)]
    json: bool,

    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

impl Options {
    pub fn format(&self) -> Format {
        if self.json {
            Format::Json
        } else {
            Format::Text
        }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum OnDivergence {
    /// Kill every process of the run
    Stop,
    /// Let the process finish with no followers and no protection, to try a program out
    Continue,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Policy {
    /// Calls that run or map code
    #[value(alias = "code_execution", alias = "code execution")]
    CodeExecution,
    /// Those, and calls that let bytes of memory out
    #[value(alias = "information_disclosure", alias = "information disclosure")]
    InformationDisclosure,
    /// Every call
    Comprehensive,
}

impl Policy {
    /// Whether the leader's call waits until every follower has made the same one.
    pub fn holds(self, risk: Risk) -> bool {
        match self {
            Self::CodeExecution => risk == Risk::Barrier,
            Self::InformationDisclosure => risk != Risk::Low,
            Self::Comprehensive => true,
        }
    }
}
