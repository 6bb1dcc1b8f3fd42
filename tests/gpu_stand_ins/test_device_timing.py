"""Device timing without a GPU, on a CUPTI built from the real headers of CUDA 12 and 13."""

import re

import pytest
from harness import perfetto, play
from harness.command import analysis
from harness.reports import PROFILE, nodes_by_path, timer_rows
from harness.stand_ins import DEVICE, DRIVER, device_times, fake_cupti, fake_vendors

MIXED = f"""{DRIVER}
with k.region("step"):
    launch("left", 20000, stream=1); launch("right", 30000, stream=2)
    begun = k.begin("three in one", device=CUDA)
    for _ in range(3): work(b"_Z6kernelv", 50)
    k.end(begun)
    launch("captured", 0, count=0)
    k.begin_copy(("Host", "h", 8), ("Cuda", "d", 16), 64); work(b"memcpy", 20); k.call("end_deep_copy")
    work(b"_Z5dgemmi", 70); work(b"_Z6kernelv", 40, graph=9, count=2)
    for what in b"memcpy", b"peer", b"memset": work(what, 5); work(what, 6, graph=9)
work(b"memset", 1)
time.sleep(0.05)
print(k.tool_fences, file=sys.stderr)
"""
COPIES = ["memcpy device to host", "memcpy between devices", "memset"]
# The operations and the microseconds of each path.
EXPECTED = {
    "step/left": (1, 20000),
    "step/right": (1, 30000),
    "step/three in one": (3, 150),
    'step/"h"="d" (HOST->CUDA)': (1, 20),
    "step/dgemm(int)": (1, 70),
    "step/[graph] kernel()": (2, 80),
    **{f"step/{name}": (1, 5) for name in COPIES},
    **{f"step/[graph] {name}": (1, 6) for name in COPIES},
    "memset": (1, 1),
}


@pytest.mark.parametrize("major", [12, 13])
def test_all_work_gets_its_device_time_under_its_path_without_a_fence(tmp_path, major):
    result = play(tmp_path, "space_time_stack", MIXED, DEVICE | PROFILE | fake_cupti(major))
    profile = result.json("*.profile.json")
    assert (device_times(profile), profile["timing"], result.err) == (EXPECTED, ["device"], "0\n")
    use = profile["device"]
    assert 30e6 <= use["busy_ns"] <= 1000 * sum(time for _, time in EXPECTED.values())
    assert use["busy_ns"] + use["idle_ns"] == profile["wall"]["total_ns"]
    assert "TIMING METHOD: GPU clock through CUPTI" in result.out
    assert re.search(
        r"DEVICE TIME TREE:\nGPU BUSY: .*\n(.*\n){3}    \|-> 3.00e-02 sec 59.\d% \S+ sec 1 right \[for\]",
        result.out,
    )


def test_three_connectors_of_a_chain_all_get_device_times(tmp_path):
    tools = ["chain", "kernel_timer", "space_time_stack", "chrome_tracing"]
    result = play(tmp_path, tools, MIXED, DEVICE | PROFILE | fake_cupti(13))
    assert (device_times(result.json("*.profile.json")), result.err) == (EXPECTED, "0\n")
    rows = timer_rows(result.out)
    assert (rows["three in one", "ParFor"][:2], rows["[graph] kernel()", "Device"][:2]) == (
        [0.00015, 1],
        [0.00008, 2],
    )
    assert re.search(r"^  0.030000 [\d.]+ 1 right$", result.out, re.MULTILINE)

    on_streams, arrows = perfetto.query(
        result.file("*-0.json"),
        """select thread.name, slice.name, dur / 1000, extract_arg(slice.arg_set_id, 'args.regions')
           from slice join thread_track on track_id = thread_track.id join thread using (utid)
           where category = 'device'""",
        """select a.name, a.category, b.name
           from flow join slice a on slice_out = a.id join slice b on slice_in = b.id""",
    )
    assert len(on_streams) == sum(count for count, _ in EXPECTED.values()) and len(arrows) == len(on_streams)
    assert {("GPU 3 stream 1", "left", 20000, "step"), ("GPU 3 stream 2", "right", 30000, "step")} < set(
        on_streams
    )
    assert (
        arrows.count(("three in one", "for", "three in one")) == 3
        and ("launch", "launch", "dgemm(int)") in arrows
    )


