"""The Python API: train a run, or open one, and use it."""

import abc
import functools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from after_tf.config.in_memory import (
    InMemory,
    Source,
    as_labelled_source,
    as_labelled_sources,
    as_source,
)
from after_tf.config.option import PathLike, as_list
from after_tf.config.run_config import RunConfig, ThresholdOptions
from after_tf.data.tables.writing import require_format, write_table
from after_tf.data.task import Task
from after_tf.errors import InputError
from after_tf.evaluation.predictions import Predict, Predictions
from after_tf.inference.answers import Answerer
from after_tf.inference.file_prediction import predict_file
from after_tf.inference.frames import answers_frame, chosen_frame
from after_tf.inference.given_texts import is_table, listed_texts, table_texts
from after_tf.runtime import import_tensorflow
from after_tf.serving.onnx.folder import EXPORT_AGAIN, OnnxFolder, require_packages
from after_tf.storage import disk
from after_tf.storage.run_folder import RunFolder
from after_tf.training.interruption import cleaning_up_on_sigterm
from after_tf.training.launch import launch
from after_tf.training.plan import plan_run

if TYPE_CHECKING:
    import pandas as pd

    from after_tf.inference.explanations import Neighbours
    from after_tf.inference.file_evaluation import TrainingRecord
    from after_tf.models.after_model import AfterModel
    from after_tf.serving.versions import Version


class Reading(TypedDict, total=False):
    """How to read a file, where its content leaves that unclear. As the flags of these names."""

    text_columns: str | Sequence[str] | None
    file_format: str | None
    encoding: str | None
    separator: str | None
    quoting: str | None
    skip_rows: int | None
    header: bool | None
    sheet: str | None
    skip_bad_rows: bool


def fine_tune(config: RunConfig, *, quiet: bool = False) -> "Run | Any":
    """Trains, or resumes, the run that `config` describes, through to a verified export.

    Among several workers, all but the chief get None.
    """
    plan = plan_run(config)
    return Run(plan.folder.path) if launch(plan, quiet=quiet) else None


def load(run_dir: PathLike) -> "Run | Any":
    """Opens a finished run, an ONNX export, a serving folder's newest version, or one version."""
    path = disk.local_path(run_dir)
    if OnnxFolder(path).record.exists() or OnnxFolder(path).model.exists():
        return OnnxModel(run_dir)
    run = RunFolder(path)
    if any(part.exists() for part in (run.config, run.model, run.history)):
        return Run(run_dir)
    from after_tf.inference.served import find_version

    return ServedModel(find_version(path))


