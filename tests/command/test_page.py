"""The HTML report, in real Chromium."""

import pytest
from harness import kokkos_program, play
from harness.command import (
    MIB,
    copy,
    fence,
    kernel,
    kokkoscope,
    node,
    on_gpu,
    profile,
    region,
    report,
    save,
    save_findings,
    scheduled,
    space,
    stats,
    without_lines,
)
from harness.reports import PROFILE
from harness.stand_ins import FENCING_DRIVER, SAMPLED, fake_cupti, fake_vendors
from playwright.sync_api import expect

STEP = region(
    "step",
    0.9,
    kernel("update", 0.5, calls=3),
    region("solve", 0.2, kernel("Jacobi", 0.1, calls=50), kernel("norm", 0.05, calls=7)),
    copy("upload", 0.04),
    copy("download", 0.02, "Cuda", "Host"),
    fence("wait", 0.12, calls=6),
)


@pytest.fixture
def show(page, tmp_path):
    """Opens the page of the files in tmp_path."""

    def open_page(*profiles):
        (tmp_path / "page.html").write_text(report(save(tmp_path, *profiles), "html"))
        page.goto((tmp_path / "page.html").as_uri())
        expect(page.locator("footer")).to_contain_text("Kokkoscope")
        return page

    return open_page


def frame(page, name):
    return page.locator(f'.flame button[aria-label^="{name} ·"]')


def share(page, name):
    return frame(page, name).bounding_box()["width"] / page.locator(".flame").bounding_box()["width"]


def names(page, section="kernels"):
    return page.locator(f"#{section} td.name .label").all_inner_texts()


def test_the_flame_graph_zooms_and_searches(show):
    page = show(profile(1, STEP))
    assert share(page, "Jacobi") == pytest.approx(0.1, abs=0.005)
    frame(page, "Jacobi").hover()
    expect(page.locator("#tip")).to_contain_text("50 calls of 2.00 ms")
    frame(page, "solve").click()
    assert share(page, "Jacobi") == pytest.approx(0.5, abs=0.005) and frame(page, "update").count() == 0
    page.get_by_text("Reset zoom").click()
    assert share(page, "update") == pytest.approx(0.5, abs=0.005)
    page.get_by_label("Find a frame").fill("jac")
    assert page.locator(".flame .match").all_inner_texts() == ["Jacobi · 100 ms"]


def test_a_metric_gets_a_column_that_sorts_and_a_line_in_the_tip(show):
    rules = {"unit": "bytes", "over_calls": "sum", "over_ranks": "sum", "total": 3 * MIB}
    sort = kernel("sort", 0.1, metrics={"spilled": 3 * MIB})
    page = show(profile(1, STEP, sort, metrics=[{"name": "spilled", "title": "<b>spilled"} | rules]))
    page.locator("#kernels").get_by_role("button", name="<b>spilled").click()
    assert names(page)[0] == "sort"
    expect(page.locator("#kernels tbody tr").first).to_contain_text("3.00 MiB")
    frame(page, "sort").hover()
    expect(page.locator("#tip")).to_contain_text("3.00 MiB")


def test_a_gpu_run_has_its_idle_causes_shapes_energy_and_marked_estimates(show, tmp_path):
    script = f"""{FENCING_DRIVER}
while knob("windows").value < 2:
    launch("<b>push", 5); launch("pull", 5); cupti.fake_wait(7); k.fence("wait")
    if knob("detachments").value and "rare" not in globals(): rare = launch("rare", 5)
"""
    env = SAMPLED | PROFILE | fake_cupti(13) | fake_vendors()
    without_lines(play(tmp_path / ".run", "space_time_stack", script, env), tmp_path)
    page = show()
    page.get_by_role("button", name="Run ·").click()
    expect(page.locator("#why-the-gpu-was-idle-in-the-run header")).to_contain_text("host code")
    assert "wait → <b>push" in names(page, "why-the-gpu-was-idle-in-the-run")
    expect(page.locator("#launches-on-the-gpu tbody tr").first).to_contain_text("1,056")
    expect(page.locator(".totals")).to_contain_text("mean power")
    expect(page.locator("#kernels tr", has_text="rare")).to_contain_text("not timed")
    expect(page.locator("#kernels tr", has_text="pull")).to_contain_text("~")


