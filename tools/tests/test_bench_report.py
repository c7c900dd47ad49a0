# SPDX-License-Identifier: GPL-2.0
"""Statistics, verdicts, the results file and the tables."""

import json
from pathlib import Path

import pytest

from harness.bench import call_limits, checks, docs, paths, results, rows, stats, tables, targets
from harness.bench.model import Config, Method
from harness.bench.results import Figure, Results, RowResult
from harness.host import Error, probe
from harness.paths import ROOT

COUNTED = Method.INSTRUCTIONS
RELEASE = "ec8a6f5"
MEAN = "25 latency rows, geometric mean"


def put(run: Results, row_id: str, config: Config, value: float) -> None:
    run.rows[row_id].figures[config] = Figure(value, 0, [value])


@pytest.fixture
def run() -> Results:
    """Every row costs 1,000, and 1,020 when enforcing."""
    made = Results(COUNTED, {"Knobs": "tree_threshold=256, zero_copy=1"})
    for row in rows.all_rows(COUNTED):
        made.rows[row.id] = RowResult(row.group, row.per, row.baseline, row.cell)
        for config in row.configs:
            put(made, row.id, config, 1020 if config is Config.ENFORCING else 1000)
    return made


def verdict(run: Results, name: str) -> targets.Verdict:
    return next(found for found in targets.verdicts(run) if found.name.startswith(name))


def test_only_an_exact_count_is_the_least_of_its_runs() -> None:
    assert stats.summarise([110, 100, 105], COUNTED, exact=True) == (100, 0.1)
    assert stats.summarise([110, 80, 100], COUNTED, exact=False) == (100, 0.3)


def test_wall_time_is_the_median_with_its_interquartile_range() -> None:
    samples = [95, 96, 97, 98, 99, 100, 101, 102, 103, 104, 5000]
    assert stats.summarise(samples, Method.WALL_TIME, exact=True) == (100, 0.05)


def test_the_mean_is_geometric() -> None:
    assert stats.mean_overhead([2, 0.5]) == pytest.approx(0)
    assert stats.mean_overhead([1, 1.21]) == pytest.approx(10)


def test_a_percentile_is_the_top_of_its_bucket() -> None:
    assert stats.percentile_bound([0, 0, 99, 1], 0.99) == 3
    assert stats.percentile_bound([0, 0, 98, 2], 0.99) == 7


def test_verdicts(run: Results) -> None:
    assert verdict(run, MEAN).value == pytest.approx(2)
    assert verdict(run, MEAN).met is False
    assert verdict(run, "A call that fetches nothing").value == 20
    assert verdict(run, "A call that fetches nothing").met is False
    assert verdict(run, "nginx").met is False


def test_arm64_has_its_own_limit_for_the_mean(run: Results) -> None:
    run.arch = "arm64"
    assert (verdict(run, MEAN).limit, verdict(run, MEAN).met) == (2.5, True)


def test_an_idle_thread_may_keep_a_page(run: Results) -> None:
    put(run, "memory-idle-thread", Config.ENFORCING, 4096)
    assert verdict(run, "Memory that an idle").met
    put(run, "memory-idle-thread", Config.ENFORCING, 4097)
    assert verdict(run, "Memory that an idle").met is False


def test_the_worst_row_and_the_worst_order_are_named(run: Results) -> None:
    put(run, "bw-unix", Config.ENFORCING, 1300)
    put(run, "ranges-random-100000", Config.ENFORCING, 2040)
    worst, growth = verdict(run, "Worst LMBench"), verdict(run, "Cost per fetch")
    assert (worst.where, worst.met) == ("bw-unix", False)
    assert verdict(run, "Worst latency").met
    assert (growth.where, growth.value, growth.met) == ("random", 2, False)


def test_a_whole_run_judges_every_target(run: Results) -> None:
    assert [found.name for found in targets.verdicts(run) if found.met is None] == []


