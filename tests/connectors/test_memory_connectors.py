"""Memory events, memory usage and the high-water mark, in the formats of the C++ tools."""

import re

import pytest
from harness import play
from harness.event_scripts import TOUR

TOUR_EVENTS = """\
# Memory Events
# Time     Ptr                  Size        MemSpace      Op         Name
T          0x10000        1048576             Host Allocate   mesh
T PushRegion step {
T         0x900000         524288             Cuda Allocate   flux
T PushRegion solve {
T } PopRegion\x20
T         0x900000        -524288             Cuda DeAllocate flux
T } PopRegion\x20
T          0x10000       -1048576             Host DeAllocate mesh
"""
CUDA_USAGE = (
    r"# Space Cuda\n# Time\(s\)  Size\(MB\)   HighWater\(MB\)   HighWater-Process\(MB\)\n"
    r"T 0.5 0.5 \d+\.\d\nT 0.0 0.5 \d+\.\d\n"
)


def without_times(text):
    return re.sub(r"^\d+\.\d{6}", "T", text, flags=re.MULTILINE)


def test_the_event_log_has_the_lines_that_scripts_parse(tmp_path):
    result = play(tmp_path, "memory_events", TOUR)
    assert (without_times(result.text("*.mem_events")), result.err) == (TOUR_EVENTS, "")


@pytest.mark.parametrize(("tool", "file_count"), [("memory_events", 3), ("memory_usage", 2)])
def test_each_space_has_a_usage_file(tmp_path, tool, file_count):
    result = play(tmp_path, tool, TOUR)
    assert re.fullmatch(CUDA_USAGE, without_times(result.text("*-Cuda.memspace_usage")))
    assert len(result.files()) == file_count


def test_what_was_never_freed_is_listed_largest_first(tmp_path):
    script = """
        k.alloc("small", 0x100, 8); k.alloc("large", 0x200, 800, "Cuda"); k.alloc("freed", 0x300, 80)
        k.free("other label", 0x300, 1); k.alloc("Kokkos::InternalScratchFlags", 0x400, 64, "Cuda")
    """
    lines = play(tmp_path, "memory_events", script).text("*.mem_events").splitlines()
    assert lines[-5].split()[2:] == ["-80", "Host", "DeAllocate", "freed"]
    assert lines[-3] == "# Never freed: 2 allocations, 808 bytes"
    assert [line.split() for line in lines[-2:]] == [
        ["#", "0x200", "800", "Cuda", "large"],
        ["#", "0x100", "8", "Host", "small"],
    ]


@pytest.mark.parametrize(
    "last_event", ['k.alloc("last", 0x200, 1 << 20)', 'time.sleep(0.11); k.alloc("last", 0x200, 1)']
)
def test_a_large_allocation_or_a_pause_puts_the_log_on_disk_before_a_kill(tmp_path, last_event):
    result = play(
        tmp_path, "memory_events", f'k.alloc("first", 0x100, 8); {last_event}; kill("SIGKILL")', code=-9
    )
    assert [line.split()[-1] for line in result.text("*.mem_events").splitlines()[2:]] == ["first", "last"]
    assert len(result.text("*.memspace_usage").splitlines()) == 4


@pytest.mark.native
def test_the_high_water_mark_is_that_of_this_process(tmp_path):
    script = 'held = b"x" * (100 << 20); del held'
    found = re.fullmatch(
        r"KokkosP: High Water Mark Library Initialized \(sequence is 0, version: 20240906\)\n\n"
        r"KokkosP: Finalization of profiling library.\n"
        r"KokkosP: High water mark memory consumption: (\d+) kB\n\n",
        play(tmp_path, "hwm", script).out,
    )
    assert 100 < int(found[1]) / 1024 < 150
