"""Lets spheres settle in peclet-dem, a real application on Kokkos 5.1. Usage: dem_settle.py SPHERES STEPS"""

import sys

import numpy as np
from peclet import dem

spheres, steps = int(sys.argv[1]), int(sys.argv[2])
box = np.array([1.0, 1.0, 2.0]) * 0.0117 * spheres ** (1 / 3)

simulation = dem.Simulation(capacity=4 * spheres)
simulation.initialize_shape("sphere", 0.5)
simulation.set_global_scale(0.01)
simulation.set_domain(extent=tuple(box), origin=(0, 0, 0), periodic=(True, True, False))
simulation.add_plane(point=(0, 0, 0), normal=(0, 0, 1))
simulation.set_positions(np.random.default_rng(7).uniform(0, box, (spheres, 3)).astype(np.float32))
simulation.set_gravity((0, 0, -9.81))
simulation.set_solver_iterations(pos=10, vel=8)
simulation.set_dt(1e-4)
simulation.step(steps)
print(
    f"settled on {dem.execution_space}: mean height {simulation.get_positions()[:, 2].mean():.6f}", flush=True
)
