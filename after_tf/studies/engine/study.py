"""The runs of `compare` or `tune`: ways of fine-tuning on the same data."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any

from after_tf.backbones.checkpoint import find_checkpoint
from after_tf.config.run_config import RunConfig
from after_tf.config.settings import Settings
from after_tf.data.checks import check_data
from after_tf.data.run_data import RunData, add_texts
from after_tf.data.subsets import nested_subset
from after_tf.data.tables.table import unique_names
from after_tf.storage import digests
from after_tf.studies.engine.control import control
from after_tf.studies.engine.ledger import Result
from after_tf.studies.engine.options import StudyOptions
from after_tf.studies.engine.runner import Job, Runner, as_begun
from after_tf.studies.engine.splits import load_splits
from after_tf.studies.engine.trial import keeping_dev, run_fingerprint, run_trial, stored_records
from after_tf.training.auto_backbone import choose_backbone
from after_tf.training.plan import settle
from after_tf.training.seen import leave_out_seen
from after_tf.training.teacher import find_teacher


def corpus_names(sources: Sequence[str]) -> dict[str, str]:
    """Each source by a name that does not depend on where its file is."""
    return dict(zip(unique_names([PurePath(s).name for s in sources]), sources, strict=True))


class Study:
    """`kind` is the command's name. See `load_splits` for `hold_out`.

    Rows that the teacher, the backbone or the arms' own `backbones` have seen are not scored.

    Attributes:
        shifted: The names of the splits from other domains.
    """

    def __init__(
        self,
        kind: str,
        config: RunConfig,
        options: StudyOptions,
        *,
        hold_out: bool,
        backbones: Sequence[str] = (),
    ) -> None:
        config = as_begun(config)
        self.data, self.shifted = load_splits(config, options, hold_out=hold_out)
        met = add_texts(self.data, config) if config.deployment_file else RunData(self.data)
        config = dataclasses.replace(config, backbone=choose_backbone(config, met).name)
        self.config, self.options = config, options
        backbones = config.backbone_name, *backbones
        self.data = leave_out_seen(self.data, backbones, find_teacher(config.teacher, self.data))
        findings = check_data(self.data)
        self._samples: dict[tuple[Any, ...], RunData] = {}
        self.find_checkpoint = functools.cache(find_checkpoint)
        self.checkpoint = self.find_checkpoint(config.backbone_name)
        baseline = control(dataclasses.replace(config.labels_only(), seed=0), self.checkpoint)
        shared = run_fingerprint(baseline, RunData(self.data), self.checkpoint)
        name = f"{kind}-{digests.of_value([shared, options.train_rows])[:10]}"
        self.runner = Runner(config.output_dir, self.data.task.name, name)
        self.runner.note(findings)

    def settle(self, config: RunConfig) -> Settings:
        """What an arm trains with, on this study's rows."""
        data = self._sample(dataclasses.replace(config.without_auxiliary(), seed=self.config.seed))
        return settle(keeping_dev(config), data, self.find_checkpoint(config.backbone_name))

    def jobs(self, arm: str, config: RunConfig, *, dev_only: bool, skip: int = 0) -> list[Job]:
        """One for each seed, starting `skip` after the first."""
        checkpoint, jobs = self.find_checkpoint(config.backbone_name), []
        for index in range(skip, skip + self.options.seeds):
            seeded = dataclasses.replace(config, seed=self.config.seed + index)
            data = self._sample(seeded)
            if dev_only:
                splits = {name: data.labelled.splits[name] for name in ("train", "dev")}
                labelled = dataclasses.replace(self.data, splits=splits)
                data = dataclasses.replace(data, labelled=labelled)
            jobs.append(Job(arm, seeded, data, run_fingerprint(seeded, data, checkpoint)))
        return jobs

    def run(self, jobs: Sequence[Job]) -> list[Result]:
        return self.runner.run(jobs, self._train)

    def outline(self) -> dict[str, Any]:
        """How every summary of it begins."""
        rows = {name: len(split) for name, split in self.data.splits.items()}
        return {
            "study_dir": str(self.runner.folder),
            "backbone": self.checkpoint.name,
            "recipe": self.config.recipe,
            "metric": self.data.task.metrics[0],
            "rows": rows | {"train": self.options.train_rows or rows["train"]},
            "shifted": self.shifted,
        }

    def _train(self, job: Job, work: Path) -> tuple[dict[str, Any], dict[str, list[float]]]:
        say, metrics = self.runner.progress.say, self.data.task.metrics
        backbone = self.find_checkpoint(job.config.backbone_name).folder.absolute()
        config = dataclasses.replace(job.config, backbone=backbone)
        scored = [name for name in job.data.labelled.splits if name != "train"]
        say(f"Training {job.arm}, seed {config.seed}.")
        outcome = run_trial(config, stored_records(job.data, work), work, scored)

        corpora = ", ".join(corpus_names(config.auxiliary_sources)) or "none"
        figures, blocks, shown = {"auxiliary": corpora, **outcome.figures}, {}, []
        for name, scores in outcome.scores.items():
            figures |= {f"{name}_{metric}": scores.values[metric] for metric in metrics}
            blocks[name] = scores.blocks[metrics[0]]
            if name not in self.shifted:
                shown.append(f"{name} {metrics[0]} {scores.values[metrics[0]]:.3f}")
        say(f"  {', '.join(shown) or 'It diverged.'}")
        return figures, blocks

    def _sample(self, config: RunConfig) -> RunData:
        """The rows that a seed draws, which all arms with the same other texts share."""
        texts = config.auxiliary_sources, bool(config.deployment_file), config.unlabelled
        if (texts, config.seed) not in self._samples:
            splits = dict(self.data.splits)
            if size := self.options.train_rows:
                splits["train"] = nested_subset(self.data.task, splits["train"], size, config.seed)
            data = add_texts(dataclasses.replace(self.data, splits=splits), config)
            if all(seen != texts for seen, _ in self._samples):
                found = check_data(self.data, data.auxiliary_texts) if data.auxiliary else ()
                self.runner.note(data.labelled.findings)
                self.runner.note([each for each in found if each.check == "auxiliary_overlap"])
            self._samples[texts, config.seed] = data
        return self._samples[texts, config.seed]
