"""Small netlists with one or more of each device, on which the engines can be compared.

A device's case is a function that adds one such part to a `Rig`, and is marked with `@case`.
"""

from dataclasses import replace

import numpy as np

from hopwire.devices.activation import BehaviouralActivation
from hopwire.devices.analog_switch import switch_for
from hopwire.devices.capacitor import Capacitors
from hopwire.devices.diode import Diodes
from hopwire.devices.ideal_opamp import IdealOpAmp
from hopwire.devices.inverter import Inverter
from hopwire.devices.opamp import OpAmp
from hopwire.devices.parts import GROUND
from hopwire.devices.resistor import Resistors
from hopwire.devices.roles import Role
from hopwire.devices.sigmoid import Sigmoid
from hopwire.devices.source import Sources
from hopwire.devices.stray import Strays
from hopwire.devices.switch import CLOSED_VOLTS, Switches
from hopwire.engines.solve import solve
from hopwire.netlist.analysis import Sweep, Transient
from hopwire.netlist.builder import NetlistBuilder
from hopwire.netlist.stimulus import Pulse, Stimulus

OHMS, FARADS = 10e3, 10e-9
TAU = OHMS * FARADS
FULL_SCALE = 5.0
HOT = 85.0
"""In °C, so that a device which forgets the temperature shows."""
ROLE = Role.CONNECTION

CASES = []


def case(function):
    CASES.append(function)
    return function


class Rig:
    """A few RC nodes that an input drives, with time constants near `TAU`, for parts to go on."""

    def __init__(self, seed):
        self.random, self.builder = np.random.default_rng(seed), NetlistBuilder()
        self.pulses, self.sources, self.count = {}, 0, 0
        self.high, self.low = self.source(7.5), self.source(-7.5)
        self.input_row, driven = self.sources, self.source(2.0)
        self.states = [self.new_node() for _ in range(3)]
        for node in self.states:
            self.add(Capacitors, a=node, b=GROUND, value=self.near(FARADS))
            self.add(Resistors, a=node, b=GROUND, value=self.near(OHMS))
            self.add(Resistors, a=node, b=driven, value=self.near(OHMS))

    def near(self, value):
        return value * 2 ** self.random.uniform(-1, 1)

    def new_node(self):
        self.count += 1
        return int(self.builder.nodes([f"n{self.count}"])[0])

    def node(self):
        """Any of the RC nodes."""
        return self.random.choice(self.states)

    def two_nodes(self):
        return self.random.choice(self.states, 2, replace=False)

    def add(self, table, **columns):
        self.builder.add(table.of(role=ROLE, **columns))

    def source(self, volts, pulse=None):
        node = self.new_node()
        self.add(Sources, node=node, value=volts)
        if pulse:
            self.pulses[self.sources] = pulse
        self.sources += 1
        return node

    def amplifier(self, model, **pins):
        """Add an amplifier, which feeds an RC node too weakly for any loop to latch."""
        out, offset = self.new_node(), self.random.normal(0, 0.01)
        self.builder.add_amplifiers(model, role=ROLE, out=out, offset=offset, **pins)
        self.add(Resistors, a=self.node(), b=out, value=self.near(20 * OHMS))
        return out

    def inverting_stage(self, model, **pins):
        summing = self.new_node()
        buffered = self.amplifier(Inverter(), plus=self.node())
        out = self.amplifier(model, minus=summing, **pins)
        self.add(Resistors, a=summing, b=[buffered, out], value=[OHMS, self.near(OHMS)])
        return summing, out

    @property
    def netlist(self):
        return self.builder.finish().at_temperature(HOT)

    def solved(self, engine, sweep):
        netlist = self.netlist
        common = {"outputs": np.array(self.states), "full_scale": FULL_SCALE}
        if sweep:
            patterns = np.linspace(-2, 2, 5)[:, None]
            stimulus = Stimulus(inputs=np.array([self.input_row]), patterns=patterns)
            return solve(netlist, stimulus, Sweep(**common), engine)
        stimulus = Stimulus(pulses=self.pulses, initial={Capacitors: np.array([1.0, -1.0, 0.5])})
        analysis = Transient(
            **common, stops=(60 * TAU,), fastest_response=TAU / 100, resolution=0.1
        )
        return solve(netlist, stimulus, analysis, engine)


@case
def resistor(rig):
    a, b = rig.two_nodes()
    rig.add(Resistors, a=a, b=b, value=rig.near(OHMS))


