"""A model gives onnxruntime's outputs and labels, or is refused with the operator and reason."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from scipy.special import softmax

import hopwire as hw
from hopwire.networks import onnx_head, onnx_import, onnx_layers

CASES = Path(__file__).parents[1] / "cases" / "networks"

RNG = np.random.default_rng(0)
CONSTANTS = {
    "W": RNG.normal(size=(4, 3)),
    "b": RNG.normal(size=3),
    "V": RNG.normal(size=(3, 3)),
    "column": RNG.normal(size=(4, 1)),
    "pair": RNG.uniform(1, 2, 2),
    "zero": np.array(0.0),
    "one": np.array(1.0),
    "names": np.array([30, 10, 20]),
}
DENSE = "z = Gemm(x, W, b)\n"
ODDS = "z = MatMul(x, column)\n p = Sigmoid(z)\n q = Sub(one, p)\n"
LABEL = "k = ArgMax<axis=1>(z)\n y = ai.onnx.ml.ArrayFeatureExtractor(names, k)"


@pytest.fixture
def model(tmp_path):
    """Save a graph from x to y, given in ONNX's text form, with the constants that it names."""

    def save(body, shape="N,4", opset=17, dtype=np.float32, **constants):
        proto = onnx.parser.parse_model(
            f'<ir_version: 8, opset_import: ["": {opset}, "ai.onnx.ml": 1, "mine": 1]>'
            f"g (float[{shape}] x) => (y) {{ {body} }}"
        )
        graph = proto.graph
        graph.input[0].type.tensor_type.elem_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        used = {name for node in graph.node for name in node.input}
        for name, values in (CONSTANTS | constants).items():
            array = np.asarray(values)
            if name in used:
                array = array.astype(dtype) if array.dtype == float else array
                graph.initializer.append(numpy_helper.from_array(array, name))
        onnx.save(proto, tmp_path / "m.onnx")
        return tmp_path / "m.onnx"

    return save


def runtime(path, patterns, dtype=np.float32):
    """Give onnxruntime's first output for each pattern, filling any fixed batch with copies."""
    options = onnxruntime.SessionOptions()
    # Its optimiser rounds the inputs of a layer with quantised weights, which the file does not.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    (given,) = session.get_inputs()
    shape = [size if isinstance(size, int) else 1 for size in given.shape]
    batch = shape[0] if len(shape) > 1 else 1
    inputs = (np.resize(row, shape).astype(dtype) for row in patterns)
    return np.array([session.run(None, {given.name: x})[0].reshape(batch, -1)[0] for x in inputs])


def read(path):
    """Read a network, with patterns that are wide enough to reach every class."""
    network = hw.Network.read(path)
    return network.on(8 * network.patterns)


@pytest.mark.parametrize(
    "name",
    [
        "bias_computed",
        "bn_channels",
        "cast_const_to_int",
        "const_reshape",
        "dequant_weights",
        "norm_per_channel",
    ],
)
def test_the_valid_cases_give_onnxruntimes_outputs(name):
    network = read(path := CASES / f"{name}.onnx")
    assert network.healthy == pytest.approx(runtime(path, network.patterns), abs=1e-5)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("cast_int_after_step_layer", r"Cast \(wi\) rounds a signal"),
        ("dropout_training", r"Dropout \(z\) is in training mode"),
        ("head_p_then_1mp", r"Concat \(c\) does not join 1 − p and p"),
        ("softmax_axis0", r"Softmax \(y\) works along axis 0"),
        ("softmax_groups", r"Softmax \(y\) works along axis 2 .* not the 6 outputs"),
    ],
)
def test_the_other_cases_are_refused(name, message):
    with pytest.raises(hw.InputError, match=f"{name}.onnx: the operator {message}"):
        hw.Network.read(CASES / f"{name}.onnx")


FLAT = "f = Flatten(n)\n y = Gemm(f, W, b)"
NORMALISED = "n = BatchNormalization(x, pair, pair, pair, pair)\n" + FLAT
VIEW = """s = Shape(x)\n n = Gather(s, first)\n to = Concat<axis=0>(n, rest)
          f = Reshape(x, to)\n y = MatMul(f, W)"""
