"""Files in the formats of the C++ Kokkos Tools, of one made-up run with round numbers."""

import json
import struct

MANGLED, DEMANGLED = "6TesterIN6Kokkos6OpenMPELm5EE", "Tester<Kokkos::OpenMP, 5ul>"
COPY = '"mesh"="flux" (HOST->CUDA)'
# {(kind, name): (calls, seconds)}, in a run of 2 s.
FLAT = {
    ("region", "step"): (10, 1.5),
    ("for", "advect"): (20, 0.8),
    ("reduce", DEMANGLED): (10, 0.4),
}
TREE = FLAT | {("copy", COPY): (10, 0.1)}

STACK_TEXT = f"""
BEGIN KOKKOS PROFILING REPORT:
TOTAL TIME: 2 seconds
TOP-DOWN TIME TREE:
<average time> <percent of total time> <percent time in Kokkos> <percent MPI imbalance> <remainder> <kernels per second> <number of calls> <name> [type]
===================\x20
|-> 1.50e+00 sec 75.0% 86.7% 1.0% 13.3% 2.67e+01 10 step [region]
    |-> 8.00e-01 sec 40.0% 100.0% 25.0% ------ 20 advect [for]
    |-> 4.00e-01 sec 20.0% 100.0% -nan% ------ 10 {MANGLED} [reduce]
    |-> 1.00e-01 sec 5.0% 100.0% 0.0% ------ 10 {COPY} [copy]

BOTTOM-UP TIME TREE:
<average time> <percent of total time> <percent time in Kokkos> <percent MPI imbalance> <number of calls> <name> [type]
===================\x20
|-> 8.00e-01 sec 40.0% 100.0% 0.0% ------ 20 advect [for]
|   |-> 8.00e-01 sec 40.0% 100.0% 0.0% 0.0% 0.00e+00 20 step [region]

KOKKOS HOST SPACE:
===================\x20
MAX MEMORY ALLOCATED: 4096.0 kB
MPI RANK WITH MAX MEMORY: 1
ALLOCATIONS AT TIME OF HIGH WATER MARK:
  75.0% mesh
  25.0% step/a/b

KOKKOS CUDA SPACE:
===================\x20
MAX MEMORY ALLOCATED: 0.0 kB
ALLOCATIONS AT TIME OF HIGH WATER MARK:

Host process high water mark memory consumption: 20480 kB
  Max: 20480, Min: 10240, Ave: 15360 kB

END KOKKOS PROFILING REPORT.
"""  # noqa: E501

RULE = "-" * 73
TIMER_TEXT = f""" (Type)   Total Time, Call Count, Avg. Time per Call, %Total Time in Kernels, %Total Program Time
{RULE}

Regions:\x20

- step
 (REGION)   1.500000 10 0.150000 125.000000 75.000000

{RULE}
Kernels:\x20

- {"advect":>100}
 (ParFor)  ,        0.80000,          20,        0.04000, 66.667, 40.000
- {DEMANGLED}
 (ParRed)   0.400000 10 0.040000 33.333333 20.000000

{RULE}
Summary:

Total Execution Time (incl. Kokkos + non-Kokkos):                   2.00000 seconds
Total Time in Kokkos kernels:                                       1.20000 seconds
   -> Time outside Kokkos kernels:                                  0.80000 seconds
   -> Percentage in Kokkos kernels:                                   60.00 %
Total Calls to Kokkos Kernels:                                           30

{RULE}
"""  # noqa: E501

MEM_EVENTS = """# Memory Events
# Time     Ptr                  Size        MemSpace      Op         Name
0.100000          0x10000        3145728             Host Allocate   mesh
0.200000            (nil)              0             Host Allocate   empty
0.250000 PushRegion step {
0.500000          0x90000        1048576             Host Allocate   a b
0.750000          0x90000       -1048576             Host DeAllocate a b
1.000000          0x90000            512             Host Allocate   a b
1.750000 } PopRegion\x20
2.000000          0x10000       -3145728             Host DeAllocate mesh
"""


def timer_json(shape):
    """`shape` is older, newer or writer."""

    def row(kind, name, key="kernel-name"):
        calls, seconds = FLAT[kind, name]
        word = "REGION" if kind == "region" else f"PARALLEL_{kind.upper()}"
        if shape == "older":
            word, name = (
                word.replace("REGION", "PARALLEL_SCAN").replace("_", "-"),
                name.replace(DEMANGLED, MANGLED),
            )
        return {
            key: name,
            "call-count": calls,
            "total-time": seconds,
            "time-per-call": seconds / calls,
            "kernel-type": word,
        }

    regions = [row("region", "step", "region-name" if shape == "newer" else "kernel-name")]
    kernels = [row("for", "advect"), row("reduce", DEMANGLED)]
    if shape == "older":
        totals = {"total-app-time": 2.0, "total-kernel-times": 2.7, "total-non-kernel-times": -0.7}
        content = {"kokkos-kernel-data": totals | {"region-perf-info": regions, "kernel-perf-info": kernels}}
    else:
        content = {
            "total-app-time": 2.0,
            "total-kernel-time": 1.2,
            "region-data": regions,
            "kernel-data": kernels,
        }
    return json.dumps(content, indent=2, separators=(",", " : "))


def stack_json():
    rows = [
        {
            "average-time": seconds,
            "percent": 50 * seconds,
            "imbalance": 0.0,
            "remainder": "N/A",
            "number-of-calls": calls,
        }
        | {
            "name": name,
            "parent-id": "0x1" if kind == "region" else "0x20",
            "id": f"0x2{at}",
            "kernel-type": kind,
        }
        for at, ((kind, name), (calls, seconds)) in enumerate(TREE.items())
    ]
    return json.dumps({"space-time-stack-data": rows}, indent=0, separators=(",", " : "))


def in_log(*reports):
    return "Step Temp\n- a list item\n".join(["", *reports, ""]) + "{ not JSON\nTotal wall time: 0:00:02\n"


# {name: (text, rows)}
FILES = {
    "older.json": (timer_json("older"), FLAT),
    "newer.json": (timer_json("newer"), FLAT),
    "writer.json": (timer_json("writer"), FLAT),
    "timer.out": (in_log(TIMER_TEXT), FLAT),
    "noname.json": (stack_json(), TREE),
    "stack.out": (in_log(STACK_TEXT), TREE),
    "node-1.mem_events": (MEM_EVENTS, {("region", "step"): (1, 1.5)}),
}


def dat(wall, *records):
    """The timer's binary file. Each record is (name, calls, seconds, kind)."""
    packed = (
        struct.pack(f"=II{len(name)}sQddI", len(name) + 32, len(name), name, calls, seconds, seconds**2, kind)
        for name, calls, seconds, kind in records
    )
    return struct.pack("=d", wall) + b"".join(packed)
