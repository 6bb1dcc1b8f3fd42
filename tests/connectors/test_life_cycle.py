"""What every connector shares: init and finalize, fences, settings, and output that fails."""

import os
import re
import subprocess

import pytest
from harness import RELEASE, ROOT, library, play
from harness.event_scripts import TOUR
from harness.reports import PROFILE, timer_rows

FILE_WRITERS = [
    ("kernel_timer", {"KOKKOS_TOOLS_TIMER_JSON": 1, "KOKKOS_TOOLS_TIMER_BINARY": 1}),
    ("space_time_stack", {"KOKKOS_PROFILE_EXPORT_JSON": 1} | PROFILE),
    ("kernel_logger", {"KOKKOSCOPE_LOGGER_FILE": "log"}),
    ("memory_events", {}),
    ("memory_usage", {}),
]
PRINTERS = ["kernel_timer", "space_time_stack", "kernel_logger", "hwm"]


def kernels(result):
    return {name: row[1] for (name, _), row in timer_rows(result.out).items()}


def test_exit_without_finalize_still_reports(tmp_path):
    result = play(tmp_path, "kernel_timer", 'k.kernel("work"); libc.exit(3)', code=3)
    assert (kernels(result), result.err) == ({"work": 1}, "")


def test_two_runtimes_give_one_report_after_the_last_finalize(tmp_path):
    result = play(
        tmp_path, "kernel_timer", 'k.kernel("a"); k.init(); k.kernel("b"); k.finalize(); k.kernel("c")'
    )
    assert (kernels(result), result.out.count("Summary:"), result.out.count("Initialized")) == (
        {"a": 1, "b": 1, "c": 1},
        1,
        1,
    )


def test_a_runtime_that_starts_after_the_first_has_ended_adds_to_the_files(tmp_path):
    script = 'k.kernel("a"); k.finalize(); k.init(); k.kernel("b")'
    report = play(tmp_path, "kernel_timer", script, {"KOKKOS_TOOLS_TIMER_JSON": 1}).json("*.json")
    assert {row["kernel-name"] for row in report["kernel-data"]} == {"a", "b"}


def test_events_before_init_and_after_finalize_are_ignored(tmp_path):
    script = """
        k.kernel("early"); k.call("finalize_library")
        k.init(); k.kernel("a"); k.finalize()
        k.kernel("late"); k.finalize()
    """
    result = play(tmp_path, "kernel_timer", script, {"NO_INIT": 1})
    assert (kernels(result), result.out.count("Summary:"), result.err) == ({"a": 1}, 1, "")


def test_a_newer_interface_version_is_accepted(tmp_path):
    result = play(tmp_path, "kernel_timer", 'k.kernel("a")', {"INTERFACE": 20990101})
    assert (kernels(result), result.err) == ({"a": 1}, "")


@pytest.mark.parametrize("tool", ["kernel_timer", "space_time_stack", "kernel_logger"])
def test_only_asynchronous_backends_are_fenced(tmp_path, tool):
    script = """
        def fences(work):
            before = k.tool_fences; work()
            print(k.tool_fences - before, end=" ", file=sys.stderr)
        def region(): k.push("r"); k.pop()
        assert not k.global_fencing
        for device in SERIAL, OPENMP, 6 << 24: fences(lambda: k.kernel("host", device=device))
        fences(region)
        for device in CUDA, 42 << 24: fences(lambda: k.kernel("device", device=device))
        fences(region)
        begun = k.begin("host", device=OPENMP); fences(region); k.end(begun)
    """
    result = play(tmp_path, tool, script)
    assert result.err == "0 0 0 0 2 2 2 0 " and "Tool Requested" not in result.out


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


def test_a_bad_setting_is_named_once_and_the_default_is_used(tmp_path):
    result = play(tmp_path, "kernel_timer", 'k.kernel("a")', {"KOKKOS_TOOLS_TIMER_JSON": "maybe"})
    [warning] = result.warnings
    assert 'KOKKOS_TOOLS_TIMER_JSON takes 0 or 1, not "maybe"' in warning and kernels(result) == {"a": 1}


@pytest.mark.native
def test_a_panic_gives_one_message_and_the_program_runs_on(tmp_path):
    faulty = ROOT / "target" / "debug" / "examples" / "libpanicking_tool.so"
    result = play(tmp_path, faulty, 'k.kernel("a"); k.kernel("b"); print("result")')
    [line] = result.err.splitlines()
    assert "no kernels, please" in line and "runs on" in line and result.out == "result\n"


@pytest.mark.parametrize(
    "path",
    sorted(set(RELEASE.glob("libkp_*.so")) - {RELEASE / "libkp_launch_counter.so"}),
    ids=lambda path: path.stem,
)
def test_every_variable_in_the_help_is_in_the_manual(tmp_path, path):
    result = play(tmp_path, path, 'k.call("print_help", b"app")', {"KOKKOSCOPE_QUIET": 1})
    variables = re.findall(r"^  (KOKKOS\w+) \(", result.out, re.MULTILINE)
    # Each is found from the table of the C++ tools.
    links = re.findall(rf"\[`{path.name}`\]\(([\w.-]+)", (ROOT / "docs" / "kokkos-tools.md").read_text())
    [page] = links or [path.stem.removeprefix("libkp_").replace("_", "-") + ".md"]
    manual = "".join((ROOT / "docs" / name).read_text() for name in (page, "settings.md"))
    assert "KOKKOSCOPE_QUIET" in variables and [name for name in variables if f"`{name}" not in manual] == []
    assert "Summary" not in result.out and not result.files()


def test_a_library_exports_only_the_hooks_that_it_uses():
    def hooks(name):
        symbols = subprocess.run(
            ["nm", "-D", "--defined-only", library(name)], capture_output=True, text=True, check=True
        )
        return set(re.findall(r"kokkosp_(\w+)", symbols.stdout))

    assert {"allocate_data", "begin_parallel_for"} & hooks("memory_events") == {"allocate_data"}
    assert {"allocate_data", "begin_parallel_for"} & hooks("kernel_timer") == {"begin_parallel_for"}


@pytest.mark.parametrize(
    ("tools", "banner"),
    [
        ("memory_events", "KokkosP: MemoryEvents loaded (sequence: 0, version: 20240906)\n"),
        (["kernel_filter", "hwm"], "KokkosP: Kernel Filtering is enabled\n"),
    ],
)
def test_the_banners_that_test_suites_search_for(tmp_path, tools, banner):
    (tmp_path / "patterns").write_text("a\n")
    assert banner in play(tmp_path, tools, 'k.kernel("a")', {"KOKKOSP_KERNEL_FILTER": "patterns"}).out
