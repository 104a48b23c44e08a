"""The client's side: keys, encryption and decryption. It needs no weights."""

import logging
import random
import secrets
from pathlib import Path

import numpy as np

from pansynth.errors import UserError
from pansynth.files import atomic
from pansynth.protein.encrypted.circuit import CHECKS
from pansynth.protein.encrypted.ckks import KEY_NAMES, Cipher, Ring, SecretKey
from pansynth.protein.encrypted.container import Reader, opened, writing
from pansynth.protein.encrypted.designs import BATCH, INPUT_SCALE, RING_DEGREE, Design
from pansynth.protein.encrypted.layout import by_sequence, pack
from pansynth.protein.lines import check_rows
from pansynth.protein.outputs import ANSWER, EVALUATION_KEY, QUERY, SCORES, SECRET_KEY, check_output
from pansynth.protein.scores import write_scores
from pansynth.protein.sequences import read_fragments
from pansynth.protein.shape import CLASSES, TOKENS

log = logging.getLogger(__name__)

# A raw CKKS decryption, with its ciphertext, gives away the secret key. Scores get this much noise,
# and are rounded to it.
SCORE_NOISE = 0.01
MAX_LOGIT = 1000  # overflow leaves values of 2^15 and more
MAX_QUERY_ROWS = 100_000  # a query of 19 GB


def generate_keys(design: Design, secret_key: Path, evaluation_key: Path) -> None:
    for path in (secret_key, evaluation_key):
        if path.exists():
            raise UserError(f"{path}: exists, and keygen overwrites nothing; name another file")
    if secret_key.resolve() == evaluation_key.resolve():
        raise UserError(f"{secret_key}: secret_key and evaluation_key must be two files")
    secret, name = SecretKey(Ring(design)), secrets.token_hex(8)
    with atomic(secret_key) as private, atomic(evaluation_key) as public:  # neither is of use alone
        with writing(private, SECRET_KEY, design.name, key=name) as file:
            file.put("secret", secret.serialize())
        with writing(public, EVALUATION_KEY, design.name, key=name) as file:
            for part in KEY_NAMES:
                file.put(part, secret.evaluation_key(part))
        secret_key.touch(0o600, exist_ok=False)  # fails if another keygen has taken the name since


def _secret(key: Reader) -> SecretKey:
    with key.parsing():
        return SecretKey(Ring(key.design), key.get("secret"))


def encrypt(sequences: Path, secret_key: Path, out: Path) -> int:
    """Returns the number of sequences."""
    check_output(out, QUERY)
    tokens = read_fragments(sequences).tokens
    check_rows(len(tokens), sequences, MAX_QUERY_ROWS)
    with opened(secret_key, SECRET_KEY) as key:
        secret = _secret(key)
        with writing(out, QUERY, key.design.name, key=key.field("key", str), rows=len(tokens)) as query:
            for batch, start in enumerate(range(0, len(tokens), BATCH)):
                grid = tokens[start : start + BATCH].T
                pairs = [pack(grid == token, grid == token + 1) for token in range(1, TOKENS, 2)]
                query.put(
                    str(batch), np.stack([secret.encrypt(pair, INPUT_SCALE).residues for pair in pairs])
                )
    return len(tokens)


def decrypt(answer: Path, secret_key: Path, out: Path) -> np.ndarray:
    """Write the logits and return them. Rows that the circuit cannot score are NaN, and are logged."""
    check_output(out, SCORES)
    with opened(secret_key, SECRET_KEY) as key, opened(answer, ANSWER) as file:
        file.check_same_key(key)
        secret, batches = _secret(key), []
        for batch, rows in enumerate(file.batches()):
            outputs = CLASSES + len(CHECKS)
            scales = file.array(f"{batch}.scales", "<f8", outputs)
            if scales.min() < 1:
                raise file.damaged("its scales are below 1")
            residues = file.array(str(batch), "<u4", outputs, 2, len(file.design.base), RING_DEGREE)
            with file.parsing():
                slots = [secret.decrypt(Cipher(*cipher)) for cipher in zip(residues, scales, strict=True)]
            batches.append(np.array([by_sequence(values)[:rows] for values in slots]).T)
    values = np.concatenate(batches)
    logits, checks = values[:, :CLASSES], values[:, CLASSES:].real
    failures = {
        "its batch overflowed or the answer was altered": ~(np.abs(logits) < MAX_LOGIT).all(axis=1),
        **dict(zip(CHECKS, (checks > 1).T, strict=True)),
    }
    entropy = random.SystemRandom()
    noise = np.reshape([entropy.gauss() for _ in range(logits.size)], logits.shape)
    scores = np.round(logits.real / SCORE_NOISE + noise) * SCORE_NOISE
    for row in np.flatnonzero(np.any(list(failures.values()), axis=0)):
        scores[row] = np.nan
        log.warning(
            "Sequence %d is not scored: %s", row + 1, next(why for why in failures if failures[why][row])
        )
    write_scores(out, scores)
    return scores
