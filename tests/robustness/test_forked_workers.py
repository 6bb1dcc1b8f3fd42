"""A process that is forked after Kokkos has started, or that leaves by _exit."""

import json
import re

import pytest
from harness import kokkos_program, play, play_command, run
from harness.command import kokkoscope, words
from harness.reports import PROFILE, calls_by_path, timer_rows

CATCH = {"KOKKOSCOPE_CATCH_SIGNALS": 1}
ENDINGS = ["os._exit(0)", "libc.exit(0)", "k.finalize(); os._exit(0)"]


def forking(ending):
    return f"""
        with k.region("around"):
            k.kernel("before"); k.alloc("before", 8, 8)
            if (child := os.fork()) == 0:
                k.kernel("in worker"); k.alloc("in worker", 16, 1 << 20); k.pop()
                {ending}
        os.waitpid(child, 0); k.kernel("after")
    """


def profiles(folder, pattern="*.profile.json"):
    """The calls of each process, those with the fewest rows first."""
    found = [calls_by_path(json.loads(path.read_text())) for path in folder.glob(pattern)]
    return sorted(found, key=lambda calls: (len(calls), list(calls.items())))


@pytest.mark.native
@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("tools", [["kernel_timer"], ["chain", "kernel_timer", "space_time_stack"]])
def test_a_worker_has_a_profile_of_its_own_and_prints_nothing(tmp_path, tools, ending):
    result = play(tmp_path, tools, forking(ending), PROFILE)
    assert profiles(tmp_path) == [{"in worker": 1}, {"after": 1, "around": 1, "around/before": 1}]
    assert (result.err, result.out.count("Summary:"), "in worker" in result.out) == ("", 1, False)
    assert list(timer_rows(result.text("*.kernel-timer.txt"))) == [("in worker", "ParFor")]


@pytest.mark.native
@pytest.mark.parametrize(
    ("tool", "env"),
    [
        ("memory_events", {}),
        ("chrome_tracing", {}),
        ("kernel_logger", {"KOKKOSCOPE_LOGGER_FILE": "log"}),
        ("space_time_stack", {"KOKKOS_PROFILE_EXPORT_JSON": 1, "KOKKOSCOPE_STACK_THRESHOLD": 0}),
    ],
)
def test_a_worker_and_its_parent_write_apart(tmp_path, tool, env):
    result = play(tmp_path, tool, forking("os._exit(0)"), env)
    texts = {path.name: path.read_text() for path in result.files() if path.suffix != ".memspace_usage"}
    assert sorted(("before" in it, "in worker" in it) for it in texts.values()) == [
        (False, True),
        (True, False),
    ]
    assert all("before" in texts[name] for name in {"log", "noname.json"} & set(texts)) and result.err == ""


@pytest.mark.native
def test_a_worker_is_no_rank_and_is_filtered_as_its_parent_is(tmp_path):
    (tmp_path / "patterns").write_text("kept")
    script = 'if os.fork() == 0: k.kernel("kept"); k.kernel("dropped"); os._exit(0)\nos.wait()'
    env = PROFILE | {"KOKKOSP_KERNEL_FILTER": "patterns", "PMI_RANK": 1, "PMI_SIZE": 2, "KOKKOSCOPE_MPI": 1}
    result = play(tmp_path, ["kernel_filter", "kernel_timer"], script, env)
    runs = {
        bool(it["nodes"]): it["run"] for it in map(result.json, (it.name for it in result.files("*.json")))
    }
    assert profiles(tmp_path) == [{}, {"kept": 1}]
    assert (runs[False]["size"], runs[True].get("size")) == (2, None)


def test_a_child_that_does_no_work_gets_no_tool(tmp_path):
    script = """
        k.alloc("view", 8, 8)
        if os.fork() == 0: k.free("view", 8, 8); k.fence("all"); sys.exit()
        os.wait()
    """
    result = play(tmp_path, ["chain", "space_time_stack", "dualview_checker"], script, PROFILE)
    assert len(result.files("*.profile.json")) == 1 and result.warnings == []


