"""A 64-32-10 classifier of scikit-learn's digits as an op-amp circuit, under single faults.

It first counts the healthy boards that work, with 0.1% resistors. It then measures the rate of the
faults that cost over one point of accuracy, for designs with more and more redundant parts. It
leaves designs in the folder, for `hopwire harden` and `hopwire repair`.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
from lab import Lab
from matplotlib.figure import Figure
from sklearn.datasets import load_digits

import hopwire as hw
from hopwire.circuits.places import PART_TABLES, locate
from hopwire.devices.roles import Role
from hopwire.hardening.remedies import part_count
from hopwire.reports.style import tidy

DESIGN = """\
[problem]
kind = "network"
file = "digits.onnx"
data = "{data}.csv"

[hardware]
amplifier = "opamp"
series = "E96"

[campaign]
trials = 1
offset = 0
min_quality = 0.99
faults = [{{ every = true }}]
"""
BOARDS = {
    "opamp": hw.Hardware(amplifier="opamp"),
    "TL074": hw.Hardware(amplifier="TL074", supply="12V", series="E96"),
}

MIN_QUALITY = 0.99
RETRAINING = hw.Training(steps=8000, inject=0.9, decay=1e-4)
"""The second of the three recipes that `hopwire harden` tries."""
VOTED = {"read_out": "median", "backup_supplies": True, "fuses": True}
FRONTIER = {
    "A": (False, {}),
    "B": (True, {**VOTED, "copies": {"outputs": 3}}),
    "C": (True, {**VOTED, "copies": {"outputs": 3, "references": 3, "inverters": 2}}),
    "D": (False, {**VOTED, "copies": {"networks": 3}}),
}
"""For each design, whether its network is retrained, and its keys of `[hardware]`."""
SHORTS = ("short", "bridge", "rail-high", "rail-low", "pin-short")
"""These faults take the fast engine a hundred times as long, so they get a sample of their own."""
TRIALS = {"others": 3000, "shorts": 150}
CAUSES = ("rails", "references", "input inverters", "hidden layer", "output layer")


class Critical(NamedTuple):
    """The FIT of the faults that break a design, its 95% interval, and its FIT by cause."""

    fit: float
    low: float
    high: float
    causes: Counter


def report_yield(lab: Lab, network: hw.Network, name: str) -> None:
    """Print the accuracy of the nominal board, and how many boards within tolerance work."""
    campaign = hw.Campaign(
        trials=20 if lab.quick else 200,
        tolerance="0.1%",
        min_quality=0.95,
        faults=[{"counts": [0]}],
    )
    study = hw.Study(network, BOARDS[name], campaign=campaign)
    trace = hw.simulate(study.circuit(), engine="fast" if lab.quick else "ngspice")
    results = hw.run_campaign(
        study, lab.folder / name, engine="fast", audit=0 if lab.quick else 3, workers=lab.workers
    )
    print(
        f"{name}, on {len(network.patterns)} unseen digits: {network.accuracy():.2%}, and as a "
        f"circuit {hw.evaluate(network, trace).accuracy:.2%}"
    )
    point = results.points[0]
    print(
        f"{point.survived} of {point.trials} boards work; the worst q is {point.worst_quality:.3f}"
    )
    print(results.audit)


def rates_of(sample: str) -> dict:
    """Return the default rates with only the shorts left in them, or with only the others."""
    rates = {"sources": 0} if sample == "shorts" else {}
    for table in PART_TABLES:
        if table.plural in ("resistors", "amplifiers", "diodes", "packages"):
            fit, modes = table.failure_rate
            kept = {
                mode: share
                for mode, share in modes.items()
                if (mode.partition("=")[0] in SHORTS) == (sample == "shorts")
            }
            total = sum(kept.values())
            shares = {mode: share / total for mode, share in kept.items()}
            rates[table.plural] = hw.Rate(fit=fit * total, modes=shares)
    return rates


def cause(circuit: hw.Circuit, fault) -> str:
    """Return which of `CAUSES` a fault is."""
    site = locate(circuit, fault.part, PART_TABLES)
    parts, is_unfused = circuit.table(site.table), not circuit.hardware.fuses
    if parts.role[site.row] in (Role.SUPPLY, Role.ORING):
        return "rails"
    if fault.name.startswith("pin-short") and is_unfused:
        nodes = circuit.packages.pin_nodes(site.row, circuit.netlist)
        pins = [int(place.partition(".")[2]) for place in hw.parse_fault(fault.name).places]
        if any(circuit.nodes[nodes[pin - 1] or 0] in circuit.rails for pin in pins):
            return "rails"
    if circuit.netlist.block_roles[parts.block[site.row]] is Role.REFERENCE:
        return "references"
    if parts.neuron[site.row] < 0:
        return "input inverters"
    layer, _ = circuit.position(parts.neuron[site.row])
    return "hidden layer" if layer == 1 else "output layer"


def critical(lab: Lab, name: str, study: hw.Study) -> Critical:
    """Measure a design on a sample of its shorts, and on one of its other faults."""
    circuit, causes, total, below, above = study.circuit(), Counter(), 0.0, [], []
    for sample, trials in TRIALS.items():
        keys = {"trials": trials // 75 if lab.quick else trials, "rates": rates_of(sample)}
        campaign = hw.Campaign(**study.campaign.model_dump(exclude_unset=True) | keys)
        sampled = hw.Study(study.problem, study.hardware, campaign=campaign)
        audit = 0 if lab.quick or sample == "shorts" else 2  # a short takes ngspice minutes
        results = lab.run(f"{name}-{sample}", {sample: sampled}, audit)
        (point,) = results.points
        assert not point.solver_failed
        total += point.fit
        below.append(point.fit * (point.survival_ci[1] - point.survival))
        above.append(point.fit * (point.survival - point.survival_ci[0]))
        for trial in results.trials():
            if trial.quality < point.min_quality:
                causes[cause(circuit, trial.injected[0])] += point.fit / point.trials
    assert np.isclose(total, hw.Universe.of_rates(circuit, {}).fit.sum())
    fit = causes.total()
    return Critical(fit, fit - np.hypot(*below), fit + np.hypot(*above), causes)


def report_frontier(lab: Lab, network: hw.Network, patterns: hw.Network) -> None:
    """Print and plot each design's critical rate on some unseen `patterns`, against its parts."""
    retrained = network if lab.quick else hw.relearn(network, training=RETRAINING)
    original, found, parts, rows = network.judged_on(patterns).accuracy(), {}, {}, []
    for name in lab.some(list(FRONTIER)):
        is_retrained, keys = FRONTIER[name]
        problem = (retrained if is_retrained else network).judged_on(patterns)
        lost = max(original - problem.accuracy(), 0)  # it counts against the design
        campaign = hw.Campaign(offset=0, min_quality=MIN_QUALITY + lost, faults=[{"counts": [1]}])
        hardware = hw.Hardware(amplifier="opamp", series="E96", **keys)
        study = hw.Study(problem, hardware, campaign=campaign)
        found[name], parts[name] = critical(lab, name, study), part_count(study.circuit())
        fit, low, high, causes = found[name]
        rows.append(
            (
                name,
                f"{problem.accuracy():.1%}",
                f"{parts[name]:,} ({parts[name] / parts['A']:.2f} times)",
                f"{fit:.0f} ({low:.0f} to {high:.0f})",
                f"{found['A'].fit / fit:.1f}" if fit else "-",
                *(f"{causes[each]:.0f}" for each in CAUSES),
            )
        )
        print(*rows[-1], sep=" | ", flush=True)
    lab.table("digits", ("Design", "Accuracy", "Parts", "FIT", "Reduction", *CAUSES), rows)
    plot_frontier(found, parts).savefig(lab.folder / "digits.png")


