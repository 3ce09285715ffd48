"""An FMEDA in words, as JSON and as a workbook."""

from collections.abc import Iterable, Sequence
from zipfile import ZipFile

from hopwire.campaigns.results import Results
from hopwire.faults.part_rates import ILLUSTRATIVE
from hopwire.outputs import Output, Target
from hopwire.reports.remapping import remapping_lines
from hopwire.safety.fmeda import AnswerCounts, FailureMode, Fmeda, trial_counts
from hopwire.safety.metrics import Figure
from hopwire.safety.repair_loop import UnmendedFault
from hopwire.settings import duration, engineering

FIGURE_HEADER = ("figure", "estimate", "95% interval", "limit", "target")

_RATES = {
    "no_effect_fit": "no effect, FIT",
    "detected_fit": "dangerous and detected, FIT",
    "undetected_fit": "dangerous and undetected, FIT",
    "latent_fit": "latent, FIT",
    "pmhf": "PMHF, FIT",
}
_SHARES = {"diagnostic_coverage": "diagnostic coverage", "sff": "SFF", "spfm": "SPFM", "lfm": "LFM"}
_COUNTS = "vectors", "healthy_boards", "failed_self_tests", "audited", "disagreements"
_COLUMN_WIDTHS = {
    "function": 26,
    "fault": 24,
    "source": 30,
    "effect": 42,
    "detection": 20,
    "outcome": 42,
}
_USUAL_WIDTH, _FIGURE_WIDTH = 15, 32


def fmeda_facts(fmeda: Fmeda) -> dict[str, object]:
    """Return the figures for ``--json``."""
    figures: dict[str, Figure] = {key: getattr(fmeda, key) for key in _RATES | _SHARES}
    return {
        "total_fit": fmeda.total_fit,
        **{key: figure.value for key, figure in figures.items()},
        "unsolved_fit": fmeda.unsolved_fit,
        "intervals": {key: [figure.low, figure.high] for key, figure in figures.items()},
        "monitors": list(fmeda.settings.monitors),
        "target": fmeda.settings.target,
        "compliance": fmeda.compliance,
        "faulty_answers": fmeda.faulty_answers._asdict(),
        "healthy_answers": fmeda.healthy_answers._asdict(),
        **{key: getattr(fmeda, key) for key in _COUNTS},
    }


def headline(fmeda: Fmeda) -> str:
    """Say how often a wrong answer goes unnoticed, and whether that meets the target."""
    rate, target = fmeda.undetected_fit, fmeda.settings.target
    text = (
        f"Faults give wrong answers that go unnoticed at {rate.value:,.1f} FIT "
        f"({rate.low:,.1f} to {rate.high:,.1f}), of {fmeda.total_fit:,.1f} FIT in all."
    )
    if illustrative := sum(mode.fit for mode in fmeda.modes if mode.source == ILLUSTRATIVE):
        text += f" Illustrative rates make up {illustrative / fmeda.total_fit:.0%} of that."
    if fmeda.compliance is None:
        return text
    if fmeda.compliance == "not shown":
        return f"{text} The figures of {target} are not shown to be met."
    return f"{text} The figures of {target} are {fmeda.compliance}."


def figure_rows(fmeda: Fmeda) -> list[tuple[str, ...]]:
    """Return the header and a row for each figure. Limits are there only with a target."""
    limits = {limit.figure: (limit, compliance) for limit, _, compliance in fmeda.limits}
    rows: list[tuple[str, ...]] = [FIGURE_HEADER]
    for key, name in (_RATES | _SHARES).items():
        style = ".2%" if key in _SHARES else ",.1f"
        value, low, high = (format(number, style) for number in getattr(fmeda, key))
        judged = "-", "-"
        if key in limits:
            limit, compliance = limits[key]
            side = "at least" if limit.is_least else "under"
            judged = f"{side} {limit.limit:{style}}", compliance
        rows.append((name, value, f"{low} to {high}", *judged))
    return rows if limits else [row[:3] for row in rows]


def trial_rows(results: Results) -> list[tuple[str, ...]]:
    """Return a header, and for each point how many of its trials are in each class."""
    rows = zip(results.points, trial_counts(results), strict=True)
    return [
        ("trials with", *AnswerCounts._fields),
        *((point.label_with_count, *(f"{n:,}" for n in counts)) for point, counts in rows),
    ]


