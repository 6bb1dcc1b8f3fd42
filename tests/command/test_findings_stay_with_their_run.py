"""The report of a run has the DualView findings of that run, and no others."""

import json

import pytest
from harness import play
from harness.command import analysis, kokkoscope, profile, report, save, save_findings

BOTH = ["chain", "dualview_checker", "space_time_stack"]


def checked(folder, tools, error=None, **env):
    """A process that syncs a DualView. With the label of an `error`, it then modifies both sides."""
    label = error or "clean"
    script = f"""
        k.alloc("{label}", 0x1000, 64, "Cuda"); k.alloc("{label}_mirror", 0x9000, 64)
        k.modify("{label}_mirror", 0x9000, False)
        k.copy(("Cuda", "{label}", 0x1080), ("Host", "{label}_mirror", 0x9080), 64)
        k.sync("{label}", 0x1000, True)
        if {bool(error)}:
            k.modify("{label}", 0x1000, True); k.modify("{label}_mirror", 0x9000, False)
    """
    return play(folder, tools, script, {"KOKKOSCOPE_PROFILE": 1} | env)


def errors(folder, *options):
    findings = analysis(folder, *options)["dualview"]["findings"]
    return sorted({it["label"] for it in findings if it["severity"] != "advice"})


def merged(rank, pid, **more):
    content = profile(1, rank=rank, size=2, **more)
    content["run"] |= {"ranks": [[0, 1]], "pid": pid}
    content["wall"]["calls"] = 2
    return content


def save_findings_of(folder, label, process, run):
    save_findings(folder, label, process, run["ranks"][0][0])
    path = folder / f"node-{process}.dualview.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"run": run}))


@pytest.mark.parametrize("tools", ["dualview_checker", BOTH])
def test_a_clean_rerun_does_not_show_the_old_error(tmp_path, tools):
    checked(tmp_path, tools, "rho")
    checked(tmp_path, tools)
    assert (errors(tmp_path, "--run=1"), errors(tmp_path, "--run=last")) == (["rho"], [])
    assert "2 different runs" in kokkoscope(tmp_path, "report", ".", code=2).err


def test_a_run_of_the_checker_alone_is_a_run_beside_those_with_profiles(tmp_path):
    checked(tmp_path, BOTH, "rho")
    checked(tmp_path, "dualview_checker", "flux")
    checked(tmp_path, "space_time_stack")
    assert [errors(tmp_path, f"--run={number}") for number in (1, 2)] == [["rho"], ["flux"]]
    assert analysis(tmp_path, "--run=last")["dualview"] is None


def test_the_ranks_of_the_checker_alone_are_one_run_and_a_missing_one_is_named(tmp_path):
    for rank, error in enumerate([None, "rho"]):
        checked(tmp_path, "dualview_checker", error, PMI_RANK=rank, PMI_SIZE=3)
    assert errors(tmp_path) == ["rho"] and "Missing ranks: 2 (1 of 3)" in report(tmp_path)


def test_a_merged_profile_takes_the_findings_of_its_own_ranks(tmp_path):
    for after, labels in enumerate([("old", "older"), ("new", "newer")]):
        save(tmp_path, merged(0, 100, after=60 * after))
        for rank, label in enumerate(labels):
            save_findings_of(tmp_path, label, label, profile(1, rank=rank, size=2, after=60 * after)["run"])
    assert [errors(tmp_path, f"--run={number}") for number in (1, 2)] == [["old", "older"], ["new", "newer"]]


def test_a_rank_that_was_killed_before_its_profile_keeps_its_findings(tmp_path):
    save(tmp_path, profile(1, rank=0, size=2))
    save_findings_of(tmp_path, "rho", 7, profile(0.5, rank=1, size=2)["run"])
    assert errors(tmp_path) == ["rho"] and "Missing ranks: 1 " in report(tmp_path)


def test_a_process_id_that_comes_again_does_not_bring_the_old_findings(tmp_path):
    save_findings_of(tmp_path, "rho", 0, profile(1)["run"])
    save(tmp_path, profile(1, after=60))
    assert errors(tmp_path, "--run=1") == ["rho"] and analysis(tmp_path, "--run=2")["dualview"] is None


def test_findings_that_name_no_run_stay_with_their_merged_profile(tmp_path):
    save(tmp_path, merged(0, 100), merged(0, 200, after=60))
    save_findings(tmp_path, "rho", process=0)
    save_findings(tmp_path, "flux", process=9, rank=1)
    assert (
        errors(tmp_path, "--run=1") == ["flux", "rho"] and analysis(tmp_path, "--run=2")["dualview"] is None
    )


def test_findings_that_name_no_run_are_older_than_those_that_do(tmp_path):
    save_findings(tmp_path, "rho")
    assert errors(tmp_path) == ["rho"]
    checked(tmp_path, "dualview_checker")
    assert (errors(tmp_path, "--run=1"), errors(tmp_path, "--run=last")) == (["rho"], [])