def test_ordinary_calls_compare_with_the_hooked_kernel(run: Results) -> None:
    put(run, "call-pwrite-3K", Config.HOOKED, 850)
    worst = verdict(run, "Worst ordinary call")
    assert (worst.where, worst.value, worst.met) == ("call-pwrite-3K", pytest.approx(20), False)
    del run.rows["call-poll-8"]
    assert verdict(run, "Worst ordinary call").met is None


def cost(run: Results, row_id: str, hooked: float, enforcing: float) -> None:
    put(run, row_id, Config.HOOKED, hooked)
    put(run, row_id, Config.ENFORCING, enforcing)


@pytest.mark.parametrize(
    ("hooked", "enforcing", "met"),
    [(300, 360, True), (300, 361, False), (2000, 2299, True), (2000, 2301, False)],
)
def test_a_call_may_add_a_share_or_a_few_instructions(
    run: Results, hooked: int, enforcing: int, met: bool
) -> None:
    cost(run, "call-ioctl", hooked, enforcing)
    assert verdict(run, "Worst ordinary call").met is met
    assert ("**" not in tables.TABLES["calls"][1](run)) is met


def test_a_short_call_does_not_hide_a_longer_one_that_misses(run: Results) -> None:
    cost(run, "call-ioctl", 100, 150)
    cost(run, "call-pipe-1K", 1000, 1200)
    worst = verdict(run, "Worst ordinary call")
    assert (worst.where, worst.met) == ("call-pipe-1K", False)


def test_only_an_execve_with_many_arguments_has_the_wider_limit(run: Results) -> None:
    cost(run, "call-execve-1000x16", 1000, 1340)
    assert verdict(run, "execve").met
    assert verdict(run, "Worst ordinary call").met
    cost(run, "call-execve-100x1K", 1000, 1360)
    cost(run, "call-execve-1x16", 1000, 1200)
    assert verdict(run, "execve").met is False
    assert verdict(run, "Worst ordinary call").met is False


@pytest.mark.parametrize(("per_kib", "beyond"), [(128, 25), (256, 5)])
def test_bulk_data_may_add_a_copy_at_the_measured_rate(
    run: Results, per_kib: int, beyond: int
) -> None:
    cost(run, "call-pwrite-3K", 1000 + 2 * per_kib, 1020 + 2 * per_kib)
    cost(run, "call-setxattr-32K", 20480, 20480 + 9216)
    bulk = verdict(run, "Unmarked bulk")
    assert (bulk.where, bulk.value) == ("call-setxattr-32K", pytest.approx(beyond))
    assert call_limits.allowance(run, "call-setxattr-32K") == 32 * per_kib + 2048
    assert verdict(run, "Worst ordinary call").met
    del run.rows["call-pwrite-1K"]
    assert verdict(run, "Unmarked bulk").met is None


def test_a_setting_compares_with_the_default_knobs_and_a_trial_with_stock(run: Results) -> None:
    put(run, "call-execve-1x16:report=changed", Config.ENFORCING, 1071)
    assert verdict(run, "An exemption").value == 0
    report = verdict(run, "report=changed")
    assert (report.where, report.value, report.met) == ("call-execve-1x16", pytest.approx(5), False)
    assert verdict(run, "mode=detect").value == pytest.approx(2)


def test_a_tree_is_judged_where_the_default_is_a_list(run: Results) -> None:
    put(run, "index-descending-200:tree_threshold=0", Config.ENFORCING, 2040)
    put(run, "index-ascending-400:tree_threshold=0", Config.ENFORCING, 3060)
    tree = verdict(run, "A fetch in a tree")
    assert (tree.where, tree.value, tree.met) == ("200 descending", 2, False)
    run.setting["Knobs"] = "tree_threshold=512"
    assert verdict(run, "A fetch in a tree").where == "400 ascending"


def test_the_engine_is_shown_against_a_plain_copy(run: Results) -> None:
    run.engine = {"bytes/plain/32": 4, "bytes/copy/32": 6, "index/list/32": 9}
    copy, index = tables.TABLES["engine"][1](run).splitlines()[-2:]
    assert "1.50x" in copy
    assert "x |" not in index


