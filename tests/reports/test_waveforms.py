import csv
import io

import numpy as np
from matplotlib.colors import to_hex

import hopwire as hw
from hopwire.reports.exports import write_csv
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
