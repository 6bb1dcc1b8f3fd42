"""The command merges the profiles and the timelines of many ranks."""

import csv
import io
import json
import os
import pty
import subprocess

import pytest
from harness import perfetto, play
from harness.command import (
    KOKKOSCOPE,
    analysis,
    kernel,
    kokkoscope,
    profile,
    region,
    report,
    save,
    save_findings,
    scheduled,
    words,
)


def ranks(numbers, name="a", **more):
    return [profile(1, kernel(name, 0.9), rank=rank, **more) for rank in numbers]


def test_each_node_has_its_spread_and_trees_may_differ(tmp_path):
    quick = profile(3.5, region("work", 1), rank=0, size=2)
    slow = profile(3.5, region("work", 3), region("only here", 0.5), rank=1, size=2)
    text = report(save(tmp_path, quick, slow))
    assert text.startswith("app, 2 ranks: 3.50 s")
    assert "2.00 s 57.1% 1 1.00 s 3.00 s 50.0% 1 region work" in words(text)
    assert "250 ms 7.1% 0.5 0 ns 500 ms 100.0% 1 region only here" in words(text)
    work = list(csv.DictReader(io.StringIO(report(tmp_path, "csv"))))[1]
    columns = [
        "rank_min_seconds",
        "rank_mean_seconds",
        "rank_max_seconds",
        "slowest_rank",
        "imbalance_percent",
    ]
    assert [work[column] for column in columns] == ["1.0", "2.0", "3.0", "1", "50.0"]


def test_missing_ranks_are_named(tmp_path):
    assert "Missing ranks: 1, 3-4, 7 (4 of 8)" in report(save(tmp_path, *ranks([0, 2, 5, 6], size=8)))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        pytest.param(ranks([0], job="1"), ranks([1], "b", job="2", after=0.1), id="job"),
        pytest.param(ranks([0]), ranks([1], "b", program="other", after=0.1), id="program"),
        pytest.param(ranks([0], size=2), ranks([1], "b", size=4, after=0.1), id="size"),
        pytest.param(ranks([0, 1], job="1"), ranks([0, 1], "b", job="1", after=2), id="repeated ranks"),
        pytest.param(ranks([0, 1], size=4), ranks([2, 3], "b", size=4, after=600), id="time"),
    ],
)
def test_two_runs_are_not_mixed_silently(tmp_path, first, second):
    error = kokkoscope(save(tmp_path, *second, *first), "report", ".", code=2).err
    assert "2 different runs" in error and "\n  1: app, " in error and "\n  2: " in error
    for which, names in (("1", ["a"]), ("last", ["b"]), ("all", ["a", "b"])):
        assert sorted(row["name"] for row in analysis(tmp_path, "--run", which)["kernels"]) == names
    assert "2 different runs are merged" in report(tmp_path, "text", "--run", "all")
    assert "no run 3" in kokkoscope(tmp_path, "report", "--run=3", ".", code=2).err


def test_one_job_may_run_two_programs(tmp_path):
    save(tmp_path, *ranks([0], job="1"), *ranks([1], job="1", program="other", after=60))
    assert report(tmp_path).startswith("app, 2 ranks")


def test_no_process_is_counted_twice(tmp_path):
    merged = json.loads(report(save(tmp_path, *ranks([0, 1, 2], size=4)), "json"))
    save(tmp_path, merged, *ranks([3], size=4))
    assert analysis(tmp_path, "node-1.profile.json", "node-4.profile.json")["kernels"][0]["calls"] == 4


def test_findings_are_joined_over_the_ranks_of_their_own_run(tmp_path):
    save(tmp_path, *ranks([0, 1], job="1"), *ranks([0], job="2", after=5))
    for process, (label, rank) in enumerate([("rho", 0), ("rho", 1), ("other run", 0)]):
        save_findings(tmp_path, label, process, rank)
    (finding,) = analysis(tmp_path, "--run=1")["dualview"]["findings"]
    assert (finding["label"], finding["count"], finding["ranks"]) == ("rho", 6, [[0, 1]])
    assert "2 different runs are merged" in report(tmp_path, "text", "--run=all")


