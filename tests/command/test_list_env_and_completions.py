"""`kokkoscope list`, the names of tools in `env`, and `completions`."""

import json
import sys

import pytest
from harness import run
from harness.command import KOKKOSCOPE, kokkoscope, words
from harness.installs import shipped_libraries


@pytest.fixture(scope="module")
def listed(tmp_path_factory):
    return words(kokkoscope(tmp_path_factory.mktemp("list"), "list").out)


@pytest.mark.parametrize("name", [*shipped_libraries(), "libkp_launch_counter.so"])
def test_list_shows_every_option_of_a_library(tmp_path, listed, name):
    ask = "import ctypes as c, sys; f = c.CDLL(sys.argv[1]).kokkoscope_describe; f.restype = c.c_char_p;"
    path = KOKKOSCOPE.with_name(name)
    tool = json.loads(run(tmp_path, (), [sys.executable, "-Sc", ask + "print(f().decode())", path]).out)
    assert f"{path.stem.removeprefix('libkp_').replace('_', '-')} {tool['about']}" in listed
    for option in tool["settings"]:
        assert words("{name} ({takes}) {help}".format(**option)) in listed


def test_completions_work_in_bash(tmp_path):
    script = f"""source <({KOKKOSCOPE} completions bash)
        COMP_WORDS=(kokkoscope report --format h); COMP_CWORD=3; _kokkoscope kokkoscope h --format
        echo "${{COMPREPLY[*]}}" """
    assert run(tmp_path, (), ["bash", "-c", script]).out == "html hatchet\n"
    assert "#compdef kokkoscope" in kokkoscope(tmp_path, "completions", "zsh").out


@pytest.mark.parametrize(
    ("word", "library"),
    [
        ("nvtx", "nvtx_connector"),
        ("vtune-focused", "vtune_focused_connector"),
        ("memory-hwm", "hwm"),
        ("memory-hwm-mpi", "hwm_mpi"),
    ],
)
def test_a_word_in_the_names_of_several_tools_chooses_the_plainest(tmp_path, word, library):
    assert f"/libkp_{library}.so\n" in kokkoscope(tmp_path, "env", "--tool", word).out
