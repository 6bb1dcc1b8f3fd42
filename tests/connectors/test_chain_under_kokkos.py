"""The chain, the filter and the sampler under real Kokkos."""

import re
from collections import Counter

import pytest
from harness import kokkos_program, library, perfetto, run
from harness.probe_tools import calls, kernels, probe


def logger_counts(result):
    lines = re.findall(
        r"^KokkosP: ((?:Exec|Enter|Exit|Alloc|Dealloc|Deep|DualView[MS]| ).*)", result.out, re.M
    )
    return Counter(re.sub(r"0x\w+|\d+", "", line) for line in lines)


def timer_counts(result):
    return Counter(
        {name: int(n) for name, n in re.findall(r"^- (.*)\n \(\w+\) +\S+ (\d+) ", result.out, re.M)}
    )


def stack_counts(result):
    rows = re.findall(r"^([| ]*\|->) \S+ sec .* (\d+) ([^\d].* \[\w+\])$", result.out, re.M)
    return Counter(rows)


def memory_counts(result):
    events = re.findall(r"0x\w+ +(-?\d+) +(\S+) (\w+) +(.*)", result.text("*.mem_events"))
    return Counter(events)


def checker_counts(result):
    findings = result.json("*.dualview.json")["findings"]
    return Counter({(finding["rule"], finding["label"]): finding["count"] for finding in findings})


def probe_counts(result):
    kernels(result, "a")
    return Counter(re.sub(r"0x\w+|\d+", "", call) for call in calls(result, "a"))


COUNTS = {
    "kernel_logger": logger_counts,
    "kernel_timer": timer_counts,
    "space_time_stack": stack_counts,
    "memory_events": memory_counts,
    "dualview_checker": checker_counts,
    "probe": probe_counts,
}


def run_with(folder, names, threads):
    tools = [probe("a") if name == "probe" else name for name in names]
    program = kokkos_program("stacked_app", flags=["-DWITH_DUAL_VIEWS"], variant="-dual")
    # The argument 0 is the stack's threshold, so that no row is too small to be shown.
    return run(folder, tools, [program, threads, "--kokkos-tools-args=0"])


@pytest.fixture(scope="module", params=[1, 4], ids=["1 thread", "4 threads"])
def threads(request):
    return request.param


@pytest.fixture(scope="module")
def together(tmp_path_factory, threads):
    return run_with(tmp_path_factory.mktemp("together"), ["chain", *COUNTS], threads)


@pytest.mark.parametrize("tool", COUNTS)
def test_a_tool_in_a_chain_of_six_counts_what_it_counts_alone(tmp_path, together, threads, tool):
    assert COUNTS[tool](together) == COUNTS[tool](run_with(tmp_path, [tool], threads)) != Counter()


def test_a_chain_of_six_tools_counts_the_work_of_every_thread(together, threads):
    assert timer_counts(together)["sum"] == kernels(together, "a").count("sum") == 30 * threads
    assert checker_counts(together).total() == threads
    assert [warning for warning in together.warnings if "dualview-checker" not in warning] == []


@pytest.mark.parametrize("version", ["3.4", "4.5"])
def test_the_filter_and_the_sampler_hold_back_kernels_from_the_tools_to_their_right(tmp_path, version):
    (tmp_path / "kernels.txt").write_text("s.*\n")
    env = {"KOKKOSP_KERNEL_FILTER": "kernels.txt", "KOKKOS_TOOLS_SAMPLER_SKIP": 2}
    command = [kokkos_program("stacked_app", version), 1, "--kokkos-tools-args=0"]

    result = run(tmp_path, ["kernel_filter", "kernel_timer"], command, env)
    assert timer_counts(result) == {"step": 30, "scale": 30, "sum": 30}

    result = run(tmp_path, ["kernel_filter", "kokkos_sampler", "kernel_timer", probe("a")], command, env)
    assert timer_counts(result) == {"step": 30, "scale": 10, "sum": 10}
    assert Counter(kernels(result, "a")) == {"scale": 10, "sum": 10}

    tools = ["chain", "kernel_logger", "kernel_filter", "kernel_timer", "space_time_stack"]
    result = run(tmp_path, tools, command, env)
    assert result.out.count("    fill\n") == 30
    assert timer_counts(result) == {"step": 30, "scale": 30, "sum": 30}
    assert "30 scale [for]" in result.out
    assert "fill [for]" not in result.out
    assert result.warnings == []


def test_the_list_may_come_from_the_command_line(tmp_path):
    flag = f"--kokkos-tools-libs={library('chain')};libkp_kernel_timer.so;libkp_chrome_tracing.so"
    result = run(tmp_path, [], [kokkos_program("stacked_app"), 3, flag])
    assert timer_counts(result)["sum"] == 90
    sql = "select count(*) from slice where name = 'sum' and depth = 1 group by track_id"
    assert perfetto.query(result.file("*.json"), sql) == [[(30,)] * 3]


def test_help_reaches_every_tool_and_nothing_is_reported(tmp_path):
    tools = ["chain", "kernel_filter", "kernel_timer", "chrome_tracing", probe("a")]
    result = run(tmp_path, tools, [kokkos_program("stacked_app"), "--kokkos-tools-help"])
    assert "KOKKOSP_KERNEL_FILTER" in result.out
    assert [call for call in calls(result, "a") if call in ("help", "finalize")] == ["help", "finalize"]
    assert "Summary" not in result.out
    assert result.files() == []
