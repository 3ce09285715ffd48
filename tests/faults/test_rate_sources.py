"""Rates from the user's table, and the source of every part's rate."""

import csv
import shutil
from collections import Counter
from pathlib import Path

import openpyxl
import pytest
from bs4 import BeautifulSoup

import hopwire as hw
from hopwire.design.writing import changes, rewritten
from hopwire.hardening.designators import renumbered, with_hardware

DESIGN = """
[problem]
kind = "assignment"
random = { size = 2 }
[hardware]
amplifier = "TL074"
supply = "12V"
[campaign]
rate_table = "rates.csv"
"""
TABLE = """part,FIT,source,modes
resistors,0.2,"Returns, 2024","open 70%, drift=50% 30%"
U1,45,Maker,
R3-R4 R7,1.5,Letter,
"""
LETTER = hw.Rate(fit=1.5, source="Letter")
RATES = {
    "resistors": hw.Rate(fit=0.2, source="Returns, 2024", modes={"open": 0.7, "drift=50%": 0.3}),
    "U1": hw.Rate(fit=45, source="Maker"),
    **dict.fromkeys(["R3", "R4", "R7"], LETTER),
}


def by_part(universe):
    fit, source = Counter(), {}
    for entry in range(len(universe)):
        part = universe.site(entry).designator(universe.circuit)
        fit[part] += universe.fit[entry]
        source[part] = universe.source(entry)
    return {part: (round(fit[part], 9), source[part]) for part in fit}


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        TABLE.replace("\n", "\r\n").encode("utf-16"),
        "Rates of board A\n\n" + TABLE + ",,,\n",
        "Source;Qty;Failure rate (FIT);Designator;Failure modes\n"
        "Returns, 2024;9;0,2;Resistors;open: 70,0 % drift=50%: 30 %\n"
        "Maker;1;45;U1\nLetter;3;1,5;R3 - R4, R7\n",
    ],
)
def test_a_table_is_read_however_it_is_saved(write, content):
    assert hw.read_rates(write("r.csv", content)) == RATES


