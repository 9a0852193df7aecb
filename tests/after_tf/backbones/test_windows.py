import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import after_tf
from after_tf import InputError, RunConfig
from after_tf.backbones.loading import load_encoder
from after_tf.backbones.windows import Windows
from after_tf.training.distribution.shards import Sharder
from after_tf.training.plan import plan_run

WINDOWS = Windows(length=8, opening=2, closing=1)


def padded(rows, left=False):
    width = max(map(len, rows))
    ids = [np.pad(row, (width - len(row), 0) if left else (0, width - len(row))) for row in rows]
    ids = np.array(ids, np.int32)
    return {"token_ids": ids, "segment_ids": ids * 0, "padding_mask": np.sign(ids)}


def row(words):
    return [2, 9, *range(10, 10 + words), 3]


def windows_of(whole):
    text = whole[2:-1]
    return [[2, 9, *text[start : start + 5], 3] for start in range(0, len(text) or 1, 5)]


@pytest.mark.parametrize("left", [False, True])
def test_every_token_is_in_one_window_between_the_special_ones(left):
    rows = [row(words) for words in (0, 1, 5, 6, 10, 13)]
    cut = WINDOWS.cut(padded(rows, left))
    found = [
        ids[mask > 0].numpy().tolist()
        for ids, mask in zip(cut["token_ids"], cut["padding_mask"], strict=True)
    ]
    assert list(filter(None, found)) == [each for whole in rows for each in windows_of(whole)]


def test_a_hidden_token_stays_hidden_and_moves_no_other():
    inputs = padded([row(8)])
    inputs["padding_mask"][0, [3, 8]] = 0
    cut = WINDOWS.cut(inputs)
    visible = (cut["token_ids"] * cut["padding_mask"]).numpy().tolist()
    assert visible == [[2, 9, 10, 0, 12, 13, 14, 3], [2, 9, 15, 0, 17, 3, 0, 0]]


@pytest.mark.parametrize("pooling", ["first", "mean"])
def test_a_summary_is_the_mean_of_its_windows_by_their_tokens(pooling, tiny_checkpoints):
    encoder = load_encoder(tiny_checkpoints["bert"], pooling=pooling)
    rows = [row(words) for words in (2, 13, 0)]
    expected = [
        np.average(encoder(padded(parts)), 0, list(map(len, parts)))
        for parts in map(windows_of, rows)
    ]
    encoder.windows = WINDOWS
    np.testing.assert_allclose(encoder(padded(rows)), expected, atol=1e-5)
    nothing = {name: tf.zeros([0, 0], tf.int32) for name in padded(rows)}
    assert encoder(nothing).shape == (0, encoder.width)


@pytest.mark.slow
def test_static_shapes_give_the_same_summaries_and_gradients(tiny_checkpoints):
    encoder = load_encoder(tiny_checkpoints["bert"], dropout=0, pooling="mean")
    encoder.windows = WINDOWS
    inputs = padded([row(words) for words in (2, 13, 7)])

    def forward_and_back(inputs):
        with tf.GradientTape() as tape:
            summary = encoder(inputs, training=True, seed=tf.constant([0, 0]))
            loss = tf.reduce_sum(tf.sin(summary))
        return summary, tape.gradient(loss, encoder.backbone.token_embedding.embeddings)

    shard = tf.nest.map_structure(lambda x: x[0], Sharder(1, 24, WINDOWS)(inputs))
    compiled = tf.function(forward_and_back, jit_compile=True, autograph=False)
    for found, expected in zip(compiled(shard), forward_and_back(inputs), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.slow
def test_a_run_and_its_export_read_past_the_limit(tiny_bert, tmp_path, verifying_here):
    """Only the words after the 520th tell the classes apart."""
    generator, endings = np.random.default_rng(0), {"a": "parcel late", "b": "charged twice"}

    def text(label):
        filler = " ".join(generator.choice(list("cdefghijklmnopqrstuvwxyz"), 520))
        return f"{filler} {f'{endings[label]} ' * 100}"

    labels = list("ab" * 12)
    pd.DataFrame({"text": map(text, labels), "label": labels}).to_csv(
        tmp_path / "a.csv", index=False
    )
    config = RunConfig(
        train_file=tmp_path / "a.csv",
        backbone=tiny_bert,
        max_steps=2,
        batch_size=4,
        keep_leaks=True,
        output_dir=tmp_path / "run",
    )
    with verifying_here():
        run = after_tf.fine_tune(config)
    assert (run.config["max_length"], run.config["accumulation_steps"]) == (1024, 4)
    assert list(run.predict(list(map(text, labels)))["prediction"]) == labels


def test_pairs_and_lengths_past_the_cap_are_refused(tiny_bert, tmp_path):
    rows = [(f"first {n}", f"second {n}", "ab"[n % 2]) for n in range(30)]
    pd.DataFrame(rows, columns=["one", "two", "label"]).to_csv(tmp_path / "a.csv", index=False)
    flags = {"train_file": tmp_path / "a.csv", "backbone": tiny_bert, "keep_leaks": True}
    for columns, most in ((["one", "two"], 512), (["one"], 8192)):
        with pytest.raises(InputError, match=f"--max_length is at most {most} "):
            plan_run(RunConfig(**flags, text_columns=columns, max_length=most + 1))
