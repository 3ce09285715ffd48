"""The real amplifiers that a `Hardware` names."""

from dataclasses import dataclass
from pathlib import Path

from hopwire.circuits.hardware import Hardware
from hopwire.devices.opamp import OpAmp
from hopwire.devices.vendor import VendorNeuron, VendorOpAmp
from hopwire.errors import InputError
from hopwire.vendors.characterise import characterise_neuron, characterise_opamp
from hopwire.vendors.measure import NEURON_PINS, OPAMP_PINS
from hopwire.vendors.model_file import ModelFile
from hopwire.vendors.vetting import vet


@dataclass(frozen=True)
class Library:
    """The real amplifiers that a circuit is made of. None stands for ideal ones."""

    opamp: OpAmp | VendorOpAmp | None = None
    neuron: VendorNeuron | None = None
    files: tuple[Path, ...] = ()
    """The model files, and those that they include."""


def library(hardware: Hardware) -> Library:
    """Return the amplifiers of some hardware, after vetting and measuring any model files."""
    amplifier, supply, max_load = hardware.amplifier, hardware.supply, hardware.max_load
    opamp: OpAmp | VendorOpAmp | None = None
    files: tuple[Path, ...] = ()
    taken_names: frozenset[str] = frozenset()
    if isinstance(amplifier, ModelFile):
        vetted = vet(amplifier, OPAMP_PINS, prefix="vendor")
        opamp = characterise_opamp(vetted, amplifier, supply, max_load)
        files, taken_names = vetted.files, vetted.shared_names
    elif isinstance(amplifier, OpAmp):
        opamp = amplifier
    elif amplifier == "opamp":
        opamp = OpAmp()

    if not isinstance(hardware.neuron, ModelFile):
        return Library(opamp, None, files)
    vetted = vet(hardware.neuron, NEURON_PINS, prefix="own")
    clashes = taken_names & vetted.shared_names
    if clashes:
        raise InputError(
            f"{hardware.neuron.model}: the amplifier's file defines {min(clashes)} too; rename one"
        )
    neuron = characterise_neuron(vetted, hardware.neuron, supply, max_load)
    return Library(opamp, neuron, files + vetted.files)
