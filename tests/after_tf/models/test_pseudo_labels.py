"""On clouds of points, where a head that saw two rows a class cuts through the clouds."""

import numpy as np
import pytest
from sklearn.preprocessing import normalize

from after_tf.models import pseudo_labels
from after_tf.models.pseudo_labels import propose
from after_tf.tasks import TASK_TYPES
from after_tf.tasks.sureness import matching_scale

CLASSES, SEVERAL = TASK_TYPES["classification"], TASK_TYPES["multi_label"]
WIDTH = 24


def clouds(labels, seed):
    centres = np.eye(WIDTH)[:4]
    rows = labels @ centres if labels.ndim == 2 else centres[labels]
    return normalize(rows + np.random.default_rng(seed).normal(0, 0.33, rows.shape)).astype("f4")


def proposed(unlabelled):
    labels = np.tile(np.arange(4), 2)
    labelled = clouds(labels, 0)
    head = 9 * (labelled[:4] + labelled[4:]).T / 2, np.zeros(4, "f4")
    return head, labels, propose(CLASSES, head, labelled, labels, unlabelled)


@pytest.mark.parametrize("shares", [[0.25] * 4, [0.7, 0.2, 0.07, 0.03]])
@pytest.mark.parametrize("block", [10_000, 400])
def test_answers_improve_and_each_class_keeps_its_share(shares, block, monkeypatch):
    monkeypatch.setattr(pseudo_labels, "_BLOCK", block)
    monkeypatch.setattr(pseudo_labels, "_FITTED_ROWS", 2 * block)
    truth = np.random.default_rng(1).choice(4, 1200, p=shares)
    rows, new = clouds(truth, 2), clouds(truth, 3)
    (kernel, _), labels, found = proposed(rows)
    own = CLASSES.values(rows @ kernel)
    before = np.mean(own.argmax(1) == truth)
    assert np.mean(found.soft.argmax(1) == truth) > before + 0.02
    assert np.mean((new @ found.kernel + found.bias).argmax(1) == truth) > before
    np.testing.assert_allclose(found.soft.mean(0), own.mean(0), atol=0.01)
    assert (found.recovered.argmax(1) == labels).all()


def test_rows_of_another_kind_do_not_teach_the_labelled_ones_back():
    elsewhere = np.random.default_rng(4).normal(0, 0.1, (600, WIDTH)).astype("f4")
    elsewhere[:, 12:] += np.eye(12)[np.arange(600) % 12]
    _, labels, found = proposed(normalize(elsewhere))
    assert np.mean(found.recovered.argmax(1) == labels) < 0.9


@pytest.mark.parametrize("rows", [1, 2, 11])
def test_a_handful_of_rows_gives_finite_answers(rows):
    _, _, found = proposed(clouds(np.arange(rows) % 4, 5))
    assert all(np.isfinite(each).all() for each in vars(found).values())
    np.testing.assert_allclose(found.soft.sum(1), 1, atol=1e-5)


def test_several_labels_a_row():
    truth = (np.random.default_rng(6).random((1020, 4)) < 0.3).astype("f4")
    rows = clouds(truth, 7)
    noise = np.random.default_rng(8).normal(0, 1.5, (WIDTH, 4))
    head = (10 * np.eye(WIDTH, 4) + noise).astype("f4"), np.full(4, -2.7, "f4")
    found = propose(SEVERAL, head, rows[:20], truth[:20], rows[20:])
    own = SEVERAL.values(rows[20:] @ head[0] + head[1])
    assert np.mean((found.soft > 0.5) == truth[20:]) > np.mean((own > 0.5) == truth[20:])
    np.testing.assert_allclose(found.soft.mean(0), own.mean(0), atol=0.01)


def test_the_matching_scale_undoes_a_factor():
    logits = np.random.default_rng(9).normal(size=(200, 5))
    assert matching_scale(CLASSES, 4 * logits, CLASSES.values(logits)) == pytest.approx(0.25, 0.02)
