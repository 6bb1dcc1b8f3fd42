"""The vendors' libraries without a GPU."""

import os
import re

from .paths import DEPS, ROOT
from .programs import BUILT, c_program, compile_if_stale, source_file
from .reports import nodes_by_path

DEVICE = {"KOKKOSCOPE_GPU_TIMING": "device"}
SAMPLED = {"KOKKOSCOPE_GPU_TIMING": "sampled"}
DRIVER = """
cupti = ctypes.CDLL(os.environ["KOKKOSCOPE_CUPTI"])
def work(what, microseconds, stream=7, graph=0, count=1):
    cupti.fake_work(what, stream, graph, c_uint64(1000 * microseconds), count)
def knob(name): return ctypes.c_int.in_dll(cupti, f"fake_{name}")
def launch(label, *arguments, **options):
    begun = k.begin(label, device=CUDA); work(b"_Z6kernelv", *arguments, **options); k.end(begun)
"""
# Each 20th launch of a thread is followed by a global fence.
FENCING_DRIVER = f"""{DRIVER}
launch_only, launches = launch, threading.local()
def global_fence():
    knob("is_in_global_fence").value += 1
    begun = k.begin("Kokkos::fence", "fence", CUDA - 1); cupti.fake_synchronize(); k.end(begun)
    knob("is_in_global_fence").value -= 1
def launch(*arguments, **options):
    launch_only(*arguments, **options)
    launches.count = getattr(launches, "count", 0) + 1
    if launches.count % 20 == 0: global_fence()
"""


def fake_cupti(major):
    folders = sorted((DEPS / f"cuda-{major}" / "nvidia").glob("*/include"))
    assert folders, "the CUDA headers are missing: run `make deps`"
    [header] = [path.read_text() for folder in folders for path in folder.glob("cupti_activity.h")]
    # The runtime's types, which this guard leaves out, would need the compiler's headers too.
    flags = [
        "-shared",
        "-fPIC",
        "-D__DEVICE_TYPES_H__",
        "-D__DRIVER_TYPES_H__",
        "-D__SURFACE_TYPES_H__",
        "-D__TEXTURE_TYPES_H__",
        "-D__VECTOR_TYPES_H__",
    ]
    flags += [f"-isystem{folder}" for folder in folders]
    for macro, record in {
        "KERNEL": "Kernel",
        "MEMCPY": "Memcpy",
        "PEER": "MemcpyPtoP",
        "MEMSET": "Memset",
    }.items():
        newest = max(map(int, re.findall(rf"}} CUpti_Activity{record}(\d+);", header)))
        flags.append(f"-D{macro}=CUpti_Activity{record}{newest}")
    return {"KOKKOSCOPE_CUPTI": c_program("fake_cupti", flags, f"libcupti.so.{major}")}


def fake_vendors(loaded="libcuda.so.1", found=("libnvidia-ml.so.1", "libsanitizer-public.so")):
    """The program has one library `loaded`, and the others are on its library path."""
    source, patch = source_file("fake_vendors.cpp"), ROOT / "dualview-checker/src/guard/cuda/patch.cu"
    folder = BUILT / f"vendors-{len(found)}"
    for name in loaded, *found:
        command = [
            os.environ.get("CXX", "c++"),
            "-O2",
            "-std=c++17",
            "-shared",
            "-fPIC",
            f"-Wl,-Bsymbolic,-soname,{name}",
            source,
        ]
        compile_if_stale(folder / name, source, command, [patch])
    return {"LD_PRELOAD": folder / loaded, "LD_LIBRARY_PATH": folder}


def device_times(profile):
    nodes = nodes_by_path(profile).items()
    return {
        path: (node["device"]["calls"], node["device"]["total_ns"] / 1000)
        for path, node in nodes
        if "device" in node
    }
