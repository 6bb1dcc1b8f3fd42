"""The timeline, as Perfetto's own trace processor reads it."""

import json
import time

from harness import perfetto, play
from harness.event_scripts import TOUR

SLICES = "select name, category, depth from slice order by ts"
ON_THREADS = """
    select thread.name, slice.name from slice
    join thread_track on track_id = thread_track.id join thread using (utid) order by slice.name
"""


def trace(folder, script, env=None, **options):
    result = play(folder, "chrome_tracing", script, env, **options)
    return result, result.file("*.json")


def test_perfetto_shows_kernels_copies_fences_markers_and_memory(tmp_path):
    result, file = trace(tmp_path, TOUR + 'k.mark("done"); k.kernel("N7Physics4StepE", device=CUDA)')
    slices, seconds, arguments, counters = perfetto.query(
        file,
        SLICES,
        "select dur / 1e9 from slice where name = 'advect'",
        "select key, display_value from slice join args using (arg_set_id) order by key",
        "select name, value from counter join counter_track on track_id = counter_track.id order by ts",
    )
    assert slices == [
        ("step", "region", 0),
        *[("advect", "for", 1)] * 2,
        ("solve", "region", 1),
        ("dot", "reduce", 2),
        ("prefix", "scan", 2),
        ("copy flux to mesh", "copy", 1),
        ("wait", "fence", 1),
        ("done", "marker", 0),
        ("Physics::Step", "for", 0),
    ]
    assert all(0.02 <= value < 2 for (value,) in seconds)
    assert dict(arguments) == {
        "args.timing": "between fences",
        "args.bytes": "4096",
        "args.device": "Cuda, device 0, instance 1",
        **{"args.from": "flux", "args.from_space": "Cuda", "args.to": "mesh", "args.to_space": "Host"},
    }
    assert counters == [
        ("Host bytes", 1 << 20),
        ("Cuda bytes", 1 << 19),
        ("Cuda bytes", 0),
        ("Host bytes", 0),
    ]
    assert result.err == ""
    assert f"Timeline written to {file}" in result.out


def test_the_file_has_one_event_a_line_and_starts_with_its_version(tmp_path):
    before = time.time_ns()
    _, file = trace(tmp_path, TOUR, {"PMI_RANK": 3, "PMI_JOBID": "job"})
    assert file.name.endswith("-3.json")
    opening, *lines, closing = file.read_text().splitlines()
    events = [json.loads(line.removesuffix(",")) for line in lines]
    assert (opening, events, closing) == ("[", json.loads(file.read_text()), "]")
    assert before < int(events[0]["args"].pop("start_unix_ns")) < time.time_ns()
    assert events[0] == {
        "ph": "M",
        "name": "kokkoscope",
        "pid": 3,
        "args": {"version": 1, "rank": 3, "job": "job"},
    }
    assert {event["pid"] for event in events} == {3}
    assert {event["ph"] for event in events} == {"M", "X", "C"}


def test_ranks_stay_apart_in_one_trace(tmp_path):
    events = []
    for rank in range(3):
        script = f'k.kernel("on {rank}"); in_threads(1, lambda _: k.kernel("on {rank}"))'
        events += json.loads(trace(tmp_path / str(rank), script, {"PMI_RANK": rank})[1].read_text())
    (tmp_path / "all.json").write_text(json.dumps(events))
    sql = """select pid, tid, slice.name from slice join thread_track on track_id = thread_track.id
        join thread using (utid) join process using (upid) order by pid, tid"""
    expected = [(rank, thread, f"on {rank}") for rank in range(3) for thread in (1, 2)]
    assert perfetto.query(tmp_path / "all.json", sql) == [expected]


def test_each_thread_has_a_track(tmp_path):
    script = 'for turn in "ab": in_threads(3, lambda n: [k.kernel(f"{turn}{n}") for _ in range(2000)])'
    (rows,) = perfetto.query(trace(tmp_path, script)[1], ON_THREADS)
    assert len(rows) == 12000
    assert len(set(rows)) == len({thread for thread, _ in rows}) == 6


def test_nothing_is_dropped_however_frames_and_sections_overlap(tmp_path):
    script = """
        import random
        choose, ends = random.Random(1), []
        for number in range(1500):
            kind = choose.randrange(3)
            if kind == 0:
                ends.append(lambda begun=k.begin(f"kernel {number % 3}"): k.end(begun))
            elif kind == 1:
                k.push("region")
                ends.append(k.pop)
            else:
                section = k.create_section(f"section {number % 2}")
                k.section("start", section)
                ends.append(lambda id=section, verb=choose.choice(["stop", "destroy"]): k.section(verb, id))
            while ends and (number == 1499 or choose.random() < 0.5):
                ends.pop(choose.randrange(len(ends)))()
    """
    result, file = trace(tmp_path, script)
    count, on_threads = perfetto.query(file, "select count(*) from slice where dur > 0", ON_THREADS)
    assert count == [(1500,)]
    assert {name.split()[0] for _, name in on_threads} == {"kernel", "region"}
    assert result.err == ""


