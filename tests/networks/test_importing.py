import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from skl2onnx import to_onnx
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import network, public, simulate

import hopwire as hw

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RNG = np.random.default_rng(0)
X = RNG.normal(3, 2, (40, 4)).astype(np.float32)


def runtime(path, patterns):
    session = onnxruntime.InferenceSession(path)
    (given,) = session.get_inputs()
    shape = [size if isinstance(size, int) else 1 for size in given.shape]
    return np.array(
        [session.run(None, {given.name: np.float32(x).reshape(shape)})[0].ravel() for x in patterns]
    )


def graph(tmp_path, *steps, shape=("batch", 2, 2)):
    """Each step is an operator, its constants, and perhaps its attributes."""
    nodes, tensors = [], []
    for k, (kind, *rest) in enumerate(steps):
        keys = rest.pop() if rest and isinstance(rest[-1], dict) else {}
        names = [value if isinstance(value, str) else f"c{k}_{j}" for j, value in enumerate(rest)]
        arrays = {
            name: np.asarray(value)
            for name, value in zip(names, rest, strict=True)
            if name[0] == "c"
        }
        tensors += [
            numpy_helper.from_array(np.float32(a) if a.dtype == float else a, name)
            for name, a in arrays.items()
        ]
        nodes.append(helper.make_node(kind, [f"t{k}", *names], [f"t{k + 1}"], **keys))
    first, last = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, dims)
        for name, dims in (("t0", shape), (f"t{len(steps)}", None))
    )
    model = helper.make_model(
        helper.make_graph(nodes, "g", [first], [last], tensors),
        ir_version=8,
        opset_imports=[helper.make_opsetid("", 17)],
    )
    onnx.save(model, tmp_path / "m.onnx")
    return tmp_path / "m.onnx"


W, B = RNG.normal(size=(4, 4)), RNG.normal(size=4)


@pytest.mark.parametrize(
    "steps",
    [
        [
            ("Flatten",),
            ("Gemm", W, B, {"transB": 1}),
            ("Relu",),
            ("Gemm", W, B, {"alpha": 0.5, "beta": 2.0}),
        ],
        [
            ("Sub", 0.2),
            ("Div", 3.0),
            ("Reshape", [-1, 4]),
            ("MatMul", W),
            ("Add", B),
            ("Tanh",),
            ("Mul", B),
        ],
        [
            ("Flatten",),
            ("MatMul", W),
            ("BatchNormalization", B, B, B, B**2),
            ("Sigmoid",),
            ("Identity",),
        ],
        [
            ("Flatten",),
            ("MatMul", W),
            ("Greater", B / 9),
            ("Cast", {"to": 1}),
            ("MatMul", W),
        ],
    ],
    ids=["PyTorch", "Keras", "normalised", "steps"],
)
def test_what_is_read_is_what_onnxruntime_computes(tmp_path, steps):
    read = hw.Network.read(path := graph(tmp_path, *steps))
    assert read.healthy == pytest.approx(runtime(path, read.patterns), abs=1e-5)
    read.save(tmp_path / "again.onnx")
    assert read.healthy == pytest.approx(runtime(tmp_path / "again.onnx", read.patterns), abs=1e-5)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([("LeakyRelu",)], "operator LeakyRelu"),
        ([("Flatten",), ("MatMul", W), ("Add", "t1")], "operator Add"),
        ([("Flatten",), ("Softmax",), ("MatMul", W)], "operator MatMul"),
        ([("Cast", {"to": 7})], "operator Cast"),
        ([("Flatten",), ("MatMul", W[:, :1]), ("Sigmoid",), ("Sub", "t3"), ("Identity",)], "Sub"),
        ([("Flatten",), ("MatMul", W[:3])], "MatMul .* is no dense layer on the 4 values"),
    ],
)
def test_anything_else_is_refused_by_name(tmp_path, steps, message):
    with pytest.raises(hw.InputError, match=message):
        hw.Network.read(graph(tmp_path, *steps))


def test_a_pickle_is_never_opened(write):
    with pytest.raises(hw.InputError, match="only ONNX"):
        hw.Network.read(write("m.pkl", b"\x80\x04."))


