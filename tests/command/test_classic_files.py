"""`report` and `diff` on what the C++ Kokkos Tools have left behind."""

import csv
import json
import random
import re
from types import SimpleNamespace

import pytest
from classic_files import (
    COPY,
    FILES,
    FLAT,
    MEM_EVENTS,
    STACK_TEXT,
    TIMER_TEXT,
    TREE,
    in_log,
    stack_json,
    timer_json,
)
from harness import RELEASE, play, run
from harness.command import MIB, copy, kernel, kokkoscope, profile, region, save, space, words
from harness.event_scripts import TOUR
from playwright.sync_api import expect


def read(folder, text, *options, name="file", code=0):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    result = kokkoscope(folder, "report", *options, name, code=code)
    return words(result.err) if code else result.out


def rows_of(output):
    nodes = json.loads(output)["nodes"]
    return {(it["kind"], it["name"]): (it["host"]["calls"], it["host"]["total_ns"] / 1e9) for it in nodes}


WAYS_TO_SAVE = {
    "windows line ends": lambda text: text.replace("\n", "\r\n"),
    "a byte order mark": lambda text: "\ufeff" + text,
    "empty lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "no last line end": str.rstrip,
}


@pytest.fixture(scope="module", params=FILES)
def classic(request, tmp_path_factory):
    """The name, the text and the rows of a file, and its report as JSON."""
    name, (text, rows) = request.param, FILES[request.param]
    as_json = read(tmp_path_factory.mktemp("classic"), text, "-f", "json", name=name)
    return SimpleNamespace(name=name, text=text, rows=rows, json=as_json)


def test_each_format_gives_its_rows(classic):
    assert rows_of(classic.json) == classic.rows and json.loads(classic.json)["wall"]["total_ns"] == 2e9


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
def test_the_way_that_a_file_was_saved_changes_nothing(tmp_path, classic, way):
    assert read(tmp_path, WAYS_TO_SAVE[way](classic.text), "-f", "json", name=classic.name) == classic.json


def test_each_format_can_come_through_a_pipe(tmp_path, classic):
    done = kokkoscope(tmp_path, "report", "-f", "json", "/dev/stdin", stdin=None, input=classic.text.encode())
    assert rows_of(done.out) == classic.rows


def test_the_json_of_a_report_remembers_what_its_source_lacked(tmp_path, classic):
    assert "fences unknown" in read(tmp_path, classic.json, name="saved.profile.json")


@pytest.mark.parametrize(
    ("name", "host_time"),
    [
        ("older.json", "kernels 60.0%, copies unknown, fences unknown"),
        ("stack.out", "kernels 60.0%, copies 5.0%, fences unknown"),
        ("node-1.mem_events", "kernels unknown, copies unknown, fences unknown"),
    ],
)
def test_what_a_format_lacks_is_unknown_in_every_output(tmp_path, page, name, host_time):
    text, rows = FILES[name]
    assert f"Host time: {host_time}\n" in read(tmp_path, text)
    assert "Unknown:" in json.loads(read(tmp_path, text, "-f", "json"))["analysis"]["warnings"][0]
    lines = list(csv.DictReader(read(tmp_path, text, "-f", "csv").splitlines()))
    assert {line[column] for line in lines for column in ("bytes", "longest_call_seconds")} == {""}
    assert len(lines) == len(rows) + 1
    (tmp_path / "page.html").write_text(read(tmp_path, text, "-f", "html"))
    page.goto((tmp_path / "page.html").as_uri())
    expect(page.locator(".warning").first).to_contain_text("Unknown:")
    shown = page.locator("main").inner_text()
    assert re.findall(r"\t0 B|· 0 B|NaN|after 0|Longest|\b0 launches", shown) == []
    assert ("Advice" in shown) == ("kernels unknown" not in host_time)


