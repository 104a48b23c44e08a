"""What runs have spent of each person's privacy, alone and together."""

import csv
from dataclasses import asdict
from pathlib import Path

from pansynth.files import digest, read_json, reading, write_json
from pansynth.privacy.composition import Spending, Total, compose, names_in
from pansynth.reporting.record import RunRecord
from pansynth.reporting.sweep import grouped
from pansynth.validation import validated

FORMAT_VERSION = 1


def spending_of(run: RunRecord) -> Spending:
    with reading(run.folder / "split.tsv") as stream:
        rows = list(csv.reader(stream, delimiter="\t"))
    public, private = (
        frozenset("\t".join([row[0], *run.families.get(row[0], [])]) for row in rows if row[1:] == [role])
        for role in ("public", "private")
    )
    if not run.releasable:
        return Spending(frozenset(), public | private, (), 0.0)
    mechanisms = [*[run.privacy] * bool(run.privacy.get("steps")), *run.privacy.get("further_mechanisms", [])]
    spent = {"mechanisms": mechanisms, "delta": run.privacy.get("delta") or 0.0}
    return validated(
        Spending, {"protected": private, "exposed": public, **spent}, run.folder / "privacy.json"
    )


def identifier(run: RunRecord, spending: Spending) -> str:
    """The same for copies of a folder, and different for two runs that each drew noise."""
    return digest(run.privacy.get("token"), sorted(spending.protected), sorted(spending.exposed))[:32]


def sentence(total: Total, what: str) -> str:
    exposed = (
        f" For {total.exposed:,} people who are public, unprotected or grouped otherwise in one of them, ε is infinite."
        * bool(total.exposed)
    )
    if not total.protected:
        return f"Together, {what} protect nobody.{exposed}"
    delta = f" at δ = {total.delta:.2g}" * bool(total.epsilon)
    people = f"each of {total.protected:,} private people"
    return f"Together, {what} spend at most ε = {total.epsilon:.3g}{delta} on {people}.{exposed}"


def budgets(runs: list[RunRecord]) -> list[str]:
    """A sentence for each cohort. Unfinished runs count, and so do runs on other files with the same people."""
    spent = {run.folder: spending_of(run) for run in runs if (run.folder / "split.tsv").exists()}
    counted = [run for run in runs if run.folder in spent]
    sentences = []
    for members in grouped(counted, lambda run: run.cohort).values():
        people = frozenset().union(*(spent[run.folder].people for run in members))
        names = names_in(people)
        related = [run for run in counted if names & names_in(spent[run.folder].people)]
        distinct = {identifier(run, spent[run.folder]): spent[run.folder] for run in related}
        name = members[0].settings.get("dataset.name", "this cohort")
        what = f"the {len(related)} runs on the people of {name}"
        sentences.append(sentence(compose(list(distinct.values()), people), what))
    return sentences


def register(registry: Path, run: RunRecord) -> Total:
    """Add a run to the record of releases. Gives the total, over that record, for its private people."""
    spending = spending_of(run)
    registry.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds names
    entry = asdict(spending) | {"protected": sorted(spending.protected), "exposed": sorted(spending.exposed)}
    write_json(registry / f"{identifier(run, spending)}.json", {"format_version": FORMAT_VERSION, **entry})
    paths = sorted(registry.glob("[0-9a-f]*.json"))
    released = [validated(Spending, read_json(path, FORMAT_VERSION), path) for path in paths]
    names = names_in(spending.protected)
    return compose([other for other in released if names_in(other.people) & names], spending.protected)