SOUND = {
    "channels, opset 9": (NORMALISED, {"shape": "N,2,2", "opset": 9}),
    "channels, fixed batch": (NORMALISED, {"shape": "5,2,2"}),
    "last axis": ("n = Div(x, pair)\n" + FLAT, {"shape": "N,2,2"}),
    "view by size": (VIEW, {"shape": "N,2,2", "first": [0], "rest": [-1]}),
    "batch of 1 inside": ("f = Reshape(x, to)\n y = MatMul(f, W)", {"to": [1, 4]}),
    "plain vector": ("T = Transpose(W)\n y = MatMul(T, x)", {"shape": "4"}),
    "weight norm": ("n = ReduceL2<axes=[0]>(W)\n U = Div(W, n)\n y = MatMul(x, U)", {}),
    "idle dropout": ("d = Dropout(x, zero, on)\n y = MatMul(d, W)", {"on": True}),
    "one less a sigmoid": (ODDS + "y = Identity(q)", {}),
    "whole steps": (DENSE + "g = Greater(z, zero)\n y = Cast<to=7>(g)", {}),
    "unused branch": (DENSE + "u = Erf(z)\n y = Tanh(z)", {}),
    "steps at their thresholds": (
        DENSE
        + """g = Greater(z, zero)\n s = Cast<to=1>(g)\n t = MatMul(s, U)
             h = Greater(t, one)\n y = Cast<to=1>(h)""",
        {"U": np.triu(np.ones((3, 3)))},
    ),
}


@pytest.mark.parametrize(("body", "options"), SOUND.values(), ids=SOUND)
def test_sound_graphs_give_onnxruntimes_outputs(model, body, options):
    network = read(path := model(body, **options))
    assert network.healthy == pytest.approx(runtime(path, network.patterns), abs=1e-5)


@pytest.mark.parametrize(
    ("dtype", "error"), [(np.float16, 2e-2), (np.float32, 1e-5), (np.float64, 1e-12)]
)
def test_a_deep_network_in_any_precision(model, dtype, error):
    depth = 30
    weights = {f"U{k}": np.linalg.qr(RNG.normal(size=(4, 4)))[0] for k in range(depth)}
    body = "r0 = Identity(x)\n"
    for k in range(depth):
        body += f"z{k} = Gemm(r{k}, U{k}, one)\n r{k + 1} = Relu(z{k})\n"
    path = model(body + f"y = Identity(r{depth})", dtype=dtype, **weights)
    network = read(path)
    expected = runtime(path, network.patterns, dtype)
    assert np.abs(network.healthy - expected).max() < error * expected.max()


def test_an_old_softmax_covers_all_later_axes(model):
    body = "z = Mul(x, pair)\n y = Softmax(z)"
    network = read(path := model(body, shape="N,2,2", opset=11))
    expected = runtime(path, network.patterns)
    assert softmax(network.healthy, axis=1) == pytest.approx(expected, abs=1e-6)
    with pytest.raises(hw.InputError, match=r"Softmax .* not the 4 outputs"):
        hw.Network.read(model(body, shape="N,2,2", opset=13))


@pytest.mark.parametrize(
    "body",
    [
        DENSE + LABEL,
        DENSE + "s = LogSoftmax(z)\n k = ArgMax<axis=-1, keepdims=0>(s)\n y = Gather(names, k)",
        "a = Gemm(x, W, b)\n z = Relu(a)\n" + LABEL,
        ODDS + "c = Concat<axis=1>(q, p)\n y = ArgMax<axis=1>(c)",
    ],
    ids=["named", "gathered", "with ties", "two classes"],
)
def test_heads_give_onnxruntimes_labels(model, body):
    network = read(path := model(body))
    labels = runtime(path, network.patterns).ravel()
    assert len(set(labels)) == len(network.classes)
    assert network.on(network.patterns, labels).accuracy() == 1


ZIPMAP = DENSE + 's = Softmax(z)\n y = ai.onnx.ml.ZipMap<classlabels_strings=["c", "a", "b"]>(s)'


def test_a_zipmap_alone_names_the_classes(model):
    network = read(path := model(ZIPMAP))
    (maps,) = onnxruntime.InferenceSession(path).run(None, {"x": np.float32(network.patterns)})
    assert network.on(network.patterns, [max(row, key=row.get) for row in maps]).accuracy() == 1


