"""LoRA, and what a user is told when memory runs out."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf

import after_tf
from after_tf.backbones.checkpoint import find_checkpoint
from after_tf.backbones.families import load_encoder
from after_tf.backbones.lora import enable_lora
from after_tf.errors import AfterError
from after_tf.training.costs import memory_errors


@pytest.mark.slow
def test_lora_learns_and_is_merged_into_the_query_and_value_weights(verifying_here, tmp_path):
    config = after_tf.RunConfig(
        task="demo",
        backbone="bert-tiny",
        lora_rank=4,
        max_steps=120,
        head_start="random",
        output_dir=tmp_path,
    )
    with verifying_here():
        run = after_tf.fine_tune(config, quiet=True)
    assert run.metrics["dev"]["accuracy"] > 0.55
    history = map(json.loads, (tmp_path / "history.jsonl").read_text().splitlines())
    unmerged = next(r["dev_accuracy"] for r in history if r["step"] == run.metrics["selected_step"])
    assert run.metrics["dev"]["accuracy"] == pytest.approx(unmerged, abs=0.021)

    before, after = load_encoder(find_checkpoint("bert-tiny")), run.load_model().encoder
    pairs = zip(before.weights, after.weights, strict=True)
    changed = {"/".join(a.path.split("/")[-2:]) for a, b in pairs if (a.numpy() != b.numpy()).any()}
    assert changed == {
        f"{layer}/{weight}"
        for layer in ("query", "value", "pooled_dense")
        for weight in ("kernel", "bias")
    }


def test_the_packed_pass_applies_adapters_as_kerasnlp_does_and_their_start_is_seeded(tiny_bert):
    first, second = (load_encoder(find_checkpoint(str(tiny_bert))) for _ in range(2))
    for encoder in (first, second):
        enable_lora(encoder, 2, seed=7)
    for ours, again in zip(first.trainable_weights, second.trainable_weights, strict=True):
        np.testing.assert_array_equal(ours.numpy(), again.numpy())
        if ours.name == "lora_kernel_b":
            ours.assign(tf.random.stateless_normal(ours.shape, [0, 1]))
    ids = tf.constant([[2, 223, 203, 204, 3]])
    inputs = {"token_ids": ids, "segment_ids": ids * 0, "padding_mask": tf.ones_like(ids)}
    np.testing.assert_allclose(first(inputs), first.backbone(inputs)["pooled_output"], atol=1e-5)
    assert np.abs(first(inputs) - second(inputs)).max() > 0.01


@pytest.mark.slow
def test_running_out_of_memory_names_the_flags_that_help(tiny_bert, tmp_path):
    rows = (f"{'a ' * 510}{row},{row % 2}\n" for row in range(6000))
    (tmp_path / "long.csv").write_text("text,label\n" + "".join(rows))
    flags = [
        f"--backbone={tiny_bert}",
        "--max_length=512",
        "--batch_size=4000",
        "--head_start=random",
    ]
    flags += [f"--train_file={tmp_path}/long.csv", f"--output_dir={tmp_path}/run"]
    limited = ["bash", "-c", 'ulimit -d 3000000; exec "$@"', "bash"]
    line = [*limited, sys.executable, "-m", "after_tf.train", "--precision=float32", *flags]
    done = subprocess.run(line, capture_output=True, text=True, timeout=240)
    # A CPU run is killed without a word, so the advice has to come first.
    assert done.returncode and re.search(
        "to be killed.*--accumulation_steps.*--lora_rank", done.stderr
    )


def test_an_allocation_that_fails_names_them_too():
    with (
        pytest.raises(AfterError, match=r"memory.*--accumulation_steps.*--lora_rank"),
        memory_errors(),
    ):
        tf.random.uniform([2**25, 2**25])
