"""`kokkoscope run` shows the DualView checker's findings in its summary and on its page."""

import re
import shlex

import pytest
from harness import play_command
from harness.command import analysis, kokkoscope, words

BOTH_SIDES_MODIFIED = """
    host, device = ("Host", "rho_mirror", 0x1000), ("Cuda", "rho", 0x9000)
    for space, label, address in (host, device): k.alloc(label, address, 800, space)
    k.modify("rho_mirror", 0x1000, False)
    k.copy(("Cuda", "rho", 0x9080), ("Host", "rho_mirror", 0x1080), 800); k.sync("rho", 0x9000, True)
    k.modify("rho", 0x9000, True); k.modify("rho_mirror", 0x1000, False)
"""


with_and_without_a_profile = pytest.mark.parametrize(
    "tools", [["-t", "dualview"], ["-t", "stack", "-t", "dualview"]], ids=["alone", "with the stack"]
)


@with_and_without_a_profile
def test_the_checkers_findings_reach_the_summary_and_the_report_of_their_run_only(tmp_path, tools):
    done = kokkoscope(tmp_path, "run", *tools, "-o", ".", "--", *play_command(BOTH_SIDES_MODIFIED))
    theirs, ours = done.json("*.dualview.json")["findings"], analysis(tmp_path)["dualview"]["findings"]
    assert [it["message"] for it in ours] == [it["message"] for it in theirs] != []
    assert "DualView check: 0 errors, 1 warning in" in done.err
    assert ours[0]["rule"] in done.text("report.html")

    again = kokkoscope(tmp_path, "run", "-t", "dualview", "-o", ".", "--", *play_command("pass"), code=2)
    assert "DualView check: " in again.err and "1 warning" not in again.err, "an earlier run stays out"


def test_the_summary_says_why_nothing_was_checked(tmp_path):
    idle = kokkoscope(tmp_path, "run", "-t", "dualview", "-o", ".", "--", *play_command("pass"), code=2)
    assert f"DualView check: {idle.json('*.dualview.json')['nothing_checked']}" in words(idle.err)


@with_and_without_a_profile
def test_the_summary_and_the_page_have_the_findings_of_every_program(tmp_path, tools):
    scripts = [BOTH_SIDES_MODIFIED.replace("rho", name) for name in ("density", "pressure")]
    first, last, longest = (shlex.join(map(str, play_command(it))) for it in (*scripts, "k.kernel('a', 0.5)"))
    done = kokkoscope(tmp_path, "run", *tools, "-o", ".", "sh", "-c", f"{first}; {longest}; {last}")
    assert "DualView check: 0 errors, 2 warnings in" in done.err
    assert all(f'"label":"{name}' in done.text("report.html") for name in ("density", "pressure"))
    assert re.findall(r"--run (\d): .*, 1 finding", done.err) == (["1", "3"] if "stack" in tools else [])

    again = kokkoscope(tmp_path, "run", *tools, "-o", ".", "sh", "-c", f"{longest}; {longest}", code=2)
    assert "density" not in again.text("report.html"), "an earlier launch stays out"
