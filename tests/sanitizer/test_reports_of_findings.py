"""`kokkoscope report` and its page, on made-up files of findings."""

from findings_files import finding, store
from harness.command import analysis, kokkoscope, profile, report, save, words
from markdown_it import MarkdownIt

REBUILD = "the program was not built on the fake GPU"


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


def test_a_rank_that_was_not_checked_or_was_cut_short_is_named(tmp_path):
    store(tmp_path, size=2, partial="start")
    store(tmp_path, rank=1, size=2, kernels=0, nothing_checked=REBUILD)
    assert analysis(tmp_path)["warnings"] == [
        "Partial sanitizer check: the run did not reach its end.",
        f"1 process was not checked: {REBUILD}.",
    ]


def test_findings_in_the_dualview_format_keep_their_key_and_are_not_shown_twice(tmp_path):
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
