"""Times `kokkoscope report` on one large profile and on the files of many ranks.

Usage: .deps/venv/bin/python bench/reports.py, after `make build deps`. It needs 1 GB in the temporary folder.
"""

import json
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from measure import RELEASE
from playwright.sync_api import sync_playwright

FORMATS = ["text", "html", "csv", "json", "folded", "hatchet"]
RUNS = 3
FANOUT = 10


def stats(calls: int, total_ns: int) -> dict[str, float]:
    each = total_ns // calls
    times = {"total_ns": total_ns, "min_ns": each // 2, "max_ns": each * 3, "squares": 1.1 * total_ns * each}
    return {"calls": calls, **times}


def tree(count: int, seed: int) -> str:
    """Regions of ten children each. All names differ, which is the worst case for the kernel table."""
    totals = [50_000 + (index * 7919 + seed * 104_729) % 900_000 for index in range(count)]
    for index in range(count - 1, 0, -1):
        totals[(index - 1) // FANOUT] += totals[index]
    nodes = [
        {
            "parent": (index - 1) // FANOUT if index else None,
            "kind": "region" if index * FANOUT + 1 < count else "for",
            "name": f"physics::Solver<double>::step_{index}",
            "host": stats(1 + index % 97, total),
        }
        for index, total in enumerate(totals)
    ]
    body = {"wall": stats(1, totals[0]), "kernel_ns": totals[0], "timing": ["host"], "nodes": nodes}
    rest = {
        "spaces": [],
        "allocations": [],
        "sections": [],
        "metadata": {},
        "process_peak": {"bytes": 1, "rank": 0},
    }
    return json.dumps(body | rest, separators=(",", ":"))


def write_ranks(folder: Path, ranks: int, nodes: int) -> Path:
    folder.mkdir()
    trees = [tree(nodes, seed) for seed in range(min(ranks, 16))]
    for rank in range(ranks):
        run = {"job": "bench", "program": "app", "host": "node", "pid": rank, "ranks": [[rank, rank]]}
        times = {"size": ranks, "start_unix_ns": rank * 7919 % 10_007, "end_unix_ns": 10**9}
        head = json.dumps({"format": "kokkoscope-profile", "version": 1, "run": run | times})
        (folder / f"node-{rank}.profile.json").write_text(f"{head[:-1]},{trees[rank % len(trees)][1:]}")
    return folder


def report(folder: Path, form: str, output: Path) -> tuple[float, float]:
    """The best time in seconds, and the most resident memory in MiB."""
    seconds, peak_kib = [], 0
    for _ in range(RUNS):
        with output.open("wb") as out:
            start = time.perf_counter()
            process = subprocess.Popen([RELEASE / "kokkoscope", "report", "-f", form, folder], stdout=out)
            # Sampled, because the peak that `wait4` gives starts from that of this script.
            while process.poll() is None:
                status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()
                peak_kib = max(peak_kib, int(status[0]) if status else 0)
                time.sleep(0.005)
            seconds.append(time.perf_counter() - start)
        assert process.returncode == 0
    return min(seconds), peak_kib / 1024


def read_only(folder: Path) -> float:
    """The floor: reading the same bytes and doing nothing with them."""
    start = time.perf_counter()
    for path in folder.iterdir():
        path.read_bytes()
    return time.perf_counter() - start


def use_page(path: Path) -> None:
    actions = {
        "sort by name": "document.querySelector('#kernels th button').click()",
        "search the table": "type('#kernels input', 'step_999')",
        "search the flame graph": "type('#flame input', 'step_999')",
        "zoom": "document.querySelectorAll('.flame button')[1].click()",
    }
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        page.goto(path.as_uri())
        page.wait_for_selector("footer")
        print(f"| open the page | {time.perf_counter() - start:.2f} s |")
        for name, action in actions.items():
            start = time.perf_counter()
            page.evaluate(f"""() => {{
                const type = (box, value) =>
                    Object.assign(document.querySelector(box), {{ value }}).oninput();
                {action};
                return new Promise(requestAnimationFrame);
            }}""")
            print(f"| {name} | {time.perf_counter() - start:.2f} s |")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        large = write_ranks(scratch / "large", 1, 100_000)
        print("| 100,000 nodes | Time | Memory |\n|---|---|---|")
        for form in FORMATS:
            seconds, mib = report(large, form, scratch / f"large.{form}")
            print(f"| {form} | {seconds:.2f} s | {mib:.0f} MiB |")
        print("\n| Its page in Chromium | Time |\n|---|---|")
        use_page(scratch / "large.html")
        print("\n| Files of 500 nodes | Time | Over reading them | Memory |\n|---|---|---|---|")
        for ranks in (1_000, 10_000):
            folder = write_ranks(scratch / str(ranks), ranks, 500)
            seconds, mib = report(folder, "text", scratch / "merged")
            assert f"{ranks} ranks" in (scratch / "merged").read_text()
            print(f"| {ranks:,} | {seconds:.2f} s | {seconds / read_only(folder):.1f}x | {mib:.1f} MiB |")


if __name__ == "__main__":
    main()
