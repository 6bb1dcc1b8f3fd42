"""`kokkoscope compare`, and the baselines of `run --repeat`"""

import json
import os
import pty
import re
import shlex
import signal
import subprocess

import pytest
from comparisons import compare, diff, labelled, runs, stand_ins, without_origins
from harness import environment, kokkos_program, play_command
from harness.command import (
    KOKKOSCOPE,
    MIB,
    copy,
    kernel,
    kokkoscope,
    profile,
    scheduled,
    space,
    words,
)
from harness.mpi import mpirun, ranks_program
from harness.programs import marked_line
from markdown_it import MarkdownIt

ODD_LABELS = [
    "</script><img src=x>",
    "a|b\\|c",
    "`x` **y** [l](http://e.org) @me #1",
    "\x1b[31m\nnext",
    "_a_ &amp;",
]


@pytest.mark.parametrize(
    ("new", "verdict", "code"),
    [
        (1.2, "Slower: the whole run takes 2", 1),
        (0.8, "Faster", 0),
        (1.0, "No change", 0),
        (1.03, "Slower", 0),
    ],
)
def test_compare_stops_once_the_verdict_is_clear(tmp_path, new, verdict, code):
    text = compare(tmp_path, runs(0.002, 1, a=1), runs(0.002, 2, a=new), "--fail-above=5", code=code)
    assert f"\n{verdict}" in text and f"\n{3 * code} regressions above 5%.\n" in text
    starts = (tmp_path / "starts").read_text().replace(".json", "").split()
    assert starts[:6] == ["old", "new", "new", "old", "old", "new"] and len(starts) <= 10
    again = kokkoscope(tmp_path, "diff", "--fail-above=5", "kokkoscope-1/old", "kokkoscope-1/new", code=code)
    assert without_origins(again.out) == without_origins(text)


def test_noise_ends_at_the_limit_of_runs_and_fails_nothing(tmp_path):
    text = words(compare(tmp_path, runs(0.4, 1, a=1), runs(0.4, 2, a=1), "--fail-above=5"))
    assert "60 runs" in text and "Too noisy to tell" in text and "Noise could hide one" in text


def test_a_slower_kernel_is_followed_up_although_the_total_is_clear(tmp_path):
    old, new = runs(0.05, 1, b=0.02), runs(0.05, 2, b=0.026)
    for it in old + new:
        it["wall"] = profile(1)["wall"]
    result = json.loads(compare(tmp_path, old, new, "--fail-above=5", "--format=json", code=1))
    assert result["verdict"] == "no_change" and result["old"]["runs"] > 3
    assert [row["name"] for row in result["times"] if row["regression"]] == ["all kernels", "b"]


def test_many_noisy_rows_raise_few_false_alarms_even_at_a_limit_of_zero(tmp_path):
    kernels, alarms = {f"k{number}": 1 for number in range(50)}, 0
    for seed in range(20):
        old, new = runs(0.2, seed, 6, **kernels), runs(0.2, 100 + seed, 6, **kernels)
        result = json.loads(diff(tmp_path / str(seed), old, new, "--fail-above=0", "-f", "json", code=None))
        alarms += result["regressions"] > 0
    assert alarms <= 1


def test_neither_a_tiny_row_nor_memory_fails_the_gate(tmp_path):
    def side(tiny, peak):
        return [profile(10, kernel("tiny", tiny), spaces=[space("Cuda", rho=peak * MIB)])]

    text = compare(tmp_path, side(0.001, 10), side(0.05, 20), "--runs=2", "--fail-above=5")
    assert "have changed: peak memory." in text
    assert '+10.0 MiB in "rho"' in text and len((tmp_path / "starts").read_text().split()) == 4


def test_a_renamed_kernel_is_not_blamed_for_a_slowdown(tmp_path):
    text = diff(tmp_path, runs(0, 1, 3, a=1, before=5), runs(0, 1, 3, a=2, after=5))
    assert "\n  - a: +1.00 s (+100.0%)\nThese counts" in text