def test_the_stacks_text_gives_memory_copies_and_imbalance(tmp_path):
    text = words(read(tmp_path, in_log(STACK_TEXT)))
    assert "Memory in Host: peak 4.00 MiB size" in text and "1.00 MiB 25.0% 1 a/b, in step" in text
    assert "100 ms 10 unknown Cuda → Host" in text and "10 repeated copies take 100 ms" in text
    assert "In `advect` the slowest takes 25% longer" in text and "Resident memory: peak 20.0 MiB" in text


def test_memory_events_give_the_peak_and_what_made_it(tmp_path):
    content = json.loads(read(tmp_path, MEM_EVENTS, "-f", "json"))
    [host] = content["spaces"]
    assert (host["peak"]["bytes"], host["peak_at_ns"], host["history"][-1]) == (4 * MIB, 5e8, [2e9, 512])
    assert [(it["label"], it["node"]) for it in host["alive"]] == [("mesh", None), ("a b", 0)]
    assert [(it["label"], it["count"]) for it in content["allocations"]] == [("mesh", 1), ("a b", 2)]
    assert content["analysis"]["advice"] == []
    assert "(the log is cut off), inside: step" in read(tmp_path, MEM_EVENTS.split("1.75")[0])


@pytest.mark.parametrize("label", ["0: ", "[0] ", "[1,0]<stdout>:"])
def test_a_launchers_labels_separate_the_ranks_of_a_log(tmp_path, label):
    other = label.replace("0", "1")
    lines = zip(TIMER_TEXT.splitlines(), TIMER_TEXT.replace(" 20,", " 40,").splitlines(), strict=True)
    log = "".join(f"{label}{first}\n{other}{second}\n" for first, second in lines)
    assert "holds 2 different runs" in read(tmp_path, log, code=2)
    assert rows_of(read(tmp_path, log, "-f", "json", "--run", "1")) == FLAT
    assert rows_of(read(tmp_path, log, "-f", "json", "--run", "all"))["for", "advect"] == (60, 1.6)


def test_other_output_inside_a_report_changes_nothing(tmp_path):
    pieces = "".join(
        f"[0] {line.replace(' sec ', '[0]  sec [0] ')}\n[1] done\n" for line in STACK_TEXT.splitlines()
    )
    noisy = STACK_TEXT.replace("\n", "\nrank 3 is done\n").encode().replace(b"is done", b"\xff\xfe")
    assert (
        rows_of(read(tmp_path, pieces, "-f", "json")) == rows_of(read(tmp_path, noisy, "-f", "json")) == TREE
    )


@pytest.mark.parametrize("name", ["stack.out", "timer.out"])
@pytest.mark.parametrize("prefix", ["    ", "2026-01-01T10:00:{:02}.1234567Z ", "[Jan 1 12:00:{:02}] 0: "])
def test_an_indent_or_time_stamps_change_nothing(tmp_path, name, prefix):
    text, rows = FILES[name]
    log = "".join(prefix.format(at % 60) + line for at, line in enumerate(text.splitlines(keepends=True)))
    assert rows_of(read(tmp_path, log, "-f", "json")) == rows


@pytest.mark.parametrize("unended", ["Progress [=====]", "step 100: ", "done at 12:00:00 "])
def test_unended_output_before_a_report_is_not_taken_for_a_ranks_label(tmp_path, unended):
    assert rows_of(read(tmp_path, unended + STACK_TEXT.lstrip(), "-f", "json")) == TREE


def test_copies_are_unknown_in_a_stacks_text_that_shows_none(tmp_path):
    text = "".join(line for line in STACK_TEXT.splitlines(keepends=True) if "[copy]" not in line)
    assert "copies unknown" in read(tmp_path, text, name="old")
    (tmp_path / "new").write_text(STACK_TEXT)
    assert "Cuda" not in kokkoscope(tmp_path, "diff", "old", "new").out.split("Peak memory")[0]


def test_diff_chooses_the_run_on_the_side_that_has_several(tmp_path):
    (tmp_path / "two").write_text(in_log(TIMER_TEXT, STACK_TEXT))
    (tmp_path / "one").write_text(STACK_TEXT)
    assert "timer's output" not in kokkoscope(tmp_path, "diff", "--run", 2, "two", "one").out
    assert "holds no run 2" in kokkoscope(tmp_path, "diff", "--run", 2, "one", "one", code=2).err


