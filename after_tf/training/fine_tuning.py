"""A whole run, from its plan to a finished folder. Each stage is skipped if it is already done."""

import gc
from typing import Any

import keras

from after_tf.data.batches import tokenize
from after_tf.data.tables import write_table
from after_tf.data.task import Split
from after_tf.evaluation.metrics import score
from after_tf.evaluation.predictions import Predictions, prediction_columns, spell
from after_tf.models.after_model import AfterModel
from after_tf.runs import storage
from after_tf.runs.folder import RunFolder
from after_tf.serving.saved_model import write_saved_model
from after_tf.serving.verification import PROBE_TEXTS, verify_export
from after_tf.training import hardware
from after_tf.training.checkpoints import Checkpoints
from after_tf.training.inference import Inference
from after_tf.training.plan import RunPlan
from after_tf.training.progress import Progress, describe
from after_tf.training.trainer import Trainer

_VERIFIED_ROWS = 64


def complete_run(plan: RunPlan, progress: Progress) -> None:
    """The caller holds the folder's lock."""
    if not plan.folder.model.exists():
        _train(plan, progress)
        gc.collect()
    _finish(plan, progress)


def load_model(folder: RunFolder) -> AfterModel:
    return keras.saving.load_model(folder.model, compile=False)


def _train(plan: RunPlan, progress: Progress) -> None:
    folder = plan.folder
    if folder.config.exists():
        precision = folder.read_config()["precision"]
    else:
        precision = hardware.choose_precision(plan.settings.precision)
    strategy = hardware.make_strategy(plan.config.strategy)
    progress.say(describe(plan, precision, strategy.num_replicas_in_sync))
    trainer = Trainer(plan, strategy, precision, progress)
    if not folder.config.exists():
        storage.write_json(folder.config, plan.record(precision))
    model = trainer.fit()
    with storage.staged(folder.model) as partial:
        model.save(partial)


def _finish(plan: RunPlan, progress: Progress) -> None:
    """Scores and exports the model as it was saved, so that the three cannot disagree."""
    folder, task, splits = plan.folder, plan.data.task, plan.data.splits
    progress.say("Scoring the selected model, exporting it and verifying the export.")
    model = load_model(folder)
    inference = Inference(model)

    def predict(texts: tuple[list[str], ...]) -> Predictions:
        return Predictions.from_outputs(task, inference(tokenize(model.tokenizer.encode, texts)))

    metrics: dict[str, Any] = {}
    for name, split in splits.items():
        if name != "train":
            predictions = predict(split.texts)
            _write_predictions(folder, name, split, predictions)
            metrics[name] = score(predictions, split.labels)

    if not folder.saved_model.exists():
        probes = tuple([*column[:_VERIFIED_ROWS], *PROBE_TEXTS] for column in splits["dev"].texts)
        with storage.staged(folder.saved_model) as partial:
            write_saved_model(model, task, partial)
            verify_export(partial, task, probes, predict(probes))

    checkpoints = Checkpoints(folder.checkpoints)
    state = checkpoints.state()
    metrics |= {
        "steps": state.step,
        "selected_step": state.best_step,
        "resumed_from_step": state.resumed_from_step,
        "last_train_loss": state.last_train_loss,
        "train_examples_per_second": state.examples / state.seconds if state.seconds else None,
    }
    storage.write_json(folder.metrics, metrics)
    checkpoints.clear()


def _write_predictions(
    folder: RunFolder, name: str, split: Split, predictions: Predictions
) -> None:
    task = predictions.task
    rows = zip(
        split.row_numbers.tolist(), spell(task, split.labels), predictions.rows(), strict=True
    )
    folder.predictions.mkdir(exist_ok=True)
    write_table(
        folder.predictions / f"{name}.csv",
        ["row", "label", *prediction_columns(task)],
        ([number, label, *cells] for number, label, cells in rows),
    )
