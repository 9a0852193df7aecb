"""One run in a process of its own, for its dev score alone. A process gives all its memory back."""

import dataclasses
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

from after_tf.config import RunConfig
from after_tf.data.records import read_records
from after_tf.errors import AfterError, DivergedError
from after_tf.runs import storage
from after_tf.runtime import import_tensorflow
from after_tf.training.plan import plan_run

_RESULT = "result.json"


def dev_score(config: RunConfig, records: Path, folder: Path) -> float | None:
    """The selected checkpoint's headline metric, or None if training diverged.

    A finished trial is not run again and a killed one resumes. Its weights are not kept.
    """
    if not (folder / _RESULT).exists():
        request = [dataclasses.asdict(config), records, folder]
        command = [sys.executable, "-P", "-m", __name__, json.dumps(request, default=os.fspath)]
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as process:
            if status := process.wait():
                raise AfterError(f"The trial in {folder} failed with exit status {status}.")
    storage.remove(folder / "run")
    return storage.read_json(folder / _RESULT)["score"]


def _train(config: RunConfig, records: Path, folder: Path) -> None:
    import_tensorflow()
    from after_tf.training.checkpoints import Checkpoints
    from after_tf.training.fine_tuning import start_trainer
    from after_tf.training.progress import Progress

    plan = plan_run(dataclasses.replace(config, output_dir=folder / "run"), read_records(records))
    with plan.folder.claim(plan.identity):
        try:
            start_trainer(plan, Progress(quiet=True)).fit()
        except DivergedError:
            score = None
        else:
            step = Checkpoints(plan.folder.checkpoints).state().best_step
            history = map(json.loads, plan.folder.history.read_bytes().splitlines())
            selected = next(record for record in history if record["step"] == step)
            score = selected[f"dev_{plan.data.task.metrics[0]}"]
        storage.write_json(folder / _RESULT, {"score": score})


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # Returns when the parent's end of the pipe closes.
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    _fields, _records, _folder = json.loads(sys.argv[1])
    try:
        _train(RunConfig(**_fields), Path(_records), Path(_folder))
    except (AfterError, OSError) as _error:
        sys.exit(f"Error: {_error}")
