// SPDX-License-Identifier: GPL-2.0

use std::fs;
use std::process::Command;

use serde_json::{json, Value};

use crate::machine::Machine;
use crate::report::{build_driver, build_id, PAIRS, READ_BACKS};

const NOTE: &str = "sys/module/my_driver/notes/.note.gnu.build-id";
const REQUESTS: &str = "sys/kernel/debug/firstfetch/requests";
const STOCK: &str = "9\t0\t0\tx86_64:59\tcount.constprop.0+0x1/0x20\tcopy_strings+0x2/0x30\n";

fn row(first: u32, second: u32) -> String {
    format!(
        "1\t0\t0\tx86_64:16\tcheck+{first:#x}/0x90 [my_driver]\tuse+{second:#x}/0x90 [my_driver]\n"
    )
}

fn request(first: u32, second: u32, request: &str) -> String {
    row(first, second).replace("0\t0\tx86_64:16", request)
}

fn detecting(rows: &[&str]) -> Machine {
    let machine = Machine::loaded();
    machine.set("mode", "off [detect] enforce");
    machine.write(NOTE, build_id(b"build #1"));
    machine.write(PAIRS, rows.concat());
    machine.write(READ_BACKS, "");
    machine
}

fn save(machine: &Machine) -> String {
    let file = machine.path("baseline.json").to_str().unwrap().to_owned();
    machine.ok(&["report", "--save", &file]);
    file
}

/// The exit status, and the offset of each new pair's second site.
fn gate(machine: &Machine, baseline: &str) -> (i32, Vec<u64>) {
    let outcome = machine.run(&["report", "--json", "--check", "--baseline", baseline]);
    let report: Value = serde_json::from_str(&outcome.stdout).expect(&outcome.stderr);
    let offset = |pair: &Value| pair["second"]["offset"].as_u64().unwrap();
    (
        outcome.code,
        report["pairs"]
            .as_array()
            .unwrap()
            .iter()
            .map(offset)
            .collect(),
    )
}

#[test]
fn benign_pairs_show_only_on_request_or_after_a_change() {
    let machine = detecting(&[STOCK]);
    assert_eq!(
        machine.ok(&["report", "--check"]),
        "No pairs of call sites; --all adds 1 known.\n"
    );
    assert!(machine
        .ok(&["report", "--all", "--check"])
        .contains("benign  re-validated: "));
    machine.write(PAIRS, STOCK.replace("9\t0", "9\t1"));
    assert!(machine.ok(&["report"]).contains("1 changed"));
    assert!(machine.ok(&["report", "--check"]).starts_with("No pairs"));
}

#[test]
fn a_namesake_in_a_module_is_not_benign() {
    let machine = detecting(&[&STOCK.replace("0x20", "0x20 [my_driver]")]);
    assert_eq!(machine.run(&["report", "--check"]).code, 3);
}

#[test]
fn within_a_build_only_the_same_sites_are_known() {
    let machine = detecting(&[&row(0x10, 0x20)]);
    let baseline = save(&machine);
    assert_eq!(gate(&machine, &baseline), (0, vec![]));
    machine.write(PAIRS, row(0x10, 0x30));
    assert_eq!(gate(&machine, &baseline), (3, vec![0x30]));
}

#[test]
fn after_a_rebuild_sites_may_move_but_not_multiply() {
    let machine = detecting(&[&row(0x10, 0x20), &row(0x10, 0x60)]);
    let baseline = save(&machine);
    machine.write(NOTE, build_id(b"build #2"));
    let moved = row(0x14, 0x24) + &row(0x14, 0x68).replace("use+", "use.isra.0+");
    machine.write(PAIRS, &moved);
    assert_eq!(gate(&machine, &baseline), (0, vec![]));
    machine.write(PAIRS, moved + &row(0x14, 0x40));
    assert_eq!(gate(&machine, &baseline), (3, vec![0x40]));
}

#[test]
fn one_pair_in_two_builds_is_one_pair() {
    let old = row(0x10, 0x20).replace("[my_driver]", "[my_driver 0123]");
    let machine = detecting(&[&row(0x14, 0x24)]);
    let baseline = save(&machine);
    machine.write(PAIRS, row(0x14, 0x24) + &old);
    assert_eq!(gate(&machine, &baseline), (0, vec![]));

    let baseline = save(&machine);
    machine.write(NOTE, build_id(b"build #3"));
    machine.write(PAIRS, row(0x14, 0x26) + &row(0x14, 0x50));
    assert_eq!(gate(&machine, &baseline), (3, vec![0x50]));
}