@pytest.mark.parametrize("names", [["no", "yes"], ["a", "b", "c"], [3, 7, 9]])
@pytest.mark.parametrize("activation", ["logistic", "relu"])
def test_scikit_learns_classifiers(write, names, activation):
    labels = np.array(names)[np.argsort(X[:, 0]).argsort() * len(names) // len(X)]
    mlp = MLPClassifier((5, 4), activation, solver="lbfgs", random_state=0)
    model = make_pipeline(StandardScaler(), mlp).fit(X, labels)
    exported = hw.Network.read(write("m.onnx", to_onnx(model, X).SerializeToString()))
    assert exported.on(X, model.predict(X)).accuracy() == 1
    assert hw.Network.from_sklearn(mlp, X - 3, mlp.predict(X - 3)).accuracy() == 1


def test_scikit_learns_regressor():
    mlp = MLPRegressor(hidden_layer_sizes=(5,), activation="tanh", max_iter=20, random_state=0).fit(
        X, X[:, 0]
    )
    assert hw.Network.from_sklearn(mlp, X).healthy.ravel() == pytest.approx(
        mlp.predict(X), abs=1e-5
    )


def test_a_multi_label_classifier_is_refused(write):
    mlp = MLPClassifier((5,), max_iter=5, random_state=0).fit(X, X > 3)
    with pytest.raises(hw.InputError, match="multi-label, with 4 outputs"):
        hw.Network.from_sklearn(mlp, X)
    with pytest.raises(hw.InputError, match=r"operator Binarizer .* multi-label"):
        hw.Network.read(write("m.onnx", to_onnx(mlp, X).SerializeToString()))


def test_a_poisson_regressor_is_refused():
    mlp = MLPRegressor(loss="poisson", max_iter=5, random_state=0).fit(X, np.abs(X[:, 0]))
    with pytest.raises(hw.InputError, match="ends in the function exp"):
        hw.Network.from_sklearn(mlp, X)


def test_a_classifier_of_one_class_is_refused():
    mlp = MLPClassifier((5,), max_iter=5, random_state=0).fit(X, ["a"] * len(X))
    with pytest.raises(hw.InputError, match="only one class"):
        hw.Network.from_sklearn(mlp, X)


def test_the_public_wine_classifier():
    path = public("networks/wine.onnx")
    read = hw.Network.read(path, public("networks/wine.csv"))
    labels = runtime(path, read.patterns).ravel()
    assert [read.classes[k] for k in read.decided(read.healthy)] == list(map(str, labels))
    assert read.accuracy() == np.mean(labels == np.array(read.labels, int)) == 176 / 178


@pytest.mark.parametrize("name", ["test_small", "test_sat"])
def test_ngspice_matches_onnxruntime_on_the_public_networks(name):
    read = hw.Network.read(path := public(f"networks/{name}.onnx"))
    expected, circuit = runtime(path, read.patterns), hw.build(read)
    outputs = hw.evaluate(read, hw.simulate(circuit)).outputs
    assert len(expected) == 100
    assert np.abs(outputs - expected).max() < 1e-4 * np.ptp(expected)
    faulty = hw.inject(circuit, hw.Open("R2"), hw.Drift("R3"), hw.StuckHigh(1, 2))
    fast, judge = (
        hw.evaluate(read, simulate(faulty, engine=e)).outputs for e in ("fast", "ngspice")
    )
    assert np.abs(fast - judge).max() < 1e-5 * np.ptp(expected) < np.abs(judge - outputs).max()


@pytest.mark.parametrize(
    ("content", "labels"),
    [
        ("1.5,2,3\n4,5,6\n", None),
        ("a,b,c\n1.5,2,3\n\n4,5,6\n", None),
        ("Label;a;b;c\n2,0;1,5;2;3\n0;4;5;6\n", ("2", "0")),
        (",0,1,2,label\n0,1.5,2,3,2\n1,4,5,6,0\n", ("2", "0")),
    ],
)
def test_patterns_as_people_save_them(write, tmp_path, content, labels):
    network().save(tmp_path / "m.onnx")
    read = hw.Network.read(tmp_path / "m.onnx", write("p.csv", content))
    assert (read.patterns.tolist(), read.labels) == ([[1.5, 2, 3], [4, 5, 6]], labels)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1,2,3,0\n", "call any column of labels label"),
        ("a,b,c,label\n1,2,3,7\n", "the label '7' of pattern 1 is no class"),
        ("1,2,3\n4,,6\n", "line 2, column 2: the cell is empty"),
        ("", "holds no patterns"),
    ],
)
def test_bad_patterns(write, tmp_path, content, message):
    network().save(tmp_path / "m.onnx")
    with pytest.raises(hw.InputError, match=f"p.csv: .*{message}"):
        hw.Network.read(tmp_path / "m.onnx", write("p.csv", content))
