import numpy as np
import pytest
import tensorflow as tf

from after_tf.backbones.checkpoint import find_checkpoint
from after_tf.backbones.families import load_encoder
from after_tf.config.run_config import RunConfig
from after_tf.training.plan import plan_run
from after_tf.training.progress import Progress
from after_tf.training.trainer import Trainer


def heads(model):
    layers = {"task": model.task_head, "domain": model.domain_head}
    return {f"{k}.{w.name}": w.numpy() for k, layer in layers.items() for w in layer.weights}


# The second case is long enough for a warm-up, at a rate high enough for weight decay to show.
@pytest.mark.parametrize(
    ("task", "steps", "domain_weight", "rate", "tolerance"),
    [("mrpc", 5, 0.1, None, 5e-7), ("demo", 20, -0.5, 1e-4, 5e-6)],
)
def test_paper_recipe_gives_the_weights_of_a_pytorch_statement_of_it(
    request, reference, tiny_bert, tmp_path, task, steps, domain_weight, rate, tolerance
):
    config = RunConfig(
        task=task,
        data_dir=None if task == "demo" else request.getfixturevalue("data_dir"),
        backbone=tiny_bert,
        recipe="paper",
        dropout=0,
        max_steps=steps,
        learning_rate=rate,
        domain_weight=domain_weight,
        output_dir=tmp_path / "run",
    )
    plan = plan_run(config)
    trainer = Trainer(plan, tf.distribute.get_strategy(), "float32")
    np.savez(tmp_path / "heads.npz", **heads(trainer.model))
    for step, batch in enumerate(trainer.loop.batches(0).take(steps)):
        np.savez(tmp_path / f"batch-{step:02}.npz", **batch)
    before = trainer.model.encoder.get_weights()

    model = trainer.fit(Progress(quiet=True))

    reference("paper_recipe.py", plan.checkpoint.folder, tmp_path, domain_weight, rate or 2e-5)
    expected = load_encoder(find_checkpoint(str(tmp_path / "trained"))).get_weights()
    for ours, theirs in zip(model.encoder.get_weights(), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=tolerance)
    for name, theirs in np.load(tmp_path / "trained-heads.npz").items():
        np.testing.assert_allclose(heads(model)[name], theirs, atol=tolerance)
    assert max(np.abs(a - b).max() for a, b in zip(before, expected, strict=True)) > 100 * tolerance
