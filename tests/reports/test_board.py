import csv

import pytest
from support import figure6

import hopwire as hw


def test_the_bill_of_materials_lists_every_part_once(tmp_path):
    circuit = hw.build(figure6(), hw.Hardware(amplifier="opamp", wiring="bus", series="E96"))
    hw.write_bom(hw.inject(circuit, hw.RailHigh(1, 1)), tmp_path / "bom.csv")
    listed = []
    with (tmp_path / "bom.csv").open(encoding="utf-8-sig") as file:
        for line in csv.DictReader(file):
            runs = [[int(end[1:]) for end in run.split("-")] for run in line["designators"].split()]
            numbers = [k for run in runs for k in range(run[0], run[-1] + 1)]
            assert len(numbers) == int(line["quantity"])
            if line["part"] == "resistor":
                listed += [(k, float(line["value"])) for k in numbers]
    assert sorted(listed) == list(enumerate(circuit.resistors.value, 1))


@pytest.mark.parametrize(
    ("keys", "texts"),
    [
        ({}, {"Input node", "R1  22 kΩ", "C1  10 nF", "U1\nideal sigmoid, gain 356"}),
        (
            {"neuron": "integrator", "wiring": "bus", "amplifier": "opamp"},
            {"Summer", "Integrator", "out_high"},
        ),
    ],
)
def test_the_schematic_shows_the_netlists_own_parts(keys, texts):
    figure = hw.plot_schematic(hw.build(figure6(), hw.Hardware(**keys)))
    assert texts <= {text.get_text() for axes in figure.axes for text in (*axes.texts, axes.title)}
