"""Generated haplotypes against a study's people, each score beside the controls'."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from statistics import fmean

import numpy as np

from pansynth.cohort.fragments import first_whole, joined
from pansynth.cohort.ragged import Ragged
from pansynth.cohort.variants import Calls
from pansynth.errors import UserError
from pansynth.evaluation.sample import Sample
from pansynth.evaluation.sampling import Sampling
from pansynth.evaluation.scores import Scorer, Scores
from pansynth.files import read_json, write_json
from pansynth.generation.synthetic import Synthetic
from pansynth.runs.study import Study
from pansynth.tokenizers.base import WalkTokenizer
from pansynth.tokenizers.mosaic import POPULATION_RECOMBINATION, first_order_walks, mosaics

_BANDS = {"rare": (0, 0.01), "low": (0.01, 0.05), "common": (0.05, 0.5)}  # of minor allele frequency
_CONTROL_BASES = 400e6  # in all draws of one control, when each haplotype must be aligned for its SNPs


class Scoring:
    """`as_calls` says that the haplotypes to be scored are calls on the cohort's locus."""

    def __init__(self, study: Study, as_calls: bool) -> None:
        self.study, self.settings = study, study.settings.evaluation
        cohort, split = study.cohort, study.split
        if not split.people(self.settings.against):
            raise UserError(f"evaluation.against={self.settings.against}: nobody has that role")
        # It is public if anyone is, so public scores depend on nobody else.
        reference = (
            np.frombuffer(cohort.locus.bases, np.uint8)
            if cohort.locus
            else first_whole(study.haplotypes("public" if split.public else "all")).bases()
        )
        self.locus_length = len(reference)
        self._haplotypes = joined(study.haplotypes("all"), self.locus_length)
        self.sampling = Sampling(
            reference, as_calls and all(isinstance(h.store, Calls) for h in cohort.haplotypes)
        )
        self.members = "private" if split.private and study.settings.privacy.name != "none" else "train"

    @cached_property
    def _everyone(self) -> Sample:
        return self.sampling.of_haplotypes(self._haplotypes)

    def real(self, group: str) -> Sample:
        people = set(self.study.split.people(group))
        return self._everyone.take(np.flatnonzero([h.individual in people for h in self._haplotypes]))

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(
            self.real("test"), self.real(self.settings.against), self.real(self.members), self.settings
        )

    def sample(self, synthetic: Synthetic) -> Sample:
        if synthetic.alleles and synthetic.tokenizer.pangenome:
            return self.sampling.of_walks(synthetic.people, synthetic.tokenizer.pangenome, synthetic.walk)
        return self.sampling.of_bases(synthetic.people, synthetic.bases)

    def scores(self, sample: Sample) -> Scores:
        """Its plots are by sample: `synthetic`, each control, and `public` for the one against public people."""
        own, covered = self._all(sample), self._public(sample)
        plots = {"synthetic": own.plots, "public": covered.plots}
        return Scores(own.metrics | covered.metrics, plots) | self._controls(sample.individuals)

    def _public(self, sample: Sample) -> Scores:
        """Against public people alone, so they may be shown wherever the sample may."""
        if not self.study.split.public:
            return Scores()
        public = self.real("public")
        scorer = Scorer(public, public, None, self.settings)
        scores = scorer.alignment(sample) | scorer.usefulness(sample)
        return Scores({f"public/{key}": value for key, value in scores.metrics.items()}, scores.plots)

    def expressed(self) -> dict[str, float]:
        """By frequency, the share of the test people's SNPs that survive in their tokens."""
        tokenizer, rows = self.study.tokenizer, [row for row in self.study.corpus("test").tokens if len(row)]
        if not isinstance(tokenizer, WalkTokenizer) or not rows:
            return {}
        kept = self.sampling.of_walks(
            np.arange(len(rows)), tokenizer.pangenome, lambda row: tokenizer.walk(rows[row][1:-1])
        )
        truth = self.real("test")
        sites, counts = np.unique(truth.snps.values, return_counts=True)
        minor, found = np.minimum(counts, len(truth) - counts) / len(truth), np.isin(sites, kept.snps.values)
        bands = {
            name: (minor > low) & (minor <= high) for name, (low, high) in (_BANDS | {"all": (0, 1)}).items()
        }
        return {
            f"tokens/expressed/{name}": float(found[band].mean())
            for name, band in bands.items()
            if band.any()
        }

    def _all(self, sample: Sample) -> Scores:
        return (
            self._scorer.alignment(sample) | self._scorer.usefulness(sample) | self._scorer.disclosure(sample)
        )

    def _controls(self, people: np.ndarray) -> Scores:
        def make(folder: Path) -> None:
            found = {"real": self._real_control(len(people)), **dict(self._walked_controls(people))}
            metrics = {
                f"control/{name}/{key}": value
                for name, s in found.items()
                for key, value in s.metrics.items()
            }
            write_json(
                folder / "scores.json",
                {"metrics": metrics, "plots": {name: s.plots for name, s in found.items()}},
            )

        if not self.settings.control_draws:
            return Scores()
        study, how = self.study, (asdict(self.settings), self.members, self.sampling.by_calls)
        key = study.key("public", "private", "test"), how, people.tolist()
        return Scores(**read_json(study.cache.stage("controls", key, make) / "scores.json"))

    def _real_control(self, count: int) -> Scores:
        """Held-out people for alignment and disclosure; for usefulness, as many training haplotypes."""
        train, test, scorer = self.real("train"), self.real("test"), self._scorer
        if self.settings.against == "all":  # or each would find itself
            scorer = Scorer(test, train, None, self.settings)
        disclosure = self._scorer.disclosure(test).metrics
        scores = scorer.alignment(train if self.settings.against == "test" else test)
        scores |= Scores({key: value for key, value in disclosure.items() if "_gap" not in key})
        draws = []
        for seed in range(self.settings.control_draws if count < len(train) else 1):
            order = np.random.default_rng(seed).permutation(train.individuals.max() + 1)[train.individuals]
            draws.append(self._scorer.usefulness(train.take(np.argsort(order, kind="stable")[:count])))
        return scores | _mean(draws)

    def _walked_controls(self, people: np.ndarray) -> Iterator[tuple[str, Scores]]:
        tokenizer = self.study.tokenizer
        pangenome, routes = tokenizer.pangenome, tokenizer.routes
        if pangenome is None or routes is None:
            return
        donors, count = self.study.walks("public"), len(people)
        steps = 4 * max(len(routes.defaults), donors.lengths.max(initial=0))
        makers = {"walk": lambda seed: first_order_walks(routes, count, seed, steps)}
        if len(donors):
            makers["mosaic"] = lambda seed: mosaics(
                pangenome.graph, routes, donors, count, seed, POPULATION_RECOMBINATION
            )
        affordable = (
            np.inf if self.sampling.by_calls else max(1, _CONTROL_BASES // (count * tokenizer.extent.longest))
        )
        for name, maker in makers.items():
            draws = []
            for seed in range(int(min(self.settings.control_draws, affordable))):
                walks = Ragged.of(maker(seed + 1))
                sample = self.sampling.of_walks(people[: len(walks)], pangenome, walks.__getitem__)
                draws.append(self._scorer.usefulness(sample) if seed else self._all(sample))
            yield name, _mean(draws)


def _mean(draws: list[Scores]) -> Scores:
    """Each score over the draws that have it, with the first draw's plots."""
    means = {key: fmean(d.metrics[key] for d in draws if key in d.metrics) for key in draws[0].metrics}
    return Scores(means, draws[0].plots)
