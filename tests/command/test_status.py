"""`kokkoscope status`"""

import json
import os
import subprocess
import time

import pytest
from harness import environment, play, play_command, run
from harness.command import START_NS, kokkoscope, profile, save, words
from harness.mpi import mpirun, ranks_program
from harness.programs import marked_line

STEP = ("region", "step", 900)
WAITS = [STEP, ("mpi", "MPI_Allreduce", 840)]
STUCK = [STEP, ("for", "advect", 845)]
MOVING = [STEP, ("for", "advect", 0.002)]
ALSO_MOVING = [STEP, ("reduce", "dot", 0.001)]


def snapshot(rank, frames, size=4, age=1, cause="snapshot", after=None):
    def timed(kind, name, seconds):
        return {"kind": kind, "name": name, "ns": round(seconds * 1e9)}

    content = profile(3600, rank=rank, size=size, job="7.0", after=time.time() - START_NS / 1e9 - 3600 - age)
    if frames is None:
        return content
    activity = {"frames": [timed(*frame) for frame in frames]} | ({"after": timed(*after)} if after else {})
    partial = {
        "rank": rank,
        "cause": cause,
        "open": [frame[1] for frame in frames],
        "interval_ns": 60 * 10**9,
    }
    return {"partial": partial | {"activity": activity}} | content


def status(folder, *snapshots, options=()):
    return words(kokkoscope(save(folder, *snapshots), "status", *options, ".").out)


def job(folder, usual, odd, **options):
    """The status of four ranks, of which rank 2 is in the frames `odd` and the others in `usual`."""
    return status(
        folder, *(snapshot(2, odd, **options) if rank == 2 else snapshot(rank, usual) for rank in range(4))
    )


def test_the_rank_that_the_others_wait_for_comes_first(tmp_path):
    text = job(tmp_path, WAITS, STUCK)
    assert text.startswith("app, 4 ranks: running for 60 min, as of ")
    assert text.endswith(
        "The odd one is rank 2. It is in kernel `advect` for 14 min, with 3 other ranks waiting in MPI. "
        "To see its stack, run on node: gdb -p 102 -batch -ex 'thread apply all bt' "
        "Rank 2 (process 102 on node) for in 15 min region `step` 14 min kernel `advect` "
        "3 ranks (0-1, 3) for in 15 min region `step` 14 min MPI_Allreduce"
    )


@pytest.mark.parametrize(
    ("usual", "odd", "options", "finding"),
    [
        (WAITS, MOVING, {}, "for 2.00 ms, with 3 other ranks waiting in MPI"),
        (
            WAITS,
            [STEP],
            {"after": ("for", "pack", 800)},
            "in the program's own code for 13 min, after kernel `pack`",
        ),
        (
            WAITS,
            [STEP, ("mpi", "MPI_Recv", 850)],
            {},
            "in MPI_Recv for 14 min, with 3 other ranks standing still",
        ),
        (WAITS, None, {}, "It has finalized Kokkos, with 3 other ranks waiting in MPI. Look for a way out"),
        (WAITS, MOVING, {"cause": "SIGSEGV"}, "It got SIGSEGV in kernel `advect`."),
        (MOVING, None, {}, "It has finalized Kokkos, and 3 other ranks had not. Look for a way out"),
        (MOVING, MOVING, {"age": 630}, "wrote its last snapshot 10 min before the others"),
        (MOVING, MOVING, {"cause": "SIGTERM", "age": 30}, "It got SIGTERM in kernel `advect`."),
        (ALSO_MOVING, STUCK, {}, "for 14 min, while most ranks move on"),
        (MOVING, STUCK, {}, "for 14 min, while most ranks move on"),
        (MOVING, ALSO_MOVING, {}, "That may be chance. Ask again"),
    ],
)
def test_a_rank_that_differs_from_the_others_is_named_with_its_state(tmp_path, usual, odd, options, finding):
    text = job(tmp_path, usual, odd, **options)
    assert "The odd one is rank 2." in text and finding in text


def test_waiting_in_several_calls_still_points_at_the_rank_that_does_not(tmp_path):
    places = [WAITS, [STEP, ("mpi", "MPI_Wait", 840)], STUCK, [STEP, ("mpi", "MPI_Send", 840)]]
    assert "The odd one is rank 2." in status(tmp_path, *map(snapshot, range(4), places))


