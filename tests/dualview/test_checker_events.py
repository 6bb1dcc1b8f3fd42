"""The DualView checker through the C ABI: its state machine, report and options."""

import re
import signal
import textwrap
from pathlib import Path

import pytest
from harness import ROOT, c_program, play
from harness.dualview_cases import GUARD, TOOL, findings, unfolded
from harness.programs import BUILT, CXX, compile_if_stale, source_file

MODEL = (Path(__file__).parent / "dualview_model.py").read_text()
STALE_COPY = "x = DualView(k, 'rho'); x.modify(DEVICE); x.read(HOST)\n"
SUPPRESSIONS = "KOKKOSCOPE_DUALVIEW_SUPPRESSIONS"
EXIT_CODE = "KOKKOSCOPE_DUALVIEW_EXIT_CODE"


def check(folder, script, env=None, **options):
    return play(
        folder, TOOL, MODEL + textwrap.dedent(script), {"KOKKOSCOPE_QUIET": 1} | (env or {}), **options
    )


def total(result, rule):
    return sum(it["count"] for it in unfolded(result) if it["rule"] == rule)


@pytest.mark.parametrize("seed", range(12))
def test_the_state_machine_agrees_with_a_model_of_the_flags(tmp_path, seed):
    result = check(tmp_path, f"print(*random_calls(k, {seed}))")
    views = result.json("*.json")["views"]
    moved = [sum(view[way]["bytes"] for view in views) for way in ("to_host", "to_device")]
    found = [total(result, "stale-read"), total(result, "discarded-update"), *moved]
    assert found == [int(word) for word in result.out.split()]
    assert min(found) > 0


def test_the_guard_touches_no_address_that_is_not_mapped(tmp_path):
    script = """
        k.alloc("DualView::modified_flags", 0x1000, 8)
        k.alloc("x", 0x20F80, 80000, "KokkoscopeFakeDevice")
        k.alloc("x_mirror", 0x50000, 80000)
        k.modify("x", 0x20F80, 1)
        k.copy(("Host", "out", 0x90080), ("Host", "x_mirror", 0x50080), 80000)
    """
    assert total(check(tmp_path, script, GUARD), "stale-read") == 1


def test_events_in_any_order_never_stop_the_tool(tmp_path):
    script = """
        def chaos(seed):
            dice = random.Random(seed)
            pick = dice.choice
            side = lambda: (pick(["Host", "Cuda"]), pick(labels), pick(places) + 128)
            for _ in range(6000):
                (space, label, at), size = side(), pick([0, 64, 64, 64, 2**64 - 1])
                pick([
                    lambda: k.alloc(label, at - 128, size, space),
                    lambda: k.free(label, at - 128, size, space),
                    lambda: k.modify(label, at - 128, pick([0, 1])),
                    lambda: k.sync(label, at - 128, pick([0, 1])),
                    lambda: (k.copy((space, label, at), side(), size), k.sync(label, at - 128, pick([0, 1]))),
                    lambda: k.copy(side(), side(), size),
                    lambda: k.begin_copy(side(), side(), size),
                    lambda: k.kernel(pick(["Kokkos::ViewCopy-1D", "work"])),
                    lambda: k.call("end_deep_copy"),
                    lambda: (k.alloc("x", pick(places), 64, "Cuda"), k.alloc("x_mirror", pick(places), 64)),
                ])()
        labels = ["x", "x_mirror", "", "DualView::modified_flags"]
        places = [0, 4096, 4104, 8192, 12288, 16384]
        in_threads(4, chaos)
    """
    result = check(tmp_path, script)
    assert "stops here" not in result.err
    report = result.json("*.json")
    assert report["partial"] is None
    assert all(0 < it["count"] < 24000 for it in report["findings"])


