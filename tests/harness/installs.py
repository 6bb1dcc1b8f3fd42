"""What must hold for an installed Kokkoscope, however it was installed."""

import tomllib

from .paths import ROOT
from .programs import kokkos_program
from .running import run

PROGRAMS = ["kokkoscope", "kp_json_writer", "kp_reader"]


def shipped_libraries():
    manifests = (
        tomllib.loads(path.read_text())
        for path in (*ROOT.glob("*/Cargo.toml"), *ROOT.glob("connectors/*/Cargo.toml"))
        if path.parent.name != "template"
    )
    libraries = (manifest.get("lib", {}) for manifest in manifests)
    names = (lib["name"] for lib in libraries if "cdylib" in lib.get("crate-type", []))
    return sorted(f"lib{name}.so" for name in names if name.startswith("kp_"))


def check_install(prefix, folder, env=None, has_other_programs=False):
    """Profiles a real program from `folder`, with no Rust on the PATH. Returns where the libraries are."""
    env = {"PATH": f"{prefix}/bin:/usr/bin:/bin"} | (env or {})
    assert sorted(path.name for path in prefix.glob("bin/k*" if has_other_programs else "bin/*")) == PROGRAMS
    done = run(folder, (), ["kokkoscope", "run", "-t", "stack", "-t", "hwm", kokkos_program("heat")], env)
    assert "diffuse" in done.err and "High water mark" in done.out and done.file("*/report.html")
    assert "- diffuse\n" in run(folder, (), ["kp_reader", done.file("*/*.profile.json")], env).out
    libraries = folder / run(folder, (), ["kokkoscope", "list"], env).out.splitlines()[0].removeprefix(
        "Tools in "
    )
    assert sorted(path.name for path in libraries.glob("libkp_*")) == shipped_libraries()
    return libraries