def test_pairs_take_out_the_drift_of_a_machine_and_one_outlier_does_not_hide_a_change(tmp_path):
    old = [profile(1 + turn / 4) for turn in range(10)]
    new = [profile(1.1 * (1 + turn / 4)) for turn in range(10)]
    assert "Slower: the whole run takes 10.0% more time (+10.0% to +10.0%)" in diff(tmp_path / "a", old, new)
    apart = diff(tmp_path / "b", old, new, series="xy")
    assert "Too noisy" in apart and "did not run in turn" in apart
    cold = [profile(5), *runs(0.01, 1, 9, a=1)]
    assert "Slower" in diff(tmp_path / "c", cold, runs(0.01, 2, 10, a=1.1))


@pytest.mark.parametrize(("seconds", "code"), [(1.15, 0), (2, 1)])
def test_a_single_run_is_judged_by_the_spread_of_a_baseline(tmp_path, seconds, code):
    text = diff(
        tmp_path, runs(0.1, 1, 10, a=1), runs(0, 1, 1, a=seconds), "--fail-above=5", series="xy", code=code
    )
    assert "cannot judge noise" not in text and "taken to vary as the others do" in text


def test_the_loop_is_judged_apart_from_the_set_up(tmp_path):
    def side(set_up, step, steps=20):
        return [scheduled(set_up + it / 1000, *[("for", "a", step), 0.001] * steps) for it in range(4)]

    assert "Slower: the loop takes 49.5% more" in diff(tmp_path / "a", side(50, 0.1), side(49, 0.15))
    text = words(diff(tmp_path / "b", side(1, 0.1), side(2, 0.1)))
    assert "Slower: the whole run takes 33.1% more" in text and "- start of the run → a: +1.00 s" in text
    text = words(diff(tmp_path / "c", side(1, 0.1), side(1, 0.1, 30)))
    assert (
        "20 steps of 101 ms (calls of `a`), and now 30 steps of 101 ms" in text
        and "counts have changed" not in text
    )


def test_a_changed_count_is_given_per_step_and_with_its_line(tmp_path):
    program = kokkos_program("time_loop")
    commands = [program, f"{program} scratch"]
    counts = json.loads(kokkoscope(tmp_path, "compare", "--runs=2", "-f", "json", *commands).out)["counts"]
    changes = {it["quantity"]: it["changes"] for it in counts}
    assert changes["copies"] == changes["bytes_copied"] == []
    ((allocations,), (size,)) = changes["allocations"], changes["bytes_allocated"]
    assert (allocations["total"], allocations["per_step"], size["per_step"]) == (
        [0, 50],
        [0, 1],
        [0, 4 * MIB],
    )
    assert allocations["place"].endswith(f"time_loop.cpp:{marked_line('time_loop', 'scratch')}")


def test_a_count_that_varies_by_itself_changes_only_beyond_that(tmp_path):
    def side(*calls):
        return [profile(1, kernel("solve", 1, calls=it), copy("up", 0, size=MIB + calls[0])) for it in calls]

    text = words(diff(tmp_path / "a", side(50, 53), side(54, 56)))
    assert (
        "changed: bytes copied." in text and "1.00 MiB, +4 B up" in text and "varies from run to run" in text
    )
    assert "53 → 83 solve" in words(diff(tmp_path / "b", side(50, 53), side(80, 83)))


def test_a_failing_command_shows_its_output_and_has_a_code_of_its_own(tmp_path):
    good, _ = stand_ins(tmp_path, runs(0, 1, 1, a=1), [])
    done = kokkoscope(tmp_path, "compare", "--fail-above=5", good, "echo out; echo err >&2; exit 1", code=3)
    assert done.err.startswith("out\nerr\nkokkoscope: the new command failed (exit status: 1)")
    assert "not found" in kokkoscope(tmp_path, "compare", "./missing", good, code=3).err
    done = kokkoscope(tmp_path, "compare", "-o", "kokkoscope-1", "echo hello", good, code=2)
    assert all(it in done.err for it in ("hello", "no Kokkos runtime", "the old command left no profile"))


