"""A study's folder. Any number of processes may work through its runs together."""

import contextlib
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import filelock

from after_tf.config.option import PathLike
from after_tf.config.run_config import RunConfig
from after_tf.data.findings import Finding
from after_tf.data.run_data import RunData
from after_tf.errors import InputError
from after_tf.storage import digests, disk
from after_tf.studies.engine.ledger import Ledger, Result, format_of
from after_tf.training.progress import Progress

_RESULTS, _WORK, _LOCKS = "results.csv", "work", ".locks"


@dataclasses.dataclass(frozen=True)
class Job:
    """A run to be done, as in its `Result`. `data` has only the splits that it may see."""

    arm: str
    config: RunConfig
    data: RunData
    fingerprint: str
    size: int | None = None

    @property
    def key(self) -> tuple[str, int | None, int]:
        return self.arm, self.size, self.config.seed


Train = Callable[[Job, Path], tuple[Mapping[str, Any], Mapping[str, list[float]]]]
"""Does a job in a folder, and returns the `figures` and `blocks` of its `Result`."""


def study_folder(output_dir: PathLike | None, task: str, name: str) -> Path:
    return disk.local_path(output_dir or Path("studies", f"{task}-{name}"))


def as_begun(config: RunConfig) -> RunConfig:
    """With the defaults of the study that its folder holds."""
    first = config.output_dir and format_of(disk.local_path(config.output_dir) / _RESULTS) == 1
    return config.with_first_defaults() if first else config


def require_own(folder: Path, mark: str) -> None:
    """Refuses a folder that is in use, unless by a study that left `mark` in it."""
    if folder.is_file() or (any(folder.glob("*")) and not (folder / mark).exists()):
        raise InputError(
            f"{folder} holds other files and was left as it is. Give --output_dir a new or empty "
            "folder."
        )


class Runner:
    """`name` is the fingerprint of what all the study's runs share.

    Attributes:
        findings: Those of the data checks so far.
    """

    def __init__(self, output_dir: PathLike | None, task: str, name: str) -> None:
        self.folder, self.name = study_folder(output_dir, task, name), name
        self.ledger = Ledger(self.folder / _RESULTS, name, self.folder / _LOCKS / "rows")
        self.progress = Progress()
        self.findings: list[Finding] = []
        if not self.ledger.read():
            require_own(self.folder, _LOCKS)

    def note(self, findings: Sequence[Finding]) -> None:
        new = [finding for finding in findings if finding not in self.findings]
        self.findings += new
        self.progress.list_findings(f for f in new if f.severity != "note" or f.check == "held_out")

    def pending(self, jobs: Sequence[Job]) -> list[Job]:
        """Those without a row. One whose fingerprint is not its row's is refused."""
        done = {row.key: row.run for row in self.ledger.read()}
        for job in jobs:
            if done.get(job.key, job.fingerprint) != job.fingerprint:
                raise InputError(
                    f"{self.ledger.path} has {job.arm} with other auxiliary text, files or "
                    "settings, and was left as it is. Choose another --output_dir."
                )
        return [job for job in jobs if job.key not in done]

    def run(self, jobs: Sequence[Job], train: Train) -> list[Result]:
        """Returns once every job has its row, whichever process wrote it."""
        elsewhere = [job for job in self.pending(jobs) if not self._attempt(job, train, wait=False)]
        for job in elsewhere:
            self.progress.say(f"Waiting for another process: {job.arm}, seed {job.config.seed}.")
            self._attempt(job, train, wait=True)
        rows = {row.key: row for row in self.ledger.read()}
        return [rows[job.key] for job in jobs]

    def write_report(self, page: str) -> None:
        with self.lock("report"), disk.staged(self.folder / "report.html") as partial:
            partial.write_text(page, encoding="utf-8")

    def lock(self, name: str) -> filelock.BaseFileLock:
        try:
            (self.folder / _LOCKS).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot write to {self.folder} ({error.strerror}). Choose another --output_dir."
            ) from error
        return filelock.FileLock(self.folder / _LOCKS / name)

    def _attempt(self, job: Job, train: Train, *, wait: bool) -> bool:
        """False if another process has the job. One that died has let go of it."""
        name = digests.of_value([self.name, *(part for part in job.key if part is not None)])[:16]
        try:
            held = self.lock(name).acquire(blocking=wait)
        except filelock.Timeout:
            return False
        with held:
            work = self.folder / _WORK / name
            if self.pending([job]):
                figures, blocks = train(job, work / job.fingerprint)
                run = job.arm, job.config.seed, self.name, job.fingerprint
                self.ledger.add(Result(*run, figures, blocks, job.size))
            disk.remove(work)
        with contextlib.suppress(OSError):  # Other runs may be under way in it.
            work.parent.rmdir()
        return True
