// SPDX-License-Identifier: GPL-2.0

//! The answers that need no system call. `selftests/controls/own_process_test.sh` has the others.

use serde_json::Value;

use crate::machine::Machine;

#[test]
fn says_why_not() {
    let detecting = Machine::loaded();
    detecting.set("mode", "off [detect] enforce");
    for (machine, cause, advice) in [
        (Machine::unhooked(), "no_module", "core-hooks.patch"),
        (Machine::hooked(), "no_module", "modprobe firstfetch"),
        (Machine::booted_off(), "mode", "firstfetch=off"),
        (detecting, "mode", "set mode=enforce"),
    ] {
        let text = machine.run(&["selftest"]);
        assert_eq!(text.code, 3);
        assert!(text.stdout.starts_with("This process is NOT protected: "));
        assert!(text.stdout.contains(advice), "{}", text.stdout);

        let json: Value =
            serde_json::from_str(&machine.run(&["selftest", "--json"]).stdout).unwrap();
        assert_eq!(
            (&json["protected"], &json["cause"]),
            (&false.into(), &cause.into())
        );
    }
}
