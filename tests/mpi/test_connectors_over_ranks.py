"""The connectors' files and their merge in MPI_Finalize, under real Open MPI, MPICH and Intel MPI."""

import json
import re

import pytest
from harness import c_program, play, run
from harness.command import analysis
from harness.event_scripts import TOUR
from harness.mpi import FLAVOURS, WITH_INTEL, mpirun, ranks_program
from harness.reports import nodes_by_path, stack_rows, timer_rows

MERGE = {"KOKKOSCOPE_MPI": 1}
LAUNCHERS = ["openmpi", "mpich"]


def launch(folder, flavour, count, tools, words=(), env=None, code=0):
    result = run(folder, tools, [*mpirun(flavour, count), ranks_program(flavour), *words], env, code)
    assert code != 0 or f"sum of ranks: {count * (count - 1) // 2}\n" in result.out
    return result


def ranks_with_a_profile(result):
    return sorted(json.loads(path.read_text())["run"]["ranks"] for path in result.files("*.profile.json"))


@pytest.mark.parametrize("flavour", LAUNCHERS)
def test_by_default_rank_0_prints_and_every_rank_leaves_its_files(tmp_path, flavour):
    result = launch(tmp_path, flavour, 4, "kernel_timer")
    assert (result.out.count("Initialized"), result.out.count("Summary:"), result.warnings) == (1, 1, [])
    assert [
        timer_rows(path.read_text())["work", "ParFor"][1] for path in result.files("*.kernel-timer.txt")
    ] == [1] * 3
    assert ranks_with_a_profile(result) == [[[rank, rank]] for rank in range(4)]


def test_ranks_with_the_same_host_name_and_process_id_keep_their_files_apart(tmp_path):
    script = f"""
        import socket
        for ending in "profile.json", "mem_events":
            with open(f"{{socket.gethostname()}}-{{os.getpid()}}.{{ending}}", "w") as file:
                file.write("theirs")
        exec({TOUR!r})
    """
    result = play(
        tmp_path, ["chain", "space_time_stack", "memory_events"], script, {"PMI_RANK": 5, "PMI_SIZE": 8}
    )
    assert [path.read_text() for path in result.files() if path.stat().st_size == 6] == ["theirs"] * 2
    assert result.json("*-rank5.profile.json")["run"]["size"] == 8 and "mesh" in result.text(
        "*-rank5.mem_events"
    )
    assert result.out == ""


@pytest.mark.parametrize(
    ("flavour", "count"), [*((flavour, 4) for flavour in WITH_INTEL), *((name, 16) for name in LAUNCHERS)]
)
def test_the_merge_gives_one_report_from_each_tool(tmp_path, flavour, count):
    tools = ["chain", "space_time_stack", "kernel_timer", "hwm"]
    result = launch(
        tmp_path,
        flavour,
        count,
        tools,
        env=MERGE | {"KOKKOSCOPE_STACK_THRESHOLD": 0, "KOKKOSCOPE_MPI_TIMEOUT": 60},
    )
    assert (result.out.count("BEGIN KOKKOS"), result.out.count("Summary:"), result.warnings) == (1, 1, [])
    calls = {name: calls for _, name, _, calls, _ in stack_rows(result.out)}
    assert (calls["work"], calls["only on the last rank"], timer_rows(result.out)["work", "ParFor"][1]) == (
        count,
        1,
        count,
    )
    assert "MAX MEMORY ALLOCATED: 32768.0 kB\nMPI RANK WITH MAX MEMORY: 2\n" in result.out
    assert f"KokkosP: MPI RANK WITH MAX MEMORY: 2 (of {count} ranks)" in result.out
    profile = result.json("*")
    assert profile["run"]["ranks"] == [[0, count - 1]]
    assert nodes_by_path(profile)["only on the last rank"]["host"]["ranks"]["slowest"] == count - 1


@pytest.mark.parametrize("flavour", LAUNCHERS)
def test_ranks_of_1_s_and_3_s_are_50_percent_out_of_balance(tmp_path, flavour):
    result = launch(tmp_path, flavour, 2, "space_time_stack", ["MKkm", "none", 1], MERGE)
    [imbalance] = [shares[2] for _, name, _, _, shares in stack_rows(result.out) if name == "work"]
    assert imbalance == pytest.approx(50, abs=3) and re.search(
        r"\|-> 2\.0\de\+00 sec .* 2 work \[for\]", result.out
    )


