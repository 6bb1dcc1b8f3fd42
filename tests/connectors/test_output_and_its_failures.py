"""Where a connector's output goes, and what happens when it cannot be written."""

import os

import pytest
from harness import play
from harness.event_scripts import TOUR
from harness.reports import PROFILE

FILE_WRITERS = [
    ("kernel_timer", {"KOKKOS_TOOLS_TIMER_JSON": 1, "KOKKOS_TOOLS_TIMER_BINARY": 1}),
    ("space_time_stack", {"KOKKOS_PROFILE_EXPORT_JSON": 1} | PROFILE),
    ("kernel_logger", {"KOKKOSCOPE_LOGGER_FILE": "log"}),
    ("memory_events", {}),
    ("memory_usage", {}),
]


PRINTERS = ["kernel_timer", "space_time_stack", "kernel_logger", "hwm"]


@pytest.mark.parametrize(("tool", "env"), FILE_WRITERS)
def test_the_output_folder_is_made_and_stays_put_when_the_program_moves(tmp_path, tool, env):
    result = play(
        tmp_path,
        tool,
        f'os.chdir("/")\n{TOUR}',
        env | {"KOKKOSCOPE_OUTPUT_DIR": "new/folder", "KOKKOSCOPE_QUIET": 1},
    )
    assert result.files("new/folder/*") and not result.files("**/.*")
    assert (result.files(), result.out, result.err) == ([tmp_path / "new"], "", "")


@pytest.mark.parametrize(("tool", "env"), FILE_WRITERS)
@pytest.mark.parametrize("fault", ["unwritable", "full"])
def test_a_file_that_cannot_be_written_gives_one_warning_and_reports_go_to_stdout(tmp_path, tool, env, fault):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))" if fault == "full" else ""
    folder = {"KOKKOSCOPE_OUTPUT_DIR": "/dev/null/out"} if fault == "unwritable" else {}
    result = play(tmp_path, tool, f"{limit}\n{TOUR}", env | folder)
    [warning] = result.warnings
    assert "cannot write /" in warning and ("Not a directory" if folder else "File too large") in warning
    if tool in ("kernel_timer", "space_time_stack"):
        assert "advect" in result.out and not result.files()


@pytest.mark.parametrize("tool", PRINTERS)
@pytest.mark.parametrize("fault", ["closed", "broken pipe", "full"])
def test_a_useless_stdout_gives_one_warning_and_the_same_exit_code(tmp_path, tool, fault):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe, open("/dev/full", "wb") as full:
        options = {
            "closed": {"preexec_fn": lambda: os.close(1)},
            "broken pipe": {"stdout": pipe},
            "full": {"stdout": full},
        }
        [warning] = play(
            tmp_path, tool, f"{TOUR}k.finalize(); os._exit(5)", code=5, **options[fault]
        ).warnings
    assert "cannot write stdout" in warning


def test_a_log_never_takes_the_place_of_a_closed_stdout(tmp_path):
    script = 'k.alloc("a", 8, 1 << 20); libc.puts(b"stray"); libc.fflush(None)'
    result = play(tmp_path, "memory_events", script, preexec_fn=lambda: os.close(1))
    assert ["stray" in file.read_text() for file in result.files()] == [False, False]


def test_a_report_comes_after_the_programs_buffered_output(tmp_path):
    out = play(tmp_path, "space_time_stack", 'libc.puts(b"before"); k.finalize(); libc.puts(b"after")').out
    assert out.startswith("before\n\nBEGIN") and out.endswith("REPORT.\nafter\n")
