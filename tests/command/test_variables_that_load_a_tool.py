"""The variables that load a tool. KOKKOS_PROFILE_LIBRARY is set only for a Kokkos that needs it."""

import shutil
import sys

import pytest
from harness import kokkos_program, library, run
from harness.command import KOKKOSCOPE, kokkoscope, report, words

OLD = "KOKKOS_PROFILE_LIBRARY"


def script(folder, text):
    (folder / "job.sh").write_text(f"#!/bin/sh -e\n{text}\n")
    (folder / "job.sh").chmod(0o755)
    return "./job.sh"


def variables(folder, *words, env=None):
    done = kokkoscope(folder, "run", "sh", "-c", "env -0", *words, env=env)
    return dict(line.split("=", 1) for line in done.out.split("\0") if line)


@pytest.mark.parametrize("stale", [{}, {OLD: "earlier.so"}])
@pytest.mark.parametrize("way", ["run", "env"])
def test_a_script_may_choose_its_own_tool(tmp_path, way, stale):
    job = script(tmp_path, f"export KOKKOS_TOOLS_LIBS={library('hwm')}\n{kokkos_program('heat')}")
    ways = {"run": [KOKKOSCOPE, "run", job], "env": ["sh", "-ec", f'eval "$({KOKKOSCOPE} env)"; {job}']}
    done = run(tmp_path, (), ways[way], stale)
    assert "High water mark" in done.out and "deprecated" not in done.err


def test_compare_leaves_a_script_its_own_tool(tmp_path):
    job = script(tmp_path, f"KOKKOS_TOOLS_LIBS={library('kernel_timer')} {kokkos_program('heat')}")
    assert "diffuse" in kokkoscope(tmp_path, "compare", "--runs=2", job, job).out


@pytest.mark.parametrize("kind", ["script", "python", "kokkos 4.5"])
def test_a_command_without_an_old_kokkos_does_not_get_the_old_variable(tmp_path, kind):
    word = {"script": "job.sh", "python": sys.executable, "kokkos 4.5": kokkos_program("heat")}[kind]
    seen = variables(tmp_path, word, env={OLD: "earlier.so", "PYTHONPATH": "mine"})
    assert OLD not in seen and seen["PYTHONPATH"] == "mine"


@pytest.mark.parametrize("word", ["{}", "cd .&&'{}'|tee log"], ids=["as a word", "inside a shell command"])
def test_a_command_that_names_a_program_of_an_old_kokkos_gets_the_old_variable(tmp_path, word):
    seen = variables(tmp_path, word.format(kokkos_program("heat", "3.4")))
    assert seen[OLD] == str(library("space_time_stack"))


@pytest.mark.parametrize("version", ["3.4", "4.5"])
def test_kokkos_in_a_library_loads_the_tool_without_a_warning(tmp_path, version):
    shared = kokkos_program("heat", version, flags=("-shared", "-fPIC"), variant="-library")
    shutil.copy(shared, tmp_path / "libheat.so")
    run(tmp_path, (), ["cc", "-L.", "-lheat", f"-Wl,-rpath,{tmp_path}", "-o", "linked"])
    done = kokkoscope(tmp_path, "run", "./linked")
    assert "deprecated" not in done.err and "diffuse" in done.err


def test_an_old_kokkos_behind_a_script_gets_a_command_that_works(tmp_path):
    job = script(tmp_path, kokkos_program("heat", "3.4"))
    said = kokkoscope(tmp_path, "run", job).err
    assert "no Kokkos runtime loaded the tool" in said and "give its tool with --tool PATH" in words(said)
    [advice] = [line for line in said.splitlines() if "COMMAND" in line]
    command = advice.replace("COMMAND", job).replace("kokkoscope", str(KOKKOSCOPE))
    assert "diffuse" in run(tmp_path, (), ["sh", "-c", command]).err


@pytest.mark.parametrize(("version", "line"), [("4.5", ""), ("3.4", f'export {OLD}="$KOKKOS_TOOLS_LIBS"')])
def test_env_prints_what_a_job_script_needs(tmp_path, version, line):
    exports = f'eval "$({KOKKOSCOPE} env --output "it\'s here")"'
    done = run(
        tmp_path, (), [script(tmp_path, f"{exports}\n{line}\ncd /; {kokkos_program('heat', version)}")]
    )
    assert "diffuse" in report(tmp_path / "it's here") and "deprecated" not in done.err
