"""--unlabelled without a teacher: the second stage, its guards, and resuming it."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

from after_tf import InputError, RunConfig, TextClassifier
from after_tf.data.catalogue.named_tasks import DEMO_FOLDER
from after_tf.data.text_hashes import row_hashes
from after_tf.models.pseudo_labels import propose
from after_tf.reports.method_notes import method_notes
from after_tf.storage.run_folder import RunFolder
from after_tf.training import fine_tuning, self_training
from after_tf.training.plan import plan_run
from after_tf.training.progress import Progress

ROWS = pd.read_csv(DEMO_FOLDER / "train.tsv", sep="\t")
TEXT, LABEL = ROWS.columns
QUIET = Progress(quiet=True)
NEW = [list(ROWS[TEXT][260:])]


@pytest.fixture
def config(tiny_bert, tmp_path, monkeypatch):
    monkeypatch.setattr(self_training, "FEWEST_STEPS", 6)
    return RunConfig(
        train_file=ROWS[:60],
        train_on="all",
        unlabelled=ROWS[TEXT][60:260],
        backbone=tiny_bert,
        max_steps=4,
        learning_rate=3e-3,
        precision="float32",
        checkpoint_steps=2,
        output_dir=tmp_path / "run",
    )


def trained(config, **changes):
    plan = plan_run(dataclasses.replace(config, **changes))
    answers = fine_tuning.train(plan, QUIET)(NEW).values
    return answers, plan.folder.read_config()


@pytest.mark.slow
def test_a_stopped_second_stage_resumes_exactly_without_answering_again(
    config, tmp_path, monkeypatch
):
    monkeypatch.setattr(self_training, "_LEAST_RECOVERED", 0)
    unbroken, stored = trained(config, output_dir=tmp_path / "unbroken")
    assert method_notes(stored, {})[0].startswith("The model learnt from the 200 unlabelled rows")

    def interrupt(_, step, steps, *__):
        if (step, steps) == (5, 6):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Progress, "update", interrupt)
        trained(config)
    monkeypatch.setattr(self_training, "propose", None)
    np.testing.assert_array_equal(trained(config)[0], unbroken)
    history = (tmp_path / "run/checkpoints/self_training/history.jsonl").read_text()
    assert history.count("soft_loss") == 6


@pytest.mark.slow
def test_rows_that_cannot_teach_the_labels_back_leave_the_plain_model(config, tmp_path):
    answers, stored = trained(config, unlabelled=[f"{n} - {n * n}" for n in range(100)])
    plain, _ = trained(config, unlabelled=None, output_dir=tmp_path / "plain")
    np.testing.assert_array_equal(answers, plain)
    verdict = stored["self_training"]
    assert not verdict["used"] and verdict["score"] < verdict["needed"]
    assert "from the labels alone" in method_notes(stored, {})[0]


@pytest.mark.slow
def test_rows_that_teach_only_the_commonest_class_are_refused_and_not_recorded_as_learnt(
    config, monkeypatch
):
    def commonest(*arguments):
        found = propose(*arguments)
        return dataclasses.replace(found, recovered=np.tile([9.0, 0.0], (len(found.recovered), 1)))

    monkeypatch.setattr(self_training, "propose", commonest)
    labelled, texts = [*ROWS[TEXT][:40], "1 2", "2 1", "1 1", "2 2"], ROWS[TEXT][200:].tolist()
    flags = {"backbone": config.backbone, "max_steps": 4, "train_on": "all"}
    with pytest.warns(UserWarning, match="from the labels alone"):
        model = TextClassifier(**flags, unlabelled=texts).fit(labelled, [0] * 40 + [1] * 4)
    model.save(config.output_dir)
    folder = RunFolder(config.output_dir)
    assert not np.isin(row_hashes([texts]), folder.read_training_hashes()).any()
    assert ", not learnt from" in folder.report.read_text()


@pytest.mark.slow
def test_dev_rows_undo_a_second_stage_that_does_harm_on_pairs_with_several_labels(
    config, monkeypatch
):
    rows = ROWS.assign(other=ROWS[TEXT].str[:20], tags=[[a, f"not {a}"] for a in ROWS[LABEL]])
    rows, seen, real = rows[[TEXT, "other", "tags"]], [], self_training._second_stage

    def harmful(plan, trainer, plain, *rest):
        seen.append(plain(plan.data.splits["dev"].texts).values)
        result = real(plan, trainer, plain, *rest)
        result.model.task_head.bias.assign(np.full(8, -99.0))
        return result

    monkeypatch.setattr(self_training, "_second_stage", harmful)
    files = {"train_file": rows[:120], "dev_file": rows[260:], "unlabelled": rows[120:260]}
    flags = {"text_columns": [TEXT, "other"], "label_column": "tags", "select_by": "metric"}
    plan = plan_run(dataclasses.replace(config, **files, **flags, train_on=None))
    result = fine_tuning.train(plan, QUIET)
    np.testing.assert_array_equal(result(plan.data.splits["dev"].texts).values, seen[0])
    verdict = plan.folder.read_config()["self_training"]
    assert (verdict["used"], verdict["judged_by"], verdict["score"]) == (False, "dev", 0)


@pytest.mark.slow
def test_an_estimator_with_lora_and_a_threshold_saves_the_model_of_the_second_stage(
    config, monkeypatch
):
    monkeypatch.setattr(self_training, "_LEAST_RECOVERED", 0)
    shared = {name: getattr(config, name) for name in ("backbone", "max_steps", "learning_rate")}
    model = TextClassifier(
        **shared,
        unlabelled=ROWS[TEXT][200:260],
        lora_rank=2,
        min_precision=0.1,
        precision="mixed_bfloat16",
    ).fit(ROWS[TEXT][:200], ROWS[LABEL][:200])
    run = model.save(config.output_dir)
    assert RunFolder(config.output_dir).read_config()["self_training"]["used"]
    learnt = RunFolder(config.output_dir).read_training_hashes()
    assert np.isin(row_hashes([ROWS[TEXT][200:260]]), learnt).mean() > 0.9
    assert "then self-training" in RunFolder(config.output_dir).report.read_text()
    saved = run.predict(NEW[0])
    np.testing.assert_allclose(saved["confidence"], model.predict_confidence(NEW[0]), atol=1e-3)
    assert list(saved["accepted"]) == list(model.predict_accepted(NEW[0]))


def test_scores_are_refused(config):
    scores = ROWS[:60].assign(**{LABEL: np.linspace(0, 1, 60)})
    with pytest.raises(InputError, match="needs a --teacher"):
        plan_run(dataclasses.replace(config, train_file=scores))


@pytest.mark.parametrize(
    ("accuracy", "weight", "said"),
    [(0.1, 0.1, "traded places"), (0.95, 0.1, "not mixed"), (0.55, 0.1, ""), (0.95, -0.1, "")],
)
def test_a_domain_head_far_from_chance_is_named(accuracy, weight, said):
    stored = {"domain_weight": weight, "domain_confusion": False}
    notes = method_notes(stored, {"domain_accuracy": accuracy})
    assert len(notes) == bool(said) and said in "".join(notes)
