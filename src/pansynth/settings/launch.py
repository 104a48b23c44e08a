"""Check every job of a command line, then let Hydra run them."""

import argparse
import gc
import logging
import math
import os
import sys
import traceback
from contextlib import suppress
from functools import cache
from importlib import import_module
from itertools import islice
from types import ModuleType
from typing import NoReturn

import hydra
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import RunMode
from omegaconf import DictConfig

from pansynth.errors import UserError
from pansynth.files import digest
from pansynth.settings.config import CONF, composed, quoted, refusing, spelled, to_settings
from pansynth.settings.help import help_text

_MAX_JOBS = 10_000


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(message)


def launch(command: str, schema: type, arguments: list[str]) -> None:
    parser = _Parser(add_help=False)
    parser.add_argument("words", nargs="*")
    parser.add_argument("-h", "--help", action="store_true")
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("-c", "--cfg", choices=["job", "hydra", "all"])
    parser.add_argument("-cd", "--config-dir")
    flags = parser.parse_intermixed_args(arguments)
    words = flags.words
    if listed := getattr(schema, "POSITIONAL", None):
        paths = [word for word in words if "=" not in word or os.path.exists(word)]
        words = [word for word in words if word not in paths]
        words += [f"{listed}=[{','.join(map(quoted, paths))}]"] if paths else []
    overrides = spelled(words, schema, flags.multirun)

    if flags.help:
        print(help_text(command, schema, composed(command, schema, overrides, flags.config_dir)))
        return
    if not flags.cfg:
        with refusing(schema):
            parsed = OverridesParser.create().parse_overrides(overrides)
            sweeps = (o.sweep_string_iterator() for o in parsed if o.is_discrete_sweep())
            if math.prod(len(list(islice(values, _MAX_JOBS + 1))) for values in sweeps) > _MAX_JOBS:
                raise UserError(f"the sweep has over {_MAX_JOBS:,} jobs")
            jobs = BasicSweeper.split_arguments(parsed, None)[0]
        for job in jobs:
            settings = to_settings(composed(command, schema, job, flags.config_dir))
        if (
            flags.multirun
            and hasattr(settings, "logger")
            and not any("logger.group=" in word for word in overrides)
        ):
            overrides.append(f"logger.group=sweep-{digest(sorted(overrides))[:8]}")

    failures: list[Exception] = []

    def task(config: DictConfig) -> None:
        try:
            _run_job(command, config)
        except (UserError, OSError, MemoryError) as error:
            if HydraConfig.get().mode == RunMode.MULTIRUN:
                raise
            failures.append(error)  # Hydra would print a line of its own before ours

    argv = sys.argv
    sys.argv = [f"pansynth {command}", *overrides, *["--multirun"] * flags.multirun]
    sys.argv += ["--cfg", flags.cfg] if flags.cfg else []
    sys.argv += ["--config-dir", flags.config_dir] if flags.config_dir else []
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises, and does not print, what a job raised
    try:
        with refusing(schema):
            hydra.main(str(CONF), command.replace(" ", "/"), version_base="1.3")(task)()
    finally:
        sys.argv = argv
    if failures:
        raise failures[0]


@cache
def _imported(name: str) -> ModuleType:
    """Modules are never garbage, and searching torch's for some would take two seconds of each command."""
    gc.collect()
    gc.disable()
    try:
        return import_module(name)
    finally:
        gc.freeze()
        gc.enable()


def _run_job(command: str, config: DictConfig) -> None:
    log = logging.getLogger("pansynth")
    log.setLevel(logging.INFO)
    log.handlers, log.propagate = [logging.StreamHandler()], False
    settings = to_settings(config)
    job = HydraConfig.get()
    sweeping = job.mode == RunMode.MULTIRUN
    if sweeping:
        log.info("Job %d: %s", job.job.num + 1, " ".join(job.overrides.task))
    try:
        _imported(f"pansynth.commands.{command.replace(' ', '.')}").run(settings)
    except Exception as error:
        if sweeping:  # Hydra goes on to the next job, and at the end raises only the first failure
            known = isinstance(error, UserError | OSError | MemoryError)
            log.error("Job %d failed: %s", job.job.num + 1, error if known else traceback.format_exc())
        if not os.path.samefile(job.runtime.output_dir, "."):
            with suppress(OSError):
                os.rmdir(job.runtime.output_dir)  # Hydra made it; it goes only if nothing was written
        raise