def plot_frontier(found: dict[str, Critical], parts: dict[str, int]) -> Figure:
    """Plot a bar for each design at its count of parts, divided by cause."""
    figure = Figure(figsize=(7.5, 4.5), layout="constrained")
    axes, sizes = figure.subplots(), [parts[name] / parts["A"] for name in found]
    top = np.zeros(len(found))
    for each in CAUSES:
        fits = np.array([design.causes[each] for design in found.values()], float)
        axes.bar(sizes, fits, width=0.16, bottom=top, label=each)
        top += fits
    for size, (name, (_, low, high, _)) in zip(sizes, found.items(), strict=True):
        axes.vlines(size, low, high, color="black", linewidth=1)
        axes.annotate(name, (size, high), xytext=(0, 3), textcoords="offset points", ha="center")
    axes.axhline(found["A"].fit / 5, color="black", linestyle=":", label="a fifth of A")
    axes.set(xlabel="parts, as a multiple of A's", ylabel="FIT of faults that cost over 1 point")
    axes.margins(y=0.08)
    axes.legend(frameon=False, reverse=True)
    tidy(axes)
    return figure


if __name__ == "__main__":
    lab = Lab(__doc__)
    images, labels = load_digits(return_X_y=True)
    everything = hw.Network([hw.Layer(np.eye(10, 64), np.zeros(10), "linear")], images, labels)
    fitted, unseen = everything.split(0.25)
    network = hw.train(
        fitted.patterns, fitted.labels, training=hw.Training(steps=600 if lab.quick else 6000)
    )
    network.save(lab.folder / "digits.onnx")
    fresh, some = unseen.split(0.45)
    for name, part in (("all", everything), ("unseen", unseen), ("some", some)):
        table = np.column_stack([part.patterns, np.array(part.labels, int)])
        header = ",".join([*(f"pixel{k + 1}" for k in range(64)), "label"])
        np.savetxt(lab.folder / f"{name}.csv", table, "%d", ",", header=header, comments="")
        (lab.folder / f"{name}.toml").write_text(DESIGN.format(data=name))

    for name in BOARDS:
        report_yield(lab, hw.load(lab.folder / "unseen.toml").circuit().problem, name)

    report_frontier(lab, network, fresh)
