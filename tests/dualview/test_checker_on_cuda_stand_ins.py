"""The checker on a real GPU's memory and kernels, with stand-ins for the driver and the Sanitizer API."""

import textwrap

import pytest
from harness import ROOT, kokkos_program, play
from harness import dualview_cases as cases
from harness.command import kokkoscope
from harness.programs import BUILT
from harness.stand_ins import fake_vendors

KERNELS = {"KOKKOSCOPE_DUALVIEW_KERNELS": 1, "KOKKOSCOPE_QUIET": 1}
# A DualView "x" of doubles, whose kernels the stand-in runs through the checker's own patch.
VIEW = """
api = ctypes.CDLL("libsanitizer-public.so" if "NO_API" not in os.environ else "libcuda.so.1")
api.fake_kernel.restype = ctypes.c_double
if "TOO_LATE" not in os.environ: k.tool.InitializeInjection()
api.fake_create_context()
k.init()
N, libc.calloc.restype = 4000, c_void_p
device, host = (libc.calloc(1, 128 + 8 * N) + 128 for _ in range(2))
on_host = (ctypes.c_double * N).from_address(host)
k.alloc("x", device - 128, 8 * N, "Cuda"); k.alloc("x_mirror", host - 128, 8 * N)
def counter(name): return ctypes.c_int.in_dll(api, f"fake_{name}").value
def kernel(name, first=0, count=N, value=None):
    begun = k.begin(name, device=CUDA)
    api.fake_kernel(c_void_p(device + 8 * first), count, value is not None, ctypes.c_double(value or 0))
    k.end(begun)
def modify(on_device): k.modify("x", (device if on_device else host) - 128, on_device)
def sync(to_device):
    ends = [("Cuda", "x", device), ("Host", "x_mirror", host)][:: 1 if to_device else -1]
    k.begin_copy(*ends, 8 * N); ctypes.memmove(ends[0][2], ends[1][2], 8 * N); k.call("end_deep_copy")
    k.sync("x", ends[0][2] - 128, to_device)
modify(False); sync(True)
"""


def watched(folder, script, env=None, **vendors):
    env = KERNELS | fake_vendors(**vendors) | {"NO_INIT": 1} | (env or {})
    return play(folder, cases.TOOL, VIEW + textwrap.dedent(script), env)


def alarms(result):
    """The errors and warnings, each as its rule, its severity, and the role and kernel of each place."""
    found = [it for it in cases.unfolded(result) if it["severity"] != "advice"]
    return [
        (it["rule"], it["severity"], *((at["role"], at["kernel"]) for at in it["places"][:2])) for it in found
    ]


@pytest.fixture(scope="module")
def suite():
    """The suite's device is host memory under CUDA's name, which the checker reaches by the driver."""
    header = BUILT / "as-cuda" / "kokkoscope" / "fake_device.hpp"
    header.parent.mkdir(parents=True, exist_ok=True)
    text = (ROOT / "include/kokkoscope/fake_device.hpp").read_text()
    header.write_text(text.replace('"KokkoscopeFakeDevice"', '"Cuda"'))
    return kokkos_program("dualview_suite", flags=["-include", header], variant="-as-cuda")


@pytest.mark.parametrize("case", cases.BUGS)
def test_the_guard_finds_each_bug_but_a_kernels_read(tmp_path, suite, case):
    cases.check_bug(tmp_path, suite, case, missed=cases.NEEDS_KERNELS, env=fake_vendors())


@pytest.mark.parametrize("case", cases.CORRECT)
def test_a_correct_program_raises_no_alarm(tmp_path, suite, case):
    cases.check_correct(tmp_path, suite, case, env=fake_vendors())


@pytest.mark.parametrize(("marks", "rule"), [("modify(False)", "stale-read"), ("pass", "unmarked-write")])
def test_a_kernel_that_reads_a_stale_element_is_named_and_one_beside_it_is_not(tmp_path, marks, rule):
    script = f"""
        on_host[2000] = 0.1; {marks}
        kernel("beside", 0, 2000); kernel("past", 2001, 1999); kernel("reads")
    """
    result = watched(tmp_path, script)
    assert (alarms(result), result.warnings) == ([(rule, "error", ("read", "reads"), ("written", None))], [])


def test_a_kernel_may_overwrite_a_stale_side_with_the_values_that_it_had(tmp_path):
    assert alarms(watched(tmp_path, 'on_host[2000] = 0.1; kernel("zero", value=0); kernel("reads")')) == []


def test_a_stale_host_side_may_serve_as_scratch(tmp_path):
    script = """
        kernel("writes", value=1); modify(True); on_host[2000] = 5
        sync(False); on_host[2000]; kernel("reads")
    """
    assert [it[:2] for it in alarms(watched(tmp_path, script))] == [("unmarked-write", "warning")]


