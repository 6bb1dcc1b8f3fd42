"""Copies of the C tool in probe_tool.c and what they print, and an NVTX profiler."""

from .paths import DEPS
from .programs import c_program

FLAGS = {"a": [], "b": [], "unfenced": ["-DNO_FENCING"], "loads_next": ["-DLOADS_NEXT"]}


def probe(name):
    first_id = 1_000_000 * (list(FLAGS).index(name) + 1)
    flags = ["-O0", "-shared", "-fPIC", "-Wl,-z,relro,-z,now", f'-DNAME="{name}"', f"-DFIRST_ID={first_id}"]
    return c_program("probe_tool", [*flags, *FLAGS[name]], f"probe_{name}.so")


def nvtx_profiler():
    """The setting that attaches nvtx_profiler.c."""
    flags = ["-shared", "-fPIC", "-isystem", DEPS / "cuda-13" / "nvidia" / "cu13" / "include"]
    return {"NVTX_INJECTION64_PATH": c_program("nvtx_profiler", flags, "libnvtx_profiler.so")}


def calls(result, name):
    """The calls that this copy got, without init, whose sequence depends on the list."""
    lines = [line.partition(" ") for line in result.out.split("\n")]
    return [call for who, _, call in lines if who == name and not call.startswith("init ")]


def kernels(result, name):
    """The labels of the kernels that this copy got. Each must have ended, with its own id."""
    words = [call.split(" ", 3) for call in calls(result, name) if call.startswith(("begin_p", "end_p"))]
    begun = [(kind.removeprefix("begin_"), id) for kind, id, *rest in words if rest]
    ended = [(kind.removeprefix("end_"), id) for kind, id, *rest in words if not rest]
    assert sorted(begun) == sorted(ended)
    return [rest[1] for _, _, *rest in words if rest]


EVERY_EVENT = """
k.arguments("program", "-x", "7")
k.metadata("key", "value")
k.alloc("mesh", 0x1000, 64, "Cuda")
with k.region("step"):
    for kind in "for", "reduce", "scan", "single", "fence":
        k.kernel(kind, kind=kind, device=OPENMP)
    k.copy(("Host", "to", 0x10), ("Cuda", "from", 0x20), 48)
first, second = k.create_section("one"), k.create_section("two")
for verb in "start", "stop", "destroy":
    k.section(verb, second)
    k.section(verb, first)
k.modify("rho", 0x100, True)
k.sync("rho", 0x200, False)
k.mark("call your own hook")
k.free("mesh", 0x1000, 64, "Cuda")

Size, Words = ctypes.c_size_t, c_uint64 * 10
class Value(ctypes.Structure):
    _fields_ = [("words", Words)]
class Goal(ctypes.Structure):
    _fields_ = [("type", Size), ("goal", c_uint32)]
infos = [ctypes.create_string_buffer(224) for _ in range(2)]
size, tile = (Value(Words(id, 5, *[0] * 7, ctypes.addressof(infos[id - 1]))) for id in (1, 2))
k.call("declare_input_type", b"size", Size(1), infos[0])
k.call("declare_output_type", b"tile", Size(2), infos[1])
k.call("begin_context", Size(9))
k.call("declare_optimization_goal", Size(9), Goal(2, 1))
k.call("request_values", Size(9), Size(1), byref(size), Size(1), byref(tile))
k.call("end_context", Size(9), size)
print("chosen", tile.words[1], flush=True)
"""
