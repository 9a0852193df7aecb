"""How far tasks are from corpora, by their words and as a model sees them."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from after_tf.backbones.checkpoint import Checkpoint, find_checkpoint
from after_tf.config.option import PathLike
from after_tf.config.recipes import MAX_LENGTH
from after_tf.config.run_config import RunConfig
from after_tf.data.auxiliary import sample_auxiliary
from after_tf.data.run_data import data_dir, load_labelled
from after_tf.data.shaping import crop_like, shape_like
from after_tf.data.tables import write_table
from after_tf.data.tables.table import unique_names
from after_tf.data.task import Split, TaskData
from after_tf.errors import InputError
from after_tf.reports.study_report import render_domains
from after_tf.runtime import import_tensorflow
from after_tf.storage import digests, disk
from after_tf.storage.run_folder import RunFolder
from after_tf.studies.domains.word_counts import WordCounts

_CORPUS_ROWS = 120_000  # As in the thesis.
_MARK = ".domains"
Columns = Sequence[Sequence[str]]


@dataclasses.dataclass(frozen=True, kw_only=True)
class ModelMeasures:
    """Those that need the backbone. `run_dir` is probed too, and decides the backbone."""

    masked_lm: bool = False
    probe: bool = False
    run_dir: PathLike | None = None
    sample_rows: int = 500

    def __post_init__(self) -> None:
        if self.sample_rows < 10:
            raise InputError(f"--sample_rows must be 10 or more, not {self.sample_rows}.")


def measure_domains(configs: Sequence[RunConfig], measures: ModelMeasures) -> dict[str, Any]:
    """`configs` differ in their task alone."""
    config, loaded = configs[0], list(map(_load_texts, configs))
    if not (sources := config.auxiliary_sources):
        raise InputError("--auxiliary must name a corpus or a file to compare with.")
    names = unique_names([*(d.task.name for d in loaded), *(Path(s).name for s in sources)])
    tasks = dict(zip(names, loaded, strict=False))
    asked = digests.of_value([repr(configs), repr(measures)])
    default = Path("studies", f"{names[0]}-domains-{asked[:10]}")
    folder = disk.local_path(config.output_dir or default)
    if folder.is_file() or (any(folder.glob("*")) and not (folder / _MARK).exists()):
        raise InputError(
            f"{folder} holds other files and was left as it is. Give --output_dir a new or empty "
            "folder."
        )
    run = RunFolder(disk.local_path(measures.run_dir)) if measures.run_dir else None
    checkpoint = _checkpoint(config, run) if run or measures.probe or measures.masked_lm else None

    counts = {n: WordCounts(itertools.chain(*d.splits["train"].texts)) for n, d in tasks.items()}
    corpora = {}
    for name, source in zip(names[len(tasks) :], sources, strict=True):
        texts = sample_auxiliary([source], _CORPUS_ROWS, config.seed, data_dir(config)).texts
        counts[name], corpora[name] = WordCounts(texts), texts[: measures.sample_rows]
    if empty := [name for name, each in counts.items() if not each.counts]:
        raise InputError(f"{empty[0]} has no words of two or more letters to compare.")

    def pair(first: str, second: str) -> dict[str, Any]:
        return {
            "task": first,
            "auxiliary": second,
            "js_divergence": round(counts[first].js_divergence(counts[second]), 4),
            "vocabulary_overlap": round(counts[first].vocabulary_overlap(counts[second]), 2),
        }

    pairs = list(itertools.starmap(pair, itertools.product(tasks, corpora)))
    losses = {}
    if checkpoint:
        import_tensorflow()
        length = min(config.max_length or MAX_LENGTH, checkpoint.max_length)
        if measures.masked_lm:
            losses = _masked_losses(checkpoint, length, tasks, corpora, measures, config.seed)
        if run or measures.probe:
            _probe(pairs, checkpoint, length, run, tasks, corpora, measures, config.seed)
    summary = {
        "study_dir": str(folder),
        "backbone": checkpoint and checkpoint.name,
        "pairs": pairs,
        "between_corpora": list(itertools.starmap(pair, itertools.combinations(corpora, 2))),
        "masked_lm_loss": losses,
    }
    _write(folder, summary)
    return summary


def _load_texts(config: RunConfig) -> TaskData:
    data = load_labelled(config)
    prose = data.task.prose
    splits = {name: dataclasses.replace(s, texts=prose(s.texts)) for name, s in data.splits.items()}
    return dataclasses.replace(data, splits=splits)


def _checkpoint(config: RunConfig, run: RunFolder | None) -> Checkpoint:
    if run is None:
        return find_checkpoint(config.backbone_name)
    stored = run.read_config()
    checkpoint = find_checkpoint(config.backbone_name if config.backbone else stored["backbone"])
    if checkpoint.fingerprint != stored["backbone_fingerprint"]:
        raise InputError(
            f"The backbone {checkpoint.name} is not the one that {run.path} began from. Give that "
            "one as --backbone."
        )
    return checkpoint


def _sample(split: Split, count: int, seed: int) -> Columns:
    return split.take(np.random.default_rng(seed).permutation(len(split))[:count]).texts


def _masked_losses(
    checkpoint: Checkpoint,
    length: int,
    tasks: Mapping[str, TaskData],
    corpora: Mapping[str, list[str]],
    measures: ModelMeasures,
    seed: int,
) -> dict[str, float]:
    from after_tf.backbones.families import load_tokenizer
    from after_tf.data.batches import tokenize
    from after_tf.data.masking import Masker
    from after_tf.models.objectives.masked_lm import MaskedLanguageModel

    model, tokenizer = MaskedLanguageModel(checkpoint), load_tokenizer(checkpoint, length)

    def loss(columns: Columns, seed: int) -> float:
        masker = Masker(tokenizer, tokenize(tokenizer.encode, columns))
        return model.mean_loss(masker.for_scoring(seed))

    samples = {n: _sample(d.splits["train"], measures.sample_rows, seed) for n, d in tasks.items()}
    samples |= {name: [texts] for name, texts in corpora.items()}
    return {name: round(loss(columns, seed), 4) for name, columns in samples.items()}


def _probe(
    pairs: Sequence[dict[str, Any]],
    checkpoint: Checkpoint,
    length: int,
    run: RunFolder | None,
    tasks: Mapping[str, TaskData],
    corpora: Mapping[str, list[str]],
    measures: ModelMeasures,
    seed: int,
) -> None:
    """Adds to each pair. The task's rows are dev's, which a run has not been fitted to."""
    from after_tf.backbones.families import load_encoder, load_tokenizer
    from after_tf.inference.keras_predictor import load_model
    from after_tf.studies.domains.probe import FOLDS, separability, summaries

    rows = {name: _sample(d.splits["dev"], measures.sample_rows, seed) for name, d in tasks.items()}
    sizes = {name: len(columns[0]) for name, columns in rows.items()}
    for name, size in (sizes | {name: len(texts) for name, texts in corpora.items()}).items():
        if size < FOLDS:
            raise InputError(f"{name} has {size} rows to probe with. It needs {FOLDS} or more.")
    encoders = {
        "probe_before": load_encoder(checkpoint, seed=run.read_config()["seed"] if run else 0)
    }
    if run:
        model = load_model(run)
        encoders["probe_after"], tokenizer = model.encoder, model.tokenizer
    else:
        tokenizer = load_tokenizer(checkpoint, length)
    for key, encoder in encoders.items():
        for entry in pairs:
            like = rows[entry["task"]]
            texts = shape_like(corpora[entry["auxiliary"]][: len(like[0])], like, crop=True)
            sides = (summaries(encoder, tokenizer, s) for s in (crop_like(like, texts), texts))
            entry[key] = round(separability(*sides), 4)


def _write(folder: Path, summary: Mapping[str, Any]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARK).touch()
    losses = [{"text": name, "loss": loss} for name, loss in summary["masked_lm_loss"].items()]
    tables = {
        "results.csv": summary["pairs"],
        "between_corpora.csv": summary["between_corpora"],
        "masked_lm.csv": losses,
    }
    for name, rows in tables.items():
        if rows:
            write_table(folder / name, list(rows[0]), (list(row.values()) for row in rows))
        else:
            disk.remove(folder / name)
    with disk.staged(folder / "report.html") as partial:
        partial.write_text(render_domains(summary), encoding="utf-8")