class Model(abc.ABC):
    """What a run and its exports can all do.

    Attributes:
        task: What it predicts; `task.label_names` is the order of its probabilities.
    """

    task: Task
    _label_values: Sequence[Any] | None

    def predict(
        self,
        texts: str | Iterable[Any],
        *,
        text_columns: str | Sequence[str] | None = None,
        top_k: int | None = None,
        explain: bool = False,
    ) -> "pd.DataFrame":
        """`prediction`, `confidence` and probabilities, for a table or a list of texts or tuples.

        A table's row that has no text gets no answer. The index of a DataFrame or Series is kept.
        `explain` adds `words` and `neighbours`, and puts `neighbour_notes` in `attrs`, as `notes`.
        """
        answerer = self._answerer(top_k, explain)
        if is_table(texts):
            named = _reading(text_columns=text_columns)["text_columns"]
            rows = answerer.answer(table_texts(texts, self.task, named))
        elif text_columns is not None:
            raise InputError("text_columns does nothing without a table that has named columns.")
        else:
            rows = answerer.answer_all(listed_texts(texts, self.task))
        frame = answers_frame(rows, answerer.columns, texts)
        if explain:
            frame.attrs["notes"] = answerer.notes
        return frame

    def answers(
        self, texts: str | Iterable[Any], *, top_k: int | None = None, explain: bool = False
    ) -> list[dict[str, Any]]:
        """The same rows as dictionaries, for a text or a list. It spares the time of pandas."""
        answerer = self._answerer(top_k, explain)
        rows, columns = answerer.answer_all(listed_texts(texts, self.task)), answerer.columns
        return [dict(zip(columns, row, strict=True)) for row in rows]

    @cleaning_up_on_sigterm()
    def predict_file(
        self,
        input_file: Source,
        output_file: PathLike,
        *,
        top_k: int | None = None,
        explain: bool = False,
        overwrite: bool = False,
        formula_guard: bool = True,
        **reading: Unpack[Reading],
    ) -> dict[str, Any]:
        """Streams a file's rows, with their predictions, to another. Says what was read."""
        for_people = explain and require_format(output_file) in ("csv", "tsv", "xlsx")
        return predict_file(
            self._answerer(top_k, explain, as_text=for_people),
            _local(as_source(input_file, "input")),
            disk.local_path(output_file),
            overwrite=overwrite,
            formula_guard=formula_guard,
            **_reading(**reading),
        )

    def evaluate(
        self,
        test_files: Source,
        *,
        label_column: str | None = None,
        output_dir: PathLike | None = None,
        **reading: Unpack[Reading],
    ) -> dict[str, dict[str, Any]]:
        """The metrics of each labelled file, and its drop from the run's own held-out score."""
        from after_tf.inference.file_evaluation import evaluate_files

        return evaluate_files(
            self._predict,
            self.task,
            self._training_record(),
            _labelled(test_files),
            disk.local_path(output_dir) if output_dir else None,
            label_column=None if label_column is None else str(label_column),
            **_reading(**reading),
        )

    @property
    def neighbour_notes(self) -> list[str]:
        """Why `explain` gives no neighbours, or that they are from a sample."""
        return self._neighbours.notes

    def _answerer(
        self, top_k: int | None = None, explain: bool = False, *, as_text: bool = False
    ) -> Answerer:
        explainer = None
        if explain:
            from after_tf.inference.explanations import Explainer

            explainer = Explainer(self._predict, self.task, self._neighbours, as_text)
        return Answerer(self._predict, self.task, self._label_values, top_k, explainer)

    @functools.cached_property
    def _neighbours(self) -> "Neighbours":
        from after_tf.inference.explanations import IN_AN_EXPORT

        return IN_AN_EXPORT

    def _predict(self, columns: Sequence[Sequence[str]]) -> Predictions:
        return self._predictor(columns)  # A method, so that bad input is refused before loading.

    @functools.cached_property
    def _predictor(self) -> Predict:
        return self.load_predictor()

    @abc.abstractmethod
    def load_predictor(self) -> Predict:
        """Loads the model anew, as a function from columns of texts to `Predictions`."""

    @abc.abstractmethod
    def _training_record(self) -> "TrainingRecord": ...


class OnnxModel(Model):
    """An ONNX export, which answers without TensorFlow. `record` is its export.json."""

    def __init__(self, path: PathLike) -> None:
        self._folder = OnnxFolder(disk.local_path(path))
        self.record = self._folder.read_record()
        with disk.reading(self._folder.record, EXPORT_AGAIN):
            self.task = Task.from_json(self.record["task"])
            self._label_values = self.record["label_values"]

    def load_predictor(self) -> Predict:
        require_packages("onnxruntime")
        from after_tf.inference.onnx_predictor import OnnxPredictor

        return OnnxPredictor(self._folder, self.task)

    def _training_record(self) -> "TrainingRecord":
        from after_tf.inference.file_evaluation import TrainingRecord

        record = self.record
        return TrainingRecord(self._label_values, record["label_prior"], record["metrics"])


