"""The flags that go beyond the thesis."""

import json
import shutil

import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf

from after_tf import RunConfig
from after_tf.backbones.checkpoint import find_checkpoint
from after_tf.backbones.families import load_encoder
from after_tf.backbones.packed.rewrites import in_fixed_order
from after_tf.data.catalogue.named_tasks import DEMO_FOLDER, load_task
from after_tf.data.records import read_records, write_records
from after_tf.data.run_data import load_run_data
from after_tf.data.shaping import shape_like
from after_tf.errors import InputError
from after_tf.models.objectives.objective import WeightedSum
from after_tf.training import supervisor
from after_tf.training.optimizer import learning_rate
from after_tf.training.plan import plan_run
from after_tf.training.progress import Progress

TEXTS = load_task("demo", None).splits["train"].texts[0]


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
def test_paired_auxiliary_rows_have_two_segments(make_trainer, pairs, paired):
    run = make_trainer(train_file=pairs, auxiliary="demo", pair_auxiliary=paired)
    batch = next(iter(run.loop.batches(0)))
    second = batch["segment_ids"].numpy().sum(1)[batch["domain"].numpy() == 1]
    assert ((second > 1) == paired).all()


def test_deployment_rows_keep_their_pairs_through_the_records(pairs, tmp_path):
    (tmp_path / "live.csv").write_text("id,hypothesis,premise\n1,It came.,A box.\n2,,Nothing.\n")
    data = load_run_data(RunConfig(train_file=pairs, deployment_file=tmp_path / "live.csv"))
    write_records(data, tmp_path)
    for each in (data, read_records(tmp_path)):
        assert each.auxiliary == (["A box."], ["It came."])


def test_deployment_pairs_are_cropped_to_the_labelled_ones(pairs, tiny_bert, tmp_path):
    (tmp_path / "live.csv").write_text(f"premise,hypothesis\n{'up ' * 90},{'down ' * 90}\n")
    config = RunConfig(train_file=pairs, deployment_file=tmp_path / "live.csv", backbone=tiny_bert)
    plan = plan_run(config)
    for cropped, labelled in zip(plan.auxiliary, plan.data.splits["train"].texts, strict=True):
        assert len(cropped[0].split()) == len(labelled[0].split())


def test_deployment_text_may_be_a_line_a_row():
    file = DEMO_FOLDER / "auxiliary.txt"
    data = load_run_data(RunConfig(task="demo", deployment_file=file))
    (texts,) = data.auxiliary
    assert len(texts) == 300 and set(texts) < set(file.read_text().splitlines())


def test_separate_corpora_are_classes_and_lambda_ramps_up_from_zero(make_trainer, tmp_path):
    (tmp_path / "sums.txt").write_text("".join(f"= {n} and {n} is {2 * n}\n" for n in range(200)))
    flags = {"auxiliary": ["demo", tmp_path / "sums.txt"], "separate_domains": True}
    write_records(data := load_run_data(RunConfig(task="demo", **flags)), tmp_path)
    assert read_records(tmp_path).auxiliary_corpora == data.auxiliary_corpora != []

    run = make_trainer(**flags, domain_ramp=True, domain_weight=1, max_steps=100, dropout=0)
    batch = next(iter(run.loop.batches(0)))
    equals = run.model.tokenizer.tokenize(tf.constant(["="])).values[0]
    assert ((batch["token_ids"][:, 1] == equals).numpy() == (batch["domain"] == 2).numpy()).all()
    assert set(batch["domain"].numpy()) == {0, 1, 2} and run.model.domain_head.units == 3

    @tf.function(autograph=False)
    def gradients(step):
        task, domain = WeightedSum(run.model.objectives, batch).shares(batch)
        return run.loop.step._shard_gradients(batch, [0 * task, domain], [0, 0], step)[0]

    with in_fixed_order():
        start, early, end = (gradients(tf.constant(step)) for step in (0, 10, 100))
    ganin = 2 / (1 + np.exp(-10 * np.array([0, 0.1, 1]))) - 1
    norms = np.array([np.linalg.norm(each[0]) for each in (start, early, end)])
    np.testing.assert_allclose(norms / norms[2], ganin / ganin[2], rtol=1e-4)
    np.testing.assert_array_equal(start[-2], end[-2])  # The head itself learns at full strength.


