import dataclasses

import numpy as np
import pytest

from after_tf.evaluation.assessment import assess
from after_tf.evaluation.calibration import reliability
from after_tf.evaluation.paired import compare
from after_tf.evaluation.predictions import Predictions
from after_tf.storage import disk
from after_tf.storage.run_folder import RunFolder, task_entries

VALUES = [[0.7, 0.3], [0.9, 0.1], [0.55, 0.45]]
LABELS = np.array([1, 0, 1])


def changed(predictions, **fields):
    return Predictions(dataclasses.replace(predictions.task, **fields), predictions.values)


@pytest.fixture
def leaning(make_predictions):
    """Answers the second class from a probability of 0.25, and so is right on every row."""
    return changed(make_predictions("classification", VALUES), thresholds=(0.75, 0.25))


def test_confidence_is_in_the_answer_given(leaning):
    assert reliability(leaning, LABELS).stated == pytest.approx([0.3, 0.45, 0.9])
    certainty = leaning.task.task_type.certainty(leaning.values, leaning.task.thresholds)
    assert certainty.argsort().tolist() == [0, 2, 1]


def test_the_constant_baseline_ignores_thresholds(leaning):
    entry = assess(leaning, LABELS, prior=[0.6, 0.4], chose_checkpoint=False)
    assert (entry["accuracy"], entry["baseline"]["accuracy"]) == (1, 1 / 3)


def test_compared_models_keep_their_own_thresholds_whatever_the_order_of_classes(leaning):
    plain = changed(leaning, thresholds=())
    task = dataclasses.replace(leaning.task, label_names=("c1", "c0"), thresholds=(0.25, 0.75))
    turned = Predictions(task, leaning.values[:, ::-1])
    assert compare(leaning, plain, LABELS, "accuracy").gain == pytest.approx(2 / 3)
    assert compare(plain, turned, LABELS, "accuracy").gain == pytest.approx(-2 / 3)


def test_thresholds_are_read_from_a_run_but_are_no_part_of_its_identity(leaning, tmp_path):
    folder, config = RunFolder(tmp_path), {"format_version": 4, **task_entries(leaning.task)}
    disk.write_json(folder.config, config)
    assert folder.read_task().thresholds == ()
    disk.write_json(folder.config, config | {"thresholds": [0.75, 0.25]})
    assert folder.read_task() == leaning.task
