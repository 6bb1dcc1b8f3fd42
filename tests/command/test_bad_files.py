"""A file that cannot be read is refused with its name and the cause."""

import bz2
import gzip
import json
import lzma
import struct

import pytest
from classic_files import dat
from harness.command import (
    copy,
    kernel,
    kokkoscope,
    profile,
    region,
)

WHOLE = profile(1, region("step", 0.9, kernel("update", 0.6), copy("upload", 0.04)))


def chain_of_regions(depth):
    nodes = [
        profile(1, region("r", 1))["nodes"][0] | {"parent": at - 1 if at else None} for at in range(depth)
    ]
    return profile(1, nodes=nodes)


BAD_FILES = {
    "empty.profile.json": (b"", "is empty"),
    "cut.profile.json": (json.dumps(WHOLE).encode()[:700], "is truncated"),
    "foreign.profile.json": (b'{"name": "x"}', "is not a Kokkoscope profile"),
    "binary.profile.json": (b"\x89PNG\r\n", "is not a Kokkoscope profile"),
    "brackets.profile.json": (b'{"x":' * 100_000, "is truncated"),
    "deep.profile.json": (json.dumps(chain_of_regions(9000)).encode(), "nested too deeply"),
    "newer.profile.json": (json.dumps(WHOLE | {"version": 4}).encode(), "has format version 4"),
    "empty.dat": (b"", "is empty"),
    "cut.dat": (dat(1, (b"a", 1, 1, 0))[:-3], "is truncated"),
    "huge.dat": (dat(1) + struct.pack("=II", 0xFFFFFFF0, 0xFFFFFFD0), "is truncated"),
    "text.dat": (b"# x y z\n1 2 3\n4 5 6\n", "is not a kernel timer .dat file"),
    "newer.dualview.json": (b'{"format": "kokkoscope-dualview", "version": 7}', "has format version 7"),
}


@pytest.mark.parametrize("command", ["report FILE", "report .", "diff FILE FILE"])
@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, command):
    content, cause = BAD_FILES[name]
    (tmp_path / name).write_bytes(content)
    done = kokkoscope(tmp_path, *command.replace("FILE", name).split(), code=2)
    assert name in done.err and cause in done.err and done.out == ""


def test_missing_and_oversized_files_are_refused(tmp_path):
    assert "holds no profile" in kokkoscope(tmp_path, "report", ".", code=2).err
    assert "nowhere cannot be read" in kokkoscope(tmp_path, "report", "nowhere", code=2).err
    with (tmp_path / "sparse").open("wb") as file:
        file.truncate(2 << 30)
    assert "sparse is too large" in kokkoscope(tmp_path, "report", "sparse", code=2).err


@pytest.mark.parametrize("name", ["job.log", "a.profile.json", "a.dualview.json"])
@pytest.mark.parametrize(
    ("pack", "cause"),
    [
        (lambda text: gzip.compress(text.encode()), "is compressed: unpack it with gunzip"),
        (lambda text: lzma.compress(text.encode()), "is compressed: unpack it with unxz"),
        (lambda text: bz2.compress(text.encode()), "is compressed: unpack it with bunzip2"),
        (lambda text: text.encode("utf-16"), "is UTF-16 text: convert it with `iconv -f UTF-16 "),
        (lambda text: text.encode("utf-16-le"), "is UTF-16 text: convert it with `iconv -f UTF-16LE "),
        (lambda text: text.encode("utf-16-be"), "is UTF-16 text: convert it with `iconv -f UTF-16BE "),
    ],
    ids=["gzip", "xz", "bzip2", "utf-16", "utf-16-le", "utf-16-be"],
)
def test_a_packed_file_is_refused_with_the_way_to_unpack_it(tmp_path, name, pack, cause):
    (tmp_path / name).write_bytes(pack("BEGIN KOKKOS PROFILING REPORT:\n"))
    assert f"{name} {cause}" in kokkoscope(tmp_path, "report", name, code=2).err