def test_the_report_names_the_view_the_places_and_the_missing_call(tmp_path):
    script = """
        x = DualView(k, "rho")
        with k.region("step"), k.region("solve"):
            k.kernel("predict")
            x.modify(DEVICE)
            k.kernel("correct")
        with k.region("output"):
            for _ in range(3):
                x.read(HOST)
    """
    result = check(tmp_path, script)
    lines = [line for line in result.err.splitlines() if "called at" not in line]
    assert lines[-1] == "KokkosP: dualview-checker: 1 error, 0 warnings in 1 DualView event"
    assert lines[:2] == [
        'KokkosP: dualview-checker: error: stale-read of "rho" (3 times)',
        "    a deep copy read the host side while the device side has changes that were not synced",
    ]
    assert lines[2].endswith('in region "output", after kernel "correct"')
    assert lines[3:5] == [
        '    modified: in region "step/solve", after kernel "predict", before kernel "correct"',
        "    fix: call sync_host() before the copy",
    ]
    report = result.json("*.dualview.json")
    assert (report["format"], report["version"], report["rank"]) == ("kokkoscope-dualview", 1, 0)
    assert result.out == ""


def test_the_table_gives_the_syncs_of_each_region_and_ping_pong_its_cost(tmp_path):
    script = """
        x = DualView(k, "rho", 1000)
        for _ in range(4):
            for side, region in ((HOST, "upload"), (DEVICE, "download")):
                x.modify(side)
                with k.region(region):
                    x.sync(1 - side, seconds=0.002)
    """
    result = check(tmp_path, script)
    (view,) = result.json("*.json")["views"]
    syncs = {it["region"]: (it["to_device"]["syncs"], it["to_host"]["bytes"]) for it in view["regions"]}
    assert syncs == {"upload": (4, 0), "download": (0, 4000)}
    (finding,) = findings(result)
    assert (finding["rule"], finding["count"], finding["bytes"]) == ("ping-pong", 4, 8000)
    assert finding["seconds"] >= 0.016
    assert [place["region"] for place in finding["places"]] == ["upload", "download"]
    assert "  in upload\n" in result.err


def test_a_discarded_update_is_out_before_kokkos_aborts(tmp_path):
    script = """
        x = DualView(k, "rho")
        for side, region in ((DEVICE, "first"), (HOST, "second")):
            with k.region(region):
                x.modify(side)
        os.abort()
    """
    result = check(tmp_path, script, code=-signal.SIGABRT)
    assert 'warning: discarded-update of "rho"' in result.err
    assert 'in region "first"' in result.err
    assert 'in region "second"' in result.err
    assert total(result, "discarded-update") == 1


def test_findings_are_printed_when_the_program_aborts(tmp_path):
    result = check(tmp_path, STALE_COPY + "os.abort()", code=-signal.SIGABRT)
    assert 'error: stale-read of "rho"' in result.err
    assert (result.json("*.json")["partial"], total(result, "stale-read")) == ("SIGABRT", 1)


def test_advice_is_ranked_by_bytes_and_cut_to_what_matters(tmp_path):
    script = """
        for size in (10, 5000, 9000, 6000, 20, 7000):
            x = DualView(k, f"x{size}", size)
            for side in [HOST, DEVICE] * 4:
                x.modify(side)
                x.sync(1 - side)
    """
    result = check(tmp_path, script)
    assert [it["label"] for it in findings(result)] == ["x9000", "x7000", "x6000"]
    assert result.json("*.json")["advice_left_out"] == 3


@pytest.mark.parametrize(("space", "architecture"), [("HIP", "none"), ("SYCLDeviceUSM", "AMD_GFX90A")])
@pytest.mark.parametrize("env", [{}, GUARD], ids=["events", "guard"])
def test_on_amd_the_data_starts_after_256_bytes(tmp_path, space, architecture, env):
    script = f"""
        k.call("declare_metadata", b"GPU architecture", b"{architecture}")
        memory = ctypes.create_string_buffer(1 << 16)
        host, device = ctypes.addressof(memory), 0x100000
        k.alloc("x", device, 60000, "{space}")
        k.alloc("x_mirror", host, 60000)
        ends = ("Host", "x_mirror", host + 256), ("{space}", "x", device + 256)
        for _ in range(2):
            k.modify("x", device + 128, 1)
            k.copy(*ends, 60000)
            k.sync("x_mirror", host + 128, 0)
        k.modify("x", device + 128, 1)
        k.copy(("Host", "last", 0x1000), ("Host", "x_mirror", host + 256 + 59992), 8)
    """
    result = check(tmp_path, script, env)
    (view,) = result.json("*.json")["views"]
    assert (total(result, "stale-read"), view["to_host"]["bytes"]) == (1, 120000)
    assert not any(it.startswith("not checked") for it in view["not_watched"])


