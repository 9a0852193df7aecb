import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

from after_tf import RunConfig
from after_tf.backbones.checkpoint import find_checkpoint
from after_tf.backbones.families import load_tokenizer
from after_tf.backbones.masked_lm import MaskedLMHead
from after_tf.data.batches import tokenize
from after_tf.data.catalogue.named_tasks import load_task
from after_tf.data.masking import Masker
from after_tf.errors import InputError
from after_tf.models.objectives.masked_lm import MaskedLanguageModel
from after_tf.studies.domains.distances import ModelMeasures, measure_domains
from after_tf.studies.domains.model_measures import separability
from after_tf.studies.domains.word_counts import WordCounts

# From Vernikos (2020), against news, reviews, legal, medical, math and wiki.
OVERLAP = [
    [22.7, 20.8, 20.1, 13.1, 0.6, 24.0],
    [24.1, 24.4, 24.6, 16.1, 0.9, 26.1],
    [40.7, 24.6, 31.3, 20.3, 2.7, 34.0],
    [40.6, 23.3, 32.6, 20.1, 2.5, 38.3],
]
ONE_MINUS_DIVERGENCE = [
    [0.58, 0.59, 0.55, 0.46, 0.33],
    [0.62, 0.66, 0.62, 0.55, 0.34],
    [0.85, 0.62, 0.72, 0.63, 0.41],
    [0.84, 0.62, 0.75, 0.63, 0.38],
]
TEXTS = load_task("demo", None).splits["train"].texts[0]


@pytest.mark.slow
def test_the_published_tables_are_reproduced(data_dir, tmp_path):
    flags = ["--task=cola,sst2,mrpc,rte", f"--data_dir={data_dir}", f"--output_dir={tmp_path}"]
    done = subprocess.run(
        [sys.executable, "-m", "after_tf.domains", *flags], capture_output=True, timeout=600
    )
    assert len(json.loads(done.stdout)["between_corpora"]) == 15
    table = pd.read_csv(tmp_path / "results.csv")
    assert list(table) == ["task", "auxiliary", "js_divergence", "vocabulary_overlap"]
    np.testing.assert_allclose(table.vocabulary_overlap, np.ravel(OVERLAP), atol=2.5)
    divergences = table.js_divergence[table.auxiliary != "wiki"]
    np.testing.assert_allclose(1 - divergences, np.ravel(ONE_MINUS_DIVERGENCE), atol=0.1)


def test_the_measures_by_arithmetic():
    cats, dogs = WordCounts(["The cat", "a the CAT"]), WordCounts(["the dog"])
    assert (cats.js_divergence(cats), cats.js_divergence(dogs)) == (0, pytest.approx(0.5))
    assert (cats.vocabulary_overlap(dogs), cats.vocabulary_overlap(WordCounts(["cat dog"]))) == (
        0,
        50,
    )


@pytest.mark.slow
def test_masked_losses_equal_transformers_on_the_same_masks(reference, tmp_path):
    checkpoints = list(map(find_checkpoint, ["bert-tiny", "distilbert", "roberta-base"]))
    ours = []
    for index, checkpoint in enumerate(checkpoints):
        model, tokenizer = MaskedLanguageModel(checkpoint), load_tokenizer(checkpoint, 128)
        (batch,) = Masker(
            tokenizer, tokenize(tokenizer.encode, [TEXTS[:4], TEXTS[4:8]])
        ).for_scoring(0)
        chosen = batch["masked"]
        np.testing.assert_allclose(
            chosen.sum(1), 0.15 * (batch["padding_mask"].sum(1) - 3), atol=0.7
        )
        np.savez(
            tmp_path / f"{index}.npz", **batch | {"token_ids": batch["answers"]}, chosen=chosen
        )
        batch = tf.nest.map_structure(tf.constant, batch)
        (losses,) = model.objectives[0].measure(model(batch), batch)
        ours.append(losses.numpy()[chosen])
    reference("masked_lm.py", tmp_path, *(checkpoint.folder for checkpoint in checkpoints))
    for index, losses in enumerate(ours):
        np.testing.assert_allclose(losses, np.load(tmp_path / f"{index}.npy"), atol=1e-3)


@pytest.mark.slow
def test_a_backbone_without_its_head_is_refused():
    with pytest.raises(InputError, match="no masked-LM head"):
        MaskedLMHead(find_checkpoint("minilm"))


def test_the_probe_is_at_chance_on_one_distribution():
    rows = np.random.default_rng(0).normal(size=(900, 200))
    assert separability(rows[:300], rows[300:]) == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize(
    ("flags", "measures"),
    [
        ({"backbone": "minilm"}, {}),
        ({"max_length": 8}, {}),
        ({"max_length": 8}, {"run_dir": "run"}),
        ({}, {"sample_rows": 50}),
    ],
)
def test_a_flag_that_no_measure_heeds_is_refused(flags, measures):
    with pytest.raises(InputError, match="does nothing without --masked_lm"):
        measure_domains([RunConfig(task="demo", **flags)], ModelMeasures(**measures))


@pytest.mark.slow
def test_a_model_finds_other_text_further_and_names_stay_text(tmp_path):
    same, other = tmp_path / "<b>same.txt", tmp_path / "=sums.txt"
    same.write_text("\n".join(TEXTS))
    other.write_text("".join(f"Divide {n} by {n % 7} and round it up twice.\n" for n in range(99)))
    flags = {"task": "demo", "auxiliary": [same, other], "backbone": "bert-tiny"}
    config = RunConfig(**flags, output_dir=tmp_path / "out")
    summary = measure_domains([config], ModelMeasures(masked_lm=True, probe=True))
    near, far = summary["pairs"]
    assert near["js_divergence"] == 0 and near["probe_before"] < 0.8 < 0.97 < far["probe_before"]
    losses = summary["masked_lm_loss"]
    assert losses["demo"] == pytest.approx(losses[same.name], abs=0.5)
    assert "<b>same" not in (tmp_path / "out/report.html").read_text()
    with pytest.raises(InputError, match="holds other files"):
        measure_domains([RunConfig(**flags, output_dir=tmp_path)], ModelMeasures(probe=True))
