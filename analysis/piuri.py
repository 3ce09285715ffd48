"""Section 4 of Piuri (2001): what errors do to small classifiers, and what relearning gives back.

The paper has no figure data, so these are its trends. Each figure is a mean over the networks.
"""

from collections import defaultdict
from itertools import product

import numpy as np
from lab import Lab
from matplotlib.figure import Figure
from scipy import stats

import hopwire as hw

CENTRES = np.array(list(product((-0.66, 0, 0.66), (-0.5, 0.5))))
CASES = {  # the layers that are struck; "s" marks a synapse, and -1 is the output layer
    "none": [],
    "one synapse": ["s"],
    "three synapses": ["s"] * 3,
    "first-layer neuron": [1],
    "hidden neuron": [2],
    "output neuron": [-1],
    "two first-layer neurons": [1, 1],
    "first-layer and output neuron": [1, -1],
}


def patterns(rng, each):
    labels = np.repeat(range(6), each)
    return CENTRES[labels] + rng.uniform(-0.25, 0.25, (len(labels), 2)), labels


def errors(network, case, rng):
    """Stuck at a random value of the range. Two neurons of one layer are different ones."""
    layers, found = network.layers, []
    order = [rng.permutation(len(layer.bias)) + 1 for layer in layers]
    for turn, place in enumerate(case):
        if place == "s":
            sizes = np.array([layer.weights.size for layer in layers])
            k = rng.choice(len(layers), p=sizes / sizes.sum())
            neuron, source = rng.integers(layers[k].weights.shape) + 1
            value = rng.uniform(-1, 1) * np.abs(layers[k].weights).max()
            found.append(hw.Error("weight", k + 1, neuron, source, value))
        else:
            number, value = (
                (len(layers), rng.integers(2)) if place < 0 else (place, rng.uniform(-1, 1))
            )
            found.append(hw.Error("activation", number, order[number - 1][turn], value=value))
    return found


def experiment(depth, width, seed, stop_below, steps):
    """For each case: the share of fresh patterns that are wrong, before relearning and after."""
    rng, training = (
        np.random.default_rng([depth, width, seed]),
        hw.Training(steps=steps, stop_below=stop_below, seed=seed),
    )
    network = hw.train(*patterns(rng, 50), [width] * (depth - 1), "tanh", training, output="step")
    fresh = network.on(*patterns(rng, 100))
    for name, case in CASES.items():
        draws = [errors(network, case, rng) for _ in range(30)]
        before = np.mean([1 - fresh.accuracy(fresh(*draw)) for draw in draws])
        mended = fresh.with_layers(hw.relearn(network, draws[0], training).layers)
        yield name, (before, 1 - fresh.accuracy(mended(*draws[0])))


def shown(values):
    return f"{np.mean(values):.1%} ± {stats.t.ppf(0.975, len(values) - 1) * stats.sem(values):.1%}"


if __name__ == "__main__":
    lab = Lab(__doc__)
    widths, seeds, steps = ((6,), range(2), 300) if lab.quick else ((4, 6, 8, 12), range(4), 1000)
    wrong = defaultdict(list)
    for depth, stop, width, seed in product(lab.some((3, 5)), (0, 0.04), widths, seeds):
        for name, pair in experiment(depth, width, seed, stop, steps):
            wrong[depth, stop, name].append(pair)
    for depth in lab.some((3, 5)):
        rows = [
            (
                name,
                *(
                    shown(side)
                    for stop in (0, 0.04)
                    for side in np.transpose(wrong[depth, stop, name])
                ),
            )
            for name in CASES
        ]
        lab.table(
            f"piuri-{depth}",
            (f"{depth} layers", "Fully trained", "Relearned", "Trained to 4%", "Relearned to 4%"),
            rows,
        )

    figure = Figure(figsize=(11, 4), layout="constrained")
    for axes, side, title in zip(
        figure.subplots(1, 2, sharey=True),
        (0, 1),
        ("With the error", "After relearning"),
        strict=True,
    ):
        for name in list(CASES)[:6]:
            means = np.reshape(wrong[3, 0, name], (len(widths), -1, 2)).mean(axis=1)[:, side]
            axes.plot(widths, 100 * means, "o-", label=name)
        axes.set(
            title=title, xlabel="neurons in each of the first two of three layers", ylabel="% wrong"
        )
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(lab.folder / "piuri.png")