def test_without_mpi_calls_the_rank_that_is_still_at_work_is_odd(tmp_path):
    idle = (snapshot(rank, [STEP], after=("for", f"pack {rank}", 800)) for rank in (0, 1, 3))
    text = status(tmp_path, snapshot(2, STUCK), *idle)
    assert (
        "The odd one is rank 2." in text and "3 other ranks standing still in the program's own code" in text
    )


def test_a_job_has_not_finished_while_ranks_are_missing(tmp_path):
    assert status(tmp_path, snapshot(1, None)).startswith("app, 4 ranks: rank 1 finalized Kokkos after")


@pytest.mark.parametrize("places", [[MOVING, MOVING, ALSO_MOVING, ALSO_MOVING], [STUCK] * 4])
def test_no_rank_is_blamed_without_a_reason(tmp_path, places):
    assert "No rank stands out." in status(tmp_path, *map(snapshot, range(4), places))


@pytest.mark.parametrize(
    ("options", "state"),
    [
        (
            {"frames": STUCK, "age": 7500},
            "killed or suspended after 60 min: the last snapshot is 2 h 05 min old",
        ),
        ({"frames": STUCK, "cause": "SIGTERM"}, "got SIGTERM after 60 min"),
        ({"frames": None}, "ranks 0-1, 3 finalized Kokkos after 60 min"),
    ],
)
def test_the_first_line_says_whether_the_job_still_runs(tmp_path, options, state):
    text = status(tmp_path, *(snapshot(rank, **options) for rank in (0, 1, 3)))
    assert text.startswith(f"app, 4 ranks: {state}") and "There is no file of rank 2." in text


@pytest.mark.parametrize("options", [{"age": 7500}, {"cause": "SIGTERM"}])
def test_a_job_that_has_ended_is_told_in_the_past_and_gets_no_gdb_command(tmp_path, options):
    text = status(tmp_path, *(snapshot(rank, STUCK if rank == 2 else WAITS, **options) for rank in range(4)))
    assert "The odd one is rank 2. It was in kernel `advect` for 14 min" in text and "gdb" not in text


def test_a_rank_that_exits_inside_kokkos_has_not_finished(tmp_path):
    for rank, script in enumerate(["k.kernel('a')", "k.push('step'); libc.exit(7)"]):
        play(tmp_path, "kernel_timer", script, {"PMI_RANK": rank, "PMI_SIZE": 2}, code=None)
    text = status(tmp_path)
    assert ", 2 ranks: rank 1 exited without finalizing Kokkos after " in text and "finished" not in text


def test_a_rank_that_was_just_killed_on_this_machine_is_dead(tmp_path):
    command = play_command("k.begin('advect'); k.tool.kokkoscope_snapshot_v1(); print(flush=True); input()")
    env = {"KOKKOSCOPE_SNAPSHOT_SECONDS": 600, "KOKKOSCOPE_QUIET": 1, "PMI_SIZE": 2}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": tmp_path}
    with (
        subprocess.Popen(command, env=environment("kernel_timer", env | {"PMI_RANK": 0}), **pipes) as first,
        subprocess.Popen(command, env=environment("kernel_timer", env | {"PMI_RANK": 1}), **pipes) as second,
    ):
        first.stdout.readline(), second.stdout.readline()
        texts = [status(tmp_path)]
        second.kill()
        # The process stays a zombie, as under a launcher that has not noticed yet.
        os.waitid(os.P_PID, second.pid, os.WEXITED | os.WNOWAIT)
        texts.append(status(tmp_path))
        first.kill()
    assert "2 ranks: running for" in texts[0] and "died" not in texts[0]
    assert "without rank 1, as of" in texts[1]
    assert "The odd one is rank 1. It has died. In its last snapshot, it was in kernel `advect`" in texts[1]
    assert "2 ranks: died after" in status(tmp_path)


def test_a_process_id_of_another_machine_is_not_taken_for_a_dead_rank(tmp_path):
    content = snapshot(0, STUCK, size=1) | {"pid_scope": "elsewhere"}
    content["run"]["pid"] = 1 << 30
    assert status(tmp_path, content).startswith("app, 1 rank: running for")