def test_a_control_also_misses_downwards(run: Results) -> None:
    put(run, "tcp", Config.CONTROL, 970)
    assert verdict(run, "Control: worst LMBench").met is False


def test_a_mean_needs_all_its_rows(run: Results) -> None:
    del run.rows["exec"].figures[Config.ENFORCING]
    assert verdict(run, MEAN).met is None
    del run.rows["exec"]
    assert verdict(run, MEAN).met is None
    assert MEAN not in tables.report(run)


def test_an_exec_that_costs_no_more_than_a_fork_is_withdrawn(run: Results) -> None:
    checks.check_order(run)
    assert run.value("exec", Config.STOCK) is None
    assert "fork" in run.rows["exec"].errors[Config.STOCK]


def test_fixture_rows_compare_with_the_hooked_kernel(run: Results) -> None:
    put(run, "index-random-8", Config.HOOKED, 510)
    assert run.ratio("index-random-8:tree_threshold=16", Config.ENFORCING) == 2


def test_thresholds_are_ranked_against_the_best_for_each_pattern(run: Results) -> None:
    put(run, "index-random-400:tree_threshold=4096", Config.ENFORCING, 9000)
    regret = tables.threshold_regret(run)
    assert regret["16"] == pytest.approx(0)
    assert regret["4096"] > 10


def test_results_survive_their_file(run: Results, tmp_path: Path) -> None:
    run.rows["null"].errors[Config.HOOKED] = 'it said "no"'
    run.arch = "arm64"
    run.save(tmp_path / "r.json", [])
    assert results.load(tmp_path / "r.json") == run


def test_a_released_results_file_is_shown_whole(tmp_path: Path) -> None:
    text = probe(["git", "-C", ROOT, "show", f"{RELEASE}:docs/performance.json"])
    if not text:
        pytest.skip("this checkout lacks the release's commit")
    saved = json.loads(text)
    (tmp_path / "r.json").write_text(text)
    old = results.load(tmp_path / "r.json")
    judged = {found.name: found.value for found in targets.verdicts(old)}
    for found in saved["verdicts"]:
        assert judged[found["name"]] == pytest.approx(found["value"])
    page = docs.long_page(old)
    for row in old.rows.values():
        if figure := row.figures.get(Config.ENFORCING):
            assert f" {figure.memory.mean if figure.memory else figure.value:,.0f} |" in page
    assert all(name in page for name in saved["engine"])
    assert old.rows.keys() <= {row.id for row in rows.all_rows(COUNTED)}


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1}', json.dumps({"format": 2})])
def test_other_files_are_refused(text: str, tmp_path: Path) -> None:
    (tmp_path / "r.json").write_text(text)
    with pytest.raises(Error, match=r"r\.json"):
        results.load(tmp_path / "r.json")


def test_a_report_says_what_its_figures_are(run: Results) -> None:
    assert tables.report(run).startswith("# Instruction counts")
    run.method = Method.WALL_TIME
    assert tables.report(run).startswith("# Wall time")
    assert not targets.verdicts(run)


def test_docs_change_only_between_markers(run: Results) -> None:
    page = docs.refresh("before\n<!-- bench:io -->\nstale\n<!-- /bench -->\nafter\n", run)
    assert page.startswith("before\n<!-- bench:io -->\n\n| Row ")
    assert page.endswith("+2.00% |\n\n<!-- /bench -->\nafter\n")
    assert "stale" not in page


def test_the_summary_stays_within_two_screens(run: Results) -> None:
    run.setting |= dict.fromkeys(("Commit", "Guest", "Host", "Kernel", "LMBench"), "")
    assert len(docs.refresh(paths.PAGE.read_text(), run).splitlines()) <= 100


def test_docs_refuse_a_partial_run(run: Results) -> None:
    with pytest.raises(Error, match="'engine'"):
        docs.refresh("<!-- bench:engine -->\n<!-- /bench -->", run)
    with pytest.raises(Error, match="'engine'"):
        docs.long_page(run)
    run.rows["null"].errors[Config.STOCK] = "idle"
    with pytest.raises(Error, match="null"):
        docs.refresh("", run)
