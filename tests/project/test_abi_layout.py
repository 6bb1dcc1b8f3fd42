"""Compares the Rust types of the interface with the C header of each real Kokkos."""

import os
import re
import subprocess

import pytest
from harness import DEPS, ROOT, run

VERSIONS = ["3.4", "4.5"]
# Kokkos 3.4 has a slip in this name.
OLD_SPELLING = ("Kokkos_Tools_OptimzationGoal", "Kokkos_Tools_OptimizationGoal")


def header(version):
    return DEPS / f"kokkos-{version}" / "include" / "impl" / "Kokkos_Profiling_C_Interface.h"


@pytest.fixture(scope="module")
def rust_layout():
    """C expressions, with the values that the Rust types give them."""
    example = ROOT / "target" / "debug" / "examples" / "abi_layout"
    assert example.exists(), f"{example} is missing: run `cargo test`"
    lines = subprocess.check_output([example], text=True).splitlines()
    return {expression: int(value) for expression, value in (line.split("\t") for line in lines)}


@pytest.mark.parametrize("version", VERSIONS)
def test_sizes_alignments_offsets_and_constants_match(tmp_path, rust_layout, version):
    prints = "".join(f'printf("%zu\\n", (size_t)({expression}));\n' for expression in rust_layout)
    (tmp_path / "layout.c").write_text(f"#include <stdio.h>\nint main(void) {{\n{prints}}}\n")
    rename = "-D" + "=".join(OLD_SPELLING)
    run(tmp_path, (), [os.environ.get("CC", "cc"), rename, "-include", header(version), "layout.c"])
    values = map(int, run(tmp_path, (), ["./a.out"]).out.split())
    older = {"KOKKOSP_INTERFACE_VERSION": 20210225} if version == "3.4" else {}
    assert dict(zip(rust_layout, values, strict=True)) == rust_layout | older


@pytest.mark.parametrize("version", VERSIONS)
def test_every_type_field_and_constant_of_the_header_is_compared(rust_layout, version):
    text = re.sub(r"//.*", "", header(version).read_text()).replace(*OLD_SPELLING)
    bodies = dict(re.findall(r"^((?:struct|union|enum) \w+) \{(.*?)\}", text, re.MULTILINE | re.DOTALL))
    # Kokkos's own table of callbacks never reaches a tool.
    del bodies["struct Kokkos_Profiling_EventSet"]
    assert len(bodies) == 16
    for name, body in bodies.items():
        if name.startswith("enum"):
            members = re.findall(r"\w+", body)
        else:
            members = [f"offsetof({name}, {field})" for field in re.findall(r"(\w+)(?:\[\w+\])?;", body)]
        assert members
        assert {f"sizeof({name})", f"_Alignof({name})", *members} <= rust_layout.keys()