def test_a_snapshot_of_the_first_release_has_no_times(tmp_path):
    old = profile(5, partial={"rank": 0, "cause": "snapshot", "open": ["step", "\x1b[2Jadvect"]})
    text = status(tmp_path, old)
    assert "had run for 5.00 s at its last snapshot" in text and text.endswith(
        "unknown step unknown \\x1b[2Jadvect"
    )


def test_10_000_ranks_make_one_screen(tmp_path):
    for rank in range(10_000):
        content = snapshot(rank, STUCK if rank == 7777 else WAITS, size=10_000, age=0)
        (tmp_path / f"node-{rank}.profile.json").write_text(json.dumps(content, separators=(",", ":")))
    text = kokkoscope(tmp_path, "status", ".").out
    assert "The odd one is rank 7777." in text and "9,999 ranks (0-7776, 7778-9999)" in text
    assert len(text.splitlines()) < 24


def test_the_last_run_is_shown_and_a_folder_without_snapshots_says_how_to_get_them(tmp_path):
    assert "KOKKOSCOPE_SNAPSHOT_SECONDS" in kokkoscope(tmp_path, "status", ".", code=2).err
    assert "also hold 1 other run" in status(
        tmp_path, profile(1, program="first"), snapshot(0, STUCK, size=1)
    )
    assert status(tmp_path, options=["--run", 1]).startswith("first, 1 rank: finished")


def test_a_snapshot_has_the_thread_that_is_at_work_or_the_time_since_the_last_frame(tmp_path):
    script = """
        def snap(name):
            k.tool.kokkoscope_snapshot_v1()
            os.system(f"cp *.profile.json {name}")
        k.push("step"); k.kernel("first"); time.sleep(0.05); snap("between")
        in_threads(1, lambda _: (k.begin("stuck", "scan"), time.sleep(0.05)))
        k.kernel("second"); snap("inside")
    """
    result = play(tmp_path, "kernel_timer", script, {"KOKKOSCOPE_PROFILE": 1})
    between, inside = (result.json(name)["partial"]["activity"] for name in ("between", "inside"))
    assert [frame["name"] for frame in between["frames"]] == ["step"] and between["after"]["name"] == "first"
    assert between["frames"][0]["ns"] >= between["after"]["ns"] >= 49e6
    [frame] = inside["frames"]
    assert (frame["kind"], frame["name"], "after" in inside) == ("scan", "stuck", False) and frame[
        "ns"
    ] >= 49e6


def test_a_real_job_that_hangs_has_its_stuck_rank_and_lines_named(tmp_path):
    command = [*map(str, mpirun("mpich", 3)), ranks_program("mpich"), "MKkm", "hang"]
    env = environment("space_time_stack", {"KOKKOSCOPE_SNAPSHOT_SECONDS": 0.2, "KOKKOSCOPE_MPI_CALLS": 1})
    with subprocess.Popen(command, cwd=tmp_path, env=env, stdout=subprocess.DEVNULL) as launcher:
        text, deadline = "", time.time() + 60
        while not ("`stuck`" in text and "2 other ranks waiting" in text) and time.time() < deadline:
            time.sleep(0.3)
            text = words(kokkoscope(tmp_path, "status", ".", code=None).out)
        launcher.terminate()
    assert "The odd one is rank 1. It is in kernel `stuck` for " in text
    assert f"kernel `stuck` in work at ranks.cpp:{marked_line('ranks', 'stuck')} " in text
    assert "MPI_Wait in work at ranks.cpp:" in text and "MPI_Allreduce in work at ranks.cpp:" in text


@pytest.mark.parametrize("flavour", ["mpich", "openmpi"])
@pytest.mark.parametrize("variable", ["KOKKOSCOPE_CATCH_SIGNALS", "KOKKOSCOPE_SNAPSHOT_SECONDS"])
def test_a_real_rank_that_calls_mpi_abort_is_named(tmp_path, flavour, variable):
    command = [*mpirun(flavour, 3), ranks_program(flavour), "MKkm", "sudden-abort"]
    run(tmp_path, "kernel_timer", command, {variable: 1}, code=7, timeout=60)
    text = words(kokkoscope(tmp_path, "status", ".").out)
    assert "called MPI_Abort" in text.partition(" ago ")[0] and "Rank 1 (process" in text