def test_the_loop_of_a_merged_run_adds_up_though_a_rank_reaches_it_late(tmp_path):
    launch(
        tmp_path, "mpich", 2, "space_time_stack", ["MKWkm", "none", 0], MERGE | {"KOKKOSCOPE_MPI_CALLS": 1}
    )
    found = analysis(tmp_path)
    host = found["loop"]["host"]
    shares = [host[part] / host["wall"] for part in ("kernels", "copies", "fences", "mpi", "gaps")]
    assert sum(shares) == pytest.approx(1, abs=0.03) and [it["rank"] for it in found["ranks"]] == [0, 1]


@pytest.mark.parametrize("flavour", FLAVOURS)
@pytest.mark.parametrize("order", ["MKmk", "KMkm", "KMmk"])
def test_the_merge_works_in_any_order_of_mpi_and_kokkos(tmp_path, flavour, order):
    result = launch(tmp_path, flavour, 3, ["chain", "kernel_timer", "hwm"], [order], MERGE)
    assert (result.out.count("Summary:"), timer_rows(result.out)["work", "ParFor"][1], result.warnings) == (
        1,
        3,
        [],
    )
    assert result.out.count("High water mark") == 1 and ranks_with_a_profile(result) == [[[0, 2]]]


@pytest.mark.parametrize("flavour", LAUNCHERS)
@pytest.mark.parametrize("count", [4, 16])
def test_a_rank_that_aborts_leaves_its_results_and_no_hang(tmp_path, flavour, count):
    result = launch(tmp_path, flavour, count, "space_time_stack", ["MKkm", "abort"], MERGE, code=None)
    assert result.code != 0 and [[1, 1]] in ranks_with_a_profile(result)


@pytest.mark.parametrize("flavour", FLAVOURS)
@pytest.mark.parametrize("fault", ["exit", "finalize-exit", "sudden-abort"])
def test_a_rank_that_leaves_before_the_merge_keeps_its_profile(tmp_path, flavour, fault):
    tools = ["chain", "space_time_stack", "kernel_timer", "hwm"]
    result = launch(tmp_path, flavour, 3, tools, ["MKkm", fault], MERGE, code=None)
    profiles = [json.loads(path.read_text()) for path in result.files("*.profile.json")]
    [own] = [profile for profile in profiles if profile["run"]["ranks"] == [[1, 1]]]
    assert result.code != 0 and nodes_by_path(own)["step/work"]["host"]["calls"] == 1
    assert own.get("partial", {}).get("cause") == ("MPI_Abort" if fault == "sudden-abort" else None)
    assert len(result.files(f"*-{own['run']['pid']}.*.txt")) == 3


@pytest.mark.parametrize("flavour", LAUNCHERS)
def test_a_rank_that_comes_too_late_leaves_each_rank_its_own_results(tmp_path, flavour):
    result = launch(
        tmp_path, flavour, 4, "kernel_timer", ["MKkm", "late"], MERGE | {"KOKKOSCOPE_MPI_TIMEOUT": 0.5}
    )
    assert ranks_with_a_profile(result) == [[[rank, rank]] for rank in range(4)]
    assert (
        result.out.count("Summary:") == 1 and "did not reach MPI_Finalize within 0.5 s" in result.warnings[0]
    )


@pytest.mark.parametrize("flavour", LAUNCHERS)
def test_a_rank_without_the_tool_does_not_hang_the_others(tmp_path, flavour):
    program = ranks_program(flavour)
    command = [
        *mpirun(flavour, 3),
        program,
        ":",
        "-n",
        1,
        "env",
        "-u",
        "KOKKOS_TOOLS_LIBS",
        "-u",
        "KOKKOS_PROFILE_LIBRARY",
        program,
    ]
    result = run(tmp_path, "kernel_timer", command, MERGE | {"KOKKOSCOPE_MPI_TIMEOUT": 0.5})
    assert "sum of ranks: 6" in result.out and ranks_with_a_profile(result) == [
        [[rank, rank]] for rank in range(3)
    ]


def test_a_program_that_never_finalizes_mpi_gets_its_report_at_exit(tmp_path):
    result = launch(tmp_path, "mpich", 1, "kernel_timer", ["MKk"], MERGE, code=None)
    assert result.out.count("Summary:") == 1 and "without MPI_Finalize" in result.warnings[0]


@pytest.mark.parametrize(
    ("mpi", "cause"), [("unknown", "this MPI is not"), ("none", "has loaded no MPI library")]
)
def test_an_unknown_mpi_or_none_gives_one_warning_and_the_usual_report(tmp_path, mpi, cause):
    unknown = c_program("unknown_mpi", ["-shared", "-fPIC"], "libunknown_mpi.so")
    env = {"LD_PRELOAD": unknown} if mpi == "unknown" else {}
    result = play(tmp_path, "kernel_timer", TOUR, MERGE | env)
    [warning] = result.warnings
    assert cause in warning and ("advect", "ParFor") in timer_rows(result.out)


