"""The connectors to other profilers: the real ROCTx, PAPI, ITT collector and gdb, and an NVTX stand-in."""

import functools
import json
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import DEPS, ROOT, c_program, environment, library, play, play_command
from harness.paths import EMULATED, EMULATED_ROOT
from harness.probe_tools import nvtx_profiler

QUIET = {"KOKKOSCOPE_QUIET": 1}
KERNEL = "Tester<Kokkos::OpenMP, 5ul>"
EVENTS = """
with k.region("step"):
    k.kernel("6TesterIN6Kokkos6OpenMPELm5EE", device=CUDA)
    section = k.create_section("io")
    k.section("start", section)
k.fence("wait")
k.section("stop", section); k.section("destroy", section)
k.mark("checkpoint")
print(k.tool_fences, k.global_fencing, file=sys.stderr)
"""
NESTED = 'outer = k.begin("a"); k.kernel("a", kind="reduce"); k.end(outer); k.kernel("b", kind="scan")'
BRIDGES = {
    "nvtx_connector": ("NVTX Analyzer Connector", "NVTX Connector", "nsys"),
    "nvtx_focused_connector": ("NVTX Analyzer Focused Connector", "NVTX Analyzer Focused Connector", "nsys"),
    "roctx_connector": ("ROC Tracer Connector", "ROC Tracer Connector", "ROCM_PATH"),
    "vtune_connector": ("VTune Analyzer Connector", "VTune Connector", "vtune -collect"),
    "vtune_focused_connector": ("VTune Analyzer Connector", "VTune Connector", "vtune -collect"),
    "papi_connector": ("PAPI Connector", "PAPI Connector", "PAPI_ROOT"),
}


def debian_libraries(name):
    [folder] = ((EMULATED_ROOT if EMULATED else DEPS / name) / "usr" / "lib").glob("*-linux-gnu")
    return folder


@pytest.mark.parametrize("tool", BRIDGES)
def test_without_its_vendor_a_bridge_gives_its_banners_and_one_notice(tmp_path, tool):
    # A library of each name that is not the vendor's hides any that this machine has.
    for name in "libroctx64.so.4", "librocprofiler-sdk-roctx.so", "libroctx64.so", "libpapi.so":
        (tmp_path / name).write_text("no library")
    for version in "6.0", "7.0", "7.1", "7.2":
        (tmp_path / f"libpapi.so.{version}").write_text("no library")
    env = {
        "KOKKOS_TOOLS_GLOBALFENCES": 1,
        "LD_LIBRARY_PATH": tmp_path,
        "ROCM_PATH": "",
        "PAPI_ROOT": "",
        "PAPI_DIR": "",
    }
    result = play(tmp_path / "run", tool, EVENTS, env)
    (first, last, hint), rule = BRIDGES[tool], "-" * 59
    assert result.out.splitlines() == [
        *(rule, f"KokkosP: {first} (sequence is 0, version: 20240906)", rule),
        *(rule, f"KokkosP: Finalization of {last}. Complete.", rule),
    ]
    [notice, fences] = result.err.splitlines()
    assert hint in notice and "runs on" in notice and (fences, result.files()) == ("0 False", [])


@pytest.mark.parametrize(
    ("tool", "variable"),
    [("nvtx_connector", "NVTX_INJECTION64_PATH"), ("vtune_connector", "INTEL_LIBITTNOTIFY64")],
)
def test_a_profiler_that_does_not_load_is_named(tmp_path, tool, variable):
    [warning] = play(tmp_path, tool, EVENTS, {variable: "/no/such.so"}).warnings
    assert "/no/such.so" in warning


def nvtx_calls(folder, script, env=None):
    result = play(folder, "nvtx_connector", script, nvtx_profiler() | QUIET | (env or {}))
    first, *calls, last = result.out.splitlines()
    assert (first, last) == ("mark Kokkos::Initialization Complete", "mark Kokkos::Finalization Complete")
    return calls, result


@pytest.mark.parametrize(("env", "fences"), [({}, 0), ({"KOKKOS_TOOLS_GLOBALFENCES": 1}, 3)])
def test_nvtx_sees_readable_ranges_and_fences_are_asked_for(tmp_path, env, fences):
    calls, result = nvtx_calls(tmp_path, EVENTS, env)
    assert "|".join(calls) == f"push step|push {KERNEL}|pop|start io|pop|push wait|pop|end 77|mark checkpoint"
    assert result.err == f"{fences} False\n"


def test_an_extra_pop_does_not_close_one_of_the_applications_ranges(tmp_path):
    calls, result = nvtx_calls(tmp_path, "k.pop()")
    assert (calls, len(result.warnings)) == ([], 1)


