import pytest
from harness import play
from probe_tools import nvtx_profiler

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


@pytest.fixture(scope="module")
def profiler():
    return nvtx_profiler()


@pytest.mark.parametrize(("env", "fences"), [({}, 0), ({"KOKKOS_TOOLS_GLOBALFENCES": 1}, 3)])
def test_a_profiler_sees_readable_ranges_and_fences_are_asked_for(tmp_path, profiler, env, fences):
    result = play(tmp_path, "nvtx_connector", EVENTS, profiler | env)
    calls = "push step|push Tester<Kokkos::OpenMP, 5ul>|pop|start io|pop|push wait|pop|end 77|mark checkpoint"
    assert (result.out.splitlines(), result.err) == (calls.split("|"), f"{fences} False\n")


def test_without_a_profiler_nothing_happens(tmp_path):
    result = play(tmp_path, "nvtx_connector", EVENTS, {"KOKKOS_TOOLS_GLOBALFENCES": 1})
    assert (result.out, result.err, result.files()) == ("", "0 False\n", [])


def test_an_extra_pop_does_not_close_one_of_the_applications_ranges(tmp_path, profiler):
    result = play(tmp_path, "nvtx_connector", "k.pop()", profiler)
    assert (result.out, len(result.warnings)) == ("", 1)


def test_a_profiler_that_does_not_load_is_named(tmp_path):
    [warning] = play(tmp_path, "nvtx_connector", EVENTS, {"NVTX_INJECTION64_PATH": "/no/such.so"}).warnings
    assert "/no/such.so" in warning
