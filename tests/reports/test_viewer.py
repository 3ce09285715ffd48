"""The viewer in a browser. Whatever it shows is checked against the trace."""

from dataclasses import replace

import numpy as np
import pytest
from browser import LAPTOP, PHONE
from playwright.sync_api import expect
from quantiphy import Quantity
from support import network, simulate

import hopwire as hw
from hopwire.reports.viewer import CONTENT_POLICY, embedded_viewer, viewer_library

pytestmark = pytest.mark.slow

PROBLEM = hw.Assignment([[1, 5, 9], [8, 2, 6], [7, 9, 3]], ["Ann", "Bob", "Cy"], ["x", "y", "z"])
LEFT, RIGHT, TOP = 72, 14, 18
"""The margins of the plots, in pixels."""


@pytest.fixture(scope="module")
def healthy():
    return simulate(hw.build(PROBLEM))


@pytest.fixture(scope="module")
def trace(healthy):
    return simulate(hw.inject(healthy.circuit, hw.StuckHigh(1, 2)))  # which ends in a tie


@pytest.fixture
def view(open_page, write):
    def show(*runs, size=LAPTOP, **options):
        page = open_page(write("waves.html", hw.render_viewer(*runs, **options)), size)
        page.wait_for_selector(".hopwire-viewer[data-ready]")
        return page

    return show


def number(text):
    return float(Quantity(text.replace("−", "-").removeprefix("≈ ")))


def close_to(value, among, digits=6):
    return pytest.approx(value, rel=10 ** (1 - digits), abs=10 ** (-2 - digits) * abs(among).max())


def values_of(page, name):
    row = page.locator(f'.values tr[data-signal="{name}"]')
    row.wait_for()
    return [number(text) for text in row.locator("td").all_inner_texts() if text not in "×"]


def shown(page):
    return page.eval_on_selector_all(".values tbody tr", "rows => rows.map(r => r.dataset.signal)")


def span(page):
    axis = page.evaluate("document.querySelector('.plot').layout.xaxis")
    return [10**end if axis["type"] == "log" else end for end in axis["range"]]


def drawn(page, name):
    line = page.evaluate(
        "name => document.querySelector('.plot').data.find(line => line.meta.name === name)", name
    )
    return line and (np.array(line["x"][:-1]), np.array(line["y"][:-1]))


def height_of(page, axis):
    return page.evaluate("axis => document.querySelector('.plot').layout[axis].range", axis)


def point_at(page, share, depth=40):
    box = page.locator(".plot").bounding_box()
    return box["x"] + LEFT + share * (box["width"] - LEFT - RIGHT), box["y"] + TOP + depth


def drag(page, start, end):
    page.mouse.move(*point_at(page, start))
    page.mouse.down()
    page.mouse.move(*point_at(page, end), steps=3)
    page.mouse.up()


def assert_grid_shows(page, trace, row):
    titles = page.eval_on_selector_all(".grid button", "cells => cells.map(cell => cell.title)")
    assert len(titles) == trace.circuit.neurons
    for title in titles:
        node, volts = title.removesuffix(", has a fault").rpartition(": ")[2].split(" = ")
        assert number(volts) == close_to(trace[node][row], trace[node])


