"""The designer's choices about parts."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from hopwire.circuits.input_settings import Inputs
from hopwire.devices.opamp import FIGURES, OpAmp
from hopwire.errors import InputError, suggest
from hopwire.settings import (
    Amps,
    Ohms,
    Seconds,
    SettingError,
    Settings,
    Volts,
    checked,
    measured_in,
)
from hopwire.vendors.model_file import DATASHEET_KEYS, ModelFile
from hopwire.vendors.netlists.keys import NetlistFile
from hopwire.vendors.part import Part, names_a_part
from hopwire.vendors.part_file import known_parts

MAX_COPIES = 16
MAX_SPARES = 3
MIN_VOTERS = 3
"""A median of fewer copies cannot outvote one of them."""
REDUNDANCY_KEYS = ("parallel", "in_series", "copies", "read_out", "backup_supplies", "fuses")
"""The keys that guard against faults."""
NO_PARTS_ADDED = "adds no parts to a netlist; draw them, and remove this"

_MIN_RESISTANCE_RATIO = 100
"""Two decades are the least in which a weight, a bias and a leak can all find their values."""

_Copies = Annotated[int, Field(strict=True, ge=1, le=MAX_COPIES)]
CopiedStage = Literal["neurons", "outputs", "inverters", "summers", "references", "networks"]
_RatedWatts = Annotated[float, measured_in("W"), Field(ge=1e-6, le=1e3)]
_RatedVolts = Annotated[Volts, Field(ge=0.1, le=1e5)]

_MODEL_KEYS = {"model", "subckt", "pins"}
_MODEL_TABLE = '{ model = "FILE" }'


def _neuron(value: object) -> object:
    """Pick the member of the union first, so that an error speaks of that member alone."""
    if isinstance(value, dict):
        value = ModelFile(**value)
    if not isinstance(value, ModelFile):
        return _one_of(value, ("passive", "integrator"), _MODEL_TABLE)
    for key in value.model_dump(include={"part", *DATASHEET_KEYS}, exclude_none=True):
        raise SettingError((key,), "describes an op-amp; move it to amplifier, or remove it")
    return value


def _amplifier(value: object) -> object:
    """Pick the member of the union first, so that an error speaks of that member alone."""
    if isinstance(value, OpAmp | Part | ModelFile):
        return value
    if isinstance(value, dict):
        return _amplifier_of_table(value)
    if isinstance(value, str | Path) and names_a_part(value):
        return Part(part=value)
    return _one_of(value, ("ideal", "opamp"), *known_parts(), _MODEL_TABLE)


def _amplifier_of_table(keys: dict[str, Any]) -> OpAmp | Part | ModelFile:
    if not keys.keys() & _MODEL_KEYS:
        return Part(**keys) if "part" in keys else OpAmp(**keys)
    for key in keys:
        if key in FIGURES and key not in ModelFile.model_fields:
            raise SettingError((key,), "belongs to the model, and cannot be overridden; remove it")
    return ModelFile(**keys)


def _one_of(value: object, names: tuple[str, ...], *other_choices: str) -> object:
    if value not in names:
        remedy = suggest(str(value), (*names, *other_choices))
        raise InputError(f"unknown value {value!r:.60}; {remedy}")
    return value


def _or_one_for(population: str, kind: object) -> BeforeValidator:
    """Return a validator that lets one value stand for a table that gives it to a whole class."""
    return BeforeValidator(
        lambda value: value if isinstance(value, dict) else {population: checked(kind, value)}
    )


def _with_files_located(choice: Settings, locate: Callable[[str], Path]) -> Settings:
    paths = {key: locate(str(path)) for key, path in choice if isinstance(path, Path)}
    return choice.model_copy(update=paths)


class Hardware(Settings):
    """The ``[hardware]`` section of a design. The defaults give the paper's ideal circuit.

    A value is a number in SI units, or text such as ``"4k7"`` or ``"12V"``.

    Raises:
        InputError: A key is unknown, or its value is out of range.

    Example:
        >>> hardware = hw.Hardware(amplifier="opamp", wiring="bus", series="E96", supply="12V")
    """

    neuron: Annotated[Literal["passive", "integrator"] | ModelFile, BeforeValidator(_neuron)] = (
        "passive"
    )
    """How a neuron sums its inputs, or a SPICE file that holds a whole neuron."""
    wiring: Literal["crossbar", "bus"] = "crossbar"
    """A resistor for each weight, or a summing amplifier for each squared term of the energy."""
    amplifier: Annotated[
        Literal["ideal", "opamp"] | OpAmp | Part | ModelFile, BeforeValidator(_amplifier)
    ] = "ideal"
    """Ideal amplifiers, the default op-amp, a part such as ``"TL074"``, figures, or a model."""
    series: Literal["exact", "E12", "E24", "E48", "E96", "E192"] = "exact"
    """The preferred values that resistors are rounded to."""
    supply: Annotated[Volts, Field(ge=0.5, le=100)] = 7.5
    """The supplies are at plus and minus this many volts."""
    min_resistance: Annotated[Ohms, Field(ge=10)] = 1e3
    """The lowest resistor to use, in ohms."""
    max_resistance: Annotated[Ohms, Field(le=5e8)] = 100e6
    """The highest resistor to use, in ohms."""
    max_load: Annotated[Amps, Field(ge=1e-6, le=10)] = 5e-3
    """The most that one output should drive, in amperes."""
    time_constant: Annotated[Seconds, Field(ge=1e-9, le=100)] | None = None
    """The time constant of every neuron, in seconds. By default Hopwire chooses a stable one."""
    reset: bool | None = None
    """Whether switches empty the capacitors before a run. By default, real amplifiers get them."""
    switch_resistance: Annotated[Ohms, Field(ge=0.01, le=1e4)] | None = None
    """The resistance of a closed switch, in ohms. By default it is the real part's, or else 1."""
    stray: Annotated[float, measured_in("F"), Field(ge=0, le=1e-6)] = 0.0
    """The capacitance from every node to ground, in farads."""
    tempco: Annotated[
        float, measured_in("ppm", "ppm/K", "ppm/°C", "ppm/C"), Field(ge=0, le=2000)
    ] = 50.0
    """Each resistor's temperature coefficient lies within ± this many ppm/K."""
    rated_power: Annotated[dict[str, _RatedWatts], _or_one_for("resistors", _RatedWatts)] = Field(
        default_factory=dict
    )
    """The resistors' ratings in watts: one for all, or a table by class or by designator."""
    rated_voltage: Annotated[dict[str, _RatedVolts], _or_one_for("capacitors", _RatedVolts)] = (
        Field(default_factory=dict)
    )
    """The capacitors' ratings in volts: one for all, or a table by designator."""
    inputs: Inputs | None = None
    """The converters that bring problems at run time. Without them, one problem is soldered in."""
    spares: Annotated[int, Field(strict=True, ge=0, le=MAX_SPARES)] = 0
    """How many more rows and columns an assignment's board has, for its host to move to."""
    parallel: dict[str, _Copies] = Field(default_factory=dict)
    """How many resistors in parallel stand for each one, by class or by designator."""
    in_series: dict[str, _Copies] = Field(default_factory=dict)
    """How many resistors in series stand for each one, by class or by designator."""
    copies: dict[CopiedStage, _Copies] = Field(default_factory=dict)
    """How many copies there are of each kind of stage."""
    read_out: Literal["mean", "median"] = "mean"
    """Whether resistors average the copies of a network's output, or a host takes their median."""
    backup_supplies: Annotated[bool, Field(strict=True)] = False
    """Whether each rail is fed by two supplies, through diodes."""
    fuses: Annotated[bool, Field(strict=True)] = False
    """Whether each supply pin of each package has a fuse, so that its short spares the rail."""
    netlist: NetlistFile | None = None
    """The user's own circuit, which is taken in place of a compiled one."""

    @property
    def is_redundant(self) -> bool:
        """Whether any parts are added against faults."""
        return bool(self.redundancy_keys)

    @property
    def output_copies(self) -> int:
        """How many copies there are of each output of a network."""
        return self.copies.get("outputs", 1) * self.copies.get("networks", 1)

    @property
    def redundancy_keys(self) -> list[str]:
        """Those of the keys that guard against faults which add any parts."""
        changed = self.model_dump(include=set(REDUNDANCY_KEYS), exclude_defaults=True)
        return [key for key, value in changed.items() if value]

    def located(self, locate: Callable[[str], Path]) -> Self:
        """Return the same choices, with each file where `locate` says that it is."""
        moved = {
            key: _with_files_located(choice, locate)
            for key, choice in self
            if isinstance(choice, Part | ModelFile | NetlistFile)
        }
        return self.model_copy(update=moved)

    @model_validator(mode="after")
    def _has_range(self) -> Self:
        if self.max_resistance < _MIN_RESISTANCE_RATIO * self.min_resistance:
            reason = f"is too low; use {_MIN_RESISTANCE_RATIO} × min_resistance or more"
            raise SettingError(("max_resistance",), reason)
        return self

    @model_validator(mode="after")
    def _can_use_its_spares(self) -> Self:
        if self.spares and not self.inputs:
            reason = "only a host can move a problem to them; add inputs = { bits = 8 }"
            raise SettingError(("spares",), reason)
        return self

    @model_validator(mode="after")
    def _suits_a_netlist(self) -> Self:
        for key in ("backup_supplies", "fuses"):
            if self.netlist and getattr(self, key):
                raise SettingError((key,), NO_PARTS_ADDED)
        return self

    @model_validator(mode="after")
    def _has_copies_to_vote(self) -> Self:
        if self.read_out == "median" and self.output_copies < MIN_VOTERS:
            reason = f"needs copies to vote; add copies = {{ outputs = {MIN_VOTERS} }}, or more"
            raise SettingError(("read_out",), reason)
        return self