def test_kernels_after_mpi_finalize_do_not_replace_the_merged_files(tmp_path):
    env = MERGE | {"KOKKOS_TOOLS_TIMER_JSON": 1}
    result = launch(tmp_path, "mpich", 3, "kernel_timer", ["MKmLk"], env)
    [warning] = result.warnings
    assert "kernels ran after MPI_Finalize" in warning and ("afterwards", "ParFor") in timer_rows(result.out)
    assert ranks_with_a_profile(result) == [[[0, 2]]] and result.json("*[0-9].json")["ranks"] == 3


def test_the_merge_removes_the_snapshots_and_no_later_one_replaces_it(tmp_path):
    env = MERGE | {"KOKKOSCOPE_SNAPSHOT_SECONDS": 0.02}
    result = launch(tmp_path, "mpich", 3, ["chain", "kernel_timer", "hwm"], ["MKSmSk"], env)
    profile = result.json("*")
    assert profile["run"]["ranks"] == [[0, 2]] and "partial" not in profile


def test_a_region_around_mpi_finalize_is_no_fault(tmp_path):
    result = launch(tmp_path, "mpich", 2, "kernel_timer", ["KRMmrk"], MERGE)
    assert (timer_rows(result.out)["main", "Region"][1], result.warnings) == (2, [])


def test_tools_merge_in_one_order_whichever_event_a_rank_starts_with(tmp_path):
    result = launch(tmp_path, "mpich", 2, ["chain", "hwm", "kernel_timer"], ["KMkm", "uneven"], MERGE)
    assert result.warnings == [] and "(of 2 ranks)" in result.out and "2 ranks, summed" in result.out


PEAKS = r"consumption: (\d+) kB\n  Max: (\d+), Min: (\d+), Ave: (\d+) kB\n"


@pytest.mark.parametrize(("tool", "env"), [("space_time_stack", MERGE), ("hwm", MERGE), ("hwm_mpi", {})])
def test_the_peaks_of_all_ranks_directly_follow_the_high_water_mark(tmp_path, tool, env):
    result = launch(tmp_path, "mpich", 4, tool, env=env)
    [(mark, most, least, mean)] = [map(int, line) for line in re.findall(PEAKS, result.out)]
    # Rank 2 alone has a view of 32 MiB.
    assert mark == most and most - least == pytest.approx(32768, abs=4096)
    assert mean - least == pytest.approx(32768 / 4, abs=2048)
    assert "alone" not in result.out and result.warnings == []


@pytest.mark.parametrize("tool", ["space_time_stack", "hwm", "kernel_timer"])
@pytest.mark.parametrize("size", [1, 4])
def test_figures_that_are_rank_0s_alone_say_so(tmp_path, tool, size):
    out = play(tmp_path, tool, TOUR, {"PMI_RANK": 0, "PMI_SIZE": size}).out
    assert ("All figures above are rank 0's alone, of 4 ranks.\n" in out) == (size > 1)
    assert [len(set(line)) for line in re.findall(PEAKS, out)] == [1] * (tool != "kernel_timer")


def test_hwm_mpi_without_mpi_gives_one_notice_and_its_lines(tmp_path):
    result = play(tmp_path, "hwm_mpi", TOUR)
    [warning] = result.warnings
    assert "no MPI library" in warning and "KOKKOSCOPE_MPI" not in warning and re.search(PEAKS, result.out)


@pytest.mark.parametrize("flavour", FLAVOURS)
@pytest.mark.parametrize("order", ["MKkm", "TKkm", "KTmk"])
def test_where_the_program_serializes_its_calls_the_merge_waits_for_mpi_finalize(tmp_path, flavour, order):
    spy = c_program("mpi_spy", ["-shared", "-fPIC"], "spy.so")
    program = ["env", f"LD_PRELOAD={spy}", "stdbuf", "-o0", ranks_program(flavour), order]
    tools = ["chain", "kernel_timer", "hwm"]
    alone = run(tmp_path, tools, [*mpirun(flavour, 1), *program], MERGE).out
    assert alone.count("a tool calls MPI") == 2
    assert (alone.index("sum of ranks") < alone.index("a tool calls MPI")) == ("T" in order)
    result = launch(tmp_path / "merged", flavour, 3, tools, [order], MERGE)
    assert "3 ranks, summed" in result.out and "(of 3 ranks)" in result.out and result.warnings == []