STEPS = DENSE + "g = Greater(z, zero)\n"
REFUSED = [
    (DENSE + "y = ArgMax(z)", {}, "ArgMax .* along axis 0"),
    (DENSE + "y = Softmax<axis=0>(z)", {"shape": "3,4"}, "Softmax .* along axis 0"),
    (DENSE + "y = ArgMax<axis=1, select_last_index=1>(z)", {}, "ArgMax .* tie to the last"),
    (STEPS + "s = Cast<to=1>(g)\n y = ArgMax<axis=1>(s)", {}, "ArgMax .* no step or several"),
    ("z = MatMul(x, column)\n y = ArgMax<axis=1>(z)", {}, "ArgMax .* single output"),
    (DENSE + "s = Softmax(z)\n y = Cast<to=7>(s)", {}, "Cast .* rounds the scores"),
    (DENSE + "k = ArgMax<axis=1>(z)\n y = Cast<to=9>(k)", {}, "Cast .* changes the labels"),
    (DENSE + LABEL, {"names": [1, 2]}, "ArrayFeatureExtractor .* names 2 classes"),
    (ODDS + "y = Concat<axis=0>(q, p)", {}, "Concat .* along the patterns"),
    (ODDS + "y = Concat<axis=1>(q, p)", {"one": 0.6}, "Concat .* not supported"),
    (STEPS + "i = Cast<to=7>(g)\n y = Div(i, names)", {}, "Div .* whole numbers"),
    ("y = Add(x, U)", {"shape": "2,4", "U": np.eye(2, 4)}, "Add .* patterns of a batch"),
    ("y = Add(x, column)", {"shape": "1,4"}, r"Add .* constant of shape \(4, 1\)"),
    ("y = MatMul(x, U)", {"shape": "N,2,2", "U": np.eye(2)}, "MatMul .* no dense layer"),
    ("y = MatMul(U, x)", {"shape": "4,4", "U": np.eye(4)}, "MatMul .* mixes the rows"),
    (DENSE + "y = mine.Relu(z)", {}, "mine.Relu .* not supported"),
    (
        DENSE + "y, m, v = BatchNormalization<training_mode=1>(z, b, b, b, b)",
        {},
        "Batch.* training",
    ),
    (DENSE + "n = Size(z)\n f = Cast<to=1>(n)\n y = Div(z, f)", {}, "Div .* size of a tensor"),
    ("U = RandomNormalLike(W)\n y = MatMul(x, U)", {}, "RandomNormalLike .* computing constants"),
    (DENSE + "f = Reshape(z, to)\n y = Softmax(f)", {"to": [-1]}, "Softmax .* differs"),
    (DENSE + "f = Reshape(z, to)\n y = ArgMax(f)", {"to": [-1]}, "ArgMax .* differs"),
]


@pytest.mark.parametrize(("body", "options", "message"), REFUSED, ids=[row[2] for row in REFUSED])
def test_what_no_circuit_computes_is_refused(model, body, options, message):
    with pytest.raises(hw.InputError, match=f"m.onnx: the operator {message}.*; ") as refusal:
        hw.Network.read(model(body, **options))
    assert "\n" not in str(refusal.value)


DOUBLINGS = "".join(f"c{k + 1} = Concat<axis=0>(c{k}, c{k})\n" for k in range(40))
ENDLESS = """c = Loop<body = again (int64 i, bool go, float[3] v) => (bool more, float[3] w) {
                 more = Identity(go)\n w = Identity(v) }>("", on, b)"""


@pytest.mark.parametrize(
    ("constant", "options", "message"),
    [
        ("c = ConstantOfShape(size)", {"size": [10**6, 10**6]}, "ConstantOfShape .* limit"),
        ("c = Tile(b, size)", {"size": [10**12]}, "Tile .* limit"),
        ("u = Expand(one, size)\n c = MatMul(u, u)", {"size": [3000, 3000]}, "MatMul .* limit"),
        (f"c0 = Cast<to=2>(b)\n {DOUBLINGS} c = Cast<to=1>(c40)", {}, "Concat .* limit"),
        (ENDLESS, {"on": True}, "Loop .* not supported for computing constants"),
    ],
    ids=["filled", "tiled", "multiplied", "doubled", "endless"],
)
def test_a_small_file_cannot_ask_for_endless_work(model, constant, options, message):
    with pytest.raises(hw.InputError, match=message):
        hw.Network.read(model(constant + "\n y = Gemm(x, W, c)", **options))


