"""`TextClassifier`: what `train` does, as a scikit-learn estimator."""

import dataclasses
import gc
import tempfile
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from after_tf.api import Run
from after_tf.config.data_options import FileOptions
from after_tf.config.option import PathLike, options_of
from after_tf.config.run_config import RUN_OPTIONS, RunConfig
from after_tf.data.estimator_input import Classes, labelled_columns
from after_tf.errors import InputError
from after_tf.evaluation.predictions import Predictions
from after_tf.inference.given_texts import is_table, listed_texts, table_texts
from after_tf.reports.method_notes import self_training_note, unlabelled_refused
from after_tf.reports.wording import acceptance_sentence
from after_tf.runtime import import_tensorflow
from after_tf.storage import disk
from after_tf.storage.run_folder import RunFolder
from after_tf.training.launch import launch
from after_tf.training.plan import plan_run

if TYPE_CHECKING:
    from after_tf.inference.keras_predictor import KerasPredictor

_ABOUT_X = ("text_columns", "entity_column", "group_column", "time_column")
_KEPT_OF_FILES = (*_ABOUT_X, "keep_leaks", "normalize_tweets")
_REPLACED = {*options_of(FileOptions), "task", "output_dir"} - {*_KEPT_OF_FILES}
_DEFAULTS = {f.name: f.default for f in dataclasses.fields(RunConfig) if f.name not in _REPLACED}
_CHANGED_ROWS = ("empty_text", "missing_label", "label_spelling")

# scikit-learn reads an estimator's parameters from the signature of its __init__.
_Parameters: Any = dataclasses.make_dataclass(
    "_Parameters",
    [
        *((name, RUN_OPTIONS[name].annotation, value) for name, value in _DEFAULTS.items()),
        ("verbose", bool, False),
    ],
    kw_only=True,
    eq=False,
    repr=False,
)


class _WithoutTest(RunConfig):
    """Testing is the caller's business, as it is for a `train` that is given --test_file."""

    splits_off_test = False


class TextClassifier(ClassifierMixin, BaseEstimator, _Parameters):
    """Fine-tunes a text classifier, and keeps it in memory until `save`.

    Its parameters are the flags of `train`, less those about files and labels, and `verbose`.
    `X` is a list of texts or pairs, a Series, a DataFrame or a Dataset. `y` has a label for each
    row or, for multi-label, a list of labels or a row of zeros and ones.

    Attributes:
        classes_: The labels, in the order of the columns of `predict_proba`.
        checks_: What the checks of the data found, as in a run's checks.json.
        model_: The Keras model.
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Rows without a text or a label are left out, with a warning."""
        parameters = {name: _native(getattr(self, name)) for name in _DEFAULTS}
        classes = Classes.of(y)
        data = labelled_columns(X, classes, {name: parameters[name] for name in _ABOUT_X})
        # The earlier model goes first, so that there are never two.
        for name in ("classes_", "checks_", "model_", "_predictor"):
            self.__dict__.pop(name, None)
        with tempfile.TemporaryDirectory(prefix="after_tf-") as scratch:
            plan = plan_run(_WithoutTest(**parameters | data, output_dir=scratch))
            places = classes.places(plan.identity.get("label_values", plan.data.task.label_names))
            for finding in plan.findings:
                if finding.check in _CHANGED_ROWS:
                    warnings.warn(finding.message, stacklevel=2)
            import_tensorflow()
            from after_tf.training.fine_tuning import train
            from after_tf.training.progress import Progress

            gc.collect()  # Models are cycles of references, and Python cannot see their size.
            trained = train(plan, Progress(quiet=not self.verbose))
            stored = plan.folder.read_config()
            if trained.task.min_precision and trained.task.min_confidence is None:
                warnings.warn(acceptance_sentence(stored["acceptance"]), stacklevel=2)
            if unlabelled_refused(stored):
                warnings.warn(str(self_training_note(stored)), stacklevel=2)
            plan.folder.drop_checkpoint_weights()
            files = (path for path in sorted(Path(scratch).rglob("*")) if path.is_file())
            self._records = {path.relative_to(scratch): path.read_bytes() for path in files}
            self.checks_ = disk.read_json(plan.folder.checks)
        gc.collect()
        self._plan, self._task, self._classes, self._places = plan, trained.task, classes, places
        self.model_, self._predictor, self.classes_ = trained.model, trained, classes.values
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The labels, in the form and type of `y`."""
        predictions = self._predict(X)
        if predictions.task.task_type.one_class_a_row:
            return self.classes_[self._places[predictions.decisions]]
        return self._classes.from_indicators(self._by_class(predictions.decisions))

    def predict_proba(self, X: Any) -> np.ndarray:
        """A calibrated probability for each row and each of `classes_`."""
        return self._by_class(self._predict(X).values)

    def predict_confidence(self, X: Any) -> np.ndarray:
        """About the chance that each row's answer is right."""
        return self._predict(X).confidence

    def predict_accepted(self, X: Any) -> np.ndarray:
        """Whether each row's answer is sure enough for `min_precision`."""
        predictions = self._predict(X)
        if not predictions.task.min_precision:
            raise InputError("Answers are accepted only by a model fitted with min_precision.")
        return predictions.accepted

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that are answered exactly right."""
        answers = self.predict(X)
        if self._classes.are_listed:
            right = [set(a) == set(b) for a, b in zip(answers, y, strict=True)]
            return float(np.average(right, weights=sample_weight))
        return float(accuracy_score(y, answers, sample_weight=sample_weight))

    def save(self, output_dir: PathLike) -> Run:
        """Writes a run folder with its verified export and report, for `load` and the commands."""
        check_is_fitted(self, "model_")
        from after_tf.training.fine_tuning import save_model

        folder = RunFolder(disk.local_path(output_dir))
        plan = dataclasses.replace(self._plan, folder=folder)
        with folder.claim(plan.identity):
            if not folder.model.exists():
                # config.json comes first, since a folder that lacks it is taken for someone else's.
                for name in sorted(self._records, key=lambda n: n.name != folder.config.name):
                    with disk.staged(folder.path / name) as partial:
                        partial.write_bytes(self._records[name])
                save_model(plan, self._keras_predictor())
        launch(plan, quiet=not self.verbose)
        return Run(folder.path)

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in super().__getstate__().items() if k != "_predictor"}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.classifier_tags.multi_label = True
        return tags

    def _predict(self, X: Any) -> Predictions:
        check_is_fitted(self, "model_")
        texts = table_texts(X, self._task, None) if is_table(X) else listed_texts(X, self._task)
        if not texts[0]:
            return Predictions(self._task, np.zeros((0, self._task.num_outputs)))
        return self._keras_predictor()(texts)

    def _keras_predictor(self) -> "KerasPredictor":
        """Its traced function cannot be copied, so a copy of the estimator makes another."""
        from after_tf.inference.keras_predictor import KerasPredictor

        if "_predictor" not in vars(self):
            self._predictor = KerasPredictor(self.model_, self._task)
        return self._predictor

    def _by_class(self, values: np.ndarray) -> np.ndarray:
        """A class that no usable row had gets zeros."""
        found = np.zeros((len(values), len(self.classes_)), values.dtype)
        found[:, self._places] = values
        return found


def _native(value: Any) -> Any:
    """A search draws its values from NumPy."""
    return value.item() if isinstance(value, np.generic) else value
