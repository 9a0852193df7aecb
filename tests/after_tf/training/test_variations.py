"""The flags that go beyond the thesis."""

import json

import numpy as np
import pytest
import tensorflow as tf

from after_tf import RunConfig
from after_tf.backbones.checkpoint import find_checkpoint
from after_tf.backbones.families import load_encoder
from after_tf.backbones.packed.summation import fixed_summation_order
from after_tf.data.catalogue.named_tasks import DEMO_FOLDER, load_task
from after_tf.data.records import read_records, write_records
from after_tf.data.run_data import load_run_data
from after_tf.data.shaping import shape_like
from after_tf.errors import InputError
from after_tf.training import supervisor
from after_tf.training.optimizer import learning_rate
from after_tf.training.plan import plan_run
from after_tf.training.progress import Progress
from after_tf.training.trainer import Trainer

TEXTS = load_task("demo", None).splits["train"].texts[0]


def trainer(**flags):
    plan = plan_run(RunConfig(backbone="bert-tiny", **flags))
    return Trainer(plan, tf.distribute.get_strategy(), "float32", Progress(quiet=True))


@pytest.fixture
def pairs(tmp_path):
    rows = [
        {"premise": a, "hypothesis": b, "label": len(a) % 2}
        for a, b in zip(TEXTS, TEXTS[::-1], strict=True)
    ]
    (tmp_path / "pairs.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return tmp_path / "pairs.jsonl"


def test_texts_take_the_proportions_of_the_tasks_rows():
    like = (["a b c", "a"], ["d", "b"])
    texts = ["1 2 3 4 5 6 7 8", "東京は晴れ。"]
    assert shape_like(texts, like, crop=False) == (["1 2 3 4 5 6", "東京は"], ["7 8", "晴れ。"])
    assert shape_like(texts, like, crop=True) == (["1 2 3", "東"], ["4", "京"])


@pytest.mark.parametrize("paired", [False, True])
def test_paired_auxiliary_rows_have_two_segments(pairs, paired):
    run = trainer(train_file=pairs, auxiliary="demo", pair_auxiliary=paired)
    inputs, targets = next(iter(run.batches()))
    second = inputs["segment_ids"].numpy().sum(1)[targets["domain"].numpy() == 1]
    assert ((second > 1) == paired).all()


def test_deployment_rows_keep_their_pairs_through_the_records(pairs, tmp_path):
    (tmp_path / "live.csv").write_text("id,hypothesis,premise\n1,It came.,A box.\n2,,Nothing.\n")
    data = load_run_data(RunConfig(train_file=pairs, deployment_file=tmp_path / "live.csv"))
    write_records(data, tmp_path)
    for each in (data, read_records(tmp_path)):
        assert (each.auxiliary, each.auxiliary_pair) == (["A box."], ["It came."])


def test_deployment_pairs_are_cropped_to_the_labelled_ones(pairs, tmp_path):
    (tmp_path / "live.csv").write_text(f"premise,hypothesis\n{'up ' * 90},{'down ' * 90}\n")
    config = RunConfig(
        train_file=pairs, deployment_file=tmp_path / "live.csv", backbone="bert-tiny"
    )
    plan = plan_run(config)
    for cropped, labelled in zip(plan.auxiliary, plan.data.splits["train"].texts, strict=True):
        assert len(cropped[0].split()) == len(labelled[0].split())


def test_deployment_text_may_be_a_line_a_row():
    file = DEMO_FOLDER / "auxiliary.txt"
    data = load_run_data(RunConfig(task="demo", deployment_file=file))
    assert len(data.auxiliary) == 300 and set(data.auxiliary) < set(file.read_text().splitlines())


def test_separate_corpora_are_classes_and_lambda_ramps_up_from_zero(tmp_path):
    (tmp_path / "sums.txt").write_text("".join(f"{n} plus {n} is {2 * n}\n" for n in range(200)))
    flags = {"task": "demo", "auxiliary": ["demo", tmp_path / "sums.txt"], "separate_domains": True}
    write_records(data := load_run_data(RunConfig(**flags)), tmp_path)
    assert read_records(tmp_path).auxiliary_corpora == data.auxiliary_corpora != []

    run = trainer(**flags, domain_ramp=True, domain_weight=1, max_steps=100, dropout=0)
    inputs, targets = next(iter(run.batches()))
    plus = run.model.tokenizer.tokenize(tf.constant(["plus"])).values[0]
    assert ((inputs["token_ids"][:, 2] == plus).numpy() == (targets["domain"] == 2).numpy()).all()
    assert set(targets["domain"].numpy()) == {0, 1, 2} and run.model.domain_head.units == 3

    step = run.make_step()
    shard = tf.nest.map_structure(lambda x: tf.constant(x[0]), step._deal(inputs, targets))
    shard["task_share"] *= 0
    gradients = tf.function(step._shard_gradients, autograph=False)
    with fixed_summation_order():
        start, early, end = (gradients(shard, [0, 0], tf.constant(n))[0] for n in (0, 10, 100))
    ganin = 2 / (1 + np.exp(-10 * np.array([0, 0.1, 1]))) - 1
    norms = np.array([np.linalg.norm(each[0]) for each in (start, early, end)])
    np.testing.assert_allclose(norms / norms[2], ganin / ganin[2], rtol=1e-4)
    np.testing.assert_array_equal(start[-2], end[-2])  # The head itself learns at full strength.


def test_only_the_top_layers_and_the_pooler_are_drawn_anew():
    before = load_encoder(find_checkpoint("bert-tiny"))
    after = trainer(task="demo", reinit_layers=1).model.encoder
    top = set(map(id, (*after.blocks[1].weights, *after.pooler.weights)))
    for old, new in zip(before.trainable_weights, after.trainable_weights, strict=True):
        assert np.array_equal(old, new) != (id(new) in top), new.path
    assert np.std(after.pooler.kernel.numpy()) == pytest.approx(0.018, abs=0.002)
    assert (after.blocks[1]._feedforward_layer_norm.gamma.numpy() == 1).all()


def test_the_averaged_model_is_the_mean_of_the_second_half_even_if_resumed(tmp_path, monkeypatch):
    flags = {"task": "demo", "auxiliary": "none", "max_steps": 8, "checkpoint_steps": 1}
    flags |= {"average_weights": True, "output_dir": tmp_path}
    seen, after_update = {}, supervisor.Supervisor.after_update

    def watch(self, *arguments):
        first_time = (step := self.state.step + 1) not in seen
        seen[step] = run.model.task_head.kernel.numpy()
        after_update(self, *arguments)
        if step == 7 and first_time:
            raise KeyboardInterrupt

    monkeypatch.setattr(supervisor.Supervisor, "after_update", watch)
    run = trainer(**flags)
    with pytest.raises(KeyboardInterrupt):
        run.fit()
    mean = run.fit().task_head.kernel
    np.testing.assert_allclose(mean, np.mean([seen[n] for n in (5, 6, 7, 8)], 0), atol=1e-7)
    assert np.abs(mean - seen[8]).max() > 1e-5


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"pair_auxiliary": True}, "whose rows are pairs"),
        ({"separate_domains": True}, "two or more corpora"),
        ({"reinit_layers": 3}, "at most 2"),
        ({"reinit_layers": 1, "lora_rank": 4}, "would freeze"),
        ({"deployment_file": "a.txt", "auxiliary": "news"}, "takes the place of"),
        ({"deployment_file": "absent.txt"}, "absent.txt"),
    ],
)
def test_a_flag_that_cannot_apply_is_refused(flags, message):
    with pytest.raises(InputError, match=message):
        plan_run(RunConfig(task="demo", backbone="bert-tiny", **flags))


