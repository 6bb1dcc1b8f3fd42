"""Idle causes, launch shapes, copies and energy, on stand-ins for CUPTI, the driver and NVML."""

import csv
import io
import json
import re

import pytest
from harness import play
from harness.command import analysis, kokkoscope, report, without_lines, words
from harness.mpi import mpirun, ranks_program
from harness.programs import marked_line
from harness.reports import PROFILE, nodes_by_path
from harness.stand_ins import DEVICE, DRIVER, fake_cupti, fake_vendors

# Each step leaves the GPU idle for 1 to 6 ms in turn, each time for another reason.
IDLE_LOOP = f"""{DRIVER}
slept = dict.fromkeys(["launch", "wait", "copy", "allocation", "host"], 0)
def timed(cause, work):
    start = time.monotonic_ns(); work(); slept[cause] += time.monotonic_ns() - start
def pause(cause, ms): cupti.fake_wait(7); timed(cause, lambda: time.sleep(ms / 1000))
launch("fill", 10); time.sleep(0.3)
for _ in range(30):
    launch("fill", 300); pause("host", 6)
    begun = k.begin("slow launch", device=CUDA); pause("launch", 2); work(b"_Z1av", 300); k.end(begun)
    begun = k.begin("norm", "reduce", CUDA); work(b"_Z1av", 300); pause("wait", 3); k.end(begun)
    k.begin_copy(("Host", "h", 8), ("Cuda", "d", 16), 64)
    work(b"memcpy", 100); pause("copy", 4); k.call("end_deep_copy")
    timed("allocation", lambda: cupti.fake_allocation(5_000_000))
print(slept, file=sys.stderr)
"""


def on_stand_ins(folder, script, env=None):
    return play(
        folder, "space_time_stack", script, DEVICE | PROFILE | fake_cupti(13) | fake_vendors() | (env or {})
    )


def totals(folder, *more):
    return {it["name"]: it["total"] for it in json.loads(report(folder, "json", *more))["metrics"]}


@pytest.fixture(scope="module")
def idle_loop(tmp_path_factory):
    return on_stand_ins(tmp_path_factory.mktemp("idle"), IDLE_LOOP)


@pytest.fixture(scope="module")
def run_totals(idle_loop):
    return totals(idle_loop.folder)


@pytest.fixture(scope="module")
def loop_totals(idle_loop):
    return totals(idle_loop.folder, "--loop")


@pytest.mark.parametrize("cause", ["launch", "wait", "copy", "allocation", "host"])
def test_idle_time_gets_the_cause_that_was_planted(idle_loop, loop_totals, cause):
    planted = json.loads(idle_loop.err.replace("'", '"'))
    assert loop_totals[f"gpu_idle_{cause}_ns"] == pytest.approx(planted[cause], rel=0.2)


def test_the_causes_add_up_and_the_set_up_stays_out_of_the_loop(idle_loop, run_totals, loop_totals):
    assert run_totals["gpu_idle_host_ns"] >= loop_totals["gpu_idle_host_ns"] + 0.29e9
    idle = sum(ns for name, ns in run_totals.items() if name.startswith("gpu_idle"))
    assert idle == pytest.approx(idle_loop.json("*.profile.json")["device"]["idle_ns"], rel=0.001)


@pytest.fixture(scope="module")
def idle_section(idle_loop, tmp_path_factory):
    text = report(without_lines(idle_loop, tmp_path_factory.mktemp("without_lines")))
    return words(text.split("Why the GPU was idle in the loop")[1].split("Kernels")[0])


@pytest.mark.parametrize(
    ("cause", "frames"),
    [
        ("host code", "fill → slow launch"),
        ("launch latency", "slow launch"),
        ("fence or reduction", "norm"),
        ("copy", '"h"="d"'),
        ("allocation", '"h"="d" → fill'),
    ],
    ids=["host", "launch", "wait", "copy", "allocation"],
)
def test_the_report_names_each_cause_with_its_frames(idle_section, cause, frames):
    assert f"{cause} {frames}" in idle_section and "unknown" not in idle_section


def test_a_gpu_that_waits_for_another_rank_is_idle_because_of_mpi(tmp_path):
    command = [*mpirun("mpich", 2), ranks_program("mpich", "gpu_waits_for_mpi")]
    kokkoscope(tmp_path, "run", "--output=.", "--", *command, env=DEVICE | fake_cupti(13))
    waiting, dawdling = (totals(tmp_path, "--loop", f"--rank={rank}") for rank in (0, 1))
    assert waiting["gpu_idle_mpi_ns"] > 0.45e9 > waiting["gpu_idle_host_ns"]
    # On a busy machine the late rank spends long in the barrier too, so its own time there is the bound.
    [barrier] = json.loads(report(tmp_path, "json", "--loop", "--rank=1"))["analysis"]["mpi"]
    assert dawdling["gpu_idle_host_ns"] > 0.45e9
    assert dawdling.get("gpu_idle_mpi_ns", 0) < 1.05 * barrier["total_ns"] + 1e6
    section = words(report(tmp_path, "text", "--rank=0").split("Why the GPU was idle in the loop")[1])
    line = marked_line("gpu_waits_for_mpi", "barrier")
    assert f"MPI MPI_Barrier in main at gpu_waits_for_mpi.cpp:{line}" in section


def test_energy_and_power_are_given_for_the_run_and_the_loop(idle_loop, run_totals, loop_totals):
    seconds = analysis(idle_loop.folder)["loop"]["host"]["wall"] / 1e9
    assert run_totals["gpu_power_mw"] == pytest.approx(400e3, rel=0.02) == loop_totals["gpu_power_mw"]
    assert loop_totals["gpu_energy_mj"] == pytest.approx(400e3 * seconds, rel=0.05)
    assert re.search(
        r"GPU in the run: energy \S+ J, mean power \d+ W\nGPU in the loop: energy", report(idle_loop.folder)
    )