def test_commands_may_start_with_a_launcher(tmp_path):
    command = shlex.join(map(str, [*mpirun("mpich", 2), ranks_program("mpich")]))
    result = json.loads(kokkoscope(tmp_path, "compare", "--runs=2", "-f", "json", command, command).out)
    assert [(result[it]["runs"], result[it]["ranks"]) for it in ("old", "new")] == [(2, 2)] * 2


@pytest.mark.parametrize("command", ["compare true true", "run --repeat=2 true"])
def test_a_series_of_runs_is_refused_inside_a_launcher(tmp_path, command):
    done = kokkoscope(tmp_path, *command.split(), env={"PMI_RANK": 0, "PMI_SIZE": 2}, code=2)
    assert "inside a launcher" in done.err


def test_a_terminal_gets_a_progress_bar(tmp_path):
    ours, theirs = pty.openpty()
    commands = stand_ins(tmp_path, *[runs(0, 1, 1, a=1)] * 2)
    kokkoscope(tmp_path, "compare", *commands, stderr=theirs, env={"TERM": "xterm"})
    assert b"Run 1 of at most 120" in os.read(ours, 1 << 16)


@pytest.mark.parametrize("command", [["compare", "--runs=9"], ["run", "--repeat=9", "sh", "-c"]])
def test_a_signal_ends_the_series_even_if_the_program_then_exits_with_0(tmp_path, command):
    os.mkfifo(tmp_path / "ready")
    script = "trap 'exit 0' TERM; echo >> starts; echo > ready; while :; do sleep 0.01; done"
    arguments = [KOKKOSCOPE, *command, *[script] * 2]
    process = subprocess.Popen(arguments, cwd=tmp_path, env=environment(), stderr=subprocess.DEVNULL)
    (tmp_path / "ready").read_text()
    process.send_signal(signal.SIGTERM)
    assert process.wait(30) == (3 if "compare" in command else 0)
    assert (tmp_path / "starts").read_text() == "\n"


def test_repeat_stores_a_baseline_that_every_command_opens(tmp_path):
    (tmp_path / "input").write_text("from a file\n")
    command = play_command("import sys; k.kernel(sys.stdin.read().strip(), 0.01)")
    with (tmp_path / "input").open() as file:
        done = kokkoscope(tmp_path, "run", "--repeat=3", "-o", "base", "--", *command, stdin=file)
    assert "In 3 runs the program takes" in done.err and "kokkoscope diff base NEW" in done.err
    assert [it.read_text().count('"from a file"') for it in done.files("base/*.json")] == [1] * 3
    assert "Of 3 runs of one command" in kokkoscope(tmp_path, "report", "base").out
    assert "3 runs" in kokkoscope(tmp_path, "diff", "base", "base").out
    assert "cannot judge noise" in kokkoscope(tmp_path, "diff", "--run=2", "base", "base").out
    assert (
        "--run last base NEW" in kokkoscope(tmp_path, "run", "--repeat=2", "-o", "base", "--", *command).err
    )
    assert "5 different runs" in kokkoscope(tmp_path, "diff", "base", "base", code=2).err
    assert "2 runs" in kokkoscope(tmp_path, "diff", "--run=last", "base", "base").out
    assert kokkoscope(tmp_path, "run", "--repeat=3", "sh", "-c", "echo once; exit 7", code=7).out == "once\n"


def shown(label):
    return label.replace("\x1b", "\\x1b").replace("\n", "\\x0a")