def test_the_kernel_table_sorts_and_searches(show):
    page = show(profile(1, STEP))
    assert names(page) == ["update", "Jacobi", "norm"]
    calls = page.locator("#kernels").get_by_role("button", name="Calls")
    calls.click()
    assert names(page) == ["Jacobi", "norm", "update"]
    calls.click()
    assert names(page) == ["update", "norm", "Jacobi"]
    page.get_by_label("Search by name").fill("O")
    assert names(page) == ["norm", "Jacobi"]
    page.get_by_label("Rows").select_option("Regions")
    assert names(page) == ["solve"]


def test_memory_copies_fences_advice_and_findings_each_have_a_section(show, tmp_path):
    save_findings(tmp_path, "rho")
    partial = {"rank": 0, "cause": "SIGTERM", "open": ["step", "update"]}
    page = show(profile(1, STEP, spaces=[space("Cuda", u=MIB, rho=3 * MIB)], partial=partial))
    expect(page.locator(".warning")).to_have_text("Partial profile (SIGTERM), inside: step > update")
    expect(page.locator("#memory h3")).to_have_text("Cuda peak 4.00 MiB after 250 ms")
    assert names(page, "memory") == ["rho", "u"]
    chart = page.locator("#memory svg")
    chart.hover(position={"x": 0.2 * chart.bounding_box()["width"], "y": 100})
    expect(page.locator("#tip b")).to_have_text("2.00 MiB")
    assert page.locator("#copies summary b").all_inner_texts() == ["Host → Cuda", "Cuda → Host"]
    expect(page.locator("#fences summary")).to_contain_text("global synchronization")
    expect(page.locator("#advice .card")).to_contain_text("Time in fences120 ms · 12.0% of the run")
    expect(page.locator("#dualview .card")).to_contain_text("modified: kernel rho")


def test_uneven_ranks_get_a_table_of_imbalance_and_their_own_colours(show):
    page = show(
        *(profile(3, region("work", 1 + 2 * rank), kernel("even", 0.1), rank=rank) for rank in (0, 1))
    )
    expect(page.locator("h1")).to_have_text("app, 2 ranks")
    cells = page.locator("#imbalance tbody tr").first.locator("td").all_inner_texts()
    assert cells == ["work", "1.00 s", "2.00 s", "3.00 s", "", "1.00 s", "50.0%", "1", "2"]
    page.get_by_label("Colour").select_option("Colour by imbalance")
    colour = "element => getComputedStyle(element).backgroundColor"
    assert frame(page, "work").evaluate(colour) != frame(page, "even").evaluate(colour)


def test_on_a_gpu_the_device_times_lead_and_the_hosts_can_be_chosen(show):
    step = region("step", 0.05, kernel("slow", 0.01, device=0.6), kernel("quick", 0.03, device=0.1))
    page = show(profile(1, step, node("device", "cublas", 0, device=0.05), **on_gpu(0.75, 0.25)))
    assert share(page, "slow") == pytest.approx(0.8, abs=0.005)
    cells = page.locator("#kernels tbody tr").first.locator("td").all_inner_texts()
    assert cells[:4] == ["slow", "for", "600 ms", "10.0 ms"]
    expect(page.locator(".tiles")).to_contain_text("GPU idle250 ms")
    page.get_by_label("Clock").select_option("Host time")
    assert share(page, "quick") == pytest.approx(0.03, abs=0.005)


@pytest.mark.parametrize("odd", ["</script><script>alert(1)</script>", "<!--<script>", '"><img src=x>&amp;'])
def test_a_label_stays_text(show, tmp_path, odd):
    save_findings(tmp_path, odd)
    roots = region(odd, 1, kernel(odd, 0.3), copy(odd, 0.3, to=odd, calls=99), fence(odd, 0.3))
    more = {"spaces": [space(odd, **{odd: MIB})], "metadata": {odd: odd}}
    page = show(profile(1, roots, partial={"rank": 0, "cause": odd, "open": [odd]}, **more))
    for section in ("kernels", "memory", "copies", "fences", "metadata"):
        assert names(page, section)[0] == odd
    assert page.locator("img").count() == 0 and page.locator("script").count() == 2


def test_a_page_of_100_000_nodes_draws_only_what_shows(show):
    def kernels(outer):
        return (kernel(f"kernel {outer}.{inner}", 1e-3 + 1e-6 * inner) for inner in range(999))

    page = show(profile(200, *(region(f"region {outer}", 2, *kernels(outer)) for outer in range(100))))
    assert page.locator("*").count() < 3000
    page.get_by_label("Search by name").fill("kernel 57.123")
    assert names(page) == ["kernel 57.123"]
    frame(page, "region 57").click()
    assert share(page, "region 57") == pytest.approx(1)


