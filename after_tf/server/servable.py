"""The model that is served, and its replacement by a serving folder's newest version."""

import contextlib
import dataclasses
import gc
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from after_tf.api import Model, ServedModel, load
from after_tf.data.task import Task
from after_tf.evaluation.predictions import Predict
from after_tf.serving.versions import ServingFolder

_POLL_SECONDS = 1.0


@dataclasses.dataclass(frozen=True)
class Loaded:
    version: int
    task: Task
    predict: Predict


@dataclasses.dataclass(frozen=True)
class Status:
    """`state` is LOADING, AVAILABLE or END, as TF Serving names them."""

    state: str
    error: str = ""


class Servable:
    """A request reads `current` once, so a new version takes none of them by surprise.

    A run and an ONNX export are version 1. Only a serving folder is followed.
    """

    def __init__(self, path: Path, log: Callable[[str], None]) -> None:
        self._folder, self._log, self.name = path, log, path.resolve().name
        model, version, self._follows = load(path), 1, False
        if isinstance(model, ServedModel):
            version, self._follows = model.version.number, Path(model.version.path) != path
            self._tried = _files(Path(model.version.path))
            if not self._follows and self.name.isdecimal():
                self.name = path.resolve().parent.name
        self.current = _warmed(version, model)
        self._others: dict[int, Status] = {}

    def statuses(self) -> dict[int, Status]:
        return self._others | {self.current.version: Status("AVAILABLE")}

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        stop = threading.Event()

        def follow() -> None:
            while self._follows and not stop.wait(_POLL_SECONDS):
                # Files that vanish as they are listed, or a mount that is away for a while.
                with contextlib.suppress(OSError):
                    self.poll()

        thread = threading.Thread(target=follow)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def poll(self) -> None:
        """A version that fails to load is tried again when its files change, as in a slow copy."""
        if not (versions := ServingFolder(self._folder).versions()):
            return
        number, path = versions[-1].number, Path(versions[-1].path)
        if (files := _files(path)) == self._tried:
            return
        self._tried, self._others[number] = files, Status("LOADING")
        try:
            loaded = _warmed(number, ServedModel(versions[-1]))
        except Exception as error:  # Whatever is wrong with it, the current one goes on.
            # The reason names files, and so is for the log alone.
            self._others[number] = Status("END", "It did not load. The server's log says why.")
            self._log(f"Version {self.current.version} stays, as {number} did not load: {error}")
            return
        self._others[self.current.version] = Status("END")
        self.current = loaded
        self._log(f"Serving version {number}.")
        gc.collect()  # A SavedModel is full of cycles, and its weights would otherwise linger.


def _warmed(version: int, model: Model) -> Loaded:
    """The first call optimises the graph, which no client should wait for."""
    predict = model.load_predictor()
    predict([["warm up"]] * len(model.task.inputs))
    return Loaded(version, model.task, predict)


def _files(folder: Path) -> set[tuple[Path, int, int]]:
    found = ((path, path.stat()) for path in folder.rglob("*") if path.is_file())
    return {(path, stat.st_size, stat.st_mtime_ns) for path, stat in found}