def test_files_that_may_not_belong_together_get_a_warning(tmp_path):
    (tmp_path / "sum.out").write_text(TIMER_TEXT)
    for process in 41, 42:
        (tmp_path / f"node-{process}.json").write_text(timer_json("older"))
    (tmp_path / "table.dat").write_text("# r g(r)\n0.1 0.0\n")
    assert "it holds sums over the ranks" in words(kokkoscope(tmp_path, "diff", "sum.out", ".").out)
    assert "Are they of one job?" not in words(kokkoscope(tmp_path, "report", ".").out)
    (tmp_path / "node-43.json").write_text('{"total-app-time": 9, "kernel-data": []}')
    assert "from 2.00 s to 9.00 s. Are they of one job?" in words(kokkoscope(tmp_path, "report", ".").out)


def test_a_peak_in_a_log_can_be_held_to_a_limit(tmp_path):
    (tmp_path / "log").write_text(STACK_TEXT)
    (tmp_path / "limits.toml").write_text('[peak_memory]\nHost = "3 MiB"\n')
    assert "4.00 MiB" in kokkoscope(tmp_path, "check", "--limits", "limits.toml", "log", code=1).out


def test_bad_escapes_and_nan_in_the_json_of_the_cxx_tools_are_accepted(tmp_path):
    faulty = stack_json().replace('"advect"', '"a\\d "x""').replace('"imbalance" : 0.0', '"imbalance" : -nan')
    assert set(rows_of(read(tmp_path, faulty, "-f", "json"))) >= {("for", 'a\\d "x"'), ("copy", COPY)}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            in_log(STACK_TEXT[:400]),
            "is cut off: the stack's report that starts in line 4 has no line `END KOKKOS",
        ),
        (TIMER_TEXT[:500], "is cut off: the timer's table that starts in line 1"),
        (timer_json("older")[:300], "is cut off: the timer's JSON ends early"),
        (stack_json()[:300], "is cut off: the stack's JSON ends early"),
        (MEM_EVENTS[:-30], "is cut off in line 10"),
        (MEM_EVENTS.replace("PushRegion", "Push"), "is damaged: line 5 is no memory event"),
        (STACK_TEXT.replace("[for]", "[fo", 1), "is damaged: line 8 is not a whole row"),
        (
            STACK_TEXT[:400] + STACK_TEXT + STACK_TEXT[400:],
            "is ambiguous: the stack's report that starts in line 2",
        ),
        (
            in_log(STACK_TEXT, TIMER_TEXT),
            "1: the stack's report in line 4, 2.00 s (file) 2: the timer's table in",
        ),
        (timer_json("newer").replace("kernel-data", "data"), "has no `kernel-data`"),
        (in_log(), "holds no report of the stack or table of the timer"),
        ("# Memory Events\n" + "0 PushRegion a {\n" * 2000, "is nested too deeply"),
        (TIMER_TEXT.replace("advect\n", "advect\n- saving\n"), "gets a second name"),
    ],
    ids=[
        "cut stack text",
        "cut timer text",
        "cut timer json",
        "cut stack json",
        "cut memory events",
        "damaged memory event",
        "damaged row",
        "a report inside another",
        "two reports",
        "no kernel data",
        "no report",
        "too deep",
        "two names for a row",
    ],
)
def test_a_cut_off_or_ambiguous_file_is_refused_with_its_cause(tmp_path, text, cause):
    assert cause in read(tmp_path, text, code=2)


def test_a_whole_report_is_not_lost_to_one_that_is_cut_off(tmp_path):
    text = words(read(tmp_path, in_log(STACK_TEXT, STACK_TEXT[:400])))
    assert "Another part of the log is cut off" in text and "advect" in text


