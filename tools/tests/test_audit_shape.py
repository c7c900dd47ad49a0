# SPDX-License-Identifier: GPL-2.0
"""Each rule of the sources' shape rejects what breaks it, and nothing else."""

import pytest

from harness.audit.shape import Shape

SOUND = {
    "Cargo.toml": '[workspace]\nmembers = ["rust", "rust/settings", "tools/*"]',
    "module/main.rs": "mod hooks; mod sys; use hooks::attach; fn f() { control::start(); }",
    "module/hooks.rs": 'use crate::{scope::{self, Scope as S}, sys::*}; extern "C" fn hook() {}',
    "module/control/mod.rs": "use crate::scope::Scope;",
    "module/scope/mod.rs": "mod flags; pub use flags::Flags; use crate::engine::Session;",
    "module/scope/flags.rs": "use kernel::prelude::*; mod tests { use super::*; }",
    "module/sys/mod.rs": "use crate::settings::Knob; fn f() { unsafe { g() } }",
    "module/sys/task.c": '#include <asm/page.h>\n/* No asm("nop"). */',
    "module/arch/mod.rs": "mod x86; pub use x86::read; const A: u8 = 0;",
    "module/arch/x86/read.rs": 'fn f() { unsafe { asm!("nop") } }',
    "module/arch/x86/read.c": 'void f(void) { asm volatile("nop"); }',
    "rust/src/lib.rs": "#[repr(C)] struct Node; pub use part::Part;",
    "rust/src/part.rs": "mod inner { pub(in super::super) struct Inner; }",
    "rust/settings/src/lib.rs": "pub use part::Part;",
    "rust/settings/src/part.rs": "",
    "tools/cli/src/main.rs": "use part::Part;",
    "tools/cli/src/part.rs": "use crate::stored as kept; fn f() { kept::files::read() }",
    "tools/cli/src/stored/mod.rs": "pub mod files;",
    "tools/cli/src/stored/files.rs": "",
    "tools/cli/examples/demo/main.rs": "use part::Part;",
    "tools/cli/examples/demo/part.rs": "",
}


def problems(root, name="module/hooks.rs", addition=""):
    for file, text in (SOUND | {name: f"{SOUND.get(name, '')}\n{addition}\n"}).items():
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).write_text(text)
    return Shape(root).problems()


def test_a_sound_module_passes(tmp_path):
    assert problems(tmp_path) == []


def test_comments_and_strings_are_not_code(tmp_path):
    prose = "use crate::hooks; asm!() extern { #[repr(C)]"
    text = f'/// {prose}\n// {prose}\n/* /* */ {prose} */ const Q: char = \'"\'; f("{prose}");'
    assert problems(tmp_path, "module/sys/mod.rs", text) == []


@pytest.mark.parametrize(
    ("name", "addition", "expected"),
    [
        ("module/scope/flags.rs", "use super::Scope;", "import one another"),
        ("module/scope/flags.rs", "fn f() { crate::scope::g() }", "import one another"),
        ("module/sys/task.rs", "use crate::{arch, control::{a, b}};", "task.rs:2 imports"),
        ("module/sys/task.rs", "macro_rules! m { () => { $crate::hooks::f() } }", "layer above"),
        ("module/sys/task.rs", "use super::super::Provider;", "imports module/main.rs"),
        ("module/text.rs", "", "in none of the layers"),
        ("module/hooks.rs", 'fn f() { core::arch::asm!("nop") }', "has assembly"),
        ("module/sys/task.c", 'void f(void) { asm volatile("nop"); }', "has assembly"),
        ("module/sys/entry.S", "", "has assembly"),
        ("rust/src/lib.rs", 'global_asm!("nop");', "has assembly"),
        ("rust/settings/src/part.rs", 'global_asm!("nop");', "has assembly"),
        ("module/sys/mod.rs", 'extern "C" { fn g(); }', "by hand"),
        ("module/sys/mod.rs", "#[repr(C, align(8))] struct Task;", "repr(C)"),
    ],
)
def test_a_broken_rule_is_named(tmp_path, name, addition, expected):
    (problem,) = problems(tmp_path, name, addition)
    assert expected in problem


def test_a_file_may_name_itself_through_a_re_export(tmp_path):
    name = "module/arch/x86/read.rs"
    assert problems(tmp_path, name, "macro_rules! m { () => { $crate::arch::read::f() } }") == []
    (problem,) = problems(tmp_path, name, "use crate::arch::A;")
    assert "import one another" in problem


def test_two_parts_of_one_layer_import_one_way(tmp_path):
    assert problems(tmp_path, "module/control/knobs.rs", "use crate::hooks::attach;") == []
    (problem,) = problems(tmp_path, "module/hooks.rs", "use crate::control::start;")
    assert "import one another" in problem


@pytest.mark.parametrize(
    "crate", ["rust/src", "rust/settings/src", "tools/cli/src", "tools/cli/examples/demo"]
)
def test_no_crate_may_have_a_cycle(tmp_path, crate):
    (problem,) = problems(tmp_path, f"{crate}/part.rs", "use crate::Item;")
    assert "import one another" in problem
    assert f"{crate}/part.rs" in problem


def test_a_path_is_followed_through_an_imported_name(tmp_path):
    (problem,) = problems(tmp_path, "tools/cli/src/stored/files.rs", "use crate::part::f;")
    assert "import one another" in problem


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("Cargo.toml", None, "in no member"),
        ("Cargo.toml", "[workspace]\nmembers = []", "in no member"),
        ("Cargo.toml", '[workspace]\nmembers = ["rust", "rust/settings", "gone"]', "gone/src has"),
        ("module/main.rs", None, "module has no main.rs"),
        ("tools/cli/src/main.rs", None, "tools/cli/src has no main.rs"),
    ],
)
def test_it_does_not_pass_without_looking(tmp_path, name, text, expected):
    assert problems(tmp_path) == []
    (tmp_path / name).unlink()
    if text:
        (tmp_path / name).write_text(text)
    assert expected in Shape(tmp_path).problems()[0]
