"""`init` and `train` settle an ambiguous table by their options."""

import shlex

import pytest

import hopwire as hw


@pytest.mark.parametrize(
    ("content", "kind", "remedy", "options", "key", "shape"),
    [
        (
            "1,200;2,500\n3,100;1,750\n",
            None,
            '--decimal "." or --decimal ","',
            ["--decimal", ","],
            'decimal = ","',
            (2, 2),
        ),
        (
            "4 3\n1 2\n2 3\n3 4\n",
            "maxcut",
            "--header or --no-header",
            ["--header"],
            "header = true",
            (4, 1),
        ),
        (
            "1,5,7\n2,8,3\n3,4,9\n4,6,2\n",
            "assignment",
            "--row-labels or --no-row-labels",
            ["--no-row-labels"],
            "row_labels = false",
            (4, 4),
        ),
        (
            "0 1 2\n1 5 3\n0 7 4\n",
            "qubo",
            '--layout "matrix" or --layout "list"',
            ["--layout", "list"],
            'layout = "list"',
            (4, 1),
        ),
    ],
)
def test_init(hopwire, write, content, kind, remedy, options, key, shape):
    design = write("p.csv", content).with_suffix(".toml")
    command = ["init", "p.csv", "--kind", kind] if kind else ["init", "p.csv"]
    refusal = hopwire(*command)
    assert refusal.code == 2
    assert f"add {remedy}" in refusal.err
    assert "[problem]" not in refusal.err
    assert hopwire(*command, *options).code == 0
    assert key in design.read_text().splitlines()
    assert hw.load(design).problem.shape == shape


def test_a_stated_layout_guides_the_guess_of_the_kind(hopwire, write):
    write("p.csv", "5,7,2\n8,3,6\n4,9,1\n6,2,5\n")
    assert "--kind" in hopwire("init", "p.csv", "--layout", "list").err
    assert hopwire("init", "p.csv", "--layout", "matrix", "--json").json["kind"] == "assignment"


def test_train_hands_its_options_on_to_init(hopwire, write):
    write("my data.csv", "a;label\n" + "".join(f"{k},250;{k % 2}\n" for k in range(1, 13)))
    assert 'add --decimal "." or --decimal ","' in hopwire("train", "my data.csv").err
    trained = hopwire("train", "my data.csv", "--steps", 5, "--decimal", ",")
    assert hopwire(*shlex.split(trained.out.partition("Next: hopwire")[2])).code == 0
    assert hw.load("my data.toml").problem.patterns[0, 0] == 1.25
