"""`kokkoscope scaling`"""

import json

import pytest
from harness import kokkos_program
from harness.command import MIB, kernel, kokkoscope, profile, save, scheduled, space, words
from playwright.sync_api import expect


def study(folder, step, sizes=(1, 2, 8), **more):
    """`step(ranks, rank)` gives the events of a step."""
    for size in sizes:
        ranks = (
            scheduled(1, *step(size, it) * 10, rank=it, size=size, version=2, **more) for it in range(size)
        )
        save(folder / str(size), *ranks)
    return [str(size) for size in reversed(sizes)]


def work(seconds, name="work"):
    return ("for", name, seconds)


def wait(seconds):
    return ("mpi", "MPI_Allreduce", seconds)


def uneven(ranks, rank):
    most = 0.8 / ranks * (2 if ranks == 8 else 1)
    own = most if rank == 3 % ranks or ranks < 8 else (0.8 - most) / 7
    return [work(own), wait(most - own)]


@pytest.mark.parametrize(
    ("step", "cause", "sentence"),
    [
        (
            lambda n, _: [work(0.72 / n), work(0.1, "serial")],
            "kernels",
            "- serial: 1.00 s in place of 125 ms",
        ),
        (
            lambda n, _: [work(0.8 / n), *[wait(0.1)] * (n > 1)],
            "mpi",
            "MPI_Allreduce: 1.00 s, and none on 1 rank",
        ),
        (uneven, "imbalance", "- work: 2.00 s on rank 3, and 1.00 s in the mean"),
        (
            lambda n, _: [work(0.4 / n), 0.1, work(0.4 / n, "b")],
            "gaps",
            "- work → b: 1.00 s in place of 125 ms",
        ),
    ],
    ids=["kernels", "mpi", "imbalance", "gaps"],
)
def test_the_answer_names_what_stops_the_scaling(tmp_path, step, cause, sentence):
    folders = study(tmp_path, step)
    assert sentence in words(kokkoscope(tmp_path, "scaling", *folders).out)
    result = json.loads(kokkoscope(tmp_path, "scaling", "-f", "json", *folders).out)
    assert result["limiter"]["cause"] == cause
    total, lost = result["total"], result["sizes"][-1]["lost_ns"]
    assert lost[cause] == pytest.approx(total["ns"][-1] - total["ns"][0] / 8, rel=0.01)
    assert sum(lost.values()) == pytest.approx(lost[cause], rel=0.01)


def test_strong_and_weak_efficiency_leave_out_the_set_up(tmp_path):
    folders = study(tmp_path, lambda n, _: [work(0.8 / n)], (2, 8))
    text = words(kokkoscope(tmp_path, "scaling", *folders).out)
    assert "1.00 s 4.00 4.00 100.0% 8 ranks" in text and "4.00 s 1.00 s 4.00 100.0% for work" in text
    assert "Nothing stops the scaling" in text and "--weak" not in text
    grown = tmp_path / "grown"
    folders = study(grown, lambda n, _: [work(0.1 if n < 8 else 0.125)], spaces=[space("Host", x=MIB)])
    assert "add --weak" in kokkoscope(grown, "scaling", *folders).out
    assert "1.25 s 6.40 8.00 80.0% 8 ranks" in words(kokkoscope(grown, "scaling", "--weak", *folders).out)


@pytest.mark.parametrize("version", ["3.4", "4.5"])
def test_threads_are_those_that_kokkos_really_uses(tmp_path, version):
    program, flag = kokkos_program("heat", version), "--kokkos-threads=3"
    kokkoscope(tmp_path, "run", "-o", "all", "--repeat=2", program, env={"OMP_NUM_THREADS": 1})
    kokkoscope(
        tmp_path, "run", "-o", "all", program, flag if version == "3.4" else flag.replace("s-", "s-num-")
    )
    sizes = json.loads(kokkoscope(tmp_path, "scaling", "-f", "json", "all").out)["sizes"]
    assert [(it["ranks"], it["threads"]) for it in sizes] == [(1, 1), (1, 3)]


@pytest.mark.parametrize(
    ("folders", "error"),
    [("a", "at least two sizes"), ("a b", "a and b both ran on 1 rank"), ("a cut", "Partial")],
    ids=["one run", "one size twice", "a partial run"],
)
def test_runs_that_cannot_be_a_study_are_an_error(tmp_path, folders, error):
    for name in "ab":
        save(tmp_path / name, profile(1))
    save(tmp_path / "cut", profile(1, size=2, partial={"rank": 0, "cause": "SIGTERM", "open": []}))
    assert error in kokkoscope(tmp_path, "scaling", *folders.split(), code=2).err


def test_the_page_plots_the_loop_and_the_top_rows(tmp_path, page):
    label = "<img src=x>"
    folders = study(tmp_path, lambda n, _: [work(0.8 / n), work(0.1, label)])
    (tmp_path / "page.html").write_text(kokkoscope(tmp_path, "scaling", "-f", "html", *folders).out)
    page.goto((tmp_path / "page.html").as_uri())
    expect(page.locator("#answer code")).to_have_text(label)
    dots = page.get_by_role("img", name="Speed-up").locator("circle")
    assert dots.count() == 9 and page.locator("img").count() == 0
    dots.last.hover()
    expect(page.locator("#tip")).to_have_text("the loop8 ranksSpeed-up: 4.52.00 s")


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