def test_findings_are_shown_without_a_profile_and_beside_an_empty_one(show, tmp_path):
    save_findings(tmp_path, "rho")
    assert show().locator("h2").all_inner_texts() == ["DualView"]
    assert show(profile(0)).locator("h2").all_inner_texts() == ["Advice", "DualView"]


def test_a_real_run_fits_a_narrow_screen(show, tmp_path):
    kokkoscope(tmp_path, "run", "--output=.", kokkos_program("heat"))
    page = show()
    page.set_viewport_size({"width": 390, "height": 800})
    assert {"diffuse", "energy"} <= set(names(page))
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_consequences_are_folded_under_their_cause(show, tmp_path):
    suite = kokkos_program("dualview_suite")
    command = ["run", "--tool=dualview", "--output=.", suite, "one_cause_with_many_readers"]
    kokkoscope(tmp_path, *command, env={"KOKKOSCOPE_DUALVIEW_GUARD": 1}, code=66)
    cards = show().locator("#dualview .card")
    assert cards.locator("h3").all_inner_texts() == ["unmarked-write: x", "stale-read: z"]
    expect(cards.first).to_contain_text("called at")
    folded = cards.first.locator("details li")
    expect(folded.last).to_be_hidden()
    cards.first.get_by_text("2 more, probably from the same cause").click()
    assert folded.locator("code").all_inner_texts() == ["x", "y"]
    assert report(tmp_path).count("\n        unmarked-write of ") == 2


LONG = "md::Compute<md::PairLj<Kokkos::Cuda>, 4, true, Kokkos::View<double**, Kokkos::LayoutLeft>, void>"
LOOP = [
    ("for", "read", 0.5),
    *[("for", LONG, 0.008), 0.001, ("mpi", "MPI_Wait", 0.001)] * 100,
    ("for", "write", 0.5),
]


def cells(page, section):
    return page.locator(f"#{section} tbody tr").first.locator("td").all_inner_texts()


def test_the_loop_leads_and_a_drag_selects_a_window(show):
    page = show(scheduled(*LOOP, spaces=[space("Host", u=MIB)]))
    expect(page.locator(".tiles")).to_contain_text("Time per step10.0 ms100 steps")
    assert names(page, "costs")[:3] == ["Compute<PairLj>", "MPI_Wait", "Compute<PairLj> → MPI_Wait"]
    assert page.locator("#plots h3").all_inner_texts() == ["Time per step", "Top kernels", "Live memory"]
    page.get_by_role("button", name="Set-up").click()
    assert names(page) == ["read"]

    axis = page.locator("#plots .grid").first.bounding_box()
    page.mouse.move(axis["x"] + 0.5 * axis["width"], axis["y"] - 20)
    page.mouse.down()
    page.mouse.move(axis["x"] + 0.8 * axis["width"], axis["y"] - 20)
    page.mouse.up()
    assert names(page) == ["Compute<PairLj>", "write"]
    assert int(cells(page, "kernels")[4]) == pytest.approx(50, abs=1)
    page.reload()
    assert names(page) == ["Compute<PairLj>", "write"]
    page.go_back()
    expect(page.locator("#kernels .label")).to_have_text(["read"])


def test_the_keyboard_selects_a_window(show):
    page = show(scheduled(*LOOP))
    page.locator("nav").get_by_text("Over time").press("Enter")
    for seconds in ("1", "0.6"):
        page.keyboard.press("Tab")
        page.keyboard.type(seconds)
    page.keyboard.press("Enter")
    end = page.get_by_label("End of the window")
    assert "between 0 and 2 s" in end.evaluate("it => it.validationMessage") and "#" not in page.url
    page.keyboard.press("Control+A")
    page.keyboard.type("1.6\n")
    assert names(page) == ["Compute<PairLj>", "write"] and cells(page, "kernels")[4] == "50"
    expect(end).to_be_focused()
    expect(end).to_have_value("1.6")


@pytest.mark.parametrize("width", [390, 1280])
def test_a_link_of_the_bar_shows_its_heading_and_gives_it_the_focus(show, width):
    page = show(scheduled(*LOOP, ("fence", "wait", 0.1), spaces=[space("Host", u=MIB)], metadata={"a": "b"}))
    page.set_viewport_size({"width": width, "height": 600})
    links = page.locator("nav button").all()
    assert len(links) >= 8
    for link in links:
        link.press("Enter")
        heading = page.get_by_role("heading", name=link.inner_text(), exact=True)
        expect(heading).to_be_focused()
        expect(heading).to_be_in_viewport()
        assert heading.bounding_box()["y"] >= page.locator("nav").bounding_box()["height"]


