"""Cargo and pip on the last commit, and the tarball and wheel of `make dist`. Run by `make test-install`."""

import platform
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import DEPS, ROOT, kokkos_program, run
from harness.installs import check_install

NO_RUST = {"PATH": "/usr/bin:/bin"}


def check_needs_only_an_old_glibc(*paths):
    for path in paths:
        elf = subprocess.check_output(["readelf", "--wide", "--dynamic", "--version-info", path], text=True)
        assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", elf))) <= 28
        needed = re.findall(r"NEEDED.*\[(.*)\]", elf)
        assert all(re.match(r"lib(c|m|dl|rt|util|pthread|gcc_s)\.so|ld-linux", it) for it in needed), needed


def check_three_commands_give_a_red_test(prefix, folder):
    project = shutil.copytree(ROOT / "tests" / "sanitizer" / "project", folder / "project")
    shutil.copytree(next(DEPS.glob("src/pycompadre-*/kokkos")), project / "lib" / "kokkos")
    env = {"PATH": f"{prefix}/bin:{DEPS}/venv/bin:/usr/bin:/bin", "XDG_CACHE_HOME": folder / "cache"}
    run(project, (), ["kokkoscope", "cmake", "-B", "build", "-DHOW=add_subdirectory"], env, timeout=600)
    run(project, (), ["cmake", "--build", "build"], env, timeout=600)
    done = run(project, (), ["ctest", "--test-dir", "build", "--output-on-failure"], env, code=8)
    assert "read: at output.cpp:4, in print_total" in done.out


@pytest.mark.timeout(1800)
def test_cargo_install_brings_the_libraries_along(tmp_path):
    prefix, cache = tmp_path / "prefix", tmp_path / "cache"
    run(tmp_path, (), ["git", "clone", ROOT, "clone"])
    command = ["cargo", "install", "--git", (tmp_path / "clone").as_uri(), "kokkoscope", "--root", prefix]
    run(tmp_path, (), command, timeout=1800)

    def rank(number):
        env = {"XDG_CACHE_HOME": cache, "PMI_RANK": number, "PMI_SIZE": 16, "OMP_NUM_THREADS": 1}
        return run(tmp_path / "ranks", (), [prefix / "bin" / "kokkoscope", "run", program], env)

    program = kokkos_program("heat")
    with ThreadPoolExecutor(16) as pool:
        first, *others = pool.map(rank, range(16))
    assert "16 ranks" in first.err and [other.err for other in others] == [""] * 15

    libraries = check_install(prefix, tmp_path / "work", {"XDG_CACHE_HOME": cache})
    assert list((cache / "kokkoscope").iterdir()) == [libraries]
    check_three_commands_give_a_red_test(prefix, tmp_path / "new user")
    no_cache = {"XDG_CACHE_HOME": "/dev/null/cache"}
    assert (
        "XDG_CACHE_HOME" in run(tmp_path, (), [prefix / "bin" / "kokkoscope", "list"], no_cache, code=2).err
    )


def test_the_tarball_runs_anywhere_and_needs_only_an_old_glibc(tmp_path):
    tarball = max(
        (ROOT / "target" / "dist").glob(f"*-{platform.machine()}-*.tar.gz"),
        key=lambda path: path.stat().st_mtime,
    )
    run(tmp_path, (), ["tar", "-xzf", tarball])
    (prefix,) = tmp_path.iterdir()
    assert check_install(prefix, tmp_path / "work") == prefix / "lib"
    check_needs_only_an_old_glibc(*prefix.glob("bin/*"), *prefix.glob("lib/*.so"))


def pip_install(tmp_path, source, env):
    """Installs into a new environment and profiles a real Python program there. Returns the binaries."""
    prefix, cache = tmp_path / "venv", {"XDG_CACHE_HOME": tmp_path / "cache"}
    run(tmp_path, (), [sys.executable, "-m", "venv", prefix])
    run(
        tmp_path,
        (),
        [prefix / "bin" / "pip", "install", source, "peclet-dem==1.1.0", "pandas"],
        env,
        timeout=1800,
    )
    script = f"""
import runpy, sys, kokkoscope, pandas
kokkoscope.enable()
sys.argv[1:] = "500", "7"
runpy.run_path({str(ROOT / "tests" / "programs" / "dem_settle.py")!r})
print(pandas.DataFrame(kokkoscope.read().kernels).groupby("name").calls.sum()["peclet::dem::np::contacts"])"""
    done = run(tmp_path / "python", (), [prefix / "bin" / "python", "-c", script], cache | NO_RUST)
    assert done.out.endswith("\n7\n") and "deprecated" not in done.err
    assert list(prefix.glob("lib/*/site-packages/kokkoscope/py.typed"))
    libraries = check_install(prefix, tmp_path / "work", cache, has_other_programs=True)
    return [*prefix.glob("bin/k[op]*"), *libraries.iterdir()]


def test_the_wheel_is_a_whole_install_without_rust(tmp_path):
    (wheel,) = (ROOT / "target" / "dist").glob("kokkoscope-*-manylinux_2_28_*.whl")
    check_needs_only_an_old_glibc(*pip_install(tmp_path, wheel, NO_RUST))
    check_three_commands_give_a_red_test(tmp_path / "venv", tmp_path / "new user")


@pytest.mark.timeout(1800)
def test_pip_installs_from_a_git_url(tmp_path):
    run(tmp_path, (), ["git", "clone", ROOT, "clone"])
    assert pip_install(tmp_path, f"git+{(tmp_path / 'clone').as_uri()}", {})
