"""Labels that are C++ type names are demangled, and no label can overflow the stack."""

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


def test_a_functor_with_a_tag_and_a_leading_star_is_demangled(tmp_path, type_names):
    pairs = {f"*{mangled}/N4Axpy3TagE": f"{name}/Axpy::Tag" for mangled, name in type_names.items()}
    assert shown(tmp_path, pairs) == list(pairs.values())


def test_readable_names_and_labels_that_only_look_mangled_stay_as_they_are(tmp_path, type_names):
    labels = [*type_names.values(), "x", "f/d", "Pi", "St", "3D", "2nd", "2dx/dt", "5point", "3foo bar"]
    assert shown(tmp_path, labels) == labels


@pytest.mark.parametrize("version", VERSIONS)
def test_an_unnamed_kernel_of_real_kokkos_is_shown_by_its_type(tmp_path, version):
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


NEAR_THE_LIMIT = (60, 80, 120, 250)
each_nesting = pytest.mark.parametrize("nesting", NESTINGS, ids=lambda nesting: nest(nesting, 1))


def unfinished(nesting):
    return nesting[0] + nesting[1] * 50


@pytest.fixture(scope="module")
def name_of(tmp_path_factory):
    """What the logger shows for each label of the tests below, from one run on a small stack."""
    labels = [nest(nesting, levels) for nesting in NESTINGS for levels in (20, *NEAR_THE_LIMIT, 4000)]
    labels += [unfinished(nesting) for nesting in NESTINGS if nesting[3]] + [nest(NESTINGS[0], 200_000)]
    return dict(zip(labels, shown(tmp_path_factory.mktemp("nestings"), labels), strict=True))


@each_nesting
def test_nesting_within_the_limit_is_demangled(name_of, nesting):
    assert name_of[nest(nesting, 20)] != nest(nesting, 20)


@each_nesting
def test_deep_nesting_fits_a_small_stack_and_past_the_limit_stays_mangled(name_of, nesting):
    assert all(nest(nesting, levels) in name_of for levels in NEAR_THE_LIMIT)
    assert name_of[nest(nesting, 4000)] == nest(nesting, 4000)


@pytest.mark.parametrize("nesting", [it for it in NESTINGS if it[3]], ids=lambda nesting: nest(nesting, 1))
def test_nesting_that_is_never_closed_stays_mangled(name_of, nesting):
    assert name_of[unfinished(nesting)] == unfinished(nesting)


def test_200_000_levels_stay_mangled(name_of):
    assert name_of[nest(NESTINGS[0], 200_000)] == nest(NESTINGS[0], 200_000)
