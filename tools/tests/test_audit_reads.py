# SPDX-License-Identifier: GPL-2.0
"""The check catches a read whose hook is taken out of the real test kernel."""

import copy

import pytest

from harness import host, paths, port
from harness.audit import exceptions, modules, reads
from harness.audit.vmlinux import Vmlinux
from harness.building import kernel, module


@pytest.fixture(scope="module")
def vmlinux():
    return Vmlinux(kernel.ensure("default") / "vmlinux")


@pytest.fixture(scope="module")
def sites(vmlinux):
    return reads.in_kernel(vmlinux)


def named(vmlinux, name):
    if name == "_copy_from_user" and port.IS_ARM64 and name not in vmlinux.symbols:
        pytest.skip("this kernel has only the inline copy_from_user()")
    return vmlinux.function_at(vmlinux.symbols[name])


def hooks_in(vmlinux, function):
    key = vmlinux.symbols["firstfetch_key"]
    return [
        address
        for address, label in vmlinux.jump_labels.items()
        if label.key == key and function.start <= address < function.end
    ]


def without(vmlinux, hook):
    """The same kernel, with a plain NOP in place of one hook."""
    mutant = copy.copy(vmlinux)
    mutant.jump_labels = dict(vmlinux.jump_labels)
    del mutant.jump_labels[hook]
    return mutant


def test_every_hooked_read_is_caught_when_one_hook_goes(vmlinux, sites):
    hooked = [site for site in sites if site.hooked]
    routines = set() if port.IS_ARM64 else {"get_user", "csum_partial_copy_generic"}
    assert {"load", "copy", *routines} <= {site.kind for site in hooked}
    caught = {
        site.address
        for function in {site.function for site in hooked}
        for hook in hooks_in(vmlinux, function)
        for site in reads.in_function(without(vmlinux, hook), function)
        if not site.hooked
    }
    assert [str(site) for site in hooked if site.address not in caught] == []


@pytest.mark.parametrize("name", ["_copy_from_user", "strncpy_from_user", "io_msg_copy_hdr"])
def test_a_missing_hook_fails_the_check(vmlinux, sites, name):
    allowed = exceptions.load()
    hook = hooks_in(vmlinux, named(vmlinux, name))[0]
    before = exceptions.problems(sites, allowed)
    after = exceptions.problems(reads.in_kernel(without(vmlinux, hook)), allowed)
    (problem,) = set(after) - set(before)
    assert problem.startswith(f"no hook: {name}+0x")


def rewritten(vmlinux, mnemonics):
    """The same kernel, with other instructions in place of some."""
    mutant = copy.copy(vmlinux)
    mutant.disassemble = lambda address, size: [
        step._replace(mnemonic=mnemonics.get(step.mnemonic, step.mnemonic))
        for step in vmlinux.disassemble(address, size)
    ]
    return mutant


@pytest.mark.parametrize("name", ["_copy_from_user", "strncpy_from_user"])
@pytest.mark.parametrize(
    "mnemonics",
    [
        pytest.param({"je": "jne", "jne": "je", "cbz": "cbnz", "cbnz": "cbz"}, id="inverted"),
        pytest.param({"cmp": "test", "ldrb": "ldr"}, id="another-test"),
    ],
)
def test_a_hook_counts_only_while_the_gate_is_zero(vmlinux, name, mnemonics):
    function = named(vmlinux, name)
    assert {site.hooked for site in reads.in_function(vmlinux, function)} == {True}
    mutant = rewritten(vmlinux, mnemonics)
    assert {site.hooked for site in reads.in_function(mutant, function)} == {False}


def test_a_listed_function_still_needs_its_hooks(vmlinux, sites):
    function = vmlinux.function_at(vmlinux.symbols["gather_from_iter"])
    allowed = exceptions.for_kernel("default")
    assert exceptions.problems(sites, allowed) == []
    others = [site for site in sites if site.function != function]
    hooks = hooks_in(vmlinux, function)
    assert hooks
    for hook in hooks:
        found = others + reads.in_function(without(vmlinux, hook), function)
        (problem,) = exceptions.problems(found, allowed)
        assert problem.startswith("no hook: gather_from_iter+0x")


def test_a_write_is_told_from_a_read(vmlinux):
    function = vmlinux.function_at(vmlinux.symbols["_copy_to_user"])
    assert reads.in_function(vmlinux, function) == []
    blind = copy.copy(vmlinux)
    blind.jump_labels = {}
    assert [(site.kind, site.hooked) for site in reads.in_function(blind, function)] == [
        ("copy", False)
    ]


def test_a_module_is_read_like_the_kernel():
    module.build(kernel.ensure("default"), "default", ["fixture", "stale-int3"])
    assert not reads.may_read(paths.stale_int3_file("default"))
    assert reads.may_read(paths.fixture_file("default"))
    fixture = modules.load(paths.fixture_file("default"))
    hooked = {site.address: site.kind for site in reads.in_kernel(fixture) if site.hooked}
    assert {"get_user", "load", "copy"} <= set(hooked.values())
    fixture.jump_labels = {}
    assert hooked.keys() <= {site.address for site in reads.in_kernel(fixture) if not site.hooked}


def test_a_stale_exception_fails_the_check(sites):
    allowed = exceptions.load() | {("strnlen_user", "load"): 2}
    assert "stale in unhooked.txt: strnlen_user load 2; found 0" in exceptions.problems(
        sites, allowed
    )


def test_an_exception_needs_a_reason(tmp_path):
    (tmp_path / "list").write_text("# Why.\na load 1\n\nb load 1\n")
    with pytest.raises(host.Error, match="list:4: give the reason"):
        exceptions.load(tmp_path / "list")