#[test]
fn a_baseline_as_editors_save_it() {
    let machine = detecting(&[&row(0x10, 0x20)]);
    let baseline = save(&machine);
    let text = fs::read_to_string(&baseline).unwrap();
    fs::write(&baseline, format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    assert_eq!(gate(&machine, &baseline), (0, vec![]));

    let utf16 = format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for (contents, advice) in [
        (utf16, "as UTF-8"),
        (
            text.replace("\"format\": 2", "\"format\": 3").into_bytes(),
            "format 3",
        ),
        (
            text.replace("[]", "[\"MY_IOCTL\"]").into_bytes(),
            "not a request",
        ),
        (
            machine.ok(&["report", "--json"]).into_bytes(),
            "report --save",
        ),
        (Vec::new(), "report --save"),
        (vec![b' '; 5 << 20], "at most 4M"),
    ] {
        fs::write(&baseline, contents).unwrap();
        machine.fails(&["report", "--check", "--baseline", &baseline], advice);
    }
}

#[test]
fn a_reason_outlives_a_rebuild_and_another_save() {
    let machine = detecting(&[&row(0x10, 0x20), &row(0x10, 0x60)]);
    let baseline = save(&machine);
    let text = fs::read_to_string(&baseline).unwrap();
    let text = text.replacen("\"reason\": \"\"", "\"reason\": \"compared\"", 1);
    fs::write(&baseline, &text).unwrap();

    machine.write(NOTE, build_id(b"build #2"));
    machine.write(PAIRS, row(0x14, 0x24) + &row(0x14, 0x64));
    machine.write(REQUESTS, request(0x14, 0x24, "0x7201"));
    save(&machine);
    let pairs = &machine.json(&["report", "--all", "--baseline", &baseline])["pairs"];
    let reasons = [&pairs[0]["reason"], &pairs[1]["reason"]];
    assert_eq!(reasons, [&json!("compared"), &Value::Null]);

    let mistyped = text.replace("\"compared\"", "compared");
    fs::write(&baseline, &mistyped).unwrap();
    machine.fails(&["report", "--save", &baseline], "reasons would be lost");
    assert_eq!(fs::read_to_string(&baseline).unwrap(), mistyped);
}

#[test]
fn a_request_that_found_no_room_may_be_a_new_one() {
    let machine = detecting(&[&row(0x10, 0x20)]);
    let baseline = save(&machine);
    machine.write(REQUESTS, "# lost 2\n");
    let check = ["report", "--check", "--baseline", &baseline];
    machine.fails(&check, "the table of requests is full");
}

#[test]
fn format_1_opens() {
    let machine = detecting(&[&row(0x10, 0x20)]);
    machine.write(REQUESTS, request(0x10, 0x20, "0x7201"));
    let site = |name| json!({"module": "my_driver", "function": name, "offset": 1, "build": "ab"});
    let stored = json!({"format": 1, "pairs": [{"first": site("check"), "second": site("use")}]});
    machine.write("old.json", stored.to_string());
    assert_eq!(
        gate(&machine, machine.path("old.json").to_str().unwrap()),
        (0, vec![])
    );
}

#[test]
fn a_gate_that_may_have_missed_a_pair_does_not_pass() {
    let machine = detecting(&["# lost 4\n"]);
    machine.fails(&["report", "--check"], "lacks 4 double fetches");
    machine.write(PAIRS, "");
    machine.set("report", "off [changed] all");
    machine.fails(&["report", "--check"], "report=all");
    machine.set("report", "[off] changed all");
    machine.set("mode", "off detect [enforce]");
    machine.fails(&["report", "--check"], "mode=detect");
    machine.set("mode", "[off] detect enforce");
    machine.fails(&["report", "--check"], "the mode is off");
}

#[test]
fn by_module() {
    let machine = detecting(&[&row(1, 2), &row(1, 2).replace("my_driver", "other")]);
    let report = machine.json(&["report", "--module", "my-driver"]);
    assert_eq!(report["pairs"].as_array().unwrap().len(), 1);
    assert_eq!(report["pairs"][0]["first"]["module"], "my_driver");
    machine.fails(&["report", "--check", "--module", "my_drive"], "my_drive ");
    let outcome = machine.run(&["report", "--module", "my_drive"]);
    assert_eq!(outcome.code, 0);
    assert!(outcome.stderr.contains("no module called my_drive "));
}

#[test]
fn lines_come_only_from_the_build_that_was_unloaded() {
    let gone = |id| row(2, 2).replace("[my_driver]", &format!("[my_driver {id}]"));
    let machine = detecting(&[&gone("0123456789abcdef"), &gone("ffff")]);
    fs::remove_file(machine.path(NOTE)).unwrap();
    let module = build_driver(&machine, "my_driver.ko", "-g");
    let pairs = &machine.json(&["report", "--module", &module])["pairs"];
    assert_eq!(pairs[0]["second"]["source"]["line"], 2);
    assert_eq!(pairs[1]["second"]["source"], Value::Null);

    machine.write(NOTE, build_id(b"\x01\x23\x45\x67\x89\xab\xcd\xef"));
    machine.write(PAIRS, gone("0123456789abcdef") + &row(2, 2));
    let text = machine.ok(&["report"]);
    assert!(
        text.contains("2 seen") && !text.contains("unloaded"),
        "{text}"
    );
}

#[test]
fn a_read_through_a_copy_of_an_inline_accessor_is_a_place() {
    let machine = detecting(&[]);
    fs::remove_file(machine.path(NOTE)).unwrap();
    machine.write("linux/include/asm-generic/int-ll64.h", "typedef int s32;\n");
    machine.write(
        "linux/include/accessor.h",
        "#include <asm-generic/int-ll64.h>\n\
         s32 _copy_from_user(void);\n\
         static s32 accessor(void) { return _copy_from_user(); }\n",
    );
    machine.write(
        "driver.c",
        "#include <accessor.h>\n\
         s32 one(void) { return accessor(); }\n\
         s32 other(void) { return _copy_from_user(); }\n",
    );
    let options = "-g -r -nostdlib -Ilinux/include -o my_driver.ko driver.c";
    let mut compiler = Command::new("cc");
    compiler
        .args(options.split(' '))
        .current_dir(machine.path(""));
    assert!(compiler.status().unwrap().success());

    let module = machine.path("my_driver.ko");
    let report = machine.json(&["report", "--module", module.to_str().unwrap()]);
    let places = report["coverage"][0]["unreached"].as_array().unwrap();
    let functions: Vec<_> = places.iter().map(|place| &place["function"]).collect();
    assert_eq!(functions, ["one", "other"]);
}

#[test]
fn the_benign_list_fits_the_suppress_knob() {
    let machine = Machine::loaded();
    let list = machine.ok(&["benign", "--suppress"]);
    machine.ok(&["set", &format!("suppress={list}")]);
    assert!(machine.get("suppress").contains("count/copy_strings"));
}
