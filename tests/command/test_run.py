"""`kokkoscope run`: its tools, its folders, its summary and its errors."""

import re
import shlex
import sys

import pytest
from harness import kokkos_program, library, play_command
from harness.command import analysis, kokkoscope, report
from harness.probe_tools import probe


@pytest.mark.parametrize("version", ["3.4", "4.5"])
def test_a_real_program_gets_a_summary_a_profile_and_a_page(tmp_path, version):
    done = kokkoscope(tmp_path, "run", "--", kokkos_program("heat", version), "careful", 7, code=7)
    assert done.out.startswith("energy ") and done.out.count("\n") == 1, "stdout is the program's alone"
    assert "deprecated" not in done.err
    assert "diffuse" in done.err and "Peak memory: Host 16.0 MiB" in done.err and "host clock" in done.err
    assert len(done.err.splitlines()) <= 24
    assert "Page: kokkoscope-1/report.html" in done.err
    assert sorted(path.suffix for path in done.files("kokkoscope-1/*")) == [".html", ".js", ".json"]
    kernels = {row["name"]: row["calls"] for row in analysis(tmp_path / "kokkoscope-1")["kernels"]}
    assert (kernels["diffuse"], kernels["energy"]) == (20, 20)


@pytest.mark.parametrize("version", ["3.4", "4.5"])
def test_a_careless_program_gets_advice_through_a_script(tmp_path, version):
    kokkoscope(tmp_path, "run", "-o", ".", "sh", "-c", f"{kokkos_program('heat', version)} careless")
    found = analysis(tmp_path)
    rules = {advice["rule"]: advice for advice in found["advice"]}
    assert "unnamed-kernels" not in rules, "the report names their functions"
    assert [it["count"] for it in found["allocations"] if it["label"] == "scratch"] == [200]
    # A stall of the machine can shorten the loop, so test_advice.py pins the loop's count on a made-up run.
    assert re.match(r"`scratch` in `step`: \d+ times 4.00 MiB", rules["allocation-in-loop"]["evidence"][1])
    assert rules["allocation-in-loop"]["at_stake_ns"] > 0


def test_a_python_program_on_kokkos_5_gets_a_summary_and_a_page(tmp_path):
    script = "from peclet import dem; dem.Simulation(capacity=1000).initialize_shape('sphere', 0.5)"
    done = kokkoscope(tmp_path, "run", "--", sys.executable, "-c", script)
    assert "Peak memory: Host" in done.err and done.file("kokkoscope-1/report.html")


def test_each_run_gets_its_own_folder_and_a_reused_one_is_not_mixed(tmp_path):
    for name in ("first", "second"):
        script = play_command(f"k.kernel('{name}')")
        kokkoscope(tmp_path, "run", "--", *script)
        done = kokkoscope(tmp_path, "run", "--output", "my runs", "--", *script)
    assert "first" not in done.err and "kokkoscope report --run 2 'my runs'" in done.err
    assert "second" in report(tmp_path / "my runs", "text", "--run", "2")
    assert "first" in report(tmp_path / "kokkoscope-1") and "second" in report(tmp_path / "kokkoscope-2")


def test_a_script_with_two_runs_is_summarized_by_the_longer(tmp_path):
    short, long = (shlex.join(map(str, play_command(f"k.kernel('took {s}', {s})"))) for s in (0, 0.5))
    done = kokkoscope(tmp_path, "run", "sh", "-c", f"{long}; {short}")
    assert "2 separate Kokkos runs" in done.err and "took 0.5" in done.err


def test_tools_are_chained_by_name_and_by_path(tmp_path):
    foreign = tmp_path / "someones.so"
    foreign.write_bytes(library("hwm").read_bytes())
    tools = ["--tool", "timer", "--tool", "kernel_logger", "--tool", "someones.so", "-t", "chrome-tracing"]
    done = kokkoscope(tmp_path, "run", *tools, "--", kokkos_program("heat"))
    assert "Total Calls to Kokkos Kernels" in done.out and "High water mark" in done.out
    assert done.out.count("Executing parallel-reduce") == 20
    assert "diffuse" in done.err and "Timeline, for Perfetto: kokkoscope-1/" in done.err


def test_the_sampler_alone_gets_the_stack_behind_it(tmp_path):
    env = {"KOKKOS_TOOLS_SAMPLER_SKIP": 4}
    script = play_command("for _ in range(20): k.kernel('a')")
    kokkoscope(tmp_path, "run", "-t", "sampler", "-o", ".", "--", *script, env=env)
    assert analysis(tmp_path)["kernels"][0]["calls"] == 4


@pytest.mark.parametrize(
    ("tool", "message"),
    [("nonsense", "space-time-stack"), ("memory", "memory-events, memory-usage"), ("./x.so", "not a file")],
)
def test_a_bad_tool_stops_before_the_program_starts(tmp_path, tool, message):
    done = kokkoscope(tmp_path, "run", "--tool", tool, "--", "touch", "started", code=2)
    assert message in done.err and done.files() == []


def test_a_bad_folder_stops_before_the_program_starts(tmp_path):
    (tmp_path / "file").touch()
    done = kokkoscope(tmp_path, "run", "-o", "file/x", "--", "touch", "started", code=2)
    assert "cannot write to file/x" in done.err and done.files("started") == []


def test_a_program_that_cannot_start_has_the_exit_codes_of_a_shell(tmp_path):
    (tmp_path / "app").touch()
    assert "Did you mean ./app?" in kokkoscope(tmp_path, "run", "app", code=127).err
    assert "Permission denied" in kokkoscope(tmp_path, "run", "./app", code=126).err


def test_input_passes_and_a_program_without_kokkos_is_explained(tmp_path):
    (tmp_path / "input").write_text("some input")
    with (tmp_path / "input").open() as source:
        done = kokkoscope(tmp_path, "run", "--", "cat", stdin=source)
    assert done.out == "some input"
    assert "no Kokkos runtime loaded the tool" in done.err and "Kokkos_ENABLE_LIBDL" in done.err
    assert done.files("kokkoscope-*") == []


@pytest.mark.parametrize("whose", ["ours", "foreign"])
def test_a_loaded_tool_that_writes_no_file_is_not_called_missing(tmp_path, whose):
    tool = "kernel-logger" if whose == "ours" else probe("a")
    done = kokkoscope(tmp_path, "run", "-t", tool, "--", *play_command("k.kernel('a')"))
    assert "the tools have run" in done.err


def test_defaults_yield_to_the_user_and_an_earlier_tool_is_replaced(tmp_path):
    env = {"KOKKOSCOPE_GPU_TIMING": "fenced", "KOKKOS_PROFILE_LIBRARY": "old.so"}
    done = kokkoscope(tmp_path, "run", "env", env=env)
    seen = dict(line.split("=", 1) for line in done.out.splitlines() if line.startswith("KOKKOS"))
    assert seen["KOKKOS_TOOLS_LIBS"] == str(library("space_time_stack"))
    assert (seen["KOKKOSCOPE_GPU_TIMING"], seen["KOKKOSCOPE_CATCH_SIGNALS"]) == ("fenced", "1")
    assert "KOKKOS_PROFILE_LIBRARY is replaced" in done.err
    assert "KOKKOSCOPE_GPU_TIMING=auto" in kokkoscope(tmp_path, "run", "env").out
