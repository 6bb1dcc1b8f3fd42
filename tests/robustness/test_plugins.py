"""Timing MPI calls does not change how a program's libraries load, bind and unload."""

import pytest
from harness import library, run
from harness.command import analysis
from harness.programs import c_program


def part(macro, *needs, value=1, flags=()):
    options = ["-shared", "-fPIC", f"-D{macro}={value}", *flags, "-Wl,--no-as-needed", *needs]
    name = "-".join([macro, *(need.stem for need in needs), *flags])
    return c_program("plugins", options, f"{name}.so")


def forwarding_mpi():
    return part("FORWARDS", value=f'"{part("WRAPPER", part("MPI"))}"')


WORKED = "barrier\nworked\nunloaded\n"
# The program loads a plugin twice. Each has what it prints in one round, and its timed MPI calls in both.
PLUGINS = {
    "start-up code in order": (lambda: part("EMPTY", part("READS_TABLE", part("TABLE"))), "table 42\n", 0),
    "start-up code that waits": (lambda: part("WAITS_FOR_A_KERNEL"), "", 0),
    "bound lazily": (lambda: part("CALLS_MPI", part("MPI")), WORKED, 2),
    "bound at once": (lambda: part("CALLS_MPI", part("MPI"), flags=["-Wl,-z,now"]), WORKED, 2),
    "without a table of stubs": (lambda: part("CALLS_MPI", part("MPI"), flags=["-fno-plt"]), WORKED, 2),
    "an old hash table": (lambda: part("CALLS_MPI", part("MPI", flags=["-Wl,--hash-style=sysv"])), WORKED, 2),
    "a forwarding MPI": (lambda: part("CALLS_MPI", forwarding_mpi(), flags=["-Wl,-z,now"]), WORKED, 2),
    "a Fortran name": (lambda: part("CALLS_FORTRAN", part("MPI")), "worked\n", 0),
    "a progress thread": (lambda: part("HAS_A_PROGRESS_THREAD", part("MPI")), "barrier\n", 0),
}


@pytest.mark.parametrize("name", PLUGINS)
def test_a_plugin_runs_as_without_the_tool(tmp_path, name):
    plugin, printed, calls = PLUGINS[name]
    command = [c_program("plugins", ["-DPROGRAM", "-rdynamic"]), library("space_time_stack"), plugin()]
    env = {"KOKKOSCOPE_PROFILE": "only", "KOKKOSCOPE_MPI_CALLS": 1, "KOKKOSCOPE_QUIET": 1}
    assert run(tmp_path, (), command, env).out == f"{printed}closed\n" * 2
    assert sum(it["calls"] for it in analysis(tmp_path)["mpi"]) == calls