def test_after_a_write_that_was_not_seen_no_read_is_an_error(tmp_path):
    script = 'on_host[2000] = 0.1; modify(False); api.fake_memset(c_void_p(device), 8 * N); kernel("reads")'
    assert [it[:2] for it in alarms(watched(tmp_path, script))] == [("stale-read", "warning")]


def test_a_watched_kernel_that_overlaps_another_threads_launch_leads_to_no_error(tmp_path):
    script = """
        on_host[2000] = 0.1; modify(False)
        begun = k.begin("zero", device=CUDA)
        api.fake_kernel(c_void_p(device), N, 1, ctypes.c_double(0))
        in_threads(1, lambda _: kernel("beside", 0, 10))
        k.end(begun)
        assert counter("watched_launches") == 1
        kernel("reads")
        assert counter("watched_launches") == 2
    """
    assert "error" not in [it[1] for it in alarms(watched(tmp_path, script))]


def test_an_unmarked_write_names_its_kernel_also_at_a_launch_that_is_not_watched(tmp_path):
    script = """
        for step in range(7):
            kernel("reads"); kernel("writes", value=step + 1); kernel("reads too")
            if step < 6: modify(True); sync(False)
        on_host[2000]
    """
    assert alarms(watched(tmp_path, script)) == [
        ("unmarked-write", "error", ("read", None), ("written", "writes"))
    ]


def test_kernels_run_unpatched_while_nothing_is_stale(tmp_path):
    script = """
        for step in range(1000): kernel("step", value=step)
        assert counter("watched_launches") == 6 and counter("unpatches") == 2
        modify(True); sync(False); on_host[2000] = 0.1; modify(False)
        for step in range(1000): kernel("beside", 0, 2000)
        assert counter("watched_launches") < 30 and counter("patches") == counter("unpatches") == 3
    """
    assert alarms(watched(tmp_path, script)) == []


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ({"NO_API": 1}, "was not found"),
        ({"TOO_LATE": 1}, "must start before CUDA does"),
        ({"FAKE_FAILS": "subscribe"}, "refused (FAKE_ERROR)"),
        ({"FAKE_FAILS": "patch"}, "refused (FAKE_ERROR)"),
    ],
)
def test_without_the_api_a_notice_names_the_cause_and_the_guard_goes_on(tmp_path, env, cause):
    vendors = {"found": ()} if "NO_API" in env else {}
    result = watched(
        tmp_path, 'kernel("writes", value=1); on_host[2000]', env | {"CUDA_HOME": "/none"}, **vendors
    )
    [warning] = result.warnings
    assert f"the Compute Sanitizer API {cause}" in warning
    assert alarms(result) == [("unmarked-write", "error", ("read", None), ("written at or after", "writes"))]


def test_the_driver_is_not_called_from_a_fault_inside_it(tmp_path):
    script = 'kernel("writes", value=1); ctypes.CDLL("libcuda.so.1").fake_raw_upload(c_void_p(host + 16000))'
    [view] = watched(tmp_path, script).json("*.dualview.json")["views"]
    assert "device side not watched" in view["not_watched"][0]


def test_a_fault_inside_the_driver_does_not_deadlock_with_a_thread_that_calls_the_driver(tmp_path):
    script = """
        kernel("writes", value=1)
        driver, start = ctypes.CDLL("libcuda.so.1"), time.time()
        def work(index):
            if index: return driver.fake_upload_when_waited_for(c_void_p(host + 16000))
            while not ctypes.c_int.in_dll(driver, "fake_is_locked").value: pass
            modify(True); sync(False)
        in_threads(2, work)
        assert time.time() < start + 30, "only the limit of a minute has ended the wait"
    """
    assert alarms(watched(tmp_path, script)) == []


def test_the_command_has_the_driver_load_the_checker(tmp_path):
    def injected(env):
        return "CUDA_INJECTION64_PATH" in kokkoscope(tmp_path, "env", "--tool", "dualview", env=env).out

    assert (
        injected(KERNELS)
        and not injected({})
        and not injected(KERNELS | {"CUDA_INJECTION64_PATH": "other.so"})
    )


def test_syncs_after_the_guard_has_stopped_are_not_taken_for_redundant(tmp_path):
    script = """
        modify(False); sync(True)
        k.kernel("work", device=9 << 24); k.alloc("v", 0x100, 8, "KokkoscopeFakeDevice")
        for value in 1, 2, 3: on_host[2000] = value; modify(False); sync(True)
    """
    found = [(it["rule"], it["count"]) for it in cases.unfolded(watched(tmp_path, script))]
    assert found == [("redundant-transfer", 2)]