def damaged_files(count):
    for name, (text, _) in FILES.items():
        chance = random.Random(name)
        for attempt in range(count):
            start = chance.randrange(len(text))
            filler = chance.choice(
                ["", "é", "-", "9" * 30, "1e999", "\n", text[: chance.randrange(len(text))]]
            )
            damaged = text[:start] + filler + text[start + chance.choice([0, 1, 40]) :]
            yield pytest.param(name, damaged, id=f"{name}-{attempt}-at {start}")


@pytest.mark.parametrize(("name", "damaged"), list(damaged_files(25)))
def test_random_damage_does_not_make_the_command_panic(tmp_path, name, damaged):
    (tmp_path / name).write_text(damaged)
    assert kokkoscope(tmp_path, "report", name, code=None).code in (0, 2)


def test_a_folder_gives_its_richest_kind_and_its_files_are_ranks(tmp_path):
    for process in 41, 42:
        (tmp_path / f"node-7-{process}.json").write_text(timer_json("older"))
        (tmp_path / f"node-7-{process}.mem_events").write_text(MEM_EVENTS)
    (tmp_path / "input.json").write_text('{"steps": 10}')
    text = words(kokkoscope(tmp_path, "report", ".").out)
    assert "2 ranks: 2.00 s" in text and "advect" in text and "Not read: 2 files of other tools" in text


@pytest.mark.parametrize(
    ("tool", "env", "pattern"),
    [
        ("kernel_timer", {}, None),
        ("kernel_timer", {"KOKKOSP_OUTPUT_DELIM": ";"}, None),
        ("kernel_timer", {"KOKKOS_TOOLS_TIMER_JSON": 1}, "*[0-9].json"),
        ("space_time_stack", {"KOKKOSCOPE_STACK_THRESHOLD": 0}, None),
        (
            "space_time_stack",
            {"KOKKOS_PROFILE_EXPORT_JSON": 1, "KOKKOSCOPE_STACK_THRESHOLD": 0},
            "noname.json",
        ),
    ],
)
def test_our_own_output_in_these_formats_reads_back(tmp_path, tool, env, pattern):
    result = play(tmp_path, tool, TOUR, env | {"KOKKOSCOPE_PROFILE": 1})
    exact = rows_of(result.text("*.profile.json"))
    rows = rows_of(read(tmp_path, result.text(pattern) if pattern else result.out, "-f", "json"))
    assert len(rows) == 5 + (tool != "kernel_timer")
    assert rows == {key: (exact[key][0], pytest.approx(exact[key][1], rel=0.01)) for key in rows}


@pytest.fixture(scope="module")
def dat_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dat")
    return play(folder, "kernel_timer", TOUR, {"KOKKOS_TOOLS_TIMER_BINARY": 1}).file("*.dat")


@pytest.mark.parametrize("command", ["kp_reader --fixed-width 1", "kp_json_writer"])
def test_the_output_of_kp_reader_and_kp_json_writer_reads_back(tmp_path, dat_file, command):
    program, *options = command.split()
    output = run(tmp_path, (), [RELEASE / program, *options, dat_file, dat_file]).out
    assert rows_of(read(tmp_path, output, "-f", "json"))["for", "advect"][0] == 4


@pytest.mark.parametrize("name", ["older.json", "stack.out", "noname.json"])
def test_diff_finds_a_slower_kernel_and_calls_nothing_unknown_new(tmp_path, name):
    (tmp_path / name).write_text(FILES[name][0])
    work = kernel("advect", 1.2, calls=20), copy(COPY, 0.1, calls=10)
    others = {"spaces": [space("Host", mesh=4 * MIB)], "process_peak": {"bytes": 20 * MIB, "rank": 0}}
    save(tmp_path / "new", profile(2.4, region("step", 1.9, *work, calls=10), **others))
    text = kokkoscope(tmp_path, "diff", "--fail-above", 5, name, "new", code=1).out
    assert "800 ms 1.20 s +400 ms ! +50.0%" in words(text) and "Unknown:" in text
    assert [line for line in text.splitlines() if " new " in line and "old" not in line] == []
    assert "different methods" not in text
