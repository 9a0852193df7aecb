"""--teacher: what a student learns, and which rows it may be scored on."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

from after_tf import InputError, RunConfig
from after_tf.data.catalogue.named_tasks import DEMO_FOLDER
from after_tf.data.text_hashes import row_hashes
from after_tf.storage.run_folder import dev_chose
from after_tf.studies.compare.arms import make_arms
from after_tf.studies.engine.options import StudyOptions
from after_tf.studies.engine.study import Study
from after_tf.training import distillation, fine_tuning
from after_tf.training.plan import dry_run, plan_run
from after_tf.training.progress import Progress
from after_tf.training.results import Results

pytestmark = pytest.mark.slow

ROWS = pd.read_csv(DEMO_FOLDER / "train.tsv", sep="\t")
TEXT, LABEL = ROWS.columns
TAUGHT, CHOSEN_BY, NEW = ROWS[:200], ROWS[200:240], ROWS[240:]
QUIET = Progress(quiet=True)


def finish(plan):
    """All but the export."""
    fine_tuning.save_model(plan, trained := fine_tuning.train(plan, QUIET))
    Results(plan).report()
    return trained


@pytest.fixture(scope="module")
def teacher(tiny_bert, tmp_path_factory):
    folder = tmp_path_factory.mktemp("teacher")
    flags = {"select_by": "metric", "max_steps": 40, "evaluation_steps": 40, "learning_rate": 3e-3}
    config = RunConfig(
        train_file=TAUGHT, dev_file=CHOSEN_BY, backbone=tiny_bert, output_dir=folder, **flags
    )
    return folder, finish(plan_run(config))


@pytest.fixture
def student(teacher, tiny_bert, tmp_path):
    """With three labels a class, and the teacher's other rows as unlabelled ones."""
    return RunConfig(
        train_file=TAUGHT.groupby(LABEL).head(3),
        test_file=NEW,
        unlabelled=TAUGHT[TEXT][:150],
        teacher=teacher[0],
        backbone=tiny_bert,
        precision="float32",
        output_dir=tmp_path / "student",
    )


def test_a_student_learns_the_answers_resumes_without_asking_and_inherits(
    teacher, student, monkeypatch
):
    plan = plan_run(dataclasses.replace(student, learning_rate=3e-3, checkpoint_steps=9, epochs=80))

    def interrupt(_, step, *__):
        if step == 30:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Progress, "update", interrupt)
        fine_tuning.train(plan, QUIET)
    monkeypatch.setattr(distillation, "load_model", None)
    trained = finish(plan)

    assert plan.folder.read_metrics()["resumed_from_step"] >= 27
    theirs, ours = teacher[1](plan.unlabelled), trained(plan.unlabelled)
    np.testing.assert_allclose(plan.folder.read_teacher_answers()[12:], theirs.values, atol=1e-5)
    assert np.mean(ours.decisions == theirs.decisions) > 0.8
    recorded = np.isin(row_hashes([ROWS[TEXT]]), plan.folder.read_training_hashes())
    assert recorded.tolist() == [True] * 240 + [False] * 60


def test_a_student_goes_through_the_unlabelled_rows_several_times(student):
    texts = [f"Message number {n}" for n in range(3600)]
    settings = plan_run(dataclasses.replace(student, unlabelled=texts)).settings
    assert (settings.unlabelled_ratio, settings.keep_start) == (3, 0)
    assert settings.steps * 12 * 3 == 4 * 3600


def test_rows_that_the_teacher_learnt_or_was_chosen_by_are_not_scored_as_new(student):
    def plan(**files):
        return plan_run(dataclasses.replace(student, **files))

    assert plan(test_file=ROWS[180:]).data.splits["test"].texts == (NEW[TEXT].tolist(),)
    with pytest.raises(InputError, match="teacher was trained on or chosen by"):
        plan(test_file=CHOSEN_BY)
    with pytest.raises(InputError, match="Too few are left"):
        plan(test_file=None, dev_file=ROWS[160:200])
    assert dev_chose(plan(dev_file=CHOSEN_BY).record("float32"))
    assert not dev_chose(plan(dev_file=NEW[:30], test_file=NEW[30:]).record("float32"))


def test_a_teacher_of_another_task_is_refused(student):
    renamed = TAUGHT.replace({LABEL: {TAUGHT[LABEL][0]: "other"}})
    fewer = TAUGHT[TAUGHT[LABEL] != TAUGHT[LABEL][0]]
    for rows, words in ((renamed, "lacks labels .*'other'"), (fewer, "has labels that this data")):
        with pytest.raises(InputError, match=words):
            dry_run(dataclasses.replace(student, train_file=rows, test_file=None))


def test_a_label_that_the_teacher_spells_otherwise_is_the_same_label(student):
    last = max(TAUGHT[LABEL])
    respelt = TAUGHT.replace({LABEL: {last: last.upper()}})
    plan = plan_run(dataclasses.replace(student, train_file=respelt))
    taught = [plan.teacher.task.label_names[place] for place in plan.teacher.places]
    assert last.upper() in plan.data.task.label_names
    assert taught == [name.lower() for name in plan.data.task.label_names]


def test_the_default_student_is_small(student):
    assert dry_run(dataclasses.replace(student, backbone=None))["backbone"]["name"] == "minilm-l3"


def test_a_comparison_scores_the_student_and_its_control_on_the_same_unseen_rows(student):
    config = dataclasses.replace(student, dev_file=CHOSEN_BY, test_file=ROWS[180:])
    study = Study("compare", config, StudyOptions(seeds=1), hold_out=True)
    control, taught = (
        study.jobs(name, arm, dev_only=False)[0] for name, arm in make_arms(study, []).items()
    )
    assert (control.config.teacher, control.data.unlabelled) == (None, ())
    assert (taught.arm, taught.config.teacher) == ("teacher", student.teacher)
    assert taught.data.unlabelled
    assert [len(job.data.labelled.splits["test"]) for job in (control, taught)] == [60, 60]
