"""What a dry run, and so a run's plan, finds wrong with a backbone."""

import json
import os
import shutil

import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf

from after_tf import InputError, RunConfig
from after_tf.backbones.checkpoint import find_checkpoint
from after_tf.backbones.families import load_tokenizer
from after_tf.backbones.vocabulary import read_vocabulary
from after_tf.training.plan import dry_run, plan_run

THAI, ENGLISH = "แอปปิดตัวเองทุกครั้งที่เปิดกล้อง", "The café's app closes when I open the camera 🙁"


@pytest.fixture
def folder(tiny_bert, tmp_path):
    return shutil.copytree(tiny_bert, tmp_path / "model")


def refusal(backbone):
    with pytest.raises(InputError) as caught:
        dry_run(RunConfig(task="demo", backbone=backbone))
    return str(caught.value)


def rows(tmp_path, backbone, texts):
    lines = [f"{text} {n},{'ab'[n % 2]}\n" for n, text in enumerate(texts)]
    (tmp_path / "rows.csv").write_text("".join(["text,label\n", *lines]))
    options = {"keep_leaks": True, "output_dir": tmp_path / "run"}
    return RunConfig(train_file=tmp_path / "rows.csv", backbone=backbone, **options)


@pytest.mark.parametrize("file", ["vocab.txt", "added_tokens.json", "tokenizer_config.json"])
def test_a_token_without_an_embedding_is_refused(folder, file):
    size = json.loads((folder / "config.json").read_text())["vocab_size"]
    added = {
        "vocab.txt": "acme\n",
        "added_tokens.json": json.dumps({"acme": size}),
        "tokenizer_config.json": json.dumps({"added_tokens_decoder": {size: {"content": "acme"}}}),
    }
    with (folder / file).open("a") as opened:
        opened.write(added[file])
    expected = f"has {size + 1:,} tokens, but the model has embeddings for {size:,}"
    assert expected in refusal(folder)
    with pytest.raises(InputError, match=expected):
        load_tokenizer(find_checkpoint(str(folder)), 16)


@pytest.mark.parametrize("with_config", [False, True])
def test_an_adapter_is_refused_with_its_base_model(folder, with_config):
    (folder / "model.safetensors").rename(folder / "adapter_model.safetensors")
    (folder / "adapter_config.json").write_text('{"base_model_name_or_path": "acme/base"}')
    if not with_config:
        (folder / "config.json").unlink()
    assert "adapter for acme/base" in refusal(folder)


def test_weights_with_an_adapter_left_in_them_are_refused(folder):
    name = "bert.encoder.layer.0.attention.self.query.lora_A.default.weight"
    safetensors.numpy.save_file({name: np.zeros((2, 32))}, folder / "model.safetensors")
    assert "was not merged" in refusal(folder)


def test_a_trainers_folder_points_to_its_best_checkpoint_or_else_its_latest(folder, tmp_path):
    output = tmp_path / "results"
    best, latest = (shutil.copytree(folder, output / f"checkpoint-{n}") for n in (500, 1000))
    assert refusal(output).endswith(f"--backbone={latest}")
    shutil.copy(folder / "config.json", output)
    (latest / "trainer_state.json").write_text('{"best_model_checkpoint": "old/checkpoint-500"}')
    assert refusal(output).endswith(f"--backbone={best}")
    (latest / "vocab.txt").unlink()
    assert "Trainer saves one only if" in refusal(latest)


def test_cut_weights_a_pointer_and_a_file_are_told_apart(folder):
    weights = folder / "model.safetensors"
    assert "is a file" in refusal(weights)
    os.truncate(weights, weights.stat().st_size - 1)
    assert f"{weights} is damaged" in refusal(folder)
    weights.write_text("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n")
    assert "git lfs pull" in refusal(folder)


def test_texts_that_are_mostly_unknown_tokens_are_refused_unless_the_run_has_begun(
    tiny_bert, tmp_path
):
    config = rows(tmp_path, tiny_bert, [THAI] * 50 + [ENGLISH] * 10)
    for step in (dry_run, plan_run):
        with pytest.raises(InputError, match=r"mostly unknown tokens.*--backbone=auto"):
            step(config)
    (tmp_path / "run").mkdir()
    (tmp_path / "run/config.json").write_text('{"format_version": 5}')
    assert "unknown_tokens" in [finding.check for finding in plan_run(config).findings]


def test_a_minority_of_such_texts_is_a_finding_with_their_rows(tiny_bert, tmp_path):
    findings = plan_run(rows(tmp_path, tiny_bert, [THAI] * 12 + [ENGLISH] * 48)).findings
    (finding,) = (each for each in findings if each.check == "unknown_tokens")
    assert finding.count >= 6 and max(finding.rows) <= 13 and "multilingual" in finding.message


def test_a_toy_vocabulary_may_lack_english_words(folder, tmp_path):
    (folder / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\napp\n")
    checks = dry_run(rows(tmp_path, folder, [ENGLISH] * 60))["checks"]
    assert "unknown_tokens" not in [each["check"] for each in checks]


@pytest.mark.slow
def test_a_word_counts_as_unknown_where_the_tokenizer_makes_it_so():
    checkpoint = find_checkpoint("minilm")
    words = [
        THAI,
        "Größe",
        "посылка",
        "παράδοση",
        "中",
        "龜",
        "배송",
        "الطرد",
        "🙁",
        "ጥቅል",
    ]
    ids = load_tokenizer(checkpoint, 64).tokenize(tf.constant(words)).to_list()
    expected = [each == [100] for each in ids]
    assert read_vocabulary(checkpoint).unknown_shares(words).tolist() == expected
    assert 3 < sum(expected) < 8
