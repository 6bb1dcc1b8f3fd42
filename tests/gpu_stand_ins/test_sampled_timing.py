"""Sampled device timing, on a CUPTI that aborts if it is detached where its manual forbids that."""

import csv
import io
import json
import re

import pytest
from harness import play
from harness.command import analysis, kokkoscope, report, words
from harness.reports import PROFILE, nodes_by_path
from harness.stand_ins import FENCING_DRIVER, SAMPLED, device_times, fake_cupti

LOOP = f"""{FENCING_DRIVER}
steps = 0
def step():
    global steps
    steps += 1
    launch("long", 3); launch("short", 1); work(b"_Z3rawv", 2); cupti.fake_wait(7)
def until(name, count):
    end = time.time() + 60
    while knob(name).value < count: step(); assert time.time() < end
"""
THREE_WINDOWS = f"""{LOOP}
until("detachments", 1)
with k.region("output"): launch("rare", 5)
k.copy(("Host", "h", 8), ("Cuda", "d", 16), 64)
until("detachments", 3)
for _ in range(100): step()
print(steps, k.tool_fences, file=sys.stderr)
"""


@pytest.fixture(scope="module")
def sampled(tmp_path_factory):
    tools = ["chain", "kernel_timer", "space_time_stack", "chrome_tracing"]
    result = play(
        tmp_path_factory.mktemp("sampled"), tools, THREE_WINDOWS, SAMPLED | PROFILE | fake_cupti(13)
    )
    result.events = result.json("*-0.json")
    result.file("*-0.json").unlink()
    return result


def test_counts_are_exact_and_times_are_estimated_from_a_few_windows(sampled):
    steps, fences = map(int, sampled.err.split())
    profile = sampled.json("*.profile.json")
    nodes, times = nodes_by_path(profile), device_times(profile)
    assert (profile["timing"], profile["version"], fences) == (["sampled"], 2, 0)
    assert nodes["long"]["host"]["calls"] == steps and times["long"] == (steps, 3 * steps)
    assert times["short"] == (steps, steps) and times["raw()"] == pytest.approx((steps, 2 * steps), rel=0.01)
    assert profile["device"]["busy_ns"] == pytest.approx(6000 * steps, rel=0.01)
    assert (
        3 * 1300 < sum(it["name"] == "long" and it.get("cat") == "device" for it in sampled.events) < 3 * 1400
    )
    idle = sum(it["total"] for it in profile["metrics"] if it["name"].startswith("gpu_idle"))
    assert idle == pytest.approx(profile["device"]["idle_ns"], rel=0.02)


def test_every_format_marks_the_estimates_and_what_no_window_saw(sampled):
    text = words(report(sampled.folder))
    assert "Timing method: estimated" in text and re.search(r"~\S+ m?s 0.0% .* long ", text)
    assert re.search(r"not timed \S+ \S+ \S+ 1 .{,30}rare", text)
    rows = {row["name"]: row for row in csv.DictReader(io.StringIO(report(sampled.folder, "csv")))}
    assert (rows["rare"]["device_seconds"], rows["rare"]["gpu_untimed_calls"]) == ("", "1")
    assert rows["output"]["device_seconds"] == ""
    [run] = json.loads(report(sampled.folder, "hatchet"))
    [output] = [it["metrics"] for it in run["children"] if it["frame"]["name"] == "output"]
    assert "device time (inc)" not in output
    [rare] = [it for it in analysis(sampled.folder)["kernels"] if it["name"] == "rare"]
    assert "device_ns" not in rare and rare["metrics"]["gpu_untimed_calls"] == 1
    assert "- rare\n (ParFor)   not timed 1\n" in sampled.out and "Its Uncertainty" in sampled.out
    assert "NOT TIMED: 1 rare [for]" in sampled.out and 'NOT TIMED: 1 "h"="d"' in sampled.out


def test_the_uncertainty_covers_a_kernel_that_drifts_and_is_total_after_one_window(tmp_path):
    script = f"""{FENCING_DRIVER}
start, truth, early = time.time(), 0, 0
while knob("detachments").value < 3:
    length = 10 + int(time.time() - start); truth += length
    launch("drifts", length); cupti.fake_wait(7)
    if early < 3000: early += 1; launch("early", 1)
print(truth, file=sys.stderr)
"""
    env = SAMPLED | fake_cupti(13) | {"KOKKOS_TOOLS_TIMER_JSON": 1}
    result = play(tmp_path, "kernel_timer", script, env)
    truth = int(result.err)
    rows = {row["kernel-name"]: row for row in result.json("*.json")["kernel-data"]}
    drifts, early = rows["drifts"], rows["early"]
    assert abs(drifts["total-time"] - truth / 1e6) < drifts["device-time-uncertainty"] < drifts["total-time"]
    assert early["device-time-uncertainty"] == pytest.approx(early["total-time"] - 2048e-6, abs=20e-6)


