# SPDX-License-Identifier: GPL-2.0
"""A toy Debian for a toy project: a mirror on loopback, which the real apt reads, and /usr/src."""

import functools
import hashlib
import http.server
import itertools
import os
import shutil
import subprocess
import tarfile
import threading

from conftest import TOY_MAKEFILE

SUITES = (
    *("bookworm", "bookworm-security", "bookworm-backports"),
    *("trixie", "trixie-security", "trixie-backports"),
)
APT_CONFIG = """\
Dir "{root}/";
Dir::State::status "/dev/null";
Acquire::http::Proxy "DIRECT";
Acquire::Retries "0";
Acquire::AllowInsecureRepositories "true";
APT::Get::AllowUnauthenticated "true";
"""


def run(*command, env=None):
    subprocess.run(command, env=env, check=True, capture_output=True)


def package_name(version):
    return "linux-source-" + ".".join(version.split(".")[:2])


def checksum(file):
    return hashlib.sha256(file.read_bytes()).hexdigest()


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if any(part in self.path for part in self.server.down):
            self.send_error(503)
        else:
            super().do_GET()

    def log_message(self, *_):
        pass


class Debian:
    def __init__(self, project, directory):
        self.project, self.directory = project, directory
        self.mirror, self.sources = directory / "mirror", directory / "usr/src"
        self.times = itertools.count(1_700_000_000)
        handler = functools.partial(Handler, directory=self.mirror)
        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
        self.requests = self.server.requests = []
        #: The mirror fails for each path that has one of these in it.
        self.down = self.server.down = []
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        for suite in SUITES:
            self.withdraw(suite)
        self._configure_apt()
        self._confine_setup()

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def _configure_apt(self):
        root, write = self.directory, self.project.write
        uri = f"http://127.0.0.1:{self.server.server_port}"
        write(root / "etc/apt/sources.list", "".join(f"deb {uri} {s} main\n" for s in SUITES[:2]))
        for name in ("var/lib/apt/lists/partial", "var/cache/apt", "etc/apt/apt.conf.d"):
            (root / name).mkdir(parents=True)
        write(root / "dpkg/status", "")
        config = write(root / "apt.conf", APT_CONFIG.format(root=root))
        self.project.env |= {"APT_CONFIG": str(config), "DPKG_ADMINDIR": str(root / "dpkg")}
        run("apt-get", "update", env=self.project.env)
        self.requests.clear()

    def _confine_setup(self):
        """Leave the project's set-up nothing to do but to choose the source."""
        del self.project.env["FIRSTFETCH_SOURCE"]
        for file in (self.project.root / "tools/packages").iterdir():
            file.write_text("")
        for name in ("rust", "qemu", "root"):
            text = "def ensure(): pass\nensure_target = ensure\n"
            self.project.write(f"tools/harness/setup/{name}.py", text)
        self.sources.mkdir(parents=True)
        self.amend("paths", f"INSTALLED_SOURCES = Path({str(self.sources)!r})")

    def amend(self, module, statement):
        with (self.project.root / f"tools/harness/{module}.py").open("a") as file:
            file.write(f"{statement}\n")

    def _tarball(self, directory, version, a):
        """In a release, b.c holds its number, and the patch applies if a.c holds "a"."""
        release = version.partition("-")[0]
        numbers = "VERSION = {}\nPATCHLEVEL = {}\nSUBLEVEL = {}\n".format(*release.split("."))
        tree = self.directory / "tree"
        makefile = numbers + TOY_MAKEFILE.split("\n", 2)[2]
        for name, text in {"Makefile": makefile, "a.c": f"{a}\n", "b.c": f"{release}\n"}.items():
            self.project.write(tree / name, text)
        directory.mkdir(parents=True, exist_ok=True)
        tarball = directory / f"{package_name(version)}.tar.xz"
        with tarfile.open(tarball, "w:xz", preset=0) as tar:
            tar.add(tree, package_name(version))
        os.utime(tarball, (time := next(self.times), time))

    def _control(self, version):
        return (
            f"Package: {package_name(version)}\nVersion: {version}\nArchitecture: all\n"
            "Maintainer: Nobody <nobody@example.org>\nDescription: a toy\n"
        )

    def install(self, version, a="a"):
        self._tarball(self.sources, version, a)
        status = f"{self._control(version)}Status: install ok installed\n"
        self.project.write(self.directory / "dpkg/status", status)

    def offer(self, suite, version, a="a"):
        root = self.directory / "package"
        shutil.rmtree(root, ignore_errors=True)
        self._tarball(root / "usr/src", version, a)
        self.project.write(root / "DEBIAN/control", self._control(version)).parent.chmod(0o755)
        deb = self.mirror / f"{version}.deb"
        run("dpkg-deb", "--build", "-Znone", "--root-owner-group", root, deb)
        fields = f"Filename: {deb.name}\nSize: {deb.stat().st_size}\nSHA256: {checksum(deb)}\n"
        self._publish(suite, f"{self._index(suite).read_text()}{self._control(version)}{fields}\n")

    def withdraw(self, suite):
        # apt ignores a suite that has no packages.
        self._publish(suite, f"{self._control('1.0')}\n")

    def _index(self, suite):
        return self.mirror / f"dists/{suite}/main/binary-amd64/Packages"

    def _publish(self, suite, packages):
        index = self.project.write(self._index(suite), packages)
        label = "Debian-Security" if suite.endswith("-security") else "Debian"
        self.project.write(
            self.mirror / f"dists/{suite}/Release",
            f"Origin: Debian\nLabel: {label}\nCodename: {suite}\nArchitectures: amd64\n"
            "Components: main\nDate: Thu, 01 Jan 2015 00:00:00 UTC\n"
            f"SHA256:\n {checksum(index)} {len(packages)} main/binary-amd64/Packages\n",
        )

    def downloads(self):
        return [path.strip("/").partition("-")[0] for path in self.requests if ".deb" in path]
