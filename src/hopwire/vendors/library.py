"""The real amplifiers that a `Hardware` names."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache

from hopwire.circuits.hardware import Hardware, ModelFile
from hopwire.circuits.models import Library, OpAmp, VendorNeuron, VendorOpAmp
from hopwire.engines.ngspice.process import Rejected
from hopwire.errors import InputError, at
from hopwire.vendors import measure
from hopwire.vendors.bench import Unfit, find
from hopwire.vendors.vetting import Vetted, vet


def library(hardware: Hardware) -> Library:
    """Vet and measure the model files, if there are any."""
    amplifier, neuron = hardware.amplifier, hardware.neuron
    conditions = hardware.supply, hardware.max_load
    texts: list[Vetted] = []
    opamp: OpAmp | VendorOpAmp | None
    own = None
    if isinstance(amplifier, ModelFile):
        texts.append(vet(amplifier.model, "vendor"))
        opamp = _opamp(texts[-1], amplifier, *conditions)
    else:
        opamp = (
            {"ideal": None, "opamp": OpAmp()}[amplifier]
            if isinstance(amplifier, str)
            else amplifier
        )
    if isinstance(neuron, ModelFile):
        texts.append(vet(neuron.model, "own"))
        if texts[1:] and (clashes := texts[0].shared_names & texts[1].shared_names):
            raise InputError(
                f"{neuron.model}: the amplifier's file defines {min(clashes)} too; rename one"
            )
        own = _neuron(texts[-1], neuron, *conditions)
    return Library(opamp, own, tuple(file for vetted in texts for file in vetted.files))


@lru_cache(maxsize=8)
def _opamp(vetted: Vetted, file: ModelFile, supply: float, max_load: float) -> VendorOpAmp:
    with _on_the_bench(file):
        bench = find(vetted, file, measure.OPAMP_PINS, supply, measure.probe_opamp)
        stated = file.model_dump(include={"supply_current"}, exclude_none=True)
        return VendorOpAmp(bench.part, measure.opamp(bench, max_load).model_copy(update=stated))


@lru_cache(maxsize=8)
def _neuron(vetted: Vetted, file: ModelFile, supply: float, max_load: float) -> VendorNeuron:
    with _on_the_bench(file):
        bench = find(vetted, file, measure.NEURON_PINS, supply, measure.probe_neuron)
        stated = file.model_dump(include={"supply_current"}, exclude_none=True)
        return replace(measure.neuron(bench, max_load), **stated)


@contextmanager
def _on_the_bench(file: ModelFile) -> Iterator[None]:
    with at(file.model):
        try:
            yield
        except (Unfit, Rejected) as reason:
            raise InputError(
                f"fails the bench: {reason}; check the supply and the pins, or use another model"
            ) from None
