"""From a vetted model file to an amplifier with measured figures. Each is measured only once."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache

from hopwire.devices.vendor import Subcircuit, VendorNeuron
from hopwire.engines.ngspice.process import Rejected
from hopwire.errors import InputError, at
from hopwire.vendors import measure
from hopwire.vendors.bench import Unfit, find
from hopwire.vendors.model_file import DATASHEET_KEYS, MAX_SUPPLY_CURRENT, ModelFile
from hopwire.vendors.notes import note
from hopwire.vendors.plausibility import absurd, doubts
from hopwire.vendors.vetting import Vetted


def characterise_opamp(
    vetted: Vetted, file: ModelFile, supply: float, max_load: float
) -> tuple[Subcircuit, measure.MeasuredOpAmp]:
    """Find how to wire a vendor's op-amp, measure it on ± `supply` volts, and note odd figures."""
    # A sweep over the keys that the bench does not read then measures the model only once.
    bare_file = file.model_copy(update=dict.fromkeys(["part", *DATASHEET_KEYS]))
    subcircuit, measured = _measured_opamp(vetted, bare_file, supply, max_load)
    _note_doubts(file, measured.figures.model_dump())
    return subcircuit, measured


def characterise_neuron(
    vetted: Vetted, file: ModelFile, supply: float, max_load: float
) -> VendorNeuron:
    """Find how to wire a user's neuron, measure it on ± `supply` volts, and note odd figures."""
    neuron = _measured_neuron(vetted, file, supply, max_load)
    _note_doubts(file, {"supply_current": neuron.supply_current})
    return neuron


@lru_cache(maxsize=8)
def _measured_opamp(
    vetted: Vetted, file: ModelFile, supply: float, max_load: float
) -> tuple[Subcircuit, measure.MeasuredOpAmp]:
    with _blamed_on(file):
        bench = find(vetted, file, measure.OPAMP_PINS, supply, measure.probe_opamp)
        return bench.part, measure.opamp(bench, max_load, file.supply_current)


@lru_cache(maxsize=8)
def _measured_neuron(
    vetted: Vetted, file: ModelFile, supply: float, max_load: float
) -> VendorNeuron:
    with _blamed_on(file):
        bench = find(vetted, file, measure.NEURON_PINS, supply, measure.probe_neuron)
        measured = measure.neuron(bench, max_load)
        if file.supply_current is not None:
            return replace(measured, supply_current=file.supply_current)
        if measured.supply_current > MAX_SUPPLY_CURRENT:
            raise absurd("supply_current", measured.supply_current)
    return measured


def doubts_about(file: ModelFile, figures: dict[str, float]) -> list[str]:
    """Return a sentence on each figure that no real part has, unless the user has stated it."""
    measured = {name: value for name, value in figures.items() if getattr(file, name, None) is None}
    return list(doubts(measured))


def _note_doubts(file: ModelFile, figures: dict[str, float]) -> None:
    for doubt in doubts_about(file, figures):
        note(f"{file.model}: on the bench, {doubt}")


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
