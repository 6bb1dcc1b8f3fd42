"""The rules of docs/architecture.md that a program can check."""

import graphlib
import re
import subprocess
import tomllib

import pytest
from harness import ROOT

CRATES = sorted(path.parent for pattern in ("*", "*/*") for path in ROOT.glob(f"{pattern}/Cargo.toml"))
CRATES = [crate for crate in CRATES if (crate / "src" / "lib.rs").exists()]


def expand(tree):
    """`a::{b, c::d}` is `a::b` and `a::c::d`."""
    while found := re.search(r"([\w:]*::)\{([^{}]*)\}", tree):
        paths = ",".join(found[1] + item.strip() for item in found[2].split(",") if item.strip())
        tree = tree[: found.start()] + paths + tree[found.end() :]
    return [tuple(path.split(" as ")[0].strip().split("::")) for path in tree.split(",")]


def imports(crate):
    """{module: the modules whose items it names}. A name that a module re-exports leads to its source."""
    paths, exports = {}, {}
    for file in (crate / "src").rglob("*.rs"):
        parts = file.relative_to(crate / "src").with_suffix("").parts
        code = re.sub(r"//.*|\$crate", "", file.read_text().split("#[cfg(test)]\nmod tests {")[0])
        if parts[-1] != "tests":
            paths[tuple(part for part in parts if part not in ("lib", "mod"))] = code

    def absolute(module, path):
        while path[0] == "super":
            module, path = module[:-1], path[1:]
        return path[1:] if path[0] == "crate" else module + path

    for module, code in list(paths.items()):
        paths[module] = []
        for public, tree in re.findall(r"(pub\S* )?\buse ([^;]+);", code):
            for path in (absolute(module, path) for path in expand(tree)):
                exports.setdefault((*module, path[-1]), path)
                paths[module] += [] if public else [path]
        named = re.findall(r"\b(?:crate|super)(?:::\w+)+", re.sub(r"\buse [^;]+;", "", code))
        paths[module] += [absolute(module, tuple(path.split("::"))) for path in named]

    def home(path):
        module = max((path[:end] for end in range(len(path) + 1) if path[:end] in paths), key=len)
        source = exports.get(path[: len(module) + 1], path)
        return module if source[: len(module) + 1] == path[: len(module) + 1] else home(source)

    return {module: {home(path) for path in used} - {module} for module, used in paths.items()}


@pytest.mark.parametrize("crate", CRATES, ids=lambda crate: crate.name)
def test_no_file_is_in_a_circle_of_imports(crate):
    graph = imports(crate)
    assert set(graphlib.TopologicalSorter(graph).static_order()) == set(graph)


def test_crates_import_in_one_direction():
    manifests = {crate: tomllib.loads((crate / "Cargo.toml").read_text()) for crate in CRATES}
    folders = {manifest["package"]["name"]: crate for crate, manifest in manifests.items()}
    for crate, manifest in manifests.items():
        used = [folders[name] for name in manifest.get("dependencies", {}) if name in folders]
        if crate.name != "beside":
            assert all(it.name == "common" or it.parent.name == "crates" for it in used), crate
            assert not (crate.name == "common" and used)


def test_there_are_at_most_20_folders_at_the_top():
    files = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines()
    assert 0 < len({file.split("/")[0] for file in files if "/" in file}) <= 20
