"""One file that cannot be read does not block the rest of its folder."""

import json

import pytest
from harness import play, play_command
from harness.command import analysis, kernel, kokkoscope, profile, report, save, save_findings, words

DAMAGE = {
    "is empty": lambda text: "",
    "is truncated: EOF while parsing a string": lambda text: text[: text.index("kernel_ns")],
    # This cut file ends with a line break, as a whole file does.
    "is truncated: EOF while parsing an object": lambda text: text[: text.index(', "kernel_ns')] + "\n",
    "is not a Kokkoscope profile": lambda text: "\0" * len(text),
    "has format version 99": lambda text: text.replace('"version": 1', '"version": 99') + "\n",
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_report_and_status_name_the_damaged_file_and_show_the_other_ranks(tmp_path, cause):
    save(tmp_path, *(profile(1, kernel("a", 0.5), rank=rank, size=3) for rank in range(3)))
    path = tmp_path / "node-1.profile.json"
    path.write_text(DAMAGE[cause](path.read_text()))
    text, status = words(report(tmp_path)), words(kokkoscope(tmp_path, "status", ".").out)
    assert text.startswith("app, 2 ranks") and "Missing ranks: 1 (1 of 3)" in text
    assert all(f"Left out: ./node-1.profile.json {cause}" in it for it in (text, status))
    assert "There is no readable file of rank 1." in status


def test_run_gives_its_summary_beside_a_damaged_file(tmp_path):
    (tmp_path / "old.profile.json").touch()
    summary = words(kokkoscope(tmp_path, "run", "--output=.", *play_command("k.kernel('advect', 0.01)")).err)
    assert "old.profile.json is empty" in summary and "advect" in summary and "Page: " in summary


def test_a_cut_copy_makes_no_run_of_its_own(tmp_path):
    save(tmp_path, profile(1, kernel("a", 0.5)))
    (tmp_path / "cut.profile.json").write_text(json.dumps(profile(1, after=60))[:-40])
    assert analysis(tmp_path)["kernels"][0]["name"] == "a"


def test_damaged_findings_and_dat_files_are_left_out_too(tmp_path):
    play(tmp_path, "kernel_timer", "k.kernel('a')", {"KOKKOS_TOOLS_TIMER_BINARY": 1})
    save_findings(tmp_path, "rho")
    for name in "z.dat", "z.dualview.json":
        (tmp_path / name).touch()
    found = analysis(tmp_path)
    assert found["kernels"][0]["name"] == "a"
    left_out = [it for it in found["warnings"] if it.startswith("Left out")]
    assert left_out == ["Left out: ./z.dat is empty", "Left out: ./z.dualview.json is empty"]


@pytest.mark.parametrize("command", ["report", "status"])
def test_a_folder_of_only_damaged_files_is_an_error_that_counts_them(tmp_path, command):
    for number in range(5):
        (tmp_path / f"{number}.profile.json").touch()
    error = kokkoscope(tmp_path, command, ".", code=2).err
    assert error.count("is empty") == 3 and "2 more files cannot be read" in error


def test_a_trace_has_the_timelines_of_the_other_ranks(tmp_path):
    play(tmp_path, "chrome_tracing", "k.kernel('advect')", {"PMI_RANK": 0, "PMI_SIZE": 2})
    (tmp_path / "node-9-1.json").touch()
    done = kokkoscope(tmp_path, "report", "--format=trace", ".")
    assert "advect" in [event["name"] for event in json.loads(done.out)]
    assert done.err == "kokkoscope: Left out: ./node-9-1.json is empty\n"
