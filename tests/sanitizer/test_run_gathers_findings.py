"""`kokkoscope run` gathers the findings of its processes, which here write made-up files."""

import json
import shlex
import sys

import pytest
from findings_files import content, finding
from harness.command import kokkoscope, report, words


def process(name, stored, then="true"):
    """A shell command that leaves this file, as a process of the launch that runs it."""
    script = """if True:
        import json, os, sys, time
        stored = json.loads(sys.argv[2])
        now = time.time_ns()
        stored["run"] |= {"start_unix_ns": now, "end_unix_ns": now + 1}
        stored["run"]["job"] = os.environ.get("KOKKOSCOPE_JOB")
        os.chdir(os.environ["KOKKOSCOPE_OUTPUT_DIR"])
        with open("draft.tmp", "w") as draft:
            json.dump(stored, draft)
        os.rename("draft.tmp", f"{sys.argv[1]}.sanitizer.json")
    """
    return f"{shlex.join([sys.executable, '-c', script, name, json.dumps(stored)])}; {then}"


def test_advice_is_no_finding_and_a_clean_run_does_not_print_it(tmp_path):
    advice = finding(rule="ping-pong", severity="advice")
    done = kokkoscope(tmp_path, "run", "--output=.", "--", "sh", "-c", process("node-1", content(advice)))
    assert "0 errors, 0 warnings in" in done.err and "ping-pong" not in done.err and "finding" not in done.err
    assert "Advice on transfers advice: ping-pong" in words(report(tmp_path))


def test_run_gathers_the_programs_of_a_test_driver(tmp_path):
    programs = [content(finding()), content(), content(finding(index="(0, 0)"), finding("v", line=40))]
    script = "; ".join(process(f"node-{at}", it) for at, it in enumerate(programs))
    done = kokkoscope(tmp_path, "run", "--output=.", "--", "sh", "-c", f"{script}; exit 8", code=8)
    assert "Sanitizer: 2 errors, 0 warnings in 18 kernels" in done.err and '"u"(' in done.err
    assert "(4 times)" in done.err and "heat.cpp:40" in done.text("report.html")


@pytest.mark.parametrize(("status", "is_killed"), [(66, False), (1, True)])
def test_the_sanitizers_exit_status_is_not_taken_for_a_kill(tmp_path, status, is_killed):
    unreported = f'echo +1 >> "$KOKKOSCOPE_LOADED_MARK"; exit {status}'
    script = process("node-1", content(finding(), partial="out-of-bounds"), unreported)
    done = kokkoscope(tmp_path, "run", "--output=.", "--", "sh", "-c", script, code=status)
    assert ("killed" in done.err, "error that the sanitizer found" in words(done.err)) == (
        is_killed,
        not is_killed,
    )


def test_rank_0_waits_for_a_rank_whose_file_is_partial_even_after_an_error(tmp_path):
    started, ended = (
        content(*it, rank=1, size=2, partial=why)
        for it, why in [([], "start"), ([finding("late", line=50)], None)]
    )
    mark = '"${KOKKOSCOPE_LOADED_MARK%.0.tmp}.1.tmp"'
    later = f"(sleep 0.5; {process('node-1', ended, f'echo -1 >> {mark}')}) &"
    other = process("node-1", started, f"echo +1 > {mark}; {later}")
    script = f"{other} {process('node-0', content(finding(), size=2), 'exit 66')}"
    env = {"PMI_RANK": 0, "PMI_SIZE": 2}
    done = kokkoscope(tmp_path, "run", "--output=.", "--", "sh", "-c", script, env=env, code=66)
    assert "Sanitizer: 2 errors" in done.err and "Partial" not in done.err
