"""A campaign's report as its reader uses it, against the results that it was made from."""

from itertools import pairwise

import pytest
from browser import PHONE

import hopwire as hw

pytestmark = pytest.mark.slow

LABEL = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    """The results, the replays of their worst trials, and the report's file."""
    folder = tmp_path_factory.mktemp("report")
    faults = [{"kind": "stuck-high", "counts": [1, 2]}]
    settings = hw.Campaign(trials=50, require="80%", mission="2y", faults=faults)
    corners = {LABEL: hw.Corner(supply="1%")}
    study = hw.Study(hw.Assignment.random(3), campaign=settings, corners=corners)
    results = hw.run_campaign(study, folder, engine="fast", audit=0, workers=1)
    worst = [(trial, hw.replay(study, trial.trial)) for trial in results.worst(2)]
    file = folder / "report.html"
    file.write_text(hw.render_report(results, worst, study=study), encoding="utf-8")
    return results, worst, file


def column(table, number):
    return table.locator(f"tbody tr:visible td:nth-child({number})").all_inner_texts()


def test_the_first_screen_has_the_verdict_the_yield_and_the_reliability(campaign, open_page):
    results, _, file = campaign
    page = open_page(file)
    assert min(point.survival_ci[1] for point in results.points if not point.implied) < 0.8
    verdict = page.locator("#verdict").inner_text()
    assert verdict.startswith("The design does not meet its requirement.")
    assert "UNAUDITED" in verdict
    mission = min(results.missions, key=lambda mission: mission.reliability_ci)
    for name, share in (("yield", mission.initial_yield), ("reliability", mission.reliability)):
        figure = page.locator(f"#{name} strong")
        assert float(figure.inner_text().rstrip("%")) == pytest.approx(100 * share, abs=0.05)
        assert figure.bounding_box()["y"] < page.viewport_size["height"] / 2
    assert column(page.get_by_role("table", name="Variants and corners"), 1) == ["nominal", LABEL]


def test_tables_sort_and_filter_by_keyboard_and_print_whole(campaign, open_page):
    results, _, file = campaign
    page = open_page(file)
    table = page.get_by_role("table", name="FMEA of every single fault", exact=True)
    parts = {part.part: part.observed_fit for part in results.criticality(2) if part.observed_fit}
    fits = sorted(parts.values())
    assert sorted(f"{fit:.2f}" for fit in fits) != [f"{fit:.2f}" for fit in fits]  # as text

    table.get_by_role("button", name="FIT").focus()
    for order, expected in (("ascending", fits), ("descending", fits[::-1])):
        page.keyboard.press("Enter")
        assert table.locator(f"th[aria-sort={order}]").inner_text() == "FIT"
        assert list(map(float, column(table, 3))) == pytest.approx(expected, abs=0.0051)
    table.get_by_role("button", name="part").click()
    names = [label.split(",")[0] for label in column(table, 1)]
    assert all((a[0], int(a[1:])) < (b[0], int(b[1:])) for a, b in pairwise(names))
    shown = dict(zip(names, map(float, column(table, 3)), strict=True))
    assert shown == pytest.approx(parts, abs=0.0051)

    page.get_by_role("searchbox", name="Filter: FMEA of every single fault", exact=True).focus()
    page.keyboard.type("INVERTER u15,")
    assert column(table, 1) == ["U15, neuron 2,3 inverter"]
    assert page.get_by_text(f"1 of {len(parts)} rows").is_visible()

    page.emulate_media(media="print")
    assert len(column(table, 1)) == len(parts)
    assert table.locator("..").bounding_box()["height"] >= table.bounding_box()["height"]
    assert page.pdf().startswith(b"%PDF")


def test_each_worst_trial_opens_in_its_own_viewer_on_a_phone(campaign, open_page):
    _, worst, file = campaign
    page = open_page(file, PHONE)
    headings = page.locator(".trial > h3").all_inner_texts()
    assert f"Trial {worst[0][0].trial}: valid but wrong" in headings[0]
    assert f"Trial {worst[1][0].trial}: no valid answer" in headings[1]
    for trial, replay in worst:
        section = page.locator(f"#trial-{trial.trial}")
        section.locator("summary").first.press("Enter")
        viewer = section.locator(".hopwire-viewer")
        viewer.scroll_into_view_if_needed()
        section.locator(".hopwire-viewer[data-ready]").wait_for()
        assert viewer.locator(".faults").inner_text().split() == trial.faults.split()
        shown = [
            float(text.replace("−", "-"))
            for text in viewer.locator("[data-output]").all_inner_texts()
        ]
        final = [replay.trace[f"v{row}_{col}"][-1] for row in (1, 2, 3) for col in (1, 2, 3)]
        assert shown == pytest.approx(final, abs=0.0051)
    assert file.stat().st_size < 5e6  # the plotting library is there once
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE[0]
