"""From a vetted model file to an amplifier with measured figures. Each is measured only once."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache

from hopwire.devices.vendor import VendorNeuron, VendorOpAmp
from hopwire.engines.ngspice.process import Rejected
from hopwire.errors import InputError, at
from hopwire.vendors import measure
from hopwire.vendors.bench import Unfit, find
from hopwire.vendors.model_file import ModelFile
from hopwire.vendors.vetting import Vetted


@lru_cache(maxsize=8)
def characterise_opamp(
    vetted: Vetted, file: ModelFile, supply: float, max_load: float
) -> VendorOpAmp:
    """Find how to wire a vendor's op-amp, and measure it on ± `supply` volts."""
    with _blamed_on(file):
        bench = find(vetted, file, measure.OPAMP_PINS, supply, measure.probe_opamp)
        measured = measure.opamp(bench, max_load)
    return VendorOpAmp(bench.part, measured.model_copy(update=_stated_figures(file)))


@lru_cache(maxsize=8)
def characterise_neuron(
    vetted: Vetted, file: ModelFile, supply: float, max_load: float
) -> VendorNeuron:
    """Find how to wire a user's whole neuron, and measure it on ± `supply` volts."""
    with _blamed_on(file):
        bench = find(vetted, file, measure.NEURON_PINS, supply, measure.probe_neuron)
        measured = measure.neuron(bench, max_load)
    if file.supply_current is None:
        return measured
    return replace(measured, supply_current=file.supply_current)


def _stated_figures(file: ModelFile) -> dict[str, float]:
    return file.model_dump(include={"supply_current"}, exclude_none=True)


@contextmanager
def _blamed_on(file: ModelFile) -> Iterator[None]:
    with at(file.model):
        try:
            yield
        except Unfit as reason:
            raise InputError(f"fails the bench: {reason}; {reason.remedy}") from None
        except Rejected as rejection:
            raise InputError(
                f"fails the bench: ngspice cannot solve it ({rejection}); "
                "check the supply, or use another model"
            ) from None
