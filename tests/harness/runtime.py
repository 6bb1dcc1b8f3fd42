"""A stand-in for the Kokkos runtime: calls a tool through the C ABI as a script says.

Run as a program by `play`. KOKKOS_TOOLS_LIBS names the tool and argv[1] is the script.
"""

import contextlib
import ctypes
import os
import signal
import sys
import threading
import time
from ctypes import byref, c_bool, c_char, c_char_p, c_uint32, c_uint64, c_void_p

SERIAL, OPENMP, CUDA, HIP = (backend << 24 | 1 for backend in range(4))
HOOKS = {"for": "parallel_for", "reduce": "parallel_reduce", "scan": "parallel_scan"}
ToolFence = ctypes.CFUNCTYPE(None, c_uint32)
libc = ctypes.CDLL(None)


class SpaceHandle(ctypes.Structure):
    _fields_ = (("name", c_char * 64),)


class Interface(ctypes.Structure):
    _fields_ = (("fence", ToolFence), ("padding", c_void_p * 31))


def raw(text):
    return text.encode() if isinstance(text, str) else text


class Runtime:
    def __init__(self, path):
        self.tool = ctypes.CDLL(path, os.RTLD_NOW | os.RTLD_GLOBAL)
        self.runtimes = 0
        self.tool_fences = 0
        self.global_fencing = True
        self.interface = Interface(ToolFence(self.on_tool_fence))

    def call(self, hook, *arguments):
        if function := getattr(self.tool, f"kokkosp_{hook}", None):
            function.restype = None
            function(*arguments)

    def on_tool_fence(self, _device):
        self.tool_fences += 1
        self.fence("Kokkos::Tools::Experimental::Impl::tool_invoked_fence: Tool Requested Fence")

    def init(self):
        self.runtimes += 1
        self.call("init_library", 0, c_uint64(int(os.environ.get("INTERFACE", "20240906"))), 0, None)
        settings = (c_bool * 256)(True)
        self.call("request_tool_settings", 1, settings)
        self.global_fencing = settings[0]
        self.call("provide_tool_programming_interface", 1, self.interface)

    def finalize(self):
        self.runtimes -= 1
        self.call("finalize_library")

    def arguments(self, *words):
        self.call("parse_args", len(words), (c_char_p * (len(words) + 1))(*map(raw, words)))

    def begin(self, label, kind="for", device=SERIAL):
        identifier = c_uint64()
        self.call(f"begin_{HOOKS.get(kind, kind)}", raw(label), c_uint32(device), byref(identifier))
        return kind, identifier.value

    def end(self, begun):
        kind, identifier = begun
        self.call(f"end_{HOOKS.get(kind, kind)}", c_uint64(identifier))

    def kernel(self, label, seconds=0, kind="for", device=SERIAL):
        begun = self.begin(label, kind, device)
        if seconds:
            time.sleep(seconds)
        self.end(begun)

    def fence(self, label, seconds=0, device=0):
        self.kernel(label, seconds, "fence", device)

    def push(self, label):
        self.call("push_profile_region", raw(label))

    def pop(self):
        self.call("pop_profile_region")

    @contextlib.contextmanager
    def region(self, label):
        self.push(label)
        yield
        self.pop()

    def alloc(self, label, address, size, space="Host", hook="allocate_data"):
        self.call(hook, SpaceHandle(raw(space)), raw(label), c_void_p(address), c_uint64(size))

    def free(self, label, address, size, space="Host"):
        self.alloc(label, address, size, space, "deallocate_data")

    def begin_copy(self, to, source, size):
        """Each side is (space, label, address)."""
        sides = [(SpaceHandle(raw(space)), raw(label), c_void_p(at)) for space, label, at in (to, source)]
        self.call("begin_deep_copy", *sides[0], *sides[1], c_uint64(size))

    def copy(self, to, source, size, seconds=0):
        self.begin_copy(to, source, size)
        if seconds:
            time.sleep(seconds)
        self.call("end_deep_copy")

    def modify(self, label, address, on_device):
        self.call("dual_view_modify", raw(label), c_void_p(address), c_bool(on_device))

    def sync(self, label, address, to_device):
        self.call("dual_view_sync", raw(label), c_void_p(address), c_bool(to_device))

    def create_section(self, label):
        identifier = c_uint32()
        self.call("create_profile_section", raw(label), byref(identifier))
        return identifier.value

    def section(self, verb, identifier):
        """`verb` is start, stop or destroy."""
        self.call(f"{verb}_profile_section", c_uint32(identifier))

    def mark(self, label):
        self.call("profile_event", raw(label))

    def metadata(self, key, value):
        self.call("declare_metadata", raw(key), raw(value))


def in_threads(count, work):
    """Runs `work(index)` on that many threads at once."""
    threads = [threading.Thread(target=work, args=(index,)) for index in range(count)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def kill(name):
    os.kill(os.getpid(), signal.Signals[name])


if __name__ == "__main__":
    # Python ignores these two signals, and a C++ program does not.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    k = Runtime(os.environ["KOKKOS_TOOLS_LIBS"].split(";")[0])
    if "NO_INIT" not in os.environ:
        k.init()
    exec(sys.argv[1])
    while k.runtimes > 0:
        k.finalize()
