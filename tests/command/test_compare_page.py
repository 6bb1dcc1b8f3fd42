"""The page of a comparison and its flame graph, in real Chromium."""

import pytest
from comparisons import compare, diff, labelled
from harness.command import (
    kernel,
    on_gpu,
    profile,
    region,
)
from playwright.sync_api import expect


def test_the_page_has_the_verdict_and_a_flame_graph_of_the_changes(tmp_path, page):
    compare(tmp_path, labelled("solve", 1), labelled("solve", 2))
    page.goto((tmp_path / "kokkoscope-1" / "compare.html").as_uri())
    expect(page.locator("#answer")).to_contain_text("Slower: the whole run takes 33.3% more time")
    names = "solve · +100.0%", "only at 2 · new", "only at 1 · gone", "same · +0.0%"
    slower, new, gone, same = frames = [page.get_by_label(name) for name in names]
    colours = [it.evaluate("it => getComputedStyle(it).backgroundColor") for it in frames]
    assert colours[0] == colours[1] and len(set(colours)) == 3
    widths = [it.bounding_box()["width"] for it in (slower, same, new, gone)]
    assert [it / widths[1] for it in widths] == pytest.approx([2, 1, 0.5, 0.5], abs=0.01)
    slower.click()
    assert slower.bounding_box()["width"] > 1000 and same.count() == 0
    page.get_by_text("Reset zoom").click()
    expect(same).to_be_visible()


def test_on_a_gpu_the_flame_graph_has_device_times_and_the_kernels_of_the_host(tmp_path, page):
    def side(host):
        return [profile(9, region("step", 8, kernel("a", 0.1, device=2), kernel("b", host)), **on_gpu(2, 7))]

    (tmp_path / "page.html").write_text(diff(tmp_path, side(1), side(4), "-f", "html"))
    page.goto((tmp_path / "page.html").as_uri())
    labels = ["all kernels and copies · +100.0%", "step · +100.0% in its kernels and copies"]
    assert page.locator(".flame button").all_inner_texts() == [*labels, "b · +300.0%", "a · +0.0%"]
    page.get_by_label(labels[1]).hover()
    expect(page.locator("#tip")).to_contain_text("The region on the host: 8.00 s → 8.00 s (+0.0%)")
    expect(page.locator("#regions-on-the-host tbody")).to_contain_text("+0.0%")


def test_the_flame_graph_has_the_changes_of_the_tables_or_says_that_it_has_a_part(tmp_path, page):
    def run(first, solo):
        regions = region("one", first, kernel("shared", first)), region("two", 1, kernel("shared", 1))
        return profile(first + 1 + solo, *regions, kernel("solo", solo))

    old, new = [run(1, 1)] * 8, [run(2, 1.5)] * 7 + [run(2, 9)]
    (tmp_path / "page.html").write_text(diff(tmp_path, old, new, "-f", "html"))
    page.goto((tmp_path / "page.html").as_uri())
    for name in ("whole run", "solo", "shared"):
        expect(page.locator("tr", has_text=name).locator("td").nth(4)).to_have_text("+50.0%")
    labels = set(page.locator(".flame button").all_inner_texts())
    assert labels >= {"whole run · +50.0%", "solo · +50.0%", "shared · +100.0% here", "shared · +0.0% here"}
    page.get_by_label("shared · +100.0% here").hover()
    expect(page.locator("#tip")).to_contain_text("Its row in the table: 2.00 s → 3.00 s (+50.0%)")


def test_the_flame_graph_does_not_call_a_kernel_new_that_was_not_timed(tmp_path, page):
    more = on_gpu(1, 1) | {"timing": ["sampled"]}
    rules = {"unit": "count", "over_calls": "sum", "over_ranks": "sum", "total": 1}
    metrics = [{"name": "gpu_untimed_calls", "title": "untimed calls"} | rules]
    old = profile(2, kernel("rare", 0.1, metrics={"gpu_untimed_calls": 1}), metrics=metrics, **more)
    new = profile(2, kernel("rare", 0.1, device=1), **more)
    (tmp_path / "page.html").write_text(diff(tmp_path, [old], [new], "-f", "html"))
    page.goto((tmp_path / "page.html").as_uri())
    expect(page.get_by_label("rare · not timed")).to_be_visible()
