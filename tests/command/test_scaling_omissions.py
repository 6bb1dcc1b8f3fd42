"""What `kokkoscope scaling` leaves out."""

import json

from harness.command import kernel, kokkoscope, profile, save, words
from playwright.sync_api import expect


def test_a_study_of_scaling_says_which_rows_it_leaves_out(tmp_path, page):
    def run(size, rank):
        kernels = [kernel(f"k{at}", 1 / size) for at in range(6)]
        short = [kernel("tiny", 0.001), *[kernel("only alone", 0.5)] * (size == 1)]
        return profile(7 / size, *kernels, *short, rank=rank, size=size)

    for size in (1, 2):
        save(tmp_path / str(size), *(run(size, rank) for rank in range(size)))
    note = "Not listed: 2 rows under 1% of the largest run, in all 501 ms on 1 rank and 1.00 ms on 2 ranks."
    assert note in words(kokkoscope(tmp_path, "scaling", "1", "2").out)
    assert json.loads(kokkoscope(tmp_path, "scaling", "-f", "json", "1", "2").out)["rows_left_out"] == 2
    (tmp_path / "page.html").write_text(kokkoscope(tmp_path, "scaling", "--top=5", "-fhtml", "1", "2").out)
    page.goto((tmp_path / "page.html").as_uri())
    expect(page.locator("#curves")).to_contain_text("Plotted: 4 of 8 rows")
    for text in ("... and 1 more", note):
        expect(page.get_by_text(text)).to_be_visible()
