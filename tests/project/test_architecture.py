"""The rules of docs/architecture.md that a program can check."""

import graphlib
import itertools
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


def between_siblings(graph):
    """The imports of files as those of modules: `a::x` using `b::y` is `a` using `b`."""
    siblings = {}
    for file, used in graph.items():
        for other in used:
            depth = next(end for end in itertools.count(1) if file[:end] != other[:end])
            siblings.setdefault(file[:depth], set()).add(other[:depth])
    return siblings


def circle(graph):
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return " uses ".join("::".join(module) or "the root" for module in reversed(error.args[1]))
    return None


@pytest.mark.parametrize("crate", CRATES, ids=lambda crate: str(crate.relative_to(ROOT)))
def test_no_module_is_in_a_circle_of_imports(crate):
    assert circle(between_siblings(imports(crate))) is None


def test_a_circle_of_modules_is_found_where_no_file_is_in_one(tmp_path):
    files = {
        "load/files.rs": "use crate::findings::Text;",
        "load/report.rs": "pub struct Report;",
        "load/mod.rs": "pub use report::Report;",
        "findings/mod.rs": "pub struct Text;",
        "findings/fold.rs": "fn fold(report: crate::load::Report) {}",
        "lib.rs": "",
    }
    for name, code in files.items():
        (tmp_path / "src" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "src" / name).write_text(code)
    graph = imports(tmp_path)
    assert circle(graph) is None
    assert circle(between_siblings(graph)) in (
        "load uses findings uses load",
        "findings uses load uses findings",
    )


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


def test_each_path_that_the_architecture_page_names_exists():
    page = (ROOT / "docs" / "architecture.md").read_text()
    paths = re.findall(r"[` ]((?:[\w-]+/)+[\w.-]+)`", page)
    assert len(paths) > 30 and [path for path in paths if not (ROOT / path).exists()] == []
