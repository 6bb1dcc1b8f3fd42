"""How many dropped fences, barriers and atomics are found in LAMMPS? Usage: FOLDER MPIEXEC SANITIZER

FOLDER has the checked build of build.sh. The fake GPU's results do not show whether such a call is needed,
so each one is a mutant. It is tried on each input that reaches it, until one gives an error.
"""

import os
import re
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from mutants import INPUTS, Case

KINDS = ("fence", "barrier", "atomic")
STEPS = 12


def shortened(script: Path) -> Path:
    """Fences matter most to GPU-aware MPI, so each input runs on two ranks with that."""
    text = re.sub(r"^run \d+", f"run {STEPS}", script.read_text(), flags=re.MULTILINE)
    if "package kokkos" not in text:
        text = f"package kokkos newton on neigh half\n{text}"
    script.write_text("# ranks: 2\n" + text.replace("package kokkos", "package kokkos gpu/aware on"))
    return script


def main(folder: str, mpiexec: str, sanitizer: str) -> None:
    verdicts: dict[str, str] = {}
    with tempfile.TemporaryDirectory() as work:
        for script in sorted(Path(shutil.copytree(INPUTS, work, dirs_exist_ok=True)).glob("in.*")):
            case = Case(
                Path(folder).resolve(), os.path.abspath(mpiexec), Path(sanitizer).resolve(), shortened(script)
            )
            unchanged, calls = case.survey("checked", KINDS)
            if unchanged.code:
                sys.exit(f"{script.name} fails unchanged")
            print(
                f"{script.name}: {len(calls)} calls; unchanged: {unchanged.errors + unchanged.warnings}",
                flush=True,
            )
            for call in (it for it in calls if not verdicts.get(it)):
                mutant = case.run("checked", 5 + 3 * unchanged.seconds, DROP_CALL=calls[call])
                verdicts[call] = next((it for it in mutant.errors if it not in unchanged.errors), "")
    for call, verdict in sorted(verdicts.items()):
        print(f"  {call}: {verdict or 'NOT FOUND'}")
    counts = Counter((call.split()[-1], bool(verdict)) for call, verdict in verdicts.items())
    for kind in KINDS:
        print(f"{kind}: found {counts[kind, True]} of {counts[kind, True] + counts[kind, False]}")


if __name__ == "__main__":
    main(*sys.argv[1:])
