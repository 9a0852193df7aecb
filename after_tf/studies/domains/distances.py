"""How far tasks are from corpora, by their words and as a model sees them."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from after_tf.backbones.checkpoint import Checkpoint, find_checkpoint
from after_tf.config.recipes import MAX_LENGTH
from after_tf.config.run_config import RunConfig
from after_tf.data.auxiliary import sample_auxiliary
from after_tf.data.run_data import data_dir, load_labelled
from after_tf.data.tables import write_table
from after_tf.data.tables.table import unique_names
from after_tf.errors import InputError
from after_tf.reports.study_report import render_domains
from after_tf.runtime import import_tensorflow
from after_tf.storage import digests, disk
from after_tf.storage.run_folder import RunFolder
from after_tf.studies.domains.options import ModelMeasures
from after_tf.studies.domains.word_counts import WordCounts
from after_tf.studies.engine.runner import require_own, study_folder

_CORPUS_ROWS = 120_000  # As in Vernikos (2020).
_MARK = ".domains"


def measure_domains(configs: Sequence[RunConfig], measures: ModelMeasures) -> dict[str, Any]:
    """`configs` differ in their task alone."""
    config, sources = configs[0], configs[0].auxiliary_sources
    measures.check_flags(config)
    if not sources:
        raise InputError("--auxiliary must name a corpus or a file to compare with.")
    loaded = list(map(load_labelled, configs))
    names = unique_names([*(d.task.name for d in loaded), *(Path(s).name for s in sources)])
    tasks = dict(zip(names, loaded, strict=False))
    asked = digests.of_value([repr(configs), repr(measures)])
    folder = study_folder(config.output_dir, names[0], f"domains-{asked[:10]}")
    require_own(folder, _MARK)
    run = RunFolder(disk.local_path(measures.run_dir)) if measures.run_dir else None
    checkpoint = _checkpoint(config, run) if measures.needs_backbone else None

    counts, corpora = {}, {}
    for name, data in tasks.items():
        counts[name] = WordCounts(itertools.chain(*data.task.prose(data.splits["train"].texts)))
    for name, source in zip(names[len(tasks) :], sources, strict=True):
        texts = sample_auxiliary(
            [source], _CORPUS_ROWS, config.seed, data_dir(config), **config.corpus_reading
        ).texts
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

    def sample(name: str, split: str) -> Sequence[Sequence[str]]:
        rows = tasks[name].splits[split]
        chosen = np.random.default_rng(config.seed).permutation(len(rows))[: measures.sample_rows]
        return tasks[name].task.prose(rows.take(chosen).texts)

    pairs, losses = list(itertools.starmap(pair, itertools.product(tasks, corpora))), {}
    if checkpoint:
        import_tensorflow()
        from after_tf.studies.domains.model_measures import FOLDS, Probe, masked_loss_of

        length = min(config.max_length or MAX_LENGTH, checkpoint.max_length)
        if measures.masked_lm:
            loss = masked_loss_of(checkpoint, length, config.seed)
            losses = {name: loss(sample(name, "train")) for name in tasks}
            losses |= {name: loss([texts]) for name, texts in corpora.items()}
        if run or measures.probe:
            # Rows that a run has not been fitted to, if it has left any.
            only_test = run and set(run.read_config()["splits"]) == {"train", "test"}
            unseen = (
                "test" if only_test and all("test" in d.splits for d in tasks.values()) else "dev"
            )
            for name, rows in ({n: d.splits[unseen] for n, d in tasks.items()} | corpora).items():
                if len(rows) < FOLDS:
                    raise InputError(f"{name} has {len(rows)} rows. A probe needs {FOLDS} or more.")
            probe = Probe(checkpoint, length, run)
            for entry in pairs:
                entry |= probe(sample(entry["task"], unseen), corpora[entry["auxiliary"]])
    summary = {
        "study_dir": str(folder),
        "backbone": checkpoint and checkpoint.name,
        "pairs": pairs,
        "between_corpora": list(itertools.starmap(pair, itertools.combinations(corpora, 2))),
        "masked_lm_loss": losses,
    }
    _write(folder, summary)
    return summary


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
