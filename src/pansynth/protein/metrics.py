"""Accuracy, microAUC and agreement, with 95% bounds. A row that is not scored counts as wrong."""

import numpy as np
from scipy.special import betaincinv, softmax

from pansynth.protein.scores import MAX_SCORE, scored_rows
from pansynth.protein.shape import CLASSES

RESAMPLES = 400
_MAX_RESAMPLED = 2000  # rows; beyond that the bounds are narrow and slow


def micro_auc(scores: np.ndarray, labels: np.ndarray) -> float:
    """The competition's figure. The true family of an unscored row ranks below every real score."""
    scored, truth = scored_rows(scores), np.eye(CLASSES, dtype=bool)[labels]
    filled = np.where(scored[:, None], scores, -MAX_SCORE * (1 + truth))
    true, others = np.sort(filled[truth]), np.sort(filled[~truth])
    below, up_to = np.searchsorted(others, true, "left"), np.searchsorted(others, true, "right")
    return float((below + up_to).mean() / 2 / len(others))  # a tie counts as half


def are_probabilities(scores: np.ndarray) -> bool:
    rows = scores[scored_rows(scores)]
    return bool(len(rows) and rows.min() >= 0 and np.allclose(rows.sum(axis=1), 1, atol=0.02))


def _share(name: str, scores: np.ndarray, expected: np.ndarray) -> dict[str, float]:
    hits = scored_rows(scores) & (scores.argmax(axis=1) == expected)
    right, wrong = hits.sum(), (~hits).sum()
    low = betaincinv(right, wrong + 1, 0.025) if right else 0  # Clopper–Pearson
    high = betaincinv(right + 1, wrong, 0.975) if wrong else 1
    return {name: float(hits.mean()), f"{name}_low": float(low), f"{name}_high": float(high)}


def quality(scores: np.ndarray, labels: np.ndarray | None) -> dict[str, float]:
    """Of logits or of probabilities. Without labels there are only the counts."""
    found: dict[str, float] = {"sequences": len(scores), "unscored": int((~scored_rows(scores)).sum())}
    if labels is None:
        return found
    found |= _share("accuracy", scores, labels)
    if not are_probabilities(scores):
        found["micro_auc"] = micro_auc(scores, labels)
        scores = softmax(np.where(scored_rows(scores)[:, None], scores, np.nan), axis=1)
    return found | {"micro_auc_probabilities": micro_auc(scores, labels)}


def comparison(scores: np.ndarray, exact: np.ndarray, labels: np.ndarray | None) -> dict[str, float]:
    """How near `scores` come to the plaintext model's logits."""
    found = _share("agreement", scores, exact.argmax(axis=1))
    if are_probabilities(scores):
        return found
    if (scored := scored_rows(scores)).any():
        errors = np.abs(scores - exact)[scored]
        found |= {
            "logit_rms_error": float(np.sqrt(np.mean(errors**2))),
            "logit_max_error": float(errors.max()),
        }
    if labels is None:
        return found

    def loss(rows: np.ndarray) -> float:
        return micro_auc(exact[rows], labels[rows]) - micro_auc(scores[rows], labels[rows])

    found["micro_auc_loss"] = loss(np.arange(len(scores)))
    if len(scores) <= _MAX_RESAMPLED:
        samples = np.random.default_rng(0).integers(len(scores), size=(RESAMPLES, len(scores)))
        low, high = np.quantile([loss(rows) for rows in samples], [0.025, 0.975])
        found |= {"micro_auc_loss_low": float(low), "micro_auc_loss_high": float(high)}
    return found


def prefixed(prefix: str, metrics: dict[str, float]) -> dict[str, float]:
    return {f"{prefix}/{name}": value for name, value in metrics.items()}


def as_text(metrics: dict[str, float]) -> str:
    """A line for each figure, with its bounds beside it."""
    lines = []
    for name, value in metrics.items():
        if not name.endswith(("_low", "_high")):
            low, high = metrics.get(f"{name}_low"), metrics.get(f"{name}_high")
            shown = f"{value:,}" if isinstance(value, int) else f"{value:.4f}"
            lines.append(f"{name:<36}{shown:>14}" + ("" if low is None else f"  ({low:.4f} to {high:.4f})"))
    return "\n".join(lines)