def break_importer(monkeypatch, change):
    """Make the importer misread the first layer."""
    finish = onnx_layers.LayerBuilder.finish

    def misread(builder):
        first, *rest = finish(builder)
        return [replace(first, layer=change(first.layer)), *rest]

    monkeypatch.setattr(onnx_layers.LayerBuilder, "finish", misread)


FAR_SCALER = (
    "s = ai.onnx.ml.Scaler<offset=[9e3, -7e3, 8e3, 5e3], scale=[2.0, 1.0, 0.01, 30.0]>(x)\n"
    "a = Gemm(s, W, b)\n"
)
MISREADINGS = {
    "weights": lambda layer: replace(layer, weights=layer.weights * 1.0001),
    "bias": lambda layer: replace(layer, bias=layer.bias * 1.0001),
    "activation": lambda layer: replace(layer, activation="sigmoid"),
}


@pytest.mark.parametrize("change", MISREADINGS.values(), ids=MISREADINGS)
@pytest.mark.parametrize(
    ("body", "operator"),
    [
        (DENSE + "y = Relu(z)", "Relu"),
        (STEPS + "y = Cast<to=1>(g)", "Greater"),
        (FAR_SCALER + "t = Tanh(a)\n z = MatMul(t, V)\n" + LABEL, "Tanh"),
        (ZIPMAP, "Gemm"),
    ],
    ids=["plain", "steps", "saturated, labels only", "ZipMap"],
)
def test_the_check_catches_a_misread_layer(model, monkeypatch, body, operator, change):
    hw.Network.read(path := model(body))
    break_importer(monkeypatch, change)
    with pytest.raises(hw.InputError, match=f"operator {operator} .* differs .* of layer 1"):
        hw.Network.read(path)


@pytest.mark.parametrize(
    ("name", "owner", "guard"),
    [
        ("dropout_training", onnx_layers.LayerBuilder, "_require_inference"),
        ("softmax_axis0", onnx_head.HeadReader, "_require_all_classes"),
        ("softmax_groups", onnx_head.HeadReader, "_require_all_classes"),
    ],
)
def test_the_check_catches_what_a_missing_guard_lets_in(monkeypatch, name, owner, guard):
    monkeypatch.setattr(owner, guard, lambda *arguments: None)
    with pytest.raises(hw.InputError, match="differs from the network as it was read"):
        hw.Network.read(CASES / f"{name}.onnx")


def test_the_check_catches_swapped_classes(monkeypatch):
    pair = onnx_head.Meaning("scores", ("Concat",))
    monkeypatch.setattr(onnx_head.HeadReader, "_pair", lambda *arguments: pair)
    with pytest.raises(hw.InputError, match=r"ArgMax .* a label is"):
        hw.Network.read(CASES / "head_p_then_1mp.onnx")


@pytest.mark.parametrize("body", [DENSE + LABEL, ZIPMAP], ids=["label", "ZipMap"])
def test_the_check_catches_misnamed_classes(model, body):
    proto = onnx.load(path := model(body))
    helper.set_model_props(proto, {"hopwire.classes": json.dumps([10, 20, 30])})
    onnx.save(proto, path)
    with pytest.raises(hw.InputError, match=r"differs .* (a label|the list of classes) is"):
        hw.Network.read(path)


def ignore_casts(monkeypatch):
    """Make the importer take every Cast for an Identity."""
    follow = onnx_layers.LayerBuilder.follow

    def misread(builder, operator, signal):
        is_cast = operator.kind == "Cast"
        follow(builder, replace(operator, kind="Identity") if is_cast else operator, signal)

    monkeypatch.setattr(onnx_layers.LayerBuilder, "follow", misread)


def test_the_check_reaches_where_a_scaler_expects_its_inputs(model, monkeypatch):
    """About 0 every tanh is exactly ±1, which rounding to a whole number leaves alone."""
    ignore_casts(monkeypatch)
    with pytest.raises(hw.InputError, match=r"Cast .* differs"):
        hw.Network.read(model(FAR_SCALER + "t = Tanh(a)\n y = Cast<to=7>(t)"))


