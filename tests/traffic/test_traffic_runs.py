"""`--tool traffic` in each format, over ranks, and on programs that it cannot count."""

import json
import os
import re
import subprocess

import pytest
from harness import environment, kokkos_program, run
from harness.command import analysis, kokkoscope, report, save, words
from harness.mpi import mpirun
from playwright.sync_api import expect
from traffic_cases import count, kernel, marked_line, program, stored

TIME = re.compile(r"\d (ns|µs|ms|s)\b")


def test_the_summary_and_the_reports_have_the_advice_and_no_time(tmp_path):
    summary = count(tmp_path, "row_sums").err
    for text in (summary, report(tmp_path), report(tmp_path, "markdown")):
        assert "A layout that does not fit the threads: ~" in words(text) and marked_line("row_sums") in text
        assert not TIME.search(text), text
    assert "For this input, the kernels need ~" in summary
    assert "traffic_wasted_bytes" in report(tmp_path, "csv").splitlines()[0]
    profile = stored(tmp_path)
    assert profile["wall"]["total_ns"] == 0 and all(
        node["host"]["total_ns"] == 0 for node in profile["nodes"]
    )


def test_the_page_has_the_advice_the_kernels_and_the_source_of_a_line(tmp_path, page):
    count(tmp_path, "row_sums")
    (tmp_path / "page.html").write_text(report(tmp_path, "html", "--embed-source"))
    page.goto((tmp_path / "page.html").as_uri())
    expect(page.locator("#advice .card")).to_contain_text([marked_line("row_sums")])
    expect(page.locator("#advice .badge")).to_contain_text("wasted")
    expect(page.locator("#traffic-of-the-kernels td.name .label").first).to_have_text("row_sums")
    page.locator("#lines-that-ask-for-parts-of-sectors td.name .label").first.click()
    expect(page.locator("#lines-that-ask-for-parts-of-sectors")).to_contain_text("sum += a(i, j)")
    assert not TIME.search(page.locator("main").inner_text())


def test_a_label_stays_text(tmp_path, page):
    count(tmp_path / "run", "row_sums")
    text = json.dumps(stored(tmp_path / "run")).replace('"a"', json.dumps("<b>\x1b[31m</script>"))
    folder = save(tmp_path / "odd", json.loads(text))
    assert "\x1b" not in report(folder) and "<b>" in report(folder)
    (folder / "page.html").write_text(report(folder, "html"))
    page.goto((folder / "page.html").as_uri())
    expect(page.locator("#advice .remedy")).to_contain_text("</script>")


def test_ranks_add_up_and_advice_is_per_rank(tmp_path):
    count(tmp_path / "one", "row_sums", "same_data")
    assert "2 ranks" in count(tmp_path / "two", "row_sums", "same_data", launcher=mpirun("mpich", 2)).err
    one, two = (tmp_path / name for name in ("one", "two"))
    assert kernel(two, "row_sums") == {name: 2 * value for name, value in kernel(one, "row_sums").items()}
    assert analysis(two)["advice"] == analysis(one)["advice"]


def test_the_json_can_be_read_again(tmp_path):
    count(tmp_path / "run", "gather", "fence_after_copy")
    again = save(tmp_path / "again", json.loads(report(tmp_path / "run", "json")))
    assert analysis(again) == analysis(tmp_path / "run")


def test_without_the_command_the_tool_names_its_file(tmp_path):
    result = run(tmp_path, "traffic", [program(), "slow", 256, 6, "row_sums"])
    assert (
        f"kokkoscope report {result.file('*.profile.json')}" in result.out and "sanitizer" not in result.err
    )


def test_a_program_of_another_build_is_told_how_to_build(tmp_path):
    result = kokkoscope(tmp_path, "run", "--tool", "traffic", "--", kokkos_program("heat"))
    assert "No traffic was counted: the program does not run on the fake GPU" in words(result.err)
    assert "`kokkoscope cmake -S . -B build-fake" in words(result.err) and "No advice" not in result.err


def test_a_program_without_its_instrumentation_is_told_so(tmp_path):
    result = count(tmp_path, "row_sums", env={"KOKKOSCOPE_SANITIZE": 0})
    assert "its accesses cannot be seen" in words(result.err) and "No advice" not in result.err


@pytest.mark.parametrize(
    ("tools", "message", "code"),
    [
        (("traffic", "sanitizer"), "without the tool traffic", 2),
        (("sanitizer", "traffic"), "No traffic was", 0),
    ],
)
def test_if_both_the_sanitizer_and_traffic_are_named_the_second_says_that_it_did_not_run(
    tmp_path, tools, message, code
):
    options = [word for tool in tools for word in ("--tool", tool)]
    result = kokkoscope(tmp_path, "run", *options, "--", program(), "slow", 64, 1, "row_sums", code=code)
    assert message in words(result.err)


def test_diff_refuses_counts_of_traffic_since_they_have_no_times(tmp_path):
    for form in ("slow", "fixed"):
        count(tmp_path / form, "row_sums", form=form)
    assert "has no times to compare" in kokkoscope(tmp_path, "diff", "slow", "fixed", code=2).err


def test_memory_does_not_grow_with_the_run(tmp_path):
    def peak(steps):
        cases = ("gather", "sparse_rows", "unread_on_host", "fence_between_kernels")
        command = [program(), "slow", "32", str(steps), *cases]
        child = subprocess.Popen(command, cwd=tmp_path, env=environment("traffic"), stdout=subprocess.DEVNULL)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        assert child.returncode == 0
        return usage.ru_maxrss

    assert peak(20_000) < peak(200) + 1024
