"""`kokkoscope run` inside and outside a real launcher."""

import pytest
from harness import mpi, play_command, run
from harness.command import (
    KOKKOSCOPE,
    analysis,
    kokkoscope,
    report,
)


@pytest.mark.parametrize("flavour", ["openmpi", "mpich"])
@pytest.mark.parametrize(
    ("command_is_inside", "count", "env"),
    [
        (False, 4, {}),
        (True, 4, {}),
        (True, 16, {}),
        (False, 4, {"KOKKOSCOPE_MPI": 1}),
        (True, 4, {"KOKKOSCOPE_MPI": 1}),
    ],
)
def test_a_real_launch_gives_one_summary(tmp_path, flavour, command_is_inside, count, env):
    ours, launcher = [KOKKOSCOPE, "run", "--"], mpi.mpirun(flavour, count)
    start = launcher + ours if command_is_inside else ours + launcher
    done = run(tmp_path, (), [*start, mpi.ranks_program(flavour)], env)
    assert done.out == f"sum of ranks: {sum(range(count))}\n"
    assert done.err.count(f", {count} ranks: ") == done.err.count("Page: ") == 1, done.err
    assert "Missing" not in done.err
    folder = done.file("*/report.html").parent
    assert {row["name"]: row["calls"] for row in analysis(folder)["kernels"]}["work"] == count
    assert "only on the last rank" in report(folder)


def test_two_launches_without_a_job_name_stay_apart(tmp_path):
    command = [*mpi.mpirun("mpich", 2), KOKKOSCOPE, "run", mpi.ranks_program("mpich")]
    run(tmp_path, (), command)
    second = run(tmp_path, (), command).err
    assert ", 2 ranks: " in second and "kokkoscope report --run 2 kokkoscope-mpi" in second


@pytest.mark.parametrize("flavour", ["openmpi", "mpich"])
@pytest.mark.parametrize("command_is_inside", [False, True])
def test_a_rank_that_aborts_leaves_its_exit_code_and_a_report(tmp_path, flavour, command_is_inside):
    ours, launcher = [KOKKOSCOPE, "run", "-o", "out", "--"], mpi.mpirun(flavour, 4)
    start = launcher + ours if command_is_inside else ours + launcher
    run(tmp_path, (), [*start, mpi.ranks_program(flavour), "MKkm", "abort"], code=7, timeout=60)
    text = report(tmp_path / "out")
    assert "work" in text and ("Partial profile" in text or "Missing ranks" in text)


def test_rank_0_of_a_large_job_only_points_to_the_report(tmp_path):
    env = {"SLURM_PROCID": 0, "SLURM_NTASKS": 100_000, "SLURM_JOB_ID": 42, "SLURM_STEP_ID": 3}
    done = kokkoscope(tmp_path, "run", *play_command("k.kernel('a')"), env=env)
    assert done.err == "\nWhen the job has ended: kokkoscope report kokkoscope-42.3\n"
