"""From a backbone and unlabelled text to a folder that is a backbone too."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from after_tf.backbones.checkpoint import Checkpoint, find_checkpoint
from after_tf.config.run_config import RunConfig
from after_tf.config.settings import resolve
from after_tf.data.auxiliary import sample_auxiliary
from after_tf.data.run_data import data_dir
from after_tf.data.task import TaskData
from after_tf.data.text_hashes import row_hashes
from after_tf.data.unlabelled import not_held_out
from after_tf.errors import InputError
from after_tf.runtime import import_tensorflow
from after_tf.storage import digests, disk
from after_tf.storage.run_folder import RunFolder, claim_folder
from after_tf.tokenizers.tweets import normalize_tweet
from after_tf.training.interruption import resumable
from after_tf.training.plan import backbone_facts
from after_tf.training.progress import Progress
from after_tf.training.seen import seen_by_backbone

FORMAT_VERSION = 1
MOST_TEXTS = 1_000_000
_FEWEST_TEXTS, _HELD_OUT_SHARE, _HELD_OUT_LIMITS = 100, 0.05, (20, 500)
DECIDING = (
    "batch_size",
    "epochs",
    "max_steps",
    "learning_rate",
    "max_length",
    "dropout",
    "seed",
    "normalize_tweets",
    "precision",
)
"""The fields of a `RunConfig` that decide the result."""


def adapt(
    config: RunConfig, corpora: Sequence[str], labelled: TaskData | None = None
) -> dict[str, Any]:
    """Trains into `config.output_dir`, or resumes there. Its config.json is written last.

    The dev and test texts of `labelled` are taken out of the corpus.
    """
    folder = disk.local_path(config.output_dir or "")
    files = RunFolder(folder)
    checkpoint = find_checkpoint(config.backbone_name)
    train, held_out = _texts(config, corpora, labelled)
    identity = {
        "backbone_fingerprint": checkpoint.fingerprint,
        "corpus_fingerprint": digests.of_columns([train, held_out]),
        **{name: getattr(config, name) for name in DECIDING},
    }

    def stored() -> dict[str, Any] | None:
        if not files.adaptation.exists():
            return None
        record = disk.read_json(files.adaptation)
        disk.require_format(folder, record["format_version"], FORMAT_VERSION)
        return record["identity"]

    with claim_folder(folder, identity, stored), resumable(Progress().say):
        if not files.config.exists():
            _train(config, checkpoint, train, held_out, identity, files)
        elif not files.training_hashes.exists():  # Version 0.4 wrote none.
            _record_seen(checkpoint, train, files)
        disk.remove(folder / "checkpoints")
    return {"backbone": str(folder), **disk.read_json(files.adaptation)["summary"]}


def _texts(
    config: RunConfig, corpora: Sequence[str], labelled: TaskData | None = None
) -> tuple[list[str], list[str]]:
    """One copy of each text, so that none that is held out is also trained on."""
    reading = config.corpus_reading
    sample = sample_auxiliary(corpora, MOST_TEXTS, 0, data_dir(config), "--corpus", **reading)
    texts, findings = sample.texts, list(sample.findings)
    if len(texts) == MOST_TEXTS:
        Progress().say(f"A sample of {MOST_TEXTS:,} texts is used, which is the limit.")
    if labelled:
        kept, notes = not_held_out(labelled, (texts,), ", ".join(corpora), needed_by="--corpus")
        texts, findings = [texts[index] for index in kept], findings + notes
    for finding in findings:
        Progress().say(finding.message)
    read = map(normalize_tweet, texts) if config.normalize_tweets else texts
    _, firsts = np.unique(row_hashes([read]), return_index=True)
    if len(firsts) < _FEWEST_TEXTS:
        raise InputError(
            f"--corpus has {len(firsts)} different texts, and needs {_FEWEST_TEXTS} or more. A "
            "plain text file has one a line."
        )
    texts = [texts[index] for index in firsts]
    count = int(np.clip(len(texts) * _HELD_OUT_SHARE, *_HELD_OUT_LIMITS))
    return texts[count:], texts[:count]


def _record_seen(checkpoint: Checkpoint, texts: list[str], files: RunFolder) -> None:
    earlier = seen_by_backbone(RunFolder(checkpoint.folder))
    disk.save_array(files.training_hashes, np.union1d(row_hashes([texts]), earlier))


def _train(
    config: RunConfig,
    checkpoint: Checkpoint,
    train: list[str],
    held_out: list[str],
    identity: dict[str, Any],
    files: RunFolder,
) -> None:
    import_tensorflow()
    from after_tf.backbones.families import load_tokenizer
    from after_tf.backbones.saving import write_backbone
    from after_tf.data.masking import Masker, passages
    from after_tf.models.objectives.masked_lm import MaskedLanguageModel
    from after_tf.training.distribution import hardware
    from after_tf.training.loop import Loop

    config = dataclasses.replace(config, head_start="random")  # There is no task head to fit.
    settings, progress = resolve(config, backbone_facts(checkpoint, len(train))), Progress()
    model = MaskedLanguageModel(checkpoint, settings.dropout)
    tokenizer = load_tokenizer(checkpoint, settings.max_length)
    tokenizer.normalize_tweets = bool(config.normalize_tweets)
    tokens, scored = passages(tokenizer, train), passages(tokenizer, held_out)
    if not (len(tokens) and len(scored)):
        raise InputError(f"{checkpoint.name} finds no words in --corpus. Check its encoding.")
    settings = resolve(config, backbone_facts(checkpoint, len(tokens)))

    def held_out_loss() -> float:
        return round(model.mean_loss(Masker(tokenizer, scored).for_scoring(seed=0)), 4)

    record: dict[str, Any] = {"format_version": FORMAT_VERSION, "identity": identity}
    if files.adaptation.exists():
        record = disk.read_json(files.adaptation)
    else:
        record["summary"] = {
            "adapted_from": checkpoint.name,
            "texts": {"train": len(train), "held_out": len(held_out)},
            "learning_rate": settings.learning_rate,
            "passages": len(tokens),
            "precision": hardware.choose_precision(config.precision),
            "loss_before": held_out_loss(),
        }
        disk.write_json(files.adaptation, record)
    summary = record["summary"]
    progress.say(
        f"{settings.steps:,} updates of {settings.batch_size} passages, from {len(tokens):,}, at "
        f"learning rate {settings.learning_rate:g}, on the {hardware.device_kind()}. "
        f"Held-out loss: {summary['loss_before']:.3f}."
    )
    masker = Masker(tokenizer, tokens)
    batches = functools.partial(masker.for_training, settings.batch_size, settings.seed)
    loop = Loop(model, batches, settings, config, summary["precision"])
    state = loop.fit(files, progress)
    summary["loss_after"] = held_out_loss()
    summary |= {"steps": settings.steps, "resumed_from_step": state.resumed_from_step}
    write_backbone(checkpoint, model.encoder, model.head, files.path)
    _record_seen(checkpoint, train, files)
    disk.write_json(files.adaptation, record)
    disk.flush(files.path)
    types = {key: "float32" for key in ("dtype", "torch_dtype") if key in checkpoint.config}
    disk.write_json(files.config, checkpoint.config | types)
