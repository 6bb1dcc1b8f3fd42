"""What every connector shares: init and finalize, fences, settings and exported hooks."""

import re
import subprocess

import pytest
from harness import RELEASE, ROOT, library, play
from harness.reports import timer_rows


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
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    assert "KOKKOSCOPE_QUIET" in variables
    assert [name for name in variables if not re.search(rf"\b{name}\b", manual)] == []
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
def test_the_banners_that_other_projects_search_for_are_printed(tmp_path, tools, banner):
    (tmp_path / "patterns").write_text("a\n")
    assert banner in play(tmp_path, tools, 'k.kernel("a")', {"KOKKOSP_KERNEL_FILTER": "patterns"}).out
