"""The Python package, and Python programs under `kokkoscope run`. `make test-install` covers the wheel."""

import json
import os
import shutil
import sys
import textwrap

import pytest
from harness import RELEASE, ROOT, kokkos_program, run
from harness.command import MIB, analysis, copy, kernel, kokkoscope, profile, region, save, scheduled, space
from misread_cases import profiled
from playwright.sync_api import expect

SIMULATION = ROOT / "tests" / "programs" / "dem_settle.py"
START = f"""
import json, runpy, sys, kokkoscope
def simulate():
    sys.argv[1:] = "300", "30"
    runpy.run_path({str(SIMULATION)!r})
"""
ENV = {"PYTHONPATH": ROOT / "python", "PATH": f"{RELEASE}:{os.environ['PATH']}", "OMP_NUM_THREADS": 1}


def python(folder, script, *before, code=0):
    return run(folder, (), [*before, sys.executable, "-c", START + textwrap.dedent(script)], ENV, code=code)


def printed(done):
    return json.loads(done.out.splitlines()[-1])


def test_a_process_profiles_itself_and_reads_that_into_pandas(tmp_path):
    script = """
        folder = kokkoscope.enable()
        @kokkoscope.region("simulate")
        def decorated(times):
            return decorated(times - 1) if times else simulate()
        with kokkoscope.region("from before Kokkos, é"):
            decorated(1)
        try:
            with kokkoscope.region("fails"):
                raise KeyError
        except KeyError:
            assert kokkoscope.enable() == folder
        import pandas
        so_far = kokkoscope.read()
        kernels = pandas.DataFrame(so_far.kernels).set_index("name")
        calls = int(kernels.calls["peclet::dem::np::contacts"])
        print(json.dumps([str(folder), bool(so_far.steps), calls]))
    """
    done = python(tmp_path, script)
    # A stall of the machine can shorten the loop, so the next test pins its steps on a made-up run.
    assert printed(done) == [str(tmp_path / "kokkoscope-1"), True, 30]
    assert "deprecated" not in done.err and "warning" not in done.err and "kokkoscope report " in done.err
    final = done.json("kokkoscope-1/*.profile.json")
    assert "partial" not in final and final["run"]["threads"] == 1
    folded = kokkoscope(tmp_path, "report", "-f", "folded", "kokkoscope-1").out
    assert "from before Kokkos, é;simulate;simulate;" in folded
    assert [it["parent"] for it in final["nodes"] if it["name"] == "fails"] == [None]


def test_a_snapshot_of_a_notebook_that_has_idled_has_every_step(tmp_path):
    steps = [("for", "contacts", 0.001), ("for", "integrate", 0.001)] * 30
    save(tmp_path, scheduled(0.5, *steps, 3600, partial={"rank": 0, "cause": "snapshot", "open": []}))
    assert printed(python(tmp_path, "print(kokkoscope.read('.').steps)")) == 30


def test_enable_takes_tools_and_a_folder_and_yields_to_run(tmp_path):
    script = "kokkoscope.enable(tools=['stack', 'hwm'], output='a b'); simulate()"
    done = python(tmp_path, script)
    assert "High water mark" in done.out and done.file("a b/*.profile.json")
    done = python(tmp_path, script, "kokkoscope", "run", "-o", "outer")
    assert "High water mark" not in done.out and done.file("outer/report.html")


@pytest.mark.parametrize(
    ("script", "error"),
    [
        ("import peclet.dem; kokkoscope.enable()", "comes too late: Kokkos is already loaded, by /"),
        ("kokkoscope.enable(tools='nonsense')", 'there is no tool "nonsense"'),
        ("kokkoscope.read()", "this process has no profile"),
        ("kokkoscope.read('-missing')", "-missing cannot be read"),
    ],
)
def test_a_mistake_raises_an_error_that_names_it(tmp_path, script, error):
    assert error in python(tmp_path, script, code=1).err


def test_a_region_without_a_tool_does_nothing(tmp_path):
    done = python(tmp_path, "with kokkoscope.region('a'): print(kokkoscope.region('b')(abs)(-2))")
    assert (done.out, done.err, done.files()) == ("2\n", "", [])


def test_tables_are_flat_and_hold_what_the_report_does(tmp_path):
    def rank(number):
        roots = region("step", 3, kernel("a\n=é", 1 + number, calls=4)), copy("up", 1), kernel("outside", 0.1)
        return profile(5, *roots, rank=number, spaces=[space("Cuda", rho=MIB)])

    save(tmp_path, rank(0), rank(1))
    script = """
        whole, part = kokkoscope.read("."), kokkoscope.read(".", rank=1, region="step")
        print(json.dumps([whole.seconds, whole.kernels, whole.copies, whole.memory, part.kernels]))
    """
    seconds, kernels, (upload,), memory, (inside,) = printed(python(tmp_path, script))
    assert [it["total_ns"] for it in kernels] == [it["total_ns"] for it in analysis(tmp_path)["kernels"]]
    assert (seconds, kernels[0]["name"], kernels[0]["seconds"], inside["seconds"]) == (5, "a\n=é", 1.5, 2)
    assert (upload["from"], upload["to"], upload["bytes"]) == ("Host", "Cuda", 2 * MIB)
    assert memory == [{"space": "Cuda", "peak_bytes": MIB, "rank": 0}]


