"""Lines of the user's source lie beside a page, and inside it only on request. In real Chromium."""

import shutil

import pytest
from harness import kokkos_program
from harness.command import kokkoscope, report
from harness.programs import marked_line
from playwright.sync_api import expect

CODE = "Kokkos::parallel_for(once, Diffuse"


@pytest.fixture
def results(tmp_path):
    kokkoscope(tmp_path, "run", "--output=results", kokkos_program("time_loop"))
    return tmp_path / "results"


@pytest.fixture
def details(browser):
    """Opens a page, and in it the row of the kernel Diffuse. Unlike `page`, this tab may load a file."""
    page, errors = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: errors.append(error))

    def open_row(path):
        page.goto(path.as_uri())
        page.locator("#kernels .label", has_text="Diffuse").click()
        return page.locator("#kernels .details")

    yield open_row
    page.close()
    assert errors == []


def expect_source(row):
    expect(row.locator(".source mark")).to_contain_text(f"{marked_line('time_loop', 'diffuse')}  {CODE}<")


def test_a_page_shows_the_source_in_place_and_has_none_when_sent_alone(tmp_path, results, details):
    assert [path.suffix for path in results.iterdir() if CODE in path.read_text()] == [".js"]
    expect_source(details(results / "report.html"))

    shutil.copy(results / "report.html", tmp_path)
    row = details(tmp_path / "report.html")
    expect(row).to_contain_text("This page holds no source code")
    expect(row).to_contain_text(f"time_loop.cpp:{marked_line('time_loop', 'diffuse')}")


def test_an_earlier_page_keeps_its_own_source(results, details):
    kokkoscope(results, "run", "--output=.", kokkos_program("heat"))
    expect_source(details(results / "report-earlier-1.html"))


def test_report_embeds_the_source_only_on_request(tmp_path, results, details):
    assert CODE not in report(results, "html")
    (tmp_path / "mailed.html").write_text(report(results, "html", "--embed-source"))
    expect_source(details(tmp_path / "mailed.html"))
    assert "needs --format html" in kokkoscope(results, "report", "--embed-source", ".", code=2).err


def test_a_comparison_holds_no_source(tmp_path):
    program = kokkos_program("time_loop")
    page = kokkoscope(tmp_path, "compare", "--runs=2", program, f"{program} scratch").text("*/compare.html")
    assert "time_loop.cpp" in page and CODE not in page