@case
def floating_capacitor(rig):
    """Through a resistor, since capacitors in a loop cannot all start at their own voltages."""
    (a, b), middle = rig.two_nodes(), rig.new_node()
    rig.add(Capacitors, a=a, b=middle, value=rig.near(FARADS))
    rig.add(Resistors, a=middle, b=b, value=rig.near(OHMS / 2))


@case
def source_that_stays_on(rig):
    late = rig.source(rig.near(-3.0), Pulse(on=rig.near(2 * TAU)))
    rig.add(Resistors, a=rig.node(), b=late, value=rig.near(OHMS))


@case
def switch(rig):
    """The pulse has edges in ngspice alone, so the switch must be slow beside them."""
    control = rig.source(CLOSED_VOLTS, Pulse(on=TAU, off=rig.near(4 * TAU)))
    (a, b), level = rig.two_nodes(), rig.random.uniform(-1, 1)
    rig.add(Switches, a=a, b=b, control=control, value=rig.near(OHMS / 2), level=level)


@case
def analog_switch(rig):
    """Its leakage is far beyond a real part's, so that it shows."""
    part = replace(switch_for(7.5), leakage=1e-6)
    control = rig.source(3.3, Pulse(on=TAU, off=rig.near(4 * TAU)))
    (a, b), supplies = rig.two_nodes(), {"high": rig.high, "low": rig.low}
    rig.add(Switches, a=a, b=b, control=control, value=rig.near(OHMS), **supplies)
    rig.builder.add(replace(rig.builder.remove(Switches), part=part))


@case
def diode(rig):
    cathode = rig.new_node()
    rig.add(Diodes, anode=rig.node(), cathode=cathode)
    rig.add(Resistors, a=cathode, b=GROUND, value=rig.near(OHMS / 10))


@case
def diode_that_is_partly_open(rig):
    rig.add(Diodes, anode=rig.high, cathode=rig.node(), value=rig.near(5 * OHMS))


@case
def precision_rectifier(rig):
    summing, drive, out = rig.new_node(), rig.new_node(), rig.new_node()
    buffered = rig.amplifier(Inverter(), plus=rig.node())
    pins = {"minus": summing, "out": drive, "high": rig.high, "low": rig.low}
    rig.builder.add_amplifiers(OpAmp(), role=ROLE, **pins)
    rig.add(Diodes, anode=[drive, summing], cathode=[out, drive])
    rig.add(Resistors, a=[summing, summing, rig.node()], b=[buffered, out, out], value=OHMS)


@case
def stray(rig):
    a, b = rig.new_node(), rig.node()
    rig.add(Strays, a=a, b=GROUND, value=rig.near(FARADS / 4))
    rig.add(Resistors, a=a, b=b, value=rig.near(OHMS))


@case
def reference_chip_that_lacks_supply(rig):
    supply, node = rig.source(rig.near(2.0)), rig.new_node()
    rig.add(Sources, node=node, supply=supply, value=5.0)
    rig.sources += 1
    rig.add(Resistors, a=rig.node(), b=node, value=rig.near(OHMS))


@case
def sigmoid(rig):
    rig.amplifier(Sigmoid(gain=rig.near(2.0), threshold=0.5, swing=FULL_SCALE), plus=rig.node())


@case
def inverter(rig):
    rig.amplifier(Inverter(), plus=rig.node())


@case
def activation(rig):
    function = str(rig.random.choice(["relu", "sigmoid", "tanh"]))
    model = BehaviouralActivation(function, layer=1, per_volt=rig.near(1.0), volts=2.0)
    rig.amplifier(model, plus=rig.node())


@case
def ideal_opamp(rig):
    rig.inverting_stage(IdealOpAmp())


@case
def opamp(rig):
    rig.inverting_stage(OpAmp(), high=rig.high, low=rig.low)


@case
def opamp_that_clips(rig):
    rig.inverting_stage(OpAmp(), high=rig.source(0.6), low=rig.source(-0.6))


@case
def leaky_integrator(rig):
    summing, out = rig.inverting_stage(OpAmp(), high=rig.high, low=rig.low)
    rig.add(Capacitors, a=out, b=summing, value=rig.near(FARADS))


@case
def stuck_output(rig):
    rig.amplifier(Inverter(), plus=rig.node(), held=rig.near(2.0))


def rig_with(cases, seed):
    rig = Rig(seed)
    for add_part in cases:
        add_part(rig)
    return rig
