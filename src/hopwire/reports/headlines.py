"""The line that heads the plot of a run, and its viewer."""

from hopwire.networks.network import Network
from hopwire.problems.problem import Problem
from hopwire.scoring.verdict import Verdict


def run_headline(problem: Problem | Network, verdict: Verdict) -> str:
    """Say what a run came to. The text may hold the user's labels, which are not escaped."""
    if not verdict.valid:
        return f"No answer ({verdict.status}): {verdict.reason}"
    if isinstance(problem, Network):
        error = f"largest error {verdict.error:.2%} of the range"
        if not problem.classes:
            return error
        return f"Accuracy {verdict.accuracy:.1%} (healthy {problem.accuracy():.1%}); {error}"
    optimum = f"optimum {verdict.optimum:.7g}"
    if verdict.optimum_source != "exact":
        optimum = f"{verdict.optimum_source} {optimum}"
    return f"Cost {verdict.cost:.7g} ({optimum}), q = {verdict.quality:.3f}"
