"""Real MPI launchers, on shared memory only, and programs built for each."""

import os
import platform

from .paths import DEPS
from .programs import kokkos_program

# The flavour `abi` is MPICH's build of the MPI 5 standard ABI.
FLAVOURS = ("openmpi", "mpich", "abi")
# Intel MPI exists only for x86-64. It runs the programs that were built for MPICH, whose ABI it has.
WITH_INTEL = (*FLAVOURS, "intel") if platform.machine() == "x86_64" else FLAVOURS


def prefix(flavour):
    folder = DEPS / {"openmpi": "openmpi", "intel": "intelmpi"}.get(flavour, "mpich")
    assert folder.exists(), f"{folder} is missing: run `make deps`"
    return folder


def ranks_program(flavour, name="ranks", version="4.5"):
    flavour = "mpich" if flavour == "intel" else flavour
    root = prefix(flavour)
    library = ("-DMPI_ABI", "-lmpi_abi") if flavour == "abi" else ("-lmpi",)
    flags = ("-isystem", root / "include", "-L", root / "lib", f"-Wl,-rpath,{root / 'lib'}", *library)
    return kokkos_program(name, version, flags=flags, variant=f"-{flavour}")


def mpirun(flavour, count):
    """The launcher and its options, which go before the program."""
    if flavour == "intel":
        local = ("-bootstrap", "fork", "-localhost", "127.0.0.1", "-genv", "I_MPI_FABRICS", "shm")
        library = ("-genv", "LD_LIBRARY_PATH", prefix(flavour) / "lib", "-genv", "I_MPI_PIN", "off")
        return [prefix(flavour) / "bin" / "mpiexec", *local, *library, "-n", count]
    if flavour != "openmpi":
        local = ("-launcher", "fork", "-localhost", "127.0.0.1", "-genv", "MPIR_CVAR_CH4_NETMOD", "ofi")
        return [
            prefix(flavour) / "bin" / "mpiexec",
            *local,
            "-genv",
            "FI_PROVIDER",
            "sockets",
            "-genv",
            "FI_SOCKETS_IFACE",
            "lo",
            "-n",
            count,
        ]
    as_root = ["--allow-run-as-root"] if os.geteuid() == 0 else []
    local = ("--mca", "pml", "ob1", "--mca", "btl", "self,sm", "--oversubscribe", "--bind-to", "none")
    return [prefix(flavour) / "bin" / "mpirun", *as_root, *local, "-n", count]
