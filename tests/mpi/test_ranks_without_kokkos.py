"""`mpirun kokkoscope run`, where only some ranks use Kokkos."""

import shlex

import pytest
from harness import kokkos_program, mpi, play_command, run
from harness.command import KOKKOSCOPE, analysis, kokkoscope, words
from harness.programs import c_program


def launch(folder, flavour, *scripts, options=(), code=0):
    """Each rank runs one of the `scripts` under the command, once all have started."""
    cases = " ".join(f"{rank}) {script};;" for rank, script in enumerate(scripts))
    barrier = f"echo >> started; until [ $(wc -l < started) = {len(scripts)} ]; do sleep 0.01; done"
    script = f"{barrier}; case ${{PMI_RANK:-$OMPI_COMM_WORLD_RANK}} in {cases} esac"
    ours = [KOKKOSCOPE, "run", "--output=out", *options, "sh", "-c", script]
    return run(folder, (), [*mpi.mpirun(flavour, len(scripts)), *ours], code=code)


@pytest.fixture(scope="module")
def heat():
    return kokkos_program("heat")


@pytest.mark.parametrize("flavour", ["openmpi", "mpich"])
def test_rank_0_without_kokkos_gives_the_summary_of_the_others(tmp_path, flavour, heat):
    done = launch(tmp_path, flavour, "true", heat, heat)
    assert ", 2 ranks: " in done.err and "Page: out/report.html" in done.err
    assert "loaded the tool" not in done.err and done.files("out/*.tmp") == []


def test_a_rank_that_starts_kokkos_late_is_awaited(tmp_path, heat):
    done = launch(tmp_path, "mpich", heat, f"sleep 2; {heat}")
    assert ", 2 ranks: " in done.err and "Missing" not in done.err


def test_the_findings_of_other_ranks_need_no_kokkos_on_rank_0(tmp_path):
    checked = shlex.join(map(str, play_command("pass")))
    assert (
        "DualView check: "
        in launch(tmp_path, "mpich", "true", checked, options=["--tool=dualview"], code=2).err
    )


def test_ranks_that_all_lack_kokkos_are_told_so(tmp_path):
    done = launch(tmp_path, "mpich", "true", "true")
    assert "no Kokkos runtime loaded the tool" in done.err and done.files("out/*") == []


@pytest.mark.parametrize("flavour", ["openmpi", "mpich"])
def test_ranks_that_have_ended_without_kokkos_are_not_called_running(tmp_path, flavour, heat):
    done = launch(tmp_path, flavour, heat, "true", "true")
    assert "Page: out/report.html" in done.err and "may still be running" not in done.err
    assert analysis(tmp_path / "out")["kernels"] and done.files("out/*.tmp") == []


@pytest.mark.parametrize("other_is_under_run", [True, False])
def test_rank_0_does_not_wait_for_a_rank_without_kokkos(tmp_path, other_is_under_run):
    """The command lists its folder once, and again in each round of waiting."""
    if other_is_under_run:
        kokkoscope(tmp_path, "run", "true", env={"PMI_RANK": 1, "PMI_SIZE": 2})
    spy = c_program("listing_spy", ("-shared", "-fPIC"), "liblisting_spy.so")
    env = {"PMI_RANK": 0, "PMI_SIZE": 2, "LD_PRELOAD": spy}
    # The kernel outlasts the time in which a launcher starts its ranks.
    done = kokkoscope(tmp_path, "run", *play_command("k.kernel('a', 1.1)"), env=env)
    assert done.err.count("listed kokkoscope-mpi\n") == 1 and "Page: " in done.err


@pytest.mark.parametrize("size", [2, 100_000])
def test_rank_0_does_not_speak_for_ranks_that_it_cannot_see(tmp_path, size):
    said = words(kokkoscope(tmp_path, "run", "true", env={"PMI_RANK": 0, "PMI_SIZE": size}).err)
    assert "rank 0 has not loaded the tool, but other ranks may" in said and "no Kokkos runtime" not in said
    assert said.endswith("When the job has ended: kokkoscope report kokkoscope-mpi")


def test_outside_the_launcher_any_rank_shows_that_the_tool_was_loaded(tmp_path, heat):
    ranks = [*mpi.mpirun("mpich", 1), "true", ":", "-n", 1, heat]
    assert "the tools have run" in kokkoscope(tmp_path, "run", "--tool=hwm", "--", *ranks).err
