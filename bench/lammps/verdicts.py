"""How often `kokkoscope compare --fail-above 5` fails LAMMPS against itself, and against 20% more atoms."""

import argparse
import json
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

INPUT = Path(__file__).resolve().with_name("melt.in")


def compare(options: argparse.Namespace, growth: float) -> dict[str, Any]:
    def command(length: int) -> str:
        sizes = {"length": length, "width": options.cells, "steps": options.steps}
        variables = [word for name, size in sizes.items() for word in ("-var", name, str(size))]
        flags = ["-k", "on", "g", "1", "-sf", "kk", "-log", "none"]
        return shlex.join([str(options.lmp.resolve()), *flags, "-in", str(INPUT), *variables])

    old, new = command(options.cells), command(round(options.cells * growth))
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--fail-above", "5", "--format", "json", "--output", folder]
        done = subprocess.run(
            [options.kokkoscope, "compare", *flags, old, new], capture_output=True, text=True
        )
    if done.returncode > 1:
        sys.exit(done.stderr)
    result: dict[str, Any] = json.loads(done.stdout)
    result["failed"] = done.returncode == 1
    result["loop"] = next(row for row in result["times"] if row["name"] == "the loop")
    return result


def summarize(title: str, results: list[dict[str, Any]]) -> None:
    pairs = [pair for it in results for pair in zip(*it["loop"]["runs_ns"], strict=True)]
    turns = [it["old"]["runs"] for it in results]
    old_times = [old for old, _ in pairs]
    growth = statistics.geometric_mean(new / old for old, new in pairs) - 1
    print(
        f"{title}: {sum(it['failed'] for it in results)} of {len(results)} fail,",
        f"verdicts {dict(Counter(it['verdict'] for it in results))},",
        f"{min(turns)} to {max(turns)} turns (median {statistics.median(turns)}).",
        f"Over all runs the loop changes by {growth:+.1%},",
        f"and varies by {statistics.stdev(old_times) / statistics.mean(old_times):.1%}",
        f"around {statistics.mean(old_times) / 1e9:.2f} s.",
        f"Of single pairs, {sum(new > 1.05 * old for old, new in pairs) / len(pairs):.0%} are above 5%.",
        f"Counts changed in {sum(any(each['changes'] for each in it['counts']) for it in results)}.",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kokkoscope", type=Path)
    parser.add_argument("lmp", type=Path)
    parser.add_argument("--comparisons", type=int, default=20, help="of each kind")
    parser.add_argument("--cells", type=int, default=10, help="along an edge of the box; a multiple of 5")
    parser.add_argument("--steps", type=int, default=40)
    options = parser.parse_args()
    for title, growth in (("20% more atoms", 1.2), ("Against itself", 1.0)):
        summarize(title, [compare(options, growth) for _ in range(options.comparisons)])


if __name__ == "__main__":
    main()
