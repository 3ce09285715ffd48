"""The real amplifiers that a `Hardware` names, and any netlist of the user's own."""

from dataclasses import dataclass
from pathlib import Path

from hopwire.circuits.hardware import Hardware
from hopwire.devices.opamp import OpAmp
from hopwire.devices.vendor import VendorNeuron, VendorOpAmp, datasheet
from hopwire.errors import InputError, at
from hopwire.vendors.characterise import characterise_neuron, characterise_opamp
from hopwire.vendors.datasheets import model_figures, note_borrowed_name, part_figures
from hopwire.vendors.measure import NEURON_PINS, OPAMP_PINS
from hopwire.vendors.model_file import ModelFile
from hopwire.vendors.netlists.reader import Drawing, read_netlist
from hopwire.vendors.part import Part, part_data
from hopwire.vendors.part_file import PartData, recognised_part
from hopwire.vendors.vetting import vet


@dataclass(frozen=True)
class Library:
    """The real amplifiers that a circuit is made of. None stands for ideal ones."""

    opamp: OpAmp | VendorOpAmp | None = None
    neuron: VendorNeuron | None = None
    files: tuple[Path, ...] = ()
    """The user's model files, those that they include, and the user's data file."""
    part: PartData | None = None
    """The data file that the op-amp takes figures from."""
    drawing: Drawing | None = None
    """The user's own netlist, whose files are among `files`."""
    stated: "Library | None" = None
    """Beside a netlist, which has amplifiers of its own, those that the hardware names."""


def library(hardware: Hardware) -> Library:
    """Return the amplifiers of some hardware, after vetting and measuring any model files."""
    chosen = _chosen_amplifiers(hardware)
    if hardware.netlist is None:
        return chosen
    drawing = read_netlist(hardware.netlist, hardware.max_load, datasheet(chosen.opamp))
    models = drawing.netlist.amplifiers.models
    opamp = next((model for model in models if isinstance(model, OpAmp | VendorOpAmp)), None)
    figures = datasheet(opamp)
    part = chosen.part if opamp == chosen.opamp else None
    part = part or (recognised_part(figures.name or "") if figures else None)
    return Library(opamp, None, chosen.files + drawing.files, part, drawing, chosen)


def _chosen_amplifiers(hardware: Hardware) -> Library:
    amplifier, supply, max_load = hardware.amplifier, hardware.supply, hardware.max_load
    opamp: OpAmp | VendorOpAmp | None = None
    taken_names: frozenset[str] = frozenset()
    choice = amplifier.part if isinstance(amplifier, Part | ModelFile) else None
    part = part_data(choice) if choice else None
    files: tuple[Path, ...] = (choice,) if isinstance(choice, Path) else ()
    if isinstance(amplifier, ModelFile):
        vetted = vet(amplifier, OPAMP_PINS, prefix="vendor")
        subcircuit, (measured, offset) = characterise_opamp(vetted, amplifier, supply, max_load)
        part = part or recognised_part(subcircuit.label)
        with at("hardware.amplifier"):
            figures = model_figures(measured, subcircuit.label, amplifier, part)
        opamp = VendorOpAmp(subcircuit, measured, figures, offset)
        files, taken_names = files + vetted.files, vetted.shared_names
    elif isinstance(amplifier, Part) and part:
        with at("hardware.amplifier"):
            opamp = part_figures(part, amplifier.stated())
    elif isinstance(amplifier, OpAmp):
        opamp = amplifier
        note_borrowed_name(opamp)
    elif amplifier == "opamp":
        opamp = OpAmp()

    if not isinstance(hardware.neuron, ModelFile):
        return Library(opamp, None, files, part)
    vetted = vet(hardware.neuron, NEURON_PINS, prefix="own")
    clashes = taken_names & vetted.shared_names
    if clashes:
        raise InputError(
            f"{hardware.neuron.model}: the amplifier's file defines {min(clashes)} too; rename one"
        )
    neuron = characterise_neuron(vetted, hardware.neuron, supply, max_load)
    return Library(opamp, neuron, files + vetted.files, part)