def test_the_timers_json_keeps_host_and_device_time_apart(tmp_path):
    report = play(
        tmp_path, "kernel_timer", MIXED, DEVICE | fake_cupti(13) | {"KOKKOS_TOOLS_TIMER_JSON": 1}
    ).json("*.json")
    right = report["kernel-data"][0]
    assert (right["kernel-name"], right["total-time"], right["device-time"]) == ("right", 0.03, 0.03)
    assert right["host-time"] != 0.03 and report["timing"] == ["device"] and report["gpu-idle-time"] > 0
    assert report["copy-data"][0]["device-time"] == 0.00002


def test_a_long_run_is_counted_in_full_in_bounded_memory(tmp_path):
    script = f"""{DRIVER}
def peak(): return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
peaks = []
with k.region("r"):
    begun = k.begin("a", device=CUDA)
    for _ in range(2):
        for _ in range(150_000): work(b"_Z1av", 1); work(b"_Z1av", 0, count=0)
        peaks.append(peak())
    k.end(begun)
assert peaks[1] - peaks[0] < 2048, peaks
"""
    result = play(
        tmp_path, ["chain", "kernel_timer", "chrome_tracing"], script, DEVICE | PROFILE | fake_cupti(13)
    )
    assert device_times(result.json("*.profile.json")) == {"r/a": (300_000, 300_000)}
    result.file("*-0.json").unlink()


def test_dropped_records_are_counted_and_reported(tmp_path):
    script = f'{DRIVER}launch("a", 1); ctypes.c_size_t.in_dll(cupti, "fake_dropped").value = 12'
    result = play(tmp_path, "kernel_timer", script, DEVICE | fake_cupti(13))
    assert (
        "Dropped device records: 12" in result.out and "CUPTI dropped 12 device records" in result.warnings[0]
    )


def test_exit_without_finalize_keeps_the_device_times(tmp_path):
    result = play(
        tmp_path, "kernel_timer", f'{DRIVER}launch("a", 123); libc.exit(0)', DEVICE | fake_cupti(13)
    )
    assert timer_rows(result.out)["a", "ParFor"][0] == 0.000123


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ({"KOKKOSCOPE_CUPTI": "/no/libcupti.so"}, "CUPTI was not found (/no/libcupti.so"),
        ({"KOKKOSCOPE_CUPTI": "libm.so.6"}, "CUPTI lacks the function"),
        ({"FAKE_CUPTI_FAILS": "subscribe"}, "CUPTI is held by another profiler"),
        ({"FAKE_CUPTI_FAILS": "enable"}, "CUPTI refused (FAKE_ERROR)"),
        ({"FAKE_CUPTI_FAILS": "version"}, "CUPTI has version 140000"),
    ],
)
def test_without_cupti_one_notice_names_the_cause_and_timing_is_fenced(tmp_path, env, cause):
    script = 'k.kernel("a", device=CUDA); assert k.tool_fences == 4'
    result = play(
        tmp_path, ["chain", "kernel_timer", "space_time_stack"], script, DEVICE | fake_cupti(13) | env
    )
    [warning] = result.warnings
    assert cause in warning and "Timing method: host clock between fences" in result.out


@pytest.mark.parametrize("folder", ["lib64", "targets/x86_64-linux/lib"])
def test_cupti_is_found_in_the_toolkit_whose_runtime_is_loaded(tmp_path, folder):
    runtime, cupti = tmp_path / folder / "libcudart.so.13", tmp_path / "extras/CUPTI/lib64/libcupti.so.13"
    stand_ins = {runtime: fake_vendors()["LD_PRELOAD"], cupti: fake_cupti(13)["KOKKOSCOPE_CUPTI"]}
    for path, stand_in in stand_ins.items():
        path.parent.mkdir(parents=True)
        path.write_bytes(stand_in.read_bytes())
    script = f'ctypes.CDLL("{runtime}"); k.init(); k.kernel("a", device=CUDA); assert k.tool_fences == 0'
    assert play(tmp_path, "kernel_timer", script, DEVICE | {"NO_INIT": 1}).warnings == []