class ServedModel(Model):
    """One version of a serving folder, which stays the same when a newer one is published."""

    def __init__(self, version: "Version") -> None:
        from after_tf.inference.served import task_of

        self.version, self.task = version, task_of(version)
        self._label_values = (version.shipped or {}).get("label_values")

    def load_predictor(self) -> Predict:
        import_tensorflow()
        from after_tf.inference.predictor import Predictor

        max_length = (self.version.shipped or {}).get("max_length", 128)  # It only sizes batches.
        return Predictor(Path(self.version.path), self.task, max_length)

    def _training_record(self) -> "TrainingRecord":
        from after_tf.inference.file_evaluation import TrainingRecord

        record, path = self.version.record or {}, Path(self.version.training_hashes)
        prior, metrics = record.get("label_prior"), record.get("metrics", {})
        hashes = disk.read_array(path) if path.exists() else None
        return TrainingRecord(self._label_values, prior, metrics, hashes)


class Run(Model):
    """A finished run.

    Attributes:
        run_dir: Its folder.
        task: What it predicts; `task.label_names` is the order of its probabilities.
        config, metrics: The contents of config.json and metrics.json.
    """

    def __init__(self, run_dir: PathLike) -> None:
        self.run_dir = disk.local_path(run_dir)
        self._folder = RunFolder(self.run_dir)
        self.config = self._folder.read_config()
        if not self._folder.metrics.exists():
            raise InputError(f"The run in {run_dir} is unfinished. Repeat its train command.")
        self.task = self._folder.read_task()
        self.metrics = self._folder.read_metrics()
        self._label_values = self.config.get("label_values")

    def suggest(
        self,
        input_file: Source,
        *,
        count: int = 100,
        rare_label: str | int | None = None,
        output_file: PathLike | None = None,
        formula_guard: bool = True,
        **reading: Unpack[Reading],
    ) -> "pd.DataFrame":
        """The file's rows most worth labelling, best first. `attrs` says what was read."""
        from after_tf.inference.suggestions import suggest_rows

        target = None if output_file is None else disk.local_path(output_file)
        if target and target.exists():  # It may by now hold someone's labels.
            raise InputError(f"{target} exists and was left as it is. Give a new --output_file.")
        if target:
            require_format(target)
        found = suggest_rows(
            self._answerer(),
            self._folder,
            _local(as_source(input_file, "input")),
            count=count,
            rare_label=None if rare_label is None else str(rare_label),
            **_reading(**reading),
        )
        if target:
            write_table(
                target, found.columns, found.rows, like=found.table, formula_guard=formula_guard
            )
        frame = chosen_frame(found.rows, found.columns, input_file, found.places)
        frame.attrs.update(found.summary)
        return frame

    @cleaning_up_on_sigterm()
    def set_threshold(
        self,
        min_precision: float,
        dev_file: Source | None = None,
        *,
        label_column: str | None = None,
        **reading: Unpack[Reading],
    ) -> dict[str, Any]:
        """From now on, accepts only answers sure enough that this share of them is right.

        The threshold is set on `dev_file`, or else on the run's dev split. 0 removes it. Returns
        the `acceptance` of metrics.json, with what is `accepted` of each split and any `findings`.
        """
        from after_tf.training import thresholding

        ThresholdOptions(min_precision=min_precision)
        if not self.task.task_type.has_classes:
            raise InputError("A regression model states no confidence, so it takes no threshold.")
        if not disk.can_write(self.run_dir):
            raise InputError(f"{self.run_dir} is read-only. Set the threshold of a copy of it.")
        options = _reading(
            label_column=None if label_column is None else str(label_column), **reading
        )
        if dev_file is None and (idle := [k for k, v in options.items() if v is not None]):
            raise InputError(f"--{idle[0]} does nothing without --dev_file.")
        outcomes, findings = None, list[str]()
        if dev_file is not None:
            source = _local(as_labelled_source(dev_file, "dev"))
            outcomes, findings = thresholding.outcomes_of_file(
                self._predict, self._folder, source, **options
            )
        with self._folder.claim({}):
            accepted = thresholding.set_threshold(self._folder, float(min_precision), outcomes)
        vars(self).pop("_predictor", None)
        vars(self).update(vars(Run(self.run_dir)))
        return {**(self.metrics["acceptance"] or {}), "accepted": accepted, "findings": findings}

    def load_model(self) -> "AfterModel":
        """The selected Keras model, with its tokenizer as `model.tokenizer`."""
        import_tensorflow()
        from after_tf.inference.keras_predictor import load_model

        return load_model(self._folder)

    def export(self, serving_dir: PathLike | None = None) -> Path:
        """Publishes the SavedModel as the next numbered version, and returns its folder.

        One that is missing or damaged is first rebuilt, which is all it does without `serving_dir`.
        """
        import_tensorflow()
        from after_tf.reports.card_text import render_card
        from after_tf.serving.release import assemble
        from after_tf.serving.verification import verify_export
        from after_tf.serving.versions import ServingFolder
        from after_tf.training.exporting import mend_export, with_current_export

        source = mend_export(self._folder)
        if serving_dir is None:
            return source
        target = disk.local_path(serving_dir)
        if target.resolve().is_relative_to(source.resolve()):
            raise InputError(f"--serving_dir cannot be inside {source}.")
        serving = ServingFolder(target)
        with (
            with_current_export(self._folder) as folder,
            serving.locked(),
            serving.adding(number := serving.next_number()) as partial,
        ):
            # Read anew, as another process may have set a threshold since the run was opened.
            card = render_card(folder.read_config(), folder.read_metrics())
            assemble(folder, card, partial, lineage=None)
            verify_export(partial, folder.read_task())
        return target / str(number)

    @cleaning_up_on_sigterm()
    def export_onnx(
        self,
        output_dir: PathLike | None = None,
        *,
        int8: bool = False,
        test_files: Source | None = None,
    ) -> Path:
        """Writes a verified ONNX export, by default in the run folder, and returns its folder.

        It is checked on the run's held-out rows, or on those of `test_files`.
        """
        from after_tf.inference.file_evaluation import each_file
        from after_tf.inference.int8_cost import rows_to_check

        require_packages("onnx", "onnxruntime", "tf2onnx")
        target = disk.local_path(output_dir or self.run_dir / ("onnx-int8" if int8 else "onnx"))
        OnnxFolder(target).require_replaceable()
        files = [] if test_files is None else list(each_file(_labelled(test_files)))
        rows = rows_to_check(self._folder, self.task, files, required=int8)
        import_tensorflow()
        from after_tf.training.onnx_exporting import write_onnx

        write_onnx(self._folder, target.resolve(), rows, int8=int8)
        return target

    def load_predictor(self) -> Predict:
        import_tensorflow()
        from after_tf.inference.predictor import Predictor

        return Predictor(self._folder.saved_model, self.task, self.config["max_length"])

    @functools.cached_property
    def _neighbours(self) -> "Neighbours":
        from after_tf.inference.explanations import neighbours_in

        return neighbours_in(self._folder, self._label_values)

    def _training_record(self) -> "TrainingRecord":
        from after_tf.inference.file_evaluation import TrainingRecord

        prior, hashes = self.config["label_prior"], self._folder.read_training_hashes()
        return TrainingRecord(
            self._label_values, prior, self.metrics, hashes, self._folder.evaluations
        )


def _labelled(files: Source) -> list[PathLike]:
    sources = as_labelled_sources(files, "test")
    return [sources] if isinstance(sources, InMemory) else list(map(_local, as_list(sources)))


def _local(source: PathLike) -> PathLike:
    return source if isinstance(source, InMemory) else disk.local_path(source)


def _reading(text_columns: Any = None, **options: Any) -> dict[str, Any]:
    columns = None if text_columns is None else as_list(text_columns)
    return {"text_columns": columns, **options}
