"""`kokkoscope run`, `list`, `env` and `completions`, on real programs."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest
from harness import kokkos_program, library, play_command, run
from harness.command import KOKKOSCOPE, analysis, kokkoscope, report, words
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
    rules = {advice["rule"]: advice for advice in analysis(tmp_path)["advice"]}
    assert "unnamed-kernels" not in rules, "the report names their functions"
    times = re.match(r"`scratch` in `step`: (\d+) times 4.00 MiB", rules["allocation-in-loop"]["evidence"][1])
    assert 180 <= int(times[1]) <= 200, "a stall of the machine can part a tenth of the steps from the loop"
    assert rules["allocation-in-loop"]["at_stake_ns"] > 0


def test_kokkos_5_inside_python(tmp_path):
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


BOTH_SIDES_MODIFIED = """
    host, device = ("Host", "rho_mirror", 0x1000), ("Cuda", "rho", 0x9000)
    for space, label, address in (host, device): k.alloc(label, address, 800, space)
    k.modify("rho_mirror", 0x1000, False)
    k.copy(("Cuda", "rho", 0x9080), ("Host", "rho_mirror", 0x1080), 800); k.sync("rho", 0x9000, True)
    k.modify("rho", 0x9000, True); k.modify("rho_mirror", 0x1000, False)
"""


def test_the_checkers_findings_reach_the_summary_and_the_report(tmp_path):
    script = BOTH_SIDES_MODIFIED
    for tools in (["-t", "dualview"], ["-t", "stack", "-t", "dualview"]):
        folder = tmp_path / str(len(tools))
        done = kokkoscope(folder, "run", *tools, "-o", ".", "--", *play_command(script))
        theirs, ours = done.json("*.dualview.json")["findings"], analysis(folder)["dualview"]["findings"]
        assert [it["message"] for it in ours] == [it["message"] for it in theirs] != []
        assert "DualView check: 0 errors, 1 warning in" in done.err and ours[0]["rule"] in done.text(
            "report.html"
        )

    for folder in (tmp_path / "2", tmp_path / "4"):
        again = kokkoscope(folder, "run", "-t", "dualview", "-o", ".", "--", *play_command("pass"), code=2)
        assert "DualView check: " in again.err and "1 warning" not in again.err, "an earlier run stays out"

    idle = kokkoscope(
        tmp_path / "idle", "run", "-t", "dualview", "-o", ".", "--", *play_command("pass"), code=2
    )
    assert f"DualView check: {idle.json('*.dualview.json')['nothing_checked']}" in words(idle.err)


@pytest.mark.parametrize("tools", [["-t", "dualview"], ["-t", "stack", "-t", "dualview"]])
def test_the_summary_and_the_page_have_the_findings_of_every_program(tmp_path, tools):
    scripts = [BOTH_SIDES_MODIFIED.replace("rho", name) for name in ("density", "pressure")]
    first, last, longest = (shlex.join(map(str, play_command(it))) for it in (*scripts, "k.kernel('a', 0.5)"))
    done = kokkoscope(tmp_path, "run", *tools, "-o", ".", "sh", "-c", f"{first}; {longest}; {last}")
    assert "DualView check: 0 errors, 2 warnings in" in done.err
    assert all(f'"label":"{name}' in done.text("report.html") for name in ("density", "pressure"))
    assert re.findall(r"--run (\d): .*, 1 finding", done.err) == (["1", "3"] if "stack" in tools else [])

    again = kokkoscope(tmp_path, "run", *tools, "-o", ".", "sh", "-c", f"{longest}; {longest}", code=2)
    assert "density" not in again.text("report.html"), "an earlier launch stays out"


def test_a_gate_alone_leads_to_the_stack(tmp_path):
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


def test_a_loaded_tool_that_writes_no_file_is_not_called_missing(tmp_path):
    for tool in ("kernel-logger", probe("a")):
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


def test_list_shows_every_option_of_every_library(tmp_path):
    shown = words(kokkoscope(tmp_path, "list").out)
    ask = "import ctypes as c, sys; f = c.CDLL(sys.argv[1]).kokkoscope_describe; f.restype = c.c_char_p;"
    libraries = list(KOKKOSCOPE.parent.glob("libkp_*.so"))
    assert len(libraries) > 8
    for path in libraries:
        tool = json.loads(run(tmp_path, (), [sys.executable, "-Sc", ask + "print(f().decode())", path]).out)
        assert f"{Path(path).stem.removeprefix('libkp_').replace('_', '-')} {tool['about']}" in shown
        for option in tool["settings"]:
            assert words("{name} ({takes}) {help}".format(**option)) in shown


def test_completions_work_in_bash(tmp_path):
    script = f"""source <({KOKKOSCOPE} completions bash)
        COMP_WORDS=(kokkoscope report --format h); COMP_CWORD=3; _kokkoscope kokkoscope h --format
        echo "${{COMPREPLY[*]}}" """
    assert run(tmp_path, (), ["bash", "-c", script]).out == "html hatchet\n"
    assert "#compdef kokkoscope" in kokkoscope(tmp_path, "completions", "zsh").out


@pytest.mark.parametrize(
    ("word", "library"),
    [
        ("nvtx", "nvtx_connector"),
        ("vtune-focused", "vtune_focused_connector"),
        ("memory-hwm", "hwm"),
        ("memory-hwm-mpi", "hwm_mpi"),
    ],
)
def test_a_word_means_the_plainest_tool_that_has_it(tmp_path, word, library):
    assert f"/libkp_{library}.so\n" in kokkoscope(tmp_path, "env", "--tool", word).out
