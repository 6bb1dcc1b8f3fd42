import os

import pytest
from harness import kokkos_program
from harness.programs import BUILT, CC, compile_if_stale

pytest.register_assert_rewrite("sanitizer_cases")

from sanitizer_cases import KOKKOS, PROGRAMS  # noqa: E402

LEVEL = (os.environ.get("SUITE_LEVEL", "-O2"),)


@pytest.fixture(scope="session")
def program():
    return kokkos_program("cases", KOKKOS, flags=LEVEL)


@pytest.fixture(scope="session")
def order_program():
    return kokkos_program("order_cases", KOKKOS, flags=LEVEL)


@pytest.fixture(scope="session")
def filler():
    """The variable by which the cases find a library without instrumentation."""
    source = PROGRAMS / "filler.c"
    return {"FILLER": compile_if_stale(BUILT / "filler.so", source, [CC, "-O2", "-shared", "-fPIC", source])}