def test_the_default_is_fenced_auto_is_silent_on_a_cpu_and_hip_is_always_fenced(tmp_path):
    def fences(device, env):
        return play(
            tmp_path,
            "kernel_timer",
            f'k.kernel("a", device={device}); print(k.tool_fences, file=sys.stderr)',
            env,
        ).err

    auto = {"KOKKOSCOPE_GPU_TIMING": "auto"}
    assert fences("CUDA", fake_cupti(13)) == fences("HIP", DEVICE | fake_cupti(13)) == "2\n"
    assert fences("OPENMP", auto) == fences("CUDA", auto | fake_cupti(13)) == "0\n"


def test_a_fatal_error_of_cupti_stops_the_timing_and_leaves_the_hosts_figures(tmp_path):
    script = f"""{DRIVER}
for step in range(20):
    if step == 10: cupti.fake_fatal_error()
    with k.region("step"): launch("a", 5); time.sleep(0.001)
assert k.tool_fences == 0
"""
    result = play(
        tmp_path, ["chain", "kernel_timer", "space_time_stack"], script, DEVICE | PROFILE | fake_cupti(13)
    )
    [warning], profile = result.warnings, result.json("*.profile.json")
    assert "device timing has stopped: CUPTI reported a fatal error (FAKE_ERROR)" in warning
    assert (profile["timing"], device_times(profile), "device" in profile) == (["stopped"], {}, False)
    step = nodes_by_path(profile)["step"]["host"]
    assert step["calls"] == timer_rows(result.out)["a", "ParFor"][1] == 20 and step["total_ns"] >= 20e6
    assert "since CUPTI failed" in result.out


def test_after_a_fatal_error_a_quick_launch_is_not_taken_for_a_tiny_kernel(tmp_path):
    script = f'{DRIVER}cupti.fake_fatal_error()\nfor _ in range(50_000): launch("long", 1000)'
    play(tmp_path, "space_time_stack", script, DEVICE | PROFILE | fake_cupti(13))
    assert "tiny-kernels" not in [it["rule"] for it in analysis(tmp_path)["advice"]]


def test_the_records_of_a_thread_that_launched_once_and_ended_keep_their_label_and_time(tmp_path):
    script = f"""{DRIVER}
launch("busy", 1)
in_threads(1, lambda _: launch("quiet", 50000, stream=2))
time.sleep(0.06)
for _ in range(70_000):
    begun = k.begin("busy", device=CUDA); work(b"memset", 1, count=2)
    work(b"memset", 0, count=0); k.end(begun)
"""
    profile = play(tmp_path, "space_time_stack", script, DEVICE | PROFILE | fake_cupti(13)).json(
        "*.profile.json"
    )
    assert device_times(profile) == {"quiet": (1, 50000), "busy": (140_001, 140_001)}
    assert profile["device"]["busy_ns"] >= 190e6


@pytest.mark.parametrize("backend", ["CUDA", "HIP"])
def test_no_fence_is_made_during_a_capture(tmp_path, backend):
    script = f"""
        vendor = ctypes.CDLL(os.environ["LD_PRELOAD"])
        k.kernel("before", device={backend})
        ctypes.c_int.in_dll(vendor, "fake_is_capturing").value = 1
        with k.region("r"): k.kernel("captured", device={backend})
        assert (k.tool_fences, vendor.hipGetLastError()) == (2, 0)
        ctypes.c_int.in_dll(vendor, "fake_is_capturing").value = 0
        k.kernel("after", device={backend})
        assert k.tool_fences == 4
    """
    library = {"CUDA": "libcuda.so.1", "HIP": "libamdhip64.so.6"}[backend]
    [warning] = play(tmp_path, "kernel_timer", script, fake_vendors(library)).warnings
    assert "captured into a graph" in warning
