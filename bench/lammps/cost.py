"""What does the sanitizer cost on LAMMPS? Usage: FOLDER MEMORY_USAGE_TOOL

FOLDER has both builds of build.sh. Each time is the best of three runs on one rank, taken in turn.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
RUNS = 3
MIB = 1 << 20
# The melt has 4 atoms in a cell, so these are 32,000 and 320,000 atoms.
MELTS = {
    f"melt, {4 * length * 400:,} atoms": f"melt.in -var length {length} -var width 20 -var steps 10"
    for length in (20, 200)
}


def measure(folder: Path, build: str, words: str, work: Path, tool: str = "") -> tuple[float, int]:
    """The processor time and the peak of resident bytes."""
    command = [str(folder / build / "lmp"), *f"-k on g 1 -sf kk -in {words}".split()]
    variables = os.environ | {"LAMMPS_POTENTIALS": str(folder / "source/potentials"), "KOKKOSCOPE_QUIET": "1"}
    variables |= {"KOKKOS_TOOLS_LIBS": tool} if tool else {}
    null = subprocess.DEVNULL
    with subprocess.Popen(command, cwd=work, env=variables, stdout=null, stderr=null) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"the {build} build fails on {words}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss << 10


def bytes_of_views(folder: Path, words: str, work: Path, tool: str) -> float:
    """The sum of the memory spaces' peaks."""
    measure(folder, "plain", words, work, tool)
    return sum(float(it.read_text().split()[-2]) * MIB for it in work.glob("*.memspace_usage"))


def main(builds: str, tool: str) -> None:
    folder = Path(builds).resolve()
    inputs = {it.suffix[1:]: it.name for it in sorted(HERE.glob("inputs/in.*"))} | MELTS
    print(f"{'input':22} plain, s  checked, s  ratio  views, MiB  plain, MiB  checked, MiB")
    for name, words in inputs.items():
        with tempfile.TemporaryDirectory() as temporary:
            work = Path(shutil.copytree(HERE / "inputs", temporary, dirs_exist_ok=True))
            shutil.copy(HERE / "melt.in", work)
            views = bytes_of_views(folder, words, work, os.path.abspath(tool))
            runs = [[measure(folder, it, words, work) for it in ("plain", "checked")] for _ in range(RUNS)]
        (plain, plain_bytes), (checked, checked_bytes) = map(min, zip(*runs, strict=True))
        times = f"{plain:8.2f}  {checked:10.2f}  {checked / plain:5.1f}"
        sizes = f"{views / MIB:10.0f}  {plain_bytes / MIB:10.0f}  {checked_bytes / MIB:12.0f}"
        print(f"{name:22} {times}  {sizes}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
