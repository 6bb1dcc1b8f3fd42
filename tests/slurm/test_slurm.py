"""Jobs under a real Slurm. Run by `make test-slurm`."""

import json
import re

import pytest
from cluster import running_cluster, wait_for
from harness import RELEASE, kokkos_program, run
from harness.command import kokkoscope, report, words
from harness.mpi import ranks_program
from harness.programs import marked_line

LOAD = 'eval "$(kokkoscope env --output out)"'
LOOPBACK = {"MPIR_CVAR_CH4_NETMOD": "ofi", "FI_PROVIDER": "sockets", "FI_SOCKETS_IFACE": "lo"}


@pytest.fixture(scope="module")
def cluster():
    with running_cluster() as variables:
        programs = {"RANKS": ranks_program("mpich"), "HEAT": kokkos_program("heat")}
        yield variables | programs | LOOPBACK | {"PATH": f"{RELEASE}:{variables['PATH']}"}


class Jobs:
    def __init__(self, folder, env):
        self.folder, self.env, self.out = folder, env, folder / "out"

    def command(self, *words):
        return run(self.folder, (), words, self.env).out

    def submit(self, script, *options):
        (self.folder / "job.sh").write_text(f"#!/bin/bash\nset -e\n{script}\n")
        return self.command("sbatch", "--parsable", *options, "job.sh").strip()

    def finish(self, job, state="COMPLETED"):
        """Returns what the job has printed."""
        wait_for(lambda: not self.command("squeue", "-hj", job), 240)
        log = "".join(path.read_text() for path in self.folder.glob(f"slurm-{job}*.out"))
        assert set(re.findall(r"JobState=(\w+)", self.command("scontrol", "show", "job", job))) == {state}, (
            log
        )
        return log

    def status(self):
        return words(kokkoscope(self.folder, "status", "out", code=None).out)

    def runs(self):
        """The job name, program and number of ranks of each run, the oldest first. None may lack a rank."""
        found = []
        while (
            done := kokkoscope(self.out, "report", "-f", "json", "--run", len(found) + 1, ".", code=None)
        ).out:
            content = json.loads(done.out)
            assert not any("Missing" in warning for warning in content["analysis"]["warnings"])
            found.append(
                (content["run"]["job"], content["run"]["program"].split("/")[-1], content["wall"]["calls"])
            )
        assert sum(ranks for *_, ranks in found) >= len(list(self.out.glob("*.profile.json")))
        return found


@pytest.fixture
def jobs(tmp_path, cluster):
    return Jobs(tmp_path, cluster)


def test_each_step_is_a_run_also_at_the_same_time(jobs):
    steps = "srun $RANKS\nsrun -n2 --exact $RANKS & srun -n2 --exact $RANKS; wait\nsrun -n1 $HEAT"
    job = jobs.submit(f"{LOAD}\n{steps}", "--ntasks=4")
    assert jobs.finish(job).count("sum of ranks: 1\n") == 2
    sizes = [("ranks-mpich-4.5", 4), ("ranks-mpich-4.5", 2), ("ranks-mpich-4.5", 2), ("heat-4.5", 1)]
    runs = jobs.runs()
    assert [run[1:] for run in runs] == sizes and len({run[0] for run in runs}) == 4


@pytest.mark.parametrize("line", ["kokkoscope run -- srun $RANKS", "srun kokkoscope run -- $RANKS"])
def test_run_gives_one_summary_inside_and_outside_srun(jobs, line):
    log = jobs.finish(jobs.submit(f"{line}\n{line}", "--ntasks=3"))
    assert log.count("ranks-mpich-4.5, 3 ranks: ") == 2 and "Missing" not in log and "warning" not in log
    assert len(list(jobs.folder.glob("kokkoscope-*/report.html"))) == 2


def test_a_batch_script_without_srun_is_one_process(jobs):
    log = jobs.finish(jobs.submit(f"kokkoscope run -- $HEAT\n{LOAD}\n$HEAT", "--ntasks=4"))
    assert "\nheat-4.5: " in log and "Missing" not in log
    assert [run[1:] for run in jobs.runs()] == [("heat-4.5", 1)]


@pytest.mark.parametrize(("line", "ranks"), [("srun $RANKS", 2), ("$HEAT", 1)])
def test_the_tasks_of_an_array_share_a_folder_and_no_run(jobs, line, ranks):
    jobs.finish(jobs.submit(f"{LOAD}\n{line}", "--ntasks=2", "--array=1-3"))
    assert [run[2] for run in jobs.runs()] == [ranks] * 3


def test_the_tasks_of_an_array_each_get_their_own_summary(jobs):
    log = jobs.finish(jobs.submit("kokkoscope run -- srun $RANKS", "--ntasks=2", "--array=1-3"))
    assert log.count(", 2 ranks: ") == len(list(jobs.folder.glob("kokkoscope-*/report.html"))) == 3


def test_the_merge_inside_mpi_finalize_leaves_one_file(jobs):
    script = f"KOKKOS_TOOLS_LIBS={RELEASE}/libkp_hwm_mpi.so srun $RANKS\n{LOAD}\nKOKKOSCOPE_MPI=1 srun $RANKS"
    assert "(of 4 ranks)" in jobs.finish(jobs.submit(script, "--ntasks=4"))
    assert [run[2] for run in jobs.runs()] == [4] and len(list(jobs.out.iterdir())) == 1


def test_compare_takes_turns_with_srun(jobs):
    line = 'kokkoscope compare --runs 3 "srun $RANKS MKkm none 0.05" "srun $RANKS MKkm none 0.3"'
    log = words(jobs.finish(jobs.submit(line, "--ntasks=2")))
    assert "2 ranks, 3 runs" in log and "Slower: " in log


@pytest.mark.parametrize("end", ["TIMEOUT", "CANCELLED"])
def test_a_job_that_is_ended_leaves_each_ranks_partial_profile(jobs, end):
    job = jobs.submit(
        f"{LOAD}\nKOKKOSCOPE_SNAPSHOT_SECONDS=1 srun $RANKS MKkm hang", "--ntasks=4", "--time=1"
    )
    wait_for(lambda: "running" in jobs.status() and "3 other ranks waiting" in jobs.status())
    if end == "CANCELLED":
        jobs.command("scancel", job)
    jobs.finish(job, end)
    assert [run[2] for run in jobs.runs()] == [4]
    assert "Partial profile (SIGTERM on rank 0)" in report(jobs.out)
    text = jobs.status()
    assert "4 ranks: got SIGTERM" in text and "The odd one is rank 1. It was in kernel `stuck`" in text
    assert f"ranks.cpp:{marked_line('ranks', 'stuck')} " in text and text.count(": at SIGTERM") == 3


def test_a_job_that_is_killed_leaves_its_snapshots(jobs):
    job = jobs.submit(f"{LOAD}\nKOKKOSCOPE_SNAPSHOT_SECONDS=0.5 srun $RANKS MKkm hang", "--ntasks=4")
    wait_for(lambda: "3 other ranks waiting" in jobs.status())
    jobs.command("scancel", "--signal=KILL", f"{job}.0")
    wait_for(lambda: "4 ranks: died after" in jobs.status())
    assert "The odd one is rank 1." in jobs.status() and [run[2] for run in jobs.runs()] == [4]
