"""Write the Python API reference from the docstrings: python docs/generate_api.py > docs/api.md"""

import re
import sys
from functools import cache

import griffe

import hopwire

INTRODUCTION = """\
# Python API reference

<!-- `make api` writes this page from the docstrings. Edit those, and not this file. -->

Every name here is an attribute of the package, except those under "Returned types". The
[tutorial](tutorial.md) shows how they fit together, and the [glossary](glossary.md) explains the
terms. Numbers are in SI units. A setting also takes text with a unit, as a design file does.

The examples start from these lines:

```python
import hopwire as hw

problem = hw.Assignment([[1, 5, 9], [8, 2, 6], [7, 9, 3]])
circuit = hw.build(problem)
campaign = hw.Campaign(trials=20, faults=[hw.RandomFaults(kind="open", counts=[0, 5])])
study = hw.Study(problem, campaign=campaign)
results = hw.run_campaign(study, workers=1)
```
"""

SECTIONS = {
    "Problems": ["problems"],
    "Networks": ["networks"],
    "Circuits": ["circuits", "devices", "vendors", "rules", "design"],
    "Simulation and scoring": ["simulation", "netlist", "scoring"],
    "Problem after problem": ["cycles"],
    "Faults and variation": ["faults", "draws"],
    "Campaigns": ["campaigns"],
    "Hardening": ["hardening"],
    "Self-test, diagnosis and FMEDA": ["safety"],
    "Plots and tables": ["reports"],
    "The bill of materials and the KiCad project": ["exports"],
    "Errors": ["errors"],
}
"""Each heading, with the packages whose public names go under it."""

RETURNED_TYPES = [
    "hopwire.rules.finding.Finding",
    "hopwire.rules.weights.comparison.WeightComparison",
    "hopwire.rules.weights.mistake.Mistake",
    "hopwire.simulation.loop_gain.LoopGain",
    "hopwire.faults.fault.Fault",
    "hopwire.campaigns.summary.PointSummary",
    "hopwire.campaigns.result.Result",
    "hopwire.campaigns.results.Mission",
    "hopwire.campaigns.results.Audit",
    "hopwire.campaigns.criticality.Criticality",
    "hopwire.campaigns.criticality.Effect",
    "hopwire.campaigns.replay.Replay",
    "hopwire.campaigns.distributions.Distribution",
    "hopwire.campaigns.envelope.Envelope",
    "hopwire.campaigns.envelope.Band",
    "hopwire.campaigns.tolerances.ToleranceRanking",
    "hopwire.campaigns.tolerances.VarianceShare",
    "hopwire.cycles.timing.CycleTime",
    "hopwire.cycles.run.CycleRun",
    "hopwire.cycles.run.Cycle",
    "hopwire.cycles.comparison.Comparison",
    "hopwire.cycles.comparison.Agreement",
    "hopwire.hardening.harden.Hardened",
    "hopwire.hardening.repair.Repair",
    "hopwire.safety.generation.GeneratedTests",
    "hopwire.safety.generation.Escape",
    "hopwire.safety.vectors.VectorSet",
    "hopwire.safety.vectors.Vector",
    "hopwire.safety.self_test.Measurement",
    "hopwire.safety.self_test.FailedReading",
    "hopwire.safety.diagnosis.Diagnosis",
    "hopwire.safety.diagnosis.Suspect",
    "hopwire.safety.fmeda.FailureMode",
    "hopwire.safety.fmeda.AnswerCounts",
    "hopwire.safety.metrics.Figure",
    "hopwire.exports.project.ExportedBoard",
    "hopwire.safety.repair_loop.Remapping",
    "hopwire.safety.repair_loop.UnmendedFault",
]

ONLY = {
    "Circuit": """problem hardware v_ref supply time_constant faults nodes neurons
        resistors capacitors amplifiers sources switches diodes packages converters comparators
        rails opamp position release""",
    "Fault": "__init__",
    "Universe": "of_rates parts",
}
"""Of these classes, only these members are for users. The rest serve Hopwire's own layers."""

LEFT_OUT = """
    model_config defining_numbers located level of spice_name spice_definition describe parameters
    idle_current output_range with_supply_scaled without_limits lag boards_differ varied store files
    stated
"""
"""Members that are no part of the interface, in whichever class."""

_SECTION_KINDS = griffe.DocstringSectionKind


@cache
def package():
    return griffe.load("hopwire", search_paths=sys.path, docstring_parser="google")


def definition(path):
    """Return what the source says of a class or a function, by its dotted name."""
    return package()[path.removeprefix("hopwire.")]


def public_paths():
    """Return the dotted name of the definition of each public name."""
    objects = (getattr(hopwire, name) for name in hopwire.__all__)
    return [f"{each.__module__}.{each.__qualname__}" for each in objects]


