"""Event scripts that several test files play."""

TOUR = """
k.alloc("mesh", 0x10000, 1 << 20)
with k.region("step"):
    k.alloc("flux", 0x900000, 1 << 19, "Cuda")
    k.kernel("advect", 0.02)
    k.kernel("advect", 0.02)
    with k.region("solve"):
        k.kernel("dot", 0.01, "reduce")
        k.kernel("prefix", 0.005, "scan")
    k.copy(("Host", "mesh", 0x10080), ("Cuda", "flux", 0x900080), 4096, 0.003)
    k.fence("wait", 0.001, 2 << 24)
    k.free("flux", 0x900000, 1 << 19, "Cuda")
k.free("mesh", 0x10000, 1 << 20)
"""
