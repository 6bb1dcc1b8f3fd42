"""From Kokkos's source to a program that checks itself, through CMake and without an edit."""

import os
import shutil

import pytest
from harness import DEPS, ROOT, run
from harness.command import kokkoscope
from sanitizer_cases import CASES, HEADING, KOKKOS, ORDER_CASES, PROGRAMS, check_case

WITH_CMAKE = {"PATH": f"{DEPS / 'venv' / 'bin'}:{os.environ['PATH']}", "CMAKE_GENERATOR": "Ninja"}
WITH_CLANG = WITH_CMAKE | {"CXX": "clang++"}


def build(folder, source, kokkos, target, *options, env=WITH_CMAKE):
    run(folder, (), ["cmake", "-S", source, "-B", "build", f"-DKokkos_ROOT={kokkos}", *options], env)
    run(folder, (), ["cmake", "--build", "build", "--target", target], env, timeout=500)
    return folder / "build" / target


def build_demo(folder, *options):
    return build(folder, ROOT / "demo", DEPS / f"kokkos-{KOKKOS}", "missing_sync", *options)


@pytest.fixture(scope="module")
def built_by_clang(tmp_path_factory):
    """The cases in a shared library without optimization, on a Kokkos whose host is OpenMP."""
    folder = tmp_path_factory.mktemp("clang")
    (source,) = DEPS.glob("src/pycompadre-*/kokkos")
    copy = shutil.copytree(source, folder / "kokkos source")
    state = lambda: {it: it.stat().st_mtime_ns for it in copy.rglob("*")}  # noqa: E731
    before, options = state(), ["--source", copy, "--prefix", "fake gpu", "--", "-DKokkos_ENABLE_OPENMP=ON"]
    # A unity build takes half the time.
    options.append("-DCMAKE_UNITY_BUILD=ON")
    built = kokkoscope(folder, "fake-kokkos", *options, env=WITH_CLANG, timeout=500)
    assert "[3/4] compiling" in built.err and "warning" not in built.err
    assert state() == before
    return build(folder, PROGRAMS, folder / "fake gpu", "all", env=WITH_CLANG).parent


@pytest.mark.parametrize("name", CASES | ORDER_CASES)
def test_a_build_by_clang_is_judged_alike(tmp_path, built_by_clang, filler, name):
    check_case(tmp_path, built_by_clang / ("cases" if name in CASES else "order_cases"), name, filler)


def test_an_ordinary_project_names_its_missing_sync(tmp_path):
    result = run(tmp_path, "sanitizer", [build_demo(tmp_path, "-DCMAKE_CXX_FLAGS=-O2 -flto")], code=66)
    (finding,) = result.json("*.sanitizer.json")["findings"]
    lines = (ROOT / "demo" / "missing_sync.cpp").read_text().splitlines()
    read, written = (lines[it["line"] - 1] for it in finding["places"][:2])
    assert "view_host()(PROBE)" in read and "after(i) =" in written
    assert finding["fix"] == "call sync_host() before the read"


@pytest.mark.parametrize(
    ("option", "why"),
    [
        ("-DKOKKOSCOPE_SANITIZE=OFF", "without instrumentation"),
        ("-DCMAKE_CXX_FLAGS=-fsanitize=address", "with another sanitizer"),
    ],
)
def test_a_build_that_is_not_instrumented_runs_and_says_so(tmp_path, option, why):
    result = run(tmp_path, (), [build_demo(tmp_path, option)])
    assert result.out and not HEADING.search(result.err)
    assert f"nothing is checked: the program was built {why}" in result.err