def page():
    paths = sorted(public_paths())
    groups = {
        heading: [path for name in packages for path in paths if path.split(".")[1] == name]
        for heading, packages in SECTIONS.items()
    }
    groups["Returned types"] = RETURNED_TYPES
    blocks = [INTRODUCTION, contents(groups)]
    for heading, members in groups.items():
        blocks.append(f"## {heading}")
        for path in members:
            blocks += entry(definition(path))
    return "\n\n".join(block.strip("\n") for block in blocks if block) + "\n"


def contents(groups):
    lines = []
    for heading, paths in groups.items():
        names = [definition(path).name for path in paths]
        links = ", ".join(f"[`{name}`](#{name.lower()})" for name in names)
        lines.append(f"- **{heading}:** {links}")
    return "\n".join(lines)


def entry(member):
    blocks = [f"### {member.name}"]
    if member.is_function:
        return [*blocks, f"`{member.name}{signature(member)}`", *prose(member)]
    if has_own_constructor(member) and "__init__" in ONLY.get(member.name, "__init__"):
        blocks.append(f"`{member.name}{signature(member['__init__'])}`")
    listed_bases = [base for base in member.mro() if is_listed(base)]
    if listed_bases:
        base = listed_bases[0].name
        blocks.append(f"A kind of [`{base}`](#{base.lower()}).")
    return [*blocks, *prose(member), "\n".join(members_of(member))]


def has_own_constructor(owner):
    """Tell a constructor in the source from one that a dataclass is given, which has no line."""
    return "__init__" in owner.members and bool(owner["__init__"].lineno)


def is_listed(member):
    return member.path in (*public_paths(), *RETURNED_TYPES)


def members_of(owner):
    """Yield a list item for each field and method, but for those that a listed base has."""
    seen = set()
    for base in filter(is_listed, owner.mro()):
        seen |= set(base.all_members)
    lineage = [*reversed(owner.mro()), owner]
    for name in dict.fromkeys(name for each in lineage for name in each.members):
        versions = [each.members[name] for each in reversed(lineage) if name in each.members]
        if name in seen or name.startswith("_") or not is_for_users(owner, versions):
            continue
        head = f"{name}{signature(versions[0])}" if versions[0].is_function else name
        documented = next((version for version in versions if version.docstring), None)
        text = "\n\n".join(prose(documented)) if documented else ""
        lines = f"`{head}`{': ' if text else ''}{text}".splitlines()
        yield "- " + "\n".join([lines[0], *(f"  {line}".rstrip() for line in lines[1:])])


def is_for_users(owner, versions):
    """Tell whether to list a member, from its definitions in a class and in the class's bases."""
    first = versions[-1]
    if owner.name in ONLY:
        return first.name in ONLY[owner.name].split()
    if first.name in LEFT_OUT.split():
        return False
    if has_own_constructor(first.parent) and not any(each.docstring for each in versions):
        return False  # it only keeps an argument, which is described already
    is_enumeration = any(str(base).endswith("Enum") for base in owner.bases)
    return is_enumeration or first.labels != {"class-attribute"}


def signature(function):
    """Return a function's parameters with their defaults. The docstrings tell their types."""
    kinds, words = griffe.ParameterKind, []
    for parameter in function.parameters:
        if parameter.name in ("self", "cls"):
            continue
        if parameter.kind is kinds.keyword_only and not any(w.startswith("*") for w in words):
            words.append("*")
        if parameter.kind is kinds.var_positional:
            words.append(f"*{parameter.name}")
        elif parameter.kind is kinds.var_keyword:
            words.append(f"**{parameter.name}")
        elif parameter.default is None:
            words.append(parameter.name)
        else:
            words.append(f"{parameter.name}={parameter.default}")
    return f"({', '.join(words)})"


def prose(member):
    """Yield the paragraphs of a docstring in Markdown."""
    options = {"warnings": False, "returns_multiple_items": False, "returns_named_value": False}
    for section in member.docstring.parse("google", **options):
        match section.kind:
            case _SECTION_KINDS.text:
                yield markdown(section.value)
            case _SECTION_KINDS.parameters | _SECTION_KINDS.attributes:
                yield "\n".join(
                    f"- `{item.name}`: {one_line(item.description)}" for item in section.value
                )
            case _SECTION_KINDS.returns:
                yield f"**Returns:** {one_line(section.value[0].description).rstrip('.')}."
            case _SECTION_KINDS.raises:
                for item in section.value:
                    yield f"**Raises `{item.annotation}`:** {one_line(item.description)}"
            case _SECTION_KINDS.admonition if section.title == "Example":
                yield f"```pycon\n{section.value.contents}\n```"
            case _:
                raise ValueError(f"{member.path}: cannot write a section of kind {section.kind}")


def one_line(text):
    return markdown(" ".join(text.split()))


def markdown(text):
    return re.sub("``(.+?)``", r"`\1`", text)


if __name__ == "__main__":
    sys.stdout.buffer.write(page().encode())
