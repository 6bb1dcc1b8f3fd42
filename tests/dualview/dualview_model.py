"""A model of Kokkos's DualView: its two flags and its events. Tests put this text before a `play` script."""

import itertools
import random

HOST, DEVICE = 0, 1
SPACES = ("Host", "Cuda")
HEADER = 128
fresh_addresses = itertools.count(1 << 20, 1 << 16)
freed_addresses = []


class DualView:
    def __init__(self, k, label, size=4096, host_header=None):
        self.k, self.size, self.flags = k, size, [0, 0]
        self.flags_header = None if host_header else self.allocate(HOST, "DualView::modified_flags", 8)
        self.labels = [label + "_mirror", label]
        device_header = self.allocate(DEVICE, label, size)
        self.headers = [self.allocate(HOST, self.labels[HOST], size, host_header), device_header]

    def allocate(self, side, label, size, header=None):
        header = header or (freed_addresses.pop() if freed_addresses else next(fresh_addresses))
        self.k.alloc(label, header, size, SPACES[side])
        self.k.kernel(f"Kokkos::View::initialization [{label}] via memset")
        return header

    def free(self, side, header):
        self.k.free("", header, self.size, SPACES[side])
        freed_addresses.append(header)

    def destroy(self):
        for side, header in (*enumerate(self.headers), (HOST, self.flags_header)):
            self.free(side, header)

    def data(self, side, offset):
        return SPACES[side], self.labels[side], self.headers[side] + HEADER + offset

    def needs_sync(self, side):
        return self.flags[1 - side] > self.flags[side]

    def modify(self, side, offset=0):
        self.flags[side] = max(self.flags) + 1
        self.k.modify(self.labels[side], self.headers[side] + offset, side)

    def sync(self, side, offset=0, seconds=0):
        """Returns the bytes that were copied."""
        if not self.needs_sync(side):
            return 0
        self.k.copy(self.data(side, offset), self.data(1 - side, offset), self.size - offset, seconds)
        self.flags = [0, 0]
        self.k.sync(self.labels[side], self.headers[side] + offset, side)
        return self.size - offset

    def read(self, side, offset=0):
        self.k.copy(("Host", "output", 0x1000), self.data(side, offset), self.size - offset)

    def resize(self, size):
        side = HOST if self.needs_sync(DEVICE) else DEVICE
        resized = self.allocate(side, self.labels[side], size)
        self.k.kernel("Kokkos::ViewCopy-1D")
        self.free(side, self.headers[side])
        self.headers[side], self.size = resized, size
        self.replace_mirror_of(side)
        self.flags[side] += 1

    def realloc(self, size):
        self.free(DEVICE, self.headers[DEVICE])
        self.headers[DEVICE], self.size = self.allocate(DEVICE, self.labels[DEVICE], size), size
        self.replace_mirror_of(DEVICE)
        self.flags = [0, 0]

    def replace_mirror_of(self, side):
        self.labels[1 - side] = self.labels[side] + "_mirror"
        mirror = self.allocate(1 - side, self.labels[1 - side], self.size)
        self.free(1 - side, self.headers[1 - side])
        self.headers[1 - side] = mirror


def random_calls(k, seed):
    """What the flags say: stale reads, discarded updates, and the bytes synced to host and device."""
    dice = random.Random(seed)
    labels = ["x", "x", "y", "x_mirror", ""]
    views = [DualView(k, dice.choice(labels)) for _ in range(2 + seed)]
    stale_reads, discarded_updates, moved = 0, 0, [0, 0]
    for _ in range(2000):
        view, side, offset = dice.choice(views), dice.choice([HOST, DEVICE]), dice.choice([0, 0, 8, 1024])
        call = dice.choice(["modify", "sync", "read"] * 3 + ["resize", "realloc", "replace"])
        if call == "modify":
            discarded_updates += view.needs_sync(side)
            view.modify(side, offset)
        elif call == "sync":
            moved[side] += view.sync(side, offset)
        elif call == "read":
            stale_reads += view.needs_sync(side)
            view.read(side, offset)
        elif call == "replace":
            view.destroy()
            views[views.index(view)] = DualView(k, dice.choice(labels))
        else:
            getattr(view, call)(6144 if view.size == 4096 else 4096)
    return stale_reads, discarded_updates, *moved
