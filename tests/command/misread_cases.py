"""Profiles the cases of programs/misread.cpp, which are loops whose profiles are easy to misread."""

from harness.command import analysis, kokkoscope, report
from harness.mpi import mpirun, ranks_program
from harness.programs import marked_line


def at(mark):
    return marked_line("misread", mark)


def line(mark):
    return f"misread.cpp:{at(mark)}"


def profiled(folder, case, ranks=1, before=()):
    command = [*before, *mpirun("mpich", ranks), ranks_program("mpich", "misread"), case]
    kokkoscope(folder, "run", "--output=.", "--", *command, env={"OMP_NUM_THREADS": 1})
    return analysis(folder)


def open_page(page, folder):
    """Opens the page with its source embedded, since a page under test may load no other file."""
    (folder / "page.html").write_text(report(folder, "html", "--embed-source"))
    page.goto((folder / "page.html").as_uri())


def named(rows, name):
    (row,) = [it for it in rows if it["name"] == name]
    return row


def advice(found, rule):
    (item,) = [it for it in found["advice"] if it["rule"] == rule]
    return item


def rules(found):
    return {it["rule"] for it in found["advice"]}


def mpi_calls_by_line(found):
    """The row of each MPI call, by its line."""
    return {it["line"]: it for call in found["mpi"] for it in call["places"]}
