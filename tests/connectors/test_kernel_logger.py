"""The kernel logger. Users' scripts parse its lines, which are those of the C++ tool."""

from harness import play
from harness.event_scripts import TOUR

EXPECTED_TOUR = """\
Kernel Logger Library Initialized (sequence is 0, version: 20240906)
Allocate<Host> name: mesh pointer: 0x10000 size: 1048576
Entering profiling region: step
Allocate<Cuda> name: flux pointer: 0x900000 size: 524288
Executing parallel-for kernel on device 1 with unique execution identifier 0
step
      advect
Execution of kernel 0 is completed.
Executing parallel-for kernel on device 1 with unique execution identifier 1
step
      advect
Execution of kernel 1 is completed.
Entering profiling region: solve
Executing parallel-reduce kernel on device 1 with unique execution identifier 2
step
  solve
        dot
Execution of kernel 2 is completed.
Executing parallel-scan kernel on device 1 with unique execution identifier 3
step
  solve
        prefix
Execution of kernel 3 is completed.
Exiting profiling region: solve
DeepCopy<Host,Cuda> DST(name: mesh pointer: 0x10080) SRC(name: flux pointer 0x900080) Size: 4096
Executing fence on device 33554432 with unique execution identifier 4
step
      wait
Execution of fence 4 is completed.
Deallocate<Cuda> name: flux pointer: 0x900000 size: 524288
Exiting profiling region: step
Deallocate<Host> name: mesh pointer: 0x10000 size: 1048576
Kokkos library finalization called.
"""


def lines(text):
    assert all(line.startswith("KokkosP: ") for line in text.splitlines())
    return [line.removeprefix("KokkosP: ") for line in text.splitlines()]


def test_the_lines_are_those_that_scripts_parse(tmp_path):
    result = play(tmp_path, "kernel_logger", TOUR)
    assert lines(result.out) == EXPECTED_TOUR.splitlines()
    assert result.err == ""


def test_dual_views_sections_and_markers_are_logged(tmp_path):
    script = """
        k.modify("rho", 0x100, True)
        k.sync("rho_mirror", 0x200, False)
        section = k.create_section("io")
        for verb in "start", "stop", "destroy":
            k.section(verb, section)
        k.mark("checkpoint")
    """
    assert lines(play(tmp_path, "kernel_logger", script, {"KOKKOSCOPE_QUIET": 1}).out) == [
        "DualViewModify<device> name: rho pointer: 0x100",
        "DualViewSync<host> name: rho_mirror pointer: 0x200",
        "Creating profile section 0: io",
        "Starting profile section 0: io",
        "Stopping profile section 0: io",
        "Destroying profile section 0: io",
        "Marker: checkpoint",
    ]


def test_the_last_line_before_a_crash_names_the_kernel_also_in_a_pipe(tmp_path):
    result = play(tmp_path, "kernel_logger", 'k.begin("culprit"); kill("SIGKILL")', code=-9)
    assert lines(result.out)[-1] == "    culprit"


def test_without_flushing_the_log_is_the_same_but_comes_late(tmp_path):
    env = {"KOKKOSCOPE_LOGGER_FLUSH": 0}
    assert lines(play(tmp_path, "kernel_logger", TOUR, env).out) == EXPECTED_TOUR.splitlines()
    assert "lost" not in play(tmp_path, "kernel_logger", 'k.begin("lost"); kill("SIGKILL")', env, code=-9).out


def test_a_log_file_takes_the_events_and_each_rank_has_its_own(tmp_path):
    env = {"KOKKOSCOPE_LOGGER_FILE": "run.log"}
    result = play(tmp_path, "kernel_logger", TOUR, env)
    assert lines(result.text("run.log")) == EXPECTED_TOUR.splitlines()[1:-1]
    assert "advect" not in result.out
    assert "advect" in play(tmp_path, "kernel_logger", TOUR, env | {"PMI_RANK": 3}).text("run.log.3")


def test_devices_and_fence_reasons_can_be_decoded(tmp_path):
    script = """
        k.kernel("a", device=2 << 24 | 3 << 17 | 5)
        k.fence("b", device=2 << 24)
        k.fence("c", device=2 << 24 | 0xFFFFFF)
    """
    out = play(tmp_path, "kernel_logger", script, {"KOKKOSCOPE_LOGGER_DECODE": 1}).out
    assert "on device 33947653 (Cuda, device 3, instance 5) with" in out
    assert "on device 33554432 (Cuda, global synchronization) with" in out
    assert "(Cuda, deep-copy resource synchronization)" in out
    assert "Tool Requested" not in out


def test_stable_logs_of_two_runs_differ_only_where_the_runs_do(tmp_path):
    env = {"KOKKOSCOPE_LOGGER_STABLE": 1, "KOKKOSCOPE_QUIET": 1}
    first = play(tmp_path, "kernel_logger", 'k.alloc("a", 0x1000, 8); k.kernel("b")', env).out
    second = play(tmp_path, "kernel_logger", 'k.kernel("x"); k.alloc("a", 0x9000, 8); k.kernel("b")', env).out
    assert second.endswith(first)
    assert "name: a pointer: - size: 8" in first


def test_the_log_keeps_its_place_in_the_applications_output(tmp_path):
    script = 'libc.puts(b"before"); k.mark("between"); libc.puts(b"after")'
    out = play(tmp_path, "kernel_logger", script, {"KOKKOSCOPE_QUIET": 1}).out
    assert out == "before\nKokkosP: Marker: between\nafter\n"