def test_wrappers_and_callers_leave_the_tables_flat(tmp_path):
    profiled(tmp_path, "wrappers")
    script = 'it = kokkoscope.read(".", step="gather"); print(json.dumps([it.copies, it.gaps, it.ranks]))'
    copies, gaps, (rank,) = printed(python(tmp_path, script))
    assert (copies[0]["via_function"], rank["steps"]) == ("synchronize", 180)
    assert not any(isinstance(cell, list | dict) for row in copies + gaps for cell in row.values())


def test_a_profile_displays_as_its_page(tmp_path, page):
    label = '"></iframe><img src=x>'
    save(tmp_path, profile(1, region("step", 0.9, kernel(label, 0.5))))
    (tmp_path / "cell.html").write_text(python(tmp_path, "print(kokkoscope.read('.')._repr_html_())").out)
    page.goto((tmp_path / "cell.html").as_uri())
    report = page.frame_locator("iframe")
    expect(report.locator("#kernels")).to_contain_text(label)
    report.locator('.flame button[aria-label^="step"]').click()
    expect(report.get_by_text("Reset zoom")).to_be_enabled()


def test_python_under_run_gets_no_warning_from_kokkos(tmp_path):
    done = kokkoscope(tmp_path, "run", "sh", "-c", f"{sys.executable} {SIMULATION} 300 6")
    assert "deprecated" not in done.err and "peclet::dem" in done.err
    assert sorted(path.suffix for path in done.files("kokkoscope-1/*")) == [".html", ".js", ".json"]
    assert "in <module> at dem_settle.py:" in done.err


def heat_library(folder, version):
    """The line of Python that runs a solver in a library."""
    library = kokkos_program("heat", version, flags=("-shared", "-fPIC"), variant="-library")
    shutil.copy(library, folder / "libheat.so")
    return "import ctypes; ctypes.CDLL('./libheat.so').main(0, None)"


@pytest.mark.parametrize("way", ["run", "enable"])
def test_kokkos_in_a_library_loads_the_tool_without_a_warning(tmp_path, way):
    load = heat_library(tmp_path, "4.5")
    if way == "run":
        done = kokkoscope(tmp_path, "run", "-o", "out", sys.executable, "-c", load)
    else:
        stale = "import os; os.environ['KOKKOS_PROFILE_LIBRARY'] = 'earlier.so'"
        done = python(tmp_path, f"{stale}; kokkoscope.enable(output='out'); {load}")
    assert "deprecated" not in done.err and '"diffuse"' in done.text("out/*.json")


def test_for_kokkos_3_4_the_suggested_line_of_python_loads_the_tool(tmp_path):
    load = heat_library(tmp_path, "3.4")
    assert "comes too late" in python(tmp_path, f"{load}; kokkoscope.enable()", code=1).err
    line = python(tmp_path, f"kokkoscope.enable(); {load}").err.split("add after enable(): ")[1].strip()
    done = python(tmp_path, f"import os; kokkoscope.enable(output='out'); {line}; {load}")
    assert '"diffuse"' in done.text("out/*.json")


@pytest.mark.parametrize("way", ["run", "enable"])
def test_python_does_not_read_the_programs_that_it_starts(tmp_path, way):
    script = """
        import subprocess
        opened = []
        sys.addaudithook(lambda event, arguments: event == "open" and opened.append(str(arguments[0])))
        subprocess.run(["/bin/true"], check=True)
        print(json.dumps(opened))
    """
    script = textwrap.dedent(script)
    if way == "run":
        done = python(tmp_path, script, "kokkoscope", "run")
    else:
        done = python(tmp_path, f"kokkoscope.enable(){script}")
    assert "/bin/true" not in printed(done)


def test_a_notebook_gets_source_code_only_on_request(tmp_path):
    kokkoscope(tmp_path, "run", "--output=.", kokkos_program("heat"))
    script = "print(['KOKKOS_LAMBDA' in kokkoscope.read('.', **it)._repr_html_() for it in OPTIONS])"
    assert (
        python(tmp_path, script.replace("OPTIONS", "({}, {'embed_source': True})")).out == "[False, True]\n"
    )


def test_python_under_run_keeps_its_path_and_its_own_start_up(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('own start')")
    command, env = [sys.executable, "-c", "import sys; print(sys.path)"], {"PYTHONPATH": tmp_path}
    plain = run(tmp_path, (), command, env).out
    assert plain.startswith("own start") and kokkoscope(tmp_path, "run", *command, env=env).out == plain