@pytest.mark.parametrize("tool", ["dualview_checker", "launch_counter"])
def test_a_tool_that_cannot_follow_a_worker_says_so_once(tmp_path, tool):
    [warning] = play(tmp_path, tool, forking("os._exit(0)")).warnings
    assert "cannot record a process that was forked after Kokkos had started" in warning


@pytest.mark.native
def test_run_has_the_kernels_of_a_pool_of_python(tmp_path):
    script = """
        import multiprocessing
        def task(_): k.kernel("task")
        k.kernel("set-up")
        with multiprocessing.get_context("fork").Pool(3) as pool: pool.map(task, range(30), 1)
    """
    result = kokkoscope(tmp_path, "run", "--", *play_command(script))
    found = profiles(tmp_path, "*/*.profile.json")
    assert sum(it.get("task", 0) for it in found) == 30 and found.count({"set-up": 1}) == 1
    assert "Partial" not in kokkoscope(tmp_path, "report", "--run", "all", "kokkoscope-1").out
    assert (
        f"made {len(found)} separate Kokkos runs" in words(result.err)
        and "no final results" not in result.err
    )


@pytest.mark.native
def test_workers_are_recorded_whatever_the_other_threads_do_at_the_fork(tmp_path):
    script = """
        is_done = False
        def work(index):
            global is_done
            while index and not is_done:
                k.kernel("busy"); k.alloc("view", 8, 8); k.free("view", 8, 8); k.pop()
            for _ in range(0 if index else 40):
                if os.fork() == 0: in_threads(3, lambda _: k.kernel("in worker")); os._exit(0)
                assert os.wait()[1] == 0
            is_done = True
        in_threads(2, work)
    """
    play(tmp_path, "space_time_stack", script, CATCH | {"KOKKOSCOPE_SNAPSHOT_SECONDS": 0.01})
    assert profiles(tmp_path).count({"in worker": 3}) == 40


@pytest.mark.native
def test_a_worker_of_real_kokkos_keeps_its_kernels(tmp_path):
    result = run(tmp_path, "space_time_stack", [kokkos_program("forking")], PROFILE)
    assert [it.get("worker's", 0) for it in profiles(tmp_path)] == [5, 5, 0]
    assert len(re.findall("buffered", result.out)) == 1 and result.warnings == []


def test_with_signals_caught_a_process_that_leaves_by_quick_exit_reports(tmp_path):
    script = """
        buffer = ctypes.create_string_buffer(4096)
        libc.setvbuf(c_void_p.in_dll(libc, "stdout"), buffer, 0, 4096); libc.puts(b"dropped")
        k.kernel("work"); os._exit(3)
    """
    result = play(tmp_path, "kernel_timer", script, CATCH, code=3)
    assert timer_rows(result.out)["work", "ParFor"][1] == 1 and "dropped" not in result.out


@pytest.mark.native
def test_a_signal_lets_the_report_at_a_quick_exit_finish(tmp_path):
    script = """
        for index in range(50_000): k.kernel(f"step {index}")
        threading.Timer(0.02, kill, ["SIGTERM"]).start()
        libc._exit(0)
    """
    assert len(timer_rows(play(tmp_path, "kernel_timer", script, CATCH, code=None).out)) == 50_000


@pytest.mark.native
@pytest.mark.parametrize("tool", ["stack", "timer", "memory-events"])
def test_run_counts_the_workers_that_were_killed(tmp_path, tool):
    script = """
        for _ in range(2):
            if os.fork() == 0: k.kernel("in worker"); k.alloc("view", 8, 8); kill("SIGKILL")
            os.wait()
    """
    said = words(kokkoscope(tmp_path, "run", "--tool", tool, "--", *play_command(script)).err)
    assert "2 processes started Kokkos and left no final results" in said and "SNAPSHOT_SECONDS" in said