def test_a_name_opens_to_its_full_form_and_can_be_selected(show):
    page = show(profile(1, kernel("md::Compute<Kokkos::Cuda>", 0.5)))
    label = page.locator("#kernels .label").first
    label.dblclick()
    assert page.evaluate("String(getSelection())") == "Compute"
    page.reload()
    label.click()
    expect(page.locator("#kernels .full")).to_have_text("md::Compute<Kokkos::Cuda>")


def test_the_keyboard_passes_through_the_flame_graph(show):
    page = show(profile(1, STEP))
    frame(page, "app").focus()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    assert share(page, "step") == pytest.approx(1)
    expect(frame(page, "step")).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.get_by_label("Rows")).to_be_focused()


def test_a_search_sums_its_matches_by_either_name(show):
    page = show(profile(1, region("Compute all", 0.5, kernel(LONG, 0.2)), kernel(LONG, 0.1)))
    for query, total in {
        "Compute<PairLj>": "300 ms, 30.0%",
        "layoutleft": "300 ms",
        "compute": "600 ms",
    }.items():
        page.get_by_label("Find a frame").fill(query)
        expect(page.locator(".found b")).to_contain_text(total)
        page.get_by_label("Search by name").fill(query)
        expect(page.locator(".total")).to_contain_text("2 launches of 1 kernel: 300 ms")


def test_advice_leads_to_its_row(show):
    page = show(profile(2, *(kernel(f"k{at}", 0.05) for at in range(30)), kernel("dot", 0.04, calls=10**4)))
    page.get_by_label("Search by name").fill("k1")
    page.locator("#advice").get_by_role("button", name="dot").click()
    expect(page.locator("#kernels .revealed .label")).to_have_text("dot")
    expect(page.locator("#kernels .revealed")).to_be_in_viewport()


def test_the_numbers_of_gpu_ranks_agree_and_fit_800_pixels(show):
    def rank(number):
        several = kernel(LONG, 0.01, calls=10) | {"device": stats(0.4 + 0.1 * number, calls=30)}
        tiny = kernel("tiny", 1e-6, device=1e-6 * (1 + 9 * number))
        step = region("step", 0.05, several, tiny, node("device", "cublas", 0, device=0.1, calls=4))
        return profile(
            1, step, copy("up", 0.1), rank=number, spaces=[space("Cuda", u=MIB)], **on_gpu(0.7, 0.3)
        )

    page = show(*map(rank, range(4)))
    assert cells(page, "kernels")[5:8] == ["10", "55.0 ms", "\N{EN DASH}"]
    expect(page.locator(".tiles")).to_contain_text("Kernel launches15of 3 kernels")
    expect(page.locator(".total")).to_contain_text("15 launches of 3 kernels")
    assert names(page, "imbalance") == ["Compute<PairLj> in step"]
    page.set_viewport_size({"width": 800, "height": 900})
    cut_off = "all => all.filter((it) => it.scrollWidth > it.clientWidth).length"
    assert page.locator("html, nav div, td, .scroll").evaluate_all(cut_off) == 0
    page.get_by_label("Rows").select_option("Regions")
    assert cells(page, "kernels")[2:5] == ["650 ms", "50.0 ms", "65.0%"]


def test_back_undoes_a_zoom_and_a_link_keeps_it(show):
    page = show(profile(1, STEP))
    frame(page, "step").click()
    frame(page, "solve").click()
    page.reload()
    assert share(page, "solve") == pytest.approx(1)
    page.go_back()
    expect(frame(page, "update")).to_be_visible()
    assert share(page, "step") == pytest.approx(1)


def test_search_and_zoom_reach_narrow_and_deep_frames(show):
    deep = kernel("bottom", 0.1)
    for level in range(60):
        deep = region(f"level {level}", 0.1, deep)
    page = show(profile(1, kernel("wide", 0.89), deep, *(kernel(f"speck {at}", 1e-7) for at in range(5))))
    page.locator(".flame .crowd").click()
    assert share(page, "speck 3") == pytest.approx(0.2, abs=0.005)
    for name in ("bottom", "speck 2"):
        page.get_by_label("Find a frame").fill(name)
        page.locator(".found button").click()
        assert share(page, name) == pytest.approx(1)
