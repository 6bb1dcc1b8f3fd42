"""`compare` and `diff` judge all of a command: its time outside Kokkos, and each of its Kokkos runs."""

import json
import shlex

import pytest
from comparisons import without_origins
from harness import play_command
from harness.command import MIB, kernel, kokkoscope, profile, save, scheduled, space, words

# The runs of a side differ by these factors, so that there is a spread.
WOBBLE = [1, 1.002, 0.999, 1.001]


def program(name, seconds):
    return shlex.join(map(str, play_command(f"k.kernel('{name}', {seconds})")))


def store(folder, runs, outside=1):
    """Four turns, each with the Kokkos runs of `runs(wobble)` and `outside` seconds more."""
    for turn, wobble in enumerate(WOBBLE, 1):
        job, now = f"s-repeat-{turn}-of-4", 0
        for it in runs(wobble):
            start = it["run"]["start_unix_ns"] + turn * 10**12 + now
            now += it["wall"]["total_ns"]
            times = {"start_unix_ns": start, "end_unix_ns": start + it["wall"]["total_ns"]}
            save(folder, it | {"run": it["run"] | times | {"job": job}})
        seconds = outside[turn - 1] if isinstance(outside, list) else outside
        elapsed = {"format": "kokkoscope-elapsed", "version": 1, "wall_ns": now + round(seconds * 1e9)}
        (folder / f"{job}.elapsed").write_text(json.dumps(elapsed))


def diff(folder, *options, code=0):
    return words(kokkoscope(folder, "diff", "--fail-above=5", *options, "old", "new", code=code).out)


def simple(name, seconds, **more):
    return profile(seconds, kernel(f"{name} kernel", seconds), program=name, **more)


def looping(step):
    return lambda wobble: [scheduled(*[("for", "a", step * wobble), 0.001] * 20)]


def test_a_command_that_is_slower_before_kokkos_starts_fails(tmp_path):
    old = program("work", 0.2)
    done = kokkoscope(tmp_path, "compare", "--fail-above=25", old, f"sleep 1; {old}", code=1)
    assert "Slower: the whole command takes" in done.out and "- before and after Kokkos: +" in done.out
    again = kokkoscope(tmp_path, "diff", "--fail-above=25", "kokkoscope-1/old", "kokkoscope-1/new", code=1)
    assert without_origins(again.out) == without_origins(done.out)


def test_a_command_whose_shorter_program_is_slower_fails(tmp_path):
    old, new = (f"{program('mesh', seconds)}; {program('solve', 0.6)}" for seconds in (0.1, 0.5))
    result = json.loads(kokkoscope(tmp_path, "compare", "--fail-above=200", "-fjson", old, new, code=1).out)
    failed = {row["name"].split(" of ")[0] for row in result["times"] if row["regression"]}
    assert result["verdict"] == "slower" and failed and failed <= {"run 1", "mesh"}


def test_baselines_hold_the_time_of_the_whole_command(tmp_path):
    for side, before in (("old", "true"), ("new", "sleep 1")):
        kokkoscope(tmp_path, "run", "--repeat=3", "-o", side, "sh", "-c", f"{before}; {program('a', 0.1)}")
    result = json.loads(diff(tmp_path, "--format=json", code=None))
    [row] = [row for row in result["times"] if row["name"] == "whole command"]
    assert [len(side) for side in row["runs_ns"]] == [3, 3] and min(row["runs_ns"][1]) > 1.1e9


@pytest.mark.parametrize("names", [("mesh", "solve"), ("other mesher", "a solver")])
def test_each_program_is_matched_with_its_own_even_if_another_is_now_the_longest(tmp_path, names):
    store(tmp_path / "old", lambda it: [simple("mesh", it), simple("solve", 3 * it)])
    store(tmp_path / "new", lambda it: [simple(names[0], 5 * it), simple(names[1], 3 * it)])
    result = json.loads(diff(tmp_path, "--format=json", code=1))
    runs = {row["name"]: round(row["percent"]) for row in result["times"] if row["kind"] == "run"}
    assert runs == {f"the run of {names[0]}": 400, f"the run of {names[1]}": 0}


def test_a_short_program_is_not_hidden_by_a_long_one_or_by_its_order(tmp_path):
    store(tmp_path / "old", lambda it: [simple("mesh", 2 * it), simple("solve", 100 * it)])
    store(tmp_path / "new", lambda it: [simple("solve", 98 * it), simple("mesh", 4 * it)])
    text = diff(tmp_path, code=1)
    assert "Slower: the run of mesh takes 100.0% more time" in text and "- mesh kernel: +2.00 s" in text
    assert "Faster" not in text and "makes 2 Kokkos runs" in text


def test_counts_add_up_over_the_programs_and_memory_peaks_do_not(tmp_path):
    def runs(calls, peak):
        short = profile(1, kernel("k", 1, calls=calls), program="a", spaces=[space("Host", u=peak * MIB)])
        return lambda it: [
            short,
            profile(9 * it, kernel("k", 9, calls=10), spaces=[space("Host", v=5 * MIB)]),
        ]

    store(tmp_path / "old", runs(1, 4))
    store(tmp_path / "new", runs(7, 8))
    result = json.loads(diff(tmp_path, "--format=json", code=1))
    [launches], [peak] = result["counts"][0]["changes"], result["peak_memory"]
    assert launches["total"] == [11, 17] and (peak["old_bytes"], peak["new_bytes"]) == (5 * MIB, 8 * MIB)
    assert '"u"' in peak["cause"]


def test_an_added_program_counts_in_the_sums(tmp_path):
    store(tmp_path / "old", lambda it: [simple("solve", 3 * it)])
    store(tmp_path / "new", lambda it: [simple("solve", it), simple("solve", 3 * it)])
    text = diff(tmp_path, code=1)
    assert "Slower: the whole run takes 33.3% more time" in text and "compared only as sums" in text


def test_a_faster_loop_does_not_hide_a_slower_command(tmp_path):
    store(tmp_path / "old", looping(0.1), outside=1)
    store(tmp_path / "new", looping(0.05), outside=5)
    text = diff(tmp_path, code=1)
    assert 0 < text.index("Slower: the whole command takes") < text.index("Faster: the loop takes")


def test_a_steady_loop_gives_no_verdict_on_a_noisy_command(tmp_path):
    store(tmp_path / "old", looping(0.1))
    store(tmp_path / "new", looping(0.1), outside=[1, 9, 1, 4])
    assert "Too noisy to tell: the whole command" in diff(tmp_path)


def test_what_is_not_compared_is_named(tmp_path):
    for side in ("old", "new"):
        store(tmp_path / side, lambda it: [simple("mesh", it), simple("solve", 3 * it)])
    assert "not compared" not in diff(tmp_path)
    assert "made 2 Kokkos runs. Only this one is compared" in diff(tmp_path, "--run=2")
    file = tmp_path / "old" / "s-repeat-2-of-4.elapsed"
    file.write_text("\ufeff" + file.read_text().replace('"version": 1', '"version": 2'))
    assert f"{file.name} does not hold" in kokkoscope(tmp_path, "diff", "old", "new", code=2).err
    file.unlink()
    assert "Time before and after Kokkos is not compared" in diff(tmp_path)
