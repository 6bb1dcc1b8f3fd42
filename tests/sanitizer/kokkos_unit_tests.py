"""Runs Kokkos's own unit tests of core and DualView on the fake GPU: SOURCE PREFIX [NAME_PATTERN].

PREFIX comes from `kokkoscope fake-kokkos --source SOURCE`. Needs GoogleTest, such as Debian's libgtest-dev.
Kokkos generates a file for each test of its Serial backend; we compile those for another execution space.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CATEGORY = """#pragma once
#include <gtest/gtest.h>
#include <Kokkos_Core.hpp>
#define TEST_CATEGORY fake
#define TEST_CATEGORY_NUMBER 99
#define TEST_CATEGORY_DEATH fake_DeathTest
#define TEST_CATEGORY_FIXTURE(name) fake_##name
"""
SECONDS_FOR_A_FILE = 1200
SLOW_UNOPTIMIZED = (
    "LocalDeepCopy",
    "Reductions",
    "DeviceView",
    "TeamBasic",
    "TeamReductionScan",
    "ViewCopy_c",
)
# These tests of Kokkos 4.5.1 do not pass on the fake GPU, each for the reason beside it.
LEFT_OUT = {
    "basic_view_default_ctor": "crashes without optimization, on Kokkos's host backends too",
    "team_reduce_large": "launches 2^29 teams, which takes one core too long",
    "TeamThreadMDRangeParallelFor": "has all lanes do one +=, which the sanitizer reports",
    "diamond": "uses a view while another instance may still initialize it, which the sanitizer reports",
    "end_of_submit_control_flow": "has the same fault as diamond",
    "view_remap": "uses device memory from the host, unless it knows the backend by name",
    "view_memory_access_violations_from_device": "expects a kernel not to know the label of a view",
}


def generate(source, work, standard):
    options = ["-DKokkos_ENABLE_TESTS=ON", f"-DCMAKE_CXX_STANDARD={standard}"]
    subprocess.run(["cmake", "-S", source, "-B", work / "build", *options], check=True, capture_output=True)
    (work / "TestSerial_Category.hpp").write_text(CATEGORY)
    files = sorted(work.glob("build/co*/unit_test*/serial/TestSerial_*.cpp"))
    return sorted(files, key=lambda file: "DualView" not in file.name)


def failures(file, name, compiler, libraries):
    """How many tests passed, and what went wrong."""
    program, results = file.with_suffix(""), file.with_suffix(".json")
    # Kokkos runs the tests of subviews on managed memory for its own GPU backends.
    space = "Kokkos::SharedSpace" if name.startswith("core/SubView") else "Kokkos::DefaultExecutionSpace"
    level = "-O1" if file.stem.endswith(SLOW_UNOPTIMIZED) else "-O0"
    command = [*compiler, level, f"-DTEST_EXECSPACE={space}", file, *libraries, "-o", program]
    built = subprocess.run(command, capture_output=True, text=True)
    if built.returncode:
        return 0, [re.search(r"(error|undefined).*|$", built.stderr)[0][:200]]
    # The sanitizer goes on after a view is used on the wrong side, where these tests expect an abort.
    variables = {"KOKKOSCOPE_SANITIZE": "0"} if name.endswith("AccessViolation") else {}
    command = ["timeout", str(SECONDS_FOR_A_FILE), program, f"--gtest_output=json:{results}"]
    command += ["--gtest_filter=-" + ":".join(f"*.{name}" for name in LEFT_OUT)]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "errors": "replace"}
    ran = subprocess.run(command, env=os.environ | variables, **streams)
    program.unlink()
    if not results.exists():
        return 0, [f"exit code {ran.returncode} in {re.findall(r'RUN +. (.*)', ran.stdout)[-1:]}"]
    tests = [test for suite in json.loads(results.read_text())["testsuites"] for test in suite["testsuite"]]
    failed = [test["name"] for test in tests if "failures" in test]
    passed = sum(test["result"] == "COMPLETED" for test in tests) - len(failed)
    findings = re.findall(r"^KokkosP: sanitizer: (?:error|warning): .*\n(?: .*\n)*", ran.stdout, re.MULTILINE)
    return passed, failed + findings


def main(source, prefix, pattern="core/|DualView"):
    standard = 20 if "KOKKOS_VERSION 5" in Path(prefix, "include/KokkosCore_config.h").read_text() else 17
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        files = generate(source, work, standard)
        includes = [work, *(f"{source}/{it}" for it in ("core/unit_test", "containers/unit_tests"))]
        compiler = ["c++", f"-std=c++{standard}", "-w", "-g1", f"-I{prefix}/include"]
        compiler += [f"@{prefix}/lib/kokkoscope/gcc.flags"]
        compiler += [f"-I{it}" for it in includes]
        # Compiling the header alone precompiles it for every test.
        subprocess.run([*compiler, work / "TestSerial_Category.hpp"], check=True)
        start = f"{source}/core/unit_test/UnitTestMainInit.cpp"
        subprocess.run([*compiler, "-c", start, "-o", work / "main.o"], check=True)
        libraries = [work / "main.o", f"-L{prefix}/lib", "-lkokkoscontainers", "-lkokkoscore", "-lgtest"]
        libraries += [f"@{prefix}/lib/kokkoscope/link.flags"]

        def run(file):
            name = f"{file.parts[-4]}/{file.stem.removeprefix('TestSerial_')}"
            if not re.search(pattern, name):
                return 0, []
            passed, failed = failures(file, name, compiler, libraries)
            print(f"{name}: {passed} passed", *(f"\n    FAILED {it}" for it in failed), flush=True)
            return passed, failed

        with ThreadPoolExecutor(int(os.environ.get("JOBS", os.cpu_count()))) as pool:
            passed, failed = zip(*pool.map(run, files), strict=True)
    print(f"{sum(passed)} passed, {sum(map(len, failed))} failed")
    return any(failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
