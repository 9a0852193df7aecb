import json
import shutil

import numpy as np
import pytest
import tensorflow as tf

from after_tf.backbones.checkpoint import find_checkpoint
from after_tf.backbones.families import load_encoder, load_tokenizer
from after_tf.backbones.masked_lm import MaskedLMHead
from after_tf.backbones.saving import write_backbone
from after_tf.data.masking import Masker, passages
from after_tf.models.after_model import AfterModel


@pytest.fixture(scope="module")
def e5(tiny_bert, tmp_path_factory):
    folder = shutil.copytree(tiny_bert, tmp_path_factory.mktemp("prefix") / "e5-small-v2")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "query", ":", "a", "b", "entity"]
    (folder / "vocab.txt").write_text("\n".join(words))
    return find_checkpoint(str(folder))


def ids(tokenizer, *columns):
    return tokenizer.encode(*(tf.constant([text]) for text in columns))[0].to_list()[0]


@pytest.mark.parametrize(
    ("place", "prefix"),
    [
        ("models--intfloat--multilingual-e5-base/snapshots/abc", "query: "),
        ("intfloat/e5-large", "query: "),
        ("e5-small-v2/tiny", ""),
    ],
)
def test_e5_is_known_by_its_folder(tiny_bert, tmp_path, place, prefix):
    checkpoint = find_checkpoint(str(shutil.copytree(tiny_bert, tmp_path / place)))
    assert (checkpoint.prefix, checkpoint.pooling) == (prefix, "mean" if prefix else None)
    assert (checkpoint.fingerprint != find_checkpoint(str(tiny_bert)).fingerprint) == bool(prefix)


@pytest.mark.parametrize(("default", "prefix"), [("topic", "about: "), (None, "")])
def test_only_a_default_prompt_is_a_prefix(tiny_bert, tmp_path, default, prefix):
    folder = shutil.copytree(tiny_bert, tmp_path / "copy")
    config = {"prompts": {"topic": "about: "}, "default_prompt_name": default}
    (folder / "config_sentence_transformers.json").write_text(json.dumps(config))
    assert find_checkpoint(str(folder)).prefix == prefix


def test_texts_pairs_and_entity_windows_have_it_once(e5):
    tokenizer = load_tokenizer(e5, 8)
    assert ids(tokenizer, "a " * 9) == [2, 5, 6, 7, 7, 7, 7, 3]
    assert ids(tokenizer, "a", "b") == [2, 5, 6, 7, 3, 8, 3]
    tokenizer.marks_entity = True
    assert ids(tokenizer, "a a a a a b a a", "b") == [2, 5, 6, 7, 7, 9, 8, 3]


def test_each_passage_has_it_and_only_the_texts_own_words_are_masked(e5):
    tokenizer = load_tokenizer(e5, 7)
    batch = next(Masker(tokenizer, passages(tokenizer, ["query: query :"])).for_scoring(seed=0))
    assert batch["answers"].tolist() == [[2, 5, 6, 6, 3, 0, 0], [2, 5, 6, 5, 6, 5, 3]]
    assert batch["masked"].sum(1).tolist() == batch["masked"][:, 3:6].sum(1).tolist() == [1, 1]


def test_an_adapted_backbone_and_a_run_keep_it_and_the_pooling(e5, tmp_path):
    adapted, run = tmp_path / "adapted", tmp_path / "run"
    adapted.mkdir()
    run.mkdir()
    encoder = load_encoder(e5, pooling=e5.pooling)
    write_backbone(e5, encoder, MaskedLMHead(e5), adapted)
    shutil.copy(e5.folder / "config.json", adapted)
    AfterModel(encoder, 2, tokenizer=load_tokenizer(e5, 8)).save(run / "model.keras")
    for checkpoint in (find_checkpoint(str(adapted)), find_checkpoint(str(run))):
        assert (checkpoint.pooling, checkpoint.prefix) == ("mean", "query: ")
        tokenizer = load_tokenizer(checkpoint, 8)
        assert ids(tokenizer, "a") == [2, 5, 6, 7, 3]
        assert np.unique(tokenizer.special_ids).tolist() == [2, 3]
