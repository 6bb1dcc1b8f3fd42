"""`make install`. The installs that compile from scratch are in install_from_scratch.py."""

import shutil

from harness import RELEASE, ROOT, kokkos_program, run
from harness.installs import check_install, shipped_libraries


def test_make_install_gives_a_prefix_that_can_be_moved(tmp_path):
    run(tmp_path, (), ["make", "-C", ROOT, "--old-file=build", "install", f"PREFIX={tmp_path}/first place"])
    prefix = (tmp_path / "first place").rename(tmp_path / "second place")
    assert check_install(prefix, tmp_path / "work") == prefix / "lib"
    assert (prefix / "include" / "kokkoscope" / "fake_device.hpp").is_file()

    (tmp_path / "link").symlink_to(prefix / "bin" / "kokkoscope")
    assert str(prefix / "lib") in run(tmp_path, (), [tmp_path / "link", "env"]).out


def test_the_older_names_load_the_same_tools(tmp_path):
    run(tmp_path, (), [ROOT / "scripts" / "install.sh", RELEASE, "prefix"])
    lib = tmp_path / "prefix" / "lib"
    assert all((lib / name[3:]).samefile(lib / name) for name in shipped_libraries())
    assert (lib / "kp_sampler.so").samefile(lib / "libkp_kokkos_sampler.so")
    tools = [lib / f"kp_{name}.so" for name in ("chain", "kernel_timer", "space_time_stack")]
    result = run(tmp_path / "work", tools, [kokkos_program("heat")], {"KOKKOSCOPE_PROFILE": 1})
    text = run(tmp_path, (), [RELEASE / "kokkoscope", "report", result.file("*.profile.json")]).out
    assert "heat.cpp:" in text and "kp_" not in text


def test_a_program_that_was_parted_from_its_libraries_says_so(tmp_path):
    alone = shutil.copy(RELEASE / "kokkoscope", tmp_path)
    assert "libkp_*.so) are neither in" in run(tmp_path, (), [alone, "run", "true"], code=2).err