def test_lower_layers_learn_more_slowly_and_start_later():
    flags = {"task": "demo", "auxiliary": "none", "max_steps": 8}
    run = trainer(**flags, layer_decay=0.5, gradual_unfreezing=True)
    encoder, optimizer = run.model.encoder, run._optimizer
    layers = [run.model.task_head, encoder.pooler, *reversed(encoder.blocks)]
    biases = [layer.weights[-1] for layer in layers] + [encoder.backbone.embeddings_layer_norm.beta]
    moves = []
    for _ in range(5):
        before = [bias.numpy() for bias in biases]
        optimizer.apply([tf.ones_like(weight) * 1e-4 for weight in optimizer.weights], 0.01)
        moves.append([np.mean(old - new.numpy()) for old, new in zip(before, biases, strict=True)])
    expected = [[1, 1, 1, 0, 0]] * 2 + [[1, 1, 1, 0.5, 0]] * 2 + [[1, 1, 1, 0.5, 0.25]]
    np.testing.assert_allclose(np.array(moves) / 0.01, expected, atol=0.02)


def test_the_slanted_triangle_is_howard_and_ruders():
    config = RunConfig(task="demo", backbone="bert-tiny", max_steps=200, slanted_schedule=True)
    settings = plan_run(config).settings
    for step in (0, 7, 20, 199):
        p = step / 20 if step < 20 else 1 - (step - 20) / (20 * (1 / 0.1 - 1))
        assert learning_rate(settings, step) == pytest.approx(3e-4 * (1 + p * 31) / 32)


def test_batches_run_without_the_autotuner_whose_thread_can_outlive_them():
    assert trainer(task="demo").batches().options().autotune.enabled is False
