"""The runs of `compare` or `tune`: ways of fine-tuning one backbone on the same data."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from after_tf.backbones.checkpoint import find_checkpoint
from after_tf.config.run_config import RunConfig
from after_tf.data.checks import check_data
from after_tf.data.findings import Finding
from after_tf.data.run_data import RunData, add_auxiliary
from after_tf.data.subsets import nested_subset
from after_tf.storage import digests, disk
from after_tf.studies.compare import arms
from after_tf.studies.engine.ledger import Key, Result
from after_tf.studies.engine.options import StudyOptions
from after_tf.studies.engine.runner import Runner
from after_tf.studies.engine.splits import load_splits
from after_tf.studies.engine.trial import run_fingerprint, run_trial, stored_records
from after_tf.training.progress import Progress


@dataclasses.dataclass(frozen=True)
class Job:
    """A run. It is given no split but `train`, `dev` and those in `scored`."""

    arm: str
    config: RunConfig
    scored: tuple[str, ...]

    @property
    def key(self) -> Key:
        return self.arm, self.config.seed


class Study:
    """`kind` is the command's name. See `load_splits` for `hold_out`.

    Attributes:
        shifted: The names of the splits from other domains.
        findings: Those of the data checks, for the jobs seen so far.
    """

    def __init__(
        self, kind: str, config: RunConfig, options: StudyOptions, *, hold_out: bool
    ) -> None:
        self.config, self.options, self.progress = config, options, Progress()
        self.data, self.shifted = load_splits(config, options, hold_out=hold_out)
        self.findings: list[Finding] = []
        self._checked: set[tuple[str, ...]] = set()
        self._note(check_data(self.data))
        self.checkpoint = find_checkpoint(config.backbone_name)
        self.control = arms.control(dataclasses.replace(config, seed=0), self.checkpoint)
        shared = run_fingerprint(self.control, RunData(self.data), self.checkpoint)
        self._name = f"{kind}-{digests.of_value([shared, options.train_rows])[:10]}"
        default = Path("studies", f"{self.data.task.name}-{self._name}")
        self.folder = disk.local_path(config.output_dir or default)
        self.runner = Runner(self.folder, self._name, Result, self.progress)

    def jobs(self, arm: str, config: RunConfig, scored: Sequence[str], skip: int = 0) -> list[Job]:
        """One for each seed, starting `skip` after the first."""
        seeds = (self.config.seed + skip + index for index in range(self.options.seeds))
        return [Job(arm, dataclasses.replace(config, seed=seed), tuple(scored)) for seed in seeds]

    def pending(self, jobs: Sequence[Job]) -> list[Job]:
        """Those without a row. Any that cannot be run, or that contradicts its row, is refused."""
        runs = {}
        for job in jobs:
            data = self._data(job)
            runs[job.key] = run_fingerprint(job.config, data, self.checkpoint)
            if data.auxiliary and job.config.auxiliary_sources not in self._checked:
                self._checked.add(job.config.auxiliary_sources)
                found = check_data(self.data, data.auxiliary_texts)
                self._note([each for each in found if each.check == "auxiliary_overlap"])
        pending = set(self.runner.pending(runs))
        return [job for job in jobs if job.key in pending]

    def run(self, jobs: Sequence[Job]) -> list[Result]:
        """Returns once every job has its row, whichever process wrote it."""
        self.runner.run({j.key: functools.partial(self._train, j) for j in self.pending(jobs)})
        rows = {result.key: result for result in self.runner.ledger.read()}
        return [rows[job.key] for job in jobs]

    def outline(self) -> dict[str, Any]:
        """How every summary of it begins."""
        rows = {name: len(split) for name, split in self.data.splits.items()}
        return {
            "study_dir": str(self.folder),
            "backbone": self.checkpoint.name,
            "recipe": self.config.recipe,
            "metric": self.data.task.metrics[0],
            "rows": rows | {"train": self.options.train_rows or rows["train"]},
            "shifted": self.shifted,
        }

    def _train(self, job: Job, work: Path) -> Result:
        data, seed = self._data(job), job.config.seed
        run = run_fingerprint(job.config, data, self.checkpoint)
        records = stored_records(data, work / run)
        config = dataclasses.replace(job.config, backbone=self.checkpoint.folder.absolute())
        self.progress.say(f"Training {job.arm}, seed {seed}.")
        outcome = run_trial(config, records, work / run, job.scored)
        metric = self.data.task.metrics[0]
        shown = [name for name in ("dev", "test") if name in outcome.blocks]
        scores = [f"{name} {metric} {outcome.figures[f'{name}_{metric}']:.3f}" for name in shown]
        self.progress.say(f"  {', '.join(scores) or 'It diverged.'}")
        corpora = ", ".join(arms.corpus_names(job.config.auxiliary_sources)) or "none"
        figures = {"auxiliary": corpora, **outcome.figures}
        return Result(job.arm, seed, self._name, run, figures, outcome.blocks)

    def _data(self, job: Job) -> RunData:
        splits = {name: self.data.splits[name] for name in ("train", "dev", *job.scored)}
        if size := self.options.train_rows:
            splits["train"] = nested_subset(self.data.task, splits["train"], size, job.config.seed)
        return add_auxiliary(dataclasses.replace(self.data, splits=splits), job.config)

    def _note(self, findings: Sequence[Finding]) -> None:
        new = [finding for finding in findings if finding not in self.findings]
        self.findings += new
        self.progress.list_findings(f for f in new if f.severity != "note" or f.check == "held_out")