@pytest.mark.parametrize("seed", range(3))
def test_whatever_the_order_of_ends_the_vendor_has_just_the_open_kernels(tmp_path, seed):
    chance, running, script, expected = random.Random(seed), [], ["ids = {}"], []
    for step in range(200):
        if running and chance.random() < 0.5:
            script.append(f"k.end(ids[{running.pop(chance.randrange(len(running)))!r}])")
        else:
            running.append(f"k{step}")
            script.append(f"ids['k{step}'] = k.begin('k{step}')")
        script.append("k.mark('now')")
        expected.append(list(running))
    stack, seen = [], []
    for call in nvtx_calls(tmp_path, "\n".join(script))[0]:
        if call == "pop":
            stack.pop()
        elif call.startswith("push"):
            stack.append(call.split()[1])
        else:
            seen.append(list(stack))
    assert (seen, stack) == (expected, [])


def test_focused_nvtx_collects_only_during_kernels_and_fences_by_default(tmp_path):
    driver = shutil.copy(nvtx_profiler()["NVTX_INJECTION64_PATH"], tmp_path / "libcuda.so.1")
    script = f"ctypes.CDLL({str(driver)!r}); k.init(); {NESTED}; k.kernel('b', kind='scan', device=CUDA)"
    env = nvtx_profiler() | QUIET | {"NO_INIT": 1}
    result = play(tmp_path, "nvtx_focused_connector", f"{script}; print(k.tool_fences, file=sys.stderr)", env)
    assert result.out.splitlines()[1:] == [
        *("resume", "start ParallelFor.a@my range", "start ParallelReduce.a@my range"),
        *("end ParallelReduce.a 78", "end ParallelFor.a 78", "pause"),
        *("resume", "start ParallelScan.b@my range", "end ParallelScan.b 78", "pause") * 2,
    ]
    assert result.err == "2\n"


def test_focused_nvtx_leaves_the_driver_alone_while_a_graph_is_captured(tmp_path):
    driver = shutil.copy(nvtx_profiler()["NVTX_INJECTION64_PATH"], tmp_path / "libcuda.so.1")
    script = f"""
        status = ctypes.c_int.in_dll(ctypes.CDLL({str(driver)!r}), "capture_status")
        k.init(); status.value = 906; k.kernel("captured", device=CUDA)
        status.value = 0; k.kernel("launched")
    """
    assert play(tmp_path, "nvtx_focused_connector", script, QUIET | {"NO_INIT": 1}).out == "resume\npause\n"


@pytest.mark.native
def test_the_real_roctx_tells_a_tracer_of_each_range(tmp_path):
    (tmp_path / "lib").symlink_to(debian_libraries("roctx"))
    tracer = """
@ctypes.CFUNCTYPE(ctypes.c_int, c_uint32, c_uint32, ctypes.POINTER(c_char_p))
def trace(domain, call, data):
    print(["mark", "push", "pop", "start", "stop"][call], *([data[0].decode()] if call in (0, 1, 3) else []))
    return 0
ctypes.CDLL("libroctx64.so.4", os.RTLD_NOLOAD).roctxRegisterTracerCallback(trace)
"""
    result = play(tmp_path, "roctx_connector", tracer + EVENTS, QUIET | {"ROCM_PATH": tmp_path})
    assert "|".join(result.out.splitlines()) == (
        f"push step|push {KERNEL}|pop|start io|pop|start wait|stop|stop|mark checkpoint|"
        "mark Kokkos::Finalization Complete"
    )
    assert result.err == "0 False\n"


@functools.cache
def itt_collector():
    """Intel's reference collector, whose source comes with the ITT crate."""
    command = ["cargo", "metadata", "--format-version", "1", "--locked", "--filter-platform", "host-tuple"]
    packages = json.loads(subprocess.check_output(command, cwd=ROOT))["packages"]
    [source] = [
        Path(it["manifest_path"]).with_name("c-library") for it in packages if it["name"] == "ittapi-sys"
    ]
    flags = ["-shared", "-fPIC", "-w", f"-I{source}/include", f"-I{source}/src/ittnotify"]
    return c_program(source / "src" / "ittnotify_refcol" / "itt_refcol_impl.c", flags, "libitt_collector.so")


