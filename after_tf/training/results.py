"""From a saved model to the rest of the run folder: scores, the export and the report.

All three come from the one model that model.keras holds, so they cannot disagree.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from after_tf.baselines.run_baselines import Tfidf, constant_loss
from after_tf.data.findings import Finding
from after_tf.data.task import Split
from after_tf.data.text_hashes import as_read, row_hashes, unit_hashes
from after_tf.evaluation.assessment import assess
from after_tf.evaluation.metrics import score
from after_tf.evaluation.predictions import Predictions, write_predictions
from after_tf.inference.keras_predictor import KerasPredictor, load_model
from after_tf.models.after_model import AfterModel
from after_tf.reports.diagnosis import diagnose
from after_tf.reports.handing_over import with_acceptance
from after_tf.reports.method_notes import late_domain_accuracy, unlabelled_refused
from after_tf.reports.run_report import ScoredSplit, render_run_report
from after_tf.storage import disk
from after_tf.storage.check_rows import CheckRows
from after_tf.storage.run_folder import dev_chose
from after_tf.training.explaining import MistakeExplainer
from after_tf.training.exporting import write_export
from after_tf.training.plan import RunPlan
from after_tf.training.resuming import Checkpoints
from after_tf.training.seen import unlabelled_hashes


class Results:
    """`model` spares loading model.keras, if it is just what that file holds."""

    def __init__(self, plan: RunPlan, model: AfterModel | None = None) -> None:
        self._folder, self._task = plan.folder, plan.folder.read_task()
        self._splits, self._targets = plan.data.splits, plan.targets
        self._plan = plan
        self._tfidf = Tfidf(plan.data.task, plan.targets, plan.settings.max_length)
        self._model = model or load_model(plan.folder)
        self._predict = KerasPredictor(self._model, self._task)

    def export(self) -> None:
        rows = self._splits.get("dev", self._splits["train"])
        write_export(self._folder, self._predict, rows.texts)

    def report(self) -> None:
        """Writes the predictions and the report, and last of all metrics.json."""
        folder, config = self._folder, self._folder.read_config()
        train, history = self._splits["train"], folder.read_history()
        held_out = {name: split for name, split in self._splits.items() if name != "train"}
        scored, tfidf_rows = {}, None
        explained = MistakeExplainer(self._plan, self._predict)
        explained.kept.write(folder.training_rows)
        if "dev" not in held_out:
            scored["dev"] = self._starting_point(with_tfidf=not held_out)
        if held_out:
            sample = self._tfidf.sample(train)
            rivals, tfidf_rows = self._tfidf.predictions(sample, *held_out.values()), len(sample)
            for (name, split), tfidf in zip(held_out.items(), rivals, strict=True):
                scored[name] = explained(self._score(split, tfidf))
        metrics: dict[str, Any] = {}
        for name, result in scored.items():
            write_predictions(folder.predictions / f"{name}.csv", result.split, result.predictions)
            metrics[name] = self._entry(name, result, config)
        untrained = constant_loss(self._task, train.labels, self._targets)
        symptoms = diagnose(metrics, scored, history, untrained)
        state = Checkpoints(folder.checkpoints).state()
        metrics |= {
            "temperature": self._model.temperature if self._task.task_type.has_classes else None,
            "steps": state.step,
            "selected_step": state.best_step,
            "resumed_from_step": state.resumed_from_step,
            "last_train_loss": state.last_train_loss,
            "train_examples_per_second": state.examples / state.seconds if state.seconds else None,
            "domain_accuracy": late_domain_accuracy(history),
            "tfidf_train_rows": tfidf_rows,
            "warnings": list(map(dataclasses.asdict, symptoms)),
        }
        metrics = with_acceptance(metrics, config.get("acceptance"))
        findings = [Finding(**entry) for entry in folder.read_checks()]
        page = render_run_report(config, metrics, history, findings, scored)
        with disk.staged(folder.report) as partial:
            partial.write_text(page, encoding="utf-8")
        labelled = (row_hashes(as_read(self._task, split.texts)) for split in self._splits.values())
        learnt = () if unlabelled_refused(config) else self._plan.unlabelled
        others = unlabelled_hashes(self._task, learnt), self._plan.also_seen
        trained = np.concatenate([unit_hashes(self._task, train), *others])
        dev = unit_hashes(self._task, held_out["dev"]) if "dev" in held_out else trained[:0]
        disk.save_array(folder.training_hashes, np.unique(trained))
        disk.save_array(folder.dev_hashes, np.unique(dev))
        disk.save_array(folder.labelled_hashes, np.unique(np.concatenate(list(labelled))))
        CheckRows.sample(self._splits).write(folder.check_rows)
        disk.write_json(folder.metrics, metrics)

    def _score(self, split: Split, tfidf: Predictions) -> ScoredSplit:
        outputs = self._predict.outputs(self._predict.tokenize(split.texts))
        scored = ScoredSplit(split, Predictions.from_outputs(self._task, outputs), tfidf=tfidf)
        if not self._task.task_type.has_classes:
            return scored
        before = Predictions.from_outputs(self._task, outputs * self._model.temperature)
        return dataclasses.replace(scored, uncalibrated=before)

    def _starting_point(self, *, with_tfidf: bool) -> ScoredSplit:
        """Stands in for dev. TF-IDF takes a fit for each fold, so it is left to any other split."""
        rows, outputs = self._folder.read_out_of_fold()
        split = self._splits["train"].take(rows)
        predictions = Predictions.from_outputs(self._task.without_threshold(), outputs)
        tfidf = self._tfidf.out_of_fold(split) if with_tfidf else None
        return ScoredSplit(split, predictions, tfidf=tfidf)

    def _entry(self, name: str, scored: ScoredSplit, config: Mapping[str, Any]) -> dict[str, Any]:
        held_out, labels = name in self._splits, scored.split.labels
        entry = assess(
            scored.predictions,
            labels,
            prior=config["label_prior"],
            chose_checkpoint=name == "dev" and held_out and dev_chose(config),
            uncalibrated=scored.uncalibrated,
            groups=scored.split.groups,
        )
        entry["cross_validated"] = not held_out
        if scored.tfidf:
            entry["tfidf"] = score(scored.tfidf, labels)
        return entry
