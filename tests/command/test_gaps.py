"""A gap, the host's time between two frames, is named by its lines and by what the host did."""

from harness import play
from harness.command import analysis, report, words
from harness.reports import PROFILE
from misread_cases import line, named, open_page, profiled
from playwright.sync_api import expect


def test_time_in_python_is_told_from_a_sleep(tmp_path):
    script = """
        for _ in range(15):
            k.kernel("a"); end = time.process_time() + 0.005
            while time.process_time() < end: sum(range(1000))
            k.kernel("b"); time.sleep(0.005)
    """
    play(tmp_path, "space_time_stack", script, PROFILE)
    gaps = analysis(tmp_path)["gaps"]
    assert [list(named(gaps, name)["activities"]) for name in ("a → b", "b → a")] == [["python"], ["blocked"]]


def test_a_gap_is_named_by_its_lines_and_says_what_the_host_does(tmp_path, page):
    found = profiled(tmp_path, "host_work")
    activities = {(it["after"], it["before"]): it["activities"] for it in found["gaps"]}
    assert max(activities["a", "b"], key=activities["a", "b"].get) == "computing"
    assert list(activities["b", "c"]) == ["blocked"] and "page_faults" in activities["c", "a"]
    title = f"{line('before sleeping')} → {line('before growing')}"
    assert f"gap {title} in host_work; blocked" in words(report(tmp_path))

    open_page(page, tmp_path)
    page.locator("#advice .card", has_text="Time outside Kokkos").get_by_role("button", name=title).click()
    expect(page.locator("#costs .revealed .label")).to_have_text(title)
