"""A run folder as a backbone. The runs are those that each release stored."""

import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import after_tf
from after_tf.backbones.checkpoint import find_checkpoint
from after_tf.backbones.families import load_encoder, load_tokenizer
from after_tf.backbones.masked_lm import MaskedLMHead
from after_tf.errors import InputError

RUNS = {"0.1.0": "bert", "0.2.0": "roberta", "0.3.0": "distilbert", "0.4.0": "xlnet"}
TEXTS = ["Where is my parcel, @shop?", ""]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    root = tmp_path_factory.mktemp("runs")
    for version in RUNS:
        with tarfile.open(Path(__file__).parents[2] / "stored" / f"{version}.tar.xz") as archive:
            archive.extractall(root / version, filter="data")
    return {version: root / version / "runs" / name for version, name in RUNS.items()}


@pytest.mark.parametrize("version", RUNS)
def test_a_run_gives_its_fine_tuned_encoder_and_its_tokenizer(runs, version):
    model, checkpoint = (
        after_tf.load(runs[version]).load_model(),
        find_checkpoint(str(runs[version])),
    )
    model.tokenizer.normalize_tweets = False
    inputs = load_tokenizer(checkpoint, model.tokenizer.max_length)(tf.constant(TEXTS))
    np.testing.assert_array_equal(
        inputs["token_ids"], model.tokenizer(tf.constant(TEXTS))["token_ids"]
    )
    assert load_tokenizer(checkpoint, 6)(tf.constant(TEXTS))["token_ids"].shape == (2, 6)
    encoder = load_encoder(checkpoint, dropout=0.3, pooling=checkpoint.pooling)
    np.testing.assert_array_equal(encoder(inputs), model.encoder(inputs))
    assert getattr(encoder, "backbone", encoder).dropout == 0.3
    assert all(weight.trainable for weight in encoder.weights)


def test_a_run_is_described_without_tensorflow(runs):
    script = """
import sys
from after_tf.backbones.checkpoint import find_checkpoint
found = list(map(find_checkpoint, sys.argv[1:]))
for each in found:
    print(each.family, each.num_layers, each.width, each.max_length, each.supports_lora)
    assert (each.pooling, each.prefix) == ("first", "")
assert len({each.fingerprint for each in found}) == len(found)
assert not {"tensorflow", "keras"} & set(sys.modules)
"""
    command = [sys.executable, "-c", script, *runs.values()]
    assert subprocess.check_output(command, text=True, timeout=120).splitlines() == [
        "bert 2 16 32 True",
        "roberta 2 16 32 True",
        "distilbert 2 16 32 True",
        "xlnet 2 16 512 False",
    ]


def test_a_run_has_no_masked_lm_head(runs):
    with pytest.raises(InputError, match="no masked-LM head"):
        MaskedLMHead(find_checkpoint(str(runs["0.1.0"])))


def test_an_unfinished_or_damaged_run_is_refused(runs, tmp_path):
    with pytest.raises(InputError, match="Finish it first"):
        find_checkpoint(str(runs["0.4.0"].parents[1] / "killed"))
    (tmp_path / "model.keras").write_text("half")
    with pytest.raises(InputError, match="is damaged"):
        find_checkpoint(str(tmp_path))
