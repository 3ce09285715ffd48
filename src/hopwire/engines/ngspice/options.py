"""ngspice's solver options, and the order in which to try them."""

from hopwire.devices.ideal_opamp import IdealOpAmp
from hopwire.devices.parts import GROUND
from hopwire.netlist.analysis import Analysis, Transient
from hopwire.netlist.deck import Options
from hopwire.netlist.netlist import Netlist

# Tighter steps would follow each real amplifier's own nanoseconds, at a hundred times the cost.
_USUAL: Options = {"reltol": 1e-3, "vntol": 1e-6, "abstol": 1e-9, "itl4": 100}
_LOOSE: Options = {"reltol": 5e-3, "vntol": 1e-4, "rshunt": 1e10}
_FOR_REAL_AMPLIFIERS: dict[str, Options] = {
    "gear": {**_USUAL, "method": "gear", "trtol": 1, "chgtol": 1e-10},
    "trapezoidal": _USUAL,
    "forgiving": {**_USUAL, "method": "gear", **_LOOSE},
    "loosest": {**_USUAL, **_LOOSE},
}

# A step's error is reltol × trtol. Start noise is amplified to full scale, and errors with it.
_ACCURATE: Options = {"reltol": 1e-3, "vntol": 1e-9, "abstol": 1e-12, "chgtol": 1e-20}
_TRTOL = 3e-2
_TRTOL_PER_DECIDING_SHARE = 0.3


def option_sets(netlist: Netlist, analysis: Analysis) -> dict[str, Options]:
    """Return named sets of options for a transient, with the first choice first."""
    all_ideal = all(model.is_ideal for model in netlist.amplifiers.models)
    if (
        netlist.switches.part
        or netlist.opaque_nodes.size
        or not (all_ideal and isinstance(analysis, Transient))
    ):
        return _FOR_REAL_AMPLIFIERS
    accurate = {**_ACCURATE, "trtol": _TRTOL}
    if analysis.deciding_share:
        accurate["trtol"] = _TRTOL_PER_DECIDING_SHARE * analysis.deciding_share
    return {
        "trapezoidal": accurate,
        "gear": {**accurate, "method": "gear", "itl4": 100},
        "forgiving": {**accurate, "vntol": 1e-6, "abstol": 1e-9, "rshunt": 1e12, "itl4": 200},
    }


def suits_klu(netlist: Netlist) -> bool:
    """Tell whether to try KLU, which stalls or fails on ideal op-amps and integrators."""
    capacitors = netlist.capacitors
    has_integrator = ((capacitors.a != GROUND) & (capacitors.b != GROUND)).any()
    has_ideal_opamp = any(isinstance(model, IdealOpAmp) for model in netlist.amplifiers.models)
    return not (has_integrator or has_ideal_opamp)
