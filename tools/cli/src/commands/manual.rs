// SPDX-License-Identifier: GPL-2.0

//! `firstfetch completions` and `firstfetch man`.

use std::io::Write;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::roff::{roman, Roff};
use clap_mangen::Man;

use crate::args::Args;
use crate::output::Output;

const CLOSING_SECTIONS: &str = r".SH EXIT STATUS
0 on success, 1 on failure, 2 for a malformed command line.
.B status
returns 3 if the module is not loaded or its files cannot be seen;
with \fB\-\-check\fR, also if the mode is not enforce;
and with \fB\-\-check \-\-strict\fR, also if anything is exempt.
.B selftest
returns 3 if the calling process is not protected.
.B check
returns 3 if it finds a problem.
.B report
and
.B hunt
with \fB\-\-check\fR return 3 if there is a new pair.
.SH FILES
.TP
.I /etc/modprobe.d/firstfetch.conf
The settings for the next boot.
.TP
.I /sys/kernel/firstfetch/
The knobs and counters.
.TP
.I /sys/kernel/debug/firstfetch/
The pairs of call sites and the profile.
.SH SEE ALSO
.BR modprobe.d (5)
";

pub fn completions(shell: Shell, out: &mut Output) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Args::command(), "firstfetch", &mut script);
    out.write(&script)
}

/// Prints one page for the whole command, with each subcommand's help in it.
pub fn man(out: &mut Output) -> Result<()> {
    let command = Args::command().disable_help_subcommand(true);
    let man = Man::new(command.clone()).section("8");

    let mut page = Vec::new();
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_description_section(&mut page)?;
    man.render_options_section(&mut page)?;

    let mut roff = Roff::new();
    roff.control("SH", ["COMMANDS"]);
    for subcommand in command.get_subcommands() {
        let name = subcommand.get_name();
        let mut subcommand = subcommand.clone().bin_name(format!("firstfetch {name}"));
        subcommand = subcommand.disable_help_flag(true);
        roff.control("SS", [name]).control("nf", []);
        for line in subcommand.render_long_help().to_string().lines() {
            roff.text([roman(line)]);
        }
        roff.control("fi", []);
    }
    roff.to_writer(&mut page)?;
    page.write_all(CLOSING_SECTIONS.as_bytes())?;
    out.write(&page)
}
