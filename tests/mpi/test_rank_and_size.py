"""A process knows its rank and the size of its job, from its launcher or from its MPI."""

import pytest
from harness import play, run
from harness.command import analysis, kokkoscope, profile, report, save
from harness.mpi import WITH_INTEL, mpirun, ranks_program


@pytest.mark.parametrize(
    ("ranks", "size"),
    [
        (["PMIX_RANK", "PALS_RANKID"], "PALS_WORLD_SIZE"),
        (["PALS_RANKID", "FLUX_TASK_RANK"], "FLUX_JOB_SIZE"),
        (["MV2_COMM_WORLD_RANK", "PMI_ID"], "MV2_COMM_WORLD_SIZE"),
    ],
)
def test_a_launchers_variables_make_the_ranks_one_run_and_show_that_one_is_missing(tmp_path, ranks, size):
    for rank in 0, 1:
        play(tmp_path, "kernel_timer", "k.kernel('a')", dict.fromkeys(ranks, rank) | {size: 3})
    assert "Missing ranks: 2 (1 of 3)" in report(tmp_path)


@pytest.mark.parametrize("order", ["MKkm", "MKmk", "KMkm"])
def test_hydra_on_a_port_gives_one_run_of_a_known_size(tmp_path, order):
    launcher, *options = mpirun("mpich", 3)
    result = run(tmp_path, "kernel_timer", [launcher, "-pmi-port", *options, ranks_program("mpich"), order])
    assert result.out.count("Summary:") == 1 and "rank 0's alone, of 3 ranks" in result.out
    assert [it["rank"] for it in analysis(tmp_path)["ranks"]] == [0, 1, 2]


def test_an_mpi_that_starts_and_ends_inside_kokkos_gives_its_size_during_a_call(tmp_path):
    launcher, *options = mpirun("mpich", 2)
    command = [launcher, "-pmi-port", *options, ranks_program("mpich"), "KMmk"]
    result = run(tmp_path, "kernel_timer", command, {"KOKKOSCOPE_MPI_CALLS": 1})
    assert "rank 0's alone, of 2 ranks" in result.out


@pytest.mark.parametrize("flavour", WITH_INTEL)
def test_mpi_overrules_a_launcher_that_names_other_ranks(tmp_path, flavour):
    wrong = ["env", "OMPI_COMM_WORLD_RANK=0", "OMPI_COMM_WORLD_SIZE=9"]
    command = [*mpirun(flavour, 2), *wrong, ranks_program(flavour), "MKkm", "none", 0]
    kokkoscope(tmp_path, "run", "--output=.", "--tool=stack", "--tool=dualview", "--", *command, code=2)
    found = analysis(tmp_path)
    assert [it["rank"] for it in found["ranks"]] == [0, 1] and found["warnings"] == [] and found["dualview"]


@pytest.mark.parametrize("tool", ["space_time_stack", "kernel_timer", "hwm"])
def test_an_open_mpi_program_that_is_started_alone_is_the_whole_job(tmp_path, tool):
    # Open MPI 4 sets the rank's variable in such a program, and none for the size.
    env = {"PMIX_RANK": 0, "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self"}
    result = run(tmp_path, tool, [ranks_program("openmpi")], env)
    assert "sum of ranks: 0" in result.out and "alone" not in result.out and result.files() == []


def test_a_rank_that_never_learnt_the_size_stays_with_its_job(tmp_path):
    save(tmp_path, profile(1, rank=0), profile(1, rank=1, size=3, after=0.1))
    assert "Missing ranks: 2 (1 of 3)" in report(tmp_path)
