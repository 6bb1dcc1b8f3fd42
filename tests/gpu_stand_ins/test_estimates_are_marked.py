"""Each figure that sampled GPU timing estimates has a `~`, and no other has."""

import pytest
from harness import play
from harness.command import copy, kernel, kokkoscope, node, on_gpu, profile, region, report, save, words
from harness.reports import PROFILE
from harness.stand_ins import FENCING_DRIVER, SAMPLED, fake_cupti, fake_vendors
from playwright.sync_api import expect

NOTE = "~ marks an estimate"


def gpu_run(seconds, timing="sampled", **more):
    raw = node("device", "cublas", 0, device=0.1, calls=4)
    step = region("step", 0.3, kernel("push", 0.01, calls=10, device=seconds), raw, kernel("host", 0.2))
    return profile(1, step, copy("up", 0.1, device=0.05), **on_gpu(0.75, 0.25) | {"timing": [timing]}, **more)


def open_page(page, folder, html):
    (folder / "page.html").write_text(html)
    page.goto((folder / "page.html").as_uri())


def marked_columns(page, section, name):
    titles = page.locator(f"#{section} thead").first.locator("th").all_text_contents()
    cells = page.locator(f"#{section} tbody tr", has_text=name).first.locator("td").all_inner_texts()
    return [title for title, cell in zip(titles, cells, strict=True) if cell.startswith("~")]


def test_the_page_marks_what_comes_from_the_gpu_and_nothing_of_the_host(tmp_path, page):
    open_page(page, tmp_path, report(save(tmp_path, gpu_run(0.4, rank=0), gpu_run(0.6, rank=1)), "html"))
    expect(page.get_by_text(NOTE)).to_contain_text("± is")
    assert marked_columns(page, "kernels", "push") == [
        "GPU time",
        "Of run",
        "Per call",
        "Longest",
        "Imbalance",
    ]
    assert "Calls" in marked_columns(page, "kernels", "cublas")
    assert marked_columns(page, "kernels", "host") == []
    assert marked_columns(page, "copies", "up") == ["GPU time", "Of run", "Rate"]
    assert len(marked_columns(page, "imbalance", "push")) == 5
    expect(page.locator("#copies summary")).to_contain_text("~50.0 ms · 1 call")
    expect(page.locator(".total")).to_have_text("~15 launches of 3 kernels: ~800 ms, ~80.0% of the run")
    expect(page.locator(".tiles")).to_contain_text("GPU idle~250 ms~25.0%")
    page.get_by_label("push · ~500 ms").hover()
    for text in ("10 calls of ~50.0 ms", "GPU: ~500 ms (~50.0%", "launch: 10.0 ms (1.0%", "min ~400 ms"):
        expect(page.locator("#tip")).to_contain_text(text)
    page.get_by_label("Find a frame").fill("push")
    expect(page.locator(".found")).to_have_text("1 frame: ~500 ms, ~50.0% of the runpush · ~500 ms")
    page.get_by_label("Clock").select_option("Host time")
    expect(page.get_by_label("push · 10.0 ms")).to_be_visible()
    assert "~" not in page.locator("#flame").inner_text()


def test_a_run_that_is_timed_throughout_has_no_mark(tmp_path, page):
    save(tmp_path, gpu_run(0.4, "device", rank=0), gpu_run(0.6, "device", rank=1))
    open_page(page, tmp_path, report(tmp_path, "html"))
    text = page.locator("main").inner_text()
    assert "500 ms" in text and "~" not in text and "±" not in text
    assert "~" not in kokkoscope(tmp_path, "diff", ".", ".").out


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    script = f"""{FENCING_DRIVER}
while knob("windows").value < 2:
    launch("push", 5); launch("pull", 5); cupti.fake_wait(7); k.fence("wait")
"""
    env = SAMPLED | PROFILE | fake_cupti(13) | fake_vendors()
    return report(play(tmp_path_factory.mktemp("sampled"), "space_time_stack", script, env).folder, "html")


def test_idle_times_and_advice_are_marked_but_not_energy_or_shapes(tmp_path, page, recorded):
    open_page(page, tmp_path, recorded)
    page.get_by_role("button", name="Run ·").click()
    assert marked_columns(page, "why-the-gpu-was-idle-in-the-run", "host code") == ["Time", "Share"]
    expect(page.locator("#why-the-gpu-was-idle-in-the-run header")).to_contain_text("host code ~")
    assert marked_columns(page, "costs", "~5.00 µs") == ["GPU time", "Of run", "Per call"]
    assert marked_columns(page, "launches-on-the-gpu", "push") == ["Time"]
    assert "~" not in page.locator(".totals").inner_text()
    assert page.locator("#advice .badge").first.inner_text().count("~") == 2
    page.get_by_role("img", name="Top kernels").hover()
    expect(page.locator("#tip")).to_contain_text("~")


def test_a_window_says_which_gpu_figures_are_of_the_whole_run(tmp_path, page, recorded):
    open_page(page, tmp_path, recorded)
    page.get_by_role("button", name="Run ·").click()
    sections = page.locator("h2").all_inner_texts()
    expect(page.get_by_text("not for this window")).to_have_count(0)
    page.get_by_label("Start of the window").fill("0.01")
    page.get_by_text("Show window").click()
    expect(page.locator(".tiles")).to_contain_text("Window time")
    assert page.locator("h2").all_inner_texts() == sections
    for part in ("#why-the-gpu-was-idle-in-the-run", "#launches-on-the-gpu", ".totals"):
        expect(page.locator(part)).to_contain_text("For the whole run only, not for this window.")


def test_a_comparison_marks_the_sampled_side(tmp_path, page):
    save(tmp_path / "old", gpu_run(0.4, "device"))
    save(tmp_path / "new", gpu_run(0.6))
    text = words(kokkoscope(tmp_path, "diff", "old", "new").out)
    assert NOTE in text and "400 ms ~600 ms ~+200 ms ~+50.0% 10 push" in text
    assert "200 ms 200 ms 0 ns +0.0% 1 host" in text and "250 ms ~250 ms" in text
    open_page(page, tmp_path, kokkoscope(tmp_path, "diff", "-f", "html", "old", "new").out)
    expect(page.get_by_label("push · ~+50.0%")).to_be_visible()
    expect(page.get_by_label("host · +0.0%")).to_be_visible()


def test_a_study_of_scaling_marks_its_gpu_rows(tmp_path, page):
    save(tmp_path / "1", gpu_run(0.6))
    save(tmp_path / "2", *(gpu_run(0.4, rank=rank) for rank in (0, 1)))
    text = words(kokkoscope(tmp_path, "scaling", "1", "2").out)
    assert NOTE in text and "~600 ms ~400 ms ~1.50 ~75.0% for push" in text
    assert "200 ms 200 ms 1.00 50.0% for host" in text
