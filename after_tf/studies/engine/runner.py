"""A study's folder. Any number of processes may work through its runs together."""

import contextlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Generic

import filelock

from after_tf.errors import InputError
from after_tf.storage import digests, disk
from after_tf.studies.engine.ledger import Key, Ledger, Row
from after_tf.training.progress import Progress

_WORK, _LOCKS = "work", ".locks"


class Runner(Generic[Row]):
    """`name` is the fingerprint of what all the study's runs share."""

    def __init__(self, folder: Path, name: str, row_type: type[Row], progress: Progress) -> None:
        self.folder, self.name, self._progress = folder, name, progress
        self.ledger = Ledger(folder / "results.csv", name, folder / _LOCKS / "rows", row_type)
        others = not self.ledger.read() and any(folder.glob("*"))
        if others and not (folder / _LOCKS).exists():
            raise InputError(
                f"{folder} holds other files and was left as it is. Give --output_dir a new or "
                "empty folder."
            )

    def pending(self, runs: Mapping[Key, str]) -> list[Key]:
        """The runs without a row. One whose fingerprint is not its row's is refused."""
        done = {row.key: row.run for row in self.ledger.read()}
        for key, run in runs.items():
            if done.get(key, run) != run:
                raise InputError(
                    f"{self.ledger.path} has {key[0]} with other auxiliary text, files or "
                    "settings, and was left as it is. Choose another --output_dir."
                )
        return [key for key in runs if key not in done]

    def run(self, jobs: Mapping[Key, Callable[[Path], Row]]) -> None:
        """Gives each job a folder to work in, and returns once some process has written its row."""
        elsewhere = [key for key, job in jobs.items() if not self._attempt(key, job, wait=False)]
        for key in elsewhere:
            self._progress.say(f"Waiting for another process: {key[0]}, seed {key[-1]}.")
            self._attempt(key, jobs[key], wait=True)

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

    def _attempt(self, key: Key, job: Callable[[Path], Row], *, wait: bool) -> bool:
        """False if another process has the job. One that died has let go of it."""
        name = digests.of_value([self.name, *key])[:16]
        try:
            held = self.lock(name).acquire(blocking=wait)
        except filelock.Timeout:
            return False
        with held:
            work = self.folder / _WORK / name
            if not any(row.key == key for row in self.ledger.read()):
                self.ledger.add(job(work))
            disk.remove(work)
        with contextlib.suppress(OSError):  # Other runs may be under way in it.
            work.parent.rmdir()
        return True