def test_many_files_merge_behind_a_progress_bar(tmp_path):
    save(tmp_path, *(profile(1, kernel("a", (rank == 77) + 0.001), rank=rank) for rank in range(300)))
    ours, theirs = pty.openpty()
    command = [KOKKOSCOPE, "report", "--format=json", tmp_path]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=theirs, env={"TERM": "xterm"}, check=True)
    os.set_blocking(ours, False)
    assert b"/300 files" in os.read(ours, 1 << 16)
    spread = {"present": 300, "min_ns": 10**6, "max_ns": 1001 * 10**6, "slowest": 77}
    assert json.loads(done.stdout)["nodes"][0]["host"]["ranks"] == spread
    assert kokkoscope(tmp_path, "report", ".").err == "", "only a terminal gets the bar"


def timeline(folder, rank):
    script = f"""
        with k.region('step\\\\'): k.kernel('on {rank}', 0.01)
        section = k.create_section('io'); k.section('start', section); k.section('stop', section)
        k.mark(str(time.time_ns())); k.mark(str(time.time_ns()))
    """
    return play(folder, "chrome_tracing", script, {"PMI_RANK": rank, "PMI_SIZE": 3})


def test_timelines_merge_into_one_trace_on_one_clock(tmp_path):
    for rank in (2, 0, 1):
        done = timeline(tmp_path, rank)
    with done.file("*-1.json").open("r+") as killed:
        killed.truncate(len(killed.read().rstrip("]\n ")))
        killed.seek(0, os.SEEK_END)
        killed.write(',\n{"ph":"X","na')
    (tmp_path / "merged").write_text(report(tmp_path, "trace"))
    join = (
        "from slice join thread_track t on track_id = t.id join thread using (utid) join process using (upid)"
    )
    kernels, regions, marks = perfetto.query(
        tmp_path / "merged",
        f"select slice.name, process.name {join} where slice.name like 'on %' order by ts",
        "select name from slice where name like 'step%'",
        "select cast(name as int), ts from slice where name glob '[0-9]*' order by ts",
    )
    assert [(name, process[:6]) for name, process in kernels] == [(f"on {n}", f"rank {n}") for n in (2, 0, 1)]
    (alone,) = perfetto.query(done.file("*-0.json"), "select name from slice where name like 'step%'")
    assert len(regions) == 3 and regions == alone * 3
    openings = (json.loads(path.read_text().splitlines()[1][:-1]) for path in done.files("*.json"))
    start, slack = min(int(opening["args"]["start_unix_ns"]) for opening in openings), 2e6
    assert len(marks) == 6
    # A rank's first mark happened between the two times that its marks name.
    for (before, ts), (after, _) in zip(marks[::2], marks[1::2], strict=True):
        assert before - slack < start + ts < after + slack


def test_arrows_of_different_ranks_keep_apart(tmp_path):
    for rank in (0, 1):
        header = {"version": 1, "start_unix_ns": str(1500 * rank), "rank": rank, "job": None}
        events = [{"ph": "M", "pid": rank, "args": header}, {"id": 5, "ph": "s", "pid": rank, "ts": 1}]
        (tmp_path / f"node-9-{rank}.json").write_text("[\n" + ",\n".join(map(json.dumps, events)) + "\n]\n")
    first, second = json.loads(report(tmp_path, "trace"))[1::2]
    assert first["id"] != second["id"] and (first["ts"], second["ts"]) == (1, 2.5)


def test_timelines_of_two_runs_are_refused(tmp_path):
    timeline(tmp_path, 0)
    timeline(tmp_path, 0)
    assert "different run" in kokkoscope(tmp_path, "report", "--format=trace", ".", code=2).err


def test_the_page_plots_a_kernel_of_several_ranks_with_its_mean_share(tmp_path, page):
    steps = [("for", "a", 0.001), 0.001] * 2000
    save(tmp_path / "run", *(scheduled(*steps, rank=rank) for rank in range(4)))
    (tmp_path / "page.html").write_text(report(tmp_path / "run", "html"))
    page.goto((tmp_path / "page.html").as_uri())
    assert page.evaluate("kernelPlot(viewAt(0)).tip(2e9)[1]").startswith(("49.", "50."))
