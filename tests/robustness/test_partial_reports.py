"""Partial reports at signals, and snapshots."""

import json
import os
import random
import signal
import subprocess
import time

import pytest
from harness import c_program, environment, library, play, run
from harness.reports import PROFILE, calls_by_path, stack_rows, timer_rows
from harness.running import emulated

CATCH = {"KOKKOSCOPE_CATCH_SIGNALS": 1}
INSIDE = 'k.alloc("view", 8, 8); k.push("solve"); k.kernel("done", 0.01); k.begin("work"); time.sleep(0.01)\n'
SIGNALS = [signal.SIGTERM, signal.SIGINT, signal.SIGABRT, signal.SIGSEGV]


def start_busy(folder, tools, env, *words):
    folder.mkdir(exist_ok=True)
    command = emulated([c_program("busy"), library(tools[0]), *words])
    process = subprocess.Popen(command, cwd=folder, env=environment(tools, env), stdout=subprocess.DEVNULL)
    while not (folder / "ready").exists():
        assert process.poll() is None
        time.sleep(0.001)
    return process


def stop(process, number):
    process.send_signal(number)
    try:
        return process.wait(timeout=30)
    finally:
        process.kill()


def profile_in(folder):
    [path] = folder.glob("*.profile.json")
    return json.loads(path.read_text())


@pytest.mark.parametrize("name", ["SIGTERM", "SIGABRT", "SIGSEGV"])
def test_a_signal_gives_a_partial_report_and_still_ends_the_process(tmp_path, name):
    result = play(
        tmp_path,
        "space_time_stack",
        f'{INSIDE}kill("{name}"); time.sleep(5)',
        CATCH,
        code=-signal.Signals[name],
    )
    assert result.out.startswith(f"KokkosP: partial report ({name}), inside: solve > work\n")
    assert {row[1] for row in stack_rows(result.out)} == {"solve", "done", "work"} and result.err == ""


def test_every_connector_of_a_chain_writes_what_it_has(tmp_path):
    tools = [
        "chain",
        "kernel_logger",
        "kernel_timer",
        "space_time_stack",
        "memory_events",
        "memory_usage",
        "hwm",
        "chrome_tracing",
    ]
    result = play(tmp_path, tools, f'{INSIDE}kill("SIGTERM"); time.sleep(5)', CATCH | PROFILE, code=-15)
    assert result.out.count("partial report (SIGTERM), inside: solve > work\n") == 4
    assert "inside: solve > work\nKokkosP: High water mark" in result.out
    assert "# KokkosP: partial report (SIGTERM), inside: solve\n# Still allocated: 1 " in result.text(
        "*.mem_events"
    )
    assert "partial report (SIGTERM)" in result.text("*.memspace_usage")
    assert any("inside: solve > work" in event["name"] for event in result.json("*-0.json"))
    partial = result.json("*.profile.json")["partial"]
    assert [frame["name"] for frame in partial.pop("activity")["frames"]] == ["solve", "work"]
    assert partial == {
        "rank": 0,
        "cause": "SIGTERM",
        "open": ["solve", "work"],
    }


def test_the_high_water_mark_names_only_what_is_still_open(tmp_path):
    script = """
        with k.region("closed"): k.begin("thrown")
        first, second = k.begin("first"), k.begin("N4demo4WorkE")
        k.end(first)
        handed_over = k.begin("handed over")
        in_threads(1, lambda _: (k.kernel("elsewhere"), k.end(handed_over)))
        k.push("open\\x1b"); kill("SIGTERM"); time.sleep(5)
    """
    out = play(tmp_path, "hwm", script, CATCH, code=-15).out
    assert "partial report (SIGTERM), inside: demo::Work > open\\x1b\n" in out


def test_the_timers_json_is_marked_as_partial_too(tmp_path):
    env = CATCH | {"KOKKOS_TOOLS_TIMER_JSON": 1, "KOKKOS_TOOLS_TIMER_BINARY": 1}
    result = play(tmp_path, "kernel_timer", f'{INSIDE}kill("SIGTERM"); time.sleep(5)', env, code=-15)
    assert (
        result.json("*.json")["partial"]["open"] == ["solve", "work"]
        and "partial report (SIGTERM)" in result.err
    )


@pytest.mark.native
def test_by_default_there_is_no_handler_and_no_thread(tmp_path):
    script = 'print(len(os.listdir("/proc/self/task")), flush=True); kill("SIGTERM")'
    assert play(tmp_path, "space_time_stack", script, code=-15).out == "1\n"


def test_a_program_that_handles_the_signal_runs_on_to_a_whole_report(tmp_path):
    script = """
        try: kill("SIGINT"); time.sleep(5)
        except KeyboardInterrupt: k.kernel("after")
    """
    result = play(
        tmp_path, "kernel_timer", script, CATCH | PROFILE, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL)
    )
    assert "partial report (SIGINT)" in result.out and timer_rows(result.out)["after", "ParFor"][1] == 1
    assert "partial" not in result.json("*.profile.json")


