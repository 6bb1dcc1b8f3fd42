"""The guard among real MPI transfers, with the memory space of kokkoscope/fake_device.hpp."""

import json

import pytest
from harness import run
from harness.dualview_cases import GUARD, OVER_MPI, TOOL, source_line
from harness.mpi import mpirun, ranks_program


@pytest.mark.parametrize("case", OVER_MPI)
@pytest.mark.parametrize("flavour", ["openmpi", "mpich"])
def test_transfers_give_the_same_results_and_are_judged(tmp_path, flavour, case):
    command = [*mpirun(flavour, 2), ranks_program(flavour, "dualview_mpi"), case]
    alone = run(tmp_path, [], command)
    checked = run(tmp_path, TOOL, command, GUARD | {"KOKKOSCOPE_QUIET": 1})
    assert checked.out == alone.out
    assert len(checked.files("*.dualview.json")) == 2
    for file in checked.files("*.dualview.json"):
        alarms = [it for it in json.loads(file.read_text())["findings"] if it["severity"] != "advice"]
        assert [(it["rule"], it["label"]) for it in alarms] == OVER_MPI[case]
        for it in alarms:
            assert source_line(it["places"][0]).endswith("// STALE")
