"""history.jsonl and its TensorBoard copy."""

import json

import tensorflow as tf

from after_tf.storage import disk
from after_tf.storage.run_folder import RunFolder


class History:
    """Opens the history as it stood after update `step`, forgetting what a crash left beyond it."""

    def __init__(self, folder: RunFolder, step: int) -> None:
        self._path = folder.history
        text = self._path.read_text(encoding="utf-8") if self._path.exists() else ""
        *lines, _unfinished = text.split("\n")
        with disk.reading(self._path, "Delete it to go on without the history so far."):
            lines = [line for line in lines if json.loads(line)["step"] <= step]
        with disk.staged(self._path) as partial:
            partial.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        disk.remove(folder.tensorboard)
        self._writer = tf.summary.create_file_writer(str(folder.tensorboard), flush_millis=10_000)
        for line in lines:
            self._summarize(json.loads(line))

    def add(self, record: dict[str, float]) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record) + "\n")
        self._summarize(record)

    def close(self) -> None:
        self._writer.close()

    def _summarize(self, record: dict[str, float]) -> None:
        with self._writer.as_default(step=int(record["step"])):
            for name, value in record.items():
                if name != "step":
                    tf.summary.scalar(name, value)