def test_a_workbook_is_read(tmp_path):
    book = openpyxl.Workbook()
    for row in (["part", "FIT", "source"], ["R3", 1.5, "Letter"], ["diodes", 2e-5, "SN 29500"]):
        book.active.append(row)
    book.save(tmp_path / "r.xlsx")
    expected = {"R3": LETTER, "diodes": hw.Rate(fit=2e-5, source="SN 29500")}
    assert hw.read_rates(tmp_path / "r.xlsx") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("R1,2,Maker", "has no header"),
        ("part,FIT\nR1,2", "no column is headed 'source'"),
        ("part,failure rate,source\nR1,2,Maker", "no column is headed 'fit'"),
        ("part,total FIT,source\nR1,2,Maker", "no column is headed 'fit'"),
        ("part,FIT,FIT each,source\nR1,2,1,Maker", "could both be the fit column"),
        ("part,FIT,source", "holds no rates"),
        ("part,FIT,source\nR1,2,", "line 2: the source is empty"),
        ("part,FIT,source\nR1,0,5,Maker", "line 2: has more cells"),
        ("part,FIT,source,modes\nR1,0,5,Maker", "line 2: the source is '5'"),
        ("part,FIT,source\nR1,,Maker", "line 2, column 2: the cell is empty"),
        ("part,FIT,source\nR1,-2,Maker", "line 2: fit: -2.0 is not allowed"),
        ("part;FIT;source\nR1;1,200;Maker", "could be 1200 or 1.2; .* in rate_table"),
        ("part,FIT,source\n,2,Maker", "line 2: names no part"),
        ("part,FIT,source\nR1-R3,2,A\nr2,1,B", "line 3: r2 has a rate in line 2"),
        ("part,FIT,source\nR3-R1,2,A", "runs backwards"),
        ("part,FIT,source\nR1-R999999999,2,A", "past the limit"),
        ("part,FIT,source\nresistor,2,A", "did you mean 'resistors'"),
        ("part,FIT,source,modes\nR1,2,A,open 50%", "add up to 50%"),
        ("part,FIT,source,modes\nR1,2,A,open", "cannot read the modes"),
        ("part,FIT,source,modes\nR1,2,A,lost 100%", "line 2: R1: lost: no resistor"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(write, text, message):
    with pytest.raises(hw.InputError, match=f"r.csv: .*{message}"):
        hw.read_rates(write("r.csv", text))


def test_the_design_can_name_the_decimal_mark_and_its_parts_must_exist(write):
    design = DESIGN.replace('"rates.csv"', '{ file = "rates.csv", decimal = "," }')
    write("rates.csv", "part;FIT;source\nR1;1,200;Maker")
    assert hw.load(write("d.toml", design)).campaign.rates["R1"].fit == 1.2
    write("rates.csv", "part;FIT;source\nR1;1;Maker\nR999;1;Maker")
    with pytest.raises(hw.InputError, match=r"rates\.csv: line 3: R999: there is no such resistor"):
        hw.load(write("d.toml", design))


def test_a_source_goes_with_its_rate(write):
    write("rates.csv", TABLE)
    own = "rates = { R3 = 9, R4 = { modes = { short = 1 } }, U1B = 7 }"
    universe = hw.load(write("d.toml", DESIGN + own)).universe()
    parts = by_part(universe)
    assert parts["R1"] == (0.2, "Returns, 2024")
    assert parts["R3"] == (9, "the design")
    assert parts["R4"] == parts["R7"] == (1.5, "Letter")
    assert {str(fault): fit for fault, fit in universe}["short:R4"] == 1.5
    assert (parts["U1"], parts["U1A"]) == ((5, "Maker"), (10, "Maker"))
    assert parts["U1B"] == (7, "the design")
    assert parts["C1"] == (1, "illustrative")
    with pytest.raises(hw.InputError, match="source: says where fit comes from"):
        hw.Rate(source="Maker")


def test_the_list_of_faults_gives_sources_as_text(hopwire, write):
    write("rates.csv", TABLE.replace("Maker", "+Maker"))
    design = write("d.toml", DESIGN)
    listed = hopwire("faults", design, "-o", "f.csv", "--json").json
    assert listed["sources"]["+Maker"] == pytest.approx(45)
    assert listed["sources"]["Letter"] == pytest.approx(4.5)
    assert sum(listed["sources"].values()) == pytest.approx(listed["fit"])
    rows = {row["part"]: row for row in csv.DictReader(Path("f.csv").read_text().splitlines())}
    assert (rows["R7"]["source"], rows["U1"]["source"]) == ("Letter", "'+Maker")
    assert hopwire("faults", design, "-o", "rates.csv").code == 2


def test_rates_and_ratings_follow_their_parts_into_a_hardened_design(write, tmp_path):
    write("rates.csv", "part,FIT,source\nR7,1.5,Letter")
    design = DESIGN.replace("[campaign]", 'rated_power = { R7 = "1W" }\n[campaign]')
    old = hw.load(write("d.toml", design))
    new = renumbered(old, with_hardware(old, parallel={"connections": 2}))
    loaded = hw.load(write("new.toml", rewritten(old, changes(old, new), tmp_path)))
    assert loaded.campaign.rates == {"R13": LETTER, "R14": LETTER}
    assert loaded.hardware.rated_power == {"R13": 1, "R14": 1}


@pytest.mark.slow
def test_results_hold_the_table(hopwire, write):
    table = write("rates.csv", TABLE.replace("Maker", "<b>Maker</b>"))
    design = write("d.toml", DESIGN + "trials = 2\nfaults = [{ counts = [1] }]")
    run = "campaign", design, "-o", "r", "--workers=1", "--audit=0"
    assert hopwire(*run).code == 0
    write("rates.csv", TABLE)
    assert "the file rates.csv has changed" in hopwire(*run).err
    table.unlink()
    shutil.move("r", "moved")
    assert hopwire("report", "moved", "--worst=0").code == 0
    page = BeautifulSoup(Path("moved/report.html").read_text(), "html.parser")
    rows = page.find(id="rates").find_next("tbody")("tr")
    sources = {row("td")[2].text for row in rows}
    assert sources == {"Returns, 2024", "<b>Maker</b>", "Letter", "illustrative"}
