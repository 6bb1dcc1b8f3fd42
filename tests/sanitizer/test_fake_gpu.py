"""`kokkoscope fake-kokkos`, and programs on the Kokkos that it builds. SUITE_KOKKOS names another version."""

import os
import re
import signal

import pytest
from harness import DEPS, kokkos_program, run
from harness.command import kokkoscope
from harness.dualview_cases import source_line

KOKKOS = os.environ.get("SUITE_KOKKOS", "4.5") + "-fake"
UNCHECKED = {"KOKKOSCOPE_SANITIZE": 0}


@pytest.fixture(scope="module")
def program():
    return kokkos_program("fake_gpu_cases", KOKKOS)


@pytest.fixture
def source():
    (folder,) = DEPS.glob("src/pycompadre-*/kokkos")
    return folder


@pytest.mark.parametrize(("case", "out"), [("teams", "0 0 0 0"), ("spaces", "21 21 1")])
def test_the_fake_gpu_computes_what_a_gpu_would_and_raises_no_alarm(tmp_path, program, case, out):
    assert run(tmp_path, [], [program, case], UNCHECKED).out.split() == out.split()
    checked = run(tmp_path, [], [program, case])
    assert checked.out.split() == out.split() and "0 errors, 0 warnings" in checked.err


def test_a_team_beyond_the_limits_of_a_gpu_is_refused_with_its_line(tmp_path, program):
    largest, threads, scratch = run(tmp_path, [], [program, "limits"], UNCHECKED).out.splitlines()
    assert largest == "128" and "above 1024" in threads and "may have 40936" in scratch
    file, line = re.search(r"at (\S+):(\d+)", scratch).groups()
    assert "set_scratch_size" in source_line({"file": file, "line": int(line)})


@pytest.mark.parametrize(
    ("case", "label"), [("host_uses_device", "velocity"), ("kernel_uses_host", "weights")]
)
def test_a_view_on_the_wrong_side_ends_an_unchecked_program_with_its_line(tmp_path, program, case, label):
    result = run(tmp_path, [], [program, case], UNCHECKED, code=-signal.SIGABRT)
    file, line = re.search(rf'view "{label}" at (\S+):(\d+)', result.err).groups()
    assert source_line({"file": file, "line": int(line)}).endswith(case)


@pytest.mark.parametrize(
    ("project", "complaint"),
    [
        (None, "cannot read its CMakeLists.txt"),
        ("project(Other)", "gives no Kokkos version"),
        ("set(Kokkos_VERSION_MAJOR 4)\r\nset(Kokkos_VERSION_MINOR 2)\r\n", "Kokkos 4.2 is not supported"),
        ("set(Kokkos_VERSION_MAJOR 6)\nset(Kokkos_VERSION_MINOR 0)\n", "needs Kokkos 4.3 to 5.x"),
        ("set(Kokkos_VERSION_MAJOR 5)\nset(Kokkos_VERSION_MINOR 9)\n", "5.9 is not supported: core/src/"),
    ],
)
def test_an_unsupported_source_is_refused_with_the_reason(tmp_path, project, complaint):
    (tmp_path / "source").mkdir()
    if project:
        (tmp_path / "source" / "CMakeLists.txt").write_text(project)
    result = kokkoscope(tmp_path, "fake-kokkos", "--source", "source", "--prefix", "fake", code=2)
    assert complaint in result.err
    assert not (tmp_path / "fake").exists()


@pytest.mark.parametrize("complaint", ["inside the source", "another Kokkos"])
def test_neither_the_source_nor_another_kokkos_is_written_to(tmp_path, source, complaint):
    prefix = source / "fake" if complaint == "inside the source" else DEPS / "kokkos-4.5"
    result = kokkoscope(tmp_path, "fake-kokkos", "--source", source, "--prefix", prefix, code=2)
    assert complaint in result.err
