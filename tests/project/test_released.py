"""What earlier releases offered still works, and their files still open. See tests/released/README.md."""

import csv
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
# The command that printed each file of released/outputs.
OUTPUTS = {
    "profile.csv": f"kokkoscope report -f csv {WHOLE_RUN}",
    "profile.folded": f"kokkoscope report -f folded {WHOLE_RUN}",
    "timeline.trace": "kokkoscope report --format trace node-1-0.json",
    "kp_reader.txt": "kp_reader --delimiter , --fixed-width 1 node-1.dat",
    "kp_json_writer.json": "kp_json_writer node-1.dat",
}


def printed(tmp_path, command):
    program, *words = command.split()
    shutil.copytree(RELEASED / "files", tmp_path, dirs_exist_ok=True)
    return run(tmp_path, (), [RELEASE / program, *words]).out


def stored(name):
    return (RELEASED / "outputs" / name).read_text()


def stored_file(name, **options):
    return json.loads((RELEASED / "files" / name).read_text(), **options)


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


def rows_of(profile):
    """The calls and the seconds of each row, by its kind and name."""
    times = ((it["kind"], it["name"], it["host"]) for it in profile["nodes"])
    return {(kind, name): (host["calls"], host["total_ns"] / 1e9) for kind, name, host in times}


def opened(tmp_path, files):
    return json.loads(printed(tmp_path, f"kokkoscope report --format json {files}"))


def test_a_profile_of_version_1_opens_whole(tmp_path):
    # Reading and writing a sum of squares may change its last bit.
    old = stored_file("node-1.profile.json", parse_float=lambda text: pytest.approx(float(text), rel=1e-15))
    assert includes(opened(tmp_path, "node-1.profile.json"), old)


def test_findings_of_version_1_open_whole(tmp_path):
    old, new = stored_file("node-1.dualview.json"), opened(tmp_path, WHOLE_RUN)["analysis"]["dualview"]
    assert includes(new, {key: old[key] for key in ("findings", "events", "guard", "suppressed")})


def test_a_timeline_of_version_1_opens_whole(tmp_path):
    new = json.loads(printed(tmp_path, "kokkoscope report --format trace node-1-0.json"))
    assert includes(new, stored_file("node-1-0.json"))


# The timer wrote both files in one run, so the rows of its JSON are also those of its .dat file.
@pytest.mark.parametrize("name", ["node-1.json", "node-1.dat"])
def test_a_file_of_the_timer_opens_whole(tmp_path, name):
    old, new = stored_file("node-1.json"), opened(tmp_path, name)
    expected = {}
    for row in old["region-data"] + old["kernel-data"]:
        kind = row["kernel-type"].removeprefix("PARALLEL_").lower()
        expected[kind, row.get("region-name") or row["kernel-name"]] = row["call-count"], row["total-time"]
    assert (rows_of(new), new["wall"]["total_ns"] / 1e9) == (expected, old["total-app-time"])


def test_the_json_of_the_stack_opens_whole(tmp_path):
    old, new = stored_file("noname.json")["space-time-stack-data"], opened(tmp_path, "noname.json")
    assert rows_of(new) == {
        (row["kernel-type"], row["name"]): (row["number-of-calls"], row["average-time"]) for row in old
    }
    index = {row["id"]: at for at, row in enumerate(old)}
    assert [it["parent"] for it in new["nodes"]] == [index.get(row["parent-id"]) for row in old]


def test_the_log_of_memory_events_opens_whole(tmp_path):
    new = opened(tmp_path, "node-1.mem_events")
    assert list(rows_of(new)) == [("region", "step"), ("region", "solve")]
    allocations = [(it["label"], it["space"], it["bytes"]) for it in new["allocations"]]
    assert allocations == [("mesh", "Host", 1 << 20), ("flux", "Cuda", 1 << 19)]


@pytest.mark.parametrize(
    ("command", "output"), [pytest.param(command, output, id=output) for output, command in OUTPUTS.items()]
)
def test_text_that_scripts_parse_is_unchanged(tmp_path, command, output):
    assert printed(tmp_path, command) == stored(output)


def test_the_csv_of_a_dat_file_keeps_its_columns_and_each_figure_that_the_file_records(tmp_path):
    texts = printed(tmp_path, "kokkoscope report --format csv node-1.dat"), stored("dat.csv")
    changed = dict.fromkeys(["shortest_call_seconds", "longest_call_seconds", "remarks"])
    new, old = ([row | changed for row in csv.DictReader(text.splitlines())] for text in texts)
    assert new == old and texts[0].splitlines()[0] == texts[1].splitlines()[0]


@pytest.mark.parametrize("form", ["json", "hatchet"])
def test_json_that_scripts_parse_keeps_every_key_and_value(tmp_path, form):
    new = json.loads(printed(tmp_path, f"kokkoscope report -f {form} {WHOLE_RUN}"))
    assert includes(new, json.loads(stored(f"profile.{form}")))


@pytest.mark.parametrize("name", ["ranks", "merged"])
def test_profiles_of_version_2_open_whole_with_their_findings(tmp_path, name):
    shutil.copytree(RELEASED / "second", tmp_path, dirs_exist_ok=True)
    new = json.loads(kokkoscope(tmp_path, "report", "--format=json", name).out)["analysis"]
    assert includes(new, json.loads((tmp_path / f"{name}.analysis.json").read_text()))
    assert ("An earlier release merged these ranks" in " ".join(new["warnings"])) == (name == "merged")


def test_limits_of_version_1_are_all_checked(tmp_path):
    shutil.copytree(RELEASED / "second", tmp_path, dirs_exist_ok=True)
    checked = kokkoscope(tmp_path, "check", "--limits=limits.toml", "ranks", code=1).out
    assert "1 of 4 limits broken" in checked


@pytest.fixture(scope="module")
def new_files(tmp_path_factory):
    """The files of a run of today, by the names of their stored counterparts."""
    script = TOUR + 's = k.create_section("io"); k.section("start", s); k.mark("m"); k.metadata("key", "v")'
    env = {"KOKKOSCOPE_PROFILE": 1, "KOKKOS_PROFILE_EXPORT_JSON": 1, "KOKKOS_TOOLS_TIMER_JSON": 1}
    tools = ["chain", "space_time_stack", "kernel_timer", "chrome_tracing"]
    result = play(tmp_path_factory.mktemp("new"), tools, script, env)
    patterns = {"node-1.profile": "*.profile", "noname": "noname", "node-1-0": "*-0"}
    files = {f"{name}.json": result.file(f"{pattern}.json") for name, pattern in patterns.items()}
    [files["node-1.json"]] = set(result.files()) - set(files.values())
    return files


@pytest.mark.parametrize("name", ["node-1.profile.json", "noname.json", "node-1-0.json", "node-1.json"])
def test_a_new_file_has_every_key_of_the_stored_one(new_files, name):
    assert keys(stored_file(name)) - keys(json.loads(new_files[name].read_text())) == set()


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


def test_the_template_builds_unchanged_and_the_documented_kit_is_all_there(tmp_path):
    tool = copy_template(RELEASED / "template", tmp_path)
    (tool / "tests").mkdir()
    shutil.copy(RELEASED / "documented_kit.rs", tool / "tests")
    assert shell(tool, "cargo test && cargo build").count(" 1 passed") == 2
    assert play(tmp_path, BUILT_TEMPLATE, 'k.kernel("a")').out == "Launches  Kernel\n       1  a\n"