def test_the_check_uses_the_users_patterns(model, write, monkeypatch):
    """The rounding shows only for inputs of over a million."""
    body = "t = Relu(x)\n u = Sub(t, far)\n r = Relu(u)\n y = Cast<to=7>(r)"
    ignore_casts(monkeypatch)
    hw.Network.read(path := model(body, far=1e6))
    with pytest.raises(hw.InputError, match=r"m.onnx: the operator Cast .* differs"):
        hw.Network.read(path, write("p.csv", "1,2,3,4\n1,2,3,2000000.5\n"))


def test_an_output_inside_the_chain_is_named(model, caplog):
    proto = onnx.load(path := model(DENSE + "y = Tanh(z)"))
    proto.graph.output.append(helper.make_empty_tensor_value_info("z"))
    onnx.save(proto, path)
    assert list(onnx_import.read_onnx(path).outputs) == ["y"]
    assert "the output 'z' is not the end of the layers" in caplog.text


@pytest.fixture
def external(model, tmp_path):
    """Save a model in a folder of its own, with its weights in the file m.data beside it."""
    proto = onnx.load(model(DENSE + "y = Tanh(z)"))
    (folder := tmp_path / "models").mkdir()
    onnx.save(
        proto, folder / "m.onnx", save_as_external_data=True, location="m.data", size_threshold=0
    )
    return folder / "m.onnx"


def set_entry(path, key, value):
    """Change where the external weights are said to be. A value of None removes the entry."""
    proto = onnx.load(path, load_external_data=False)
    for tensor in proto.graph.initializer:
        assert tensor.data_location == TensorProto.EXTERNAL
        (entry,) = (entry for entry in tensor.external_data if entry.key == key)
        if value is None:
            tensor.external_data.remove(entry)
        else:
            entry.value = str(value)
    path.write_bytes(proto.SerializeToString())


@pytest.mark.parametrize("with_lengths", [True, False])
def test_external_weights_are_read_from_the_models_folder(external, with_lengths):
    if not with_lengths:
        set_entry(external, "length", None)
    network = read(external)
    assert network.healthy == pytest.approx(runtime(external, network.patterns), abs=1e-5)
    assert network.files == (external, external.with_name("m.data"))


def test_only_layers_from_a_file_have_files(model):
    network = read(path := model(DENSE + "y = Tanh(z)"))
    assert network.files == network.judged_on(network).files == (path,)
    assert network.with_layers(network.layers).files == hw.Network(network.layers).files == ()


@pytest.mark.parametrize("way", ["parent", "absolute", "linked file", "linked folder"])
def test_weights_outside_the_folder_are_refused(external, tmp_path, way):
    moved = external.with_name("m.data").rename(tmp_path / "m.data")
    if way == "parent":
        set_entry(external, "location", "../m.data")
    elif way == "absolute":
        set_entry(external, "location", moved)
    elif way == "linked file":
        external.with_name("m.data").symlink_to(moved)
    else:
        external.with_name("up").symlink_to(tmp_path)
        set_entry(external, "location", "up/m.data")
    with pytest.raises(hw.InputError, match=r"its weight file .* is outside the model's folder"):
        hw.Network.read(external)


@pytest.mark.parametrize(
    ("size", "message"),
    [
        (None, "is missing"),
        (59, "has 59 bytes, and the tensor 'b' needs 60"),
        (64_000_001, "is over the limit of 64,000,000 bytes"),
    ],
)
def test_a_weight_file_of_the_wrong_size_is_refused(external, size, message):
    weights = external.with_name("m.data")
    if size is None:
        weights.unlink()
    else:
        with weights.open("r+b") as file:
            file.truncate(size)
    with pytest.raises(hw.InputError, match=f"m.onnx: its weight file 'm.data': {message}"):
        hw.Network.read(external)


def test_tensors_that_share_bytes_count_towards_the_limit(external):
    with external.with_name("m.data").open("r+b") as file:
        file.truncate(41_000_000)
    set_entry(external, "length", 40_000_000)
    with pytest.raises(hw.InputError, match="external weights are over the limit"):
        hw.Network.read(external)


def test_to_onnx_gives_a_model_that_onnxruntime_runs(model, write):
    network = read(model(STEPS + "s = Cast<to=1>(g)\n y = MatMul(s, V)"))
    path = write("again.onnx", network.to_onnx())
    assert network.healthy == pytest.approx(runtime(path, network.patterns), abs=1e-5)
