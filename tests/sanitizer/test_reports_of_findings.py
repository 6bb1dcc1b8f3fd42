"""The command and the page on the sanitizer's files, which these tests make by hand."""

import json
import shlex
import sys

import pytest
from harness.command import analysis, kokkoscope, profile, report, save
from markdown_it import MarkdownIt

REBUILD = "the program was not built on the fake GPU"


def code(function, line):
    return {"function": function, "file": "heat.cpp", "line": line, "address": None}


def finding(label="u", line=12, index="(3, 2)", **more):
    read = {"role": "read", "description": f"at heat.cpp:{line}, in step", **code("step", line)}
    read["callers"] = [code(f"caller_{depth}", 100 + depth) for depth in range(5)]
    allocated = {"role": "allocated", "description": "at heat.cpp:3, in main", **code("main", 3)}
    content = {"rule": "out-of-bounds", "severity": "error", "label": label, "index": index, "count": 2}
    content |= {"message": f"{index} is outside", "fix": f"stop before {index}", "places": [read, allocated]}
    return content | more


def content(*findings, rank=0, size=1, after=0, form="sanitizer", **more):
    run = profile(1, rank=rank, size=size, after=after)["run"]
    head = {"format": f"kokkoscope-{form}", "version": 1, "run": run, "rank": rank, "partial": None}
    return head | {"events": 0, "kernels": 6, "findings": findings} | more


def store(folder, *findings, form="sanitizer", **more):
    stored = content(*findings, form=form, **more)
    (folder / f"node-{stored['rank']}-{more.get('after', 0)}.{form}.json").write_text(json.dumps(stored))


def words(text):
    return " ".join(text.split())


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


def test_the_report_has_the_index_every_place_with_its_callers_and_the_fix(tmp_path):
    in_kernel = finding(
        "pack", line=30, index=None, rule="launch-limit", subject="kernel", severity="warning"
    )
    store(tmp_path, in_kernel, finding())
    text = words(report(tmp_path))
    assert 'Sanitizer: 1 error, 1 warning in 6 kernels error: out-of-bounds of "u"(3, 2) (2 times)' in text
    assert "called at heat.cpp:104, in caller_4 allocated: at heat.cpp:3, in main fix: stop before" in text
    assert 'warning: launch-limit in kernel "pack" (2 times)' in text
    found = analysis(tmp_path)
    assert found["dualview"] is None and found["sanitizer"]["findings"][0]["index"] == "(3, 2)"


def test_a_clean_run_is_not_told_to_turn_the_guard_on(tmp_path):
    store(tmp_path)
    assert report(tmp_path).strip() == "Sanitizer: 0 errors, 0 warnings in 6 kernels"


def test_ranks_are_joined_by_their_code_and_not_by_sentences_or_indices(tmp_path):
    store(tmp_path, finding(consequences=[finding("v")]), size=3)
    store(tmp_path, finding(line=13), finding(index="(9, 9)", consequences=[finding("w")]), rank=1, size=3)
    store(tmp_path, finding(), finding(message="another caller"), rank=2, size=3)
    joined = analysis(tmp_path)["sanitizer"]["findings"]
    assert [(it["places"][0]["line"], it["count"], it["ranks"]) for it in joined] == [
        (12, 6, [[0, 2]]),
        (13, 2, [[1, 1]]),
        (12, 2, [[2, 2]]),
    ]
    assert [it["label"] for it in joined[0]["consequences"]] == ["v", "w"]


def test_programs_that_reach_one_faulty_line_with_views_of_their_own_give_one_entry(tmp_path):
    store(tmp_path, finding("u"), origin='test "a"')
    store(
        tmp_path,
        finding("v", consequences=[finding("x")]),
        finding("w", line=40),
        origin='test "b"',
        after=60,
    )
    first, second = analysis(tmp_path, "--run=all")["sanitizer"]["findings"]
    assert (first["origins"], first["consequences"][0]["label"]) == (['test "a"', 'test "b"'], "v")
    assert (second["origins"], second["label"]) == (['test "b"'], "w")