@pytest.mark.native
def test_a_main_that_ends_with_pthread_exit_still_ends_the_process(tmp_path):
    tools = ["chain", "kernel_timer", "hwm"]
    result = play(tmp_path, tools, 'k.kernel("a"); libc.pthread_exit(None)', CATCH, timeout=20)
    assert timer_rows(result.out)["a", "ParFor"][1] == 1 and "partial" not in result.out


def test_an_ignored_signal_stays_ignored(tmp_path):
    ignore = lambda: signal.signal(signal.SIGTERM, signal.SIG_IGN)  # noqa: E731
    assert "partial" not in play(tmp_path, "kernel_timer", 'kill("SIGTERM")', CATCH, preexec_fn=ignore).out


def test_the_earlier_handler_decides_the_exit_status(tmp_path):
    assert stop(start_busy(tmp_path, ["space_time_stack"], CATCH | PROFILE, "handler"), signal.SIGTERM) == 115
    assert profile_in(tmp_path)["partial"]["cause"] == "SIGTERM"


@pytest.mark.parametrize(
    ("mode", "name"), [("fault", "SIGSEGV"), ("overflow", "SIGSEGV"), ("abort", "SIGABRT")]
)
def test_a_real_crash_names_the_running_kernel(tmp_path, mode, name):
    result = run(
        tmp_path, (), [c_program("busy"), library("kernel_timer"), mode], CATCH, code=-signal.Signals[name]
    )
    assert f"partial report ({name}), inside: culprit\n" in result.out


def test_a_signalled_forked_child_writes_nothing(tmp_path):
    script = (
        'if (child := os.fork()) == 0: kill("SIGTERM"); time.sleep(5)\nassert os.waitpid(child, 0)[1] == 15'
    )
    assert "partial" not in play(tmp_path, "kernel_timer", script, CATCH).out


def random_signals(count):
    rng = random.Random(6)
    for attempt in range(count):
        arenas = rng.choice([1, 8])
        tools = rng.choice([["space_time_stack"], ["chain", "space_time_stack", "kernel_timer"]])
        number, delay = rng.choice(SIGNALS), rng.uniform(0, 0.01)
        yield pytest.param(
            arenas, tools, number, delay, id=f"{attempt}-{number.name}-{tools[0]}-{arenas} arenas"
        )


@pytest.mark.parametrize(("arenas", "tools", "number", "delay"), list(random_signals(200)))
def test_a_signal_at_a_random_moment_gives_a_report(tmp_path, arenas, tools, number, delay):
    # With one arena, the report needs the very lock of the malloc that the signal interrupts.
    process = start_busy(tmp_path, tools, CATCH | PROFILE | {"MALLOC_ARENA_MAX": arenas})
    time.sleep(delay)
    assert stop(process, number) == -number
    profile = profile_in(tmp_path)
    assert (profile["partial"]["cause"], calls_by_path(profile)["solve"]) == (number.name, 3)
    assert profile["partial"]["open"].count("solve") == 3


def test_snapshots_can_be_read_while_the_job_runs_and_survive_a_kill(tmp_path):
    process = start_busy(tmp_path, ["space_time_stack"], {"KOKKOSCOPE_SNAPSHOT_SECONDS": 0.02})
    try:
        launches, deadline = set(), time.monotonic() + 60
        while len(launches) < 5 and time.monotonic() < deadline:
            if list(tmp_path.glob("*.space-time-stack.txt")):
                launches.add(sum(calls_by_path(profile_in(tmp_path)).values()))
    finally:
        assert stop(process, signal.SIGKILL) == -9
    assert len(launches) == 5 and profile_in(tmp_path)["partial"]["cause"] == "snapshot"
    [text] = [path.read_text() for path in tmp_path.glob("*.txt")]
    assert text.startswith("KokkosP: partial report (snapshot), inside: solve") and text.endswith("REPORT.\n")


def test_the_final_report_replaces_the_snapshots(tmp_path):
    script = 'import glob\nk.kernel("a")\nwhile not glob.glob("*.txt"): time.sleep(0.01)'
    result = play(tmp_path, "kernel_timer", script, {"KOKKOSCOPE_SNAPSHOT_SECONDS": 0.02})
    assert result.out.count("Summary:") == 1 and "partial" not in result.json("*")


@pytest.mark.native
def test_a_signal_lets_the_final_report_finish(tmp_path):
    script = """
        for index in range(100_000): k.kernel(f"step {index}")
        threading.Timer(0.02, signal.pthread_kill, (threading.get_ident(), signal.SIGTERM)).start()
        k.finalize(); time.sleep(5)
    """
    result = play(tmp_path, "kernel_timer", script, CATCH, code=-15)
    assert len(timer_rows(result.out)) == 100_000


def test_a_handler_that_exits_from_inside_the_tool_does_not_hang(tmp_path):
    # The signal lands while the logger holds its lock and waits for the pipe.
    script = """
        libc.signal(signal.SIGALRM, libc.exit); signal.setitimer(signal.ITIMER_REAL, 0.2)
        k.kernel("x" * 2**20 * 4)
    """
    reader, writer = os.pipe()
    with open(reader), open(writer) as pipe:
        result = play(tmp_path, "kernel_logger", script, code=signal.SIGALRM, stdout=pipe, timeout=20)
    assert "signal handler" in result.warnings[-1]
