"""Results that a release stored open with the same figures, and replay the same circuits."""

import csv
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support import ROOT

import hopwire as hw
from hopwire.campaigns.result import AuditedTrial
from hopwire.campaigns.store import only_writer
from hopwire.engines.ngspice import program

RELEASED = ROOT / "tests" / "released" / "0.1.0"
FOLDERS = sorted(path.name for path in RELEASED.iterdir())
DECKS = sorted(RELEASED.glob("*/trial-*.cir"))


@pytest.fixture
def stored(tmp_path):
    return lambda name: shutil.copytree(RELEASED / name, tmp_path / name)


def unpack_design(folder):
    origin = hw.Results.open(folder).store.origin
    for (_, name), content in origin.inputs.items():
        Path(name).write_bytes(content)
    Path(origin.name).write_text(origin.text)
    return origin.name


def had_an_approximate_interval(point, key):
    weighted = point["plan"] == "every" and point["fit"] is not None
    return key.endswith("_ci") and (weighted or point["instances"] > 1 or "quality" in key)


def rows(file, sql):
    with closing(sqlite3.connect(file)) as db:
        db.row_factory = sqlite3.Row
        return [dict(row) for row in db.execute(sql)]


def statements(deck):
    """A deck's lines without its comments. Numbers may differ in their last digit."""

    def word(text):
        try:
            return float(f"{float(text):.7g}")
        except ValueError:
            return text

    lines = (line.split() for line in deck.splitlines() if line and not line.startswith("*"))
    return [[word(text) for text in line] for line in lines]


@pytest.mark.parametrize("name", FOLDERS)
def test_the_counts_and_figures_are_the_same(hopwire, stored, name):
    folder = stored(name)
    before = (folder / "results.sqlite").read_bytes()
    then = json.loads((folder / "summary.json").read_text())
    now = hopwire("report", folder, "--no-circuit", "--json").json
    for key in ("shown", "complete", "hopwire", "ngspice", "engine", "audit"):
        assert now.get(key) == then.get(key)
    for old, new in zip(then["points"], now["points"], strict=True):
        for key, value in old.items():
            if value and had_an_approximate_interval(old, key):
                assert max(value[0], new[key][0]) <= min(value[1], new[key][1])
            elif isinstance(value, float | list):
                assert new[key] == pytest.approx(value, rel=1e-12), key
            else:
                assert new[key] == value, key
    for old, new in zip(then["reliability"], now["reliability"], strict=True):
        for key in ("reliability", "initial_yield", "yield_ci", "hours", "unsampled"):
            assert new[key] == pytest.approx(old[key], rel=1e-12)
    with (folder / "trials.csv").open() as file:
        assert len(list(csv.DictReader(file))) == sum(point["trials"] for point in then["points"])
    if (folder / "fmea.csv").exists():
        assert (folder / "fmea.csv").read_bytes() == (RELEASED / name / "fmea.csv").read_bytes()
    assert (folder / "results.sqlite").read_bytes() == before


@pytest.mark.parametrize("name", FOLDERS)
def test_every_stored_cell_survives_the_migration(stored, name):
    folder = stored(name)
    file, results = folder / "results.sqlite", hw.Results.open(folder)
    assert rows(file, "PRAGMA user_version") == [{"user_version": 1}]
    old_trials = rows(file, "SELECT * FROM trials ORDER BY trial")
    for old, new in zip(old_trials, results.trials(), strict=True):
        assert {key: getattr(new, key) for key in old} == old
    assert [audited._asdict() for audited in results.store.audited] == rows(
        file, "SELECT * FROM audit"
    )