def test_a_label_stays_text_in_markdown_and_in_annotations(tmp_path):
    label = "```\n::error::x ##[error] <img src=x> @all, 50%"
    store(tmp_path, finding(label, message=f"{label} is outside", suppressions=[label]), origin=label)
    tokens = MarkdownIt().parse(report(tmp_path, "markdown"))
    assert [it.type for it in tokens if it.type in ("fence", "heading_open")] == [
        *["heading_open"] * 2,
        "fence",
    ]
    markup = [child.content for it in tokens for child in it.children or [] if child.type == "html_inline"]
    assert markup == ["<code>", "</code>"] and "<img src=x> @all" in tokens[-1].content
    done = kokkoscope(tmp_path, "report", ".", env={"GITHUB_ACTIONS": "true"})
    (annotation,) = [it for it in (done.out + done.err).splitlines() if it.lstrip().startswith("::")]
    properties, message = annotation.removeprefix("::error ").split("::", 1)
    assert [it.split("=")[0] for it in properties.split(",")] == ["file", "line", "title"]
    assert "50%25" in message and "##[" not in done.out + done.err


def test_advice_is_no_finding_and_a_clean_run_does_not_print_it(tmp_path):
    advice = finding(rule="ping-pong", severity="advice")
    done = kokkoscope(tmp_path, "run", "--output=.", "--", "sh", "-c", process("node-1", content(advice)))
    assert "0 errors, 0 warnings in" in done.err and "ping-pong" not in done.err and "finding" not in done.err
    assert "Advice on transfers advice: ping-pong" in words(report(tmp_path))


def test_a_rank_that_was_not_checked_or_was_cut_short_is_named(tmp_path):
    store(tmp_path, size=2, partial="start")
    store(tmp_path, rank=1, size=2, kernels=0, nothing_checked=REBUILD)
    assert analysis(tmp_path)["warnings"] == [
        "Partial sanitizer check: the run did not reach its end.",
        f"1 process was not checked: {REBUILD}.",
    ]


def test_the_sanitizers_work_for_the_checker_keeps_the_checkers_key(tmp_path):
    store(tmp_path, finding(), form="dualview")
    found = analysis(tmp_path)
    assert found["sanitizer"] is None and len(found["dualview"]["findings"]) == 1
    store(tmp_path, finding())
    assert analysis(tmp_path)["sanitizer"]["findings"] == found["dualview"]["findings"]
    assert report(tmp_path).count("Sanitizer: 1 error") == report(tmp_path).count("out-of-bounds") == 1


def test_the_findings_go_with_the_profile_of_their_process(tmp_path):
    save(tmp_path, profile(1), profile(1, after=60))
    store(tmp_path, finding(), after=60)
    assert [analysis(tmp_path, f"--run={it}")["sanitizer"] is None for it in (1, 2)] == [True, False]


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


def test_the_page_shows_each_finding_and_a_label_stays_text(page, tmp_path):
    label = "<img src=x onerror=alert(1)></script>"
    store(tmp_path, finding(label), finding("pack", line=30, index=None, subject="kernel"), size=2)
    store(tmp_path, finding(label), rank=1, size=2)
    (tmp_path / "page.html").write_text(report(tmp_path, "html"))
    page.goto((tmp_path / "page.html").as_uri())
    assert page.locator("h2").all_inner_texts() == ["Sanitizer"]
    assert "2 errors, 0 warnings in 12 kernels" in page.locator("#sanitizer").inner_text()
    cards = page.locator("#sanitizer .card")
    assert cards.locator("h3").all_inner_texts() == [
        f"out-of-bounds: {label}(3, 2)",
        "out-of-bounds in kernel pack",
    ]
    for part in (
        "heat.cpp:104, in caller_4",
        "allocated: at heat.cpp:3",
        "ranks 0\u20131",
        "Fix: stop before (3, 2)",
    ):
        assert part in cards.first.inner_text()
