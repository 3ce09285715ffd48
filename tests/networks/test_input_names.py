import numpy as np
import onnx
import pytest
from support import network

import hopwire as hw

NAMES = ("V(in)", "V(out)", "supply current")


@pytest.fixture
def read(write, tmp_path):
    def patterns(content, names=NAMES):
        hw.Network(network().layers, input_names=names).save(tmp_path / "m.onnx")
        return hw.Network.read(tmp_path / "m.onnx", write("p.csv", content)).patterns.tolist()

    return patterns


@pytest.mark.parametrize(
    "content",
    [
        "supply current,V(in),V(out)\n3,1,2\n",
        "v(OUT),label,Supply_Current,V(in)\n2,0,3,1\n",
        "serial,V(out),V(in),remark,supply current\n77,2,1,fine,3\n",
        "# V(out),V(in),supply current\n2,1,3\n",
        "1,2,3\n",
    ],
)
def test_column_names_beat_column_order(read, content):
    assert read(content) == [[1, 2, 3]]


@pytest.mark.parametrize("names", [("400", "550", "700"), ("r", "R", "c")])
def test_names_that_are_numbers_or_differ_only_in_case(read, names):
    assert read(",".join(reversed(names)) + "\n3,2,1\n", names) == [[1, 2, 3]]


@pytest.mark.parametrize("header", ["a,b,c", "a,V(out),supply current"])
def test_other_names_are_read_by_position_with_a_note(read, caplog, header):
    assert read(f"{header}\n1,2,3\n") == [[1, 2, 3]]
    assert "no column is headed 'V(in)'" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("V(out),V(in),amps\n1,2,3\n", "no column is headed 'supply current'"),
        ("V(in),V(out)\n1,2\n", "no column is headed 'supply current'"),
        ("V(in),V(out),v(out),supply current\n1,2,3,4\n", "columns 2 and 3 are both headed"),
    ],
)
def test_a_header_that_contradicts_the_names_is_refused(read, content, message):
    with pytest.raises(hw.InputError, match=message):
        read(content)


def test_a_model_without_names_is_read_by_position(read, caplog, tmp_path):
    assert read("c,b,a\n1,2,3\n", names=()) == [[1, 2, 3]]
    assert not caplog.text
    assert not onnx.load(tmp_path / "m.onnx").metadata_props


def test_the_names_must_fit_the_inputs():
    with pytest.raises(hw.InputError, match="2 input labels for 3 inputs"):
        hw.Network(network().layers, input_names=["a", "b"])


def test_train_saves_the_names_and_copies_keep_them(hopwire, write):
    rows = np.random.default_rng(0).normal(size=(24, 2)).round(3)
    write("d.csv", "a,label,b\n" + "".join(f"{a},{int(a > b)},{b}\n" for a, b in rows))
    swapped = write("s.csv", "b,a\n" + "".join(f"{b},{a}\n" for a, b in rows))
    assert hopwire("train", "d.csv", "--steps", 5).code == 0
    trained = hw.Network.read("d.onnx", swapped)
    assert trained.patterns.tolist() == rows.tolist()
    retrained = hw.relearn(trained, training=hw.Training(steps=2))
    for copy in (retrained, trained.judged_on(retrained), *trained.split(0.5)):
        assert copy.input_names == ("a", "b")
