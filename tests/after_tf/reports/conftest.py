import json

import numpy as np
import pytest

from after_tf.data.task import Split, Task
from after_tf.evaluation.assessment import assess, label_prior
from after_tf.evaluation.metrics import score
from after_tf.evaluation.predictions import Predictions
from after_tf.reports.diagnosis import diagnose
from after_tf.reports.run_report import ScoredSplit
from after_tf.tasks import TASK_TYPES

SETTINGS = {
    "recipe": "default",
    "auxiliary_ratio": 1.0,
    "crop_auxiliary": False,
    "lora_rank": None,
    "domain_weight": 0.0,
    "batch_size": 16,
    "epochs": 3.0,
    "select_by": "metric",
    "learning_rate": 1e-4,
    "max_length": 128,
    "seed": 0,
    "precision": "float32",
    "backbone": "FacebookAI/roberta-base",
    "backbone_revision": "0123456789abcdef",
    "auxiliary": [],
    "auxiliary_rows": 0,
    "class_weights": None,
    "split_method": "as given",
    "versions": {"after_tf": "0.1.0"},
}


@pytest.fixture(scope="session")
def make_run():
    """The arguments of `render_run_report` for a model that gave these logits on every split."""

    def make(
        task_type,
        names,
        logits,
        labels,
        texts=None,
        splits=("dev",),
        source="a.csv",
        tfidf=None,
        history=(),
        constant_loss=1.0,
        **more,
    ):
        logits, labels = np.asarray(logits, float), np.asarray(labels)
        texts = texts or ([f"text {i}" for i in range(len(labels))],)
        metric = "pearson" if task_type == "regression" else "accuracy"
        task = Task(
            "tickets", TASK_TYPES[task_type], ("a", "b")[: len(texts)], "label", names, (metric,)
        )
        split = Split(texts, labels, source, np.arange(len(labels)) + 2)
        after, before = (Predictions.from_outputs(task, logits * scale) for scale in (1, 2))
        metrics = {"steps": 4, "selected_step": 2, "temperature": 2.0 if names else None}
        metrics["train_examples_per_second"] = None
        rival = None if tfidf is None else Predictions.from_outputs(task, np.asarray(tfidf, float))
        for name in splits:
            metrics[name] = assess(
                after,
                labels,
                prior=label_prior(task, labels),
                chose_checkpoint=name == "dev",
                uncalibrated=before,
            )
            metrics[name]["cross_validated"] = False
            if rival:
                metrics[name]["tfidf"] = score(rival, labels)
        scored = dict.fromkeys(splits, ScoredSplit(split, after, before, rival))
        metrics["warnings"] = list(map(vars, diagnose(metrics, scored, history, constant_loss)))
        config = {
            **task.to_json(),
            **SETTINGS,
            "splits": dict.fromkeys(("train", *splits), len(labels)),
            "sources": dict.fromkeys(("train", *splits), source),
            **more,
        }
        return {
            "config": json.loads(json.dumps(config)),
            "metrics": json.loads(json.dumps(metrics)),
            "history": history,
            "findings": [],
            "scored": scored,
        }

    return make
