import csv
import io

import numpy as np
import pytest
from matplotlib.colors import to_hex
from support import network

import hopwire as hw
from hopwire.outputs import write_csv
from hopwire.reports.style import FAULT


def test_a_tour_is_drawn_with_its_faulty_neuron_marked():
    random = hw.TSP.random(4)
    problem = hw.TSP(random.distances, [r"$\bad{$", "b", "c", "d"], random.coordinates)
    figure = hw.plot(hw.simulate(hw.inject(hw.build(problem), hw.StuckHigh(1, 2))))
    figure.savefig(io.BytesIO())
    axes = {axes.get_ylabel() or axes.get_title(): axes for axes in figure.axes}
    marked = [line for line in axes["output"].lines if to_hex(line.get_color()) == FAULT]
    assert [set(line.get_ydata()) for line in marked] == [{5}]
    assert len(axes["tour"].lines[0].get_xdata()) == 5


def test_waveforms_as_csv(tmp_path):
    trace = hw.simulate(hw.build(hw.Assignment.random(3)))
    hw.write_waveforms(trace, tmp_path / "w.csv")
    table = np.genfromtxt(tmp_path / "w.csv", delimiter=",", names=True)
    assert table["v2_3"].tolist() == trace.volts[:, trace.circuit.outputs[5]].tolist()
    assert table["u2_3"].tolist() == trace.states[:, 5].tolist()
    assert table["energy"][-1] < table["energy"][0]


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    write_csv(tmp_path / "t.csv", ["a", "b"], [["=1+1", -2.5]])
    with (tmp_path / "t.csv").open() as file:
        assert list(csv.reader(file))[1] == ["'=1+1", "-2.5"]


def panels(figure, label):
    return [axes for axes in figure.axes if axes.get_ylabel().startswith(label)]


@pytest.fixture(scope="module")
def board_runs():
    hardware = hw.Hardware(amplifier="TL074", wiring="bus", neuron="integrator")
    circuit = hw.build(hw.Assignment([[3, 7, 5], [6, 2, 8], [4, 9, 1]]), hardware)
    return hw.simulate(hw.inject(circuit, hw.StuckHigh(1, 2))), hw.simulate(circuit)


def test_the_reset_sets_no_scale_and_the_lines_are_named(board_runs):
    trace, healthy = board_runs
    figure = hw.plot(trace, healthy, ["C1", "vbus1"])
    (currents,), (states,) = panels(figure, "probed current"), panels(figure, "node voltage")
    assert np.abs(currents.get_ylim()).max() < np.abs(trace.current("C1")).max() / 10
    legend = [text.get_text() for text in currents.get_legend().get_texts()]
    assert legend == ["C1, neuron 1,1 input (u1_1 → s1_1)", "healthy"]
    assert currents.lines[1].get_ydata()[-1] == healthy.current("C1")[-1]

    to_height = states.transScale + states.transLimits
    (_, low), (_, high) = to_height.transform([(1e-3, -0.05), (1e-3, 0.05)])
    assert (np.ptp(trace.states[-1]) > 2, high - low > 0.2) == (True, True)

    (outputs,) = panels(figure, "output")
    assert {text.get_text() for text in outputs.texts} == {"v1_2", "v2_1", "v3_3"}
    for text in outputs.texts:
        time, volts = (
            (outputs.transScale + outputs.transLimits).inverted().transform(text.get_position())
        )
        drawn = np.interp(trace.circuit.release + time, trace.time, trace[text.get_text()])
        assert volts == pytest.approx(drawn, abs=0.1)


def test_a_window_sets_the_scales(board_runs):
    trace, _ = board_runs
    (axes,) = panels(hw.plot(trace, probes=["vbus1"], start="300us", stop=4e-4), "probed")
    assert (axes.get_xscale(), axes.get_xlim()) == ("linear", pytest.approx((3e-4, 4e-4)))
    volts = np.interp(np.linspace(3e-4, 4e-4, 1000), trace.time, trace["vbus1"])
    assert axes.get_ylim() == pytest.approx((volts.min(), volts.max()), abs=0.06 * np.ptp(volts))
    (axes,) = panels(hw.plot(trace, start=0, axis="log"), "output")
    assert (axes.get_xscale(), axes.get_xlim()) == ("log", (trace.time[0], trace.time[-1]))
    with pytest.raises(hw.InputError, match="outside the run"):
        hw.plot(trace, start="1s")


def test_the_window_of_a_network_counts_patterns():
    trace = hw.simulate(hw.build(network()))
    (axes,) = panels(hw.plot(trace, probes=["V2_1"], start=3, stop="5"), "probed")
    assert axes.lines[0].get_ydata().tolist() == trace["v2_1"][2:5].tolist()
    for keys in ({"start": "3us"}, {"start": 13}, {"axis": "log"}):
        with pytest.raises(hw.InputError, match="pattern"):
            hw.plot(trace, **keys)
