"""One self-contained HTML page that compares runs."""

import base64
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import jinja2

from pansynth.errors import UserError
from pansynth.files import write_text
from pansynth.reporting import measures
from pansynth.reporting.chart import Chart, colour
from pansynth.reporting.choice import Choice, choose
from pansynth.reporting.figures import run_charts
from pansynth.reporting.record import RunRecord
from pansynth.reporting.sweep import Level, grouped, lines, run_label
from pansynth.reporting.sweep_figures import against_epsilon, training_curves
from pansynth.reporting.table import RunTable, csv_text


@dataclass(frozen=True)
class Section:
    """The finished runs on one cohort. Scores on different cohorts cannot be compared."""

    name: str
    choice: Choice
    legend: list[tuple[str, str]]  # label and colour
    usefulness: list[Chart]
    disclosure: list[Chart]
    curves: list[Chart]


def write_report(runs: list[RunRecord], budgets: list[str], out: Path) -> None:
    """Write the page, and its table beside it as CSV. `budgets` are sentences on the composed ε."""
    table = out.with_suffix(".csv")
    if table == out or out.is_dir():
        raise UserError(f"{out}: the report needs a file name such as report.html")
    runs = sorted(runs, key=lambda run: (run.cohort, Level.of(run), run.name))
    finished = [run for run in runs if run.status == "finished"]
    cohorts = grouped(finished, lambda run: run.cohort)
    sections = [_section(members, len(cohorts) > 1) for members in cohorts.values()]
    csv = csv_text(runs)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pansynth.reporting", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("page.html").render(
        runs=finished,
        unfinished=[run for run in runs if run.status != "finished"],
        private=not all(run.open for run in runs),
        sections=sections,
        chosen=[section.choice.run.folder for section in sections if section.choice.run],
        budgets=budgets,
        table=RunTable.of(finished),
        details=[(run_label(run), measures.ScoreTable.of(run.metrics), _charts(run)) for run in finished],
        csv=base64.b64encode(csv.encode()).decode(),
        csv_name=table.name,
        plotly=(resources.files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8"),
    )
    write_text(table, csv)
    write_text(out, page)


def _section(runs: list[RunRecord], one_of_many: bool) -> Section:
    found = lines(runs)
    name = str(runs[0].settings.get("dataset.name", "cohort"))
    alignment = measures.alignment_measures((key for run in runs for key in run.metrics), longest_only=True)

    def panels(*shown: measures.Measure) -> list[Chart]:
        return [panel for measure in shown if (panel := against_epsilon(found, measure))]

    return Section(
        f"{name} ({runs[0].cohort[:8]})" if one_of_many else name,
        choose(found),
        [(line.label, colour(number)) for number, line in enumerate(found)],
        panels(*measures.USEFULNESS[:3], *alignment[-1:]),
        panels(measures.MEMBERSHIP, measures.COPIES, measures.STRETCH, measures.GAP),
        training_curves(found),
    )


def _charts(run: RunRecord) -> list[Chart]:
    try:
        return run_charts(run.plots)
    except (AttributeError, KeyError, TypeError, ValueError, IndexError) as error:
        raise UserError(f"{run.folder / 'plots.json'}: not as pansynth writes it") from error