@pytest.mark.parametrize("is_focused", [False, True])
def test_intels_collector_sees_a_frame_for_each_kernel(tmp_path, is_focused):
    env = {"INTEL_LIBITTNOTIFY64": itt_collector(), "INTEL_LIBITTNOTIFY_LOG_DIR": tmp_path}
    result = play(tmp_path, "vtune_focused_connector" if is_focused else "vtune_connector", NESTED, env)
    log = re.findall(
        r"__itt_(pause|resume|detach|frame_begin|frame_end)\w*\(\.\.\.\)(?:.*domain=(\S+))?",
        result.text("*.log"),
    )
    kernels = [
        "frame_begin ParallelFor.a|frame_begin ParallelReduce.a|"
        "frame_end ParallelReduce.a|frame_end ParallelFor.a",
        "frame_begin ParallelScan.b|frame_end ParallelScan.b",
    ]
    focused = ["pause", *(f"resume|{calls}|pause" for calls in kernels), "detach"]
    assert "|".join(" ".join(call).strip() for call in log) == "|".join(focused if is_focused else kernels)
    assert result.err == ""


def test_the_real_papi_counts_in_each_frame_and_its_json_holds_any_label(tmp_path):
    # A counter of the program's own is exact, and needs no access to the hardware's.
    script = """
        sde, work = ctypes.CDLL("libsde.so.1", os.RTLD_GLOBAL), ctypes.c_longlong()
        sde.papi_sde_init.restype = c_void_p
        sde.papi_sde_register_counter(c_void_p(sde.papi_sde_init(b"test")), b"work", 0, 0, byref(work))
        section = k.create_section("io")
        with k.region('say "hi"'):
            dot = k.begin("dot", "reduce"); work.value += 5; k.end(dot)
            k.section("start", section); work.value += 2; k.mark("half"); work.value += 2
        work.value += 1
        k.section("stop", section)
        k.copy(("Host", "a", 16), ("Cuda", "b", 32), 8)
    """
    env = {"LD_LIBRARY_PATH": debian_libraries("papi"), "PAPI_EVENTS": "sde:::test::work"}
    result = play(tmp_path, "papi_connector", script, env)
    regions = result.json("papi_hl_output/*.json")["threads"]["0"]["regions"].values()
    assert [(region["name"], region["sde:::test::work"]) for region in regions] == [
        ('kokkosp_profile_region:say "hi"', "9"),
        ("kokkosp_parallel_reduce:dot", "5"),
        ("io:0", {"region_value": "4", "read_1": "2"}),
        ("io:0", "1"),
        ("kokkosp_deep_copy", "0"),
    ]
    assert result.warnings == []


def test_counters_that_the_machine_lacks_get_one_warning(tmp_path):
    env = {"LD_LIBRARY_PATH": debian_libraries("papi"), "PAPI_EVENTS": "NONE"}
    [warning] = play(tmp_path, "papi_connector", "k.kernel('a'); k.kernel('b')", env).warnings
    assert "PAPI does not count" in warning


@pytest.mark.native
def test_a_tracer_reads_the_arguments_of_the_static_probes(tmp_path):
    notes = subprocess.check_output(["readelf", "--notes", library("systemtap_connector")], text=True)
    assert len(set(re.findall(r"Provider: kokkos\n +Name: (\w+)", notes))) == 19
    shown = {
        "push_profile_region": '"%s", $_probe_arg0',
        "begin_parallel_reduce": '"%s %x %d", $_probe_arg0, $_probe_arg1, *(long *)$_probe_arg2',
        "end_parallel_reduce": '"%d", $_probe_arg0',
        "allocate_data": '"%s %s %x %d", $_probe_arg0, $_probe_arg1, $_probe_arg2, $_probe_arg3',
        "begin_deep_copy": '"%s %s %d", $_probe_arg1, $_probe_arg3, $_probe_arg6',
        "finalize_library": '""',
    }
    traces = (
        f"break -probe-stap kokkos:{name}\ncommands\nsilent\n"
        f'printf "@{name} "\nprintf {what}\necho \\n\ncontinue\nend\n'
        for name, what in shown.items()
    )
    (tmp_path / "trace").write_text("set breakpoint pending on\n" + "".join(traces) + "run\n")
    script = """k.push("step"); k.kernel("a"); k.kernel("dot", kind="reduce", device=OPENMP)
k.alloc("x", 0x1000, 64, "Cuda"); k.copy(("Host", "to", 16), ("Cuda", "from", 32), 48); k.pop()"""
    command = [
        "gdb",
        "-nx",
        "-batch",
        "-readnever",
        "-iex",
        "set debuginfod enabled off",
        "-x",
        "trace",
        "--args",
    ]
    out = subprocess.check_output(
        [*command, *play_command(script)], cwd=tmp_path, env=environment("systemtap_connector"), text=True
    )
    assert re.findall(r"^@(.*?) *$", out, re.MULTILINE) == [
        "push_profile_region step",
        "begin_parallel_reduce dot 1000001 1",
        "end_parallel_reduce 1",
        "allocate_data Cuda x 1000 64",
        "begin_deep_copy to Cuda 48",
        "finalize_library",
    ]