@pytest.mark.parametrize("label", ODD_LABELS)
def test_a_label_stays_text_in_every_format(tmp_path, page, label):
    text = diff(tmp_path, labelled(label, 1), labelled(label, 2))
    assert "\x1b" not in text and f"- {shown(label)}: +1.00 s" in text
    other = {
        it: kokkoscope(tmp_path, "diff", "-f", it, "old", "new").out for it in ("json", "markdown", "html")
    }
    assert label in [row["name"] for row in json.loads(other["json"])["times"]]
    page.set_content(MarkdownIt().enable("table").render(other["markdown"]))
    assert page.locator("td code").all_text_contents().count(shown(label)) == 2
    assert page.locator("a, img, em, script").count() == 0
    (tmp_path / "page.html").write_text(other["html"])
    page.goto((tmp_path / "page.html").as_uri())
    assert shown(label) in page.locator("#kernels-and-copies td.name").all_text_contents()
    assert page.locator("#peak-memory .place").text_content() == f'+1.00 MiB in "{shown(label)}"'
    assert page.locator("img").count() == 0 and page.locator("script").count() == 2


@pytest.mark.parametrize(
    ("old", "new", "verdict", "causes"),
    [
        ({"a": 0.2}, {"a": 0.127, "b": 0.055}, "Faster", ["a: -73.0 ms (-36.5%)", "b: +55.0 ms (new)"]),
        ({"a": 0.073}, {"b": 0.055}, "Faster", ["a: -73.0 ms (gone)", "b: +55.0 ms (new)"]),
        (
            {"a": 0.1, "b": 0.2},
            {"a": 0.3, "b": 0.1},
            "Slower",
            ["a: +200 ms (+200.0%)", "b: -100 ms (-50.0%)"],
        ),
        ({"a": 0.2}, {"a": 0.1, "b": 0.1}, "No change", ["b: +100 ms (new)", "a: -100 ms (-50.0%)"]),
        (
            dict.fromkeys("abcd", 0.2),
            {"a": 0.1, "b": 0.11, "c": 0.12, "d": 0.13, "e": 0.06},
            "Faster",
            ["a: -100 ms (-50.0%)", "b: -90.0 ms (-45.0%)", "c: -80.0 ms (-40.0%)", "e: +60.0 ms (new)"],
        ),
    ],
)
def test_the_answer_names_large_costs_and_large_savings(tmp_path, old, new, verdict, causes):
    answer = diff(tmp_path, runs(0, 1, 3, **old), runs(0, 1, 3, **new)).split("\n\n")[-1]
    assert answer.startswith(verdict) and re.findall(r"^  - (.*)", answer, re.MULTILINE) == causes


def test_compare_names_its_commands_and_stores_them_in_no_profile(tmp_path, page):
    plain = stand_ins(tmp_path, *[runs(0, 1, 1, a=1)] * 2)
    commands = [f"{it} '--key=secret <img src=x> `|` **@me**'" for it in plain]
    out = {
        it: kokkoscope(tmp_path, "compare", "--runs=2", "-o", it, "-f", it, *commands).out
        for it in ("text", "markdown", "json")
    }
    assert re.findall(r"^  Command: (.*)", out["text"], re.MULTILINE) == commands
    assert [json.loads(out["json"])[side]["command"] for side in ("old", "new")] == commands
    page.set_content(MarkdownIt().enable("table").render(out["markdown"]))
    assert page.locator("li code").all_text_contents() == commands
    page.goto((tmp_path / "text" / "compare.html").as_uri())
    assert page.locator(".item code").all_text_contents() == commands and page.locator("img").count() == 0
    files = list(tmp_path.glob("text/*/*"))
    assert len(files) == 10 and not any("secret" in it.read_text() for it in files)


def test_stored_runs_are_named_by_their_paths_and_programs(tmp_path):
    text = diff(tmp_path, [profile(1, program="before/app")], [profile(1, program="after/app")])
    assert (
        "Read from: old\n  Program: before/app\n" in text and "Read from: new\n  Program: after/app\n" in text
    )
    new = json.loads(kokkoscope(tmp_path, "diff", "-f", "json", "old", "new").out)["new"]
    assert (new["command"], new["path"], new["program"]) == (None, "new", "after/app")
