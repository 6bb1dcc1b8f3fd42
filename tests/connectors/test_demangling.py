import re

import pytest
from harness import kokkos_program, play, run
from harness.programs import VERSIONS

SMALL_STACK = 256 * 1024


def kernel_names(log):
    return re.findall(r"^KokkosP: Executing parallel-.*\nKokkosP: +(.*)$", log, re.MULTILINE)


def shown(folder, labels):
    """What the logger prints for kernels with these labels, launched on a thread with a small stack."""
    (folder / "labels").write_text("\n".join(labels))
    script = f"""
        labels = open("labels", "rb").read().splitlines()
        threading.stack_size({SMALL_STACK})
        in_threads(1, lambda _: [k.kernel(label) for label in labels])
    """
    result = play(folder, "kernel_logger", script)
    assert result.err == ""
    return kernel_names(result.out)


@pytest.fixture(scope="module")
def type_names(tmp_path_factory):
    program = kokkos_program("type_names", flags=("-std=c++20", "-O0", "-g0"))
    lines = run(tmp_path_factory.mktemp("names"), (), [program]).out.splitlines()
    names = dict(line.split("\t") for line in lines)
    assert len(names) > 200
    return names


def test_type_names_are_spelled_as_the_cxx_runtime_spells_them(tmp_path, type_names):
    assert dict(zip(type_names, shown(tmp_path, type_names), strict=True)) == type_names


def test_pairs_and_file_local_marks(tmp_path, type_names):
    pairs = {f"*{mangled}/N4Axpy3TagE": f"{name}/Axpy::Tag" for mangled, name in type_names.items()}
    assert shown(tmp_path, pairs) == list(pairs.values())


def test_readable_names_and_typed_labels_stay(tmp_path, type_names):
    labels = [*type_names.values(), "x", "f/d", "Pi", "St", "3D", "2nd", "2dx/dt", "5point", "3foo bar"]
    assert shown(tmp_path, labels) == labels


@pytest.mark.parametrize("version", VERSIONS)
def test_unnamed_kernels_under_real_kokkos(tmp_path, version):
    program = kokkos_program("unnamed_kernels", version, flags=("-O0", "-g0"))
    result = run(tmp_path, "kernel_logger", [program])
    expected = re.findall(r"^expect (.*)$", result.err, re.MULTILINE)
    stencil = "sim::Stencil<Kokkos::OpenMP, 5ul>"
    assert expected[:2] == ["Axpy", f"{stencil}/{stencil}::Edge"]
    names = kernel_names(result.out)
    if version == "3.4":
        assert names == expected
    else:
        # Kokkos 4.5 sends the compiler's own spelling, which is shown as it comes.
        assert names[:2] == [name.replace("5ul", "5") for name in expected[:2]]
        assert re.fullmatch(r"smooth<.*lambda\(int, int&, bool\)>", names[2])


# Each cycle of the grammar: what comes first, what opens a level, the core, what closes it, the end.
NESTINGS = [
    ("", "3BoxI", "i", "E", ""),
    ("", "N1a3BoxI", "i", "EE", ""),
    ("", "Z1fI", "i", "EvvE1a", ""),
    ("", "Z", "1f", "E1a", ""),
    ("", "Z1fvE", "1a", "", ""),
    ("", "Z1fvEUl", "i", "E_", ""),
    ("", "3BoxIL_Z", "1a", "EE", ""),
    ("", "3BoxIL", "i", "0EE", ""),
    ("Z1fvEUl", "Tt", "Ty", "E", "vE_"),
    ("N", "1a", "", "", "E"),
    ("N1a", "B1t", "", "", "E"),
    ("_Z", "Thn8_", "1fv", "", ""),
    ("_Z1fv", ".a", "", "", ""),
    ("_Z", "N1acv", "i", "E", "v"),
    ("_Z", "N1aCI1", "i", "E", "v"),
    *(("3BoxI", opening, "i", "", "E") for opening in ("P", "PK", "RA1_", "M1a", "Dp", "U1q", "Dv2_")),
    *(("3BoxI", opening, "i", closing, "E") for opening, closing in [("J", "E"), ("PFv", "E"), ("PF", "vE")]),
    *(("3BoxIX", opening, "Li1E", "", "EE") for opening in ("nt", "sz", "plLi1E", "cvi", "flpl", "sp")),
    *(("3BoxIX", opening, "Li1E", "E", "EE") for opening in ("cl", "il", "nw_ipi", "stDT")),
    ("3BoxIX", "sr1aIX", "Li1E", "EE1b", "EE"),
    ("3BoxIX", "dtfp_1aIX", "Li1E", "EE", "EE"),
]


def nest(nesting, levels):
    start, opening, core, closing, end = nesting
    return start + opening * levels + core + closing * levels + end


def test_nesting_within_the_limit_is_demangled(tmp_path):
    labels = [nest(nesting, 20) for nesting in NESTINGS]
    assert [label for label, name in zip(labels, shown(tmp_path, labels), strict=True) if label == name] == []


def test_no_nesting_overflows_a_small_stack(tmp_path):
    near = [nest(nesting, levels) for nesting in NESTINGS for levels in (60, 80, 120, 250)]
    assert len(shown(tmp_path, near)) == len(near)
    past = [nest(nesting, 4000) for nesting in NESTINGS] + [nest(NESTINGS[0], 200_000)]
    unfinished = [start + opening * 50 for start, opening, _, closing, _ in NESTINGS if closing]
    assert shown(tmp_path, past + unfinished) == past + unfinished
