"""The numbers by which compiled code knows an amplifier, and a network's activations."""

from math import exp, pi

from hopwire.arrays import Floats
from hopwire.circuits.models import IdealOpAmp, Inverter, Model, OpAmp, Sigmoid, Transfer
from hopwire.jit import leaf

_RELU, _STEP, _SIGMOID, _TANH = range(4)
_FUNCTIONS = "relu", "step", "sigmoid", "tanh"


def numbers_of(model: Model) -> tuple[float, ...]:
    """Eight for any model."""
    match model:
        case OpAmp():
            speeds = 2 * pi * model.gain_bandwidth, model.slew_rate
            output = model.output_resistance, model.current_limit
            return (
                model.gain,
                *speeds,
                *output,
                model.headroom_high,
                model.headroom_low,
                model.bias_current,
            )
        case Sigmoid():
            return model.gain, model.threshold, model.swing, 0, 0, 0, 0, 0
        case Transfer():
            return model.per_volt, _FUNCTIONS.index(model.function), model.volts, 0, 0, 0, 0, 0
    assert isinstance(model, Inverter | IdealOpAmp)
    return getattr(model, "gain", -1), 0, 0, 0, 0, 0, 0, 0


@leaf
def transfer(model: Floats, volts: float) -> tuple[float, float]:
    """The output of a `Transfer`, and its slope."""
    s, function, scale = model[0] * volts, model[1], model[2]
    if function == _RELU:
        return scale * max(s, 0), scale * model[0] * (s > 0)
    if function == _STEP:
        return scale * (s > 0), 0.0
    stretch = 2 if function == _TANH else 1
    share = 1 / (1 + exp(min(-stretch * s, 50)))
    return scale * (stretch * share + 1 - stretch), scale * model[0] * stretch**2 * share * (
        1 - share
    )
