"""Read dense layers from a fitted scikit-learn MLP, without importing scikit-learn."""

from typing import Any

from hopwire.errors import InputError
from hopwire.networks.layers import Layer

_ACTIVATIONS = {
    "identity": "linear",
    "logistic": "sigmoid",
    "relu": "relu",
    "tanh": "tanh",
    "softmax": "linear",  # A softmax keeps the order of the outputs, so it is not built.
}


def read_mlp(model: Any) -> tuple[list[Layer], list[object] | None]:
    """Return the layers of an `MLPClassifier` or `MLPRegressor`, and a classifier's classes.

    Raises `InputError` for any other object, for a multi-label classifier, and for an output
    function that no circuit is built for.
    """
    name = type(model).__name__
    if not hasattr(model, "coefs_"):
        raise InputError(f"a {name} is not a fitted MLP; pass one, or export it to ONNX")
    outputs = len(model.intercepts_[-1])
    if model.out_activation_ == "logistic" and outputs > 1:
        raise InputError(
            f"the {name} is multi-label, with {outputs} outputs that are each on or off, and "
            "Hopwire scores one class for each pattern; fit it on a single column of labels"
        )
    if model.out_activation_ not in _ACTIVATIONS:
        raise InputError(
            f"the {name} ends in the function {model.out_activation_}, which has no circuit; "
            'fit it with loss="squared_error"'
        )
    classes = list(model.classes_) if hasattr(model, "classes_") else None
    if classes is not None and len(classes) < 2:
        raise InputError(f"the {name} knows only one class; fit it on two or more")
    activations = [model.activation] * (len(model.coefs_) - 1) + [model.out_activation_]
    parts = zip(model.coefs_, model.intercepts_, activations, strict=True)
    layers = [Layer(weights.T, bias, _ACTIVATIONS[function]) for weights, bias, function in parts]
    return layers, classes