def test_without_nvml_only_the_energy_is_missing(tmp_path):
    result = on_stand_ins(tmp_path, f'{DRIVER}launch("a", 5); time.sleep(0.15)', {"FAKE_FAILS": "nvml"})
    names = totals(tmp_path)
    assert result.warnings == [] and "gpu_energy_mj" not in names and "gpu_occupancy_percent" in names


SHAPES = f"""{DRIVER}
shape = (ctypes.c_int * 4).in_dll(cupti, "fake_shape")
shapes = dict(full=(9000, 256, 32, 0), few=(12, 128, 32, 0), heavy=(9000, 128, 168, 0))
for name, sizes in dict(shapes, scratch=(9000, 64, 32, 40000)).items():
    shape[:] = sizes
    for _ in range(3): launch(name, 10000)
    shape[0] = 1; launch(name, 10)
cupti.fake_wait(7)
"""


def test_each_kernel_has_its_shape_and_those_that_cannot_fill_the_gpu_get_advice(tmp_path):
    on_stand_ins(tmp_path, SHAPES)
    names = ["grid_blocks", "block_threads", "registers", "shared_bytes", "occupancy_percent", "fill_percent"]
    rows = {
        row["name"]: [int(row[f"gpu_{it}"]) for it in names]
        for row in csv.DictReader(io.StringIO(report(tmp_path, "csv")))
        if row["kind"] == "for"
    }
    assert rows == {
        "full": [9000, 256, 32, 0, 100, 100],
        "few": [12, 128, 32, 0, 100, 1],
        "heavy": [9000, 128, 168, 0, 19, 19],
        "scratch": [9000, 64, 32, 40000, 16, 16],
    }
    assert "grid block registers shared occupancy fill name" in words(report(tmp_path))
    [advice] = [it for it in analysis(tmp_path)["advice"] if it["rule"] == "underfilled-gpu"]
    evidence = " ".join(advice["evidence"])
    assert (
        "only 12 blocks of 128 threads" in evidence
        and "168 registers" in evidence
        and "`full`" not in evidence
    )


def test_each_copy_has_its_bytes_its_rate_and_its_pageable_part(tmp_path):
    script = f"""{DRIVER}
for region, pageable, microseconds in ("a", 1, 100), ("b", 1, 400), ("b", 0, 20):
    knob("is_pageable").value = pageable
    with k.region(region):
        k.begin_copy(("Host", "h" if pageable else "pinned", 8), ("Cuda", "d", 16), 1000000)
        work(b"memcpy", microseconds); k.call("end_deep_copy")
"""
    on_stand_ins(tmp_path, script)
    names = ["gpu_copied_bytes", "gpu_copy_bytes_per_second", "gpu_pageable_bytes"]
    copies = [[it["metrics"].get(name, 0) for name in names] for it in analysis(tmp_path)["copies"]]
    assert copies == [[2e6, 4e9, 2e6], [1e6, 50e9, 0]]
    assert '1.91 MiB 4.0 GB/s 1.91 MiB "h"="d"' in words(report(tmp_path))


def test_with_two_gpus_every_figure_is_per_gpu(tmp_path):
    script = f"""{DRIVER}
for _ in range(20):
    for gpu, microseconds in (0, 2000), (1, 6000):
        knob("gpu").value = gpu; launch("both", microseconds, stream=gpu)
    cupti.fake_wait(1); time.sleep(0.004)
"""
    profile = on_stand_ins(tmp_path, script).json("*.profile.json")
    run, both = totals(tmp_path), nodes_by_path(profile)["both"]["metrics"]
    assert all(name.endswith(("_gpu0", "_gpu1")) for name in run if name.startswith("gpu_"))
    assert (both["gpu_time_ns_gpu0"], both["gpu_time_ns_gpu1"], both["gpu_block_threads_gpu1"]) == (
        40e6,
        120e6,
        256,
    )
    for gpu, busy_ns in enumerate([40e6, 120e6]):
        idle_ns = sum(ns for name, ns in run.items() if re.fullmatch(f"gpu_idle.*{gpu}", name))
        assert run[f"gpu_busy_ns_gpu{gpu}"] == pytest.approx(busy_ns, rel=0.001)
        assert busy_ns + idle_ns == pytest.approx(profile["wall"]["total_ns"], rel=0.001)
        assert run[f"gpu_power_mw_gpu{gpu}"] == pytest.approx(100e3 * (gpu + 1), rel=0.02)
        assert f"Why GPU {gpu} was idle" in report(tmp_path)
    loop = json.loads(report(tmp_path, "json", "--loop"))
    assert loop["device"]["busy_ns"] + loop["device"]["idle_ns"] == 2 * loop["wall"]["total_ns"]


def test_a_long_run_keeps_the_causes_of_all_its_idle_time(tmp_path):
    script = f"""{DRIVER}
for step in range(60_000):
    launch("a", 1); k.fence("wait")
    if step % 10_000 == 0:
        for _ in range(1000): k.kernel("on the host")
"""
    profile = on_stand_ins(tmp_path, script).json("*.profile.json")
    run = {it["name"]: it["total"] for it in profile["metrics"] if it["name"].startswith("gpu_idle")}
    assert sum(run.values()) == pytest.approx(profile["device"]["idle_ns"], rel=0.002)
    assert run.get("gpu_idle_unknown_ns", 0) < 0.02 * sum(run.values())
    on_host = nodes_by_path(profile)["on the host"]
    assert on_host["metrics"]["gpu_idle_host_ns"] == pytest.approx(on_host["host"]["total_ns"], rel=0.02)
