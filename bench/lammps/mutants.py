"""How many sync bugs does the sanitizer find in LAMMPS? Usage: FOLDER MPIEXEC SANITIZER [INPUT...]

FOLDER has both builds of build.sh. A mutant lacks one call of AtomKokkos::sync or ::modified. It is harmful
if the plain build then crashes, hangs or prints other numbers, and found if the checked one reports an error.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

INPUTS = Path(__file__).resolve().parent / "inputs"
ROW_OF_NUMBERS = re.compile(r"^(?: *(?:-?\d[-+.e\d]*|-?nan|-?inf)\b){5,} *$", re.MULTILINE)


@dataclass
class Outcome:
    code: int
    seconds: float
    numbers: list[str]
    errors: list[str]
    warnings: list[str]

    def differs_from(self, other: "Outcome") -> bool:
        return (self.code, self.numbers) != (other.code, other.numbers)


@dataclass
class Case:
    folder: Path
    mpiexec: str
    sanitizer: Path
    script: Path

    @property
    def ranks(self) -> int:
        return max(map(int, re.findall(r"# ranks: (\d+)", self.script.read_text())), default=1)

    def run(self, build: str, limit: float, **variables: str) -> Outcome:
        variables["LD_PRELOAD"] = str(self.folder / build / "libdrop_call.so")
        variables["LAMMPS_POTENTIALS"] = str(self.folder / "source/potentials")
        if build == "checked":
            variables |= {"KOKKOS_TOOLS_LIBS": str(self.sanitizer), "KOKKOSCOPE_DUALVIEW_EXIT_CODE": "0"}
        command = [self.mpiexec, "-n", str(self.ranks)] if self.ranks > 1 else []
        command += ["env", *(f"{name}={value}" for name, value in variables.items())]
        command += [
            str(self.folder / build / "lmp"),
            "-k",
            "on",
            "g",
            "1",
            "-sf",
            "kk",
            "-in",
            self.script.name,
        ]
        with tempfile.TemporaryDirectory() as name:
            work = Path(shutil.copytree(self.script.parent, name, dirs_exist_ok=True))
            start = time.monotonic()
            code = run_for(limit, command, work)
            seconds = time.monotonic() - start
            text = "".join(it.read_text() for it in [work / "screen", *work.glob("*.dump")])
            return Outcome(code, seconds, ROW_OF_NUMBERS.findall(text), *alarms(work))

    def survey(
        self, build: str, kinds: tuple[str, ...] = ("sync", "modified")
    ) -> tuple[Outcome, dict[str, str]]:
        """Runs the unchanged program. Each such call is named by its line, and has its DROP_CALL."""
        with tempfile.NamedTemporaryFile("r") as listed:
            outcome = self.run(build, 600, LIST_CALLS=listed.name)
            made = sorted({tuple(line.split()) for line in listed if line.split()[1].startswith(kinds)})
        command = ["addr2line", "-aie", str(self.folder / build / "liblammps.so"), *(it[0] for it in made)]
        stacks = re.split(r"^0x.*\n", subprocess.check_output(command, text=True), flags=re.MULTILINE)[1:]
        calls: dict[str, str] = defaultdict(str)
        for (offset, name), stack in zip(made, stacks, strict=True):
            # Kokkos's own fences are not LAMMPS's to drop, but its atomics and barriers are inlined.
            frames = stack.splitlines()[: 1 if name == "fence" else None]
            for frame in [it for it in frames if "/source/src/" in it][:1]:
                calls[f"{Path(frame.split()[0]).name} {name}"] += f"{offset},"
        return outcome, dict(calls)


def run_for(limit: float, command: list[str], work: Path) -> int:
    with (work / "screen").open("w") as screen:
        null = subprocess.DEVNULL
        child = subprocess.Popen(
            command, cwd=work, stdin=null, stdout=screen, stderr=null, start_new_session=True
        )
        try:
            return child.wait(limit)
        except subprocess.TimeoutExpired:
            # mpiexec passes it on to the ranks.
            os.killpg(child.pid, signal.SIGTERM)
            return child.wait() or -signal.SIGTERM


def alarms(work: Path) -> tuple[list[str], list[str]]:
    found: dict[str, list[str]] = {"error": [], "warning": [], "advice": []}
    for file in sorted(work.glob("*.sanitizer.json")):
        causes = json.loads(file.read_text())["findings"]
        # A mutant's missing fence may be folded under one that the unchanged program has.
        fences = [
            it for cause in causes if cause["rule"] == "missing-fence" for it in cause.get("consequences", [])
        ]
        for it in causes + fences:
            lines = [f"{at['role']} {Path(at['file'] or '?').name}:{at['line']}" for at in it["places"][:2]]
            entry = f"{it['rule']} of {it['label']}, {', '.join(lines)}"
            found[it["severity"]] += [] if entry in found[it["severity"]] else [entry]
    return found["error"], found["warning"]


def judge(case: Case) -> tuple[int, int, int]:
    """Mutants found, harmful mutants, and errors on the unchanged program."""
    (plain, calls), (checked, checked_calls) = case.survey("plain"), case.survey("checked")
    if plain.code or not plain.numbers or checked.numbers != plain.numbers:
        sys.exit(f"{case.script.name} fails, or its numbers differ under the sanitizer")
    print(f"{case.script.name}:", flush=True)
    for alarm in checked.errors + checked.warnings:
        print(f"  UNCHANGED: {alarm}")

    def is_found(call: str) -> bool | None:
        if not case.run("plain", 5 + 5 * plain.seconds, DROP_CALL=calls[call]).differs_from(plain):
            return None
        mutant = case.run("checked", 5 + 2 * checked.seconds, DROP_CALL=checked_calls[call])
        errors = [it for it in mutant.errors if it not in checked.errors]
        verdict = f"{errors[0]} (1 of {len(errors)})" if errors else f"MISSED {mutant.warnings}"
        print(f"  {call}, exit {mutant.code}: {verdict}", flush=True)
        return bool(errors)

    with ThreadPoolExecutor(max(1, (os.cpu_count() or 1) // case.ranks)) as pool:
        verdicts = [it for it in pool.map(is_found, calls) if it is not None]
    print(f"  {len(calls)} mutants, {len(verdicts)} harmful, {sum(verdicts)} found")
    return sum(verdicts), len(verdicts), len(checked.errors)


def main(folder: str, mpiexec: str, sanitizer: str, *inputs: str) -> None:
    scripts = [Path(it).resolve() for it in inputs] or sorted(INPUTS.glob("in.*"))
    cases = [
        Case(Path(folder).resolve(), os.path.abspath(mpiexec), Path(sanitizer).resolve(), it)
        for it in scripts
    ]
    found, harmful, alarmed = zip(*map(judge, cases), strict=True)
    print(f"found {sum(found)} of {sum(harmful)} harmful mutants")
    print(f"unchanged: {sum(alarmed)} errors")


if __name__ == "__main__":
    main(*sys.argv[1:])