def test_a_kernel_in_regions_that_no_window_saw_gets_its_mean_from_the_others(tmp_path):
    script = f"""{FENCING_DRIVER}
steps = 0
while knob("detachments").value < 2:
    steps += 1
    with k.region(f"step {{steps}}"):
        for _ in range(500): launch("a", 20); cupti.fake_wait(7)
print(steps, file=sys.stderr)
"""
    result = play(tmp_path, "space_time_stack", script, SAMPLED | PROFILE | fake_cupti(13))
    truth, [row] = int(result.err) * 500 * 20_000, analysis(tmp_path)["kernels"]
    assert row["device_ns"] == pytest.approx(truth, rel=0.01)
    assert result.json("*.profile.json")["device"]["busy_ns"] == pytest.approx(truth, rel=0.01)
    assert row["metrics"]["gpu_uncertainty_ns"] > 0.3 * truth and "gpu_untimed_calls" not in row["metrics"]


def test_the_work_of_a_thread_without_events_is_estimated_by_the_clock(tmp_path):
    script = f"""{FENCING_DRIVER}
counts = [0]
def loop(index):
    while knob("pauses").value < 3:
        if index: counts[0] += 1; work(b"_Z7libraryv", 2, stream=1); time.sleep(0.001)
        else: launch("a", 50); cupti.fake_wait(7)
in_threads(2, loop)
print(counts[0], file=sys.stderr)
"""
    result = play(tmp_path, "space_time_stack", script, SAMPLED | PROFILE | fake_cupti(13))
    calls, _ = device_times(result.json("*.profile.json"))["library()"]
    assert calls == pytest.approx(int(result.err), rel=0.5)


def test_records_that_a_snapshot_lacks_do_not_lower_the_estimate_before_them(tmp_path):
    script = f"""{LOOP}
until("windows", 2)
before = steps
for _ in range(100): step()
launch("endless", 60_000_000, stream=1)
time.sleep(2.5)
print(before, file=sys.stderr, flush=True); kill("SIGKILL")
"""
    env = SAMPLED | fake_cupti(13) | {"KOKKOSCOPE_SNAPSHOT_SECONDS": 1}
    result = play(tmp_path, "space_time_stack", script, env, code=-9)
    calls, _ = device_times(result.json("*.profile.json"))["long"]
    assert calls == pytest.approx(int(result.err), rel=0.01)


@pytest.fixture(scope="module")
def seen_once(tmp_path_factory):
    """Two runs, of which only the second has its costly kernel in a window."""
    folders = []
    for event in "detachments", "attachments":
        script = f'{LOOP}until("{event}", 1); launch("rare", 400_000); until("detachments", 2)'
        folders.append(tmp_path_factory.mktemp("seen"))
        play(folders[-1], "space_time_stack", script, SAMPLED | PROFILE | fake_cupti(13))
    return folders


def test_diff_does_not_take_a_kernel_that_was_not_timed_for_a_fast_one(seen_once):
    text = words(kokkoscope(seen_once[0], "diff", "--fail-above", 50_000, *seen_once).out)
    assert "not timed ~400 ms 1 rare" in text and "0 regressions" in text


def test_a_kernel_that_one_rank_never_timed_is_uncertain_and_no_imbalance(tmp_path, seen_once):
    for rank, folder in enumerate(seen_once):
        [file] = folder.glob("*.profile.json")
        content = json.loads(file.read_text())
        content["run"] |= {"ranks": [[rank, rank]], "size": 2}
        (tmp_path / f"{rank}.profile.json").write_text(json.dumps(content))
    text = words(report(tmp_path))
    assert "sampled on only some ranks" in text and "~200 ms 100.0%" in text
    assert not any("`rare`" in line for it in analysis(tmp_path)["advice"] for line in it["evidence"])


def test_cupti_stays_attached_beside_another_thread_that_uses_graphs(tmp_path):
    script = f"""{LOOP}
in_threads(1, lambda _: [cupti.fake_graph(verb, 5) for verb in (b"make", b"destroy")])
until("windows", 2)
assert knob("detachments").value == 0
"""
    assert play(tmp_path, "kernel_timer", script, SAMPLED | fake_cupti(13)).warnings == []


def test_without_a_global_fence_cupti_stays_attached_and_sampling_goes_on(tmp_path):
    script = (
        f'{LOOP}launch = launch_only\nuntil("windows", 3)\nprint("calls", steps, knob("detachments").value)'
    )
    result = play(tmp_path, "space_time_stack", script, SAMPLED | PROFILE | fake_cupti(13))
    calls, microseconds = device_times(result.json("*.profile.json"))["long"]
    assert f"calls {calls} 0\n" in result.out and microseconds == 3 * calls and result.warnings == []


