"""MPI calls are frames, under real launchers and without a rebuild."""

import json

import pytest
from harness.command import analysis, kokkoscope, report, words
from harness.mpi import WITH_INTEL, mpirun, ranks_program
from harness.programs import marked_line


def launch(folder, flavour, *tools, **options):
    command = [*mpirun(flavour, 2), ranks_program(flavour), "MKkm", "none", "0.2"]
    assert (
        "sum of ranks: 1\n" in kokkoscope(folder, "run", "--output=.", *tools, "--", *command, **options).out
    )


@pytest.mark.parametrize("flavour", WITH_INTEL)
def test_waiting_is_told_from_work_on_each_rank(tmp_path, flavour):
    launch(tmp_path, flavour)
    found = analysis(tmp_path)
    calls = {it["name"]: (it["calls"], it["bytes"]) for it in found["mpi"]}
    with_data = dict.fromkeys(["MPI_Irecv", "MPI_Send", "MPI_Allreduce"], (2, 8))
    assert calls == with_data | dict.fromkeys(["MPI_Barrier", "MPI_Wait"], (2, 0))
    (send,) = next(it["places"] for it in found["mpi"] if it["name"] == "MPI_Send")
    assert (send["function"], send["line"]) == ("work", marked_line("ranks", "send"))

    quick, slow = found["ranks"]
    assert quick["mpi"] > 0.3e9 > slow["mpi"] and slow["kernels"] > 0.59e9
    assert analysis(tmp_path, "--rank=0")["mpi"][0]["name"] == "MPI_Wait"
    imbalance = next(it for it in found["advice"] if it["rule"] == "imbalance")
    assert "rank 1" in imbalance["evidence"][0] and imbalance["evidence"][1].startswith("`work`")
    assert "Host time of each rank" in words(report(tmp_path))


@pytest.mark.parametrize("flavour", WITH_INTEL)
def test_a_datatype_above_2_gib_counts_and_a_receive_from_no_process_does_not(tmp_path, flavour):
    kokkoscope(
        tmp_path, "run", "--output=.", "--", *mpirun(flavour, 1), ranks_program(flavour), "MKBkm", "none", 0
    )
    calls = {it["name"]: (it["calls"], it["bytes"]) for it in analysis(tmp_path)["mpi"]}
    # The other receive is that of one int from any source.
    assert calls["MPI_Irecv"] == (2, (3 << 30) + 4)
    assert (calls["MPI_Recv"], calls["MPI_Mrecv"]) == ((1, 0), (2, 99))


def test_the_timing_of_mpi_calls_can_be_turned_off(tmp_path):
    launch(tmp_path, "mpich", env={"KOKKOSCOPE_MPI_CALLS": 0})
    assert analysis(tmp_path)["mpi"] == []
    assert [json.loads(path.read_text())["version"] for path in tmp_path.glob("*.profile.json")] == [1, 1]


@pytest.mark.parametrize("tools", [("stack", "dualview"), ("dualview", "stack")])
def test_two_tools_can_both_watch_mpi(tmp_path, tools):
    launch(tmp_path, "mpich", *(f"--tool={tool}" for tool in tools), code=2)
    assert {it["name"]: it["calls"] for it in analysis(tmp_path)["mpi"]}["MPI_Send"] == 2
