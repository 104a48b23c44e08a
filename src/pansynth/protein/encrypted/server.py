"""The server's side: a circuit, an evaluation key and a query in, an answer out. No secret key."""

import logging
from pathlib import Path

import numpy as np

from pansynth.errors import UserError
from pansynth.parallel import threads
from pansynth.protein.encrypted.arithmetic import Arithmetic
from pansynth.protein.encrypted.circuit import read_circuit
from pansynth.protein.encrypted.ckks import KEY_NAMES, Cipher, Ring
from pansynth.protein.encrypted.container import Reader, opened, writing
from pansynth.protein.encrypted.designs import INPUT_SCALE, RING_DEGREE
from pansynth.protein.encrypted.network import evaluate
from pansynth.protein.outputs import ANSWER, EVALUATION_KEY, QUERY, check_output
from pansynth.protein.shape import LETTERS

log = logging.getLogger(__name__)


def infer(compiled: Path, evaluation_key: Path, query: Path, out: Path, workers: int | None = None) -> int:
    """Batches go one after another, each over all workers. Returns the number of sequences."""
    check_output(out, ANSWER)
    circuit = read_circuit(compiled)
    with opened(evaluation_key, EVALUATION_KEY) as key, opened(query, QUERY) as file:
        file.check_same_key(key)
        if file.design != circuit.design:
            raise UserError(
                f"{query} is for circuit={file.design.name}, but {compiled} is for circuit={circuit.design.name}"
            )
        he, batches = Arithmetic(Ring(circuit.design), workers or threads()), file.batches()
        with key.parsing():
            for name in KEY_NAMES:
                he.load_key(name, key.get(name))
        for batch in range(len(batches)):  # now, and not after hours of work on the batches before
            _read_batch(file, batch, he.ring)
        with writing(
            out, ANSWER, circuit.design.name, key=key.field("key", str), rows=sum(batches)
        ) as answer:
            for batch in range(len(batches)):
                outputs = evaluate(he, circuit, _read_batch(file, batch, he.ring))
                answer.put(str(batch), np.stack([output.residues for output in outputs]))
                answer.put(f"{batch}.scales", np.array([output.scale for output in outputs]))
                if len(batches) > 1:
                    log.info("Batch %d of %d done", batch + 1, len(batches))
    return sum(batches)


def _read_batch(query: Reader, batch: int, ring: Ring) -> list[Cipher]:
    residues = query.array(str(batch), "<u4", LETTERS // 2, 2, len(ring.primes), RING_DEGREE)
    if (residues >= np.array(ring.primes)[:, None]).any():
        raise query.damaged(f"batch {batch + 1} holds no ciphertexts")
    return [Cipher(pair, INPUT_SCALE) for pair in residues]
