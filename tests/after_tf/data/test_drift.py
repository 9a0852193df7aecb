import dataclasses

import numpy as np
import pytest

from after_tf.data.auxiliary import sample_auxiliary
from after_tf.data.catalogue.named_tasks import load_task
from after_tf.data.drift import DriftLimits, Profile, measure_drift, profile
from after_tf.data.subsets import joined
from after_tf.data.task import Split, TaskData

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def sst2(data_dir):
    return load_task("sst2", data_dir)


def drifted(task, before, now, limits=DriftLimits()):  # noqa: B008
    earlier, data = (with_dev(task, split) for split in (before, now))
    drifts = measure_drift(profile(earlier), profile(data), data)
    return {drift.kind for drift in drifts if drift.exceeds(limits)}


def with_dev(task, split):
    held = np.arange(len(split)) % 5 == 0
    sides = {"train": ~held, "dev": held}
    return TaskData(task, {name: split.take(np.flatnonzero(rows)) for name, rows in sides.items()})


def first(data, rows):
    return data.splits["train"].take(np.arange(rows))


@pytest.mark.parametrize(("before", "now"), [(100, 300), (500, 520), (500, 20_000), (5000, 6000)])
def test_more_of_the_same_is_no_drift(sst2, before, now):
    assert not drifted(sst2.task, first(sst2, before), first(sst2, now))


def test_lost_rows_swapped_labels_and_a_flood_of_one_class_are_each_named(sst2):
    rows, more = first(sst2, 3000), first(sst2, 9000)
    assert drifted(sst2.task, rows, first(sst2, 2900)) == {"lost_rows"}
    swapped = dataclasses.replace(rows, labels=1 - rows.labels)
    assert drifted(sst2.task, rows, swapped) == {"relabelled"}
    flooded = more.take(np.flatnonzero((np.arange(9000) < 3000) | (more.labels == 0)))
    assert drifted(sst2.task, rows, flooded) == {"labels"}
    assert not drifted(sst2.task, rows, flooded, DriftLimits(labels=0.5))


def test_text_of_another_kind_is_drift(sst2, data_dir):
    rows = first(sst2, 3000)
    texts = rows.texts[0] + sample_auxiliary(["medical"], 1500, 0, data_dir).texts
    mixed = Split((texts,), np.resize(rows.labels, 4500), "f", np.arange(4500))
    assert drifted(sst2.task, rows, mixed) == {"lengths", "vocabulary", "mislabelled"}


def test_two_bad_new_rows_in_a_hundred_are_found(sst2, data_dir):
    old, new = first(sst2, 20_000), sst2.splits["train"].take(np.arange(20_000, 20_400))

    def drift_of(**changes):
        return drifted(sst2.task, old, joined([old, dataclasses.replace(new, **changes)]))

    assert not drift_of()
    assert drift_of(labels=np.random.default_rng(0).permutation(new.labels)) == {"mislabelled"}
    assert "labels" in drift_of(labels=new.labels * 0)
    assert "vocabulary" in drift_of(texts=([text[::-1] for text in new.texts[0]],))
    assert not drift_of(labels=new.labels * 0, train_only=np.ones(400, bool))  # From `suggest`.


def test_the_rows_of_a_new_class_are_no_drift(sst2, data_dir):
    rows, texts = first(sst2, 1000), sample_auxiliary(["medical"], 500, 0, data_dir).texts
    grown = joined([rows, Split((texts,), np.full(500, 2), rows.source, np.arange(500))])
    task = dataclasses.replace(sst2.task, label_names=(*sst2.task.label_names, "medical"))
    data, before = with_dev(task, grown), profile(with_dev(sst2.task, rows))
    assert [drift.size for drift in measure_drift(before, profile(data), data)] == [0] * 5


def test_renumbered_classes_are_no_drift_and_a_profile_survives_saving(sst2, tmp_path):
    rows = first(sst2, 500)
    profile(TaskData(sst2.task, {"train": rows})).save(tmp_path / "p.npz")
    task = dataclasses.replace(sst2.task, label_names=sst2.task.label_names[::-1])
    data = TaskData(task, {"train": dataclasses.replace(rows, labels=1 - rows.labels)})
    drifts = measure_drift(Profile.load(tmp_path / "p.npz"), profile(data), data)
    assert [drift.size for drift in drifts] == [0] * 5


def test_scores_in_other_units_are_drift(data_dir):
    data = load_task("stsb", data_dir)
    rows = data.splits["train"]
    rescaled = dataclasses.replace(rows, labels=rows.labels * 20)
    assert drifted(data.task, rows, rescaled) == {"labels", "relabelled"}