def test_only_the_top_layers_and_the_pooler_are_drawn_anew(make_trainer, tiny_bert, tmp_path):
    # Its biases and norms are moved off 0 and 1, where a new layer's are too.
    folder = shutil.copytree(tiny_bert, tmp_path / "moved")
    tensors = safetensors.numpy.load_file(folder / "model.safetensors")
    moved = {name: value + 0.1 for name, value in tensors.items()}
    safetensors.numpy.save_file(moved, folder / "model.safetensors")
    before = load_encoder(find_checkpoint(str(folder)))
    after = make_trainer(backbone=folder, reinit_layers=1, head_start="random").model.encoder
    top = set(map(id, (*after.blocks[1].weights, *after.pooler.weights)))
    for old, new in zip(before.trainable_weights, after.trainable_weights, strict=True):
        assert np.array_equal(old, new) != (id(new) in top), new.path
    assert np.std(after.pooler.kernel.numpy()) == pytest.approx(0.018, abs=0.002)
    assert (after.blocks[1]._feedforward_layer_norm.gamma.numpy() == 1).all()


def test_the_averaged_model_is_the_mean_of_the_second_half_even_if_resumed(
    make_trainer, tmp_path, monkeypatch
):
    flags = {"auxiliary": "none", "max_steps": 8, "checkpoint_steps": 1}
    flags |= {"average_weights": True, "output_dir": tmp_path}
    seen, after_update = {}, supervisor.Supervisor.after_update

    def watch(self, *arguments):
        first_time = (step := self.state.step + 1) not in seen
        seen[step] = run.model.task_head.kernel.numpy()
        after_update(self, *arguments)
        if step == 7 and first_time:
            raise KeyboardInterrupt

    monkeypatch.setattr(supervisor.Supervisor, "after_update", watch)
    run = make_trainer(**flags)
    with pytest.raises(KeyboardInterrupt):
        run.fit(Progress(quiet=True))
    mean = run.fit(Progress(quiet=True)).task_head.kernel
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
def test_a_flag_that_cannot_apply_is_refused(tiny_bert, flags, message):
    with pytest.raises(InputError, match=message):
        plan_run(RunConfig(task="demo", backbone=tiny_bert, **flags))


def test_lower_layers_learn_more_slowly_and_start_later(make_trainer):
    flags = {"auxiliary": "none", "max_steps": 8, "head_start": "random"}
    run = make_trainer(**flags, layer_decay=0.5, gradual_unfreezing=True)
    encoder, optimizer = run.model.encoder, run.loop.optimizer
    layers = [run.model.task_head, encoder.pooler, *reversed(encoder.blocks)]
    biases = [layer.weights[-1] for layer in layers] + [encoder.backbone.embeddings_layer_norm.beta]
    moves = []
    for _ in range(5):
        before = [bias.numpy() for bias in biases]
        optimizer.apply([tf.ones_like(weight) * 1e-4 for weight in optimizer.weights], 0.01)
        moves.append([np.mean(old - new.numpy()) for old, new in zip(before, biases, strict=True)])
    expected = [[1, 1, 1, 0, 0]] * 2 + [[1, 1, 1, 0.5, 0]] * 2 + [[1, 1, 1, 0.5, 0.25]]
    np.testing.assert_allclose(np.array(moves) / 0.01, expected, atol=0.02)


def test_the_slanted_triangle_is_howard_and_ruders(tiny_bert):
    config = RunConfig(task="demo", backbone=tiny_bert, max_steps=200, slanted_schedule=True)
    settings = plan_run(config).settings
    for step in (0, 7, 20, 199):
        p = step / 20 if step < 20 else 1 - (step - 20) / (20 * (1 / 0.1 - 1))
        assert learning_rate(settings, step) == pytest.approx(3e-4 * (1 + p * 31) / 32)