def test_the_first_write_brings_the_file_itself_to_the_layout_of_a_new_one(stored, tmp_path):
    folder = stored("opamp")
    file = folder / "results.sqlite"
    with closing(sqlite3.connect(file)) as db, db:
        db.execute("REPLACE INTO audit VALUES (1, 'knife-edge', 'cost 1', 'cost 2')")
    trials = list(hw.Results.open(folder).trials())
    with only_writer(folder) as store:
        store.add_audited(AuditedTrial(2, "agrees", "cost 1", "cost 1"))
    with only_writer(tmp_path / "new"):
        pass

    layout = (
        "SELECT t.name AS owner, c.* FROM sqlite_master t, pragma_table_info(t.name) c"
        " ORDER BY 1, 2"
    )
    for sql in (layout, "PRAGMA user_version", "PRAGMA application_id"):
        assert rows(file, sql) == rows(tmp_path / "new" / "results.sqlite", sql)
    again = hw.Results.open(folder)
    assert list(again.trials()) == trials
    assert [audited.finding for audited in again.store.audited[:2]] == ["marginal", "agrees"]


@pytest.mark.parametrize("deck", DECKS, ids=lambda deck: f"{deck.parent.name}-{deck.stem}")
def test_a_trial_replays_as_the_very_same_circuit(hopwire, stored, deck):
    outcome = hopwire("replay", stored(deck.parent.name), deck.stem.split("-")[1], "--json")
    if deck.parent.name == "model" and program.version(program.find()) != "41":
        assert "use Hopwire 0.1.0 with ngspice 41" in outcome.err
    else:
        assert outcome.json["agrees"]
        assert statements(Path(outcome.json["deck"]).read_text()) == statements(deck.read_text())


@pytest.mark.parametrize("name", ["misread", "vendor", "opamp"])
def test_a_design_that_now_gives_another_circuit_is_not_replayed(hopwire, stored, name):
    folder = stored(name)
    outcome = hopwire("replay", folder, 1)
    assert outcome.code == 2
    assert "builds a different circuit" in outcome.err
    assert "use Hopwire 0.1.0" in outcome.err
    assert not list(folder.glob("trial-*"))
    assert hopwire("report", folder, "--worst=1").code == 0
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "use Hopwire 0.1.0" in page
    assert "The trial's waveforms" not in page


@pytest.mark.parametrize(
    ("change", "version"),
    [
        ("UPDATE facts SET json = replace(json, '0.1.0', '7.0') WHERE key = 'versions'", "7.0"),
        ("UPDATE facts SET json = replace(json, '[problem]', '[x]') WHERE key = 'design'", "0.1.0"),
        ("UPDATE trials SET faults = 'open:R1'", "0.1.0"),
    ],
    ids=["an unknown version", "a design that is refused", "other faults"],
)
def test_another_circuit_is_never_shown_in_silence(hopwire, stored, change, version):
    folder = stored("graph")
    with closing(sqlite3.connect(folder / "results.sqlite")) as db, db:
        db.execute(change)
    outcome = hopwire("replay", folder, 1)
    assert (outcome.code, f"use Hopwire {version} with" in outcome.err) == (2, True)


@pytest.mark.parametrize(("name", "engine"), [("ideal", "ngspice"), ("network", "fast")])
def test_the_same_command_finds_the_campaign_finished(hopwire, stored, name, engine):
    folder = stored(name)
    design = unpack_design(folder)
    command = "campaign", design, "-o", folder, "--engine", engine, "--workers=1", "--json"
    assert hopwire(*command).json["hopwire"] == "0.1.0"
    Path(design).write_text(Path(design).read_text() + '[simulation]\ndeadline = "1ms"')
    assert "simulation.deadline is not as it was" in hopwire(*command).err


def test_a_key_that_is_newer_than_the_results_is_not_ignored(hopwire, stored):
    design = Path(unpack_design(folder := stored("graph")))
    design.write_text(design.read_text() + 'max_gap = "1%"')
    outcome = hopwire("campaign", design, "-o", folder)
    assert (outcome.code, "campaign.max_gap" in outcome.err) == (2, True)


def test_an_audit_that_another_version_would_have_to_make_is_refused(hopwire, stored):
    design = unpack_design(folder := stored("network"))
    outcome = hopwire("campaign", design, "-o", folder, "--engine=fast", "--audit=50")
    assert (outcome.code, "only Hopwire 0.1.0 with ngspice 41 can audit" in outcome.err) == (
        2,
        True,
    )
