"""`cargo install --git` of the last commit, and the tarball of `make dist`. Run by `make test-install`."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import ROOT, kokkos_program, run
from harness.installs import check_install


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
    no_cache = {"XDG_CACHE_HOME": "/dev/null/cache"}
    assert (
        "XDG_CACHE_HOME" in run(tmp_path, (), [prefix / "bin" / "kokkoscope", "list"], no_cache, code=2).err
    )


def test_the_tarball_runs_anywhere_and_needs_only_an_old_glibc(tmp_path):
    tarball = max((ROOT / "target" / "dist").glob("*.tar.gz"), key=lambda path: path.stat().st_mtime)
    run(tmp_path, (), ["tar", "-xzf", tarball])
    (prefix,) = tmp_path.iterdir()
    assert check_install(prefix, tmp_path / "work") == prefix / "lib"
    for path in [*prefix.glob("bin/*"), *prefix.glob("lib/*")]:
        elf = subprocess.check_output(["readelf", "--wide", "--dynamic", "--version-info", path], text=True)
        assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", elf))) <= 28
        needed = re.findall(r"NEEDED.*\[(.*)\]", elf)
        assert all(re.match(r"lib(c|m|dl|rt|util|pthread|gcc_s)\.so|ld-linux", name) for name in needed), (
            needed
        )
