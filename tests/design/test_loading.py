import pytest
from support import ROOT

import hopwire as hw

HEAD = '[problem]\nkind = "assignment"\nrandom = { size = 3 }\n'


@pytest.mark.parametrize("path", sorted((ROOT / "circuits").glob("*.toml")), ids=lambda p: p.stem)
def test_the_examples_load(path):
    assert hw.load(path).circuit().energy.size > 1


def test_a_file_is_relative_to_its_design(write):
    write("costs.csv", "1,2\n3,5\n")
    text = '[problem]\r\nkind = "assignment"\r\nfile = "costs.csv"\r\nsense = "max"\r\n'
    assert hw.load(write("d.toml", text.encode("utf-8-sig"))).problem.reference.optimum == 6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "problem: this key is required"),
        ("[problem\n", r"line 1, column 9"),
        (HEAD.replace("assignment", "tps"), "problem.kind: unknown kind 'tps'; did you mean 'tsp'"),
        (HEAD.replace("size", "sise"), "problem.random.sise: unknown key; did you mean 'size'"),
        (HEAD.replace("3", "1"), "at least 2"),
        (HEAD + 'file = "x.csv"', "problem: needs one source; give either file"),
        (HEAD + "replicas = 2", "problem.replicas: unknown key"),
        (HEAD.replace("random = { size = 3 }", 'file = "x.csv"'), "x.csv: cannot be read"),
        (HEAD + "[campain]", "campain: unknown key; did you mean 'campaign'"),
        (HEAD + '[energy]\npreset = "paper"', "energy.preset: .* use one of protzel-1"),
        (HEAD + "[energy]\ngain = nan", "energy.gain"),
        (HEAD + '[hardware]\nneuron = "pasive"', "hardware.neuron: .* did you mean 'passive'"),
        (HEAD + '[hardware]\nsupply = "5A"', "hardware.supply: cannot read '5A'"),
        (HEAD + "[campaign]\ntrials = 0", "campaign.trials: 0 is not allowed"),
        (HEAD + "[campaign]\ntrials = true", "campaign.trials"),
        (
            HEAD + '[campaign]\nfaults = [{ kind = "open", counts = 3 }]',
            r"campaign.faults\[1\].counts: 3 is not a list",
        ),
        (
            HEAD + '[campaign]\nfaults = [{ kind = "stuck-low", counts = [1], on = "bias" }]',
            r"campaign.faults\[1\].on: does not apply",
        ),
    ],
)
def test_errors_name_the_file_the_place_and_the_remedy(write, text, message):
    with pytest.raises(hw.InputError, match=f"d.toml: .*{message}") as caught:
        hw.load(write("d.toml", text))
    assert ";" in str(caught.value)
    assert "\n" not in str(caught.value)


def test_a_sweep_keeps_the_value_that_a_shorthand_gave(write):
    design = """
[problem]
kind = "assignment"
random = { size = 2 }
[campaign]
tolerance = "5%"
rates = { resistors = 7 }
[sweep]
"campaign.tolerance.capacitors" = ["10%"]
"campaign.rates.resistors.modes" = [{ open = 1 }]
"""
    (variant,) = hw.load(write("d.toml", design)).variants.values()
    assert variant.campaign.tolerance == {"resistors": 0.05, "capacitors": 0.1}
    assert variant.campaign.rates["resistors"].fit == 7
