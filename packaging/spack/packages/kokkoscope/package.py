from pathlib import Path

from spack.package import Package, Spec, depends_on, license, version, which
from spack.util.environment import EnvironmentModifications
from spack.util.prefix import Prefix


class Kokkoscope(Package):
    """Find GPU-only bugs in Kokkos programs on a laptop, profile them on the cluster,
    and write or stack Kokkos tools."""

    # The clone that this recipe is in.
    git = Path(__file__).resolve().parents[4].as_uri()

    license("MIT OR Apache-2.0")

    version("main", branch="main")

    # Kokkos, MPI, CUDA and the vendors' profilers are found at run time.
    depends_on("rust@1.88:", type="build")
    depends_on("gmake", type="build")

    sanity_check_is_file = ("bin/kokkoscope", "lib/libkp_kernel_timer.so", "lib/libkokkoscope.a")

    def install(self, spec: Spec, prefix: Prefix) -> None:
        which("make", required=True)("install", f"PREFIX={prefix}")

    def setup_run_environment(self, env: EnvironmentModifications) -> None:
        # This lets KOKKOS_TOOLS_LIBS take a bare file name.
        env.prepend_path("LD_LIBRARY_PATH", self.prefix.lib)
