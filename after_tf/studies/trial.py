"""One run in a process of its own, for its scores alone. A process gives all its memory back."""

import dataclasses
import json
import os
import statistics
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from after_tf.config import RunConfig
from after_tf.data.records import read_records
from after_tf.errors import AfterError, DivergedError, InputError
from after_tf.runs import storage
from after_tf.runtime import file_errors, import_tensorflow, own_process
from after_tf.training.plan import RunPlan, plan_run

if TYPE_CHECKING:
    from after_tf.training.trainer import Trainer

_OUTCOME, _FAILURE = "outcome.json", "failure.json"


@dataclasses.dataclass(frozen=True)
class Outcome:
    """As in a study's `Result`. A run that diverged has no scores and no blocks."""

    figures: dict[str, Any]
    blocks: dict[str, list[float]]


def run_trial(config: RunConfig, records: Path, folder: Path, scored: Sequence[str]) -> Outcome:
    """Trains on the records, and scores the selected checkpoint on the splits in `scored`.

    A finished trial is not run again and a killed one resumes. Its weights are not kept.
    """
    if not (folder / _OUTCOME).exists():
        storage.remove(folder / _FAILURE)
        request = [dataclasses.asdict(config), records, folder, scored]
        command = [sys.executable, "-P", "-m", __name__, json.dumps(request, default=os.fspath)]
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as process:
            status = process.wait()
        if status == InputError.exit_status:
            raise InputError(storage.read_json(folder / _FAILURE))
        if status:
            raise AfterError(f"The trial in {folder} failed with exit status {status}.")
    storage.remove(folder / "run")
    return Outcome(**storage.read_json(folder / _OUTCOME))


def _train(config: RunConfig, records: Path, folder: Path, scored: Sequence[str]) -> None:
    import_tensorflow()
    from after_tf.training.fine_tuning import start_trainer
    from after_tf.training.progress import Progress

    plan = plan_run(dataclasses.replace(config, output_dir=folder / "run"), read_records(records))
    with plan.folder.claim(plan.identity):
        trainer = start_trainer(plan, Progress(bar_only=True))
        stored = plan.folder.read_config()
        names = ("domain_weight", "learning_rate", "batch_size", "steps", "precision")
        outcome = Outcome({name: stored[name] for name in names}, {})
        try:
            trainer.fit()
        except DivergedError:
            pass
        else:
            outcome.figures.update(_course(plan))
            for name in scored:
                scores, outcome.blocks[name] = _score(plan, trainer, name)
                outcome.figures.update(scores)
        storage.write_json(folder / _OUTCOME, dataclasses.asdict(outcome))


def _course(plan: RunPlan) -> dict[str, Any]:
    from after_tf.training.checkpoints import Checkpoints

    state = Checkpoints(plan.folder.checkpoints).state()
    figures = {"selected_step": state.best_step, "train_seconds": round(state.seconds, 2)}
    if plan.auxiliary:
        lines = plan.folder.history.read_bytes().splitlines()
        late = (json.loads(line)["domain_accuracy"] for line in lines[len(lines) // 2 :])
        figures["domain_accuracy"] = round(statistics.mean(late), 4)
    return figures


def _score(plan: RunPlan, trainer: "Trainer", name: str) -> tuple[dict[str, float], list[float]]:
    from after_tf.evaluation.effects import pseudo_values, row_blocks
    from after_tf.evaluation.metrics import score
    from after_tf.evaluation.predictions import Predictions
    from after_tf.training.inference import Inference

    task, split = plan.data.task, plan.data.splits[name]
    predictions = Predictions.from_outputs(task, Inference(trainer.model)(trainer.tokens[name]))
    scores = score(predictions, split.labels)
    blocks = pseudo_values(predictions, split.labels, row_blocks(split), task.metrics[0])
    return {f"{name}_{m}": round(scores[m], 6) for m in task.metrics}, blocks.round(4).tolist()


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # Returns when the parent's end of the pipe closes.
    os._exit(1)


if __name__ == "__main__":
    own_process()
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    _fields, _records, _folder, _scored = json.loads(sys.argv[1])
    try:
        with file_errors():
            _train(RunConfig(**_fields), Path(_records), Path(_folder), _scored)
    except InputError as _error:
        storage.write_json(Path(_folder, _FAILURE), str(_error))
        sys.exit(_error.exit_status)
    except (AfterError, OSError) as _error:
        sys.exit(f"Error: {_error}")
    except KeyboardInterrupt:  # The parent gets it too, and says so.
        sys.exit(130)
