"""The bench tests of an op-amp and of a whole neuron."""

from math import e, pi

import numpy as np

from hopwire.circuits.models import OpAmp, Sigmoid, VendorNeuron
from hopwire.netlists.spice import number
from hopwire.settings import SettingError
from hopwire.vendors.bench import Bench, Unfit

OPAMP_PINS = ("plus", "minus", "high", "low", "out")
NEURON_PINS = ("plus", "out", "inverse", "high", "low")

_ONE_TIME_CONSTANT = [1 - 1 / e]
_OVERDRIVE = 0.2
_FOLLOWER = "Vloop out minus 0"


def probe_opamp(bench: Bench) -> None:
    """Open loop, either input must drive the output to either end of a swing inside the rails."""
    drive = _OVERDRIVE * np.array([[1, -1, 0, 0], [0, 0, -1, 1]])
    (out,) = bench.levels("Rload out 0 100k", {"plus": drive[0], "minus": drive[1]}, "v(out)")
    if np.abs(out).max() > 1.05 * bench.supply + 0.3:
        raise Unfit(f"its output goes to {out[np.abs(out).argmax()]:.3g} V on ±{bench.supply:g} V")
    if min(out[::2].min(), -out[1::2].max()) < 0.1 * bench.supply:
        raise Unfit(f"its output does not follow its inputs on ±{bench.supply:g} V")


def opamp(bench: Bench, max_load: float) -> OpAmp:
    """Datasheet figures. The swing is an output stage's: loaded when high, and not when low."""
    supply, both_ways = bench.supply, {"plus": [_OVERDRIVE, -_OVERDRIVE], "minus": [0.0, 0.0]}
    ((high, low),) = bench.levels(
        f"Rload out low {number(4 * supply / max_load)}", both_ways, "v(out)"
    )
    (shorted,) = bench.levels("Rload out 0 1", both_ways, "v(out)")
    if (swing := min(high, -low)) < 0.1 * supply:
        raise Unfit(f"it cannot drive half of max_load, {max_load / 2:.3g} A")

    inverter, volts = "Rin drive minus 10k\nRback out minus 10k", swing / 2 * np.array([-1, 1, 0])
    read = "v(out)", "v(minus)", "i(vplus)", "i(vhigh)"
    out, error, bias, drawn = bench.levels(inverter, {"drive": volts, "plus": 0 * volts}, *read)
    if np.abs(out + volts).max() > 0.05 * swing + 0.2:
        raise Unfit("it does not work as an inverter")

    times_100 = "Rin minus 0 1k\nRback out minus 99k"
    centre = -error[-1]
    (lag,), move = bench.delays(
        times_100, "plus", (centre, centre + 1e-3), "v(out)", _ONE_TIME_CONSTANT
    )
    slews = [
        bench.delays(_FOLLOWER, "plus", (-end, end), "v(out)", [0.1, 0.3])
        for end in (0.7 * swing, -0.7 * swing)
    ]
    try:
        return OpAmp(
            gain=np.ptp(out) / max(np.ptp(error), 1e-9 * np.ptp(out)),
            gain_bandwidth=min(move / 1e-3 / (2 * pi * lag), 1e10),
            slew_rate=min(1e11, *(0.2 * abs(size) / float(np.ptp(times)) for times, size in slews)),
            offset=abs(centre),
            bias_current=-bias[-1],
            current_limit=min(np.abs(shorted).min(), 10),
            headroom_high=round(max(supply - high, 0), 3),
            headroom_low=round(max(supply + low, 0), 3),
            supply_current=max(-drawn[-1], 0),
        )
    except SettingError as strange:
        raise Unfit(
            f"its {strange.path[0]} of {strange.reason.split()[0]} is no op-amp's"
        ) from None


def probe_neuron(bench: Bench) -> None:
    """Its output must go from 0 to a positive level, and the inverse must mirror it."""
    drive = {"plus": [-bench.supply / 3, bench.supply / 3]}
    out, inverse = bench.levels("Ra out 0 100k\nRb inverse 0 100k", drive, "v(out)", "v(inverse)")
    if not 0.1 * bench.supply < out[1] < 1.05 * bench.supply or abs(out[0]) > 0.05 * out[1]:
        raise Unfit(f"its output goes from {out[0]:.3g} V to {out[1]:.3g} V, and not up from 0")
    if np.abs(out + inverse).max() > 0.05 * out[1]:
        raise Unfit("its inverse is not minus its output")


def neuron(bench: Bench, max_load: float) -> VendorNeuron:
    """The sigmoid that has its swing, threshold and slope, under half of the load limit."""
    ohms, span = number(2 * bench.supply / max_load), bench.supply / 3
    load = f"Ra out 0 {ohms}\nRb inverse 0 {ohms}"
    out, drawn = bench.levels(load, {"plus": [-span, span]}, "v(out)", "i(vhigh)")
    swing, threshold = float(out[1]), 0.0
    while True:
        volts = threshold + span * np.linspace(-1, 1, 21)
        (out,) = bench.levels(load, {"plus": volts.tolist()}, "v(out)")
        below, threshold, above = np.interp(
            [0.4, 0.5, 0.6], np.maximum.accumulate(out / swing), volts
        )
        if above - below > span / 5:
            break
        if (span := span / 4) < 1e-7:
            raise Unfit("its output jumps, so it has no gain to design with")
    lag, later = (
        bench.delays(load, "plus", (below, above), read, _ONE_TIME_CONSTANT)[0][0]
        for read in ("v(out)", "v(inverse)")
    )
    sigmoid = Sigmoid(float(0.2 * swing / (above - below)), float(threshold), swing)
    return VendorNeuron(
        bench.part, sigmoid, (float(lag), max(float(later - lag), 0)), max(-float(drawn[0]), 0)
    )