def test_a_const_view_that_syncs_its_newer_side_changes_nothing(tmp_path):
    script = "x = DualView(k, 'x'); x.modify(DEVICE); k.sync('x', x.headers[DEVICE], True); x.read(HOST)"
    assert total(check(tmp_path, script), "stale-read") == 1


@pytest.mark.parametrize("space", ["CudaUVM", "CudaHostPinned"])
def test_one_memory_for_both_sides_is_never_touched_or_stale(tmp_path, space):
    script = f"""
        k.alloc("x", 0x10000, 1 << 20, "{space}")
        data = ("{space}", "x", 0x10080)
        for side in [DEVICE, HOST] * 10:
            k.modify("x", 0x10000, side)
            k.copy(data, data, 1 << 20)
            k.sync("x", 0x10000, 1 - side)
    """
    result = check(tmp_path, script, GUARD)
    assert findings(result) == []
    assert 'both sides are the same memory: "x"' in result.err


@pytest.mark.native
def test_the_guard_fences_a_gpu_and_never_reads_its_memory(tmp_path):
    script = """
        host = ctypes.create_string_buffer(1 << 16)
        x = DualView(k, "x", 60000, host_header=ctypes.addressof(host))
        k.kernel("push", device=CUDA)
        x.modify(DEVICE)
        host[30000]
        x.sync(HOST)
        print(k.tool_fences > 0)
    """
    result = check(tmp_path, script, GUARD)
    assert (result.out, total(result, "stale-read")) == ("True\n", 1)
    assert 'device side not watched: it is not on the fake GPU: "x"' in result.err


def test_memory_freed_between_two_runtimes_is_forgotten(tmp_path):
    script = "x = DualView(k, 'x'); x.modify(DEVICE); k.finalize(); k.init(); x.read(HOST)"
    assert findings(check(tmp_path, script)) == []


def test_a_label_stays_text(tmp_path):
    result = check(tmp_path, STALE_COPY.replace("'rho'", repr('a"\n\x1b[2J')))
    assert findings(result)[0]["label"] == 'a"\n\x1b[2J'
    assert "\x1b" not in result.err


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("stale-read:rho\n", 0),
        ("# known\rstale-read:rho\r", 0),
        ("\ufeff*:r*o\r\n", 0),
        ("# known\r\n\r\n  stale-read : *h*  ", 0),
        ("stale-read:rh\nping-pong:rho\n*:rho*o\n", 1),
    ],
)
def test_suppressed_findings_are_counted_and_fail_no_job(tmp_path, text, left):
    (tmp_path / "known.txt").write_bytes(text.encode())
    result = check(tmp_path, STALE_COPY, {SUPPRESSIONS: "known.txt", EXIT_CODE: 3}, code=3 * left)
    assert (total(result, "stale-read"), result.json("*.json")["suppressed"]) == (left, 1 - left)
    assert result.warnings == []


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (None, "cannot read known.txt"),
        (b"\nstale_read:rho\n", "known.txt:2: a line starts with * or a rule"),
        (b"\xff\xfe*\0", "UTF-8"),
        (b"#" * 2**21, "larger than 1 MiB"),
    ],
    ids=["missing", "misspelt", "not UTF-8", "huge"],
)
def test_a_bad_suppressions_file_is_named_and_hides_nothing(tmp_path, content, complaint):
    if content:
        (tmp_path / "known.txt").write_bytes(content)
    result = check(tmp_path, STALE_COPY, {SUPPRESSIONS: "known.txt"})
    (warning,) = result.warnings
    assert complaint in warning
    assert total(result, "stale-read") == 1


