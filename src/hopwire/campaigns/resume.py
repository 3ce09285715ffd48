"""Whether a run may add its trials to those that a results file already holds."""

from collections.abc import Sequence

from hopwire.campaigns.facts import DesignText, Facts, GridLabels, Versions
from hopwire.campaigns.identity import NUMBERS, differences, identity
from hopwire.campaigns.plan import Point
from hopwire.campaigns.store import Store
from hopwire.campaigns.study import Study
from hopwire.campaigns.survival import UNSOLVED
from hopwire.devices.vendor import VendorOpAmp
from hopwire.errors import InputError
from hopwire.labels import checked_labels
from hopwire.problems.coloring import Coloring
from hopwire.problems.written import WrittenProblem


def begin(store: Store, study: Study, points: Sequence[Point], versions: Versions) -> bool:
    """Record the start of a run in its store.

    Returns:
        False if the store holds the finished campaign already, so that nothing is left to run.

    Raises:
        InputError: The store holds trials that this run's must not be mixed with.
    """
    if not store.is_new:
        _require_same_campaign(store, study, points, versions)
        if _is_finished(store, points, versions):
            return False
        made_by = store.facts.versions
        # If ngspice solved nothing, mending it may well have changed its version.
        if made_by != versions and store.count(f"NOT {UNSOLVED}"):
            raise _refusal(
                store, f"is from {made_by}, which {versions} cannot extend; read it with `report`"
            )

    origin = study.origin
    facts = Facts(
        identity=identity(study) if store.path else {},  # a temporary store is never resumed
        versions=versions,
        points=list(points),
        grid=_grid_labels(study),
        complete=False,
        design=DesignText(origin.name, origin.text) if origin else None,
        fitted_models=_fitted_models(study) if versions.engine == "fast" else (),
    )
    store.record(facts, origin)
    return True


def _fitted_models(study: Study) -> tuple[str, ...]:
    opamps = (design.library.opamp for design in study.designs.values())
    return tuple(sorted({o.subcircuit.label for o in opamps if isinstance(o, VendorOpAmp)}))


def _grid_labels(study: Study) -> GridLabels:
    """Return the labels of the board's lines. They are numbers if it takes many problems."""
    problem = study.circuit().problem if study.hardware.inputs else study.instance(0)
    if not study.shares_boards:
        return GridLabels(problem.axes, problem.rows, problem.columns)
    rows, columns = (checked_labels(None, count, "line") for count in problem.shape)
    return GridLabels(problem.axes, rows, columns)


def _require_same_campaign(
    store: Store, study: Study, points: Sequence[Point], versions: Versions
) -> None:
    facts = store.facts
    made_by = facts.versions
    if made_by.engine != versions.engine:
        raise _refusal(store, f"is from the {made_by.engine} engine; use that")
    changed = differences(facts.identity, study)
    if changed and made_by != versions:
        raise _refusal(
            store, f"is from {made_by}, and {changed[0]} is not as it was; read it with `report`"
        )
    if changed:
        raise _refusal(store, f"{changed[0]} has changed since these results; undo that")
    if _could_be_another_graph(facts, study):
        raise _refusal(
            store,
            f"is from Hopwire {made_by.hopwire}, which stored too little to tell one graph from "
            "another; read it with `Results.open`",
        )
    if any(new.planned < old.planned for new, old in zip(points, facts.points, strict=True)):
        raise _refusal(store, "campaign.trials is lower than before; raise it")


def _could_be_another_graph(facts: Facts, study: Study) -> bool:
    """Tell whether nothing stored says which neurons are joined: no digest, and no input file."""
    if facts.design or any(key.startswith(NUMBERS) for key in facts.identity):
        return False
    problems = (design.instance(0) for design in study.designs.values())
    return any(isinstance(problem, WrittenProblem | Coloring) for problem in problems)


def _is_finished(store: Store, points: Sequence[Point], versions: Versions) -> bool:
    facts = store.facts
    if not facts.complete:
        return False
    if any(new.planned > old.planned for new, old in zip(points, facts.points, strict=True)):
        return False
    if facts.versions == versions:
        return not store.count(UNSOLVED)
    return bool(store.count(f"NOT {UNSOLVED}"))  # other versions can only start from nothing


def _refusal(store: Store, reason: str) -> InputError:
    return InputError(f"{store.path}: {reason}, or choose another folder")