def remarks(fmeda: Fmeda) -> list[str]:
    """Return what was seen on healthy boards, and in the audit."""
    healthy, boards = fmeda.healthy_answers, fmeda.healthy_boards
    lines = [
        f"Of {sum(healthy):,} answers of {boards:,} healthy boards, {healthy.detected:,} raised an "
        f"alarm, and {healthy.undetected:,} were wrong and unnoticed. Those are in no rate."
    ]
    if fmeda.vectors:
        lines.append(
            f"{fmeda.failed_self_tests:,} of those boards failed the self-test "
            f"of {fmeda.vectors} vectors."
        )
    if fmeda.unsolved_fit:
        lines.append(f"{fmeda.unsolved_fit:,.2f} FIT count as undetected, as the solver failed.")
    if fmeda.audited:
        lines.append(
            f"ngspice checked {fmeda.audited} of the FMEDA's answers, "
            f"and disagreed on {fmeda.disagreements}."
        )
    else:
        lines.append("The FMEDA is from the fast engine, and is unaudited.")
    return lines


def assumptions(fmeda: Fmeda) -> list[str]:
    """Return all that the figures rest on."""
    safety = fmeda.settings
    answers = f"one of {fmeda.problems} answers" if fmeda.problems > 1 else "the answer"
    lines = [
        "This is evidence for an assessment, and no certification. The formulas and the limits "
        "come from secondary sources. A SIL's rules on architecture are not judged.",
        "Rates are constant. Decoupling capacitors, the host and common causes are left out.",
        f"A fault is dangerous if it spoils {answers} that its board gets right when new. "
        "More problems or patterns may show more faults to be so.",
        "No failure counts as safe. One that spoils no answer has no effect, even if it shows.",
        f"Latent faults were sought in {fmeda.pairs:,} pairs. Their upper bound is every fault "
        f"that never shows. The PMHF is for {duration(fmeda.lifetime)}.",
    ]
    if safety.sample:
        lines.append(
            f"{len(fmeda.modes):,} faults were tried. Each has the rate that it stands for."
        )
    if "validity" in safety.monitors:
        lines.append("The host checks each answer's bits against the problem's constraints.")
    if fmeda.vectors:
        interval = engineering(safety.test_interval, "s")
        if safety.tests_in_time:
            outcome = "and the wrong answers until then are taken to do no harm"
        else:
            outcome = "which is too late for a dangerous fault, so it only reveals latent ones"
        lines.append(f"The self-test runs every {interval}, {outcome}.")
    return lines


def write_fmeda(fmeda: Fmeda, path: Target) -> None:
    """Write an FMEDA as an .xlsx workbook, with a sheet of figures and one of failure modes.

    A board with spares has a third sheet, of the faults that remapping does not mend.

    Args:
        fmeda: What `run_fmeda` returned.
        path: The file to write.

    Raises:
        InputError: `path` must be kept, as a design must.
    """
    from openpyxl import Workbook  # it is slow to import
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter
    from openpyxl.writer.excel import ExcelWriter

    book = Workbook()
    book.properties.creator = "Hopwire"
    book.remove(book.worksheets[0])

    def add_sheet(title: str, rows: Iterable[Sequence[object]], widths: Sequence[int]) -> None:
        sheet = book.create_sheet(title)
        for row, values in enumerate(rows, start=1):
            for column, value in enumerate(values, start=1):
                cell = sheet.cell(row, column)
                if isinstance(value, str):
                    cell.value = ILLEGAL_CHARACTERS_RE.sub("", value)
                    cell.data_type = "s"  # so that no text is taken for a formula
                elif isinstance(value, float):
                    cell.value = value
        for cell in sheet[1]:
            cell.font = Font(bold=True)
        for column, width in enumerate(widths, start=1):
            sheet.column_dimensions[get_column_letter(column)].width = width
        sheet.freeze_panes = "A2"

    figures = [(name, *getattr(fmeda, key)) for key, name in (_RATES | _SHARES).items()]
    texts = [headline(fmeda), *remarks(fmeda), *assumptions(fmeda)]
    summary = [
        ("figure", "estimate", "low", "high"),
        ("all faults, FIT", fmeda.total_fit),
        *figures,
    ]
    if fmeda.remapping:
        texts += remapping_lines(fmeda.remapping)
    add_sheet("Summary", [*summary, (), *zip(texts)], [_FIGURE_WIDTH, *3 * [_USUAL_WIDTH]])
    widths = [_COLUMN_WIDTHS.get(name, _USUAL_WIDTH) for name in FailureMode._fields]
    add_sheet("FMEDA", [FailureMode._fields, *fmeda.modes], widths)
    book["FMEDA"].auto_filter.ref = book["FMEDA"].dimensions
    if fmeda.remapping:
        widths = [_COLUMN_WIDTHS.get(name, _USUAL_WIDTH) for name in UnmendedFault._fields]
        add_sheet("Not mended", [UnmendedFault._fields, *fmeda.remapping.unmended], widths)
    # Uncompressed, its author shows in its first bytes until a spreadsheet program saves it again.
    with Output.of(path).open() as file:
        ExcelWriter(book, ZipFile(file, "w")).save()
