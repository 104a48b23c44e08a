"""What W&B may see of a run. Unless the data is open, that is an allow-list."""

from contextlib import AbstractContextManager
from pathlib import Path

from pansynth.evaluation.result import Scores
from pansynth.reporting.figures import dot_plots
from pansynth.reporting.tracking import Tracker, tracking
from pansynth.settings.commands import CohortSettings
from pansynth.settings.config import flatten
from pansynth.settings.dataset import FILE_KEYS

# Settings that may hold a path, a name or a sequence, whoever's data it is.
_UNSAID = (
    *(f"dataset.{key}" for key in (*FILE_KEYS, "name_pattern", "preset", "always_public", "always_test")),
    *("generation.prompt", "cache_dir", "synthetic", "paf", "logger"),
)
_COVERED = ("public/", "privacy/", "time/")


def tracked(settings: CohortSettings, folder: Path, words: list[str]) -> AbstractContextManager[Tracker]:
    config = {
        key: value
        for key, value in flatten(settings).items()
        if not any(key == unsaid or key.startswith(f"{unsaid}.") for unsaid in _UNSAID)
    }
    return tracking(settings.logger, folder, "-".join([settings.dataset.name, *words]), config)


def show(settings: CohortSettings, tracker: Tracker, scores: Scores) -> None:
    if tracker.run:
        everything = settings.shows_all
        tracker.summarize(
            {key: value for key, value in scores.metrics.items() if everything or key.startswith(_COVERED)}
        )
        tracker.plot(dot_plots(scores.plots.get("synthetic" if everything else "public", {})))