def test_with_the_pointer(view, trace, healthy):
    page, time = view(trace, healthy, probes=["u2_2", "r5"]), trace.time
    assert shown(page) == ["time", "u2_2", "R5"]
    verdict = hw.evaluate(PROBLEM, trace)
    assert page.inner_text(".reading") == f"Reads as no answer: {verdict.reason}"

    # The sliders
    a = int(np.abs(trace["v2_1"] - trace.circuit.v_ref / 2).argmin())
    b = a // 2
    page.fill(".slider-a", str(a))
    page.fill(".slider-b", str(b))
    assert values_of(page, "time") == pytest.approx([time[a], time[b], time[a] - time[b]], 1e-5)
    for name, read in (("u2_2", hw.Trace.__getitem__), ("R5", hw.Trace.current)):
        true, unfaulted = read(trace, name), read(healthy, name)
        at_a, at_b, difference, when_healthy = values_of(page, name)
        assert [at_a, at_b] == close_to(true[[a, b]], true)
        assert difference == pytest.approx(true[a] - true[b], abs=2e-5 * abs(true[[a, b]]).max())
        assert when_healthy == close_to(np.interp(time[a], healthy.time, unfaulted), true, 3)
    assert_grid_shows(page, trace, a)

    # A cell
    page.click('.grid [data-output="v2_3"]')
    expect(page.locator(".neuron-title")).to_have_text("What drives row Bob, column z")
    assert shown(page)[3:] == ["v2_3", "u2_3", "n2_3"]
    drivers = [row.split("\t") for row in page.locator(".drivers tbody tr").all_inner_texts()]
    assert {"n2_1", "n2_2", "n1_3", "n3_3"} < {source for source, *_ in drivers}
    for source, volts, resistor, amps in drivers:
        ohms = number(resistor.split(maxsplit=1)[1])
        assert number(volts) == close_to(trace[source][a], trace[source])
        assert number(amps) == pytest.approx((trace[source][a] - trace["u2_3"][a]) / ohms, 2e-3)

    # A search
    for query, names in (("U?_3", ["u1_3", "u2_3", "u3_3"]), ("cy inverter n3_1", ["n3_1", "U16"])):
        page.fill(".search", query)
        found = page.eval_on_selector_all(".signals input", "all => all.map(box => box.value)")
        assert found == names
    page.check('.signals [value="n3_1"]')
    assert values_of(page, "n3_1")[0] == close_to(trace["n3_1"][a], trace["n3_1"])

    # A drag in one plot zooms them all, and each then fits what is in view.
    page.locator(".headline").scroll_into_view_if_needed()
    before, whole = np.log10(span(page)), page.input_value(".to")
    drag(page, 0.25, 0.5)
    expect(page.locator(".to")).not_to_have_value(whole)
    start, end = span(page)
    assert np.log10([start, end]) == pytest.approx(np.interp([0.25, 0.5], [0, 1], before), abs=0.02)
    assert number(page.input_value(".to")) == pytest.approx(end, 1e-5)
    page.uncheck(".overview")
    page.uncheck(".healthy")
    assert drawn(page, "healthy u2_2") is None
    times = [start, *time[(time > start) & (time < end)], end]
    seen = np.array([np.interp(times, time, trace[node]) for node in ("u2_2", "u2_3")])
    room = 0.06 * np.ptp(seen)
    assert height_of(page, "yaxis2") == pytest.approx([seen.min() - room, seen.max() + room], 1e-3)

    # Pointing names a line, and a click brings the cursor.
    page.mouse.click(*point_at(page, 0.5))
    row = int(page.input_value(".slider-a"))
    assert abs(row - np.abs(time - np.sqrt(start * end)).argmin()) <= 1
    page.mouse.move(*point_at(page, 0.5, depth=45))
    name, volts = page.inner_text(".tip").split(" at ")[0].split(" = ")
    assert (name, number(volts)) == ("v2_3", close_to(trace["v2_3"][row], trace["v2_3"]))
    page.check(".healthy")
    when, volts = drawn(page, "healthy u2_2")
    assert volts == close_to(np.interp(when, healthy.time, healthy["u2_2"]), healthy["u2_2"])

    # Shift pans, and a double click undoes it all.
    before_pan = page.input_value(".to")
    page.keyboard.down("Shift")
    drag(page, 0.25, 0.5)
    page.keyboard.up("Shift")
    expect(page.locator(".to")).not_to_have_value(before_pan)
    assert span(page) == pytest.approx(np.array([start, end]) * (start / end) ** 0.25, 0.02)
    page.mouse.dblclick(*point_at(page, 0.5))
    expect(page.locator(".to")).to_have_value(whole)


def test_with_the_keyboard_alone(view, trace):
    page = view(trace)
    press, time = page.keyboard.press, trace.time

    def tab_to(selector):
        for _ in range(40):
            press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab does not reach {selector}")

    assert shown(page) == ["time", "v1_2", "u1_2", "n1_2"]  # the faulty neuron
    tab_to(".to")
    page.keyboard.type("soon\n")
    expect(page.locator(".to")).to_have_attribute("aria-invalid", "true")
    tab_to(".logarithmic")
    press("Space")
    assert span(page) == pytest.approx([0, time[-1]])
    press("Shift+Tab")
    page.keyboard.type("40 us\n")
    assert span(page) == pytest.approx([0, 40e-6])

    tab_to(".stage")
    for key, microseconds in (("+", [10, 30]), ("ArrowLeft", [5, 25]), ("-", [0, 35])):
        press(key)
        assert span(page) == pytest.approx(1e-6 * np.array(microseconds))
    whole = np.ptp(height_of(page, "yaxis2"))
    press("ArrowUp")
    assert np.ptp(height_of(page, "yaxis2")) == pytest.approx(whole / 2)
    press("0")
    assert span(page) == pytest.approx([0, time[-1]])

    tab_to(".slider-a")
    for key in ("Home", "ArrowRight", "ArrowRight"):
        press(key)
    assert_grid_shows(page, trace, 2)
    press("Shift+Tab")
    press("c")
    assert span(page) == pytest.approx([time[0], time[2]])

    tab_to(".grid button")
    for key in ("ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight", "Enter"):
        press(key)
    assert values_of(page, "u3_2")[0] == close_to(trace["u3_2"][2], trace["u3_2"])
    assert "u1_2" not in shown(page)

    press("/")
    page.keyboard.type("r1\n")
    assert values_of(page, "R1")[0] == close_to(trace.current("R1")[2], trace.current("R1"))
    press("ArrowDown")
    press("Space")
    expect(page.locator('.values [data-signal="R1"]')).to_have_count(0)