def test_the_timeline_samples_without_a_timer_beside_it(tmp_path):
    result = play(tmp_path, "chrome_tracing", f'{LOOP}until("detachments", 2)', SAMPLED | fake_cupti(13))
    seen = sum(it["name"] == "long" and it.get("cat") == "device" for it in result.json("*-0.json"))
    assert 2 * 1300 < seen < 2 * 1400


def test_cupti_stays_attached_during_a_capture_even_one_that_began_before_the_window(tmp_path):
    script = f"""{LOOP}
for detached in range(2):
    cupti.fake_capture(1)
    until("attachments", detached + 1)
    for _ in range(5000): step()
    assert knob("detachments").value == detached
    cupti.fake_capture(0)
    until("detachments", detached + 1)
"""
    assert play(tmp_path, "kernel_timer", script, SAMPLED | fake_cupti(13)).warnings == []


@pytest.mark.parametrize("verb", ["make", "launch"])
def test_cupti_stays_attached_while_a_graph_that_it_has_seen_is_alive(tmp_path, verb):
    script = f"""{LOOP}
cupti.fake_graph(b"{verb}", 5)
until("windows", 2)
assert knob("detachments").value == 0
cupti.fake_graph(b"destroy", 5)
until("detachments", 1)
"""
    assert play(tmp_path, "kernel_timer", script, SAMPLED | fake_cupti(13)).warnings == []


def test_a_program_may_exit_from_a_signal_handler_that_interrupts_the_attaching(tmp_path):
    script = f"""{LOOP}
libc.signal(signal.SIGTERM, libc.exit)
knob("signal_at_attach").value = signal.SIGTERM
until("attachments", 2)
"""
    assert "abort" not in play(tmp_path, "kernel_timer", script, SAMPLED | fake_cupti(13), code=15).err


def test_launches_of_several_threads_are_all_counted_and_keep_cupti_attached(tmp_path):
    script = f"""{FENCING_DRIVER}
counts = [0] * 3
def loop(index):
    while knob("pauses").value < 2:
        counts[index] += 1; launch("a", 2, stream=index); cupti.fake_wait(index)
in_threads(3, loop)
assert knob("detachments").value == 0
print(sum(counts), file=sys.stderr)
"""
    result = play(tmp_path, "space_time_stack", script, SAMPLED | PROFILE | fake_cupti(13))
    node = nodes_by_path(result.json("*.profile.json"))["a"]
    assert node["host"]["calls"] == int(result.err)
    assert node["device"]["total_ns"] == pytest.approx(2000 * int(result.err), rel=0.01)


def test_the_next_window_waits_for_threads_whose_launches_ran_into_the_detaching(tmp_path):
    script = f"""{FENCING_DRIVER}
knob("finalizers").value = 3
def loop(index):
    while index and knob("threads_in_finalize").value == 0: time.sleep(0.001)
    if index: return launch_only("late", 2, stream=index)
    while knob("attachments").value < 2: launch("a", 2); cupti.fake_wait(7)
in_threads(3, loop)
print(knob("detachments").value, file=sys.stderr)
"""
    assert play(tmp_path, "space_time_stack", script, SAMPLED | fake_cupti(13)).err == "1\n"


def test_timing_goes_on_if_cupti_refuses_to_detach(tmp_path):
    script = f"""{LOOP}
until("refusals", 1)
until("windows", 3)
print("calls", steps, knob("refusals").value, knob("attachments").value)
"""
    env = SAMPLED | PROFILE | fake_cupti(13) | {"FAKE_CUPTI_FAILS": "finalize"}
    result = play(tmp_path, "space_time_stack", script, env)
    [warning], node = result.warnings, nodes_by_path(result.json("*.profile.json"))["long"]
    assert "CUPTI refused to detach (FAKE_ERROR)" in warning
    assert f"calls {node['host']['calls']} 1 1\n" in result.out
    assert node["device"]["total_ns"] == pytest.approx(3000 * node["host"]["calls"], rel=0.01)


def test_a_cupti_that_cannot_detach_safely_times_everything_and_says_so(tmp_path):
    result = play(
        tmp_path,
        "space_time_stack",
        f"{LOOP}for _ in range(3000): step()",
        SAMPLED | PROFILE | fake_cupti(12),
    )
    [warning], profile = result.warnings, result.json("*.profile.json")
    assert "before CUDA 12.6" in warning and profile["timing"] == ["device"]
    assert device_times(profile)["long"] == (3000, 9000)


def test_without_a_gpu_the_host_is_timed_and_a_notice_names_cupti(tmp_path):
    result = play(
        tmp_path,
        "space_time_stack",
        'k.kernel("a", 0.01)',
        SAMPLED | PROFILE | {"KOKKOSCOPE_CUPTI": "/no/such"},
    )
    [warning], profile = result.warnings, result.json("*.profile.json")
    assert "CUPTI was not found" in warning and profile["timing"] == ["host"]
    assert nodes_by_path(profile)["a"]["host"]["total_ns"] >= 10e6