def test_only_an_error_changes_the_exit_code_and_only_that_of_a_success(tmp_path):
    env = {EXIT_CODE: 3}
    check(tmp_path, "x = DualView(k, 'x'); x.modify(HOST); x.modify(DEVICE)", env, code=0)
    check(tmp_path, STALE_COPY + "k.finalize(); sys.exit(5)", env, code=5)
    result = check(tmp_path, STALE_COPY + "k.finalize(); libc.printf(b'last words')", env, code=3)
    assert result.out == "last words"


def test_a_snapshot_writes_the_file_and_prints_nothing(tmp_path):
    script = STALE_COPY + textwrap.dedent("""
        import glob
        texts = lambda: (open(name).read() for name in glob.glob("*.json"))
        while not any('"snapshot"' in text and "stale-read" in text for text in texts()):
            time.sleep(0.01)
        kill("SIGKILL")
    """)
    result = check(tmp_path, script, {"KOKKOSCOPE_SNAPSHOT_SECONDS": 0.02}, code=-signal.SIGKILL)
    assert (result.json("*.json")["partial"], result.err) == ("snapshot", "")


def test_the_manual_has_every_variable(tmp_path):
    text = play(tmp_path, TOOL, "k.call('print_help', None)").out
    names = [word for word in text.split() if word.startswith("KOKKOSCOPE_DUALVIEW")]
    assert len(names) == 4
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    assert [name for name in names if not re.search(rf"\b{name}\b", manual)] == []


@pytest.mark.parametrize("answers", [[0], [0, 1]])
def test_the_checker_does_nothing_once_a_copy_of_the_sanitizer_takes_over(tmp_path, answers):
    flags = ["-shared", "-fPIC"]
    copies = [c_program("sanitizer_answer", [*flags, f"-DANSWER={it}"], f"answer_{it}.so") for it in answers]
    result = play(tmp_path, ["chain", *copies, TOOL], MODEL + STALE_COPY, GUARD)
    asked = "".join(f"asked for 1, answered {it}\n" for it in answers)
    assert result.err.startswith(asked)
    assert (result.err == asked, result.files("*.json") == []) == (any(answers), any(answers))


@pytest.mark.parametrize("script", ["", STALE_COPY])
@pytest.mark.parametrize("first_work", ["kernel", "fence"])
def test_a_program_on_the_fake_gpu_without_the_sanitizer_is_never_called_clean(tmp_path, first_work, script):
    start = f"k.{first_work}('work', device=9 << 24); k.alloc('v', 0x100, 8, 'KokkoscopeFakeDevice')\n"
    result = check(tmp_path, start + "DualView(k, 'clean').modify(HOST)\n" + script, GUARD)
    report = result.json("*.json")
    assert "rebuild it" in report["nothing_checked"] and report["nothing_checked"] in result.err
    assert total(result, "stale-read") == result.err.count("1 error") == bool(script)
    assert "0 errors" not in result.err and not report["guard"]


@pytest.mark.parametrize(("device", "space"), [("9 << 24", "Cuda"), ("OPENMP", "KokkoscopeFakeDevice")])
def test_a_new_backend_or_the_header_is_not_taken_for_the_fake_gpu(tmp_path, device, space):
    start = f"k.kernel('work', device={device}); k.alloc('v', 0x100, 8, '{space}')\n"
    assert check(tmp_path, start + STALE_COPY).json("*.json")["nothing_checked"] is None


def test_an_exception_of_a_stream_passes_through_the_guard(tmp_path):
    source = source_file("throwing_streams.cpp")
    library = compile_if_stale(BUILT / "throwing_streams.so", source, [CXX, "-shared", "-fPIC", source])
    script = f"""
        import ctypes
        memory = ctypes.create_string_buffer(1 << 17)
        k.alloc("x", ctypes.addressof(memory), 1 << 16)
        print(ctypes.CDLL("{library}").count_failures(ctypes.byref(memory, HEADER), ctypes.c_long(1 << 16)))
    """
    libstdcxx = {"LD_PRELOAD": "libstdc++.so.6"}
    assert check(tmp_path, script, GUARD | libstdcxx).out == "2\n"
