from scipy.special import softmax

from pansynth.files import atomic
from pansynth.protein.bundle import check_no_model, read_model, write_model
from pansynth.protein.metrics import prefixed, quality
from pansynth.protein.outputs import SCORES, check_output
from pansynth.protein.results import publish
from pansynth.protein.scores import write_scores
from pansynth.protein.sequences import read_fragments
from pansynth.protein.settings import PredictSettings, path_of
from pansynth.settings.config import output_dir


def run(settings: PredictSettings) -> None:
    out, export = output_dir(), path_of(settings.export)
    model = read_model(path_of(settings.model), path_of(settings.tokenizer))
    fragments = read_fragments(path_of(settings.sequences))
    for name in ("scores.csv", "probabilities.csv"):
        check_output(out / name, SCORES)
    if export:
        check_no_model(export)
        write_model(model, export)
    logits = model.predict(fragments.tokens)
    with atomic(out / "scores.csv") as scores:  # a full disk must not leave the tables of two runs
        write_scores(scores, logits)
        write_scores(out / "probabilities.csv", softmax(logits, axis=1))
    publish(prefixed("plaintext", quality(logits, fragments.labels)), out)
