"""The connector that finds views which are made or freed inside a kernel."""

import subprocess

import pytest
from harness import environment, kokkos_program, play, run
from harness.programs import VERSIONS, marked_line
from harness.running import emulated

TOOL = "view_of_views_bug_finder"


def test_a_correct_program_gets_no_finding(tmp_path):
    result = run(tmp_path, TOOL, [kokkos_program("view_of_views", VERSIONS[-1])])
    assert (result.out, result.err.count("within"), result.warnings) == ("done\n", 0, [])


@pytest.mark.parametrize(
    ("fault", "finding", "fix"),
    [
        (
            "uncleared",
            'view of views "ou]ter" not properly cleared this fence labelled "',
            "SequentialHostInit",
        ),
        ("in-kernel", 'allocating "late" within parallel region "fill"', "outside the kernel"),
    ],
)
def test_a_bug_is_told_with_its_line_before_the_program_hangs(fault, finding, fix):
    command = [kokkos_program("view_of_views", VERSIONS[-1]), fault]
    with subprocess.Popen(
        emulated(command), env=environment(TOOL), stderr=subprocess.PIPE, text=True
    ) as program:
        told = ""
        while "fix: " not in told and (line := program.stderr.readline()):
            told += line
        program.kill()
    assert finding in told and fix in told
    assert f"view_of_views.cpp:{marked_line('view_of_views', fault)}" in told


def test_each_kernel_shows_its_first_finding_and_the_program_runs_on(tmp_path):
    script = """
        for label in "a", "a", "b\\n":
            kernel = k.begin(label)
            k.alloc("Kokkos::Serial::scratch_mem", 16, 8); k.fence("harmless here")
            k.kernel("Kokkos::View::initialization [x] via memset") if label == "a" else k.free("y", 32, 8)
            k.end(kernel)
        kernel = k.begin("on the GPU", device=CUDA); k.alloc("z", 48, 8); k.end(kernel)
        k.alloc("outside", 64, 8)
    """
    result = play(tmp_path, TOOL, script)
    assert [line for line in result.err.splitlines() if "within" in line] == [
        '    constructing view "x" within a parallel region "a"',
        '    deallocating "y" within parallel region "b\\x0a"',
    ]
    assert result.err.startswith('KokkosP: view-of-views-bug-finder: error: view-of-views of "x"\n')
    assert result.warnings[0].endswith("(1 time)")


def test_a_suppressed_view_does_not_hide_the_next_of_its_kernel(tmp_path):
    (tmp_path / "known.txt").write_text("view-of-views:known*\n")
    script = """
        kernel = k.begin("md::Fill<Kokkos::View<double*>>")
        k.alloc("known one", 16, 8); k.alloc("new", 32, 8)
        k.end(kernel)
    """
    result = play(tmp_path, TOOL, script, {"KOKKOSCOPE_DUALVIEW_SUPPRESSIONS": "known.txt"})
    assert 'allocating "new" within parallel region "Fill"' in result.err
    assert "known" not in result.err and result.warnings == []


def test_a_suppressed_finding_is_not_counted_as_left_out(tmp_path):
    (tmp_path / "known.txt").write_text("view-of-views:known*\n")
    script = 'kernel = k.begin("fill"); k.alloc("new", 32, 8); k.alloc("known one", 16, 8); k.end(kernel)'
    result = play(tmp_path, TOOL, script, {"KOKKOSCOPE_DUALVIEW_SUPPRESSIONS": "known.txt"})
    assert '"new"' in result.err and result.warnings == []
