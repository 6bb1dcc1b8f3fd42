"""`kokkoscope fake-kokkos`, and programs on the Kokkos that it builds. SUITE_KOKKOS names another version."""

import os
import re
import shutil
import signal

import pytest
from dualview_cases import TOOL, findings, source_line
from harness import DEPS, ROOT, kokkos_program, run
from harness.command import kokkoscope

KOKKOS = os.environ.get("SUITE_KOKKOS", "4.5") + "-fake"
WITH_CMAKE = {"PATH": f"{DEPS / 'venv' / 'bin'}:{os.environ['PATH']}"}


@pytest.fixture(scope="module")
def program():
    return kokkos_program("gpu_manners", KOKKOS)


@pytest.fixture
def source():
    (folder,) = DEPS.glob("src/pycompadre-*/kokkos")
    return folder


def check(folder, *command, **options):
    return kokkoscope(folder, "run", "--tool", "dualview", "-o", ".", "--", *command, **options)


@pytest.mark.parametrize(("case", "out"), [("teams", "0 0 0 0"), ("spaces", "21 21 1")])
def test_it_computes_what_a_gpu_would_and_raises_no_alarm(tmp_path, program, case, out):
    assert run(tmp_path, [], [program, case]).out.split() == out.split()
    checked = check(tmp_path, program, case)
    assert (checked.out.split(), findings(checked)) == (out.split(), [])


def test_a_team_beyond_the_limits_of_a_gpu_is_refused(tmp_path, program):
    largest, threads, scratch = run(tmp_path, [], [program, "limits"]).out.splitlines()
    assert largest == "128" and "above 1024" in threads and "may have 49152" in scratch


@pytest.mark.parametrize(
    ("case", "label"), [("host_uses_device", "velocity"), ("kernel_uses_host", "weights")]
)
def test_a_view_on_the_wrong_side_ends_the_program_with_its_label_and_line(tmp_path, program, case, label):
    result = run(tmp_path, [], [program, case], code=-signal.SIGABRT)
    file, line = re.search(rf'view "{label}" at (\S+):(\d+)', result.err).groups()
    assert source_line({"file": file, "line": int(line)}).endswith(case)


@pytest.mark.parametrize("tools", [TOOL, ["chain", "kernel_timer", TOOL]])
@pytest.mark.parametrize(
    ("case", "label", "code"),
    [
        ("host_uses_device", "velocity", -signal.SIGABRT),
        ("kernel_uses_host", "weights", -signal.SIGABRT),
        ("host_uses_pointer", "velocity", 0),
        ("file_uses_pointer", "velocity", 0),
        ("kernel_uses_pointer", "weights", 0),
    ],
)
def test_the_checker_reports_the_wrong_side_also_through_a_pointer(
    tmp_path, program, tools, case, label, code
):
    result = run(tmp_path, tools, [program, case], {"KOKKOSCOPE_DUALVIEW_GUARD": "auto"}, code=code)
    (finding,) = findings(result)
    assert (finding["rule"], finding["severity"], finding["label"]) == ("wrong-side", "error", label)
    assert source_line(finding["places"][0]).endswith(case)


def test_three_commands_lead_from_an_ordinary_program_to_its_missing_sync(tmp_path, source):
    copy = shutil.copytree(source, tmp_path / "kokkos source")
    state = lambda: {it: it.stat().st_mtime_ns for it in copy.rglob("*")}  # noqa: E731
    before = state()
    built = kokkoscope(
        tmp_path, "fake-kokkos", "--source", copy, "--prefix", "fake", env=WITH_CMAKE, timeout=500
    )
    assert "[3/4] compiling" in built.err and "warning" not in built.err
    assert state() == before

    configure = ["cmake", "-S", ROOT / "demo", "-B", "build", f"-DKokkos_ROOT={tmp_path / 'fake'}"]
    run(tmp_path, [], configure, WITH_CMAKE)
    run(tmp_path, [], ["cmake", "--build", "build", "--target", "missing_sync"], WITH_CMAKE)
    result = check(tmp_path, "build/missing_sync")
    (finding,) = findings(result)
    lines = (ROOT / "demo" / "missing_sync.cpp").read_text().splitlines()
    read, written = (lines[it["line"] - 1] for it in finding["places"])
    assert "view_host()(PROBE)" in read and "after(i) =" in written
    assert finding["fix"] == "call sync_host() before the read"


def test_the_guard_comes_on_for_the_header_too(tmp_path):
    result = check(tmp_path, kokkos_program("dualview_suite"), "bug_host_never_marked")
    assert [it["rule"] for it in findings(result)] == ["unmarked-write"]


def test_the_guard_stays_off_without_a_fake_device_or_when_told_to(tmp_path, program):
    on_cpu = check(tmp_path / "cpu", kokkos_program("heat"))
    told = check(tmp_path / "told", program, "spaces", env={"KOKKOSCOPE_DUALVIEW_GUARD": 0})
    assert not on_cpu.json("*.dualview.json")["guard"] and not told.json("*.dualview.json")["guard"]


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
def test_a_source_that_will_not_do_is_refused_with_the_reason(tmp_path, project, complaint):
    (tmp_path / "source").mkdir()
    if project:
        (tmp_path / "source" / "CMakeLists.txt").write_text(project)
    result = kokkoscope(tmp_path, "fake-kokkos", "--source", "source", "--prefix", "fake", code=2)
    assert complaint in result.err
    assert not (tmp_path / "fake").exists()


def test_neither_the_source_nor_another_kokkos_is_written_to(tmp_path, source):
    for prefix, complaint in (
        (source / "fake", "inside the source"),
        (DEPS / "kokkos-4.5", "another Kokkos"),
    ):
        result = kokkoscope(tmp_path, "fake-kokkos", "--source", source, "--prefix", prefix, code=2)
        assert complaint in result.err
