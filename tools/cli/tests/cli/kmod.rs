// SPDX-License-Identifier: GPL-2.0

//! `check` against the real modprobe, on seeded random files. modprobe only prints what it would do.

use std::fs;
use std::process::{Command, Output};

use fastrand::Rng;
use serde_json::Value;

use crate::check_boot::installed;
use crate::machine::Machine;

const DIRECTORIES: [&str; 3] = [
    "etc/modprobe.d",
    "usr/local/lib/modprobe.d",
    "lib/modprobe.d",
];
const FILES: [&str; 6] = ["a.conf", "B.conf", "z.conf", "m.alias", ".h.conf", "a.txt"];
const NAMES: [&str; 14] = [
    "firstfetch",
    "firstfetch",
    "firstfetch",
    "first\\\nfetch",
    "first*",
    "*",
    "f[h-j]rstfetc?",
    "[!f]*",
    "[first*",
    "first]*",
    "firstfetch.ko",
    "Firstfetch",
    "first-fetch",
    "other",
];

fn line(random: &mut Rng) -> String {
    let mut pick = |choices: &[&'static str]| random.choice(choices).copied().unwrap();
    let (start, blank) = (pick(&["", "", "", " ", "#"]), pick(&[" ", "\t", "  "]));
    let (name, end) = (pick(&NAMES), pick(&["\n", "\n", "\n", "\r\n", " \n"]));
    let command = pick(&["options", "options", "alias", "install", "blacklist"]);
    let rest = match command {
        "options" => pick(&["mode=off", "mode=detect", "mode=enforce", ""]),
        "alias" => pick(&["firstfetch", "firstfetch", "off", "a]", ""]),
        _ => pick(&["/bin/true", ""]),
    };
    let rest = [if rest.is_empty() { "" } else { blank }, rest].concat();
    [start, command, blank, name, &rest, end].concat()
}

fn run(program: &str, configure: impl FnOnce(&mut Command) -> &mut Command) -> Output {
    let mut command = Command::new(program);
    command.env_clear().env("PATH", "/usr/sbin:/sbin:/usr/bin");
    configure(&mut command).output().expect(program)
}

/// An empty object file is all that depmod needs to make its index.
fn index_a_module(machine: &Machine) {
    let root = machine.path("");
    fs::remove_dir_all(machine.path("lib/modules")).unwrap();
    machine.write("lib/modules/6.12.0/firstfetch.ko", "");
    let module = machine.path("lib/modules/6.12.0/firstfetch.ko");
    let arguments = ["-c", "-xc", "/dev/null", "-o"];
    assert!(run("cc", |cc| cc.args(arguments).arg(module))
        .status
        .success());
    assert!(run("depmod", |it| it.arg("-b").arg(root).arg("6.12.0"))
        .status
        .success());
}

/// The mode with which modprobe would load the module. It honours the blacklist, as systemd does.
fn modprobes_mode(machine: &Machine) -> Option<String> {
    let output = run("modprobe", |modprobe| {
        for directory in DIRECTORIES {
            modprobe.arg("--config").arg(machine.path(directory));
        }
        modprobe.arg("--dirname").arg(machine.path(""));
        modprobe.args(["--dry-run", "--show-depends", "--use-blacklist"]);
        modprobe.args(["--set-version", "6.12.0", "firstfetch"])
    });
    let actions = String::from_utf8(output.stdout).unwrap();
    let is_load = |line: &&str| line.starts_with("insmod ") && line.contains("/firstfetch.ko");
    let words = actions.lines().find(is_load)?.split_whitespace();
    let mode = words.rev().find_map(|word| word.strip_prefix("mode="));
    Some(mode.unwrap_or("enforce").into())
}

fn checks_mode(machine: &Machine) -> Option<String> {
    let verdict: Value = serde_json::from_str(&machine.run(&["check", "--json"]).stdout).unwrap();
    let hinders = |problem: &Value| {
        let message = problem["message"].as_str().unwrap();
        message.contains("in place of") || message.contains("blacklisted")
    };
    let is_hindered = verdict["problems"].as_array().unwrap().iter().any(hinders);
    (!is_hindered).then(|| verdict["knobs"]["mode"].as_str().unwrap().into())
}

fn reads_alias_files() -> bool {
    let output = run("modprobe", |modprobe| modprobe.arg("--version"));
    let text = String::from_utf8(output.stdout).unwrap();
    let mut numbers = text.split(|c: char| !c.is_ascii_digit());
    numbers.find_map(|it| it.parse::<u32>().ok()).unwrap() < 33
}

#[test]
fn check_foresees_what_modprobe_does() {
    let machine = installed();
    index_a_module(&machine);
    // modprobe cannot be told to read another.
    machine.write("proc/cmdline", fs::read("/proc/cmdline").unwrap());
    let alias_files = reads_alias_files();
    let is_comparable = |name: &&str| alias_files || !name.ends_with(".alias");
    let names: Vec<_> = FILES.into_iter().filter(is_comparable).collect();

    let mut outcomes = Vec::new();
    for seed in 0..400 {
        let (random, mut files) = (&mut Rng::with_seed(seed), Vec::new());
        for directory in DIRECTORIES {
            fs::create_dir_all(machine.path(directory)).unwrap();
            fs::remove_dir_all(machine.path(directory)).unwrap();
        }
        for _ in 0..4 {
            let directory = random.choice(DIRECTORIES).unwrap();
            let path = format!("{directory}/{}", random.choice(&names).unwrap());
            let text: String = (0..random.usize(1..5)).map(|_| line(random)).collect();
            machine.write(&path, &text);
            files.push((path, text));
        }
        let expected = modprobes_mode(&machine);
        assert_eq!(checks_mode(&machine), expected, "seed {seed}: {files:#?}");
        outcomes.push(expected);
    }
    for wanted in [None, Some("off"), Some("detect"), Some("enforce")] {
        let count = outcomes.iter().filter(|it| it.as_deref() == wanted).count();
        assert!(count >= 10, "only {count} seeds give {wanted:?}");
    }
}
