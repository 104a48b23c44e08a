"""The main job: tokenize, train, generate, score."""

import copy
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from transformers import GPT2LMHeadModel

from pansynth.cohort import dna
from pansynth.errors import UserError
from pansynth.evaluation.result import Scores
from pansynth.files import read_json, write_json
from pansynth.generation.writers import write_synthetic
from pansynth.privacy.ledger import epsilon_key
from pansynth.reporting.page import write_report
from pansynth.reporting.record import RunRecord, read_run
from pansynth.runs.attack import membership_scores
from pansynth.runs.fitting import Fitting
from pansynth.runs.folder import RunFolder, claimed
from pansynth.runs.release import covered_digests
from pansynth.runs.scoring import Scoring
from pansynth.runs.showing import show, tracked
from pansynth.runs.study import Study
from pansynth.runs.trained import Trained
from pansynth.settings.commands import TrainSettings
from pansynth.training.gpt2 import save_model
from pansynth.training.likelihood import Likelihood
from pansynth.training.team import team

log = logging.getLogger(__name__)


def train(settings: TrainSettings, path: Path) -> RunRecord | None:
    """None in a process that only helps to train."""
    with team(settings.trainer) as leads:
        if not leads:
            return None
        with claimed(path, "train", settings) as folder:
            if folder.finished:
                log.info("This run has finished already.")
            else:
                _Run(settings, folder).finish()
    return read_run(path)


class _Run:
    def __init__(self, settings: TrainSettings, folder: RunFolder) -> None:
        self.settings, self.folder, self.path = settings, folder, folder.path
        self.metrics: dict[str, float] = {}
        with self._timed("tokenize"):
            self.study = study = Study(settings)
            _check_roles(study)
            self.metrics |= study.statistics()
            if settings.generation.prompt:
                study.tokenizer.prompt(
                    dna.from_text(settings.generation.prompt)
                )  # refused now, not after training
        pangenome = study.tokenizer.pangenome
        self.scoring = Scoring(
            study, as_calls=bool(study.tokenizer.grammar and pangenome and pangenome.alleles)
        )

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.metrics[f"time/{stage}_s"] = time.perf_counter() - began

    def finish(self) -> None:
        settings, study, path = self.settings, self.study, self.path
        cohort = study.cohort
        self.folder.state(
            "running", cohort=cohort.digest, families=cohort.families, releasable=settings.releasable
        )
        if settings.privacy.protects_people and not settings.releasable:
            log.warning(
                "tokenizer.graph=paper takes node cuts from private people; this run cannot be released"
            )
        study.split.write(path / "split.tsv")
        study.copy_tokenizer(path)
        with tracked(settings, path, settings.words()) as tracker:
            fitting = Fitting(study, tracker)
            with self._timed("train"):
                model, public = self._fit(fitting)
            with self._timed("generate"):
                seed = settings.seed + 2**32  # beyond `pansynth generate`, whose haplotypes are then new ones
                synthetic = Trained(model, study.tokenizer).generate(
                    settings.generation, seed, settings.trainer
                )
                write_synthetic(synthetic, path)
            with self._timed("evaluate"):
                log.info("Scoring %d haplotypes", len(synthetic))
                scores = self.scoring.scores(self.scoring.sample(synthetic))
                self.metrics |= scores.metrics | self.scoring.expressed()
                self.metrics |= Likelihood(study.tokenizer, study.corpus("test"), fitting.pass_tokens).scores(
                    model
                )
                public = public and public.to(model.device)  # type: ignore[arg-type]
                self.metrics |= membership_scores(
                    study, self.scoring.members, model, public, fitting.pass_tokens
                )
            scores = Scores(dict(sorted(self.metrics.items())), scores.plots)
            write_json(path / "metrics.json", scores.metrics)
            write_json(path / "plots.json", scores.plots)
            show(settings, tracker, scores)
        write_report([replace(read_run(path), status="finished")], [], path / "report.html")
        self.folder.state("finished", outputs=covered_digests(path))
        (path / "checkpoint.pt").unlink(missing_ok=True)

    def _fit(self, fitting: Fitting) -> tuple[GPT2LMHeadModel, GPT2LMHeadModel | None]:
        """The model, and the public one that it was fine-tuned from."""
        model, curves = fitting.plain()
        public = copy.deepcopy(model) if self.settings.privacy.noisy else None
        later = fitting.private(model, bool(curves), self.path)
        curves |= {(f"private/{key}" if key in curves else key): curve for key, curve in later.items()}
        write_json(self.path / "curves.json", curves)
        save_model(model, self.path / "model")
        self.metrics["model/parameters"] = model.num_parameters()
        ledger = read_json(self.path / "privacy.json")
        if ledger["epsilon"] is not None:
            self.metrics[epsilon_key(ledger["unit"])] = ledger["epsilon"]
        return model, public


def _check_roles(study: Study) -> None:
    privacy, split = study.settings.privacy, study.split
    if privacy.noisy and not split.private:
        raise UserError(
            f"privacy={privacy.name}: nobody is private; lower dataset.public_fraction, or use public_only"
        )
    if privacy.name == "public_only" and not split.public:
        raise UserError(
            "privacy=public_only: nobody is public; give dataset.public_path or dataset.public_samples"
        )
    log.info("People: %d public, %d private, %d test", *map(len, vars(split).values()))
