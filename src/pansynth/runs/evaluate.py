"""Scores for haplotypes from anywhere."""

from pathlib import Path

from pansynth.cache import Cache
from pansynth.cohort.cohort import Haplotype, Reader
from pansynth.cohort.fragments import joined
from pansynth.cohort.people import Naming
from pansynth.cohort.presets import locate
from pansynth.cohort.variants import Locus
from pansynth.evaluation.scores import Scores, paf_scores
from pansynth.generation.synthetic import Synthetic
from pansynth.runs.scoring import Scoring
from pansynth.runs.study import Study
from pansynth.settings.commands import CohortSettings, EvaluateSettings, TrainSettings
from pansynth.settings.inputs import format_of
from pansynth.settings.pipeline import PrivacySettings


def evaluate(settings: EvaluateSettings) -> Scores:
    path = Path(settings.synthetic).expanduser()
    if not settings.paf:
        return score(settings, path)
    lengths = {haplotype.name: haplotype.length() for haplotype in _read(settings, path, None)}
    return paf_scores(Path(settings.paf).expanduser(), lengths)


def score(settings: CohortSettings, haplotypes: Path | Synthetic) -> Scores:
    """The controls walk the graph of all training people, and all of those count as members."""
    shared = {key: getattr(settings, key) for key in ("cache_dir", "dataset", "evaluation")}
    study = Study(TrainSettings(**shared, privacy=PrivacySettings(name="none")))
    locus = study.cohort.locus
    if isinstance(haplotypes, Synthetic):
        scoring = Scoring(study, as_calls=bool(haplotypes.alleles and haplotypes.alleles.locus == locus))
        sample = scoring.sample(haplotypes)
    else:
        found = _read(settings, haplotypes, locus)
        scoring = Scoring(study, as_calls=format_of(haplotypes) == "vcf" and locus is not None)
        sample = scoring.sampling.of_haplotypes(joined(found, scoring.locus_length))
    return scoring.scores(sample)


def _read(settings: CohortSettings, path: Path, locus: Locus | None) -> list[Haplotype]:
    kind, dataset = format_of(path), settings.dataset
    reference = locate(dataset, "reference") if kind == "vcf" else None
    reader = Reader(Cache(Path(settings.cache_dir)), Naming({}, None), reference, dataset.region, locus)
    return reader.read(path, kind, guess_people=True)
