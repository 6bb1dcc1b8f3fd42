"""A row names the line that the user can change, past wrappers and libraries, and its callers' shares."""

import subprocess
import sys

import pytest
from harness import kokkos_program
from harness.command import analysis, kokkoscope, report, words
from harness.programs import CXX
from misread_cases import at, line, named, profiled
from playwright.sync_api import expect


@pytest.fixture(scope="module")
def wrappers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wrappers")
    return folder, profiled(folder, "wrappers")


@pytest.mark.parametrize(
    ("kind", "name"), [("kernels", "flux"), ("kernels", "gravity"), ("regions", "hydro")]
)
def test_a_frame_behind_a_wrapper_has_its_own_line(wrappers, kind, name):
    row = named(wrappers[1][kind], name)
    assert (row["function"], row["line"]) == ("wrappers", at(name))
    assert row["via"]["function"] == {"kernels": "launch", "regions": "enter"}[kind]


def test_a_wrapper_that_one_kernel_uses_is_found_by_where_the_label_is_written(tmp_path):
    row = named(profiled(tmp_path, "turns")["kernels"], "push")
    assert (row["function"], row["via"]["line"]) == ("uneven", at("launch"))


def test_a_wrapper_of_one_unlabelled_kernel_is_found_by_the_functors_type(tmp_path):
    (row,) = profiled(tmp_path, "functor")["kernels"]
    assert (row["function"], row["line"], row["via"]["function"]) == ("Springs::run", at("springs"), "apply")


def test_the_time_of_a_helper_divides_among_its_callers(wrappers):
    folder, _ = wrappers
    (row,) = analysis(folder, "--loop")["copies"]
    shares = {it["line"]: it["share"] for it in row["callers"]}
    assert shares == {at("often"): pytest.approx(0.75, abs=0.2), at("seldom"): pytest.approx(0.25, abs=0.2)}
    text = words(report(folder))
    assert f"in wrappers at {line('often')}; ~" in text and f"all via synchronize at {line('copy')}" in text


def test_a_row_that_has_shrunk_is_compared_at_the_line_that_it_has_lost(wrappers, tmp_path):
    profiled(tmp_path, "no_output")
    text = words(kokkoscope(tmp_path, "diff", wrappers[0], ".").out)
    assert line("often") in text.split("Exact counts")[0].split('"mirror"="state"')[1]


def test_the_page_has_the_callers_and_their_shares(wrappers, page):
    page.goto((wrappers[0] / "report.html").as_uri())
    place = page.locator("#costs tr", has_text='"mirror"="state"').locator(".place")
    expect(place).to_contain_text(line("often"))
    expect(place).to_contain_text(f"% in wrappers at {line('seldom')}")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """A folder with a solver as a shared library, whose source lies elsewhere."""
    built = kokkos_program("heat", flags=("-shared", "-fPIC"), variant="-library")
    folder = tmp_path_factory.mktemp("library")
    (folder / "libheat.so").write_bytes(built.read_bytes())
    return folder


def test_a_kernel_of_a_library_gets_the_line_of_the_program_that_calls_it(library, tmp_path):
    source = """#include <dlfcn.h>
        int main(int, char** words) {
          auto solve = (int (*)(int, char**))dlsym(dlopen(words[1], RTLD_NOW), "main");
          solve(0, nullptr);
        }"""
    (tmp_path / "driver.cpp").write_text(source)
    subprocess.run([CXX, "-g1", "driver.cpp", "-o", "driver", "-ldl"], cwd=tmp_path, check=True)
    kokkoscope(tmp_path, "run", "--output=.", "./driver", library / "libheat.so")
    row = analysis(tmp_path)["kernels"][0]
    assert (row["file"], row["line"]) == (str(tmp_path / "driver.cpp"), 4)
    assert row["via"]["file"].endswith("heat.cpp")


@pytest.mark.parametrize("loader", ["CDLL", "PyDLL"], ids=["without the lock", "with the lock"])
def test_a_kernel_of_a_library_gets_the_line_of_the_python_script_that_calls_it(library, tmp_path, loader):
    call = f"ctypes.{loader}({str(library / 'libheat.so')!r}).main(0, None)"
    script = f"import ctypes\ndef größe():\n    {call}\ngröße()\n"
    (tmp_path / "wärme.py").write_text(script)
    kokkoscope(tmp_path, "run", "--output=.", sys.executable, "wärme.py")
    row = analysis(tmp_path)["kernels"][0]
    assert (row["function"], row["file"], row["line"]) == ("größe", str(tmp_path / "wärme.py"), 3)
    assert row["via"]["file"].endswith("heat.cpp")
