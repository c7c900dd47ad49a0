# SPDX-License-Identifier: GPL-2.0
"""The licences of linked crates: which the linter lets through, and that each has a notice."""

import pytest

from harness import host
from harness.audit import linters
from harness.building import toolchain
from harness.shipping import notices


def workspace(directory, licence, table="dependencies"):
    """Two programs, of which the second uses a library from outside the workspace."""

    def crate(name, licence, more=""):
        (directory / name / "src").mkdir(parents=True)
        (directory / name / "src/lib.rs").touch()
        field = f'license = "{licence}"' if licence else ""
        header = f'[package]\nname = "{name.rpartition("/")[2]}"\nversion = "1.0.0"\n{field}\n'
        (directory / name / "Cargo.toml").write_text(header + more)

    crate("library", licence)
    crate("ours", "GPL-2.0-only", '[workspace]\nmembers = ["second"]\n')
    crate("ours/second", "GPL-2.0-only", f'[{table}]\nlibrary = {{ path = "../../library" }}\n')
    root = directory / "ours"
    host.output(["cargo", "generate-lockfile", "--offline"], toolchain.environment(), root)
    return root


@pytest.mark.parametrize("licence", ["MIT OR Apache-2.0", "MIT/Apache-2.0", "BSD-2-Clause"])
def test_a_crate_that_suits_the_gpl_passes(tmp_path, licence):
    assert linters.licences(workspace(tmp_path, licence))


@pytest.mark.parametrize(
    ("licence", "table"),
    [
        ("Apache-2.0", "dependencies"),
        ("Apache-2.0", "dev-dependencies"),
        ("Apache-2.0", "target.'cfg(target_arch = \"aarch64\")'.dependencies"),
        ("MIT AND Apache-2.0", "dependencies"),
        ("GPL-3.0-or-later", "dependencies"),
        ("", "dependencies"),
    ],
)
def test_any_other_fails(tmp_path, capfd, licence, table):
    assert not linters.licences(workspace(tmp_path, licence, table))
    printed = capfd.readouterr()
    assert "licenses FAILED" in printed.out + printed.err
    assert "library v1.0.0" in printed.err


def test_a_crate_without_a_notice_stops_the_packaging(tmp_path):
    root = workspace(tmp_path, "MIT OR Apache-2.0")
    (tmp_path / "library/LICENSE-APACHE").write_text("the terms that we do not take")
    with pytest.raises(host.Error, match="library 1.0.0 has no licence file"):
        notices.crates(root, "second")
    (tmp_path / "library/license-mit").write_text("Copyright Someone")
    [notice] = notices.crates(root, "second")
    assert notice.endswith("(MIT OR Apache-2.0).\n\nCopyright Someone\n")