def test_kernels_and_sections_may_end_on_another_thread(tmp_path):
    script = """
        section, begun = k.create_section("io"), []
        in_threads(1, lambda _: (begun.append(k.begin("moved")), k.section("start", section)))
        time.sleep(0.01)
        k.end(begun[0]); k.section("stop", section); k.section("stop", section)
    """
    result, file = trace(tmp_path, script)
    assert perfetto.query(file, "select name from slice where dur > 1e7 order by ts") == [
        [("moved",), ("io",)]
    ]
    assert result.err == ""


def test_any_label_stays_text(tmp_path):
    labels = ['a "b" \\', "line\nbreak\u2028", "},\n{", "é" * 3000]
    _, file = trace(tmp_path, f'for label in {labels!r} + [b"\\xff", ""]: k.kernel(label)')
    (slices,) = perfetto.query(file, SLICES)
    names = [*labels, "\\xff", "[unnamed]"]
    assert [event["name"] for event in json.loads(file.read_text()) if event["ph"] == "X"] == names
    # Perfetto shows some escapes as they are written.
    for (shown, _, _), name in zip(slices, names, strict=True):
        assert shown in (name, json.dumps(name, ensure_ascii=False)[1:-1])
    assert len(file.read_bytes().splitlines()) == len(json.loads(file.read_text())) + 2


def test_a_backslash_may_end_any_text(tmp_path):
    script = r'k.copy(("A\\", "to\\", 1), ("B", "\\\"", 2), 8); k.alloc("", 8, 8, "A\\"); k.mark("\\\\")'
    _, file = trace(tmp_path, script)
    assert perfetto.query(file, "select count(*) from slice") == [[(2,)]]
    names = {event["name"] for event in json.loads(file.read_text()) if event["ph"] != "M"}
    assert names == {'copy \\" to to\\', "A\\", "\\\\"}


def test_a_killed_run_keeps_its_events_and_shows_what_was_open(tmp_path):
    script = """
        k.push("outer")
        for _ in range(30000): k.kernel("quick")
        in_threads(1, lambda _: k.kernel("elsewhere"))
        k.push("inner")
        time.sleep(0.15)
        k.begin("stuck")
        kill("SIGKILL")
    """
    _, file = trace(tmp_path, script, code=-9)
    assert len(json.loads(file.read_text())) > 30000
    counts = "select name, count(*) from slice where dur >= 0 group by name"
    assert perfetto.query(file, counts, "select name, depth from slice where dur = -1") == [
        [("elsewhere", 1), ("quick", 30000)],
        [("outer", 0), ("inner", 1), ("stuck", 2)],
    ]


def test_a_kill_amid_a_flood_loses_one_batch_at_most_and_a_torn_file_loads(tmp_path):
    _, file = trace(tmp_path, 'for _ in range(30000): k.kernel("quick")\nkill("SIGKILL")', code=-9)
    assert len(json.loads(file.read_text())) > 28000
    file.write_bytes(file.read_bytes()[:-40])
    (((count,),),) = perfetto.query_unchecked(file, "select count(*) from slice")
    assert count > 28000


def test_a_caught_signal_is_marked(tmp_path):
    script = 'k.push("step"); k.begin("dot"); kill("SIGTERM"); time.sleep(20)'
    _, file = trace(tmp_path, script, {"KOKKOSCOPE_CATCH_SIGNALS": 1}, code=-15)
    (slices,) = perfetto.query(file, SLICES)
    assert [name for name, _, _ in slices] == [
        "step",
        "dot",
        "KokkosP: partial report (SIGTERM), inside: step > dot",
    ]


def test_unbalanced_and_very_deep_frames_get_warnings_and_a_whole_trace(tmp_path):
    script = """
        k.pop(); k.end(("for", 77))
        k.section("start", k.create_section("running"))
        k.push("open")
        for _ in range(600): k.push("deep")
        k.kernel("too deep")
        for _ in range(600): k.pop()
        k.runtimes = 0
    """
    result, file = trace(tmp_path, script)
    counts = "select name, count(*) from slice where dur > 0 group by name"
    assert perfetto.query(file, counts) == [
        [("[deeper frames]", 1), ("deep", 511), ("open", 1), ("running", 1), ("too deep", 1)]
    ]
    for words in 'closed there: "open"', "popped while none", "had not begun", "[deeper frames] (89 times)":
        assert words in result.err


def test_a_run_without_events_leaves_a_trace_and_help_leaves_none(tmp_path):
    assert perfetto.query(trace(tmp_path / "empty", "")[1], SLICES) == [[]]
    assert play(tmp_path / "help", "chrome_tracing", 'k.call("print_help", b"")').files() == []


def test_an_unwritable_folder_gets_one_warning(tmp_path):
    (tmp_path / "file").touch()
    (warning,) = play(tmp_path, "chrome_tracing", TOUR, {"KOKKOSCOPE_OUTPUT_DIR": "file/below"}).warnings
    assert "cannot write" in warning


def test_memory_stays_bounded_with_endless_labels(tmp_path):
    script = """
        def peak(): return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        before = peak()
        for number in range(150_000): k.kernel(f"kernel {number:0100}")
        assert peak() - before < 14 << 10, peak() - before
    """
    assert trace(tmp_path, script)[1].stat().st_size > 20 << 20
