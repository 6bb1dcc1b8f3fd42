"""From Kokkos's source to a program that checks itself, through CMake and without an edit."""

import os
import re
import shutil

import pytest
from harness import DEPS, ROOT, run
from harness.command import KOKKOSCOPE, kokkoscope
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
def project(tmp_path_factory):
    """A repository with project/ and a Kokkos of its own."""
    folder = shutil.copytree(PROGRAMS.with_name("project"), tmp_path_factory.mktemp("project") / "my app")
    (source,) = DEPS.glob("src/pycompadre-*/kokkos")
    shutil.copytree(source, folder / "lib" / "kokkos")
    (folder / ".git").mkdir()
    return folder


def configure(project, folder, how, *options, code=0):
    # A unity build of Kokkos takes half the time.
    arguments = ["-S", project, "-B", folder / "build", f"-DHOW={how}", "-DCMAKE_UNITY_BUILD=ON", *options]
    env = WITH_CLANG | {"XDG_CACHE_HOME": project.with_name("my cache")}
    return kokkoscope(folder, "cmake", *arguments, env=env, timeout=500, code=code)


@pytest.fixture(scope="module")
def built_project(project, tmp_path_factory):
    folder = tmp_path_factory.mktemp("build")
    state = lambda: {it: it.stat().st_mtime_ns for it in project.rglob("*")}  # noqa: E731
    before, configured = state(), configure(project, folder, "add_subdirectory", "-DKokkos_ENABLE_CUDA=ON")
    assert "[2/3] compiling" in configured.err and "warning" not in configured.err
    assert f"the fake GPU is in use, with the Kokkos of {project}/lib/kokkos" in configured.out
    run(folder, (), ["cmake", "--build", "build"], WITH_CLANG, timeout=500)
    assert state() == before
    return folder / "build"


@pytest.fixture(scope="module")
def built_by_clang(project, built_project, tmp_path_factory):
    """The cases in a shared library without optimization, by plain CMake, with OpenMP on the host."""
    (kokkos,) = project.with_name("my cache").glob("kokkoscope/kokkos-*")
    return build(tmp_path_factory.mktemp("clang"), PROGRAMS, kokkos, "all", env=WITH_CLANG).parent


def failed_tests(result):
    return re.findall(r"^\s+\d+ - (\w+) \(Failed", result.out, re.MULTILINE)


def test_plain_ctest_fails_each_test_that_prints_an_error(built_project):
    result = run(built_project, (), ["ctest"], WITH_CMAKE, code=8)
    assert failed_tests(result) == ["by_status", "by_output"]


def test_the_gate_names_the_tests_of_a_finding_and_its_line_in_the_project(tmp_path, built_project):
    command = ["run", "--tool", "sanitizer", "--", "ctest", "--test-dir", built_project]
    err = kokkoscope(tmp_path, *command, env=WITH_CMAKE, code=8).err
    assert 'made by: test "by_output", test "by_status", test "hidden"\n' in err
    assert "read: at output.cpp:4, in print_total\n        called at app.cpp:20, in main\n" in err
    assert err.endswith("kokkoscope: failed: 1 error, 0 warnings\n")
    stack = re.search(r"  error: .*?suppress with", err, re.DOTALL)[0]
    assert stack in kokkoscope(tmp_path, "report", "kokkoscope-1").out


def test_the_gate_fails_a_test_that_hides_its_output_and_its_status(tmp_path, built_project):
    command = ["run", "--tool", "sanitizer", "--", "ctest", "--test-dir", built_project, "-R", "hidden|clean"]
    assert "100% tests passed" in kokkoscope(tmp_path, *command, env=WITH_CMAKE, code=66).out


@pytest.mark.parametrize(
    "gate", [[], [KOKKOSCOPE, "run", "--tool", "sanitizer", "--"]], ids=["plain", "gate"]
)
def test_a_relative_file_of_suppressions_works_under_ctest(tmp_path, built_project, gate):
    (tmp_path / "known.txt").write_text("stale-mirror function=print_total\n")
    env = WITH_CMAKE | {"KOKKOSCOPE_DUALVIEW_SUPPRESSIONS": "known.txt", "PWD": tmp_path}
    assert "100% tests passed" in run(tmp_path, (), [*gate, "ctest", "--test-dir", built_project], env).out


def test_a_fetched_kokkos_reuses_the_fake_gpu_that_was_built(tmp_path, project, built_project):
    prefixes = set(project.with_name("my cache").glob("kokkoscope/kokkos-*"))
    configured = configure(project, tmp_path, "FetchContent")
    assert "reusing the fake GPU" in configured.err and "the fake GPU is in use" in configured.out
    assert set(project.with_name("my cache").glob("kokkoscope/kokkos-*")) == prefixes
    commands = run(tmp_path, (), ["ninja", "-C", "build", "-t", "commands", "app"], WITH_CMAKE).out
    assert "lib/kokkos/core/src/impl" not in commands and "-DHAS_GPU" in commands


def test_a_project_without_a_kokkos_is_asked_for_one(tmp_path):
    bare = shutil.copytree(PROGRAMS.with_name("project"), tmp_path / "bare")
    assert "kokkoscope cmake --kokkos" in configure(bare, tmp_path, "find_package", code=1).err


def test_a_named_kokkos_stands_in_for_an_empty_submodule(tmp_path, project, built_project):
    bare = shutil.copytree(PROGRAMS.with_name("project"), project.with_name("archive"))
    (bare / "lib" / "kokkos").mkdir(parents=True)
    assert "git submodule update" in " ".join(
        configure(bare, tmp_path, "add_subdirectory", code=1).err.split()
    )
    configured = configure(bare, tmp_path, "add_subdirectory", "--kokkos", project / "lib" / "kokkos")
    assert "reusing the fake GPU" in configured.err and "the fake GPU is in use" in configured.out


def test_a_project_that_takes_no_kokkos_is_refused(tmp_path, project):
    assert "has not taken a Kokkos" in configure(project, tmp_path, "nothing", code=1).err


def test_a_named_kokkos_serves_find_package_and_is_remembered(tmp_path, project):
    kokkos = DEPS / f"kokkos-{KOKKOS}"
    for options in (["--kokkos", kokkos], []):
        assert f"with the Kokkos of {kokkos}" in configure(project, tmp_path, "find_package", *options).out
    assert "is not a Kokkos source" in configure(project, tmp_path, "find_package", "--kokkos=.", code=2).err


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


def test_a_project_that_needs_more_of_sycl_is_configured_without_that_name(tmp_path, project):
    configured = configure(
        project, tmp_path, "find_package", "-DSORTS=ON", "--kokkos", DEPS / f"kokkos-{KOKKOS}"
    )
    assert "configuring again" in configured.err and "the fake GPU is in use" in configured.out