def test_labels_stay_text_and_the_slider_drives_the_tour_on_a_phone(view):
    labels = [
        "</script><b>x",
        "<img src=x>&amp;",
        "<!--{policy}$a$",
        "__proto__",
        "'\"" + "w" * 190,
    ]
    drawn_at = hw.TSP.random(5)
    problem = hw.TSP(drawn_at.distances, labels, drawn_at.coordinates)
    trace = simulate(hw.build(problem), engine="fast")
    page = view(trace, size=PHONE)
    assert page.locator('.grid th[scope="row"]').all_text_contents() == labels
    assert page.locator(".tour text").all_text_contents()[0] == labels[0]
    for row, label in enumerate(labels, 1):
        page.click(f'.grid [data-output="v{row}_1"]')
        expect(page.locator(".neuron-title")).to_have_text(f"What drives city {label}, position 1")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE[0]
    page.fill(".search", "</script>")
    assert page.locator('.signals [value="v1_4"]').count() == 1

    def tour():
        return page.evaluate("""() => {
            const cities = [...document.querySelectorAll(".tour circle")];
            return [...document.querySelector(".tour polygon").points].map(({x, y}) =>
                cities.findIndex(({cx, cy}) => cx.baseVal.value === x && cy.baseVal.value === y));
        }""")

    assert [labels[city] for city in tour()] == hw.evaluate(problem, trace).solution
    grids = trace.outputs.reshape(-1, 5, 5)
    row = next(row for row, grid in enumerate(grids) if len(set(grid.argmax(axis=1))) < 5)
    page.fill(".slider-a", str(row))
    assert tour() == []
    assert page.inner_text(".reading").startswith("Reads as no answer")
    assert page.locator(".hopwire-viewer :is(b, img)").count() == 0


def test_the_lines_keep_every_peak_of_a_long_run(view, healthy):
    rng, rows = np.random.default_rng(1), 20_000
    time = np.linspace(0, healthy.time[-1], rows)
    volts = np.column_stack([np.interp(time, healthy.time, node) for node in healthy.volts.T])
    column = healthy.nodes.index("n1_1")
    volts[:, column] += rng.standard_cauchy(rows) / 100  # spikes of all heights, one sample wide
    trace = replace(healthy, time=time, volts=volts)
    page, true = view(trace, probes=["n1_1"]), volts[:, column]
    page.uncheck(".logarithmic")
    for _ in range(2):
        when, line = drawn(page, "n1_1")
        start, end = span(page)
        in_view = np.flatnonzero((time >= start) & (time <= end))
        assert len(line) < len(in_view) / 2
        # Within a pixel of any sample, the line reaches at least as high and as low.
        pixel = (end - start) / (page.locator(".plot").bounding_box()["width"] - LEFT - RIGHT)
        lefts, rights = (np.searchsorted(when, time + shift) for shift in (-pixel, pixel))
        rounding = 1e-5 * np.maximum(np.abs(true), 1e-3 * np.abs(true).max())
        for row in in_view:
            near = line[lefts[row] : rights[row]]
            assert near.min() - rounding[row] <= true[row] <= near.max() + rounding[row]
        page.click(".zoom-in")


def test_a_network_and_a_second_run_share_a_page_and_start_when_opened(open_page, write):
    trace = simulate(hw.build(PROBLEM, hw.Hardware(reset=True)))
    circuit = hw.build(network())
    sweep = simulate(hw.inject(circuit, hw.StuckHigh(2, 1)))
    viewers = (embedded_viewer(sweep, simulate(circuit)), embedded_viewer(trace))
    html = f"""<!doctype html><meta charset="utf-8">
        <meta http-equiv="Content-Security-Policy" content="{CONTENT_POLICY}">
        {viewers[0]}<details><summary>More</summary>{viewers[1]}</details>{viewer_library()}"""
    page = open_page(write("two.html", html))
    page.wait_for_selector("[data-ready]")
    assert page.locator(".logarithmic").is_hidden()

    found = circuit.problem.decided(sweep.outputs)
    expected = circuit.problem.decided(circuit.problem.healthy)
    row, classes = int(np.flatnonzero(found != expected)[0]), circuit.problem.classes
    page.fill(".slider-a", str(row))
    assert page.inner_text(".grid-title") == f"Outputs at A, pattern {row + 1}"
    assert page.inner_text(".reading") == (
        f"Reads as class {classes[found[row]]}, "
        f"but the healthy network gives class {classes[expected[row]]}"
    )
    assert_grid_shows(page, sweep, row)

    page.click("summary")
    page.locator("details .hopwire-viewer").scroll_into_view_if_needed()
    page.wait_for_selector("details [data-ready]")
    assert page.locator(".grid button").count() == circuit.neurons + 9
    assert page.locator(".slider-a").first.input_value() == str(row)

    # The logarithmic axis counts from the end of the reset, and the values do not.
    second, release = page.locator("details"), trace.circuit.release
    assert second.locator(".reading").inner_text() == "Reads as cost 6"
    assert "from the end of the reset" in second.locator(".key").inner_text()
    line = second.locator(".plot").evaluate("plot => plot.data.find(l => l.meta.name === 'v1_1')")
    when = release + np.array(line["x"][:-1])
    assert line["y"][:-1] == close_to(np.interp(when, trace.time, trace["v1_1"]), trace["v1_1"])
    end = second.locator('[data-signal="time"] td').first.inner_text()
    assert number(end) == pytest.approx(trace.time[-1], 1e-5)
