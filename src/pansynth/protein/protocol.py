"""The competition's protocol as a user runs it: four commands, each a process, that exchange files."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from pansynth.errors import UserError
from pansynth.protein.memory import tree_bytes
from pansynth.settings.config import quoted

_SAMPLING_SHARE = 0.04  # of one core, for watching memory


def _measured(command: str, **settings: object) -> tuple[float, int]:
    """Seconds from the start of the process to its end, and its peak memory in bytes."""
    texts = {key: str(value).replace("${", "\\${") for key, value in settings.items() if value is not None}
    words = [f"{key}={quoted(text)}" for key, text in texts.items()]
    arguments = [sys.executable, "-P", "-m", "pansynth", "protein", command, *words]
    began, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as log:
        with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=log) as process:
            while process.returncode is None:
                sampled = time.thread_time()
                peak = max(peak, tree_bytes(process.pid))
                with suppress(subprocess.TimeoutExpired):
                    process.wait(max(0.05, (time.thread_time() - sampled) / _SAMPLING_SHARE))
        seconds = time.perf_counter() - began
        log.seek(0)
        said = log.read()
    if process.returncode:
        cause = (
            said.splitlines()[-1]
            if said and process.returncode > 0
            else f"it ended with status {process.returncode}"
        )
        raise UserError(f"{command} failed: {cause.removeprefix('pansynth: error: ')}")
    sys.stderr.write(said)
    return seconds, peak


def run_protocol(
    compiled: Path, design: str, sequences: Path, scores: Path, workers: int | None = None
) -> dict[str, float]:
    """Write `scores`, and return the costs. Keys and ciphertexts lie beside it until the end."""
    with tempfile.TemporaryDirectory(prefix=".exchange-", dir=scores.parent) as folder:
        files = {name: Path(folder) / name for name in ("secret_key", "evaluation_key", "query", "answer")}
        secret, public, query, answer = files.values()
        phases = {
            "keygen": _measured("keygen", circuit=design, secret_key=secret, evaluation_key=public),
            "encrypt": _measured("encrypt", sequences=sequences, secret_key=secret, out=query),
            "infer": _measured(
                "infer", compiled=compiled, evaluation_key=public, query=query, out=answer, workers=workers
            ),
            "decrypt": _measured("decrypt", answer=answer, secret_key=secret, out=scores),
        }
        sizes = {name: file.stat().st_size for name, file in (files | {"circuit": compiled}).items()}
    costs: dict[str, float] = {f"time/{name}_s": seconds for name, (seconds, _) in phases.items()}
    costs["time/end_to_end_s"] = sum(costs.values())
    if peak := max(memory for _, memory in phases.values()):
        costs["memory/peak_gb"] = peak / 1e9
    costs |= {f"bytes/{name}": size for name, size in sizes.items()}
    costs["bytes/exchanged"] = sizes["evaluation_key"] + sizes["query"] + sizes["answer"]
    costs["bytes/disk"] = sum(sizes.values()) + scores.stat().st_size
    return costs
