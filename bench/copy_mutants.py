"""How many missing copies does the sanitizer name? Usage: PROGRAM COMMAND...

PROGRAM is built on the fake GPU, and each COMMAND is a shell command that runs it. A mutant lacks one
deep_copy between host and device. It is harmful if a command then crashes, hangs or prints other results,
and named if the sanitizer reports a new error. It runs under the commands that reach it, until it does harm.
"""

import json
import linecache
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ABOUT_TIME = re.compile(r"time|sec|percent|perf|histogram|\|", re.IGNORECASE)


@dataclass
class Outcome:
    code: int
    seconds: float
    words: list[str]
    errors: set[str]

    def differs_from(self, first: "Outcome", second: "Outcome") -> bool:
        """A word counts only if two runs of the unchanged program agree on it."""
        words = zip(self.words, first.words, second.words, strict=False)
        has_other_words = any(own != one and one == other for own, one, other in words)
        return has_other_words or (self.code, len(self.words)) != (first.code, len(first.words))


def run(command: str, shim: Path, limit: float, **variables: str) -> Outcome:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+", errors="replace") as screen:
        env = os.environ | variables | {"LD_PRELOAD": str(shim), "KOKKOSCOPE_DUALVIEW_EXIT_CODE": "0"}
        env |= {
            "KOKKOS_TOOLS_LIBS": str(ROOT / "target/release/libkp_sanitizer.so"),
            "KOKKOSCOPE_OUTPUT_DIR": folder,
        }
        start, null = time.monotonic(), subprocess.DEVNULL
        child = subprocess.Popen(
            command, shell=True, env=env, stdin=null, stdout=screen, stderr=null, start_new_session=True
        )
        try:
            code = child.wait(limit)
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            code = child.wait()
        screen.seek(0)
        words = [word for line in screen if not ABOUT_TIME.search(line) for word in line.split()]
        return Outcome(code, time.monotonic() - start, words, errors_in(Path(folder)))


def errors_in(folder: Path) -> set[str]:
    causes = [
        it for file in folder.glob("*.sanitizer.json") for it in json.loads(file.read_text())["findings"]
    ]
    return {
        f"{it['rule']} of {it['label']} at {Path(read['file'] or '').name}:{read['line']}"
        for cause in causes
        for it in [cause, *cause.get("consequences", [])]
        for read in it["places"][:1]
        if it["severity"] == "error"
    }


def calls_in(program: str, stacks: list[str]) -> dict[str, set[str]]:
    """The return addresses of each line of the program that calls deep_copy itself."""
    offsets = sorted({offset for stack in stacks for offset in stack.split(",") if offset})
    resolved = subprocess.check_output(["addr2line", "-aie", program], input="\n".join(offsets), text=True)
    frames = dict(zip(offsets, re.split(r"^0x.*\n", resolved, flags=re.MULTILINE)[1:], strict=True))
    calls = defaultdict(set)
    for stack in stacks:
        places = [
            (it, *place) for it in stack.split(",")[:-1] for place in re.findall(r"(/.*):(\d+)", frames[it])
        ]
        own = (it for it in places if not Path(it[1]).name.startswith("Kokkos_"))
        offset, file, line = next(own, ("", "", "0"))
        if "deep_copy" in linecache.getline(file, int(line)):
            calls[f"{Path(file).name}:{line}"].add(offset)
    return calls


def main(program: str, commands: list[str], shim: Path) -> None:
    verdicts: dict[str, tuple[bool, set[str]]] = {}
    for command in commands:
        with tempfile.NamedTemporaryFile("r") as listed:
            whole = run(command, shim, 600, LIST_COPIES=listed.name)
            calls = calls_in(program, listed.read().split())
        again = run(command, shim, 600)
        for call, offsets in calls.items():
            if not verdicts.get(call, (False,))[0]:
                mutant = run(command, shim, 3 * whole.seconds + 2, DROP_COPY=",".join(offsets))
                verdicts[call] = mutant.differs_from(whole, again), mutant.errors - whole.errors
    for call, (is_harmful, errors) in sorted(verdicts.items()):
        print(f"{call:44} {'harmful' if is_harmful else '':8} {'; '.join(sorted(errors, reverse=True)[:2])}")
    harmful = [errors for is_harmful, errors in verdicts.values() if is_harmful]
    print(f"{len(verdicts)} mutants, {len(harmful)} harmful, {sum(map(bool, harmful))} of those named")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        # The sanitizer leaves a library of this name out of its stacks.
        library = Path(work) / "libkp_drop_copy.so"
        subprocess.run(
            ["c++", "-O1", "-shared", "-fPIC", ROOT / "bench/drop_copy.cpp", "-o", library], check=True
        )
        main(sys.argv[1], sys.argv[2:], library)
