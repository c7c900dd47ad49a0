# SPDX-License-Identifier: GPL-2.0
"""Measure what firstfetch costs. docs/benchmarks.md describes the method."""

import argparse
import re
from pathlib import Path

from harness import host, port
from harness.building import kernel, toolchain
from harness.paths import ROOT
from harness.setup import qemu

from . import engine, events, paths, programs, publish, qemu_plugin, results, rows, targets
from .measure import Run
from .model import Config, Method, Row
from .store import Store

ENGINE = "engine"


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _configs(text: str) -> list[Config]:
    names = _words(text)
    if not names or set(names) - set(Config):
        raise argparse.ArgumentTypeError(f"choose from {', '.join(Config)}")
    return [config for config in Config if config in names]


def parse(argv: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--rows", type=_words, default=[], help="rows, groups or shell patterns (default: all)")
    add("--kernels", type=_configs, default=list(Config), help=f"default: {','.join(Config)}")
    add(
        "--method",
        type=Method,
        choices=list(Method),
        help="default: wall-time where KVM works, else instructions",
    )
    add(
        "--jobs",
        type=host.positive,
        metavar="N",
        help="guests at a time when counting (default: CPUs)",
    )
    add("--fresh", action="store_true", help="measure again what is saved from earlier runs")
    add("--full-length", action="store_true", help="do not shorten LMBench's fixed intervals")
    add("--check", action="store_true", help="fail if a measured target is missed")
    add("--output", type=Path, default=paths.OUTPUT, metavar="DIR", help="default: build/bench")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--list", action="store_true", help="list the groups and their rows")
    instead("--show", type=Path, metavar="JSON", help="print the tables of a results file")
    instead("--docs", type=Path, metavar="JSON", help="update docs/performance* from one")
    return parser.parse_args(argv)


def _list(chosen: list[Row]) -> None:
    for group in dict.fromkeys(row.group for row in chosen):
        print(f"{group}:", *(row.id for row in chosen if row.group == group))
    print(f"{ENGINE}: the engine alone, on the host")
    for alias, groups in rows.ALIASES.items():
        print(f"{alias} = {', '.join(groups)}")


def _emulator() -> str:
    return host.output([qemu.PROGRAM, "--version"]).splitlines()[0]


def _setting(method: Method) -> dict[str, str]:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    kvm = method is Method.WALL_TIME and qemu.kvm_works()
    return {
        "Guest": f"{_emulator()}, {'KVM' if kvm else 'emulated'}",
        "Host": f"{model[1] if model else 'unknown processor'}, {host.cpu_count()} CPUs",
        "LMBench": programs.lmbench_version(),
        "Commit": host.probe(["git", "-C", ROOT, "describe", "--always", "--dirty"]) or "unknown",
    }


def _with_events(chosen: list[Row]) -> tuple[list[Row], str | None]:
    """The rows with the one that counts events, or without it and with QEMU's reason."""
    if not (row := events.row(chosen)):
        return chosen, None
    qemu_plugin.build()
    if refusal := qemu_plugin.refusal():
        host.say(f"events will not be counted, since QEMU cannot load the plugin: {refusal}")
        return chosen, refusal
    return [*chosen, row], None


def _measure(args: argparse.Namespace, method: Method, chosen: list[Row]) -> results.Results:
    counted = method is Method.INSTRUCTIONS
    configs = [config for config in args.kernels if any(config in row.configs for row in chosen)]
    if chosen and not configs:
        raise host.Error("none of these rows runs on these kernels")
    setting = _setting(method)
    chosen, refusal = _with_events(chosen) if counted else (chosen, None)
    run = Run(chosen, method, Store(paths.SAVED, _emulator()) if counted else None)
    run.results.plugin_refusal = refusal
    if chosen:
        host.say("counting instructions under emulation" if counted else "measuring wall time")
        for name in sorted({config.kernel for config in configs}):
            kernel.ensure(name)
        cross = [f"CC={toolchain.ARM64_CC}", "lmbench"] if port.IS_ARM64 else []
        host.run(["make", "-s", "-C", paths.WORKLOADS, f"O={paths.OUTPUT}", *cross])
        # Guests that run together would disturb each other's wall time, but not a count.
        run.measure(configs, (args.jobs or host.cpu_count()) if counted else 1, fresh=args.fresh)
    run.results.setting = dict(sorted((run.results.setting | setting).items()))
    return run.results


def main() -> int:
    args = parse()
    if args.docs:
        if port.IS_ARM64 or not port.IS_DEFAULT:
            raise host.Error(f"the tables in docs/ are for Linux {port.DEFAULT} on x86-64")
        publish.to_docs(results.load(args.docs))
        return 0
    method = args.method or (Method.WALL_TIME if qemu.kvm_works() else Method.INSTRUCTIONS)
    chosen = rows.all_rows(method, full_length=args.full_length)
    if args.rows:
        chosen = rows.select(chosen, [pattern for pattern in args.rows if pattern != ENGINE])
    if args.list:
        _list(chosen)
        return 0

    if args.show:
        found = results.load(args.show)
    else:
        found = _measure(args, method, chosen)
        if ENGINE in args.rows or not (args.rows or port.IS_ARM64):
            found.engine = engine.measure()
    publish.to_directory(found, args.output)
    if any(row.errors for row in found.rows.values()):
        raise host.Error(f"some rows failed; their output is in {paths.OUTPUT}/KERNEL.log")
    if args.check and any(verdict.met is False for verdict in targets.verdicts(found)):
        raise host.Error("a target was missed")
    return 0
