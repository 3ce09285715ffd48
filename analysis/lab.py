"""What the scripts of this folder share: their command line, their campaigns and their tables."""

import argparse
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from scipy import stats

import hopwire as hw

AS_IN_THE_PAPER = hw.Simulation(min_margin=0)
"""The paper reads every output, however near the threshold."""


class Lab:
    """Each campaign has a folder of its own, so a script that is stopped goes on where it was."""

    def __init__(self, about, arguments=None):
        parser = argparse.ArgumentParser(description=about)
        parser.add_argument("folder", type=Path)
        parser.add_argument("--quick", action="store_true", help="few trials of the smallest size")
        parser.add_argument("--workers", type=int)
        options = parser.parse_args(arguments)
        self.folder, self.quick, self.workers = options.folder, options.quick, options.workers
        self.folder.mkdir(parents=True, exist_ok=True)
        self.checked = self.disagreed = 0

    def some(self, values):
        """All of them, or in quick mode the first."""
        return values[:1] if self.quick else values

    def study(
        self,
        kind,
        size,
        instances,
        trials,
        preset=None,
        *,
        energy=None,
        hardware=None,
        system=None,
        simulation=AS_IN_THE_PAPER,
        quick_trials=12,
        **campaign,
    ):
        """A study of seeded random instances. Quick mode runs one trial on each of a few."""
        if self.quick:
            instances = trials = min(instances, quick_trials)
        return hw.Study(
            hw.Instances(
                partial(kind.random, size, 1, **({"system": system} if system else {})), instances
            ),
            hw.Hardware(**hardware or {}),
            hw.Tuning(preset=preset and f"protzel-{preset}", **energy or {}),
            simulation,
            hw.Campaign(trials=trials, **campaign),
        )

    def run(self, name, variants, audit):
        """Some named studies on the fast engine, with `audit` of their trials again in ngspice."""
        study = hw.Study(next(iter(variants.values())).problem, variants=variants)
        audit = min(audit, 1) if self.quick else audit
        results = hw.run_campaign(
            study, self.folder / name, engine="fast", audit=audit, workers=self.workers
        )
        self.checked += results.audit.checked
        self.disagreed += results.audit.disagreed
        assert not results.audit.mismatched, results.audit
        return results

    def table(self, name, header, rows):
        """Print it, and keep it as Markdown."""
        lines = [
            f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows)
        ]
        audit = f"ngspice checked {self.checked} of these trials, and differed on {self.disagreed}."
        text = "\n".join([*lines, "", audit if self.checked else "", ""])
        (self.folder / f"{name}.md").write_text(text, encoding="utf-8")
        print(text, flush=True)
        self.checked = self.disagreed = 0


class Estimate:
    """A mean with Student's 95% interval, clustered by instance.

    It is narrower than a campaign's own, which allows for what no instance showed. That makes
    an overlap with a published range the harder test.
    """

    def __init__(self, results, point, field):
        sums = defaultdict(lambda: np.zeros(2))
        for trial in results.trials():
            if trial.point == point and (value := getattr(trial, field)) is not None:
                sums[trial.instance] += value, 1
        totals, counts = np.reshape(list(sums.values()), (-1, 2)).T
        self.mean, self.half = totals.sum() / counts.sum() if sums else np.nan, np.nan
        if (k := len(sums)) > 1:
            spread = (
                np.sqrt(k / (k - 1) * np.sum((totals - self.mean * counts) ** 2)) / counts.sum()
            )
            self.half = stats.t.ppf(0.975, k - 1) * spread

    def overlaps(self, low, high=np.inf):
        return bool(self.mean + self.half >= low and self.mean - self.half <= high)

    def __str__(self):
        if np.isnan(self.half):
            return "-" if np.isnan(self.mean) else f"{self.mean:.3f}"
        digits = 4 if 0 < self.half < 0.002 else 3
        return f"{self.mean:.{digits}f} ± {self.half:.{digits}f}"


def scored(results):
    """Each point with its q and its valid share."""
    for number, point in enumerate(results.points):
        yield point, Estimate(results, number, "quality"), Estimate(results, number, "valid")


def verdict(passed):
    return "-" if passed is None else "yes" if passed else "**no**"


def survival(point):
    return "{:.1%} ({:.1%} to {:.1%})".format(point.survival, *point.survival_ci)
