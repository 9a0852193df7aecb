"""From a saved model to the rest of the run folder: scores, the export and the report.

All three come from model.keras as it was saved, so they cannot disagree.
"""

import dataclasses
from typing import Any

import numpy as np

from after_tf.data.findings import Finding
from after_tf.data.text_hashes import as_read, row_hashes, unit_hashes
from after_tf.evaluation.assessment import assess
from after_tf.evaluation.predictions import Predictions, write_predictions
from after_tf.inference.keras_predictor import KerasPredictor, load_model
from after_tf.reports.run_report import ScoredSplit, render_run_report
from after_tf.serving.saved_model import write_saved_model
from after_tf.serving.verification import PROBE_TEXTS, verify_export
from after_tf.storage import disk
from after_tf.training.plan import RunPlan
from after_tf.training.resuming import Checkpoints

_VERIFIED_ROWS = 64


class Results:
    def __init__(self, plan: RunPlan) -> None:
        self._folder, self._task, self._splits = plan.folder, plan.data.task, plan.data.splits
        self._model = load_model(plan.folder)
        self._predict = KerasPredictor(self._model, self._task)

    def export(self) -> None:
        texts = tuple(
            [*column[:_VERIFIED_ROWS], *PROBE_TEXTS] for column in self._splits["dev"].texts
        )
        expected = self._predict(texts)
        with disk.staged(self._folder.saved_model) as partial:
            write_saved_model(self._model, self._task, partial)
            verify_export(partial, self._task, texts, expected)

    def report(self) -> None:
        """Writes the predictions and the report, and last of all metrics.json."""
        folder, config = self._folder, self._folder.read_config()
        scored = {name: self._score(name) for name in self._splits if name != "train"}
        metrics: dict[str, Any] = {
            name: assess(
                result.predictions,
                result.split.labels,
                prior=config["label_prior"],
                chose_checkpoint=name == "dev" and config["select_by"] != "last",
                uncalibrated=result.uncalibrated,
            )
            for name, result in scored.items()
        }
        state = Checkpoints(folder.checkpoints).state()
        metrics |= {
            "temperature": self._model.temperature if self._task.task_type.has_classes else None,
            "steps": state.step,
            "selected_step": state.best_step,
            "resumed_from_step": state.resumed_from_step,
            "last_train_loss": state.last_train_loss,
            "train_examples_per_second": state.examples / state.seconds if state.seconds else None,
        }
        history = folder.read_history()
        findings = [Finding(**entry) for entry in disk.read_json(folder.checks)]
        page = render_run_report(config, metrics, history, findings, scored)
        with disk.staged(folder.report) as partial:
            partial.write_text(page, encoding="utf-8")
        labelled = (row_hashes(as_read(self._task, split.texts)) for split in self._splits.values())
        for path, hashes in (
            (folder.training_hashes, unit_hashes(self._task, self._splits["train"])),
            (folder.labelled_hashes, np.concatenate(list(labelled))),
        ):
            with disk.staged(path) as partial, partial.open("wb") as file:
                disk.write_array(file, np.unique(hashes))
        disk.write_json(folder.metrics, metrics)

    def _score(self, name: str) -> ScoredSplit:
        split = self._splits[name]
        outputs = self._predict.outputs(self._predict.tokenize(split.texts))
        scored = ScoredSplit(split, Predictions.from_outputs(self._task, outputs))
        write_predictions(self._folder.predictions / f"{name}.csv", split, scored.predictions)
        if not self._task.task_type.has_classes:
            return scored
        before = Predictions.from_outputs(self._task, outputs * self._model.temperature)
        return dataclasses.replace(scored, uncalibrated=before)
