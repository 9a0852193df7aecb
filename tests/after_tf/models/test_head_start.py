import numpy as np
import pytest
from scipy import special

from after_tf.models.head_start import fit_head
from after_tf.tasks import CLASSIFICATION, MULTI_LABEL, REGRESSION

CLASSES, WIDTH = 20, 48


def unit(x):
    return x / np.linalg.norm(x, axis=1, keepdims=True)


def draw(rows_a_class, seed=0):
    """Training rows, new rows, and the classes' true directions."""
    generator = np.random.default_rng(seed)
    centres = unit(generator.normal(size=(CLASSES, WIDTH)))

    def rows(count):
        labels = np.repeat(np.arange(CLASSES), count)
        return unit(centres[labels] + generator.normal(0, 0.3, (len(labels), WIDTH))), labels

    return rows(rows_a_class), rows(100), centres


def accuracy(train, new, names=None):
    head = fit_head(CLASSIFICATION, *train, np.arange(len(train[1])), CLASSES, names)
    return np.mean((new[0] @ head.kernel + head.bias).argmax(1) == new[1])


def test_names_help_where_they_mean_something_and_cost_nothing_where_they_do_not():
    train, new, centres = draw(3)
    without = accuracy(train, new)
    assert accuracy(train, new, centres) > without + 0.15
    for useless in (np.roll(centres, 1, 0), draw(3, seed=1)[2], np.ones_like(centres)):
        assert accuracy(train, new, useless) > without - 0.01


def test_its_probabilities_and_its_cross_validated_score_hold_on_new_rows():
    (x, labels), (new, truth), _ = draw(20)
    head = fit_head(CLASSIFICATION, x, labels, np.arange(len(x)), CLASSES)
    chances = special.softmax(new @ head.kernel + head.bias, axis=1)
    right = np.mean(chances.argmax(1) == truth)
    assert chances.max(1).mean() == pytest.approx(right, abs=0.05)
    assert np.mean(head.out_of_fold.argmax(1) == labels) == pytest.approx(right, abs=0.05)


def test_copies_of_a_row_share_a_fold_so_that_noise_scores_at_chance():
    generator = np.random.default_rng(0)
    x, labels = unit(generator.normal(size=(40, WIDTH))), np.arange(40) % 2
    copies = np.repeat(np.arange(40), 5)
    grouped, apart = (
        fit_head(CLASSIFICATION, x[copies], labels[copies], units, 2).out_of_fold.argmax(1)
        for units in (copies, np.arange(200))
    )
    assert np.mean(grouped == labels[copies]) < 0.7 < 0.9 < np.mean(apart == labels[copies])


def test_labels_and_scores_that_follow_the_features_are_found():
    x = unit(np.random.default_rng(0).normal(size=(400, WIDTH)))
    labels, units = (x[:, :3] > [0, 0.1, 0.2]).astype("float32"), np.arange(400)
    found = fit_head(MULTI_LABEL, x, labels, units, 3).out_of_fold
    assert np.mean((found > 0) == labels) > 0.88
    np.testing.assert_allclose(special.expit(found).mean(0), labels.mean(0), atol=0.01)
    scores = fit_head(REGRESSION, x, 7 * x[:, 0] + 2, units, 1).out_of_fold[:, 0]
    np.testing.assert_allclose(scores, 7 * x[:, 0] + 2, atol=0.1)


@pytest.mark.parametrize("labels", [[0, 1], [0, 1, 1, 1], [0, 0, 2, 2]])
def test_classes_with_one_row_or_none_leave_it_finite_and_right_on_its_rows(labels):
    labels = np.array(labels)
    x = unit(np.eye(WIDTH)[labels] + np.random.default_rng(0).normal(0, 0.05, (len(labels), WIDTH)))
    head = fit_head(CLASSIFICATION, x, labels, np.arange(len(x)), 3)
    assert np.isfinite(head.out_of_fold).all()
    assert ((x @ head.kernel + head.bias).argmax(1) == labels).all()
