"""What earlier releases offered still works, and their files still open. See released/README.md."""

import json
import re
import shutil
import subprocess

import pytest
from harness import RELEASE, ROOT, play, run
from harness.command import kokkoscope
from harness.event_scripts import TOUR
from harness.kit import BUILT_TEMPLATE, copy_template, shell

RELEASED = ROOT / "tests" / "released"
INTERFACE = json.loads((RELEASED / "interface.json").read_text())
WHOLE_RUN = "node-1.profile.json node-1.dualview.json"


def printed(tmp_path, command):
    program, *words = command.split()
    shutil.copytree(RELEASED / "files", tmp_path, dirs_exist_ok=True)
    return run(tmp_path, (), [RELEASE / program, *words]).out


def stored(name):
    return (RELEASED / "outputs" / name).read_text()


def includes(new, old):
    """Whether `new` has all of `old`. Objects may have gained keys."""
    if isinstance(old, dict):
        return all(key in new and includes(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(includes, new, old))
    return new == old


def keys(value, path=""):
    if isinstance(value, dict):
        return {path}.union(*(keys(item, f"{path}.{key}") for key, item in value.items()))
    return {path}.union(*(keys(item, path) for item in value)) if isinstance(value, list) else {path}


@pytest.mark.parametrize(
    ("command", "output"),
    [
        *((f"kokkoscope report -f {form} {WHOLE_RUN}", f"profile.{form}") for form in ("csv", "folded")),
        ("kokkoscope report --format csv node-1.dat", "dat.csv"),
        ("kokkoscope report --format trace node-1-0.json", "timeline.trace"),
        ("kp_reader --delimiter , --fixed-width 1 node-1.dat", "kp_reader.txt"),
        ("kp_json_writer node-1.dat", "kp_json_writer.json"),
    ],
)
def test_stored_files_give_the_same_text(tmp_path, command, output):
    assert printed(tmp_path, command) == stored(output)


def test_a_stored_run_gives_the_same_tables_and_all_that_its_finding_says(tmp_path):
    texts = printed(tmp_path, f"kokkoscope report {WHOLE_RUN}"), stored("profile.text")
    (new_tables, new), (old_tables, old) = (it.split("DualView check") for it in texts)
    details = lambda text: [line.strip().lower() for line in text.splitlines()[2:]]  # noqa: E731
    assert new_tables == old_tables and set(details(old)) <= set(details(new))


@pytest.mark.parametrize("form", ["json", "hatchet"])
def test_stored_files_give_the_same_json(tmp_path, form):
    new = json.loads(printed(tmp_path, f"kokkoscope report -f {form} {WHOLE_RUN}"))
    assert includes(new, json.loads(stored(f"profile.{form}")))


def test_a_stored_profile_of_version_2_opens_whole_with_its_findings_and_limits(tmp_path):
    shutil.copytree(RELEASED / "second", tmp_path, dirs_exist_ok=True)
    for name in "ranks", "merged":
        new = json.loads(kokkoscope(tmp_path, "report", "--format=json", name).out)["analysis"]
        old = json.loads((tmp_path / f"{name}.analysis.json").read_text())
        assert includes(new, old), name
    assert "An earlier release merged these ranks" in " ".join(new["warnings"])
    checked = kokkoscope(tmp_path, "check", "--limits=limits.toml", "ranks", code=1).out
    assert "1 of 4 limits broken" in checked


def test_new_files_have_every_key_of_the_stored_ones(tmp_path):
    script = TOUR + 's = k.create_section("io"); k.section("start", s); k.mark("m"); k.metadata("key", "v")'
    files = ("PROFILE_EXPORT_JSON", "TOOLS_TIMER_JSON")
    env = {"KOKKOSCOPE_PROFILE": 1} | {f"KOKKOS_{name}": 1 for name in files}
    result = play(tmp_path, ["chain", "space_time_stack", "kernel_timer", "chrome_tracing"], script, env)
    patterns = {"node-1.profile": "*.profile", "noname": "noname", "node-1-0": "*-0"}
    new = {name: result.file(f"{pattern}.json") for name, pattern in patterns.items()}
    [new["node-1"]] = set(result.files()) - set(new.values())
    for name, path in new.items():
        old = json.loads((RELEASED / "files" / f"{name}.json").read_text())
        assert keys(old) - keys(json.loads(path.read_text())) == set(), name


@pytest.mark.parametrize("name", INTERFACE["libraries"])
def test_each_library_keeps_its_name_hooks_and_variables(tmp_path, name):
    old = INTERFACE["libraries"][name]
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", RELEASE / name], text=True)
    assert set(old["hooks"]) <= set(re.findall(r"kokkosp_(\w+)", symbols))
    help_text = play(tmp_path, RELEASE / name, 'k.call("print_help", b"app")').out
    assert set(old["variables"]) <= set(re.findall(r"^  (\w+) \(", help_text, re.MULTILINE))


@pytest.mark.parametrize("command", INTERFACE["flags"])
def test_each_program_keeps_its_flags(tmp_path, command):
    flags = re.findall(r"(?<![\w-])--?[a-zA-Z][\w-]*", printed(tmp_path, f"{command} --help"))
    assert set(INTERFACE["flags"][command]) <= set(flags)


def test_the_template_builds_unchanged_and_the_rust_api_is_all_there(tmp_path):
    tool = copy_template(RELEASED / "template", tmp_path)
    (tool / "tests").mkdir()
    shutil.copy(RELEASED / "api.rs", tool / "tests")
    assert shell(tool, "cargo test && cargo build").count(" 1 passed") == 2
    assert play(tmp_path, BUILT_TEMPLATE, 'k.kernel("a")').out == "Launches  Kernel\n       1  a\n"
