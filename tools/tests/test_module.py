# SPDX-License-Identifier: GPL-2.0
"""tools/module explains in one line why a kernel will not do."""

import pytest

HOOKED = "CONFIG_FIRSTFETCH=y\nCONFIG_RUST=y\n"
BUILT = ("Module.symvers", "rust/libkernel.rmeta")


@pytest.mark.parametrize(
    ("config", "files", "expected"),
    [
        (None, (), "not a kernel build directory"),
        ("CONFIG_RUST=y\n", BUILT, "apply core-hooks.patch"),
        ("CONFIG_FIRSTFETCH=y\n", BUILT, "CONFIG_RUST=y"),
        (HOOKED, ("Module.symvers",), "headers are not enough"),
        (HOOKED + 'CONFIG_RUSTC_VERSION_TEXT="rustc 0.9"\n', BUILT, "0.9, but PATH has rustc 1.0"),
    ],
)
def test_an_unfit_kernel(project, config, files, expected):
    if config:
        project.write("kdir/.config", config)
    for file in files:
        project.write(f"kdir/{file}", "")
    (line,) = project.error("module", "--kdir", project.root / "kdir").splitlines()
    assert expected in line
    assert not (project.root / "build").exists()
