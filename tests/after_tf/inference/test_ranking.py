import dataclasses

import numpy as np

from after_tf.data.catalogue.named_tasks import load_task
from after_tf.evaluation.predictions import Predictions
from after_tf.inference.ranking import first_unlike, rank
from after_tf.tasks import MULTI_LABEL

DEMO = load_task("demo", None)


def test_rows_are_ranked_by_margin_or_by_the_rare_class():
    values = np.array([[0.9, 0.1, 0, 0], [0.4, 0.2, 0.2, 0.2], [0.48, 0, 0.52, 0]])
    assert rank(Predictions(DEMO.task, values), None).tolist() == [2, 1, 0]
    assert rank(Predictions(DEMO.task, values), 1).tolist() == [1, 0, 2]
    several = dataclasses.replace(DEMO.task, task_type=MULTI_LABEL)
    assert rank(Predictions(several, values[:2]), None).tolist() == [1, 0]


def test_near_copies_are_passed_over_however_far_down_the_list():
    originals = DEMO.splits["train"].texts[0]
    texts = [*originals, *(f"{text.upper()}!" for text in originals), "a", "b", "A"]
    chosen, skipped = first_unlike(np.arange(603), texts, 999, np.zeros(603))
    assert (chosen, skipped) == ([*range(300), 600, 601], 301)
    assert first_unlike(np.arange(3), ["same"] * 3, 2, np.array([7, 7, 8])) == ([0, 2], 1)
