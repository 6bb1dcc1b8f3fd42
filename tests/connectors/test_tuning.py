"""A tuner that is written with the kit: common/examples/tuner.rs."""

import pytest
from harness import ROOT, kokkos_program, library, run

TUNER = ROOT / "target" / "debug" / "examples" / "libtuner.so"


@pytest.mark.parametrize("tools", [[TUNER], ["chain", "memory_usage", TUNER]], ids=["alone", "chained"])
def test_a_tuner_is_told_typed_values_and_its_choices_reach_the_program(tmp_path, tools):
    result = run(tmp_path, tools, [kokkos_program("tuned"), library(tools[0])])
    size = "Assignment { variable: 1, value: Integer(1000) }"
    expected = [
        "chosen: 32 multigrid 0.75",
        "7: Maximize(1)",
        f"7: given [{size}]",
        f"7: reached Some({size})",
    ]
    assert (result.out.splitlines(), result.err) == (expected, "")
