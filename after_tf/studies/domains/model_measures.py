"""How far texts are as an encoder sees them: by its masked-LM loss, and by a linear probe."""

from collections.abc import Callable, Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from after_tf.backbones.checkpoint import Checkpoint
from after_tf.backbones.families import load_encoder, load_tokenizer
from after_tf.data.batches import tokenize
from after_tf.data.masking import Masker
from after_tf.data.shaping import crop_like, shape_like
from after_tf.inference.keras_predictor import Forward, load_model
from after_tf.models.objectives.masked_lm import MaskedLanguageModel
from after_tf.storage.run_folder import RunFolder

FOLDS = 5
Columns = Sequence[Sequence[str]]


def masked_loss_of(checkpoint: Checkpoint, length: int, seed: int) -> Callable[[Columns], float]:
    model, tokenizer = MaskedLanguageModel(checkpoint), load_tokenizer(checkpoint, length)

    def loss(columns: Columns) -> float:
        masker = Masker(tokenizer, tokenize(tokenizer.encode, columns))
        return round(model.mean_loss(masker.for_scoring(seed)), 4)

    return loss


class Probe:
    """How well a fresh classifier tells two kinds of text apart, before and after any `run`."""

    def __init__(self, checkpoint: Checkpoint, length: int, run: RunFolder | None) -> None:
        drawn = {name: run.read_config()[name] for name in ("seed", "pooling")} if run else {}
        self._encoders = {"probe_before": load_encoder(checkpoint, **drawn)}
        if run:
            model = load_model(run)
            self._encoders["probe_after"], self._tokenizer = model.encoder, model.tokenizer
        else:
            self._tokenizer = load_tokenizer(checkpoint, length)

    def __call__(self, rows: Columns, corpus: Sequence[str]) -> dict[str, float]:
        """Both sides are cut to one shape and length."""
        texts = shape_like(corpus[: len(rows[0])], rows, crop=True)
        sides = [tokenize(self._tokenizer.encode, s) for s in (crop_like(rows, texts), texts)]
        return {
            name: round(separability(*map(Forward(encoder, encoder.width), sides)), 4)
            for name, encoder in self._encoders.items()
        }


def separability(first: np.ndarray, second: np.ndarray) -> float:
    """Cross-validated accuracy on as many rows of each, so that chance is 0.5."""
    count = min(len(first), len(second))
    probe = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=1000))
    rows, sides = np.vstack([first[:count], second[:count]]), np.repeat([0, 1], count)
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=0)
    return float(cross_val_score(probe, rows, sides, cv=folds).mean())
