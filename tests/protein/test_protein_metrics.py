import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import binomtest

from pansynth.protein.metrics import comparison, micro_auc, quality

LABELS = np.arange(50) % 25
LOGITS = np.random.default_rng(0).normal(size=(50, 25)) + 2 * np.eye(25)[LABELS]


def test_micro_auc_is_the_share_of_pairs_in_the_right_order():
    truth = np.eye(25, dtype=bool)[LABELS]
    assert micro_auc(LOGITS, LABELS) == pytest.approx(np.mean(LOGITS[truth][:, None] > LOGITS[~truth]))


def test_a_tie_counts_as_half():
    truth, scores = np.eye(25, dtype=bool)[LABELS], LOGITS.round()
    assert micro_auc(scores, LABELS) == pytest.approx(
        np.mean(np.sign(scores[truth][:, None] - scores[~truth]) + 1) / 2
    )


@pytest.mark.parametrize("right", [0, 1, 30, 50])
def test_bounds_are_clopper_and_pearsons(right):
    found = quality(5 * np.eye(25)[(LABELS + (np.arange(50) >= right)) % 25], LABELS)
    assert (found["accuracy_low"], found["accuracy_high"]) == pytest.approx(
        binomtest(right, 50).proportion_ci()
    )


def test_an_unscored_row_counts_as_wrong():
    perfect = 5 * np.eye(25)[LABELS]
    scores = np.where(np.arange(50)[:, None] == 0, np.nan, perfect)  # argmax would give it label 0
    found = quality(scores, LABELS) | comparison(scores, perfect, LABELS)
    assert (found["unscored"], found["accuracy"], found["agreement"]) == (1, 0.98, 0.98)
    assert [found["micro_auc"], found["micro_auc_probabilities"]] == pytest.approx([0.98, 0.98])
    assert found["agreement_low"] == pytest.approx(0.8935, abs=1e-4)
    assert found["micro_auc_loss_low"] <= found["micro_auc_loss"] < found["micro_auc_loss_high"]


@pytest.mark.parametrize("score", [np.nan, np.inf, -1e300])
def test_nothing_scored_gives_finite_figures(score):
    scores = np.full((50, 25), score)
    found = quality(scores, LABELS) | comparison(scores[:5], LOGITS[:5], None)
    assert found["accuracy"] == found["micro_auc"] == found["agreement"] == 0
    assert np.isfinite(list(found.values())).all()


def test_probabilities_are_not_taken_for_logits():
    found = quality(softmax(LOGITS, axis=1), LABELS) | comparison(softmax(LOGITS, axis=1), LOGITS, LABELS)
    assert found["micro_auc_probabilities"] == quality(LOGITS, LABELS)["micro_auc_probabilities"]
    assert found["agreement"] == 1 and not {"micro_auc", "logit_rms_error"} & set(found)
